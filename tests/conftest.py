import gc
import os
import re
import signal
import sys

import pytest

from tests.support.scripted_model import ScriptedModel

pytest_plugins = [
    f"tests.support.{name}"
    for name in ("needs", "programs", "database_servers", "service", "quick_reader")
]

# It needs a program that is not a part of the usual run.
collect_ignore = [] if "LLAMA_SERVER" in os.environ else ["end_to_end/test_llama_cpp.py"]

# No test may reach a real provider or database through the developer's own settings.
_SETTING = re.compile(
    r"(ASKSERVE|DASHSCOPE|QWEN|DEEPSEEK|OPENAI|MYSQL|TAVILY|WEATHERAPI|OPEN_METEO"
    r"|LANGSMITH|LANGCHAIN|OTEL)_"
)
for _name in [name for name in os.environ if _SETTING.match(name)]:
    del os.environ[_name]
# Where Python is told to keep no bytecode, every process would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# Beside other workers, a model's threads spend a third of their time waiting for each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_THREAD_LIMIT"] = "1"
# The commands follow the locale.
os.environ["LANGUAGE"] = "en"
# A run in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _own_store(tmp_path_factory):
    """No test may read or write the developer's own."""
    os.environ["ASKSERVE_STORE_URL"] = f"sqlite:///{tmp_path_factory.mktemp('store')}/store.sqlite"
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported lives for the whole run, so the garbage collector need never walk it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def scripted_server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def scripted(scripted_server):
    """The scripted model, with no script and no recorded requests."""
    scripted_server.reset()
    return scripted_server
