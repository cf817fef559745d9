"""The code flow with PKCE, the way out at the provider, and bearer tokens."""

import logging
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, urlsplit

from authlib.common.urls import add_params_to_uri
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from app.identity.oidc import entra, tokens
from app.identity.oidc.claims import ClaimReader
from app.identity.oidc.client import Client
from app.identity.oidc.provider import Provider
from app.identity.oidc.sealing import Seal
from app.identity.roles import Person
from app.settings import Settings
from app.settings.sign_in import OidcSettings
from chains.errors import ForbiddenError, UnauthenticatedError, UnavailableError
from chains.notices import Notice

SECONDS_TO_SIGN_IN = 900
SECONDS_TO_CONFIRM = 60
SHORTEST_SAFE_SECRET = 20
# With a longer one, servers would refuse the whole address for signing out.
_LONGEST_HINT = 7000
_SILENT = "silent-"
# An ID token of ours ends up in the browser's history, as the hint for signing out.
_OUR_NONCE = "askserve-session-"
logger = logging.getLogger("askserve")


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """The browser goes to `address`, and keeps `sealed` until it comes back with `state`."""

    address: str
    state: str
    sealed: str
    seconds: int


@dataclass(frozen=True, kw_only=True)
class Grant:
    """What a session keeps. `had` names the wanted claims that the provider gave."""

    person: Person
    sub: str
    had: list[str]
    id_token: str
    refresh_token: str


class OidcSignIn:
    def __init__(self, settings: Settings, oidc: OidcSettings) -> None:
        self.settings = oidc
        self.provider = Provider(oidc)
        self.claims = ClaimReader(settings, oidc)
        self.client = Client(oidc, self.provider, self.claims)
        secret = (oidc.session_secret or oidc.client_secret).get_secret_value()
        if len(secret) < SHORTEST_SAFE_SECRET:
            logger.warning("oidc.client_secret is too short to guard sessions: set session_secret.")
        self.seal = Seal(secret, f"sessions {oidc.issuer.rstrip('/')} {oidc.client_id}")

    async def person_of_token(
        self, text: str, resources: Sequence[str] = ()
    ) -> tuple[Person, int | None]:
        """The person, and when the token was issued, in milliseconds."""
        claims = await tokens.verify_bearer(self.provider, text, self.settings, resources)
        if str(claims.get("nonce")).startswith(_OUR_NONCE):
            raise tokens.refusal(Notice("access.token_of_session", "it is a browser session's"))
        if entra.leaves_out(claims, self.settings.groups_claim):
            # This token is for us, so Graph would not take it.
            raise ForbiddenError(str(tokens.refusal(entra.too_many_groups())), code="no_role")
        issued = claims.get("iat", claims.get("nbf", 0))
        is_time = isinstance(issued, int | float) and 0 < issued < 1 << 40
        person = self.claims.person_in(claims, is_whole=False)
        return person, int(issued * 1000) if is_time else None

    async def begin(self, callback: str, then: str, *, ask_again: bool, silent: bool) -> Attempt:
        # Nobody is sent to a provider that is down. Nobody sees a silent visit.
        published = await (self.provider.published() if silent else self.provider.just_read())
        state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
        state, seconds = (
            (_SILENT + state, SECONDS_TO_CONFIRM) if silent else (state, SECONDS_TO_SIGN_IN)
        )
        address = prepare_grant_uri(
            published.metadata["authorization_endpoint"],
            self.settings.client_id,
            "code",
            redirect_uri=callback,
            scope=" ".join(dict.fromkeys(["openid", *self.settings.scopes])),
            state=state,
            nonce=_OUR_NONCE + nonce,
            code_challenge=create_s256_code_challenge(verifier),
            code_challenge_method="S256",
            prompt="none" if silent else "login" if ask_again else None,
        )
        kept = {"nonce": nonce, "verifier": verifier, "callback": callback, "then": then}
        sealed = self.seal.close(kept | {"until": int(time.time() + seconds)}, f"attempt {state}")
        return Attempt(address=address, state=state, sealed=sealed, seconds=seconds)

    @staticmethod
    def is_silent(state: str) -> bool:
        return state.startswith(_SILENT)

    async def finish(self, sealed_attempt: str, answer: Mapping[str, str]) -> tuple[Grant, str]:
        """What the provider granted, and where the person was going."""
        if not answer.get("code"):
            reason = answer.get("error", "")[:60]
            raise UnauthenticatedError(
                Notice("access.provider_said", "The provider said {reason!r}.", reason=reason),
                code="sign_in_denied",
            )
        if not (attempt := self.attempt_of(sealed_attempt, answer)):
            raise UnauthenticatedError(
                Notice(
                    "access.sign_in_stale",
                    "This sign-in was not begun in this browser at this address, or took too long.",
                ),
                code="sign_in_stale",
            )
        granted = await self._redeem(answer["code"], attempt)
        client_id, access_token = self.settings.client_id, str(granted.get("access_token", ""))
        token = await tokens.verify(self.provider, granted["id_token"], client_id)
        tokens.check_answers_request(token, client_id, _OUR_NONCE + attempt["nonce"], access_token)
        # With a role for people in no group, unread groups must not pass for none.
        expected = {self.settings.groups_claim} if self.settings.default_role else set()
        claims = await self.client.completed(token.claims, access_token, expected)
        grant = Grant(
            person=self.claims.person_in(claims),
            sub=claims["sub"],
            had=sorted(self.claims.wanted_in(claims)),
            id_token=granted["id_token"] if len(granted["id_token"]) <= _LONGEST_HINT else "",
            refresh_token=str(granted.get("refresh_token") or ""),
        )
        return grant, attempt["then"]

    def attempt_of(self, sealed: str, answer: Mapping[str, str]) -> dict[str, Any] | None:
        attempt = self.seal.open(sealed, f"attempt {answer.get('state', '')}")
        return attempt if attempt and time.time() < attempt["until"] else None

    async def sign_out_address(self, id_token: str) -> str | None:
        """Only the provider's own hosts are told whose session it was."""
        try:
            published = str((await self.provider.published()).metadata.get("end_session_endpoint"))
            published = published if self.settings.may_call(published) else ""
        except (UnavailableError, ValueError):
            published = ""
        address = self.settings.sign_out_url or published
        parts = urlsplit(address)
        own = {urlsplit(each)[:2] for each in (published, self.settings.issuer) if each}
        if parts[:2] not in own:
            return address or None
        hints = {"id_token_hint": id_token, "client_id": self.settings.client_id}
        missing = {k: v for k, v in hints.items() if v and k not in parse_qs(parts.query)}
        return str(add_params_to_uri(address, missing))

    async def _redeem(self, code: str, attempt: dict[str, Any]) -> dict[str, Any]:
        form = {"grant_type": "authorization_code", "code": code}
        form |= {"redirect_uri": attempt["callback"], "code_verifier": attempt["verifier"]}
        status, reply = await self.client.trade(form)
        if status != 200 or not isinstance(reply.get("id_token"), str):
            raise UnauthenticatedError.of(
                "access.no_id_token",
                "The provider gave no ID token, and said {reason!r}. Check oidc.client_id, "
                "oidc.client_secret, oidc.token_auth_method and the registered callback "
                "address.",
                reason=str(reply.get("error"))[:60],
            )
        return reply
