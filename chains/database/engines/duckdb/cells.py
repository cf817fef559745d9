"""Has DuckDB write its values as text, and cut long ones. Python's own types would round some."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from chains.database.execution import json_cells
from chains.database.results import ColumnType

_TYPES: dict[str, ColumnType] = {
    r".*\]|(STRUCT|TUPLE|MAP|UNION)\b.*|VARIANT|JSON": "json",
    "BOOLEAN": "boolean",
    "U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|BIGNUM": "integer",
    "DECIMAL.*": "decimal",
    "FLOAT|DOUBLE": "float",
    "DATE": "date",
    "TIMESTAMP.*": "datetime",
    "TIME.*": "time",
    "INTERVAL": "duration",
    "BLOB": "bytes",
    "UUID": "uuid",
    '"?NULL"?': "unknown",
}
_AS_THEY_ARE = re.compile("BOOLEAN|DOUBLE|U?(TINYINT|SMALLINT|INTEGER|BIGINT)")
_INTERVAL = re.compile(
    r"(?:(-?\d+) years? ?)?(?:(-?\d+) months? ?)?(?:(-?\d+) days? ?)?(?:(-?)(\d+):(\d+):([\d.]+))?"
)


def type_of(declared: str) -> ColumnType:
    kinds = (kind for shape, kind in _TYPES.items() if re.fullmatch(shape, declared, re.DOTALL))
    return next(kinds, "text")


def _duration(text: str) -> str:
    """A month has no fixed length, so an interval that holds one keeps its own parts."""
    if not (match := _INTERVAL.fullmatch(text)):
        return text
    years, months, days, sign, hours, minutes, seconds = match.groups("")
    if not (years or months) and len(days) < 9 and len(hours) < 10:
        clock = timedelta(0, float(seconds or 0), hours=int(hours or 0), minutes=int(minutes or 0))
        return json_cells.duration(timedelta(int(days or 0)) + (-clock if sign else clock))
    date = "".join(n + unit for n, unit in zip((years, months, days), "YMD", strict=True) if n)
    time = "".join(
        sign + re.sub(r"^0(?=\d)", "", amount) + unit
        for amount, unit in zip((hours, minutes, seconds), "HMS", strict=True)
        if float(amount or 0)
    )
    whole = f"P{date}{'T' if time else ''}{time}"
    return whole if re.search(r"[A-Z]\d", whole) else "-" + whole.replace("-", "")


ENCODERS: dict[ColumnType, Callable[[Any], Any]] = {
    "bytes": json_cells.binary,
    "datetime": json_cells.clock,
    "duration": _duration,
    "float": json_cells.floating,
    "integer": json_cells.integer,
    "time": json_cells.clock,
}


def readable(sql: str, declared: Sequence[str], longest: int) -> str:
    """The query inside one that keeps a little more than `longest` of each cell.

    Functions are named in full, since a file may define macros of the same names.
    """

    def cell(place: str, declared: str) -> str:
        kind = type_of(declared)
        if _AS_THEY_ARE.fullmatch(declared):
            return place
        if kind == "bytes":
            return f"system.main.array_slice({place}, 1, {longest + 1})"
        if kind == "json" and declared != "JSON":
            place = f"system.main.to_json({place})"
        text = f"CAST({place} AS VARCHAR)"
        return f"system.main.left({text}, {longest + 1})" if kind in ("text", "json") else text

    cells = ", ".join(cell(f"#{place}", each) for place, each in enumerate(declared, 1))
    return f"SELECT {cells} FROM ({sql}\n)"
