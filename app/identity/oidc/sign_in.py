"""The code flow with PKCE, the session that it ends in, and bearer tokens."""

import logging
import secrets
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any
from urllib.parse import quote

from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from app.identity.oidc import tokens
from app.identity.oidc.claims import ClaimReader
from app.identity.oidc.provider import Provider
from app.identity.oidc.sealing import Seal
from app.identity.people import Person
from app.settings import Settings
from app.settings.roles import as_attribute
from app.settings.sign_in import OidcSettings
from chains.errors import UnauthenticatedError, UnavailableError
from chains.notices import Notice

SECONDS_TO_SIGN_IN = 900
# With the other headers, this fits the 4 kB that browsers and nginx allow.
MAX_SESSION_CHARACTERS = 3000
SHORTEST_SAFE_SECRET = 20
logger = logging.getLogger("askserve")


class OidcSignIn:
    def __init__(self, settings: Settings, oidc: OidcSettings) -> None:
        self._oidc = oidc
        self._session_seconds = settings.session_hours * 3600
        self._provider = Provider(oidc)
        self._claims = ClaimReader(settings, oidc)
        secret = (oidc.session_secret or oidc.client_secret).get_secret_value()
        if len(secret) < SHORTEST_SAFE_SECRET:
            logger.warning("oidc.client_secret is too short to guard sessions: set session_secret.")
        party = f"{oidc.issuer.rstrip('/')} {oidc.client_id}"
        self._sessions = Seal(secret, f"session {party}")
        self._attempts = Seal(secret, f"attempt {party}")

    async def person_of_token(self, text: str) -> Person:
        audience = self._oidc.audience or self._oidc.client_id
        return self._claims.person_in((await tokens.verify(self._provider, text, audience)).claims)

    def person_of_session(self, cookie: str) -> Person | None:
        if not (kept := self._sessions.open(cookie)):
            return None
        attributes = {name: as_attribute(value) for name, value in kept["attributes"].items()}
        groups = tuple(kept["groups"])
        return Person(id=kept["id"], name=kept["name"], groups=groups, attributes=attributes)

    async def begin(self, callback: str, then: str, *, ask_again: bool) -> tuple[str, str]:
        """Where to send the browser, and the attempt, for it to keep until it comes back."""
        # Read anew, so that nobody is sent to a provider that is down.
        metadata = (await self._provider.read_again()).metadata
        attempt = {name: secrets.token_urlsafe(32) for name in ("state", "nonce", "verifier")}
        address = prepare_grant_uri(
            metadata["authorization_endpoint"],
            self._oidc.client_id,
            "code",
            redirect_uri=callback,
            scope=" ".join(dict.fromkeys(["openid", *self._oidc.scopes])),
            state=attempt["state"],
            nonce=attempt["nonce"],
            code_challenge=create_s256_code_challenge(attempt["verifier"]),
            code_challenge_method="S256",
            prompt="login" if ask_again else None,
        )
        attempt |= {"callback": callback, "then": then}
        return address, self._attempts.close(attempt, SECONDS_TO_SIGN_IN)

    async def finish(self, sealed_attempt: str, answer: Mapping[str, str]) -> tuple[str, str]:
        """The session, and where the person was going."""
        if not answer.get("code"):
            reason = answer.get("error", "")[:60]
            raise UnauthenticatedError(
                Notice("access.provider_said", "The provider said {reason!r}.", reason=reason),
                code="sign_in_denied",
            )
        attempt, state = self._attempts.open(sealed_attempt), answer.get("state", "")
        if not (attempt and secrets.compare_digest(attempt["state"].encode(), state.encode())):
            raise UnauthenticatedError(
                Notice(
                    "access.sign_in_stale",
                    "This sign-in was not begun in this browser at this address, or took too long.",
                ),
                code="sign_in_stale",
            )
        metadata = (await self._provider.published()).metadata
        granted = await self._redeem(metadata, answer["code"], attempt)
        client_id, access_token = self._oidc.client_id, str(granted.get("access_token", ""))
        token = await tokens.verify(self._provider, granted["id_token"], client_id)
        tokens.check_answers_request(token, client_id, attempt["nonce"], access_token)
        claims = token.claims
        if not self._claims.is_enough(claims):
            claims = await self._user_info(metadata, access_token, claims["sub"]) | claims
        return self._session_for(self._claims.person_in(claims)), attempt["then"]

    async def _redeem(
        self, metadata: dict[str, Any], code: str, attempt: dict[str, Any]
    ) -> dict[str, Any]:
        client_id, secret = self._oidc.client_id, self._oidc.client_secret.get_secret_value()
        form = {"grant_type": "authorization_code", "code": code}
        form |= {"redirect_uri": attempt["callback"], "code_verifier": attempt["verifier"]}
        basic = None
        # Providers disagree on how a secret is escaped in a header, but not in a form.
        if "client_secret_post" in str(metadata.get("token_endpoint_auth_methods_supported")):
            form |= {"client_id": client_id, **({"client_secret": secret} if secret else {})}
        elif secret:
            basic = quote(client_id, safe=""), quote(secret, safe="")
        else:
            form["client_id"] = client_id
        status, reply = await self._provider.call(
            "POST", metadata["token_endpoint"], data=form, auth=basic
        )
        if status != 200 or not isinstance(reply.get("id_token"), str):
            raise UnauthenticatedError(
                Notice(
                    "access.no_id_token",
                    "The provider gave no ID token, and said {reason!r}. Check oidc.client_id, "
                    "oidc.client_secret and the registered callback address.",
                    reason=str(reply.get("error"))[:60],
                )
            )
        return reply

    async def _user_info(self, metadata: dict[str, Any], token: str, sub: str) -> dict[str, Any]:
        """Some providers keep groups out of the ID token. What stays missing grants nothing."""
        if not (address := metadata.get("userinfo_endpoint")):
            return {}
        try:
            headers = {"Authorization": f"Bearer {token}"}
            status, claims = await self._provider.call("GET", str(address), headers=headers)
        except UnavailableError as error:
            logger.warning("No user info was read. %s", error)
            return {}
        return claims if status == 200 and claims.get("sub") == sub else {}

    def _session_for(self, person: Person) -> str:
        """It holds groups and not a role, so a change of the roles reaches open sessions."""
        needed = {
            name: value
            for name, value in person.attributes.items()
            if name in self._claims.filtered_on
        }
        for kept in (person, replace(person, attributes=needed)):
            session = self._sessions.close(asdict(kept), self._session_seconds)
            if len(session) <= MAX_SESSION_CHARACTERS:
                return session
        raise UnauthenticatedError(
            Notice(
                "access.claims_too_large",
                "The claims that row filters use ({claims}) are too large for a cookie. Filter "
                "through a table of the database in place of a long list.",
                claims=", ".join(sorted(needed)),
            ),
            code="sign_in_too_large",
        )
