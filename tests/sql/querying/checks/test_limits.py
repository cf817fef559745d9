import pytest

from chains.notices import in_chinese
from chains.sql import create_sql_tools
from chains.sql.querying.checks.asked_rows import wish_for

GOODS = "SELECT name FROM goods"


async def test_a_limit_that_nobody_asked_for_gives_the_true_count(found, engine):
    cases = {
        f"{GOODS} LIMIT 2": "2 of 5",
        f"{GOODS} WHERE id > 1 ORDER BY stock LIMIT 3": "3 of 4",
        f"{GOODS} ORDER BY id LIMIT 9 OFFSET 2": "3 of 5",
        "SELECT DISTINCT shelf FROM goods LIMIT 2": "2 of 3",
        "SELECT shelf AS s, COUNT(*) AS n FROM goods GROUP BY s ORDER BY n LIMIT 2": "2 of 3",
        "SELECT * FROM orders o JOIN items i ON i.order_id = o.id LIMIT 3": "3 of 4",
        "SELECT o.id, i.id FROM orders o JOIN items i ON i.order_id = o.id LIMIT 3": "3 of 4",
        f"{GOODS} UNION SELECT sku FROM items LIMIT 2": "2 of 5",
        "WITH g AS (SELECT * FROM goods) SELECT name FROM g LIMIT 2": "2 of 5",
        "WITH g AS (SELECT * FROM goods), h AS (SELECT * FROM g LIMIT 4) "
        "SELECT SUM(stock) FROM h": "4 of 5",
    }
    if engine != "sqlite":
        cases[f"{GOODS} FETCH FIRST 2 ROWS ONLY"] = "2 of 5"
    for sql, counts in cases.items():
        [finding] = await found(sql, "List the goods")
        assert f"only {counts} rows" in finding.text, sql
    [finding] = await found(f"{GOODS} LIMIT 2", "列出商品")
    assert "5 条记录中的 2 条" in in_chinese(finding.text)
    assert finding.advice.startswith("Remove LIMIT 2.")


async def test_a_limit_that_cuts_nothing_or_is_meant(found):
    assert await found(f"{GOODS} LIMIT 5", "List the goods") == []
    assert await found("SELECT stock FROM goods WHERE shelf = 'a' LIMIT 1", "Stock of a?") == []
    over = f"{GOODS} WHERE stock > 2 LIMIT 2"
    assert await found(over, "库存超过2的商品") and not await found(over, "库存超过2的两个商品")
    for asked in (
        (f"{GOODS} LIMIT 6", "List the goods"),
        (f"{GOODS} LIMIT 2", "List two goods"),
        (f"{GOODS} LIMIT 2",),
        (f"{GOODS} LIMIT 1", "Are there any goods?"),
        (f"{GOODS} ORDER BY id LIMIT 2 OFFSET 2", "Goods 3 to 4"),
        (f"{GOODS} WHERE id > (SELECT id FROM items ORDER BY id LIMIT 1)", "List the goods"),
    ):
        assert (await found(*asked), found.probes) == ([], []), asked


def wished(questions, kept, is_ordered=True):
    return wish_for(questions.split(" | ")[::-1], kept, 0, is_ordered=is_ordered)


@pytest.mark.parametrize(
    ("kept", "questions"),
    [
        (5, ["top 5", "Top5 products", "the five dearest", "前五", "销量前５的商品", "给我五个"]),
        (25, ["twenty-five orders", "二十五条记录"]),
        (1200, ["first 1,200", "一千二百条"]),
        (1, ["the latest order", "Which city sells most?", "谁最贵", "Who is older, Al or Bo?"]),
        (1, ["List all details of the biggest order", "What is mainly spoken there?"]),
        (10, ["the latest orders", "best sellers of all time", "所有商品中最贵的", "销量排行"]),
        (10, ["a sample of visits", "Show me some orders", "随便看几条", "最近的订单"]),
        (5, ["And in 2024?", "上海呢？", "Best clients? | 按销售额", "Which pages are popular?"]),
        (5, ["top 5 | list them with all their ids", "top 5 | show each one's city too"]),
        (7, ["Sales on the last 7 days"]),
        (
            3,
            [
                "any three",
                "top 3 cities | and in 2024?",
                "前三名 | 上海呢",
                "top 3 | list their ids",
            ],
        ),
    ],
)
def test_a_question_that_asks_for_its_limit(kept, questions):
    assert [each for each in questions if not wished(each, kept)] == []


@pytest.mark.parametrize(
    ("kept", "questions"),
    [
        (20, ["List the visits", "列出访问记录", "Orders of 20 dollars", "Orders of A_20"]),
        (20, ["Visits, newest first", "Prices from highest to lowest", "Orders of last month"]),
        (20, ["First and last names of guests", "Interest by request", "最近三个月的订单"]),
        (20, ["All orders of the biggest customer", "The highest price of each month"]),
        (20, ["top 20 | now show all of them", "前20名 | 全部列出来", "top 20 | List the visits"]),
        (20, ["Customers with at least two orders", "Show a list of visits", "有几个客户"]),
        (20, ["Visits with their page", "列出laptop的订单", "列出订单，按最新时间排序"]),
        (20, ["Give me an overview of all visits", "List the lab samples"]),
        (20, ["Who spent most? | What were daily sales?", "随便看几条 | 哪些订单退款了"]),
        (3, ["top 5"]),
        (1, ["List the visits", "查一下每个客户的订单"]),
    ],
)
def test_a_question_that_does_not(kept, questions):
    assert [each for each in questions if wished(each, kept)] == []


def test_only_an_order_can_give_the_best():
    assert wished("the dearest goods", 10, is_ordered=False) == ""


async def test_a_callers_model_is_told_how_much_of_a_list_it_has(store):
    execute = create_sql_tools(store[0])[0]
    for rest, warnings in (
        ("LIMIT 2", ["The query takes only 2 of 5 rows."]),
        ("ORDER BY id DESC LIMIT 2", ["The query takes only 2 of 5 rows."]),
        ("ORDER BY stock DESC LIMIT 2", []),
        ("LIMIT 9", []),
    ):
        assert (await execute.ainvoke({"sql": f"{GOODS} {rest}"}))["warnings"] == warnings
