"""A value that a text says is in a column, and the literals that say no such thing."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal, InvalidOperation
from typing import Literal, NamedTuple

from chains.database.catalog.schema import Column, Table
from chains.knowledge.profile.codes import is_deletion_flag

Span = tuple[int, int]

NUMERIC = ("integer", "decimal", "float")
TEXTUAL = ("text", "unknown", "json", "uuid")
# A value that may be in more columns than these is looked for in the first.
MAX_PLACES = 40
DATE = re.compile(
    r"(19|20)\d\d([-/.年]?(0?[1-9]|1[0-2])([-/.月]?(0?[1-9]|[12]\d|3[01]))?|-?[QW]\d\d?)?[-/年月日]?"
    r"([ T]\d\d:[\d:.+Z-]*)?%?"
)
_KEY = re.compile(r"(?i:(?:^|_)(id|no|code|key))$|[a-z]I[Dd]$|编号$")
_FLAG = re.compile(r"(?i:is|has)_|(is|has)[A-Z]|是否")
_LONG = 10_000


class Place(NamedTuple):
    """Lighter to compare than the table and the column themselves."""

    namespace: tuple[str, ...]
    table: str
    column: Column
    is_key: bool

    @property
    def qualified_name(self) -> str:
        return ".".join((*self.namespace, self.table))


class Value(NamedTuple):
    """A pattern is one of LIKE, and ignores letter case."""

    place: Place
    text: str
    is_pattern: bool = False


class Citation(NamedTuple):
    """One value in a text, at each place where it may be. One place that has it is enough.

    A `test` is a literal that a column is compared with. One that `is_plain` gives the same rows
    with any other value that the column lacks. `column` is where that is named, if it is known.
    """

    start: int
    end: int
    values: tuple[Value, ...]
    kind: Literal["test", "code", "name", "figure"]
    is_plain: bool = False
    column: Span | None = None

    def moved(self, by: int) -> "Citation":
        column = self.column and (self.column[0] + by, self.column[1] + by)
        return self._replace(start=self.start + by, end=self.end + by, column=column)


def places_in(tables: Iterable[Table]) -> list[Place]:
    found = []
    for table in tables:
        keys = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
        for column in table.columns:
            is_key = column.name in keys or bool(_KEY.search(column.name))
            found.append(Place(table.namespace, table.name, column, is_key))
    return found


def number_in(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 40 else None


def is_particular(text: str) -> bool:
    """Whether a number may be an id or a sum: it is long, and is neither round nor a date."""
    if (number := number_in(text)) is None or abs(number) < _LONG or DATE.fullmatch(text):
        return False
    whole = abs(int(number))
    return whole != abs(number) or bool(whole % 100 and (whole + 1) % _LONG and whole & (whole - 1))


def values_of(places: Sequence[Place], text: str, *, is_pattern: bool = False) -> tuple[Value, ...]:
    """What comparing the columns with a literal tells of their rows, which may be nothing."""

    def tells(place: Place) -> bool:
        column = place.column
        if column.type not in (TEXTUAL if is_pattern else (*TEXTUAL, *NUMERIC)):
            return False
        is_flag = _FLAG.match(column.name) or is_deletion_flag(column)
        if is_flag and len(text) == 1:
            return False
        return place.is_key or not (text == "0" or DATE.fullmatch(text))

    told = filter(tells, dict.fromkeys(places)) if any(map(str.isalnum, text)) else ()
    return tuple(Value(place, text, is_pattern) for place in told)
