"""Answers a question that has a verified query with that query, and with no model."""

from asyncio import to_thread
from itertools import compress

from chains.database.results import QueryResult
from chains.database.view import View
from chains.errors import QueryError
from chains.knowledge.file.for_roles import may_show, own_query
from chains.knowledge.file.format import Example
from chains.knowledge.retrieval.verified import VerifiedIndex, VerifiedQueries, VerifiedQuery
from chains.sql.querying.loop import Ending

_EXAMPLES, _CANDIDATES = 3, 8


async def run_verified(
    query: VerifiedQuery, view: View, library: VerifiedQueries, *, fetch: bool
) -> Ending | None:
    """None if it does not run for this caller, or would show it a value from another's rows."""
    sql = await own_query(_as_example(query), view)
    try:
        if not sql:
            # It may be withheld only because it is broken.
            await view.check(query.sql, strict_quotes=True, internal=True)
            return None
        if fetch:
            result = await view.query(sql, strict_quotes=True)
        else:
            await view.check(sql, strict_quotes=True)
            result = QueryResult([], [])
    except QueryError as error:
        # A role's own limits are no fault of the query's.
        if not view.is_of_role or await view.fails_for_all(query.sql):
            await library.set_aside(view.name, query, str(error))
        return None
    return Ending(sql, result, warnings=result.warnings, is_verified=True)


async def similar_examples(question: str, view: View, index: VerifiedIndex) -> tuple[Example, ...]:
    found = list(map(_as_example, await to_thread(index.similar, question, _CANDIDATES)))
    return tuple(compress(found, await may_show(found, view)))[:_EXAMPLES]


def _as_example(query: VerifiedQuery) -> Example:
    return Example.model_construct(question=query.question, sql=query.sql)
