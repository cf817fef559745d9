"""The store on each engine: it lasts, is migrated once, and is done without when it is down."""

import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.settings import Settings
from app.store import tables
from app.store.connection import Store, StoreUnavailableError
from app.wiring import Services
from chains.database import Database
from chains.errors import ConfigurationError, QueryError
from tests.app.records.team import TOTAL, Team
from tests.app.store.writing import beat
from tests.support.database_servers import run_sql
from tests.support.service import environment, run, run_cli
from tests.support.waiting import eventually, wait_until

VERIFIED = "/databases/shop/verified"
MIGRATE = """import logging, multiprocessing, sys
from app.store import connection, tables

def replica():
    store = connection.Store(sys.argv[1])
    together.wait()
    store.run(lambda each: each.execute(tables.counters.update().values(value=1)), writes=True)

logging.basicConfig(level="INFO")
forks = multiprocessing.get_context("fork")
together, replicas = forks.Barrier(3), [forks.Process(target=replica) for _ in "abc"]
for each in replicas:
    each.start()
for each in replicas:
    each.join()
print([each.exitcode for each in replicas])
"""


def test_replicas_that_start_together_migrate_once_to_the_tables_in_use(url, tmp_path):
    (script := tmp_path / "migrate.py").write_text(MIGRATE)
    done = run([sys.executable, script, url], env=environment(), cwd=tmp_path)
    assert (done.stdout, done.stderr.count("is now at version")) == ("[0, 0, 0]\n", 1), done.stderr

    def differences(connection):
        ours = {"include_name": lambda name, *_: not (name or "").endswith(("_version", "_lock"))}
        context = MigrationContext.configure(connection, opts={**ours, "compare_type": False})
        return compare_metadata(context, tables.metadata)

    with closing(Store(url)) as store:
        assert store.run(differences, writes=False) == []


@pytest.mark.slow
def test_an_acknowledged_turn_survives_a_kill_and_replicas_share_all(url, scripted, tmp_path):
    question = "总额 😀 \0?"
    with Team(scripted, tmp_path, url) as one, Team(scripted, tmp_path, url) as other:
        one.call("boss", "POST", VERIFIED, {"question": "Total", "sql": TOTAL})
        wait_until(lambda: other.ask("east", "total?", mode="rows").get("verified"))
        turns = [one.ask("boss", question, conversation=name)["turn"] for name in ("Case", "case")]
        one.process.kill()
        [saved] = other.call("boss", "GET", "/conversations/case")["turns"]
        assert (saved["id"], saved["rows"]) == (turns[1], [[987664]])
        assert (
            other.call("boss", "GET", "/conversations?search=😀")["conversations"][0]["id"]
            == "case"
        )

        token = other.call("boss", "POST", f"/turns/{turns[1]}/share")["token"]
        assert other.call("east", "GET", f"/shared/{token}")["rows"] == [[10]]
        other.call("boss", "POST", f"/turns/{turns[1]}/feedback", {"correct": True})
        assert other.call("boss", "GET", "/databases/shop/review")["entries"][0]["correct"] is True
        other.call("boss", "DELETE", "/conversations/case")
        assert other.audit("--summary", "--caller", "EAST", "--search", "sum(")[0]["queries"] >= 1


async def test_a_newer_store_is_refused_untouched(url):
    with closing(Store(url)) as store:
        await store.write(beat)
    run_sql(url, "UPDATE askserve_store_version SET version_num = '9999'")
    with closing(Store(url)) as store, pytest.raises(StoreUnavailableError) as refusal:
        await store.write(beat)
    assert "newer release" in refusal.value.__notes__[0]
    assert run_sql(url, "SELECT SUM(value) FROM askserve_store_counters") == [(1,)]


async def test_it_cannot_be_asked(url):
    with pytest.raises(ConfigurationError, match="is the store"):
        Services(Settings(store_url=url, database_url=url)).databases  # noqa: B018
    with closing(Store(url)) as store, closing(Database(url)) as database:
        await store.write(beat)
        assert (await database.catalog()).tables == ()
        with pytest.raises(QueryError):
            await database.query("SELECT * FROM askserve_store_turns")


def test_questions_are_answered_while_it_is_down_unless_the_audit_is_required(
    scripted, tmp_path, postgres_server, postgres_url
):
    strict = Team(scripted, tmp_path, postgres_url, ASKSERVE_AUDIT_REQUIRED="true")
    query = "boss", "POST", "/sql/invoke", {"input": {"sql": "SELECT 77"}}
    with Team(scripted, tmp_path, postgres_url) as team, strict:
        team.ask("boss", "Before", conversation="c")
        strict.call(*query)
        wait_until(
            lambda: run_sql(
                postgres_url,
                "SELECT 1 FROM askserve_store_audit WHERE sql = 'SELECT 77' AND outcome = 'ok'",
            )
        )
        failing = {"input": {"sql": "SELECT json(buyer) FROM orders"}}
        strict.call("east", "POST", "/sql/invoke", failing, status=422)
        outcomes = "SELECT outcome FROM askserve_store_audit WHERE caller = 'east'"
        wait_until(lambda: run_sql(postgres_url, outcomes) == [("sql_failed",)])
        with postgres_server.stopped():
            result = team.ask("boss", "During", conversation="c")
            assert result["rows"] and "turn" not in result
            assert "not saved" in result["warnings"][0]
            assert team.ask("boss", "Unsaved")["warnings"] == []
            assert (
                team.call("boss", "GET", "/conversations", status=503)["code"]
                == "store_unavailable"
            )
            assert strict.call(*query, status=503)["code"] == "audit_unavailable"
            assert team.call("boss", "GET", "/readyz", status=503)["code"] == "store_unavailable"
        assert "turn" in team.ask("boss", "After", conversation="c")
        strict.call(*query)
        assert {"During", "Unsaved"} <= {record["question"] for record in team.audit(count=7)}


async def test_a_full_store_fails_cleanly(tmp_path):
    def overfill(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        connection.exec_driver_sql(
            "INSERT INTO askserve_store_counters VALUES (hex(randomblob(99999)), 0)"
        )

    with closing(Store(f"sqlite:///{tmp_path}/s")) as store:
        with pytest.raises(StoreUnavailableError) as failure:
            await store.write(overfill)
        assert "full" in failure.value.__notes__[0]


async def test_a_write_that_was_given_up_does_not_happen_later(tmp_path, monkeypatch):
    url, given_up = f"sqlite:///{tmp_path}/s", threading.Event()

    def slow(connection):
        beat(connection)
        given_up.wait(30)

    with closing(Store(url)) as store:
        await store.write(beat)
        with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError):
            patch.setattr("app.store.connection.SECONDS", 0.2)
            await store.write(slow)
        given_up.set()
        await store.write(beat)
    assert run_sql(url, "SELECT SUM(value) FROM askserve_store_counters") == [(2,)]


def test_a_silent_mysql_does_not_hold_a_thread_for_ever(mariadb_url, monkeypatch):
    monkeypatch.setattr("chains.database.engines.mysql.connecting.SILENT_SECONDS", 0.5)
    with closing(Store(mariadb_url)) as store, pytest.raises(StoreUnavailableError) as failure:
        store.run(lambda connection: connection.exec_driver_sql("DO SLEEP(5)"), writes=False)
    assert "timed out" in failure.value.__notes__[0]


@pytest.mark.skipif(sys.platform != "linux", reason="The data folder is found by XDG_DATA_HOME.")
def test_the_default_is_a_private_file(scripted, tmp_path):
    done = run_cli("doctor", model=scripted, XDG_DATA_HOME=tmp_path, ASKSERVE_STORE_URL="")
    assert "can be written" in done.stdout
    for path in (tmp_path / "askserve", tmp_path / "askserve" / "store.sqlite"):
        assert path.stat().st_mode & 0o077 == 0


@pytest.fixture
def first_store(tmp_path):
    """As version 0001 wrote it. Every later release must open it whole."""
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as connection:
        connection.executescript(Path(__file__).with_name("store-0001.sql").read_text("utf-8"))
    return f"sqlite:///{tmp_path}/store.sqlite"


def test_a_store_of_the_first_version_opens_whole(first_store, scripted, tmp_path):
    with Team(scripted, tmp_path) as team:
        [turn] = team.call("east", "GET", "/conversations/周报")["turns"]
        assert (turn["question"], turn["rows"], turn["answer"]) == ("总金额？", [[10]], "10。")
        assert (turn["edit"]["rows"], turn["chart"]) == ([["Lotus Tea"]], {"kind": "bar"})
        assert team.call("boss", "GET", f"/shared/{turn['shares'][0]}")["rows"] == [
            ["Lotus Tea"],
            ["Zebra Mining"],
        ]
        assert team.call("east", "GET", f"/pins/{turn['pins'][0]}")["rows"] == [["Lotus Tea"]]
        assert team.call("boss", "GET", "/databases/shop/review")["entries"][0]["comment"] == "好"
        assert team.ask("boss", "Total", None, mode="rows")["verified"]
        assert team.audit()[0]["question"] == "总金额？"


@pytest.mark.parametrize(
    ("setting", "left"), [("retention_days", "audit"), ("audit_retention_days", "turns")]
)
async def test_what_is_past_its_time_is_deleted(first_store, setting, left):
    old = (
        "UPDATE askserve_store_conversations SET updated = 1",
        "UPDATE askserve_store_audit SET time = 1",
    )
    run_sql(first_store, *old)

    def filled():
        return [
            t
            for t in ("audit", "turns")
            if run_sql(first_store, f"SELECT 1 FROM askserve_store_{t}")
        ]

    with closing(Services(Settings(store_url=first_store, **{setting: 30}))) as services:
        assert services.store
        services.maintenance.start()
        await eventually(lambda: filled() == [left])


async def test_a_store_too_full_for_the_audit_is_still_pruned(first_store):
    run_sql(
        first_store,
        "UPDATE askserve_store_conversations SET updated = 1",
        "CREATE TRIGGER no_room BEFORE INSERT ON askserve_store_audit "
        "BEGIN SELECT RAISE(FAIL, 'full'); END",
    )
    with closing(Services(Settings(store_url=first_store, retention_days=30))) as services:
        services.auditor.refused("shop", "SELECT 1", "forbidden")
        await eventually(lambda: not run_sql(first_store, "SELECT 1 FROM askserve_store_turns"))
