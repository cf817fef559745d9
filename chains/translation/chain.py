"""The translator: read the document, translate its passages, and put it back together in order."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForChainRun as RunManager
from langchain_core.callbacks import adispatch_custom_event
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig

from chains.runtime.base import Chain
from chains.text.languages import find_language
from chains.translation import formats
from chains.translation.course import Course, Means
from chains.translation.document.passage import Part
from chains.translation.memory import Glossaries, Memory
from chains.translation.report import places_of, remarks_on
from chains.translation.schemas import TranslationLimits, TranslationRequest

DEFAULT_LIMITS = TranslationLimits()


class Translator(Chain[TranslationRequest, str]):
    name = "translate"
    request_type = TranslationRequest
    output_type = str

    def __init__(
        self,
        model: BaseChatModel,
        limits: TranslationLimits,
        *,
        memory: Memory | None = None,
        glossaries: Glossaries | None = None,
    ) -> None:
        self._means = Means(model, limits, memory, glossaries)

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
        means, parts = self._means, list[Part]()
        # The output is text alone, so the rest is told to those who follow a stream's events.
        has_listeners = streaming and getattr((config or {}).get("callbacks"), "handlers", None)

        def read() -> Iterator[Part]:
            means.check_length(request.text)
            for part in formats.read(
                request.text,
                request.format,
                means.budget,
                find_language(request.language),
                attributes=request.attributes,
            ):
                if has_listeners:
                    parts.append(part)
                yield part

        course = await Course.begin(means, request, read, len(request.text), config)
        # Words that are sent as they are written could not be replaced by their source.
        is_live = streaming and request.on_failure == "error"
        async with aclosing(course.steps("live" if is_live else "whole")) as steps:
            async for step in steps:
                if isinstance(step, str):
                    yield step
                elif step and on_progress:
                    on_progress(course.progress["done"], course.progress["total"])
                elif step and has_listeners and course.progress["total"] > 1:
                    await adispatch_custom_event("progress", course.progress, config=config)
        if has_listeners and any(unit.fault or unit.doubts for unit in course.plan.units):
            remarks = remarks_on(course.plan, places_of(parts))
            await adispatch_custom_event("remarks", remarks, config=config)


def create_translator(
    model: BaseChatModel,
    *,
    limits: TranslationLimits = DEFAULT_LIMITS,
    memory: Memory | None = None,
    glossaries: Glossaries | None = None,
) -> Translator:
    """A Runnable from a `TranslationRequest`, or a dict of its fields, to the translation."""
    return Translator(model, limits, memory=memory, glossaries=glossaries)
