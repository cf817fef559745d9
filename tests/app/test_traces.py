"""Traces, as receivers on loopback get them over OTLP's two transports and LangSmith's API."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc

from app import traces
from chains import tracing
from tests.support.scripted_model import Say, run_sql
from tests.support.service import Service, environment
from tests.support.waiting import wait_until

QUESTION = "Where is the yoga mat?"
SQL = "SELECT product_name FROM products WHERE product_name LIKE 'Yoga%'"
CELL = "Yoga Mat"
TRACE_ID, PARENT_ID = "4b" * 16, "5c" * 8


@contextmanager
def http_receiver():
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            posts.append((self.path, self.headers, body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"" if self.path.endswith("traces") else b"{}")

        do_GET = do_PATCH = do_POST  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", posts
        server.shutdown()


@contextmanager
def grpc_receiver():
    exports = []

    class Receiver(otlp_grpc.TraceServiceServicer):
        def Export(self, request, context):  # noqa: N802
            exports.append(request)
            return otlp.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(1))
    otlp_grpc.add_TraceServiceServicer_to_server(Receiver(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"http://127.0.0.1:{port}", exports
    finally:
        server.stop(None).wait()


def spans_in(exports):
    scopes = [
        scope for each in exports for part in each.resource_spans for scope in part.scope_spans
    ]
    return [span for scope in scopes for span in scope.spans]


def attributes(span):
    return {
        each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes
    }


def ask_through_the_assistant(service, scripted):
    call = ("ask_database", {"question": QUESTION, "mode": "rows"})
    scripted.say(Say(calls=[call]), run_sql(SQL), "Found.")
    headers = {"traceparent": f"00-{TRACE_ID}-{PARENT_ID}-01"}
    assert list(service.events("/assistant/stream", {"question": QUESTION}, headers=headers))


def test_a_request_is_one_trace_that_holds_no_content(scripted):
    with http_receiver() as (url, posts):
        dotenv = f"OTEL_EXPORTER_OTLP_ENDPOINT={url}\r\nOTEL_EXPORTER_OTLP_HEADERS=x-team=data\r\n"
        with Service(scripted, files={".env": dotenv}) as service:
            ask_through_the_assistant(service, scripted)
            scripted.say("Nothing to ask.")
            service.http.post("/sql-agent", params={"nl_query": QUESTION})
            assert service.post("/sql/invoke", {"sql": "SELECT yoga FROM products"}).is_error
    assert {(path, headers["x-team"]) for path, headers, _ in posts} == {("/v1/traces", "data")}
    exports = [otlp.ExportTraceServiceRequest.FromString(body) for *_, body in posts]
    assert attributes(exports[0].resource_spans[0].resource)["service.name"] == "askserve"
    assert b"yoga" not in b"".join(body for *_, body in posts).lower()

    spans = [span for span in spans_in(exports) if not attributes(span).get("askserve.internal")]
    traced = sorted(
        (span for span in spans if span.trace_id.hex() == TRACE_ID),
        key=lambda span: span.start_time_unix_nano,
    )
    names = {span.span_id.hex(): span.name for span in traced} | {PARENT_ID: "the caller"}
    assert [(span.name, names[span.parent_span_id.hex()]) for span in traced] == [
        ("POST /assistant/stream", "the caller"),
        ("chat scripted", "POST /assistant/stream"),
        ("execute_tool ask_database", "POST /assistant/stream"),
        ("retrieval", "execute_tool ask_database"),
        ("chat scripted", "execute_tool ask_database"),
        ("query sample", "execute_tool ask_database"),
        ("chat scripted", "POST /assistant/stream"),
    ]
    chat, query = attributes(traced[1]), attributes(traced[5])
    assert chat["gen_ai.request.model"] == "scripted" and chat["gen_ai.usage.input_tokens"] > 0
    assert (query["db.system.name"], query["db.response.returned_rows"]) == ("sqlite", 1)
    (failed,) = [span for span in spans if span.status.code == span.status.STATUS_CODE_ERROR]
    assert failed.name == "query sample" and attributes(failed)["error.type"].startswith("sql_")
    roots = [span.name for span in spans if not span.parent_span_id]
    assert roots == ["POST /sql-agent", "POST /sql/invoke"]


def test_content_is_sent_when_asked_for_over_grpc(scripted):
    with grpc_receiver() as (url, exports):
        variables = {
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": url,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
            "OTEL_SERVICE_NAME": "asking",
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "True",
        }
        with Service(scripted, **variables) as service:
            ask_through_the_assistant(service, scripted)
    assert attributes(exports[0].resource_spans[0].resource)["service.name"] == "asking"
    last = {span.name: attributes(span) for span in spans_in(exports)}
    assert CELL in last["execute_tool ask_database"]["gen_ai.tool.call.result"]
    assert SQL in [attributes(span).get("db.query.text") for span in spans_in(exports)]
    prompt = json.loads(last["chat scripted"]["gen_ai.input.messages"])
    assert [each["parts"][0]["type"] for each in prompt[-2:]] == ["tool_call", "tool_call_response"]
    assert json.loads(last["chat scripted"]["gen_ai.output.messages"]) == [
        {
            "role": "assistant",
            "parts": [{"type": "text", "content": "Found."}],
            "finish_reason": "stop",
        }
    ]


async def test_wrong_variables_or_a_missing_extra_only_warn(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    for exporter, advice in (("zipkin", "must name one of"), ("otlp", ".[traces]"), ("none", "")):
        caplog.clear()
        monkeypatch.setenv("OTEL_TRACES_EXPORTER", exporter)
        async with traces.exporting():
            assert not tracing.is_on()
        assert advice in caplog.text and bool(advice) == bool(caplog.text)


def test_without_the_variables_no_exporter_is_loaded(scripted, tmp_path):
    code = (
        "import sys; from app.server import app; from fastapi.testclient import TestClient\n"
        "with TestClient(app) as client: client.get('/healthz')\n"
        "print(any('exporter.otlp' in name for name in sys.modules))"
    )
    options = {"env": environment(scripted), "cwd": tmp_path, "text": True}
    assert subprocess.check_output([sys.executable, "-c", code], **options) == "False\n"


def test_langsmiths_variables_work_from_dotenv(scripted):
    with http_receiver() as (url, posts):
        dotenv = (
            f"LANGSMITH_TRACING=true\nLANGSMITH_ENDPOINT={url}\nLANGSMITH_API_KEY=smith\n"
            "LANGSMITH_DISABLE_RUN_COMPRESSION=true\n"
        )
        with Service(scripted, files={".env": dotenv}) as service:
            scripted.say(run_sql(SQL), "Found.")
            service.invoke("/sql-agent", {"question": QUESTION})

            def sent():
                return b"".join(body for path, _, body in posts if path.startswith("/runs"))

            wait_until(lambda: all(each.encode() in sent() for each in (QUESTION, CELL, '"llm"')))
    assert {headers["x-api-key"] for path, headers, _ in posts if "runs" in path} == {"smith"}
