"""Work that loses its caller in the service has no rights. A program's own chains need none."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from fastapi.testclient import TestClient
from langchain_core.runnables import RunnableLambda

from app.server import create_app, mount
from app.settings import Settings
from app.wiring import Services
from chains.caller import current_caller
from chains.database import Database, sample_database_url
from chains.runtime.blocking import wait_for
from chains.sql import create_sql_runner

COUNT = "SELECT COUNT(*) FROM products"
USES = {
    "runner": lambda services, _: services.sql_runner.invoke({"sql": COUNT}),
    "agent": lambda services, _: services.sql_agent.invoke({"question": "How many?"}),
    "assistant": lambda services, _: services.assistant.invoke({"question": "Hello"}),
    "translator": lambda services, _: services.translator.invoke({"text": "a"}),
    "listing": lambda services, _: [each.name for each in services.databases],
    "query": lambda _, database: wait_for(database.query(COUNT)),
    "catalog": lambda _, database: wait_for(database.catalog()),
    "tool": lambda services, _: services.tool_runners[0].permitted(),
}


@pytest.fixture
def services():
    return Services(Settings(base_url="http://127.0.0.1:9/v1", model="unused"))


def from_a_bare_thread(services, work):
    def lose_the_caller(_: str) -> object:
        with ThreadPoolExecutor() as threads:
            return threads.submit(work).result()

    app = create_app(services.settings, services)
    mount(app, RunnableLambda(lose_the_caller), "/own")
    with TestClient(app) as client:
        return client.post("/own/invoke", json={"input": ""})


@pytest.mark.parametrize("use", USES)
def test_a_thread_without_the_caller_is_refused(services, use):
    database = services.databases.get()
    reply = from_a_bare_thread(services, lambda: USES[use](services, database))
    assert (reply.status_code, reply.json()["code"]) == (403, "missing_caller")


def test_a_users_own_check_finds_no_rights_there(services):
    reply = from_a_bare_thread(services, lambda: current_caller().may_use_database("sample"))
    assert reply.json()["output"] is False
    assert services.sql_runner.invoke({"sql": COUNT})["rows"] == [[42]], "it no longer serves"


def test_a_thread_that_takes_the_context_along_is_served(services):
    def count(_: str) -> object:
        with ThreadPoolExecutor() as threads:
            work = threads.submit(copy_context().run, services.sql_runner.invoke, {"sql": COUNT})
            return work.result()["rows"]

    app = create_app(services.settings, services)
    mount(app, RunnableLambda(count), "/own")
    with TestClient(app) as client:
        assert client.post("/own/invoke", json={"input": ""}).json()["output"] == [[42]]


def test_a_program_needs_no_caller_before_serving_or_for_its_own_chains(services):
    app = create_app(services.settings, services)
    assert services.sql_runner.invoke({"sql": COUNT})["rows"] == [[42]]
    with TestClient(app):
        own = create_sql_runner(Database(sample_database_url()))
        assert own.invoke({"sql": COUNT})["rows"] == [[42]]
