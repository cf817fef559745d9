"""Files and folders, wherever a database URL is taken."""

import asyncio
import json
from contextlib import closing

import duckdb
import pytest

from chains.caller import Caller, RoleScope, acting_as
from chains.database import Database
from chains.database.engines.duckdb import process
from chains.errors import (
    ConfigurationError,
    DatabaseUnavailableError,
    QueryError,
)
from tests.support.scripted_model import run_sql
from tests.support.service import Service, run_cli
from tests.support.spreadsheets import workbook

pytestmark = pytest.mark.slow

ORDERS = "customer,amount\n1,0.1\n1,0.2\n2,(5)\nTotal,-4.7\n"
BOOK = workbook({"customers": [["id", "name"], [1, "华联"], [2, "友谊"]]})
BY_NAME = (
    "SELECT name, sum(amount) FROM orders JOIN customers ON customer = id GROUP BY id, name "
    "ORDER BY id"
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (folder := tmp_path / "报表 [1]").mkdir()
    (folder / "orders.csv").write_text(ORDERS)
    (folder / "people.XLSX").write_bytes(BOOK)
    (folder / "~$people.xlsx").write_bytes(b"Excel's lock")
    return folder


async def test_the_process_that_starts_beside_a_reading_takes_its_first_query(folder, monkeypatch):
    started, start = [], process._new
    monkeypatch.setattr(process, "_new", lambda size: started.append(size) or start(size))
    with closing(Database(folder / "orders.csv")) as database:
        assert (await database.query("SELECT count(*) FROM orders")).rows == [[3]]
    assert (len(started), process._ahead) == (1, {})


async def test_a_folder_is_joined_summed_exactly_and_read_again_when_it_changes(folder):
    with closing(Database(folder)) as database:
        results = await asyncio.gather(*(database.query(BY_NAME) for _ in range(3)))
        assert [each.rows for each in results] == [[["华联", "0.3"], ["友谊", "-5.0"]]] * 3
        (warning,) = results[0].warnings
        assert warning.startswith("orders: Rows of totals are left out")
        assert (await database.query("SELECT * FROM customers")).warnings == ()

        (folder / "orders.csv").write_text("customer,amount,tax\n1,7,1\n")
        assert (await database.query("SELECT * FROM orders")).rows == [[1, 7, 1]]
        (folder / "people.XLSX").write_bytes(BOOK[:100])
        (folder / "new.tsv").write_text("a\tb\n1\t2\n")
        assert [each.name for each in (await database.catalog()).tables] == ["new", "orders"]
        assert "people.XLSX is damaged" in (await database.query("FROM new")).warnings[0]
        with pytest.raises(QueryError):
            await database.query(f"SELECT * FROM read_csv('{folder}/new.tsv')")


async def test_a_file_that_breaks_is_never_answered_from_its_old_copy(folder):
    with closing(Database(file := folder / "people.XLSX")) as database:
        await database.ping()
        file.write_bytes(BOOK[:100])
        with pytest.raises(DatabaseUnavailableError, match="damaged"):
            await database.query("SELECT * FROM customers")
        file.unlink()
        with pytest.raises(DatabaseUnavailableError, match="No such file"):
            await database.query("SELECT * FROM customers")
        file.write_bytes(BOOK)
        assert len((await database.query("SELECT * FROM customers")).rows) == 2


@pytest.mark.parametrize(
    "scope",
    [RoleScope(hidden_columns=("pay.salary",)), RoleScope(row_filters=(("pay", "id = 1"),))],
)
async def test_notes_quote_no_cell_to_those_who_see_a_part(folder, scope):
    (folder / "pay.csv").write_text("id,bonus,salary\n1,5,1\n2,secret,2\n3,7,4\n4,9,8\n")
    with closing(Database(folder)) as database:
        assert "secret" in str((await database.query("SELECT bonus FROM pay")).warnings)
        assert (await database.query("SELECT id AS bonus FROM pay")).warnings == ()
        with acting_as(Caller(scopes={"default": scope})):
            told = str((await database.query("SELECT bonus FROM pay")).warnings)
            assert (await database.query("SELECT id FROM pay")).notes == ()
    assert "secret" not in told
    assert "Some things were assumed" in told


async def test_a_duckdb_file_is_opened_where_it_is(folder):
    with duckdb.connect(folder / "own.duckdb") as db:
        db.execute("CREATE VIEW one AS SELECT 1 AS n")
    with closing(Database(folder / "own.duckdb")) as database:
        assert (await database.query("SELECT n FROM one")).rows == [[1]]


def test_a_path_that_is_no_database(folder):
    (folder / "a.numbers").touch()
    for name, cause in (("a.numbers", "Save it as"), ("missing.csv", "is not a SQLite file")):
        with pytest.raises(ConfigurationError, match=cause):
            Database(folder / name)


def test_ask_takes_a_file(folder, scripted):
    scripted.say(run_sql("SELECT sum(amount) FROM orders"), "It is -4.7.")
    done = run_cli("ask", "--json", "--database", "orders.csv", "Sum?", model=scripted, cwd=folder)
    assert done.returncode == 0, done.stderr
    output = json.loads(done.stdout)
    assert output["rows"] == [["-4.7"]]
    assert '"Total" (A5)' in output["warnings"][0]


def test_the_service_takes_a_path_beside_its_settings(folder, scripted):
    (config := folder.parent / "own.toml").write_text(
        f'[databases.reports]\nurl = "{folder.name}"\n', "utf-8"
    )
    with Service(scripted, arguments=("--config", str(config))) as service:
        assert service.invoke("/sql", {"sql": BY_NAME})["rows"][0] == ["华联", "0.3"]
        customers, orders = service.http.get("/databases/reports").json()["tables"]
        assert (customers["file"], customers["sheet"]) == ("people.XLSX", "customers")
        assert (orders["row_count"], len(orders["notes"])) == (3, 1)
        assert "Rows of totals are left out" in service.log()
