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
from chains.text.languages import find_language
from chains.translation import report, transfer
from chains.translation.chain import DEFAULT_LIMITS
from chains.translation.course import Course, Draft, Means, Revision
from chains.translation.document.open_file import OpenFile
from chains.translation.file_names import split_name, translated_name
from chains.translation.formats.files import TEXT_FORMATS, open_file
from chains.translation.formats.text_file import open_text
from chains.translation.memory import Glossaries, Memory
from chains.translation.schemas import FileRequest, FileResult, Format, TranslationLimits

# Passages are listed this many to a chunk, so that no chunk takes long to write.
_LISTED_AT_ONCE = 1_000


class FileTranslator(Chain[FileRequest, dict[str, Any]]):
    name = "translate_file"
    request_type = FileRequest
    output_type = FileResult

    def __init__(self, means: Means) -> None:
        self._means = means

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
        size = len(request.text) + transfer.size_of(request.file) + (0 if format else LONG_TEXT)
        opened = await compute(lambda: self._open(request, format), characters=size)
        revision = Revision(
            request.edits, request.finished, frozenset(request.again), request.translate_rest
        )
        options = request.model_copy(update={"format": format})
        course = await Course.begin(
            self._means, options, lambda: opened.parts, size, config, revision
        )
        plan = course.plan
        places = await compute(lambda: report.places_of(opened.parts), characters=size)
        remembered = sum(1 for unit in plan.units if unit.written)

        yield AddableDict(name=_name_for(request, opened), progress=[course.progress])
        if request.review:
            sources = await compute(lambda: report.sources_of(plan, places), characters=size)
            async for some in _in_slices(sources):
                yield AddableDict(passages=some)
        async with aclosing(course.steps("draft" if drafts else "whole")) as steps:
            async for step in steps:
                if isinstance(step, Draft):
                    yield AddableDict(draft=step[:])
                elif isinstance(step, str):
                    if request.text:
                        yield AddableDict(text=step)
                elif request.review:
                    async for units in _in_slices(step):
                        done = report.translations_of(units)
                        yield AddableDict(translations=done, progress=[course.progress])
                elif step:
                    yield AddableDict(progress=[course.progress])

        if not request.text:
            data = await compute(lambda: opened.write(plan.pieces()), characters=size)
            for piece in transfer.encoded(data):
                yield AddableDict(file=piece)
                await asyncio.sleep(0)
        remarks = await compute(lambda: report.remarks_on(plan, places), characters=size)
        for kind, listed in remarks.items():
            async for some in _in_slices(listed):
                yield AddableDict({kind: some})
        yield AddableDict(
            warnings=[*opened.warnings, *course.recollection.warnings],
            remembered=remembered,
            usage=course.usage,
        )

    def _open(self, request: FileRequest, format: Format | None) -> OpenFile:
        suffix = split_name(request.name)[1].lower()
        if format and (TEXT_FORMATS.get(suffix) != format or not suffix):
            suffix = next(each for each, its in TEXT_FORMATS.items() if each and its == format)
        budget, attributes = self._means.budget, request.attributes
        if format and request.text:
            self._means.check_length(request.text)
            target = find_language(request.language)
            return open_text(request.text, suffix, format, budget, target, attributes=attributes)
        data = transfer.data_of(request.file)
        return open_file(f"file{suffix}", data, budget, request.language, attributes=attributes)


def _format_of(request: FileRequest) -> Format | None:
    """None for a file that is not text."""
    if request.format != "auto":
        return request.format
    return TEXT_FORMATS.get(split_name(request.name)[1].lower(), "text" if request.text else None)


def _name_for(request: FileRequest, opened: OpenFile) -> str:
    name = request.name.strip() or f"translation{opened.suffix}"
    # Text whose format had to be named keeps the suffix that it has.
    is_named = request.format != "auto" and not request.text
    suffix = split_name(name)[1].lower() if is_named else opened.suffix
    return translated_name(name, suffix, request.language, request.source_language)


async def _in_slices(items: Sequence[Any]) -> AsyncGenerator[Any, None]:
    """At least one."""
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
    return FileTranslator(Means(model, limits, memory, glossaries))
