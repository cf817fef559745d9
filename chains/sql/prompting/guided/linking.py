"""The few tables, values and codes that a question is about. A small model uses all it sees."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from chains.database.catalog.schema import Table
from chains.knowledge.joins.graph import LONG_BRIDGE
from chains.knowledge.profile.codes import Codes
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.knowledge.retrieval.value_index import StoredValue, key_of
from chains.sql.prompting.history import Exchange
from chains.text.words import terms

_MAX_TABLES = 4
_MAX_VALUES = 8
_MAX_NEIGHBOURS = 2
_RANKED = 20
# Paired with their neighbours, these match comments by chance.
_CHINESE_FILLER = re.compile("多少|哪些|什么|一共|查询|列出|[的是有个了吗呢]")


def linked(
    question: str, earlier: Sequence[Exchange], schema: IndexedSchema
) -> tuple[list[Table], list[StoredValue]]:
    """The tables, best first and with those that join them, and the values that it names."""
    meanings = [entry.meaning for entry in schema.terms_used_in(question)]
    certain = schema.tables_named_in(meanings)
    topic = " ".join([_CHINESE_FILLER.sub(" ", question), *meanings])
    certain += (table for table in _spelt_out(topic, schema) if table not in certain)
    tables = schema.index.cover(topic, certain, _MAX_TABLES)
    if earlier:
        tables += schema.tables_named_in([earlier[-1].sql])
    # The question may be in another language than the schema, so the model must choose.
    at_a_guess = [] if tables else schema.joins.most_joined()[:_RANKED]

    places = defaultdict(list)
    for stored in schema.values_named_in(question, _MAX_VALUES):
        places[key_of(stored.value)].append(stored)

    def unlikeliness(stored: StoredValue) -> tuple[bool, int]:
        """A table's main name comes before its other ones."""
        table = schema.tables[stored.table]
        return table not in tables, [column.name for column in table.columns].index(stored.column)

    # "product" names the table of products, although some menu elsewhere holds the word too.
    unexplained = set(terms(topic)).difference(*map(_terms_of, tables))
    values = [
        stored
        for stored in (min(alike, key=unlikeliness) for alike in places.values())
        if schema.tables[stored.table] in tables
        or not (own := set(terms(stored.value)))
        or own & unexplained
    ]
    tables += [schema.tables[stored.table] for stored in values]

    chosen: dict[str, Table] = {}
    for table in (*tables, *at_a_guess):
        if table.qualified_name not in chosen:
            bridge = schema.joins.bridge(table, chosen, LONG_BRIDGE if table in tables else 2)
            chosen |= {t.qualified_name: t for t in (*bridge, table)}
    return list(chosen.values()), values


def _spelt_out(topic: str, schema: IndexedSchema) -> list[Table]:
    """In "loss reserve and expense payment", `Loss_Payment` has its words, and is not meant."""
    asked = f" {' '.join(terms(topic))} "
    return [
        table
        for table in schema.search(topic, _RANKED).tables
        if table.name.isascii() and table.qualified_name not in schema.clutter.originals
        if (name := terms(table.name))[1:] and f" {' '.join(name)} " in asked
    ][:_MAX_TABLES]


def _terms_of(table: Table) -> list[str]:
    columns = (f"{column.name} {column.comment}" for column in table.columns)
    return terms(" ".join([table.name, table.comment, *columns]))


def widened(tables: list[Table], question: str, schema: IndexedSchema) -> list[Table]:
    """With the tables that they join, those nearest to the question first."""
    rank = {t.qualified_name: n for n, t in enumerate(schema.search(question, _RANKED).tables)}
    around = {t.qualified_name: t for table in tables for t in schema.joins.neighbours(table)}
    others = [table for table in around.values() if table not in tables]
    others.sort(key=lambda table: rank.get(table.qualified_name, _RANKED))
    return [*tables, *others[:_MAX_NEIGHBOURS]]


def codes_meant(codes: Codes, asked: Set[str]) -> Iterator[str]:
    """`asked` holds the question's terms. 不推荐 wins over the 推荐 that is a part of it."""
    matches = [
        (len(own), code)
        for code, label in codes.items()
        for wording in re.findall(r"[A-Za-z][A-Za-z ]*|[^\W\x00-\x7f]+", label)
        if (own := set(terms(wording))) and own <= asked
    ]
    if matches:
        longest = max(matches)[0]
        yield from dict.fromkeys(code for length, code in matches if length == longest)
