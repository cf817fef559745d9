"""By no route does a role meet a row, a value or a name that is kept from it."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.notices import notice
from tests.support.scripted_model import Say, run_sql
from tests.support.service import Service, run_cli

pytestmark = pytest.mark.slow

DATA = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, region TEXT, buyer TEXT, amount INT, margin INT);
INSERT INTO orders VALUES (1, '华东', 'Lotus Tea', 10, 1), (2, '华东', 'Lotus Tea', 20, 1),
    (3, 'west', 'Zebra Mining', 987654, 1), (4, 'west', 'Zebra Mining', 5, 1);
CREATE TABLE refunds (order_id INT REFERENCES orders (id));
INSERT INTO refunds VALUES (1), (3);
CREATE TABLE sales_by_region (region TEXT, best_buyer TEXT);
INSERT INTO sales_by_region VALUES ('west', 'Zebra Mining');
CREATE TABLE payroll (wage INT);
CREATE VIEW all_orders AS SELECT buyer FROM orders;
"""
SETTINGS = """
[databases.shop]
url = "sqlite:///{folder}/shop.db"
knowledge = "{folder}/shop.toml"
[roles.regional.scope.shop]
exclude_tables = ["payroll"]
hidden_columns = ["orders.margin"]
row_filters.orders = "region = :region"
[keys.boss]
key = "boss"
[keys.east]
key = "east"
role = "regional"
attributes = {{ region = "华东" }}
[keys.west]
key = "west"
role = "regional"
attributes = {{ region = "west" }}
"""
KNOWLEDGE = """
notes = "Amounts are in yuan.\\nNever sum payroll."
[[glossary]]
term = "profit"
meaning = "orders.margin"
[[examples]]
question = "Total amount of Zebra Mining"
sql = "SELECT SUM(amount) FROM orders WHERE buyer = 'Zebra Mining'"
[[examples]]
question = "Total amount by buyer"
sql = "SELECT buyer, SUM(amount) FROM orders GROUP BY 1"
"""
KEPT_BACK = ["Zebra", "987654", "west", "payroll", "margin", "all_orders", "4 rows", "best_buyer"]
TOTAL = "SELECT SUM(amount) FROM orders"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roles")
    with closing(sqlite3.connect(folder / "shop.db")) as connection:
        connection.executescript(DATA)
    (folder / "shop.toml").write_text(KNOWLEDGE, "utf-8")
    (folder / "askserve.toml").write_text(SETTINGS.format(folder=folder), "utf-8")
    return folder


@pytest.fixture(scope="module")
def service(scripted_server, folder):
    with Service(scripted_server, toml=SETTINGS.format(folder=folder)) as service:
        yield service


def everything(service, scripted, key):
    """All that this key, and the model on its behalf, is told."""
    service.http.headers["Authorization"] = f"Bearer {key}"
    scripted.reset()
    scripted.say(run_sql(TOTAL), "Done.")
    replies = [
        service.invoke("/sql-agent", {"question": "Total amount and profit of mining buyers?"})
    ]
    scripted.say(Say(calls=[("ask_database", {"question": "Total?"})]), run_sql(TOTAL), "A.", "B.")
    replies += [
        service.invoke("/assistant", {"question": "Total?"}),
        service.invoke("/sql", {"sql": "SHOW TABLES"}),
        service.http.get("/databases/shop").json(),
        service.invoke("/tools/describe_tables", {"tables": ["orders"]}),
        service.invoke("/tools/find_tables", {"query": "orders wage"}),
        service.invoke("/tools/find_values", {"query": "mining"}),
        service.invoke(
            "/tools/find_values", {"query": "min", "table": "orders", "column": "buyer"}
        ),
    ]
    call = {"name": "sql_execute", "arguments": {"sql": "SELECT buyer, amount FROM orders"}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    accept = {"Accept": "application/json, text/event-stream"}
    replies.append(service.http.post("/mcp", json=body, headers=accept).text)
    return replies, json.dumps([replies, scripted.requests], ensure_ascii=False)


def test_nothing_derived_from_other_rows_reaches_a_role(service, scripted):
    # These come first, so that every cache is full of what east may not see.
    _, whole = everything(service, scripted, "boss")
    assert [word for word in KEPT_BACK if word not in whole] == []
    assert everything(service, scripted, "west")[0][0]["rows"] == [[987659]]

    (agent, assistant, *_, mcp), text = everything(service, scripted, "east")
    assert [word for word in KEPT_BACK if word in text] == []
    assert agent["rows"] == [[30]]
    for told in (*agent["warnings"], *assistant["warnings"], mcp):
        assert "limited to the rows of orders" in told
    assert len(agent["warnings"]) == len(assistant["warnings"]) == 1
    for kept in (
        "Lotus Tea",
        "Amounts are in yuan.",
        "Total amount by buyer",
        "no figure an overall",
    ):
        assert kept in text


@pytest.mark.parametrize("whom", [["east"], ["regional", "--attribute", "region=华东"]])
def test_an_administrator_can_ask_as_a_key_or_a_role(folder, scripted, whom):
    scripted.say(run_sql(TOTAL))
    done = run_cli("ask", "Total?", "--csv", "--as", *whom, model=scripted, cwd=folder)
    assert done.stdout.split()[-1] == "30"
    assert notice("database.rows_limited", tables="orders").search(done.stderr)


@pytest.mark.parametrize(
    ("whom", "fault"), [("regional", "attribute 'region'"), ("x", "boss, east")]
)
def test_asking_as_nobody_in_particular_is_refused(folder, scripted, whom, fault):
    done = run_cli("ask", "Total?", "--as", whom, model=scripted, cwd=folder)
    assert done.returncode == 1 and fault in done.stderr


def test_doctor_checks_every_role(folder, scripted, tmp_path):
    more = """[keys.new]\nkey = "new"\nrole = "regional"
        [roles.typo.scope.shop]\nrow_filters.orders = "regoin = :region"\n"""
    (tmp_path / "askserve.toml").write_text(SETTINGS.format(folder=folder) + more, "utf-8")
    report = run_cli("doctor", model=scripted, cwd=tmp_path).stdout.partition("Role regional")[2]
    for verdict, said in (
        ("ok", notice("doctor.rows_limited", tables="orders, refunds", by="region")),
        ("ok", notice("doctor.heirs", tables="refunds (orders)")),
        ("warning", notice("doctor.closed", table="all_orders", cause="orders")),
        ("warning +shop: sales_by_region", notice("database.has_filters_column", column="region")),
        ("FAILED", notice("doctor.key_told", key="new", problem="'region'")),
        (
            "FAILED",
            notice("doctor.role_broken", fault="orders: no such column: regoin"),
        ),
    ):
        assert re.search(f"{verdict} .*{said.pattern}", report), said
    assert "'east'" not in report

    pasted = re.findall(r"(?m)^ +((?:row_filters\.\w+|allowed_views) = .*)", report)
    mended = SETTINGS.replace("[keys.boss]", "\n".join([*pasted, "[keys.boss]"]))
    (tmp_path / "askserve.toml").write_text(mended.format(folder=folder), "utf-8")
    report = run_cli("doctor", model=scripted, cwd=tmp_path).stdout.partition("Role regional")[2]
    assert notice("doctor.rows_limited", tables="orders, refunds, sales_by_region").search(report)
    assert "warning" not in report
