"""JSON locale files. String values are translated; keys, numbers and layout are fixed."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from chains.errors import InputError
from chains.lanes import stop_if_abandoned
from chains.translation.document.passage import Part, Passage
from chains.translation.formats.text import Embedded, read_text

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<key>\s*+:)?|[{}\[\]]')


@dataclass(frozen=True)
class JsonString(Embedded):
    ascii_only: bool = False

    def encode(self, written: str) -> str:
        return json.dumps(written, ensure_ascii=self.ascii_only)[1:-1]


def read_locale_file(text: str, budget: int) -> Iterator[Part]:
    _check(text)
    position = 0
    for value in _values(text):
        # A value that is written with \u escapes is written back with them.
        syntax = JsonString(ascii_only="\\u" in value[0])
        parts = list(read_text(json.loads(value[0]), budget, syntax))
        if any(isinstance(part, Passage) for part in parts):
            yield text[position : value.start() + 1]
            yield from parts
            position = value.end() - 1
    yield text[position:]


def _check(text: str) -> None:
    try:
        json.loads(text if text.strip() else "{}", parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(f"The text is not JSON: {error}.") from None
    except RecursionError:
        raise InputError("The JSON is nested too deeply.") from None


def _values(text: str) -> Iterator[re.Match[str]]:
    """All string values but those under a key that starts with @, which describe a message."""
    keys = [""]
    described = 0
    for token in _TOKEN.finditer(text):
        stop_if_abandoned()
        if token[0] in "{[":
            keys.append("")
        elif token[0] in "}]":
            described -= keys.pop().startswith('"@')
        elif token["key"]:
            described += token[0].startswith('"@') - keys[-1].startswith('"@')
            keys[-1] = token[0]
        elif not described:
            yield token
