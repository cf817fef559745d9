"""The client against a peer that misbehaves as servers, proxies and networks do."""

import asyncio
import gc
import json
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from select import select

import pytest

import askserve_client as errors
from askserve_client import AskServe
from tests.support.waiting import eventually, free_port, wait_until

TEXT = {"text": "hello", "language": "French"}
END = b"event: end\r\n\r\n"


def event(data, name="data"):
    return f"event: {name}\r\ndata: {json.dumps(data, ensure_ascii=False)}\r\n\r\n".encode()


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.open.add(self)
        try:
            super().handle()
        except ConnectionError:
            pass
        finally:
            self.server.open.discard(self)

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers, self.body, self.client_address))
        self.server.behave(self)

    def log_message(self, *_):
        pass

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in {"X-Request-ID": "request-7", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.begin(status, {"Content-Length": len(content), **(headers or {})})
        self.wfile.write(content)

    def stream(self, *pieces, then="finish"):
        self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for piece in pieces:
            self.send_piece(piece)
        if then == "finish":
            self.send_piece(b"")
        elif then == "ping":
            while not select([self.connection], [], [], 0.02)[0]:
                self.send_piece(b": ping\r\n\r\n")
        else:
            self.close_connection = True

    def send_piece(self, piece):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def stall(self):
        select([self.connection], [], [], 60)


@pytest.fixture
def peer():
    with ThreadingHTTPServer(("127.0.0.1", 0), Exchange) as server:
        server.socket.listen(128)
        server.seen, server.open = [], set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.behave = lambda exchange: exchange.reply({"output": exchange.body["input"]})
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(peer):
    with AskServe(peer.url) as client:
        yield client


@pytest.mark.parametrize("method", ["invoke", "batch", "stream"])
def test_a_silent_server_times_out_and_is_hung_up_on(peer, call, method):
    peer.behave = Exchange.stall
    translate = AskServe(peer.url, timeout=0.2).translate
    with pytest.raises(errors.DeadlineError, match=r"within 0\.2 s") as caught:
        getattr(call, method)(translate, [TEXT] if method == "batch" else TEXT)
    assert (caught.value.code, caught.value.status) == ("client_timeout", None)
    wait_until(lambda: not peer.open)


def test_there_is_a_timeout_by_default():
    assert AskServe.__init__.__kwdefaults__["timeout"] == 300


def test_pings_do_not_renew_the_timeout(peer, call):
    peer.behave = lambda exchange: exchange.stream(then="ping")
    with pytest.raises(errors.DeadlineError):
        call.stream(AskServe(peer.url, timeout=0.3).translate, TEXT)


@pytest.mark.parametrize("then", ["finish", "drop"])
@pytest.mark.parametrize("tail", [b"", b'event: data\r\ndata: "jo'])
def test_a_stream_without_end_is_an_error(peer, client, call, then, tail):
    peer.behave = lambda exchange: exchange.stream(event("Bon") + tail, then=then)
    chunks = []
    with pytest.raises(errors.ConnectionFailedError, match="incomplete") as caught:
        call.stream(client.translate, TEXT, into=chunks)
    assert chunks == ["Bon"]
    assert (caught.value.code, caught.value.request_id) == ("stream_cut", "request-7")


def test_an_error_event_keeps_all_that_the_server_said(peer, client, call):
    report = {"status_code": 429, "message": "Slow down.", "code": "rate_limited", "retry_after": 3}
    peer.behave = lambda exchange: exchange.stream(event("Bon"), event(report, "error"))
    with pytest.raises(errors.RateLimitedError) as caught:
        call.stream(client.translate, TEXT)
    assert vars(pickle.loads(pickle.dumps(caught.value))) == {
        "detail": "Slow down.",
        "code": "rate_limited",
        "status": 429,
        "retry_after": 3,
        "request_id": "request-7",
        "doubts": [],
    }


@pytest.mark.parametrize("method", ["invoke", "stream"])
@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (401, "unauthenticated", errors.UnauthenticatedError),
        (403, "forbidden", errors.ForbiddenError),
        (404, "not_found", errors.NotFoundError),
        (413, "too_large", errors.TooLargeError),
        (422, "a_code_of_a_later_release", errors.InputError),
        (422, "sql_refused", errors.QueryRefusedError),
        (422, "sql_failed", errors.QueryFailedError),
        (429, "rate_limited", errors.RateLimitedError),
        (500, "internal_error", errors.AskServeError),
        (502, "model_failed", errors.ModelError),
        (503, "overloaded", errors.UnavailableError),
        (504, "query_timeout", errors.DeadlineError),
    ],
)
def test_each_status_has_its_error(peer, client, method, status, code, kind):
    body = {"detail": "原因", "code": code}
    peer.behave = lambda exchange: exchange.reply(body, status, {"Retry-After": "2"})
    with pytest.raises(errors.AskServeError) as caught:
        list(getattr(client.translate, method)(TEXT))
    error = caught.value
    assert type(error) is kind
    assert (str(error), error.code, error.status, error.retry_after) == ("原因", code, status, 2)


@pytest.mark.parametrize("method", ["invoke", "stream"])
@pytest.mark.parametrize(
    ("status", "headers", "kind", "message"),
    [
        (502, {"Retry-After": "soon"}, errors.UnavailableError, "502 Bad Gateway"),
        (308, {"Location": "https://example.test/"}, errors.AskServeError, "https://example.test"),
        (200, {}, errors.AskServeError, "not AskServe's"),
    ],
)
def test_a_page_from_a_proxy_is_explained(peer, client, method, status, headers, kind, message):
    peer.behave = lambda exchange: exchange.reply(b"<html>\xff</html>", status, headers)
    with pytest.raises(errors.AskServeError, match=message) as caught:
        list(getattr(client.translate, method)(TEXT))
    assert type(caught.value) is kind


def test_an_unreachable_service_is_named_without_its_secrets(call):
    address = f"127.0.0.1:{free_port()}"
    client = AskServe(f"http://me:hunter2@{address}", api_key="sesame")
    with pytest.raises(errors.ConnectionFailedError, match=address) as caught:
        call.invoke(client.translate, TEXT)
    shown = f"{caught.value!r} {client!r} {client.translate!r}"
    assert "hunter2" not in shown and "sesame" not in shown


def test_a_stream_may_break_anywhere_and_hold_any_line_separator(peer, client, call):
    texts = ["冷\u2028a", "\u0085\u2029", "", "b\r\n\r\nevent: end"]
    whole = event({"run_id": "1"}, "metadata") + b"".join(map(event, texts)) + END
    peer.behave = lambda exchange: exchange.stream(*(bytes([byte]) for byte in whole))
    assert call.stream(client.translate, TEXT) == texts


def test_data_that_looks_like_a_message_stays_data(peer, client, call):
    value = {"found": [{"type": "human", "content": "a row"}], "big": 2**70}
    assert call.invoke(client.tool("echo"), value) == value
    peer.behave = lambda exchange: exchange.stream(event(value), END)
    assert call.stream(client.tool("echo"), value) == [value]


def test_rows_may_follow_their_columns_in_a_later_chunk(peer, client, call):
    columns = {"columns": [{"name": "price", "type": "decimal"}]}
    peer.behave = lambda it: it.stream(event(columns), event({"rows": [["1.10"]]}), END)
    first, second = call.stream(client.sql, "SELECT 1")
    assert first + second == {**columns, "rows": [[Decimal("1.10")]]}


def test_an_older_services_reply_has_the_newer_lists(peer, client, call):
    old = {"answer": "Two.", "usage": {}}
    whole = {**old, "claims": [], "assumptions": []}
    peer.behave = lambda it: it.reply({"output": old})
    assert call.invoke(client.sql_agent, "How many?") == {**whole, "options": []}
    peer.behave = lambda it: it.stream(event({"answer": "Two."}), event({"usage": {}}), END)
    first, last = call.stream(client.assistant, "How many?")
    assert first + last == whole


def test_one_connection_serves_many_event_loops_and_streams(peer, client):
    for _ in range(2):
        assert asyncio.run(client.translate.ainvoke(TEXT)) == TEXT
    peer.behave = lambda exchange: exchange.stream(event("Bon"), END)
    for _ in range(2):
        assert list(client.translate.stream(TEXT)) == ["Bon"]
    assert len({address for *_, address in peer.seen}) == 1


async def test_a_synchronous_call_works_inside_a_running_loop(client):
    assert client.translate.invoke(TEXT) == TEXT


def test_threads_share_a_client(client):
    inputs = [{"n": n} for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(client.tool("echo").invoke, inputs)) == inputs


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_fork_opens_its_own_connection_and_no_server_code_is_loaded(peer):
    program = f"""
import os, sys
from askserve_client import AskServe
echo = AskServe({peer.url!r}, timeout=20).tool("echo")
echo.invoke({{}})
if not os.fork():
    os._exit(echo.invoke({{"status": 7}})["status"])
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
assert not {{"app", "chains"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
    assert len({address for *_, address in peer.seen}) == 2


def test_leaving_a_stream_hangs_up(peer, client):
    peer.behave = lambda exchange: exchange.stream(event("Bon"), then="ping")
    for _ in client.translate.stream(TEXT):
        break
    wait_until(lambda: not peer.open)


async def test_leaving_an_async_stream_hangs_up(peer, client):
    peer.behave = lambda exchange: exchange.stream(event("Bon"), then="ping")
    async for _ in client.translate.astream(TEXT):
        break
    await eventually(lambda: not peer.open)


@pytest.mark.parametrize(
    "work",
    [
        lambda route: route.ainvoke(TEXT),
        lambda route: route.abatch([TEXT], return_exceptions=True),
        lambda route: anext(route.astream(TEXT)),
    ],
    ids=["invoke", "batch", "stream"],
)
async def test_cancelling_hangs_up(peer, client, work):
    peer.behave = Exchange.stall
    task = asyncio.ensure_future(work(client.translate))
    await eventually(lambda: peer.seen)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await eventually(lambda: not peer.open)


def test_a_forgotten_client_closes_its_connections(peer):
    AskServe(peer.url).translate.invoke(TEXT)
    wait_until(lambda: gc.collect() >= 0 and not peer.open)


def test_a_long_batch_goes_in_parts_and_a_failed_part_loses_no_other(peer, call):
    def behave(exchange):
        if {"n": 2} in exchange.body["inputs"]:
            return exchange.reply({"detail": "Slow down.", "code": "rate_limited"}, 429)
        return exchange.reply({"output": exchange.body["inputs"]})

    peer.behave = behave
    echo, inputs = AskServe(peer.url, batch_size=2).tool("echo"), [{"n": n} for n in range(5)]
    outputs = call.batch(echo, inputs, return_exceptions=True)
    assert [*outputs[:2], outputs[4]] == [{"n": 0}, {"n": 1}, {"n": 4}]
    assert [type(output) for output in outputs[2:4]] == [errors.RateLimitedError] * 2
    with pytest.raises(errors.RateLimitedError, match="starts at item 2"):
        call.batch(echo, inputs)
    assert call.batch(echo, []) == []


def test_max_concurrency_bounds_each_request(peer, client, call):
    peer.behave = lambda exchange: exchange.reply({"output": exchange.body["inputs"]})
    call.batch(client.translate, [TEXT] * 5, {"max_concurrency": 2})
    assert [len(body["inputs"]) for _, _, body, _ in peer.seen] == [2, 2, 1]


def test_a_tool_result_with_an_error_key_is_no_failure(peer, client):
    peer.behave = lambda exchange: exchange.reply({"output": exchange.body["inputs"]})
    values = [{"error": "none"}, {"error": {"code": "x"}}]
    assert client.tool("echo").batch(values, return_exceptions=True) == values


def test_only_the_input_and_the_key_are_sent(peer):
    client = AskServe(f" {peer.url}/prefix/\n", api_key="sesame\r\n", headers={"X-Team": "a"})
    config = {"metadata": {"local": object()}, "configurable": {"thread_id": "1"}}
    client.tool("a/b").invoke({"price": Decimal("1.10")}, config)
    [(path, headers, body, _)] = peer.seen
    assert (path, body) == ("/prefix/tools/a%2Fb/invoke", {"input": {"price": "1.10"}})
    assert (headers["Authorization"], headers["X-Team"]) == ("Bearer sesame", "a")


def test_mistakes_are_named_before_anything_is_sent(peer, client):
    with pytest.raises(ValueError, match="http://"):
        AskServe("localhost:8000")
    with pytest.raises(ValueError, match="ASCII"):
        AskServe(peer.url, api_key="ｓｅｓａｍｅ")
    with pytest.raises(errors.InputError, match="not JSON"):
        client.translate.invoke({"text": object()})
    with pytest.raises(TypeError, match="language"):
        client.translate.invoke({"text": "hello"}, language="French")
    assert not peer.seen


@pytest.mark.filterwarnings("ignore:This API is in beta")
def test_a_route_can_be_another_agents_tool(client):
    arguments = client.sql.as_tool(description="Run a query").args
    assert arguments.keys() == {"sql", "database", "question"}
    tool = client.sql_agent.as_tool(description="Ask", arg_types={"question": str})
    assert tool.invoke({"question": "How many?"}) == {"question": "How many?"}
