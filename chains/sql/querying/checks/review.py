"""Runs every check on a query, and puts what they suspect to the database."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from chains.database.results import QueryResult
from chains.database.view import View
from chains.errors import AskServeError
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.sql.querying.checks import (
    absent_value,
    backup_table,
    epoch,
    fan_out,
    integer_division,
    last_day,
    left_out_filter,
    missing_join,
    missing_shards,
    not_in_null,
)
from chains.sql.querying.checks.case import Case, Probe, Suspicion

SECONDS = 2.0
MAX_PROBES = 16
MAX_FINDINGS = 4
_MAX_SUSPICIONS_A_KIND = 8

ABSENT_VALUE = "absent value"
CHECKS: dict[str, Callable[[Case], Iterator[Suspicion]]] = {
    "backup table": backup_table.check,
    "missing join": missing_join.check,
    "missing shards": missing_shards.check,
    "fan-out": fan_out.check,
    "epoch": epoch.check,
    "last day": last_day.check,
    "integer division": integer_division.check,
    "NOT IN over NULL": not_in_null.check,
    ABSENT_VALUE: absent_value.check,
    "standing filter": left_out_filter.check_standing_filter,
    "soft delete": left_out_filter.check_soft_delete,
}

logger = logging.getLogger(__name__)


class Finding(NamedTuple):
    kind: str
    text: str
    advice: str


async def review(
    sql: str, database: OpenDatabase, result: QueryResult | None, questions: Sequence[str] = ()
) -> list[Finding]:
    """Only what is proved. `questions` are the latest first, and `result` is None if unfetched."""
    return await examine(
        Case(sql, database.schema, questions, database.view.today(), result), database
    )


async def examine(case: Case, database: OpenDatabase) -> list[Finding]:
    if not (suspected := await asyncio.to_thread(suspicions, case)):
        return []
    prober = _Prober(database.view)
    tables = case.query.tables.values()
    if database.share_values and not all(map(case.schema.profile, tables)):
        # A profile explains codes, and has the values to offer in place of an absent one.
        with suppress(TimeoutError, AskServeError):
            profiled = await asyncio.wait_for(database.with_profiles(tables), SECONDS / 4)
            suspected = await asyncio.to_thread(suspicions, replace(case, schema=profiled.schema))
    findings: dict[str, Finding] = {}
    for kind, (text, advice, probes) in suspected:
        if text not in findings and len(findings) < MAX_FINDINGS and await prober.agree(probes):
            findings[text] = Finding(kind, text, advice)
    return list(findings.values())


def suspicions(case: Case) -> list[tuple[str, Suspicion]]:
    found: list[tuple[str, Suspicion]] = []
    for kind, check in CHECKS.items():
        try:
            found.extend((kind, each) for each in islice(check(case), _MAX_SUSPICIONS_A_KIND))
        except Exception as error:
            # The query ran, so its rows are owed. The error's text could quote it.
            logger.warning("The %s check could not read a query: %s", kind, type(error).__name__)
    return found


class _Prober:
    def __init__(self, view: View) -> None:
        self._view = view
        self._deadline = time.monotonic() + SECONDS
        self._found: dict[str, bool | None] = {}

    async def agree(self, probes: Sequence[Probe]) -> bool:
        for sql, must_find in probes:
            if sql not in self._found:
                self._found[sql] = await self._finds_a_row(sql)
            if self._found[sql] is not must_find:
                return False
        return True

    async def _finds_a_row(self, sql: str) -> bool | None:
        # One slow probe leaves time for the others.
        seconds = min(self._deadline - time.monotonic(), SECONDS / 2)
        if seconds <= 0 or len(self._found) >= MAX_PROBES:
            return None
        try:
            async with asyncio.timeout(seconds):
                result = await self._view.query(sql, max_rows=1, timeout=seconds, internal=True)
        except (AskServeError, TimeoutError):
            return None
        return bool(result.rows)
