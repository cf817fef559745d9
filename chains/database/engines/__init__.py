"""What differs between engines, one folder each. A driver is imported only when its URL is used.

A folder's `__init__` lists its `URL_SCHEMES`, its `dialect` module holds its `DIALECT`, and its
`session` module its `CONNECTOR`.
"""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from chains.database.engines.base import Connector
from chains.database.engines.dialect import Dialect
from chains.errors import ConfigurationError

ENGINES = [folder.name for folder in iter_modules(__path__) if folder.ispkg]


def dialect_named(scheme: str) -> Dialect:
    dialect: Dialect = import_module(f"{_package_of(scheme)}.dialect").DIALECT
    return dialect


def _package_of(scheme: str) -> str:
    for engine in ENGINES:
        if scheme in import_module(f"{__name__}.{engine}").URL_SCHEMES:
            return f"{__name__}.{engine}"
    known = ", ".join(f"{engine}://" for engine in ENGINES)
    raise ConfigurationError.of(
        "database.unknown_scheme",
        "A database URL must begin with one of {known}, not {scheme}://.",
        known=known,
        scheme=scheme,
    )


def read_url(text: str) -> tuple[URL, Connector]:
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    # The text is never repeated: it may hold a password.
    if url is None or "@" in (url.host or ""):
        raise ConfigurationError.of(
            "database.bad_url",
            "A database URL looks like mysql://USER:PASSWORD@HOST:3306/NAME or "
            "sqlite:///FILE. In a password, write @ as %40.",
        )
    connector = import_module(f"{_package_of(url.get_backend_name().lower())}.session").CONNECTOR
    if not url.database and not connector.has_default_database:
        raise ConfigurationError.of(
            "database.url_lacks_name", "The database URL must end with the database's name or file."
        )
    return url, connector


def location_of(url: URL, connector: Connector) -> str:
    """Where a URL leads, and as whom, without any password."""
    name = url.database
    if connector.database_is_a_path:
        name = str(Path(str(name)).expanduser().absolute())
    options = sorted((key, value) for key, value in url.query.items() if "pass" not in key.lower())
    return repr((connector.dialect.name, url.username, url.host, url.port, name, options))
