"""Runs SQL that a model wrote."""

import asyncio
from dataclasses import replace

from chains.database.results import QueryResult
from chains.errors import QueryError
from chains.sql.extraction import unfenced
from chains.sql.repair import explain_failure, requote_strings
from chains.sql.sources import Source


async def execute(sql: str, source: Source, *, fetch: bool = True) -> tuple[str, QueryResult]:
    """Returns the SQL as it ran. A QueryError from here is fit to show to a model."""
    sql, requoted = unfenced(sql), list[str]()
    if source.atlas.dialect.name == "sqlite" and '"' in sql:
        sql, requoted = await asyncio.to_thread(requote_strings, sql, source.atlas)
    try:
        if fetch:
            result = await source.database.query(sql, strict_quotes=True)
        else:
            await source.database.check(sql, strict_quotes=True)
            result = QueryResult([], [])
    except QueryError as error:
        explained = await asyncio.to_thread(explain_failure, sql, error, source)
        raise type(error)(explained, code=error.code) from None
    notes = [f'"{word}" is not a column, so it was read as a string.' for word in requoted]
    return sql, replace(result, warnings=(*result.warnings, *notes))
