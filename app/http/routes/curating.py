"""For curators: the review list, and a database's verified queries."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from app.http.notices import with_notices
from app.http.routes.common import Cursor, Limit, found, position
from app.http.routes.conversations import RecordId, SqlText
from app.records.curating import Curator
from app.records.saved_turns import as_time
from app.store.tables import Row
from app.wiring import Services
from chains.runtime.schemas import Question, Request


class Verifying(Request):
    question: Annotated[Question, Field(max_length=10_000)]
    sql: Annotated[SqlText, Field(min_length=1, max_length=10_000)]
    review: Annotated[
        str, Field(pattern=r"^\w{0,64}$", description="An entry that this closes.")
    ] = ""


class Importing(Request):
    knowledge: str = Field(description="The text of a knowledge file, whose examples are verified.")


def curating_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["curating"], prefix="/databases/{name}")

    def curator(name: str) -> Curator:
        return Curator(services.library, services.databases, services.sql_runner, name)

    @router.get("/review")
    async def review_list(name: str, cursor: Cursor = "", limit: Limit = 50) -> dict[str, Any]:
        """Feedback, the newest first. The first page also has the queries that were set aside."""
        reader = curator(name)
        entries, after = await reader.reviews(position(cursor), limit)
        broken = [] if cursor else (await reader.verified(None, limit, only_set_aside=True))[0]
        reply = {
            "entries": list(map(_entry, entries)),
            "set_aside": [_verified(row, reader) for row in broken],
            "next": after,
        }
        return dict(with_notices(reply))

    @router.delete("/review/{entry}", status_code=204)
    async def dismiss(name: str, entry: RecordId) -> None:
        found(await curator(name).dismiss(entry), "entry")

    @router.post("/verified")
    async def verify(name: str, given: Verifying) -> dict[str, Any]:
        """The SQL must run. It takes the place of any for the same question."""
        writer = curator(name)
        row, warnings = await writer.verify(given.question, given.sql, given.review)
        return dict(with_notices({**_verified(row, writer), "warnings": warnings}))

    @router.post("/verified/check")
    async def check(name: str, given: Verifying) -> dict[str, Any]:
        """The error or the warnings that verifying would give. Nothing is changed."""
        warnings = await curator(name).check(given.question, given.sql, given.review)
        return dict(with_notices({"warnings": warnings}))

    @router.get("/verified")
    async def list_verified(
        name: str,
        search: Annotated[str, Query(max_length=200)] = "",
        cursor: Cursor = "",
        limit: Limit = 50,
    ) -> dict[str, Any]:
        """`search` looks in questions and SQL."""
        reader = curator(name)
        read = partial(reader.search, search) if search else reader.verified
        rows, after = await read(position(cursor), limit)
        listed = [_verified(row, reader) for row in rows]
        return dict(with_notices({"verified": listed, "next": after}))

    @router.delete("/verified/{query}", status_code=204)
    async def delete_verified(name: str, query: RecordId) -> None:
        found(await curator(name).delete(query), "verified query")

    @router.get("/verified/export")
    async def export(name: str, format: Literal["knowledge", "eval"] = "knowledge") -> Response:
        """As a knowledge file, or as cases for `askserve eval`."""
        file = {"knowledge": "verified.toml", "eval": "verified.jsonl"}[format]
        headers = {"Content-Disposition": f'attachment; filename="{file}"'}
        return Response(
            await curator(name).export(format), headers=headers, media_type="text/plain"
        )

    @router.post("/verified/import")
    async def import_examples(name: str, given: Importing) -> dict[str, Any]:
        imported, refused = await curator(name).import_knowledge(given.knowledge)
        return dict(with_notices({"imported": imported, "problems": refused}))

    return router


def _entry(row: Row) -> dict[str, Any]:
    names = (
        "id",
        "author",
        "question",
        "sql",
        "corrected_sql",
        "comment",
        "correct",
        "is_follow_up",
    )
    return {**{name: getattr(row, name) for name in names}, "created": as_time(row.created)}


def _verified(row: Row, reader: Curator) -> dict[str, Any]:
    shown = {name: getattr(row, name) for name in ("id", "question", "sql", "curator")}
    return {**shown, "fault": reader.fault_of(row), "updated": as_time(row.updated)}
