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
from app.http.middleware.delivery import make_room
from app.http.notices import with_notices
from app.http.routes.runnables.invoking import LargeOutput
from app.http.routes.runnables.serialization import Unwritten, to_json
from chains.base import Chain, add_up
from chains.large_json import Sealed, encode, is_large

LOG_CHUNK_GROWTH = 1 / 8

# Otherwise sse-starlette ends every stream at SIGTERM; uvicorn's deadline does that instead.
AppStatus.enable_automatic_graceful_drain = False


def report_errors_in(response: EventSourceResponse, scope: Scope) -> None:
    response.body_iterator = _with_true_errors(response.body_iterator, scope)


async def _with_true_errors(events: Any, scope: Scope) -> AsyncGenerator[Any, None]:
    try:
        async for event in events:
            if isinstance(data := event.get("data"), Unwritten):
                frame = b"event: data\r\ndata: %b\r\n\r\n" % await encode(data.value, to_json)
                make_room(scope, len(frame))
                yield frame
            # LangServe sends a generic error event and then raises the real error.
            elif event["event"] != "error":
                yield event
    except Exception as error:
        failure = failure_of(error)
        scope["error_code"] = failure.code
        yield {"event": "error", "data": orjson.dumps(failure.as_json("message")).decode()}
    finally:
        # LangServe's generators ignore being closed, but do stop when cancelled as they wait.
        with anyio.CancelScope() as cancelled, suppress(Exception):
            cancelled.cancel()
            async for _ in events:
                pass


class LeanStreams(RunnableBinding[Any, Any]):  # type: ignore[no-redef]
    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        """Only our own chains are known to need none of LangServe's checks on an output."""
        run_id = (config or {}).get("run_id")
        output = await super().ainvoke(input, config, **kwargs)
        # Those checks would also drop `notices`, which is in no output's schema.
        if isinstance(self.bound, Chain) and (
            is_large(output) or with_notices(output) is not output
        ):
            raise LargeOutput(output, run_id)
        return output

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
        chunks = _GrowingChunks(bound=self, seals_tables=isinstance(self.bound, Chain))
        return Runnable.astream_log(chunks, *args, **kwargs)


class _GrowingChunks(RunnableBinding[Any, Any]):  # type: ignore[no-redef]
    seals_tables: bool = False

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
                yield _sealed(chunk) if self.seals_tables else chunk
                continue
            held.append(chunk)
            total += len(text)
            if total - sent >= sent * LOG_CHUNK_GROWTH:
                yield type(chunk)(add_up(held))
                held, sent = [], total
        if held:
            yield type(held[0])(add_up(held))


def _sealed(value: Any) -> Any:
    """The log copies each chunk, and compares all that came before it. A table comes once."""
    if isinstance(value, list):
        return [_sealed(item) for item in value]
    if isinstance(value, dict):
        return type(value)(
            {
                key: Sealed(item) if key in ("columns", "rows") else _sealed(item)
                for key, item in value.items()
            }
        )
    return value


def _text_in(chunk: object) -> str | None:
    if isinstance(chunk, dict) and chunk.keys() == {"answer"}:
        chunk = chunk["answer"]
    return chunk if isinstance(chunk, str) else None
