"""Questions with their SQL, made from a table's own names by fixed patterns.

They teach an embedded model, and give a newcomer something to ask.
"""

import re
from collections.abc import Iterator
from itertools import cycle

from chains.database import Database
from chains.database.catalog.schema import Column, Table
from chains.knowledge.file.format import Example, Knowledge
from chains.knowledge.literals import literal
from chains.knowledge.profile.facts import is_sampled
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.sql.schemas import SqlAgentOptions
from chains.text.questions import Language, language_of
from chains.text.words import terms, words

_STARTERS = 4
_CODE_WORDS = frozenset({"id", "code", "status", "type", "flag", "is", "编号", "状态", "类型"})
_CHINESE_LABEL = re.compile("[\u4e00-\u9fff]{1,8}")
# The comment of a spreadsheet's column, such as "In 元".
_UNIT = re.compile(r"^In \S+")

# English, Chinese, SQL. {rows} and {field} are how people say {table} and {column}.
_Pattern = tuple[str, str, str]
_ALL = ("List all {rows}.", "列出所有{rows}", "SELECT * FROM {table}")
_COUNT = ("How many {rows} are there?", "一共有多少{rows}？", "SELECT COUNT(*) FROM {table}")
_AVERAGE = (
    "What is the average {field} of {rows}?",
    "{rows}的平均{field}是多少？",
    "SELECT AVG({column}) FROM {table}",
)
_TOP = (
    "Show the 5 {rows} with the highest {field}.",
    "{field}最高的5个{rows}是哪些？",
    "SELECT * FROM {table} ORDER BY {column} DESC LIMIT 5",
)
_BELOW = (
    "List {rows} with {field} less than 8.",
    "列出{field}小于8的{rows}",
    "SELECT * FROM {table} WHERE {column} < 8",
)
_ABOVE = (
    "Show {rows} whose {field} is more than 250.",
    "{field}大于250的{rows}有哪些？",
    "SELECT * FROM {table} WHERE {column} > 250",
)
_EQUAL = (
    "Show {rows} whose {field} is {value}.",
    "{field}是{value}的{rows}有哪些？",
    "SELECT * FROM {table} WHERE {column} = {literal}",
)


def examples_from_names(question: str, table: Table, schema: IndexedSchema) -> list[Example]:
    """Examples on the columns that share most words with `question`, the most useful last."""
    language = language_of(question) or "en"
    asked = set(terms(question)) - set(terms(f"{table.name} {table.comment}"))

    def relevance(column: Column) -> int:
        return len(asked.intersection(terms(f"{column.name} {column.comment}")))

    def example(pattern: _Pattern, column: Column | None = None, value: str = "") -> Example:
        return _fill(pattern, language, schema, table, column, value)

    found = [example(_ALL), example(_COUNT)]
    # Shown a filter on text that it does not need, a small model copies it.
    named = {
        stored.column
        for stored in schema.values_named_in(question, 4)
        if stored.table == table.qualified_name
    }
    filters = [
        example(_EQUAL, column, str(sample))
        for column in table.columns
        if column.name in named
        for sample in schema.seen(table, column).values[:1]
    ]
    if measure := max(_measures(table), key=relevance, default=None):
        found += [example(pattern, measure) for pattern in (_TOP, _BELOW, _ABOVE)]
    return found + filters[:1]


async def starter_questions(
    database: Database, knowledge: Knowledge | None = None, *, language: Language = "en"
) -> list[str]:
    """A few questions that this database can answer, the knowledge file's own first."""
    by_name = {database.name: knowledge} if knowledge else None
    indexes = IndexCache(database, SqlAgentOptions(share_values=False), by_name)
    schema = (await indexes.open("")).schema
    own = [example.question for example in schema.knowledge.examples]
    own.sort(key=lambda question: language_of(question) != language)
    return list(dict.fromkeys([*own, *_starters(schema, language)]))[:_STARTERS]


def _starters(schema: IndexedSchema, language: Language) -> Iterator[str]:
    def worded(pattern: _Pattern, table: Table, column: Column | None = None) -> str:
        english, chinese, sql = pattern
        if not table.name.lower().endswith("s"):
            english = english.replace("{rows}", "{rows} records")
        return _fill((english, chinese, sql), language, schema, table, column).question

    tables = schema.joins.most_joined()[:20]
    # A table of links between others is seldom what people ask about.
    tables.sort(key=lambda table: len(table.foreign_keys) > 1)
    measured = [(table, column) for table in tables for column in _measures(table)]
    counts = [worded(_COUNT, table) for table in tables[:_STARTERS]]
    yield from counts[:1]
    for pattern, (table, column) in zip((_TOP, _AVERAGE), cycle(measured)):
        yield worded(pattern, table, column)
    yield from counts[1:]


def _measures(table: Table) -> list[Column]:
    """Numeric columns that are neither keys nor codes."""
    keys = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
    return [
        column
        for column in table.columns
        if column.type in ("integer", "decimal", "float")
        and column.name not in keys
        and _CODE_WORDS.isdisjoint(words(column.name))
        and is_sampled(column)
    ]


def _fill(
    pattern: _Pattern,
    language: Language,
    schema: IndexedSchema,
    table: Table,
    column: Column | None = None,
    value: str = "",
) -> Example:
    english, chinese, sql = pattern
    blanks = {
        "rows": _label(table, language).removesuffix("表"),
        "table": schema.sql_names[table.qualified_name],
        "field": _label(column, language) if column else "",
        "column": schema.quote(column.name) if column else "",
        "literal": literal(value),
        "value": literal(value)[1:-1],
    }
    question = chinese if language == "zh" else english
    return Example(question=question.format(**blanks), sql=sql.format(**blanks))


def _label(named: Table | Column, language: Language) -> str:
    described = f"{named.name} {_UNIT.sub('', named.comment)}"
    if language == "zh" and (chinese := _CHINESE_LABEL.search(described)):
        return chinese[0]
    return " ".join(words(named.name)) if named.name.isascii() else named.name
