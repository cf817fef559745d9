"""The cell styles of an .ods file. A number's style is rewritten as Excel's format code."""

import re
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from chains.spreadsheets.markup.marks import PLAIN, Style
from chains.spreadsheets.markup.number_formats import number_format

_POINTS = {"pt": 1, "pc": 12, "in": 72, "cm": 28.35, "mm": 2.835, "px": 0.75}
_POINTS_AN_INDENT = 10
_DEEPEST_INHERITANCE = 20


def cell_styles(archive: ZipFile) -> dict[str, Style]:
    """By name, those that are not plain."""
    found: list[Element] = []
    if "styles.xml" in archive.namelist():
        found += fromstring(archive.read("styles.xml")).iterfind("{*}styles/*")
    with archive.open("content.xml") as file:
        for event, element in iterparse(file, ("start", "end")):
            if _local(element.tag) == "body":
                break
            if event == "end" and _local(element.tag) == "automatic-styles":
                found += element
    numbers = {_own(each).get("name"): each for each in found if each.tag.endswith("-style")}
    cells = {
        own.get("name", ""): {
            key: value for part in each.iter() for key, value in _own(part).items()
        }
        for each in found
        if (own := _own(each)).get("family") == "table-cell"
    }
    styles = {}
    for name, traits in cells.items():
        parent = traits
        for _ in range(_DEEPEST_INHERITANCE):
            traits = (parent := cells.get(parent.get("parent-style-name", "/"), {})) | traits
        code = _code(numbers.get(traits.get("data-style-name", "")), numbers)
        is_bold = traits.get("font-weight") in ("bold", "600", "700", "800", "900")
        styles[name] = Style(is_bold, _indent(traits.get("margin-left", "")), number_format(code))
    return {name: style for name, style in styles.items() if style != PLAIN}


def _indent(length: str) -> int:
    match = re.fullmatch(r"(\d*\.?\d+)(\w+)", length)
    points = float(match[1]) * _POINTS.get(match[2], 0) if match else 0
    return max(round(points / _POINTS_AN_INDENT), 1) if points else 0


def _code(style: Element | None, numbers: dict[str | None, Element]) -> str:
    if style is None:
        return ""
    sections = [
        f"[{own['condition'].removeprefix('value()')}]{_section(numbers[own['apply-style-name']])}"
        for own in map(_own, style.iterfind("{*}map"))
        if own.get("apply-style-name") in numbers
    ]
    return ";".join([*sections, _section(style)])


def _section(style: Element) -> str:
    if _local(style.tag) not in ("number-style", "currency-style"):
        return ""
    code = ""
    for part in style:
        kind, own = _local(part.tag), _own(part)
        if kind == "text":
            code += _quoted(part.text)
        elif kind == "currency-symbol":
            code += f"[${part.text or '$'}-{own.get('language', '')}_{own.get('country', '')}]"
        elif kind in ("number", "scientific-number", "fraction"):
            digits = list("0" * min(int(own.get("min-integer-digits", 1)), 30) or "#")
            texts = {int(_own(each).get("position", 0)): each.text for each in part}
            digits[:0] = "#" * (min(max(texts, default=0), 30) + 1 - len(digits))
            for position in sorted(texts, reverse=True):
                digits.insert(max(len(digits) - position, 0), _quoted(texts[position]))
            code += "#," * (own.get("grouping") == "true") + "".join(digits)
            code += ".0" * (kind != "number" or own.get("decimal-places", "0") != "0")
            code += "," * (len(str(int(float(own.get("display-factor", 1))))) // 3)
    return code


def _quoted(text: str | None) -> str:
    return '"' + (text or "").replace('"', "") + '"'


def _own(element: Element) -> dict[str, str]:
    return {_local(key): value for key, value in element.items()}


def _local(name: str) -> str:
    return name.rpartition("}")[2]
