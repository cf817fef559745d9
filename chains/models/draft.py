"""One reply while it arrives."""

import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessageChunk
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import ToolCallChunk, tool_call_chunk

from chains.errors import ModelUnavailableError, UnusableOutputError
from chains.models import faults, prompted_tools
from chains.models.thinking import ThinkFilter

MAX_REPLY_CHARACTERS = 4_000_000


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: str = ""


class Draft:
    """Text goes to `show` as it comes. The rest waits for the end, so half a call never leaves.

    `show` is None when the caller wants the reply whole. `on_progress` hears of anything new.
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
        self.usage: UsageMetadata | None = None
        self._show = show
        self._on_progress = on_progress
        self._filter = ThinkFilter(may_be_open=may_open_in_thought or not self.streaming)
        self._unsent: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._size = self._size_at_flush = 0

    def add(self, delta: Mapping[str, Any]) -> None:
        """Take a `delta`, or a whole `message`, of the OpenAI protocol."""
        if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
            self._size += len(reasoning)
            self._reasoning.append(reasoning)
            self._filter.may_be_open = False
        if text := delta.get("content"):
            self._size += len(text)
            if visible := self._filter.feed(text):
                self._unsent.append(visible)
                if not self.shown:
                    self.flush()
        if delta.get("refusal"):
            self.finish_reason = "content_filter"
        for fragment in delta.get("tool_calls") or ():
            self._add_call(fragment)

    def _add_call(self, fragment: Mapping[str, Any]) -> None:
        """Fragments join by index. Some servers give none, or one for all, but a new id."""
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), fragment.get("id"), function.get("name")
        call = self._call_at.get(index)
        if call is None or (name and (call_id != call.id if call_id else index is None)):
            call = self._call_at[index] = _Call(id=call_id or f"call_{uuid.uuid4().hex[:24]}")
            self._calls.append(call)
        call.name = call.name or name or ""
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.arguments += arguments
        self._size += len(arguments) + 1

    def count(self, usage: Mapping[str, Any]) -> None:
        read, written = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        self.usage = {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
        }
        if cached := (usage.get("prompt_tokens_details") or {}).get("cached_tokens"):
            self.usage["input_token_details"] = {"cache_read": cached}

    def flush(self) -> None:
        """Show, as one frame, the text that came since the last one."""
        if self._size > self._size_at_flush:
            self._size_at_flush = self._size
            self._on_progress()
        if self._size > MAX_REPLY_CHARACTERS:
            raise UnusableOutputError("The model's reply ran on far past its token cap.")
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
                raise ModelUnavailableError("The model provider ran out of capacity. Try again.")
        text = "".join(self._unsent) + self._filter.flush()
        if self.calls_in_text and not self.shown:
            for name, arguments in prompted_tools.parse(text):
                self._add_call({"function": {"name": name, "arguments": arguments}})
                text = ""
        calls = [] if self.finish_reason == "length" else self._calls
        reasoning = "".join(self._reasoning)
        return AIMessageChunk(
            content=text,
            tool_call_chunks=[
                whole_call(call.name, call.arguments, call.id, index)
                for index, call in enumerate(calls)
            ],
            additional_kwargs={"reasoning_content": reasoning} if reasoning else {},
            response_metadata={"finish_reason": self.finish_reason, "model_name": model},
            usage_metadata=self.usage,
            chunk_position="last",
        )


def whole_call(name: str | None, arguments: str, id: str | None, index: int) -> ToolCallChunk:
    """LangChain completes broken JSON into a valid call. Quoted, it is an invalid call instead."""
    arguments = arguments.strip() or "{}"
    try:
        json.loads(arguments, strict=False)
    except (ValueError, RecursionError):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return tool_call_chunk(name=name, args=arguments, id=id, index=index)
