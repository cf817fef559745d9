"""Decides, token by token, how much of a reply is sure to be part of the translation."""

from chains.text.languages import Language
from chains.translation.checks.language import (
    Verdict,
    has_script_of,
    judge_script,
    seems_another_language,
)
from chains.translation.checks.model_chatter import (
    MAX_PREAMBLE,
    NOTE_IN_BRACKETS,
    OPENERS,
    QUOTES,
    SIGNED_NOTE,
    has_quotes,
    opens_like_a_preamble,
)

_OPENER_STARTS = {opener[:length] for opener in OPENERS for length in range(len(opener))}
_BRACKETS = frozenset("(（[【")
_NEEDS_A_LOOK = _BRACKETS | {"\n", "⟦", "⟧", "\\", "\ufffd"}
_LONGEST_NOTE_LABEL = 24
# A reply that has not reached the right script by now is only used once it has been checked.
_LONGEST_WAIT = 400


class StreamFilter:
    """Passes on the start of a one-line translation, and holds whatever may be dropped later.

    Once it meets something that only the whole reply can settle, it passes on nothing more.
    """

    def __init__(self, source: str, language: Language, example_reply: str) -> None:
        self._source = source
        self._language = language
        self._example_reply = example_reply
        self._held = ""
        self._started = False
        self._stopped = False

    def feed(self, token: str) -> str:
        if self._stopped:
            return ""
        self._held += token
        if not self._started:
            self._held = self._held.lstrip()
            self._started = self._starts_well(self._held)
            self._stopped = not self._started and len(self._held) > _LONGEST_WAIT
            if not self._started:
                return ""
        end = len(self._held) if _NEEDS_A_LOOK.isdisjoint(self._held) else self._safe_length()
        if note := SIGNED_NOTE.search(self._held, partial=True):
            end = min(end, note.start())
        released = self._held[:end].rstrip()
        self._held = self._held[len(released) :]
        self._stopped = self._stopped or len(self._held) > _LONGEST_WAIT
        return released

    def _starts_well(self, start: str) -> bool:
        if start.lstrip("*_# ").lower() in _OPENER_STARTS or start.startswith(("`", "{")):
            return False
        if self._example_reply.startswith(start.rstrip()):
            return False
        if start[0] in QUOTES and not has_quotes(self._source):
            return False
        if opens_like_a_preamble(start):
            opening = start[: MAX_PREAMBLE + 1]
            if len(start) <= MAX_PREAMBLE or any(mark in opening for mark in ":：\n"):
                return False
        # An echo of the source can begin with a name in the right script.
        if self._source.startswith(start) and self._source_is_foreign():
            return False
        return has_script_of(self._language, start)

    def _source_is_foreign(self) -> bool:
        if judge_script(self._source, self._language, alone=True) is not Verdict.RIGHT:
            return True
        return seems_another_language(self._source, self._language)

    def _safe_length(self) -> int:
        for at, character in enumerate(self._held):
            if character not in _NEEDS_A_LOOK:
                continue
            if character not in _BRACKETS or NOTE_IN_BRACKETS.match(self._held, at):
                self._stopped = True
                return at
            if len(self._held) - at <= _LONGEST_NOTE_LABEL:
                return at
        return len(self._held)
