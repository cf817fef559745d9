"""JSON locale files. String values are translated; keys, numbers and layout are fixed."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from chains.errors import InputError
from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.passage import Part
from chains.translation.document.reader import ReadOptions, has_passage, placed
from chains.translation.formats.locale_files.messages import key_path, read_message, setting_for
from chains.translation.formats.plain_text import Embedded

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<key>\s*+:)?|[{}\[\],]')
_KEYS_SHOWN = 10


@dataclass(frozen=True)
class JsonString(Embedded):
    ascii_only: bool = False

    def encode(self, written: str) -> str:
        return json.dumps(written, ensure_ascii=self.ascii_only)[1:-1]


def read_json(text: str, options: ReadOptions) -> Iterator[Part]:
    _check(text)
    position = 0
    for token, keys, is_meta in _values(text):
        value, key = json.loads(token[0]), str(keys[-1]) if keys else ""
        # A value that is written with \u escapes is written back with them.
        syntax = JsonString(ascii_only="\\u" in token[0])
        parts: list[Part]
        if (setting := setting_for(options.language, key, value)) != value:
            parts = [setting]
        elif is_meta or not has_passage(parts := read_message(value, options.budget, syntax, key)):
            continue
        yield text[position : token.start() + 1]
        yield from placed(parts, key_path(keys[-_KEYS_SHOWN:]))
        position = token.end() - 1
    yield text[position:]


def _check(text: str) -> None:
    try:
        json.loads(text if text.strip() else "{}", parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError.of(
            "formats.not_json", "The text is not JSON: {error}.", error=error
        ) from None
    except RecursionError:
        raise InputError.of("formats.json_too_deep", "The JSON is nested too deeply.") from None


def _values(text: str) -> Iterator[tuple[re.Match[str], list[str | int], bool]]:
    """Each string value, its keys, and whether one starts with @, and so describes a message."""
    keys: list[str | int] = []
    described = 0
    for token in _TOKEN.finditer(text):
        stop_if_abandoned()
        if token[0] in "{[":
            keys.append("" if token[0] == "{" else 0)
        elif token[0] in "}]":
            described -= str(keys.pop()).startswith("@")
        elif token[0] == ",":
            if isinstance(keys[-1], int):
                keys[-1] += 1
        elif token["key"]:
            described += token[0].startswith('"@') - str(keys[-1]).startswith("@")
            keys[-1] = token["string"][1:-1]
        else:
            yield token, keys, described > 0
