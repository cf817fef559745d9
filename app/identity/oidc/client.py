"""Trades a code or a refresh token for what the provider says of a person now."""

import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from app.identity.oidc import entra
from app.identity.oidc.claims import ClaimReader
from app.identity.oidc.provider import Provider
from app.settings.sign_in import OidcSettings
from chains.errors import UnavailableError

logger = logging.getLogger("askserve")


class Client:
    def __init__(self, oidc: OidcSettings, provider: Provider, reader: ClaimReader) -> None:
        self._oidc, self._provider, self._reader = oidc, provider, reader

    async def trade(self, form: dict[str, str]) -> tuple[int, dict[str, Any]]:
        metadata = (await self._provider.published()).metadata
        client_id, secret = self._oidc.client_id, self._oidc.client_secret.get_secret_value()
        basic = None
        if not secret:
            form = {**form, "client_id": client_id}
        elif self._method(metadata) == "client_secret_post":
            form = {**form, "client_id": client_id, "client_secret": secret}
        else:
            basic = quote(client_id, safe=""), quote(secret, safe="")
        return await self._provider.call("POST", metadata["token_endpoint"], data=form, auth=basic)

    async def completed(
        self, claims: dict[str, Any], access_token: str, expected: set[str]
    ) -> dict[str, Any]:
        """Adds the claims that the ID token omits. An outage must not look like lost claims."""
        if entra.leaves_out(claims, self._oidc.groups_claim):
            known = self._reader.known_groups
            groups = await entra.groups_among(self._provider, known, access_token)
            claims = claims | {self._oidc.groups_claim: groups}
        present = self._reader.wanted_in(claims)
        if present == self._reader.wanted:
            return claims
        try:
            return await self._user_info(access_token, claims["sub"]) | claims
        except UnavailableError as error:
            if not expected <= present:
                raise
            logger.warning("No user info was read. %s", error)
            return claims

    def _method(self, metadata: Mapping[str, Any]) -> str:
        """Basic is every client's default, whatever else the provider could be set to take."""
        offered = str(metadata.get("token_endpoint_auth_methods_supported"))
        only_post = "client_secret_post" in offered and "client_secret_basic" not in offered
        usual = "client_secret_post" if only_post else "client_secret_basic"
        return self._oidc.token_auth_method or usual

    async def _user_info(self, token: str, sub: str) -> dict[str, Any]:
        if not (address := (await self._provider.published()).metadata.get("userinfo_endpoint")):
            return {}
        headers = {"Authorization": f"Bearer {token}"}
        status, claims = await self._provider.call("GET", str(address), headers=headers)
        return claims if status == 200 and claims.get("sub") == sub else {}
