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
from chains.models import connections, faults
from chains.models.draft import Draft

# Every chunk costs the same in callbacks and on the wire, so tokens this close travel together.
FRAME_SECONDS = 0.04
MAX_BODY_BYTES = 16 << 20

# Fields that tune a reply, so that a server which refuses one can be asked without it.
_OPTIONAL = (
    "temperature",
    "reasoning_effort",
    "chat_template_kwargs",
    "enable_thinking",
    "parallel_tool_calls",
    "stream_options",
)
_OTHER_TOKEN_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_UNKNOWN_FIELD = re.compile(r"unsupported|not supported|unrecognized|unknown|not permitted", re.I)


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
        """Each round but the last learns of one more refused field, so the rounds are few."""
        try:
            while not await self._send(self._without_refused(body), draft):
                pass
        except aiohttp.ClientPayloadError:
            raise faults.ended_early() from None
        except aiohttp.ClientError as error:
            raise self._unreachable(error) from None

    async def _send(self, body: dict[str, Any], draft: Draft) -> bool:
        async with (await connections.session()).post(
            self._url,
            data=_encode(body),
            headers=self._headers,
            proxy=self._proxy,
            ssl=self._certificates,
            allow_redirects=False,
        ) as response:
            if response.status == 200:
                await self._read_reply(response, draft)
                return True
            text = (await _read_all(response)).decode(errors="replace")
        error = self._error(response.status, text, faults.retry_after_in(response.headers))
        if error.code == "model_refused_request" and (field := self._field_blamed(text, body)):
            self._refused.add(field)
            return False
        raise error

    async def _read_reply(self, response: aiohttp.ClientResponse, draft: Draft) -> None:
        if response.content_type == "text/event-stream":
            await self._read_stream(response.content, draft)
        else:
            self._take(await _read_all(response), draft)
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

    def _take(self, data: bytes, draft: Draft) -> None:
        try:
            event = orjson.loads(data)
            if event.get("error") or event.get("object") == "error":
                raise self._error(None, data.decode())
            if usage := event.get("usage"):
                draft.count(usage)
            for choice in (event.get("choices") or [])[:1]:
                draft.add(choice.get("delta") or choice.get("message") or {})
                draft.finish_reason = draft.finish_reason or choice.get("finish_reason") or ""
        except (ValueError, AttributeError, TypeError, KeyError):
            raise faults.not_the_protocol() from None

    def _without_refused(self, body: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in body.items() if name not in self._refused}
        for name in self._refused & body.keys() & _OTHER_TOKEN_CAP.keys():
            kept[_OTHER_TOKEN_CAP[name]] = body[name]
        return kept

    def _field_blamed(self, complaint: str, body: dict[str, Any]) -> str | None:
        caps = _OTHER_TOKEN_CAP if _UNKNOWN_FIELD.search(complaint) else ()
        named = (name for name in (*_OPTIONAL, *caps) if name in body and name in complaint)
        return next(named, None)

    def _error(self, status: int | None, text: str, wait: float | None = None) -> AskServeError:
        body: Any = text
        with suppress(ValueError):
            body = orjson.loads(text)
        return faults.provider_error(
            status,
            body,
            retry_after=wait,
            secret=self._api_key,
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
