"""An upload is its owner's alone, on every replica, until it is deleted or expires."""

import asyncio
import io
import os
import socket
import threading
from contextlib import closing
from contextvars import copy_context
from datetime import date
from decimal import Decimal

import pytest
import sqlalchemy as sa

from app.records.uploads.stored_files import Received, StoredFiles
from app.settings import load_settings
from app.store import tables
from app.store.uploads import PART_BYTES
from app.wiring import Services
from askserve_client import AskServe, NotFoundError
from chains.caller import UNCONFINED, acting_as
from chains.database.execution.query import Execution
from chains.errors import AmbiguousFileError, UnknownDatabaseError
from chains.runtime.lanes import Lane
from tests.support.quick_reader import SERVE
from tests.support.scripted_model import run_sql
from tests.support.service import Service
from tests.support.spreadsheets import workbook
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

SETTINGS = """
max_uploads = 3
max_upload_bytes = 1048576
client_timeout = 3
[roles.staff]
databases = ["sample"]
[roles.guest]
uploads = false
[keys]
ann = { key = "ann", role = "staff" }
bob = { key = "bob" }
guest = { key = "guest", role = "guest" }
confined = { key = "confined", databases = ["sample"] }
"""
SALES = "客户,日期,金额\n1,2026年1月5日,¥0.1\n1,2026/1/6,0.2\n合计,,0.3\n".encode()
SUM = "SELECT sum(金额) FROM 销售"
DAYS = b"day,n\n" + b"".join(b"01/%02d/2026,%d\n" % (n, n) for n in range(2, 9))
DAY_FIRST = {"date_order": "day_first"}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return tmp_path_factory.mktemp("uploads")


@pytest.fixture(scope="module")
def host(scripted_server, place):
    store = f"sqlite:///{place}/store.sqlite"
    with Service(
        scripted_server,
        command=SERVE,
        toml=SETTINGS,
        ASKSERVE_STORE_URL=store,
        XDG_CACHE_HOME=place / "cache",
    ) as service:
        yield service


@pytest.fixture
def ann(host):
    with AskServe(host.url, api_key="ann", trust_env=False) as client:
        yield client
        for each in client.list_uploads():
            client.delete_upload(each["id"])


def call(host, key, method, path, **options):
    return host.http.request(method, path, headers={"Authorization": f"Bearer {key}"}, **options)


def test_files_are_shown_asked_and_deleted(host, ann, scripted, place, tmp_path):
    (book := tmp_path / "people.xlsx").write_bytes(
        workbook({"客户": [["id", "名称"], [1, "华联"]]})
    )
    upload = ann.upload(("C:\\报表\\销售.csv", SALES), book)
    people, sales = upload["tables"]
    assert (people["file"], people["sheet"], people["row_count"]) == ("people.xlsx", "客户", 1)
    assert sales["rows"][0] == [1, date(2026, 1, 5), Decimal("0.1")]
    assert '"合计" (A4)' in sales["notes"][0]
    assert ann.get_upload(upload["id"]) == upload
    assert [each["files"][0]["name"] for each in ann.list_uploads()] == ["销售.csv"]

    scripted.say(
        run_sql("SELECT 名称, sum(金额) FROM 销售 JOIN 客户 ON 客户 = id GROUP BY 1"), "好。"
    )
    asked = {"question": "各客户多少？", "database": upload["id"], "conversation": "files"}
    result = ann.sql_agent.invoke(asked)
    assert result["rows"] == [["华联", Decimal("0.3")]]
    assert "totals are left out" in result["warnings"][0]
    assert ann.open_pin(ann.pin(result["turn"]))["rows"] == result["rows"]
    for action in ("share", "feedback"):
        body = {"correct": True} if action == "feedback" else {}
        refused = call(host, "ann", "POST", f"/turns/{result['turn']}/{action}", json=body)
        assert refused.json()["code"] == "upload_is_private"
    assert upload["id"] not in call(host, "bob", "GET", "/metrics").text

    ann.delete_upload(upload["id"])
    with pytest.raises(NotFoundError):
        ann.get_upload(upload["id"])
    assert not [each for each in (place / "cache").rglob("*") if upload["id"] in str(each)]
    assert not [each for each in place.glob("store*") if SALES in each.read_bytes()]


def test_to_anyone_else_it_is_as_absent_as_one_that_never_was(host, ann):
    name, never = ann.upload(("销售.csv", SALES))["id"], "upload-" + "0" * 24
    assert ann.sql.invoke({"sql": SUM, "database": name})["rows"] == [[Decimal("0.3")]]

    def attempts(name):
        inputs = {
            "/sql": {"sql": SUM},
            "/sql-agent": {"question": "Sum?"},
            "/tools/sql_execute": {"sql": SUM},
        }
        for route, given in inputs.items():
            body = {"input": {**given, "database": name}}
            yield call(host, "bob", "POST", f"{route}/invoke", json=body)
        for path in ("/uploads/{}", "/databases/{}", "/databases/{}/verified"):
            yield call(host, "bob", "GET", path.format(name))
        yield call(host, "bob", "PATCH", f"/uploads/{name}", json={"name": "Mine"})
        yield call(host, "bob", "PATCH", f"/uploads/{name}", json={"reading": DAY_FIRST})
        yield call(host, "bob", "POST", f"/uploads/{name}/files", files={"file": ("b.csv", SALES)})
        yield call(host, "bob", "DELETE", f"/uploads/{name}")

    for theirs, absent in zip(attempts(name), attempts(never), strict=True):
        assert theirs.status_code == absent.status_code in (404, 422)
        assert theirs.text.replace(name, never) == absent.text
    assert call(host, "bob", "GET", "/uploads").json()["uploads"] == []
    assert ann.get_upload(name)["id"] == name


@pytest.mark.parametrize("key", ["guest", "confined"])
def test_who_may_not_upload(host, ann, key):
    one, form = "/uploads/upload-" + "0" * 24, {"files": {"file": ("a.csv", SALES)}}
    for method, path, options in (
        ("POST", "/uploads", form),
        ("GET", "/uploads", {}),
        ("PATCH", one, {"json": {"name": "Mine"}}),
        ("POST", f"{one}/files", form),
    ):
        reply = call(host, key, method, path, **options)
        assert (reply.status_code, reply.json()["code"]) == (403, "uploads_denied")
    assert (call(host, key, "GET", "/me").json()["uploads"], ann.me()["uploads"]) == (False, True)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"files": {"file": ("a.xlsx", b"PK\x03\x04 broken")}}, 422, "a.xlsx is damaged"),
        ({"files": {"file": ("a.pdf", b"%PDF")}}, 422, "Save it as one of .csv"),
        ({"files": [("file", ("a.csv", SALES))] * 2}, 422, "Two files are named"),
        ({"files": [("file", (f"{n}.csv", SALES)) for n in range(21)]}, 422, "1 to 20 files"),
        ({"files": {"file": ("a.csv", b"x" * (2**20 + 1))}}, 413, "limit of 1 MB"),
        ({"content": SALES}, 422, "multipart/form-data"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_nothing(host, ann, options, status, cause):
    reply = call(host, "ann", "POST", "/uploads", **options)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert ann.list_uploads() == []


def test_it_is_corrected_added_to_and_renamed(ann):
    upload = ann.upload(("a.xlsx", workbook({"Sheet1": [["n"], [1]]})), ("days.csv", DAYS))
    name, days = upload["id"], upload["tables"][1]
    assert (upload["name"], upload["reading"]) == ("a.xlsx, days.csv", {})
    assert [[row[1] for row in days[each]] for each in ("rows", "last_rows")] == [
        [2, 3, 4, 5, 6],
        [4, 5, 6, 7, 8],
    ]
    last = {"number": 8, "cells": ["01/08/2026", "8"], "role": "data"}
    assert last.items() <= days["shown"][-1].items()

    choice = next(each for each in days["doubts"][0]["choices"] if "Day" in each["label"])
    changed = ann.change_upload(name, reading=choice["reading"], name=" Q1 ")
    assert (changed["name"], changed["reading"]) == ("Q1", choice["reading"])
    assert changed["tables"][1]["last_rows"][-1] == [date(2026, 8, 1), 8]
    assert changed["tables"][1]["doubts"] == []

    added = ann.add_to_upload(name, ("b.xlsx", workbook({"Sheet1": [["n"], [2]]})))
    assert added == ann.get_upload(name)
    assert added["files"][-1].keys() == {"name", "bytes"}
    sql = "SELECT max(day), max(Sheet1.n), max(b.n) FROM days, Sheet1, b"
    assert ann.sql.invoke({"sql": sql, "database": name})["rows"] == [[date(2026, 8, 1), 1, 2]]
    assert ann.list_uploads()[0]["name"] == "Q1"

    undone = ann.change_upload(name, reading={"tables": {"days.csv": None}}, name="")
    assert (undone["name"], undone["reading"]) == ("a.xlsx, days.csv, b.xlsx", {})
    assert [each["name"] for each in undone["tables"]] == [each["name"] for each in added["tables"]]
    assert [len(each["doubts"]) for each in undone["tables"] if each["name"] == "days"] == [1]


def test_a_choice_of_row_outlasts_its_label_and_the_latest_holds(ann):
    upload = ann.upload(("a.csv", "name,n\nÅsa,1\nÖrn,5\nBo,9\n".encode("cp1252")))

    def numbers(chosen):
        (table,) = ann.change_upload(upload["id"], reading={"tables": {"a.csv": chosen}})["tables"]
        return [row[1] for row in table["rows"]]

    assert numbers({"encoding": "cp1252", "rows": {"3:Örn": "leave_out"}}) == [1, 9]
    assert numbers({"encoding": "cp1251"}) == [1, 9]
    assert numbers({"rows": {"3": "keep"}}) == [1, 5, 9]
    assert ann.get_upload(upload["id"])["reading"]["tables"]["a.csv"]["rows"] == {"3": "keep"}


def test_a_change_that_is_refused_leaves_it_as_it_was(host, ann):
    upload = ann.upload(("days.csv", DAYS), ("broken.xlsx", b"PK\x03\x04"))
    path = f"/uploads/{upload['id']}"
    for chosen, cause in (
        ({"other.csv": DAY_FIRST}, "no table has the source 'other.csv'"),
        ({"days.csv": {"columns": {"when": DAY_FIRST}}}, "no column 'when'"),
        ({"days.csv": {"rows": {"9": "leave_out"}}}, "no row 9"),
        ({"days.csv": {"rows": {"1": "keep"}}}, "no row 1"),
        ({"days.csv": {"rows": {"2:Total": "leave_out"}}}, "no row 2:Total"),
        ({"days.csv": {"heading_row": 9}}, "Row 9 is chosen for the headings"),
        ({"days.csv": {"heading_row": "one"}}, "heading_row"),
    ):
        body = {"name": "Other", "reading": {"tables": chosen}}
        reply = call(host, "ann", "PATCH", path, json=body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
    for files, status, cause in (
        ({"good.csv": SALES, "bad.xlsx": b"PK\x03\x04"}, 422, "bad.xlsx is damaged"),
        ({"days.csv": SALES}, 422, "Two files are named days.csv"),
        ({f"{n}.csv": SALES for n in range(19)}, 413, "at most 20 files"),
        ({"a.csv": b"x" * (2**20 - 10)}, 413, "limit of 1 MB"),
        ({"wide.csv": b"n," * 2001 + b"n\n" + b"1," * 2001 + b"1"}, 413, "2,002 columns"),
    ):
        form = [("file", each) for each in files.items()]
        reply = call(host, "ann", "POST", f"{path}/files", files=form)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert ann.get_upload(upload["id"]) == upload
    [left_out] = ann.change_upload(upload["id"], reading=DAY_FIRST)["warnings"]
    assert "broken.xlsx is damaged" in left_out


@pytest.mark.parametrize(
    ("path", "length", "status"),
    [(b"", 10**10, b"413"), (b"/upload-1/files", 10**10, b"413"), (b"", 1000, b"408")],
)
def test_a_body_that_is_too_large_or_stalls_is_not_waited_for(host, path, length, status):
    with socket.create_connection(("127.0.0.1", host.port), timeout=30) as connection:
        connection.sendall(
            b"POST /uploads%b HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ann\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: %d\r\n\r\n"
            % (path, length)
        )
        assert connection.recv(100).split()[1] == status


def test_a_person_has_only_so_many(host, ann):
    for _ in range(3):
        ann.upload(("a.csv", SALES))
    reply = call(host, "ann", "POST", "/uploads", files={"file": ("a.csv", SALES)})
    assert (reply.json()["code"], len(ann.list_uploads())) == ("too_many_uploads", 3)


@pytest.fixture
def replica(tmp_path, monkeypatch, quick_reader):
    def start(folder, url=f"sqlite:///{tmp_path}/store"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / folder))
        services = Services(load_settings(store_url=url))
        assert services.databases
        return closing(services)

    return start


def received(files):
    return {name: Received(io.BytesIO(data), len(data)) for name, data in files.items()}


def overtake(monkeypatch, owner, method, change):
    """The next call of that method waits for a change, which is made on a thread of its own."""
    original, context = getattr(owner, method), copy_context()

    def late(*arguments, **options):
        monkeypatch.setattr(owner, method, original)
        thread = threading.Thread(target=context.run, args=[asyncio.run, change])
        thread.start()
        thread.join()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, method, late)


async def test_a_query_that_a_change_overtakes_has_one_reading(replica, monkeypatch):
    # Workers on one machine share their cache folder.
    with replica("both") as one, replica("both") as two, acting_as(UNCONFINED):
        name = await one.uploads.add(received({"days.csv": DAYS}))
        await one.uploads.change(name, DAY_FIRST, {})
        undo = two.uploads.change(name, {"date_order": None}, {})
        overtake(monkeypatch, Execution, "_admit", undo)
        with pytest.raises(AmbiguousFileError):
            await one.databases.get(name).query("SELECT max(day) FROM days")


@pytest.mark.parametrize("engine", ["sqlite", "mariadb_url", "postgres_url"])
async def test_replicas_share_it_until_it_is_deleted_or_expires(
    engine, request, tmp_path, monkeypatch, replica
):
    url = f"sqlite:///{tmp_path}/store" if engine == "sqlite" else request.getfixturevalue(engine)
    long_cells = [os.urandom(500).hex() for _ in range(PART_BYTES // 1000 + 1)]
    files = {"long.csv": "\n".join(["text", *long_cells]).encode(), "销售.csv": SALES}

    def is_all_gone(store):
        counts = [
            store.run(
                lambda c, t=t: c.scalar(sa.select(sa.func.count()).select_from(t)), writes=False
            )
            for t in (tables.uploads, tables.upload_parts)
        ]
        return counts == [0, 0] and not list(tmp_path.rglob("upload-*"))

    with replica("one", url) as one, replica("two", url) as two, acting_as(UNCONFINED):
        expiring = await one.uploads.add(received(files))
        deleted = await one.uploads.add(received({"销售.csv": SALES}))
        both = f"SELECT ({SUM}), count(*), max(text) FROM long"
        assert (await two.databases.get(expiring).query(both)).rows == [
            ["0.3", len(long_cells), max(long_cells)]
        ]

        # Each replica adds a file, and the first to have read its own is the second to store it.
        monkeypatch.setattr("app.records.uploads.stored_files._readers", Lane(threads=2, each=2))
        rival = two.uploads.change(deleted, DAY_FIRST, received({"b.csv": b"n\n2"}))
        overtake(monkeypatch, StoredFiles, "_store_parts", rival)
        await one.uploads.change(deleted, {}, received({"days.csv": DAYS}))
        every = f"SELECT ({SUM}), max(day), max(b.n) FROM days, b"
        for each in (one, two):
            rows = (await each.databases.get(deleted).query(every)).rows
            assert rows == [["0.3", "2026-08-01", 2]]

        assert await one.uploads.delete(deleted)
        with pytest.raises(UnknownDatabaseError):
            await two.databases.get(deleted).query(SUM)

        assert (await two.databases.get(expiring).query(SUM)).rows == [["0.3"]]
        in_a_week = tables.now() + 7 * 86_400_000
        monkeypatch.setattr("app.store.uploads.now", lambda: in_a_week)
        with pytest.raises(UnknownDatabaseError, match="expired"):
            await two.databases.get(expiring).query(SUM)
        for each in (one, two):
            each.uploads._sweep_at = 0
            each.maintenance.start()
        await asyncio.to_thread(wait_until, lambda: is_all_gone(one.store))
