"""Work with no caller has no rights in what `Services` builds. A program's own chains need none."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context

import pytest
from fastapi.testclient import TestClient
from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool

from app import registry
from app.server import create_app, mount
from app.settings import Settings
from app.wiring import Services
from chains import assistant
from chains.caller import UNCONFINED, Caller, acting_as, current_caller
from chains.database import Database, sample_database_url
from chains.errors import ForbiddenError
from chains.runtime.blocking import wait_for
from chains.sql import create_sql_runner

COUNT = "SELECT COUNT(*) FROM products"
USES = {
    **{
        entry.name: lambda services, _, entry=entry: services.chain(entry).invoke({})
        for entry in registry.CHAINS
    },
    "stream": lambda services, _: list(services.sql_runner.stream({"sql": COUNT})),
    "model": lambda services, _: services.model.invoke("Hello"),
    "fallback": lambda services, _: services.model.fallback.invoke("Hello"),
    "listing": lambda services, _: [each.name for each in services.databases],
    "query": lambda _, database: wait_for(database.query(COUNT)),
    "catalog": lambda _, database: wait_for(database.catalog()),
    "review": lambda _, database: wait_for(database.review()),
    "own chain on its database": lambda _, database: create_sql_runner(database).invoke(
        {"sql": COUNT}
    ),
    "tool runner": lambda services, _: services.tool_runners[0].permitted(),
    "tool": lambda services, _: next(t for t in services.tools if t.name == "calculator").invoke(
        {"expression": "1"}
    ),
    "glossaries": lambda services, _: wait_for(services.glossaries.outlines()),
    "memory": lambda services, _: wait_for(services.translation_memory.count()),
}


@pytest.fixture
def services(scripted):
    settings = Settings(base_url=scripted.url, model="scripted", fallback_model="second")
    with closing(Services(settings)) as services:
        yield services


def from_a_bare_thread(services, work):
    def lose_the_caller(_: str) -> object:
        with ThreadPoolExecutor() as threads:
            return threads.submit(work).result()

    app = create_app(services.settings, services)
    mount(app, RunnableLambda(lose_the_caller), "/own")
    with TestClient(app) as client:
        return client.post("/own/invoke", json={"input": ""})


@pytest.mark.parametrize("use", USES)
def test_work_with_no_caller_is_refused_before_anything_is_served(services, scripted, use):
    with acting_as(UNCONFINED):
        database = services.databases.get()
    with pytest.raises(ForbiddenError) as refusal:
        USES[use](services, database)
    assert (refusal.value.code, scripted.requests) == ("missing_caller", [])


def test_a_thread_without_the_caller_is_refused(services):
    reply = from_a_bare_thread(services, lambda: services.sql_runner.invoke({"sql": COUNT}))
    assert (reply.status_code, reply.json()["code"]) == (403, "missing_caller")


def test_a_users_own_check_finds_no_rights_there(services):
    reply = from_a_bare_thread(services, lambda: current_caller().may_use_database("sample"))
    assert reply.json()["output"] is False


def test_a_thread_that_takes_the_context_along_is_served(services):
    def count(_: str) -> object:
        with ThreadPoolExecutor() as threads:
            work = threads.submit(copy_context().run, services.sql_runner.invoke, {"sql": COUNT})
            return work.result()["rows"]

    app = create_app(services.settings, services)
    mount(app, RunnableLambda(count), "/own")
    with TestClient(app) as client:
        assert client.post("/own/invoke", json={"input": ""}).json()["output"] == [[42]]


def test_a_job_that_names_its_caller_is_served(services):
    with acting_as(Caller(name="nightly")):
        assert services.sql_runner.invoke({"sql": COUNT})["rows"] == [[42]]


def test_a_programs_own_chains_need_no_caller_beside_the_service(services):
    with TestClient(create_app(services.settings, services)):
        own = create_sql_runner(Database(sample_database_url()))
        assert own.invoke({"sql": COUNT})["rows"] == [[42]]


@pytest.mark.parametrize("loader", ["load_tools", "load_mcp_tools"])
@pytest.mark.parametrize("holder", [list, CallbackManager])
def test_a_users_tool_needs_a_caller_only_in_the_service(services, monkeypatch, loader, holder):
    ended = []

    class Watcher(BaseCallbackHandler):
        def on_tool_end(self, output, **_):
            ended.append(output)

    @tool
    def stock() -> int:
        """How many are left."""
        return 7

    stock.callbacks = holder([Watcher()])
    monkeypatch.setattr(assistant, loader, lambda *_, **__: [stock])
    with pytest.raises(ForbiddenError):
        services.tools[-1].invoke({})
    with acting_as(Caller(name="nightly")):
        assert services.tools[-1].invoke({}) == 7
    assert (stock.invoke({}), ended) == (7, [7, 7])
