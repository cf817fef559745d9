"""The provider's published addresses and keys, and calls to it."""

import asyncio
import json
import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx
from joserfc.errors import JoseError
from joserfc.jwk import Key, import_key

from app.settings.sign_in import OidcSettings
from chains.errors import UnavailableError
from chains.notices import Notice
from chains.runtime.addresses import is_loopback

CALL_TIMEOUT = 5.0
MAX_REPLY_BYTES = 1 << 20
MAX_KEYS = 32
FRESH_SECONDS = 300.0
# While the provider is down, its last keys serve for this long, and it is asked only now and then.
USABLE_SECONDS = 3600.0
SECONDS_AFTER_FAILURE = 30.0
# Anyone can send a token with an unknown key, which must not become load on the provider.
SECONDS_BETWEEN_READS = 1.0

_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
logger = logging.getLogger("askserve")


@dataclass(frozen=True)
class Published:
    metadata: dict[str, Any]
    keys: list[Key]
    read_at: float
    # Entra's name for the same tenant in its v1 tokens.
    older_issuer: str = ""


class Provider:
    """Connects at first use, so the service starts, and keys work, while the provider is down."""

    def __init__(self, settings: OidcSettings) -> None:
        self._settings = settings
        self._certificates = httpx.create_ssl_context()
        self._published: Published | None = None
        self._reading: asyncio.Task[Published] | None = None
        self._tried_at = self._failed_at = -math.inf

    async def published(self) -> Published:
        known, now = self._published, time.monotonic()
        if known is None or now - known.read_at > USABLE_SECONDS:
            return await self.read_again()
        if now - known.read_at > FRESH_SECONDS and now - self._failed_at > SECONDS_AFTER_FAILURE:
            with suppress(UnavailableError):
                return await self.read_again()
        return known

    async def just_read(self) -> Published:
        known = self._published
        if known and time.monotonic() - known.read_at < SECONDS_BETWEEN_READS:
            return known
        return await self.read_again()

    async def read_again(self) -> Published:
        """Callers share one reading, which outlives any of them."""
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
            self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(self._reading)

    async def call(self, method: str, url: str, **options: Any) -> tuple[int, dict[str, Any]]:
        """The status and the JSON object. Redirects are not followed."""
        try:
            if not self._settings.may_call(url):
                raise unavailable(
                    Notice("access.provider_insecure", "it names an address without https://")
                )
            is_remote = not is_loopback(urlsplit(url).hostname or "")
            async with (
                asyncio.timeout(CALL_TIMEOUT),
                httpx.AsyncClient(verify=self._certificates, trust_env=is_remote) as client,
                client.stream(method, url, **options) as response,
            ):
                body = bytearray()
                async for piece in response.aiter_bytes():
                    body += piece
                    if len(body) > MAX_REPLY_BYTES:
                        raise unavailable(
                            Notice(
                                "access.provider_reply_too_large",
                                "its reply is over {limit:,} bytes",
                                limit=MAX_REPLY_BYTES,
                            )
                        )
        except (TimeoutError, httpx.TimeoutException):
            raise unavailable(
                Notice(
                    "access.provider_silent",
                    "it gave no answer in {seconds:g} s",
                    seconds=CALL_TIMEOUT,
                )
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise unavailable(
                Notice(
                    "access.provider_untrusted",
                    "no trusted connection was made ({kind})",
                    kind=type(error).__name__,
                )
            ) from None
        is_busy = response.status_code >= 500 or response.status_code in (408, 429)
        with suppress(ValueError, RecursionError):
            if not is_busy and isinstance(reply := json.loads(body), dict):
                return response.status_code, reply
        raise unavailable(
            Notice(
                "access.provider_bad_reply",
                "it answered with HTTP {status} and no usable JSON",
                status=response.status_code,
            )
        )

    async def _read(self) -> Published:
        await asyncio.sleep(max(0, self._tried_at + SECONDS_BETWEEN_READS - time.monotonic()))
        self._tried_at = time.monotonic()
        try:
            metadata = await self._read_metadata()
            keys = _signing_keys((await self.call("GET", metadata["jwks_uri"]))[1])
        except UnavailableError as error:
            self._failed_at = time.monotonic()
            logger.warning("%s", error)
            raise
        self._published = Published(
            metadata, keys, time.monotonic(), await self._read_older_issuer(metadata)
        )
        return self._published

    async def _read_older_issuer(self, metadata: dict[str, Any]) -> str:
        tenant, _, version = self._settings.issuer.rstrip("/").rpartition("/")
        if version != "v2.0" or "msgraph_host" not in metadata:
            return ""
        with suppress(UnavailableError):
            _, older = await self.call("GET", f"{tenant}/.well-known/openid-configuration")
            if isinstance(issuer := older.get("issuer"), str):
                return issuer
        return self._published.older_issuer if self._published else ""

    async def _read_metadata(self) -> dict[str, Any]:
        issuer = self._settings.issuer.rstrip("/")
        _, metadata = await self.call("GET", f"{issuer}/.well-known/openid-configuration")
        if str(metadata.get("issuer")).rstrip("/") != issuer:
            raise unavailable(
                Notice(
                    "access.provider_other_issuer",
                    "its discovery document does not name the issuer in oidc.issuer",
                )
            )
        for name in _ENDPOINTS:
            with suppress(ValueError):
                if self._settings.may_call(str(metadata.get(name))):
                    continue
            raise unavailable(
                Notice(
                    "access.provider_lacks_address",
                    "its discovery document has no {name} with https://",
                    name=name,
                )
            )
        return metadata


def unavailable(reason: str) -> UnavailableError:
    return UnavailableError(
        Notice(
            "access.provider_unavailable",
            "The sign-in provider cannot be used: {reason}.",
            reason=reason,
        ),
        code="sign_in_unavailable",
        retry_after=5,
    )


def _signing_keys(key_set: dict[str, Any]) -> list[Key]:
    """Only public keys: a published shared secret would let anyone sign."""
    entries, keys = key_set.get("keys"), []
    for entry in entries[:MAX_KEYS] if isinstance(entries, list) else ():
        with suppress(JoseError, ValueError, TypeError, KeyError):
            if entry["kty"] in ("RSA", "EC", "OKP") and entry.get("use", "sig") == "sig":
                keys.append(import_key(entry))
    if not keys:
        raise unavailable(Notice("access.provider_has_no_key", "it publishes no signing key"))
    return keys
