"""A schema with the indexes that lead from a question to its tables, values and examples."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from itertools import islice
from typing import Self

from chains.database.catalog.schema import Table
from chains.database.engines.dialect import Dialect
from chains.knowledge.descriptions import Descriptions, TableMap
from chains.knowledge.file.format import Example, GlossaryEntry, Knowledge
from chains.knowledge.joins import Layout
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.retrieval.survey import Findings
from chains.knowledge.retrieval.table_index import Ranking, TableIndex
from chains.knowledge.retrieval.value_index import StoredValue, ValueIndex
from chains.text.chinese import simplified
from chains.text.words import stem, terms, units

_MAX_TERMS = 100
_MAX_PER_MENTION = 4

_COPY_DISCOUNT = 0.5


class TextIndex:
    """Ranks short texts, such as example questions, by cosine similarity of their rarer words."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._holders = defaultdict(list)
        term_sets = [set(terms(simplified(text))) for text in texts]
        for place, held in enumerate(term_sets):
            for term in held:
                self._holders[term].append(place)
        self._weights = {
            term: math.log(1 + len(texts) / len(holders)) ** 2
            for term, holders in self._holders.items()
        }
        self._lengths = [math.sqrt(sum(map(self._weights.__getitem__, held))) for held in term_sets]

    def nearest(self, query: str, limit: int) -> list[int]:
        scores: dict[int, float] = defaultdict(float)
        asked = terms(simplified(query)) if self._weights else []
        shared = (term for term in dict.fromkeys(asked) if term in self._weights)
        for term in islice(shared, _MAX_TERMS):
            for place in self._holders[term]:
                scores[place] += self._weights[term] / self._lengths[place]
        return heapq.nlargest(limit, scores, key=lambda place: (scores[place], -place))


class IndexedSchema(KnownSchema):
    def __init__(
        self,
        dialect: Dialect,
        tables: Sequence[Table],
        knowledge: Knowledge,
        layout: Layout | None = None,
        index: TableIndex | None = None,
    ) -> None:
        """`index` is that of the same tables with the same notes and joins."""
        super().__init__(dialect, tables, knowledge, layout)
        discounts = dict.fromkeys(self.clutter.originals, _COPY_DISCOUNT)
        self.index = index or TableIndex(
            list(self.entries.values()), self.joins, discounts, self.layout.key_words
        )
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
        self.findings = Findings()
        # The schema that this one adds a profile to.
        self.bare: IndexedSchema | None = None
        self.values = self._labels = self.findings.values
        self.map = TableMap(self)
        self.descriptions = Descriptions(self)

    def with_findings(self, findings: Findings) -> Self:
        """The map and the search stay as they are, so neither changes as the profile grows."""
        schema = copy(self)
        schema.bare = self
        schema._take_in(findings.profiles, findings.guesses)
        schema.findings, schema.values = findings, findings.values
        schema.descriptions = Descriptions(schema)
        schema._labels = ValueIndex(
            {
                (name, column.name): codes.values()
                for name, table in (schema.entries.items() if schema._dictionary else ())
                for column in table.columns
                if (codes := schema.dictionary_codes(table, column))
            }
        )
        return schema

    def values_named_in(self, question: str, limit: int) -> list[StoredValue]:
        """The longest mentions first."""
        return self._named_in(question, self.values, limit)

    def _named_in(self, question: str, index: ValueIndex, limit: int) -> list[StoredValue]:
        mentions = self.index.echoes.values_meant(question, index, self)
        found = (value for values in mentions for value in values[:_MAX_PER_MENTION])
        return list(dict.fromkeys(found))[:limit]

    def codes_named_in(self, question: str, limit: int) -> list[tuple[StoredValue, str]]:
        """Each label of a dictionary table that the question names, at a column, with its code."""
        found = []
        for label in self._named_in(question, self._labels, limit):
            table = self.tables[label.table]
            column = next(column for column in table.columns if column.name == label.column)
            codes = self.dictionary_codes(table, column)
            found += [(label, code) for code, text in codes.items() if text == label.value]
        return found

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
        named = list(map(self.entry_for, named))
        tables = {table.qualified_name: table for table in [*named, *ranking.tables]}
        return Ranking(list(tables.values())[:limit], weak=ranking.weak and not named)


def _phrase(text: str) -> str:
    return f" {' '.join(map(stem, units(text)))} "
