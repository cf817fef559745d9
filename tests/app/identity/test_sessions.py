"""Sessions on two real replicas. Time passes by making their rows older."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from time import time
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from app.store import people
from app.store.connection import Store
from tests.support.identity_provider import (
    PEOPLE,
    IdentityProvider,
    age_sessions,
    authorize,
    sign_in,
    sign_out,
    team_settings,
)
from tests.support.service import Service, run_cli
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

MORE = """
[keys.robot]
key = "robot"
[proxy]
addresses = ["127.0.0.1"]
user_header = "X-User"
groups_header = "X-Groups"
email_header = "X-Email"
"""
TOKEN = "/oauth2/token"


@pytest.fixture(scope="module")
def running(scripted_server, tmp_path_factory):
    provider, file = IdentityProvider().start(), tmp_path_factory.mktemp("sessions") / "store"
    options = {"toml": team_settings(provider) + MORE, "ASKSERVE_STORE_URL": f"sqlite:///{file}"}
    with Service(scripted_server, **options) as one, Service(scripted_server, **options) as two:
        yield SimpleNamespace(
            provider=provider, one=one, two=two, file=file, store=f"sqlite:///{file}"
        )
    provider.stop()


@pytest.fixture
def team(running):
    for each in (running.provider.quirks, running.provider.replies, running.provider.requests):
        each.clear()
    running.provider.describe("ann", PEOPLE["ann"])
    return running


def me(replica, headers):
    """The role, or else the error's code."""
    reply = replica.http.get("/me", headers=headers).json()
    return reply.get("code") or reply["role"]


def everywhere(team, headers):
    return {me(replica, headers) for replica in (team.one, team.two)}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def people_command(team, *arguments, **variables):
    return run_cli("people", *arguments, ASKSERVE_STORE_URL=team.store, **variables)


def test_signing_out_ends_that_session_everywhere_and_no_other(team):
    first, second = sign_in(team.one.url, "ann"), sign_in(team.one.url, "ann")
    made = httpx.post(f"{team.one.url}/sign-in", headers=bearer("robot"), trust_env=False)
    of_key = {"Cookie": f"askserve_session={made.cookies['askserve_session']}"}
    assert (everywhere(team, first), everywhere(team, of_key)) == ({"regional"}, {None})
    for headers in (first, of_key):
        assert sign_out(team.two.url, headers)
        assert everywhere(team, headers) == {"unauthenticated"}
    assert everywhere(team, second) == {"regional"}


def test_the_store_holds_no_cookie_and_no_token(team):
    ann = sign_in(team.one.url, "ann")
    age_sessions(team.store, 16)
    assert me(team.two, ann) == "regional"
    secrets = [
        ann["Cookie"].partition("=")[2],
        dict(team.provider.requests)[TOKEN]["refresh_token"],
    ]
    with closing(sqlite3.connect(team.file)) as connection:
        stored = str(connection.execute("SELECT * FROM askserve_store_sessions").fetchall())
    assert "oidc:" in stored and not [each for each in secrets if each in stored]


def test_an_expired_session_still_signs_out_at_the_provider(team):
    ann = sign_in(team.one.url, "ann")
    age_sessions(team.store, 13 * 60)
    assert everywhere(team, ann) == {"unauthenticated"}
    left = httpx.post(f"{team.two.url}/sign-out", headers=ann, trust_env=False)
    assert left.json()["url"].startswith(f"{team.provider.url}/oauth2/end_session?")
    assert "askserve_signed_out" in left.cookies
    [hint] = parse_qs(urlsplit(left.json()["url"]).query)["id_token_hint"]
    assert "browser session's" in team.one.http.get("/me", headers=bearer(hint)).text


@pytest.mark.parametrize("quirks", [set(), {"rotating"}])
def test_many_requests_on_two_replicas_use_a_refresh_token_once(team, quirks):
    team.provider.quirks |= quirks
    ann = sign_in(team.one.url, "ann")
    for round, (group, role) in enumerate([("staff", "writer"), ("sales", "regional")] * 2, 1):
        team.provider.describe("ann", PEOPLE["ann"] | {"groups": [group]})
        age_sessions(team.store, 15)
        with ThreadPoolExecutor(12) as threads:
            assert set(threads.map(me, [team.one, team.two] * 6, [ann] * 12)) == {role}
        assert team.provider.refreshes() == round


def test_a_request_does_not_wait_for_a_confirmation_that_is_only_due(team):
    ann, answer = sign_in(team.one.url, "ann"), Event()
    team.provider.replies[TOKEN] = lambda _: answer.wait(30) and None
    team.provider.describe("ann", PEOPLE["ann"] | {"groups": []})
    age_sessions(team.store, 11)
    assert everywhere(team, ann) == {"regional"}
    answer.set()
    wait_until(lambda: everywhere(team, ann) == {None})


def test_a_sign_out_during_a_refresh_is_not_undone(team):
    ann = sign_in(team.one.url, "ann")
    team.provider.replies[TOKEN] = lambda _: sign_out(team.two.url, ann) and None
    age_sessions(team.store, 16)
    assert me(team.one, ann) == "unauthenticated" and team.provider.refreshes() == 1


def test_a_provider_that_refuses_ends_the_session(team):
    ann = sign_in(team.one.url, "ann")
    team.provider.revoke("ann")
    age_sessions(team.store, 11)
    wait_until(lambda: everywhere(team, ann) == {"unauthenticated"})


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        (TOKEN, ("Bad gateway", 502)),
        (TOKEN, ({"error": "slow_down"}, 429)),
        (TOKEN, ({"error": "invalid_client"}, 401)),
        ("/userinfo", ("Bad gateway", 502)),
    ],
)
def test_a_provider_that_is_down_closes_a_session_only_until_it_is_back(team, path, reply):
    team.provider.quirks.add("rotating")
    ann = sign_in(team.one.url, "ann")
    # Then the ID token alone is not enough, and the old refresh token is spent before the fault.
    team.provider.describe("ann", {"groups": ["staff"]})
    team.provider.replies[path] = lambda _: reply
    age_sessions(team.store, 14)
    assert me(team.one, ann) == "regional"
    age_sessions(team.store, 1)
    assert {me(team.one, ann) for _ in range(3)} == {"sign_in_unavailable"}
    assert team.provider.refreshes() == 1
    team.provider.replies.clear()
    assert (me(team.two, ann), team.provider.reuses) == ("writer", 0)


@pytest.mark.parametrize("path", [TOKEN, "/userinfo"])
def test_a_refresh_that_confirms_nothing_leaves_it_to_the_browser(team, path):
    ann = sign_in(team.one.url, "ann")
    reply = ({"error": "unauthorized_client"}, 400) if path == TOKEN else {"sub": "ann"}
    team.provider.replies[path] = lambda _: reply
    age_sessions(team.store, 15)
    assert everywhere(team, ann) == {"confirmation_needed"}


def test_groups_that_a_refresh_does_not_mention_are_not_taken_for_none(team):
    ann, provider = sign_in(team.one.url, "ann"), team.provider
    thin = {"access_token": "x", "id_token": provider.token("ann", groups=None)}
    provider.replies |= {TOKEN: lambda _: thin, "/userinfo": lambda _: ({"error": "x"}, 403)}
    age_sessions(team.store, 15)
    assert everywhere(team, ann) == {"confirmation_needed"}


def test_a_silent_redirect_confirms_only_the_same_live_session(team):
    def silently(sub):
        asking = browser.get("/sign-in?silent=true").headers["Location"]
        assert "prompt=none" in asking
        asking = asking.replace("&prompt=none", "")
        browser.get(browser.post(asking, data={"sub": sub}).headers["Location"])
        return browser.get("/me").status_code

    team.provider.quirks.add("no_refresh")
    with httpx.Client(base_url=team.one.url, trust_env=False) as browser:
        browser.get(authorize(browser, "ann"))
        age_sessions(team.store, 15)
        assert browser.get("/me").json()["code"] == "confirmation_needed"
        assert [silently(sub) for sub in ("ann", "bob", "ann")] == [200, 401, 401]


def test_the_operator_lists_people_and_signs_one_out(team):
    def record(name):
        with closing(Store(team.store)) as store:
            return [row for row in store.run(people.outlines, writes=False) if row.name == name]

    claims = {"name": "李雷", "groups": ["sales"], "product": "x", "email": "li@a.example"}
    team.provider.describe("li", claims)
    li, bob = sign_in(team.one.url, "li"), sign_in(team.one.url, "bob")
    old = [bearer(team.provider.token("li", groups=[], iat=iat)) for iat in (time() - 60, None)]
    assert me(team.one, old[0]) is None
    assert me(team.two, bearer(team.provider.token("eve", email="e@a.example"))) is None
    assert me(team.two, {"X-User": "pat", "X-Groups": "staff", "X-Email": "p@a.example"})
    wait_until(lambda: record("e@a.example") and record("pat"))

    lines = people_command(team, "--json", "--search", "A.example").stdout.splitlines()
    listed = {each["email"]: each for each in map(json.loads, lines)}
    roles = {email: each["role"] for email, each in listed.items()}
    assert roles == {"li@a.example": "regional", "e@a.example": "", "p@a.example": "writer"}
    assert listed["li@a.example"]["attributes"]["product"] == "x"

    done = people_command(team, "sign-out", "LI@a.example", LANGUAGE="zh_CN")
    assert "结束的会话：1 个" in done.stderr
    assert [everywhere(team, each) for each in (li, *old)] == [{"unauthenticated"}] * 3
    assert everywhere(team, bob) == {"writer"}
    assert me(team.one, bearer(team.provider.token("li", iat=time(), **claims))) == "regional"
    assert everywhere(team, sign_in(team.two.url, "li")) == {"regional"}
