"""The openings of the Wikipedia articles that match a query."""

from urllib.parse import quote

from langchain_core.tools import BaseTool
from pydantic import Field

from chains.assistant.tools.common import Phrase, cut, language_of, make_tool
from chains.assistant.tools.web import call_api, unavailable, user_agent
from chains.notices import Notice
from chains.runtime.fair_queue import FairQueue
from chains.runtime.schemas import Request

MAX_SUMMARY_CHARACTERS = 2000
_GIVE_A_CONTACT = Notice(
    "tools.give_contact",
    "It wants to know who calls: set ASKSERVE_CONTACT to an email or web address.",
)
_SEE_POLICY = Notice("tools.see_policy", "See Wikimedia's access policy for programs.")
# Wikimedia allows a client three requests at once.
_slots = FairQueue(3)


class Arguments(Request):
    """Search Wikipedia, and get the opening of the best three articles."""

    query: Phrase
    # It becomes part of a host's name, hence the strict pattern.
    language: str = Field(
        default="",
        pattern=r"^([a-zA-Z]{2,3}(-[a-zA-Z]{2,4})?)?$",
        description="The query's language, such as fr. Empty to go by its script.",
        # Any other code is free text, which could carry data out.
        examples=["en", "zh", "ja", "ko", "fr", "de", "es", "ru", "pt", "it"],
    )


def wikipedia_tool(base_url: str, contact: str = "") -> BaseTool:
    advice = _SEE_POLICY if contact else _GIVE_A_CONTACT

    async def wikipedia(query: str, language: str) -> list[dict[str, str]]:
        edition = language.lower().partition("-")[0] or language_of(query)
        site = base_url.replace("{language}", edition).rstrip("/")
        search = {
            "action": "query",
            "format": "json",
            "formatversion": 2,
            "generator": "search",
            "gsrsearch": query,
            "gsrlimit": 3,
            "prop": "extracts",
            "exintro": 1,
            "explaintext": 1,
        }
        headers = {"User-Agent": user_agent(contact)}
        async with _slots.slot():
            reply = await call_api(
                "Wikipedia",
                "GET",
                site,
                "/w/api.php",
                advice=advice,
                params=search,
                headers=headers,
            )
        with reply.reading() as body:
            if "error" in body:
                raise unavailable(
                    Notice(
                        "tools.wikipedia_failed",
                        "Wikipedia failed ({cause}).",
                        cause=str(body["error"]["code"])[:80],
                    )
                )
            pages = body.get("query", {}).get("pages", [])
            return [
                {
                    "title": page["title"],
                    "url": f"{site}/wiki/{quote(page['title'].replace(' ', '_'))}",
                    "summary": cut(page.get("extract", "").strip(), MAX_SUMMARY_CHARACTERS),
                }
                for page in sorted(pages, key=lambda page: page["index"])
            ]

    return make_tool("wikipedia", Arguments, wikipedia, outside=True)
