"""A PO file as entries that know their place in the text, so that all the rest is kept."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from chains.errors import InputError
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned

_STRING = r'"((?:[^"\\\r\n]++|\\.)*+)"'
_STRINGS = re.compile(_STRING)
_TOKEN = re.compile(
    rf"""\s*+(?: (?P<comment>\#[^\r\n]*+)
               | (?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:[ ]?\[\d{{1,2}}\])?|domain)
                 (?P<strings>(?:\s*+{_STRING})++)
               | (?P<other>\S) )""",
    re.VERBOSE,
)
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPE = re.compile(r"((?:\\[0-3]?[0-7]{1,2}|\\x[0-9A-Fa-f]{1,2})++)|\\(.)")
_WRITTEN = {ord(meaning): f"\\{letter}" for letter, meaning in _ESCAPES.items()}


@dataclass
class Entry:
    """Its comments are from `start` to `keys_start`, and its translations from there on."""

    start: int
    line: int = 0
    keys_start: int = 0
    translations_start: int = 0
    end: int = 0
    comments: list[str] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)
    translations: list[str] = field(default_factory=list)

    @property
    def is_header(self) -> bool:
        return self.keys == {"msgid": ""}

    @property
    def is_fuzzy(self) -> bool:
        return any(line.startswith("#,") and "fuzzy" in line for line in self.comments)


def escaped(text: str) -> str:
    return text.translate(_WRITTEN)


def _unescaped(found: re.Match[str]) -> str:
    if not found[1]:
        return _ESCAPES.get(found[2], found[0])
    codes = found[1].split("\\")[1:]
    return bytes(int(c[1:], 16) if c[0] == "x" else int(c, 8) for c in codes).decode(
        errors="replace"
    )


def entries_of(text: str) -> Iterator[Entry]:
    """An obsolete entry is all comments, and counts among those of the next."""
    entry, line, counted = Entry(0), 1, 0
    for token in _TOKEN.finditer(text.rstrip()):
        stop_if_abandoned()
        start, keyword = token.end() - len(token[0].lstrip()), token["keyword"] or ""
        line, counted = line + text.count("\n", counted, start), start
        if entry.translations and not keyword.startswith("msgstr"):
            yield entry
            entry = Entry(entry.end)
        if token["comment"] and not entry.keys:
            if token["comment"].startswith(("#~ msgstr", '#~ "')):
                entry = Entry(token.end())
            else:
                entry.comments.append(token["comment"])
            continue
        lacks_id = keyword.startswith("msgstr") and "msgid" not in entry.keys
        if not keyword or keyword in entry.keys or lacks_id:
            raise _not_po(line)
        value = _ESCAPE.sub(_unescaped, "".join(_STRINGS.findall(token["strings"])))
        if keyword.startswith("msgstr"):
            entry.translations_start = entry.translations_start or start
            entry.translations.append(value)
            entry.end = token.end()
        elif keyword != "domain":
            if not entry.keys:
                entry.keys_start, entry.line = start, line
            entry.keys[keyword] = value
    if entry.translations:
        yield entry
    elif entry.keys:
        raise _not_po(line)


def _not_po(line: int) -> InputError:
    return InputError(
        Notice(
            "formats.not_po",
            'The text is not gettext PO: see line {line}. An entry is msgid "…", then msgstr "…".',
            line=line,
        )
    )
