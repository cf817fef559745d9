"""The entry point."""

from collections.abc import Mapping
from typing import Any, Self, cast
from urllib.parse import quote

import httpx

from askserve_client._background import await_for, both_ways, wait_for
from askserve_client._connection import Connection
from askserve_client._export import Exports
from askserve_client._records import Records
from askserve_client._routes import (
    RemoteAssistant,
    RemoteFileTranslator,
    RemoteMeasure,
    RemoteSql,
    RemoteSqlAgent,
    RemoteTool,
    RemoteTranslator,
)
from askserve_client._shapes import ASSISTANT, SQL_AGENT, DatabaseInfo, Me, ToolInfo
from askserve_client._translation import TranslationRecords
from askserve_client._uploads import Uploads


class AskServe(Exports, Records, TranslationRecords, Uploads):
    """One service's routes as Runnables, over one pool of connections.

    `timeout` bounds a whole `invoke`, each request of a `batch`, and the wait for each chunk of a
    stream. `batch_size` is the most items that one request holds. Other options, such as `verify`
    and `proxy`, go to `httpx.AsyncClient`.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float | None = 300,
        batch_size: int = 256,
        headers: Mapping[str, str] | None = None,
        **httpx_options: Any,
    ) -> None:
        url = url.strip()
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("url must start with http:// or https://")
        if batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        all_headers = httpx.Headers(headers)
        if key := (api_key or "").strip():
            # Left to the HTTP library, the refusal would quote the key.
            if not (key.isascii() and key.isprintable()):
                raise ValueError("api_key may hold only printable ASCII characters")
            all_headers["Authorization"] = f"Bearer {key}"
        self._connection = Connection(url, timeout, {"headers": all_headers, **httpx_options})
        self._batch_size = batch_size
        self.translate = RemoteTranslator(self._connection, "/translate", batch_size)
        self.translate_file = RemoteFileTranslator(self._connection, "/translate-file", batch_size)
        self.sql_agent = RemoteSqlAgent(self._connection, f"/{SQL_AGENT}", batch_size)
        self.sql = RemoteSql(self._connection, "/sql", batch_size)
        self.measure = RemoteMeasure(self._connection, "/measure", batch_size)
        self.assistant = RemoteAssistant(self._connection, f"/{ASSISTANT}", batch_size)

    def __repr__(self) -> str:
        return f"AskServe({self._connection.address!r})"

    def tool(self, name: str) -> RemoteTool:
        return RemoteTool(self._connection, f"/tools/{quote(name, safe='')}", self._batch_size)

    async def _list_tools(self) -> list[ToolInfo]:
        return list(await self._connection.call("GET", "/tools"))

    async def _list_databases(self) -> list[DatabaseInfo]:
        """The databases that this key may use. The first is the default."""
        return list(await self._connection.call("GET", "/databases"))

    async def _me(self) -> Me:
        """Who this key is, what it may use, and what is left of its token budget."""
        return cast(Me, await self._connection.call("GET", "/me"))

    list_tools, alist_tools = both_ways(_list_tools)
    list_databases, alist_databases = both_ways(_list_databases)
    me, ame = both_ways(_me)

    def close(self) -> None:
        """Close the connections now rather than on collection. A later call opens new ones."""
        wait_for(self._connection.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await await_for(self._connection.close())
