"""Routes that tell who the caller is, and list what they may use: databases, tables and tools."""

from collections.abc import Sequence
from typing import Any, Literal

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from app.http.middleware.access import may_use
from app.http.middleware.authentication import Method
from app.http.notices import with_notices
from app.http.routes.runnables.mounting import mounted_in
from app.identity.limits import Budget
from app.identity.roles import Confirmation
from app.wiring import Services
from chains.caller import current_caller
from chains.database import Database, Table
from chains.database.catalog.shards import Clutter
from chains.runtime.lanes import tabular
from chains.runtime.large_json import encode
from chains.spreadsheets.reading import Note
from chains.sql import starter_questions


class TokenBudget(BaseModel):
    limit: int
    period: str
    used: int | None
    left: int | None
    resets_at: str


class Me(BaseModel):
    name: str
    id: str
    role: str | None
    curator: bool
    uploads: bool
    signed_in_with: Method
    can_sign_out: bool
    confirmation: Confirmation | None
    databases: list[str]
    routes: list[str]
    tools: list[str]
    rate_limit: str | None
    token_budget: TokenBudget | None


def listing_routes(services: Services) -> APIRouter:
    router, proxy = APIRouter(tags=["listings"]), services.settings.proxy

    @router.get("/me")
    async def me(request: Request) -> Me:
        """The caller, what they may use, and what is left of their budget."""
        caller, method = current_caller(), request.scope["signed_in_with"]
        served = [*(each.path for each in mounted_in(request.app)), "/export", "/mcp", "/metrics"]
        parts = [each for each in sorted(caller.routes or ()) if each.rpartition("/")[0] in served]
        budget = await caller.meter.report() if isinstance(caller.meter, Budget) else None
        leaves_by_proxy = method == "proxy" and bool(proxy and proxy.sign_out_url)
        return Me(
            name=caller.name,
            id=caller.id,
            role=caller.role or None,
            curator=caller.curator,
            uploads=services.uploads.are_allowed,
            signed_in_with=method,
            can_sign_out=leaves_by_proxy or method.endswith("_session"),
            confirmation=request.scope.get("confirmation"),
            databases=[each.name for each in services.databases],
            routes=[path for path in served + parts if may_use(caller, path)],
            tools=[tool.name for tool in services.tool_runners if tool.permitted()],
            rate_limit=caller.rate_limit or None,
            token_budget=TokenBudget(**budget) if budget else None,
        )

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
            reply = with_notices(reply | texts_of(database.view().notes()))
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
            outline["source"], outline["doubts"] = read.source, view.doubts_on(table)
            outline["row_count"] = None if view.is_filtered(table) else read.rows
            outline |= texts_of(view.notes_on(table))
    return found


def texts_of(notes: Sequence[Note]) -> dict[str, Any]:
    """`warnings` are those of the notes that may bear on a result."""
    warnings = [note.text for note in notes if note.is_warning]
    return {"notes": [note.text for note in notes], "warnings": warnings}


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
