"""What the assistant has read, which its sentences are checked against once some of it is data."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal

from chains.agent.loop import Call
from chains.assistant.exemptions import Exemptions
from chains.assistant.prompts import recalled
from chains.assistant.reach import is_ask_database, is_outside, is_private, keeps_values
from chains.assistant.schemas import AssistantRequest
from chains.assistant.tool_runner import ToolRunner
from chains.database.query_run import QueryRun
from chains.runtime.schemas import Turn
from chains.sql.answering import plain
from chains.sql.answering.claims.asking import is_a_constant
from chains.sql.answering.claims.assumed import without_invented_figures
from chains.sql.answering.claims.checker import Checker
from chains.sql.answering.claims.gate import Gate, Passage, after
from chains.sql.answering.claims.reading.reading import Subject
from chains.sql.answering.facts.columns import number_of
from chains.sql.answering.facts.summary import with_facts
from chains.sql.prompting.quoted_results import quotes_a_reply
from chains.text.numerals import Number, levelled, numbers_in
from chains.text.personal_data import Masker
from chains.text.questions import language_of

_RECALLED_TURNS, _RECALLED_CHARACTERS = 12, 20_000
_PLAIN_ANSWERS = 4
Sizes = Sequence[Decimal]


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
    def has_rows(self) -> bool:
        return bool(self._runs)

    @property
    def has_doubts(self) -> bool:
        return any("findings" in run for run in self._runs)

    def gate(self) -> Gate:
        turns = [] if any(map(is_private, self._tried)) else self._request.history
        earlier = (turn.content[:_RECALLED_CHARACTERS] for turn in turns[-_RECALLED_TURNS:])
        exemptions = Exemptions(self._request.question, earlier, has_rows=self.has_rows)
        return Gate(self._checker(), exemptions.include)

    def _checker(self) -> Checker:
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
                checker.givens.add_text(self._asked_in(call), "tool", step)
        for error in self._errors:
            checker.givens.add_text(error, "notes")
        return checker

    def doubt(self, *, was_relied_on: bool) -> Passage | None:
        """A finding stands unless the model has since asked again, and keeps to what it got."""
        runs = self._runs if was_relied_on else self._since_the_last_sound_run()
        findings = [each for run in runs for each in run.get("findings", ())]
        return plain.doubt(findings, self._language) if findings else None

    def plain_answers(self) -> list[Passage]:
        """Of several, each follows its question, or its figure would pass for the whole answer."""
        sound = [run for run in self._runs if "findings" not in run][-_PLAIN_ANSWERS:]
        passages = []
        for run in sound:
            answer = plain.PlainAnswer(with_facts(run), self._language)
            passage = answer.whole() if self._may_quote(run) else answer.row_count()
            asked = [run["question"]] if len(sound) > 1 else []
            for question in without_invented_figures(asked, run["sql"], self._request.question):
                passage = after(f"{plain.as_text(question)} ", passage)
            passages.append(passage)
        return passages or [Passage(plain.said(plain.NO_FIGURE, self._language))]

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
        sizes = _sizes_in(checker.subjects), _sizes_in(checker.doubted)
        return all(_has_a_source(each, checker, *sizes) for each in _numbers_in(call))

    def _asked_in(self, call: Call) -> str:
        """The question's numbers that went into a call, as the 15% of "15% of that"."""
        tool = self._tools[call.tool].tool
        used = set() if is_private(tool) else {each.value for each in _numbers_in(call)}
        question = levelled(self._request.question)
        asked = (n for n in numbers_in(question) if not used.isdisjoint((n.value, n.value / 100)))
        return " ; ".join(question[each.start : each.end] for each in asked)


def _has_a_source(number: Number, checker: Checker, sound: Sizes, doubted: Sizes) -> bool:
    if checker.givens.has(number) or _is_in(number, sound):
        return True
    return is_a_constant(number) and not _is_in(number, doubted)


def _sizes_in(subjects: Iterable[Subject]) -> Sizes:
    """In order. A fraction may be given as a percentage."""
    tables = [each.table for each in subjects]
    cells = {cell for table in tables for row in table.rows for cell in row}
    cells |= {fact["value"] for table in tables for fact in table.facts}
    values = (abs(value) for value in map(number_of, cells) if value is not None)
    return sorted(value * factor for value in values for factor in (1, 100))


def _is_in(number: Number, sizes: Sizes) -> bool:
    place = bisect_left(sizes, number.value)
    return any(map(number.fits, sizes[max(place - 1, 0) : place + 1]))


def _told_of_data(turn: Turn) -> bool:
    """A reply that does not say, as a chat client's does not, is known by its form."""
    is_marked = turn.private and "private" in turn.model_fields_set
    return turn.role == "assistant" and (is_marked or quotes_a_reply(turn.content))


def _numbers_in(call: Call) -> Iterator[Number]:
    """In a program or a formula, a comma parts two numbers."""
    for value in call.written.values():
        text = value if isinstance(value, str) else json.dumps(value)
        yield from numbers_in(levelled(text.replace(",", " , ")))
