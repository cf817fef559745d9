"""Opens a psycopg connection from a URL. Its options, those for TLS too, are libpq's own."""

import ssl
from typing import Any

import certifi
import psycopg
from psycopg.adapt import AdaptersMap
from psycopg.types.string import TextBinaryLoader, TextLoader
from sqlalchemy import URL, Engine, create_engine

from chains.database.engines.base import CONNECT_SECONDS, ConnectionLostError


def connect(url: URL) -> psycopg.Connection[Any]:
    # Cells arrive as the server's own text: Python's types cannot hold every value.
    adapters = AdaptersMap(types=psycopg.postgres.types)
    adapters.register_loader(0, TextLoader)
    adapters.register_loader(0, TextBinaryLoader)  # For replies that hold no rows.
    try:
        return psycopg.connect(autocommit=True, context=adapters, **_options(url))
    except psycopg.Error as error:
        raise ConnectionLostError(str(error).partition("\n")[0]) from None


def open_for_loading(url: URL) -> Engine:
    return create_engine("postgresql+psycopg://", connect_args=_options(url))


def _options(url: URL) -> dict[str, Any]:
    options: dict[str, Any] = {
        "application_name": "askserve",
        "connect_timeout": CONNECT_SECONDS,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
        **url.translate_connect_args(username="user", database="dbname"),
        **url.query,
        "client_encoding": "utf8",
        # Behind a pooler, the next transaction may get a session that has prepared nothing.
        "prepare_threshold": None,
    }
    # libpq takes this spelling only in a URL that it reads itself.
    if options.get("ssl") == "true":
        del options["ssl"]
        options.setdefault("sslmode", "require")
    # The OpenSSL inside psycopg's wheel looks for the system's roots where its builder had them.
    wants_system = options.get("sslrootcert") == "system"
    if wants_system and options.setdefault("sslmode", "verify-full") == "verify-full":
        options["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    return options
