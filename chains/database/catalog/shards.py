"""Clutter: shards, which are one table in several parts, and backup copies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Literal

from chains.database.catalog.schema import Table
from chains.text.characters import fold

Period = Literal["day", "month", "quarter", "year"]

_NUMBERS = re.compile(r"\d+(?:[_-]?q?\d+)*", re.IGNORECASE)
COPY_WORD = "bak|backup|tmp|(?<![a-z])(?:bk|bkp|old|temp|copy|orig)(?![a-z])|备份|副本|临时"
_STAMP = r"[_ -]?\d[\d_-]*"
_COPY_NAMES = [
    re.compile(rf"_?(?P<original>.+?)[_ -]*(?:{COPY_WORD})(?:{_STAMP})?"),
    re.compile(rf"(?P<original>.+?){_STAMP}?[_ -]*(?:{COPY_WORD})"),
    re.compile(rf"_?(?:{COPY_WORD})(?:{_STAMP}?)?[_ -]*(?P<original>.+?)"),
    re.compile(rf"_?(?:{COPY_WORD})[_ -]*(?P<original>.+?){_STAMP}"),
]
_DATED_NAME = re.compile(r"(?P<original>.+?)[_ -]?20\d{6}")
_DATES: dict[Period, re.Pattern[str]] = {
    "day": re.compile(r"((?:19|20)\d\d)[_-]?(0[1-9]|1[0-2])[_-]?(0[1-9]|[12]\d|3[01])"),
    "month": re.compile(r"((?:19|20)\d\d)[_-]?(0?[1-9]|1[0-2])"),
    "quarter": re.compile(r"((?:19|20)\d\d)[_-]?[qQ]([1-4])"),
    "year": re.compile(r"((?:19|20)\d\d)"),
}
# Later shards often gain a column or two.
_ALIKE, _COPY_ALIKE = 0.75, 0.5
_LISTED_PARTS = 60


@dataclass(frozen=True, eq=False)
class Family:
    """One table's shards. `members` are in order, and `parts` has the date or number of each."""

    pattern: str
    members: tuple[Table, ...]
    parts: tuple[str, ...]
    # A table of the same shape whose name has no such part. It often holds the newest rows.
    unnumbered: Table | None

    @property
    def newest(self) -> Table:
        """It stands for the family in the map and the search."""
        return self.members[-1]

    @cached_property
    def period(self) -> Period | None:
        periods = (p for p, shape in _DATES.items() if all(map(shape.fullmatch, self.parts)))
        return next(periods, None)

    @cached_property
    def starts(self) -> list[date]:
        """The first day of each member's period. Empty if they are split by a number."""
        return [_start(part, self.period) for part in self.parts] if self.period else []

    @cached_property
    def description(self) -> str:
        first, last = self.members[0].qualified_name, self.newest.qualified_name
        split = f"one a {self.period}" if self.period else "split by a number"
        text = f"{len(self.members)} tables {self.pattern}, {split}, {first} to {last}"
        if not self._is_unbroken():
            few = len(self.parts) <= _LISTED_PARTS
            text += f" (only {', '.join(self.parts)})" if few else " (with gaps)"
        needed = "those that the period touches" if self.period else "all of them"
        text += f". Query {needed} with UNION ALL"
        shared = frozenset.intersection(*map(column_names, self.members))
        if lacking := column_names(self.newest) - shared:
            text += f". Older ones lack {', '.join(sorted(lacking))}"
        if self.unnumbered:
            text += f". {self.unnumbered.qualified_name} has the same columns"
        return text

    def _is_unbroken(self) -> bool:
        if self.period == "day":
            places = [start.toordinal() for start in self.starts]
        elif self.period:
            months = {"month": 1, "quarter": 3, "year": 12}[self.period]
            places = [(start.year * 12 + start.month - 1) // months for start in self.starts]
        else:
            places = [int(part) if part.isdecimal() else 0 for part in self.parts]
        return all(later - earlier == 1 for earlier, later in pairwise(places))


class Clutter:
    """Both mappings are by qualified name: a member's family, and a copy's original."""

    def __init__(self, tables: Sequence[Table]) -> None:
        by_name = {fold(table.qualified_name): table for table in tables}
        self.originals = _copies(tables, by_name, _COPY_NAMES)
        others = [table for table in tables if table.qualified_name not in self.originals]
        self.families = {
            member.qualified_name: family
            for family in _families(others, by_name)
            for member in family.members
        }
        # One table with a day in its name, beside one without, is a snapshot of it.
        alone = [table for table in others if table.qualified_name not in self.families]
        self.originals |= _copies(alone, by_name, [_DATED_NAME])
        # A copy of a copy is one of the live table. An original's name is always the shorter.
        for name in sorted(self.originals, key=len):
            original = self.originals[name]
            self.originals[name] = self.originals.get(original.qualified_name, original)

    def entry_for(self, table: Table) -> Table:
        family = self.families.get(table.qualified_name)
        return family.newest if family else table

    def remark(self, table: Table) -> str:
        if family := self.families.get(table.qualified_name):
            return family.description
        original = self.originals.get(table.qualified_name)
        return f"A copy of {original.qualified_name}, not live data" if original else ""


def without_copy_words(name: str) -> Iterator[str]:
    """`orders_old` and then `orders` for `orders_old_bak`, whether or not they exist."""
    while match := next(filter(None, (each.fullmatch(fold(name)) for each in _COPY_NAMES)), None):
        name = match["original"]
        yield name


def _copies(
    tables: Sequence[Table], by_name: dict[str, Table], names: Sequence[re.Pattern[str]]
) -> dict[str, Table]:
    originals = {}
    for table in tables:
        prefix = "".join(f"{fold(part)}." for part in table.namespace)
        for match in filter(None, (name.fullmatch(fold(table.name)) for name in names)):
            original = by_name.get(prefix + match["original"])
            if original and _is_a_copy(table, original):
                originals[table.qualified_name] = original
                break
    return originals


def _is_a_copy(table: Table, original: Table) -> bool:
    """A `book_copy` with a `book_id` that `book` lacks is about books, and no copy of them."""
    added = {name.replace("_", "") for name in column_names(table) - column_names(original)}
    name = original.name.lower().replace("_", "")
    is_about_it = not added.isdisjoint({f"{name}id", f"{name.removesuffix('s')}id"})
    return likeness(table, original) >= _COPY_ALIKE and not is_about_it


def _families(tables: Sequence[Table], by_name: dict[str, Table]) -> list[Family]:
    groups: dict[str, list[tuple[str, Table]]] = defaultdict(list)
    for table in tables:
        name = table.qualified_name
        if numbers := list(_NUMBERS.finditer(name)):
            last = numbers[-1]
            groups[f"{name[: last.start()]}*{name[last.end() :]}"].append((last[0], table))
    families = []
    for pattern, group in groups.items():
        group.sort(key=lambda member: [int(number) for number in re.findall(r"\d+", member[0])])
        newest = group[-1][1]
        alike = [member for member in group if likeness(member[1], newest) >= _ALIKE]
        # `table1` and `table2`, or `api_v1` and `api_v2`, are seldom parts of one whole.
        is_dated = any(shape.fullmatch(group[-1][0]) for shape in _DATES.values())
        if not is_dated:
            # Some systems number their forms, and only the comments tell them apart.
            alike = [each for each in alike if _subject(each[1]) in ("", _subject(newest))]
        is_version = re.search(r"(?<![a-z])(v|ver|version)_?\*", pattern, re.IGNORECASE)
        if len(alike) >= (2 if is_dated or "_*" in pattern else 3) and not is_version:
            bare = by_name.get(fold(re.sub(r"[_ -]?\*", "", pattern)))
            parts, members = zip(*alike, strict=True)
            is_alike = bare and likeness(bare, newest) >= _ALIKE
            families.append(Family(pattern, members, parts, bare if is_alike else None))
    return families


def _subject(table: Table) -> str:
    return re.sub(r"[\d\W_]", "", table.comment)


def column_names(table: Table) -> frozenset[str]:
    return frozenset(column.name.lower() for column in table.columns)


def likeness(one: Table, other: Table) -> float:
    ours, theirs = column_names(one), column_names(other)
    return len(ours & theirs) / max(len(ours), len(theirs), 1)


def _start(part: str, period: Period) -> date:
    match = _DATES[period].fullmatch(part)
    year, month, day = [*map(int, match.groups() if match else ()), 1, 1][:3]
    first = date(year, month * 3 - 2 if period == "quarter" else month, 1)
    return date.fromordinal(first.toordinal() + day - 1)
