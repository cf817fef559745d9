import pytest

from chains.caller import Caller, acting_as
from chains.database import Databases
from chains.errors import ForbiddenError, InputError, QueryRefusedError, ToolError
from chains.knowledge.retrieval import survey
from chains.sql import SqlAgentOptions, create_sql_tools

SCHEMA = """
CREATE TABLE InvoiceLine (InvoiceId INT, UnitPrice REAL);
CREATE TABLE Invoice (InvoiceId INT, BillingCity TEXT);
CREATE TABLE t_warehouse (id INT, capacity INT);
CREATE TABLE shelves (id INT, warehouse_id INT);
CREATE TABLE suppliers (id INT, rating INT, level INT);
CREATE TABLE stocklevel (id INT, stock INT);
CREATE TABLE loyaltylevel (id INT, loyalty_points INT);
CREATE TABLE 员工信息 (姓名 TEXT, 入职日期 TEXT);
CREATE TABLE categories (id INT, label TEXT);
"""


def tools_of(databases):
    tools = create_sql_tools(databases, options=SqlAgentOptions(sampling_wait=60))
    return {tool.name: tool for tool in tools}


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("invoices", ["Invoice", "InvoiceLine"]),
        ("unit prices of invoice lines", ["InvoiceLine", "Invoice"]),
        ("ＩＮＶＯＩＣＥ　ＬＩＮＥ", ["InvoiceLine", "Invoice"]),
        ("capacity", ["t_warehouse", "shelves"]),
        ("vendors", ["suppliers"]),
        ("each category", ["categories"]),
        ("stock levels", ["stocklevel"]),
        ("去年入职的员工有哪些", ["员工信息"]),
    ],
)
def test_find_tables_ranks_by_meaning_of_names(make_database, query, best):
    tool = tools_of(make_database(SCHEMA))["find_tables"]
    assert [table["name"] for table in tool.invoke({"query": query, "limit": len(best)})] == best


@pytest.mark.parametrize("script", [SCHEMA, ""])
def test_find_tables_may_find_nothing(make_database, script):
    assert tools_of(make_database(script))["find_tables"].invoke({"query": "zebra ?"}) == []


async def test_each_tool_works_sync_and_async(shop):
    tools = tools_of(shop)
    asked = {
        "sql_execute": {"sql": "SELECT COUNT(*) FROM orders"},
        "find_tables": {"query": "products", "limit": 1},
        "describe_tables": {"tables": "`Orders`， products"},
        "find_values": {"query": "sao paolo"},
    }
    results = {name: tools[name].invoke(arguments) for name, arguments in asked.items()}
    assert results == {name: await tools[name].ainvoke(asked[name]) for name in tools}
    assert results["sql_execute"]["rows"] == [[2]]
    assert results["find_tables"][0]["columns"] == ["id", "product_name", "price", "stock"]
    assert results["describe_tables"].count("TABLE ") == 2
    assert results["find_values"] == [
        {"table": "customers", "column": "city", "value": "São Paulo"}
    ]


def test_find_values_searches_a_named_column_beyond_the_index(shop, monkeypatch):
    monkeypatch.setattr(survey, "MAX_VALUES", 0)
    tool = tools_of(shop)["find_values"]
    assert tool.invoke({"query": "shang"}) == []
    (found,) = tool.invoke({"query": "shang", "table": "customers", "column": "CITY"})
    assert found["value"] == "Shanghai"
    assert tool.invoke({"query": "pbkdf2", "table": "customers", "column": "password_hash"}) == []


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("sql_execute", {"sql": "DROP TABLE orders"}, QueryRefusedError, "."),
        ("find_tables", {"query": " "}, InputError, "^query: "),
        ("find_tables", {"query": "a", "top": 3}, InputError, "^top: unknown field"),
        ("describe_tables", {"tables": ["ordrs"]}, ToolError, "Nearest tables: orders"),
        ("find_values", {"query": "a", "table": "customers", "column": "cty"}, ToolError, "city"),
        ("find_values", {"query": "a", "column": "city"}, ToolError, "table"),
    ],
)
def test_faults_are_our_own_errors(shop, name, arguments, error, message):
    with pytest.raises(error, match=message):
        tools_of(shop)[name].invoke(arguments)


def test_tools_honour_the_callers_databases(make_database):
    tool = tools_of(Databases([make_database(), make_database(SCHEMA, name="erp")]))["find_tables"]
    asked = {"query": "vendors", "database": "erp"}
    assert tool.invoke(asked)
    with acting_as(Caller(databases=frozenset({"default"}))), pytest.raises(ForbiddenError):
        tool.invoke(asked)
