"""XLIFF 1.2 and 2.0. Each source gets a target.

Elements know their offsets, so that the rest of the file is kept as it is written.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from xml.parsers import expat
from xml.sax.saxutils import escape

from chains.errors import InputError
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.atoms import Atom, Kind, Span, atoms_of, merged
from chains.translation.document.passage import Part, Passage
from chains.translation.document.reader import ReadOptions, placed
from chains.translation.document.splitting import parts_of
from chains.translation.formats import refusals
from chains.translation.formats.locale_files.messages import (
    is_a_key,
    is_prose,
    is_same_language,
    kept_translations,
    message_spans,
)
from chains.translation.formats.plain_text import Embedded
from chains.translation.formats.web.html import declared_as_utf8

MAX_DEPTH = 100
_START_TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")


_CONTAINERS = ("file", "body", "group")
# Their content is text. That of any other inline element is the original document's code.
_AROUND_TEXT = ("g", "pc", "mrk")
_OPENING, _CLOSING = ("bx", "bpt", "sc", "sm"), ("ex", "ept", "ec", "em")
_TO_TRANSLATE = ("new", "needs-translation")
_ESCAPED = re.compile("[&<>\r]")

# A range of bytes, and what replaces it.
_Edit = tuple[int, int, list[Part]]


@dataclass(eq=False, slots=True)
class Element:
    """Offsets are in bytes. The content is from `inner_start` to `inner_end`, as `children`."""

    tag: str
    attributes: dict[str, str]
    line: int
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    children: list["Element | str"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.tag.rpartition(":")[2]

    @property
    def elements(self) -> list["Element"]:
        return [child for child in self.children if isinstance(child, Element)]

    @property
    def text(self) -> str:
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def find(self, name: str) -> "Element | None":
        return next((child for child in self.elements if child.name == name), None)


def parse(data: bytes) -> Element:
    """The root. Nothing outside `data` is read, and no entity is expanded."""
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    opened = [Element("", {}, 0, 0, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        stop_if_abandoned()
        if len(opened) > MAX_DEPTH:
            raise refusals.too_deep(MAX_DEPTH)
        at = parser.CurrentByteIndex
        found = _START_TAG.match(data, at)
        element = Element(
            tag, attributes, parser.CurrentLineNumber, at, found.end() if found else at
        )
        opened[-1].children.append(element)
        opened.append(element)

    def end(_: str) -> None:
        element = opened.pop()
        element.inner_end = element.end = element.inner_start
        if not data.endswith(b"/>", 0, element.inner_start):
            element.inner_end = parser.CurrentByteIndex
            element.end = data.index(b">", element.inner_end) + 1

    def refuse(name: str, *_: object) -> None:
        raise InputError.of(
            "formats.xml_entity",
            "The XML has an entity of its own, {name}, at line {line}. Write its text out.",
            name=name[:40],
            line=parser.CurrentLineNumber,
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda text: opened[-1].children.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise InputError.of(
            "formats.not_xml", "The text is not XML: {error}.", error=error
        ) from None
    return opened[0].elements[0]


def _escaped(text: str) -> str:
    return escape(re.sub("[\x0b\x0c\ufffe\uffff]", " ", text), {"\r": "&#13;"})


class _Content(Embedded):
    def escaper(self, passage: Passage) -> Callable[[str], str]:
        return _escaped


def read_xliff(text: str, options: ReadOptions) -> Iterator[Part]:
    xml = text.lstrip()
    if not xml:
        yield text
        return
    data = declared_as_utf8(xml).encode(errors="replace")
    root = parse(data)
    if root.name != "xliff":
        raise InputError.of(
            "formats.not_xliff", "The XML is not XLIFF: its root is <{tag}>.", tag=root.tag
        )
    file, position = _File(data, options), 0
    for start, end, parts in file.edits(root, False, True):
        yield data[position:start].decode()
        yield from parts
        position = end
    yield data[position:].decode()
    if file.kept:
        options.warnings.append(kept_translations(file.kept))


class _File:
    def __init__(self, data: bytes, options: ReadOptions) -> None:
        self.kept = 0
        self._data = data
        self._budget = options.budget
        self._language = options.language

    def edits(self, element: Element, keeps: bool, translates: bool) -> Iterator[_Edit]:
        """In order. `keeps` is whether the targets that are there are in the wanted language."""
        stop_if_abandoned()
        attributes = element.attributes
        translates = attributes.get("translate", "yes" if translates else "no") != "no"
        if name := _language_attribute(element):
            declared = attributes.get(name, "")
            keeps = not declared or is_same_language(declared, self._language)
            if not (declared and keeps):
                yield self._with(element, {name: self._language.tag or "und"})
        hint = _hint_of(element) if element.name in ("trans-unit", "unit") else ""
        if element.name == "trans-unit" and translates:
            yield from self._unit(element, element, keeps, hint)
        for child in element.elements:
            if child.name in (*_CONTAINERS, "trans-unit", "unit"):
                yield from self.edits(child, keeps, translates)
            elif child.name == "segment" and translates:
                yield from self._unit(element, child, keeps, hint)

    def _unit(self, unit: Element, holder: Element, keeps: bool, hint: str) -> Iterator[_Edit]:
        """`holder` has the source and the target: the unit in 1.2, and a segment of it in 2.0."""
        source, target = holder.find("seg-source") or holder.find("source"), holder.find("target")
        if not source:
            return
        is_filled = target and target.text.strip() and target.text != source.text
        if keeps and target and _is_finished(holder, target, bool(is_filled)):
            self.kept += 1
            return
        original = target if target and is_filled and is_a_key(source.text) else source
        parts = list(placed(self._read(original), _place_of(unit, holder), hint))
        changes = {}
        if holder.attributes.get("approved") == "yes":
            changes["approved"] = "no"
        if holder is not unit and holder.attributes.get("state", "translated") != "translated":
            changes["state"] = "translated"
        if changes:
            yield self._with(holder, changes)
        if target:
            own = {"state": "needs-review-translation", "xml:lang": self._language.tag or "und"}
            _, _, [opening] = self._with(target, {n: own[n] for n in own if n in target.attributes})
            opening = re.sub(r"\s*/>$", ">", str(opening))
            yield target.start, target.end, [opening, *parts, f"</{target.tag}>"]
        else:
            tag = f"{source.tag.removesuffix(source.name)}target"
            before = self._data[holder.inner_start : source.start]
            indent = before[len(before.rstrip()) :].decode()
            space = ' xml:space="preserve"' * (source.attributes.get("xml:space") == "preserve")
            yield source.end, source.end, [f"{indent}<{tag}{space}>", *parts, f"</{tag}>"]

    def _read(self, source: Element) -> Iterator[Part]:
        """Each inline tag becomes a NUL in the content, which the placeholder patterns skip."""
        pieces, tags, spans, length = [], {}, [], 0
        for piece in self._inline(source):
            if not isinstance(piece, str):
                tags[length] = piece.raw
                spans.append(Span(length, length + 1, piece.kind, piece.value))
            pieces.append(piece if isinstance(piece, str) else "\0")
            length += len(pieces[-1])
        content = "".join(pieces)

        def raw(start: int, end: int) -> str:
            places = (found.start() + start for found in re.finditer("\0", content[start:end]))
            return re.sub("\0", lambda _: tags[next(places)], _escaped(content[start:end]))

        if not is_prose(content):
            return iter([raw(0, length)])
        characters = (Span(*c.span(), Kind.CHARACTER, c[0]) for c in _ESCAPED.finditer(content))
        atoms = atoms_of(content, merged(message_spans(content, spans), characters), raw)
        shown = (atom._replace(bare=atom.raw) if "\0" in atom.bare else atom for atom in atoms)
        return parts_of(shown, _Content(), self._budget)

    def _inline(self, parent: Element) -> Iterator[str | Atom]:
        for child in parent.children:
            stop_if_abandoned()
            if isinstance(child, str):
                yield child
                continue
            attributes = child.attributes
            is_kept = attributes.get("translate") == "no" or attributes.get("mtype") == "protected"
            if child.name in _AROUND_TEXT and child.children and not is_kept:
                is_segment = attributes.get("mtype") == "seg"
                opening, closing = (Kind.FIXED,) * 2 if is_segment else (Kind.OPEN, Kind.CLOSE)
                yield self._atom(opening, child.start, child.inner_start, child.name)
                yield from self._inline(child)
                yield self._atom(closing, child.inner_end, child.end, child.name)
            else:
                kind, name = _role_of(child)
                yield self._atom(kind, child.start, child.end, name)

    def _atom(self, kind: Kind, start: int, end: int, name: str) -> Atom:
        raw = self._data[start:end].decode()
        return Atom(kind, raw, raw, name)

    def _with(self, element: Element, attributes: dict[str, str]) -> _Edit:
        tag = self._data[element.start : element.inner_start].decode()
        for name, value in attributes.items():
            if name not in element.attributes:
                tag = re.sub(r"(?=/?>$)", f' {name}="{value}"', tag, count=1)
                continue
            for found in re.finditer(r"""([^\s=]++)\s*+=\s*+("[^"]*+"|'[^']*+')""", tag):
                if found[1] == name:
                    tag = f"{tag[: found.start(2) + 1]}{value}{tag[found.end(2) - 1 :]}"
                    break
        return element.start, element.inner_start, [tag]


def _language_attribute(element: Element) -> str:
    if element.name == "xliff":
        is_new = "srcLang" in element.attributes or element.attributes.get("version", "") >= "2"
        return "trgLang" if is_new else ""
    is_old = element.name == "file" and element.find("body") is not None
    return "target-language" if is_old else ""


def _is_finished(holder: Element, target: Element, is_filled: bool) -> bool:
    """A target that repeats its source counts as missing, unless someone has approved it."""
    state = target.attributes.get("state") or holder.attributes.get("state", "")
    if holder.attributes.get("approved") == "yes" or state in ("final", "signed-off", "reviewed"):
        return bool(target.children)
    return is_filled and state not in (*_TO_TRANSLATE, "initial")


def _role_of(code: Element) -> tuple[Kind, str]:
    """The two halves of a pair share an id. Angular prefixes it with START_ and CLOSE_."""
    attributes = code.attributes
    name = attributes.get("startRef") or attributes.get("rid") or attributes.get("id", "")
    if code.name in _OPENING or (code.name == "x" and name.startswith("START_")):
        return Kind.OPEN, re.sub(r"^START_(.*?)(?:_\d+)?$", r"\1", name)
    if code.name in _CLOSING or (code.name == "x" and name.startswith("CLOSE_")):
        return Kind.CLOSE, name.removeprefix("CLOSE_")
    is_ordered = code.name == "it" or attributes.get("canReorder", "yes") != "yes"
    return Kind.ORDERED if is_ordered else Kind.KEPT, ""


def _place_of(unit: Element, holder: Element) -> str:
    name = unit.attributes.get("resname") or unit.attributes.get("id", "")
    return Notice("formats.unit", "Unit {name}, line {line}", name=name[:80], line=holder.line)


def _hint_of(unit: Element) -> str:
    notes = (child for child in (unit.find("notes") or unit).elements if child.name == "note")
    return " ".join(note.text for note in notes if note.attributes.get("category") != "location")
