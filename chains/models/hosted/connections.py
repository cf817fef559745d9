"""Pooled connections to providers: one pool for each event loop, closed with that loop."""

import asyncio
import atexit
import os
import ssl
import urllib.request
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import cache

import aiohttp
import certifi
from yarl import URL

from chains.errors import ConfigurationError
from chains.notices import Notice
from chains.runtime.addresses import is_loopback

CONNECT_TIMEOUT = 10.0

_Keeper = AsyncGenerator[aiohttp.ClientSession, None]
_pools: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, _Keeper]] = {}


async def session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        keeper = _keep_open(loop)
        _pools[loop] = await anext(keeper), keeper
    return _pools[loop][0]


async def _keep_open(loop: asyncio.AbstractEventLoop) -> _Keeper:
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
    raise ConfigurationError(
        Notice(
            "model.proxy_kind",
            "The model can be reached through an HTTP proxy only. Set {scheme}_PROXY to an "
            "http:// address, or add {host} to NO_PROXY.",
            scheme=url.scheme.upper(),
            host=host,
        )
    )
