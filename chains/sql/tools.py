"""The agent's four tools as LangChain tools, for the assistant, /tools and MCP."""

import inspect
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, NoReturn, NotRequired

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import create_model

from chains.database import Database, Databases
from chains.database.doubts import for_a_model
from chains.errors import AmbiguousFileError, InputError
from chains.knowledge.file.format import Knowledge
from chains.knowledge.retrieval.index_cache import IndexCache, OpenDatabase
from chains.notices import Notice
from chains.runtime.blocking import wait_for
from chains.runtime.schemas import Request, describe_faults
from chains.sql.prompting import wording
from chains.sql.querying.execution import check, execute
from chains.sql.querying.exploration import EXPLORERS, Explorer
from chains.sql.schemas import DatabaseName, Sql, SqlAgentOptions, SqlResult

ROWS_WITHHELD = Notice(
    "sql.rows_withheld", "The rows are withheld: this service keeps cell values from models."
)


class SqlExecute(Request):
    """Run one read-only SQL query."""

    sql: Sql


class SqlExecuteResult(SqlResult):
    row_count: int
    # Only if a standing filter bears on the query: as it ran, and what became of the filter.
    sql: NotRequired[str]
    assumptions: NotRequired[list[str]]


def create_sql_tools(
    databases: Database | Databases,
    *,
    options: SqlAgentOptions = SqlAgentOptions(),  # noqa: B008
    knowledge: Mapping[str, Knowledge] | None = None,
) -> list[BaseTool]:
    """sql_execute, find_tables, describe_tables and find_values."""
    indexes = IndexCache(databases, options, knowledge)
    tools = {"sql_execute": Explorer(SqlExecute, _sql_execute), **EXPLORERS}
    return [_as_tool(name, tool, indexes) for name, tool in tools.items()]


def tool_definitions(*, share_values: bool) -> list[dict[str, Any]]:
    """The tools as the agent's model sees them, with no token spent on titles and limits."""
    arguments = {"sql_execute": SqlExecute} | {n: tool.arguments for n, tool in EXPLORERS.items()}
    if not share_values:
        del arguments["find_values"]
    definitions = []
    for name, model in arguments.items():
        schema = model.model_json_schema()
        properties = {
            field: {"type": shape["type"]}
            | ({"items": {"type": "string"}} if "items" in shape else {})
            for field, shape in schema["properties"].items()
        }
        if model is SqlExecute:
            texts = {"type": "array", "items": {"type": "string"}}
            properties["assumptions"] = texts | {"description": wording.ASSUMPTIONS}
        parameters = {"type": "object", "properties": properties, "required": schema["required"]}
        function = {"name": name, "description": model.__doc__, "parameters": parameters}
        definitions.append({"type": "function", "function": function})
    return definitions


async def _sql_execute(asked: SqlExecute, database: OpenDatabase) -> SqlExecuteResult:
    ran, result = await execute(asked.sql, database)
    run = (await check(ran, result, database, by_model=True)).as_run(database, "")
    kept_back = () if database.share_values else result.notes
    warnings = [each for each in run["warnings"] if each not in kept_back]
    served: SqlExecuteResult = {
        "columns": result.columns,
        "rows": result.rows if database.share_values else [],
        "row_count": len(result.rows),
        "truncated": result.truncated,
        "warnings": [*warnings, *([] if database.share_values else [ROWS_WITHHELD])],
    }
    if "assumptions" in run:
        served["sql"], served["assumptions"] = ran, run["assumptions"]
    return served


def _as_tool(name: str, tool: Explorer, indexes: IndexCache) -> BaseTool:
    async def run(database: str = "", **arguments: Any) -> Any:
        sql = arguments.get("sql")
        with indexes.databases.before_running(database, sql) if sql else nullcontext():
            opened = await indexes.open(database)
        try:
            return await tool.run(tool.arguments(**arguments), opened)
        except AmbiguousFileError as error:
            raise (error if opened.share_values else for_a_model(error)) from None

    def refuse(error: Any) -> NoReturn:
        raise InputError(describe_faults(error.errors()))

    return StructuredTool(
        name=name,
        description=f"{tool.arguments.__doc__}{f' {wording.FILTERS}' * (name == 'sql_execute')}",
        args_schema=create_model(
            tool.arguments.__name__, __base__=tool.arguments, database=(DatabaseName, "")
        ),
        coroutine=run,
        func=lambda **arguments: wait_for(run(**arguments)),
        handle_validation_error=refuse,
        metadata={
            "outside": False,
            "read_only": True,
            "returns": inspect.signature(tool.run).return_annotation,
        },
    )
