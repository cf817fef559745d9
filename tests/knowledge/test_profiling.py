"""On every engine, the profile does not trust the first rows alone."""

from contextlib import closing

import pytest

from chains.database import Database
from chains.knowledge import descriptions
from chains.knowledge.profile import profiling
from tests.support.database_servers import run_sql

ROWS = 6_000


@pytest.fixture(params=["sqlite", "duckdb", "mariadb_url", "postgres_url"])
def url(request, tmp_path):
    if request.param in ("sqlite", "duckdb"):
        return f"{request.param}:///{tmp_path}/events.db"
    return request.getfixturevalue(request.param)


def fill(url, key):
    def row(n):
        status = "refunded" if n > 0.95 * ROWS and n % 7 == 0 else ("paid", "new")[n % 2]
        late = "'gift'" if 0.95 * ROWS < n < 0.96 * ROWS else "NULL"
        day = f"2025-{1 + (n - 1) * 12 // ROWS:02}-15"
        return f"({n}, '{status}', {late}, '{day}', {1_735_689_600_000 + n}, {n}.50, 'Name {n}x')"

    run_sql(
        url,
        f"CREATE TABLE events (id INT {key}, status VARCHAR(20), tag VARCHAR(9), day DATE, "
        "logged BIGINT, amount DECIMAL(10,2), title TEXT)",
        "CREATE TABLE nothing_yet (id INT)",
        f"INSERT INTO events VALUES {', '.join(map(row, range(1, ROWS + 1)))}",
        "ANALYZE TABLE events" if url.startswith("mysql") else "ANALYZE events",
    )


async def test_a_table_is_read_whole(url, known):
    fill(url, "PRIMARY KEY")
    with closing(Database(url)) as database:
        schema = await known(database)
    text = schema.descriptions.whole
    for part in (
        "one of 'new', 'paid', 'refunded'\n",
        "one of 'gift', NULL\n",
        "from '2025-01-15' to '2025-12-15'\n",
        "from 1735689600001 to 1735689606000 (Unix time in milliseconds)\n",
        "(~6,000 rows)",
        "(empty)",
    ):
        assert part in text
    amount = schema.profiles["events"].columns["amount"]
    assert (float(amount.low), float(amount.high)) == (1.5, 6000.5)
    assert [found.value for found in schema.values_named_in("name 3001X", 1)] == ["Name 3001x"]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
async def test_a_status_in_only_the_newest_rows_of_a_large_table_is_found(
    url, known, monkeypatch, key
):
    monkeypatch.setattr(profiling, "WHOLE_ROWS", 100)
    monkeypatch.setattr(profiling, "SAMPLE_ROWS", 4)
    monkeypatch.setattr(profiling, "SCANNED_ROWS", 400)
    fill(url, key)
    with closing(Database(url)) as database:
        schema = await known(database)
    columns = schema.profiles["events"].columns
    assert columns["status"].values == ("new", "paid", "refunded")
    assert (columns["day"].low, columns["day"].high) == ("2025-01-15", "2025-12-15")
    if key:
        assert columns["tag"].values == ("gift",)
        assert "seen: 'new', 'paid', 'refunded'" in schema.descriptions.whole


COUNTED = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) SELECT"


@pytest.mark.parametrize(
    ("column", "cell", "rows"),
    [
        ("v INT", "CASE WHEN i = 9 THEN 15000000000 ELSE i END", 100),
        ("v INT", "CASE WHEN i = 300 THEN 15000000000 ELSE i END", 600),
        ("v TEXT", "CASE WHEN i BETWEEN 250 AND 350 THEN date(2460000 + i) END", 600),
    ],
)
async def test_part_of_a_range_is_not_shown_as_all_of_it(make_database, known, column, cell, rows):
    made = f"CREATE TABLE t ({column}); INSERT INTO t {COUNTED.format(rows)} {cell} FROM n"
    assert "e.g. " in (await known(make_database(made))).descriptions.whole


async def test_personal_data_beyond_the_first_rows_is_not_kept(make_database, known):
    cell = "CASE WHEN i > 300 THEN 'E' || (1000000 + i) END AS passport"
    schema = await known(make_database(f"CREATE VIEW v AS {COUNTED.format(400)} {cell} FROM n"))
    assert "E100" not in repr(schema.profiles["v"])


async def test_an_old_profile_is_not_called_complete(make_database, known, monkeypatch):
    schema = await known(make_database("CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('a')"))
    monkeypatch.setattr(descriptions, "_CURRENT_SECONDS", 0)
    assert "v TEXT seen: 'a'" in schema.descriptions.whole


@pytest.mark.parametrize(
    ("whole_rows", "expected"),
    [(300, ["from 1 to 300", "one of 'new', 'old'"]), (299, ["e.g. 1, 2, 3", "e.g. 'old'"])],
)
async def test_a_view_is_not_summed_up_by_its_first_rows(
    url, known, monkeypatch, whole_rows, expected
):
    monkeypatch.setattr(profiling, "WHOLE_ROWS", whole_rows)
    rows = ", ".join(f"({n}, '{'old' if n < 250 else 'new'}')" for n in range(1, 301))
    run_sql(
        url,
        "CREATE TABLE t (n INTEGER, age VARCHAR(9))",
        f"INSERT INTO t VALUES {rows}",
        "CREATE VIEW v AS SELECT n, age FROM t",
    )
    with closing(Database(url)) as database:
        schema = await known(database)
    lines = schema.descriptions.of(schema.tables["v"]).splitlines()[1:3]
    assert [line[-len(end) :] for line, end in zip(lines, expected, strict=True)] == expected
