"""A person named in the headers of a reverse proxy that has signed them in."""

import logging
from ipaddress import ip_address, ip_network

from starlette.datastructures import Headers

from app.identity.roles import Person, caller_id
from app.settings.sign_in import ProxySettings
from chains.caller import Attribute
from chains.errors import UnauthenticatedError
from chains.notices import Notice

NO_USER_HEADER = Notice(
    "access.no_user_header",
    "[proxy] names no user_header, so nobody can sign in through the proxy. Name the one that it "
    'sets, as user_header = "X-Forwarded-User".',
)
logger = logging.getLogger("askserve")


class Proxy:
    def __init__(self, settings: ProxySettings) -> None:
        self._settings = settings
        self._networks = [ip_network(each, strict=False) for each in settings.addresses]
        if not settings.user_header:
            logger.warning(NO_USER_HEADER)
        if not settings.groups_header:
            logger.warning("[proxy] names no groups_header, so its people are in no group.")

    def is_at(self, peer: str) -> bool:
        try:
            address = ip_address(peer)
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self._networks)

    def person_in(self, headers: Headers) -> Person | None:
        settings = self._settings
        if not (user := _single(headers, settings.user_header)):
            return None
        attributes: dict[str, Attribute] = {}
        for name, header in settings.attribute_headers.items():
            if value := _single(headers, header):
                attributes[name] = _split(value) if name in settings.list_attributes else value
        return Person(
            id=caller_id("proxy", user),
            name=_single(headers, settings.name_header) or user,
            groups=_split(_single(headers, settings.groups_header), settings.groups_separator),
            attributes=attributes,
            email=_single(headers, settings.email_header),
        )


def _single(headers: Headers, name: str) -> str:
    values = headers.getlist(name)
    if len(values) > 1:
        # One of them may be the visitor's own.
        raise UnauthenticatedError.of(
            "access.header_twice",
            "{name} came twice. The proxy must replace it, not add to it.",
            name=name,
        )
    try:
        return "".join(values).encode("latin-1").decode().strip(" \t")
    except UnicodeError:
        raise UnauthenticatedError.of(
            "access.header_not_utf8", "The proxy's {name} header is not UTF-8.", name=name
        ) from None


def _split(text: str, separator: str = ",") -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(separator) if item.strip())
