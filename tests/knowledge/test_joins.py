import pytest

from chains.database import Column, Table
from chains.knowledge.joins import Layout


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
