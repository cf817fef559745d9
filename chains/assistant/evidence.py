"""What the assistant has read, which its sentences are checked against once some of it is data."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date

from chains.agent.loop import Call
from chains.assistant.prompts import recalled
from chains.assistant.reach import is_ask_database, is_outside, is_private, keeps_values
from chains.assistant.schemas import AssistantRequest
from chains.assistant.tool_runner import ToolRunner
from chains.database.query_run import QueryRun
from chains.runtime.schemas import Turn
from chains.sql.answering import plain
from chains.sql.answering.claims.checker import Checker
from chains.sql.answering.claims.gate import Passage
from chains.sql.answering.claims.reading.sentence import as_year
from chains.sql.answering.facts.columns import number_of
from chains.sql.answering.facts.summary import with_facts
from chains.sql.answering.facts.table import ResultTable
from chains.sql.prompting.quoted_results import quotes_a_reply
from chains.text.numerals import Number, levelled, numbers_in
from chains.text.personal_data import Masker
from chains.text.questions import language_of

_RECALLED_TURNS, _RECALLED_CHARACTERS = 12, 20_000
# A constant such as 12, 100 or 0.15 may be the model's own. A longer number is a figure.
_DIGITS_OF_A_CONSTANT, _DAYS = 2, 365


class Evidence:
    """Of the calls that have ended, whose `runs` are named in their order."""

    def __init__(
        self,
        request: AssistantRequest,
        tools: Mapping[str, ToolRunner],
        calls: Sequence[Call],
        runs: Sequence[QueryRun],
        masker: Masker,
    ) -> None:
        self._request, self._tools, self._masker = request, tools, masker
        self._calls = {step: call for step, call in enumerate(calls) if "result" in call.step}
        ran = (call for call in calls if not (call.refusal or call.step.get("held")))
        self._tried = [tools[call.tool].tool for call in ran]
        self._errors = [call.outcome or "" for call in calls if "error" in call.step]
        self._runs = [run for run in runs if run["columns"]]
        self._language = language_of(request.question)

    @property
    def has_data(self) -> bool:
        """Or has tried to: a model whose query failed is apt to make the figures up."""
        return any(map(is_private, self._tried)) or any(map(_told_of_data, self._request.history))

    @property
    def has_doubts(self) -> bool:
        return any("findings" in run for run in self._runs)

    def checker(self) -> Checker:
        checker = Checker([self._request.question], date.today())
        checker.givens.add_today()
        for turn in recalled(self._request.history[-_RECALLED_TURNS:], self._tools.values()):
            checker.givens.add_text(turn.text[:_RECALLED_CHARACTERS], "history")
        readable = [run for run in self._runs if self._may_quote(run)]
        for run in readable:
            checker.add_result(with_facts(run), shown=len(run["rows"]))
        for step, call in self._calls.items():
            has_rows = any(run["step"] == step for run in readable)
            if not has_rows and self._is_sound(call, checker):
                checker.givens.add_text(self._masker.restore(call.outcome or ""), "tool", step)
        for error in self._errors:
            checker.givens.add_text(error, "notes")
        return checker

    def doubt(self, *, was_relied_on: bool) -> Passage | None:
        """A finding stands unless the model has since asked again, and keeps to what it got."""
        runs = self._runs if was_relied_on else self._since_the_last_sound_run()
        findings = [each for run in runs for each in run.get("findings", ())]
        return plain.doubt(findings, self._language) if findings else None

    def plain_answer(self) -> Passage:
        if not (sound := [run for run in self._runs if "findings" not in run]):
            return Passage(plain.said(plain.NO_FIGURE, self._language))
        answer = plain.PlainAnswer(with_facts(sound[-1]), self._language)
        return answer.whole() if self._may_quote(sound[-1]) else answer.row_count()

    def _since_the_last_sound_run(self) -> Iterable[QueryRun]:
        """Calls that were made together do not mend one another."""
        turns = [self._calls[run["step"]].turn for run in self._runs if "findings" not in run]
        last = max(turns, default=0)
        return (run for run in self._runs if self._calls[run["step"]].turn >= last)

    def _may_quote(self, run: QueryRun) -> bool:
        """To check a guess at rows that the model may not see would tell it what they hold."""
        return not keeps_values(self._tools[self._calls[run["step"]].tool].tool)

    def _is_sound(self, call: Call, checker: Checker) -> bool:
        """A calculation is no better than the figures that the model put into it."""
        tool = self._tools[call.tool].tool
        if is_outside(tool) or is_private(tool) or is_ask_database(tool):
            return True
        numbers = numbers_in(levelled(" ; ".join(_texts_in(call.written))))
        return all(_has_a_source(each, checker) for each in numbers)


def _has_a_source(number: Number, checker: Checker) -> bool:
    if checker.givens.has(number) or any(_is_in(number, each.table) for each in checker.subjects):
        return True
    digits = number.value.normalize().as_tuple().digits
    is_a_constant = len(digits) <= _DIGITS_OF_A_CONSTANT or number.value == _DAYS or as_year(number)
    return bool(is_a_constant) and not any(_is_in(number, each.table) for each in checker.doubted)


def _is_in(number: Number, table: ResultTable) -> bool:
    cells = (*(cell for row in table.rows for cell in row), *(f["value"] for f in table.facts))
    sizes = (abs(value) for value in map(number_of, cells) if value is not None)
    return any(number.fits(size) or number.fits(size * 100) for size in sizes)


def _told_of_data(turn: Turn) -> bool:
    """A reply that does not say, as a chat client's does not, is known by its form."""
    is_marked = turn.private and "private" in turn.model_fields_set
    return turn.role == "assistant" and (is_marked or quotes_a_reply(turn.content))


def _texts_in(arguments: Mapping[str, object]) -> Iterator[str]:
    """In a program or a formula, a comma parts two numbers."""
    for value in arguments.values():
        yield (value if isinstance(value, str) else json.dumps(value)).replace(",", " , ")
