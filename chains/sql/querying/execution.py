"""Runs SQL that a model wrote."""

import asyncio
from dataclasses import replace

from chains.database.results import QueryResult
from chains.errors import QueryError
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.notices import Notice
from chains.sql.prompting.extraction import unfenced
from chains.sql.querying.repair import explain_failure, requote_strings


async def execute(
    sql: str, database: OpenDatabase, *, fetch: bool = True
) -> tuple[str, QueryResult]:
    """Returns the SQL as it ran. A QueryError from here is fit to show to a model."""
    sql, requoted = unfenced(sql), list[str]()
    if database.schema.dialect.reads_unknown_quoted_name_as_text and '"' in sql:
        sql, requoted = await asyncio.to_thread(requote_strings, sql, database.schema)
    try:
        if fetch:
            result = await database.view.query(sql, strict_quotes=True)
        else:
            await database.view.check(sql, strict_quotes=True)
            result = QueryResult([], [])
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
