from dataclasses import replace

import pytest

from chains.database.view import View
from chains.notices import in_chinese

GOODS = "SELECT name FROM goods"
PLACED = "SELECT name FROM (SELECT name, {} AS place FROM goods) t WHERE place = 1"


@pytest.fixture
def blanks_first(engine):
    """The direction in which this engine puts NULLs first."""
    return {"postgres": "DESC", "duckdb": "DESC NULLS FIRST"}.get(engine, "ASC")


async def test_a_null_at_the_top(misjudged, engine, blanks_first):
    order = f"ORDER BY cost {blanks_first}"
    wrong = [
        f"{GOODS} {order} LIMIT 1",
        (f"{GOODS} {order} LIMIT 1", "The first by cost that never sold", "Any missing names?"),
        f"SELECT name, cost AS c FROM goods ORDER BY c {blanks_first} LIMIT 2",
        f"SELECT * FROM goods ORDER BY 4 {blanks_first} LIMIT 1 OFFSET 1",
        f"{GOODS} GROUP BY name ORDER BY SUM(cost) {blanks_first} LIMIT 1",
        f"{GOODS} WHERE id = (SELECT id FROM goods {order} LIMIT 1)",
        f"{GOODS} g WHERE id = (SELECT id FROM goods WHERE shelf = g.shelf {order} LIMIT 1)",
        f"SELECT (SELECT DISTINCT cost FROM goods {order} LIMIT 1)",
        f"SELECT name, cost FROM goods UNION SELECT sku, quantity + 20 FROM items {order} LIMIT 1",
        PLACED.format(f"ROW_NUMBER() OVER (PARTITION BY shelf {order})"),
        PLACED.format(f"RANK() OVER ({order})"),
        f"SELECT name, DENSE_RANK() OVER w FROM goods WINDOW w AS ({order})",
    ]
    if engine in ("postgres", "duckdb"):
        wrong += [f"SELECT DISTINCT ON (shelf) name FROM goods ORDER BY shelf, cost {blanks_first}"]
    assert await misjudged("NULL at the top", *wrong) == []
    right = [
        f"{GOODS} {order}",
        f"{GOODS} WHERE cost IS NOT NULL {order} LIMIT 1",
        f"{GOODS} WHERE id > 2 {order} LIMIT 1",
        f"{GOODS} ORDER BY cost {'ASC' if engine == 'postgres' else 'DESC'} LIMIT 1",
        PLACED.format(f"RANK() OVER (PARTITION BY shelf {order})") + " AND name IN ('pad', 'cup')",
        (f"{GOODS} {order} LIMIT 1", "The first by cost, those with a missing one first"),
        "SELECT c.name FROM customers c LEFT JOIN orders o ON o.customer_id = c.id "
        "GROUP BY c.name ORDER BY SUM(o.total) NULLS FIRST LIMIT 1".replace(
            " NULLS FIRST", "" if engine == "mariadb" else " NULLS FIRST"
        ),
    ]
    assert await misjudged(None, *right) == []


async def test_a_query_that_is_not_fetched_is_probed_all_the_same(kinds, blanks_first):
    sql = f"SELECT name, cost FROM goods ORDER BY cost {blanks_first} LIMIT 1"
    assert await kinds(sql, fetch=False) == {"NULL at the top"}
    assert await kinds(f"{GOODS} LIMIT 2", "List the goods", fetch=False) == {"unasked limit"}


async def test_a_tie_at_the_cut(misjudged, found):
    wrong = [
        f"{GOODS} ORDER BY stock DESC LIMIT 1",
        f"{GOODS} ORDER BY stock DESC, name LIMIT 1",
        f"{GOODS} ORDER BY stock DESC LIMIT 4",
        "SELECT * FROM items JOIN goods USING (id) ORDER BY stock DESC LIMIT 1",
        f"{GOODS} ORDER BY stock DESC LIMIT 1 OFFSET 1",
        "SELECT shelf, COUNT(*) AS n FROM goods GROUP BY shelf ORDER BY n DESC LIMIT 1",
        "SELECT DISTINCT name, stock FROM goods ORDER BY stock LIMIT 1",
        "SELECT sku FROM items WHERE order_id = (SELECT id FROM goods ORDER BY stock DESC LIMIT 1)",
        PLACED.format("ROW_NUMBER() OVER (PARTITION BY shelf ORDER BY stock DESC)"),
        (f"{GOODS} ORDER BY stock DESC LIMIT 1", "Give me a name: which has the most stock?"),
    ]
    assert await misjudged("tie", *wrong) == []
    right = [
        f"{GOODS} ORDER BY stock DESC LIMIT 2",
        f"{GOODS} ORDER BY stock DESC, name LIMIT 4",
        f"{GOODS} ORDER BY made LIMIT 3",
        "SELECT shelf FROM goods ORDER BY stock DESC LIMIT 1",
        (f"{GOODS} ORDER BY stock DESC, name LIMIT 1", "Most stocked? Break ties by name"),
        (f"{GOODS} ORDER BY stock DESC LIMIT 1", "Any one of the goods"),
        PLACED.format("RANK() OVER (ORDER BY stock DESC)"),
        "SELECT * FROM (SELECT name, ROW_NUMBER() OVER (ORDER BY stock DESC) AS n FROM goods) t "
        "WHERE n <= 2",
    ]
    assert await misjudged(None, *right) == []
    [tie] = await found(wrong[0], "Which has the most stock?")
    assert tie.text == "2 rows are tied, and the result does not show them all."
    assert in_chinese(tie.text).startswith("有 2 条记录并列")


async def test_a_top_costs_one_probe_and_none_where_nothing_can_tie(found):
    for sql, count in (
        ("SELECT status, SUM(total) AS t FROM orders GROUP BY status ORDER BY t DESC LIMIT 1", 1),
        (f"{GOODS} ORDER BY id DESC LIMIT 1", 0),
        (f"{GOODS} ORDER BY stock DESC LIMIT 9", 0),
        ("SELECT stock FROM goods ORDER BY stock DESC LIMIT 1", 0),
    ):
        assert (await found(sql, "Which are the top ones?"), len(found.probes)) == ([], count), sql


async def test_the_row_of_an_extreme(misjudged, engine):
    assert await misjudged(None, "SELECT id, name, MAX(cost) FROM goods GROUP BY id, name") == []
    if engine == "postgres":
        return
    taken = "ARG_MAX(name, {})" if engine == "duckdb" else "name, MAX({})"
    tied, alone = (f"SELECT {taken.format(each)} FROM goods" for each in ("stock", "cost"))
    assert await misjudged("row of an extreme", tied, f"{tied} GROUP BY shelf") == []
    expected = "row of an extreme" if engine == "mariadb" else None
    assert await misjudged(expected, alone, f"{alone} GROUP BY shelf") == []


async def test_a_tie_for_the_last_of_several_places_is_minor(found):
    top = "SELECT name, stock FROM goods ORDER BY stock DESC LIMIT 4"
    for sql, is_minor in (
        (top, True),
        (f"SELECT name FROM ({top}) t", True),
        ("SELECT SUM(t.id) FROM (SELECT id FROM goods ORDER BY stock DESC LIMIT 4) t", False),
        ("SELECT id FROM items ORDER BY quantity * 0 LIMIT 2", False),
    ):
        assert [each.is_minor for each in await found(sql)] == [is_minor], sql


async def test_a_slow_top_is_probed_for_as_long_as_it_took(kinds, monkeypatch, blanks_first):
    query = View.query

    async def slow(*arguments, **options):
        return replace(await query(*arguments, **options), seconds=30)

    monkeypatch.setattr(View, "query", slow)
    monkeypatch.setattr("chains.sql.querying.checks.review.SECONDS", 0)
    assert await kinds(f"{GOODS} ORDER BY stock DESC LIMIT 1") == {"tie"}
    assert await kinds(f"{GOODS} ORDER BY cost {blanks_first} LIMIT 1") == {"NULL at the top"}
    assert await kinds("SELECT name, stock FROM goods ORDER BY stock DESC LIMIT 4") == set()


async def test_numbers_kept_as_text(misjudged, found, engine):
    weighed = f"{GOODS} WHERE weight <> ''"
    wrong = [
        f"{weighed} ORDER BY weight DESC LIMIT 1",
        f"{weighed} ORDER BY weight",
        "SELECT DISTINCT weight FROM goods ORDER BY 1",
        "SELECT MAX(weight) FROM goods",
        "SELECT MAX(REPLACE(TRIM(weight), ',', '')) FROM goods",
        (f"{weighed} ORDER BY weight", "按重量排序"),
        "SELECT shelf, MIN(weight) FROM goods GROUP BY shelf",
        f"{GOODS} WHERE weight = (SELECT MAX(weight) FROM goods)",
        f"{GOODS} WHERE weight > '100'",
        f"{GOODS} WHERE weight BETWEEN '5' AND '20'",
        "SELECT name, RANK() OVER (ORDER BY weight) FROM goods WHERE weight <> ''",
        *([f"{GOODS} WHERE weight > 100"] if engine == "sqlite" else []),
    ]
    assert await misjudged("numbers as text", *wrong) == []
    right = [
        f"{weighed} ORDER BY CAST(weight AS DECIMAL(9)) DESC LIMIT 1",
        f"{GOODS} WHERE id IN (2, 3) AND weight > '11'",
        "SELECT MAX(weight) FROM goods WHERE id = 3",
        "SELECT MAX(made), MIN(name) FROM goods WHERE made >= '2021'",
        f"{GOODS} ORDER BY made DESC",
        f"{GOODS} ORDER BY name",
        (f"{weighed} ORDER BY weight LIMIT 9", "List the goods"),
    ]
    assert await misjudged(None, *right) == []
    [finding] = await found("SELECT MAX(weight) FROM goods")
    assert "120" not in finding.text + finding.advice
