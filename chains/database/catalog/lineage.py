"""Which tables hold the data of another: its shards, copies, archives and histories.

A rule about a table must hold for them too, and one that is made next month needs no new setting.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import lru_cache
from itertools import combinations
from typing import TypeVar

from chains.database.catalog.references import Words, split_key_word, topic_words
from chains.database.catalog.schema import Table
from chains.database.catalog.shards import (
    COPY_WORD,
    Clutter,
    column_names,
    likeness,
    without_copy_words,
)
from chains.database.engines.base import Schema, TableKey
from chains.text.characters import plain
from chains.text.words import stem, words

T = TypeVar("T")
ALIKE = 0.5
_MOST_COLUMNS = 0.75
# `orders_7` and `orders2024`, but not `t1`.
_SHARD_PART = re.compile(r"([_-]\d|\d{4})[\dq_-]*$")
_ARCHIVE_WORD = (
    "archived?|archiv|history|histori|hist|shadow|snapshots?|staging|fts|audit|历史|归档|快照"
)
_ARCHIVE_MARK = re.compile(rf"^(?:{_ARCHIVE_WORD})[_ -]*(?=.)|(?<=.)[_ -]*(?:{_ARCHIVE_WORD})$")
_COPY = re.compile(f"{COPY_WORD}|{_ARCHIVE_WORD}")
_SHORTEST_GLUED = 4
_MOST_ALIKE = 20
_ANYWHERE = ("*",)


def lineage_of(schema: Schema) -> "Lineage":
    return _lineage(tuple(schema.tables), schema.bare_names)


def reachable(starts: Iterable[T], step: Callable[[T], Iterable[T]]) -> list[T]:
    """The starts and all that steps lead to from them, the nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for item in found:
        newest = [each for each in dict.fromkeys(step(item)) if each not in seen]
        seen.update(newest)
        found += newest
    return found


class Lineage:
    """`groups` holds the shards and copies of each name, which may be no table's any longer."""

    def __init__(self, tables: Sequence[Table], bare_names: Set[TableKey]) -> None:
        self._bare_names = bare_names
        self._tables = {table.key: table for table in tables}
        self._existing = {tuple(map(plain, table.key)) for table in tables}
        self.groups = _groups(tables)
        self._stems: dict[TableKey, list[TableKey]] = defaultdict(list)
        for name, members in self.groups.items():
            for table in members:
                self._stems[table.key].append(name)
        self._by_name: dict[TableKey, list[Table]] = defaultdict(list)
        self._by_columns: dict[object, dict[str, Table]] = defaultdict(dict)
        for table in tables:
            for namespace in {table.namespace, _ANYWHERE, *[()] * (table.key in bare_names)}:
                for spelling in name_spellings(table.name):
                    self._by_name[*namespace, spelling].append(table)
            if not is_named_as_copy(table.name):
                # One shard stands for all.
                alike = self._by_columns[table.namespace, column_names(table)]
                if len(alike) < _MOST_ALIKE:
                    alike.setdefault(_SHARD_PART.sub("", table.name), table)
        self._direct = {t.key: [each.key for each in self._direct_originals(t)] for t in tables}

    def originals(self, table: Table) -> list[Table]:
        """The tables that it has its data from, directly or through others."""
        return [self._tables[key] for key in reachable([table.key], self._direct.__getitem__)[1:]]

    def inherited_names(self, table: Table) -> list[TableKey]:
        """Whatever a rule says of these holds for the table.

        Another schema may be another tenant's, so a name with its schema stays within that.
        """
        names = []
        originals = self.originals(table)
        for original in originals:
            is_near = original.namespace == table.namespace or is_named_as_copy(table.schema)
            names += [original.key] * is_near
            names += [original.key[-1:]] * (original.key in self._bare_names)
        unmarked = _ARCHIVE_MARK.sub("", _SHARD_PART.sub("", plain(table.name)))
        near = (each for each in (table, *originals) if each.namespace == table.namespace)
        stems = {name for each in near for name in self._stems[each.key]}
        for name in {*stems, (*map(plain, table.namespace), unmarked)} - self._existing:
            names += [name, *[name[-1:]] * (table.key in self._bare_names)]
        return names

    def _direct_originals(self, table: Table) -> Iterator[Table]:
        namespaces = [_ANYWHERE] if is_named_as_copy(table.schema) else [table.namespace, ()]
        named = [
            (other, rest)
            for part, rest in dict.fromkeys(name_parts(table.name))
            for namespace in namespaces
            for other in self._by_name.get((*namespace, part), ())
            if other is not table
        ]
        for other, rest in named:
            is_marked = all(word.isdigit() or word == "q" for word in rest)
            is_marked = is_marked or not _COPY.sub("", re.sub(r"\d", "", _spaced(rest))).strip()
            if other.namespace != table.namespace and not rest:
                is_marked = is_named_as_copy(table.schema)
            if _shares_data(table, other) if is_marked else _has_its_data(table, other, rest):
                yield other
        if not named and is_named_as_copy(table.name):
            # Such as `tmp_0412`, or `people_old` now that the table is called `staff`.
            yield from self._by_columns.get((table.namespace, column_names(table)), {}).values()


_lineage = lru_cache(maxsize=4)(Lineage)


def _groups(tables: Sequence[Table]) -> dict[TableKey, list[Table]]:
    clutter = Clutter(tables)
    groups = defaultdict(list)
    for table in tables:
        original = clutter.originals.get(table.qualified_name, table)
        family = clutter.families.get(original.qualified_name)
        whole = (
            re.sub(r"[_ -]?\*", "", family.pattern)
            if family
            else _SHARD_PART.sub("", original.qualified_name)
        )
        owner, _, name = plain(whole).rpartition(".")
        # What was `orders` before it was split may live on as `orders_old`.
        earlier = (_SHARD_PART.sub("", each) for each in without_copy_words(name))
        for bare in dict.fromkeys([name, *earlier]):
            groups[*owner.split(".", 1 if table.catalog else 0), bare].append(table)
    return dict(groups)


def _words(name: str) -> Words:
    """Stems and numbers. A Chinese name is cut into its characters."""
    parts = re.split(r"([^\x00-\x7f]+)", name.replace("表", "") or name)
    return tuple(stem(word) for part in parts for word in (words(part) if part.isascii() else part))


def _glued(name: str) -> str:
    return re.sub(r"[\W_]", "", plain(name))


def _spaced(found: Words) -> str:
    return "".join(f" {word} " if word.isascii() else word for word in found)


def name_spellings(name: str) -> set[str]:
    """What `name_parts` gives for it in another name."""
    return {"".join(_words(name)), _glued(name)}


def name_parts(name: str) -> Iterator[tuple[str, Words]]:
    """Each part of a name that could be another table's name, with the words left over."""
    found = _words(name)
    for start, end in combinations(range(len(found) + 1), 2):
        yield "".join(found[start:end]), found[:start] + found[end:]
    for word in (each for each in words(name) if each.isascii() and each.isalpha()):
        before, _, after = _glued(name).partition(word)
        for cut in range(2, len(word) - 1):
            for part, rest in (before + word[:cut], word[cut:]), (word[cut:] + after, word[:cut]):
                if len(part) >= _SHORTEST_GLUED:
                    yield part, (rest,)


def is_named_as_copy(name: str) -> bool:
    return bool(_COPY.search(plain(name)))


def _shares_data(table: Table, other: Table) -> bool:
    shared = column_names(table) & column_names(other)
    return likeness(table, other) > ALIKE or any(not split_key_word(name)[1] for name in shared)


def _has_its_data(table: Table, other: Table, rest: Words) -> bool:
    """For a name that adds more than marks. `order_types` and `orders` may both be (id, name)."""
    if any(key.target_table == table.qualified_name for key in other.foreign_keys):
        return False
    shared = column_names(table) & column_names(other)
    specific = [name for name in shared if topic_words(name) and not split_key_word(name)[1]]
    if specific and any(_COPY.fullmatch(word) for word in _spaced(rest).split()):
        return True
    is_same_kind = _words(table.name)[-1:] == _words(other.name)[-1:]
    is_alike = specific or (is_same_kind and likeness(table, other) >= ALIKE)
    return bool(is_alike) and len(shared) >= _MOST_COLUMNS * len(other.columns)
