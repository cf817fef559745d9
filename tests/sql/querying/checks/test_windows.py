SHARE = "SELECT shelf, 1.0 * SUM(stock) / SUM(SUM(stock)) OVER () FROM goods"
CHANGE = "SELECT total - LAG(total) OVER (ORDER BY due) FROM orders WHERE due >= '2025-{}-01'"
RUNNING = "SELECT id, SUM(total) OVER (ORDER BY placed) FROM orders WHERE placed >= '2025-01-20'"


async def test_a_window_that_sees_only_the_rows_asked_for(misjudged):
    wrong = [
        f"{SHARE} WHERE shelf = 'a' GROUP BY shelf",
        f"{SHARE} GROUP BY shelf HAVING shelf = 'a'",
        (f"{SHARE} WHERE shelf IN ('a', 'b') GROUP BY 1", "What share of the total have a and b?"),
        "SELECT 1.0 * SUM(stock) / SUM(SUM(stock)) OVER () FROM goods WHERE shelf = 'a'",
        "WITH t AS (SELECT shelf, SUM(stock) AS s FROM goods WHERE shelf = 'a' GROUP BY shelf) "
        "SELECT 1.0 * s / SUM(s) OVER () FROM t",
        "SELECT RANK() OVER (ORDER BY stock DESC) FROM goods WHERE name = 'pad'",
        ("SELECT ROW_NUMBER() OVER (ORDER BY stock) FROM goods WHERE id = 3", "3号排第几？"),
        "SELECT total - LAG(total) OVER (ORDER BY due) FROM orders WHERE due = '2025-02-28'",
        "SELECT LAG(SUM(total)) OVER (ORDER BY due) FROM orders "
        "WHERE due >= '2025-02-01' AND due < '2025-03-01' GROUP BY due",
        f"{SHARE} WHERE shelf = (SELECT shelf FROM goods WHERE name = 'pen') GROUP BY shelf",
        "SELECT 1.0 * SUM(total) / SUM(SUM(total)) OVER () FROM orders o "
        "JOIN customers c ON c.id = o.customer_id AND c.name = 'Bo' GROUP BY c.name",
        (RUNNING, "The balance after each order since 20 January"),
        (CHANGE.format("02"), "2025年2月到3月每月的环比"),
    ]
    assert await misjudged("window after filter", *wrong) == []
    right = [
        f"SELECT * FROM ({SHARE} GROUP BY shelf) t WHERE shelf = 'a'",
        f"{SHARE} WHERE made = '2023' GROUP BY shelf",
        (f"{SHARE} WHERE shelf IN ('a', 'b') GROUP BY 1", "How is stock split between a and b?"),
        "SELECT name, RANK() OVER (ORDER BY stock DESC) FROM goods WHERE shelf = 'b'",
        "SELECT RANK() OVER (PARTITION BY shelf ORDER BY stock) FROM goods WHERE shelf = 'c'",
        "SELECT SUM(total) OVER (ORDER BY placed) FROM orders WHERE customer_id = 2",
        (CHANGE.format("02"), "The month-on-month change in March 2025"),
        (CHANGE.format("01"), "The change in each month of 2025"),
        (RUNNING, "The running total since 20 January"),
    ]
    assert await misjudged(None, *right) == []
