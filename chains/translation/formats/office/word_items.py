"""What is inside a Word paragraph: text, links, fields, tracked changes and the rest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.atoms import Kind
from chains.translation.formats.office.items import Item, Style
from chains.translation.formats.office.markup import (
    Element,
    attribute,
    children,
    find,
    next_element,
    unescape,
)
from chains.translation.formats.office.word_runs import style_of

TRACKED = "tracked change"

# Nearly every run is of this shape, and a row of them with the same properties is read in one step.
_RUN = r"<w:r(?: [^>]*+)?(?<!/)>"
_TEXT = r"<w:t(?: [^>]*+)?>([^<]*+)</w:t></w:r>"
_PLAIN_RUNS = re.compile(
    rf"{_RUN}(<w:rPr>(?:<[^>]++(?<=/)>)*+</w:rPr>|){_TEXT}(?:{_RUN}\1{_TEXT})*"
)
_TEXTS = re.compile(_TEXT)
_SPACES = re.compile(r"[\r\n\t]")
# Word regenerates these.
_DROPPED = {"w:proofErr", "w:lastRenderedPageBreak", "w:softHyphen"}
_AROUND_TEXT = {
    "w:hyperlink": "link",
    "w:fldSimple": "link",
    "w:smartTag": "smart tag",
    "w:customXml": "custom tag",
    "w:dir": "direction",
    "w:bdo": "direction",
}
_IN_THE_SENTENCE = {
    "w:ins": TRACKED,
    "w:moveTo": TRACKED,
    "w:fldSimple": "field",
    "w:sdt": "content control",
    "w:sym": "symbol",
    "w:object": "object",
    "w:pgNum": "field",
    "m:oMath": "equation",
}
_NOT_PROSE = re.compile(r"<(?:w:(?:date|dropDownList|comboBox|citation)|w14:checkbox)\b")
_BINDING = re.compile(r"<w(?:15)?:dataBinding\b[^>]*/>")
_SYMBOL_FONTS = frozenset({"Symbol", "Webdings", "Wingdings", "Wingdings 2", "Wingdings 3"})
_FIELD_STEP = re.compile(
    r"""<w:fldChar\b[^>]*?fldCharType\s*=\s*["'](\w+)|<w:instrText\b[^>]*>([^<]*)"""
)
# The words that these fields show are the author's own.
_SHOWS_PROSE = re.compile(r"\s*(?:HYPERLINK|TOC)\b", re.IGNORECASE)


def unbound(xml: str) -> str:
    """Word refills a bound content control when it opens the file, which undoes a translation."""
    return _BINDING.sub("", xml) if "dataBinding" in xml and not _NOT_PROSE.search(xml) else xml


class Items:
    """Reads the paragraphs of one document."""

    def __init__(self) -> None:
        self.has_insertions = False
        self._style = lru_cache(maxsize=None)(style_of)

    def of(self, xml: str) -> Iterator[Item]:
        position = 0
        while position < len(xml):
            if plain := _PLAIN_RUNS.match(xml, position):
                position = plain.end()
                runs, properties, first, last = plain.group(0, 1, 2, 3)
                text = first if last is None else "".join(_TEXTS.findall(runs))
                yield _text(runs, text, self._style(properties))
            elif element := next_element(xml, position):
                stop_if_abandoned()
                position = element.end
                yield from self._of_element(element)
            else:
                return

    def _of_element(self, element: Element) -> Iterator[Item]:
        name = element.name
        if name == "w:r":
            yield from self._of_run(element)
        elif around := _around_text(element):
            start, end = around
            name = _AROUND_TEXT.get(name) or _IN_THE_SENTENCE[name]
            yield Item(Kind.OPEN, element.head + unbound(element.inner[:start]), name)
            yield from self.of(element.inner[start:end])
            yield Item(Kind.CLOSE, element.inner[end:] + element.tail, name)
        elif name in ("w:del", "w:moveFrom"):
            yield Item(Kind.ORDERED, element.xml, TRACKED)
        elif name in _IN_THE_SENTENCE:
            self.has_insertions |= _IN_THE_SENTENCE[name] == TRACKED and "</w:t>" in element.inner
            yield Item(Kind.KEPT, element.xml, _IN_THE_SENTENCE[name])
        elif name not in _DROPPED:
            yield Item(Kind.ORDERED, element.xml, "bookmark")

    def _of_run(self, run: Element) -> Iterator[Item]:
        properties = ""
        for child in children(run.inner):
            name = child.name
            xml = f"{run.head}{properties}{child.xml}</w:r>"
            if name == "w:rPr":
                properties = child.xml
            elif name == "w:t":
                yield _text(xml, child.inner, self._style(properties))
            elif name == "w:noBreakHyphen":
                yield _text(xml, "\u2011", self._style(properties))
            elif name == "w:ruby" and (base := find(child.inner, "w:rubyBase")):
                # A guide to pronunciation does not fit another language's words.
                yield from self.of(base.inner)
            elif name in ("w:br", "w:cr") and attribute(child.head, "w:type") in (
                "",
                "textWrapping",
            ):
                yield Item(Kind.WRAP, xml, "line break")
            elif name in ("w:br", "w:tab", "w:ptab"):
                yield Item(Kind.FIXED, xml, "")
            elif name in _IN_THE_SENTENCE or "<wp:inline" in child.inner:
                yield Item(Kind.KEPT, xml, _IN_THE_SENTENCE.get(name, "picture"))
            elif name not in _DROPPED:
                yield Item(Kind.ORDERED, xml, name.partition(":")[2].removesuffix("Reference"))


def _text(xml: str, content: str, style: Style) -> Item:
    if not style.looks.isdisjoint(_SYMBOL_FONTS):
        return Item(Kind.KEPT, xml, "symbol")
    text = unescape(content)
    return Item(Kind.TEXT, xml, text if text.isprintable() else _SPACES.sub(" ", text), style)


def _around_text(element: Element) -> tuple[int, int] | None:
    """For a link or the like, where its runs start and end within `inner`."""
    name, inner = element.name, element.inner
    if name == "w:sdt":
        content = find(inner, "w:sdtContent")
        if not content or not content.inner or _NOT_PROSE.search(inner, 0, content.start):
            return None
        return content.start + len(content.head), content.end - len(content.tail)
    if name == "w:fldSimple" and not _SHOWS_PROSE.match(attribute(element.head, "w:instr")):
        return None
    if name not in _AROUND_TEXT or not (first := next_element(inner)):
        return None
    return first.end if first.name.endswith("Pr") else 0, len(inner)


@dataclass
class _Field:
    code: str = ""
    shows_prose: bool = False


class Fields:
    """Makes each field one item. Word writes it as many runs, which may span paragraphs."""

    def __init__(self) -> None:
        self._open: list[_Field] = []
        # How many of the open fields hide their content from translation.
        self._opaque_fields = 0

    def gather(self, items: Iterable[Item], xml: str) -> Iterable[Item]:
        return self._gathered(items) if self._open or "<w:fldChar" in xml else items

    def _gathered(self, items: Iterable[Item]) -> Iterator[Item]:
        held: list[Item] = []
        depth = len(self._open)
        is_whole = not self._opaque_fields
        for item in items:
            steps = _FIELD_STEP.findall(item.xml)
            if not steps and not self._opaque_fields:
                yield item
                continue
            held.append(item)
            for step, code in steps:
                self._take(step, code)
            if not self._opaque_fields:
                change, depth = len(self._open) - depth, len(self._open)
                kind = {0: Kind.KEPT, 1: Kind.OPEN, -1: Kind.CLOSE}.get(change, Kind.FIXED)
                movable = is_whole and _is_balanced(held)
                yield _as_one(held, kind if movable else Kind.FIXED)
                held, is_whole = [], True
        if held:
            yield _as_one(held, Kind.FIXED)

    def _take(self, step: str, code: str) -> None:
        if step == "begin":
            self._open.append(_Field())
            self._opaque_fields += 1
        elif not self._open:
            return
        elif step == "end":
            self._opaque_fields -= not self._open.pop().shows_prose
        elif not (field := self._open[-1]).shows_prose:
            field.code = (field.code + code)[:100]
            field.shows_prose = step == "separate" and bool(_SHOWS_PROSE.match(field.code))
            self._opaque_fields -= field.shows_prose


def _as_one(items: list[Item], kind: Kind) -> Item:
    xml = "".join(item.xml for item in items)
    # An index entry, for one, shows nothing.
    if kind is Kind.KEPT and not any(item.kind in (Kind.TEXT, Kind.KEPT) for item in items):
        kind = Kind.ORDERED if re.search(r">\s*(?:XE|TC|TA)\b", xml) else kind
    return Item(kind, xml, "field")


def _is_balanced(items: list[Item]) -> bool:
    depth = 0
    for item in items:
        depth += (item.kind is Kind.OPEN) - (item.kind is Kind.CLOSE)
        if depth < 0:
            return False
    return not depth
