"""What the routes over stored records share."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from fastapi import HTTPException, Query, Response
from pydantic_core import to_json

from app.http.notices import with_notices
from chains.caller import current_caller
from chains.errors import ForbiddenError
from chains.notices import Notice
from chains.runtime import large_json

T = TypeVar("T")

Limit = Annotated[int, Query(ge=1, le=200)]
Cursor = Annotated[
    str, Query(pattern=r"^[0-9]{0,17}$", description="The `next` of the page before.")
]

_KINDS: dict[str, str] = {
    "conversation": Notice("store.conversation", "conversation"),
    "turn": Notice("store.turn", "turn"),
    "link": Notice("store.link", "link"),
    "upload": Notice("files.upload", "upload"),
    "entry": Notice("store.entry", "entry"),
    "verified query": Notice("store.verified_query", "verified query"),
}


def position(cursor: str) -> int | None:
    return int(cursor) if cursor else None


def cursor_after(rows: Sequence[Any], limit: int, column: str = "number") -> str:
    """`rows` were read with a limit of one more, to tell whether there is another page."""
    return str(getattr(rows[limit - 1], column)) if len(rows) > limit else ""


def found(record: T | None, what: str) -> T:
    """Somebody else's is as absent as one that never was."""
    if not record:
        raise HTTPException(
            404, Notice("store.not_found", "There is no such {what}.", what=_KINDS.get(what, what))
        )
    return record


def require_route(*paths: str) -> None:
    if not any(map(current_caller().may_use_route, paths)):
        raise ForbiddenError.of(
            "access.route_needed", "This needs the right to use {paths: or }.", paths=paths
        )


async def json_reply(document: Any) -> Response:
    """For one that may hold megabytes of rows."""
    body = await large_json.encode(with_notices(document), to_json)
    return Response(body, media_type="application/json")
