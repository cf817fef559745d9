"""Reads a web page as text, from the hosts that the operator lists."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass

from langchain_core.tools import BaseTool
from pydantic import Field
from yarl import URL

from chains.assistant.tools import web
from chains.assistant.tools.common import cut, make_tool
from chains.assistant.tools.readable import readable_text
from chains.errors import ConfigurationError, ToolError
from chains.notices import Notice
from chains.runtime.lanes import compute
from chains.runtime.schemas import Request

MAX_REDIRECTS = 5
MAX_CHARACTERS = 100_000

_TEXT_TYPE = re.compile(r"text/.*|application/(.*\+)?(json|xml)")


class Arguments(Request):
    """Read a web page as plain text."""

    url: str = Field(min_length=1, max_length=4000)


@dataclass(frozen=True)
class _Host:
    """One entry of the list: `example.com`, `*.example.com` or `example.com:8080`."""

    name: str
    port: int | None
    below: bool

    @classmethod
    def parse(cls, entry: str) -> "_Host":
        try:
            url = URL(f"http://{entry.strip().removeprefix('*.')}")
            if url.raw_host and not re.search(r"[*/@?#\s]", entry.strip().removeprefix("*.")):
                return cls(url.raw_host, url.explicit_port, entry.strip().startswith("*."))
        except ValueError:
            pass
        raise ConfigurationError.of(
            "tools.bad_host",
            "'{entry}' is not a host for fetch_url. Write example.com, *.example.com or host:8080.",
            entry=entry,
        )

    def covers(self, url: URL) -> bool:
        host = url.raw_host or ""
        named = host.endswith(f".{self.name}") if self.below else host == self.name
        return named and self.port in (None, url.port)


def fetch_url_tool(entries: Iterable[str]) -> BaseTool:
    entries = list(entries)
    hosts = [_Host.parse(entry) for entry in entries]

    def allowed(address: str, base: URL | None = None) -> URL:
        """The URL is parsed once, so the host that is checked is the host that is asked."""
        subject = (
            Notice("tools.redirect_address", "The page redirects to an address that")
            if base
            else Notice("tools.address", "The address")
        )
        try:
            url = base.join(URL(address)) if base else URL(address)
            listed = any(host.covers(url) for host in hosts)
        except ValueError:
            raise ToolError.of(
                "tools.invalid_url", "{subject} is not a valid URL.", subject=subject
            ) from None
        if url.scheme not in ("http", "https") or url.user or url.password:
            raise ToolError.of(
                "tools.not_http",
                "{subject} is not plain http or https, without a user name.",
                subject=subject,
            )
        if not listed:
            raise ToolError(
                Notice(
                    "tools.host_not_allowed",
                    "{subject} is on {host}, which is not allowed. Allowed: {allowed}.",
                    subject=subject,
                    host=url.host,
                    allowed=", ".join(entries),
                ),
                code="host_not_allowed",
            )
        return url

    async def fetch_url(url: str) -> str:
        address = url.strip()
        target = allowed(address if "://" in address else f"https://{address}")
        async with web.connect("The site") as session, asyncio.timeout(web.SECONDS):
            for _ in range(MAX_REDIRECTS + 1):
                async with session.get(target, allow_redirects=False) as response:
                    if response.status // 100 == 3 and "Location" in response.headers:
                        target = allowed(response.headers["Location"], target)
                        continue
                    _check_readable(response.status, response.content_type)
                    body = await web.read_body(response)
                    break
            else:
                raise ToolError.of(
                    "tools.too_many_redirects",
                    "The page redirects more than {limit} times.",
                    limit=MAX_REDIRECTS,
                )
        text = await compute(
            lambda: readable_text(body, response.content_type, response.charset),
            characters=len(body),
        )
        if len(body) > web.MAX_BYTES:
            text += f"\n[Cut: only the first {web.MAX_BYTES >> 20} MiB of the page were read.]"
        return cut(text, MAX_CHARACTERS)

    tool = make_tool("fetch_url", Arguments, fetch_url, outside=True)
    tool.description += f" Only these hosts: {', '.join(entries)}."
    return tool


def _check_readable(status: int, content_type: str) -> None:
    if status >= 500:
        raise web.unavailable(
            Notice("tools.site_failed", "The site failed (HTTP {status}).", status=status)
        )
    if status >= 300:
        raise ToolError.of("tools.site_answered", "The site answered HTTP {status}.", status=status)
    if not _TEXT_TYPE.fullmatch(content_type):
        raise ToolError.of(
            "tools.page_not_text", "The page is {kind}, not text.", kind=content_type[:80]
        )
