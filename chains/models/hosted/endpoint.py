"""One call to a provider over pooled connections, read without an object for each token."""

import asyncio
import atexit
import json
import os
import re
import ssl
import urllib.request
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from functools import cache
from typing import Any

import aiohttp
import certifi
import orjson
from yarl import URL

from chains.errors import AskServeError, ConfigurationError, ModelError, ModelUnavailableError
from chains.models.calls import faults
from chains.models.calls.faults import RefusalError
from chains.models.calls.partial_reply import PartialReply
from chains.models.hosted.adaptations import Request, Server, Trial
from chains.models.hosted.readers import ChatReader, Reader, ResponsesReader
from chains.notices import Notice
from chains.runtime.addresses import is_loopback

# Every chunk costs the same in callbacks and on the wire, so tokens this close travel together.
FRAME_SECONDS = 0.05
CONNECT_TIMEOUT = 10.0
MAX_BODY_BYTES = 16 << 20
MAX_STRAY_BYTES = 64 << 10
# The first call to a strict server may be refused for one field after another.
MAX_REQUESTS = 16

_STREAM_SYNTAX = (b":", b"event:", b"id:", b"retry:")


class Endpoint:
    """`place` names the server, without the secrets that its URL may hold."""

    def __init__(
        self, url: URL, api_key: str, *, quota_is_throttling: bool, keep_alive: bool = True
    ) -> None:
        if not re.fullmatch(r"[!-~]*", api_key):
            raise ConfigurationError.of(
                "model.bad_key_characters",
                "The model's API key holds a space or a non-ASCII character. Copy it again.",
            )
        self.place = f"{url.host}:{url.port}{url.path}"
        self._url = url.with_user(None) if api_key else url
        self._api_key = api_key
        self._quota_is_throttling = quota_is_throttling
        self._keep_alive = keep_alive
        self._proxy = proxy_for(url)
        self._certificates = url.scheme != "https" or trusted_certificates()
        self._server = Server(self._url, has_key=bool(api_key))

    async def complete(self, body: dict[str, Any], partial: PartialReply) -> None:
        """`body` is a chat completions request. It is adapted to what the server refuses."""
        trial = Trial(self._server, body)
        for _ in range(MAX_REQUESTS):
            try:
                await self._send(trial.request, partial)
            except RefusalError as refusal:
                if partial.size or not trial.learn_from(refusal):
                    raise trial.explain(refusal) from None
                error = refusal.error
            else:
                trial.remember()
                return
        raise error

    async def _send(self, request: Request, partial: PartialReply) -> None:
        reader = (
            ResponsesReader(partial)
            if request.is_for_responses
            else ChatReader(request.body, partial)
        )
        try:
            async with (await _session()).post(
                request.url,
                data=_encode(request.body),
                headers=self._headers(request),
                proxy=self._proxy,
                ssl=self._certificates,
                allow_redirects=False,
            ) as response:
                if response.status != 200:
                    wait = faults.retry_after_in(response.headers)
                    raise self._refusal(response.status, await _read_all(response), wait)
                if response.content_type == "text/event-stream":
                    await self._read_stream(response.content, reader, partial)
                elif (whole := await _read_all(response)).strip():
                    self._take(whole, reader.take_whole)
                    partial.flush()
                else:
                    raise faults.ended_early()
        except aiohttp.ClientPayloadError:
            raise faults.ended_early() from None
        except aiohttp.ClientError as error:
            raise self._unreachable(error) from None

    def _headers(self, request: Request) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if not self._keep_alive:
            headers["Connection"] = "close"
        if request.key_as_azure:
            headers["api-key"] = self._api_key
        elif self._api_key:
            headers["Authorization"] = f"Bearer {self._api_key}"
        return headers

    async def _read_stream(
        self, content: aiohttp.StreamReader, reader: Reader, partial: PartialReply
    ) -> None:
        unfinished, stray, done = b"", bytearray(), False
        try:
            while not done and (data := await content.readany()):
                *lines, unfinished = (unfinished + data).split(b"\n")
                if len(unfinished) > MAX_BODY_BYTES:
                    raise faults.not_the_protocol()
                done = self._take_lines(lines, reader, stray)
                partial.flush()
                if done or partial.shown:
                    # Tokens gather in the buffer meanwhile. The stream's end cuts the wait short.
                    with suppress(TimeoutError):
                        async with asyncio.timeout(FRAME_SECONDS):
                            await content.wait_eof()
        except aiohttp.ClientError:
            if not partial.finish_reason:
                raise faults.ended_early() from None
        if not done:
            # The last line may lack its newline, or be half of one.
            with suppress(ModelError):
                self._take_lines([unfinished], reader, stray)
        if stray:
            self._look_for_error(bytes(stray))

    def _take_lines(self, lines: list[bytes], reader: Reader, stray: bytearray) -> bool:
        """True once the stream says that it is done. Lines of no event gather in `stray`."""
        take = reader.take_event
        for line in lines:
            if line.startswith(b"data:"):
                if (data := line[5:].strip()) == b"[DONE]":
                    reader.end()
                    return True
                if data and self._take(data, take):
                    return True
            elif line and not line.startswith(_STREAM_SYNTAX) and len(stray) < MAX_STRAY_BYTES:
                stray += line.strip()
        return False

    def _take(self, data: bytes, take: Callable[[dict[str, Any]], bool | None]) -> bool | None:
        try:
            event = orjson.loads(data)
            if type(event) is dict and not (event.get("error") or event.get("object") == "error"):
                return take(event)
            if faults.reports_error(event):
                raise self._refusal(None, data)
        except faults.ReportedError as reported:
            raise self._refusal(None, orjson.dumps(reported.body)) from None
        except (ValueError, AttributeError, TypeError, KeyError, RecursionError):
            pass
        raise faults.not_the_protocol()

    def _look_for_error(self, stray: bytes) -> None:
        """Some servers break off a stream with a plain JSON body, or an `error:` line."""
        body = stray.removeprefix(b"error:")
        with suppress(ValueError):
            if faults.reports_error(orjson.loads(body)) or body != stray:
                raise self._refusal(None, body)

    def _refusal(self, status: int | None, data: bytes, wait: float | None = None) -> RefusalError:
        text = data.decode(errors="replace")
        body: Any = text
        with suppress(ValueError):
            body = orjson.loads(text)
        error = faults.provider_error(
            status,
            body,
            retry_after=wait,
            secrets=[self._api_key],
            quota_is_throttling=self._quota_is_throttling,
        )
        return RefusalError(error, status, text)

    def _unreachable(self, error: aiohttp.ClientError) -> AskServeError:
        place = f"{self._url.host}:{self._url.port}"
        if isinstance(error, aiohttp.ClientSSLError):
            return ModelUnavailableError(
                Notice(
                    "model.untrusted",
                    "No trusted TLS connection to the model at {place}. Check the base URL's "
                    "scheme, or name your certificate authority's file in SSL_CERT_FILE.",
                    place=place,
                ),
                code="model_untrusted",
            )
        route = (
            Notice(
                "model.through_proxy",
                " through the proxy {host}:{port}",
                host=self._proxy.host,
                port=self._proxy.port,
            )
            if self._proxy
            else ""
        )
        return ModelUnavailableError.of(
            "model.unreachable",
            "Cannot reach the model at {place}{route}. Check that it is running, the base "
            "URL and the network.",
            place=place,
            route=route,
        )


def _encode(body: dict[str, Any]) -> bytes:
    # A lone surrogate, which JSON input can carry, has no UTF-8 form.
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


async def _read_all(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for data in response.content.iter_any():
        body += data
        if len(body) > MAX_BODY_BYTES:
            raise faults.not_the_protocol()
    return bytes(body)


_Opener = AsyncGenerator[aiohttp.ClientSession, None]
# One pool of connections for each event loop, closed with that loop.
_pools: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, _Opener]] = {}


async def _session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        opener = _keep_open(loop)
        _pools[loop] = await anext(opener), opener
    return _pools[loop][0]


async def _keep_open(loop: asyncio.AbstractEventLoop) -> _Opener:
    """A generator, because `asyncio.run` closes those before it closes its loop."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_TIMEOUT),
    ) as pool:
        try:
            yield pool
        finally:
            del _pools[loop]


async def close_pool() -> None:
    if pool := _pools.get(asyncio.get_running_loop()):
        await pool[1].aclose()


@atexit.register
def _close_background_pools() -> None:
    for loop in [loop for loop in _pools if loop.is_running()]:
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(close_pool(), loop).result(timeout=1)


@cache
def trusted_certificates() -> ssl.SSLContext:
    """The system's, or SSL_CERT_FILE's; and certifi's, since Python on macOS may have none."""
    context = ssl.create_default_context()
    if "SSL_CERT_FILE" not in os.environ:
        context.load_verify_locations(certifi.where())
    return context


def proxy_for(url: URL) -> URL | None:
    """Read once: aiohttp's own `trust_env` uses a thread per request, and ignores ALL_PROXY."""
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    host = url.host or ""
    if not address or is_loopback(host) or urllib.request.proxy_bypass(f"{host}:{url.port}"):
        return None
    with suppress(ValueError):
        proxy = URL(address if "://" in address else f"http://{address}")
        if proxy.scheme in ("http", "https"):
            return proxy
    raise ConfigurationError.of(
        "model.proxy_kind",
        "The model can be reached through an HTTP proxy only. Set {scheme}_PROXY to an "
        "http:// address, or add {host} to NO_PROXY.",
        scheme=url.scheme.upper(),
        host=host,
    )
