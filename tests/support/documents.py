"""Scripted translations of whole files, and a reading of Office files that is not the product's."""

import io
import re
import zipfile
from collections import Counter
from typing import NamedTuple

from lxml import etree

from chains.translation.document.passage import named
from tests.support.translating import WORD

_PAIR = re.compile(r"⟦(\d+)⟧(.*?)⟦/\1⟧")
_PARAGRAPHS = ("p", "si", "is")
# Runs are made anew, and Word's own notes on spelling and layout go.
_REMADE = {
    "r",
    "t",
    "v",
    "proofErr",
    "lastRenderedPageBreak",
    "softHyphen",
    "noBreakHyphen",
    "ruby",
}
_SET_BY_TRANSLATION = {
    *("rPr", "pPr", "rPh", "phoneticPr", "rt", "rubyPr", "dataBinding", "docDefaults", "rFonts"),
    *("calcPr", "tableColumn"),
}


def translated(opened, translate):
    return opened.write(
        [p if isinstance(p, str) else p.write(translate(p.source)) for p in opened.parts]
    )


def in_chinese(text):
    """Every word changes, and each marked phrase moves to the end of its passage."""
    moved = "".join(found[0] for found in _PAIR.finditer(text) if "⟦" not in found[2])
    return WORD.sub("译文", _PAIR.sub(lambda found: found[0] * ("⟦" in found[2]), text) + moved)


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


class Reading(NamedTuple):
    """All text; each letter's bold, italics and link; and a count of every other element."""

    text: str
    emphasis: list
    rest: Counter


def reading(data):
    texts, emphasis, rest = [], [], Counter()

    def visit(element, part, looks):
        name = etree.QName(element).localname
        if name in _SET_BY_TRANSLATION:
            return
        if name == "r":
            looks = (*looks, *_looks(element))
        elif name == "hyperlink":
            looks = (*looks, *element.attrib.values())
        if name in ("t", "noBreakHyphen"):
            text = " ".join(f"|{element.text or ''}|".split())[1:-1] if name == "t" else "\u2011"
            texts.append(text.replace(" ", ""))
            emphasis.extend(looks for character in text if character.isalnum())
        elif (name not in _REMADE and name != "rubyBase") or name == "v":
            rest[
                part, element.tag, tuple(element.attrib.items()), (element.text or "").strip()
            ] += 1
        if name in _PARAGRAPHS:
            texts.append("\n")
        for child in element.iterchildren(etree.Element):
            visit(child, part, looks)

    for part, content in members(data).items():
        if part.endswith(".xml") and content.lstrip(b"\xef\xbb\xbf").startswith(b"<"):
            visit(etree.fromstring(content), part, ())
        else:
            rest[part, content] += 1
    return Reading("".join(texts), emphasis, rest)


def _looks(run):
    for properties in run.iterchildren("{*}rPr"):
        yield from (name for name in "bi" if properties.get(name) == "1")
        for child in properties.iterchildren("{*}b", "{*}i", "{*}hlinkClick"):
            yield etree.QName(child).localname, *child.attrib.values()


def passages(opened):
    return [(named(part.where), part.source) for part in opened.parts if not isinstance(part, str)]
