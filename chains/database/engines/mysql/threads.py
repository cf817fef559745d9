"""Looks at, or stops, one of the server's threads. Each takes a second connection for a moment."""

import re
from contextlib import suppress

import pymysql
from sqlalchemy import URL

from chains.database.engines.base import CONNECT_SECONDS, Activity
from chains.database.engines.mysql.connecting import connect

_STATE = "SELECT command, state FROM information_schema.processlist WHERE id = %s"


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
