import hashlib
import json

import pytest

from chains.database import load_sample, sample_database_url
from chains.errors import ConfigurationError, DatabaseUnavailableError, InputError
from tests.database.helpers import SERVERS, on, outcome
from tests.support.database_servers import PASSWORD, run_sql
from tests.support.waiting import free_port

COUNTS = {"products": 42, "customers": 300, "orders": 1200, "order_items": 2834}
# If the rows change on purpose, change the number in the cached file's name too.
DIGEST = "a34976865cb5e9b6"


async def test_the_shop_is_the_same_on_every_engine(engine, create, opened):
    url = create(engine)
    assert load_sample(url) == COUNTS
    database = opened(url, max_rows=10_000)
    rows = [await outcome(database, f"SELECT * FROM {name} ORDER BY id") for name in COUNTS]
    assert hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16] == DIGEST
    assert rows[0][6] == [7, "蓝牙耳机", "299.00", 1280]
    unbalanced = """SELECT id FROM orders o WHERE 0.001 < abs(total_amount -
        (SELECT sum(quantity * unit_price) FROM order_items WHERE order_id = o.id)) AND id < 100"""
    assert await outcome(database, unbalanced) == []

    tables = {table.name: table for table in (await database.catalog()).tables}
    assert tables["orders"].comment == "Orders 订单"
    assert all(column.comment for table in tables.values() for column in table.columns[1:])
    targets = {key.target_table for key in tables["order_items"].foreign_keys}
    assert targets == {"orders", "products"}


@pytest.mark.parametrize("taken", ["TABLE Orders", "VIEW order_items"])
async def test_an_existing_table_is_refused_and_nothing_changes(engine, create, opened, taken):
    url, name = create(engine, f"CREATE {taken} AS SELECT 7 AS mine"), taken.split()[1]
    with pytest.raises(InputError, match=f"(?i)already has {name}"):
        load_sample(url)
    assert len((await opened(url).catalog()).tables) == 1
    assert run_sql(url, f"SELECT * FROM {name}") == [(7,)]


@on(*SERVERS)
def test_a_server_that_is_down_is_reported_without_the_password(engine):
    with pytest.raises(DatabaseUnavailableError, match="refused") as caught:
        load_sample(f"{engine}://admin:{PASSWORD}@127.0.0.1:{free_port()}/shop")
    assert PASSWORD not in str(caught.value)


@on("mysql")
async def test_a_password_and_a_database_that_are_not_plain(engine, create, opened):
    url = create(engine)
    name = url.rpartition("/")[2]
    run_sql(
        url,
        f"ALTER DATABASE {name} CHARACTER SET latin1",
        "CREATE USER loader IDENTIFIED BY '密码@é'",
        f"GRANT ALL ON {name}.* TO loader",
    )
    url = url.replace(f"admin:{PASSWORD}", "loader:密码%40é")
    assert load_sample(url) == COUNTS
    sql = "SELECT product_name FROM products WHERE id = 7"
    assert await outcome(opened(url), sql) == [["蓝牙耳机"]]


async def test_a_file_in_the_home_folder(tmp_path, monkeypatch, opened):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load_sample("sqlite:///~/shop.db") == COUNTS
    assert await outcome(opened("sqlite:///~/shop.db"), "SELECT count(*) FROM products") == [[42]]


def test_the_cached_copy_is_made_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    url = sample_database_url()
    [file] = (tmp_path / "askserve").iterdir()
    made = file.stat().st_ino
    assert (sample_database_url(), file.stat().st_ino) == (url, made)
    assert run_sql(url, "SELECT count(*) FROM orders") == [(1200,)]

    monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    with pytest.raises(ConfigurationError, match="XDG_CACHE_HOME"):
        sample_database_url()
