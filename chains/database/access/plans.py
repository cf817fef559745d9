"""Keeps EXPLAIN within scope. A plan unfolds views, and names indexes and inheriting tables."""

import re
from collections.abc import Set
from dataclasses import replace

from chains.database.access.scope import loosely
from chains.database.access.views import admitted_definitions
from chains.database.catalog.schema import Table
from chains.database.engines.base import Session
from chains.database.guard.admission import Admitted
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.errors import QueryRefusedError

_MASK = "(hidden)"


def explain(
    session: Session, query: Admitted, functions: Set[str], limits: QueryLimits
) -> QueryResult:
    dialect, scope = query.sources.dialect, query.sources.scope
    if scope.policy:
        raise QueryRefusedError.of(
            "database.explain_counts_rows",
            "EXPLAIN is not allowed where your role's rows are limited: a plan counts every "
            "row. Run the query itself.",
        )
    tables = list(query.tables)
    unfolded: set[Table] = set()
    while views := list({each.table for each in tables if each.table.is_view} - unfolded):
        admitted = dict(admitted_definitions(session, views, dialect, scope, functions))
        if len(admitted) < len(views):
            raise QueryRefusedError.of(
                "database.explain_shows_view",
                "EXPLAIN is not allowed here: it would show the definition of a view, which "
                "you may not read. Run the query itself.",
            )
        unfolded.update(views)
        tables += [table for definition in admitted.values() for table in definition.tables]
    plan = session.fetch(replace(query.statement, wants_plan=True), limits)

    names = {column.name for each in tables for column in each.table.columns}
    names |= {each.table.name for each in scope.visible}
    # Masking the caller's own words would confirm a guess.
    known = set(map(loosely, [*names, *re.findall(r"\w+", query.parsed.text)]))
    columns = {name for each in tables for name in each.hidden}
    children = {loosely(key[-1]) for key in scope.schema.ancestors if not scope.find(key)}
    spellings = [re.escape(name) for name in columns | children if not re.fullmatch(r"\w+", name)]
    words = re.compile("|".join([*spellings, r"\w+"]), re.IGNORECASE)

    def masked(word: re.Match[str]) -> str:
        name = loosely(word[0])
        is_hidden = any(each in name for each in columns) or any(each in name for each in children)
        return _MASK if is_hidden and name not in known else word[0]

    rows = [
        [words.sub(masked, query.sent.as_written(c)) if isinstance(c, str) else c for c in row]
        for row in plan.rows
    ]
    return replace(plan, rows=rows)
