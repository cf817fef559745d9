"""A caller who leaves stops the work; a server that is stopped finishes it."""

import json
import socket
from contextlib import closing, contextmanager

import httpx
import pymysql
import pytest
from sqlalchemy import make_url

from tests.support.scripted_model import Say
from tests.support.service import Service
from tests.support.waiting import wait_until

ENDPOINTS = ["invoke", "batch", "stream", "stream_events", "stream_log"]
SENTENCE = {"text": "今天天气真冷", "language": "英语"}
ENDLESS = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999) "
    "SELECT SUM(a.i + b.i + c.i + d.i) AS endless FROM n a, n b, n c, n d"
)


@contextmanager
def waiting_caller(service, path, input):
    body = json.dumps({"input": input, "inputs": [input]})
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", service.port)) as connection:
        connection.sendall((head + body).encode())
        yield


@pytest.mark.parametrize(
    ("path", "input"),
    [
        *((f"/translate/{endpoint}", SENTENCE) for endpoint in ENDPOINTS),
        *((f"/assistant/{endpoint}", {"question": "?"}) for endpoint in ENDPOINTS),
        ("/sql-agent/stream", {"question": "?"}),
        ("/sql-agent?nl_query=x", {}),
        ("/tools/translate/invoke", SENTENCE),
    ],
)
def test_leaving_cancels_the_model_call(service, scripted, path, input):
    scripted.say(Say("cold", delay=600))
    with waiting_caller(service, path, input):
        wait_until(lambda: scripted.open_calls)
    wait_until(lambda: scripted.open_calls == 0)
    assert "Traceback" not in service.log()


def test_leaving_stops_the_query_in_the_server(scripted, mariadb_url):
    url = make_url(mariadb_url)
    observer = pymysql.connect(
        host=url.host, port=url.port, user=url.username, password=url.password or ""
    )

    def running():
        with observer.cursor() as cursor:
            cursor.execute("SHOW FULL PROCESSLIST")
            return [row for row in cursor if "endless" in str(row)]

    variables = {"ASKSERVE_DATABASE_URL": mariadb_url, "ASKSERVE_QUERY_TIMEOUT": 600}
    with closing(observer), Service(scripted, **variables) as service:
        for path in [f"/sql/{each}" for each in ENDPOINTS] + ["/tools/sql_execute/invoke"]:
            with waiting_caller(service, path, {"sql": ENDLESS}):
                wait_until(running)
            wait_until(lambda: not running())


def test_sigterm_lets_a_stream_finish_but_not_for_ever(scripted):
    with Service(scripted, ASKSERVE_SHUTDOWN_TIMEOUT=4) as service:
        scripted.say(
            Say("Cold day. " * 20, token_delay=0.02), Say("Cold day. " * 20, fault="stall")
        )
        finishing = service.events("/translate/stream", SENTENCE)
        stalled = service.events("/translate/stream", SENTENCE)
        next(finishing), next(stalled)
        service.process.terminate()
        assert list(finishing)[-1][0] == "end"
        with pytest.raises(httpx.RemoteProtocolError):
            list(stalled)
        service.process.wait(30)
