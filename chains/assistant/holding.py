"""Keeps data from leaving through a tool: a call that may carry some waits for the person."""

import json
from functools import cached_property
from typing import Any

import regex

from chains.assistant.own_words import OwnWords, has_quotation
from chains.assistant.reach import is_private, source_of
from chains.assistant.schemas import AssistantRequest, AssistantStep
from chains.assistant.tool_runner import ToolRunner
from chains.notices import Notice
from chains.text.characters import shorten
from chains.text.personal_data import Masker, has_placeholder, map_texts

MAX_WARNED_CHARACTERS = 1000
TOLD_TO_THE_MODEL = (
    "Not run: it would send text that the user did not type, or personal data, to an outside "
    "service. The user is shown the call and can approve it. Do not try other words; say that it "
    "waits for approval."
)
_NOT_TYPED = Notice(
    "assistant.held_not_typed",
    "This conversation may hold private data, and these are not your own words. Approve the call, "
    "or type its text in a message.",
)
_MASKED = Notice(
    "assistant.held_masked",
    "It holds personal data, so it needs your approval. A value that you did not type stays a "
    "placeholder even then.",
)
# Nobody can approve what they cannot see.
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{C}--[\t\n]]", regex.V1)


class Outbox:
    """Knows what private data one question has read, and decides on its outside calls."""

    def __init__(self, request: AssistantRequest, masker: Masker) -> None:
        self.masker = masker
        earlier = [turn.content for turn in request.history if turn.role == "user"]
        self._messages = [*earlier, request.question]
        starts_private = (
            request.approved
            or any(turn.private for turn in request.history if turn.role == "assistant")
            or any(map(has_quotation, self._messages))
        )
        self._sources = {"earlier turns"} if starts_private else set()

    @property
    def is_private(self) -> bool:
        """Whether the model may have been told private data."""
        return bool(self._sources)

    def note_call(self, tool: ToolRunner) -> None:
        if is_private(tool.tool):
            self._sources.add(source_of(tool.tool))

    def step_for(self, tool: ToolRunner, written: dict[str, Any]) -> AssistantStep:
        """Its arguments are exactly what is sent, now or once it is approved."""
        knows_other_data = bool(self._sources - {source_of(tool.tool)})
        if has_placeholder(json.dumps(written)):
            reason = _MASKED
        elif knows_other_data and not self._own_words.admit(written, tool.arguments_schema):
            reason = _NOT_TYPED
        else:
            return AssistantStep(tool=tool.name, arguments=written)
        # The person may send what they typed themselves. No other value is ever put back.
        offered = self.masker.restore(written, only=self._own_words.include)
        visible = map_texts(offered, lambda text: _INVISIBLE.sub("", text), names=True)
        return AssistantStep(tool=tool.name, arguments=visible, error=reason, held=True)

    @cached_property
    def _own_words(self) -> OwnWords:
        return OwnWords(self._messages)


def warning_for(step: AssistantStep) -> str:
    """For a caller that shows no steps, as a chat client does."""
    return Notice(
        "assistant.held",
        "Not sent to {tool}: {arguments}. {reason}",
        tool=step["tool"],
        arguments=shorten(json.dumps(step["arguments"], ensure_ascii=False), MAX_WARNED_CHARACTERS),
        reason=step["error"],
    )
