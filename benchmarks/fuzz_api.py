"""Schemathesis on the OpenAPI document, with every outside service mocked on loopback: any 500?

python -m benchmarks.fuzz_api --schemathesis PATH [--examples 25]
"""

import argparse
import json
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from benchmarks.load_rig import conclude, serving
from tests.support.scripted_model import run_sql

PLACE = {"name": "Beijing", "latitude": 39.9, "longitude": 116.4, "country": "China"}
MOCK_REPLIES = {
    "/geocoding/search": {"results": [PLACE]},
    "/open_meteo/forecast": {"current": {"temperature_2m": -3, "weather_code": 71}},
    "/wikipedia/w/api.php": {"query": {"pages": [{"title": "Snow", "index": 1, "extract": "Ice"}]}},
    "/tavily/search": {"results": [{"title": "Snow", "url": "/page", "content": "Ice"}]},
    "/page": "A page",
}
# 502 is the right answer when the scripted reply does not fit the fuzzed text.
CONFIG = """
[checks.not_a_server_error]
expected-statuses = ["2xx", "3xx", "4xx", "502", "503", "504"]
"""
CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


class Mock(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        self.server.asked[path] += 1
        self.send_response(200 if path in MOCK_REPLIES else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(MOCK_REPLIES.get(path)).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def mocks():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        server.asked = Counter()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def tool_settings(host):
    services = ("geocoding", "open_meteo", "weatherapi", "wikipedia", "tavily")
    return {
        **{f"ASKSERVE_{name.upper()}_URL": f"http://{host}/{name}" for name in services},
        # Without a key, search would go to real engines.
        "TAVILY_API_KEY": "not-a-real-key",
        "ASKSERVE_FETCH_HOSTS": host,
        "ASKSERVE_FILES_ROOT": ".",
    }


def script(body):
    tools = {tool["function"]["name"] for tool in body.get("tools", ())}
    return run_sql("SELECT * FROM products LIMIT 2") if "sql_execute" in tools else "D'accord."


def fuzz(schemathesis, examples):
    with mocks() as mock:
        host = f"127.0.0.1:{mock.server_port}"
        with serving(
            script,
            files={"schemathesis.toml": CONFIG},
            ASKSERVE_LOG_FORMAT="json",
            ASKSERVE_TOOLS="",
            **tool_settings(host),
        ) as (service, _, _):
            # No generated address names the mock, so one good call shows that fetching works.
            service.invoke("/tools/fetch_url", {"url": f"http://{host}/page"})
            # The first call builds the document, which may outlast Schemathesis's patience.
            service.http.get("/openapi.json").raise_for_status()
            options = [f"--max-examples={examples}", f"--checks={CHECKS}", "--seed=1"]
            options += ["--continue-on-failure", "--suppress-health-check=all", "--max-redirects=1"]
            options += ["--phases=examples,coverage,fuzzing", "--request-timeout=60", "--no-shrink"]
            run = subprocess.run(
                [schemathesis, "run", f"{service.url}/openapi.json", *options],
                cwd=service.folder,
                timeout=3600,
            )
            log = [json.loads(line) for line in service.log().split("\n") if line.startswith("{")]
    # The log also has the failures inside streams, whose status is 200.
    requests = [entry for entry in log if "status" in entry]
    crashes = [e for e in requests if e["status"] == 500 or e.get("error") == "internal_error"]
    statuses = Counter(entry["status"] for entry in requests)
    print(f"{len(requests)} requests, by status: {dict(sorted(statuses.items()))}")
    print(f"Calls to the mocks: {dict(mock.asked)}")
    for cause, count in Counter(e["traceback"] for e in log if "traceback" in e).most_common(20):
        print(f"{count} times: ...{cause[-900:]}")
    conclude(
        {
            "no 500, in a reply or inside a stream": requests and not crashes,
            "every reply fits the document": run.returncode == 0,
            "every mock was called": mock.asked.keys() >= MOCK_REPLIES.keys(),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schemathesis", default="schemathesis", help="the program's full path")
    parser.add_argument("--examples", type=int, default=25, help="fuzzed cases for each operation")
    arguments = parser.parse_args()
    fuzz(arguments.schemathesis, arguments.examples)
