"""HTML. Text is translated; tags, attributes, comments and code are kept."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple

from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.atoms import Kind, Span, merged
from chains.translation.document.passage import Passage, Syntax
from chains.translation.document.placeholders import protected_spans


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_INLINE = _names(
    "a abbr b bdi bdo big br cite code data del dfn em font i img ins kbd mark math q rp rt ruby "
    "s samp small span strike strong sub sup svg time tt u var wbr"
)
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_NOT_PROSE = _names("code kbd math pre samp script style svg textarea tt var")
_ENDED_BY_A_SIBLING = _names("dd dt li option p td th tr")
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_XML_ENCODING = re.compile(
    r"""\A(\s*+<\?xml\s[^>]*?encoding\s*+=\s*+["'])(?!(?i:utf-8)["'])[\w-]++"""
)
_AMBIGUOUS_AMPERSAND = re.compile(r"&(?=[A-Za-z#][A-Za-z0-9]{0,31};|$)")


class _Event(NamedTuple):
    start: int
    type: str
    tag: str = ""
    keep: bool = False


class _Tokenizer(HTMLParser):
    """Notes where each tag, comment and stretch of text starts."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self.events: list[_Event] = []
        # Never closed: on an unfinished tag, `close` takes quadratic time. As in a browser,
        # such a tag swallows the rest. The final `<` makes the parser hand over the last text.
        self.feed(text + "<")
        self._note("other")
        self.events.append(_Event(len(text), "other"))

    def _note(self, type: str, tag: str = "", keep: bool = False) -> None:
        stop_if_abandoned()
        line, column = self.getpos()
        self.events.append(_Event(self._line_starts[line - 1] + column, type, tag, keep))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: (value or "").lower().split() for name, value in attrs}
        marked = values.get("translate") == ["no"] or "notranslate" in values.get("class", ())
        # On the whole page, the mark only asks browsers not to offer a translation.
        keep = tag in _NOT_PROSE or (marked and tag != "html")
        self._note("void" if tag in _VOID else "start", tag, keep)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._note("void", tag)

    def handle_endtag(self, tag: str) -> None:
        self._note("end", tag)

    def handle_data(self, data: str) -> None:
        self._note("text")

    def handle_comment(self, data: str) -> None:
        self._note("comment")

    def handle_decl(self, data: str) -> None:
        self._note("other")

    handle_pi = handle_comment
    unknown_decl = handle_decl

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # The standard library raises on a section that it does not know.
        if self.rawdata.startswith("<![CDATA[", i):
            return super().parse_marked_section(i, report)
        return self.parse_bogus_comment(i)


class Elements:
    """Follows the open elements, across fragments, to know what is inside a kept one."""

    def __init__(self) -> None:
        self._open: list[str] = []
        self._counts: Counter[str] = Counter()
        self._kept_depth: int | None = None

    @property
    def keeping(self) -> bool:
        return self._kept_depth is not None

    def stop_keeping(self) -> None:
        self._kept_depth = None

    def spans(self, fragment: str) -> Iterator[Span]:
        """All that is not text. A kept element is one span."""
        kept = Span(0, 0, Kind.FIXED) if self.keeping else None
        for event, following in pairwise(_Tokenizer(fragment).events):
            stop_if_abandoned()
            start, end = event.start, min(following.start, len(fragment))
            closes_kept = self._close_before(event)
            if kept and not self.keeping:
                yield kept._replace(end=end if closes_kept else start)
                kept = None
                if closes_kept:
                    continue
            if event.type == "start":
                if event.keep and not kept:
                    self._kept_depth = len(self._open)
                    kept = Span(start, end, Kind.KEPT if event.tag in _INLINE else Kind.FIXED)
                self._open.append(event.tag)
                self._counts[event.tag] += 1
            if not kept and event.type != "text" and start < end:
                yield Span(start, end, _kind_of(event), event.tag)
        if kept:
            yield kept._replace(end=len(fragment))

    def _close_before(self, event: _Event) -> bool:
        """Close what the event ends. True if it is the kept element's own end tag."""
        ends_sibling = event.type == "start" and self._open[-1:] == [event.tag]
        if not (event.type == "end" or (ends_sibling and event.tag in _ENDED_BY_A_SIBLING)):
            return False
        while self._counts[event.tag]:
            tag = self._open.pop()
            self._counts[tag] -= 1
            was_kept = len(self._open) == self._kept_depth
            if was_kept:
                self.stop_keeping()
            if tag == event.tag:
                return was_kept and event.type == "end"
        return False


def _kind_of(event: _Event) -> Kind:
    if event.tag not in _INLINE and event.type != "comment":
        return Kind.FIXED
    return {"start": Kind.OPEN, "end": Kind.CLOSE}.get(event.type, Kind.ORDERED)


class Html(Syntax):
    shows_line_ends = False

    def escaper(self, passage: Passage) -> Callable[[str], str]:
        spellings = {ord("<"): "&lt;"} | passage.spellings()

        def escaped(text: str) -> str:
            if ord("&") not in spellings:
                text = _AMBIGUOUS_AMPERSAND.sub("&amp;", text)
            return text.translate(spellings)

        return escaped


def character_span(start: int, end: int, meaning: str) -> Span:
    """The model reads an entity as its character, unless that is invisible or part of a marker."""
    stop_if_abandoned()
    readable = len(meaning) == 1 and meaning.isprintable() and meaning not in " ⟦⟧"
    return Span(start, end, Kind.CHARACTER, meaning) if readable else Span(start, end, Kind.KEPT)


def entity_spans(text: str) -> Iterator[Span]:
    return (
        character_span(*found.span(), html.unescape(found[0])) for found in _ENTITY.finditer(text)
    )


def html_spans(fragment: str, elements: Elements) -> list[Span]:
    markup = list(elements.spans(fragment))
    return merged(markup, protected_spans(fragment, markup), entity_spans(fragment))


def declared_as_utf8(text: str) -> str:
    """With UTF-8 as the encoding in its XML declaration, if it has one."""
    return _XML_ENCODING.sub(r"\1UTF-8", text)
