"""Tells a fault of one passage, which a request may outlive, from a fault of the whole service."""

from chains.errors import AskServeError, UnusableOutputError
from chains.notices import Notice
from chains.text.characters import shorten
from chains.translation.document.passage import MARKER, ReplyError
from chains.translation.plan import Unit

_OF_THE_TEXT = ("content_filtered", "context_too_long")
# One passage can cause these, as by making a model repeat itself, but so can a failing provider.
_OF_EITHER = ("model_timeout", "model_stream_broken", "model_failed")
_MOST_IN_A_ROW = 8


class Failures:
    """Each method raises if the request cannot go on."""

    def __init__(self, *, keeps_going: bool) -> None:
        self._keeps_going = keeps_going
        self._unanswered: list[AskServeError] = []

    def note_answer(self) -> None:
        self._unanswered.clear()

    def tolerate(self, error: AskServeError) -> None:
        if error.code in _OF_EITHER:
            self._unanswered.append(error)
        is_local = error.code in _OF_THE_TEXT + _OF_EITHER
        if not (self._keeps_going and is_local and len(self._unanswered) < _MOST_IN_A_ROW):
            raise error

    def settle(self, unit: Unit, error: AskServeError) -> None:
        self.tolerate(error)
        _fail(unit, str(error))

    def settle_unusable(self, unit: Unit, fault: ReplyError) -> None:
        problem = Notice("translation.after_retry", "{fault}, even after a retry", fault=fault)
        if not self._keeps_going:
            raise unusable(unit, problem) from None
        _fail(unit, about_the_reply(problem))

    def check_any_done(self, units: list[Unit]) -> None:
        """A short document never reaches the limit on faults in a row."""
        if self._unanswered and not any(unit.written for unit in units):
            raise self._unanswered[-1]


def _fail(unit: Unit, fault: str) -> None:
    """A passage that was asked for again keeps the translation that it had."""
    unit.fault, unit.status = fault, "remembered" if unit.written else "failed"


def about_the_reply(problem: str) -> Notice:
    return Notice("translation.reply", "The model's reply {problem}.", problem=problem)


def readable(unit: Unit) -> str:
    """Its text, with the placeholders and addresses in it, but no format's private codes."""
    slots = unit.passages[0].slots
    return MARKER.sub(lambda found: shown(slots[found[0]].bare), unit.source)


def shown(markup: str) -> str:
    return shorten(markup, 200) if markup.isprintable() else ""


def excerpt(unit: Unit) -> str:
    return shorten(" ".join(readable(unit).split()), 81)


def unusable(unit: Unit, problem: str) -> UnusableOutputError:
    return UnusableOutputError(
        Notice(
            "translation.unusable",
            'Passage {number} ("{text}") could not be translated: the model\'s reply {problem}. '
            "Try again, or use a stronger model.",
            number=unit.number + 1,
            text=excerpt(unit),
            problem=problem,
        )
    )
