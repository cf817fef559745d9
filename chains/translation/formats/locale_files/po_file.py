"""Gettext PO. Each message gets a translation in each of the target language's plural forms.

An existing translation is kept, unless it is fuzzy or in another language. Entries know their
offsets, so that the rest of the file is kept as it is written.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from chains.errors import InputError
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.passage import Part
from chains.translation.document.reader import ReadOptions, placed
from chains.translation.formats.locale_files.messages import (
    is_a_key,
    is_same_language,
    kept_translations,
    read_message,
)
from chains.translation.formats.locale_files.plurals import plurals_in, plurals_of
from chains.translation.formats.plain_text import Embedded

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


_FUZZY = re.compile(
    r"^[ \t]*+(?:#,[ \t]*+fuzzy[ \t]*+|#\|[^\r\n]*+)\r?\n"
    r"|(?<=^#,)[ \t]*+fuzzy,|,[ \t]*+fuzzy(?=,|\r?$)",
    re.MULTILINE,
)
# A program shows this message's translation as the names of its translators.
_CREDITS = ("translator-credits", "translator_credits")


@dataclass
class Entry:
    """Offsets mark where its comments, its keys and its translations start, in that order."""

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
    return InputError.of(
        "formats.not_po",
        'The text is not gettext PO: see line {line}. An entry is msgid "…", then msgstr "…".',
        line=line,
    )


class _String(Embedded):
    def encode(self, written: str) -> str:
        return escaped(written)


def read_po(text: str, options: ReadOptions) -> Iterator[Part]:
    if not (entries := list(entries_of(text))):
        yield text
        return
    catalogue = _Catalogue(text, entries, options)
    yield from catalogue.parts()
    if catalogue.kept:
        options.warnings.append(kept_translations(catalogue.kept))


class _Catalogue:
    def __init__(self, text: str, entries: list[Entry], options: ReadOptions) -> None:
        self.kept = 0
        self._text = text
        self._entries = entries
        self._budget = options.budget
        self._language = language = options.language
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        self._header = next((entry for entry in entries if entry.is_header), None)
        self._lines = self._header.translations[0].splitlines() if self._header else []
        declared = self._field("Language")
        self._is_own = is_same_language(declared, language)
        self._keeps = self._is_own or declared in ("", "LANGUAGE")
        written, usual = plurals_in(self._field("Plural-Forms")), plurals_of(language)
        # A template often has English's rule, so trust only a file in the target language.
        self._plurals = (written or usual) if self._is_own else usual
        if not self._plurals and self._keeps:
            self._plurals = written

    def parts(self) -> Iterator[Part]:
        if not self._header:
            yield f'msgid ""{self._line_end}{self._header_text()}{self._line_end * 2}'
        position = 0
        for entry in self._entries:
            stop_if_abandoned()
            if entry is self._header:
                parts: list[Part] = [self._header_text()]
            elif not (parts := list(self._translations(entry))):
                continue
            yield self._text[position : entry.start]
            yield _FUZZY.sub("", self._text[entry.start : entry.keys_start])
            yield self._text[entry.keys_start : entry.translations_start]
            yield from parts
            position = entry.end
        yield self._text[position:]

    def _field(self, name: str) -> str:
        fields = (line.partition(":") for line in self._lines)
        return next((value.strip() for key, _, value in fields if key.lower() == name.lower()), "")

    def _header_text(self) -> str:
        wanted = {}
        if not self._is_own:
            wanted["Language"] = self._language.tag.replace("-", "_")
        if "charset=utf-8" not in self._field("Content-Type").lower():
            wanted["Content-Type"] = "text/plain; charset=UTF-8"
        if self._plurals and self._plurals.header != self._field("Plural-Forms"):
            wanted["Plural-Forms"] = self._plurals.header
        if self._header and not wanted:
            return self._text[self._header.translations_start : self._header.end]
        lines = []
        for line in self._lines:
            name = line.partition(":")[0].title()
            lines.append(f"{name}: {wanted.pop(name)}" if name in wanted else line)
        lines += [f"{name}: {value}" for name, value in wanted.items()]
        return self._line_end.join(['msgstr ""', *(f'"{escaped(line)}\\n"' for line in lines)])

    def _translations(self, entry: Entry) -> Iterator[Part]:
        """Yields nothing if the entry stays as it is."""
        msgid, forms = entry.keys["msgid"], self._forms(entry)
        is_kept = self._keeps and not entry.is_fuzzy and len(entry.translations) == len(forms)
        # A translation that repeats its source counts as missing, as after a failure.
        sources = ("", msgid, entry.keys.get("msgid_plural"))
        done = [is_kept and translation not in sources for translation in entry.translations]
        self.kept += any(done)
        if all(done) or (self._keeps and msgid in _CREDITS):
            return
        notes = [line[2:] for line in entry.comments if line.startswith("#.")]
        context = " ".join([entry.keys.get("msgctxt", ""), *notes])
        where = Notice("formats.message", "Message at line {line}", line=entry.line)
        for number, (source, hint) in enumerate(forms):
            index = f"[{number}]" if "msgid_plural" in entry.keys else ""
            yield f'{self._line_end * bool(number)}msgstr{index} "'
            if is_kept and done[number]:
                yield escaped(entry.translations[number])
            elif msgid not in _CREDITS:
                parts = read_message(source, self._budget, _String())
                yield from placed(parts, where, f"{hint} {context}")
            yield '"'

    def _forms(self, entry: Entry) -> list[tuple[str, str]]:
        """For each translation to write, its source and what the model is told of it."""
        one, many = entry.keys["msgid"], entry.keys.get("msgid_plural")
        if not self._keeps and is_a_key(one) and all(entry.translations):
            one, many = entry.translations[0], many and entry.translations[-1]
        if many is None:
            return [(one, "")]
        if not self._plurals:
            raise InputError.of(
                "formats.plurals_unknown",
                "The plural forms of {language} are not known. Set Language and Plural-Forms "
                "in the file's header.",
                language=self._language.name,
            )
        forms = []
        for numbers in self._plurals.numbers:
            # Russian's first form is for 21 too, which "One file" would not show.
            source = one if 1 in numbers and max(numbers) == 1 else many
            shown = ", ".join(map(str, numbers)) or "a fraction"
            is_plain = len(self._plurals.numbers) <= 2 or source is one
            forms.append((source, "" if is_plain else f"Use the plural form for {shown}."))
        return forms
