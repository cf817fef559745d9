"""Spreadsheets that the caller has uploaded, to be asked as databases."""

import asyncio
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from askserve_client._background import both_ways
from askserve_client._connection import Connection
from askserve_client._records import _path
from askserve_client._values import RowReader

File = str | PathLike[str] | tuple[str, bytes]


class UploadedFile(TypedDict):
    name: str
    bytes: int


class ShownRow(TypedDict):
    """A row as its file has it. `key` names it among the `rows` of a reading."""

    number: int
    key: str
    cells: list[str]
    role: Literal["heading", "data", "left_out"]
    reason: str | None


class UploadedTable(TypedDict):
    """`rows` are its first few, and `notes` tell what was assumed in reading it.

    `source` names it among the `tables` of a reading, and `left_out` counts rows.
    """

    name: str
    sql_name: str
    file: str
    sheet: str
    row_count: int
    columns: list[dict[str, Any]]
    rows: list[list[Any]]
    last_rows: list[list[Any]]
    source: str
    shown: list[ShownRow]
    left_out: int
    doubts: list[dict[str, Any]]
    notes: list[str]
    warnings: list[str]


class Upload(TypedDict):
    """Give `id` as the `database` of a question. A list of uploads has only the first five."""

    id: str
    name: str
    files: list[UploadedFile]
    created: str
    expires: str
    tables: NotRequired[list[UploadedTable]]
    reading: NotRequired[dict[str, Any]]
    notes: NotRequired[list[str]]
    warnings: NotRequired[list[str]]


class Uploads:
    _connection: Connection

    async def _upload(self, *files: File) -> Upload:
        """Each is a path, or a name with its bytes. Files that are sent together can be joined."""
        return await self._send_files("/uploads", files)

    async def _add_to_upload(self, id: str, *files: File) -> Upload:
        """Adds all of them or none. The tables that it has keep their names."""
        return await self._send_files(f"{_path('uploads', id)}/files", files)

    async def _change_upload(
        self, id: str, *, reading: Mapping[str, Any] | None = None, name: str | None = None
    ) -> Upload:
        """`reading`, such as that of a doubt's choice, is merged in. A None removes a choice."""
        change = {"reading": reading and dict(reading), "name": name}
        return _with_values(await self._connection.call("PATCH", _path("uploads", id), change))

    async def _send_files(self, path: str, files: tuple[File, ...]) -> Upload:
        parts = [("file", await asyncio.to_thread(_named_bytes, each)) for each in files]
        return _with_values(await self._connection.post_files(path, parts))

    async def _list_uploads(self) -> list[Upload]:
        return list((await self._connection.call("GET", "/uploads"))["uploads"])

    async def _get_upload(self, id: str) -> Upload:
        return _with_values(await self._connection.call("GET", _path("uploads", id)))

    async def _delete_upload(self, id: str) -> None:
        await self._connection.call("DELETE", _path("uploads", id))

    upload, aupload = both_ways(_upload)
    add_to_upload, aadd_to_upload = both_ways(_add_to_upload)
    change_upload, achange_upload = both_ways(_change_upload)
    list_uploads, alist_uploads = both_ways(_list_uploads)
    get_upload, aget_upload = both_ways(_get_upload)
    delete_upload, adelete_upload = both_ways(_delete_upload)


def _named_bytes(file: File) -> tuple[str, bytes]:
    return file if isinstance(file, tuple) else (Path(file).name, Path(file).read_bytes())


def _with_values(upload: Upload) -> Upload:
    for table in upload["tables"]:
        RowReader()({"columns": table["columns"], "rows": [*table["rows"], *table["last_rows"]]})
    return upload
