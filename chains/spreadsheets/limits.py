"""Which files are read, and how much of them."""

import re
from dataclasses import dataclass

from chains.errors import InputError, TooLargeError
from chains.notices import Notice

# The last is WPS's name for an .xls or .xlsx file.
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".xltx", ".xltm", ".ods", ".et")
SUFFIXES = (".csv", ".tsv", *_WORKBOOKS, ".parquet", ".duckdb")
# A zip, or the container of an .xls file.
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_FILES = 500
MAX_SHEETS = 200
MAX_COLUMNS = 2_000
MEGABYTE = 2**20
# What Python, Rust, C++ and the system say. A file's size and a thread's stack count as memory.
_NO_MEMORY = re.compile(
    "MemoryError|(?i:out of memory)|memory allocation|allocate memory|Unable to allocate|bad_alloc"
    "|PyObject pointer is null|failed to map segment|File too large|Cell limit exceeded"
    "|start new thread|Resource temporarily unavailable"
)


@dataclass(frozen=True)
class FileLimits:
    """Sizes are for each file; `memory` and `seconds` are for the process that reads them all."""

    max_bytes: int = 2048 * MEGABYTE
    max_unpacked_bytes: int = 4096 * MEGABYTE
    memory: int = 8192 * MEGABYTE
    seconds: float = 600

    def check_unpacked(self, name: str, size: int) -> None:
        if size > self.max_unpacked_bytes:
            raise TooLargeError.of(
                "files.unpacks_too_large",
                "{name} unpacks to more than the limit of {limit:,} MB. Split it.",
                name=name,
                limit=self.max_unpacked_bytes // MEGABYTE,
            )


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError.of(
            "files.too_large",
            "{name} is larger than the limit of {limit:g} MB. Split it, or save it as Parquet.",
            name=name,
            limit=round(limit / MEGABYTE, 3),
        )


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLargeError.of(
            "files.too_wide",
            "{name} has {count:,} columns, and the limit is {limit:,}.",
            name=name,
            count=columns,
            limit=MAX_COLUMNS,
        )


def left_out(reason: Exception) -> Notice:
    return Notice("files.left_out", "A file is left out: {reason}", reason=reason)


def unreadable(message: str) -> InputError:
    return InputError(message, code="unreadable_file")


def not_opened(name: str, reason: object) -> Notice:
    return Notice("files.not_opened", "{name} cannot be read: {reason}.", name=name, reason=reason)


def wrong_kind(name: str) -> Notice:
    return Notice(
        "files.wrong_kind",
        "{name} is not a kind of file that can be asked. Save it as one of {suffixes}.",
        name=name,
        suffixes=SUFFIXES,
    )


def damaged(name: str) -> InputError:
    return unreadable(
        Notice(
            "files.damaged",
            "{name} is damaged, or is not the kind of file that its name says. Open it in the "
            "program that made it, and save it again.",
            name=name,
        )
    )


def tells_of_memory(error: BaseException) -> bool:
    return bool(_NO_MEMORY.search(f"{type(error).__name__}: {error}"))


def out_of_memory(name: str, limits: FileLimits) -> TooLargeError:
    return TooLargeError.of(
        "files.out_of_memory",
        "{name} is too large: it cannot be read in {limit:,} MB of memory. Split it, save it as "
        "Parquet, or clear any stray cells far from its table.",
        name=name,
        limit=limits.memory // MEGABYTE,
    )
