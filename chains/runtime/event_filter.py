"""Keeps a model's unchecked text out of `astream_events` and `astream_log`.

Clients display what those streams relay, so a sentence that a chain withholds must not be in them.
Prompts, tool calls and usage stay, and other callbacks still get everything.
"""

from inspect import isawaitable
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, Generation, LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.event_stream import _AstreamEventsCallbackHandler
from langchain_core.tracers.log_stream import LogStreamCallbackHandler

_RELAYS = (_AstreamEventsCallbackHandler, LogStreamCallbackHandler)
# Every run within the chain inherits it. A program's other runs keep their text.
_UNCHECKED = "askserve:unchecked"


def hide_model_text(config: RunnableConfig) -> None:
    """Changes the callbacks in place, since LangChain also hands them on in a context variable."""
    manager = config.get("callbacks")
    if not isinstance(manager, BaseCallbackManager):
        return
    for relay in manager.handlers:
        if isinstance(relay, _RELAYS):
            manager.add_tags([_UNCHECKED])
            # A relay serves one stream, in which several chains may run.
            if "on_llm_end" not in vars(relay):
                _filter(relay)


def _filter(relay: BaseCallbackHandler) -> None:
    send_token, send_end = relay.on_llm_new_token, relay.on_llm_end

    async def on_token(*args: Any, tags: list[str], **kwargs: Any) -> None:
        if _UNCHECKED not in tags:
            await _sent(send_token(*args, tags=tags, **kwargs))

    async def on_end(response: LLMResult, *, tags: list[str], **kwargs: Any) -> None:
        if _UNCHECKED in tags:
            generations = [list(map(_without_text, each)) for each in response.generations]
            response = LLMResult(generations=generations)
        await _sent(send_end(response, tags=tags, **kwargs))

    vars(relay).update(on_llm_new_token=on_token, on_llm_end=on_end)


async def _sent(outcome: object) -> None:
    """One relay is asynchronous, and the other is not."""
    if isawaitable(outcome):
        await outcome


def _without_text(generation: Generation) -> Generation:
    if not (isinstance(generation, ChatGeneration) and isinstance(generation.message, AIMessage)):
        return Generation(text="")
    kept = {"id", "tool_calls", "usage_metadata", "response_metadata"}
    return ChatGeneration(message=AIMessage("", **generation.message.model_dump(include=kept)))
