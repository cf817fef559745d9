"""Step 4: prose about the rows, and the check on its numbers."""

import re
from bisect import bisect_left
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import replace
from decimal import Decimal
from itertools import islice

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from sqlglot import exp

from chains.database import Column, Table
from chains.database.results import QueryResult
from chains.errors import AskServeError
from chains.knowledge.literals import literal
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.models import Reply
from chains.models.calls.reply import masked
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned, tabular
from chains.sql.answering.masked_rows import masked_rows
from chains.sql.prompting.history import Exchange
from chains.sql.prompting.model_styles import ModelStyle
from chains.sql.prompting.standard import ANSWER_ROWS
from chains.text.characters import narrow
from chains.text.inert_markdown import InertMarkdown, addresses_in
from chains.text.questions import language_of

_ROWS_CHECKED_AT_ONCE = 50
_MOST_COMMENTS, _LONGEST_COMMENT = 30, 300
_MAKES_NO_TEXT = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Connector)
_NUMBER = re.compile(
    r"(?P<digits>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?)"
    r"(?P<exponent>[eE][-+]?[0-9]{1,3}\b)?"
    r"(?:\s?(?P<scale>%|[千万亿]|(?:thousand|million|billion|percent|[kKM])\b))?"
)
_LIST_MARKER = re.compile(r"^[ \t]*\(?[0-9]{1,2}(?:[.)]\s|、)", re.MULTILINE)
_POWERS = {"%": -2, "percent": -2, "k": 3, "thousand": 3, "千": 3, "万": 4, "m": 6, "million": 6}
_POWERS |= {"亿": 8, "billion": 9}


def _stored_addresses(sql: str, result: QueryResult, tree: exp.Expr | None) -> set[str]:
    """Those in the cells, unless the query could have put them together from other data."""
    cells = (cell for row in result.rows[:ANSWER_ROWS] for cell in row if isinstance(cell, str))
    found = addresses_in(" ".join(cells)) - addresses_in(sql)
    if not found or tree is None:
        return set()
    computed = (
        each for each in tree.find_all(exp.Func, exp.DPipe) if not each.find_ancestor(exp.Where)
    )
    return found if all(isinstance(each, _MAKES_NO_TEXT) for each in computed) else set()


class Answer:
    """Iterate `write` for the text. Where the model cannot write it, it states the row count."""

    def __init__(
        self,
        style: ModelStyle,
        question: str,
        earlier: Sequence[Exchange],
        database: OpenDatabase,
        config: RunnableConfig,
    ) -> None:
        self.warnings: list[str] = []
        self.replies: list[Reply] = []
        self._comments: list[str] = []
        self._style = style
        self._database = database
        self._config = config
        self._questions = [*(exchange.question for exchange in earlier[-2:]), question]
        self._language = language_of(question)

    async def write(
        self, sql: str, result: QueryResult, tree: exp.Expr | None = None
    ) -> AsyncGenerator[str, None]:
        # A model given no rows is apt to invent some.
        if not self._style.may_see_rows or (
            not result.rows and (self._language or result.truncated)
        ):
            yield self._row_count(result)
            return
        masker = self._database.masker
        (prompt, shown), addresses = await tabular.run(
            lambda: (self._prompt(sql, result, tree), _stored_addresses(sql, result, tree))
        )
        reply = Reply(self._style.of_answers, prompt, self._config)
        markdown = InertMarkdown(addresses)
        has_begun = False
        try:
            async with (
                aclosing(aiter(reply)) as written,
                aclosing(masker.restored(written)) as texts,
            ):
                async for text in texts:
                    if ready := markdown.write(text):
                        has_begun = True
                        yield ready
        except AskServeError as error:
            if has_begun:
                raise  # Half a sentence must not pass for an answer.
            self.warnings.append(
                Notice(
                    "sql.answer_failed",
                    "The rows are here, but no answer was written: {problem}",
                    problem=error,
                )
            )
            yield self._row_count(result)
            return
        if rest := markdown.flush():
            yield rest
        self.replies.append(reply)
        if not reply.text.strip():
            self.warnings.append(
                Notice("sql.no_answer", "The rows are here, but the model wrote no answer.")
            )
            yield self._row_count(result)
        elif reply.cut_off:
            self.warnings.append(
                Notice("sql.answer_cut_off", "The answer was cut off at the model's token limit.")
            )
            yield "…"
        await self.check_numbers(masker.restore(reply.text), result, shown)

    async def check_numbers(self, prose: str, result: QueryResult, shown: int = 0) -> None:
        def evidence() -> Iterator[str]:
            yield " ; ".join([*self._questions, *self._comments, str(len(result.rows)), str(shown)])
            yield " ; ".join(column["name"] for column in result.columns)
            for start in range(0, len(result.rows), _ROWS_CHECKED_AT_ONCE):
                stop_if_abandoned()
                rows = result.rows[start : start + _ROWS_CHECKED_AT_ONCE]
                yield " ; ".join(str(cell) for row in rows for cell in row)

        if not any(map(str.isdigit, prose)):
            return
        if numbers := await tabular.run(lambda: unsupported_numbers(prose, evidence())):
            self.warnings.append(
                Notice(
                    "sql.unsupported_numbers",
                    "The answer mentions {numbers}, found in neither the question nor the rows. "
                    "Trust the rows.",
                    numbers=", ".join(numbers[:10]),
                )
            )

    def _prompt(
        self, sql: str, result: QueryResult, tree: exp.Expr | None
    ) -> tuple[list[BaseMessage], int]:
        """Cells are masked before they are shortened, which could leave part of a number."""
        masker, schema = self._database.masker, self._database.schema
        names = [column["name"] for column in result.columns]
        first = masked_rows(
            tree or sql, names, result.rows[:ANSWER_ROWS], schema.dialect.sqlglot, masker
        )
        shown = replace(result, rows=[*first, *result.rows[ANSWER_ROWS:]])
        self._comments = list(islice(self._titles_and_units(sql), _MOST_COMMENTS))
        prompt, count = self._style.answer_prompt(self._questions, sql, shown, self._comments)
        return masked(prompt, masker), count

    def _titles_and_units(self, sql: str) -> Iterator[str]:
        """Under the title "USD thousands", a sum of 42 is not 42 dollars."""
        view = self._database.view
        tables = (view.tables_read_by(sql) if view.source.files else None) or []
        columns = (column for table in tables for column in table.columns)
        for named in list[Table | Column]((*tables, *columns)):
            if named.comment:
                yield f"{literal(named.name)}: {literal(named.comment, _LONGEST_COMMENT)}"

    def _row_count(self, result: QueryResult) -> str:
        count = len(result.rows)
        if result.truncated and not count:
            too_large = "Rows matched, but the first is too large to return. Select fewer columns."
            return (
                "有符合条件的记录，但第一行过大，无法返回。请少选几列。"
                if self._language == "zh"
                else too_large
            )
        if self._language == "zh":
            at_least = "至少 " if result.truncated else " "
            return f"查询到{at_least}{count} 行结果。" if count else "没有找到符合条件的记录。"
        if not count:
            return "Nothing matched: the query returned no rows."
        at_least = "at least " if result.truncated else ""
        return f"The query returned {at_least}{count} {'row' if count == 1 else 'rows'}."


def unsupported_numbers(prose: str, evidence: Iterable[str]) -> list[str]:
    """Rounding, separators and scales are allowed for: 12,345.6 supports 12346 and 1.2万."""
    claims = _NUMBER.finditer(_LIST_MARKER.sub("", narrow(prose)))
    doubted = {claim[0]: _readings(claim) for claim in claims}
    for text in evidence:
        if not doubted:
            break
        found = _NUMBER.finditer(narrow(text))
        known = sorted(value for number in found for value in _values(number))
        doubted = {
            claim: readings
            for claim, readings in doubted.items()
            if not any(_is_rounded_from(reading, known) for reading in readings)
        }
    return list(doubted)


def _readings(number: re.Match[str]) -> list[Decimal]:
    """Each keeps, as its exponent, the precision with which it was written."""
    digits = number["digits"].replace(",", "")
    exponent = int(number["exponent"][1:]) if number["exponent"] else 0
    powers = {0, _POWERS.get((number["scale"] or "").lower(), 0)}
    return [Decimal(f"{digits}e{exponent + power}") for power in powers]


def _values(number: re.Match[str]) -> list[Decimal]:
    # "100,200" may be a list of two.
    parts = number["digits"].split(",")
    return _readings(number) + (list(map(Decimal, parts)) if len(parts) > 1 else [])


def _is_rounded_from(claim: Decimal, known: list[Decimal]) -> bool:
    half_step = Decimal(f"5e{int(claim.as_tuple().exponent) - 1}")
    place = bisect_left(known, claim)
    return any(abs(value - claim) <= half_step for value in known[max(place - 1, 0) : place + 1])
