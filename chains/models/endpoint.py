"""One request to a provider's chat completions, read without building an object per token."""

import asyncio
import json
import re
from contextlib import suppress
from typing import Any

import aiohttp
import orjson
from yarl import URL

from chains.errors import AskServeError, ConfigurationError, ModelError, ModelUnavailableError
from chains.models import connections, faults, tolerance
from chains.models.draft import Draft

# Every chunk costs the same in callbacks and on the wire, so tokens this close travel together.
FRAME_SECONDS = 0.05
MAX_BODY_BYTES = 16 << 20


class Endpoint:
    def __init__(self, url: URL, api_key: str, *, quota_is_throttling: bool) -> None:
        if not re.fullmatch(r"[!-~]*", api_key):
            raise ConfigurationError(
                "The model's API key holds a space or a non-ASCII character. Copy it again."
            )
        self._url = url.with_user(None) if api_key else url
        self._api_key = api_key
        self._quota_is_throttling = quota_is_throttling
        self._proxy = connections.proxy_for(url)
        self._certificates = url.scheme != "https" or connections.trusted_certificates()
        self._headers = {"Content-Type": "application/json"}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"
        self._refused: set[str] = set()

    async def complete(self, body: dict[str, Any], draft: Draft) -> None:
        """Ask again without a field that the server refuses, and remember if that helps."""
        refused = set(self._refused)
        while True:
            sent = tolerance.without(refused, body)
            if (refusal := await self._send(sent, draft)) is None:
                self._refused |= refused - {tolerance.CAP_VALUE}
                return
            error, complaint = refusal
            if not (blamed := tolerance.blamed(error, complaint, sent) - refused):
                raise error
            refused |= blamed

    async def _send(self, body: dict[str, Any], draft: Draft) -> tuple[AskServeError, str] | None:
        """None once the reply is in `draft`; else the error, and the server's own words."""
        try:
            async with (await connections.session()).post(
                self._url,
                data=_encode(body),
                headers=self._headers,
                proxy=self._proxy,
                ssl=self._certificates,
                allow_redirects=False,
            ) as response:
                if response.status != 200:
                    text = (await _read_all(response)).decode(errors="replace")
                    wait = faults.retry_after_in(response.headers)
                    return self._error(response.status, text, wait), text
                if response.content_type == "text/event-stream":
                    await self._read_stream(response.content, draft)
                else:
                    self._take_whole(await _read_all(response), draft)
        except aiohttp.ClientPayloadError:
            raise faults.ended_early() from None
        except aiohttp.ClientError as error:
            raise self._unreachable(error) from None
        return None

    def _take_whole(self, data: bytes, draft: Draft) -> None:
        if not data.strip():
            raise faults.ended_early()
        if not self._take(data, draft):
            raise faults.not_the_protocol()
        draft.finish_reason = draft.finish_reason or "stop"
        draft.flush()

    async def _read_stream(self, content: aiohttp.StreamReader, draft: Draft) -> None:
        unfinished = b""
        try:
            while data := await content.readany():
                *lines, unfinished = (unfinished + data).split(b"\n")
                if len(unfinished) > MAX_BODY_BYTES:
                    raise faults.not_the_protocol()
                done = self._take_lines(lines, draft)
                draft.flush()
                if done or draft.shown:
                    # Tokens gather in the buffer meanwhile. The stream's end cuts the wait short.
                    with suppress(TimeoutError):
                        async with asyncio.timeout(FRAME_SECONDS):
                            await content.wait_eof()
                if done:
                    return
        except aiohttp.ClientError:
            if not draft.finish_reason:
                raise faults.ended_early() from None
        # The last line may lack its newline, or be half of one.
        with suppress(ModelError):
            self._take_lines([unfinished], draft)

    def _take_lines(self, lines: list[bytes], draft: Draft) -> bool:
        """True once the stream says that it is done."""
        for line in lines:
            if line.startswith(b"data:") and (data := line[5:].strip()):
                if data == b"[DONE]":
                    return True
                self._take(data, draft)
        return False

    def _take(self, data: bytes, draft: Draft) -> bool:
        """True if the event held a choice."""
        try:
            event = orjson.loads(data)
            if event.get("error") or event.get("object") == "error":
                raise self._error(None, data.decode())
            if usage := event.get("usage"):
                draft.count(usage)
            if choices := event.get("choices"):
                draft.add(choices[0].get("delta") or choices[0].get("message") or {})
                draft.finish_reason = draft.finish_reason or choices[0].get("finish_reason") or ""
        except (ValueError, AttributeError, TypeError, KeyError):
            raise faults.not_the_protocol() from None
        return bool(choices)

    def _error(self, status: int | None, text: str, wait: float | None = None) -> AskServeError:
        body: Any = text
        with suppress(ValueError):
            body = orjson.loads(text)
        return faults.provider_error(
            status,
            body,
            retry_after=wait,
            secrets=[self._api_key],
            quota_is_throttling=self._quota_is_throttling,
        )

    def _unreachable(self, error: aiohttp.ClientError) -> AskServeError:
        place = f"{self._url.host}:{self._url.port}"
        if isinstance(error, aiohttp.ClientSSLError):
            return ModelUnavailableError(
                f"No trusted TLS connection to the model at {place}. Check the base URL's scheme, "
                "or name your certificate authority's file in SSL_CERT_FILE.",
                code="model_untrusted",
            )
        route = f" through the proxy {self._proxy.host}:{self._proxy.port}" if self._proxy else ""
        return ModelUnavailableError(
            f"Cannot reach the model at {place}{route}. Check that it is running, the base URL "
            "and the network."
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
