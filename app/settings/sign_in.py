"""How people sign in: with an OpenID provider, or at a reverse proxy."""

from ipaddress import ip_network
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from app.settings.values import NO_SECRET, HttpAddress, Names, Section, split_on_commas, written_as
from chains.notices import Notice
from chains.runtime.addresses import is_loopback

SHORTEST_SESSION_SECRET = 32


def _check_network(text: str) -> str:
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        raise ValueError(
            Notice(
                "settings.bad_network", "write an address as 10.0.0.5, or a network as 10.0.0.0/24"
            )
        ) from None
    if not network.prefixlen:
        raise ValueError(
            Notice(
                "settings.open_network",
                "this would let anyone claim to be anyone; name the proxy's own address",
            )
        )
    return text


_Text = Annotated[str, Field(min_length=1)]
_Header = Annotated[str, written_as(r"[a-z\d_-]+", "a header's name as X-Forwarded-User")]
_Network = Annotated[str, AfterValidator(_check_network)]


class OidcSettings(Section):
    """The `[oidc]` table."""

    issuer: Annotated[HttpAddress, Field(min_length=1)]
    client_id: _Text
    client_secret: SecretStr = NO_SECRET
    groups_claim: _Text = "groups"
    name_claim: str = ""
    scopes: Names = ["openid", "profile", "email"]
    audience: str = ""
    public_url: HttpAddress = ""
    session_secret: SecretStr = NO_SECRET
    sign_out_url: HttpAddress = ""
    allow_http: bool = False
    token_auth_method: Literal["client_secret_basic", "client_secret_post"] | None = None
    confirm_minutes: Annotated[float, Field(gt=0, le=15)] = 15
    default_role: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.may_call(self.issuer):
            raise ValueError(
                Notice(
                    "settings.issuer_insecure",
                    "the issuer needs https://, or else set allow_http = true",
                )
            )
        length = len(self.session_secret.get_secret_value())
        if length < SHORTEST_SESSION_SECRET and (length or not self.client_secret):
            raise ValueError(
                Notice(
                    "settings.short_secret",
                    "set session_secret to {least} or more random characters",
                    least=SHORTEST_SESSION_SECRET,
                )
            )
        return self

    def may_call(self, url: str) -> bool:
        """Whoever can alter the provider's replies can sign in as anyone."""
        parts = urlsplit(url)
        is_excused = self.allow_http or is_loopback(parts.hostname or "")
        return parts.scheme == "https" or (parts.scheme == "http" and is_excused)


class ProxySettings(Section):
    """The `[proxy]` table."""

    addresses: Annotated[list[_Network], Field(min_length=1), BeforeValidator(split_on_commas)]
    # No header has a default: a proxy passes on, as the visitor wrote it, one that it does not set.
    user_header: _Header = ""
    groups_header: _Header = ""
    groups_separator: _Text = ","
    name_header: _Header = ""
    email_header: _Header = ""
    default_role: str = ""
    attribute_headers: dict[str, _Header] = {}
    list_attributes: Names = []
    sign_out_url: Annotated[
        str,
        written_as(
            r"(https?://|/)\S*", Notice("settings.address_or_path", "an address or a /path")
        ),
    ] = ""
