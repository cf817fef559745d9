from pathlib import Path

from chains.errors import InputError
from chains.translation.formats import FORMATS, SUFFIXES, open_file
from tests.support.refusals import refused


def pieces(opened, change):
    return [p if isinstance(p, str) else p.write(change(p.source)) for p in opened.parts]


def test_a_text_file_is_read_by_its_suffix():
    opened = open_file("Guide.MD", b"# Hello `code`\n", 1800, "fr")
    assert opened.write(pieces(opened, str.upper)) == b"# HELLO `code`\n"
    assert opened.suffix == ".md"


def test_each_suffix_has_one_format_and_is_in_the_manual():
    listed = [suffix for each in FORMATS.values() for suffix in each.suffixes]
    assert listed == list(SUFFIXES)
    manual = (Path(__file__).parents[3] / "docs/formats.md").read_text("utf-8")
    assert [suffix for suffix in listed if f"`{suffix}`" not in manual] == []


def test_an_unknown_suffix_is_refused_with_the_known_ones():
    with refused(InputError, "documents.unknown_suffix", suffix=".exe", known=list(SUFFIXES)):
        open_file("a.exe", b"", 1800, "fr")
