"""The translator of whole files. It delivers what it can, and lists the rest."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForChainRun as RunManager
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.utils import AddableDict

from chains.runtime.base import Chain, add_up
from chains.runtime.lanes import LONG_TEXT, compute
from chains.translation import formats, transfer
from chains.translation.chain import DEFAULT_LIMITS
from chains.translation.document.reader import OpenFile
from chains.translation.file_names import translated_name
from chains.translation.glossary.terms import Glossaries
from chains.translation.pipeline import report
from chains.translation.pipeline.memory import Memory
from chains.translation.pipeline.run import (
    Draft,
    Revision,
    TranslationContext,
    TranslationRun,
    chinese_warnings,
)
from chains.translation.schemas import FileRequest, FileResult, TranslationLimits

# Passages are listed this many to a chunk, so that no chunk takes long to write.
_LISTED_AT_ONCE = 1_000


class FileTranslator(Chain[FileRequest, dict[str, Any]]):
    name = "translate_file"
    request_type = FileRequest
    output_type = FileResult

    def __init__(self, context: TranslationContext) -> None:
        self._context = context

    def run(
        self, request: FileRequest, config: RunnableConfig
    ) -> AsyncGenerator[dict[str, Any], None]:
        return self._translate(request, config, drafts=request.review)

    async def _run_whole(
        self, input: Any, run_manager: RunManager, config: RunnableConfig
    ) -> dict[str, Any]:
        async with aclosing(self._translate(self._admit(input), config, drafts=False)) as stream:
            result: dict[str, Any] = add_up([chunk async for chunk in stream])
        del result["progress"]
        return result

    async def _translate(
        self, request: FileRequest, config: RunnableConfig, *, drafts: bool
    ) -> AsyncGenerator[dict[str, Any], None]:
        format = _format_of(request)
        # A small archive may hold a long document.
        size = 0 if format in formats.TEXT_FORMATS else LONG_TEXT
        size += len(request.text) + transfer.size_of(request.file)
        opened = await compute(lambda: self._open(request, format), characters=size)
        revision = Revision(
            request.edits, request.finished, frozenset(request.again), request.translate_rest
        )
        options = request.model_copy(update={"format": format})
        run = await TranslationRun.begin(
            self._context, options, opened.parts, size, config, revision
        )
        plan = run.plan
        remembered = sum(1 for unit in plan.units if unit.written)

        yield AddableDict(name=_name_for(request, opened), progress=[run.progress])
        if request.review:
            sources = await compute(lambda: report.sources_of(plan), characters=size)
            async for some in _in_slices(sources):
                yield AddableDict(passages=some)
        async with aclosing(run.steps("draft" if drafts else "whole")) as steps:
            async for step in steps:
                if isinstance(step, Draft):
                    yield AddableDict(draft=step[:])
                elif isinstance(step, str):
                    if request.text:
                        yield AddableDict(text=step)
                elif request.review:
                    async for units in _in_slices(step):
                        done = report.translations_of(units)
                        yield AddableDict(translations=done, progress=[run.progress])
                elif step:
                    yield AddableDict(progress=[run.progress])

        if not request.text:
            data = await compute(lambda: opened.write(plan.pieces()), characters=size)
            for piece in transfer.encoded(data):
                yield AddableDict(file=piece)
                await asyncio.sleep(0)
        remarks = await compute(lambda: report.remarks_on(plan), characters=size)
        for kind, listed in remarks.items():
            async for some in _in_slices(listed):
                yield AddableDict({kind: some})
        texts = (unit.source for unit in plan.units)
        languages = request.language, request.source_language
        of_model = chinese_warnings(self._context.traits, languages, texts)
        yield AddableDict(
            warnings=[*opened.warnings, *run.memory.warnings, *of_model],
            remembered=remembered,
            usage=run.usage,
        )

    def _open(self, request: FileRequest, format: str) -> OpenFile:
        self._context.check_length(request.text)
        return formats.open_file(
            request.name,
            request.text or transfer.data_of(request.file),
            self._context.budget,
            request.language,
            attributes=request.attributes,
            format=format,
        )


def _format_of(request: FileRequest) -> str:
    if request.format != "auto":
        return str(request.format)
    if not request.text:
        return formats.format_of(request.name)
    named = formats.SUFFIXES.get(formats.suffix_of(request.name), "")
    return named if named in formats.TEXT_FORMATS else "text"


def _name_for(request: FileRequest, opened: OpenFile) -> str:
    name = request.name.strip() or f"translation{opened.suffix}"
    # Text whose format had to be named keeps the suffix that it has.
    is_named = request.format != "auto" and not request.text
    suffix = formats.suffix_of(name) if is_named else opened.suffix
    return translated_name(name, suffix, request.language, request.source_language)


async def _in_slices(items: Sequence[Any]) -> AsyncGenerator[Any, None]:
    """Yields at least one slice, and lets other tasks run between them."""
    for start in range(0, len(items) or 1, _LISTED_AT_ONCE):
        yield items[start : start + _LISTED_AT_ONCE]
        await asyncio.sleep(0)


def create_file_translator(
    model: BaseChatModel,
    *,
    limits: TranslationLimits = DEFAULT_LIMITS,
    memory: Memory | None = None,
    glossaries: Glossaries | None = None,
) -> FileTranslator:
    """A Runnable from a `FileRequest`, or a dict of its fields, to the file and its problems."""
    return FileTranslator(TranslationContext(model, limits, memory, glossaries))
