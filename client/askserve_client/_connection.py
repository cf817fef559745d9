"""LangServe's HTTP protocol. Everything async here runs on the background loop."""

import asyncio
import json
import os
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any

import httpx
from pydantic_core import PydanticSerializationError, to_json

from askserve_client._background import start
from askserve_client._errors import (
    AskServeError,
    ConnectionFailedError,
    DeadlineError,
    InputError,
    reported_error,
    response_error,
)

CONNECT_SECONDS = 10
# Idle connections are dropped before uvicorn's default five seconds: none is reused as it closes.
_POOL = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=4)


class Connection:
    def __init__(self, url: str, timeout: float | None, options: Mapping[str, Any]) -> None:
        self.address = str(httpx.URL(url).copy_with(userinfo=b"")).rstrip("/")
        self._timeout = timeout
        self._options: dict[str, Any] = {
            "base_url": url,
            "timeout": httpx.Timeout(None, connect=CONNECT_SECONDS),
            "limits": _POOL,
            **options,
        }
        # Keyed by process, so that a fork never shares its parent's sockets.
        self._clients = {os.getpid(): httpx.AsyncClient(**self._options)}
        weakref.finalize(self, _close_soon, self._clients).atexit = False

    async def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            await client.aclose()

    async def call(self, method: str, path: str, body: Any = None, **query: str) -> Any:
        request = self._client.build_request(method, path, json=body, params=query or None)
        response = await self._fetch(request)
        return None if response.status_code == httpx.codes.NO_CONTENT else _document(response)

    async def post_files(self, path: str, files: list[tuple[str, tuple[str, bytes]]]) -> Any:
        return _document(await self._fetch(self._client.build_request("POST", path, files=files)))

    async def invoke(self, path: str, input: Any) -> Any:
        return _output(await self._fetch(self._post(f"{path}/invoke", {"input": input})))

    async def batch(self, path: str, inputs: list[Any], keep_going: bool) -> list[Any]:
        """With `keep_going`, the slot of a failed item holds its error."""
        request = self._post(f"{path}/batch", {"inputs": inputs})
        if keep_going:
            request.headers["X-Return-Exceptions"] = "true"
        response = await self._fetch(request)
        return [
            reported_error(slot["error"], response) if keep_going and _is_failure(slot) else slot
            for slot in _output(response)
        ]

    async def stream(self, path: str, body: Mapping[str, Any]) -> AsyncGenerator[Any, None]:
        """Yield each `data` event. The timeout is for each event, and pings do not renew it."""
        async with self._opened(path, body) as response, aclosing(_events(response)) as events:
            if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
                raise _foreign(response)
            while True:
                async with self._deadline(response):
                    name, data = await anext(events)
                    if name == "end":
                        # Read to its end, the connection goes back to the pool.
                        await anext(events)
                        return
                if name == "data":
                    yield _parse(data, response)
                elif name == "error":
                    raise reported_error(_parse(data, response), response)
                elif name == "closed":
                    raise self._cut(response)

    async def download(
        self, path: str, body: Mapping[str, Any], write: Callable[[bytes], Awaitable[object]]
    ) -> tuple[int, list[str]]:
        """The number of rows, and warnings. The timeout is for the start, then for each piece."""
        async with self._opened(path, body) as response:
            if not (rows := response.headers.get("X-Row-Count", "")).isdecimal():
                raise _foreign(response)
            pieces = response.aiter_bytes()
            while True:
                async with self._deadline(response):
                    piece = await anext(pieces, None)
                if piece is None:
                    return int(rows), json.loads(response.headers.get("X-Warnings", "[]"))
                await write(piece)

    @asynccontextmanager
    async def _opened(self, path: str, body: Mapping[str, Any]) -> AsyncIterator[httpx.Response]:
        """A successful reply, whose body is still to be read."""
        async with self._deadline():
            response = await self._client.send(self._post(path, body), stream=True)
        async with aclosing(response):
            if not response.is_success:
                async with self._deadline(response):
                    await response.aread()
                raise response_error(response)
            yield response

    @property
    def _client(self) -> httpx.AsyncClient:
        if (process := os.getpid()) not in self._clients:
            self._clients[process] = httpx.AsyncClient(**self._options)
        return self._clients[process]

    def _post(self, path: str, body: Mapping[str, Any]) -> httpx.Request:
        try:
            content = to_json(body)
        except PydanticSerializationError as error:
            raise InputError(f"The input is not JSON: {error}", code="invalid_input") from None
        headers = {"Content-Type": "application/json"}
        return self._client.build_request("POST", path, content=content, headers=headers)

    async def _fetch(self, request: httpx.Request) -> httpx.Response:
        async with self._deadline():
            response = await self._client.send(request)
        if not response.is_success:
            raise response_error(response)
        return response

    @asynccontextmanager
    async def _deadline(self, response: httpx.Response | None = None) -> AsyncIterator[None]:
        """Bound a wait, and turn what the network raises into our errors."""
        try:
            async with asyncio.timeout(self._timeout):
                yield
        except TimeoutError:
            raise DeadlineError(
                f"{self.address} did not answer within {self._timeout:g} s. "
                "Pass a longer timeout to AskServe, or stream the call.",
                code="client_timeout",
                request_id=response.headers.get("X-Request-ID") if response else None,
            ) from None
        except httpx.RequestError as error:
            if response:
                raise self._cut(response) from error
            raise ConnectionFailedError(
                f"No reply from {self.address}: {str(error) or type(error).__name__}",
                code="connection_failed",
            ) from error

    def _cut(self, response: httpx.Response) -> ConnectionFailedError:
        return ConnectionFailedError(
            f"The stream from {self.address} stopped before its end, so the output is incomplete.",
            code="stream_cut",
            request_id=response.headers.get("X-Request-ID"),
        )


def _close_soon(clients: dict[int, httpx.AsyncClient]) -> None:
    if client := clients.get(os.getpid()):
        start(client.aclose())


async def _events(response: httpx.Response) -> AsyncGenerator[tuple[str, bytes], None]:
    """Server-sent events, split as bytes: httpx's own lines also end at U+2028 and U+0085."""
    name, data, unfinished = "", list[bytes](), bytearray()
    async for piece in response.aiter_bytes():
        unfinished += piece
        if b"\n" not in piece:
            continue
        *lines, unfinished = unfinished.split(b"\n")
        for line in lines:
            field, colon, value = bytes(line).rstrip(b"\r").partition(b":")
            if field == b"event":
                name = value.strip().decode(errors="replace")
            elif field == b"data":
                data.append(value)
            elif name and not field and not colon:
                yield name, b"\n".join(data)
                name, data = "", []
    yield "closed", b""


def _is_failure(slot: Any) -> bool:
    match slot:
        case {"error": {"status_code": int(), "detail": str(), "code": str()}, **rest}:
            return not rest
    return False


def _parse(content: bytes, response: httpx.Response) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        raise _foreign(response) from None


def _document(response: httpx.Response) -> Any:
    return _parse(response.content, response)


def _output(response: httpx.Response) -> Any:
    match _document(response):
        case {"output": output}:
            return output
    raise _foreign(response)


def _foreign(response: httpx.Response) -> AskServeError:
    return AskServeError(
        f"The reply to {response.url.path} is not AskServe's. Check the address and any proxy.",
        code="unexpected_reply",
        status=response.status_code,
    )
