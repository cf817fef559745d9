"""Runs SQL that a model wrote or a curator verified, and checks it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

from sqlglot import exp

from chains.database.query_run import QueryRun
from chains.database.results import QueryResult
from chains.database.view import View
from chains.errors import QueryError
from chains.knowledge.file.for_roles import may_show, own_query
from chains.knowledge.file.format import Example
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.knowledge.retrieval.verified import VerifiedIndex, VerifiedQueries, VerifiedQuery
from chains.notices import Notice
from chains.sql.prompting.extraction import unfenced
from chains.sql.querying.checks.case import Case
from chains.sql.querying.checks.review import UNCHECKED, Finding, examine
from chains.sql.querying.repair import explain_failure, requote_strings
from chains.sql.querying.standing_filters import telling
from chains.sql.querying.standing_filters.reads import filtered_query
from chains.sql.querying.standing_filters.rewriting import with_filters

_EXAMPLES, _CANDIDATES = 3, 8
# Stands for the result of a query that was not run.
UNFETCHED = QueryResult([], [])


@dataclass(frozen=True)
class CheckedQuery:
    """A query run, with what only the agent needs: advice for the model, and the parsed SQL."""

    sql: str
    result: QueryResult
    findings: Sequence[Finding] = ()
    tree: exp.Expr | None = None
    is_verified: bool = False
    assumptions: Sequence[str] = ()

    def warned(self, *warnings: str) -> "CheckedQuery":
        return replace(
            self, result=replace(self.result, warnings=(*warnings, *self.result.warnings))
        )

    def as_run(self, database: OpenDatabase, question: str) -> QueryRun:
        run = QueryRun(
            name="result_1",
            database=database.view.name,
            engine=database.view.dialect.name,
            question=question,
            sql=self.sql,
            columns=self.result.columns,
            rows=self.result.rows,
            truncated=self.result.truncated,
            warnings=[*self.result.warnings, *(finding.text for finding in self.findings)],
        )
        if doubts := [each.text for each in self.findings if not each.is_minor]:
            run["findings"] = doubts
        if self.assumptions:
            run["assumptions"] = list(self.assumptions)
        return {**run, "verified": True} if self.is_verified else run


async def check(
    sql: str,
    result: QueryResult,
    database: OpenDatabase,
    questions: Sequence[str] = (),
    *,
    by_model: bool = False,
) -> CheckedQuery:
    """`questions` are the latest first. A query that is `by_model` came from `execute`."""
    filters, assumptions, lacking = None, list[str](), list[str]()
    if database.schema.filtered_tables:
        filters = await asyncio.to_thread(filtered_query, sql, database, by_model=by_model)
    if filters:
        assumptions = await asyncio.to_thread(telling.assumptions_of, filters, database.schema)
        lacking = telling.not_applied(filters) if by_model or questions else []
    # The checks find a filter's conditions by their places in the guard's text.
    text, fetched = filters.parsed.text if filters else sql, result if result.columns else None
    case = Case(text, database.schema, questions, database.view.today(), fetched, filters, by_model)
    findings = [*(Finding(UNCHECKED, each, "") for each in lacking), *await examine(case, database)]
    return CheckedQuery(sql, result, findings, case.query.tree, assumptions=assumptions)


async def execute(
    sql: str, database: OpenDatabase, *, fetch: bool = True
) -> tuple[str, QueryResult]:
    """Runs a model's SQL with the standing filters, and returns it as it ran.

    A QueryError from here is fit to show to a model.
    """
    sql, requoted = unfenced(sql), list[str]()
    if database.schema.dialect.reads_unknown_quoted_name_as_text and '"' in sql:
        sql, requoted = await asyncio.to_thread(requote_strings, sql, database.schema)
    try:
        sql, result = await _query_filtered(sql, database, fetch=fetch)
    except QueryError as error:
        explained = await asyncio.to_thread(explain_failure, sql, error, database)
        raise type(error)(explained, code=error.code) from None
    notes = [
        Notice(
            "sql.read_as_string", '"{word}" is not a column, so it was read as a string.', word=word
        )
        for word in requoted
    ]
    return sql, replace(result, warnings=(*result.warnings, *notes))


async def execute_verified(
    query: VerifiedQuery, view: View, library: VerifiedQueries, *, fetch: bool
) -> tuple[str, QueryResult] | None:
    """None if it does not run for this caller, or would show it a value from another's rows."""
    sql = await own_query(_as_example(query), view)
    try:
        if sql:
            return sql, await _query(sql, view, fetch=fetch)
        # It may be withheld only because it is broken.
        await view.check(query.sql, strict_quotes=True, internal=True)
    except QueryError as error:
        # A role's own limits are no fault of the query's.
        if not view.is_of_role or await view.fails_for_all(query.sql):
            await library.set_aside(view.name, query, str(error))
    return None


async def similar_examples(question: str, view: View, index: VerifiedIndex) -> tuple[Example, ...]:
    found = list(map(_as_example, await asyncio.to_thread(index.similar, question, _CANDIDATES)))
    return tuple(compress(found, await may_show(found, view)))[:_EXAMPLES]


async def _query_filtered(
    sql: str, database: OpenDatabase, *, fetch: bool
) -> tuple[str, QueryResult]:
    """If it runs only without its filters, they are at fault, and `check` says so."""
    if database.schema.filters:
        filtered = await asyncio.to_thread(with_filters, sql, database)
        if filtered != sql:
            with suppress(QueryError):
                return filtered, await _query(filtered, database.view, fetch=fetch)
    return sql, await _query(sql, database.view, fetch=fetch)


async def _query(sql: str, view: View, *, fetch: bool) -> QueryResult:
    if fetch:
        return await view.query(sql, strict_quotes=True)
    await view.check(sql, strict_quotes=True)
    return UNFETCHED


def _as_example(query: VerifiedQuery) -> Example:
    return Example.model_construct(question=query.question, sql=query.sql)
