"""The Runnable that every chain extends."""

from abc import abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any, Generic, TypeVar, cast

from langchain_core.callbacks import AsyncCallbackManagerForChainRun as RunManager
from langchain_core.runnables import Runnable, RunnableConfig

from chains.caller import caller_for
from chains.runtime.blocking import iterate, wait_for
from chains.runtime.schemas import Request, validate
from chains.runtime.trace_filter import filtered

RequestT = TypeVar("RequestT", bound=Request)
OutputT = TypeVar("OutputT")


class Chain(Runnable[Any, OutputT], Generic[RequestT, OutputT]):
    """A subclass writes `run` once; invoke, batch and stream, sync and async, follow from it.

    Chunks are strings, or `AddableDict`s whose strings and lists concatenate and whose other
    keys come once. Their sum is what `invoke` returns.
    """

    request_type: type[RequestT]
    output_type: Any
    requires_caller = False

    @abstractmethod
    def run(self, request: RequestT, config: RunnableConfig) -> AsyncGenerator[OutputT, None]:
        """Yield the output in chunks, at least one.

        Each chunk of a stream may be awaited in a new task, so hold no `asyncio.timeout` or
        task group open across a `yield`.
        """

    @property
    def InputType(self) -> Any:  # noqa: N802
        return self.request_type

    @property
    def OutputType(self) -> Any:  # noqa: N802
        return self.output_type

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> OutputT:
        return await self._acall_with_config(self._run_whole, input, filtered(config))

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncGenerator[OutputT, None]:
        async def only_input() -> AsyncIterator[Any]:
            yield input

        def run_streaming(
            _: AsyncIterator[Any], run_manager: RunManager, config: RunnableConfig
        ) -> AsyncIterator[OutputT]:
            return self._run_checked(input, config)

        chunks = self._atransform_stream_with_config(only_input(), run_streaming, filtered(config))
        async with aclosing(cast(AsyncGenerator[OutputT, None], chunks)):
            async for chunk in chunks:
                yield chunk

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> OutputT:
        return wait_for(self.ainvoke(input, config))

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[OutputT]:
        return iterate(self.astream(input, config))

    def _admit(self, input: Any) -> RequestT:
        caller_for(self)
        return validate(self.request_type, input)

    async def _run_checked(self, input: Any, config: RunnableConfig) -> AsyncIterator[OutputT]:
        async with aclosing(self.run(self._admit(input), config)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def _run_whole(
        self, input: Any, run_manager: RunManager, config: RunnableConfig
    ) -> OutputT:
        return cast(OutputT, add_up([chunk async for chunk in self._run_checked(input, config)]))


def add_up(chunks: list[Any]) -> Any:
    """The sum of a stream's chunks, in linear time."""
    match chunks[0]:
        case _ if len(chunks) == 1:
            return chunks[0]
        case str():
            return "".join(chunks)
        case list():
            return [item for chunk in chunks for item in chunk]
    parts: dict[str, list[Any]] = {}
    for chunk in chunks:
        for key, value in chunk.items():
            parts.setdefault(key, []).append(value)
    return {key: add_up(values) for key, values in parts.items()}
