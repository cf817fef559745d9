"""The translation of one document: plan it, apply the memory, call the model, yield in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig

from chains.errors import InputError, TooLargeError
from chains.models import ModelTraits, total_usage, traits_of
from chains.notices import Notice
from chains.runtime.lanes import compute, stop_if_abandoned
from chains.runtime.schemas import Usage
from chains.text.languages import find_language
from chains.text.questions import is_mostly_chinese
from chains.translation.document.passage import Part, ReplyError
from chains.translation.formats import assembler
from chains.translation.glossary.terms import Glossaries, Glossary, terms_for
from chains.translation.pipeline.memory import Memory, MemorySession
from chains.translation.pipeline.model_calls import ModelCalls, start, tidied
from chains.translation.pipeline.plan import MAX_PASSAGES_A_CALL, Unit, chunks_of, make_plan
from chains.translation.schemas import Progress, RunOptions, TranslationLimits

T = TypeVar("T")

_WEIGHT_OF_A_TOKEN = 3
# Below this size, reading a request is quicker than handing it to a thread.
_READ_AT_ONCE = 2_000
_CHARACTERS_OF_A_TERM = 20
# Calls are started this many rounds ahead of the output, so one slow call does not idle the rest.
_ROUNDS_AHEAD = 4


class TranslationContext:
    """The model, limits and stores that all the requests to one chain share."""

    def __init__(
        self,
        model: BaseChatModel,
        limits: TranslationLimits,
        memory: Memory | None,
        glossaries: Glossaries | None,
    ) -> None:
        self.model, self.limits, self.memory, self.glossaries = model, limits, memory, glossaries
        self.traits = traits = traits_of(model)
        self.concurrency = min(filter(None, (limits.max_concurrency, traits.max_concurrency)))
        # A translation may take more tokens than its source, and the window holds both.
        room = ((traits.context_tokens or 0) // 6, (traits.max_tokens or 0) // 2)
        self.budget = min(filter(None, (limits.chunk_tokens, *room))) * _WEIGHT_OF_A_TOKEN

    def check_length(self, text: str) -> None:
        if len(text) > self.limits.max_characters:
            raise TooLargeError.of(
                "translation.too_long",
                "The text has {count:,} characters; the limit is {limit:,}. Send it in parts.",
                count=len(text),
                limit=self.limits.max_characters,
            )


def chinese_warnings(
    traits: ModelTraits, languages: Iterable[str], texts: Iterable[str]
) -> tuple[str, ...]:
    """The model's, if a translation is from or into Chinese."""
    if not traits.chinese_warnings:
        return ()
    is_named = any(find_language(name).scripts == ("Han",) for name in languages if name)
    return traits.chinese_warnings if is_named or is_mostly_chinese(texts) else ()


@dataclass(frozen=True)
class Revision:
    """What a reviewer has decided, by the ids of passages."""

    edits: Mapping[str, str] = field(default_factory=dict)
    finished: Mapping[str, str] = field(default_factory=dict)
    again: frozenset[str] = frozenset()
    translate_rest: bool = True


class Draft(str):
    """Words of the first passage as the model writes them, before any check."""


# The document's next text, a `Draft`, or the units finished since the last step.
Step = str | list[Unit]


class TranslationRun:
    """Create one with `begin`, then iterate over its `steps`."""

    def __init__(
        self,
        context: TranslationContext,
        request: RunOptions,
        terms: Mapping[str, str],
        parts: Iterable[Part],
        config: RunnableConfig | None,
    ) -> None:
        glossary = Glossary(terms)
        self.plan = make_plan(parts, context.limits.max_passages)
        self.memory = MemorySession(context.memory, request, glossary, context.traits.name)
        self.memory.index(self.plan.units)
        self._context = context
        self._calls = ModelCalls(
            context.model,
            request,
            self.plan,
            glossary,
            config,
            concurrency=context.concurrency,
            small_model=context.traits.needs_examples,
            on_done=self._on_done,
        )
        self._assemble = assembler(request.format, request.attributes)
        self._chunks: list[list[Unit]] = []
        self._pending: set[Unit] = set()
        self._newly_done: list[Unit] = []
        self._done = 0
        self._has_news = asyncio.Event()

    @classmethod
    async def begin(
        cls,
        context: TranslationContext,
        request: RunOptions,
        parts: Iterable[Part],
        size: int,
        config: RunnableConfig | None,
        revision: Revision | None = None,
    ) -> "TranslationRun":
        """Plans a document of `size` characters, and applies the memory. `parts` may be lazy."""
        terms = await terms_for(request, context.glossaries)
        size += len(terms) * _CHARACTERS_OF_A_TERM

        async def computed(work: Callable[[], T]) -> T:
            is_light = size < _READ_AT_ONCE and request.format == "text"
            return work() if is_light else await compute(work, characters=size)

        def prepared() -> TranslationRun:
            run = cls(context, request, terms, parts, config)
            if not (request.memory or revision):
                run._plan_calls(run.plan.units)
            return run

        run = await computed(prepared)
        if request.memory or revision:
            await run.memory.recall()
            edited = await computed(lambda: run._apply_memory_and_edits(revision or Revision()))
            await run.memory.keep(edited)
        return run

    @property
    def progress(self) -> Progress:
        return Progress(done=self._done, total=len(self.plan.units))

    @property
    def usage(self) -> Usage:
        return total_usage(self._calls.replies)

    async def steps(self, first: Literal["whole", "live", "draft"]) -> AsyncGenerator[Step, None]:
        """Yields the text in order. `first` says how a first passage with no markup is sent."""
        streamed = self._streamable(self._pending) if first != "whole" else None
        waiting = iter(self._chunks[1:] if streamed else self._chunks)
        running: deque[asyncio.Task[None]] = deque()

        def start_more() -> None:
            for chunk in islice(waiting, self._context.concurrency * _ROUNDS_AHEAD - len(running)):
                running.append(start(self._calls.translate(chunk)))
                running[-1].add_done_callback(lambda _: self._has_news.set())

        ready: list[str] = []
        try:
            start_more()
            yield self._take_done()
            for part in self.plan.layout:
                if isinstance(part, str):
                    ready.append(part)
                    continue
                unit = part.unit
                if unit is streamed and unit in self._pending:
                    pieces = self._calls.stream(unit, is_draft=first == "draft")
                    async with aclosing(pieces):
                        async for piece in pieces:
                            yield Draft(piece) if first == "draft" else self._flushed(ready) + piece
                    yield self._take_done()
                    if first == "live":
                        continue
                while unit in self._pending:
                    # The first passage's leading markup waits for it, so that a request that
                    # fails at once has sent nothing.
                    if ready and unit.number:
                        yield self._flushed(ready)
                    if not running[0].done():
                        await self._has_news.wait()
                    self._has_news.clear()
                    if self._newly_done:
                        yield self._take_done()
                    if unit in self._pending and running[0].done():
                        running.popleft().result()
                        start_more()
                ready.append(part.text)
            if self._newly_done:
                yield self._take_done()
            self._calls.check_any_answered()
            if ready or not self.plan.units:
                yield self._flushed(ready)
        finally:
            for task in running:
                task.cancel()

    def _apply_memory_and_edits(self, revision: Revision) -> list[Unit]:
        """Returns the units that were edited. An edit that does not fit refuses the request."""
        edited, wanted = [], []
        for unit in self.plan.units:
            stop_if_abandoned()
            name = unit.id
            self.memory.restore(unit)
            if name in revision.edits:
                _edit(unit, revision.edits[name])
                edited.append(unit)
            elif (finished := tidied(revision.finished.get(name, ""))) not in ("", unit.reply):
                with suppress(ReplyError):
                    unit.set_translation(finished, "remembered")
                    unit.doubts = []
            if name in revision.again or (revision.translate_rest and not unit.written):
                wanted.append(unit)
            elif unit.written:
                self._newly_done.append(unit)
        self._plan_calls(wanted)
        return edited

    def _plan_calls(self, units: Sequence[Unit]) -> None:
        """A passage that can be streamed has a call of its own, whether or not this is a stream,
        so that `stream` and `invoke` ask the model the same things."""
        self._pending = set(units)
        first = [[unit]] if (unit := self._streamable(self._pending)) else []
        # A passage asked for again gets its own call, as the prompt quotes its old translation.
        is_alone = self._context.traits.needs_examples or any(unit.written for unit in units)
        most = 1 if is_alone else MAX_PASSAGES_A_CALL
        self._chunks = [*first, *chunks_of(units[len(first) :], self._context.budget, most)]

    def _streamable(self, pending: set[Unit]) -> Unit | None:
        unit = next(iter(self.plan.units), None)
        return (
            unit if unit in pending and not unit.written and self._calls.can_stream(unit) else None
        )

    async def _on_done(self, units: list[Unit]) -> None:
        """A passage counts as done only once the memory has it."""
        await self.memory.keep([unit for unit in units if unit.status == "translated"])
        self._pending.difference_update(units)
        self._newly_done += units
        self._has_news.set()

    def _flushed(self, pieces: list[str]) -> str:
        text = "".join(pieces)
        pieces.clear()
        return self._assemble(text)

    def _take_done(self) -> list[Unit]:
        units, self._newly_done = self._newly_done, []
        self._done += len(units)
        return units


def _edit(unit: Unit, translation: str) -> None:
    try:
        if not (translation := tidied(translation).strip()):
            raise ReplyError(Notice("translation.empty_piece", "is empty"))
        unit.set_translation(translation, "edited")
    except ReplyError as fault:
        raise InputError.of(
            "translation.bad_edit", 'The edit of "{text}" {fault}.', text=unit.excerpt, fault=fault
        ) from None
    unit.doubts = []
