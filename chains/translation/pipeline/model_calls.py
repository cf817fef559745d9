"""The model calls of one request: ask, check, ask once more, then work around the markup."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable
from contextlib import aclosing
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from chains.errors import AskServeError, UnusableOutputError
from chains.models import Reply
from chains.notices import Notice
from chains.runtime.lanes import LONG_TEXT, compute
from chains.text.characters import has_letters
from chains.text.languages import find_language
from chains.translation.checks.chatter import StreamFilter, paragraphs, without_chatter
from chains.translation.checks.translation import Doubt, check_translation, reads_word_lists
from chains.translation.document.passage import AROUND_MARKERS, MARKER, ReplyError, StructureError
from chains.translation.glossary.terms import Glossary
from chains.translation.pipeline.plan import Plan, Unit
from chains.translation.pipeline.prompts import COPIES_THE_EXAMPLE, Neighbours, Prompt
from chains.translation.pipeline.report import about_the_reply
from chains.translation.schemas import RunOptions

T = TypeVar("T")

# A source's own control characters are markers, so any in a reply are the model's.
_CONTROLS = dict.fromkeys((*range(1, 9), *range(14, 32), 127))
_TIDY = _CONTROLS | {ord("\r"): "\n"}
# Codes of errors that fail one passage, and need not fail the request.
_CAUSED_BY_THE_TEXT = ("content_filtered", "context_too_long")
# One passage can cause these, as by making a model repeat itself, but so can a failing provider.
_UNANSWERED = ("model_timeout", "model_stream_broken", "model_failed")
_MAX_UNANSWERED_IN_A_ROW = 8


class ModelCalls:
    """`on_done` is called with each unit once, when it is translated or has failed."""

    def __init__(
        self,
        model: BaseChatModel,
        request: RunOptions,
        plan: Plan,
        glossary: Glossary,
        config: RunnableConfig | None,
        *,
        concurrency: int,
        small_model: bool,
        on_done: Callable[[list[Unit]], Awaitable[None]],
    ) -> None:
        self.replies: list[AIMessage] = []
        self._plan = plan
        self._model = model
        self._config = config
        self._slots = asyncio.Semaphore(concurrency)
        self._language = find_language(request.language)
        self._glossary = glossary
        self._prompt = Prompt(request, self._language, small_model)
        self._unanswered: list[AskServeError] = []
        self._alone = request.format == "text" and len(plan.units) == 1
        self._strict = request.on_failure == "error"
        self._on_done = on_done

    def can_stream(self, unit: Unit) -> bool:
        return unit.passages[0].is_plain and not self._glossary.required_in(unit.source)

    async def stream(self, unit: Unit, *, is_draft: bool) -> AsyncGenerator[str, None]:
        """Yield a plain passage as it is written. Only a draft may differ from the translation."""
        stream_filter = StreamFilter(unit.source, self._language, self._prompt.example_reply)
        reply = self._call(unit.source, self._plan.neighbours([unit]))
        pieces = []
        fault = None
        try:
            async with self._slots, aclosing(aiter(reply)) as tokens:
                async for token in tokens:
                    if piece := stream_filter.feed(
                        token if token.isprintable() else token.translate(_TIDY)
                    ):
                        pieces.append(piece)
                        yield piece
            is_sent = bool(pieces) and not is_draft
            await self._accept(unit, self._read(reply, unit.source), last_try=is_sent)
            await self._on_done([unit])
        except ReplyError as error:
            fault = error
            await self._translate_one(unit, fault)
        except AskServeError as error:
            self._tolerate(error)
            _fail(unit, str(error))
            await self._on_done([unit])
        if is_draft:
            return
        sent = "".join(pieces)
        if not unit.written[0].startswith(sent):
            problem = Notice(
                "translation.already_streamed",
                "{fault}, and its start was already streamed",
                fault=fault or Notice("translation.opens_with_remark", "opens with a remark"),
            )
            raise _unusable(unit, problem)
        if rest := unit.written[0][len(sent) :]:
            yield rest

    async def translate(self, chunk: list[Unit]) -> None:
        """Fill in each unit's translation. Those that fail together are tried on their own."""
        if len(chunk) == 1:
            return await self._translate_one(chunk[0])
        text = "\n\n".join(unit.source for unit in chunk)
        try:
            replies = paragraphs(await self._ask(text, self._plan.neighbours(chunk)))
        except ReplyError:
            replies = []
        except AskServeError as error:
            self._tolerate(error)
            replies = []
        if len(replies) != len(chunk):
            await _gather(self._translate_one(unit) for unit in chunk)
            return None
        faults = {}
        for unit, reply in zip(chunk, replies, strict=True):
            try:
                await self._accept(unit, without_chatter(reply, unit.source), last_try=False)
            except ReplyError as fault:
                faults[unit] = fault
        await self._on_done([unit for unit in chunk if unit not in faults])
        await _gather(self._translate_one(unit, fault) for unit, fault in faults.items())
        return None

    def check_any_answered(self) -> None:
        """A short document never reaches the limit on unanswered calls in a row."""
        if self._unanswered and not any(unit.written for unit in self._plan.units):
            raise self._unanswered[-1]

    def _tolerate(self, error: AskServeError) -> None:
        """Raises the error, unless the request can go on without the passage that met it."""
        if error.code in _UNANSWERED:
            self._unanswered.append(error)
        is_local = error.code in _CAUSED_BY_THE_TEXT + _UNANSWERED
        if self._strict or not is_local or len(self._unanswered) >= _MAX_UNANSWERED_IN_A_ROW:
            raise error

    async def _translate_one(self, unit: Unit, fault: ReplyError | None = None) -> None:
        """`fault` is what was wrong with the first try, if there has been one."""
        try:
            await self._translate_with_retries(unit, fault)
        except ReplyError as error:
            problem = Notice("translation.after_retry", "{fault}, even after a retry", fault=error)
            if self._strict:
                raise _unusable(unit, problem) from None
            _fail(unit, about_the_reply(problem))
        except AskServeError as error:
            self._tolerate(error)
            _fail(unit, str(error))
        await self._on_done([unit])

    async def _translate_with_retries(self, unit: Unit, fault: ReplyError | None) -> None:
        neighbours = self._plan.neighbours([unit])
        if not fault:
            try:
                reply = await self._ask(unit.source, neighbours, None, unit.reply)
                return await self._accept(unit, reply, last_try=False)
            except ReplyError as error:
                fault = error
        try:
            reply = await self._ask(unit.source, neighbours, fault, unit.reply)
            return await self._accept(unit, reply, last_try=True)
        except StructureError:
            if not unit.passages[0].slots:
                raise
        return await self._accept(unit, await self._around_markers(unit), last_try=True)

    async def _around_markers(self, unit: Unit) -> str:
        """Translate the pieces between the markers, which then cannot be lost or moved."""
        pieces = AROUND_MARKERS.split(unit.source)
        wanted = list(dict.fromkeys(piece.strip() for piece in pieces if has_letters(piece)))
        prose = MARKER.sub("…", unit.source)

        async def translated(text: str) -> str:
            before, _, after = prose.partition(text)
            reply = await self._ask(text, Neighbours(before[-200:], after[:200]))
            if not (reply := MARKER.sub("", reply).strip()):
                raise ReplyError(Notice("translation.empty_piece", "is empty"))
            return reply

        replies = dict(zip(wanted, await _gather(map(translated, wanted)), strict=True))
        return "".join(
            piece.replace(piece.strip(), replies[piece.strip()]) if has_letters(piece) else piece
            for piece in pieces
        )

    def _call(
        self, text: str, neighbours: Neighbours, fault: ReplyError | None = None, rejected: str = ""
    ) -> Reply:
        terms = self._glossary.relevant_to(MARKER.sub("", text))
        messages = self._prompt.messages(text, terms, neighbours, str(fault or ""), rejected)
        return Reply(self._model, messages, self._config)

    async def _ask(
        self, text: str, neighbours: Neighbours, fault: ReplyError | None = None, rejected: str = ""
    ) -> str:
        async with self._slots:
            return self._read(await self._call(text, neighbours, fault, rejected).read(), text)

    def _read(self, reply: Reply, source: str) -> str:
        self._unanswered.clear()
        self.replies.append(reply.message)
        if reply.cut_off:
            raise ReplyError(
                Notice("translation.cut_off", "is cut off at the model's output limit")
            )
        return "\n\n".join(paragraphs(without_chatter(tidied(reply.text), source)))

    async def _accept(self, unit: Unit, reply: str, *, last_try: bool) -> None:
        def checked() -> tuple[list[str], list[Doubt]]:
            written = [passage.write(reply) for passage in unit.passages] if reply else []
            doubts = check_translation(
                reply, unit.source, self._language, terms, alone=self._alone, strict=self._strict
            )
            for doubt in doubts:
                if doubt.worth_a_retry and not last_try:
                    raise ReplyError(doubt.reason)
            return written, doubts

        if reply and reply == self._prompt.example_reply and not last_try:
            raise ReplyError(COPIES_THE_EXAMPLE)
        terms = self._glossary.required_in(unit.passages[0].prose)
        size = len(reply) * len(unit.passages)
        heavy = len(unit.passages) > 10 or size > LONG_TEXT
        heavy = heavy or any(passage.syntax.is_slow for passage in unit.passages)
        heavy = heavy or reads_word_lists(reply, unit.source, terms)
        unit.written, unit.doubts = await compute(checked, characters=size) if heavy else checked()
        unit.reply, unit.status = reply, "translated"


def _fail(unit: Unit, fault: str) -> None:
    """A passage that was asked for again keeps the translation that it had."""
    unit.fault, unit.status = fault, "remembered" if unit.written else "failed"


def _unusable(unit: Unit, problem: str) -> UnusableOutputError:
    return UnusableOutputError.of(
        "translation.unusable",
        'Passage {number} ("{text}") could not be translated: the model\'s reply {problem}. '
        "Try again, or use a stronger model.",
        number=unit.number + 1,
        text=unit.excerpt,
        problem=problem,
    )


def tidied(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_TIDY)


def start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Starts a task whose error is not logged if nobody awaits it, as after an earlier error."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task


async def _gather(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    tasks = [start(each) for each in work]
    try:
        return [await task for task in tasks]
    finally:
        for task in tasks:
            task.cancel()
