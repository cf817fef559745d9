import pytest

from chains.errors import InputError
from chains.translation.formats import open_file


def pieces(opened, change):
    return [p if isinstance(p, str) else p.write(change(p.source)) for p in opened.parts]


def test_a_text_file_is_read_by_its_suffix():
    opened = open_file("Guide.MD", b"# Hello `code`\n", 1800, "fr")
    assert opened.write(pieces(opened, str.upper)) == b"# HELLO `code`\n"
    assert opened.suffix == ".md"


def test_an_unknown_suffix_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"\.exe file cannot be translated.*\.docx"):
        open_file("a.exe", b"", 1800, "fr")
