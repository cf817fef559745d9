import io

import docx
import pytest

from chains.errors import InputError, TooLargeError
from chains.translation.formats import open_file
from chains.translation.formats.pdf import pages
from tests.support.documents import passages, translated
from tests.support.office_files import SCANNED, article, line, pdf
from tests.support.refusals import refused


def read(data):
    return open_file("a.pdf", data, 1800, "zh")


def test_text_comes_back_as_a_word_file_in_reading_order():
    opened = read(article())
    written = docx.Document(io.BytesIO(translated(opened, lambda text: text)))
    assert opened.suffix == ".docx"
    assert [(each.style.name, each.text) for each in written.paragraphs] == [
        ("Heading 1", "Harbour news"),
        (
            "Normal",
            "The harbour opened in spring and ships came from every northern town to trade their "
            "winter goods. Prices fell quickly because the supply was large.",
        ),
        ("Normal", "Town paper"),
    ]


def test_a_table_is_read_across():
    columns = {50: ["Product", "Green tea", "Black tea"], 200: ["Origin", "China", "India"]}
    cells = [line(x, 100 + 14 * n, text) for x in columns for n, text in enumerate(columns[x])]
    written = docx.Document(io.BytesIO(translated(read(pdf("".join(cells))), str.upper)))
    rows = [each.text for each in written.paragraphs]
    assert rows == ["PRODUCT\tORIGIN", "GREEN TEA\tCHINA", "BLACK TEA\tINDIA"]


def test_a_bullet_stays_with_its_item_and_each_line_of_a_contents_page_stands_alone():
    titles = ["Opening the harbour to ships", "closing it again for winter"]
    page = line(50, 90, "\xb7", 6) + line(60, 98, "An item")
    page += "".join(line(50, 200 + 12 * n, f"{titles[n]} {'. ' * 30}1{n}") for n in (0, 1))
    written = docx.Document(io.BytesIO(translated(read(pdf(page)), lambda text: text)))
    texts = [each.text for each in written.paragraphs]
    assert texts == ["• An item", f"{titles[0]}\t10", f"{titles[1]}\t11"]


@pytest.mark.parametrize("page", [SCANNED, SCANNED + line(400, 780, "Scanned by an app"), ""])
def test_a_scan_is_told_so(page):
    with refused(InputError, "documents.scan") as raised:
        read(pdf(page, page))
    assert raised.value.code == "no_text"


def test_scanned_pages_among_others_are_named():
    opened = read(pdf(SCANNED, line(50, 90, "Signed below."), SCANNED, SCANNED))
    assert passages(opened) == [("Page 2", "Signed below.")]
    assert opened.warnings[0].params == {"pages": ["1", "3–4"]}


def test_a_password_is_named():
    key = f"<{'ab' * 32}>"
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{key}/U{key}>>/ID[{key}{key}]"
    with refused(InputError, "documents.locked"):
        read(pdf(line(50, 90, "Secret"), trailer=lock))


@pytest.mark.parametrize("data", [b"", b"<html>Sign in</html>", article()[:200]])
def test_damage_is_named(data):
    with refused(InputError, "documents.damaged", suffix=".pdf"):
        read(data)


@pytest.mark.parametrize(
    ("limit", "value", "code", "name"),
    [
        ("MAX_PAGES", 1, "documents.pdf_too_heavy", "pages"),
        ("MAX_CHARACTERS", 50, "documents.too_much_text", "characters"),
        ("MAX_SECONDS", 0, "documents.pdf_too_heavy", "seconds"),
    ],
)
def test_limits(monkeypatch, limit, value, code, name):
    monkeypatch.setattr(pages, limit, value)
    with refused(TooLargeError, code, **{name: value}):
        read(article())
