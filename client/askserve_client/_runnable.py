"""RemoteRunnable's interface over our connection."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any, TypeVar, cast

from langchain_core.runnables import AddableDict, RunnableConfig, get_config_list
from langchain_core.runnables.schema import StreamEvent
from langchain_core.tracers.log_stream import RunLogPatch
from langserve import RemoteRunnable
from langserve.serialization import WellKnownLCSerializer

from askserve_client._background import aiterate, await_for, iterate, wait_for
from askserve_client._connection import Connection
from askserve_client._errors import AskServeError

InputT = TypeVar("InputT")
OutputT = TypeVar("OutputT")
BatchConfig = RunnableConfig | list[RunnableConfig] | None

_FILTERS = {
    f"{way}_{what}" for way in ("include", "exclude") for what in ("names", "types", "tags")
}


class Route(RemoteRunnable[InputT, OutputT]):
    """A run's config stays in this process, for callbacks and tracing: the service takes none."""

    def __init__(self, connection: Connection, path: str, batch_size: int) -> None:
        # RemoteRunnable's own set-up is left out. It opens two pools for each route, and ties
        # one of them to the first event loop that uses it.
        self.url = f"{connection.address}{path}/"
        self._connection = connection
        self._path = path
        self._batch_size = batch_size

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    def _write(self, input: InputT) -> Any:
        """An input as the service takes it."""
        return input

    def _reader(self) -> Callable[[Any], Any]:
        """A function that converts one output, or each chunk of one stream in turn."""
        return lambda output: output

    def invoke(self, input: InputT, config: RunnableConfig | None = None, **kwargs: Any) -> OutputT:
        _refuse(kwargs)
        return self._call_with_config(lambda value: wait_for(self._one(value)), input, config)

    async def ainvoke(
        self, input: InputT, config: RunnableConfig | None = None, **kwargs: Any
    ) -> OutputT:
        _refuse(kwargs)
        return await self._acall_with_config(
            lambda value: await_for(self._one(value)), input, config
        )

    def batch(
        self,
        inputs: list[InputT],
        config: BatchConfig = None,
        *,
        return_exceptions: bool = False,
        **kwargs: Any,
    ) -> list[OutputT]:
        _refuse(kwargs)
        send = partial(self._many, config=config, keep_going=return_exceptions)
        outputs = self._batch_with_config(
            lambda values: wait_for(send(values)),
            inputs,
            config,
            return_exceptions=return_exceptions,
        )
        return _unless_interrupted(outputs)

    async def abatch(
        self,
        inputs: list[InputT],
        config: BatchConfig = None,
        *,
        return_exceptions: bool = False,
        **kwargs: Any,
    ) -> list[OutputT]:
        _refuse(kwargs)
        send = partial(self._many, config=config, keep_going=return_exceptions)
        outputs = await self._abatch_with_config(
            lambda values: await_for(send(values)),
            inputs,
            config,
            return_exceptions=return_exceptions,
        )
        return _unless_interrupted(outputs)

    def stream(
        self, input: InputT, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[OutputT]:
        _refuse(kwargs)

        def chunks(_: Iterator[InputT]) -> Iterator[OutputT]:
            return iterate(self._chunks(input))

        return self._transform_stream_with_config(iter([input]), chunks, config)

    def astream(
        self, input: InputT, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[OutputT]:
        _refuse(kwargs)

        async def only_input() -> AsyncIterator[InputT]:
            yield input

        def chunks(_: AsyncIterator[InputT]) -> AsyncIterator[OutputT]:
            return aiterate(self._chunks(input))

        return self._atransform_stream_with_config(only_input(), chunks, config)

    async def astream_events(  # type: ignore[override]
        self, input: InputT, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[StreamEvent]:
        """The events of the run inside the service. Rows in them stay JSON."""
        async with aclosing(self._trace("stream_events", input, kwargs)) as events:
            async for event in events:
                # Only a model's events hold messages. Elsewhere, what looks like one is data.
                if event["event"].startswith("on_chat_model_"):
                    event["data"] = WellKnownLCSerializer().loadd(event["data"])
                yield event

    async def astream_log(  # type: ignore[override]
        self, input: InputT, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[RunLogPatch]:
        async with aclosing(self._trace("stream_log", input, kwargs)) as patches:
            async for patch in patches:
                yield RunLogPatch(*patch["ops"])

    async def _one(self, input: InputT) -> OutputT:
        output = await self._connection.invoke(self._path, self._write(input))
        return cast(OutputT, self._reader()(output))

    async def _many(
        self, inputs: list[InputT], config: BatchConfig, keep_going: bool
    ) -> list[Exception | OutputT]:
        """Send a long list in parts, one after another, each within the service's batch limit."""
        wanted = get_config_list(config, len(inputs))[0].get("max_concurrency")
        size = min(wanted or self._batch_size, self._batch_size)
        slots: list[Any] = []
        for first in range(0, len(inputs), size):
            part = [self._write(value) for value in inputs[first : first + size]]
            try:
                slots += await self._connection.batch(self._path, part, keep_going)
            except AskServeError as error:
                if first:
                    error.add_note(f"This part of the batch starts at item {first}.")
                if not keep_going:
                    raise
                slots += [error] * len(part)
        return [slot if isinstance(slot, Exception) else self._reader()(slot) for slot in slots]

    async def _chunks(self, input: InputT) -> AsyncGenerator[OutputT, None]:
        read = self._reader()
        stream = self._connection.stream(f"{self._path}/stream", {"input": self._write(input)})
        async with aclosing(stream):
            async for chunk in stream:
                value = read(chunk)
                yield cast(OutputT, AddableDict(value) if isinstance(value, dict) else value)

    def _trace(
        self, endpoint: str, input: InputT, options: Mapping[str, Any]
    ) -> AsyncGenerator[Any, None]:
        _refuse({name: options[name] for name in options.keys() - _FILTERS - {"version"}})
        body = {name: options[name] for name in options.keys() & _FILTERS}
        body["input"] = self._write(input)
        return aiterate(self._connection.stream(f"{self._path}/{endpoint}", body))


def _refuse(options: Mapping[str, Any]) -> None:
    if options:
        raise TypeError(f"Unknown options: {', '.join(options)}. Fields belong in the input.")


def _unless_interrupted(outputs: list[OutputT]) -> list[OutputT]:
    """Under `return_exceptions`, LangChain returns even Ctrl-C and cancellation as results."""
    for output in outputs:
        if isinstance(output, BaseException) and not isinstance(output, Exception):
            raise output
    return outputs
