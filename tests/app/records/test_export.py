"""`POST /export`, the client and the command."""

import json
import socket
from contextlib import ExitStack
from datetime import datetime, timedelta

import pytest

import askserve_client
from app.http.routes.export import MAX_FOR_A_CALLER
from askserve_client import AskServe
from tests.database.helpers import product
from tests.database.relay import Relay
from tests.export.files import read_csv, read_workbook
from tests.support.scripted_model import run_sql
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

BUYERS = "SELECT buyer FROM orders ORDER BY id"
MANY = product("d0.n", 4)
LARGE = product("hex(zeroblob(1000))", 4)


def post(team, key, sql, **fields):
    headers = {"Authorization": f"Bearer {key}"}
    return team.http.post("/export", json={"sql": sql, **fields}, headers=headers)


def test_it_is_the_whole_result_with_its_length(team):
    reply = post(team, "boss", f"```sql\n{MANY}\n```")
    assert len(read_csv(reply.content)) - 1 == int(reply.headers["X-Row-Count"]) == 10_000
    assert int(reply.headers["Content-Length"]) == len(reply.content)
    assert reply.headers["Content-Disposition"] == 'attachment; filename="result.csv"'
    assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"


def test_a_workbook_has_the_callers_rows_and_its_origin_and_is_on_record(team):
    reply = post(team, "east", BUYERS, format=" XLSX", question="=谁买了？", language="zh")
    sheets = read_workbook(reply.content)
    facts = dict(sheets["查询"])
    assert abs(facts.pop("时间") - datetime.now()) < timedelta(days=1)
    assert sheets["结果"] == [["buyer"], ["Lotus Tea"]]
    assert "你的角色可见" in facts.pop("说明")
    assert facts == {"问题": "=谁买了？", "SQL": BUYERS, "数据库": "shop", "行数": 1}
    [record] = team.audit("--search", "谁买了", "--outcome", "ok")
    told = [record[name] for name in ("caller", "route", "sql", "rows", "outcome")]
    assert told == ["east", "/export", BUYERS, 1, "ok"]


@pytest.mark.parametrize(
    ("key", "sql", "fields", "status", "code"),
    [
        ("nobody", BUYERS, {}, 401, "unauthenticated"),
        ("asker", BUYERS, {}, 403, "forbidden"),
        ("east", "SELECT * FROM territories", {}, 422, "sql_refused"),
        ("boss", BUYERS, {"database": "other"}, 422, "unknown_database"),
        ("boss", BUYERS, {"format": "pdf"}, 422, "invalid_input"),
        ("boss", "SELECT hex(zeroblob(20000))", {"format": "xlsx"}, 413, "too_large"),
    ],
)
def test_a_failure_has_a_status_and_no_file(team, key, sql, fields, status, code):
    reply = post(team, key, sql, **fields)
    assert (reply.status_code, reply.json()["code"]) == (status, code)
    assert "Content-Disposition" not in reply.headers


def test_me_says_who_may_export(team):
    assert "/export" in team.call("east", "GET", "/me")["routes"]
    assert "/export" not in team.call("asker", "GET", "/me")["routes"]


def test_unread_downloads_are_bounded_and_hold_up_nobody_else(team):
    body = json.dumps({"sql": LARGE})
    head = "POST /export HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer boss\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    with ExitStack() as stack:
        for _ in range(MAX_FOR_A_CALLER):
            reader = stack.enter_context(socket.create_connection(("127.0.0.1", team.port), 60))
            reader.sendall((head + body).encode())
            assert reader.recv(12) == b"HTTP/1.1 200"
        assert post(team, "boss", BUYERS).json()["code"] == "overloaded"
        assert post(team, "east", BUYERS).is_success
    wait_until(lambda: post(team, "boss", BUYERS).is_success)
    assert "Traceback" not in team.log()


async def test_the_client_writes_a_file_only_when_it_is_whole(team, tmp_path):
    file, client = tmp_path / "结果.CSV", AskServe(team.url, api_key="boss")
    with pytest.warns(match="No condition relates"):
        assert client.export(MANY, file) == 10_000
    assert await client.aexport(BUYERS, tmp_path / "a.xlsx", question="Who?") == 2
    assert read_workbook((tmp_path / "a.xlsx").read_bytes())["Query"][0] == ["Question", "Who?"]
    with pytest.raises(askserve_client.QueryRefusedError):
        client.export("DROP TABLE orders", file)
    with pytest.raises(ValueError, match="must end in"):
        client.export(MANY, tmp_path / "a.pdf")

    def broken(data, number):
        if number == 5:
            relay.__exit__()
        return data

    with (
        Relay(team.url, to_client=broken) as relay,
        pytest.raises(askserve_client.ConnectionFailedError, match="incomplete"),
    ):
        AskServe(relay.url, api_key="boss").export(LARGE, file)
    assert len(read_csv(file.read_bytes())) == 10_001
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.xlsx", "结果.CSV"]


def test_the_command_writes_every_permitted_row(team, scripted, tmp_path):
    sql = f"{MANY}, orders"
    scripted.say(run_sql(sql), run_sql(sql))
    done = team.command("ask", "Everything?", "--as", "east", "--output", tmp_path / "a.xlsx")
    sheets = read_workbook((tmp_path / "a.xlsx").read_bytes())
    assert (len(sheets["Result"]), sheets["Query"][0][1]) == (10_001, "Everything?")
    assert "10,000" in done.stderr and "your role" in done.stderr and "first" not in done.stderr
    records = team.audit("--search", "Everything?", count=2)
    assert (records[-1]["route"], records[-1]["rows"]) == ("ask --output", 10_000)


@pytest.mark.parametrize(
    ("name", "cause"), [("a.pdf", "ends in .csv or .xlsx"), ("absent/a.csv", "cannot be written")]
)
def test_a_wrong_output_costs_no_model_call(team, scripted, tmp_path, name, cause):
    done = team.command("ask", "All?", "--output", tmp_path / name)
    assert (done.returncode, cause in done.stderr, scripted.requests) == (1, True, [])
