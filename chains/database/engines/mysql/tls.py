"""A URL's TLS options, with the meanings that MySQL's own client gives them."""

import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from chains.errors import ConfigurationError
from chains.notices import cause_of

_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
# Drivers' switches, with the mode that each asks for when it is on.
_SWITCHES = {
    "ssl": "REQUIRED",
    "usessl": "REQUIRED",
    "requiressl": "REQUIRED",
    "sslverifycert": "VERIFY_CA",
    "sslverifyidentity": "VERIFY_IDENTITY",
    "sslcheckhostname": "VERIFY_IDENTITY",
    "sslverifyservercert": "VERIFY_IDENTITY",
}
_FILES = ("sslca", "sslcapath", "sslcert", "sslkey")
_KNOWN = {*_SWITCHES, *_FILES, "sslmode", "ssldisabled", "sslkeypassword", "sslcipher"}
_TRUTH = dict.fromkeys(("true", "1", "yes", "on"), True)
_TRUTH |= dict.fromkeys(("false", "0", "no", "off"), False)


def is_tls_option(name: str) -> bool:
    return bool(re.search("ssl|tls", name, re.IGNORECASE))


def driver_options(query: Mapping[str, Any]) -> dict[str, Any]:
    """For PyMySQL, which never falls back to plain text once it is given a context."""
    given = {}
    for name, value in query.items():
        if is_tls_option(name):
            key = re.sub("[-_]", "", name.lower())
            if key not in _KNOWN or not isinstance(value, str):
                raise ConfigurationError.of(
                    "database.bad_url_option",
                    "The database URL's option {name} is unknown or repeated. TLS is set "
                    "with ssl-mode, ssl-ca, ssl-cert and ssl-key.",
                    name=name,
                )
            given[key] = str(Path(value).expanduser()) if value and key in _FILES else value
    mode = _mode(given)
    if mode == "DISABLED":
        return {"ssl_disabled": True}
    if mode == "PREFERRED" and "sslcert" not in given:
        return {}
    return {"ssl": _context(mode, given)}


def unverified_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def _mode(given: dict[str, str]) -> str:
    """Where options disagree, the strictest wins."""
    asked = [mode for key, mode in _SWITCHES.items() if _is_on(given, key)]
    if "sslmode" in given:
        asked.append(given["sslmode"].strip().upper().replace("-", "_"))
        if asked[-1] not in _MODES:
            raise ConfigurationError.of(
                "database.bad_ssl_mode", "ssl-mode must be one of {modes}.", modes=", ".join(_MODES)
            )
    elif _is_on(given, "ssldisabled") or False in (_is_on(given, "ssl"), _is_on(given, "usessl")):
        asked.append("DISABLED")
    elif given.keys() & {"sslca", "sslcapath"}:
        asked.append("REQUIRED" if _is_on(given, "sslverifycert") is False else "VERIFY_CA")
    elif given.keys() & {"sslcert", "sslcipher"}:
        asked.append("REQUIRED")
    return max(asked, key=_MODES.index, default="PREFERRED")


def _is_on(given: dict[str, str], key: str) -> bool | None:
    if key in given and given[key].lower() not in _TRUTH:
        raise ConfigurationError.of(
            "database.bad_tls_switch", "A TLS switch in the database URL must be true or false."
        )
    return _TRUTH.get(given.get(key, "").lower())


def _context(mode: str, given: dict[str, str]) -> ssl.SSLContext:
    context = unverified_context()
    authority = given.get("sslca") or None, given.get("sslcapath") or None
    option = "ssl-ca"
    try:
        if mode.startswith("VERIFY"):
            context.verify_mode = ssl.CERT_REQUIRED
            # Anyone can get a certificate from a public authority, so there the name must match.
            context.check_hostname = mode == "VERIFY_IDENTITY" or not any(authority)
            if any(authority):
                context.load_verify_locations(*authority)
            else:
                context.load_default_certs()
        if "sslcert" in given:
            option = "ssl-cert or ssl-key"
            # With no password at all, OpenSSL would ask for one at the terminal.
            password = given.get("sslkeypassword", "")
            context.load_cert_chain(given["sslcert"], given.get("sslkey"), password)
        if "sslcipher" in given:
            option = "ssl-cipher"
            context.set_ciphers(given["sslcipher"])
    except OSError as error:
        reason = cause_of(error) if error.strerror else error.args[0]
        raise ConfigurationError.of(
            "database.bad_tls_file",
            "The database URL's {option} cannot be used: {cause}",
            option=option,
            cause=reason,
        ) from None
    return context
