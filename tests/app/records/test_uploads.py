"""An upload is its owner's alone, on every replica, until it is deleted or expires."""

import asyncio
import io
import os
import socket
from contextlib import closing
from datetime import date
from decimal import Decimal

import pytest
import sqlalchemy as sa

from app.records.uploads.lifecycle import Received
from app.settings import load_settings
from app.store import tables
from app.store.uploads import PART_BYTES
from app.wiring import Services
from askserve_client import AskServe, NotFoundError
from chains.caller import UNCONFINED, acting_as
from chains.errors import UnknownDatabaseError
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


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return tmp_path_factory.mktemp("uploads")


@pytest.fixture(scope="module")
def host(scripted_server, place):
    store = f"sqlite:///{place}/store.sqlite"
    with Service(
        scripted_server, toml=SETTINGS, ASKSERVE_STORE_URL=store, XDG_CACHE_HOME=place / "cache"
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
        yield call(host, "bob", "DELETE", f"/uploads/{name}")

    for theirs, absent in zip(attempts(name), attempts(never), strict=True):
        assert theirs.status_code == absent.status_code in (404, 422)
        assert theirs.text.replace(name, never) == absent.text
    assert call(host, "bob", "GET", "/uploads").json()["uploads"] == []
    assert ann.get_upload(name)["id"] == name


@pytest.mark.parametrize("key", ["guest", "confined"])
def test_who_may_not_upload(host, ann, key):
    for method, options in (("POST", {"files": {"file": ("a.csv", SALES)}}), ("GET", {})):
        reply = call(host, key, method, "/uploads", **options)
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


@pytest.mark.parametrize(("length", "status"), [(10**10, b"413"), (1000, b"408")])
def test_a_body_that_is_too_large_or_stalls_is_not_waited_for(host, length, status):
    with socket.create_connection(("127.0.0.1", host.port), timeout=30) as connection:
        connection.sendall(
            b"POST /uploads HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ann\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: %d\r\n\r\n" % length
        )
        assert connection.recv(100).split()[1] == status


def test_a_person_has_only_so_many(host, ann):
    for _ in range(3):
        ann.upload(("a.csv", SALES))
    reply = call(host, "ann", "POST", "/uploads", files={"file": ("a.csv", SALES)})
    assert (reply.json()["code"], len(ann.list_uploads())) == ("too_many_uploads", 3)


@pytest.mark.parametrize("engine", ["sqlite", "mariadb_url", "postgres_url"])
async def test_replicas_share_it_until_it_is_deleted_or_expires(
    engine, request, tmp_path, monkeypatch
):
    url = f"sqlite:///{tmp_path}/store" if engine == "sqlite" else request.getfixturevalue(engine)
    long_cells = [os.urandom(500).hex() for _ in range(PART_BYTES // 1000 + 1)]
    files = {"long.csv": "\n".join(["text", *long_cells]).encode(), "销售.csv": SALES}

    def replica(name):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / name))
        services = Services(load_settings(store_url=url))
        assert services.databases
        return closing(services)

    async def upload(services, files):
        received = {name: Received(io.BytesIO(data), len(data)) for name, data in files.items()}
        return await services.uploads.add(received)

    def is_all_gone(store):
        counts = [
            store.run(
                lambda c, t=t: c.scalar(sa.select(sa.func.count()).select_from(t)), writes=False
            )
            for t in (tables.uploads, tables.upload_parts)
        ]
        return counts == [0, 0] and not list(tmp_path.rglob("upload-*"))

    with replica("one") as one, replica("two") as two, acting_as(UNCONFINED):
        deleted, expiring = await upload(one, files), await upload(one, {"销售.csv": SALES})
        both = f"SELECT ({SUM}), count(*), max(text) FROM long"
        assert (await two.databases.get(deleted).query(both)).rows == [
            ["0.3", len(long_cells), max(long_cells)]
        ]
        assert await one.uploads.delete(deleted)
        with pytest.raises(UnknownDatabaseError):
            await two.databases.get(deleted).query(SUM)

        assert (await one.databases.get(expiring).query(SUM)).rows == [["0.3"]]
        in_a_week = tables.now() + 7 * 86_400_000
        monkeypatch.setattr("app.store.uploads.now", lambda: in_a_week)
        with pytest.raises(UnknownDatabaseError, match="expired"):
            await one.databases.get(expiring).query(SUM)
        for each in (one, two):
            each.uploads._sweep_at = 0
            each.maintenance.start()
        await asyncio.to_thread(wait_until, lambda: is_all_gone(one.store))
