"""A query's result as Markdown that a chat client shows as it is.

`chains.sql.prompting.quoted_results` knows a reply again by this form.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from chains.database.query_run import QueryRun
from chains.database.results import ResultColumn
from chains.notices import Notice
from chains.text.characters import shorten

MAX_ROWS = 200
MAX_CELL_CHARACTERS = 2_000
MAX_TABLE_CHARACTERS = 60_000
_NUMBERS = ("integer", "decimal", "float")
# These are entities because chat clients read `\[` and `\(` as the start of a formula.
_ENTITIES = {"\\": "&#92;", "[": "&#91;", "<": "&lt;", "&": "&amp;", "\n": "&#10;", "\r": "&#13;"}
# Read as emphasis, the stars of a quoted size 10*20*30 would leave 102030.
_LIVE_IN_PROSE = re.compile(r"[\\\[<`~$]|(?<=\w)\*(?=\w)", re.ASCII)
_LIVE_IN_A_CELL = re.compile(
    r"[\\\[<`~$*|\n\r]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE
)


def prose(text: str) -> str:
    """Emphasis and lists stay; links, images, HTML and fences do not, however it is split."""
    return _LIVE_IN_PROSE.sub(_escape, text)


def query_blocks(result: QueryRun, say: Callable[[str], str]) -> Iterator[str]:
    """The table, what it leaves out, and the SQL."""
    sql = result["sql"]
    if result["columns"]:
        table, shown = _table(result["columns"], result["rows"])
        yield table
        if notes := " ".join(map(say, _notes(result, shown))):
            yield f"*{notes}*"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", sql))])
    yield f"{fence}sql\n{sql}\n{fence}"


def assumption_block(assumptions: Iterable[str]) -> str:
    return "  \n".join(map(_text, assumptions))


def option_block(options: Iterable[str]) -> str:
    return "\n".join(f"{number}. {_text(option)}" for number, option in enumerate(options, 1))


def warning_block(warning: str) -> str:
    return f"> ⚠ {_text(warning)}"


def _table(columns: Sequence[ResultColumn], rows: Sequence[Sequence[Any]]) -> tuple[str, int]:
    lines = [
        _line([_cell(column["name"]) for column in columns]),
        _line(["---:" if column["type"] in _NUMBERS else "---" for column in columns]),
    ]
    room = MAX_TABLE_CHARACTERS
    for row in rows[:MAX_ROWS]:
        lines.append(_line(list(map(_cell, row))))
        if (room := room - len(lines[-1])) < 0:
            break
    return "\n".join(lines), len(lines) - 2


def _notes(result: QueryRun, shown: int) -> Iterator[str]:
    rows = result["rows"]
    if result["truncated"]:
        yield Notice(
            "openai.result_cut",
            "The result is cut: only its first {shown:,} rows are shown.",
            shown=shown,
        )
    elif shown < len(rows):
        yield Notice(
            "openai.some_rows",
            "Only the first {shown:,} of {count:,} rows are shown.",
            shown=shown,
            count=len(rows),
        )
    elif not rows:
        yield Notice("openai.no_rows", "No rows.")
    if any(len(str(cell)) > MAX_CELL_CHARACTERS for row in rows[:shown] for cell in row):
        yield Notice(
            "openai.cells_cut",
            "Long cells are cut at {limit:,} characters.",
            limit=MAX_CELL_CHARACTERS,
        )
    if result.get("verified"):
        yield Notice("openai.verified", "This is a verified query.")


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(value: object) -> str:
    if value is None:
        return "*NULL*"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return _text(shorten(text, MAX_CELL_CHARACTERS))


def _text(text: str) -> str:
    return _LIVE_IN_A_CELL.sub(_escape, text)


def _escape(live: re.Match[str]) -> str:
    return _ENTITIES.get(live[0]) or f"\\{live[0]}"
