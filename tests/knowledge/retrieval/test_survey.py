"""The profile is read in the background, within bounds, and not paid for twice."""

import asyncio
import gc
import sqlite3
import threading
import weakref
from contextlib import closing

from chains.database import Database, own_queries, sample_database_url
from chains.errors import DatabaseUnavailableError
from chains.knowledge.profile import profiling
from chains.knowledge.retrieval import survey
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.sql import SqlAgentOptions
from tests.support.scripted_model import Say
from tests.support.waiting import eventually

MANY = "".join(
    f"CREATE TABLE {name}_{kind} (label TEXT); INSERT INTO {name}_{kind} VALUES ('v');"
    for name in ("alpha", "beta", "gamma", "delta", "zeta", "theta", "kappa", "sigma")
    for kind in ("rocks", "birds", "boats", "songs", "kites")
)


def idle():
    return all(thread.name != "askserve-survey" for thread in threading.enumerate())


async def test_reading_is_bounded_on_an_endless_table(make_database, known, monkeypatch):
    monkeypatch.setattr(survey, "MAX_VALUES", 500)
    monkeypatch.setattr(profiling, "SCANNED_ROWS", 2_000)
    monkeypatch.setattr(own_queries, "QUERY_SECONDS", 1)
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
    database = make_database(
        f"""CREATE VIEW a_stuck AS {numbers} SELECT MAX(i) AS last FROM n;
        CREATE VIEW endless AS {numbers}
        SELECT 'name ' || i AS name, 'other ' || i AS other, 'kind ' || (i % 2) AS kind FROM n"""
    )
    columns = (await known(database)).profiles["endless"].columns
    sizes = {name: len(seen.names) for name, seen in columns.items()}
    assert sizes["kind"] == 2
    assert min(sizes["name"], sizes["other"]) > 100
    assert sum(sizes.values()) <= 500


async def test_once_its_time_is_spent_only_tables_in_question_are_read(
    make_database, known, monkeypatch
):
    monkeypatch.setattr(survey, "TOTAL_SECONDS", -1)
    database = make_database(MANY)
    assert (await known(database)).profiles == {}
    profiles = (await known(database, question="Count the theta kites")).profiles
    assert profiles["theta_kites"].rows == 1
    assert len(profiles) < 10


async def test_tables_in_question_are_read_first(make_database, known):
    events = []
    await known(make_database(MANY, on_query=events.append), question="Count the theta kites")
    assert "theta_kites" in events[0].sql


async def test_a_table_that_the_model_asks_about_is_read(
    make_database, make_agent, scripted, feedback, monkeypatch
):
    monkeypatch.setattr(survey, "TOTAL_SECONDS", -1)
    scripted.say(Say(calls=[("describe_tables", {"tables": ["zeta_boats"]})]), "No.")
    await make_agent(make_database(MANY)).ainvoke({"question": "Hello"})
    assert feedback() == "TABLE zeta_boats\n  label TEXT one of 'v'\n  (1 row)"


async def test_a_fresh_process_does_not_read_a_large_database_again(
    make_database, known, tmp_path, kept_profiles
):
    first = await known(make_database(MANY))
    await eventually(idle)
    [file] = kept_profiles.iterdir()
    assert file.stat().st_mode & 0o077 == 0

    events = []
    url = f"sqlite:///{tmp_path}/0.sqlite"
    with closing(Database(url, on_query=events.append)) as again:
        assert (await known(again, question="theta kites")).profiles == first.profiles
        await eventually(idle)
    assert events == []

    with closing(Database(url, exclude_tables=["theta_*"])) as narrower:
        assert "theta_kites" not in (await known(narrower)).profiles


async def test_a_kept_profile_that_is_damaged_or_outdated_is_not_used(
    make_database, known, tmp_path, kept_profiles
):
    await known(make_database(MANY))
    await eventually(idle)
    with closing(sqlite3.connect(tmp_path / "0.sqlite")) as connection:
        connection.executescript("ALTER TABLE beta_birds ADD wings INT DEFAULT 2")
    for _ in range(2):
        with closing(Database(f"sqlite:///{tmp_path}/0.sqlite")) as again:
            assert (await known(again)).profiles["beta_birds"].columns["wings"].values == (2,)
            await eventually(idle)
        next(kept_profiles.iterdir()).write_text('{"alpha_rocks": [')


async def test_a_small_databases_cells_are_not_written_to_disk(shop, known, kept_profiles):
    await known(shop)
    await eventually(idle)
    assert not kept_profiles.exists()


async def test_a_question_does_not_wait_long_for_the_profile(first_prompt, shop, monkeypatch):
    release = threading.Event()

    async def held_up(*arguments):
        await asyncio.to_thread(release.wait, 60)
        return await profiling.read_profile(*arguments)

    monkeypatch.setattr(survey, "read_profile", held_up)
    assert "Kettle" not in await first_prompt(shop, "Which products?", sampling_wait=0.05)
    release.set()
    assert "Kettle" in await first_prompt(shop, "Hello")


async def test_a_failed_profile_fails_no_question(first_prompt, shop, monkeypatch):
    async def fail(*_):
        raise DatabaseUnavailableError("gone")

    monkeypatch.setattr(survey, "read_profile", fail)
    assert "TABLE products" in await first_prompt(shop, "Which products?")


async def test_values_are_read_again_in_time(shop, known, monkeypatch, tmp_path):
    monkeypatch.setattr(survey, "RESAMPLE_SECONDS", 0)
    monkeypatch.setattr(survey, "_REST_FACTOR", 0)
    assert (await known(shop)).profiles["products"].rows == 3
    with closing(sqlite3.connect(tmp_path / "0.sqlite")) as connection:
        connection.executescript("DELETE FROM products WHERE id = 2")
    async with asyncio.timeout(30):
        while (await known(shop)).profiles["products"].rows != 2:  # noqa: ASYNC110
            await asyncio.sleep(0.1)


async def test_a_changed_schema_reaches_the_prompt(first_prompt, shop, tmp_path):
    assert "moons" not in await first_prompt(shop, "Hello")
    with closing(sqlite3.connect(tmp_path / "0.sqlite")) as connection:
        connection.executescript("CREATE TABLE moons AS SELECT 'Titan' AS name")
    await shop.query("SELECT name FROM moons")
    assert "moons.name = 'Titan'" in await first_prompt(shop, "How big is titan?")


async def test_an_index_goes_with_its_database():
    database = Database(sample_database_url())
    schema = weakref.ref((await IndexCache(database, SqlAgentOptions(), None).open("")).schema)
    database.close()
    del database
    await asyncio.sleep(0)
    await eventually(lambda: gc.collect() is not None and schema() is None)


async def test_a_join_found_by_values_outlasts_a_new_reading(make_database, monkeypatch):
    rows = "VALUES ('FRA'), ('DEU'), ('ITA'), ('ESP')"
    database = make_database(
        f"""CREATE TABLE lands (iso TEXT PRIMARY KEY); INSERT INTO lands {rows};
        CREATE TABLE cars (origin TEXT); INSERT INTO cars {rows}"""
    )
    opened = await IndexCache(database, SqlAgentOptions(sampling_wait=60), None).open("default")
    await eventually(idle)
    first, cars = opened.schema.profiles["cars"], [opened.schema.tables["cars"]]
    monkeypatch.setattr(survey, "_is_due", lambda profile, factor=1: profile is first)
    await opened.with_profiles(cars)
    await eventually(idle)
    schema = (await opened.with_profiles(cars)).schema
    assert schema.profiles["cars"].read_at > first.read_at
    assert "-> lands.iso" in schema.descriptions.whole
