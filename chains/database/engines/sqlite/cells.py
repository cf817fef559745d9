"""Works out a result column's type from its declaration and its values."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from chains.database.catalog.schema import Column
from chains.database.execution import json_cells
from chains.database.results import ColumnType


def _stored(value: Any) -> Any:
    encode = _STORED[type(value)][1]
    return encode(value) if encode else value


def _decimal(value: float, scale: int) -> str:
    """Pads to the declared scale, and never rounds to it."""
    whole, _, fraction = f"{Decimal(repr(value)):f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(scale, '0')}".rstrip(".")


def _all_parse(cells: list[Any], shape: str, parse: Callable[[str], object]) -> bool:
    try:
        return all(re.match(shape, cell) and parse(cell) is not None for cell in cells)
    except (TypeError, ValueError):
        return False


_Reading = tuple[ColumnType, Callable[[Any], Any] | None]
_STORED: dict[type, _Reading] = {
    int: ("integer", json_cells.integer),
    float: ("float", json_cells.floating),
    str: ("text", None),
    bytes: ("bytes", json_cells.binary),
}


def reading_of(cells: list[Any], origin: Column | None) -> _Reading:
    """Any column may hold anything, so its declared type counts only if every value fits it."""
    stored = set(map(type, cells))
    declared = origin.type if origin else "unknown"
    if not cells:
        return declared, None
    if origin and declared == "decimal" and stored <= {int, float}:
        scale = re.search(r",\s*(\d{1,2})\s*\)", origin.declared_type)
        places = int(scale[1]) if scale else 0
        return (
            "decimal",
            lambda cell: (
                str(_stored(cell)) if abs(cell) == float("inf") else _decimal(cell, places)
            ),
        )
    if declared == "boolean" and stored == {int} and set(cells) <= {0, 1}:
        return "boolean", bool
    if declared in ("date", "datetime"):
        if _all_parse(cells, r"\d{4}-\d\d-\d\d\Z", date.fromisoformat):
            return "date", None
        if _all_parse(cells, r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d", datetime.fromisoformat):
            return "datetime", json_cells.clock
    if declared == "time" and _all_parse(cells, r"\d\d:\d\d", time.fromisoformat):
        return "time", json_cells.clock
    if declared == "json" and stored == {str}:
        return "json", None
    return _STORED[stored.pop()] if len(stored) == 1 else ("unknown", _stored)
