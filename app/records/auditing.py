"""Puts each query on record: on disk as it starts, and again before its rows go anywhere."""

import asyncio
import math
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from app.records.activity import Activity, current_activity, route
from app.records.journal import AuditWriter, Record
from app.store import audit
from app.store.connection import SECONDS, Store, StoreUnavailableError
from app.store.tables import now
from chains.caller import current_caller
from chains.database import QueryEvent
from chains.errors import QuotaError, UnavailableError
from chains.notices import Notice
from chains.text.characters import shorten

_SQL_CHARACTERS = 100_000
_SHARE_A_DAY = 8
# As long as the store may take to open, as it stands in for a journal that cannot be written.
_SECONDS = 3 * SECONDS
_started: ContextVar[Record | None] = ContextVar("started", default=None)
_unconfirmed: ContextVar[list[Future[bool]] | None] = ContextVar("unconfirmed", default=None)
_DAY = 86_400_000
_OVERHEAD = 256


class AuditUnavailableError(UnavailableError):
    code = "audit_unavailable"

    def __init__(self) -> None:
        super().__init__(
            Notice(
                "store.audit_down",
                "No query runs while the audit cannot be written. The log has the cause.",
            ),
            retry_after=5,
        )


class Auditor:
    """With `is_required`, a query's start must be in the store itself, and not only the journal."""

    def __init__(
        self, store: Store, wake: Callable[[], None], *, is_required: bool, quota_bytes: int = 0
    ) -> None:
        self._quota = AuditQuota(quota_bytes // _SHARE_A_DAY)
        self.writer = AuditWriter(store)
        self._store = store
        self._wake = wake
        self._is_required = is_required

    async def before_query(self, database: str, sql: str) -> None:
        # A query that is run again, with its row filter first, is on record already.
        record, earlier = _record(database, sql, audit.STARTED), _started.get()
        if earlier and earlier["sql"] == record["sql"]:
            return
        self._quota.require(record["caller_id"])
        _started.set(record)
        if self._is_required:
            try:
                await self._store.write(lambda connection: audit.put(connection, [record]))
            except StoreUnavailableError:
                raise AuditUnavailableError from None
        elif not await _is_written(self._add(record)):
            raise AuditUnavailableError

    def after_query(self, query: QueryEvent) -> Awaitable[None] | None:
        """A query's rows are held back until what this returns is done."""
        # The profile is read for nobody in particular.
        if query.internal and not (route.get() or current_activity()):
            return None
        record = _record(query.database, query.sql, query.error_code or "ok")
        record |= {"rows": query.rows, "is_internal": query.internal}
        if not query.internal and (started := _started.get()):
            record |= {"id": started["id"], "time": started["time"]}
            _started.set(None)
        if activity := current_activity():
            activity.note_database(query.database)
            activity.last_record = activity.last_record if query.internal else record
        if not self._quota.admits(record, has_run=query.error_code != QuotaError.code):
            return None
        if query.internal or query.error_code:
            self._add_before_reply(record)
            return None
        return self._require(record, self._add(record))

    def refused(self, database: str, sql: str, code: str) -> None:
        """For a query that never got as far as its database."""
        if self._quota.admits(record := _record(database, sql, code), has_run=False):
            self._add_before_reply(record)

    def end(self, activity: Activity, database: str, outcome: str) -> None:
        """A question's tokens go on its last query's record, or on one of their own."""
        record = activity.last_record or _record(database, "", outcome)
        tokens = {"input_tokens": activity.input_tokens, "output_tokens": activity.output_tokens}
        if activity.last_record or self._quota.admits(record, has_run=any(tokens.values())):
            self._add_before_reply({**record, "question": activity.question, **tokens})

    async def _require(self, record: Record, written: Future[bool]) -> None:
        if not await _is_written(written):
            record = {**record, "outcome": AuditUnavailableError.code, "rows": 0}
            if activity := current_activity():
                activity.last_record = record
            self._add(record)
            raise AuditUnavailableError

    def _add_before_reply(self, record: Record) -> None:
        written = self._add(record)
        # Batches are written in order, so the latest stands for all.
        if (unconfirmed := _unconfirmed.get()) is not None:
            unconfirmed[:] = [written]

    def _add(self, record: Record) -> Future[bool]:
        self._wake()
        return self.writer.add(record)


@contextmanager
def holding_replies() -> Iterator[Callable[[], Awaitable[None]]]:
    """Gives a function that waits until the request's refusals and token counts are on disk."""
    unconfirmed: list[Future[bool]] = []

    async def until_recorded() -> None:
        if unconfirmed:
            await _is_written(unconfirmed.pop())

    token = _unconfirmed.set(unconfirmed)
    try:
        yield until_recorded
    finally:
        _unconfirmed.reset(token)


async def _is_written(written: Future[bool]) -> bool:
    if written.done():
        return written.result()
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            return await asyncio.shield(asyncio.wrap_future(written))
    return False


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


class AuditQuota:
    """Keeps one caller from filling the store through the audit, which may drop nothing that ran.

    It counts bytes for each caller and UTC day, in this process. 0 means no limit.
    """

    def __init__(self, bytes_a_day: int) -> None:
        self._most = bytes_a_day or math.inf
        self._day = 0
        self._spent: Counter[str] = Counter()
        self._refused: set[str] = set()

    def require(self, caller: str) -> None:
        if self._is_spent(caller):
            raise QuotaError.of(
                "store.audit_quota",
                "Your queries today have filled your share of the audit. Try again tomorrow, "
                "or ask the operator to raise ASKSERVE_QUOTA_BYTES.",
            )

    def admits(self, record: Record, *, has_run: bool) -> bool:
        """Whatever ran is admitted. Of a caller's refusals past the limit, only the day's first."""
        caller = record["caller_id"]
        if self._is_spent(caller) and not has_run:
            is_first = caller not in self._refused
            self._refused.add(caller)
            return is_first
        self._spent[caller] += _OVERHEAD + len(
            f"{record['sql']}{record['question']}".encode(errors="replace")
        )
        return True

    def _is_spent(self, caller: str) -> bool:
        if (day := now() // _DAY) != self._day:
            self._day, self._spent, self._refused = day, Counter(), set()
        return self._spent[caller] >= self._most
