"""A shop with the most awkward names that every engine allows. SQL gives them as `{short}`."""

from chains.database.engines import dialect_named

NAMES = {
    "customers": "Group",
    "orders": 'Order "list` 订单',
    "items": "it's 100% -- items",
    "codes": "Sys Dict",
    "january": "Sales; by month_2025_01",
    "february": "Sales; by month_2025_02",
    "march": "Sales; by month_2025_03",
    "summary": "Select",
    "sizes": "Limit",
    "id": "ID",
    "name": "qualify",
    "city": "a.b /* c",
    "referrer": ":referrer ? $1 %s",
    "customer": "Group_ID",
    "order": "window",
    "total": 'to"t`al',
    "status": "Order Status",
    "placed": "from",
    "paid": "Paid\\Time",
    "deleted": "Is_Deleted",
    "sku": "{sku}",
    "sold": "1st day",
}
ORDERS = 40


def _order(n):
    day = f"'2025-01-{n % 31 + 1:02} 09:30:00'"
    return f"({n}, {n % 3 + 1}, {n}, {n % 2 + 1}, {day}, {1736067600000 + n}, {int(n == 7)})"


SHOP = [
    "CREATE TABLE {customers} ({id} INT PRIMARY KEY, {name} TEXT, {city} VARCHAR(20),"
    " {referrer} INT)",
    "CREATE TABLE {orders} ({id} INT PRIMARY KEY, {customer} INT, {total} INT, {status} INT,"
    " {placed} TIMESTAMP, {paid} BIGINT, {deleted} INT)",
    "CREATE TABLE {items} ({order} INT, {sku} VARCHAR(20))",
    "CREATE TABLE {codes} (dict_type VARCHAR(20), dict_value VARCHAR(9), dict_label VARCHAR(9))",
    "CREATE TABLE {sizes} ({sku} VARCHAR(9))",
    "INSERT INTO {sizes} VALUES ('9'), ('120')",
    "CREATE VIEW {summary} AS SELECT {sku}, COUNT(*) AS {total} FROM {items} GROUP BY {sku}",
    "INSERT INTO {customers} VALUES (1, 'O''Neil', 'Oslo', NULL), (2, '王芳', 'Oslo', 1),"
    " (3, '50%_off', 'Rome', 1)",
    "INSERT INTO {orders} VALUES " + ", ".join(map(_order, range(1, ORDERS + 1))),
    "INSERT INTO {items} VALUES " + ", ".join(f"({n // 2}, 'sku {n}')" for n in range(2, 60)),
    "INSERT INTO {codes} VALUES ('order_status', '1', 'open'), ('order_status', '2', 'paid')",
    *(
        sql
        for number, month in enumerate(("{january}", "{february}", "{march}"), 1)
        for sql in (
            f"CREATE TABLE {month} ({{sold}} DATE, {{total}} INT)",
            f"INSERT INTO {month} VALUES ('2025-0{number}-15', 5)",
        )
    ),
]


def written(sql, engine):
    quote = dialect_named(engine).quote
    return sql.format(**{short: quote(name) for short, name in NAMES.items()})
