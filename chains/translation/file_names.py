"""Names a translated file, and finds the language in a file's name."""

import re

from chains.text.languages import find_language
from chains.translation.formats import FORMATS, SUFFIXES, split_name

_TAG = r"[a-z]{2}(?:[-_](?:[A-Z][a-z]{3}|[A-Z]{2}|419|cn|tw|hk|us|gb|br|hans|hant)){0,2}"
_TAGGED = re.compile(rf"(?:(?P<stem>.+?)(?P<joint>[._ -]))??(?P<tag>{_TAG}|[A-Z]{{2}})", re.DOTALL)
# These end names such as user_id, invoice-no and sales_uk far more often than as languages.
_ALSO_WORDS = frozenset(
    "ar bo ca cs da et he hi hr id it km la lo lt mn mr ms my nb no pl pt sr sw ta uk".split()  # noqa: SIM905
)


def language_in(name: str, source_language: str = "") -> re.Match[str] | None:
    """The language that ends the stem of en.json, app_en.arb or movie.en-US.srt."""
    stem, suffix = split_name(name)
    if not (found := _TAGGED.fullmatch(stem)) or not (code := find_language(found["tag"]).code):
        return None
    is_locale_file = FORMATS[SUFFIXES.get(suffix.lower(), "text")].kind == "locale"
    is_sure = (
        found["tag"].lower() not in _ALSO_WORDS
        or found["joint"] == "."
        or (not found["stem"] and is_locale_file)
        or (source_language and find_language(source_language).code == code)
    )
    return found if is_sure else None


def tag_of(language: str) -> str:
    """The language as a tag for a file's name. A code is kept as it was written."""
    if re.fullmatch(r"[a-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*", language := language.strip()):
        return language
    code = find_language(language).code
    return "zh-TW" if code == "zh-tw" else code or "-".join(re.findall(r"\w+", language))


def translated_name(name: str, suffix: str, language: str, source_language: str = "") -> str:
    """The new language replaces the old. `suffix` is that of the new file's format."""
    stem, own_suffix = split_name(name)
    found = language_in(name, source_language)
    head = stem[: found.start("tag")] if found else f"{stem}."
    tag = tag_of(language)
    if found and found["joint"] == "_":
        tag = tag.replace("-", "_")
    return head + tag + (own_suffix if own_suffix.lower() == suffix else suffix)
