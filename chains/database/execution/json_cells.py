"""Writes cells as JSON values without loss."""

import base64
import math
import re
from datetime import timedelta

_LARGEST_EXACT_INTEGER = 2**53
_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d[ T])?(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-][\d:]+)?")


def integer(value: int | str) -> int | str:
    number = int(value)
    return number if abs(number) <= _LARGEST_EXACT_INTEGER else str(number)


def floating(value: float | str) -> float | str:
    number = float(value)
    if math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def binary(value: bytes) -> str:
    return base64.b64encode(value).decode()


def clock(value: str) -> str:
    """A time or timestamp in ISO 8601. What has no such form, like `infinity`, stays as it is."""
    if not (match := _CLOCK.fullmatch(value)) or "-00" in (match[1] or ""):
        return value
    day, time, zone = match.groups("")
    return day.replace(" ", "T") + time + (f"{zone}:00" if len(zone) == 3 else zone)


def duration(value: timedelta) -> str:
    size = abs(value)
    minutes, seconds = divmod(size.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    exact_seconds = f"{seconds}.{size.microseconds:06}".rstrip("0").rstrip(".")
    parts = zip((str(hours), str(minutes), exact_seconds), "HMS", strict=True)
    time = "".join(amount + unit for amount, unit in parts if amount != "0")
    body = (f"{size.days}D" if size.days else "") + (f"T{time}" if time else "")
    return f"{'-' if value < timedelta() else ''}P{body or 'T0S'}"
