"""On a small database, the first question after a start gets the prompt that a later one gets."""

import asyncio
import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from chains.caller import Caller, RoleScope, acting_as
from chains.database import Database
from chains.knowledge.retrieval import survey
from tests.knowledge.retrieval.test_survey import idle
from tests.support.database_servers import run_sql
from tests.support.keyless_schemas import invent, statements
from tests.support.waiting import eventually

QUESTION = "What is the total loss payment of each claim?"
ROLE = RoleScope(row_filters=(("Claim", "1 = 1"),), open_tables=("*",))
PATIENCE = 100


def fill(url):
    quote = "`" if url.startswith("mysql") else '"'
    for name in ("insurance", "abbreviations"):
        run_sql(url, *statements(invent(name), quote=quote))
    return url


@pytest.fixture
def slow_tables(monkeypatch):
    """By the survey's clock, reading all the tables takes longer than a question usually waits."""
    clock, read = SimpleNamespace(now=0.0), survey.read_profile

    async def slowly(*arguments):
        clock.now += PATIENCE / 10
        return await read(*arguments)

    async def wait_for(future, seconds):
        deadline = clock.now + seconds
        while not future.done():
            if clock.now >= deadline:
                raise TimeoutError
            await asyncio.wait([future], timeout=0.005)

    time = SimpleNamespace(monotonic=lambda: clock.now, time=survey.time.time)
    waiting = SimpleNamespace(run=asyncio.run, wrap_future=asyncio.wrap_future, wait_for=wait_for)
    monkeypatch.setattr(survey, "time", time)
    monkeypatch.setattr(survey, "asyncio", waiting)
    monkeypatch.setattr(survey, "read_profile", slowly)
    monkeypatch.setattr(survey, "TOTAL_SECONDS", 10 * PATIENCE)


async def two_prompts(make_agent, url):
    with closing(Database(url)) as database:
        agent = make_agent(database, sampling_wait=PATIENCE)
        first = await agent.afirst_prompt({"question": QUESTION})
        await eventually(idle)
        second = await agent.afirst_prompt({"question": QUESTION})
        await eventually(idle)
    return ["\n".join(message.text for message in each) for each in (first, second)]


@pytest.mark.usefixtures("slow_tables")
@pytest.mark.parametrize(("engine", "role"), [("postgres_url", None), ("mariadb_url", ROLE)])
async def test_the_first_prompt_has_every_table_and_join(request, make_agent, engine, role):
    url = fill(request.getfixturevalue(engine))
    with acting_as(Caller(scopes={"default": role} if role else {})):
        first, second = await two_prompts(make_agent, url)
    assert first == second
    assert "by name only" not in first
    assert "together with" in first


@pytest.mark.usefixtures("slow_tables")
async def test_it_does_not_wait_for_one_slow_view_after_another(make_database, known, monkeypatch):
    read = survey.read_profile

    async def timing_out(source, *arguments):
        source.has_timed_out = True
        await asyncio.sleep(0.02)
        return await read(source, *arguments)

    monkeypatch.setattr(survey, "read_profile", timing_out)
    views = "; ".join(f"CREATE VIEW v_{'a' * n} AS SELECT 1 AS c_{'a' * n}" for n in range(1, 41))
    schema = await known(make_database(views), sampling_wait=PATIENCE)
    assert 0 < len(schema.profiles) < 40
    await eventually(idle)


async def test_a_profile_from_yesterday_is_read_again_first(make_agent, tmp_path, kept_profiles):
    url = fill(f"sqlite:///{tmp_path}/a.sqlite")
    fresh, _ = await two_prompts(make_agent, url)
    [file] = kept_profiles.iterdir()
    kept = json.loads(file.read_text())
    aged = {name: each | {"read_at": each["read_at"] - 50_000} for name, each in kept.items()}
    file.write_text(json.dumps(aged))
    assert await two_prompts(make_agent, url) == [fresh, fresh]
