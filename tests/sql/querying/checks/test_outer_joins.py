WITH_ORDERS = "FROM customers c LEFT JOIN orders o ON o.customer_id = c.id"
WITH_INVOICES = "FROM orders o LEFT JOIN invoices v ON v.order_id = o.id"
ONE_TO_ONE = "FROM goods g LEFT JOIN orders o ON o.id = g.id"
INVOICED = "(SELECT SUM(amount) FROM invoices v WHERE v.order_id = o.id)"


def by_customer(value, rest=""):
    return f"SELECT c.id, {value} AS n {WITH_ORDERS} GROUP BY c.id {rest}"


async def test_a_row_with_no_match_that_counts_as_one(misjudged):
    wrong = [
        *map(by_customer, ("COUNT(*)", "COUNT(1)", "COUNT(c.id)", "SUM(1)")),
        by_customer("SUM(CASE WHEN o.status = 1 THEN 0 ELSE 1 END)"),
        by_customer("COUNT(*)", "HAVING COUNT(*) = 1"),
        f"SELECT AVG(COALESCE(o.total, 0)) {WITH_ORDERS}",
        f"SELECT 1.0 * SUM(o.total) / COUNT(*) {WITH_ORDERS}",
        f"SELECT c.id, COUNT(*) OVER (PARTITION BY c.id) {WITH_ORDERS}",
        f"WITH j AS (SELECT c.name, o.total {WITH_ORDERS}) SELECT name, COUNT(*) FROM j GROUP BY 1",
        "SELECT c.id, COUNT(*) FROM orders o RIGHT JOIN customers c ON o.customer_id = c.id "
        "GROUP BY c.id",
        "SELECT c.id, COUNT(*) FROM customers c LEFT JOIN (SELECT customer_id FROM orders) o "
        "ON o.customer_id = c.id GROUP BY c.id",
    ]
    assert await misjudged("unmatched count", *wrong) == []
    right = [
        *map(by_customer, ("COUNT(o.id)", "SUM(COALESCE(o.total, 0))", "AVG(o.total)")),
        by_customer("SUM(CASE WHEN o.status = 1 THEN 1 ELSE 0 END)"),
        by_customer("1.0 * SUM(o.total) / COUNT(*)"),
        by_customer("COUNT(*)", "ORDER BY n DESC LIMIT 1"),
        f"SELECT COUNT(*) {WITH_ORDERS} WHERE o.id IS NULL",
        f"SELECT COUNT(*), COUNT(v.id) {WITH_INVOICES}",
        (f"SELECT COUNT(*), COUNT(o.due) {ONE_TO_ONE}", "How many orders are there per good?"),
        (f"SELECT COUNT(*) {WITH_INVOICES}", "How many orders are there?"),
        "SELECT r.name, COUNT(*) FROM customers c LEFT JOIN customers r ON r.id = c.referrer "
        "GROUP BY r.name",
    ]
    assert await misjudged(None, *right) == []


async def test_arithmetic_with_a_side_that_has_no_match(misjudged):
    wrong = [
        f"SELECT SUM(o.total - v.amount) {WITH_INVOICES}",
        f"SELECT COALESCE(AVG(o.total * (1 - v.amount * 0.01)), 0) {WITH_INVOICES}",
        f"SELECT SUM(total - {INVOICED}) FROM orders o",
        f"SELECT o.id, o.total + v.amount {WITH_INVOICES}",
        f"SELECT o.id {WITH_INVOICES} WHERE o.total - v.amount > 0",
        f"SELECT o.customer_id, SUM(o.total) - SUM(v.amount) {WITH_INVOICES} GROUP BY 1",
        f"WITH j AS (SELECT o.total, v.amount {WITH_INVOICES}) SELECT SUM(total - amount) FROM j",
        "SELECT SUM(g.stock * o.total) FROM goods g LEFT JOIN orders o ON o.id = g.id",
    ]
    assert await misjudged("unmatched arithmetic", *wrong) == []
    right = [
        f"SELECT SUM(o.total - COALESCE(v.amount, 0)) {WITH_INVOICES}",
        f"SELECT SUM(COALESCE(o.total - v.amount, o.total)) {WITH_INVOICES}",
        f"SELECT CASE WHEN v.id IS NULL THEN 0 ELSE o.total - v.amount END {WITH_INVOICES}",
        f"SELECT SUM(o.total) - SUM(v.amount) {WITH_INVOICES}",
        f"SELECT SUM(total - COALESCE({INVOICED}, 0)) FROM orders o",
        f"SELECT SUM(o.total - v.amount) {WITH_INVOICES} WHERE o.id < 3",
        f"SELECT v.amount + 1, v.amount - v.id {WITH_INVOICES}",
        "SELECT a.total - b.total FROM orders a LEFT JOIN orders b ON b.id = a.id - 1",
    ]
    assert await misjudged(None, *right) == []


async def test_a_filter_that_drops_the_unmatched_rows_that_are_asked_for(misjudged):
    sql = f"SELECT c.id, COUNT(o.id) {WITH_ORDERS} WHERE o.status = 2 GROUP BY c.id"
    asked = (
        "Paid orders per customer, including those with none",
        "每个客户的订单数，没有订单的也列出",
    )
    assert await misjudged("unmatched dropped", *((sql, each) for each in asked)) == []
    right = (sql, "Paid orders per customer"), (sql.replace("WHERE", "AND"), asked[0])
    assert await misjudged(None, *right) == []
