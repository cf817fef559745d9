"""Errors and warnings that carry a code and parameters, so that they can be said in Chinese.

The Chinese text of the code `AREA.name` is `name` in zh/AREA.toml.
"""

import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, Self

_FORMATTER = Formatter()
# Cells and a model's arguments hold no notice, and may be many.
_DATA = frozenset({"rows", "columns", "arguments"})
_MAX_DEPTH = 12


class Notice(str):
    """`Notice("batch.too_long", "It has {count:,} items.", count=n)` is that English text.

    A value may be another notice, an exception, or a list, whose format is its separator.
    Any operation on strings gives a plain string, so put a notice in another as a value.
    """

    code: str
    params: dict[str, Any]

    def __new__(cls, code: str, template: str, /, **values: object) -> Self:
        params = {
            name: _parameter(_FORMATTER.convert_field(values[name], conversion), spec or "")
            for _, name, spec, conversion in _FORMATTER.parse(template)
            if name
        }
        return cls._of(filled(template, params, str, ", "), code, params)

    @classmethod
    def _of(cls, text: str, code: str, params: dict[str, Any]) -> Self:
        notice = super().__new__(cls, text)
        notice.code, notice.params = code, params
        return notice

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        params = {name: _from_json(value) for name, value in fields["params"].items()}
        return cls._of(fields["text"], fields["code"], params)

    def as_json(self) -> dict[str, Any]:
        params = {name: _as_json(value) for name, value in self.params.items()}
        return {"text": self[:], "code": self.code, "params": params}

    def __str__(self) -> str:
        """Returns itself, so that `str(error)` is still the notice that the error holds."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_json, (self.as_json(),)


def joined(*texts: str) -> str:
    """Sentences one after another, as with `" ".join`."""
    return texts[0] if len(texts) == 1 else Notice("input.sentences", "{texts: }", texts=texts)


def filled(
    template: str, params: Mapping[str, Any], say: Callable[[str], str], separator: str
) -> str:
    def written(value: Any, spec: str) -> str:
        if isinstance(value, list):
            return (spec or separator).join(written(item, "") for item in value)
        return say(value) if isinstance(value, str) else format(value, spec)

    return "".join(
        literal + (written(params[name], spec or "") if name else "")
        for literal, name, spec, _ in _FORMATTER.parse(template)
    )


def notices_in(value: object) -> list[dict[str, Any]]:
    """The distinct notices anywhere in an output, as JSON."""
    return [notice.as_json() for notice in dict.fromkeys(_found(value, _MAX_DEPTH))]


def with_restored(value: Any, notices: list[dict[str, Any]]) -> Any:
    """Turns an output's strings back into the notices that `notices_in` listed for it."""
    known = {each["text"]: Notice.from_json(each) for each in notices}

    def restored(item: Any, depth: int) -> Any:
        match item:
            case str():
                return known.get(item, item)
            case dict() if depth:
                return {k: v if k in _DATA else restored(v, depth - 1) for k, v in item.items()}
            case list() if depth:
                return [restored(each, depth - 1) for each in item]
        return item

    return restored(value, _MAX_DEPTH) if known else value


def _found(value: object, depth: int) -> Iterator[Notice]:
    if isinstance(value, Notice):
        yield value
    elif depth and isinstance(value, dict | list | tuple):
        is_dict = isinstance(value, dict)
        for item in (v for k, v in value.items() if k not in _DATA) if is_dict else value:  # type: ignore[union-attr]
            yield from _found(item, depth - 1)


def _parameter(value: object, spec: str) -> Any:
    """A whole number, a text or a list of them: what any language can write without Python."""
    if isinstance(value, list | tuple):
        return [_parameter(item, "") for item in value]
    if type(value) is int and spec in ("", ",") and abs(value) <= 2**53:
        return value
    return format(value, spec) if spec else str(value)


def _as_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    return value.as_json() if isinstance(value, Notice) else value


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    return Notice.from_json(value) if isinstance(value, dict) else value


@cache
def chinese_texts() -> dict[str, str]:
    return {
        f"{file.stem}.{name}": text
        for file in sorted(Path(__file__).with_name("zh").glob("*.toml"))
        for name, text in tomllib.loads(file.read_text("utf-8")).items()
    }


def in_chinese(text: str) -> str:
    """A plain string, such as a database server's own words, stays as it is."""
    if isinstance(text, Notice) and (template := chinese_texts().get(text.code)):
        return filled(template, text.params, in_chinese, "、")
    return text


NONE = Notice("cause.none", "none")
NO_PERMISSION = Notice("cause.no_permission", "Permission denied")
_SYSTEM_ERRORS: dict[str, str] = {
    each: each
    for each in (
        NO_PERMISSION,
        Notice("cause.no_such_file", "No such file or directory"),
        Notice("cause.is_folder", "Is a directory"),
        Notice("cause.not_a_folder", "Not a directory"),
        Notice("cause.file_exists", "File exists"),
        Notice("cause.name_too_long", "File name too long"),
        Notice("cause.read_only", "Read-only file system"),
        Notice("cause.disk_full", "No space left on device"),
        Notice("cause.not_permitted", "Operation not permitted"),
        Notice("cause.address_in_use", "Address already in use"),
        Notice("cause.no_such_address", "Cannot assign requested address"),
    )
}


def cause_of(error: OSError) -> str:
    """The system's own words, without a path or an address. The rarer ones stay a plain string."""
    words = (error.strerror or str(error)).partition(" (while")[0]
    return _SYSTEM_ERRORS.get(words, words)
