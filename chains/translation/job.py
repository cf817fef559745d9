"""The model calls of one request: ask, check, ask once more, then work around the markup."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine, Iterable
from contextlib import aclosing
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig

from chains.errors import UnusableOutputError
from chains.lanes import LONG_TEXT, compute
from chains.models import Reply
from chains.text.languages import find_language
from chains.text.scripts import has_letters
from chains.translation.checks.model_chatter import paragraphs, without_chatter
from chains.translation.checks.stream_filter import StreamFilter
from chains.translation.checks.translation import check_translation
from chains.translation.document.passage import AROUND_MARKERS, MARKER, ReplyError, StructureError
from chains.translation.glossary import Glossary
from chains.translation.plan import Plan, Unit
from chains.translation.prompts import COPIES_THE_EXAMPLE, Neighbours, Prompt
from chains.translation.schemas import TranslationRequest

T = TypeVar("T")

# A source's own control characters are markers, so any in a reply are the model's.
_CONTROLS = dict.fromkeys((*range(1, 9), *range(14, 32), 127))
_TIDY = _CONTROLS | {ord("\r"): "\n"}


class Job:
    def __init__(
        self,
        model: BaseChatModel,
        request: TranslationRequest,
        plan: Plan,
        config: RunnableConfig | None,
        *,
        concurrency: int,
        small_model: bool,
    ) -> None:
        self.plan = plan
        self._model = model
        self._config = config
        self._calls = asyncio.Semaphore(concurrency)
        self._language = find_language(request.language)
        self._glossary = Glossary(request.glossary)
        self._prompt = Prompt(request, self._language, small_model)
        self._parses_replies = request.format == "markdown"
        self._alone = request.format == "text" and len(plan.units) == 1

    def can_stream(self, unit: Unit) -> bool:
        return unit.passages[0].is_plain and not self._glossary.required_in(unit.source)

    async def stream(self, unit: Unit) -> AsyncGenerator[str, None]:
        """Yield a plain passage as it is written. What is yielded is never taken back."""
        stream_filter = StreamFilter(unit.source, self._language, self._prompt.example_reply)
        reply = self._call(unit.source, self.plan.neighbours([unit]))
        pieces = []
        async with self._calls, aclosing(aiter(reply)) as tokens:
            async for token in tokens:
                if piece := stream_filter.feed(
                    token if token.isprintable() else token.translate(_TIDY)
                ):
                    pieces.append(piece)
                    yield piece
        sent = "".join(pieces)
        fault = None
        try:
            await self._accept(unit, _translation_in(reply, unit.source), last_try=bool(sent))
        except ReplyError as error:
            fault = error
            await self._translate_one(unit, fault)
        if not unit.written[0].startswith(sent):
            problem = fault or "opens with a remark"
            raise _unusable(unit, f"{problem}, and its start was already streamed")
        if rest := unit.written[0][len(sent) :]:
            yield rest

    async def translate(self, chunk: list[Unit]) -> None:
        """Fill in each unit's translation. Those that fail together are tried on their own."""
        if len(chunk) == 1:
            return await self._translate_one(chunk[0])
        text = "\n\n".join(unit.source for unit in chunk)
        try:
            replies = paragraphs(await self._ask(text, self.plan.neighbours(chunk)))
        except ReplyError:
            replies = []
        if len(replies) != len(chunk):
            await _together(self._translate_one(unit) for unit in chunk)
            return None
        faults = {}
        for unit, reply in zip(chunk, replies, strict=True):
            try:
                await self._accept(unit, without_chatter(reply, unit.source), last_try=False)
            except ReplyError as fault:
                faults[unit] = fault
        await _together(self._translate_one(unit, fault) for unit, fault in faults.items())
        return None

    async def _translate_one(self, unit: Unit, fault: ReplyError | None = None) -> None:
        """`fault` is what was wrong with the first try, if there has been one."""
        neighbours = self.plan.neighbours([unit])
        for last_try in (True,) if fault else (False, True):
            try:
                reply = await self._ask(unit.source, neighbours, fault)
                return await self._accept(unit, reply, last_try=last_try)
            except ReplyError as error:
                fault = error
        if isinstance(fault, StructureError) and unit.passages[0].slots:
            try:
                return await self._accept(unit, await self._around_markers(unit), last_try=True)
            except ReplyError as error:
                fault = error
        raise _unusable(unit, f"{fault}, even after a retry")

    async def _around_markers(self, unit: Unit) -> str:
        """Translate the pieces between the markers, which then cannot be lost or moved."""
        pieces = AROUND_MARKERS.split(unit.source)
        wanted = list(dict.fromkeys(piece.strip() for piece in pieces if has_letters(piece)))
        prose = MARKER.sub("…", unit.source)

        async def translated(text: str) -> str:
            before, _, after = prose.partition(text)
            reply = await self._ask(text, Neighbours(before[-200:], after[:200]))
            if not (reply := MARKER.sub("", reply).strip()):
                raise ReplyError("is empty")
            return reply

        replies = dict(zip(wanted, await _together(map(translated, wanted)), strict=True))
        return "".join(
            piece.replace(piece.strip(), replies[piece.strip()]) if has_letters(piece) else piece
            for piece in pieces
        )

    def _call(self, text: str, neighbours: Neighbours, fault: ReplyError | None = None) -> Reply:
        terms = self._glossary.relevant_to(MARKER.sub("", text))
        messages = self._prompt.messages(text, terms, neighbours, str(fault or ""))
        return Reply(self._model, messages, self._config)

    async def _ask(self, text: str, neighbours: Neighbours, fault: ReplyError | None = None) -> str:
        async with self._calls:
            return _translation_in(await self._call(text, neighbours, fault).read(), text)

    async def _accept(self, unit: Unit, reply: str, *, last_try: bool) -> None:
        def checked() -> list[str]:
            terms = self._glossary.required_in(unit.passages[0].prose)
            written = [passage.write(reply) for passage in unit.passages] if reply else []
            doubts = check_translation(reply, unit.source, self._language, terms, alone=self._alone)
            for doubt in doubts:
                if doubt.worth_a_retry and not last_try:
                    raise ReplyError(doubt.reason)
            unit.doubts = doubts
            return written

        if reply and reply == self._prompt.example_reply and not last_try:
            raise ReplyError(COPIES_THE_EXAMPLE)
        size = len(reply) * len(unit.passages)
        heavy = self._parses_replies or len(unit.passages) > 10 or size > LONG_TEXT
        unit.written = await compute(checked, characters=size) if heavy else checked()


def _translation_in(reply: Reply, source: str) -> str:
    if reply.cut_off:
        raise ReplyError("is cut off at the model's output limit")
    text = reply.text.replace("\r\n", "\n").translate(_TIDY)
    return "\n\n".join(paragraphs(without_chatter(text, source)))


def _unusable(unit: Unit, problem: str) -> UnusableOutputError:
    words = " ".join(unit.passages[0].original[:200].split())
    excerpt = words if len(words) <= 80 else f"{words[:80]}…"
    return UnusableOutputError(
        f'Passage {unit.number + 1} ("{excerpt}") could not be translated: the model\'s reply '
        f"{problem}. Try again, or use a stronger model."
    )


def start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task whose failure may go unread, because an earlier one has ended the request."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task


async def _together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    tasks = [start(each) for each in work]
    try:
        return [await task for task in tasks]
    finally:
        for task in tasks:
            task.cancel()
