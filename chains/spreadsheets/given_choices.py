"""A `reading` that comes from outside: checking it, and changing it by a merge patch."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from chains.errors import InputError
from chains.notices import Notice
from chains.runtime.schemas import describe_faults
from chains.spreadsheets.choices import Choices
from chains.text.characters import shorten

MAX_CHOSEN_ROWS = 5_000
MAX_READING_BYTES = 1 << 20
_LAST_ROW = 10**9
_FIRST_YEAR, _LAST_YEAR = 1000, 9900
_ROW_KEY = re.compile(r"[1-9][0-9]{0,8}(:.*)?", re.DOTALL)
# reading, tables, a table, columns, a column.
_DEPTH = 5
_SHAPE = TypeAdapter(Choices)

_Fault = tuple[tuple[object, ...], str]


def checked_choices(given: object) -> Choices:
    """Raises `InputError`, which names the key at fault."""
    try:
        choices = _SHAPE.validate_python(given, strict=True, extra="forbid")
        faults: list[Mapping[str, Any]] = [
            {"loc": place, "type": "value_error", "ctx": {"error": problem}}
            for place, problem in _faults(choices)
        ]
    except ValidationError as error:
        faults = list(error.errors())
    if faults:
        raise InputError(describe_faults({**each, "loc": _place(each["loc"])} for each in faults))
    return choices


def patched_choices(choices: Choices, patch: object) -> Choices:
    """Applies a JSON merge patch (RFC 7386), in which null removes a choice, and checks the result.

    What is left empty goes too, so that equal readings are equal values.
    """
    return checked_choices(_merged(choices, patch, _DEPTH))


def _merged(target: object, patch: object, depth: int) -> object:
    if not (isinstance(patch, dict) and depth):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, change in patch.items():
        merged[key] = _merged(merged.get(key), change, depth - 1)
        if change is None or merged[key] == {}:
            del merged[key]
    return merged


def _place(keys: tuple[object, ...]) -> list[str]:
    """A key may be long, or not be valid Unicode."""
    return ["reading", *(shorten(str(key), 200).encode(errors="replace").decode() for key in keys)]


def _faults(choices: Choices) -> Iterator[_Fault]:
    tables = choices.get("tables", {})
    if sum(len(table.get("rows", ())) for table in tables.values()) > MAX_CHOSEN_ROWS:
        problem = Notice(
            "files.too_many_chosen_rows",
            "at most {limit:,} rows can be chosen. Change the file instead",
            limit=MAX_CHOSEN_ROWS,
        )
        yield (), problem
    text = json.dumps(choices, ensure_ascii=False, separators=(",", ":"))
    if len(text.encode(errors="replace")) > MAX_READING_BYTES:
        limit = MAX_READING_BYTES >> 20
        yield (), Notice("files.reading_too_large", "it is over {limit} MB", limit=limit)
    if re.search(r"[\ud800-\udfff]", text):
        yield (), Notice("files.reading_not_unicode", "it is not valid Unicode")
    yield from _bad_values((), choices)
    for source, table in tables.items():
        yield from _bad_values(("tables", source), table)
        for name, column in table.get("columns", {}).items():
            yield from _bad_values(("tables", source, "columns", name), column)
        for key in table.get("rows", ()):
            if not _ROW_KEY.fullmatch(key):
                problem = Notice(
                    "files.bad_row_key", 'name a row by its number, as in "12" or "12:Total"'
                )
                yield ("tables", source, "rows", key), problem


def _bad_values(place: tuple[str, ...], chosen: Mapping[str, Any]) -> Iterator[_Fault]:
    for key, low, high in (("years_from", _FIRST_YEAR, _LAST_YEAR), ("heading_row", 0, _LAST_ROW)):
        if not low <= chosen.get(key, low) <= high:
            problem = Notice(
                "files.out_of_range", "it must be from {low} to {high}", low=low, high=high
            )
            yield (*place, key), problem
    try:
        # Unlike `codecs.lookup`, this refuses codecs that give no text, such as zlib.
        "a".encode(chosen.get("encoding", "utf-8"))
    except (LookupError, ValueError):
        problem = Notice(
            "files.unknown_encoding", "no encoding has that name. Try utf-8, gb18030 or cp1252"
        )
        yield (*place, "encoding"), problem
