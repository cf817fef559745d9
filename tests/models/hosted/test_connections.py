import os

import pytest
from yarl import URL

from chains.errors import ConfigurationError, ModelUnavailableError
from chains.models import close_connections
from chains.models.hosted import endpoint
from tests.models.helpers import streamed, whole

MODEL = URL("https://model.invalid/v1")


@pytest.fixture(autouse=True)
def no_proxy_of_the_developer(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


async def test_requests_go_through_the_proxy_with_its_password(scripted, hosted, monkeypatch):
    """The scripted server answers a request for an absolute URL, so it serves as the proxy."""
    monkeypatch.setenv("HTTP_PROXY", f"http://me:pw@127.0.0.1:{URL(scripted.url).port}")
    scripted.say("ok")
    assert (await whole(hosted(base_url="http://model.invalid/v1"))).text == "ok"
    assert scripted.headers[0]["Host"] == "model.invalid"
    assert scripted.headers[0]["Proxy-Authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize(
    ("environment", "url", "proxy"),
    [
        ({"https_proxy": "proxy:3128"}, MODEL, URL("http://proxy:3128")),
        ({"ALL_PROXY": "http://all:1"}, MODEL, URL("http://all:1")),
        ({"ALL_PROXY": "socks5://all:1", "HTTPS_PROXY": "http://p:2"}, MODEL, URL("http://p:2")),
        ({"HTTP_PROXY": "http://p:2"}, MODEL, None),
        ({"HTTPS_PROXY": "http://p:2", "NO_PROXY": "a, .invalid"}, MODEL, None),
        ({"ALL_PROXY": "socks5://all:1"}, URL("http://localhost:11434"), None),
        ({"HTTP_PROXY": "http://p:2"}, URL("http://[::1]:11434"), None),
    ],
)
def test_which_proxy(monkeypatch, environment, url, proxy):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert endpoint.proxy_for(url) == proxy


def test_a_socks_proxy_is_refused_rather_than_bypassed(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://all:1")
    with pytest.raises(ConfigurationError, match="HTTPS_PROXY"):
        endpoint.proxy_for(MODEL)


async def test_a_failed_tls_handshake_says_so(scripted, hosted):
    with pytest.raises(ModelUnavailableError, match="TLS"):
        await whole(hosted(base_url=scripted.url.replace("http:", "https:")))


async def test_closing_is_not_final(scripted, hosted):
    scripted.say("ok")
    model = hosted()
    await streamed(model)
    first = await endpoint._session()
    await close_connections()
    assert first.closed
    assert (await whole(model)).text == "ok"
