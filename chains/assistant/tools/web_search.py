"""Web search, through Tavily with a key and through ddgs without one."""

from typing import Annotated

from langchain_core.tools import BaseTool
from pydantic import StringConstraints

from chains.assistant.options import ToolOptions
from chains.assistant.tools.common import cut, language_of, make_tool
from chains.assistant.tools.web import call_api, unavailable
from chains.notices import Notice
from chains.runtime.fair_queue import FairQueue
from chains.runtime.lanes import blocking
from chains.runtime.schemas import Request

MAX_RESULTS = 5
MAX_SNIPPET_CHARACTERS = 1000

_REGIONS = {"zh": "cn-zh", "ja": "jp-ja", "ko": "kr-ko", "ru": "ru-ru"}
# ddgs blocks a thread, and search engines block those who ask too much at once.
_ddgs_slots = FairQueue(2)


class Arguments(Request):
    """Search the web for recent or specific facts."""

    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400)]


def web_search_tool(options: ToolOptions) -> BaseTool:
    async def web_search(query: str) -> list[dict[str, str]]:
        if options.tavily_key:
            return await _from_tavily(query, options)
        async with _ddgs_slots.slot():
            return await blocking.run(lambda: _from_ddgs(query))

    return make_tool("web_search", Arguments, web_search, outside=True)


async def _from_tavily(query: str, options: ToolOptions) -> list[dict[str, str]]:
    reply = await call_api(
        "Tavily",
        "POST",
        options.tavily_url,
        "/search",
        headers={"Authorization": f"Bearer {options.tavily_key}"},
        json={"query": query, "max_results": MAX_RESULTS, "search_depth": "basic"},
    )
    with reply.reading() as body:
        return [_hit(hit["title"], hit["url"], hit["content"]) for hit in body["results"]]


def _from_ddgs(query: str) -> list[dict[str, str]]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    region = _REGIONS.get(language_of(query), "us-en")
    try:
        hits = DDGS(timeout=5).text(query, region=region, max_results=MAX_RESULTS)
    except DDGSException:
        # ddgs raises the same error in both cases, so an empty list could be a lie.
        raise unavailable(
            Notice(
                "tools.no_search_results",
                "The search gave no results: nothing matched, or the search engines are blocked "
                "or out of reach. Try other words, or set a Tavily key.",
            )
        ) from None
    return [_hit(hit["title"], hit["href"], hit["body"]) for hit in hits]


def _hit(title: str, url: str, snippet: str | None) -> dict[str, str]:
    return {"title": title, "url": url, "snippet": cut(snippet or "", MAX_SNIPPET_CHARACTERS)}
