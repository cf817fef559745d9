"""How a chain uses any LangChain chat model: its traits, and one call read in one way."""

import asyncio
import logging
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Sequence
from contextlib import aclosing
from typing import Any, Self, TypeVar, cast

from langchain_core.exceptions import ContextOverflowError, IncompleteStreamError
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    InvalidToolCall,
    ToolCall,
    message_chunk_to_message,
)
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.configurable import DynamicRunnable
from pydantic import SecretStr

from chains.errors import AskServeError, ModelError, ModelTimeoutError, ModelUnavailableError
from chains.models.calls import faults
from chains.models.calls.base_model import ManagedModel
from chains.models.calls.partial_reply import ThinkFilter, whole_call
from chains.models.options import DEFAULT_TIMEOUT, ModelTraits
from chains.runtime.blocking import called_synchronously
from chains.runtime.schemas import Usage
from chains.runtime.trace_filter import filtered
from chains.text.personal_data import Masker

_REASON_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
_CUT_OFF = {"length", "max_tokens", "incomplete"}

MessageT = TypeVar("MessageT", bound=BaseMessage)
logger = logging.getLogger("askserve.models")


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
        if not isinstance(_unbound(self._model), ManagedModel):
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
        stream = _own_chunks(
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
        self._finish(_check_ending(whole), "".join(parts) + rest)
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


def _unbound(model: Runnable[Any, Any]) -> Runnable[Any, Any]:
    while isinstance(model, RunnableBindingBase):
        model = model.bound
    return model


def _innermost(model: Runnable[Any, Any]) -> Runnable[Any, Any]:
    match model := _unbound(model):
        case RunnableWithFallbacks():
            return _innermost(model.runnable)
        case DynamicRunnable():
            return _innermost(model.default)
    return model


def traits_of(model: Runnable[Any, Any]) -> ModelTraits:
    if isinstance(model := _innermost(model), ManagedModel):
        return model.traits
    profile = getattr(model, "profile", None) or {}
    name = getattr(model, "model_name", None) or getattr(model, "model", None)
    binds_tools = getattr(type(model), "bind_tools", None) not in (None, BaseChatModel.bind_tools)
    return ModelTraits(
        name=name if isinstance(name, str) else type(model).__name__,
        tool_calling=binds_tools and profile.get("tool_calling", True),
        context_tokens=profile.get("max_input_tokens"),
    )


async def _own_chunks(
    model: Runnable[LanguageModelInput, Any],
    messages: Sequence[BaseMessage],
    config: RunnableConfig | None,
    *,
    streaming: bool,
    seconds: float,
) -> AsyncGenerator[AIMessage, None]:
    """The chunks of a user's own model, or its one whole message, with our deadline and errors."""
    deadline = asyncio.get_running_loop().time() + seconds
    chunks = _ask_own(model, messages, config, streaming)
    while True:
        try:
            async with asyncio.timeout_at(deadline) as timer:
                chunk = await anext(chunks, None)
        except AskServeError:
            raise
        except Exception as error:
            if timer.expired():
                raise ModelTimeoutError.of(
                    "model.own_timed_out",
                    "The model did not finish within {seconds:g} s.",
                    seconds=seconds,
                ) from None
            raise _convert(error, _secrets_of(model)) from error
        if chunk is None:
            return
        yield chunk


async def _ask_own(
    model: Runnable[LanguageModelInput, Any],
    messages: Sequence[BaseMessage],
    config: RunnableConfig | None,
    streaming: bool,
) -> AsyncIterator[AIMessage]:
    match called_synchronously.get(), streaming:
        case False, False:
            yield await model.ainvoke(messages, config)
        case False, True:
            async for chunk in model.astream(messages, config):
                yield chunk
        case True, False:
            yield await asyncio.to_thread(model.invoke, messages, config)
        case True, True:
            chunks: Iterator[Any] = model.stream(messages, config)
            while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
                yield chunk


def _secrets_of(model: Runnable[Any, Any]) -> list[str]:
    values = vars(_innermost(model)).values()
    return [value.get_secret_value() for value in values if isinstance(value, SecretStr)]


def _convert(error: Exception, secrets: list[str]) -> AskServeError:
    if isinstance(error, ContextOverflowError):
        return faults.too_long()
    if isinstance(error, IncompleteStreamError):
        return faults.ended_early()
    # An error can be the SDK's only if the SDK is loaded, and loading it takes a second.
    openai = sys.modules.get("openai")
    if isinstance(error, TimeoutError) or (openai and isinstance(error, openai.APITimeoutError)):
        return ModelTimeoutError.of(
            "model.own_timeout", "The model did not reply within its own timeout. Try again."
        )
    if isinstance(error, ConnectionError) or (
        openai and isinstance(error, openai.APIConnectionError)
    ):
        return ModelUnavailableError.of(
            "model.own_unreachable", "Cannot reach the model. Check its address and the network."
        )
    status = getattr(error, "status_code", None)
    if isinstance(status, int) or (openai and isinstance(error, openai.APIError)):
        headers = getattr(getattr(error, "response", None), "headers", {})
        converted = faults.provider_error(
            status,
            getattr(error, "body", None) or "",
            retry_after=faults.retry_after_in(headers),
            secrets=secrets,
        )
        faults.ensure_retry_after(converted)
        return converted
    logger.error("The model raised %s: %s", type(error).__name__, faults.quote(str(error), secrets))
    return ModelError.of(
        "model.own_failed",
        "The model failed with {kind}. The log has its message.",
        kind=type(error).__name__,
    )


def _check_ending(message: AIMessage) -> AIMessage:
    """Refuse a stream that broke off or was filtered, and undo the repair of broken arguments."""
    metadata = message.response_metadata
    if metadata.get("finish_reason") == "content_filter":
        raise faults.filtered()
    if not isinstance(message, AIMessageChunk):
        return message
    # Other models may never give a finish reason, so only here does its absence mean anything.
    if metadata.get("model_provider") == "openai" and not {"finish_reason", "status"} & {*metadata}:
        raise faults.ended_early()
    calls = [
        whole_call(call["name"], call["args"] or "", call["id"], index)
        for index, call in enumerate(message.tool_call_chunks)
    ]
    return AIMessageChunk(**{**dict(message), "tool_call_chunks": calls})


def masked(messages: Sequence[MessageT], masker: Masker) -> list[MessageT]:
    """Without personal data. The model's own tool calls hold only placeholders already."""
    return [
        message
        if (text := masker.mask(message.text)) == message.text
        else message.model_copy(update={"content": text})
        for message in messages
    ]
