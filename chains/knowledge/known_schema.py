"""Everything that is known of one schema: its catalog, its team's knowledge and its profile."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.database.engines.dialect import Dialect
from chains.knowledge.file.format import Knowledge, NotesLackingFilter, TableNotes
from chains.knowledge.joins import Guess, Join, JoinGraph, Layout
from chains.knowledge.profile.codes import Codes, Dictionary, codes_in
from chains.knowledge.profile.facts import ColumnProfile, Profiles, TableProfile
from chains.text.characters import fold

_NAME_IN_TEXT = re.compile(r'"([^"]+)"|`([^`]+)`|([A-Za-z0-9_$]+|[^\W\x00-\x7f]+)|\w+')
_UNSEEN = ColumnProfile()


class KnownSchema:
    """Never changes once built, so any number of questions and threads may share it.

    `tables` has every table by qualified name, and `entries` one for each family of shards.
    """

    def __init__(
        self,
        dialect: Dialect,
        tables: Sequence[Table],
        knowledge: Knowledge,
        layout: Layout | None = None,
    ) -> None:
        self.dialect = dialect
        self.knowledge = knowledge
        notes = {fold(name): entry for name, entry in knowledge.tables.items()}
        self.tables = {
            table.qualified_name: _annotated(table, notes.get(fold(table.qualified_name)))
            for table in tables
        }
        self.sql_names = {name: dialect.quote_table(table) for name, table in self.tables.items()}
        self._quoted = {
            name: dialect.quote(name)
            for name in {column.name for table in tables for column in table.columns}
        }
        self._by_folded_name = {fold(table.name): table for table in self.tables.values()} | {
            fold(name): table for name, table in self.tables.items()
        }
        self.layout = layout or Layout(tables)
        self.clutter = self.layout.clutter
        for family in dict.fromkeys(self.clutter.families.values()):
            # Notes on any shard, or on the family's pattern, hold for all of them.
            names = (
                family.pattern,
                *(member.qualified_name for member in reversed(family.members)),
            )
            if found := next(filter(None, (notes.get(fold(name)) for name in names)), None):
                notes |= {fold(member.qualified_name): found for member in family.members}
                self.tables[family.newest.qualified_name] = _annotated(family.newest, found)
        self.entries = {name: self.tables[name] for name in self.layout.entries}
        self.filters: Mapping[str, str] = {
            name: entry.filter
            for name in self.tables
            if (entry := notes.get(fold(name))) and entry.filter
        }
        self.partly_filtered_tables = {
            name for name in self.tables if isinstance(notes.get(fold(name)), NotesLackingFilter)
        }
        self.filtered_tables = {*self.filters, *self.partly_filtered_tables}
        self._take_in({}, ())

    def _take_in(self, profiles: Profiles, guesses: Iterable[Guess]) -> None:
        self.profiles = profiles
        joins = self.layout.joins(profiles, guesses, self._stated_joins())
        self.joins = JoinGraph(list(self.entries.values()), joins, self.clutter.families)
        self._dictionary = Dictionary(profiles)

    def entry_for(self, table: Table) -> Table:
        return self.entries[self.clutter.entry_for(table).qualified_name]

    def target_name(self, join: Join) -> str:
        """A join to a family is to any of its shards."""
        family = self.clutter.families.get(join.key.target_table)
        is_to_all = family and join.basis != "declared"
        return family.pattern if family and is_to_all else self.sql_names[join.key.target_table]

    def profile(self, table: Table) -> TableProfile | None:
        """A family has the profile of one shard."""
        return self.profiles.get(self.clutter.entry_for(table).qualified_name)

    def seen(self, table: Table, column: Column) -> ColumnProfile:
        profile = self.profile(table)
        return profile.columns.get(column.name, _UNSEEN) if profile else _UNSEEN

    def codes(self, table: Table, column: Column) -> Codes:
        """By the column's comment and by a dictionary table."""
        return {**self.dictionary_codes(table, column), **codes_in(column.comment)}

    def dictionary_codes(self, table: Table, column: Column) -> Codes:
        if not self._dictionary:
            return {}
        return self._dictionary.codes_for(table, column, self.seen(table, column))

    def quote(self, column: str) -> str:
        return self._quoted.get(column, column)

    def join_condition(self, join: Join, names: Mapping[str, str]) -> str:
        """`names` holds what the query calls each table."""
        holder, target = names[join.table], names[join.key.target_table]
        pairs = zip(join.key.columns, join.key.target_columns, strict=True)
        return " AND ".join(
            f"{holder}.{self.quote(a)} = {target}.{self.quote(b)}" for a, b in pairs
        )

    def table(self, name: str) -> Table | None:
        """By a name as people and models write it: in any case, quoted or not."""
        bare = re.sub(r'["`]', "", name).strip()
        return (
            self.tables.get(name) or self.tables.get(bare) or self._by_folded_name.get(fold(bare))
        )

    def tables_named_in(self, texts: Iterable[str]) -> list[Table]:
        names = ("".join(groups) for text in texts for groups in _NAME_IN_TEXT.findall(text))
        return [table for name in dict.fromkeys(names) if (table := self.table(name))]

    def _stated_joins(self) -> Iterator[Join]:
        """One that names something unknown is left out, and `askserve doctor` reports it."""
        for stated in self.knowledge.joins:
            (holder, own), (target, far) = self._side(stated.source), self._side(stated.to)
            if holder and target and all(own + far):
                key = ForeignKey(own, target.qualified_name, far)
                is_single = stated.one_to_one or holder.is_unique(own)
                yield Join(self.entry_for(holder).qualified_name, key, "stated", is_single)

    def _side(self, names: Sequence[str]) -> tuple[Table | None, tuple[str, ...]]:
        table = self.table(names[0].rpartition(".")[0])
        columns = {fold(column.name): column.name for column in (table.columns if table else ())}
        return table, tuple(columns.get(fold(name.rpartition(".")[2]), "") for name in names)


def _annotated(table: Table, notes: TableNotes | None) -> Table:
    """Notes join the comments, so that prompts and search treat both alike."""
    if notes is None:
        return table
    by_column = {fold(name): note for name, note in notes.columns.items()}
    columns = tuple(
        replace(column, comment=_joined(by_column.get(fold(column.name), ""), column.comment))
        for column in table.columns
    )
    return replace(table, columns=columns, comment=_joined(notes.notes, table.comment))


def _joined(*comments: str) -> str:
    return "; ".join(filter(None, comments))
