"""Turns the JSON in `rows` back into Python values, by each column's type.

A cell is converted only when it is written as its type is and Python can hold it exactly.
Any other stays as it came: a zero date, `infinity`, an interval of months, stray text in SQLite.
"""

import re
from base64 import b64decode
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from askserve_client._shapes import SQL_AGENT, ConversationKind

# An operator's own tool may mean anything by `columns` and `rows`.
TOOLS_WITH_ROWS = ("ask_database", "sql_execute")

# Python's parsers accept more than these, and drop what is finer than a microsecond.
_DATE = r"\d{4}-\d\d-\d\d"
_FRACTION = r"(?:\.\d{1,6}0*)?"
_TIME = rf"(?:[01]\d|2[0-3]):\d\d(?::\d\d{_FRACTION})?(?:Z|[+-]\d\d(?::\d\d){{0,2}})?"
_NOT_FINITE = r"NaN|-?Infinity"
_DURATION = re.compile(
    rf"(-?)P(?=.)(?:(-?\d+)D)?(?:T(?=.)(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?)(\d+{_FRACTION})S)?)?"
)


def _duration(text: str) -> timedelta:
    """PostgreSQL signs each part (`P1DT-2H`); a negative MySQL TIME is signed whole (`-PT2H`)."""
    match = _DURATION.fullmatch(text)
    assert match
    sign, days, hours, minutes, seconds_sign, seconds = match.groups("0")
    whole, _, fraction = seconds.partition(".")
    rest = timedelta(seconds=int(whole), microseconds=int(fraction[:6].ljust(6, "0")))
    length = timedelta(days=int(days), hours=int(hours), minutes=int(minutes))
    length += -rest if seconds_sign == "-" else rest
    return -length if sign else length


def _parser(pattern: str, parse: Callable[[str], Any]) -> Callable[[Any], Any]:
    matches = re.compile(pattern, re.ASCII).fullmatch

    def convert(cell: Any) -> Any:
        try:
            return parse(cell) if isinstance(cell, str) and matches(cell) else cell
        except (ValueError, ArithmeticError):
            return cell

    return convert


_CONVERTERS = {
    "bytes": _parser(r"[A-Za-z0-9+/]*={0,2}", lambda text: b64decode(text, validate=True)),
    "date": _parser(_DATE, date.fromisoformat),
    "datetime": _parser(rf"{_DATE}[T ]{_TIME}", datetime.fromisoformat),
    "decimal": _parser(rf"-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|{_NOT_FINITE}", Decimal),
    "duration": _parser(_DURATION.pattern, _duration),
    "float": _parser(_NOT_FINITE, float),
    # Smaller integers arrive as numbers, so a short string of digits is text.
    "integer": _parser(r"-?[1-9]\d{15,}", int),
    "time": _parser(_TIME, time.fromisoformat),
    "uuid": _parser(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", UUID),
}


class RowReader:
    """Converts the `rows` of an output in place. In a stream, `columns` may come earlier."""

    def __init__(self) -> None:
        self._converters: list[tuple[int, Callable[[Any], Any]]] = []

    def __call__(self, output: Any) -> Any:
        if not isinstance(output, dict):
            return output
        for index, column in enumerate(output.get("columns", ())):
            if convert := _CONVERTERS.get(column["type"]):
                self._converters.append((index, convert))
        for row in output.get("rows", ()):
            for index, convert in self._converters:
                row[index] = convert(row[index])
        for run in output.get("queries", ()):
            RowReader()(run)
        return output


def read_steps(output: dict[str, Any]) -> Any:
    for step in output.get("steps", ()):
        if step["tool"] in TOOLS_WITH_ROWS:
            RowReader()(step.get("result"))
    return RowReader()(output)


def with_lists(output: Any, kind: ConversationKind) -> Any:
    """An older service, and a turn that it saved, lack these. A stream's last chunk has `usage`."""
    if "usage" in output or "withheld" in output:
        for name in ("claims", "assumptions", *(["options"] if kind == SQL_AGENT else [])):
            output.setdefault(name, [])
    return output
