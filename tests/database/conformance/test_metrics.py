"""Random requests for metrics give what plain Python gives, with and without a row filter."""

import random
from collections import defaultdict
from contextlib import closing
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from chains.caller import Caller, RoleScope, acting_as
from chains.database import Database
from chains.knowledge.file.format import Knowledge
from chains.metrics import create_measurer

ZONE, DAY, REQUESTS = ZoneInfo("Europe/Berlin"), timedelta(1), 30
_draw = random.Random(7)
REGIONS = dict(enumerate(["East", "O'Hare \\", "华东", None, "East", "West"], 1))


def _moment():
    return datetime(2023, 10, 1, _draw.choice([0, 12, 23]), 30) + _draw.randrange(520) * DAY


# An id, a customer, a total, a state and a time.
ORDERS = [
    (n, _draw.choice([*REGIONS, None]), _draw.choice([None, *range(1, 30)]), n % 3, _moment())
    for n in range(1, 241)
]
# An order, an amount and a time.
REFUNDS = [(_draw.randint(1, 120), _draw.randint(1, 9), _moment()) for _ in range(90)]
# A customer, an amount and a day.
BALANCES = [
    (customer, _draw.randint(1, 99), datetime(2023, 10, 1) + days * DAY)
    for customer in REGIONS
    for days in _draw.sample(range(520), 25)
]
_SUM = {"table": "orders", "sql": "SUM(total)", "time": "placed"}
KNOWLEDGE = Knowledge(
    calendar={"fiscal_year_starts": 2, "week_starts": "sunday"},
    dimensions={"region": {"table": "customers", "sql": "region"}},
    metrics={
        "gross": {**_SUM, "filter": "state = 1 OR state = 2"},
        "orders": {**_SUM, "sql": "COUNT(*)"},
        "buyers": {**_SUM, "sql": "COUNT(DISTINCT customer_id)", "window": "30 days"},
        "largest": {**_SUM, "sql": "MAX(total)"},
        "so_far": {**_SUM, "window": "all"},
        "refunded": {"table": "refunds", "sql": "SUM(amount)", "time": "paid_ms"},
        "net": {"formula": "gross - refunded"},
        "net_each": {"formula": "net / orders"},
        "held": {
            "table": "balances",
            "sql": "SUM(amount)",
            "time": "taken",
            "balance": "last",
            "per": "customer_id",
        },
    },
)


def script():
    def insert(table, rows):
        def cell(value):
            return "NULL" if value is None else value if isinstance(value, int) else f"'{value}'"

        return f"INSERT INTO {table} VALUES " + ", ".join(
            f"({', '.join(str(cell(each)) for each in row)})" for row in rows
        )

    customer = "FOREIGN KEY (customer_id) REFERENCES customers (id)"
    yield "CREATE TABLE customers (id INT PRIMARY KEY, region VARCHAR(20))"
    yield (
        "CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, total INT, state INT,"
        f" placed TIMESTAMP_, {customer})"
    )
    yield (
        "CREATE TABLE refunds (order_id INT, amount INT, paid_ms BIGINT,"
        " FOREIGN KEY (order_id) REFERENCES orders (id))"
    )
    yield f"CREATE TABLE balances (customer_id INT, amount INT, taken DATE, {customer})"
    yield insert("customers", ((n, r and r.replace("'", "''")) for n, r in REGIONS.items()))
    yield insert("orders", ORDERS)
    unix = ((o, a, int(t.replace(tzinfo=ZONE).timestamp()) * 1000) for o, a, t in REFUNDS)
    yield insert("refunds", unix)
    yield insert("balances", ((c, a, t.date()) for c, a, t in BALANCES))


def first_day(day, grain):
    def is_first(day):
        months = {"month": range(1, 13), "quarter": (1, 4, 7, 10), "year": (1,)}
        months |= {"fiscal_quarter": (2, 5, 8, 11), "fiscal_year": (2,)}
        if grain in months:
            return day.day == 1 and day.month in months[grain]
        return grain == "day" or day.weekday() == 6

    while not is_first(day):
        day -= DAY
    return day


def computed(metric, days, has):
    """Over the rows of those days whose customer it `has`."""

    def total(values):
        values = [each for each in values if each is not None]
        return sum(values) if values else None

    if metric in ("net", "net_each"):
        net = (computed("gross", days, has) or 0) - (computed("refunded", days, has) or 0)
        count = computed("orders", days, has)
        return net if metric == "net" else net / count if count else None
    if metric == "refunded":
        return total(a for o, a, t in REFUNDS if t.date() in days and has(ORDERS[o - 1][1]))
    if metric == "held":
        rows = sorted((t, c, a) for c, a, t in BALANCES if t.date() in days and has(c))
        return total({c: a for _, c, a in rows}.values())
    if metric in ("buyers", "so_far"):
        days = {max(days) - n * DAY for n in range(30 if metric == "buyers" else 900)}
    orders = [each for each in ORDERS if each[4].date() in days and has(each[1])]
    totals = [each[2] for each in orders if each[2] is not None]
    return {
        "gross": total(each[2] for each in orders if each[3]),
        "orders": len(orders),
        "buyers": len({each[1] for each in orders} - {None}),
        "largest": max(totals, default=None),
        "so_far": total(totals),
    }[metric]


def random_request(draw):
    grains = ["", "", "day", "week", "month", "quarter", "year", "fiscal_quarter", "fiscal_year"]
    grain = draw.choice(grains)
    start = date(2024, 3, 1) + draw.randrange(240) * DAY
    end = start + draw.randrange(12 if grain == "day" else 120) * DAY
    request = {"metrics": draw.sample(list(KNOWLEDGE.metrics), draw.randint(1, 4)), "grain": grain}
    request |= {"period": {"from": start, "to": end}, "by": draw.choice([[], ["region"]])}
    if draw.random() < 0.4:
        values = draw.sample(list(REGIONS.values()), 2)
        request["where"] = [
            {"dimension": "region", "op": draw.choice(["in", "not in"]), "value": values}
        ]
    if (
        grain in ("", "day", "week")
        and not start.day == (end + DAY).day == 1
        and draw.random() < 0.5
    ):
        request["compare"] = "previous"
    return request


def expected(request, may_see):
    start, end = request["period"].values()
    grain, buckets = request["grain"], defaultdict(set)
    for day in (start + n * DAY for n in range((end - start).days + 1)):
        buckets[(str(first_day(day, grain)),) if grain else ()].add(day)
    back = {"": end - start + DAY, "day": DAY, "week": 7 * DAY}.get(grain)
    for region in [(each,) for each in set(REGIONS.values())] if request["by"] else [()]:

        def has(customer, region=region):
            own = REGIONS.get(customer)
            is_asked = all(
                (own in w["value"]) == (w["op"] == "in") for w in request.get("where", ())
            )
            return may_see(customer) and is_asked and region in ((), (own,))

        for period, days in buckets.items():
            values = []
            for metric in request["metrics"]:
                values.append(now := computed(metric, days, has))
                if "compare" in request:
                    before = computed(metric, {day - back for day in days}, has)
                    is_sum = metric in ("gross", "refunded", "so_far")
                    is_known = is_sum or None not in (now, before)
                    values += [before, (now or 0) - (before or 0) if is_known else None]
            yield (*region, *period), values


@pytest.fixture
def url(create, engine):
    kind, slash = ("DATETIME", "\\\\") if engine == "mysql" else ("TIMESTAMP", "\\")
    return create(engine, *(s.replace("TIMESTAMP_", kind).replace("\\", slash) for s in script()))


@pytest.mark.parametrize("is_filtered", [False, True])
async def test_random_requests(url, engine, is_filtered):
    scopes = {"default": RoleScope(row_filters=(("customers", "id < 5"),))} if is_filtered else {}
    draw = random.Random(f"{engine} {is_filtered}")
    with closing(Database(url, timezone=ZONE.key)) as database, acting_as(Caller(scopes=scopes)):
        measurer = create_measurer(database, knowledge={"default": KNOWLEDGE})
        for request in (random_request(draw) for _ in range(REQUESTS)):
            result = await measurer.ainvoke(request)
            keys = len(request["by"]) + bool(request["grain"])
            rows = {
                tuple(row[:keys]): [each if each is None else float(each) for each in row[keys:]]
                for row in result["rows"]
            }
            assert len(rows) == len(result["rows"])
            for key, values in expected(request, lambda c: not is_filtered or c in (1, 2, 3, 4)):
                # A group with no rows at all is not listed.
                if key in rows or any(values):
                    assert rows.pop(key, "missing") == pytest.approx(values), (request, key)
            assert not rows, request


async def test_a_series_with_no_period_covers_the_data(url):
    with closing(Database(url, timezone=ZONE.key)) as database:
        measure = create_measurer(database, knowledge={"default": KNOWLEDGE}).ainvoke
        days = await measure({"metrics": "refunded", "grain": "day"})
        assert {row[0] for row in days["rows"]} == {str(each[2].date()) for each in REFUNDS}
        months = await measure({"metrics": "so_far", "grain": "month", "order": "-period"})
        assert float(months["rows"][0][1]) == sum(each[2] or 0 for each in ORDERS)
        year = await measure(
            {"metrics": "orders", "grain": "day", "period": "2024", "compare": "year"}
        )
        assert sum(row[2] for row in year["rows"]) == sum(e[4].year == 2023 for e in ORDERS)
