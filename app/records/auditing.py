"""Puts each query on record. Records are written in the background, unless a setting says not."""

import logging
import secrets
import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from itertools import islice
from typing import Any

from app.records.activity import Activity, current_activity, route
from app.store import audit
from app.store.connection import Store, StoreUnavailableError
from app.store.tables import now
from chains.caller import current_caller
from chains.database import QueryEvent
from chains.errors import UnavailableError
from chains.notices import Notice
from chains.text.shortening import shorten

# What waits in memory while the store is down.
MAX_WAITING, _MAX_WAITING_CHARACTERS = 50_000, 50_000_000
_SQL_CHARACTERS = 100_000
_AT_ONCE = 500
_started: ContextVar[dict[str, Any] | None] = ContextVar("started", default=None)
_logger = logging.getLogger("askserve")


class Auditor:
    def __init__(self, store: Store, wake: Callable[[], None], *, is_required: bool) -> None:
        self._store = store
        self._wake = wake
        self._is_required = is_required
        self._waiting: dict[str, dict[str, Any]] = {}
        self._characters = self._lost = 0
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    async def before_query(self, database: str, sql: str) -> None:
        """Where the audit is required, a query is on disk before it runs."""
        # A query that is run again, with its row filter first, is on record already.
        if self._is_required and not _started.get():
            record = _record(database, sql, "started")
            try:
                await self._store.write(lambda connection: audit.put(connection, [record]))
            except StoreUnavailableError:
                raise UnavailableError(
                    Notice(
                        "store.audit_down",
                        "No query runs while the audit cannot be written. The log has the cause.",
                    ),
                    code="audit_unavailable",
                    retry_after=5,
                ) from None
            _started.set(record)

    def after_query(self, query: QueryEvent) -> None:
        # The profile is read for nobody in particular.
        if query.internal and not (route.get() or current_activity()):
            return
        record = _record(query.database, query.sql, query.error_code or "ok")
        record |= {"rows": query.rows, "is_internal": query.internal}
        if not query.internal and (started := _started.get()):
            record |= {"id": started["id"], "time": started["time"]}
            _started.set(None)
        if activity := current_activity():
            activity.note_database(query.database)
            activity.last_record = activity.last_record if query.internal else record
        self._add(record)

    def refused(self, database: str, sql: str, code: str) -> None:
        """For a query that never got as far as its database."""
        self._add(_record(database, sql, code))

    def end(self, activity: Activity, database: str, outcome: str) -> None:
        """A question's tokens go on its last query's record, or on one of their own."""
        record = activity.last_record or _record(database, "", outcome)
        tokens = {"input_tokens": activity.input_tokens, "output_tokens": activity.output_tokens}
        self._add({**record, "question": activity.question, **tokens})

    def flush(self) -> None:
        """It blocks. What cannot be written waits for the next time."""
        with self._flushing:
            while self._waiting:
                with self._lock:
                    records = list(islice(self._waiting.values(), _AT_ONCE))
                self._store.run(partial(audit.put, records=records), writes=True)
                with self._lock:
                    for record in records:
                        if self._waiting[record["id"]] is record:
                            del self._waiting[record["id"]]
                            self._characters -= _size(record)
                    lost, self._lost = self._lost, 0
                if lost:
                    _logger.error("%d audit records were lost while the store was down.", lost)

    def _add(self, record: dict[str, Any]) -> None:
        with self._lock:
            is_full = (
                len(self._waiting) >= MAX_WAITING or self._characters > _MAX_WAITING_CHARACTERS
            )
            if record["id"] in self._waiting:
                self._waiting[record["id"]] = record
            elif is_full:
                self._lost += 1
            else:
                self._waiting[record["id"]] = record
                self._characters += _size(record)
        self._wake()


def _size(record: dict[str, Any]) -> int:
    return len(record["sql"]) + len(record["question"])


def _record(database: str, sql: str, outcome: str) -> dict[str, Any]:
    caller, activity = current_caller(), current_activity()
    return {
        "id": secrets.token_hex(16),
        "time": now(),
        "caller_id": caller.id,
        "caller": caller.name,
        "role": caller.role,
        "request_id": caller.request_id,
        "route": route.get(),
        "database": database,
        "question": activity.question if activity else "",
        "sql": shorten(sql, _SQL_CHARACTERS),
        "outcome": outcome,
        "is_internal": False,
        **dict.fromkeys(("rows", "input_tokens", "output_tokens"), 0),
    }
