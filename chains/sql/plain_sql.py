"""Runs the caller's own SQL, with no model."""

from collections.abc import AsyncGenerator, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.utils import AddableDict

from chains.database import Database, Databases
from chains.database.query_run import QueryRun
from chains.database.results import QueryResult
from chains.knowledge.file.format import Knowledge
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.runtime.base import Chain
from chains.sql.prompting.extraction import unfenced
from chains.sql.querying.execution import UNFETCHED, check
from chains.sql.schemas import SqlAgentOptions, SqlRequest, SqlResult


class SqlRunner(Chain[SqlRequest, dict[str, Any]]):
    name = "sql"
    request_type = SqlRequest
    output_type = SqlResult

    def __init__(self, indexes: IndexCache) -> None:
        self._indexes = indexes
        self._databases = indexes.databases

    async def run(
        self, request: SqlRequest, config: RunnableConfig
    ) -> AsyncGenerator[dict[str, Any], None]:
        sql, name = unfenced(request.sql), request.database
        result = await self._databases.view_for(name, request.sql).query(sql)
        doubts = {"warnings": list(result.warnings)}
        if request.question:
            run = await self._checked(sql, result, name, request.question)
            doubts["warnings"] = run["warnings"]
            if "findings" in run:
                doubts["findings"] = run["findings"]
        yield AddableDict(
            columns=result.columns, rows=result.rows, truncated=result.truncated, **doubts
        )

    async def run_checked(self, sql: str, database: str, question: str) -> QueryRun:
        """For SQL that answers a question again, as a shared or edited query does."""
        result = await self._databases.view_for(database, sql).query(sql)
        return await self._checked(sql, result, database, question)

    async def findings(self, sql: str, database: str, question: str) -> list[str]:
        """What the checks find without running the query."""
        return (await self._checked(sql, UNFETCHED, database, question))["warnings"]

    async def _checked(self, sql: str, result: QueryResult, name: str, question: str) -> QueryRun:
        database = await self._indexes.open(name)
        checked = await check(sql, result, database, [question] if question else [])
        return checked.as_run(database, question)


def create_sql_runner(
    databases: Database | Databases,
    *,
    options: SqlAgentOptions = SqlAgentOptions(),  # noqa: B008
    knowledge: Mapping[str, Knowledge] | None = None,
) -> SqlRunner:
    """`{"sql": ...}` in, `columns` and `rows` out, under the database's guard and limits."""
    return SqlRunner(IndexCache(databases, options, knowledge))
