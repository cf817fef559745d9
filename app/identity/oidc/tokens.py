"""Checks the tokens that the provider signs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from authlib.oidc.core import CodeIDToken
from joserfc import jws, jwt
from joserfc.errors import ClaimError, ExpiredTokenError, JoseError

from app.identity.oidc.provider import Provider, Published
from app.settings.sign_in import OidcSettings
from chains.errors import UnauthenticatedError
from chains.notices import Notice

CLOCK_LEEWAY = 30
# Never "none", and never HMAC, for which a public key could be passed off as the secret.
ALGORITHMS = (
    *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    *("EdDSA", "Ed25519"),
)
_MALFORMED = (JoseError, ValueError, TypeError, KeyError, AttributeError, RecursionError)
# Providers add header fields of their own, and some a whole certificate.
_REGISTRY = jws.JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
_REGISTRY.max_header_length = 8192


async def verify(provider: Provider, text: str, audience: str) -> jwt.Token:
    """The signature, the issuer, the audience and the times."""
    token, published = await _signed(provider, text)
    _check_claims(token, [published.metadata["issuer"]], [audience])
    return token


async def verify_bearer(
    provider: Provider, text: str, oidc: OidcSettings, resources: Sequence[str]
) -> dict[str, Any]:
    """Entra's access tokens are by default of its first version, with other names for both ends."""
    token, published = await _signed(provider, text)
    issuers, audiences = [published.metadata["issuer"]], [oidc.audience or oidc.client_id]
    if published.older_issuer:
        issuers.append(published.older_issuer)
        audiences.append(oidc.audience or f"api://{oidc.client_id}")
    _check_claims(token, issuers, [*audiences, *resources])
    return token.claims


async def _signed(provider: Provider, text: str) -> tuple[jwt.Token, Published]:
    with _refusing():
        header = dict(jws.extract_compact(text.encode(), registry=_REGISTRY).headers())
    if header.get("alg") not in ALGORITHMS:
        raise refusal(
            Notice("access.token_algorithm", "it is not signed with a public-key algorithm")
        )
    published = await provider.published()
    if not (token := _decode(text, header, published)):
        # The provider may have changed its keys, and not all give a new key a new id.
        published = await provider.read_again()
        if not (token := _decode(text, header, published)):
            raise refusal(Notice("access.token_signature", "none of the provider's keys signed it"))
    return token, published


def _check_claims(token: jwt.Token, issuers: list[Any], audiences: list[Any]) -> None:
    expected = jwt.JWTClaimsRegistry(
        leeway=CLOCK_LEEWAY,
        iss={"essential": True, "values": issuers},
        aud={"essential": True, "values": audiences},
        sub={"essential": True},
        exp={"essential": True},
    )
    with _refusing():
        expected.validate(token.claims)


def check_answers_request(token: jwt.Token, client_id: str, nonce: str, access_token: str) -> None:
    """An ID token must be the answer to this very sign-in."""
    request = {"client_id": client_id, "nonce": nonce, "access_token": access_token}
    with _refusing():
        CodeIDToken(token.claims, token.header, params=request).validate(leeway=CLOCK_LEEWAY)


def _decode(text: str, header: dict[str, Any], published: Published) -> jwt.Token | None:
    for key in published.keys:
        if header.get("kid") in (None, key.kid) or key.kid is None:
            with suppress(*_MALFORMED):
                return jwt.decode(text, key, registry=_REGISTRY)
    return None


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ExpiredTokenError:
        raise refusal(Notice("access.token_expired", "it has expired")) from None
    except ClaimError as error:
        raise wrong_claim(error.claim) from None
    except _MALFORMED:
        raise refusal(
            Notice("access.token_malformed", "it is not a key, nor a well-formed JWT")
        ) from None


def wrong_claim(name: str) -> UnauthenticatedError:
    return refusal(
        Notice("access.token_claim", "its {claim!r} claim is missing or wrong", claim=name)
    )


def refusal(reason: str) -> UnauthenticatedError:
    return UnauthenticatedError.of(
        "access.bad_token", "The token is not valid: {reason}.", reason=reason
    )
