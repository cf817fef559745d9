"""The translator: read the document, translate its passages, and put it back together in order."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForChainRun as RunManager
from langchain_core.callbacks import adispatch_custom_event
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig

from chains.runtime.base import Chain
from chains.runtime.lanes import compute
from chains.text.languages import find_language
from chains.translation import formats
from chains.translation.document.reader import ReadOptions
from chains.translation.glossary.terms import Glossaries
from chains.translation.pipeline.memory import Memory
from chains.translation.pipeline.report import remarks_on
from chains.translation.pipeline.run import TranslationContext, TranslationRun
from chains.translation.schemas import TranslationLimits, TranslationRequest

DEFAULT_LIMITS = TranslationLimits()


class Translator(Chain[TranslationRequest, str]):
    name = "translate"
    request_type = TranslationRequest
    output_type = str

    def __init__(self, context: TranslationContext) -> None:
        self._context = context

    def run(self, request: TranslationRequest, config: RunnableConfig) -> AsyncGenerator[str, None]:
        return self._translate(request, config, streaming=True)

    async def _run_whole(self, input: Any, run_manager: RunManager, config: RunnableConfig) -> str:
        # Nothing is sent before the end, so any reply can still be retried.
        async with aclosing(self._translate(self._admit(input), config, streaming=False)) as pieces:
            return "".join([piece async for piece in pieces])

    async def _translate(
        self, request: TranslationRequest, config: RunnableConfig, *, streaming: bool
    ) -> AsyncGenerator[str, None]:
        context, size = self._context, len(request.text)
        context.check_length(request.text)
        options = ReadOptions(context.budget, find_language(request.language), request.attributes)
        parts = formats.read(request.text, request.format, options)
        run = await TranslationRun.begin(context, request, parts, size, config)
        # The output is text alone, so progress and remarks go out as events of the stream.
        has_listeners = streaming and getattr(config.get("callbacks"), "handlers", None)
        # Text that was streamed could not be replaced by its source if the passage then failed.
        is_live = streaming and request.on_failure == "error"
        async with aclosing(run.steps("live" if is_live else "whole")) as steps:
            async for step in steps:
                if isinstance(step, str):
                    yield step
                elif step and has_listeners and run.progress["total"] > 1:
                    await adispatch_custom_event("progress", run.progress, config=config)
        if has_listeners and any(unit.fault or unit.doubts for unit in run.plan.units):
            remarks = await compute(lambda: remarks_on(run.plan), characters=size)
            await adispatch_custom_event("remarks", remarks, config=config)


def create_translator(
    model: BaseChatModel,
    *,
    limits: TranslationLimits = DEFAULT_LIMITS,
    memory: Memory | None = None,
    glossaries: Glossaries | None = None,
) -> Translator:
    """A Runnable from a `TranslationRequest`, or a dict of its fields, to the translation."""
    return Translator(TranslationContext(model, limits, memory, glossaries))
