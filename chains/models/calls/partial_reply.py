"""One reply while it arrives: its text, thoughts and tool calls, kept apart."""

import json
import re
import uuid
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.messages import AIMessageChunk
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import ToolCallChunk, tool_call_chunk

from chains.errors import ModelUnavailableError, UnusableOutputError
from chains.models.calls import faults, prompted_tools, provider_fields

OPEN, CLOSE = "<think>", "</think>"
_BARE_CLOSE = re.compile(rf"(?:^|\n){CLOSE}[ \t\r]{{0,8}}\n")
# Enough of the earlier text to hold the start of that line.
_OVERLAP = 20


class ThinkFilter:
    """Keeps a `<think>` block at the very start out of the answer. Later, the tag is plain text.

    Some chat templates write the opening tag into the prompt, so that the reply holds only a
    line with the closing one. `may_be_open` looks for that, and holds all text until it comes.
    """

    def __init__(self, *, may_be_open: bool = False) -> None:
        self.may_be_open = may_be_open
        self._state: Literal["start", "thinking", "after", "answer"] = "start"
        self._held = ""

    def feed(self, text: str) -> str:
        """The part of `text`, and of what was held, that is known to be the answer."""
        if self._state == "answer":
            return text
        self._held += text
        while True:
            start = self._held.lstrip()
            if self._state == "thinking":
                _, closed, rest = self._held.partition(CLOSE)
                if not closed:
                    self._held = self._held[-len(CLOSE) :]
                    return ""
                self._state, self._held = "after", rest
            elif start.startswith(OPEN):
                self._state, self._held = "thinking", start.removeprefix(OPEN)
            elif OPEN.startswith(start):
                return ""
            elif self._state == "start" and self.may_be_open:
                close = _BARE_CLOSE.search(
                    self._held, max(0, len(self._held) - len(text) - _OVERLAP)
                )
                if not close or OPEN in self._held[: close.start()]:
                    return ""
                self._state, self._held = "after", self._held[close.end() :]
            else:
                return self.flush()

    def flush(self) -> str:
        """What is still held. A thought that never closed stays hidden."""
        held = {"thinking": "", "after": self._held.lstrip()}.get(self._state, self._held)
        self._state, self._held = "answer", ""
        return held


MAX_REPLY_CHARACTERS = 4_000_000


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: str = ""
    fields: provider_fields.Fields = field(default_factory=dict)


class PartialReply:
    """Text goes to `show` as it comes. The rest waits for the end, so half a call never leaves.

    `show` is None when the caller wants the reply whole. `on_progress` hears of anything new.
    With an `origin`, the provider's own fields are kept for later requests to that origin.
    """

    def __init__(
        self,
        show: Callable[[str], None] | None,
        on_progress: Callable[[], None] = lambda: None,
        *,
        may_open_in_thought: bool = False,
    ) -> None:
        self.streaming = show is not None
        self.calls_in_text = False
        self.shown = False
        self.finish_reason = ""
        self.origin = ""
        self.fields: provider_fields.Fields = {}
        self.usage: UsageMetadata | None = None
        # Characters so far, thoughts and calls included.
        self.size = 0
        # UTF-8 bytes beyond one a character. Counted only once someone sets it to 0.
        self.extra_bytes: int | None = None
        self._show = show
        self._on_progress = on_progress
        self._filter = ThinkFilter(may_be_open=may_open_in_thought or not self.streaming)
        self._unsent: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_field = ""
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._size_at_flush = 0

    def _count_bytes(self, text: str) -> None:
        if self.extra_bytes is not None:
            self.extra_bytes += len(text.encode(errors="replace")) - len(text)

    def add(self, delta: Mapping[str, Any]) -> None:
        """Take a `delta`, or a whole `message`, of the OpenAI protocol."""
        # Most deltas hold only text.
        if len(delta) > 1 or "content" not in delta:
            self._add_all_but_content(delta)
        if text := delta.get("content"):
            if not isinstance(text, str):
                text, thoughts = split_content(text)
                self.think(thoughts)
            self.size += len(text)
            self._count_bytes(text)
            if visible := self._filter.feed(text):
                self._unsent.append(visible)
                if not self.shown:
                    self.flush()

    def _add_all_but_content(self, delta: Mapping[str, Any]) -> None:
        if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
            name = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
            if isinstance(reasoning, str):
                self._reasoning_field = name
                self.think(reasoning)
            else:
                self.size += provider_fields.gather(self.fields, {name: reasoning})
        if delta.get("refusal"):
            self.finish_reason = "content_filter"
        for fragment in delta.get("tool_calls") or ():
            self._add_call(fragment)
        if not provider_fields.IN_DELTA.issuperset(delta):
            self.size += provider_fields.gather(
                self.fields, provider_fields.own_fields(delta, provider_fields.IN_DELTA)
            )

    def think(self, thoughts: str) -> None:
        if thoughts:
            self.size += len(thoughts)
            self._count_bytes(thoughts)
            self._reasoning.append(thoughts)
            self.expect_no_raw_thoughts()

    def expect_no_raw_thoughts(self) -> None:
        """The server keeps thoughts apart, so text need not wait for a closing tag."""
        self._filter.may_be_open = False

    def note_progress(self) -> None:
        """Something came that is added later, so the stream has not stalled."""
        self.size += 1

    def _add_call(self, fragment: Mapping[str, Any]) -> None:
        """Fragments join by index. Some servers give none, or one for all, but a new id."""
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), fragment.get("id"), function.get("name")
        call = self._call_at.get(index)
        if not name and (call is None or (call_id and call_id != call.id)):
            call = self._call_meant(call_id, index) or call
        if call and call_id and not call.name:
            call.id = call_id
        if call is None or (name and (call_id != call.id if call_id else index is None)):
            call = self._call_at[index] = _Call(id=call_id or f"call_{uuid.uuid4().hex[:24]}")
            self._calls.append(call)
        call.name = call.name or name or ""
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.arguments += arguments
        self._count_bytes(arguments)
        self.size += (
            len(arguments)
            + 1
            + provider_fields.gather(call.fields, provider_fields.own_call_fields(fragment))
        )

    def _call_meant(self, call_id: str | None, index: int | None) -> _Call | None:
        """A late fragment, such as a signature, may give only its call's id, or nothing."""
        if call_id:
            return next((call for call in reversed(self._calls) if call.id == call_id), None)
        return self._calls[-1] if self._calls and None in (index, *self._call_at) else None

    def end_without_reason(self, cap: int | None, need_no_arguments: Container[str]) -> None:
        """The reply is over, and the server does not say whether it cut it short."""
        is_at_cap = cap and self.usage and self.usage["output_tokens"] >= cap
        self.finish_reason = "length" if is_at_cap else "stop"
        for call in self._calls:
            if not call.arguments.strip() and call.name not in need_no_arguments:
                # Left empty, they would be read as {} and the call would run.
                call.arguments = "{"

    def count(self, read: int | None, written: int | None, read_details: Any = None) -> None:
        read, written = read or 0, written or 0
        self.usage = {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
        }
        if cached := (read_details or {}).get("cached_tokens"):
            self.usage["input_token_details"] = {"cache_read": cached}

    def flush(self) -> None:
        """Show, as one frame, the text that came since the last one."""
        if self.size > self._size_at_flush:
            self._size_at_flush = self.size
            self._on_progress()
        if self.size > MAX_REPLY_CHARACTERS:
            raise UnusableOutputError.of(
                "model.ran_on", "The model's reply ran on far past its token cap."
            )
        if self._show and self._unsent:
            text = "".join(self._unsent)
            if self.calls_in_text and not self.shown and prompted_tools.may_be_call(text):
                self._unsent = [text]
            else:
                self.shown, self._unsent = True, []
                self._show(text)

    def finish(self, model: str) -> AIMessageChunk:
        """The last chunk, which holds whatever was not shown."""
        match self.finish_reason:
            case "" | "error" | "abort":
                raise faults.ended_early()
            case "content_filter":
                raise faults.filtered()
            case "insufficient_system_resource":
                raise ModelUnavailableError.of(
                    "model.no_capacity", "The model provider ran out of capacity. Try again."
                )
        text = "".join(self._unsent) + self._filter.flush()
        if self.calls_in_text and not self.shown:
            for name, arguments in prompted_tools.parse(text):
                self._add_call({"function": {"name": name, "arguments": arguments}})
                text = ""
        calls = [] if self.finish_reason == "length" else self._calls
        return AIMessageChunk(
            content=text,
            tool_call_chunks=[
                whole_call(call.name, call.arguments, call.id, index)
                for index, call in enumerate(calls)
            ],
            additional_kwargs=self._additional_kwargs(),
            response_metadata={"finish_reason": self.finish_reason, "model_name": model},
            usage_metadata=self.usage,
            chunk_position="last",
        )

    def _additional_kwargs(self) -> dict[str, Any]:
        reasoning = "".join(self._reasoning)
        kept: dict[str, Any] = {"reasoning_content": reasoning} if reasoning else {}
        fields = self.fields | ({self._reasoning_field: reasoning} if self._reasoning_field else {})
        has_fields = fields or any(call.fields for call in self._calls)
        if has_fields and self.origin and self.finish_reason != "length":
            calls = [
                provider_fields.CallFields(c.id, _is_object(c.arguments), c.fields)
                for c in self._calls
            ]
            kept[provider_fields.KEY] = [provider_fields.KeptFields.of(self.origin, fields, calls)]
        return kept


def _is_object(arguments: str) -> bool:
    try:
        return isinstance(json.loads(arguments.strip() or "{}", strict=False), dict)
    except (ValueError, RecursionError):
        return False


def whole_call(name: str | None, arguments: str, id: str | None, index: int) -> ToolCallChunk:
    """LangChain completes broken JSON into a valid call. Quoted, it is an invalid call instead."""
    arguments = arguments.strip() or "{}"
    try:
        json.loads(arguments, strict=False)
    except (ValueError, RecursionError):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return tool_call_chunk(name=name, args=arguments, id=id, index=index)


_TEXT = {None, "text", "output_text"}
_THOUGHT = {"thinking", "reasoning", "reasoning_text", "reasoning_content", "thought"}
_HOLDS_WORDS = ("text", "thinking", "reasoning", "summary", "content")


def split_content(content: Any) -> tuple[str, str]:
    """The text and the thoughts in a list of typed parts. Images and the like are left out."""
    text, thoughts = [], []
    for part in [content] if isinstance(content, dict) else content:
        if isinstance(part, str):
            text.append(part)
        elif part.get("type") in _THOUGHT or part.get("thought"):
            thoughts.append(_words_in(part))
        elif part.get("type") in _TEXT:
            text.append(_words_in(part.get("text")))
    return "".join(text), "".join(thoughts)


def _words_in(value: Any) -> str:
    if isinstance(value, list):
        return "".join(map(_words_in, value))
    if isinstance(value, dict):
        return _words_in(next(filter(None, map(value.get, _HOLDS_WORDS)), ""))
    return value if isinstance(value, str) else ""
