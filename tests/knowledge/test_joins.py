import re
from contextlib import closing

import pytest

from chains.database import Column, Database, Table
from chains.knowledge.joins import Layout
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.sql import SqlAgentOptions
from chains.sql.prompting.guided import prompts
from chains.sql.querying.exploration import DescribeTables, describe_tables
from tests.support.keyless_schemas import SCHEMAS, as_csv_files, invent, joins_of, statements


def tables(text):
    """`name: key other other`, one a line. A key of - is none."""
    for line in text.split(";"):
        name, key, *others = line.replace(":", "").split()
        names = [key, *others] if key != "-" else others
        columns = tuple(Column(each, "INT", "integer") for each in names)
        yield Table(name, columns, primary_key=(key,) if key != "-" else ())


def written(joins):
    return {
        f"{j.table}.{j.key.columns[0]}>{j.key.target_table}.{j.key.target_columns[0]}"
        for j in joins
    }


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ("oms_order: id member_id; ums_member: id", "oms_order.member_id>ums_member.id"),
        (
            "Invoice: InvoiceId CustomerId; Customer: CustomerId",
            "Invoice.CustomerId>Customer.CustomerId",
        ),
        (
            "a: id shipping_address_id; addresses: address_id",
            "a.shipping_address_id>addresses.address_id",
        ),
        ("a: id userid; t_user_info: id", "a.userid>t_user_info.id"),
        ("订单: 编号 客户编号; 客户表: 编号", "订单.客户编号>客户表.编号"),
        ("a: id order_sn; orders: id order_sn", "a.order_sn>orders.order_sn"),
        ("ROOMS: - FLOOR_KEY; FLOOR: - FLOOR_KEY", "ROOMS.FLOOR_KEY>FLOOR.FLOOR_KEY"),
        ("menu: id parent_id", "menu.parent_id>menu.id"),
        ("writes: - aid; author: aid", "writes.aid>author.aid"),
        (
            "c_help: id category_id; c_help_category: id; c_topic_category: id",
            "c_help.category_id>c_help_category.id",
        ),
        (
            "a: id product_id; p_product: id; new_product: id product_id",
            "a.product_id>p_product.id new_product.product_id>p_product.id",
        ),
        ("a: id Policy_Marke; Policy: Policy_Marke", "a.Policy_Marke>Policy.Policy_Marke"),
        ("a: - payer_zz; payer: - zz; b: - zz", "a.payer_zz>payer.zz"),
        ("a: id cust_id; customers: id", "a.cust_id>customers.id"),
        ("a: id id_shop; shops: id", "a.id_shop>shops.id"),
        ("a: id budget_type_code; doc_types: doc_type_code", ""),
        ("shops: id order_count item_count; orders: id; items: id", ""),
        ("users: id post_views comment_views; posts: id; comments: id", ""),
        ("a: id category_id; x_category: id; y_category: id", ""),
        ("u_menu: id level order_num; u_member_level: id; orders: id", ""),
    ],
)
def test_names_imply_joins(schema, expected):
    assert written(Layout(list(tables(schema))).joins({})) == set(expected.split())


DATA = """
CREATE TABLE users (id INTEGER PRIMARY KEY); INSERT INTO users VALUES (1), (2), (3);
CREATE TABLE x_kind (id INTEGER PRIMARY KEY); INSERT INTO x_kind VALUES (1), (2);
CREATE TABLE y_kind (id INTEGER PRIMARY KEY); INSERT INTO y_kind VALUES (7), (8);
CREATE TABLE players (id NUMERIC PRIMARY KEY); INSERT INTO players VALUES (9001), (9002), (9003);
CREATE TABLE lands (iso TEXT PRIMARY KEY); INSERT INTO lands VALUES ('FRA'), ('PER'), ('CHN');
CREATE TABLE passes (user_id INTEGER PRIMARY KEY); INSERT INTO passes VALUES (2);
CREATE TABLE games (id INTEGER PRIMARY KEY, user_id INT, other_user_id INT, kind_id INT,
    winner_id NUMERIC, origin TEXT, score INT);
INSERT INTO games VALUES (1, 1, 501, 7, 9001, 'FRA', 1), (2, 0, 502, 8, 9003, 'PER', 2),
    (3, 3, 503, 8, 9003, 'CHN', 3)
"""


async def test_values_confirm_refute_and_find_joins(make_database, known):
    schema = await known(make_database(DATA))
    joins = schema.joins.held_by("games")
    assert written(joins) == {
        "games.user_id>users.id",
        "games.kind_id>y_kind.id",
        "games.winner_id>players.id",
        "games.origin>lands.iso",
    }
    assert {(join.basis, join.is_one_to_one) for join in joins} == {("values", False)}
    assert "user_id INTEGER PK -> users.id (one to one)" in schema.descriptions.whole


async def test_with_values_kept_from_models_a_join_rests_on_names_and_says_so(make_database, known):
    events = []
    schema = await known(make_database(DATA, on_query=events.append), share_values=False)
    assert "  user_id INT -> users.id (by name only)\n" in schema.descriptions.whole
    assert events == []


@pytest.mark.parametrize(
    ("name", "has_primary_keys"),
    [(name, False) for name in SCHEMAS]
    + [(name, True) for name in ("insurance", "prefixed columns", "personnel")],
)
async def test_keys_are_found_in_any_convention(make_database, known, name, has_primary_keys):
    invented = invent(name)
    script = ";".join(statements(invented, has_primary_keys=has_primary_keys))
    assert joins_of(await known(make_database(script))) == invented.joins


async def test_csv_files_are_joined(known, tmp_path):
    invented = invent("abbreviations")
    (folder := tmp_path / "files").mkdir()
    as_csv_files(invented, folder)
    with closing(Database(str(folder))) as database:
        found = joins_of(await known(database))
    assert set(map(str.lower, found)) == set(map(str.lower, invented.joins))


async def test_the_model_is_shown_the_joins_that_a_question_needs(make_database, first_prompt):
    database = make_database(";".join(statements(invent("insurance"))))
    question = "What is the total loss payment by policy number?"
    needed = [
        ("Loss_Payment", "Claim_Amount_Identifier", "Claim_Amount"),
        ("Claim_Amount", "Claim_Identifier", "Claim"),
        ("Claim_Coverage", "Claim_Identifier", "Claim"),
        ("Claim_Coverage", "Policy_Coverage_Detail_Identifier", "Policy_Coverage_Detail"),
        ("Policy_Coverage_Detail", "Policy_Identifier", "Policy"),
    ]
    whole = await first_prompt(database, question)
    mapped = await first_prompt(database, question, schema_budget=6_000)
    assert "# All tables" in mapped
    opened = await IndexCache(database, SqlAgentOptions(), None).open("")
    described = await describe_tables(DescribeTables(tables=[n for n, _, _ in needed]), opened)
    guided = prompts.first_prompt(question, [], opened, 3_000)[-1].text
    for table, column, target in needed:
        assert f"{table}.{column} = {target}.{column}" in guided
        for text in (whole, mapped, described):
            assert re.search(rf"TABLE {table}\n(  .*\n)*  {column} \w+ -> {target}.{column}", text)
    [*_, both] = prompts.first_prompt(
        "Loss reserve and expense payment by claim", [], opened, 3_000
    )
    subtypes = re.findall(r"(?m)^(\w+)\(Claim_Amount_Identifier\)", both.text)
    assert sorted(subtypes) == ["Expense_Payment", "Loss_Reserve"]
    assert "Claim_Amount_Identifier [marks which of those rows are of this kind]" in described


VERSIONED = """
CREATE TABLE shops (tenant_id INT, id INT, PRIMARY KEY (tenant_id, id));
INSERT INTO shops VALUES (1, 1), (1, 2), (2, 1);
CREATE TABLE dim_buyer (buyer_id INT, town TEXT);
INSERT INTO dim_buyer VALUES (1, 'Oslo'), (1, 'Bern'), (2, 'Oslo');
CREATE TABLE sales (id INTEGER PRIMARY KEY, tenant_id INT, shop_id INT, buyer_id INT);
INSERT INTO sales VALUES (1, 1, 2, 1), (2, 2, 1, 2)
"""


async def test_a_target_that_repeats_is_not_passed_off_as_a_key(make_database, known):
    schema = await known(make_database(VERSIONED))
    assert schema.descriptions.of(schema.tables["sales"]).splitlines()[2:5] == [
        "  tenant_id INT -> shops.tenant_id (together with shop_id)",
        "  shop_id INT -> shops.id (together with tenant_id)",
        "  buyer_id INT -> dim_buyer.buyer_id (not unique there)",
    ]
