"""YAML locale files. String values are translated; keys, comments, anchors and layout are fixed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from chains.errors import InputError
from chains.runtime.lanes import stop_if_abandoned
from chains.text.languages import Language, is_language_code
from chains.translation.document.passage import Part
from chains.translation.document.reader import ReadOptions, has_passage, placed
from chains.translation.formats import refusals
from chains.translation.formats.locale_files.messages import key_path, read_message, setting_for
from chains.translation.formats.locale_files.yaml_strings import (
    Block,
    DoubleQuoted,
    SingleQuoted,
    Unquoted,
)

MAX_DEPTH = 100
_STRING = "tag:yaml.org,2002:str"
_RESOLVER = yaml.resolver.Resolver()
_PROPERTIES = re.compile(r"(?:[&!]\S*+(?:\s++|(?<=\s)#[^\r\n]*+)++)*+")
_BLOCK_HEADER = re.compile(r"[^\r\n]*+")
_RUBY_SYMBOL = re.compile(r":\S+")


@dataclass
class _Level:
    """An open mapping or sequence. `count` is of its nodes; a mapping's even ones are keys."""

    is_mapping: bool
    in_brackets: bool
    in_a_key: bool
    count: int = 0
    key: str | int = ""


@dataclass(frozen=True)
class _Scalar:
    """`start` is past any anchor or tag."""

    value: str
    style: str
    start: int
    end: int
    keys: list[str | int]
    in_brackets: bool
    is_locale: bool = False


def read_yaml(text: str, options: ReadOptions) -> Iterator[Part]:
    position = 0
    for scalar in sorted(_scalars(text), key=lambda scalar: scalar.start):
        stop_if_abandoned()
        if parts := _read(
            scalar, text[scalar.start : scalar.end], options.budget, options.language
        ):
            yield text[position : scalar.start]
            yield from placed(parts, key_path(scalar.keys))
            position = scalar.end
    yield text[position:]


def _read(scalar: _Scalar, raw: str, budget: int, language: Language) -> list[Part]:
    """Empty if the value stays as it is."""
    value, key = scalar.value, str(scalar.keys[-1]) if scalar.keys else ""
    setting = (language.tag or value) if scalar.is_locale else setting_for(language, key, value)
    if setting != value:
        # Unquoted, Norwegian's `no` would be read as false.
        return [raw.replace(value, setting) if scalar.style else Unquoted(value).encode(setting)]
    if scalar.is_locale:
        return []
    parts: list[Part]
    if scalar.style in ("|", ">"):
        body = _BLOCK_HEADER.sub("", raw, count=1)
        parts = [raw[: len(raw) - len(body)], *read_message(body, budget, Block(), key)]
    elif scalar.style == "'" and "\n" not in value:
        parts = ["'", *read_message(value, budget, SingleQuoted(), key), "'"]
    elif scalar.style or len(parts := _unquoted(scalar, budget, key)) > 1:
        parts = ['"', *read_message(value, budget, DoubleQuoted(), key), '"']
    return parts if has_passage(parts) else []


def _unquoted(scalar: _Scalar, budget: int, key: str) -> list[Part]:
    return read_message(scalar.value, budget, Unquoted(scalar.value, scalar.in_brackets), key)


def _scalars(text: str) -> Iterator[_Scalar]:
    """The strings that are values, and the key of a file's language, as in Rails's `en:`."""
    levels: list[_Level] = []
    root_keys: list[_Scalar] = []
    has_sections = False
    for event in _events(text):
        if isinstance(event, yaml.CollectionEndEvent):
            levels.pop()
        elif isinstance(event, yaml.DocumentEndEvent):
            if has_sections and len(root_keys) == 1 and is_language_code(root_keys[0].value):
                yield root_keys[0]
            root_keys, has_sections = [], False
        if not isinstance(event, yaml.NodeEvent):
            continue
        level = levels[-1] if levels else _Level(False, False, False)
        is_key = level.is_mapping and level.count % 2 == 0
        if is_key or not level.is_mapping:
            level.key = getattr(event, "value", "?") if is_key else level.count
        level.count += 1
        if isinstance(event, yaml.CollectionStartEvent):
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            has_sections = has_sections or (is_mapping and len(levels) == 1)
            levels.append(_Level(is_mapping, bool(event.flow_style), is_key or level.in_a_key))
            if len(levels) > MAX_DEPTH:
                raise refusals.too_deep(MAX_DEPTH)
        elif isinstance(event, yaml.ScalarEvent):
            if is_key and len(levels) == 1:
                root_keys.append(_scalar(text, event, levels, is_locale=True))
            elif not (is_key or level.in_a_key) and _is_a_string(event):
                yield _scalar(text, event, levels, is_locale=False)


def _scalar(text: str, event: yaml.ScalarEvent, levels: list[_Level], is_locale: bool) -> _Scalar:
    start, end = (mark.index if mark else 0 for mark in (event.start_mark, event.end_mark))
    properties = _PROPERTIES.match(text, start, end)
    start = properties.end() if properties else start
    keys = [level.key for level in levels]
    in_brackets = bool(levels) and levels[-1].in_brackets
    return _Scalar(event.value, event.style or "", start, end, keys, in_brackets, is_locale)


def _is_a_string(event: yaml.ScalarEvent) -> bool:
    if event.tag or event.style:
        return event.tag in (None, "!", _STRING)
    tag = _RESOLVER.resolve(yaml.ScalarNode, event.value, (True, False))  # type: ignore[no-untyped-call]
    # "Yes" and "No" are labels that YAML 1.2 reads as strings, and true is a flag everywhere.
    is_label = event.value in ("Yes", "No", "On", "Off")
    return (tag == _STRING or is_label) and not _RUBY_SYMBOL.fullmatch(event.value)


def _events(text: str) -> Iterator[yaml.Event]:
    """Events only: nothing is built, so a tag runs no code and an alias copies nothing."""
    try:
        for event in yaml.parse(text, Loader=yaml.SafeLoader):
            stop_if_abandoned()
            yield event
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
        raise InputError.of(
            "formats.not_yaml",
            "The text is not YAML: {error}, at line {line}.",
            error=getattr(error, "problem", None) or getattr(error, "reason", ""),
            line=line + 1,
        ) from None
