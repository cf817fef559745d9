"""Writes cells as JSON values without loss, and keeps a result within its limits."""

import base64
import math
import re
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from chains.database.limits import QueryLimits
from chains.database.results import ColumnType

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


def take(
    rows: Iterable[Sequence[Any]],
    names: Sequence[str],
    limits: QueryLimits,
    kinds: Sequence[ColumnType] = (),
) -> tuple[list[list[Any]], list[str]]:
    """Read rows until a limit is passed. Returns them, and a sentence for each kind of cut."""
    kept: list[list[Any]] = []
    cuts: list[str] = []
    cut_columns: set[int] = set()
    cell_limit = min(limits.max_cell_bytes, limits.max_result_bytes)
    # Servers send numbers and dates as text too, and part of one would be another value.
    whole = {index for index, kind in enumerate(kinds) if kind not in ("bytes", "json", "text")}
    size = 0
    for row in rows:
        if len(kept) == limits.max_rows:
            cuts.append(f"Only the first {len(kept):,} rows are returned; there are more.")
            break
        cells = list(row)
        cut_here = []
        for index, cell in enumerate(cells):
            if not isinstance(cell, (str, bytes)):
                size += 8
                continue
            data = cell.encode() if isinstance(cell, str) else cell
            if len(data) > cell_limit and index not in whole:
                data = data[:cell_limit]
                cells[index] = data.decode(errors="ignore") if isinstance(cell, str) else data
                cut_here.append(index)
            size += len(data)
        if size > limits.max_result_bytes:
            cuts.append(
                f"Only the first {len(kept):,} rows are returned: "
                f"a result may hold {limits.max_result_bytes:,} bytes."
            )
            break
        kept.append(cells)
        cut_columns.update(cut_here)
    cuts += [
        f"Long values in column {names[index]!r} are cut to {cell_limit:,} bytes."
        for index in sorted(cut_columns)
    ]
    return kept, cuts
