"""What the hosted and the embedded model share: queue, deadline, retries and fallback."""

import asyncio
import logging
import random
import time
from abc import abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, nullcontext
from dataclasses import dataclass, field
from typing import Any, cast

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, InstanceOf

from chains.caller import caller_for
from chains.errors import AskServeError, InputError, TooLargeError
from chains.models.calls import faults, spans
from chains.models.calls.gate import CallGate
from chains.models.calls.metering import metered
from chains.models.calls.partial_reply import PartialReply
from chains.models.options import CallEvent, ModelOptions, ModelTraits
from chains.runtime import tracing
from chains.runtime.blocking import iterate, wait_for

FIRST_BACKOFF = 0.4
# A longer wait is the caller's to decide on: the error carries it.
MAX_BACKOFF = 20.0

logger = logging.getLogger("askserve.models")


@dataclass
class Call:
    """`arguments` holds what was bound to the model, such as `tools`, `stop` and `max_tokens`."""

    messages: list[BaseMessage]
    arguments: dict[str, Any]
    show: Callable[[str], None] | None = None
    shown: bool = field(default=False, init=False)
    # Kept only for a trace that asks for it.
    text_shown: list[str] = field(default_factory=list, init=False)

    def show_and_keep(self, text: str) -> None:
        self.text_shown.append(text)
        if self.show:
            self.show(text)


class ManagedModel(BaseChatModel):
    """A subclass writes `_attempt`. Invoke and stream, sync and async, follow from it."""

    options: InstanceOf[ModelOptions] = Field(exclude=True, repr=False)
    traits: InstanceOf[ModelTraits] = Field(exclude=True)
    gate: CallGate | None = Field(default=None, exclude=True, repr=False)
    own_gate: CallGate | None = Field(default=None, exclude=True, repr=False)
    fallback: "ManagedModel | None" = Field(default=None, exclude=True, repr=False)
    on_call: Callable[[CallEvent], None] | None = Field(default=None, exclude=True, repr=False)
    requires_caller: bool = Field(default=False, exclude=True, repr=False)

    @abstractmethod
    async def _attempt(
        self, messages: list[BaseMessage], arguments: dict[str, Any], partial: PartialReply
    ) -> None:
        """Ask the model once, and write its reply into `partial`."""

    def close(self) -> None:
        """Give back an embedded model's memory. A later call loads it again."""
        if self.fallback:
            self.fallback.close()

    def _token_cap(self, asked: int | None) -> int:
        """Thoughts count against the cap, so one sized for the answer would cut them off."""
        return min(filter(None, (self.traits.max_tokens, None if self.options.thinking else asked)))

    def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[AIMessageChunk]:
        """LangChain keeps each chunk, about 2 kB, for the callbacks at the end of the reply.

        With `lean=True`, `input` is a list of messages, and none is kept if no callback listens.
        """
        lean = kwargs.pop("lean", False)
        if lean and not (
            self.rate_limiter or self.disable_streaming or self._has_listeners(config)
        ):
            return self._astream_lean(input, kwargs)
        return super().astream(input, config, **kwargs)

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AIMessage:
        """With `lean=True`, LangChain's bookkeeping is skipped where nothing would use it."""
        lean = kwargs.pop("lean", False)
        is_cached = self.cache or get_llm_cache() is not None
        if lean and not (self.rate_limiter or is_cached or self._has_listeners(config)):
            return cast(AIMessage, (await self._agenerate(input, **kwargs)).generations[0].message)
        return await super().ainvoke(input, config, **kwargs)

    def _has_listeners(self, config: RunnableConfig | None) -> bool:
        inherited = ensure_config(config).get("callbacks")
        manager = AsyncCallbackManager.configure(inherited, self.callbacks, self.verbose)
        return bool(manager.handlers)

    async def _astream_lean(
        self, messages: list[BaseMessage], arguments: dict[str, Any]
    ) -> AsyncIterator[AIMessageChunk]:
        async with aclosing(self._astream(messages, **arguments)) as chunks:
            async for chunk in chunks:
                yield cast(AIMessageChunk, chunk.message)

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> ChatResult:
        whole = await self._answer(Call(messages, {**kwargs, "stop": stop}))
        return ChatResult(generations=[ChatGeneration(message=message_chunk_to_message(whole))])

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> AsyncGenerator[ChatGenerationChunk, None]:
        # In a task of its own, the call keeps its deadline and frees its slot however slowly
        # the caller reads, and stopping it needs no await.
        waiting, changed = list[str](), asyncio.Event()

        def show(text: str) -> None:
            waiting.append(text)
            changed.set()

        task = asyncio.create_task(self._answer(Call(messages, {**kwargs, "stop": stop}, show)))
        task.add_done_callback(lambda _: changed.set())
        try:
            # The first token travels alone. Later, a slow reader takes all that waits as one frame.
            count: int | None = 1
            while waiting or not task.done():
                if waiting:
                    frame = "".join(waiting[:count])
                    del waiting[:count]
                    count = None
                    yield ChatGenerationChunk(message=AIMessageChunk(content=frame))
                else:
                    changed.clear()
                    await changed.wait()
            yield ChatGenerationChunk(message=task.result())
        finally:
            task.cancel()

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        return wait_for(self._agenerate(*args, **kwargs))

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        return iterate(self._astream(*args, **kwargs))

    async def _answer(self, call: Call) -> AIMessageChunk:
        async with AsyncExitStack() as slots:
            for gate in filter(None, (self.gate, self.own_gate)):
                await slots.enter_async_context(gate.slot())
            try:
                return await self._observe(call)
            except (InputError, TooLargeError):
                raise
            except AskServeError as error:
                if self.fallback is None or call.shown or error.code.startswith("budget_"):
                    raise
                names = self.traits.name, self.fallback.traits.name
                logger.warning("%s failed, so %s answers. %s", *names, error)
                return await self.fallback._answer(call)

    async def _observe(self, call: Call) -> AIMessageChunk:
        started = time.monotonic()
        first_token: float | None = None
        usage, error_code = None, None

        def on_progress() -> None:
            nonlocal first_token
            if first_token is None:
                first_token = time.monotonic() - started

        try:
            with tracing.span(f"chat {self.traits.name}", "CLIENT") as span:
                if span:
                    spans.note_request(span, self.options.provider, self.traits.name, call.messages)
                last_chunk = await self._retry(call, on_progress)
                if span:
                    spans.note_reply(span, last_chunk, call.text_shown)
            usage = last_chunk.usage_metadata
            return last_chunk
        except BaseException as error:
            error_code = tracing.code_of(error)
            raise
        finally:
            if self.on_call:
                event = CallEvent(
                    model=self.traits.name,
                    seconds=time.monotonic() - started,
                    first_token_seconds=first_token,
                    input_tokens=usage["input_tokens"] if usage else 0,
                    output_tokens=usage["output_tokens"] if usage else 0,
                    error_code=error_code,
                )
                self.on_call(event)

    async def _retry(self, call: Call, on_progress: Callable[[], None]) -> AIMessageChunk:
        now = asyncio.get_running_loop().time
        deadline = now() + self.options.timeout
        failures = 0
        while True:
            try:
                return await self._attempt_until(deadline, call, on_progress)
            except AskServeError as error:
                backoff = FIRST_BACKOFF * 2**failures * random.uniform(0.75, 1.25)
                wait = min(backoff, MAX_BACKOFF) if error.retry_after is None else error.retry_after
                failures += 1
                spent = failures > self.options.retries or wait > min(MAX_BACKOFF, deadline - now())
                if spent or call.shown or not faults.is_transient(error):
                    faults.ensure_retry_after(error)
                    raise
            await asyncio.sleep(wait)

    async def _attempt_until(
        self, deadline: float, call: Call, on_progress: Callable[[], None]
    ) -> AIMessageChunk:
        """One timer serves as the deadline and, once the reply has begun, as the stall timer."""
        now = asyncio.get_running_loop().time
        timer = asyncio.timeout_at(deadline)

        def progress() -> None:
            on_progress()
            timer.reschedule(min(deadline, now() + self.options.stall_timeout))

        raw_thoughts = self.options.thinking and self.options.provider == "compatible"
        show = call.show_and_keep if call.show and tracing.wants_content() else call.show
        partial = PartialReply(show, progress, may_open_in_thought=raw_thoughts)
        meter, tools = caller_for(self).meter, call.arguments.get("tools")
        billing = metered(meter, call.messages, tools, partial) if meter else nullcontext()
        try:
            async with billing, timer:
                await self._attempt(call.messages, call.arguments, partial)
        except TimeoutError:
            if timer.when() != deadline:
                raise faults.stalled(self.options.stall_timeout) from None
            raise faults.timed_out(self.options.timeout) from None
        finally:
            call.shown = partial.shown
        return partial.finish(self.traits.name)


class LocalModel(ManagedModel):
    """What LangChain needs of a model that does not inherit it from ChatOpenAI."""

    @property
    def model_name(self) -> str:
        return self.traits.name

    @property
    def _llm_type(self) -> str:
        return "askserve-embedded"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name}

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        schemas = [convert_to_openai_tool(tool) for tool in tools]
        return self.bind(tools=schemas, tool_choice=tool_choice, **kwargs)
