"""Finds all that a text cites of the rows which a role may not see whole."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial

from sqlglot import exp

from chains.database.catalog.schema import Catalog, Table
from chains.database.catalog.shards import Clutter
from chains.database.view import View
from chains.knowledge.file.format import Example, tables_by_name
from chains.knowledge.own_rows import in_prose, in_sql
from chains.knowledge.own_rows.names import Names
from chains.knowledge.own_rows.values import MAX_PLACES, TEXTUAL, Citation, Place, Value, places_in
from chains.knowledge.retrieval.parsed_query import parse
from chains.text.characters import fold

_KEPT_TEXTS = 5_000


class CitationFinder:
    """It holds nothing of any row, so all views of one role share it."""

    def __init__(self, view: View, catalog: Catalog) -> None:
        self._dialect = view.dialect
        self._by_name = tables_by_name(catalog)
        self._families = Clutter(catalog.tables).families
        self._open = {t.qualified_name for t in catalog.tables if not view.is_filtered(t)}
        self._filtered = [t for t in catalog.tables if t.qualified_name not in self._open]
        self._columns: dict[str, list[Place]] = defaultdict(list)
        for place in places_in(catalog.tables):
            self._columns[fold(place.column.name)].append(place)
        self._tables = {table.key: table for table in catalog.tables}
        # Parsing is most of the work.
        self._read: dict[str, list[Table] | None] = {}
        self._tests_in_sql = lru_cache(_KEPT_TEXTS)(self._parse_tests)

    def tables_named(self, name: str) -> list[Table]:
        """What is said of one shard holds for its family. The newest come first."""
        table = self._by_name.get(fold(name))
        family = table and self._families.get(table.qualified_name)
        return list(reversed(family.members)) if family else [table] if table else []

    def in_example(
        self, example: Example, view: View, names: Names, *, is_rule: bool
    ) -> list[Citation] | None:
        """In the SQL and, on the next line, the question. None if the SQL cannot be followed."""
        sql, text = example.sql, f"{example.sql}\n{example.question}"
        tables = self._tables_read_by(sql, view)
        if tables is None or (tests := self._tests_in_sql(sql, _names_of(tables))) is None:
            return None
        written = [each.span() for each in self._dialect.lexemes.finditer(sql)]

        def may_be_a_keyword(name: Citation) -> bool:
            is_written = any(start <= name.start < end for start, end in written)
            is_word = re.fullmatch("[A-Za-z]+", text[name.start : name.end])
            return name.start < len(sql) and bool(is_word) and not is_written

        named = (each for each in self._names_in(text, tables, names) if not may_be_a_keyword(each))
        return [*tests, *named, *self._figures_in(text, tables, is_rule=is_rule)]

    def in_rule(
        self, text: str, names: Names, tables: Sequence[Table] = (), column: str = ""
    ) -> list[Citation]:
        words = dict.fromkeys(re.findall(r"[A-Za-z0-9_]+|[^\W\x00-\x7f]+", text))
        context = [*tables, *(table for word in words for table in self.tables_named(word))]
        subject = [p for p in places_in(tables) if fold(p.column.name) == fold(column)]
        resolve = partial(self._resolve, _names_of(context), {})
        tests = self._limited(in_prose.codes_in(text, resolve, subject))
        tests += self._tests_in_rule(text, _names_of(context), subject)
        figures = self._figures_in(text, context or self._filtered[:MAX_PLACES], is_rule=True)
        return [*tests, *self._names_in(text, context, names), *figures]

    def _tables_read_by(self, sql: str, view: View) -> list[Table] | None:
        """As the catalog has them. It has no partition, so a query on one is not followed."""
        if sql not in (read := self._read):
            if len(read) >= _KEPT_TEXTS:
                read = self._read = {}
            tables, listed = view.tables_read_by(sql), self._tables
            own = [listed.get(t.key) or listed.get((t.name,)) for t in tables or ()]
            read[sql] = None if tables is None or None in own else list(filter(None, own))
        return read[sql]

    def _tests_in_rule(
        self, text: str, context: frozenset[str], subject: Sequence[Place]
    ) -> Iterator[Citation]:
        """The whole of it may be SQL, or any of its sentences, or only some words of one."""
        if not subject and (tests := self._tests_in_sql(text, context, True)) is not None:
            yield from tests
            return
        for start, end in in_prose.sentences_in(text):
            part = text[start:end]
            tests = None if subject else self._tests_in_sql(part, context, True)
            if tests is None:
                resolve = partial(self._resolve, context, self._columns)
                tests = self._limited(in_prose.tests_in(part, resolve, subject))
            yield from (each.moved(start) for each in tests)

    def _parse_tests(
        self, sql: str, context: frozenset[str], is_part: bool = False
    ) -> list[Citation] | None:
        """`is_part`: it is a condition or an expression, if it is SQL at all."""
        if not re.search(r"""['"“‘$\d]""", sql):
            return []
        if (tree := parse(f"({sql}\n)" if is_part else sql, self._dialect.sqlglot)) is None:
            return None
        resolve = partial(self._resolve, context, self._columns if is_part else {})
        # Chinese has no spaces, so a whole clause of it reads as one name.
        words = (each.name for each in tree.find_all(exp.Column) if not each.name.isascii())
        if is_part and not all(resolve(word, "") for word in words):
            return None
        tests = in_sql.tests_in(tree, (is_part, len(sql) + is_part), resolve, self._dialect)
        return self._limited(each.moved(-is_part) for each in tests)

    def _resolve(
        self, context: frozenset[str], others: Mapping[str, list[Place]], column: str, table: str
    ) -> Sequence[Place]:
        """`others` are for a name that no table of the context has."""
        own = [p for p in self._columns.get(fold(column), ()) if p.qualified_name in context]
        own = own or others.get(fold(column), [])
        return [place for place in own if fold(place.table) == fold(table)] or own

    def _limited(self, citations: Iterable[Citation]) -> list[Citation]:
        """Whoever may read a table whole learns nothing from a value that it is compared with."""
        return [
            each._replace(values=each.values[:MAX_PLACES], is_plain=is_plain)
            for each in citations
            for is_plain in [each.is_plain and len(each.values) <= MAX_PLACES]
            if any(value.place.qualified_name not in self._open for value in each.values)
        ]

    def _names_in(self, text: str, context: Sequence[Table], names: Names) -> Iterator[Citation]:
        """A name may also be in an open table, or be copied from one that the role lacks."""
        for name in names.mentioned_in(text):
            around = [place for place in places_in(context) if place.column.type in TEXTUAL]
            seen = [v.place for v in name.values if self._is_visible(v.place)]
            places = [*seen, *(p for p in around if not seen or p.qualified_name in self._open)]
            spellings = dict.fromkeys(value.text for value in name.values)
            spellings = {each: None for each in spellings if each in text} or spellings
            values = dict.fromkeys(Value(place, each) for place in places for each in spellings)
            yield name._replace(values=tuple(values)[:MAX_PLACES])

    def _is_visible(self, place: Place) -> bool:
        alike = self._columns.get(fold(place.column.name), ())
        return any(each[:3] == place[:3] for each in alike)

    def _figures_in(self, text: str, tables: Sequence[Table], *, is_rule: bool) -> list[Citation]:
        if all(table.qualified_name in self._open for table in tables):
            return []
        figures = in_prose.figures_in(text, places_in(tables), is_rule=is_rule)
        return [each._replace(values=each.values[:MAX_PLACES]) for each in figures]


def _names_of(tables: Iterable[Table]) -> frozenset[str]:
    return frozenset(table.qualified_name for table in tables)
