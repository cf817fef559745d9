import pytest

from chains.errors import InputError
from chains.sql.evaluation.cases import Case, read_cases, sqlite_files

LINE = '{"question": "一\u2028二", "sql": "SELECT 1", "db": "shop"}'


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        f"\ufeff\r\n{LINE}\r\n \r\n",
        '{"question": "一\u2028二", "SQL": "SELECT 1", "db_id": "shop", "evidence": null, "n": 1}',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (file := tmp_path / "q.jsonl").write_bytes(text.encode())
    assert read_cases(file) == [Case(question="一\u2028二", sql="SELECT 1", db="shop")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'{LINE}\n\n{{"question": "a"}}'.encode(), "line 3: sql: Field required"),
        (f"[{LINE}]".encode(), "line 1: .*must be one object"),
        (LINE.encode("utf-16"), "Save it as UTF-8"),
        (b"\n", "no questions"),
    ],
)
def test_a_fault_is_named(tmp_path, content, message):
    (file := tmp_path / "q.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_cases(file)


def test_databases_are_found_in_either_layout_and_only_in_their_folder(tmp_path):
    (tmp_path / "a").mkdir()
    files = {"a": tmp_path / "a" / "a.sqlite", "b": tmp_path / "b.sqlite"}
    for file in files.values():
        file.touch()
    assert sqlite_files(tmp_path, "aba") == files
    for name in ("", "c", "../b"):
        with pytest.raises(InputError):
            sqlite_files(tmp_path / "a", [name])
