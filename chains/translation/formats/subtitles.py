"""SubRip and WebVTT subtitles. Each cue's words are a passage, and all else is fixed."""

import re
from collections.abc import Iterable, Iterator

from chains.errors import InputError
from chains.notices import Notice
from chains.translation.document.atoms import Atom, Kind, Span, atoms_of, merged
from chains.translation.document.passage import Part, Passage, StructureError, Syntax
from chains.translation.document.placeholders import protected_spans
from chains.translation.document.reader import ReadOptions, placed
from chains.translation.document.splitting import parts_of
from chains.translation.formats.plain_text import Embedded, text_spans
from chains.translation.formats.web.html import entity_spans

_TIME = r"\d{1,4}:\d{1,2}(?::\d{1,2})?(?:[,.]\d{1,3})?"
_TIMES = rf"{_TIME}[ \t]*+-->[ \t]*+{_TIME}[^\r\n]*+"
_START_TIME = re.compile(_TIME)
_SRT_HEAD = re.compile(rf"((?<![^\r\n])(?:[ \t]*+\d++[ \t]*+[\r\n]\s*+|[ \t]*+){_TIMES})")
_VTT_HEAD = re.compile(rf"((?<![^\r\n])[ \t]*+{_TIMES})")
_VTT_SIGNATURE = re.compile(r"\s*+WEBVTT\b", re.I)
_VTT_LANGUAGE = re.compile(r"(?<=[\r\n])(Language:[ \t]*+)[\w-]++")
# Up to a blank line. YouTube opens a cue with a line of one space, which does not end it.
_VTT_WORDS = re.compile(r"(?:(?>\r\n?|\n)[ \t]++(?=[\r\n]))?(?:(?>\r\n?|\n)[ \t]*+[^\r\n]++)*+")
_VTT_TAG = re.compile(r"<(?P<closes>/)?(?P<name>[A-Za-z]++|\d[\d:.]*+)[^<>\r\n]*+>|\{\\[^{}\n]++\}")
_VTT_ESCAPES = {ord("&"): "&amp;", ord("<"): "&lt;"}


class _SrtCue(Embedded):
    def write(self, passage: Passage, translated: list[Atom]) -> str:
        written = super().write(passage, translated)
        if written.count("-->") > passage.original.count("-->"):
            raise StructureError(
                Notice("checks.times_added", "has a line of times that the text does not")
            )
        return written


class _VttCue(Syntax):
    def write(self, passage: Passage, translated: list[Atom]) -> str:
        escapes = _VTT_ESCAPES | passage.spellings()
        pieces = (a.raw.translate(escapes) if a.kind is Kind.TEXT else a.raw for a in translated)
        return "".join(pieces).replace("-->", "--&gt;")


def read_srt(text: str, options: ReadOptions) -> Iterator[Part]:
    if _VTT_SIGNATURE.match(text):
        yield from read_vtt(text, options)
        return
    before, *cues = _SRT_HEAD.split(text)
    if not cues and text.strip():
        raise InputError.of(
            "formats.not_srt",
            "The text is not SRT: it has no line of times like 00:00:01,000 --> 00:00:02,500.",
        )
    yield before
    for number, (head, words) in enumerate(zip(cues[::2], cues[1::2], strict=True), 1):
        yield head
        yield from _cue(number, head, words, text_spans(words), _SrtCue(), options.budget)


def read_vtt(text: str, options: ReadOptions) -> Iterator[Part]:
    language = options.language
    before, *cues = _VTT_HEAD.split(text)
    if not cues and text.strip() and not _VTT_SIGNATURE.match(text):
        raise InputError.of(
            "formats.not_vtt", "The text is not WebVTT: it does not start with WEBVTT."
        )
    yield _VTT_LANGUAGE.sub(rf"\g<1>{language.tag}", before, count=1) if language.tag else before
    for number, (head, rest) in enumerate(zip(cues[::2], cues[1::2], strict=True), 1):
        words = found[0] if (found := _VTT_WORDS.match(rest)) else ""
        tags = [_span_of(tag) for tag in _VTT_TAG.finditer(words)]
        spans = merged(tags, protected_spans(words, tags), entity_spans(words))
        yield head
        yield from _cue(number, head, words, spans, _VttCue(), options.budget)
        # Notes, styles, and the next cue's name.
        yield rest[len(words) :]


def _span_of(tag: re.Match[str]) -> Span:
    name = tag["name"] or ""
    if name == "v":
        return Span(*tag.span(), Kind.FIXED)
    if not name.isalpha():
        return Span(*tag.span(), Kind.ORDERED)
    return Span(*tag.span(), Kind.CLOSE if tag["closes"] else Kind.OPEN, name)


def _cue(
    number: int, head: str, words: str, spans: Iterable[Span], syntax: Syntax, budget: int
) -> Iterator[Part]:
    apart = (
        span._replace(kind=Kind.FIXED)
        if span.kind is Kind.WRAP and _separates_speakers(words, span.start, span.end)
        else span
        for span in spans
    )
    time = _START_TIME.findall(head)[0]
    where = Notice("formats.cue", "Cue {number}, at {time}", number=number, time=time)
    return placed(parts_of(atoms_of(words, apart), syntax, budget), where)


def _separates_speakers(words: str, start: int, end: int) -> bool:
    return words.startswith(("-", "–", "—"), end) or words.count("\n", start, end) > 1
