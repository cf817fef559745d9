"""Signing in with a real OpenID provider, through nginx with TLS and a path prefix."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, button, dialog, send
from tests.support.certificates import Authority
from tests.support.identity_provider import IdentityProvider, age_sessions, team_settings
from tests.support.scripted_model import Say, run_sql
from tests.support.service import Service
from tests.support.waiting import free_port, wait_until

SITE = """
upstream replicas {{ server 127.0.0.1:{first}; server 127.0.0.1:{second}; }}
server {{
  listen 127.0.0.1:{port} ssl; ssl_certificate server.pem; ssl_certificate_key server.key;
  listen 127.0.0.1:{plain};
  location /ask/ {{
    proxy_pass http://replicas/; proxy_buffering off;
    proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto $scheme;
  }}
}}
"""


@pytest.fixture(scope="module")
def provider():
    provider = IdentityProvider().start()
    yield provider
    provider.stop()


@pytest.fixture(scope="module")
def addresses(scripted_server, nginx, provider, tmp_path_factory):
    """Two replicas take requests in turn. Only without TLS are they on the provider's site."""
    folder, port = tmp_path_factory.mktemp("sign-in"), free_port()
    Authority(folder, "authority").issue("server", "127.0.0.1")
    options = {"toml": team_settings(provider), "ASKSERVE_ROOT_PATH": "/ask"}
    with (
        Service(scripted_server, **options) as first,
        Service(scripted_server, **options) as second,
    ):
        ports = {"port": port, "plain": free_port(), "first": first.port, "second": second.port}
        with nginx(SITE.format(**ports), port, folder):
            yield f"https://127.0.0.1:{port}/ask/", f"http://127.0.0.1:{ports['plain']}/ask/"


@pytest.fixture
def url(addresses, request):
    return addresses[getattr(request, "param", "") == "same site"]


@pytest.fixture
def page(visitor, url, provider):
    provider.quirks.clear()
    page = visitor.open(url, ignore_https_errors=True)
    # The provider's own page names a style sheet on another host, and no icon.
    page.context.route("**/pico.min.css", lambda route: route.fulfill(content_type="text/css"))
    visitor.expect_console_error("status of 404")
    return page


def sign_in(page, sub):
    button(page, "Sign in").click()
    page.get_by_placeholder("sub").fill(sub)
    button(page, "Authorize").click()


def sign_out(page, provider, url):
    """It ends at the provider, which is told whose session it was."""
    button(page, "Sign out").click()
    page.wait_for_url(f"{provider.url}/oauth2/end_session?id_token_hint=*")
    page.goto(url)


def where_to_sign_in(page, url):
    asking = {"headers": {"Accept": "text/html"}, "max_redirects": 0}
    return page.request.get(f"{url}sign-in", **asking).headers["location"]


def pass_time(minutes):
    age_sessions(os.environ["ASKSERVE_STORE_URL"], minutes)


def test_a_person_sees_their_rows_and_the_next_person_nothing_of_it(page, provider, url, scripted):
    sign_in(page, "ann")
    expect(page.locator(".budget")).to_have_text("1,000,000 tokens left")
    [cookie] = [each for each in page.context.cookies() if each["name"].startswith("askserve")]
    flags = [cookie[name] for name in ("httpOnly", "secure", "sameSite", "path")]
    assert flags == [True, True, "Lax", "/ask"]
    scripted.say(run_sql("SELECT product_name FROM products"), "One.")
    expect(ask(page).locator("td")).to_have_text(["蓝牙耳机"])
    button(page, "安").click()
    expect(page.get_by_role("dialog")).to_contain_text("regional")
    sign_out(page, provider, url)
    sign_in(page, "bob")
    expect(page.locator("nav a")).to_have_text(["Translate"])
    assert "蓝牙耳机" not in page.content()
    asked = [query for path, query in provider.requests if path == "/oauth2/authorize"]
    assert asked[-1]["prompt"] == "login"


def test_a_shared_link_is_reached_through_the_sign_in(page, url, scripted):
    sign_in(page, "ann")
    scripted.say(run_sql("SELECT product_name FROM products"), "One.")
    button(ask(page), "Share").click()
    button(page, "Create link").click()
    link = page.get_by_label("Link", exact=True).input_value()
    assert link.startswith(f"{url}playground#shared/")
    page.context.clear_cookies()
    page.goto("about:blank")
    page.goto(link)
    sign_in(page, "ann")
    expect(page.locator("main")).to_contain_text("Shared by 安")
    assert page.url == link


def test_a_person_with_no_role_is_told_so(page, provider, url):
    sign_in(page, "eve")
    expect(page.get_by_text("signed in as Eve, but none of your groups has a role")).to_be_visible()
    expect(page.locator("nav a")).to_have_count(0)
    # Their session has expired by the time that they leave.
    pass_time(13 * 60)
    sign_out(page, provider, url)
    expect(button(page, "Sign in")).to_be_visible()


def test_the_reference_shares_the_sign_in(page, url):
    page.goto(f"{url}docs")
    sign_in(page, "bob")
    expect(page.locator(".opblock-tag[data-tag=translate]")).to_be_visible()
    expect(page.locator(".opblock-tag[data-tag=assistant]")).to_have_count(0)


def test_a_refusal_an_expired_token_and_a_wrong_audience_sign_nobody_in(page, provider):
    button(page, "Sign in").click()
    button(page, "Deny").click()
    expect(page.get_by_role("alert")).to_contain_text("cancelled or refused")
    for fault in ({"token_seconds": -300}, {"claims": {"aud": "another-app"}}):
        provider.start(**fault)
        sign_in(page, "ann")
        expect(page.get_by_role("alert")).to_contain_text("The sign-in failed")
    assert "askserve_session" not in str(page.context.cookies())
    # Every start has a new key, so this is a rotation too.
    provider.start()
    sign_in(page, "ann")
    expect(button(page, "安")).to_be_visible()


def test_while_the_provider_is_down_sessions_last_and_sign_in_says_so(page, provider, url):
    sign_in(page, "ann")
    expect(button(page, "安")).to_be_visible()
    provider.stop()
    try:
        page.reload()
        expect(button(page, "安")).to_be_visible()
        page.goto("about:blank")
        page.context.clear_cookies()
        # Each replica knows within a second.
        wait_until(lambda: all("failed=" in where_to_sign_in(page, url) for _ in "12"))
        page.goto(url)
        button(page, "Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text("provider cannot be reached")
    finally:
        provider.start()
    sign_in(page, "bob")
    expect(button(page, "Bob")).to_be_visible()


def test_two_tabs_that_sign_in_at_once_both_work(page, url):
    other = page.context.new_page()
    other.goto(f"{url}playground#translate")
    for tab in (page, other):
        button(tab, "Sign in").click()
        tab.get_by_placeholder("sub").fill("ann")
    for tab in (page, other):
        button(tab, "Authorize").click()
        expect(button(tab, "安")).to_be_visible()
    assert other.url.endswith("#translate") and page.locator(".starter").count()


@pytest.mark.parametrize("url", ["same site"], indirect=True)
def test_a_hidden_frame_confirms_a_session_beside_a_draft_and_a_stream(page, provider, scripted):
    provider.quirks |= {"no_refresh", "remembers"}
    page.clock.install()
    sign_in(page, "ann")
    scripted.say(run_sql("SELECT 1"), Say("It has begun. The rest is", fault="stall"))
    turn = send(page, "Which?")
    expect(turn).to_contain_text("It has begun.")
    page.get_by_label("Your question").fill("a draft")
    pass_time(10)
    with page.expect_response(
        lambda reply: "callback" in reply.url and reply.request.resource_type == "fetch"
    ) as confirmed:
        page.clock.fast_forward("10:00")
    assert confirmed.value.ok
    pass_time(10)
    assert page.evaluate("fetch('me').then((reply) => reply.status)") == 200
    expect(page.get_by_label("Your question")).to_have_value("a draft")
    expect(page.get_by_label("Your question")).to_be_focused()
    assert scripted.open_calls == 1 and not turn.locator(".summary").count()


def test_without_the_frame_a_window_confirms_and_the_question_goes_on(
    page, provider, visitor, scripted
):
    visitor.expect_console_error("status of 401")
    provider.quirks |= {"no_refresh", "remembers"}
    sign_in(page, "ann")
    expect(page.locator(".starter").first).to_be_visible()
    pass_time(15)
    scripted.say(run_sql("SELECT product_name FROM products"), "One.")
    page.evaluate("Object.defineProperty(navigator, 'userActivation', { value: null })")
    turn = send(page, "Which?")
    with page.expect_popup() as opened:
        button(dialog(page), "Continue").click()
    expect(turn.locator("td")).to_have_text(["蓝牙耳机"])
    expect(dialog(page)).to_have_count(0)
    assert opened.value.is_closed() or opened.value.wait_for_event("close")
