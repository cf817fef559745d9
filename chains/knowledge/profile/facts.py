"""What a table's rows were seen to hold."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from chains.database.catalog.schema import Column, Table
from chains.text.words import words

Place = tuple[str, str]  # a table's qualified name, and a column
EpochUnit = Literal["", "seconds", "milliseconds", "microseconds"]

_SECRET = re.compile(
    r"\b(pass(word|wd|phrase)?|pwd|secret|token|salt|hash|(api|private|access) ?key|ssn|cvv"
    r"|(id|credit) ?card|card (no|number)|密码|密钥|份证)\b"
)


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    """`values` holds every value that was seen if `is_listed`, and otherwise a few."""

    values: tuple[Any, ...] = ()
    is_listed: bool = False
    is_null: bool = False
    has_null: bool = False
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
