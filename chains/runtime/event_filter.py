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


def without_model_text(config: RunnableConfig) -> RunnableConfig:
    """For the config that a chain's `run` is given."""
    manager = config.get("callbacks")
    if not isinstance(manager, BaseCallbackManager):
        return config
    twins = {id(each): _muted(each) for each in manager.handlers if isinstance(each, _RELAYS)}
    if not twins:
        return config
    manager = manager.copy()
    for listed in (manager.handlers, manager.inheritable_handlers):
        listed[:] = [twins.get(id(each), each) for each in listed]
    return {**config, "callbacks": manager}


def _muted(relay: BaseCallbackHandler) -> BaseCallbackHandler:
    """A copy that writes to the same stream, since a program's other runs keep their text."""

    async def on_token(*args: Any, **kwargs: Any) -> None:
        pass

    async def on_end(response: LLMResult, **kwargs: Any) -> None:
        generations = [list(map(_without_text, each)) for each in response.generations]
        # One relay is asynchronous, and the other is not.
        if isawaitable(ending := relay.on_llm_end(LLMResult(generations=generations), **kwargs)):
            await ending

    # Asked for a copy, a relay gives itself.
    twin = object.__new__(type(relay))
    vars(twin).update(vars(relay), on_llm_new_token=on_token, on_llm_end=on_end)
    return twin


def _without_text(generation: Generation) -> Generation:
    if not (isinstance(generation, ChatGeneration) and isinstance(generation.message, AIMessage)):
        return Generation(text="")
    kept = {"id", "tool_calls", "usage_metadata", "response_metadata"}
    return ChatGeneration(message=AIMessage("", **generation.message.model_dump(include=kept)))
