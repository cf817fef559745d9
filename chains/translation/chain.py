"""The translator: read the document, translate its passages, and put it back together in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from itertools import islice
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForChainRun as RunManager
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig

from chains.base import Chain
from chains.errors import TooLargeError
from chains.lanes import compute
from chains.models import traits_of
from chains.text.languages import find_language
from chains.translation import formats
from chains.translation.job import Job, start
from chains.translation.plan import MAX_PASSAGES_A_CALL, Unit, chunks_of, make_plan
from chains.translation.schemas import TranslationLimits, TranslationRequest

_WEIGHT_OF_A_TOKEN = 3
# Below this size, reading a request is quicker than handing it to a thread.
_READ_AT_ONCE = 2_000
_CHARACTERS_OF_A_TERM = 20
# Calls are started this many rounds ahead of the output, so one slow call does not idle the rest.
_ROUNDS_AHEAD = 4
_DEFAULT_LIMITS = TranslationLimits()


class Translator(Chain[TranslationRequest, str]):
    name = "translate"
    request_type = TranslationRequest
    output_type = str

    def __init__(self, model: BaseChatModel, limits: TranslationLimits) -> None:
        traits = traits_of(model)
        self._model = model
        self._limits = limits
        self._small_model = traits.needs_examples
        self._concurrency = min(filter(None, (limits.max_concurrency, traits.max_concurrency)))
        # A translation may take more tokens than its source, and the window holds both.
        room = ((traits.context_tokens or 0) // 6, (traits.max_tokens or 0) // 2)
        self._budget = min(filter(None, (limits.chunk_tokens, *room))) * _WEIGHT_OF_A_TOKEN

    def run(self, request: TranslationRequest, config: RunnableConfig) -> AsyncGenerator[str, None]:
        return self._translate(request, config, streaming=True)

    async def atranslate(
        self,
        input: Any,
        config: RunnableConfig | None = None,
        *,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> str:
        """The whole translation. `on_progress` is given the passages done, and their total."""
        request = self._admit(input)
        async with aclosing(self._translate(request, config, False, on_progress)) as pieces:
            return "".join([piece async for piece in pieces])

    async def _run_whole(self, input: Any, run_manager: RunManager, config: RunnableConfig) -> str:
        # Nothing is sent before the end, so any reply can still be retried.
        return await self.atranslate(input, config)

    async def _translate(
        self,
        request: TranslationRequest,
        config: RunnableConfig | None,
        streaming: bool,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> AsyncGenerator[str, None]:
        size = len(request.text) + len(request.glossary) * _CHARACTERS_OF_A_TERM
        if size < _READ_AT_ONCE and request.format == "text":
            job, chunks = self._prepare(request, config)
        else:
            job, chunks = await compute(lambda: self._prepare(request, config), characters=size)
        units = job.plan.units
        streamed = units[0] if streaming and units and job.can_stream(units[0]) else None
        done = 0

        async def translate(chunk: list[Unit]) -> None:
            nonlocal done
            await job.translate(chunk)
            done += len(chunk)
            if on_progress:
                on_progress(done, len(units))

        waiting = iter(chunks[1:] if streamed else chunks)
        running: deque[asyncio.Task[None]] = deque()

        def start_more() -> None:
            room = self._concurrency * _ROUNDS_AHEAD - len(running)
            running.extend(start(translate(chunk)) for chunk in islice(waiting, room))

        ready: list[str] = []
        try:
            start_more()
            for part in job.plan.layout:
                if isinstance(part, str):
                    ready.append(part)
                    continue
                unit, spelling = part
                if unit is streamed and not unit.written:
                    async with aclosing(job.stream(unit)) as pieces:
                        async for piece in pieces:
                            yield "".join(ready) + piece
                            ready.clear()
                    continue
                while not unit.written:
                    # The first passage's leading markup waits for it, so that a request that
                    # fails at once has sent nothing.
                    if ready and unit.number:
                        yield "".join(ready)
                        ready.clear()
                    await running[0]
                    running.popleft()
                    start_more()
                ready.append(unit.written[spelling])
            if ready or not units:
                yield "".join(ready)
        finally:
            for task in running:
                task.cancel()

    def _prepare(
        self, request: TranslationRequest, config: RunnableConfig | None
    ) -> tuple[Job, list[list[Unit]]]:
        if len(request.text) > self._limits.max_characters:
            raise TooLargeError(
                f"The text has {len(request.text):,} characters; the limit is "
                f"{self._limits.max_characters:,}. Send it in parts."
            )
        language = find_language(request.language)
        parts = formats.read(request.text, request.format, self._budget, language)
        plan = make_plan(parts, self._limits.max_passages)
        job = Job(
            self._model,
            request,
            plan,
            config,
            concurrency=self._concurrency,
            small_model=self._small_model,
        )
        # A passage that can be streamed has a call of its own, whether or not this is a stream,
        # so that `stream` and `invoke` ask the model the same things.
        first = [plan.units[:1]] if plan.units and job.can_stream(plan.units[0]) else []
        most = 1 if self._small_model else MAX_PASSAGES_A_CALL
        return job, [*first, *chunks_of(plan.units[len(first) :], self._budget, most)]


def create_translator(
    model: BaseChatModel, *, limits: TranslationLimits = _DEFAULT_LIMITS
) -> Translator:
    """A Runnable from a `TranslationRequest`, or a dict of its fields, to the translation."""
    return Translator(model, limits)
