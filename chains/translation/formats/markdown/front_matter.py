"""The YAML or TOML header of a Markdown page. Only values that readers see are translated."""

import json
import re
import sys
from collections.abc import Iterator

from chains.translation.document.passage import Part
from chains.translation.document.reader import has_passage
from chains.translation.formats.locale_files.yaml_strings import (
    Block,
    DoubleQuoted,
    SingleQuoted,
    Unquoted,
)
from chains.translation.formats.plain_text import read_text

_HEADER = re.compile(
    r"""\s*+(?:---|\+\+\+)[ \t]*+\r?\n
        (?=(?:[ \t]*+(?:\#[^\n]*+|\r?)\n)*+["']?[\w.-]++["']?[ \t]*+[:=])
        .*?^(?:---|\.\.\.|\+\+\+)[ \t]*+(?:\r?\n|\Z)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_FIELD = re.compile(
    r"""^(?:title|subtitle|description|summary|excerpt|abstract|sidebar_label)[ \t]*+[:=][ \t]*+
        (?: "(?P<double>(?:[^"\\\r\n]|\\["\\nt])*+)"(?!")
          | '(?P<single>(?:[^'\r\n]|'')*+)'
          | [>|][+-]?[ \t]*+(?P<block>(?:\r?\n(?:[ \t][^\r\n]*+)?)++)
          | (?P<plain>\w(?:[ \t]*+[^\s\#]|\#)*+)(?![^\n]*+\n[ \t]++\S)
        )""",
    re.VERBOSE | re.MULTILINE,
)
_LONE_CR = re.compile(r"\r(?!\n)")
_NOT_A_STRING = re.compile(r":(?:\s|$)|^(?:true|false|null|yes|no|on|off|[\d.]+)$", re.I)


def front_matter_of(text: str) -> str:
    header = _HEADER.match(_LONE_CR.sub("\n", text))
    return text[: header.end()] if header else ""


def read_front_matter(header: str, budget: int) -> Iterator[Part]:
    position = 0
    for field in _FIELD.finditer(_LONE_CR.sub("\n", header)):
        style = str(field.lastgroup)
        value = header[field.start(style) : field.end(style)]
        parts = [part for part in _read_value(value, style, budget) if part]
        if has_passage(parts):
            yield header[position : field.start(style)]
            yield from parts
            position = field.end(style)
    yield header[position:]


def _read_value(value: str, style: str, budget: int) -> Iterator[Part]:
    if style == "double":
        yield from read_text(json.loads(f'"{value}"', strict=False), budget, DoubleQuoted())
    elif style == "single":
        yield from read_text(value.replace("''", "'"), budget, SingleQuoted())
    elif style == "block":
        yield from read_text(value, budget, Block())
    elif not _NOT_A_STRING.search(value):
        # In one piece, because quotes must go around all of it or none.
        yield from read_text(value, sys.maxsize, Unquoted(value))
