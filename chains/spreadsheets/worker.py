"""Reads files in a child process, which a damaged or hostile one may crash or stall."""

import gc
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from chains.errors import AskServeError, TooLargeError
from chains.notices import Notice
from chains.spreadsheets.choices import Choices
from chains.spreadsheets.limits import WORKBOOK_STARTS, FileLimits, left_out
from chains.spreadsheets.reading import Note
from chains.spreadsheets.sheet import Sheet


def main(
    files: dict[str, str],
    target: str,
    limits: dict[str, Any],
    choices: Choices,
    table_names: dict[str, str] | None,
    needed: Sequence[str],
) -> Iterator[str]:
    """Yields JSON: its process id, each file's name as it comes, and the reading or an error.

    `files` has the path of each by its name. One that fails stops the rest only if it is `needed`.
    """
    # Rows hold no cycles, and looking for them among millions of cells takes as long as reading.
    gc.disable()
    yield json.dumps({"process": os.getpid()})
    first, path = next(iter(files.items()))
    begun = {first: _begun(Path(path), first, Path(target).parent, FileLimits(**limits))}
    # Loading DuckDB takes a third of the time of a large sheet, so the two are done together.
    from chains.spreadsheets.collection import Collection

    collection = Collection(
        Path(target), list(map(Path, files.values())), FileLimits(**limits), choices
    )
    failures = []
    for name, path in files.items():
        yield json.dumps({"file": name})
        try:
            collection.add(Path(path), name, begun.pop(name, None))
        except AskServeError as error:
            # Its frames would keep the file's rows from the next file's use.
            error.__traceback__ = error.__cause__ = error.__context__ = None
            gc.collect()
            failures.append(error)
            if name in needed or len(failures) == len(files):
                cause = error if name in needed else failures[0]
                is_too_large = isinstance(cause, TooLargeError)
                yield json.dumps({"error": left_out(cause).as_json(), "too_large": is_too_large})
                return
    reading = collection.finish(table_names)
    reading.notes += (Note(left_out(each)) for each in failures)
    yield json.dumps({"reading": reading.as_json()})


def _begun(
    path: Path, name: str, scratch: Path, limits: FileLimits
) -> Iterator[Sheet | Notice] | None:
    # `Collection.add` tells of a file that cannot be opened.
    with suppress(OSError), path.open("rb") as file:
        if file.read(4) in WORKBOOK_STARTS and path.stat().st_size <= limits.max_bytes:
            from chains.spreadsheets.workbook import read_ahead, read_workbook

            return read_ahead(read_workbook(path, name, scratch, limits))
    return None
