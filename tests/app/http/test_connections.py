"""Callers who go quiet are cut off, and those who are only slow are not."""

import http.client
import json
import socket
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

from tests.support.scripted_model import Say
from tests.support.service import Service
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

TIMEOUT = 2
LARGE = {
    "sql": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8) "
    "SELECT hex(zeroblob(500000)) FROM n"
}
SENTENCE = {"text": "今天天气真冷", "language": "英语"}
UVICORN = [sys.executable, "-m", "uvicorn", "app.server:app"]
KEYS = "a-key,b-key,c-key,d-key,e-key,f-key"


@pytest.fixture(scope="module")
def service(scripted_server):
    with Service(scripted_server, ASKSERVE_CLIENT_TIMEOUT=TIMEOUT) as running:
        yield running


def connect(service, data=b""):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
    connection.settimeout(60)
    connection.connect(("127.0.0.1", service.port))
    connection.sendall(data)
    return connection


def request(path, input, key=""):
    body = json.dumps({"input": input, "inputs": [input]})
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    return f"{head}Authorization: Bearer {key}\r\n\r\n{body}".encode()


def held(service, connections):
    """How many of them a process of the service has open."""
    ports = {connection.getsockname()[1] for connection in connections}
    first = psutil.Process(service.process.pid)
    sockets = [each for one in [first, *first.children()] for each in one.net_connections()]
    return sum(each.raddr.port in ports for each in sockets if each.raddr)


def reply_on(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"arguments": ["--workers", "2"]},
        {"command": [*UVICORN, "--http", "app.http.connections:Connection"]},
    ],
    ids=["serve", "workers", "uvicorn"],
)
def test_quiet_callers_are_closed(scripted, how):
    with Service(scripted, ASKSERVE_CLIENT_TIMEOUT=TIMEOUT, **how) as service, ExitStack() as stack:
        health = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
        openings = [b"", b"POST /sql/invoke HTTP/1.1\r\nHo", request("/sql/invoke", LARGE)[:-9]]
        quiet = [stack.enter_context(connect(service, data)) for data in openings]
        for after_a_reply in (b"\r\n", health[:20]):
            quiet.append(stack.enter_context(connect(service, health)))
            reply_on(quiet[-1]).read()
            quiet[-1].sendall(after_a_reply)
        for endpoint in ("invoke", "batch", "stream"):
            quiet.append(stack.enter_context(connect(service, request(f"/sql/{endpoint}", LARGE))))
            assert reply_on(quiet[-1]).status == 200
        assert held(service, quiet[-1:]) == 1
        assert reply_on(quiet[2]).status == 408
        quiet[2].sendall(b" ")
        wait_until(lambda: not held(service, quiet))
        assert "ERROR" not in service.log()


def test_headers_that_trickle_in_get_no_more_time(service):
    with connect(service, b"GET /healthz HTTP/1.1\r\nX: ") as connection, pytest.raises(OSError):
        for _ in range(600):
            connection.sendall(b"x")
            time.sleep(0.05)


def test_headers_have_a_size_limit(service):
    with connect(service, b"GET /healthz HTTP/1.1\r\nX: ".ljust((1 << 20) + 1, b"x")) as connection:
        assert b"larger than 1,048,576 bytes" in reply_on(connection).read()


def test_a_slow_reader_gets_everything(service):
    with (
        connect(service, request("/sql/invoke", LARGE)) as invoked,
        connect(service, request("/sql/stream", LARGE)) as streamed,
    ):
        bodies = {reply_on(invoked): b"", reply_on(streamed): b""}
        for _ in range(TIMEOUT * 20):
            for reply in bodies:
                bodies[reply] += reply.read(40_000)
            time.sleep(0.1)
        # In turn, or one would wait unread while the other is drained.
        while unread := [reply for reply in bodies if not reply.isclosed()]:
            for reply in unread:
                bodies[reply] += reply.read(1_000_000)
    assert [body.count(b'["' + b"0" * 1_000_000 + b'"]') for body in bodies.values()] == [8, 8]


def test_a_long_model_call_and_a_quiet_stream_survive(service, scripted):
    scripted.say(*[Say("It is cold.", delay=TIMEOUT * 2)] * 2)
    with connect(service, request("/translate/invoke", SENTENCE)) as waiting:
        assert list(service.events("/translate/stream", SENTENCE))[-1][0] == "end"
        assert json.load(reply_on(waiting))["output"] == "It is cold."


def test_plain_uvicorn_still_drops_an_unread_reply(scripted):
    with (
        Service(scripted, command=UVICORN, ASKSERVE_CLIENT_TIMEOUT=0.5) as service,
        connect(service, request("/sql/invoke", LARGE)) as connection,
    ):
        wait_until(lambda: "status=499" in service.log())
        with pytest.raises(http.client.IncompleteRead):
            reply_on(connection).read()


def test_unread_replies_have_a_limit_for_each_key_and_for_all(scripted):
    limits = {"ASKSERVE_MAX_UNREAD_BYTES": 9_000_000, "ASKSERVE_API_KEYS": KEYS}
    with Service(scripted, **limits) as service:

        def post(key, input=LARGE, path="/sql/invoke"):
            return service.post(path, input, headers={"Authorization": f"Bearer {key}-key"})

        with ExitStack() as stack:

            def leave_unread(key):
                connection = connect(service, request("/sql/invoke", LARGE, f"{key}-key"))
                assert stack.enter_context(connection).recv(12) == b"HTTP/1.1 200"

            leave_unread("a")
            refusal = post("a")
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "2")
            assert "9,000,000 bytes" in refusal.json()["detail"]
            last_event = post("a", path="/sql/stream").text.strip().split("\r\n\r\n")[-1]
            assert last_event.startswith("event: error") and "overloaded" in last_event
            assert post("a", {"sql": "SELECT 1"}).status_code == 200
            assert post("b").status_code == 200
            for key in "bcd":
                leave_unread(key)
            assert post("e").json()["code"] == "overloaded"
        wait_until(lambda: post("a").status_code == 200)
