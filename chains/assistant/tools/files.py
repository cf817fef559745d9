"""`read_file` and `list_files`, confined to one folder."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from langchain_core.tools import BaseTool
from pydantic import Field

from chains.assistant.tools.common import cut, make_tool
from chains.errors import ConfigurationError, ToolError
from chains.notices import Notice, cause_of
from chains.runtime.schemas import Request

MAX_CHARACTERS = 200_000
MAX_ENTRIES = 1000


class ReadArguments(Request):
    """Read a text file from the shared folder."""

    path: str = Field(min_length=1, max_length=1000, description="Relative to the shared folder")
    start: int = Field(default=0, ge=0, le=20_000_000, description="Characters to skip")
    encoding: Literal["utf-8", "gb18030", "big5", "utf-16", "cp1252"] = "utf-8"


class ListArguments(Request):
    """List the files and folders in the shared folder, or in a folder within it."""

    path: str = Field(default=".", max_length=1000, description="Relative to the shared folder")


def file_tools(root: Path) -> list[BaseTool]:
    folder = _Folder(root)
    make = partial(make_tool, outside=False, private=True, waits=True)
    return [
        make("read_file", ReadArguments, folder.read_file),
        make("list_files", ListArguments, folder.list_files),
    ]


class _Folder:
    def __init__(self, root: Path) -> None:
        self._root = Path(root).expanduser().resolve()
        if not self._root.is_dir():
            raise ConfigurationError.of(
                "tools.bad_files_root", "The files root '{root}' is not a folder.", root=root
            )

    def read_file(self, path: str, start: int, encoding: str) -> str:
        with self._find(path) as file:
            # Opening a pipe or a device could block for ever.
            if not file.is_file():
                raise ToolError.of(
                    "tools.not_a_file",
                    "'{path}' is not a file. For a folder, use list_files.",
                    path=path,
                )
            try:
                with file.open(encoding=encoding.replace("utf-8", "utf-8-sig")) as stream:
                    stream.read(start)
                    text = stream.read(MAX_CHARACTERS + 1)
            except UnicodeError:
                text = "\0"
        if "\0" in text:
            raise ToolError.of(
                "tools.wrong_encoding",
                "'{path}' is not {encoding} text. If it is text, set encoding: Chinese "
                "Windows saves gb18030, and its 'Unicode' is utf-16.",
                path=path,
                encoding=encoding,
            )
        return cut(text, MAX_CHARACTERS)

    def list_files(self, path: str) -> list[dict[str, Any]]:
        with self._find(path) as folder:
            if not folder.is_dir():
                raise ToolError.of(
                    "tools.not_a_folder",
                    "'{path}' is not a folder. For a file, use read_file.",
                    path=path,
                )
            served = (entry for entry in folder.iterdir() if self._resolve(entry))
            first = heapq.nsmallest(MAX_ENTRIES + 1, served)
            entries = [_describe(entry) for entry in first[:MAX_ENTRIES]]
        if len(first) > MAX_ENTRIES:
            entries.append({"name": f"[Only the first {MAX_ENTRIES} are shown.]", "type": "note"})
        return entries

    @contextmanager
    def _find(self, path: str) -> Iterator[Path]:
        """One refusal covers missing, hidden and outside paths, so that it reveals nothing."""
        found = self._resolve(self._root / path.strip().replace("\\", "/").lstrip("/"))
        if found is None:
            raise ToolError(
                Notice(
                    "tools.outside_folder",
                    "'{path}' is not in the shared folder. Dot files, and paths or links that "
                    "lead out of the folder, are not served.",
                    path=path,
                ),
                code="file_not_found",
            )
        try:
            yield found
        except OSError as error:
            raise ToolError.of(
                "tools.cannot_read",
                "Cannot read '{path}': {cause}.",
                path=path,
                cause=cause_of(error),
            ) from None

    def _resolve(self, path: Path) -> Path | None:
        """Where the path really leads, if neither that nor the way there is hidden or outside."""
        try:
            real = path.resolve(strict=True)
            parts = path.relative_to(self._root).parts + real.relative_to(self._root).parts
        except (OSError, ValueError, RuntimeError):
            return None
        return None if any(part.startswith(".") for part in parts) else real


def _describe(entry: Path) -> dict[str, Any]:
    # A name that is not valid Unicode cannot go into JSON as it is.
    name = entry.name.encode(errors="replace").decode()
    if entry.is_dir():
        return {"name": name, "type": "folder"}
    return {"name": name, "type": "file", "bytes": entry.stat().st_size}
