"""Routes that list what the caller may use: databases, their tables, and tools."""

from collections.abc import Sequence
from typing import Any, Literal

import orjson
from fastapi import APIRouter, Response

from app.http.notices import with_notices
from app.wiring import Services
from chains.database import Database, Table
from chains.database.catalog.shards import Clutter
from chains.runtime.lanes import tabular
from chains.runtime.large_json import encode
from chains.sql import starter_questions


def listing_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["listings"])

    @router.get("/databases")
    async def list_databases() -> list[dict[str, str]]:
        """The first is the default."""
        return [{"name": each.name, "dialect": each.dialect.name} for each in services.databases]

    @router.get("/databases/{name}")
    async def describe_database(name: str, language: Literal["en", "zh"] = "en") -> Response:
        """A database's visible tables, and questions to start with."""
        database = services.databases.get(name)
        catalog = await database.catalog()
        questions = await starter_questions(
            database, services.knowledge.get(name), language=language
        )
        tables = await tabular.run(lambda: outlines(database, catalog.tables))
        reply: dict[str, Any] = {
            "name": name,
            "dialect": database.dialect.name,
            "questions": questions,
        }
        reply["tables"] = tables
        if database.files:
            reply = with_notices({**reply, "notes": [text for text, _ in database.view().notes()]})
        body = await encode(reply, orjson.dumps)
        return Response(body, media_type="application/json")

    @router.get("/tools")
    def list_tools() -> list[dict[str, Any]]:
        """Each is served at /tools/NAME."""
        return [
            {"name": tool.name, "description": tool.description, "schema": tool.arguments_schema}
            for tool in services.tool_runners
            if tool.permitted()
        ]

    return router


def outlines(database: Database, tables: Sequence[Table]) -> list[dict[str, Any]]:
    """A shard also has `family`, and a backup copy `copy_of`."""
    clutter, found, view = Clutter(tables), [], database.view()
    for table in tables:
        found.append(outline := _outline(database, table))
        if family := clutter.families.get(table.qualified_name):
            outline["family"] = {
                "name": family.pattern,
                "first": family.members[0].qualified_name,
                "last": family.newest.qualified_name,
                "count": len(family.members),
                "period": family.period,
            }
        if original := clutter.originals.get(table.qualified_name):
            outline["copy_of"] = original.qualified_name
        if database.files and (read := database.files.reading_of(table)):
            outline["file"], outline["sheet"] = read.file, read.sheet
            outline["row_count"] = None if view.is_filtered(table) else read.rows
            outline["notes"] = [text for text, _ in view.notes_on(table)]
    return found


def _outline(database: Database, table: Table) -> dict[str, Any]:
    return {
        "name": table.qualified_name,
        "sql_name": database.quote_table(table),
        "comment": table.comment,
        "is_view": table.is_view,
        "columns": [
            {
                "name": column.name,
                "type": column.type,
                "declared_type": column.declared_type,
                "comment": column.comment,
                "primary_key": column.name in table.primary_key,
            }
            for column in table.columns
        ],
    }
