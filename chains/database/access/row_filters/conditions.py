"""The SQL that picks each limited table's permitted rows."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count

from chains.database.access.row_filters.inheriting import Filters, Inheritance
from chains.database.access.row_filters.rewriting import rewrite
from chains.database.access.scope import Scope, VisibleTable, loosely
from chains.database.engines.base import TableKey
from chains.database.engines.dialect import Dialect
from chains.database.guard.editing import unused_name
from chains.database.guard.from_items import FromItems
from chains.database.guard.parsing import parse
from chains.errors import QueryRefusedError

# An inherited filter that reads more tables than this would be too slow to be of use.
_MOST_JOINED = 30


class TableWriter:
    """Writes a filtered table as SQL. `entries` has the names that its filters are listed under."""

    def __init__(
        self, whole: Scope, dialect: Dialect, entries: Mapping[TableKey, Sequence[str]]
    ) -> None:
        self.whole, self.dialect, self.entries = whole, dialect, entries
        self._numbers = {each.table.key: number for number, each in enumerate(whole.visible)}

    def alias(self, key: TableKey) -> str:
        """A filter may qualify its columns by the name under which it is written."""
        if key not in self.entries:
            return unused_name("t", self._numbers[key])
        name = self.entries[key][0].rpartition(".")[2].strip()
        return self.dialect.quote(
            key[-1] if "*" in name or loosely(name) == loosely(key[-1]) else name
        )

    def table(self, key: TableKey) -> str:
        """With its schema, so that no CTE of a caller's can stand in for it."""
        return f"{'.'.join(map(self.dialect.quote, key))} AS {self.alias(key)}"

    def rows(self, visible: VisibleTable, before: str = "", after: str = "") -> str:
        key, quote = visible.whole.key, self.dialect.quote
        is_part = visible.hidden or key in self.whole.schema.restricted
        listed = ", ".join(quote(each.name) for each in visible.table.columns) if is_part else "*"
        table = self.dialect.quote_table(visible.table)
        return f"SELECT {listed} FROM {before}{table}{after} AS {self.alias(key)}"


class Conditions:
    """Raises QueryRefusedError for a condition that cannot be written."""

    def __init__(self, writer: TableWriter, filters: Filters, inheritance: Inheritance) -> None:
        self._writer, self._filters, self._inheritance = writer, filters, inheritance
        self.reads_unfiltered_tables = False
        self._written: dict[TableKey, str] = {}
        self._full: dict[TableKey, str] = {}
        self._rewrites = count()

    def of(self, key: TableKey) -> str:
        """A table's own filters as they were written, and whatever it inherits."""
        if key not in self._full:
            parts = [self._as_written(key, ())] if key in self._filters else []
            for read in self._filters.get(key, {}).values():
                if followed := self._inheritance.followed_by(key, read):
                    parts.append(
                        self._with_filters_inside(
                            read.text, {each: self.of(each) for each in followed}.get
                        )
                    )
            if key in self._inheritance.links:
                parts.append(self._inherited(key))
            self._full[key] = " AND ".join(parts)
        return self._full[key]

    def _as_written(self, key: TableKey, within: tuple[TableKey, ...]) -> str:
        """A filter reads other tables through their own filters, and its own table whole."""
        if key in within:
            raise QueryRefusedError.of(
                "database.filters_in_circle",
                "the filters of its tables read each other in a circle",
            )

        def condition(other: TableKey) -> str | None:
            entries = self._writer.entries
            if other in self._filters and entries[other] != entries[key]:
                return self._as_written(other, (*within, key))
            self.reads_unfiltered_tables = True
            return None

        if key not in self._written:
            texts = (read.text for read in self._filters[key].values())
            self._written[key] = " AND ".join(
                self._with_filters_inside(text, condition) for text in texts
            )
        return self._written[key]

    def _with_filters_inside(self, text: str, condition: Callable[[TableKey], str | None]) -> str:
        def rows_of(visible: VisibleTable, before: str, after: str) -> str:
            rows, own = self._writer.rows(visible, before, after), condition(visible.whole.key)
            return f"{rows} WHERE {own}" if own else rows

        start, dialect = "SELECT 1 WHERE ", self._writer.dialect
        query = parse(start + text, dialect)
        sources = FromItems(query, dialect, self._writer.whole)
        rewritten = rewrite(query, sources, rows_of, f"filter{next(self._rewrites)}")
        return rewritten.text.removeprefix(start)

    def _inherited(self, key: TableKey) -> str:
        """A row is permitted if it has a parent row, and all of its parent rows are permitted.

        EXISTS lets a server start from either table.
        """
        writer, quote = self._writer, self._writer.dialect.quote
        alias, tests, empties = writer.alias(key), [], []
        for link in self._inheritance.links[key]:
            parent = link.parent.key
            pairs = zip(link.parent_columns, link.columns, strict=True)
            joins = [
                f"{writer.alias(parent)}.{quote(far)} = {alias}.{quote(own)}" for far, own in pairs
            ]
            if writer.alias(parent) == alias:
                raise QueryRefusedError.of(
                    "database.namesake_parent", "it refers to a table of its own name"
                )
            where = " AND ".join([*joins, self.of(parent)])
            tests.append(f"EXISTS (SELECT 1 FROM {writer.table(parent)} WHERE {where})")
            empties.append([f"{alias}.{quote(name)} IS NULL" for name in link.nullable])
        if sum(test.count("EXISTS (") for test in tests) > _MOST_JOINED:
            raise QueryRefusedError.of(
                "database.too_many_parents", "too many keys lie between them"
            )
        if len(tests) == 1:
            return tests[0]
        parts = [
            f"({' OR '.join([*each, test])})" for each, test in zip(empties, tests, strict=True)
        ]
        if all(empties):
            all_empty = " AND ".join(f"({' OR '.join(each)})" for each in empties)
            parts.append(f"NOT ({all_empty})")
        return " AND ".join(parts)
