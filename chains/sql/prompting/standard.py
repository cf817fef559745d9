"""The first prompt and the answer's, both built without the model.

The first system message is the same for every question about a schema, so providers' caches hit.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from chains.database.catalog.schema import Table
from chains.knowledge.file.format import GlossaryEntry
from chains.knowledge.joins.graph import LONG_BRIDGE
from chains.knowledge.literals import literal
from chains.knowledge.profile.codes import is_deletion_flag
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.knowledge.retrieval.value_index import StoredValue
from chains.models import ModelTraits
from chains.sql.prompting import wording
from chains.sql.prompting.history import Exchange, topic_of, whole_question
from chains.sql.prompting.pattern_examples import examples_from_names
from chains.text.characters import shorten
from chains.text.questions import language_of

_VALUES = 12
_GLOSSARY_ENTRIES = 8
_WHOLE_GLOSSARY_CHARACTERS = 2_000
_EXAMPLES = 3
ANSWER_ROWS = 50
_ANSWER_CHARACTERS = 6_000
# Of the budget. Detail takes several times the room of names alone.
_NAMES_OF_A_SMALL_SCHEMA, _MAP_SHARE = 0.15, 0.8
# Detail is paid for in full with every question, and the map at the cached rate.
_DETAIL_PER_MAP, _LEAST_DETAIL = 0.55, 9_000
_DETAILED_TABLES, _OUTLINED_TABLES = 20, 40
_WIDE_COLUMNS = 30


def first_prompt(
    question: str,
    earlier: Sequence[Exchange],
    database: OpenDatabase,
    traits: ModelTraits,
    budget: int,
) -> list[BaseMessage]:
    view, schema, knowledge = database.view, database.schema, database.schema.knowledge
    topic, asked = topic_of(question, earlier), whole_question(question, earlier)
    values = schema.values_named_in(asked, _VALUES)
    codes = schema.codes_named_in(asked, _VALUES)
    examples = database.examples_for(asked, _EXAMPLES)
    if traits.needs_examples and not examples and (best := schema.search(topic, 1).tables):
        examples = examples_from_names(question, best[0], schema)[-_EXAMPLES:]
    rules = wording.RULES.format(
        dialect=view.server,
        how_to_query=wording.WITH_TOOLS if traits.tool_calling else wording.WITHOUT_TOOLS,
    )
    rules = "\n- ".join([rules, *view.conventions(), *[wording.FILTERS] * bool(schema.filters)])

    likely = [
        schema.tables[value.table] for value in (*values[:4], *(label for label, _ in codes[:2]))
    ]
    likely += schema.tables_named_in(example.sql for example in examples[:1])
    certain = schema.tables_named_in(exchange.sql for exchange in earlier[-1:])
    # A name such as `order_items` is meant as one, where `order` may be just a word.
    certain += (t for t in schema.tables_named_in([question]) if not t.name.isalpha())
    shown = _schema_sections(topic, certain, likely, schema, budget, has_tools=traits.tool_calling)
    stable = [rules, _section("Notes", [knowledge.notes]), *shown.stable]
    varying = [*shown.varying]

    if _is_short(knowledge.glossary):
        stable.append(_section("Glossary", map(definition, knowledge.glossary)))
    else:
        entries = schema.glossary_for(topic, _GLOSSARY_ENTRIES)
        varying.append(_section("Glossary", map(definition, entries)))
    meant = [as_condition(value, schema) for value in values]
    meant += (
        f"{as_condition(label._replace(value=code), schema)} -- {literal(label.value)}"
        for label, code in codes
    )
    varying += [
        _section("Similar questions", (f"Q: {each.question}\n{each.sql}" for each in examples)),
        _section("Stored values that the question may mean", meant),
        f"Today is {view.today():%A %Y-%m-%d}.",
        f"Question: {question}",
        *database.masker.other_spellings(question),
    ]

    messages: list[BaseMessage] = [SystemMessage("\n\n".join(filter(None, stable)))]
    for exchange in earlier:
        messages += [HumanMessage(exchange.question), AIMessage(exchange.reply)]
    return [*messages, HumanMessage("\n\n".join(filter(None, varying)))]


class Briefing(NamedTuple):
    """What an answer is written from, as a model may see it."""

    # The last is the one to answer.
    questions: Sequence[str]
    sql: str
    names: list[str]
    # The first of `row_count`, which is a least number unless it `is_counted`.
    rows: list[list[Any]]
    row_count: int
    is_counted: bool
    facts: Sequence[str]
    notes: Sequence[str]
    # Whether a role's row filter applied.
    is_limited: bool

    @property
    def total(self) -> str:
        return str(self.row_count) if self.is_counted else f"at least {self.row_count}"


def answer_prompt(briefing: Briefing) -> tuple[list[BaseMessage], int]:
    """Also returns how many rows it shows."""
    *earlier, question = briefing.questions
    lines = render_rows(briefing.rows, _ANSWER_CHARACTERS)
    if not lines:
        heading = wording.NO_ROWS
    elif str(len(lines)) != briefing.total:
        heading = wording.SOME_ROWS.format(count=briefing.total, shown=len(lines))
    else:
        heading = wording.ALL_ROWS.format(count=len(lines))
    parts = [
        *(f"Earlier question: {each}" for each in earlier),
        f"SQL: {briefing.sql}",
        *([wording.NOTES, *briefing.notes] if briefing.notes else []),
        *([wording.LIMITED] if briefing.is_limited else []),
        heading,
        *render_rows([briefing.names], _ANSWER_CHARACTERS),
        *lines,
        *([wording.FACTS, *briefing.facts] if briefing.facts else []),
        f"\nQuestion: {question}",
    ]
    rules = wording.ANSWER_RULES.format(language=wording.LANGUAGE_NAMES[language_of(question)])
    return [SystemMessage(rules), HumanMessage("\n".join(parts))], len(lines)


def definition(entry: GlossaryEntry) -> str:
    return f"{' / '.join([entry.term, *entry.aliases])}: {entry.meaning}"


def _is_short(glossary: Sequence[GlossaryEntry]) -> bool:
    return len(glossary) < 100 and (
        sum(len(definition(entry)) for entry in glossary) <= _WHOLE_GLOSSARY_CHARACTERS
    )


def as_condition(stored: StoredValue, schema: IndexedSchema) -> str:
    return (
        f"{schema.sql_names[stored.table]}.{schema.quote(stored.column)} = {literal(stored.value)}"
    )


class _Sections(NamedTuple):
    stable: list[str]
    varying: list[str]


def _schema_sections(
    topic: str,
    certain: Sequence[Table],
    likely: Sequence[Table],
    schema: IndexedSchema,
    budget: int,
    *,
    has_tools: bool,
) -> _Sections:
    """All of the schema in detail, or else a map of it and the likeliest tables.

    `certain` and `likely` are tables that something other than the topic's words points to.
    """
    is_small = (
        schema.map.bare_size <= budget * _NAMES_OF_A_SMALL_SCHEMA or schema.map.bare_size < 1_000
    )
    if is_small and len(whole := schema.descriptions.whole) <= budget:
        return _Sections([_section("Schema", [whole or "(no tables)"])], [])

    tables = schema.map.within(int(budget * _MAP_SHARE))
    room = budget - len(tables.text)
    search = wording.SEARCH_WITH_TOOLS if has_tools else wording.SEARCH_WITHOUT_TOOLS
    if tables.has_columns:
        room = min(room, max(int(len(tables.text) * _DETAIL_PER_MAP), _LEAST_DETAIL))
        guide = wording.WHOLE_MAP.format(search=wording.DESCRIBE if has_tools else search)
    else:
        guide = wording.PARTIAL_SCHEMA.format(count=len(schema.tables), search=search)
    title = "All tables" if tables.has_every_table else "How table names begin"

    ranking = schema.search(topic, _OUTLINED_TABLES)
    ranked = _filled_first(ranking.tables[:_DETAILED_TABLES], schema)
    # With little to go on, central tables at least show the schema's language and style.
    central = schema.joins.most_joined()[:5] if ranking.weak else []
    candidates = [*certain, *ranked[:4], *likely, *ranked[4:], *central]
    outline_room = 0 if tables.has_columns else room // 4
    detail = _detail(room - outline_room, map(schema.entry_for, candidates), topic, schema)
    varying = [_section("Tables", detail.values())]
    if not tables.has_columns:
        others = (table for table in ranking.tables if table.qualified_name not in detail)
        room -= sum(map(len, detail.values()))
        lines = [
            line for line in map(schema.map.line, others) if (room := room - len(line) - 1) >= 0
        ]
        varying.append(_section("More tables", lines))
        if ranking.weak and not certain:
            varying.append(wording.WEAK_RETRIEVAL.format(search=search))
    return _Sections([guide, _section(title, [tables.text])], varying)


def _filled_first(tables: Sequence[Table], schema: IndexedSchema) -> list[Table]:
    """An empty table answers little, but the best matches keep their places all the same."""

    def is_empty(table: Table) -> bool:
        return (profile := schema.profile(table)) is not None and profile.rows == 0

    return [*tables[:2], *sorted(tables[2:], key=is_empty)]


def _detail(
    room: int, candidates: Iterable[Table], topic: str, schema: IndexedSchema
) -> dict[str, str]:
    """As many tables as fit, best first, each with those that join it to the others."""
    chosen: dict[str, str] = {}
    for place, table in enumerate(candidates):
        if table.qualified_name in chosen:
            continue
        group = (table, *schema.joins.bridge(table, chosen, LONG_BRIDGE if place < 2 else 2))
        # The best matches keep more of their columns.
        width = _WIDE_COLUMNS * (2 if len(chosen) < 3 else 1)
        for most in (width, _WIDE_COLUMNS // 4):
            texts = {each.qualified_name: _described(each, most, topic, schema) for each in group}
            if (size := sum(len(text) + 1 for text in texts.values())) <= room:
                chosen |= texts
                room -= size
                break
        else:
            if not chosen:
                return {table.qualified_name: shorten(texts[table.qualified_name], room)}
    return chosen


def _described(table: Table, most: int, topic: str, schema: IndexedSchema) -> str:
    if len(table.columns) <= most:
        return schema.descriptions.of(table)
    keys = schema.joins.key_columns(table)
    flags = [column.name for column in table.columns if is_deletion_flag(column)]
    coded = [column.name for column in table.columns if schema.codes(table, column)]
    dated = [column.name for column in table.columns if column.type in ("date", "datetime")]
    matching = schema.index.matching_columns(topic, table)
    wanted = [*matching, *dated[:2], *coded, *(column.name for column in table.columns)]
    names = {*table.primary_key, *keys, *flags, *list(dict.fromkeys(wanted))[:most]}
    return schema.descriptions.of_columns(table, names)


def _section(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"# {title}\n{body}" if body else ""


def render_rows(rows: Sequence[Sequence[Any]], budget: int) -> list[str]:
    """As many as fit, and at least one. JSON keeps a cell's line breaks inside the cell."""
    lines: list[str] = []
    cell_limit = max(budget // max(len(rows) * len(rows[0]), 1), 100) if rows else 0
    for row in rows:
        cut = [shorten(cell, cell_limit) if isinstance(cell, str) else cell for cell in row]
        line = json.dumps(cut, ensure_ascii=False, separators=(",", ":"))
        if (budget := budget - len(line)) < 0 and lines:
            break
        lines.append(line)
    return lines
