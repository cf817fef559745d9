"""The YAML or TOML header of a Markdown page. Only values that readers see are translated."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from chains.translation.document.passage import Part, Passage
from chains.translation.formats.locale_file import JsonString
from chains.translation.formats.text import Embedded, read_text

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
_NEEDS_QUOTES = re.compile(r"^\W|:(?:\s|$)|\s#|^(?:true|false|null|yes|no|on|off|[\d.]+)$", re.I)


@dataclass(frozen=True)
class _SingleQuoted(Embedded):
    def encode(self, written: str) -> str:
        return written.replace("'", "''")


@dataclass(frozen=True)
class _Unquoted(Embedded):
    sheds_outer_pairs = False

    def encode(self, written: str) -> str:
        return json.dumps(written, ensure_ascii=False) if _NEEDS_QUOTES.search(written) else written


def front_matter_of(text: str) -> str:
    header = _HEADER.match(_LONE_CR.sub("\n", text))
    return text[: header.end()] if header else ""


def read_front_matter(header: str, budget: int) -> Iterator[Part]:
    position = 0
    for field in _FIELD.finditer(_LONE_CR.sub("\n", header)):
        style = str(field.lastgroup)
        value = header[field.start(style) : field.end(style)]
        parts = [part for part in _read_value(value, style, budget) if part]
        if any(isinstance(part, Passage) for part in parts):
            yield header[position : field.start(style)]
            yield from parts
            position = field.end(style)
    yield header[position:]


def _read_value(value: str, style: str, budget: int) -> Iterator[Part]:
    if style == "double":
        yield from read_text(json.loads(f'"{value}"', strict=False), budget, JsonString())
    elif style == "single":
        yield from read_text(value.replace("''", "'"), budget, _SingleQuoted())
    elif style == "block":
        yield from read_text(value, budget, Embedded())
    elif not _NEEDS_QUOTES.search(value):
        # In one piece, because quotes must go around all of it or none.
        yield from read_text(value, sys.maxsize, _Unquoted())
