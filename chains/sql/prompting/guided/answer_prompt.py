"""The answer's prompt. Shown many rows, a small model reads for minutes and then recites them."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from chains.database.results import QueryResult
from chains.knowledge.literals import literal
from chains.text.characters import shorten
from chains.text.questions import Language, language_of

_RULES = "Answer the question in one short sentence, in its language. Use only the result."
_WHOLE_ROWS, _FIRST_ROWS = 5, 2
_ROW_CHARACTERS, _CELL_CHARACTERS = 200, 60

# The question, the result's columns, its number of rows, those shown, and the answer.
_Example = tuple[str, list[str], int, list[list[Any]], str]
_EXAMPLES: dict[Language, list[_Example]] = {
    "en": [
        ("How many authors are there?", ["COUNT(*)"], 1, [[86]], "There are 86 authors."),
        (
            "Which books cost over 50?",
            ["title", "price"],
            14,
            [["Tides", 61], ["Old Roads", 52]],
            "There are 14 such books, among them Tides and Old Roads.",
        ),
        (
            "Which books are not on loan?",
            ["title"],
            3,
            [["Salt"], ["Night Train"], ["红楼"]],
            "They are Salt, Night Train and 红楼.",
        ),
        (
            "Which genre has the most books?",
            ["genre"],
            1,
            [["Poetry"]],
            "Poetry has the most books.",
        ),
    ],
    "zh": [
        ("一共有多少作者？", ["COUNT(*)"], 1, [[86]], "一共有 86 位作者。"),
        (
            "哪些书的价格超过50？",
            ["title", "price"],
            14,
            [["潮汐", 61], ["古道", 52]],
            "共有 14 本，包括潮汐和古道。",
        ),
    ],
}


def answer_prompt(question: str, result: QueryResult) -> tuple[list[BaseMessage], int]:
    """Also returns how many rows it shows."""
    messages: list[BaseMessage] = [SystemMessage(_RULES)]
    for asked, columns, count, rows, answer in _EXAMPLES[language_of(question) or "en"]:
        messages += [_turn(asked, columns, str(count), rows), AIMessage(answer)]
    count = len(result.rows)
    shown = result.rows if count <= _WHOLE_ROWS else result.rows[:_FIRST_ROWS]
    total = f"at least {count}" if result.truncated else str(count)
    names = [column["name"] for column in result.columns]
    return [*messages, _turn(question, names, total, shown)], len(shown)


def _turn(question: str, columns: list[str], total: str, rows: list[list[Any]]) -> HumanMessage:
    heading = "Result:" if total == str(len(rows)) else f"Result: {total} rows, starting with"
    lines = (
        ", ".join(f"{name} = {_cell(cell)}" for name, cell in zip(columns, row, strict=True))
        for row in rows
    )
    shown = (shorten(" ".join(line.split()), _ROW_CHARACTERS) for line in lines)
    return HumanMessage("\n".join([f"Question: {question}", heading, *shown]))


def _cell(cell: Any) -> str:
    """Given 0.30000000000000004, such a model rounds it, and moves the point as it does."""
    return f"{cell:.12g}" if isinstance(cell, float) else literal(cell, _CELL_CHARACTERS)
