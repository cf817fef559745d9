"""What `/measure` refuses or doubts, and what each caller may see of it."""

import json
import re
from datetime import date

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from app.cli import cli
from app.server import create_app
from app.settings import Settings
from chains.caller import Caller, RoleScope, acting_as
from chains.errors import InputError
from chains.knowledge.file.format import Knowledge, load_knowledge
from chains.metrics import create_measurer
from tests.support.agents import kept_profiles, make_database  # noqa: F401
from tests.support.database_servers import run_sql

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total INTEGER,
    cost INTEGER, status TEXT, placed DATETIME, noted TEXT, tier TEXT
);
CREATE TABLE items (order_id INTEGER REFERENCES orders (id), sku TEXT, cost INTEGER);
CREATE TABLE gifts (
    giver INTEGER REFERENCES customers (id), taker INTEGER REFERENCES customers (id), worth INTEGER
);
CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, boss INTEGER REFERENCES staff (id));
CREATE TABLE docks (site INT, id INT, city TEXT, PRIMARY KEY (site, id));
CREATE TABLE trips (
    site INT, src INT, dst INT, sent TEXT,
    FOREIGN KEY (site, src) REFERENCES docks (site, id),
    FOREIGN KEY (site, dst) REFERENCES docks (site, id)
);
CREATE TABLE tiers (code TEXT, label TEXT);
INSERT INTO customers VALUES (1, 'Ann', 'East'), (2, 'Zebulon Ltd', 'West');
INSERT INTO orders VALUES
    (1, 1, 10, 4, 'paid', '2025-03-01 09:00:00', '01/03/2025', 'a'),
    (2, 2, 10, 5, 'paid', '2025-03-31T23:59:00', '31/03/2025', 'a'),
    (3, 2, 7, 1, 'open', '2025-03-31 08:00:00', '31/03/2025', 'a');
INSERT INTO items VALUES (1, 'x', 1), (1, 'y', 1);
INSERT INTO gifts VALUES (1, 2, 5);
INSERT INTO staff VALUES (1, 'Bo', NULL), (2, 'Cy', 1), (3, 'Di', 1);
INSERT INTO docks VALUES (1, 1, 'Oslo'), (1, 2, 'Rome');
INSERT INTO trips VALUES (1, 1, 2, '2025-03-31 09:00:00');
INSERT INTO tiers VALUES ('a', 'old'), ('a', 'new')
"""
SALES = {"table": "orders", "sql": "SUM(total)", "time": "placed"}
KNOWLEDGE = {
    "joins": [{"from": "orders.tier", "to": "tiers.code"}],
    "dimensions": {
        "region": {"table": "customers", "sql": "region", "aliases": "地区"},
        "profit": {"table": "orders", "sql": "total - cost"},
        "buyer": {"table": "customers", "sql": "name"},
    },
    "metrics": {
        "sales": {**SALES, "aliases": ["销售额"]},
        "spent": {**SALES, "sql": "SUM(cost)"},
        "margin": {"formula": "(sales - spent) / sales"},
        "unpaid": {**SALES, "filter": "status = 'open'"},
        "others": {**SALES, "filter": "customers.name <> 'Zebulon Ltd'"},
        "gifts": {"table": "gifts", "sql": "SUM(worth)"},
        "trips": {"table": "trips", "sql": "COUNT(*)"},
        "zed": {**SALES, "filter": "buyer LIKE 'Zebul%'"},
        "anns": {**SALES, "filter": "buyer = 'Ann'"},
        "loop": {"formula": "loop + 1"},
    },
}


@pytest.fixture
def measure(make_database):  # noqa: F811
    database = make_database(SHOP)

    def measure(metrics, knowledge=None, **request):
        known = {"default": Knowledge(**KNOWLEDGE | (knowledge or {}))}
        return create_measurer(database, knowledge=known).invoke({"metrics": metrics, **request})

    return measure


def own(**fields):
    return [{"name": "own", **SALES, **fields}]


@pytest.mark.parametrize(
    ("metrics", "asked", "rows"),
    [
        ("销售额", {"by": "地区", "period": "2025年3月"}, [["East", 10], ["West", 17]]),
        ("margin", {}, [[17 / 27]]),
        ("trips", {"by": "docks.city via trips.dst"}, [["Rome", 1]]),
        ("trips", {"where": {"dimension": "trips.sent", "op": "<=", "value": "2025-03-31"}}, [[1]]),
        ("sales", {"where": {"dimension": "profit", "op": ">", "value": "5"}}, [[17]]),
        (
            own(table="staff", sql="COUNT(*)"),
            {"by": "staff.name via staff.boss"},
            [["Bo", 2], [None, 1]],
        ),
        (own(sql="COALESCE(SUM(NULL), SUM(total))"), {}, [[27]]),
        (own(sql="SUM(NULL) / COUNT(*)"), {}, [[None]]),
        (own(sql="SUM(total) - SUM(NULL)"), {}, [[27]]),
        (own(sql="SUM(total) / COUNT(*) / 2"), {}, [[4.5]]),
        ("margin", {"period": "2020"}, [[None]]),
        ("gifts", {"by": "region via gifts.taker"}, [["West", 5]]),
        ("sales", {"where": {"dimension": "orders.placed", "value": "2025-03-31"}}, [[17]]),
        ("sales", {"where": {"dimension": "orders.total", "op": "gt", "value": "9"}}, [[20]]),
        ("sales", {"by": "region", "order": "销售额 desc", "limit": 1}, [["West", 17]]),
        (own(table="items", sql="COUNT(*)", time="orders.placed"), {"period": "2025"}, [[2]]),
        (own(balance="last", per="customer_id"), {"grain": "month"}, [["2025-03-01", 20]]),
        ([{"name": "sales", "formula": "sales * 2"}, "margin"], {}, [[54, 17 / 27]]),
    ],
)
def test_a_result(measure, metrics, asked, rows):
    result = measure(metrics, **asked)
    assert (result["rows"], result["warnings"]) == (rows, [])


@pytest.mark.parametrize(
    ("metrics", "asked", "cause"),
    [
        ("sale", {}, "The nearest are: sales"),
        ("sales", {"by": "regoin"}, "The nearest are: region"),
        ("sales", {"by": "items.sku"}, "A row of orders has no single items.sku"),
        ("gifts", {"by": "region"}, "region via gifts.giver"),
        ("sales", {"by": "tiers.label"}, "tiers has several rows for one code"),
        ("gifts", {"period": "2025"}, "gifts has no `time`"),
        ("trips", {"by": "docks.city"}, "docks.city via trips.site+dst"),
        ([{"name": "rated", "formula": "sales * :rate"}], {}, "is not one SQL expression"),
        ("loop", {}, "leads back to itself"),
        (own(sql="total"), {}, "is no metric"),
        (own(sql="SUM(total); DROP TABLE orders"), {}, "is not one SQL expression"),
        (own(time="noted"), {"period": "2025"}, "orders.noted cannot be read as a time"),
        (own(time="cost"), {"period": "2025"}, "orders.cost cannot be read as a time"),
        (own(balance="last"), {}, "Say with `per`"),
        (own(grain="month"), {"grain": "day"}, "only for whole periods"),
        ("sales", {"compare": "year"}, "needs a `period`"),
        ("sales", {"where": {"dimension": "orders.total", "value": "ten"}}, "its type is integer"),
        ("sales", {"grain": "day", "period": "2020 to 2024", "compare": "year"}, "at most 400"),
    ],
)
def test_a_refusal_names_its_cause(measure, metrics, asked, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        measure(metrics, **asked)


@pytest.mark.parametrize(
    ("asked", "finding"),
    [
        ({"where": {"dimension": "region", "value": "East' OR 1=1 --"}}, "No row has region"),
        ({"by": "orders.id", "order": "-sales", "limit": 1}, "The last row ties"),
        ({"period": "2025", "compare": "year"}, "The data begin on 2025-03-01"),
        ({"period": "2025-05", "compare": "previous"}, "The data end on 2025-03-31"),
        ({"period": "2025-03", "compare": "2025-03-02"}, "31 days are compared with 1."),
    ],
)
def test_a_finding(measure, asked, finding):
    [found] = measure("sales", **asked)["findings"]
    assert finding in found


def test_an_unfinished_or_cut_period_is_marked(measure):
    result = measure("sales", period="this year")
    assert result["period"]["unfinished"]
    assert result["warnings"] == ["The period is not over yet."]
    weeks = measure("sales", period="2025-03", grain="week")
    assert [each[16:26] for each in weeks["warnings"]] == ["2025-02-24", "2025-03-31"]


def test_eleven_months_are_compared_with_the_same_eleven(make_database):  # noqa: F811
    months = (f"(1, '{2024 + n // 12}-{n % 12 + 1:02}-01')" for n in range(23))
    script = f"CREATE TABLE orders (total, placed); INSERT INTO orders VALUES {', '.join(months)}"
    asked = {"metrics": own(), "period": "2025", "compare": "year"}
    result = create_measurer(make_database(script)).invoke(asked)
    assert (result["rows"], result["compared"]["to"]) == ([[11, 11, 0]], "2024-11-01")
    assert result["warnings"][0].startswith("The data end on 2025-11-01")


def test_a_standing_filter_holds_unless_the_metric_lists_its_columns_values(measure):
    tables = {"orders": {"filter": "status = 'paid'"}, "tiers": {"filter": "label = 'new'"}}
    result = measure(["sales", "unpaid"], {"tables": tables}, by="tiers.label")
    assert result["rows"] == [["new", 20, 7]]
    assert "Only the rows of orders where orders.status = 'paid' count." in result["assumptions"]
    assert any(each.startswith("unpaid chooses its own rows") for each in result["assumptions"])
    assert measure(own(filter="status <> 'void'"), {"tables": tables})["rows"] == [[20]]


def test_a_metric_that_needs_what_is_hidden_does_not_exist(measure):
    def refusal(metric):
        with pytest.raises(InputError) as refused:
            measure(metric)
        return str(refused.value).removeprefix(repr(metric))

    with acting_as(Caller(scopes={"default": RoleScope(hidden_columns=("orders.cost",))})):
        assert measure("sales")["rows"] == [[27]]
        for told in map(refusal, ("spent", "margin", "nothing")):
            assert told.startswith(" names no one metric")
            assert not re.search("spent|margin|cost", told)
        assert "cost" not in refusal(own(filter="profit > 1"))


def test_a_definition_shows_no_value_of_anothers_rows(measure):
    assert "Zebulon" in measure("others")["sql"]
    scope = RoleScope(row_filters=(("customers", "region = 'East'"),), exclude_tables=("gifts",))
    with acting_as(Caller(scopes={"default": scope})):
        result = measure("others")
        assert measure("anns")["rows"] == [[10]]
        with pytest.raises(InputError, match="names no one metric"):
            measure("zed")
    assert result["rows"] == [[10]]
    assert "Zebulon" not in json.dumps(result)


def test_over_http():
    count = {"name": "products", "table": "products", "sql": "COUNT(*)"}
    with TestClient(create_app(Settings(base_url="http://127.0.0.1:9", model="unused"))) as client:
        reply = client.post("/measure/invoke", json={"input": {"metrics": [count]}})
        assert reply.json()["output"]["rows"] == [[42]]
        reply = client.post("/measure/invoke", json={"input": {"metrics": ["sales"]}})
        assert (reply.status_code, reply.json()["code"]) == (422, "invalid_input")


def simple(name, **more):
    return {"name": name, "type": "simple", "type_params": {"measure": {"name": name}}, **more}


EAST = {"where_filters": [{"where_sql_template": "{{ Dimension('buyer__region') }} = 'East'"}]}
MANIFEST = {
    "semantic_models": [
        {
            "name": "sales",
            "node_relation": {"alias": "orders", "schema_name": "main"},
            "defaults": {"agg_time_dimension": "placed"},
            "entities": [{"name": "buyer", "type": "foreign", "expr": "customer_id"}],
            "dimensions": [{"name": "placed", "type": "time"}],
            "measures": [
                {"name": "total", "agg": "sum", "expr": None},
                {"name": "middle", "agg": "median", "expr": "total"},
            ],
        },
        {
            "name": "buyers",
            "node_relation": {"alias": "customers", "schema_name": "main"},
            "entities": [{"name": "buyer", "type": "primary", "expr": "id"}],
            "dimensions": [{"name": "region", "type": "categorical"}],
        },
    ],
    "metrics": [
        simple("total", label="Total sales", filter=None),
        simple("middle"),
        {
            "name": "east_share",
            "type": "ratio",
            "type_params": {
                "numerator": {"name": "total", "filter": EAST},
                "denominator": {"name": "total"},
            },
        },
        {
            "name": "twice",
            "type": "derived",
            "type_params": {"expr": "2 * m", "metrics": [{"name": "middle", "alias": "m"}]},
        },
    ],
}


def test_from_dbt_to_the_terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_sql(url := f"sqlite:///{tmp_path}/shop.db", *SHOP.split(";"))
    (tmp_path / "manifest.json").write_text(json.dumps(MANIFEST), "utf-8-sig")
    (file := tmp_path / "k.toml").write_text("# Ours.\n")
    monkeypatch.setenv("ASKSERVE_DATABASE_URL", url)
    monkeypatch.setenv("ASKSERVE_KNOWLEDGE", str(file))

    def run(*arguments):
        return CliRunner().invoke(cli, arguments, catch_exceptions=False)

    told = run("learn", "--from", "manifest.json").output
    assert "Left out middle: agg: median cannot be expressed." in told
    assert "Left out twice: it needs middle, which is left out." in told
    assert list(load_knowledge(file).metrics) == ["total", "east_share__numerator", "east_share"]
    written = file.read_text()
    run("learn", "--from", "manifest.json")
    assert file.read_text() == written and written.startswith("# Ours.\n")

    asked = ("measure", "Total sales", "east_share", "--by", "buyer__region", "--period", "2025")
    result = json.loads(run(*asked, "--json").stdout)
    assert result["rows"] == [["East", 10, 1.0], ["West", 17, None]]
    assert date.fromisoformat(result["period"]["to"]) == date(2025, 12, 31)
    shown = run(*asked, "--where", "buyer__region != East").output
    assert "17" in shown and "Period: 2025-01-01 to 2025-12-31" in shown
