"""What the formats of a program's messages share: values that are not prose, and their syntax."""

import re
from collections.abc import Iterable
from contextlib import suppress

from chains.notices import Notice
from chains.text.languages import Language, find_language
from chains.translation.document.atoms import Kind, Span, atoms_of, merged
from chains.translation.document.passage import Part, Syntax
from chains.translation.document.splitting import parts_of
from chains.translation.formats.plain_text import text_spans, with_lines_apart

_MAX_SETTING = 200
_SETTING = re.compile(
    r"""ltr | rtl | LTR | RTL | \#[0-9A-Fa-f]{3,8} | (?i:utf-?8) | -?[\d.]+(?:px|r?em|pt|vh|vw)
      | [a-z]{2,3}(?:[-_](?:[A-Z]{2}|Han[st]|Latn|Cyrl|419)){1,2}
      | (?:\.{1,2}|/[\w.-]+)(?:/[\w.-]*)+
      | [\w./-]+\.(?:png|jpe?g|gif|svg|webp|ico|pdf|html?|css|js|json|mp[34])
      | [a-z][a-z0-9]+(?:[_.][a-z][A-Za-z0-9]+)+""",
    re.VERBOSE | re.ASCII,
)
_KEY_OF_A_SETTING = re.compile(
    r"(?:^|[_-]|(?<=[a-z])(?=[A-Z]))(?i:href|icon|lang|locale|path|slug|src|url|code)$"
    r"|^(?:id|language)$|(?i:font_?(?:name|family)|encoding)$"
)
_TOKEN = re.compile(r"[a-z/#][a-z0-9/#_-]*")
# As in CLDR, Moment and date-fns, and then PHP's single letters.
_DATE_FIELD = re.compile(
    r"(?:yy|YY|MM|dd|DD|HH|hh|mm|ss|SSS?){2,8}|([yYMLdDEecHhkKmsSaAzZXxQGw])\1{0,4}"
    r"|[dD]o|[FjlnNgiTP]|(?:DD|dd)THH|ssZ|SSSZ"
)
_NAMES_A_FIELD = re.compile(r"yy|YY|MMM|EEE|ddd|LLL|HH")
_ABBREVIATION = re.compile(r"y/n|e\.g\.|a\.[md]\.|n/d|x/y", re.I)
_LITERAL = re.compile(r"'[^']*'|\[[^\]]*\]|\\.")
_SYNTAX = re.compile(
    r"""(?P<ordered> (?<!\|)\|(?!\|) | [\[\]](?:-Inf|\d{1,9}),[ ]?(?:\+?Inf|\*|\d{1,9})[\[\]]
                   | (?<![\d%])%[a-z]{3,40}+(?!%) )        # plurals in Laravel and Vue; Drupal
      | (?<![\d%])%[-_0^]?[aAbBeHIjklmMpPSyYzZ](?![A-Za-z]) | __[A-Za-z]\w{0,60}?__""",
    re.VERBOSE,
)


def is_prose(value: str, key: str = "") -> bool:
    """Not a date's pattern, a direction, a path or the like, which a program reads."""
    if len(value := value.strip()) > _MAX_SETTING:
        return True
    is_named = _KEY_OF_A_SETTING.search(key) and _TOKEN.fullmatch(value) and value != key.lower()
    return not (is_named or _SETTING.fullmatch(value) or _is_a_date_pattern(value))


def _is_a_date_pattern(value: str) -> bool:
    fields = re.findall(r"[^\W\d_]+", _LITERAL.sub(" ", value))
    if _ABBREVIATION.fullmatch(value) or not all(map(_DATE_FIELD.fullmatch, fields)):
        return False
    is_row = len(fields) >= 2 and re.search("[yYMdDhHjg]", "".join(fields))
    return bool(is_row or any(map(_NAMES_A_FIELD.search, fields)))


def setting_for(language: Language, key: str, value: str) -> str:
    """The value that a setting has in the target language's file."""
    if key == "@@locale" and language.tag:
        return language.tag.replace("-", "_").removesuffix("_CN")
    names_direction = re.search(r"(?i)dir(?:ection)?$", key) and value in ("ltr", "rtl")
    return language.direction if names_direction and language.scripts else value


def is_same_language(declared: str, language: Language) -> bool:
    """Whether what a file holds in the language that it declares will serve for `language`."""
    with suppress(ValueError):
        own = find_language(declared)
        if own.code and own.code == language.code:
            regions = {each.tag.partition("-")[2] for each in (own, language)} - {""}
            return own.scripts == ("Han",) or len(regions) < 2
        return own.tag == language.tag != ""
    return False


def kept_translations(count: int) -> str:
    return Notice(
        "formats.kept_translations",
        "Translations that the file already had are kept: {count:,}. If they are in another "
        "language, declare it in the file, and they are replaced.",
        count=count,
    )


def is_a_key(source: str) -> bool:
    """Some catalogues name each message, as in login.title, and hold its text as a translation."""
    return re.fullmatch(r"[A-Za-z][\w-]*(?:[._][\w-]+)+", source.strip(), re.ASCII) is not None


def message_spans(text: str, markup: Iterable[Span] = ()) -> list[Span]:
    own = (
        Span(*found.span(), Kind.ORDERED if found["ordered"] else Kind.KEPT)
        for found in _SYNTAX.finditer(text)
    )
    return list(with_lines_apart(text, merged(markup, text_spans(text), own)))


def read_message(value: str, budget: int, syntax: Syntax, key: str = "") -> list[Part]:
    if not is_prose(value, key):
        return [syntax.encode(value)]
    return list(filter(None, parts_of(atoms_of(value, message_spans(value)), syntax, budget)))


def key_path(keys: Iterable[str | int]) -> str:
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key[:80]}" for key in keys)
    return path.removeprefix(".")
