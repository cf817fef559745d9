import asyncio
import gzip

import pytest
from aiohttp import web
from yarl import URL

from chains.assistant import ToolOptions, create_tools
from chains.assistant.tools import fetch_url
from chains.assistant.tools import web as tool_web
from chains.errors import ConfigurationError, DeadlineError, ToolError, UnavailableError

PAGE = """<html><head><meta charset="gb2312"><title>价目</title><style>p {}</style></head><body>
<nav><a>Home</a></nav><script>alert("<p>")</script><h1>朱镕基 &amp; Co</h1>
<p>One <b>bold</b>
   word<br>next<p hidden>unseen</p><!-- remark -->
<table><tr><th>Name</th><th>Price</th></tr><tr><td>Tea</td><td>3</td></tr></table>
<pre>if x:\n    y()</pre>"""


def page(body=b"", content_type="text/html", status=200, **headers):
    headers["Content-Type"] = content_type
    return lambda _: web.Response(body=body, status=status, headers=headers)


@pytest.fixture
def fetch(use, site):
    return lambda url: use("fetch_url", {"url": url}, fetch_hosts=(site.host,))


async def test_a_page_becomes_readable_text(fetch, site):
    site.pages = {"/": page(status=302, Location="/page"), "/page": page(PAGE.encode("gbk"))}
    assert await fetch(site.url) == (
        "价目\n朱镕基 & Co\nOne bold word\nnext\nName | Price\nTea | 3\nif x:\n    y()"
    )


async def test_other_text_comes_as_it_is(fetch, site):
    site.pages = {"/": page('{"a": "<b>字"}'.encode(), "application/json"), "/empty": page()}
    assert await fetch(site.url) == '{"a": "<b>字"}'
    assert await fetch(f"{site.url}/empty") == ""


async def test_an_unlisted_host_is_never_asked(fetch, site, start_site):
    other = await start_site()
    site.pages = {
        "/full": page(status=302, Location=other.url),
        "/short": page(status=307, Location=f"//{other.host}/"),
    }
    for url in (other.url, f"{site.url}/full", f"{site.url}/short", f"{other.url}#@{site.host}"):
        with pytest.raises(ToolError, match="not allowed"):
            await fetch(url)
    for url in (f"http://{site.host}@{other.host}/", f"ftp://{site.host}/", "http://[/"):
        with pytest.raises(ToolError, match=r"not plain http|not a valid URL"):
            await fetch(url)
    assert other.requests == []


@pytest.mark.parametrize(
    ("entry", "url", "covered"),
    [
        ("Docs.Test", "https://DOCS.test:8443/a", True),
        ("docs.test", "https://a.docs.test", False),
        ("docs.test", "https://docs.test.other.test", False),
        ("*.docs.test", "https://a.b.docs.test", True),
        ("*.docs.test", "https://mydocs.test", False),
        ("docs.test:80", "http://docs.test", True),
        ("docs.test:80", "https://docs.test", False),
        ("例子.test", "https://xn--fsqu00a.test", True),
    ],
)
def test_what_an_entry_covers(entry, url, covered):
    assert fetch_url._Host.parse(entry).covers(URL(url)) is covered


@pytest.mark.parametrize("entry", ["*", "", "https://docs.test", "docs.test/path", "a.test:x"])
def test_a_bad_entry_stops_start_up(entry):
    with pytest.raises(ConfigurationError, match="not a host"):
        create_tools(ToolOptions(fetch_hosts=(entry,)))


@pytest.mark.parametrize(
    ("reply", "error", "cause"),
    [
        (page(status=302, Location="/"), ToolError, "more than 5 times"),
        (page(status=404), ToolError, "HTTP 404"),
        (page(status=502), UnavailableError, "HTTP 502"),
        (page(b"%PDF", "application/pdf"), ToolError, "application/pdf, not text"),
        (page(b"a", "text/plain; charset=none"), ToolError, "unknown encoding"),
    ],
)
async def test_failures(fetch, site, reply, error, cause):
    site.pages["/"] = reply
    with pytest.raises(error, match=cause):
        await fetch(site.url)


async def test_size_is_capped_after_decompression(fetch, site):
    body = gzip.compress(b"<p>start</p>" + b" " * (2 * tool_web.MAX_BYTES) + b"<p>end</p>")
    site.pages["/"] = page(body, **{"Content-Encoding": "gzip"})
    assert await fetch(site.url) == "start\n[Cut: only the first 3 MiB of the page were read.]"


async def test_a_dripping_page_meets_the_deadline(fetch, site, monkeypatch):
    async def drip(request):
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        await response.prepare(request)
        for _ in range(1000):
            await response.write(b".")
            await asyncio.sleep(0.02)
        return response

    monkeypatch.setattr(tool_web, "SECONDS", 0.2)
    site.pages["/"] = drip
    with pytest.raises(DeadlineError, match="did not answer"):
        await fetch(site.url)
