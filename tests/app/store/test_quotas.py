"""Each owner has a quota of each kind of record, and a full store still deletes."""

import secrets
import shutil
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from app.identity.sessions import Sessions, new_cookie
from app.records.recorded_chain import new_turn, not_saved
from app.store import (
    conversations,
    glossaries,
    links,
    people,
    reviews,
    translation_memory,
    verified,
)
from app.store.connection import Store, StoreFullError
from app.store.probing import probe
from chains.caller import Caller
from chains.errors import QuotaError
from chains.notices import in_chinese
from tests.app.records.team import Team
from tests.support.service import ROOT

pytestmark = pytest.mark.slow

TEXT = "x" * 4_000


def add_turn(connection, owner, name, text=TEXT):
    turn = new_turn("sql-agent", "shop", "Why?", {"answer": "", "rows": [[text]]}, {})
    conversations.add_turn(connection, "c", {**turn, "owner": owner})


def add_link(kind, connection, owner, name):
    empty = dict.fromkeys(("rows_digest", "database", "author", "question", "answer"), "")
    link = {**empty, "turn": name, "conversation": owner, "owner": owner, "sql": TEXT}
    links.add(connection, kind, link)


def add_feedback(connection, owner, name):
    empty = dict.fromkeys(("database", "author", "question", "sql", "corrected_sql"), "")
    said = {"correct": True, "is_follow_up": False, "comment": TEXT}
    reviews.add(connection, {**empty, **said, "turn": name, "conversation": owner, "owner": owner})


def delete_conversation(store, owner):
    delete = partial(conversations.delete_some, keys=[conversations.key_of(owner, "c")])
    while store.run(delete, writes=True) is None:
        pass


ADDERS = {
    "conversations": add_turn,
    "shared links": partial(add_link, "share"),
    "pins": partial(add_link, "pin"),
    "feedback": add_feedback,
    "verified": lambda c, owner, name: verified.put(c, owner, Caller(id=owner), [(name, TEXT)]),
    "translations": lambda c, owner, name: translation_memory.put(c, owner, {owner + name: TEXT}),
    "glossaries": lambda c, owner, name: glossaries.put(c, owner, name, "de", {"a": TEXT}),
}


def test_each_kind_has_a_quota_for_each_owner(url):
    with closing(Store(url, quota_bytes=140_000)) as store:
        for what, add in ADDERS.items():
            with pytest.raises(QuotaError, match=what) as refusal:
                for number in range(20):
                    store.run(partial(add, owner="greedy", name=str(number)), writes=True)
            assert number > 0
            assert "配额" in in_chinese(not_saved(refusal.value))
            store.run(partial(add, owner="other", name="0"), writes=True)
            if add is not add_turn:
                store.run(partial(add, owner="greedy", name="0"), writes=True)
        delete_conversation(store, "greedy")
        store.run(partial(add_turn, owner="greedy", name=""), writes=True)


async def fill_and_delete(folder):
    def add(connection):
        add_turn(connection, "greedy", "", secrets.token_hex(500_000))

    url, cookies = f"sqlite:///{folder}/store.sqlite", [new_cookie(), new_cookie()]
    with closing(Store(url)) as store, pytest.raises(StoreFullError):
        for cookie in cookies:
            await Sessions(store, 1).begin(cookie, "ann", "x" * 3000, most=2)
        for _ in range(200):
            await store.write(add)
    with open(f"{folder}/filler", "wb", 0) as filler, pytest.raises(OSError):  # noqa: ASYNC230, PTH123
        for _ in range(10_000):
            filler.write(bytes(4096))
    with closing(Store(url)) as store:
        with pytest.raises(StoreFullError):
            await probe(store)
        assert (await Sessions(store, 1).end(cookies[0]))[1]
        assert await store.write(partial(people.sign_out, id="ann")) == 1
        delete_conversation(store, "greedy")
        await probe(store)
        await store.write(add)


def test_a_store_on_a_full_disk_opens_says_so_and_deletes(tmp_path):
    code = "import asyncio, sys, tests.app.store.test_quotas as t\n"
    code += "asyncio.run(t.fill_and_delete(sys.argv[1]))"
    mounting = 'mount -t tmpfs -o size=20m small "$0" && exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", mounting, tmp_path, sys.executable, "-c", code]
    command.append(tmp_path)
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("This machine gives no namespace in which to mount a small disk.")
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_one_caller_cannot_fill_the_audit(scripted, tmp_path):
    def ask(key, sql):
        headers = {"Authorization": f"Bearer {key}"}
        return team.post("/sql/invoke", {"sql": sql}, headers=headers).status_code

    with Team(scripted, tmp_path, ASKSERVE_QUOTA_BYTES=800_000) as team:
        assert [ask("east", f"DROP {'x' * 60_000}") for _ in range(6)] == [422] * 2 + [413] * 4
        assert ask("boss", "SELECT 1") == 200
        outcomes = [each["outcome"] for each in team.audit(count=4)]
    assert outcomes == ["sql_refused", "sql_refused", "over_quota", "ok"]
