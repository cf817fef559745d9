import asyncio
import base64
import hashlib
import hmac
import json
import secrets
import socket
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey

from app.identity.oidc import provider as provider_module
from app.identity.oidc.sign_in import OidcSignIn
from app.identity.roles import Person, Roles
from chains.errors import ConfigurationError, UnauthenticatedError, UnavailableError
from tests.support.identity_provider import IdentityProvider, authorize, team_settings
from tests.support.service import Service
from tests.support.waiting import wait_until

PRODUCTS = {"input": {"sql": "SELECT product_name FROM products"}}


@pytest.fixture(scope="module")
def provider():
    provider = IdentityProvider().start()
    yield provider
    provider.stop()


@pytest.fixture(scope="module")
def team(scripted_server, provider):
    with Service(scripted_server, toml=team_settings(provider)) as service:
        yield service


@pytest.fixture
def browser(team):
    with httpx.Client(base_url=team.url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def replica(load, provider):
    def replica(oidc="", **flags):
        settings = load(team_settings(provider, oidc), **flags)
        return OidcSignIn(settings, settings.oidc)

    return replica


def me(team, token):
    return team.http.get("/me", headers={"Authorization": f"Bearer {token}"})


def test_the_local_caller_is_gone(team):
    assert team.http.post("/sql/invoke", json=PRODUCTS).status_code == 401
    report = team.http.get("/readyz").json()
    assert (report["databases"], report["sign_in"], report["signed_in"]) == ({}, ["oidc"], False)


def test_a_session_has_the_first_matching_role_and_the_persons_rows(browser):
    back = browser.get(authorize(browser, "ann"))
    [cookie] = [each for each in back.headers.get_list("Set-Cookie") if "_session=" in each]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    who = browser.get("/me")
    assert (who.json()["name"], who.json()["role"]) == ("安", "regional")
    assert who.headers["Cache-Control"] == "no-store"
    assert browser.post("/sql/invoke", json=PRODUCTS).json()["output"]["rows"] == [["蓝牙耳机"]]
    browser.post("/sign-out")
    assert browser.get("/me").status_code == 401
    assert "prompt=login" in browser.get("/sign-in").headers["Location"]


def test_a_person_in_no_group_gets_nothing(browser):
    browser.get(authorize(browser, "eve"))
    who = browser.get("/me").json()
    assert [who[name] for name in ("role", "databases", "routes", "tools")] == [None, [], [], []]
    for path in ("/tools", "/databases", "/openapi.json", "/metrics", "/sql/input_schema"):
        assert browser.get(path).json()["code"] == "no_role"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_cannot_use_or_end_a_session(browser, headers):
    browser.get(authorize(browser, "ann"))
    for path in ("/sql/invoke", "/sign-out"):
        refused = browser.post(path, json=PRODUCTS, headers=headers)
        assert refused.json()["code"] == "foreign_origin"


def test_an_answer_to_another_request_signs_nobody_in(team, browser):
    assert team.http.get(authorize(browser, "ann")).json()["code"] == "sign_in_stale"
    assert browser.get(authorize(browser, "ann", state="x")).json()["code"] == "sign_in_stale"
    assert "'nonce'" in browser.get(authorize(browser, "ann", nonce="x")).text
    assert "invalid_grant" in browser.get(authorize(browser, "ann", code_challenge="x")).text
    assert browser.get("/me").status_code == 401


def test_the_way_back_stays_within_the_service(browser):
    for wanted in ("sql/playground/", "docs", "playground#shared/0a", "playground#a/%E5%91"):
        assert browser.get(authorize(browser, "ann", wanted)).headers["Location"] == f"../{wanted}"
    for wanted in ("//a.example", "https://a.example", "a/../../b", "a\\b", "a/%2e%2e/b", "a\n"):
        assert browser.get(authorize(browser, "ann", wanted)).headers["Location"] == "../playground"


def test_behind_https_the_cookie_is_secure_and_the_callback_is_public(team):
    headers = {"Host": "ask.example", "X-Forwarded-Proto": "https"}
    sent = team.http.get("/sign-in", headers=headers)
    asked = parse_qs(urlsplit(sent.headers["Location"]).query)
    assert asked["redirect_uri"] == ["https://ask.example/sign-in/callback"]
    assert sent.headers["Set-Cookie"].startswith("__Host-")
    assert "Secure" in sent.headers["Set-Cookie"]


def test_large_claims_are_left_out_unless_a_filter_needs_them(browser, provider):
    noise = [secrets.token_hex(16) for _ in range(300)]
    provider.describe("big", {"groups": [*noise, "sales"], "product": "x", "other": noise})
    browser.get(authorize(browser, "big"))
    assert browser.get("/me").json()["role"] == "regional"
    provider.describe("big", {"groups": ["sales"], "product": noise})
    browser.get(authorize(browser, "big"))
    assert "300 values" in browser.post("/sql/invoke", json=PRODUCTS).text
    provider.describe("big", {"groups": ["sales"], "product": noise * 7})
    assert browser.get(authorize(browser, "big")).json()["code"] == "sign_in_too_large"


def test_sign_ins_in_several_tabs_all_work_and_their_cookies_stay_few(browser):
    for _ in range(20):
        browser.get("/sign-in", params={"next": "a" * 400})
    assert sum(map(len, browser.cookies.values())) <= 4000
    first, second = authorize(browser, "ann", "docs"), authorize(browser, "ann")
    assert browser.get(first).headers["Location"] == "../docs"
    cookie = browser.cookies["askserve_session"]
    assert browser.get(second).headers["Location"] == "../playground"
    assert browser.cookies["askserve_session"] == cookie and browser.get("/me").is_success
    assert browser.get(second).json()["code"] == "sign_in_stale"


@pytest.mark.parametrize(
    ("oidc", "offered", "is_basic"),
    [
        ("", ["client_secret_post", "client_secret_basic"], True),
        ("", None, True),
        ("", ["client_secret_post"], False),
        ("token_auth_method = 'client_secret_post'", ["client_secret_basic"], False),
    ],
)
async def test_the_secret_goes_by_basic_unless_that_is_ruled_out(
    replica, provider, monkeypatch, oidc, offered, is_basic
):
    def echo(request):
        return {
            "basic": "Authorization" in request.headers,
            "form": "client_secret" in request.form,
        }

    monkeypatch.setattr(provider, "_metadata", {"token_endpoint_auth_methods_supported": offered})
    monkeypatch.setitem(provider.replies, "/oauth2/token", echo)
    assert await replica(oidc).client.trade({}) == (200, {"basic": is_basic, "form": not is_basic})


def test_people_in_no_group_have_a_role_only_where_one_is_set(load, provider):
    def role(toml, id, *groups):
        person = Person(id=id, name="", groups=groups, attributes={})
        return Roles(load(toml)).caller_of(person).role

    proxy = "[proxy]\naddresses = ['::1']\n"
    for_oidc = team_settings(provider, "default_role = 'writer'") + proxy
    for_proxy = f"{team_settings(provider)}{proxy}default_role = 'writer'"
    assert [role(for_oidc, id) for id in ("oidc:1", "proxy:1")] == ["writer", ""]
    assert [role(for_proxy, id) for id in ("oidc:1", "proxy:1")] == ["", "writer"]
    assert role(for_oidc, "oidc:1", "sales") == "regional"


async def test_only_the_provider_gets_the_hint_for_signing_out(replica, provider):
    async def address(url):
        return await replica(f"sign_out_url = '{url}'").sign_out_address("T")

    own = f"{provider.url}/out?post_logout_redirect_uri=x"
    assert await address(own) == f"{own}&id_token_hint=T&client_id=askserve"
    assert await address("https://home.example/bye") == "https://home.example/bye"


def test_a_bearer_token_is_the_same_person_as_their_session(team, browser, provider):
    browser.get(authorize(browser, "ann"))
    assert me(team, provider.token()).json()["id"] == browser.get("/me").json()["id"]
    assert me(team, provider.token("Ann")).json()["id"] != browser.get("/me").json()["id"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"exp": 1}, "expired"),
        ({"exp": None}, "'exp'"),
        ({"aud": "another-app"}, "'aud'"),
        ({"aud": None}, "'aud'"),
        ({"iss": "https://other.example"}, "'iss'"),
        ({"nbf": 1 << 40}, "'nbf'"),
        ({"sub": ""}, "'sub'"),
    ],
)
def test_a_wrong_token_is_refused_with_its_cause(team, provider, changes, reason):
    refused = me(team, provider.token(**changes))
    assert refused.status_code == 401 and reason in refused.json()["detail"]


def test_only_the_providers_private_key_makes_a_token(team, provider):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    def signed(header):
        text = f"{encode(json.dumps(header).encode())}.{provider.token().split('.')[1]}"
        public = provider.key.as_pem(private=False)
        return f"{text}.{encode(hmac.digest(public, text.encode(), hashlib.sha256))}"

    own = RSAKey.generate_key(2048)
    claims = jwt.decode(provider.token(), provider.key).claims
    header = {"alg": "RS256", "kid": provider.key.kid, "jwk": own.as_dict(private=False)}
    odd = [{"alg": "HS256"}, {"alg": "none"}, {"alg": []}, {"alg": "ES256", "kid": {}}, [], "alg"]
    for token in (*map(signed, odd), jwt.encode(header, claims, own), "a.b.c", ".."):
        assert me(team, token).status_code == 401


async def test_claims_become_groups_and_attributes(replica, provider):
    token = provider.token(
        realm={"roles": ["sales"]}, email="a@b.example", email_verified=False, shops=[1, 2]
    )
    person, _ = await replica("groups_claim = 'realm.roles'").person_of_token(token)
    assert (person.groups, person.attributes["shops"]) == (("sales",), (1, 2))
    assert not {"email", "exp", "realm"} & person.attributes.keys()
    with pytest.raises(UnauthenticatedError, match="'aud'"):
        await replica("audience = 'api://ask'").person_of_token(token)


async def test_keys_are_cached_follow_a_rotation_and_outlast_an_outage(
    replica, provider, monkeypatch
):
    oidc, old = replica(), provider.token()
    await oidc.person_of_token(old)
    new = provider.start().token()
    await asyncio.gather(*(oidc.person_of_token(new) for _ in range(20)))
    await oidc.person_of_token(new)
    assert [path for path, _ in provider.requests].count("/jwks") == 1
    with pytest.raises(UnauthenticatedError, match="none of the provider's keys"):
        await oidc.person_of_token(old)
    provider.stop()
    try:
        monkeypatch.setattr(provider_module, "FRESH_SECONDS", 0)
        assert (await oidc.person_of_token(new))[0].name == "安"
        monkeypatch.setattr(provider_module, "USABLE_SECONDS", 0)
        with pytest.raises(UnavailableError):
            await oidc.person_of_token(new)
    finally:
        provider.start()


def test_groups_that_the_id_token_lacks_come_from_user_info(browser, provider):
    methods = {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
    provider.start(claims={"groups": None}, metadata=methods)
    try:
        wait_until(lambda: browser.get("/sign-in") and "/jwks" in dict(provider.requests))
        browser.get(authorize(browser, "ann"))
        assert browser.get("/me").json()["role"] == "regional"
        asked = dict(provider.requests)
        assert "/userinfo" in asked and "client_secret" in asked["/oauth2/token"]
    finally:
        provider.start()


def test_a_discovery_document_for_another_issuer_is_not_used(browser, provider):
    provider.start(metadata={"issuer": f"{provider.url}/other"})
    try:
        wait_until(lambda: "oidc.issuer" in browser.get("/sign-in").text)
    finally:
        provider.start()


async def test_a_silent_provider_meets_a_deadline(load, monkeypatch):
    monkeypatch.setattr(provider_module, "CALL_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        issuer = f"http://127.0.0.1:{silent.getsockname()[1]}"
        oidc = load(f"[oidc]\nissuer = '{issuer}'\nclient_id = 'a'\nclient_secret = 'b'").oidc
        with pytest.raises(UnavailableError, match="no answer"):
            await provider_module.Provider(oidc).published()


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[oidc]\nissuer = 'http://id.example'\nclient_id = 'a'", "oidc .* https://"),
        ("[oidc]\nissuer = 'https://id.example'\nclient_id = 'a'", "set session_secret"),
        ("[oidc]\nissuer = 'https://id.example'\nclientid = 'a'", "did you mean client_id"),
        ("[proxy]", "proxy.addresses"),
        ("[proxy]\naddresses = ['::1']\ndefault_role = 'all'", "proxy.default_role names 'all'"),
        ("[proxy]\naddresses = ['0.0.0.0/0']", "proxy.addresses.0 .* anyone"),
        ("[proxy]\naddresses = ['gateway']", "proxy.addresses.0 .* 10.0.0.5"),
    ],
)
def test_a_wrong_setting_is_named(load, toml, message):
    with pytest.raises(ConfigurationError, match=message):
        load(toml)
