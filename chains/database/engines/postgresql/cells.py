"""Reads PostgreSQL's values, and has the server cut huge ones: libpq takes in a row whole."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

import psycopg

from chains.database.engines.postgresql.catalog import TYPES
from chains.database.execution import capping, json_cells
from chains.database.limits import QueryLimits
from chains.database.results import ColumnType

_FIXED_INTERVAL = re.compile(r"P(?:(-?\d{1,8})D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?)?")
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_SHORT_CHARACTERS = 1000


def _duration(text: str) -> str:
    """A month has no fixed length, so an interval that holds one keeps its own parts."""
    if match := _FIXED_INTERVAL.fullmatch(text):
        days, hours, minutes, seconds = map(float, match.groups("0"))
        return json_cells.duration(timedelta(days, seconds, minutes=minutes, hours=hours))
    all_negative = text.startswith("P-") and not re.search(r"[A-Z]\d", text)
    return "-" + text.replace("-", "") if all_negative else text


def _bytes(text: str) -> bytes:
    return bytes.fromhex(text[2:])


_ENCODERS: dict[ColumnType, Callable[[Any], Any]] = {
    "boolean": lambda text: text == "t",
    "bytes": json_cells.binary,
    "datetime": json_cells.clock,
    "duration": _duration,
    "float": json_cells.floating,
    "integer": json_cells.integer,
    "time": json_cells.clock,
}


class CellFormat(NamedTuple):
    """`unpack` is applied to a cell before its size is capped, and `encode` after."""

    kind: ColumnType
    unpack: Callable[[Any], Any] | None
    encode: Callable[[Any], Any] | None


def format_of(field: psycopg.Column) -> CellFormat:
    known = psycopg.postgres.types.get(field.type_code)
    kind = TYPES.get(known.name, "text") if known else "text"
    cell_format = CellFormat(kind, _bytes if kind == "bytes" else None, _ENCODERS.get(kind))
    if not known or field.type_code != known.array_oid:
        return cell_format
    return CellFormat("json", partial(_array_as_json, cell_format, known.delimiter), None)


def _array_as_json(element: CellFormat, delimiter: str, text: str) -> str:
    """Works piece by piece, so that the beginning of an array gives the beginning of its JSON."""
    marks = {"{": "[", "}": "]", delimiter: ", ", "NULL": "null"}
    piece = rf'"((?:[^"\\]|\\.)*+)\\?("|\Z)|[^{{}}{delimiter}"]++|.'
    pieces = []
    for match in re.compile(piece, re.DOTALL).finditer(text, max(text.find("{"), 0)):
        if mark := marks.get(match[0]):
            pieces.append(mark)
            continue
        value: Any = match[0] if match[1] is None else _ESCAPED.sub(r"\1", match[1])
        if match.end() == len(text):
            is_text = element.kind in ("text", "json")
            pieces.append(json.dumps(value, ensure_ascii=False)[:-1] if is_text else "")
            break
        for step in (element.unpack, element.encode):
            value = step(value) if step else value
        pieces.append(str(value) if type(value) is int else json.dumps(value, ensure_ascii=False))
    whole = "".join(pieces)
    is_whole = pieces[-1:] == ["]"] and pieces.count("[") == pieces.count("]")
    return whole if is_whole else capping.Beginning(whole)


def columns_only(sql: str) -> str:
    return f"SELECT * FROM ({sql}\n) AS q WHERE false"


def with_cut_cells(sql: str, fields: Sequence[psycopg.Column], limits: QueryLimits) -> str:
    """The query inside one that cuts long values. A last, extra column marks an oversized row.

    Each OFFSET 0 keeps a value from being computed once for every mention of it.
    """
    names = [f"c{index}" for index in range(len(fields))]
    types = {
        name: kind for name, field in zip(names, fields, strict=True) if (kind := _long(field))
    }
    if not types:
        return sql
    limit = capping.cell_limit(limits)

    def cut(name: str, size: int, kind: str) -> str:
        if kind == "bytea":
            return f"pg_catalog.substr({name}, 1, {size + 1})"
        if kind in ("text", "varchar"):
            return f"pg_catalog.left({name}, {size + 1})"
        # concat() gives a value's own output, which a cast to text does not always.
        text = f"pg_catalog.left(pg_catalog.concat({name}), {size + 1})"
        return f"CASE WHEN pg_catalog.num_nulls({name}) = 0 THEN {text} END"

    def select(cell: Callable[[str], str], source: str, *more: str) -> str:
        cells = [f"{cell(name)} AS {name}" if name in types else name for name in names]
        return f"SELECT {', '.join([*cells, *more])} FROM ({source} OFFSET 0) AS q"

    def shared(name: str) -> str:
        kind = "bytea" if types[name] == "bytea" else "text"
        small = cut(name, capping.share(limits, len(names)), kind)
        return f"CASE WHEN oversized THEN {small} ELSE {name} END"

    named = f"SELECT * FROM ({sql}\n) AS q({', '.join(names)})"
    capped = select(lambda name: cut(name, limit, types[name]), named)
    if len(types) * limit * 4 <= limits.max_result_bytes:
        return capped
    size = " + ".join(f"coalesce(pg_catalog.octet_length({name}), 0)::int8" for name in types)
    # Each cut cell is one longer than its limit.
    most = limits.max_result_bytes + len(types)
    measured = f"SELECT *, {size} > {most} AS oversized FROM ({capped} OFFSET 0) AS q"
    return select(shared, measured, "oversized")


def _long(field: psycopg.Column) -> str:
    """The name of its type, if a value may be long. A number is never cut."""
    known = psycopg.postgres.types.get(field.type_code)
    name = known.name if known and known.oid == field.type_code else "other"
    is_short = name in ("varchar", "bpchar") and 0 < (field.display_size or 0) <= _SHORT_CHARACTERS
    return "" if field.internal_size or is_short or name == "numeric" else name


def unpacked(formats: Sequence[CellFormat], rows: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
    steps = [(index, each.unpack) for index, each in enumerate(formats) if each.unpack]
    for row in rows:
        cells = list(row)
        is_oversized = len(cells) > len(formats) and cells.pop() == "t"
        for index, unpack in steps:
            if cells[index] is not None:
                cells[index] = unpack(cells[index])
        yield capping.Oversized(cells) if is_oversized else cells
