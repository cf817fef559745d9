"""Knowledge holds only the values of a caller's own rows, on every engine."""

import random
import re
from contextlib import closing
from uuid import UUID

import pytest

from chains.caller import Caller, RoleScope, acting_as
from chains.database import Database
from chains.errors import OverloadedError
from chains.knowledge.file.for_roles import for_own_rows, may_show, own_query, within
from chains.knowledge.file.format import Example
from chains.knowledge.own_rows import names, probing
from chains.sql import Knowledge, starter_questions
from tests.support.database_servers import run_sql

SHOP = [
    "CREATE TABLE goods (id INTEGER PRIMARY KEY, title VARCHAR(40))",
    "CREATE TABLE sys_dict (region VARCHAR(9), dict_type TEXT, label TEXT, value INT)",
    "CREATE TABLE orders (id INTEGER PRIMARY KEY, region VARCHAR(9), buyer VARCHAR(40),"
    " customer_id INT, status VARCHAR(9), channel INT, item VARCHAR(40), amount INT, placed DATE,"
    " is_deleted INT, 城市 VARCHAR(20), contact VARCHAR(40))",
    "INSERT INTO goods VALUES (1, 'Kettle'), (2, 'Drill')",
    "INSERT INTO sys_dict VALUES ('华东', 'channel', 'Shop', 1),"
    " ('west', 'channel', 'Mine gate', 2), ('west', 'channel', 'Quarry desk', 3)",
    """INSERT INTO orders VALUES
    (1, '华东', 'Lotus Tea', 1, 'paid', 1, 'Kettle', 10, '2025-01-05', 0, '上海', 'Amy Lin'),
    (2, '华东', 'O''Neil', 2, 'open', 3, 'Kettle', 20, '2025-02-05', 0, '杭州', NULL),
    (3, '华东', NULL, NULL, NULL, NULL, NULL, 40, NULL, 0, NULL, NULL),
    (4, 'west', 'Zebra Mining', 77, 'paid', 2, 'Drill', 987654, '2025-01-05', 0, '成都', NULL),
    (5, 'west', '斑马矿业', 78, 'frozen', 2, 'Drill', 5, '2025-01-05', 1, '成都', NULL),
    (6, 'west', 'LOTUS TEA', 79, 'paid', 2, 'Drill', 5, '2025-01-05', 0, '成都', NULL)""",
]
FOREIGN = re.compile(r"(?i:zebra)|斑马|成都|frozen|987,?654|\b7[789]\b|LOTUS TEA|Mine gate|Quarry")
BY_REGION = RoleScope(
    row_filters=(("orders", "region = :region"), ("sys_dict", "region = :region"))
)
TOTAL = "SELECT SUM(amount) FROM orders"


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(probing, "TOTAL_SECONDS", 60)


def member(region, role=BY_REGION):
    return acting_as(Caller(scopes={"default": role}, attributes={"region": region}))


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql", "mysql"])
def database(request, tmp_path_factory):
    if server := {"mysql": "mariadb_server", "postgresql": "postgres_server"}.get(request.param):
        url = request.getfixturevalue(server).create_database()
    else:
        url = f"{request.param}:///{tmp_path_factory.mktemp('shop')}/shop.db"
    has_enums = request.param in ("duckdb", "mysql")
    status = "status ENUM('paid', 'open', 'frozen')" if has_enums else "status VARCHAR(9)"
    run_sql(url, *(each.replace("status VARCHAR(9)", status) for each in SHOP))
    database = Database(url)
    yield database
    database.close()


@pytest.fixture
def east(database):
    with member("华东"):
        return database.view()


async def told(view, **parts):
    await view.catalog()
    return await for_own_rows(within(Knowledge.model_validate(parts), view), view)


OWN = [
    ("Paid total", f"{TOTAL} WHERE status = 'paid' AND is_deleted <> 1"),
    ("上海的销售额", f"{TOTAL} WHERE 城市 IN ('上海', '杭州')"),
    ("O'Neil's total", f"{TOTAL} o WHERE 'O''Neil' = o.buyer AND customer_id = 2"),
    ("Tea", f"{TOTAL} WHERE buyer LIKE 'Lotus%' OR LOWER(buyer) = 'lotus tea'"),
    ("2025, over 15", f"{TOTAL} WHERE placed >= '2025-01-01' AND amount > 15"),
    ("Sizes", "SELECT CASE WHEN amount > 15 THEN 'big' ELSE 'small' END AS size FROM orders"),
    ("Buyers", "SELECT COALESCE(buyer, 'unknown') FROM orders GROUP BY 1 HAVING COUNT(*) = 9"),
    ("Drill", f"{TOTAL} JOIN goods g ON g.title = item WHERE g.title = 'Drill'"),
    ("Paid", "WITH s AS (SELECT status AS state FROM orders) SELECT 1 FROM s WHERE state = 'paid'"),
]
OTHERS = [
    ("Total", f"{TOTAL} WHERE {condition}")
    for condition in (
        "status IN ('paid', 'frozen')",
        "buyer <> 'Zebra Mining'",
        "buyer = 'LOTUS TEA'",
        "buyer = 'A former buyer'",
        "buyer LIKE 'Zeb%'",
        "buyer >= 'Zeb'",
        "SUBSTR(buyer, 1, 3) = 'Zeb'",
        "COALESCE(buyer, '') = 'Zeb'",
        "城市 = '成都'",
        "customer_id = 77",
        "customer_id = '77'",
        "COALESCE(customer_id, 0) = 77",
        "LOWER(status) = 'pai'",
        "(customer_id, status) IN ((77, 'paid'))",
        "amount > 987654",
        "buyer IN (SELECT 'Zeb')",
        "1 = 1 -- as for Zebra Mining",
    )
] + [
    ("Total", "SELECT CASE customer_id WHEN 77 THEN 1 END FROM orders"),
    ("Total", "SELECT SUM(amount) AS zebra_mining FROM orders"),
    ("Total", "SELECT CASE WHEN amount > 15 THEN '斑马矿业' END FROM orders"),
    ("Total", "WITH s AS (SELECT customer_id AS c FROM orders) SELECT 1 FROM s WHERE c = 77"),
    ("Who bought less than zebra mining?", TOTAL),
    ("比斑马矿业少的有多少", TOTAL),
    ("Why 987,654?", TOTAL),
]


async def test_an_example_is_shown_if_its_values_are_in_the_callers_rows(east):
    examples = [Example(question=question, sql=sql) for question, sql in OWN + OTHERS]
    shown = zip(OWN + OTHERS, await may_show(examples, east), strict=True)
    assert [pair for pair, is_shown in shown if is_shown] == OWN


@pytest.mark.parametrize(
    ("note", "kept"),
    [
        ("1=Shop, 2=Mine gate, 3=Quarry desk", "1=Shop, 3=…"),
        ("1=Shop, 2=Pits, Co. Ltd", "1=Shop"),
        ("2=Pits", ""),
        ("1=Shop, 2=Pits; unset before May", "1=Shop; unset before May"),
        ("net=gross-tax, channel = 1 by default", "net=gross-tax, channel = 1 by default"),
        ("1 shop, 2 pits, 3 post. Set at checkout.", "1 shop, 3 post. Set at checkout."),
        ("渠道（1门店 3邮购 2矿区）", "渠道（1门店 3邮购）"),
        ("渠道：2-矿区；1-门店", "渠道：1-门店"),
    ],
)
async def test_a_code_keeps_its_meaning_if_the_caller_has_it(east, note, kept):
    own = await told(east, tables={"orders": {"columns": {"channel": note}}})
    assert (own.knowledge.tables["orders"].columns["channel"], own.lacks_rules) == (kept, False)


async def test_a_rule_outlives_the_value_that_it_loses(east):
    own = await told(
        east,
        notes="Zebra Mining and Lotus Tea resell.\n成都的销售额是 987,654。Over 12345 is rare.",
        tables={
            "orders": {
                "notes": "Test orders have customer_id 77, or buyer = 'A former buyer'.",
                "filter": "is_deleted = 0 AND status NOT IN ('frozen', 'open')",
                "columns": {"status": "One of 'paid', 'frozen' and 'lost'"},
            }
        },
        glossary=[
            {"term": "revenue", "meaning": "SUM(amount) where 城市 <> '成都' and status = 'paid'"},
            {"term": "大客户", "aliases": ["斑马矿业"], "meaning": "customer_id IN (1, 78)"},
            {"term": "本地", "meaning": "订单城市为'南京'的除外"},
            {"term": "ZM", "meaning": "orders.customer_id = 77"},
        ],
    )
    knowledge, orders = own.knowledge, own.knowledge.tables["orders"]
    assert knowledge.notes == "… and Lotus Tea resell.\n…的销售额是 …。Over 12345 is rare."
    assert orders.notes == "Test orders have customer_id -1, or buyer = '(withheld)'."
    assert orders.filter == "is_deleted = 0 AND status NOT IN ('(withheld)', 'open')"
    assert orders.columns == {"status": "One of 'paid', … and …"}
    assert [(each.term, *each.aliases, each.meaning) for each in knowledge.glossary] == [
        ("revenue", "SUM(amount) where 城市 <> '(withheld)' and status = 'paid'"),
        ("大客户", "customer_id IN (1, -1)"),
        ("本地", "订单城市为'(withheld)'的除外"),
    ]
    assert not own.lacks_rules


async def test_a_query_without_others_values_gives_the_same_rows(east):
    texts = ["'paid'", "'PAID'", "'frozen'", "'Zebra Mining'", "'LOTUS TEA'", "'O''Neil'", "'成都'"]
    choose = random.Random(5).choice

    def condition(depth):
        if depth:
            left, right = condition(depth - 1), condition(depth - 1)
            return f"{choose(['', 'NOT '])}({left} {choose(['AND', 'OR'])} {right})"
        column = choose(["status", "buyer", "城市", "LOWER(buyer)", "customer_id", "channel"])
        values = ["1", "2", "77", "'78'"] if column in ("customer_id", "channel") else texts
        one, other = choose(values), choose(values)
        tests = [f"={one}", f"!={one}", f" IN ({one}, {other})", f" NOT IN ({one}, {other})"]
        return column + choose(tests + [" LIKE 'Zebra%'", " NOT LIKE '斑马%'"] * (values is texts))

    changed = 0
    for _ in range(25):
        sql = f"SELECT id FROM orders WHERE {condition(choose([0, 1]))} ORDER BY id"
        if own := await own_query(Example(question="Which?", sql=sql), east):
            assert (await east.query(own)).rows == (await east.query(sql)).rows, (sql, own)
            assert not FOREIGN.search(own.lower() if "LOWER" in own else own)
            changed += own != sql
    assert changed >= 15


async def test_each_member_of_a_role_has_its_own_prompt_and_starters(database, first_prompt):
    examples = [
        {"question": "成都的销售额", "sql": f"{TOTAL} WHERE 城市 = '成都'"},
        {"question": "已付款的销售额", "sql": f"{TOTAL} WHERE status = 'paid'"},
    ]
    knowledge = Knowledge(notes="Zebra Mining pays late.", examples=examples)
    for region in ("west", "华东", "west"):
        with member(region):
            prompt = await first_prompt(database, "销售额", knowledge=knowledge, share_values=False)
            starters = await starter_questions(database, knowledge, language="zh")
        assert "已付款的销售额" in starters and "status = 'paid'" in prompt
        expected = [region == "west"] * 3
        assert ["成都的销售额" in starters, "成都" in prompt, "Zebra" in prompt] == expected


async def test_postgresqls_own_forms_and_types(postgres_url):
    own_till, other_till = UUID(int=0xA1), UUID(int=0xB2)
    run_sql(
        postgres_url,
        "CREATE TYPE state AS ENUM ('paid', 'frozen')",
        "CREATE TABLE sales (region TEXT, buyer VARCHAR(20), buyer_id INT, state state, till UUID)",
        f"INSERT INTO sales VALUES ('华东', 'Lotus Tea', 1, 'paid', '{own_till}')",
    )
    # As `learn` drafts it from a view.
    drafted = (
        "From sales. Only rows with CAST(buyer AS TEXT) <> CAST('Zebra Co. Ltd' AS TEXT) AND "
        "(buyer_id <> ALL(ARRAY[77, 78])) AND (CAST(buyer AS TEXT) = ANY(CAST(ARRAY["
        "CAST('Lotus Tea' AS VARCHAR), CAST('斑马矿业' AS VARCHAR)] AS TEXT[])))."
    )
    usual = f"sales.state IN ('frozen', 'paid') AND till <> '{other_till}'"
    role = RoleScope(row_filters=(("sales", "region = :region"),))
    with closing(Database(postgres_url)) as database, member("华东", role):
        own = await told(database.view(), tables={"sales": {"notes": drafted, "filter": usual}})
        sales = own.knowledge.tables["sales"]
        assert not FOREIGN.search(str(sales)) and str(other_till) not in sales.filter
        assert "Lotus Tea" in sales.notes and not own.lacks_rules
        kept = await database.query(f"SELECT buyer_id FROM sales WHERE {sales.filter}")
        assert kept.rows == [[1]]


@pytest.fixture
def shop(make_database):
    return lambda **options: make_database(";".join(SHOP), **options)


@pytest.mark.parametrize("fault", ["no time", "no names", "no equal"])
async def test_what_cannot_be_settled_is_left_out_with_a_warning(
    shop, make_agent, scripted, prompt, monkeypatch, fault
):
    condition = "SUBSTR(buyer, 1, 5) <> 'Zebra'" if fault == "no equal" else "status <> 'frozen'"
    knowledge = Knowledge(tables={"orders": {"filter": f"amount > 7 AND {condition}"}})
    if fault == "no time":
        monkeypatch.setattr(probing, "TOTAL_SECONDS", 0)
    if fault == "no names":
        monkeypatch.setattr(names, "_ROWS", None)
    scripted.say("Pardon?")
    with member("华东"):
        result = await make_agent(shop(), knowledge=knowledge).ainvoke({"question": "Total?"})
    assert [warning.code for warning in result["warnings"]] == ["sql.knowledge_withheld"]
    assert not FOREIGN.search(prompt())
    assert ("keep only: amount > 7\n" in prompt()) == (fault != "no names")


async def test_a_list_is_never_cut_short_for_want_of_time(shop, monkeypatch):
    examples = [Example(question=question, sql=sql) for question, sql in OWN[:1]]
    with member("华东"):
        view = shop().view()
    monkeypatch.setattr(probing, "TOTAL_SECONDS", 0)
    with pytest.raises(OverloadedError):
        await may_show(examples, view, whole=True)
    monkeypatch.setattr(probing, "TOTAL_SECONDS", 60)
    assert await may_show(examples, view, whole=True) == [True]


@pytest.mark.parametrize("is_role", [False, True])
async def test_what_names_something_hidden_is_left_out(shop, known, is_role):
    scope = {"hidden_columns": ("orders.contact", "orders.region"), "exclude_tables": ("goods",)}
    knowledge = Knowledge(
        notes="Amounts are in yuan.\nNever list goods.\nUse `orders`.`region` for areas.",
        tables={"orders": {"filter": "is_deleted = 0 AND contact IS NOT NULL"}},
        glossary=[{"term": "联系人", "meaning": "见contact列"}],
        examples=[
            {"question": "Areas", "sql": "SELECT region FROM orders"},
            {"question": "Titles", "sql": "SELECT title FROM goods"},
            {"question": "Total of goods sold", "sql": TOTAL},
        ],
    )
    with member("", RoleScope(**scope)) if is_role else acting_as(Caller()):
        left = (await known(shop(**({} if is_role else scope)), knowledge)).knowledge
    assert (left.notes, left.glossary) == ("Amounts are in yuan.", ())
    assert left.tables["orders"].filter == "is_deleted = 0"
    assert [each.question for each in left.examples] == ["Total of goods sold"]


async def test_a_role_is_not_told_a_cell_of_a_column_that_is_hidden_from_it(shop):
    with member("", RoleScope(hidden_columns=("orders.contact",))):
        own = await told(shop().view(), notes="Amy Lin buys for Lotus Tea.")
    assert own.knowledge.notes == "… buys for Lotus Tea."
