"""`POST /export`: a query's whole result, as a download."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse
from pydantic import BeforeValidator, Field

from app.http.middleware.delivery import PIECE_BYTES
from app.http.shares import Shares
from app.records.activity import Activity
from app.settings.values import as_plain
from app.wiring import Services
from chains.export import FORMATS, Format, export
from chains.notices import Notice, in_chinese
from chains.runtime import lanes
from chains.runtime.schemas import MAX_QUESTION_CHARACTERS
from chains.sql.prompting.extraction import unfenced
from chains.sql.schemas import SqlRequest
from chains.text.characters import shorten

# Each is a file on disk until it has been read.
MAX_FOR_A_CALLER, MAX_FOR_ALL = 8, 32
_BUSY = Notice(
    "export.too_many", "Too many exports are under way. Try again when one has been downloaded."
)
DOWNLOAD_SECONDS = 3600
_MAX_HEADER_WARNINGS, _MAX_HEADER_BYTES = 8, 2500
_READ_AT_ONCE = 16 * PIECE_BYTES


class ExportRequest(SqlRequest):
    format: Annotated[Format, BeforeValidator(as_plain)] = "csv"
    question: str = Field(
        default="",
        max_length=MAX_QUESTION_CHARACTERS,
        description="For the audit, the checks, and a workbook's second sheet.",
    )
    assumptions: list[Annotated[str, Field(max_length=10_000)]] = Field(
        default=[], max_length=100, description="Those of the query run, for that sheet."
    )
    language: Literal["en", "zh"] = Field(default="en", description="Of that sheet, and warnings.")


def export_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["export"])
    under_way = Shares(_BUSY, each=MAX_FOR_A_CALLER, total=MAX_FOR_ALL, retry_after=10)
    content: dict[str, Any] = {media_type: {} for media_type in FORMATS.values()}

    async def until_sent() -> AsyncIterator[AsyncExitStack]:
        async with AsyncExitStack() as stack:
            yield stack

    @router.post("/export", response_class=StreamingResponse, responses={200: {"content": content}})
    async def export_result(
        asked: ExportRequest, held: Annotated[AsyncExitStack, Depends(until_sent)]
    ) -> StreamingResponse:
        """The whole result of one read-only query. A body short of its length was broken off."""
        with services.databases.before_running(asked.database, asked.sql):
            held.enter_context(under_way.holding())
        with Activity(asked.question).as_current():
            view, sql = services.databases.view_for(asked.database, asked.sql), unfenced(asked.sql)
            done = await export(
                view,
                sql,
                asked.format,
                question=asked.question,
                assumptions=asked.assumptions,
                language=asked.language,
                findings=await services.sql_runner.findings(sql, asked.database, asked.question),
            )
        # Freeing a large file takes a while, and nobody need wait for it.
        held.callback(asyncio.get_running_loop().run_in_executor, None, done.file.close)
        headers = {
            "Content-Length": str(done.size),
            "Content-Disposition": f'attachment; filename="result.{asked.format}"',
            "Cache-Control": "no-store",
            "X-Row-Count": str(done.rows),
            "X-Warnings": _as_header(done.warnings, asked.language),
        }
        pieces = _pieces(done.file)
        return StreamingResponse(pieces, headers=headers, media_type=FORMATS[asked.format])

    return router


def _as_header(warnings: list[str], language: str) -> str:
    """A JSON list. A proxy takes few bytes of headers, so the texts are cut until they fit."""
    texts, limit = warnings[:_MAX_HEADER_WARNINGS], 1000
    texts = list(map(in_chinese, texts)) if language == "zh" else texts
    while len(header := json.dumps([shorten(text, limit) for text in texts])) > _MAX_HEADER_BYTES:
        limit //= 2
    return header


async def _pieces(file: IO[bytes]) -> AsyncIterator[bytes]:
    clock = asyncio.get_running_loop().time
    deadline = clock() + DOWNLOAD_SECONDS
    while data := await lanes.blocking.run(lambda: file.read(_READ_AT_ONCE)):
        for start in range(0, len(data), PIECE_BYTES):
            if clock() > deadline:
                raise TimeoutError("An export was broken off: its download took too long.")
            yield data[start : start + PIECE_BYTES]
