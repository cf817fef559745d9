"""Sessions in a store of each kind, and in one that is busy or down."""

import asyncio
import threading
from contextlib import closing
from functools import partial

import pytest
import sqlalchemy as sa

from app.http.middleware.authentication import Authenticator
from app.identity import store_buffers
from app.identity.directory import PeopleDirectory
from app.identity.roles import Person, Roles
from app.identity.sessions import Sessions, new_cookie
from app.store import people
from app.store import sessions as rows
from app.store.connection import Store
from app.store.tables import now
from chains.caller import Caller, acting_as
from chains.errors import UnauthenticatedError, UnavailableError
from tests.support.waiting import eventually


@pytest.fixture
def store(request, tmp_path):
    kind = getattr(request, "param", None)
    url = request.getfixturevalue(kind) if kind else f"sqlite:///{tmp_path}/store.sqlite"
    with closing(Store(url)) as store:
        yield store


async def begun(sessions, owner="oidc:ann", most=9):
    await sessions.begin(cookie := new_cookie(), owner, "sealed", most=most)
    return cookie


def rename(store, old, new):
    """While its table is away, every use of a session fails as in an outage."""
    statement = sa.text(f"ALTER TABLE askserve_store_{old} RENAME TO askserve_store_{new}")
    store.run(lambda connection: connection.execute(statement), writes=True)


@pytest.mark.parametrize("store", [None, "mariadb_url", "postgres_url"], indirect=True)
async def test_each_engine_bounds_leases_and_ends_sessions(store, load):
    sessions, directory = Sessions(store, 1), PeopleDirectory(store, Roles(load("")))
    cookies = [await begun(sessions, most=2) for _ in range(4)]
    live = list(filter(None, await asyncio.gather(*map(sessions.live, cookies))))
    assert len(live) == 2
    taking = partial(store.run, partial(rows.lease, row=live[0], until=now() + 9999), writes=True)
    assert sum(await asyncio.gather(*(asyncio.to_thread(taking) for _ in range(4)))) == 1

    ann = Person(id="oidc:ann", name="安 😀", groups=("a",), attributes={"shops": (1, 2)})
    await store.write(directory.entry(ann, now()))
    await store.write(directory.entry(Person(id=ann.id, name="", groups=(), attributes={}), 5))
    [listed] = await store.read(people.outlines)
    assert (listed.name, listed.sessions) == ("安 😀", 2)
    assert await store.write(partial(people.sign_out, id=ann.id)) == 2
    assert not any(await asyncio.gather(*map(sessions.live, cookies)))
    with pytest.raises(UnauthenticatedError):
        await directory.admit_token(ann, now() - 60_000)
    assert await store.write(partial(people.delete_older, moment=now() + 1, limit=9)) == 1


async def test_an_outage_has_a_grace_that_revives_no_ended_session(store, monkeypatch):
    monkeypatch.setattr(store_buffers, "SECONDS_BETWEEN_ROUNDS", 0.01)
    here, there = Sessions(store, 1), Sessions(store, 1)
    kept, ended_before, ended_during, idle = [await begun(here) for _ in range(4)]
    assert all([await here.live(each) for each in (kept, ended_before, ended_during)])
    with monkeypatch.context() as patch:
        patch.setattr(store_buffers, "GRACE_SECONDS", 0)
        assert await here.live(idle)
    await there.end(ended_before)
    await eventually(lambda: len(here._rows._known) == 2)

    rename(store, "sessions", "away")
    assert await here.live(kept)
    for closed in (ended_before, idle):
        with pytest.raises(UnavailableError, match="Keys still work"):
            await here.live(closed)
    assert (await here.end(ended_during))[1] is False
    assert await here.live(ended_during) is None

    rename(store, "away", "sessions")
    await here.close()
    assert await there.live(idle) and not await there.live(ended_during)


async def test_sessions_wait_behind_no_other_work(store):
    sessions, release = Sessions(store, 1), threading.Event()
    cookie, busy = await begun(sessions), []
    for number in range(20):
        with acting_as(Caller(name=str(number))):
            busy.append(asyncio.create_task(store.read(lambda _: release.wait(30))))
    try:
        assert all(await asyncio.gather(*(sessions.live(cookie) for _ in range(200))))
        assert (await sessions.end(cookie))[1] and not any(each.done() for each in busy)
    finally:
        release.set()
        await asyncio.gather(*busy)


async def test_a_key_reads_no_store_and_a_new_key_ends_its_sessions(store, load):
    def asked(authenticator, name, value):
        scope = {"type": "http", "path": "/me", "headers": [(name, value.encode())]}
        return authenticator.identify(scope)

    old, new = (Authenticator(load(f"keys.a.key = '{key}'"), store) for key in ("old", "new"))
    caller, _ = await asked(old, b"authorization", "Bearer old")
    assert not store.file.exists()
    cookie = new_cookie()
    await old.sessions.begin(cookie, caller.id, old.keys.proof_for(caller, cookie), most=9)
    assert await asked(old, b"cookie", f"askserve_session={cookie}") == (caller, "key_session")
    with pytest.raises(UnauthenticatedError):
        await asked(new, b"cookie", f"askserve_session={cookie}")
