"""Streams that end with a true error, stop when their reader does, and stay linear in size."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from typing import Any

import anyio
import orjson
from langchain_core.runnables import Runnable, RunnableBinding, RunnableConfig
from langserve.callbacks import AsyncEventAggregatorCallback
from sse_starlette.sse import AppStatus, EventSourceResponse
from starlette.types import Scope

from app.http.errors import failure_of
from chains.base import add_up

STALLED_READER_TIMEOUT = 60
LOG_CHUNK_GROWTH = 1 / 8

# Otherwise sse-starlette ends every stream at SIGTERM; uvicorn's deadline does that instead.
AppStatus.enable_automatic_graceful_drain = False


def report_errors_in(response: EventSourceResponse, scope: Scope) -> None:
    response.body_iterator = _with_true_errors(response.body_iterator, scope)
    response.send_timeout = STALLED_READER_TIMEOUT


async def _with_true_errors(events: Any, scope: Scope) -> AsyncGenerator[dict[str, str], None]:
    try:
        async for event in events:
            # LangServe sends a generic error event and then raises the real error.
            if event["event"] != "error":
                yield event
    except Exception as error:
        failure = failure_of(error)
        scope["error_code"] = failure.code
        yield {"event": "error", "data": orjson.dumps(failure.as_json("message")).decode()}
    except GeneratorExit:
        # LangServe's generators ignore being closed, but do stop when cancelled as they wait.
        with anyio.CancelScope() as cancelled, suppress(Exception):
            cancelled.cancel()
            async for _ in events:
                pass
        raise


class LeanStreams(RunnableBinding[Any, Any]):  # type: ignore[no-redef]
    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        """/stream adds a callback that it never reads, which would be fed every token."""
        if config and isinstance(callbacks := config.get("callbacks"), list):
            read = [
                each for each in callbacks if not isinstance(each, AsyncEventAggregatorCallback)
            ]
            config = {**config, "callbacks": read}
        return super().astream(input, config, **kwargs)

    def astream_log(self, *args: Any, **kwargs: Any) -> Any:
        """/stream_log resends the whole output with each chunk, so here its chunks grow with it."""
        return Runnable.astream_log(_GrowingChunks(bound=self), *args, **kwargs)


class _GrowingChunks(RunnableBinding[Any, Any]):  # type: ignore[no-redef]
    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        held: list[Any] = []
        sent = total = 0
        async for chunk in super().astream(input, config, **kwargs):
            text = _text_in(chunk)
            if held and (text is None or type(chunk) is not type(held[0])):
                yield type(held[0])(add_up(held))
                held, sent = [], total
            if text is None:
                yield chunk
                continue
            held.append(chunk)
            total += len(text)
            if total - sent >= sent * LOG_CHUNK_GROWTH:
                yield type(chunk)(add_up(held))
                held, sent = [], total
        if held:
            yield type(held[0])(add_up(held))


def _text_in(chunk: object) -> str | None:
    if isinstance(chunk, dict) and chunk.keys() == {"answer"}:
        chunk = chunk["answer"]
    return chunk if isinstance(chunk, str) else None
