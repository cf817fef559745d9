import pytest

from chains.sql import Knowledge


def sales(*months, where=""):
    parts = " UNION ALL ".join(f"SELECT * FROM sales_{month}" for month in months)
    return f"SELECT SUM(amount) FROM ({parts}) s {where and f'WHERE {where}'}"


QUARTER = "2025_01", "2025_02", "2025_03"


@pytest.mark.parametrize(
    ("sql", "question", "missing"),
    [
        (sales("2025_03"), "Sales in Q1 2025", "sales_2025_01, sales_2025_02"),
        (sales("2024_12"), "去年的销售额", "sales_2024_11"),
        (sales(*QUARTER), "今年上半年的销售额", "sales_2025_04"),
        (sales("2025_04"), "Sales in the last 3 months", "sales_2025_02, sales_2025_03"),
        (sales("2025_04"), "Total sales", "5 from sales_2024_11 to sales_2025_03"),
        (sales("2025_04"), "上个月的销售额", "sales_2025_03"),
        (sales("2025_03", where="sold >= '2025-02-10'"), None, "sales_2025_02, sales_2025_04"),
        (
            sales("2025_01", where="sold BETWEEN '2025-01-01' AND '2025-02-20'"),
            None,
            "sales_2025_02",
        ),
        (sales("2025_04", where="sold < CURRENT_DATE"), None, "sales_2025_03"),
        ("SELECT COUNT(*) FROM visits_0", "How many visits?", "visits_1, visits_2"),
        ("SELECT COUNT(*) FROM visits_0 WHERE user_id = 1", "Visits of 1", "visits_1, visits_2"),
        ("SELECT COUNT(*) FROM visits_1 WHERE user_id = 1", "Visits of user 1", None),
        (sales(*QUARTER), "2025年第一季度的销售额", None),
        (sales("2025_01", where="sold >= '2025-01-01' AND sold < '2025-02-01'"), "Sales?", None),
        (sales("2024_12", "2025_02"), "Compare December 2024 and February 2025", None),
        (sales("2025_01", "2025_02", where="kind = 'k2025_01'"), "2025年1-2月", None),
        (sales("2025_03", where="sold >= '2025-03-01'"), "Sales in March 2025", None),
        (sales(*QUARTER, where="sold >= '2025-01-20'"), "近三个月的销售额", "sales_2025_04"),
        (sales("2025_04"), "The latest sales", None),
        (sales("2025_02"), "What is in sales_2025_02?", None),
        (sales("2025_02"), None, None),
    ],
)
async def test_shards(found, sql, question, missing):
    findings = await found(sql, *filter(None, [question]))
    assert [each.text.rpartition(": ")[2] for each in findings] == [f"{missing}."] * bool(missing)


async def test_a_follow_up_keeps_the_period_until_it_names_another(kinds):
    assert await kinds(sales("2025_03"), "And by kind?", "Sales in March") == set()
    assert await kinds(sales("2025_03"), "And in March?", "Sales in 2024") == set()
    assert await kinds(sales("2025_03"), "And by kind?", "Sales in 2025") == {"missing shards"}


async def test_a_backup_table(kinds):
    sql = "SELECT COUNT(*) FROM customers_bak"
    assert await kinds(sql, "How many old customers are there?") == {"backup table"}
    for question in (
        "How many are in the backup?",
        "备份里有多少客户",
        "Count ＣＵＳＴＯＭＥＲＳ_BAK",
    ):
        assert await kinds(sql, question) == set()
    assert await kinds(sql) == set()


@pytest.mark.parametrize(
    ("sql", "question", "is_found"),
    [
        ("SELECT name FROM staff", "Who works here?", True),
        ("SELECT name FROM staff", "所有员工，包括已删除的", False),
        ("SELECT name FROM staff WHERE is_deleted = 0", "Who works here?", False),
        ("SELECT name FROM (SELECT * FROM staff) s WHERE is_deleted = 0", "Who?", False),
        ("SELECT name FROM staff WHERE id = 1", "Who is number 1?", False),
        ("SELECT s.name FROM shifts f JOIN staff s ON s.id = f.staff_id", "List shifts", False),
    ],
)
async def test_soft_deleted_rows(kinds, sql, question, is_found):
    assert await kinds(sql, question) == ({"soft delete"} if is_found else set())


async def test_a_value_in_the_teams_own_rule_needs_no_row(kinds):
    knowledge = Knowledge.model_validate({"tables": {"customers": {"filter": "city <> 'Test'"}}})
    sql = "SELECT id FROM customers WHERE city <> 'Test'"
    assert await kinds(sql, "Who?", knowledge=knowledge) == set()
    assert await kinds(sql, "Who?") == {"absent value"}
