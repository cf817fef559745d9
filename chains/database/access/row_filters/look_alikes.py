"""Tables that may hold the rows of a filtered one, though no declared key says which are whose."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from chains.database.access.row_filters.inheriting import Filters, Link, criteria_of
from chains.database.access.row_filters.reading import Filter
from chains.database.access.scope import Closure, Scope
from chains.database.catalog.lineage import lineage_of, name_parts, name_spellings
from chains.database.catalog.naming import LearntNaming
from chains.database.catalog.references import (
    Naming,
    Reference,
    References,
    Words,
    name_words,
    split_key_word,
    topic_words,
)
from chains.database.catalog.schema import Column, Table
from chains.database.engines.base import TableKey
from chains.database.engines.dialect import Dialect
from chains.notices import Notice

_NAMING = re.compile(r"(?<=.)(?:[_ ]?(?i:name)|名称|名)$")
# Such as `tbl_` or `oms_`, which say where a table belongs and not what it holds.
_PREFIX = re.compile(r"(?P<prefix>[a-z]{1,4})_(?P<rest>.{4,})", re.IGNORECASE)
_SHARING_A_PREFIX = 3


class _Subject(NamedTuple):
    """Something that a filter tells rows apart by. `needs_key` if only a key can be meant."""

    table: Table
    text: str
    needs_key: bool


class LookAlikes:
    """`criteria` has, for each table whose rows are limited, what they are limited by."""

    def __init__(
        self,
        whole: Scope,
        dialect: Dialect,
        links: Mapping[TableKey, Sequence[Link]],
        filters: Filters,
        criteria: Mapping[TableKey, Set[str]],
    ) -> None:
        self._whole, self._dialect, self._links, self._limited = whole, dialect, links, criteria
        self._tables = {each.table.key: each.table for each in whole.visible}
        self._stored = [table for table in self._tables.values() if not table.is_view]
        self._lineage = lineage_of(whole.schema)
        # The usual key words and the schema's own may each show a way that the other misses.
        self._namings = {
            naming: References(self._stored, naming)
            for naming in (Naming(), LearntNaming(self._stored))
        }
        self._filters = filters
        self._by_name = self._index_names()

    def closed(
        self, already: Mapping[TableKey, Closure], may_close: Callable[[TableKey], bool]
    ) -> dict[TableKey, Closure]:
        """A table that may hold the rows of a closed one is closed too.

        An inherited filter keeps a table open only against filters with the same criteria.
        """
        tables = {t.key: t for t in self._stored if t.key not in self._filters and may_close(t.key)}
        followers: dict[TableKey, list[tuple[TableKey, Link]]] = defaultdict(list)
        for key, table in tables.items():
            for link in self._possible_sources(table):
                followers[link.parent.key].append((key, link))
        found = dict(already)
        for criterion in sorted({each for own in self._limited.values() for each in own}):
            covered = {key for key, own in self._limited.items() if criterion in own}
            closures = [*self._by_filters(criterion, tables)]
            waiting = sorted({*covered, *already, *(key for key, _ in closures)})
            seen = set(waiting)
            for source in waiting:
                for key, link in followers[source]:
                    if key not in covered and (key not in seen or source in covered):
                        closures.append((key, self._closure(link)))
                        waiting += [key] * (key not in seen)
                        seen.add(key)
            for key, closure in closures:
                if key not in covered:
                    first = found.setdefault(key, closure)
                    found[key] = first._replace(condition=first.condition or closure.condition)
        return found

    def _by_filters(
        self, criterion: str, tables: Mapping[TableKey, Table]
    ) -> Iterator[tuple[TableKey, Closure]]:
        subjects: dict[Words, _Subject] = {}
        for key, own in self._filters.items():
            table = self._tables[key]
            for text, read in (pair for pair in own.items() if criterion in criteria_of(*pair)):
                for subject, is_key in self._subjects_of(table, read):
                    if subject not in subjects or (subjects[subject].needs_key and not is_key):
                        subjects[subject] = _Subject(table, text, is_key)
                yield from (pair for pair in self._filtered_by(table, read) if pair[0] in tables)
        for key, table in tables.items():
            yield from ((key, each) for each in self._with_filters_column(table, subjects))

    def _subjects_of(self, table: Table, read: Filter) -> Iterator[tuple[Words, bool]]:
        attributes = {_subject(place.name)[0] for place in read.places}
        readings = ((t, *each) for t, column in read.tested for each in self._about(t, column))
        for owner, subject, is_key in readings:
            if not subject or subject == ("name",):
                subject, is_key = name_words(self._unprefixed(owner.name)), not subject
            yield subject, is_key
            # With `sales_region = :region`, a plain `region` is the same thing.
            yield from ((each, is_key) for each in _endings(subject) if each in attributes)
        for naming, references in self._namings.items():
            # A sheet has no key, so a number that refers to nothing may be what joins it.
            for column in () if naming.key_of(table) else table.columns:
                subject, key_word = naming.split(table, column)
                if subject and key_word and not references.of(table, column):
                    yield subject, True

    def _about(self, table: Table, column: Column) -> list[tuple[Words, bool]]:
        """Each reading of its name, as `_subject` gives one."""
        splits = (naming.split(table, column) for naming in self._namings)
        as_a_key = ((subject, True) for subject, key_word in splits if subject and key_word)
        return list(dict.fromkeys([_subject(column.name), *as_a_key]))

    def _with_filters_column(
        self, table: Table, subjects: Mapping[Words, _Subject]
    ) -> Iterator[Closure]:
        readings = ((c, *each) for c in table.columns for each in self._about(table, c))
        for column, subject, is_key in readings:
            for ending in (each for each in _endings(subject) if each in subjects):
                source, text, needs_key = subjects[ending]
                is_its_own = not topic_words(column.name) or self._is_named(table, ending, column)
                if is_its_own and _is_plain_look_up(table):
                    continue
                if is_key or ending == subject or not needs_key:
                    tested = self._filters[source.key][text].tested
                    names = {each.name.lower() for each in table.columns}
                    fits = all(c.name.lower() in names for t, c in tested if t.key == source.key)
                    cause = Notice(
                        "database.has_filters_column",
                        "has the column {column}, like the filter of {table}",
                        column=column.name,
                        table=source.name,
                    )
                    is_general = fits and not re.search(r"\b(id|name)\b", text, re.IGNORECASE)
                    yield Closure("look-alike", cause, text * is_general)

    def _is_named(self, table: Table, subject: Words, column: Column) -> bool:
        """Whether it lists regions, as against the region of each customer."""
        return column is table.columns[0] or topic_words(self._unprefixed(table.name)) == subject

    def _filtered_by(self, table: Table, read: Filter) -> Iterator[tuple[TableKey, Closure]]:
        """With `customer_id = :me`, a row of `customers` is one caller's as well."""
        tested = {column.name for owner, column in read.tested if owner.key == table.key}
        for link in self._joins(table):
            if tested.issuperset(link.columns) and not _is_plain_look_up(link.parent):
                cause = Notice(
                    "database.filtered_by_it",
                    "is what the filter of {table} goes by",
                    table=table.name,
                )
                back = Link(link.parent_columns, table, link.columns)
                yield link.parent.key, Closure("look-alike", cause, self._suggested_filter(back))

    def _possible_sources(self, table: Table) -> Iterator[Link]:
        """A link to each table whose rows it may hold. One found by name has no columns."""
        yield from self._joins(table)
        ancestors = self._whole.schema.ancestors.get(table.key, ())
        sources = [*self._lineage.originals(table), *filter(None, map(self._tables.get, ancestors))]
        for part, rest in name_parts(table.name):
            named = self._by_name.get(part, ())
            sources += (each for each in named if self._is_about(table, each, rest))
        yield from (Link((), source, ()) for source in sources)

    def _closure(self, link: Link) -> Closure:
        name = link.parent.name
        if not link.columns:
            cause = Notice("database.named_after", "is named after {table}", table=name)
            return Closure("look-alike", cause)
        cause = Notice(
            "database.joins_limited",
            "may join {table} by {columns}",
            table=name,
            columns=link.columns,
        )
        return Closure("look-alike", cause, self._suggested_filter(link))

    def _joins(self, table: Table) -> Iterator[Link]:
        declared = self._links[table.key]
        yield from declared
        taken = {name for link in declared for name in link.columns}
        for column in (each for each in table.columns if each.name not in taken):
            for naming, references in self._namings.items():
                ranked = references.of(table, column)
                for _, target, key in _likeliest(ranked):
                    yield Link((column.name,), target, (key.name,))
                subject, key_word = naming.split(table, column)
                if key_word and not any(each.rank.is_likely for each in ranked):
                    # `order_no` is about orders, even if they have no column of that name.
                    named = (self._by_name.get("".join(each)) for each in _endings(subject))
                    for target in next(filter(None, named), ()):
                        yield from [Link((column.name,), target, ())] * (target is not table)
                if subject and key_word and len(table.columns) == 1:
                    yield from self._marked_by(table, column, references)

    def _marked_by(self, table: Table, only: Column, references: References) -> Iterator[Link]:
        """`rush_orders(order_id)` has no rows of its own: it picks some of `sales_orders`."""
        for other in self._stored:
            key = references.keys.get(other.qualified_name)
            if key and other is not table and name_words(key.name) == name_words(only.name):
                yield Link((only.name,), other, (key.name,))

    def _suggested_filter(self, link: Link) -> str:
        """Only a table whose rows are limited would limit another's."""
        if link.parent.key not in self._limited or {
            len(link.columns),
            len(link.parent_columns),
        } != {1}:
            return ""
        quote = self._dialect.quote
        source = self._dialect.quote_table(self._whole.published(link.parent))
        return f"{quote(link.columns[0])} IN (SELECT {quote(link.parent_columns[0])} FROM {source})"

    def _is_about(self, table: Table, other: Table, rest: Words) -> bool:
        """Whether a table named after `other` may hold its rows. A look-up table does not.

        If `other` has no filter, both names must end alike, as `vip_customers` and `customers`.
        """
        if other.key not in self._limited:
            return name_words(table.name)[-1:] == name_words(other.name)[-1:]
        added = set(rest) - set(name_words(other.name)) - {"dim", "ref", "lookup", "dict"}
        is_used = any(link.parent is table for link in self._links[other.key]) or any(
            added and added <= set(name_words(column.name)) for column in other.columns
        )
        return not (is_used and _is_plain_look_up(table))

    def _index_names(self) -> dict[str, list[Table]]:
        """Of many shards, or of many tenants' tables, a limited one stands for the rest."""
        named = [(table.name, table) for table in self._stored]
        for (*_, stem), group in self._lineage.groups.items():
            named += ((stem, table) for table in group if not table.is_view)
        found: dict[str, list[Table]] = defaultdict(list)
        for name, table in sorted(named, key=lambda pair: pair[1].key not in self._limited):
            for spelling in {*name_spellings(name), *name_spellings(self._unprefixed(name))}:
                found[spelling] += [table] * (len(found[spelling]) < 4)
        return found

    def _unprefixed(self, name: str) -> str:
        match = _PREFIX.fullmatch(name)
        return match["rest"] if match and match["prefix"].lower() in self._prefixes else name

    @cached_property
    def _prefixes(self) -> set[str]:
        matches = filter(None, (_PREFIX.fullmatch(table.name) for table in self._stored))
        counts = Counter(match["prefix"].lower() for match in matches)
        names = {name_words(table.name) for table in self._stored}
        shared = {prefix for prefix, count in counts.items() if count >= _SHARING_A_PREFIX}
        return {"t", "tb", "tbl", "fact", "fct"} | {p for p in shared if name_words(p) not in names}


def _likeliest(ranked: Sequence[Reference]) -> list[Reference]:
    """Beside the nearest, any table that the column names in full."""
    return [
        each
        for each in ranked
        for rank, best in [(each.rank, ranked[0].rank)]
        if rank.is_likely and (rank == best or (rank.matched == best.matched and not rank.left_out))
    ]


def _subject(column: str) -> tuple[Words, bool]:
    """`region` for `region_id` and `region_name`, and whether the name is a key's."""
    subject, key_word = split_key_word(_NAMING.sub("", column))
    return subject, bool(key_word)


def _endings(subject: Words) -> list[Words]:
    return [subject[start:] for start in range(len(subject))]


def _is_plain_look_up(table: Table) -> bool:
    """It has codes for what its name ends in, and their labels."""
    allowed = [(), *_endings(topic_words(table.name))]
    return all(
        column.type == "boolean"
        or (column.type not in ("decimal", "float") and topic_words(column.name) in allowed)
        for column in table.columns
    )
