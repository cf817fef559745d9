"""Gives a value the type and the format that Excel has for it, if Excel can hold it."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from chains.database import ColumnType
from chains.export.cells import text_writer

# A number and its format.
Number = tuple[float, str]

_DIGITS = 15
_MOST_PLACES = 30
_DAY = timedelta(days=1)
_DAY_ZERO = datetime(1899, 12, 30)
# Before this, Excel counts a 29 February 1900 that other programs do not.
_FIRST_DAY, _LAST_SECOND = datetime(1900, 3, 1), datetime(9999, 12, 31, 23, 59, 59)
_DECIMAL = re.compile(r"-?([0-9]+)(?:\.([0-9]+))?")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)( \d\d:\d\d(?::\d\d(\.\d+)?)?)?(Z|[+-][\d:]+)?")
_CLOCK = re.compile(r"([0-9]{2,7}):([0-5][0-9])(?::([0-5][0-9](\.[0-9]+)?))?")


def _number(value: Any) -> Number | None:
    if type(value) is int:
        return (value, "0") if abs(value) < 10**_DIGITS else None
    if type(value) is float and (not value or 1e-307 < abs(value) < 1e308):
        return value, "General"
    return None


def _decimal(text: str) -> Number | None:
    if not (match := _DECIMAL.fullmatch(text)):
        return None
    whole, places = match.groups("")
    if len((whole + places.rstrip("0")).lstrip("0")) > _DIGITS or len(places) > _MOST_PLACES:
        return None
    return float(text), f"0.{'0' * len(places)}".rstrip(".")


def _moment(text: str) -> Number | None:
    """Excel has no zones, so an offset is shown by the format."""
    if not (match := _MOMENT.fullmatch(text)):
        return None
    day, time, fraction, zone = match.groups("")
    with suppress(ValueError):
        if _FIRST_DAY <= (moment := datetime.fromisoformat(day + time)) <= _LAST_SECOND:
            clock = f" hh:mm:ss{_places(fraction)}" if time else ""
            return (moment - _DAY_ZERO) / _DAY, f"yyyy-mm-dd{clock}" + (zone and f'"{zone}"')
    return None


def _clock(text: str) -> Number | None:
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds, fraction = match.groups("")
    total = int(hours) * 3600 + int(minutes) * 60 + float(seconds or 0)
    return total / 86_400, f"{'hh' if int(hours) < 24 else '[h]'}:mm:ss{_places(fraction)}"


def _places(fraction: str) -> str:
    return ".000" if fraction.strip(".0") else ""


_READERS: dict[ColumnType, Callable[[str], Number | None]] = {
    "date": _moment,
    "datetime": _moment,
    "decimal": _decimal,
    "duration": _clock,
    "time": _clock,
}


def cell_maker(kind: ColumnType) -> Callable[[Any], Number | bool | str]:
    """For any value but NULL."""
    write, read = text_writer(kind), _READERS.get(kind)

    def make(value: Any) -> Number | bool | str:
        if isinstance(value, bool):
            return value
        if not isinstance(value, str):
            return _number(value) or str(value)
        text = write(value)
        return (read and read(text)) or text

    return make
