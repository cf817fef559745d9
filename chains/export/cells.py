"""Turns the API's values back into what a person would see in the database's own client."""

import re
from collections.abc import Callable
from typing import Any

from chains.database import ColumnType

_DURATION = re.compile(
    r"(-?)P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?"
    r"(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+)(\.\d+)?S)?)?"
)
# MySQL's TIME ends here, and is written in hours.
_MOST_HOURS = 838


def _plain(value: Any) -> str:
    return "true" if value is True else "false" if value is False else str(value)


def _moment(value: Any) -> str:
    text = str(value)
    return f"{text[:10]} {text[11:]}" if text[7:14:3] == "-T:" else text


def _duration(value: str) -> str:
    if not (match := _DURATION.fullmatch(value)):
        return value
    sign, *amounts, fraction = match.groups("")
    years, months, days, hours, minutes, seconds = (int(each or 0) for each in amounts)
    if not (years or months) and 0 <= days * 24 + hours <= _MOST_HOURS and "-" not in value[1:]:
        days, hours = 0, days * 24 + hours
    parts = [
        f"{sign}{amount} {unit}{'' if abs(amount) == 1 else 's'}"
        for amount, unit in ((years, "year"), (months, "month"), (days, "day"))
        if amount
    ]
    if hours or minutes or seconds or fraction or not parts:
        clock_sign = sign or "-" * ("-" in value.partition("T")[2])
        parts.append(f"{clock_sign}{abs(hours):02}:{abs(minutes):02}:{abs(seconds):02}{fraction}")
    return " ".join(parts)


_WRITERS: dict[ColumnType, Callable[[Any], str]] = {
    "date": _moment,
    "datetime": _moment,
    "duration": _duration,
}


def text_writer(kind: ColumnType) -> Callable[[Any], str]:
    """The function for a column's values, which is never given NULL."""
    return _WRITERS.get(kind, _plain)
