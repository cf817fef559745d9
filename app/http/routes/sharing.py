"""Links to a result. Opening one runs its query now, as whoever opens it, with no model."""

import asyncio
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from app.http.browsers import own_address
from app.http.routes.common import (
    Cursor,
    Limit,
    cursor_after,
    found,
    json_reply,
    position,
    require_route,
)
from app.http.routes.conversations import Chart, RecordId, SqlText, StepNumber, Title, own_turn
from app.records.activity import Activity
from app.records.linked_runs import as_opened, kept_of
from app.records.rights import routes_to_rows
from app.records.saved_turns import as_time, chart_of, run_of
from app.records.uploads.stored_files import upload_is_private
from app.store import links
from app.store.tables import Row, now
from app.wiring import Services
from chains.caller import current_caller
from chains.database.query_run import QueryRun
from chains.errors import ForbiddenError, InputError, QueryError
from chains.notices import Notice
from chains.runtime import schemas


class Choice(schemas.Request):
    step: StepNumber = None
    sql: SqlText = Field(default="", description="The turn's own or its edit. It is checked.")
    title: Title = Field(default="", description="Shown in place of the question.")


class PinChanges(schemas.Request):
    title: Title = ""
    chart: Chart = Field(default={})


def sharing_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["sharing"])
    store, oidc = services.store, services.settings.oidc

    async def link(kind: links.Kind, turn: str, choice: Choice | None) -> str:
        row, caller = await own_turn(services, turn), current_caller()
        choice = choice or Choice()
        run = _chosen(row, choice)
        database = services.databases.get(run["database"])
        if kind == "share" and database.view().is_private:
            raise upload_is_private()
        values = {
            "turn": row.id,
            "conversation": row.conversation,
            "owner": caller.id,
            "author": caller.name,
            "database": database.name,
            "question": choice.title or run["question"] or row.question,
            "sql": run["sql"],
            "chart": chart_of(row, run),
            **await asyncio.to_thread(kept_of, row, run, with_answer=kind == "share"),
        }
        return await store.write(partial(links.add, kind=kind, link=values))

    async def run_link(row: Row, request: Request) -> Response:
        require_route(*routes_to_rows())
        await request.app.state.batches.rate_limits.spend(1)
        question = row.run["question"] if row.run else row.question
        try:
            with Activity(row.question).as_current():
                run = await services.sql_runner.run_checked(row.sql, row.database, question)
        except QueryError:
            if row.owner == current_caller().id:
                raise
            # The error would name what the viewer may not see.
            raise ForbiddenError(
                Notice(
                    "store.not_runnable",
                    "This query does not run with your rights, or no longer runs.",
                ),
                code="not_runnable",
            ) from None
        opened = await as_opened(row, run, store, services.databases)
        about = {"ran": as_time(now()), "own": row.owner == current_caller().id}
        return await json_reply({**opened, **_outline(row), **about})

    async def own_pin(pin: str) -> Row:
        row = await store.read(partial(links.find, kind="pin", token=pin))
        return found(row if row and row.owner == current_caller().id else None, "link")

    async def listed(kind: links.Kind, cursor: str, limit: int) -> dict[str, Any]:
        owner = current_caller().id
        rows = await store.read(lambda c: links.page(c, kind, owner, position(cursor), limit + 1))
        return {f"{kind}s": list(map(_outline, rows[:limit])), "next": cursor_after(rows, limit)}

    async def unlink(kind: links.Kind, token: str) -> None:
        found(
            await store.write(
                partial(links.delete, kind=kind, owner=current_caller().id, token=token)
            ),
            "link",
        )

    @router.post("/turns/{turn}/share")
    async def share(
        turn: RecordId, request: Request, choice: Choice | None = None
    ) -> dict[str, str]:
        token = await link("share", turn, choice)
        root = own_address(request.scope, oidc.public_url.rstrip("/") if oidc else "")
        return {"token": token, "url": f"{root}/playground#shared/{token}"}

    @router.get("/shared")
    async def list_shares(cursor: Cursor = "", limit: Limit = 50) -> dict[str, Any]:
        """Those that the caller has made."""
        return await listed("share", cursor, limit)

    @router.get("/shared/{token}")
    async def open_share(token: RecordId, request: Request) -> Response:
        """`answer` and `claims` are only for a viewer with its author's view and rows."""
        return await run_link(
            found(await store.read(partial(links.find, kind="share", token=token)), "link"), request
        )

    @router.delete("/shared/{token}", status_code=204)
    async def revoke_share(token: RecordId) -> None:
        await unlink("share", token)

    @router.post("/turns/{turn}/pin")
    async def pin(turn: RecordId, choice: Choice | None = None) -> dict[str, str]:
        return {"id": await link("pin", turn, choice)}

    @router.get("/pins")
    async def list_pins(cursor: Cursor = "", limit: Limit = 50) -> dict[str, Any]:
        """The caller's own board."""
        return await listed("pin", cursor, limit)

    @router.get("/pins/{pin}")
    async def open_pin(pin: RecordId, request: Request) -> Response:
        return await run_link(await own_pin(pin), request)

    @router.patch("/pins/{pin}", status_code=204)
    async def change_pin(pin: RecordId, changes: PinChanges) -> None:
        await own_pin(pin)
        given = {"question": changes.title, "chart": changes.chart}
        if values := {name: value for name, value in given.items() if value}:
            await store.write(partial(links.change, token=pin, values=values))

    @router.delete("/pins/{pin}", status_code=204)
    async def unpin(pin: RecordId) -> None:
        await unlink("pin", pin)

    return router


def _chosen(turn: Row, choice: Choice) -> QueryRun:
    """Another browser may have edited the turn, and nobody should share SQL unseen."""
    is_own_sql = choice.sql and choice.sql == turn.result.get("sql", "").strip()
    run = run_of(turn, choice.step, edited=not is_own_sql)
    if choice.sql not in ("", run["sql"].strip()):
        raise InputError.of(
            "store.other_sql", "That turn has other SQL now. Run yours again first."
        )
    return run


def _outline(row: Row) -> dict[str, Any]:
    shown = {
        name: getattr(row, name)
        for name in ("id", "question", "sql", "database", "author", "chart")
    }
    return {**shown, "created": as_time(row.created)}
