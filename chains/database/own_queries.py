"""The service's own queries, such as samples and probes, as trees that any engine can run.

Running out of time, or meeting a busy or absent database, is expected. Any other failure is a
fault of ours or of the schema, and is logged here, whatever the caller then makes of it.
"""

import asyncio
import logging
import re

from sqlglot import exp
from sqlglot.dialects import Dialect as Grammar

from chains.database.engines.dialect import Dialect
from chains.database.results import QueryResult
from chains.database.view import View
from chains.errors import AmbiguousFileError, AskServeError, QueryTimeoutError, UnavailableError

QUERY_SECONDS = 2.0
# The log holds no cell, and a server's message may quote one.
_MAY_BE_A_CELL = re.compile(r"""['"].*|\d+""", re.DOTALL)

logger = logging.getLogger(__name__)


def table(*key: str, alias: str | None = None) -> exp.Table:
    *_, catalog, schema, name = "", "", *key
    return exp.table_(name, db=schema or None, catalog=catalog or None, alias=alias, quoted=True)


def column(name: str, of: str | None = None) -> exp.Column:
    return exp.Column(this=exp.to_identifier(name, quoted=True), table=exp.to_identifier(of))


def as_text(name: str) -> exp.Expr:
    return exp.cast(column(name), exp.DType.TEXT)


def beginning(text: exp.Expr, length: int) -> exp.Expr:
    return exp.Substring(this=text, start=exp.convert(1), length=exp.convert(length))


def count(value: exp.Expr | None = None) -> exp.Count:
    return exp.Count(this=value or exp.Star())


def is_not(value: exp.Expr, other: bool | None) -> exp.Expr:
    """IS NOT NULL, IS NOT TRUE or IS NOT FALSE."""
    subject = value.copy() if isinstance(value, exp.Column) else exp.paren(value)
    return exp.Is(this=subject, expression=exp.convert(other), negate=True)


def descending(value: exp.Expr, dialect: Dialect) -> exp.Ordered:
    """With NULLs where the engine puts them, since any other order cannot use an index."""
    nulls = Grammar.get_or_raise(dialect.sqlglot).NULL_ORDERING
    return exp.Ordered(this=value, desc=True, nulls_first=nulls == "nulls_are_large")


def rows_of(source: exp.Expr, *conditions: exp.Expr) -> exp.Select:
    """`SELECT 1` of each row that meets the conditions."""
    return exp.select(exp.convert(1)).from_(source).where(*conditions)


def union_all(*queries: exp.Select) -> exp.Query:
    return exp.union(*queries, distinct=False, copy=False) if queries[1:] else queries[0]


def write(query: exp.Expr, dialect: Dialect) -> str:
    return query.sql(dialect.sqlglot, comments=False)


async def run(
    view: View,
    query: exp.Query,
    rows: int,
    seconds: float = 0,
    *,
    internal: bool = True,
    heeds_doubts: bool = False,
) -> QueryResult:
    """Its first `rows` rows. One that is not `internal` counts as the caller's own.

    One whose rows may shape an answer `heeds_doubts`: it raises rather than read a file by a guess.
    """

    def limited() -> str:
        bounded = query.copy() if query.args.get("limit") else query.limit(rows)
        return bounded.sql(view.dialect.sqlglot, comments=False, copy=False)

    # A probe holds parts of a caller's query, which may be long.
    sql = await asyncio.to_thread(limited)
    seconds = seconds or QUERY_SECONDS
    try:
        return await view.query(
            sql, max_rows=rows, timeout=seconds, internal=internal, heeds_doubts=heeds_doubts
        )
    except AskServeError as error:
        if not isinstance(error, (AmbiguousFileError, QueryTimeoutError, UnavailableError)):
            tables = ", ".join(dict.fromkeys(each.name for each in query.find_all(exp.Table)))
            cause = f"{error.code}: {_MAY_BE_A_CELL.sub('…', str(error))}"
            logger.warning("A sample or probe of %s in %s failed: %s", tables, view.name, cause)
        raise
