"""Traces, as receivers on loopback get them over OTLP's two transports and LangSmith's API."""

import asyncio
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import langsmith
import pytest
from langchain_core.tools import tool
from langchain_core.tracers import LangChainTracer
from langchain_core.tracers.context import tracing_v2_enabled
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_openai import ChatOpenAI
from mcp import Client
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc

from app.telemetry import traces
from chains.assistant import create_assistant, create_tools
from chains.database import Database, sample_database_url
from chains.runtime import tracing
from chains.sql import SqlAgentOptions, create_sql_agent
from tests.support.scripted_model import Say, run_sql
from tests.support.service import Service
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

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


PHONE = "13912345678"
# The result's cells are in no text of the query, so no model writes them.
SECRETS = f"SELECT 'Zel' || 'da' AS name, '{PHONE[:2]}' || '{PHONE[2:]}' AS tel"
OWN_SERVER = """
from langchain_core.runnables import RunnableLambda
from app.server import create_app, mount
from app.settings import load_settings
from app.wiring import Services

services = Services(load_settings())
app = create_app(services.settings, services)
mount(app, services.sql_runner | RunnableLambda(lambda result: result["rows"]), "/own")
"""


def querying(body):
    tools = json.dumps(body.get("tools"))
    if "sql_execute" in tools:
        return run_sql(SECRETS)
    if "ask_database" in tools and body["messages"][-1]["role"] != "tool":
        return Say(calls=[("ask_database", {"question": QUESTION})])
    return "Found <PHONE_1>."


async def over_mcp(url, calls):
    async with Client(f"{url}/mcp") as client:
        return [await client.call_tool(*call) for call in calls.items()]


def sent_to(path, posts):
    return b"".join(body for to, _, body in posts if to.startswith(path)).decode(errors="replace")


def test_tracers_get_no_more_than_the_model(scripted):
    scripted.script, asked = querying, {"question": f"{QUESTION} Call {PHONE}."}
    with http_receiver() as (url, posts):
        variables = {
            "LANGSMITH_TRACING": "true",
            "LANGSMITH_ENDPOINT": url,
            "LANGSMITH_API_KEY": "smith",
            "LANGSMITH_DISABLE_RUN_COMPRESSION": "true",
            "OTEL_EXPORTER_OTLP_ENDPOINT": url,
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true",
            "ASKSERVE_SHARE_VALUES": "false",
        }
        dotenv = "".join(f"{name}={value}\n" for name, value in variables.items())
        files = {".env": dotenv, "own.py": OWN_SERVER}
        command = [sys.executable, "-m", "uvicorn", "own:app"]
        with Service(scripted, files=files, command=command) as service:
            unseen = {"sql": f"SELECT 'Quimby', '{PHONE}'"}
            routes = {"/sql-agent": asked, "/assistant": asked, "/sql": unseen, "/own": unseen}
            for route, input in routes.items():
                for endpoint in ("invoke", "stream", "stream_log", "stream_events"):
                    text = service.post(f"{route}/{endpoint}", input).text
                    assert ("Zelda" if input is asked else "Quimby") in text and PHONE in text
            assert "Quimby" in service.http.post("/sql/batch", json={"inputs": [unseen]}).text
            assert "Quimby" in service.http.post("/export", json=unseen).text
            assert service.post("/tools/sql_execute/invoke", unseen).is_success
            calls = {"sql_execute": unseen, "ask_database": asked, "assistant": asked}
            assert not any(each.is_error for each in asyncio.run(over_mcp(service.url, calls)))
            chat = {"model": "assistant", "messages": [{"role": "user", "content": QUESTION}]}
            assert "Zelda" in service.http.post("/v1/chat/completions", json=chat).text
            failing = {"sql": "SELECT json_extract('{}', 'Quimby')"}
            assert "Quimby" in service.post("/sql/invoke", failing).text
            wait_until(lambda: '"sql_failed"' in sent_to("/runs", posts))
    assert {headers["x-api-key"] for path, headers, _ in posts if "runs" in path} == {"smith"}
    assert "Zelda" not in json.dumps(scripted.requests)
    for path in ("/runs", "/v1/traces"):
        sent = sent_to(path, posts)
        assert f"{QUESTION} Call <PHONE_1>." in sent and "Found <PHONE_1>." in sent
        assert not [each for each in (PHONE, "Zelda", "Quimby", "Traceback") if each in sent]


@pytest.mark.parametrize(
    ("turned_on", "shares"),
    [("by context", False), ("by callback", True), ("by a traced function", False)],
)
def test_a_programs_tracer_gets_what_the_model_does_and_its_callbacks_all(
    scripted, monkeypatch, turned_on, shares
):
    @tool
    @langsmith.traceable
    def look_up() -> str:
        """Fails."""
        raise ValueError("Quimby")

    def script(body):
        reply = querying(body)
        if isinstance(reply, Say) and reply.calls[0][0] == "ask_database":
            reply.calls.append(("look_up", {}))
        return reply

    scripted.script = script
    model = ChatOpenAI(base_url=scripted.url, model="scripted", api_key="none")
    with http_receiver() as (url, posts), closing(Database(sample_database_url())) as database:
        monkeypatch.setenv("LANGSMITH_ENDPOINT", url)
        client = langsmith.Client(api_url=url, api_key="smith", auto_batch_tracing=False)
        agent = create_sql_agent(model, database, options=SqlAgentOptions(share_values=shares))
        assistant = create_assistant(model, [*create_tools(sql_agent=agent), look_up])
        own, tracer = RunCollectorCallbackHandler(), LangChainTracer(client=client)
        config = {"callbacks": [own, *[tracer] * (turned_on == "by callback")], "tags": ["mine"]}

        def ask():
            assistant.invoke({"question": f"{QUESTION} Call {PHONE}."}, config)
            list(assistant.stream({"question": QUESTION}, config))

        if turned_on == "by context":
            with tracing_v2_enabled(client=client) as tracer:
                ask()
        elif turned_on == "by callback":
            ask()
        else:
            with langsmith.tracing_context(enabled=True, client=client):
                langsmith.traceable(ask)()
    whole = [run for run in own.traced_runs if run.name == "assistant"]
    assert ["Zelda" in str(run.outputs) for run in whole] == [True, True]
    assert turned_on == "by a traced function" or tracer.latest_run.name == "assistant"
    runs = [json.loads(body) for path, _, body in posts if path == "/runs"]
    assert {"assistant", "ask_database", "look_up", "ChatOpenAI"} <= {run["name"] for run in runs}
    assert len({run["id"] for run in runs}) == len(runs)
    changes = [json.loads(body) for path, _, body in posts if path.startswith("/runs/")]
    with_content = [run for run in runs + changes if run.get("inputs") or run.get("outputs")]
    assert {run["name"] for run in with_content} <= {"ChatOpenAI", "ask"}
    assert {run.get("parent_run_id") for run in runs} <= {None, *(run["id"] for run in runs)}
    sent = sent_to("/runs", posts)
    assert QUESTION in sent and "mine" in sent
    assert [each for each in (PHONE, "Zelda", "Quimby") if each in sent] == ["Zelda"] * shares
