"""What only MySQL and MariaDB have."""

import pytest

from chains.errors import QueryFailedError, QueryTimeoutError
from tests.database.helpers import exported, running
from tests.support.waiting import eventually


@pytest.fixture
def engine():
    return "mysql"


async def test_a_value_that_the_server_cuts_fails_it(office, opened):
    with pytest.raises(QueryFailedError, match="max_allowed_packet"):
        await exported(opened(office), "SELECT REPEAT('x', 2000000000)")


async def test_an_interrupted_sleep_is_not_taken_for_an_answer(office, opened):
    database = opened(office, extra_functions=["sleep"])
    await database.ping()
    with pytest.raises(QueryTimeoutError):
        await database.query("SELECT SLEEP(20) AS running_marker", timeout=0.3)
    await eventually(lambda: not running(office), 10)


async def test_a_recursion_that_the_server_ends_early_is_reported(office, opened):
    sql = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5000) "
    try:
        result = await opened(office).query(sql + "SELECT max(n) FROM r")
    except QueryFailedError as error:
        assert "Recursive query aborted" in str(error)  # MySQL
    else:
        assert result.truncated
        assert "max_recursive_iterations" in result.warnings[0]  # MariaDB


@pytest.mark.parametrize("size", [2**24 - 6, 2**24 - 5, 2**24 - 4])
async def test_a_row_may_end_exactly_with_a_packet(office, opened, size):
    result = await opened(office).query(f"SELECT repeat('x', {size}) FROM teams")
    assert [len(cell) for (cell,) in result.rows] == [2**20] * 2


async def test_sums_and_json_are_exact_text(office, opened):
    result = await opened(office).query("SELECT SUM(id), AVG(id), SUM(bonus) FROM staff")
    assert result.rows == [["6", "2.0000", "30.75"]]
    [[profile]] = (await opened(office).query("SELECT profile FROM staff WHERE id = 2")).rows
    assert profile == '{"city": "Lima", "tags": []}'


async def test_group_concat_is_not_cut_at_the_servers_default(office, opened):
    result = await opened(office).query("SELECT GROUP_CONCAT(REPEAT('x', 1000)) FROM staff")
    assert (len(result.rows[0][0]), result.truncated) == (3002, False)


async def test_a_value_that_the_server_drops_is_reported(office, opened):
    result = await opened(office).query("SELECT REPEAT('x', 100000000)")
    assert (result.rows, result.truncated) == ([[None]], True)
    assert "max_allowed_packet" in result.warnings[0]


async def test_bits_are_numbers_however_the_server_sends_them(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE t (deleted BIT(1), flags BIT(16))",
        "INSERT INTO t VALUES (1, 12594), (0, 1)",
    )
    database = opened(url)
    for sql in (
        "SELECT deleted, flags FROM t",
        "SELECT MAX(deleted), MAX(flags) FROM t",
        "SELECT COALESCE(deleted), IFNULL(flags, flags) FROM t",
        "SELECT * FROM t UNION ALL SELECT * FROM t",
    ):
        assert (await database.query(sql)).rows[0] == [1, 12594], sql
