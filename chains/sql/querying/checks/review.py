"""Runs every check on a query, and puts what they suspect to the database."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from sqlglot import exp

from chains.database import own_queries
from chains.database.guard.lexing import classify
from chains.database.view import View
from chains.errors import AskServeError
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.notices import Notice
from chains.sql.querying.checks import (
    integer_division,
    joins,
    left_out_filter,
    tables,
    times,
    values,
)
from chains.sql.querying.checks.case import Case, Probe, Suspicion

SECONDS = 2.0
MAX_PROBES = 16
MAX_FINDINGS = 4
_MAX_SUSPICIONS_A_KIND = 8

ABSENT_VALUE = "absent value"
# The kind of a finding that only says what could not be checked. A model can do nothing about it.
UNCHECKED = "unchecked"
CHECKS: dict[str, Callable[[Case], Iterator[Suspicion]]] = {
    "backup table": tables.check_backup_table,
    "missing join": joins.check_missing_join,
    "missing shards": tables.check_missing_shards,
    "fan-out": joins.check_fan_out,
    "epoch": times.check_epoch,
    "last day": times.check_last_day,
    "integer division": integer_division.check,
    "NOT IN over NULL": values.check_not_in_null,
    ABSENT_VALUE: values.check_absent_value,
    "standing filter": left_out_filter.check_standing_filter,
    "soft delete": left_out_filter.check_soft_delete,
}

NOT_CHECKED = Suspicion(
    Notice(
        "sql.not_checked",
        "This query could not be checked for common mistakes, such as a join that repeats rows.",
    ),
    "",
)

logger = logging.getLogger(__name__)


class Finding(NamedTuple):
    kind: str
    text: str
    advice: str


async def examine(case: Case, database: OpenDatabase) -> list[Finding]:
    """Only what is proved."""
    if not (suspected := await asyncio.to_thread(suspicions, case)):
        return []
    prober = _Prober(database.view)
    read = case.query.tables.values()
    if database.share_values and not all(map(case.schema.profile, read)):
        # A profile explains codes, and has the values to offer in place of an absent one.
        with suppress(TimeoutError, AskServeError):
            profiled = await asyncio.wait_for(database.with_profiles(read), SECONDS / 4)
            suspected = await asyncio.to_thread(suspicions, replace(case, schema=profiled.schema))
    findings: dict[str, Finding] = {}
    unproved: list[Finding] = []
    for kind, (text, advice, probes) in suspected:
        if text in findings or len(findings) == MAX_FINDINGS:
            continue
        if (is_proved := await prober.agree(probes)) is None:
            doubt = Notice(
                "sql.not_proved",
                "A check could not be finished, so this may or may not be true: {doubt}",
                doubt=text,
            )
            unproved.append(Finding(UNCHECKED, doubt, ""))
        elif is_proved:
            findings[text] = Finding(kind, text, advice)
    return [*findings.values(), *unproved[:1]]


def suspicions(case: Case) -> list[tuple[str, Suspicion]]:
    found: list[tuple[str, Suspicion]] = []
    is_parsed = not isinstance(case.query.tree, exp.Null)
    is_read = is_parsed or classify(case.sql, case.schema.dialect)[0] != "query"
    for kind, check in CHECKS.items():
        try:
            found.extend((kind, each) for each in islice(check(case), _MAX_SUSPICIONS_A_KIND))
        except Exception as error:
            # The query ran, so its rows are owed. The error's text could quote it.
            logger.warning("The %s check could not read a query: %s", kind, type(error).__name__)
            is_read = False
    return found if is_read else [*found, (UNCHECKED, NOT_CHECKED)]


class _Prober:
    def __init__(self, view: View) -> None:
        self._view = view
        self._deadline = time.monotonic() + SECONDS
        self._found: dict[exp.Query, bool | None] = {}

    async def agree(self, probes: Sequence[Probe]) -> bool | None:
        """None if one of them has no answer, and no other disagrees."""
        verdict: bool | None = True
        for query, must_find in probes:
            if query not in self._found:
                self._found[query] = await self._finds_a_row(query)
            if self._found[query] is None:
                verdict = None
            elif self._found[query] is not must_find:
                return False
        return verdict

    async def _finds_a_row(self, query: exp.Query) -> bool | None:
        # One slow probe leaves time for the others.
        seconds = min(self._deadline - time.monotonic(), SECONDS / 2)
        if seconds <= 0 or len(self._found) >= MAX_PROBES:
            return None
        with suppress(AskServeError, TimeoutError):
            async with asyncio.timeout(seconds):
                return bool(
                    (await own_queries.run(self._view, query, 1, seconds, heeds_doubts=True)).rows
                )
        return None
