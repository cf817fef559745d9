"""Adds to a TOML document by inserting text, so every byte that was there stays, in its order.

A library that parses and writes back regroups tables that a person has interleaved.
"""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

Keys = tuple[str, ...]

_TOKEN = re.compile(
    r'''"""(?:[^\\]|\\.)*?"{3,5}|\'\'\'.*?'{3,5}|"(?:[^"\\]|\\.)*+"|'[^']*+'|\#[^\n]*|\n|\S''',
    re.DOTALL,
)
_NEEDS_ESCAPES = re.compile(r"'{3}|[\x00-\x08\x0b-\x1f\x7f]")


class _Line(NamedTuple):
    """A header or a key with its value. `table` is the header that it is, or stands under."""

    table: Keys
    keys: Keys
    tokens: list[re.Match[str]]
    start: int
    end: int


class TomlText:
    """Comments are given as whole lines. What is not `live` is written commented out."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        lines = list(_lines(text))
        self._values = {line.keys: line for line in lines if line.keys}
        # For each table, the last line under which more of its keys may be written.
        self._homes = {line.table: line for line in lines if line.table}
        for line in lines:
            for size in range(len(line.table) + 1, len(line.keys)):
                self._homes[line.keys[:size]] = line
        self._inserted: dict[int, list[str]] = defaultdict(list)
        self._sections: dict[Keys, list[str]] = defaultdict(list)
        self._appended: list[str] = []
        self._filled: set[int] = set()

    def set(self, keys: Keys, value: str, comment: str, *, live: bool) -> None:
        """For a key under `tables.NAME`, or under another named entry."""
        prefixes = [keys[:size] for size in range(len(keys) - 1, 0, -1)]
        if inline := next(filter(None, map(self._values.get, prefixes)), None):
            above = comment
            if live:
                self._set_inline(inline, keys, value)
            else:
                above += _entry(keys[len(inline.keys) :], value, live=False)
            self._inserted[inline.start].append(above)
        elif home := next(filter(None, map(self._homes.get, prefixes[:-1])), None):
            self._inserted[home.end].append(comment + _entry(keys[len(home.table) :], value, live))
        else:
            self._sections[keys[:2]].append(comment + _entry(keys[2:], value, live))

    def append(self, name: str, fields: Mapping[str, Any], comment: str, *, live: bool) -> None:
        """To the array of tables that is called `name`."""
        if array := self._values.get((name,)):
            last, closing = array.tokens[-2:]
            if live and last[0] not in "[," and last.end() not in self._filled:
                self._filled.add(last.end())
                self._inserted[last.end()].insert(0, ",")
            pairs = ", ".join(f"{key} = {_value(value)}" for key, value in fields.items())
            item = _commented(f"{{ {pairs} }},\n", live)
            is_first = not any("\n" in each for each in self._inserted[closing.start()])
            self._inserted[closing.start()].append("\n" * is_first + comment + item)
        else:
            body = "".join(_entry((key,), value, True) for key, value in fields.items())
            self._appended.append(comment + _commented(f"[[{name}]]\n{body}", live))

    def render(self, opening: str, closing: str) -> str:
        """The two comments go round what is added at the end."""
        sections = [f"[{_dotted(keys)}]\n{''.join(body)}" for keys, body in self._sections.items()]
        size = len(self._text)
        is_open = bool(self._text.lstrip("\ufeff")) and not self._text.endswith("\n")
        tail = "\n".join(filter(None, [opening, *sections, *self._appended, closing]))
        last = ["\n" * is_open, *self._inserted.get(size, ()), "\n" * bool(size), tail]
        pieces, position = [], 0
        for place, added in sorted((self._inserted | {size: last}).items()):
            pieces += [self._text[position:place], "".join(added).replace("\n", self._newline)]
            position = place
        return "".join(pieces)

    def _set_inline(self, line: _Line, keys: Keys, value: str) -> None:
        """The innermost pair of braces that leads to `keys` is found by trying each."""
        start, end = line.tokens[0].start(), line.tokens[-1].end()
        wanted = keys[len(line.table) :]
        braces = [(a, b) for a, b in zip(line.tokens, line.tokens[1:], strict=False) if a[0] == "{"]
        for size in range(1, len(wanted)):
            pair = f" {_dotted(wanted[-size:])} = {_value(value)}"
            for brace, following in braces:
                at, comma = brace.end(), "," * (following[0] != "}")
                with suppress(tomllib.TOMLDecodeError, KeyError):
                    found: Any = tomllib.loads(
                        f"{self._text[start:at]}{pair}{comma}{self._text[at:end]}"
                    )
                    for key in wanted:
                        found = found[key]
                    self._inserted[at].insert(0, pair + ("," if self._inserted[at] else comma))
                    return


def _lines(text: str) -> Iterator[_Line]:
    table: Keys = ()
    tokens: list[re.Match[str]] = []
    depth, start = 0, int(text.startswith("\ufeff"))
    for token in _TOKEN.finditer(text + "\n", start):
        if token[0] == "\n" and not depth:
            end = min(token.end(), len(text))
            if tokens and tokens[0][0] == "[":
                table = _keys(text[tokens[0].start() : tokens[-1].end()])
                yield _Line(table, (), tokens, start, end)
            elif tokens:
                equals = next(each for each in tokens if each[0] == "=")
                keys = _keys(f"{text[tokens[0].start() : equals.start()]} = 0")
                yield _Line(table, table + keys, tokens, start, end)
            tokens, start = [], end
        elif token[0][0] not in "#\n":
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            tokens.append(token)


def _keys(line: str) -> Keys:
    keys, value = [], tomllib.loads(line)
    while isinstance(value, dict) and value:
        [(key, value)] = value.items()
        keys.append(key)
    return tuple(keys)


def _dotted(keys: Sequence[str]) -> str:
    return ".".join(key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key) for key in keys)


def _value(value: str | list[str]) -> str:
    """A query keeps its lines, if it needs no escapes. TOML's escapes are JSON's."""
    if isinstance(value, str) and "\n" in value and not _NEEDS_ESCAPES.search(value):
        return f"'''\n{value}\n'''"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _entry(keys: Sequence[str], value: Any, live: bool) -> str:
    return _commented(f"{_dotted(keys)} = {_value(value)}\n", live)


def _commented(lines: str, live: bool) -> str:
    return lines if live else "".join(f"# {line}\n" for line in lines.split("\n")[:-1])
