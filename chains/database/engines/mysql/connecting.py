"""Opens PyMySQL connections: a session's, and a second one to look at its thread or stop it."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import pymysql
from pymysql.converters import encoders
from sqlalchemy import URL, Engine, create_engine
from sqlalchemy.dialects.mysql.pymysql import MySQLDialect_pymysql

from chains.database.engines.base import CONNECT_SECONDS, Activity, ConnectionLostError
from chains.database.engines.mysql import tls

SILENT_SECONDS = 60
_shared_unverified_context = cache(tls.unverified_context)

_STATE = "SELECT command, state FROM information_schema.processlist WHERE id = %s"


class _Connection(pymysql.Connection):
    def _create_ssl_ctx(self, options: Any) -> Any:
        # With no TLS options nothing is verified, yet PyMySQL loads every root certificate.
        return super()._create_ssl_ctx(options or _shared_unverified_context())  # type: ignore[misc]


def connect(url: URL, read_seconds: float) -> Any:
    fixed: dict[str, Any] = {
        "charset": "utf8mb4",
        "use_unicode": True,
        "conv": encoders,  # No decoders: cells arrive as the server's own text.
        "client_flag": 0,
        "local_infile": False,
        "autocommit": None,
        "read_timeout": CONNECT_SECONDS,
    }
    try:
        connection: Any = _Connection(
            **{"write_timeout": CONNECT_SECONDS, **_options(url), **fixed}
        )
    except (pymysql.Error, OSError, TypeError, ValueError) as error:
        raise ConnectionLostError(str(error.args[-1])) from None
    connection._read_timeout = read_seconds
    return connection


def open_for_loading(url: URL) -> Engine:
    """PyMySQL would wait for ever on a server that has gone silent, as in a failover."""
    deadlines = dict.fromkeys(("read_timeout", "write_timeout"), SILENT_SECONDS)
    return create_engine("mysql+pymysql://", connect_args=deadlines | _options(url))


def _options(url: URL) -> dict[str, Any]:
    plain = url.difference_update_query(filter(tls.is_tls_option, url.query))
    _, options = MySQLDialect_pymysql().create_connect_args(plain)
    return {
        "connect_timeout": CONNECT_SECONDS,
        **options,
        **tls.driver_options(url.query),
        # PyMySQL would take a password given as text for Latin-1.
        "password": (url.password or options.get("password", "")).encode(),
    }


def activity(url: URL, thread: int) -> Activity:
    with connect(url, CONNECT_SECONDS) as other, suppress(pymysql.Error):
        cursor = other.cursor()
        cursor.execute(_STATE, [thread])
        for command, state in cursor:
            if re.match("Waiting for .*(lock|flush)", state or ""):
                return "locked"
            if command == "Sleep":
                return "idle"
    return "working"


def kill_query(url: URL, thread: int) -> None:
    with connect(url, CONNECT_SECONDS) as other, suppress(pymysql.Error):
        other.query(f"KILL QUERY {thread}")
