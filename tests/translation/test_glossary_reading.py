import io

import openpyxl
import pytest

from chains.errors import InputError, TooLargeError
from chains.translation.glossary.reading import read_glossary, read_glossary_file
from tests.support.refusals import refused

TERMS = {"invoice": "发票", "bank": "银行"}


@pytest.mark.parametrize(
    "text",
    [
        "invoice = 发票\nbank ＝ 银行",
        "invoice\t发票\r\n\r\nbank\t银行\r\n",
        '"invoice","发票"\n"bank","银行"',
        "\ufeffEnglish,中文\ninvoice,发票\nbank,银行",
        "Source term;Target term;Notes\ninvoice;发票;a bill, of sorts\nbank;银行;",
        "- invoice: 发票\n- bank：银行",
        "1. invoice -> 发票\n2. bank → 银行",
        "invoice，发票\nbank，银行",
        '{"invoice": "发票", "bank": "银行"}',
        '"invoice": "发票",\n"bank": "银行"',
        '[{"en": "invoice", "zh": "发票"}, {"en": "bank", "zh": "银行"}]',
        "| 术语 | 译文 |\n| --- | --- |\n| invoice | 发票 |\n| bank | 银行 |",
        "序号\t原文\t译文\n1\tinvoice\t发票\n2\tbank\t银行",
        'invoice\t发票\t"two\nlines"\nbank\t银行\t',
    ],
)
def test_a_glossary_is_read_as_people_write_it(text):
    reading = read_glossary(text)
    assert (reading["terms"], reading["skipped"]) == (TERMS, [])


def test_a_bad_row_is_shown_and_the_rest_is_used():
    rows = [f"term {number}\t词{number}\tnote" for number in range(1, 201)]
    rows[186], rows[190] = "ledger\t\tnote", "term 1\t别的"
    reading = read_glossary("\n".join(rows))
    assert len(reading["terms"]) == 198
    assert reading["skipped"] == [
        {"row": 187, "text": "ledger | note", "reason": "It has no translation."},
        {"row": 191, "text": "term 1 | 别的", "reason": "An earlier row gives '词1'."},
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_csv_as_a_spreadsheet_saves_it(encoding):
    data = "原文,译文\r\ninvoice,发票\r\nbank,银行\r\n".encode(encoding)
    assert read_glossary_file("terms.csv", data)["terms"] == TERMS


def test_a_workbook():
    workbook, saved = openpyxl.Workbook(), io.BytesIO()
    for row in ([], [None, "Term", "Translation"], *([None, *pair] for pair in TERMS.items())):
        workbook.active.append(row)
    workbook.active.append([None, 404, "找不到"])
    workbook.save(saved)
    assert read_glossary_file("T.XLSX", saved.getvalue())["terms"] == TERMS | {"404": "找不到"}
    with refused(InputError, "translation.glossary_sheet"):
        read_glossary_file("t.xlsx", saved.getvalue()[:500])


def test_limits():
    with refused(TooLargeError, "translation.glossary_too_long", limit=10_000):
        read_glossary("".join(f"a{number} = b\n" for number in range(10_001)))
    with refused(InputError, "translation.glossary_json"):
        read_glossary('{"a": ')
