"""A caller's own uploads. The id of one is the name of a database."""

import unicodedata
from pathlib import PurePath, PureWindowsPath
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from sqlglot import exp
from starlette.datastructures import FormData, UploadFile

from app.http.middleware.intake import FORM, MAX_FILES, THE_UPLOAD, no_files
from app.http.routes.common import found, json_reply
from app.http.routes.conversations import RecordId
from app.http.routes.listings import outlines
from app.records.saved_turns import as_time
from app.records.uploads.lifecycle import Received
from app.store.tables import Row
from app.wiring import Services
from chains.database import Database, Table, own_queries
from chains.errors import InputError, QueryError
from chains.runtime.lanes import tabular
from chains.spreadsheets.limits import SUFFIXES, check_size, unreadable, wrong_kind
from chains.text.characters import shorten

_FIRST_ROWS = 5
_LONGEST_CELL = 200
_LONGEST_STEM = 150
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_FORM = {"multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILES}}}}


def upload_routes(services: Services) -> APIRouter:
    uploads, settings = services.uploads, services.settings

    async def allowed() -> None:
        uploads.require_allowed()

    router = APIRouter(tags=["uploads"], prefix="/uploads", dependencies=[Depends(allowed)])

    @router.post("", status_code=201, openapi_extra={"requestBody": {"content": _FORM}})
    async def upload(request: Request) -> Response:
        """Files that come together are one database. The reply tells how they were read."""
        files = _files_in(request.scope[FORM])
        size = sum(each.bytes for each in files.values())
        check_size(THE_UPLOAD, size, settings.max_upload_bytes)
        reply = await read_upload(await uploads.add(files))
        reply.status_code = 201
        return reply

    @router.get("")
    async def list_uploads() -> dict[str, Any]:
        """The newest first, and the limits on another."""
        limits = {
            "uploads": settings.max_uploads,
            "files": MAX_FILES,
            "bytes": settings.max_upload_bytes,
            "hours": settings.upload_hours,
            "suffixes": SUFFIXES,
        }
        return {"uploads": list(map(_outline, await uploads.listed())), "limits": limits}

    @router.get("/{name}")
    async def read_upload(name: RecordId) -> Response:
        """Its tables, each with its columns, its first rows, and what was assumed."""
        (row,) = found(await uploads.listed(name), "upload")
        database = services.databases.get(name)
        catalog = await database.catalog()
        tables = await tabular.run(lambda: outlines(database, catalog.tables))
        for outline, table in zip(tables, catalog.tables, strict=True):
            outline["rows"] = await _first_rows(database, table)
        notes = [note.text for note in database.view().notes()]
        return await json_reply({**_outline(row), "tables": tables, "notes": notes})

    @router.delete("/{name}", status_code=204)
    async def delete_upload(name: RecordId) -> None:
        """Results that are saved in a conversation stay until that is deleted."""
        found(await uploads.delete(name), "upload")

    return router


def _files_in(form: FormData) -> dict[str, Received]:
    files = {}
    for _, part in form.multi_items():
        if not isinstance(part, UploadFile):
            continue
        if PurePath(name := _plain_name(part.filename or "")).suffix.lower() not in SUFFIXES:
            raise unreadable(wrong_kind(name))
        if name in files:
            raise InputError.of("files.same_name", "Two files are named {name}.", name=name)
        files[name] = Received(part.file, part.size or 0)
    if not files:
        raise no_files()
    return files


def _plain_name(given: str) -> str:
    """It is only shown, and names a table. No file is written under it."""
    text = unicodedata.normalize("NFC", given)
    name = PureWindowsPath("".join(c if c.isprintable() else " " for c in text).strip())
    return name.stem[:_LONGEST_STEM] + name.suffix[:20]


async def _first_rows(database: Database, table: Table) -> list[list[Any]]:
    rows = exp.select(exp.Star()).from_(own_queries.table(*table.key))
    try:
        result = await own_queries.run(database.view(), rows, _FIRST_ROWS, database.limits.timeout)
    except QueryError:
        # A table that is too wide to be selected whole can still be asked.
        return []
    return [
        [shorten(cell, _LONGEST_CELL) if isinstance(cell, str) else cell for cell in row]
        for row in result.rows
    ]


def _outline(row: Row) -> dict[str, Any]:
    times = {"created": as_time(row.created), "expires": as_time(row.expires)}
    return {"id": row.id, "files": row.files, **times}
