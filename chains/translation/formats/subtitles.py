"""SubRip subtitles. Numbers and times are fixed; each cue is a passage."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chains.errors import InputError
from chains.notices import Notice
from chains.translation.document.passage import Part, Passage, StructureError
from chains.translation.document.splitting import parts_of
from chains.translation.document.text_and_markup import Atom, Kind, atoms_of
from chains.translation.formats.text import Embedded, text_spans

_TIME = r"\d{1,3}:\d{1,2}(?::\d{1,2})?(?:[,.]\d{1,3})?"
_CUE_HEAD = re.compile(
    rf"((?<![^\r\n])(?:[ \t]*+\d++[ \t]*+[\r\n]\s*+|[ \t]*+)"
    rf"{_TIME}[ \t]*+-->[ \t]*+{_TIME}[^\r\n]*+)"
)


@dataclass(frozen=True)
class _Cue(Embedded):
    def write(self, passage: Passage, translated: list[Atom]) -> str:
        written = super().write(passage, translated)
        if written.count("-->") > passage.original.count("-->"):
            raise StructureError(
                Notice("checks.times_added", "has a line of times that the text does not")
            )
        return written


def read_subtitles(text: str, budget: int) -> Iterator[Part]:
    before, *cues = _CUE_HEAD.split(text)
    if not cues and text.strip():
        raise InputError(
            "The text is not SRT: it has no line of times like 00:00:01,000 --> 00:00:02,500."
        )
    yield before
    for head, body in zip(cues[::2], cues[1::2], strict=True):
        yield head
        spans = [
            span._replace(kind=Kind.FIXED)
            if span.kind is Kind.WRAP and _parts_speakers(body, span.start, span.end)
            else span
            for span in text_spans(body)
        ]
        yield from parts_of(atoms_of(body, spans), _Cue(), budget)


def _parts_speakers(body: str, start: int, end: int) -> bool:
    return body.startswith(("-", "–", "—"), end) or body.count("\n", start, end) > 1
