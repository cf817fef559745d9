"""What a query returns. Values are already JSON: see `ColumnType` for how each is written."""

from dataclasses import dataclass, field
from typing import Any, Literal

from typing_extensions import TypedDict

# integer: a number, or a string beyond 2^53. decimal: an exact string. float: a number, or "NaN",
# "Infinity", "-Infinity". date, time, datetime, duration: ISO 8601. bytes: base64.
# json: the document's text. unknown: no declared type and no value to tell by, or mixed types.
ColumnType = Literal[
    "boolean",
    "bytes",
    "date",
    "datetime",
    "decimal",
    "duration",
    "float",
    "integer",
    "json",
    "text",
    "time",
    "unknown",
    "uuid",
]


class ResultColumn(TypedDict):
    name: str
    type: ColumnType


@dataclass(frozen=True)
class QueryResult:
    """`truncated` is true after any cut, of rows or of a cell; `warnings` says what was cut."""

    columns: list[ResultColumn]
    rows: list[list[Any]]
    truncated: bool = False
    warnings: tuple[str, ...] = ()
    # Whether a role's row filter applied. One of `warnings` says so too.
    is_limited: bool = False
    # Those of `warnings` that tell how a file was read. They may quote its cells.
    notes: tuple[str, ...] = ()
    # How long the query took.
    seconds: float = field(default=0, compare=False, repr=False)
