"""Everything about one schema that does not depend on the question, worked out once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

from chains.database.catalog import Table
from chains.database.dialects.base import Dialect
from chains.sql.retrieval.table_index import Ranking, TableIndex
from chains.sql.retrieval.text_index import TextIndex
from chains.sql.retrieval.value_index import ValueIndex
from chains.sql.schema.join_graph import JoinGraph
from chains.sql.schema.joins import Join, joins_of
from chains.sql.schema.knowledge import Example, GlossaryEntry, Knowledge, TableNotes
from chains.sql.schema.rendering import render_table
from chains.sql.schema.sampling import Place
from chains.text.folding import fold
from chains.text.words import stem, units

_NAME_IN_TEXT = re.compile(r'"([^"]+)"|`([^`]+)`|([A-Za-z0-9_$]+|[^\W\x00-\x7f]+)|\w+')


class IndexedSchema:
    """Never changes once built, so any number of questions and threads may share it."""

    def __init__(self, dialect: Dialect, tables: Sequence[Table], knowledge: Knowledge) -> None:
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
        listed = list(self.tables.values())
        self.joins = JoinGraph(listed, joins_of(listed))
        self.index = TableIndex(listed, self.joins)
        self._examples = TextIndex([example.question for example in knowledge.examples])
        self._meanings = TextIndex(
            [" ".join([entry.term, *entry.aliases, entry.meaning]) for entry in knowledge.glossary]
        )
        self._terms = [
            (phrase, entry)
            for entry in knowledge.glossary
            for term in (entry.term, *entry.aliases)
            if (phrase := _phrase(term)).strip()
        ]
        self.samples: Mapping[Place, list[Any]] = {}
        self.values = ValueIndex({})
        self.plain_texts = self.texts = self._render()
        self.plain_schema = self.whole_text = "\n".join(self.texts.values())

    def with_values(
        self, samples: Mapping[Place, list[Any]], names: Mapping[Place, list[str]]
    ) -> Self:
        schema = copy(self)
        schema.samples, schema.values = dict(samples), ValueIndex(names)
        schema.texts = schema._render()
        schema.whole_text = "\n".join(schema.texts.values())
        return schema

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

    def terms_used_in(self, question: str) -> list[GlossaryEntry]:
        if not self._terms:
            return []
        asked = _phrase(question)
        return list(dict.fromkeys(entry for phrase, entry in self._terms if phrase in asked))

    def glossary_for(self, question: str, limit: int) -> list[GlossaryEntry]:
        near = (self.knowledge.glossary[place] for place in self._meanings.nearest(question, limit))
        return list(dict.fromkeys([*self.terms_used_in(question), *near]))[:limit]

    def examples_for(self, question: str, limit: int) -> list[Example]:
        return [self.knowledge.examples[place] for place in self._examples.nearest(question, limit)]

    def search(self, query: str, limit: int) -> Ranking:
        """Tables by relevance. A glossary term in the query also searches for its meaning."""
        meanings = [entry.meaning for entry in self.terms_used_in(query)]
        ranking = self.index.search(" ".join([query, *meanings]), limit)
        exact = self.table(query)
        named = [*([exact] if exact else []), *self.tables_named_in(meanings)]
        tables = {table.qualified_name: table for table in [*named, *ranking.tables]}
        return Ranking(list(tables.values())[:limit], weak=ranking.weak and not named)

    def _render(self) -> dict[str, str]:
        return {
            name: render_table(table, self.quote, self.sql_names, self.samples)
            for name, table in self.tables.items()
        }


def _phrase(text: str) -> str:
    return f" {' '.join(map(stem, units(text)))} "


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
