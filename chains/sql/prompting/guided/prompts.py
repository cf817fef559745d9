"""The guided prompts: worked examples, then a terse schema or a few rows, then the question.

The examples come first and never change, so the engine reads them once.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from chains.database.access.titles import units_in
from chains.database.catalog.schema import Column, Table
from chains.knowledge.file.format import Example
from chains.knowledge.literals import literal
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.sql.prompting.guided.linking import codes_meant, linked, widened
from chains.sql.prompting.guided.worked_examples import ANSWERS, EXAMPLES, Worked
from chains.sql.prompting.history import Exchange, whole_question
from chains.sql.prompting.standard import Briefing, as_condition, definition
from chains.text.characters import shorten
from chains.text.numerals import currencies_in, levelled
from chains.text.questions import language_of, names_a_relative_time
from chains.text.words import terms

_RULES = (
    "Write one {dialect} query that answers the question, from the tables given with it. "
    "Select only what is asked for."
)
_GLOSSARY_ENTRIES = 3
_EXAMPLES = 2
_COMMENT_CHARACTERS = 100
_CODE_CHARACTERS, _SHOWN_CODES = 3, 8
_ANSWER_RULES = "Answer the question in one short sentence, in its language. Use only the result."
_WHOLE_ROWS, _FIRST_ROWS, _FACTS = 5, 2, 3
_ROW_CHARACTERS, _CELL_CHARACTERS = 200, 60


def first_prompt(
    question: str,
    earlier: Sequence[Exchange],
    database: OpenDatabase,
    budget: int,
    *,
    wide: bool = False,
) -> list[BaseMessage]:
    schema, question = database.schema, whole_question(question, earlier)
    asked = [exchange for exchange in earlier[-2:] if exchange.sql]
    tables, values = linked(question, asked, schema)
    tables = widened(tables, question, schema) if wide else tables
    wanted = set(terms(question))
    while _weight(lines := _described(tables, schema, wanted)) > budget and len(tables) > 1:
        tables.pop()
    hints = [
        as_condition(value, schema) for value in values if schema.tables[value.table] in tables
    ]
    hints += (
        f"{schema.sql_names[table.qualified_name]}.{schema.quote(column.name)} = {code}"
        for table in tables
        for column in table.columns
        for code in codes_meant(schema.codes(table, column), wanted - _about(table))
    )
    hints += map(definition, schema.terms_used_in(question)[:_GLOSSARY_ENTRIES])
    # Given a date that it does not need, such a model filters by it.
    if names_a_relative_time(question):
        hints.append(f"today is {database.view.today()}")

    own: list[Example | Exchange] = [*database.examples_for(question, _EXAMPLES), *asked]
    turns = [Worked(turn.question, turn.sql.rstrip("; ")) for turn in own]
    turns.append(Worked(question, "", hint=", ".join(hints)))
    turns[0] = turns[0]._replace(tables=tuple(shorten(line, budget) for line in lines))
    rules = _RULES.format(dialect=schema.dialect.title)
    notes = shorten(schema.knowledge.notes, budget // 2)
    messages: list[BaseMessage] = [SystemMessage(f"{rules}\n{notes}".strip())]
    for turn in (*EXAMPLES, *turns):
        parts = [*turn.tables, f"Question: {turn.question}", turn.hint and f"Hint: {turn.hint}"]
        messages += [HumanMessage("\n".join(filter(None, parts))), AIMessage(f"{turn.sql};")]
    return messages[:-1]


def _weight(lines: Iterable[str]) -> int:
    """A Chinese character takes as long to read as several letters."""
    return sum(len(line.encode(errors="replace")) for line in lines)


def _described(tables: Sequence[Table], schema: IndexedSchema, wanted: set[str]) -> list[str]:
    lines = []
    for table in tables:
        columns = ", ".join(_column(table, column, schema, wanted) for column in table.columns)
        lines.append(f"{schema.sql_names[table.qualified_name]}({columns}){_remark(table.comment)}")
    for one, other in combinations(tables, 2):
        joins = schema.joins.joins_between(one.qualified_name, other.qualified_name)
        lines += (schema.join_condition(join, schema.sql_names) for join in joins)
    return lines


def _column(table: Table, column: Column, schema: IndexedSchema, wanted: set[str]) -> str:
    """Told more of a column that the question does not touch, a small model filters by it."""
    remark, own = "", set(terms(f"{column.name} {column.comment}"))
    samples = schema.seen(table, column).values[:_SHOWN_CODES]
    if column.comment:
        remark = column.comment if own & (wanted - _about(table)) else ""
    elif own & wanted and all(map(_is_code, samples)):
        # No question spells out a code such as 'M', so no stored value leads to it.
        remark = ", ".join(map(literal, samples))
    return schema.quote(column.name) + _remark(remark)


def _about(table: Table) -> set[str]:
    """Words that name the table, and so pick out none of its columns."""
    return set(terms(f"{table.name} {table.comment}"))


def _is_code(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) < _CODE_CHARACTERS and cell.isalpha()


def _remark(text: str) -> str:
    text = shorten(" ".join(text.replace("*/", "* /").split()), _COMMENT_CHARACTERS)
    return f" /* {text} */" if text else ""


def answer_prompt(briefing: Briefing) -> tuple[list[BaseMessage], int]:
    """Also returns how many rows it shows. Given many, a small model only recites them."""
    question = briefing.questions[-1]
    messages: list[BaseMessage] = [SystemMessage(_ANSWER_RULES)]
    for asked, columns, count, rows, answer in ANSWERS[language_of(question) or "en"]:
        messages += [_turn(asked, columns, str(count), rows), AIMessage(answer)]
    is_whole = briefing.row_count <= _WHOLE_ROWS
    shown = briefing.rows if is_whole else briefing.rows[:_FIRST_ROWS]
    # Such a model recites whatever it is told, so it gets only what its rows cannot tell it.
    remarks = [*briefing.facts[: 0 if is_whole else _FACTS], *filter(_gives_a_unit, briefing.notes)]
    turn = _turn(question, briefing.names, briefing.total, shown, remarks[: _FACTS + 2])
    return [*messages, turn], len(shown)


def _gives_a_unit(note: str) -> bool:
    return bool(units_in(note) or currencies_in(levelled(note)))


def _turn(
    question: str,
    columns: list[str],
    total: str,
    rows: list[list[Any]],
    remarks: Sequence[str] = (),
) -> HumanMessage:
    heading = "Result:" if total == str(len(rows)) else f"Result: {total} rows, starting with"
    lines = (
        ", ".join(f"{name} = {_cell(cell)}" for name, cell in zip(columns, row, strict=True))
        for row in rows
    )
    shown = (shorten(" ".join(line.split()), _ROW_CHARACTERS) for line in (*lines, *remarks))
    return HumanMessage("\n".join([f"Question: {question}", heading, *shown]))


def _cell(cell: Any) -> str:
    """Given 0.30000000000000004, such a model rounds it, and moves the point as it does."""
    return f"{cell:.12g}" if isinstance(cell, float) else literal(cell, _CELL_CHARACTERS)
