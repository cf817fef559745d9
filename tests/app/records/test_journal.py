"""No audit record is lost or doubled, and no rows are given without one."""

import json
import shutil
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from app.records.auditing import Auditor, AuditUnavailableError, _record, holding_replies
from app.records.journal import Journal
from app.store import audit
from app.store.connection import Store, StoreUnavailableError
from chains.database import Database
from tests.app.store.writing import beat
from tests.support.database_servers import run_sql

KILLED = """import json, os, sys, pathlib
from app.records.journal import Journal
journal = Journal(pathlib.Path(sys.argv[1]))
journal.append(json.loads(sys.argv[2]), sync=True)
print(flush=True)
input()"""


@pytest.fixture
def store(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/store.sqlite")) as store:
        store.run(beat, writes=True)
        yield store


@pytest.fixture
def auditor(store):
    auditor = Auditor(store, lambda: None, is_required=False)
    yield auditor
    with suppress(StoreUnavailableError):
        auditor.writer.close(30)


@pytest.fixture
def database(auditor, tmp_path):
    run_sql(url := f"sqlite:///{tmp_path}/shop.db", "CREATE TABLE t (a INT)")
    hooks = {"on_query": auditor.after_query, "before_query": auditor.before_query}
    with closing(Database(url, **hooks)) as database:
        yield database


def stored(store):
    query = "SELECT sql, outcome, input_tokens FROM askserve_store_audit ORDER BY number"
    return run_sql(store.safe_url, query)


def journalled(store):
    files = sorted((store.local_folder / "audit").glob("*.open"))
    return [json.loads(line)["outcome"] for each in files for line in each.read_text().splitlines()]


def break_store(store):
    refusal = "SELECT RAISE(FAIL, 'down')"
    trigger = f"CREATE TRIGGER down BEFORE INSERT ON askserve_store_audit BEGIN {refusal}; END"
    run_sql(store.safe_url, trigger)


def break_journal(store):
    shutil.rmtree(store.local_folder / "audit", ignore_errors=True)
    (store.local_folder / "audit").touch()


async def test_a_record_is_on_disk_before_its_reply_and_outlasts_an_outage(
    store, auditor, database
):
    break_store(store)
    await database.query("SELECT 1")
    assert journalled(store) == ["started", "ok"]
    with holding_replies() as until_recorded:
        auditor.refused("shop", "SELECT 2", "forbidden")
        await until_recorded()
    assert journalled(store)[2:] == ["forbidden"]
    with pytest.raises(StoreUnavailableError):
        auditor.writer.close(30)
    run_sql(store.safe_url, "DROP TRIGGER down")
    Auditor(store, lambda: None, is_required=False).writer.deliver(30)
    assert stored(store) == [("SELECT 1", "ok", 0), ("SELECT 2", "forbidden", 0)]


async def test_the_store_stands_in_for_the_journal_and_with_neither_nothing_runs(
    store, auditor, database
):
    break_journal(store)
    await database.query("SELECT 1")
    assert stored(store) == [("SELECT 1", "ok", 0)]
    break_store(store)
    with pytest.raises(AuditUnavailableError):
        await database.query("SELECT no_such_column")
    run_sql(store.safe_url, "DROP TRIGGER down")
    auditor.writer.close(30)
    assert stored(store)[1:] == [("SELECT no_such_column", "audit_unavailable", 0)]


async def test_rows_are_withheld_if_their_record_cannot_be_written(store, auditor, database):
    def break_both(whole):
        with suppress(StoreUnavailableError):
            break_store(store)
            auditor.writer.close(30)
        break_journal(store)
        return "rows"

    with pytest.raises(AuditUnavailableError):
        await database.view().export("SELECT 1", break_both)


def test_what_a_killed_process_left_arrives_once_and_a_live_ones_file_is_left_alone(store, auditor):
    folder, record = store.local_folder / "audit", _record("shop", "SELECT 1", audit.STARTED)
    versions = [record, {**record, "outcome": "ok"}, {**record, "outcome": "ok", "input_tokens": 7}]
    command = [sys.executable, "-c", KILLED, folder, json.dumps(versions)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        auditor.writer.deliver(30)
        assert stored(store) == []
        process.kill()
    with (folder / "0.open").open("a") as file:
        file.write('{"id": "cut sho')
    auditor.writer.deliver(30)
    assert stored(store) == [("SELECT 1", "ok", 7)]

    # As after a crash between the store's commit and the file's deletion.
    for version in versions[:2]:
        with closing(Journal(folder)) as again:
            again.append([version], sync=False)
        auditor.writer.deliver(30)
        assert stored(store) == [("SELECT 1", "ok", 7)]
    assert {each.suffix for each in folder.iterdir()} == {".lock"}
