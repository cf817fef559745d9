"""What differs between engines, one file each. A driver is imported only when its URL is used."""

from importlib import import_module

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from chains.database.dialects.base import Dialect
from chains.errors import ConfigurationError

_ALIASES = {"mariadb": "mysql", "postgres": "postgresql"}


def dialect_named(name: str) -> Dialect:
    name = _ALIASES.get(name, name)
    if name not in ("mysql", "postgresql", "sqlite"):
        raise ConfigurationError(
            f"A database URL must begin with mysql://, postgresql:// or sqlite:///, not {name}://."
        )
    dialect: Dialect = import_module(f"{__name__}.{name}").DIALECT
    return dialect


def read_url(text: str) -> tuple[URL, Dialect]:
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    # The text is never repeated: it may hold a password.
    if url is None or "@" in (url.host or ""):
        raise ConfigurationError(
            "A database URL looks like mysql://USER:PASSWORD@HOST:3306/NAME or sqlite:///FILE. "
            "In a password, write @ as %40."
        )
    dialect = dialect_named(url.get_backend_name().lower())
    if not url.database and dialect.name != "postgresql":
        raise ConfigurationError("The database URL must end with the database's name or file.")
    return url, dialect
