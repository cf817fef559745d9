"""What is written is read back by Babel, which shares no code with the reader."""

import io

import pytest
from babel.messages.plurals import get_plural
from babel.messages.pofile import read_po

from chains.errors import InputError
from chains.text.languages import find_language
from chains.translation.formats.locale_files.plurals import plurals_in, plurals_of
from tests.support.formats import opened, passages, translated
from tests.support.refusals import refused

PLURAL = 'msgid "One file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'


def header(language="", plurals="nplurals=INTEGER; plural=EXPRESSION;", charset="CHARSET"):
    return (
        f'# A shop.\n#, fuzzy\nmsgid ""\nmsgstr ""\n"Language: {language}\\n"\n'
        f'"Content-Type: text/plain; charset={charset}\\n"\n"Plural-Forms: {plurals}\\n"\n\n'
    )


def catalogue(text):
    return read_po(io.BytesIO(text.encode()), abort_invalid=True)


def test_a_template_becomes_a_catalogue():
    entries = (
        '#. A button\n#: a.py:1\n#, python-format\nmsgctxt "menu"\nmsgid ""\n"Open "\n'
        '"\\"%(name)s\\"\\n"\nmsgstr "{}"\n\n#~ msgid "Gone"\n#~ msgstr "Parti"\n'
    )
    result = translated("a.pot", header() + entries.format(""))
    assert result.endswith(entries.format('OPEN \\"%(name)s\\"\\n'))
    read = catalogue(result)
    assert (str(read.locale), read.charset, read.fuzzy) == ("fr", "utf-8", False)
    assert opened("a.pot", entries).suffix == ".po"
    [passage] = passages("a.pot", header() + entries.format(""))
    assert (passage.where, passage.hint) == ("Message at line 12", "menu A button")


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("zh", ("%d FILES",)),
        ("de", ("ONE FILE", "%d FILES")),
        ("ru", ("%d FILES",) * 3),
        ("pl", ("ONE FILE", "%d FILES", "%d FILES")),
    ],
)
def test_plurals_take_the_target_languages_forms(language, forms):
    read = catalogue(translated("a.po", header() + PLURAL, language))
    assert (read.num_plurals, read["One file"].string) == (len(forms), forms)


def test_the_model_is_told_which_numbers_a_form_is_for():
    hints = [passage.hint for passage in passages("a.po", PLURAL, "ru")]
    numbers = ("1, 21, 31", "2, 3, 4", "5, 6, 7")
    assert hints == [f"Use the plural form for {each}." for each in numbers]


@pytest.mark.parametrize("code", ["ar", "cs", "de", "ja", "lt", "pl", "ru", "sl", "uk"])
def test_plural_rules_agree_with_babels(code):
    theirs = plurals_in(get_plural(code).plural_forms)
    assert plurals_of(find_language(code)).numbers == theirs.numbers


def test_an_unlisted_language_needs_its_own_header():
    with refused(InputError, "formats.plurals_unknown"):
        translated("a.po", header() + PLURAL, "cy")
    own = header("cy", "nplurals=3; plural=n==1 ? 0 : n==2 ? 1 : 2;")
    assert len(catalogue(translated("a.po", own + PLURAL, "cy"))["One file"].string) == 3


@pytest.mark.parametrize(
    ("declared", "expected"), [("fr_FR", "Oui"), ("", "Oui"), ("de", "YES"), ("en", "YES")]
)
def test_a_translation_is_kept_if_it_is_in_the_language(declared, expected):
    entries = (
        'msgid "Yes"\nmsgstr "Oui"\n\nmsgid "No"\nmsgstr ""\n\n'
        '#, fuzzy, c-format\n#| msgid "Sit"\nmsgid "Save"\nmsgstr "Assis"\n'
    )
    read = catalogue(translated("a.po", header(declared) + entries))
    assert [read[key].string for key in ("Yes", "No", "Save")] == [expected, "NO", "SAVE"]
    assert read["Save"].flags == {"c-format"}
    warnings = opened("a.po", header(declared) + entries).warnings
    assert ["are kept: 1." in each for each in warnings] == [True] * (expected == "Oui")


def test_a_catalogue_of_keys_is_translated_from_its_texts():
    source = header("en") + 'msgid "login.title"\nmsgstr "Sign in"\n'
    assert catalogue(translated("a.po", source))["login.title"].string == "SIGN IN"


def test_a_reply_cannot_add_an_entry():
    reply = 'a" msgid "b\\'
    read = catalogue(translated("a.po", 'msgid "Yes"\nmsgstr ""\n', reply=reply))
    assert [(each.id, each.string) for each in read if each.id] == [("Yes", reply)]


@pytest.mark.parametrize(
    ("text", "line"),
    [("Dear Ann,", 1), ('msgid "a"\nmsgstr "b\n', 2), ('msgid "a"\n\nmsgid "b"\nmsgstr ""', 3)],
)
def test_a_damaged_file_is_refused_with_its_line(text, line):
    with refused(InputError, "formats.not_po", line=line):
        translated("a.po", text)
