"""Weather, Wikipedia and search, against loopback servers that follow each documented protocol."""

import logging
import re
from urllib.parse import parse_qs

import pytest
from aiohttp import web

from app.settings import Settings
from chains.assistant import ToolOptions, create_assistant, create_tools
from chains.assistant.tools.weather import for_customers
from chains.errors import InputError, RateLimitedError, ToolError, UnavailableError
from tests.support.scripted_model import Say
from tests.support.waiting import free_port

KEY = "k3y-private"
PLACES = [
    ("北京", "重庆市", "中国", "CN", None),
    ("北京", "四川", "中国", "CN", None),
    ("北京市", "北京市", "中国", "CN", 18_960_744),
    ("Paris", "Île-de-France", "France", "FR", 2_138_551),
    ("Paris", "Texas", "United States", "US", 24_782),
    ("Bathurst", "New South Wales", "Australia", "AU", 137_000),
    ("Bath", "England", "United Kingdom", "GB", 94_782),
]
FORECAST = {
    "current": {"time": "2026-01-05T14:00", "temperature_2m": -3.5, "weather_code": 71},
    "daily": {
        "time": ["2026-01-05"],
        "temperature_2m_min": [-9],
        "temperature_2m_max": [None],
        "weather_code": [3],
    },
}


def geocode(request):
    """Two characters match exactly, more match prefixes, and Chinese needs language=zh."""
    wanted, found = request.query["name"].lower(), []
    for number, (name, region, country, code, population) in enumerate(PLACES):
        matches = name.lower().startswith(wanted) if len(wanted) > 2 else name == wanted
        if matches and (name.isascii() or request.query["language"] == "zh"):
            place = {"name": name, "admin1": region, "country": country, "country_code": code}
            place |= {"latitude": number, "longitude": 1.5}
            found.append(place | ({"population": population} if population else {}))
    return {"results": found} if found else {"generationtime_ms": 0.1}


def failing(status, body, **headers):
    return lambda _: web.json_response(body, status=status, headers=headers)


@pytest.fixture
def ask(use, site):
    names = ("open_meteo_url", "geocoding_url", "weatherapi_url", "tavily_url")
    urls = dict.fromkeys(names, f"{site.url}/") | {"wikipedia_url": site.url + "/{language}"}
    return lambda tool, arguments, **options: use(tool, arguments, **{**urls, **options})


@pytest.mark.parametrize(
    ("city", "place", "latitude"),
    [
        ("北京", "北京市, 中国", 2),
        ("北京市", "北京市, 中国", 2),
        ("北京，四川", "北京, 四川, 中国", 1),
        ("北京，四川省", "北京, 四川, 中国", 1),
        (" PARIS ", "Paris, Île-de-France, France", 3),
        ("Paris, Texas", "Paris, Texas, United States", 4),
        ("Paris, USA", "Paris, Texas, United States", 4),
        ("Bath", "Bath, England, United Kingdom", 6),
    ],
)
async def test_open_meteo_names_the_place_it_resolved(ask, site, city, place, latitude):
    site.pages = {"/search": geocode, "/forecast": FORECAST}
    result = await ask("weather", {"city": city})
    assert float(site.requests[-1].query["latitude"]) == latitude
    assert (result["place"], result["temperature_c"]) == (place, -3.5)
    assert result["condition"] == "light snow"
    assert result["forecast"] == [
        {"date": "2026-01-05", "min_c": -9, "max_c": None, "condition": "overcast"}
    ]


async def test_weather_and_a_sum_in_one_turn(site, model, scripted):
    site.pages = {"/search": geocode, "/forecast": FORECAST}
    tools = create_tools(ToolOptions(open_meteo_url=site.url, geocoding_url=site.url))
    calls = [("weather", {"city": "北京"}), ("calculator", {"expression": "(25+18)/2"})]
    scripted.say(Say(calls=calls), "零下3.5度；结果是21.5。")
    question = "北京今天多少度？顺便计算一下(25+18)/2"
    weather, total = (await create_assistant(model, tools).ainvoke({"input": question}))["steps"]
    assert (weather["result"]["place"], total["result"]) == ("北京市, 中国", 21.5)
    assert "北京市" in scripted.requests[1]["messages"][-2]["content"]


async def test_an_unknown_place_is_not_guessed(ask, site):
    site.pages = {"/search": geocode, "/forecast": FORECAST}
    with pytest.raises(ToolError, match="No place matches 'Atlantis'"):
        await ask("weather", "Atlantis")
    with pytest.raises(ToolError, match="Paris, Texas"):
        await ask("weather", "Paris, Peru")


async def test_weatherapi_serves_with_a_key(ask, site):
    site.pages["/current.json"] = {
        "location": {"name": "Beijing", "region": "Beijing", "country": "China"},
        "current": {"temp_c": 21.0, "humidity": 40, "condition": {"text": "晴"}},
    }
    result = await ask("weather", "北京", weatherapi_key=KEY)
    assert dict(site.requests[0].query) == {"key": KEY, "q": "北京", "lang": "zh"}
    assert result.items() >= {"place": "Beijing, China", "temperature_c": 21.0}.items()
    with pytest.raises(ToolError):
        await ask("weather", "auto:ip", weatherapi_key=KEY)
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("reply", "error", "cause"),
    [
        (failing(400, {"error": {"code": 1006, "message": "No"}}), ToolError, "No place"),
        (failing(401, {"error": {"code": 2006, "message": KEY}}), UnavailableError, "its key"),
        (failing(403, {"error": {"code": 2007, "message": "No"}}), UnavailableError, "quota"),
        (lambda _: web.Response(text="<html>"), UnavailableError, "cannot be read"),
        (
            lambda r: web.Response(status=302, headers={"Location": str(r.url)}),
            UnavailableError,
            "",
        ),
    ],
)
async def test_weatherapi_failures_never_show_the_key(ask, site, caplog, reply, error, cause):
    caplog.set_level(logging.DEBUG)
    site.pages["/current.json"] = reply
    with pytest.raises(error, match=cause or "cannot be reached") as raised:
        await ask("weather", "Paris", weatherapi_key=KEY)
    assert KEY not in str(raised.value) + caplog.text


async def test_a_service_that_is_down(ask):
    with pytest.raises(UnavailableError, match="Open-Meteo cannot be reached"):
        await ask("weather", "Paris", geocoding_url=f"http://127.0.0.1:{free_port()}")


@pytest.mark.parametrize(
    ("tool", "path"),
    [("weather", "/search"), ("wikipedia", "/en/w/api.php"), ("web_search", "/search")],
)
async def test_error_replies(ask, site, tool, path):
    site.pages[path] = failing(429, {"error": True, "reason": "limit"}, **{"Retry-After": "7"})
    with pytest.raises(RateLimitedError) as raised:
        await ask(tool, "Paris", tavily_key=KEY)
    assert raised.value.retry_after == 7
    for reply in (failing(400, {}), failing(432, {}), failing(500, {}), failing(200, [1])):
        site.pages[path] = reply
        with pytest.raises(UnavailableError):
            await ask(tool, "Paris", tavily_key=KEY)


@pytest.mark.parametrize(
    ("arguments", "edition"),
    [
        ({"query": "长城"}, "zh"),
        ({"query": "東京タワー"}, "ja"),
        ({"query": "Москва"}, "ru"),
        ({"query": "π day"}, "en"),
        ({"query": "Tour Eiffel", "language": "FR"}, "fr"),
        ("Great Wall", "en"),
    ],
)
async def test_wikipedia_searches_the_language_of_the_query(ask, site, arguments, edition):
    pages = [{"title": "B", "index": 2}, {"title": "A b?", "index": 1, "extract": "First.\n"}]
    site.pages[f"/{edition}/w/api.php"] = {"query": {"pages": pages}}
    assert await ask("wikipedia", arguments) == [
        {"title": "A b?", "url": f"{site.url}/{edition}/wiki/A_b%3F", "summary": "First."},
        {"title": "B", "url": f"{site.url}/{edition}/wiki/B", "summary": ""},
    ]
    assert site.requests[0].headers["User-Agent"].startswith("AskServe/")


async def test_wikipedia_is_told_the_contact_and_its_refusal_asks_for_no_key(ask, site):
    site.pages["/en/w/api.php"] = lambda _: web.Response(status=403, text="Set a user-agent")
    with pytest.raises(UnavailableError, match="set ASKSERVE_CONTACT") as unnamed:
        await ask("wikipedia", "Bath")
    with pytest.raises(UnavailableError, match="access policy"):
        await ask("wikipedia", "Bath", contact="ops@example.com")
    assert "key" not in str(unnamed.value)
    assert re.fullmatch(
        r"AskServe/[\d.]+ \(ops@example.com\)", site.requests[1].headers["User-Agent"]
    )


def test_a_contact_is_an_address_that_fits_in_a_header():
    assert Settings(contact=" Ops＠example.com ").contact == "Ops@example.com"
    for wrong in ("ops", "a@b.c\r\nX-Other: 1", "a@b.c) (x", "运维@example.com"):
        with pytest.raises(ValueError, match="an email or web address"):
            Settings(contact=wrong)


async def test_open_meteo_takes_a_companys_key(ask, site, caplog):
    caplog.set_level(logging.DEBUG, "chains")
    site.pages = {"/search": geocode, "/forecast": FORECAST}
    await ask("weather", "Bath", open_meteo_key=KEY)
    assert [request.query["apikey"] for request in site.requests] == [KEY, KEY]
    site.pages["/forecast"] = failing(400, {"error": True, "reason": f"API key {KEY} is invalid"})
    with pytest.raises(UnavailableError, match="Check its key") as raised:
        await ask("weather", "Bath", open_meteo_key=KEY)
    assert KEY not in str(raised.value) + caplog.text
    site.pages["/search"] = failing(429, {"error": True, "reason": "Daily limit"})
    with pytest.raises(RateLimitedError, match="OPEN_METEO_API_KEY"):
        await ask("weather", "Bath")


def test_a_key_goes_to_open_meteos_customer_hosts():
    urls = ToolOptions().open_meteo_url, ToolOptions().geocoding_url, "https://mirror.example/v1"
    assert list(map(for_customers, urls)) == [
        "https://customer-api.open-meteo.com/v1",
        "https://customer-geocoding-api.open-meteo.com/v1",
        "https://mirror.example/v1",
    ]


async def test_wikipedia_with_no_hits_an_error_or_a_bad_language(ask, site):
    site.pages["/en/w/api.php"] = {"batchcomplete": True}
    assert await ask("wikipedia", "qqq") == []
    site.pages["/en/w/api.php"] = {"error": {"code": "maxlag", "info": "Waiting"}}
    with pytest.raises(UnavailableError, match="maxlag"):
        await ask("wikipedia", "qqq")
    with pytest.raises(InputError, match="language"):
        await ask("wikipedia", {"query": "a", "language": "en/x"})


async def test_tavily_serves_with_a_key(ask, site):
    site.pages["/search"] = {"results": [{"title": "T", "url": "u", "content": "c", "score": 1}]}
    hits = await ask("web_search", "新闻", tavily_key=KEY)
    assert hits == [{"title": "T", "url": "u", "snippet": "c"}]
    assert site.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert (await site.requests[0].json())["query"] == "新闻"
    site.pages["/search"] = {"results": []}
    assert await ask("web_search", "qqq", tavily_key=KEY) == []


async def test_ddgs_serves_without_a_key(ask, site, monkeypatch):
    from ddgs.engines import ENGINES
    from ddgs.engines.duckduckgo import Duckduckgo

    # The real library, left with one engine, which points at the loopback server.
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": Duckduckgo})
    monkeypatch.setattr(Duckduckgo, "search_url", f"{site.url}/html")
    html = '<div class="body"><h2>Tea</h2><a href="https://tea.test/">A drink</a></div>'
    site.pages["/html"] = lambda _: web.Response(text=html, content_type="text/html")
    hits = await ask("web_search", "茶")
    assert hits == [{"title": "Tea", "url": "https://tea.test/", "snippet": "A drink"}]
    assert parse_qs(await site.requests[0].text()) == {"q": ["茶"], "l": ["cn-zh"]}
    site.pages["/html"] = lambda _: web.Response(text="<p>None</p>", content_type="text/html")
    with pytest.raises(UnavailableError, match="nothing matched, or"):
        await ask("web_search", "qqq")
