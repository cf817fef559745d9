"""A result's size is its size as JSON, and no huge value reaches Python whole."""

import random
import tracemalloc

import orjson
import pytest

from chains.database import QueryLimits
from chains.database.execution import capping
from tests.database.helpers import product


def repeated(engine, letter, count):
    if engine == "sqlite":
        return f"replace(hex(zeroblob({count // 2})), '0', '{letter}')"
    return f"repeat('{letter}', {count})"


def test_any_result_fits_its_cap_as_json_and_every_cut_is_reported():
    chance = random.Random(3)
    values = [None, 1.5, 2**50, "", "a", "中", "😀", "\x01", '"', b"\xff"]
    for _ in range(400):
        limits = QueryLimits(max_cell_bytes=chance.choice([50, 9000]), max_result_bytes=4000)
        names = list("abcde"[: chance.randint(1, 5)])
        rows = [[chance.choice(values) for _ in names] for _ in range(chance.randint(1, 40))]
        times = chance.choice([1, 30, 300, 5000])
        rows = [[c * times if isinstance(c, (str, bytes)) else c for c in row] for row in rows]
        kept, cuts = capping.take(rows, names, limits)
        assert kept
        assert len(orjson.dumps(kept, default=as_long_as_base64)) <= 4000
        assert bool(cuts) == (kept != rows)


def as_long_as_base64(data):
    return "A" * (-(-len(data) // 3) * 4)


async def test_control_characters_count_as_they_are_written(engine, office, opened):
    database = opened(office, max_result_bytes=100_000)
    result = await database.query(product(repeated(engine, "\x01", 1000), 3))
    assert (len(result.rows), result.truncated) == (16, True)


async def test_empty_cells_are_not_free(office, opened):
    result = await opened(office, max_result_bytes=32_000).query(product("'', NULL, 1, ''", 3))
    assert (len(result.rows), result.truncated) == (250, True)


@pytest.mark.parametrize("letter", ["x", "中", "\x01"])
async def test_one_row_larger_than_the_cap_is_returned_cut(engine, office, opened, letter):
    cells = ", ".join([repeated(engine, letter, 600_000)] * 20)
    result = await opened(office).query(f"SELECT 7, {cells}, 'end'")
    [[first, *long, last]] = result.rows
    assert (first, last, result.truncated) == (7, "end", True)
    assert {frozenset(cell) for cell in long} == {frozenset(letter)}
    assert result.warnings[-1].startswith("Long values in 15 more columns are cut")
    assert f"cut to {len(long[0].encode()):,}"[:-2] in result.warnings[0]


async def test_a_later_row_larger_than_the_cap_ends_the_result(engine, office, opened):
    cell = f"CASE WHEN id = 2 THEN {repeated(engine, 'x', 600_000)} ELSE 'a' END"
    result = await opened(office).query(f"SELECT {', '.join([cell] * 20)} FROM staff ORDER BY id")
    assert result.rows == [["a"] * 20]
    assert result.warnings == (
        "Only the first row is returned: a result may hold 8,388,608 bytes.",
    )


async def test_a_large_row_that_fits_is_whole(engine, office, opened):
    cells = [repeated(engine, "中", 300_000), "NULL", "12345", repeated(engine, "x", 2**20)]
    result = await opened(office).query(f"SELECT {', '.join(cells * 4)}")
    assert result.rows == [["中" * 300_000, None, 12345, "x" * 2**20] * 4]
    assert not result.truncated


async def test_huge_cells_are_cut_before_they_reach_python(engine, office, opened):
    database = opened(office, pool_size=1)
    await database.ping()
    cell = repeated(engine, "x", 12_000_000)
    tracemalloc.start()
    try:
        result = await database.query(f"SELECT {cell}, id, {cell} FROM teams ORDER BY id")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.rows == [["x" * 2**20, id_, "x" * 2**20] for id_ in (1, 2)]
    assert len(result.warnings) == 2
    assert peak < 20_000_000
