"""Runs the caller's own SQL, with no model."""

from collections.abc import AsyncGenerator
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.utils import AddableDict

from chains.database import Database, Databases
from chains.knowledge.retrieval.index_cache import as_databases
from chains.runtime.base import Chain
from chains.sql.prompting.extraction import unfenced
from chains.sql.schemas import SqlRequest, SqlResult


class SqlRunner(Chain[SqlRequest, dict[str, Any]]):
    name = "sql"
    request_type = SqlRequest
    output_type = SqlResult

    def __init__(self, databases: Database | Databases) -> None:
        self._databases = as_databases(databases)

    async def run(
        self, request: SqlRequest, config: RunnableConfig
    ) -> AsyncGenerator[dict[str, Any], None]:
        result = await self._databases.view_for(request.database, request.sql).query(
            unfenced(request.sql)
        )
        yield AddableDict(
            columns=result.columns,
            rows=result.rows,
            truncated=result.truncated,
            warnings=list(result.warnings),
        )


def create_sql_runner(databases: Database | Databases) -> SqlRunner:
    """`{"sql": ...}` in, `columns` and `rows` out, under the database's guard and limits."""
    return SqlRunner(databases)
