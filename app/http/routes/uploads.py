"""A caller's own uploads. The id of one is the name of a database."""

import unicodedata
from pathlib import PurePath, PureWindowsPath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field
from sqlglot import exp
from starlette.datastructures import FormData, UploadFile

from app.http.middleware.intake import FORM, no_files
from app.http.routes.common import found, json_reply
from app.http.routes.conversations import RecordId, Title
from app.http.routes.listings import outlines, texts_of
from app.records.saved_turns import as_time
from app.records.uploads.changes import MAX_FILES, same_name
from app.records.uploads.stored_files import Received, choices_of, keeps_changing, version_of
from app.store.tables import Row
from app.wiring import Services
from chains.database import Database, Table, own_queries
from chains.errors import QueryError
from chains.runtime import schemas
from chains.runtime.lanes import tabular
from chains.spreadsheets.limits import SUFFIXES, unreadable, wrong_kind
from chains.spreadsheets.reading import SHOWN_ROWS, ShownRow
from chains.text.characters import shorten

_LONGEST_CELL = 200
_SHOWN_CELLS = 50
_LONGEST_STEM = 150
_ATTEMPTS = 3
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_FORM = {"multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILES}}}}


class UploadChange(schemas.Request):
    name: Annotated[Title, Field(description="Its title. Empty for the names of its files.")] = ""
    reading: Annotated[
        dict[str, Any], Field(description="A JSON merge patch, in which null removes a choice.")
    ] = {}  # noqa: RUF012


def upload_routes(services: Services) -> APIRouter:
    uploads, settings = services.uploads, services.settings

    async def allowed() -> None:
        uploads.require_allowed()

    router = APIRouter(tags=["uploads"], prefix="/uploads", dependencies=[Depends(allowed)])

    @router.post("", status_code=201, openapi_extra={"requestBody": {"content": _FORM}})
    async def upload(request: Request) -> Response:
        """Files that come together are one database. The reply tells how they were read."""
        reply = await read_upload(await uploads.add(_files_in(request.scope[FORM])))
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
        """Its tables, each with its first and last rows, what was left out, and what is asked."""
        for _ in range(_ATTEMPTS):
            (row,) = found(await uploads.listed(name), "upload")
            database = services.databases.get(name)
            read = await _as_read(database)
            if database.files and database.files.version == version_of(row):
                return await json_reply({**_outline(row), "reading": choices_of(row), **read})
        raise keeps_changing()

    @router.patch("/{name}")
    async def change_upload(name: RecordId, change: UploadChange) -> Response:
        """Renames it, or changes how it is read. If that fails, it stays as it was."""
        found(await uploads.listed(name), "upload")
        if change.reading:
            await uploads.change(name, change.reading, {})
        if "name" in change.model_fields_set:
            await uploads.rename(name, change.name)
        return await read_upload(name)

    @router.post("/{name}/files", openapi_extra={"requestBody": {"content": _FORM}})
    async def add_to_upload(name: RecordId, request: Request) -> Response:
        """Adds all of the files or none. The tables that it has keep their names."""
        found(await uploads.listed(name), "upload")
        await uploads.change(name, {}, _files_in(request.scope[FORM]))
        return await read_upload(name)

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
            raise same_name(name)
        files[name] = Received(part.file, part.size or 0)
    if not files:
        raise no_files()
    return files


def _plain_name(given: str) -> str:
    """It is only shown, and names a table. No file is written under it."""
    text = unicodedata.normalize("NFC", given)
    name = PureWindowsPath("".join(c if c.isprintable() else " " for c in text).strip())
    return name.stem[:_LONGEST_STEM] + name.suffix[:20]


async def _as_read(database: Database) -> dict[str, Any]:
    catalog = await database.catalog()
    tables = await tabular.run(lambda: outlines(database, catalog.tables))
    for outline, table in zip(tables, catalog.tables, strict=True):
        if not (read := database.files and database.files.reading_of(table)):
            continue
        outline["rows"] = outline["last_rows"] = await _rows(database, table, 0)
        if read.rows > SHOWN_ROWS:
            outline["last_rows"] = await _rows(database, table, read.rows - SHOWN_ROWS)
        outline["shown"], outline["left_out"] = list(map(_shown, read.shown)), read.left_out
    return {"tables": tables, **texts_of(database.view().notes())}


async def _rows(database: Database, table: Table, skipped: int) -> list[list[Any]]:
    rows = exp.select(exp.Star()).from_(own_queries.table(*table.key))
    rows = rows.offset(skipped) if skipped else rows
    try:
        result = await own_queries.run(database.view(), rows, SHOWN_ROWS, database.limits.timeout)
    except QueryError:
        # A table that is too wide to be selected whole can still be asked.
        return []
    return [
        [shorten(cell, _LONGEST_CELL) if isinstance(cell, str) else cell for cell in row]
        for row in result.rows
    ]


def _shown(row: ShownRow) -> dict[str, Any]:
    cells = [shorten(cell, _LONGEST_CELL) for cell in row.cells[:_SHOWN_CELLS]]
    return {**row._asdict(), "cells": cells}


def _outline(row: Row) -> dict[str, Any]:
    files = [{"name": each["name"], "bytes": each["bytes"]} for each in row.files]
    name = row.name or ", ".join(each["name"] for each in files)
    times = {"created": as_time(row.created), "expires": as_time(row.expires)}
    return {"id": row.id, "name": name, "files": files, **times}
