"""Answers a question that has a verified query with that query, and with no model."""

from itertools import islice

from chains.database.results import QueryResult
from chains.database.view import View
from chains.errors import QueryError
from chains.sql.querying.loop import Ending
from chains.sql.retrieval.verified import VerifiedIndex, VerifiedQueries, VerifiedQuery
from chains.sql.schema.knowledge import Example
from chains.sql.schema.knowledge_for_roles import may_show

_EXAMPLES, _CANDIDATES = 3, 8


async def run_verified(
    query: VerifiedQuery, view: View, library: VerifiedQueries, *, fetch: bool
) -> Ending | None:
    """None if it does not run for this caller."""
    try:
        if fetch:
            result = await view.query(query.sql, strict_quotes=True)
        else:
            await view.check(query.sql, strict_quotes=True)
            result = QueryResult([], [])
    except QueryError as error:
        # A role's own limits are no fault of the query's.
        if not view.is_of_role or await view.fails_for_all(query.sql):
            await library.set_aside(view.name, query, str(error))
        return None
    return Ending(query.sql, result, warnings=result.warnings, is_verified=True)


def similar_examples(question: str, view: View, index: VerifiedIndex) -> tuple[Example, ...]:
    found = (
        Example.model_construct(question=query.question, sql=query.sql)
        for query in index.similar(question, _CANDIDATES)
    )
    return tuple(islice((example for example in found if may_show(example, view)), _EXAMPLES))
