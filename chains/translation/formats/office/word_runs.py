"""Word's runs: which look alike, and how translated ones get their language, font and direction."""

import re
from functools import lru_cache

from chains.translation.formats.office.items import Style
from chains.translation.formats.office.locales import Locale
from chains.translation.formats.office.markup import (
    attribute,
    children,
    escape,
    find,
    with_attribute,
    with_child,
)

# Word starts a new run for these as people type, or as it converts a PDF.
_INVISIBLE = {
    f"w:{name}"
    for name in ["lang", "noProof", "kern", "spacing", "w", "szCs", "bCs", "iCs", "cs", "rtl"]
}
_ON_SPACE = {"w:u", "w:highlight", "w:strike", "w:bdr", "w:vanish"}
_FONTS = re.compile(r"<w:rFonts\b[^>]*>")
_DEFAULT_FONT = ("w:docDefaults", "w:rPrDefault", "w:rPr", "w:rFonts")


def _after(name: str, order: str) -> set[str]:
    return {
        each if ":" in each else f"w:{each}" for each in order.partition(f" {name} ")[2].split()
    }


_END_OF_RUN = """ rtl cs em lang eastAsianLayout specVanish oMath w14:glow w14:shadow w14:reflection
w14:textOutline w14:textFill w14:scene3d w14:props3d w14:ligatures w14:numForm w14:numSpacing
w14:stylisticSets w14:cntxtAlts rPrChange"""
_AFTER_RTL = _after("rtl", _END_OF_RUN)
_AFTER_LANG = _after("lang", _END_OF_RUN)
_AFTER_BIDI = _after(
    "bidi",
    """ bidi adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap
    jc textDirection textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange
    """,
)


def style_of(properties: str) -> Style:
    looks = set()
    on_space = False
    for child in children(next(children(properties)).inner) if properties else ():
        if child.name == "w:rFonts":
            looks.add(attribute(child.head, "w:ascii"))
        elif child.name not in _INVISIBLE:
            looks.add(child.xml)
            on_space |= child.name in _ON_SPACE and attribute(child.head, "w:val") != "none"
    return Style(properties, frozenset(looks - {""}), on_space)


class WordRuns:
    def __init__(self, locale: Locale) -> None:
        self._locale = locale
        self._properties = lru_cache(maxsize=None)(self._translated_properties)

    def run(self, style: Style, text: str) -> str:
        properties = self._properties(style.xml)
        return f'<w:r>{properties}<w:t xml:space="preserve">{escape(text)}</w:t></w:r>'

    def paragraph(self, head: str, runs: str, tail: str) -> str:
        if self._locale.right_to_left or "<w:bidi" in head:
            old = find(head, "w:pPr")
            direction = "<w:bidi/>" * self._locale.right_to_left
            new = with_child(old.xml if old else "<w:pPr/>", "w:bidi", direction, _AFTER_BIDI)
            head = head[: old.start if old else None] + new
        return head + runs + tail

    def styles(self, xml: str) -> str:
        """The document's styles, each with a font that has the language's characters."""
        if not self._locale.fonts:
            return xml
        if root := find(xml, "w:styles"):
            xml = xml[: root.start] + self._with_default(root.xml, _DEFAULT_FONT) + xml[root.end :]
        return _FONTS.sub(lambda found: self._with_font(found[0]), xml)

    def _with_default(self, xml: str, path: tuple[str, ...]) -> str:
        """Each step of the path comes first in its parent, and may be missing."""
        if not path:
            fonts = next(children(xml))
            named = attribute(fonts.head, "w:eastAsia") or "none"
            return with_attribute(fonts.head, "w:eastAsia", named) + fonts.tail
        inside = {child.name: child.xml for child in children(next(children(xml)).inner)}
        step = self._with_default(inside.get(path[0], f"<{path[0]}/>"), path[1:])
        return with_child(xml, path[0], step, inside)

    def _with_font(self, fonts: str) -> str:
        assert self._locale.fonts
        named, themed = attribute(fonts, "w:eastAsia"), attribute(fonts, "w:eastAsiaTheme")
        if not themed and (not named or self._locale.has_glyphs(named)):
            return fonts
        fonts = with_attribute(fonts, "w:eastAsiaTheme", "")
        return with_attribute(fonts, "w:eastAsia", self._locale.fonts.for_pages)

    def _translated_properties(self, xml: str) -> str:
        locale = self._locale
        xml = xml or "<w:rPr/>"
        own = {child.name: child for child in children(next(children(xml)).inner)}
        fonts, language = (
            own[name].head[:-1].removesuffix("/") + "/>" if name in own else f"<{name}/>"
            for name in ("w:rFonts", "w:lang")
        )
        # The hint decides whether quotation marks and dashes are set wide.
        fonts = with_attribute(fonts, "w:hint", "eastAsia" if locale.fonts else "")
        if locale.fonts:
            fonts = self._with_font(fonts)
            language = with_attribute(language, "w:eastAsia", locale.tag)
        else:
            language = with_attribute(language, "w:val", locale.tag or "x-none")
        if locale.complex_script:
            language = with_attribute(language, "w:bidi", locale.tag)
            xml = _with_complex_script_styles(xml)
        xml = with_child(xml, "w:rFonts", fonts if "=" in fonts else "", own.keys() - {"w:rStyle"})
        xml = with_child(xml, "w:rtl", "<w:rtl/>" * locale.right_to_left, _AFTER_RTL)
        return with_child(xml, "w:lang", language, _AFTER_LANG)


def _with_complex_script_styles(xml: str) -> str:
    """Arabic, Hindi or Thai take their bold, italics and size from properties of their own."""
    for name in ("w:b", "w:i", "w:sz"):
        if (found := find(xml, name)) and not find(xml, f"{name}Cs"):
            xml = xml[: found.end] + found.xml.replace(name, f"{name}Cs") + xml[found.end :]
    return xml
