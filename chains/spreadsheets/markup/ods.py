"""The markup of an .ods file. As in calamine, its elements are known by their usual prefixes."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO, NamedTuple
from zipfile import ZipFile

from chains.spreadsheets.markup.marks import Markup, Style
from chains.spreadsheets.markup.ods_styles import cell_styles

_CHUNK = 2**20
_WIDEST = 2**14
# Without their values, most cells are alike, and are parsed once.
_VALUE = re.compile(rb' office:(?:value|date-value|time-value|string-value)="[^"]*+"')
_TAG = re.compile(
    rb"<(/table:table-row-group|table:(?:covered-)?table(?:-cell|-row(?:-group)?|-column)?"
    rb"""(?=[\s/>])(?:[^>"']++|"[^"]*+"|'[^']*+')*+)"""
)
_ATTRIBUTE = re.compile(r""":([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_REFERENCE = re.compile(r"\[\.([$\w]+)(?:(:)\.([$\w]+))?\]")


class _Tag(NamedTuple):
    kind: str
    # How many rows or columns it stands for.
    times: int
    style: str
    has_value: bool
    # A formula or a merge.
    has_more: bool
    attributes: dict[str, str]


@dataclass
class _Sheet:
    """What repeats is kept as ranges, until calamine has found the sheet small enough."""

    markup: Markup = field(default_factory=Markup)
    rows: list[tuple[range, int, bool]] = field(default_factory=list)
    repeated: list[tuple[range, int, Style]] = field(default_factory=list)
    end: int = 0


class Book:
    def __init__(self, archive: ZipFile) -> None:
        self._sheets: dict[str, _Sheet] = {}
        with archive.open("content.xml") as file:
            self._read(_tags(file), cell_styles(archive))

    def markup(self, title: str, place: int) -> Markup:
        sheet = self._sheets.pop(title)
        for rows, level, is_hidden in sheet.rows:
            for row in range(rows.start, min(rows.stop, sheet.end)):
                sheet.markup.add_row(row, level, is_hidden)
        for rows, column, style in sheet.repeated:
            sheet.markup.styled[column, style] += rows
        return sheet.markup

    def _read(self, tags: Iterator[_Tag], styles: dict[str, Style]) -> None:
        sheet, rows, column, level = _Sheet(), range(0), 0, 0
        column_styles, row_style = dict[int, str](), ""
        for kind, times, name, has_value, has_more, attributes in tags:
            if kind == "table-cell":
                if has_value:
                    sheet.end = rows.stop
                    style = styles.get(name or row_style or column_styles.get(column, ""))
                    if style and times == len(rows) == 1:
                        sheet.markup.styled[column, style].append(rows.start)
                    elif times > 1 or style:
                        for each in range(column, min(column + times, _WIDEST)):
                            if own := styles.get(name or row_style or column_styles.get(each, "")):
                                sheet.repeated.append((rows, each, own))
                if has_more:
                    _add_more(sheet.markup, attributes, rows.start, column)
                column += times
            elif kind == "table-row":
                rows, column, row_style = range(rows.stop, rows.stop + times), 0, name
                is_hidden = attributes.get("visibility", "visible") != "visible"
                if level or is_hidden:
                    sheet.rows.append((rows, level, is_hidden))
            elif kind == "table-column":
                columns = range(column, min(column := column + times, _WIDEST))
                column_styles |= dict.fromkeys(columns if name in styles else (), name)
            elif kind == "table":
                sheet, rows, column, level, column_styles = _Sheet(), range(0), 0, 0, {}
                self._sheets.setdefault(attributes.get("name", ""), sheet)
            else:
                level += times


def _add_more(markup: Markup, attributes: dict[str, str], row: int, column: int) -> None:
    height = int(attributes.get("number-rows-spanned", 1))
    width = int(attributes.get("number-columns-spanned", 1))
    if height * width > 1:
        markup.merges.append(((row, column), (row + height - 1, column + width - 1)))
    if formula := attributes.get("formula"):
        if "value-type" not in attributes:
            markup.add_unsaved(row, column)
        # Most begin with a cell of their own row.
        first = _REFERENCE.search(formula)
        if first and (first[2] or first[1].lstrip("$ABCDEFGHIJKLMNOPQRSTUVWXYZ") != str(row + 1)):
            text = re.sub(r"\[[^]]*\]", "?", _REFERENCE.sub(r"\1\2\3", formula.partition("=")[2]))
            markup.add_formula(text.replace(";", ",").replace("COM.MICROSOFT.", ""), row, column)


def _tags(file: IO[bytes]) -> Iterator[_Tag]:
    rest = file.read(_CHUNK)
    while rest:
        more = file.read(max(_CHUNK, len(rest)))
        end = max(rest.rfind(b"<"), 0) if more else len(rest)
        chunk, rest = rest[:end], rest[end:] + more
        yield from map(_tag, _TAG.findall(_VALUE.sub(b"", chunk)))


@lru_cache(1024)
def _tag(written: bytes) -> _Tag:
    text = written.decode(errors="replace")
    kind = text.split(None, 1)[0].strip("/").removeprefix("table:").removeprefix("covered-")
    found = {name: html.unescape(one or other) for name, one, other in _ATTRIBUTE.findall(text)}
    times = int(found.get("number-columns-repeated") or found.get("number-rows-repeated") or 1)
    if kind == "table-row-group":
        times = (not text.endswith("/")) - 2 * text.startswith("/")
    style = found.get("style-name" if kind == "table-cell" else "default-cell-style-name", "")
    has_more = "formula" in found or "-spanned" in text
    return _Tag(kind, times, style, "value-type" in found, has_more, found)
