"""The text of shapes, which slides and SmartArt are made of."""

import re
from collections.abc import Iterator
from functools import lru_cache

from chains.notices import Notice
from chains.translation.document.atoms import Kind
from chains.translation.formats.office.items import Item, Style, text_items
from chains.translation.formats.office.locales import Locale
from chains.translation.formats.office.markup import (
    Element,
    attribute,
    children,
    escape,
    find,
    find_all,
    unescape,
    with_attribute,
    with_child,
)
from chains.translation.formats.office.package import namespace_of
from chains.translation.formats.office.paragraphs import Reader, Template

DRAWING = namespace_of("a", "drawingml")
CHARTS_LEFT = Notice("documents.charts", "The text in charts is left in the source language.")
# SmartArt is saved twice: as what was typed, and as it was last drawn.
DIAGRAMS = ("diagramData", "diagramDrawing")

_ATTRIBUTE = re.compile(r"""([\w:]+)\s*=\s*["']([^"']*)""")
_INVISIBLE = {
    "lang",
    "altLang",
    "dirty",
    "err",
    "noProof",
    "smtClean",
    "smtId",
    "kern",
    "spc",
    "bmk",
}
_INVISIBLE_CHILDREN = {"a:ea", "a:cs", "a:sym", "a:rtl"}
_AFTER_EAST_ASIAN_FONT = {"a:cs", "a:sym", "a:hlinkClick", "a:hlinkMouseOver", "a:rtl", "a:extLst"}


class Shapes:
    """`has_font` tells that the theme already names a font for the language."""

    def __init__(self, reader: Reader, locale: Locale, *, has_font: bool = False) -> None:
        self._reader = reader
        self._locale = locale
        self._has_font = has_font
        self._style = lru_cache(maxsize=None)(_style_of)
        self._properties = lru_cache(maxsize=None)(self._translated_properties)

    def read(self, xml: str, where: str) -> Template:
        template: Template = []
        position = 0
        for paragraph in find_all(xml, "a:p"):
            inside = list(children(paragraph.inner))
            head = paragraph.head + "".join(each.xml for each in inside if each.name == "a:pPr")
            tail = "".join(each.xml for each in inside if each.name == "a:endParaRPr") + "</a:p>"
            items = (item for element in inside for item in self._items(element))
            template.append(xml[position : paragraph.start])
            template.append(self._reader.read(items, self, where, paragraph.xml, head, tail))
            position = paragraph.end
        return [*template, xml[position:]]

    def _items(self, element: Element) -> Iterator[Item]:
        if element.name == "a:r":
            properties, text = find(element.inner, "a:rPr"), find(element.inner, "a:t")
            style = self._style(properties.xml if properties else "<a:rPr/>")
            yield from text_items(unescape(text.inner) if text else "", style, self)
        elif element.name == "a:br":
            yield Item(Kind.WRAP, element.xml, "line break")
        elif element.name not in ("a:pPr", "a:endParaRPr"):
            yield Item(Kind.KEPT, element.xml, "field" if element.name == "a:fld" else "equation")

    def run(self, style: Style, text: str) -> str:
        return f"<a:r>{self._properties(style.xml)}<a:t>{escape(text)}</a:t></a:r>"

    def paragraph(self, head: str, runs: str, tail: str) -> str:
        old = find(head, "a:pPr")
        if self._locale.right_to_left != (attribute(head, "rtl") in ("1", "true")):
            direction = str(int(self._locale.right_to_left))
            new = with_attribute(old.head if old else "<a:pPr/>", "rtl", direction)
            head = head.replace(old.head, new, 1) if old else head + new
        return head + runs + tail

    def _translated_properties(self, xml: str) -> str:
        locale = self._locale
        old = next(children(xml or "<a:rPr/>"))
        head = with_attribute(with_attribute(old.head, "err", ""), "lang", locale.tag or "x-none")
        xml = head + old.inner + old.tail
        own = find(old.inner, "a:ea")
        fits = locale.has_glyphs(attribute(own.head, "typeface")) if own else self._has_font
        if locale.fonts and not fits:
            font = f'<a:ea typeface="{locale.fonts.for_slides}"/>'
            xml = with_child(xml, "a:ea", font, _AFTER_EAST_ASIAN_FONT)
        return xml


def _style_of(xml: str) -> Style:
    properties = next(children(xml))
    set_here = dict(_ATTRIBUTE.findall(properties.head))
    looks = {f"{name}={value}" for name, value in set_here.items() if name not in _INVISIBLE}
    looks |= {
        each.xml for each in children(properties.inner) if each.name not in _INVISIBLE_CHILDREN
    }
    return Style(xml, frozenset(looks), set_here.get("u", "none") != "none")
