"""The service and its commands as real processes, with only the settings that a test gives."""

import io
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support import forking
from tests.support.needs import uses
from tests.support.waiting import free_port, wait_until

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "app.cli"]
# For httpx on loopback without TLS. Otherwise each client loads all the world's certificates.
PLAIN = {"trust_env": False, "verify": False}
_STREAMS = ("stdin", "stdout", "stderr")


def environment(model=None, **variables):
    """`model` is a ScriptedModel; without one the embedded model serves."""
    if model:
        variables = {"ASKSERVE_BASE_URL": model.url, "ASKSERVE_MODEL": "scripted", **variables}
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


def run(command, *, env, cwd, input=None, text=True, timeout=300):
    """As `subprocess.run`, with the output captured."""
    with ExitStack() as stack:
        streams = {name: stack.enter_context(tempfile.TemporaryFile()) for name in _STREAMS}
        streams["stdin"].write(input.encode() if isinstance(input, str) else input or b"")
        streams["stdin"].seek(0)
        process = forking.start(command, env=env, cwd=cwd, **streams)
        try:
            process.wait(timeout)
        finally:
            process.kill()
        outputs = [streams["stdout"], streams["stderr"]]
        for output in outputs:
            output.seek(0)
        read = [(io.TextIOWrapper(each, "utf-8") if text else each).read() for each in outputs]
    return subprocess.CompletedProcess(command, process.returncode, *read)


def run_cli(*arguments, model=None, cwd=None, input=None, text=True, timeout=300, **variables):
    """Run `askserve ARGUMENTS` in an empty folder, or in `cwd`."""
    with tempfile.TemporaryDirectory() as empty:
        options = {"cwd": cwd or empty, "input": input, "text": text, "timeout": timeout}
        return run([*COMMAND, *arguments], env=environment(model, **variables), **options)


class Service:
    """`with Service(scripted, toml="...", ASKSERVE_MAX_ROWS=5) as service:` runs `askserve serve`.

    It has `url`, `http` (an httpx client), `process`, `folder` and `log()`.
    `files` maps names to texts that are written into its folder first.
    """

    def __init__(self, model=None, *, toml="", files=None, arguments=(), command=None, **variables):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._files = {**({"askserve.toml": toml} if toml else {}), **(files or {})}
        self._command = [*(command or [*COMMAND, "serve"]), "--port", str(self.port), *arguments]
        self._environment = environment(model, **variables)
        if "local:" in self._environment.get("ASKSERVE_MODEL", ""):
            uses("a model")

    def __enter__(self):
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        for name, text in self._files.items():
            (self.folder / name).write_text(text, "utf-8")
        with (self.folder / "service.log").open("wb") as log:
            self.process = forking.start(
                self._command, env=self._environment, cwd=self.folder, stdout=log, stderr=log
            )
        self.http = httpx.Client(base_url=self.url, timeout=120, **PLAIN)
        try:
            wait_until(self._is_up, seconds=600)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(15)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._scratch.cleanup()

    def log(self):
        return (self.folder / "service.log").read_text("utf-8", errors="replace")

    def post(self, path, input, **options):
        return self.http.post(path, json={"input": input}, **options)

    def invoke(self, route, input, **options):
        """The output of a call that must succeed."""
        response = self.post(f"{route}/invoke", input, **options)
        assert response.status_code == 200, response.text
        return response.json()["output"]

    def events(self, path, input, **options):
        """A stream's (event, data) pairs, as they arrive."""
        with self.http.stream("POST", path, json={"input": input}, **options) as response:
            assert response.status_code == 200, response.read()
            name = data = None
            for line in response.iter_lines():
                if line.startswith("event: "):
                    name = line.removeprefix("event: ")
                elif line.startswith("data: "):
                    data = json.loads(line.removeprefix("data: "))
                elif not line and name:
                    yield name, data
                    name = data = None

    def _is_up(self):
        assert self.process.poll() is None, self.log()
        try:
            return self.http.get("/healthz").is_success
        except httpx.TransportError:
            return False


@pytest.fixture(scope="session")
def shared_service(scripted_server):
    with Service(scripted_server) as service:
        yield service


@pytest.fixture
def service(shared_service, scripted):
    """A service with default settings, the sample database and the `scripted` model."""
    return shared_service
