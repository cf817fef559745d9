"""Plain text, in which people also write code, tags and placeholders."""

import re
from collections.abc import Iterator

from chains.notices import Notice
from chains.text.characters import weight
from chains.translation.document.atoms import Atom, Kind, Span, atoms_of, merged
from chains.translation.document.passage import PLAIN, Part, Passage, StructureError, Syntax
from chains.translation.document.placeholders import protected_spans
from chains.translation.document.reader import ReadOptions
from chains.translation.document.splitting import parts_of

_ATTRIBUTE = r"""\s++[\w:@.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++)"""
_MARKUP = re.compile(
    rf"""
      (?P<fence>^[ \t]*+(?P<ticks>`{{3,}}+)[^`\n]*+\n(?s:.*?)(?:^[ \t]*+(?P=ticks)`*+|\Z))
    | (?<!`)(?P<tick>`{{1,3}}+)[^`\n]++(?P=tick)
    | (?!(?<=%)<\w++>[-.\d]*+[sdif])
      <(?P<closes>/)?(?P<tag>[A-Za-z][A-Za-z0-9:_.-]*+|\d{{1,3}}+)
      (?:(?:{_ATTRIBUTE})++(?:\s++[\w-]++|{_ATTRIBUTE})*+)?\s*+(?P<empty>/)?>
    | &(?:[a-zA-Z]{{2,10}}+|\#\d{{1,7}}+);
    | \{{\\[^{{}}\n]{{1,200}}+\}}
    """,
    re.VERBOSE | re.MULTILINE,
)
_TAG_START = re.compile(r"<[A-Za-z/!?]")
_BULLET = re.compile(r"(?:[-*+•·>]|#{1,6}|\d{1,3}[.)])[ \t]++")
_WRAPPED_WIDTHS = range(40, 161)
_LINE_STOPS = tuple(".!?:。！？：…")


class Embedded(Syntax):
    """Text that a program may put in a page, so that a new tag would be live."""

    def write(self, passage: Passage, translated: list[Atom]) -> str:
        before, after = ("".join(a.bare for a in atoms) for atoms in (passage.atoms, translated))
        if len(_TAG_START.findall(after)) > len(_TAG_START.findall(before)):
            raise StructureError(Notice("checks.tag_added", "has a tag that the text does not"))
        return super().write(passage, translated)


def read_plain_text(text: str, options: ReadOptions) -> Iterator[Part]:
    return read_text(text, options.budget, PLAIN)


def read_text(text: str, budget: int, syntax: Syntax) -> Iterator[Part]:
    return parts_of(atoms_of(text, with_lines_apart(text, text_spans(text))), syntax, budget)


def text_spans(text: str) -> list[Span]:
    markup = [_span_of(found) for found in _MARKUP.finditer(text)]
    # An address may hold what looks like an entity.
    opaque = [span for span in markup if text[span.start] != "&"]
    return merged(markup, protected_spans(text, opaque))


def _span_of(found: re.Match[str]) -> Span:
    if found["fence"]:
        return Span(*found.span(), Kind.FIXED)
    if found["tag"] and not found["empty"] and found["tag"].lower() != "br":
        return Span(*found.span(), Kind.CLOSE if found["closes"] else Kind.OPEN, found["tag"])
    return Span(*found.span(), Kind.KEPT)


def with_lines_apart(text: str, spans: list[Span]) -> Iterator[Span]:
    """Each line is a passage, as in a list or a poem, unless its sentence runs on to the next."""
    line_start = 0
    for span in spans:
        if span.kind is not Kind.WRAP:
            yield span
            continue
        line, gap = text[line_start : span.start], text[span.start : span.end]
        line_start = span.end
        runs_on = (
            weight(line) in _WRAPPED_WIDTHS
            and not line.rstrip("\"”’')").endswith(_LINE_STOPS)
            and len(gap.splitlines(keepends=True)) - (gap[-1] not in "\r\n") == 1
            and not _BULLET.match(text, span.end)
        )
        yield span if runs_on else span._replace(kind=Kind.FIXED)
