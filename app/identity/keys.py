"""From a key to its caller."""

import hashlib
import hmac
import re
import secrets
from dataclasses import replace

from app.identity.roles import caller_id, caller_of_role
from app.registry import granted_by
from app.settings import Settings
from chains.caller import Caller

_GENERATED = "auto-"


def generate_key() -> str:
    """Each start has a new one, and all are one caller, whose conversations outlast a restart."""
    return _GENERATED + secrets.token_urlsafe(24)


class Keys:
    def __init__(self, settings: Settings) -> None:
        self._callers: dict[bytes, Caller] = {}
        for number, secret in enumerate(settings.api_keys, 1):
            key = secret.get_secret_value()
            is_generated = number == 1 and re.fullmatch(rf"{_GENERATED}[\w-]{{32}}", key)
            # Its place in the list may change, so the key itself says who this is.
            self._callers[_digest(key)] = Caller(
                name=f"key-{number}",
                id=caller_id("listed-key", _GENERATED if is_generated else key),
                curator=True,
                rate_limit=settings.rate_limit,
            )
        for name, entry in settings.keys.items():
            self._callers[_digest(entry.key.get_secret_value())] = caller_of_key(settings, name)
        self._digests = {caller.id: digest for digest, caller in self._callers.items()}

    def proof_for(self, caller: Caller, cookie: str) -> str:
        """Kept with a session, so that a new key ends it. Without the cookie, it tells nothing."""
        return hmac.new(self._digests[caller.id], cookie.encode(), "sha256").hexdigest()

    def of_session(self, owner: str, cookie: str, proof: str) -> Caller | None:
        if not (digest := self._digests.get(owner)):
            return None
        caller = self._callers[digest]
        return caller if hmac.compare_digest(proof, self.proof_for(caller, cookie)) else None

    def find(self, key: str) -> Caller | None:
        return self._callers.get(_digest(key))


def caller_of_key(settings: Settings, key_name: str) -> Caller:
    """The caller of `[keys.NAME]`. Its own databases and routes only narrow its role's."""
    key = settings.keys[key_name]
    if key.role:
        granted = caller_of_role(settings, key.role, key.attributes)
    else:
        is_confined = key.databases is not None or key.routes is not None
        granted = Caller(curator=not is_confined, rate_limit=settings.rate_limit)
    return replace(
        granted,
        name=key_name,
        id=caller_id("key", key_name),
        databases=_shared_databases(granted, key.databases),
        routes=_shared_routes(granted, key.routes),
        rate_limit=key.rate_limit or granted.rate_limit,
        token_budget=key.token_budget or granted.token_budget,
    )


def _shared_databases(granted: Caller, own: list[str] | None) -> frozenset[str] | None:
    return granted.databases if own is None else frozenset(filter(granted.may_use_database, own))


def _shared_routes(granted: Caller, own: list[str] | None) -> frozenset[str] | None:
    """Of `/tools` and `/tools/weather`, the narrower stays, whichever side names it."""
    if own is None:
        return granted.routes
    routes = granted_by(own)
    asked = Caller(routes=routes)
    return frozenset(
        [*filter(granted.may_use_route, routes), *filter(asked.may_use_route, granted.routes or ())]
    )


def _digest(key: str) -> bytes:
    """Keys are looked up by digest, so that the time taken says nothing about a key's text."""
    return hashlib.sha256(key.encode()).digest()
