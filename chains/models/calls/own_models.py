"""Holds a user's own chat model to the rules that AskServe's models keep by themselves."""

import asyncio
import logging
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from typing import Any

from langchain_core.exceptions import ContextOverflowError, IncompleteStreamError
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from pydantic import SecretStr

from chains.errors import AskServeError, ModelError, ModelTimeoutError, ModelUnavailableError
from chains.models.calls import faults
from chains.models.calls.partial_reply import whole_call
from chains.models.traits import innermost
from chains.notices import Notice
from chains.runtime.blocking import called_synchronously

logger = logging.getLogger("askserve.models")


async def chunks_of(
    model: Runnable[LanguageModelInput, Any],
    messages: Sequence[BaseMessage],
    config: RunnableConfig | None,
    *,
    streaming: bool,
    seconds: float,
) -> AsyncGenerator[AIMessage, None]:
    """The model's chunks, or its one whole message, within a deadline."""
    deadline = asyncio.get_running_loop().time() + seconds
    chunks = _ask(model, messages, config, streaming)
    while True:
        try:
            async with asyncio.timeout_at(deadline) as timer:
                chunk = await anext(chunks, None)
        except AskServeError:
            raise
        except Exception as error:
            if timer.expired():
                raise ModelTimeoutError(
                    Notice(
                        "model.own_timed_out",
                        "The model did not finish within {seconds:g} s.",
                        seconds=seconds,
                    )
                ) from None
            raise _convert(error, _secrets_of(model)) from error
        if chunk is None:
            return
        yield chunk


async def _ask(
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
    values = vars(innermost(model)).values()
    return [value.get_secret_value() for value in values if isinstance(value, SecretStr)]


def _convert(error: Exception, secrets: list[str]) -> AskServeError:
    if isinstance(error, ContextOverflowError):
        return faults.too_long()
    if isinstance(error, IncompleteStreamError):
        return faults.ended_early()
    # An error can be the SDK's only if the SDK is loaded, and loading it takes a second.
    openai = sys.modules.get("openai")
    if isinstance(error, TimeoutError) or (openai and isinstance(error, openai.APITimeoutError)):
        return ModelTimeoutError(
            Notice(
                "model.own_timeout", "The model did not reply within its own timeout. Try again."
            )
        )
    if isinstance(error, ConnectionError) or (
        openai and isinstance(error, openai.APIConnectionError)
    ):
        return ModelUnavailableError(
            Notice(
                "model.own_unreachable",
                "Cannot reach the model. Check its address and the network.",
            )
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
        faults.suggest_a_wait(converted)
        return converted
    logger.error("The model raised %s: %s", type(error).__name__, faults.quote(str(error), secrets))
    return ModelError(
        Notice(
            "model.own_failed",
            "The model failed with {kind}. The log has its message.",
            kind=type(error).__name__,
        )
    )


def check_ending(message: AIMessage) -> AIMessage:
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
