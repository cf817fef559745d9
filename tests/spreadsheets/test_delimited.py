"""Delimited text gives its cells whole and as they were spelled, or a question."""

import pytest

from chains.errors import InputError
from chains.spreadsheets.delimited import LONG_FILE, read_delimited
from tests.support.spreadsheets import read


@pytest.fixture
def sheet_of(tmp_path):
    def sheet(text):
        (path := tmp_path / "a.csv").write_text(text, "utf-8")
        return read_delimited(path, "a.csv", tmp_path, {})

    return sheet


def by_choice(data):
    """The one doubt, and the rows that each of its choices gives."""
    (doubt,) = read(data).reading.doubts
    tables = [read(data, choices={"tables": {"sales.csv": c.reading}}) for c in doubt.choices]
    assert not any(each.reading.doubts for each in tables)
    return doubt, [each.rows for each in tables]


@pytest.mark.parametrize(
    "lines",
    [
        ["Acme", "Bolt, Inc.", "Core", "Delta"],
        ["Bolt, Inc.", "Acme", "Core"],
        ["name", "Smith, John", "Doe, Jane"],
        ["tags", "a;b", "c", "d"],
        ["day", "Jan 5, 2026", "Feb 7, 2026"],
        ["1,200", "950", "3,400"],
    ],
)
def test_one_column_keeps_the_separators_in_its_cells(sheet_of, lines):
    assert sheet_of("\n".join(lines)).rows == [[line] for line in lines]


@pytest.mark.parametrize(
    "text",
    [
        "Title\nname, n\na, 1\nb, 2",
        "Title\n\nname, city\nAnn, Paris",
        "Title\nBy us\nname,city\nAnn,Paris",
        "name,note\n" + "a\n" * 20,
    ],
)
def test_titles_and_short_rows_do_not_make_one_column(sheet_of, text):
    assert len(sheet_of(text).rows[0]) == 2


def test_leading_spaces_are_indents(sheet_of):
    sheet = sheet_of('no,item,n\n1,Assets,3\n2,  Cash,1\n3,"\u3000Stock",2\n')
    assert sheet.facts.indents == {2: 2, 3: 1}
    assert sheet_of('no, item, n\n1, a, 3\n2,"b", 1\n3,   c, 2\n').facts.indents == {3: 2}


@pytest.mark.parametrize(
    ("rows", "joined", "columns"),
    [
        ("a,10\nb,1,200", [("a", 10), ("b", 1200)], ["amount"]),
        ("a,2,000,500\nb,1,200", [("a", 2000500), ("b", 1200)], ["amount"]),
        ("a,10\nBolt, Inc.,20", [("a", 10), ("Bolt, Inc.", 20)], ["item", "amount"]),
    ],
)
def test_a_cell_that_a_comma_has_split_is_asked_about(rows, joined, columns):
    doubt, (whole, kept) = by_choice(f"item,amount\n{rows}\n")
    assert (doubt.columns, whole) == (columns, joined)
    assert len(kept[0]) > 2


def test_a_split_number_under_a_preamble_or_no_headings():
    for above in ("", "Year,2026\nRate,5\nno,item,amount\n"):
        _, (whole, _) = by_choice(f"{above}1,a,10\n2,b,1,200\n3,c,30\n")
        assert [row[-1] for row in whole] == [10, 1200, 30]


def test_a_row_that_can_be_joined_in_two_ways_is_named():
    doubt, (kept, without) = by_choice("item,n,amount\na,1,10\nb,5,100,200\nc,2,30\n")
    assert doubt.cells == [("b,5,100,200", "A3")]
    assert (len(kept), without) == (3, [("a", 1, 10), ("c", 2, 30)])


@pytest.mark.parametrize("rows", ["x,1,2\ny,3,4\nz,4,5", "x,1,\ny,3,", "x,1\ny,3,late\nz,9"])
def test_longer_rows_that_shift_no_figure_are_no_question(rows):
    assert read(f"a,b\n{rows}\n").reading.doubts == []


@pytest.mark.slow
def test_a_split_number_late_in_a_long_file():
    line = f"{'x' * 200},5,\n"
    table = read(f"item,amount,note\n{line * (LONG_FILE // len(line) + 1)}b,1,200,\nc,7,ok\n")
    assert [doubt.columns for doubt in table.reading.doubts] == [["amount", "note"]]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("姓名,金额\n张三,1\n李四,2\n王五,4\n", "gbk"),
        ("名称,城市,金额\n" + "John Smith,London,7\n" * 200, "gbk"),
        ("地區,銷售額\n台北,1\n台中,2\n高雄,4\n", "big5"),
        ("名前,金額\n田中,1\n鈴木,2\n佐藤,4\n", "shift_jis"),
        ("nom,ville\nHélène,Orléans\nFrançois,Nîmes\n", "cp1252"),
        ("name,price\nTea,£3\nCake,£4\n", "cp1252"),
    ],
)
def test_an_ordinary_file_in_a_code_page_is_simply_read(text, encoding):
    table, wanted = read(text.encode(encoding)), read(text)
    assert (table.types, table.rows) == (wanted.types, wanted.rows)
    assert (table.reading.doubts, table.notes) == ([], {})


def test_an_encoding_is_asked_for_the_columns_that_it_changes():
    doubt, readings = by_choice("city,n\nTromsø,1\nOslo,2\n".encode("cp1252"))
    assert doubt.columns == ["city"]
    spelled = {c.label: rows[0][0] for c, rows in zip(doubt.choices, readings, strict=True)}
    assert spelled == {"Western European: Tromsø": "Tromsø", "Central European: Tromsř": "Tromsř"}


@pytest.mark.parametrize(
    ("word", "encoding"), [("Tromsø", "cp1252"), ("ę", "cp1250"), ("ソロモン諸島", "cp932")]
)
def test_a_word_too_short_to_tell_is_read_right_or_among_the_choices(word, encoding):
    table = read(data := f"k,n\n{word},1\n".encode(encoding))
    readings = by_choice(data)[1] if table.reading.doubts else [table.rows]
    assert [(word, 1)] in readings


def test_an_encoding_for_all_files_spares_unicode_and_a_wrong_one_is_named():
    text = "city,n\nTromsø,1\n"
    for data in (text.encode(), text.encode("cp1252")):
        assert read(data, choices={"encoding": "cp1252"}).rows == [("Tromsø", 1)]
    for encoding in ("utf-8", "zlib"):
        with pytest.raises(InputError, match=f"not text in {encoding}"):
            read(text.encode("cp1252"), choices={"encoding": encoding})
