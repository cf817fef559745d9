"""The weather, from WeatherAPI.com with a key and from Open-Meteo without one."""

import asyncio
import re
from dataclasses import replace
from typing import Any

from langchain_core.tools import BaseTool
from pydantic import Field

from chains.assistant.options import ToolOptions
from chains.assistant.tools.common import Phrase, language_of, make_tool
from chains.assistant.tools.web import ApiReply, call_api
from chains.errors import ToolError
from chains.notices import Notice
from chains.runtime.schemas import Request
from chains.text.characters import narrow

Place = dict[str, Any]

_BUY_A_KEY = Notice(
    "tools.buy_key",
    "Its keyless service is limited, and not for commercial use: set OPEN_METEO_API_KEY.",
)
_UNKNOWN_PLACE = 1006
_CURRENT = {
    "temperature_c": "temperature_2m",
    "feels_like_c": "apparent_temperature",
    "humidity_percent": "relative_humidity_2m",
    "wind_kph": "wind_speed_10m",
    "precipitation_mm": "precipitation",
}
_DAILY = {"min_c": "temperature_2m_min", "max_c": "temperature_2m_max", "condition": "weather_code"}
_WMO_CODES = {
    "clear": (0,),
    "mostly clear": (1,),
    "partly cloudy": (2,),
    "overcast": (3,),
    "fog": (45, 48),
    "drizzle": (51, 53, 55),
    "freezing drizzle": (56, 57),
    "light rain": (61,),
    "rain": (63,),
    "heavy rain": (65,),
    "freezing rain": (66, 67),
    "light snow": (71,),
    "snow": (73,),
    "heavy snow": (75,),
    "snow grains": (77,),
    "showers": (80, 81, 82),
    "snow showers": (85, 86),
    "thunderstorm": (95,),
    "thunderstorm with hail": (96, 99),
}
_CONDITIONS = {code: words for words, codes in _WMO_CODES.items() for code in codes}


class Arguments(Request):
    """Get the weather in a city. Tell the user which place the result names."""

    city: Phrase = Field(description="Such as 北京, London or 'Paris, Texas'")


def weather_tool(options: ToolOptions) -> BaseTool:
    async def weather(city: str) -> dict[str, Any]:
        ask = _from_weatherapi if options.weatherapi_key else _from_open_meteo
        return await ask(narrow(city), options)

    return make_tool("weather", Arguments, weather, outside=True)


async def _from_weatherapi(city: str, options: ToolOptions) -> dict[str, Any]:
    # "auto:ip" would tell a caller where this server is.
    if "auto:" in city.lower():
        raise _no_such_place(city)
    query = {"key": options.weatherapi_key, "q": city}
    if language_of(city) == "zh":
        query["lang"] = "zh"
    reply = await call_api(
        "WeatherAPI.com", "GET", options.weatherapi_url, "/current.json", params=query
    )
    match reply.body:
        case {"error": {"code": code}} if code == _UNKNOWN_PLACE:
            raise _no_such_place(city)
    with reply.reading() as body:
        location, current = body["location"], body["current"]
        return {
            "place": _join(location["name"], location.get("region"), location.get("country")),
            "time": current.get("last_updated"),
            "condition": current["condition"]["text"],
            "temperature_c": current["temp_c"],
            "feels_like_c": current.get("feelslike_c"),
            "humidity_percent": current.get("humidity"),
            "wind_kph": current.get("wind_kph"),
            "precipitation_mm": current.get("precip_mm"),
            "source": "WeatherAPI.com",
        }


async def _from_open_meteo(city: str, options: ToolOptions) -> dict[str, Any]:
    place, *others = await _find_places(city, options)
    query = {
        "latitude": place["latitude"],
        "longitude": place["longitude"],
        "current": ",".join([*_CURRENT.values(), "weather_code"]),
        "daily": ",".join(_DAILY.values()),
        "forecast_days": 3,
        "timezone": "auto",
    }
    reply = await _ask_open_meteo(
        options.open_meteo_url, "/forecast", query, options.open_meteo_key
    )
    with reply.reading() as body:
        current, daily = body["current"], body.get("daily", {})
        days = zip(*(daily.get(name, ()) for name in ["time", *_DAILY.values()]), strict=False)
        return {
            "place": place["label"],
            "time": current.get("time"),
            "condition": _CONDITIONS.get(current.get("weather_code")),
            **{ours: current.get(theirs) for ours, theirs in _CURRENT.items()},
            "forecast": [
                {"date": date, "min_c": low, "max_c": high, "condition": _CONDITIONS.get(code)}
                for date, low, high, code in days
            ],
            "other_places": [other["label"] for other in others[:3]],
            "source": "Open-Meteo.com",
        }


async def _ask_open_meteo(base_url: str, path: str, query: dict[str, Any], key: str) -> ApiReply:
    if not key:
        return await call_api("Open-Meteo", "GET", base_url, path, advice=_BUY_A_KEY, params=query)
    base_url, query = for_customers(base_url), {**query, "apikey": key}
    reply = await call_api("Open-Meteo", "GET", base_url, path, params=query)
    match reply.body:
        # A wrong key is a 400, like a wrong parameter.
        case {"reason": str(reason)} if reply.status == 400 and "api key" in reason.lower():
            return replace(reply, status=401)
    return reply


def for_customers(base_url: str) -> str:
    """Open-Meteo takes a key only at hosts of their own. A mirror's address stays as it is."""
    return re.sub(r"^https://(?=(geocoding-)?api\.open-meteo\.com/)", "https://customer-", base_url)


async def _find_places(city: str, options: ToolOptions) -> list[Place]:
    """The places that `city` may mean, likeliest first."""
    name, *regions = (part.strip().casefold() for part in city.split(","))
    language, spellings = language_of(name), [name]
    if language == "zh":
        # Two characters match only exactly, so 北京 finds villages but not 北京市.
        short = name.removesuffix("市") if len(name) > 2 else name
        spellings = [short, f"{short}市"]
    found = await asyncio.gather(*(_search(text, language, options) for text in spellings))
    places = [place for results in found for place in results]
    within = [place for place in places if all(_lies_in(place, region) for region in regions)]
    if not within:
        raise _no_such_place(city, places)
    # A name that only begins alike counts for less, but "New York" still finds New York City.
    within.sort(
        key=lambda place: (place["population"] + 1) * (100 if place["name"] in spellings else 1),
        reverse=True,
    )
    labels = [place["label"] for place in within]
    return [within[labels.index(label)] for label in dict.fromkeys(labels)]


async def _search(name: str, language: str, options: ToolOptions) -> list[Place]:
    query = {"name": name, "count": 20, "language": language}
    reply = await _ask_open_meteo(options.geocoding_url, "/search", query, options.open_meteo_key)
    with reply.reading() as body:
        return [
            {
                "name": found["name"].casefold(),
                "label": _join(found["name"], found.get("admin1"), found.get("country")),
                "regions": [
                    found.get(key, "").casefold()
                    for key in ("admin1", "admin2", "country", "country_code")
                ],
                "population": int(found.get("population") or 0),
                "latitude": float(found["latitude"]),
                "longitude": float(found["longitude"]),
            }
            for found in body.get("results", [])
        ]


def _lies_in(place: Place, region: str) -> bool:
    region = {"uk": "gb", "usa": "us"}.get(region, region).rstrip("省市")
    # Two Latin letters are a country's code, not the start of a name.
    is_code = len(region) == 2 and region.isascii()
    return any(name == region if is_code else name.startswith(region) for name in place["regions"])


def _join(*names: str | None) -> str:
    return ", ".join(dict.fromkeys(filter(None, names)))


def _no_such_place(city: str, elsewhere: list[Place] | None = None) -> ToolError:
    if elsewhere:
        labels = "; ".join(dict.fromkeys(place["label"] for place in elsewhere[:5]))
        return ToolError.of(
            "tools.place_unclear",
            "No place matches '{city}'. Places of that name: {places}.",
            city=city,
            places=labels,
        )
    return ToolError.of(
        "tools.no_place",
        "No place matches '{city}'. Try its English name, or a larger city nearby.",
        city=city,
    )
