"""What a table's rows were seen to hold, and how a column's cells are summed up."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any, Literal

from chains.database.catalog.schema import Column, Table
from chains.text.personal_data import has_personal_data, may_identify, personal_kind
from chains.text.words import words

Place = tuple[str, str]  # a table's qualified name, and a column
EpochUnit = Literal["", "seconds", "milliseconds", "microseconds"]

_SECRET = re.compile(
    r"\b(pass(word|wd|phrase)?|pwd|secret|token|salt|hash|(api|private|access) ?key|ssn|cvv"
    r"|(id|credit) ?card|card (no|number)|密码|密钥|份证)\b"
)

MAX_LISTED = 30
MAX_VALUE_CHARACTERS = 100
RANGED = ("integer", "decimal", "float", "date", "datetime")

_LISTED = ("text", "integer", "boolean", "unknown")
_EXAMPLES, _FEW = 3, 10
_LISTED_CHARACTERS = 700
# From 1990 to 2050.
EPOCH_SECONDS = (631_152_000, 2_524_608_000)
EPOCH_UNITS: dict[EpochUnit, int] = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6}
_TIME_WORD = re.compile(
    r"time|date|epoch|stamp|creat|updat|modif|expir|\b(at|on|ts|dt|tm|ms|sj|rq|gmt|last|start|end)\b"
    r"|时间|日期"
)


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    """`values` holds every value that was seen if `is_listed`, and otherwise a few."""

    values: tuple[Any, ...] = ()
    is_listed: bool = False
    is_null: bool = False
    has_null: bool = False
    repeats: bool = False
    low: Any = None
    high: Any = None
    epoch_unit: EpochUnit = ""
    # For personal data, whose values are not kept: how one is written, as in ###-####.
    personal_format: str = ""
    # Texts that a question may name, and whether the column has more than were read.
    names: tuple[str, ...] = ()
    has_more_names: bool = False


@dataclass(frozen=True, slots=True)
class TableProfile:
    """`rows` is exact if `is_whole`, which also says that lists and ranges cover every row."""

    shape: str
    read_at: float
    seconds: float = 0
    rows: int | None = None
    is_whole: bool = False
    columns: Mapping[str, ColumnProfile] = field(default_factory=dict)
    # By a join's `condition`: the share of this table's values that its target holds.
    overlaps: Mapping[str, float] = field(default_factory=dict)
    # The conditions of those joins whose target has some value in several rows.
    repeating: tuple[str, ...] = ()
    # For a table of codes: each kind's labels by code. A table of one kind has it under "".
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # For a table of kinds, by a kind's key or row number: its key, and what people call it.
    kind_names: Mapping[str, tuple[str, str]] = field(default_factory=dict)


Profiles = Mapping[str, TableProfile]


def shape_of(table: Table) -> str:
    """A profile is of no use once its table's columns have changed."""
    columns = [(column.name, column.declared_type) for column in table.columns]
    return hashlib.sha256(ascii(columns).encode()).hexdigest()[:16]


def is_sampled(column: Column) -> bool:
    """Credentials stay out of prompts even where nobody thought of hiding their column."""
    return column.type != "bytes" and not _is_secret(column.name)


@lru_cache(maxsize=20_000)
def _is_secret(name: str) -> bool:
    return _SECRET.search(" ".join(words(name))) is not None


def summarize(
    column: Column, cells: Sequence[Any], *, is_key: bool, masks: bool, room: int
) -> ColumnProfile:
    """`room` is how many names may be kept."""
    filled = [cell for cell in cells if cell is not None]
    distinct = list(dict.fromkeys(filled))
    repeats = len(distinct) < len(filled)
    if masks and (personal := _personal_values(column, distinct)):
        return ColumnProfile(
            repeats=repeats,
            personal_format=re.sub(r"[^\W\d]+", "x", re.sub(r"\d", "#", personal))[:40],
        )
    low, high = _extremes(column, distinct)
    if masks:
        distinct = [cell for cell in distinct if not has_personal_data(str(cell))]
        # The range of the others would pass for the whole one.
        low, high = (low, high) if low in distinct and high in distinct else (None, None)
    is_listed = len(distinct) == len(set(filled)) and _is_a_list(column, len(filled), distinct)
    names = tuple(filter(is_name, distinct)) if holds_names(column, distinct) else ()
    return ColumnProfile(
        values=tuple(map(_cut, in_order(distinct) if is_listed else distinct[:_EXAMPLES])),
        is_listed=is_listed,
        is_null=not filled,
        has_null=len(filled) < len(cells),
        repeats=repeats,
        low=low,
        high=high,
        epoch_unit="" if is_key else epoch_unit(column, distinct),
        names=names[:room],
        has_more_names=len(names) > room and not is_listed,
    )


def _is_a_list(column: Column, count: int, distinct: Sequence[Any]) -> bool:
    """Numbers that do not repeat, or are many and large, are quantities."""
    if not distinct or not may_be_listed(column, distinct):
        return False
    is_numeric = all(isinstance(cell, (int, float)) for cell in distinct)
    if len(distinct) <= _FEW:
        return count > len(distinct) or not is_numeric
    return count >= 3 * len(distinct) and not (is_numeric and max(map(abs, distinct)) >= 10_000)


def may_be_listed(column: Column, distinct: Sequence[Any]) -> bool:
    is_whole = column.type == "decimal" and all(isinstance(cell, int) for cell in distinct)
    if not (is_whole or column.type in _LISTED) or len(distinct) > MAX_LISTED:
        return False
    sizes = [len(str(cell)) for cell in distinct]
    return max(sizes, default=0) <= MAX_VALUE_CHARACTERS and sum(sizes) <= _LISTED_CHARACTERS


def in_order(values: Sequence[Any]) -> list[Any]:
    """The same whichever rows came first, so that a prompt stays the same."""
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def is_name(cell: Any) -> bool:
    return (
        isinstance(cell, str) and len(cell) <= MAX_VALUE_CHARACTERS and any(map(str.isalpha, cell))
    )


def holds_names(column: Column, cells: Sequence[Any]) -> bool:
    filled = [cell for cell in cells if cell not in (None, "")]
    return column.type in ("text", "unknown") and 2 * sum(map(is_name, filled)) >= len(filled)


def _cut(cell: Any) -> Any:
    return cell[:MAX_VALUE_CHARACTERS] if isinstance(cell, str) else cell


def _personal_values(column: Column, distinct: Sequence[Any]) -> str:
    """One of them, if that is what the column is for."""
    if personal_kind(column.name):
        return next(filter(may_identify, map(str, distinct)), "")
    texts = [str(cell) for cell in distinct[:50] if cell != ""]
    # A sum of money may look like a phone number, but not most sums.
    shaped = [text for text in texts if len(text) <= 60 and has_personal_data(text)]
    return min(shaped, key=len) if 2 * len(shaped) > len(texts) else ""


def _extremes(column: Column, distinct: Sequence[Any]) -> tuple[Any, Any]:
    """Dates that are kept as text count too."""
    is_dated = all(re.match(r"\d{4}-\d\d-\d\d", str(cell)) for cell in distinct if cell != "")
    known = [cell for cell in distinct if cell != ""]
    if not known or not (column.type in RANGED or is_dated or {*map(type, known)} == {int}):
        return None, None
    try:
        ordered = sorted(known, key=str if is_dated else lambda cell: Decimal(str(cell)))
    except InvalidOperation:
        return None, None
    return _cut(ordered[0]), _cut(ordered[-1])


def epoch_unit(column: Column, distinct: Sequence[Any]) -> EpochUnit:
    numbers = [cell for cell in distinct if cell not in (0, -1, "")]
    if not numbers or not all(isinstance(cell, (int, float)) for cell in numbers):
        return ""
    is_timed = column.type in ("date", "datetime") or _TIME_WORD.search(
        " ".join(words(f"{column.name} {column.comment}"))
    )
    for unit, scale in EPOCH_UNITS.items():
        if EPOCH_SECONDS[0] <= min(numbers) / scale and max(numbers) / scale < EPOCH_SECONDS[1]:
            # Few quantities but times have thirteen digits.
            return unit if is_timed or scale > 1 else ""
    return ""
