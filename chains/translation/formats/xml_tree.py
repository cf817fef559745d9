"""XML as elements that know their place in the text, so that all the rest is kept as written."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from chains.errors import InputError, TooLargeError
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned

MAX_DEPTH = 100
_ENCODING = re.compile(r"""\A(\s*+<\?xml\s[^>]*?encoding\s*+=\s*+["'])(?!(?i:utf-8)["'])[\w-]++""")
_START_TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")


@dataclass(eq=False, slots=True)
class Element:
    """Places are in bytes. The content is from `inner_start` to `inner_end`, as `children`."""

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


def declared_as_utf8(text: str) -> str:
    return _ENCODING.sub(r"\1UTF-8", text)


def parse(data: bytes) -> Element:
    """The root. Nothing outside `data` is read, and no entity is expanded."""
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    opened = [Element("", {}, 0, 0, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        stop_if_abandoned()
        if len(opened) > MAX_DEPTH:
            raise TooLargeError(
                Notice("formats.too_deep", "It is nested more than {limit} deep.", limit=MAX_DEPTH)
            )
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
        raise InputError(
            Notice(
                "formats.xml_entity",
                "The XML has an entity of its own, {name}, at line {line}. Write its text out.",
                name=name[:40],
                line=parser.CurrentLineNumber,
            )
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda text: opened[-1].children.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise InputError(
            Notice("formats.not_xml", "The text is not XML: {error}.", error=error)
        ) from None
    return opened[0].elements[0]
