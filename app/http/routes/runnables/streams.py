"""Spares a Runnable the work of LangServe's that grows with each chunk or with the output."""

from collections.abc import AsyncIterator
from typing import Any

from langchain_core.runnables import Runnable, RunnableBinding, RunnableConfig
from langserve.callbacks import AsyncEventAggregatorCallback

from app.http.notices import with_notices
from app.http.routes.runnables.serialization import LargeOutput
from chains.runtime.base import Chain, add_up
from chains.runtime.large_json import Sealed, is_large
from chains.runtime.trace_filter import filtered

LOG_CHUNK_GROWTH = 1 / 8


class LeanStreams(RunnableBinding[Any, Any]):  # type: ignore[no-redef]
    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        """Only our own chains are known to need none of LangServe's checks on an output."""
        run_id = (config or {}).get("run_id")
        output = await super().ainvoke(input, _without_aggregator(config), **kwargs)
        # Those checks would also drop `notices`, which is in no output's schema.
        if isinstance(self.bound, Chain) and (
            is_large(output) or with_notices(output) is not output
        ):
            raise LargeOutput(output, run_id)
        return output

    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return super().astream(input, _without_aggregator(config), **kwargs)

    def astream_log(self, *args: Any, **kwargs: Any) -> Any:
        """/stream_log resends the whole output with each chunk, so here its chunks grow with it."""
        chunks = _GrowingChunks(bound=self, seals_tables=isinstance(self.bound, Chain))
        return Runnable.astream_log(chunks, *args, **kwargs)

    def _merge_configs(self, *configs: RunnableConfig | None) -> RunnableConfig:
        """Every endpoint comes this way. A mounted Runnable may pass our chains' rows along."""
        return filtered(super()._merge_configs(*configs)) or {}


def _without_aggregator(config: RunnableConfig | None) -> RunnableConfig | None:
    """LangServe adds a callback that it never reads here, which would be fed every token."""
    if config and isinstance(callbacks := config.get("callbacks"), list):
        read = [each for each in callbacks if not isinstance(each, AsyncEventAggregatorCallback)]
        return {**config, "callbacks": read}
    return config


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
    if isinstance(chunk, dict) and chunk.keys() <= {"answer", "claims"}:
        chunk = chunk.get("answer")
    return chunk if isinstance(chunk, str) else None
