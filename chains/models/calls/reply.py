"""One model call, read the same way whatever the model."""

from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from typing import Any, Self, cast

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    InvalidToolCall,
    ToolCall,
    message_chunk_to_message,
)
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import Runnable, RunnableConfig

from chains.models.calls import faults, own_models
from chains.models.calls.base_model import ManagedModel
from chains.models.calls.thinking import ThinkFilter
from chains.models.options import DEFAULT_TIMEOUT
from chains.models.traits import unbound
from chains.runtime.schemas import Usage
from chains.runtime.trace_filter import filtered

_REASON_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
_CUT_OFF = {"length", "max_tokens", "incomplete"}


class Reply:
    """Iterate for the visible text as it comes, or `await reply.read()` for all of it at once.

    Afterwards `message` is the turn to append to the conversation. Each of its `tool_calls` and
    `invalid_tool_calls` needs a ToolMessage; a reply that was `cut_off` has neither.
    `timeout` is for a model that AskServe did not create.
    """

    def __init__(
        self,
        model: Runnable[LanguageModelInput, Any],
        messages: Sequence[BaseMessage],
        config: RunnableConfig | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        self._model = model
        self._messages = messages
        self._config = filtered(config)
        self._timeout = timeout
        self._message: AIMessage | None = None
        self.text = ""
        self.cut_off = False

    @property
    def message(self) -> AIMessage:
        return self._message or AIMessage(self.text)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return self.message.tool_calls

    @property
    def invalid_tool_calls(self) -> list[InvalidToolCall]:
        return self.message.invalid_tool_calls

    def __aiter__(self) -> AsyncGenerator[str, None]:
        return self._run(streaming=True)

    async def read(self) -> Self:
        async for _ in self._run(streaming=False):
            pass
        return self

    async def _run(self, *, streaming: bool) -> AsyncGenerator[str, None]:
        if self._message is not None:
            return
        if not isinstance(unbound(self._model), ManagedModel):
            async with aclosing(self._run_own_model(streaming)) as texts:
                async for text in texts:
                    yield text
        elif streaming:
            # The last chunk of a managed model holds everything but the text before it.
            parts = []
            stream = self._model.astream(self._messages, self._config, lean=True)
            async with aclosing(cast(AsyncGenerator[Any, None], stream)) as chunks:
                async for chunk in chunks:
                    if chunk.content:
                        parts.append(chunk.content)
                        yield chunk.content
            self._finish(chunk, "".join(parts))
        else:
            message = await self._model.ainvoke(self._messages, self._config, lean=True)
            self._finish(message, message.content)

    async def _run_own_model(self, streaming: bool) -> AsyncGenerator[str, None]:
        thoughts = ThinkFilter(may_be_open=not streaming)
        received: list[Any] = []
        parts = []
        stream = own_models.chunks_of(
            self._model, self._messages, self._config, streaming=streaming, seconds=self._timeout
        )
        async with aclosing(stream) as chunks:
            async for chunk in chunks:
                received.append(chunk)
                if text := thoughts.feed(str(chunk.text)):
                    parts.append(text)
                    yield text
        if not received:
            raise faults.ended_early()
        whole = add_ai_message_chunks(*received) if len(received) > 1 else received[0]
        rest = thoughts.flush()
        self._finish(own_models.check_ending(whole), "".join(parts) + rest)
        if rest:
            yield rest

    def _finish(self, message: AIMessage, text: str) -> None:
        if isinstance(message, AIMessageChunk):
            message = cast(AIMessage, message_chunk_to_message(message))
        reasons = {str(message.response_metadata.get(key)).lower() for key in _REASON_KEYS}
        self.text = text
        self.cut_off = bool(reasons & _CUT_OFF)
        # Content in blocks may hold signed thoughts, which their provider wants back unchanged.
        changes: dict[str, Any] = {"content": text} if isinstance(message.content, str) else {}
        if self.cut_off:
            changes = {"content": text, "additional_kwargs": {}}
            changes |= {"tool_calls": [], "invalid_tool_calls": []}
        self._message = message.model_copy(update=changes)


def total_usage(replies: Iterable[Reply | AIMessage]) -> Usage:
    counts = [(r.message if isinstance(r, Reply) else r).usage_metadata for r in replies]
    read = sum(count["input_tokens"] for count in counts if count)
    written = sum(count["output_tokens"] for count in counts if count)
    return Usage(
        model_calls=len(counts),
        input_tokens=read,
        output_tokens=written,
        total_tokens=read + written,
    )
