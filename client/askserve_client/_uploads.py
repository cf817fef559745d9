"""Spreadsheets that the caller has uploaded, to be asked as databases."""

import asyncio
from os import PathLike
from pathlib import Path
from typing import Any, NotRequired

from typing_extensions import TypedDict

from askserve_client._background import both_ways
from askserve_client._connection import Connection
from askserve_client._records import _path
from askserve_client._values import RowReader

File = str | PathLike[str] | tuple[str, bytes]


class UploadedFile(TypedDict):
    name: str
    bytes: int


class UploadedTable(TypedDict):
    """`rows` are its first few, and `notes` tell what was assumed in reading it."""

    name: str
    sql_name: str
    file: str
    sheet: str
    row_count: int
    columns: list[dict[str, Any]]
    rows: list[list[Any]]
    notes: list[str]


class Upload(TypedDict):
    """Give `id` as the `database` of a question. A list of uploads has no `tables` or `notes`."""

    id: str
    files: list[UploadedFile]
    created: str
    expires: str
    tables: NotRequired[list[UploadedTable]]
    notes: NotRequired[list[str]]


class Uploads:
    _connection: Connection

    async def _upload(self, *files: File) -> Upload:
        """Each is a path, or a name with its bytes. Files that are sent together can be joined."""
        parts = [("file", await asyncio.to_thread(_named_bytes, each)) for each in files]
        return _with_values(await self._connection.post_files("/uploads", parts))

    async def _list_uploads(self) -> list[Upload]:
        return list((await self._connection.call("GET", "/uploads"))["uploads"])

    async def _get_upload(self, id: str) -> Upload:
        return _with_values(await self._connection.call("GET", _path("uploads", id)))

    async def _delete_upload(self, id: str) -> None:
        await self._connection.call("DELETE", _path("uploads", id))

    upload, aupload = both_ways(_upload)
    list_uploads, alist_uploads = both_ways(_list_uploads)
    get_upload, aget_upload = both_ways(_get_upload)
    delete_upload, adelete_upload = both_ways(_delete_upload)


def _named_bytes(file: File) -> tuple[str, bytes]:
    return file if isinstance(file, tuple) else (Path(file).name, Path(file).read_bytes())


def _with_values(upload: Upload) -> Upload:
    upload["tables"] = [RowReader()(table) for table in upload["tables"]]
    return upload
