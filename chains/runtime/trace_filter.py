"""What LangSmith is sent: a model's calls whole, and of any other run only its name and times.

The filter stands in for the tracer's client, so it is the last thing before the network. Other
callbacks never meet it, and tracers that a tool's graph or `@traceable` make further in inherit it.
"""

import re
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import (
    get_async_callback_manager_for_config,
    var_child_runnable_config,
)
from langchain_core.tracers.context import _tracing_v2_is_enabled
from langchain_core.tracers.langchain import LangChainTracer

from chains.runtime.tracing import code_of

if TYPE_CHECKING:
    from langsmith import Client

_OF_ANY_RUN = (
    *("name", "run_type", "tags", "start_time", "end_time", "status"),
    *("id", "run_id", "parent_run_id", "trace_id", "dotted_order", "reference_example_id"),
    *("session_id", "session_name", "project_name", "address", "_replica_auths"),
)
_OF_A_MODEL_CALL = ("inputs", "outputs", "events", "extra", "serialized")
# An error's code or class, which its text and its stack trace follow.
_ERROR_NAME = re.compile(r"\w+")


def filtered(config: RunnableConfig | None) -> RunnableConfig | None:
    """The config, with its LangSmith tracer behind the filter, however that was turned on."""
    given = (config or {}).get("callbacks")
    if given is None:
        given = (var_child_runnable_config.get() or {}).get("callbacks")
    if isinstance(given, BaseCallbackManager):
        given = [*given.handlers, *given.inheritable_handlers]
    tracers = [each for each in given or () if isinstance(each, LangChainTracer)]
    if not (any(map(_is_unfiltered, tracers)) if tracers else _tracing_v2_is_enabled()):
        return config
    config = ensure_config(config)
    manager = get_async_callback_manager_for_config(config)
    # Each list may have a copy of its own.
    lists = manager.handlers, manager.inheritable_handlers
    twins = {id(each): _behind_filter(each) for listed in lists for each in listed}
    for listed in lists:
        listed[:] = [twins[id(each)] for each in listed]
    return {**config, "callbacks": manager}


def _is_unfiltered(tracer: LangChainTracer) -> bool:
    return not isinstance(tracer.client, _FilteringClient)


def _behind_filter(handler: BaseCallbackHandler) -> BaseCallbackHandler:
    """A copy, since the original goes on tracing the program's own runs."""
    if not isinstance(handler, LangChainTracer) or not _is_unfiltered(handler):
        return handler
    twin = handler.copy_with_metadata_defaults()
    vars(twin).update(
        client=_FilteringClient(handler.client),
        _get_stacktrace=code_of,
        # The original's `get_run_url` reads what this keeps.
        _persist_run=handler._persist_run,
    )
    return twin


class _FilteringClient:
    def __init__(self, client: "Client") -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def create_run(self, **run: Any) -> None:
        self._client.create_run(**{"inputs": {}, **_sendable(run)})

    def update_run(self, **run: Any) -> None:
        self._client.update_run(**_sendable(run))


def _sendable(run: dict[str, Any]) -> dict[str, Any]:
    extra = run.get("extra") or {}
    sent = {name: run[name] for name in _OF_ANY_RUN if name in run}
    # Like tags, metadata is how a program labels its runs.
    sent["extra"] = {name: extra[name] for name in ("metadata", "runtime") if name in extra}
    if run.get("run_type") == "llm":
        sent |= {name: run[name] for name in _OF_A_MODEL_CALL if name in run}
    if error := run.get("error"):
        # The outputs of a call that failed hold the provider's error.
        name = _ERROR_NAME.match(error)
        sent |= {"error": name[0] if name else "error", "outputs": None}
    return sent
