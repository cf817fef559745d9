"""From a token's claims to a person."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from app.identity.roles import Person, caller_id
from app.settings import Settings
from app.settings.roles import as_attribute
from app.settings.sign_in import OidcSettings
from chains.caller import Attribute
from chains.errors import UnauthenticatedError
from chains.notices import Notice

# These describe the token, and differ from one sign-in to the next.
_TOKEN_CLAIMS = frozenset(
    {"iss", "aud", "exp", "iat", "nbf", "jti", "nonce", "azp", "sid", "at_hash", "c_hash"}
    | {"auth_time", "session_state"}
)
_NAMES = ("preferred_username", "email", "name", "sub")
# Every request reads its session, so a large one keeps only what row filters use.
_USUAL_CHARACTERS = 8_000
MAX_CHARACTERS = 64_000


class ClaimReader:
    def __init__(self, settings: Settings, oidc: OidcSettings) -> None:
        self._oidc = oidc
        roles = settings.roles.values()
        self.known_groups = {group for role in roles for group in role.groups}
        self.filtered_on = {
            name
            for role in roles
            for scope in role.scope.values()
            for condition in scope.row_filters.values()
            for name in re.findall(r"(?<!:):(\w+)", condition)
        }
        self.wanted = {oidc.groups_claim, *self.filtered_on, *{"email"} & {*oidc.scopes}}

    def wanted_in(self, claims: Mapping[str, Any]) -> set[str]:
        groups = set() if self._groups_in(claims) is None else {self._oidc.groups_claim}
        return groups | {name for name in self.wanted if claims.get(name) is not None}

    def person_in(self, claims: Mapping[str, Any], *, is_whole: bool = True) -> Person:
        """A bearer token is not whole: it may leave out an address that the person still has."""
        tells_of_email = is_whole or "email" in claims
        # At many providers, anyone can type any address into their own profile.
        unverified = {
            name
            for name in ("email", "phone_number")
            if claims.get(f"{name}_verified") in (False, "false")
        }
        claims = {name: value for name, value in claims.items() if name not in unverified}
        groups = self._groups_in(claims)
        groups = groups if isinstance(groups, list) else [groups]
        attributes = {}
        for name in claims.keys() - _TOKEN_CLAIMS:
            if name != self._oidc.groups_claim or name in self.filtered_on:
                with suppress(ValueError):
                    attributes[name] = as_attribute(claims[name])
        names = (claims.get(name) for name in (self._oidc.name_claim, *_NAMES))
        email = claims.get("email")
        return Person(
            id=caller_id("oidc", self._oidc.issuer.rstrip("/"), claims["sub"]),
            name=next(name for name in names if name and isinstance(name, str)),
            groups=tuple(
                str(group)
                for group in groups
                if isinstance(group, str | int) and str(group) in self.known_groups
            ),
            attributes=self._within_limit(attributes),
            email=(email if isinstance(email, str) else "") if tells_of_email else None,
        )

    def _within_limit(self, attributes: dict[str, Attribute]) -> dict[str, Attribute]:
        if len(json.dumps(attributes)) <= _USUAL_CHARACTERS:
            return attributes
        needed = {name: value for name, value in attributes.items() if name in self.filtered_on}
        if len(json.dumps(needed)) <= MAX_CHARACTERS:
            return needed
        raise UnauthenticatedError(
            Notice(
                "access.claims_too_large",
                "The claims that row filters use ({claims}) have over {limit:,} characters. Filter "
                "through a table of the database in place of a long list.",
                claims=", ".join(sorted(needed)),
                limit=MAX_CHARACTERS,
            ),
            code="sign_in_too_large",
        )

    def _groups_in(self, claims: Mapping[str, Any]) -> Any:
        """A claim of that very name, or else a path such as `realm_access.roles`."""
        if self._oidc.groups_claim in claims:
            return claims[self._oidc.groups_claim]
        found: Any = claims
        for step in self._oidc.groups_claim.split("."):
            found = found.get(step) if isinstance(found, Mapping) else None
        return found
