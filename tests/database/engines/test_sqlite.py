"""What only SQLite has."""

import tempfile
from datetime import datetime

import pytest

from chains.errors import QueryFailedError, TooLargeError, UnavailableError
from tests.database.helpers import NUMBERS, exported, outcome
from tests.support.database_servers import run_sql


@pytest.fixture
def engine():
    return "sqlite"


@pytest.mark.parametrize("name", ["plain.db", "销售 #1 100%.db"])
async def test_a_replaced_file_is_followed(engine, tmp_path, opened, name):
    for file, value in ((name, 1), ("new.db", 2)):
        run_sql(f"sqlite:///{tmp_path / file}", f"CREATE TABLE t AS SELECT {value} AS n")
    database = opened(f"sqlite:///{tmp_path / name}")
    assert await outcome(database, "SELECT n FROM t") == [[1]]
    (tmp_path / "new.db").replace(tmp_path / name)
    assert await outcome(database, "SELECT n FROM t") == [[2]]


async def test_a_stray_value_leaves_the_other_dates_typed(engine, create, opened):
    url = create(engine, "CREATE TABLE t (d DATE)", "INSERT INTO t VALUES ('2026-01-05'), ('n/a')")
    rows = await exported(opened(url), "SELECT d FROM t", "xlsx")
    assert rows[1:] == [[datetime(2026, 1, 5)], ["n/a"]]


@pytest.mark.parametrize("format", ["csv", "xlsx"])
async def test_the_disk_is_bounded_and_left_clean(office, opened, format, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(TooLargeError, match="more than 20,000 bytes"):
        await exported(opened(office, max_export_bytes=20_000), NUMBERS, format)
    tmp_path.rmdir()
    with pytest.raises(UnavailableError, match="temporary folder: No such file"):
        await exported(opened(office), NUMBERS, format)


async def test_sqlite_builds_no_huge_value(office, opened):
    assert "too big" in str(await outcome(opened(office), "SELECT zeroblob(900000000)"))


async def test_sqlite_has_a_memory_limit(office, opened):
    database = opened(office, pool_size=1)
    for sql in (
        f"SELECT {', '.join(['zeroblob(100000000)'] * 8)}",
        f"SELECT {', '.join(['x'] * 200)} FROM (SELECT randomblob(5000000) AS x LIMIT 1)",
    ):
        assert "128 MiB" in str(await outcome(database, sql))
    assert await outcome(database, "SELECT 1") == [[1]]


async def test_values_that_do_not_fit_the_declared_type_stay_as_stored(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE t (price DECIMAL(10,2), day DATE, flag BOOLEAN, note TEXT)",
        "INSERT INTO t VALUES (1.5, '2024-02-29', 1, 'ok')",
        "INSERT INTO t VALUES ('n/a', 'soon', 2, CAST(x'ff' AS TEXT))",
    )
    result = await opened(url).query("SELECT * FROM t")
    assert result.rows == [[1.5, "2024-02-29", 1, "ok"], ["n/a", "soon", 2, "\ufffd"]]
    assert [column["type"] for column in result.columns] == ["unknown", "text", "integer", "text"]
    assert "not valid UTF-8" in result.warnings[0]


async def test_a_misspelt_name_in_double_quotes_can_be_caught(office, opened):
    database, sql = opened(office), 'SELECT "nmae" FROM staff WHERE id = 1'
    assert (await database.query(sql)).rows == [["nmae"]]
    with pytest.raises(QueryFailedError, match=r"no such column: nmae.*single quotes"):
        await database.query(sql, strict_quotes=True)
    assert (await database.query(sql.replace("nmae", "name"), strict_quotes=True)).rows == [["Ann"]]
