"""A small shop, the same on every machine, for trying the service without a database."""

import random
import tempfile
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from platformdirs import user_cache_path

from chains.database.engines import read_url
from chains.database.engines.base import Connector
from chains.errors import ConfigurationError, DatabaseUnavailableError, InputError
from chains.notices import cause_of

# Change the number with the data, so that a cached copy is not reused.
_FILE_NAME = "sample-shop-1.sqlite"

# Name, price in cents, stock.
_PRODUCTS = [
    ("Wireless Mouse", 7900, 1500), ("Mechanical Keyboard", 39900, 320),
    ("USB-C Cable", 1990, 4200), ("27-inch Monitor", 149900, 85), ("Webcam", 22900, 0),
    ("Laptop Stand", 12900, 410), ("蓝牙耳机", 29900, 1280), ("智能手表", 89900, 150),
    ("移动电源", 9900, 960), ("平板电脑", 259900, 60),
    ("Desk Lamp", 11900, 540), ("Coffee Maker", 45900, 120), ("Bath Towel", 4990, 1000),
    ("Cast Iron Pan", 18900, 230), ("Storage Box", 3550, 870), ("保温杯", 6900, 2100),
    ("电饭煲", 32900, 190), ("空气净化器", 109900, 45), ("乳胶枕", 15900, 380),
    ("陶瓷茶具", 26800, 75),
    ("Coffee Beans", 8800, 640), ("Dark Chocolate", 2450, 1850), ("Olive Oil", 7600, 300),
    ("Oat Biscuits", 1580, 920), ("Honey", 5900, 260), ("西湖龙井", 19800, 340),
    ("五常大米", 8990, 780), ("每日坚果", 7990, 990), ("宁夏枸杞", 4500, 510),
    ("火锅底料", 1680, 0),
    ("Notebook", 1250, 3000), ("Fountain Pen", 16800, 140), ("Sticky Notes", 650, 880),
    ("Desk Calendar", 2900, 430), ("中性笔", 350, 5600), ("文件夹", 890, 760),
    ("Yoga Mat", 9900, 470), ("Running Shoes", 49900, 210), ("Camping Tent", 69900, 30),
    ("羽毛球拍", 23900, 280), ("跳绳", 2590, 690), ("双肩背包", 17900, 350),
]  # fmt: skip
_CITIES = "北京市 北京市 上海市 上海市 广州市 深圳市 杭州市 成都市 武汉市 南京市 西安市 重庆市"
_ABROAD = "London Singapore Sydney Toronto"
_SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭"
_GIVEN_NAMES = "伟 芳 娜 敏 静 磊 洋 艳 勇 杰 秀英 建国 子涵 欣怡 浩然 雨桐"
_FIRST_NAMES = "Alice Ben Chloe David Emma Frank Grace Henry Isla Jack"
_LAST_NAMES = "Brown Clark Davis Evans Miller Smith Taylor Wilson"

# For each table: its comment, and its columns' names, types and comments.
_MONEY: sa.DECIMAL[Decimal] = sa.DECIMAL(10, 2)
_TABLES: dict[str, tuple[str, list[tuple[str, Any, str]]]] = {
    "products": ("Products for sale 产品 商品", [
        ("product_name", sa.String(100), "Product name 产品名称"),
        ("price", _MONEY, "Unit price in yuan 价格 单价"),
        ("stock", sa.Integer(), "Units in stock 库存"),
    ]),
    "customers": ("Customers 客户", [
        ("customer_name", sa.String(100), "Customer name 客户姓名"),
        ("city", sa.String(50), "City 城市"),
        ("signup_date", sa.Date(), "Date of registration 注册日期"),
    ]),
    "orders": ("Orders 订单", [
        ("customer_id", sa.Integer(), "Who ordered 客户编号"),
        ("ordered_at", sa.DateTime(), "Time of the order 下单时间"),
        ("status", sa.Integer(),
         "订单状态: 1 unpaid 待付款, 2 shipped 已发货, 3 completed 已完成, 4 cancelled 已取消"),
        ("total_amount", _MONEY, "Order total in yuan 订单金额"),
    ]),
    "order_items": ("Lines of an order 订单明细", [
        ("order_id", sa.Integer(), "The order 订单编号"),
        ("product_id", sa.Integer(), "The product 产品编号"),
        ("quantity", sa.Integer(), "Units sold 数量 销量"),
        ("unit_price", _MONEY, "Price paid for each unit 成交单价"),
    ]),
}  # fmt: skip


def sample_database_url() -> str:
    """The URL of the shop in SQLite, which is created in the user's cache folder if need be."""
    path = user_cache_path("askserve") / _FILE_NAME
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Several workers may race, so each builds its own and renames it into place.
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, _FILE_NAME)
                load_sample(sa.URL.create("sqlite", database=str(draft)).render_as_string())
                draft.replace(path)
    except OSError as error:
        raise ConfigurationError.of(
            "database.sample_unwritable",
            "The sample database cannot be written to {folder}: {cause}. Name a database, or "
            "set XDG_CACHE_HOME to a writable folder.",
            folder=path.parent,
            cause=cause_of(error),
        ) from None
    return sa.URL.create("sqlite", database=str(path)).render_as_string()


def load_sample(url: str) -> dict[str, int]:
    """Create the shop in a database that has none of its tables. Returns each one's row count."""
    address, connector = read_url(url)
    engine = connector.open_for_loading(address)
    try:
        return _load(engine, connector)
    except sa.exc.DBAPIError as error:
        reason = " ".join(str(error.orig).split())
        raise DatabaseUnavailableError.of(
            "database.sample_not_loaded", "The sample could not be loaded: {cause}", cause=reason
        ) from None
    finally:
        engine.dispose()


def _load(engine: sa.Engine, connector: Connector) -> dict[str, int]:
    rows = _rows()
    with engine.begin() as connection:
        inspector = sa.inspect(connection)
        names = inspector.get_table_names() + inspector.get_view_names()
        if taken := sorted(name for name in names if name.lower() in _TABLES):
            raise InputError.of(
                "database.sample_tables_taken",
                "The database already has {tables}, so nothing was changed. Load the sample "
                "into an empty database.",
                tables=", ".join(taken),
            )
        for name, (_, columns) in _TABLES.items():
            for statement in _definition(name, engine.dialect, connector.keeps_comments_by):
                connection.exec_driver_sql(statement)
            keys = ["id", *(column for column, _, _ in columns)]
            connection.execute(
                sa.table(name, *map(sa.column, keys)).insert(),
                [dict(zip(keys, map(_plain, row), strict=True)) for row in rows[name]],
            )
    return {name: len(rows[name]) for name in _TABLES}


def _plain(value: object) -> object:
    return value if isinstance(value, int) else str(value)


def _definition(name: str, dialect: sa.Dialect, comments_by: str) -> Iterator[str]:
    """Written by hand, because SQLite keeps a comment only as part of this text."""
    comment, columns = _TABLES[name]
    note = " COMMENT '{}'" if comments_by == "clause" else " /* {} */"
    lines = ["id INTEGER PRIMARY KEY"]
    lines += [
        f"{column} {kind.compile(dialect).replace(', ', ',')} NOT NULL{note.format(text)}"
        for column, kind, text in columns
    ]
    lines += [
        f"FOREIGN KEY ({column}) REFERENCES {column.removesuffix('_id')}s (id)"
        for column, _, _ in columns
        if column.endswith("_id")
    ]
    options = f" CHARSET utf8mb4 COMMENT '{comment}'" if comments_by == "clause" else ""
    yield f"CREATE TABLE {name} ( /* {comment} */\n  " + ",\n  ".join(lines) + f"\n){options}"
    if comments_by == "statement":
        yield f"COMMENT ON TABLE {name} IS '{comment}'"
        yield from (f"COMMENT ON COLUMN {name}.{each} IS '{text}'" for each, _, text in columns)


def _rows() -> dict[str, list[tuple[Any, ...]]]:
    # Of a generator's methods, only random() is promised to repeat across Python versions.
    draw = random.Random(2024).random

    def pick(choices: Any) -> Any:
        return choices[int(draw() * len(choices))]

    products = [
        (number, name, Decimal(cents).scaleb(-2), stock)
        for number, (name, cents, stock) in enumerate(_PRODUCTS, 1)
    ]
    customers = []
    for number in range(1, 301):
        if draw() < 0.8:
            name, cities = pick(_SURNAMES) + pick(_GIVEN_NAMES.split()), _CITIES
        else:
            name, cities = f"{pick(_FIRST_NAMES.split())} {pick(_LAST_NAMES.split())}", _ABROAD
        joined = date(2024, 1, 1) + timedelta(days=number * 2 + pick(range(2)))
        customers.append((number, name, pick(cities.split()), joined))

    orders: list[tuple[Any, ...]] = []
    items: list[tuple[Any, ...]] = []
    for number in range(1, 1201):
        moment = datetime(2025, 1, 1, 8) + timedelta(number * 7 // 12, pick(range(14 * 3600)))
        buyer = pick([customer for customer in customers if customer[3] <= moment.date()])
        total = Decimal()
        for product, _, price, _ in sorted({pick(products) for _ in range(pick((1, 2, 2, 3, 4)))}):
            quantity = pick((1, 1, 1, 2, 2, 3, 5))
            items.append((len(items) + 1, number, product, quantity, price))
            total += price * quantity
        status = pick((1, 2, 2, 3, 4) if number > 1100 else (3,) * 11 + (4,))
        orders.append((number, buyer[0], moment, status, total))
    return {"products": products, "customers": customers, "orders": orders, "order_items": items}
