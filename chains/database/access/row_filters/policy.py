"""A role's row filters, held against one version of the schema."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from chains.caller import RoleScope
from chains.database.access.patterns import Patterns, spellings
from chains.database.access.row_filters.attributes import Place, Values, bound, filled
from chains.database.access.row_filters.conditions import Conditions, TableWriter
from chains.database.access.row_filters.inheriting import Inheritance, declared_links
from chains.database.access.row_filters.look_alikes import LookAlikes
from chains.database.access.row_filters.reading import Filter, FilterReader
from chains.database.access.row_filters.rewriting import rewrite
from chains.database.access.scope import Closure, Scope, VisibleTable
from chains.database.catalog.lineage import ALIKE, lineage_of
from chains.database.catalog.shards import likeness
from chains.database.engines.base import Schema, Session, Statement, TableKey
from chains.database.engines.dialect import Dialect
from chains.database.guard.admission import Admitted, with_strict_quotes
from chains.database.guard.editing import Rewritten, unused_name
from chains.database.guard.from_items import FromItems
from chains.database.guard.parsing import parse
from chains.database.guard.usage import TableUse, usage_of
from chains.errors import ConfigurationError, QueryError
from chains.notices import Notice

# open: the server may test the caller's conditions first, and so use their indexes.
# fenced: it must filter first. empty: no row and no filter, for faults in the query itself.
Form = Literal["open", "fenced", "empty"]


class FaultyRowFilterError(ConfigurationError):
    """Callers see the message, so only `fault` tells what the filter says."""

    def __init__(self, fault: str) -> None:
        super().__init__(
            Notice(
                "database.faulty_row_filter",
                "A row filter of your role does not fit this database, so it answers none of the "
                "role's queries. The log and `askserve doctor` say why.",
            )
        )
        self.fault = fault


class RowPolicy:
    """Raises FaultyRowFilterError unless every filter parses, and the server resolves it.

    `filtered` are the tables whose rows it limits, and `closed` those that it cannot limit.
    """

    def __init__(self, session: Session, dialect: Dialect, schema: Schema, role: RoleScope) -> None:
        self._dialect = dialect
        # A filter may read what its role may not, such as a table of who sees what.
        self._whole = whole = Scope(schema)
        listed = {each.table.key for each in whole.visible}
        self._texts = dict(role.row_filters)
        self._entries, self._implied = _entries_by_table(schema, self._texts)
        used = {entry for entries in self._entries.values() for entry in entries}
        for entry in self._texts.keys() - used:
            raise _fault(entry, Notice("database.filter_names_no_table", "it names no table"))
        opened = Patterns(role.open_tables, schema)
        is_open = {t.key: opened.match(spellings(t.key)) for t in schema.tables}
        self.unmatched_open_tables = opened.unmatched
        # A `*` that was meant for others must not open next month's shard.
        self._entries = {
            key: entries
            for key, entries in self._entries.items()
            if key in listed and not (key in self._implied and opened.name_exactly(key))
        }
        self.closed: dict[TableKey, Closure] = {}
        self._writer = TableWriter(whole, dialect, self._entries)
        self._filters = self._read_filters(session)
        self._usages: dict[TableKey, Mapping[TableKey, TableUse]] = {}
        links = declared_links(whole)
        inheritance = Inheritance(
            links, self._filters, lambda key: not (is_open[key] or key in self.closed)
        )
        self.heirs = inheritance.links
        self._conditions = Conditions(self._writer, self._filters, inheritance)
        self._check_all(session)
        self.reads_unfiltered_tables = self._conditions.reads_unfiltered_tables

        self.filtered = {*self._filters, *self.heirs} - self.closed.keys()
        origins = {key: self._entries.get(key) or self.heirs[key] for key in self.filtered}
        cause = Notice(
            "database.closed_parent", "shows the rows of a table that has a filter which it lacks"
        )
        parents = _parents_of_filtered(schema, origins)
        self.closed |= dict.fromkeys(parents, Closure("parent", cause))
        criteria = {key: inheritance.criteria(key) for key in self.filtered}
        alike = LookAlikes(whole, dialect, links, self._filters, criteria)
        self.closed = alike.closed(self.closed, lambda key: not is_open[key])

    def literals(self, values: Values) -> dict[str, str]:
        """Raises ForbiddenError for a value that does not fit what it is compared with."""
        places: dict[str, set[Place]] = defaultdict(set)
        for own in self._filters.values():
            for text, read in own.items():
                places[text].update(read.places)
        collation = self._whole.schema.exact_collation
        return bound(map(sorted, places.values()), values, self._dialect, collation)

    def apply(self, query: Admitted, literals: Mapping[str, str], form: Form) -> Rewritten:
        def rows_of(visible: VisibleTable, before: str, after: str) -> str | None:
            if visible.whole.key not in self.filtered:
                return None
            source = self._writer.rows(visible, before, after)
            none = f"{source} WHERE 1 = 0"
            condition = self._conditions.of(visible.whole.key)
            rows = f"{source} WHERE {filled(condition, literals)}"
            fenced = self._dialect.fence.format(rows=rows, none=none)
            return {"open": rows, "fenced": fenced, "empty": none}[form]

        if not self._dialect.rewords_column_names:
            return rewrite(query.parsed, query.sources, rows_of)
        # A filter inside an expression would show in its name, and a name can be read as a value.
        ahead: dict[str, str] = {}

        def named(visible: VisibleTable, before: str, after: str) -> str | None:
            if rows := rows_of(visible, before, after):
                return f"SELECT * FROM {ahead.setdefault(rows, unused_name('rows', len(ahead)))}"
            return None

        text, changes = rewrite(query.parsed, query.sources, named)
        ctes = ", ".join(f"{name} AS NOT MATERIALIZED ({rows})" for rows, name in ahead.items())
        return Rewritten(f"WITH {ctes} SELECT * FROM ({text}\n)" if ahead else text, changes)

    def usage_of_filter(self, key: TableKey) -> Mapping[TableKey, TableUse]:
        """What is read to pick a table's permitted rows."""
        if key in self.filtered and key not in self._usages:
            condition = filled(self._conditions.of(key), {})
            query = parse(
                f"SELECT 1 FROM {self._writer.table(key)} WHERE {condition}", self._dialect
            )
            self._usages[key] = usage_of(query, FromItems(query, self._dialect, self._whole))
        return self._usages.get(key, {})

    def _read_filters(self, session: Session) -> dict[TableKey, dict[str, Filter]]:
        found = {}
        for key, entries in self._entries.items():
            source = self._writer.table(key)
            with self._closing_on_error(key):
                found[key] = {
                    text: FilterReader(session, self._dialect, self._whole, source, text).read()
                    for text in map(self._texts.__getitem__, entries)
                }
        return found

    def _check_all(self, session: Session) -> None:
        checked = set()
        for visible in self._whole.visible:
            key = visible.table.key
            if key not in self._filters and key not in self.heirs:
                continue
            shape = (key if key in self.heirs else tuple(self._entries[key])), visible.table.columns
            with self._closing_on_error(key):
                condition = self._conditions.of(key)
                if shape not in checked:
                    sql = f"{self._writer.rows(visible)} WHERE {filled(condition, {})}"
                    # A misspelt "column" must not pass for a string.
                    session.validate(Statement(with_strict_quotes(sql, self._dialect) or sql))
                    checked.add(shape)

    @contextmanager
    def _closing_on_error(self, key: TableKey) -> Iterator[None]:
        """A filter that does not fit its own table is a fault. It closes one that inherits it."""
        try:
            yield
        except QueryError as error:
            if key in self._entries and key not in self._implied:
                raise _fault(", ".join(self._entries[key]), str(error)) from None
            cause = Notice(
                "database.closed_unfit",
                "would take another table's filter, but {reason}",
                reason=_unmarked(error),
            )
            self.closed[key] = Closure("unfit", cause)


def _unmarked(reason: object) -> str:
    text = str(reason)
    return re.sub("\ue000(\\w+).*?\ue000", r":\1", text) if "\ue000" in text else text


def _fault(entry: str, reason: str) -> FaultyRowFilterError:
    return FaultyRowFilterError(
        Notice(
            "database.filter_fault",
            "row_filters.{entry}: {reason}",
            entry=entry,
            reason=_unmarked(reason),
        )
    )


def _entries_by_table(
    schema: Schema, entries: Iterable[str]
) -> tuple[dict[TableKey, list[str]], set[TableKey]]:
    """The entries that hold for each table, and the tables that no entry names itself.

    A filter on a table holds for the tables that inherit from it, and for its shards and copies
    unless they have one of their own. One that is made next month needs no new setting.
    """
    patterns = Patterns(entries, schema)
    named = {table.key: patterns.matching(spellings(table.key)) for table in schema.tables}
    found = {key: list(own) for key, own in named.items() if own}
    for stem, relatives in lineage_of(schema).groups.items():
        sources = [table for table in relatives if named[table.key]]
        # Shards may be all that there is of `orders`.
        by_stem = [] if sources else patterns.matching(spellings(stem))
        for table in relatives if sources or by_stem else ():
            if not named[table.key]:
                inherited = (named[each.key] for each in sources if likeness(each, table) >= ALIKE)
                if own := by_stem or list(dict.fromkeys(e for group in inherited for e in group)):
                    found[table.key] = list(dict.fromkeys(found.get(table.key, []) + own))
    for child, ancestors in schema.ancestors.items():
        inherited = (found.get(ancestor, []) for ancestor in (child, *ancestors))
        if child in named and (own := list(dict.fromkeys(e for group in inherited for e in group))):
            found[child] = own
    return found, {key for key in found if not named[key]}


def _parents_of_filtered(
    schema: Schema, entries: Mapping[TableKey, Iterable[object]]
) -> set[TableKey]:
    """A parent shows its children's rows, so it must have every filter that they have."""
    return {
        ancestor
        for child, ancestors in schema.ancestors.items()
        for ancestor in ancestors
        if not set(entries.get(child, ())) <= set(entries.get(ancestor, ()))
    }
