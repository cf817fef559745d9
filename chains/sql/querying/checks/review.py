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
from chains.database.results import QueryResult
from chains.database.view import View
from chains.errors import AskServeError
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.notices import Notice
from chains.sql.querying.checks import (
    distinct_sums,
    extreme_rows,
    filter_conflict,
    integer_division,
    joins,
    left_out_filter,
    limits,
    outer_joins,
    rankings,
    tables,
    text_numbers,
    times,
    values,
    windows,
)
from chains.sql.querying.checks.case import Case, Probe, Reading, Suspicion

SECONDS = 2.0
MAX_PROBES = 16
MAX_FINDINGS = 4
_MAX_SUSPICIONS_A_KIND = 8

ABSENT_VALUE = "absent value"
# The kind of a finding that only says what could not be checked. A model can do nothing about it.
UNCHECKED = "unchecked"
CHECKS: dict[str, Callable[[Case], Iterator[Suspicion]]] = {
    "filter conflict": filter_conflict.check,
    "backup table": tables.check_backup_table,
    "missing join": joins.check_missing_join,
    "missing shards": tables.check_missing_shards,
    "fan-out": joins.check_fan_out,
    "distinct sum": distinct_sums.check,
    "unmatched count": outer_joins.check_counts,
    "unmatched arithmetic": outer_joins.check_arithmetic,
    "unmatched dropped": outer_joins.check_dropped,
    "window after filter": windows.check,
    "unasked limit": limits.check,
    "epoch": times.check_epoch,
    "last day": times.check_last_day,
    "integer division": integer_division.check,
    "NOT IN over NULL": values.check_not_in_null,
    ABSENT_VALUE: values.check_absent_value,
    "standing filter": left_out_filter.check_standing_filter,
    "soft delete": left_out_filter.check_soft_delete,
    # Last, since most of their suspicions are routine, and must not use up the others' time.
    "numbers as text": text_numbers.check,
    "NULL at the top": rankings.check_nulls,
    "tie": rankings.check_ties,
    "row of an extreme": extreme_rows.check,
}

NOT_CHECKED = Suspicion(
    Notice(
        "sql.not_checked",
        "This query could not be checked for common mistakes, such as counting a row twice.",
    ),
    "",
    is_minor=True,
)

logger = logging.getLogger(__name__)


class Finding(NamedTuple):
    kind: str
    text: str
    advice: str
    is_minor: bool = False


async def examine(case: Case, database: OpenDatabase) -> list[Finding]:
    """Only what is proved."""
    if not (suspected := await asyncio.to_thread(suspicions, case)):
        return []
    prober = _Prober(database.view, case.result.seconds if case.result else 0)
    read = case.query.tables.values()
    if database.share_values and not all(map(case.schema.profile, read)):
        # A profile explains codes, and has the values to offer in place of an absent one.
        with suppress(TimeoutError, AskServeError):
            profiled = await asyncio.wait_for(database.with_profiles(read), SECONDS / 4)
            suspected = await asyncio.to_thread(suspicions, replace(case, schema=profiled.schema))
    findings: dict[str, Finding] = {}
    unproved: dict[str, Finding] = {}
    # A doubt comes before a minor suspicion, which may have the same text.
    suspected.sort(key=lambda each: each[1].is_minor)
    for kind, (text, advice, probes, is_routine, is_minor) in suspected:
        if text in findings or len(findings) == MAX_FINDINGS:
            continue
        if verdict := await prober.agree(probes):
            told = verdict if isinstance(verdict, str) else text
            findings[text] = Finding(kind, told, advice, is_minor)
        elif verdict is None and not is_routine:
            doubt = Notice(
                "sql.not_proved",
                "A check could not be finished, so this is possible but not certain: {doubt}",
                doubt=text,
            )
            unproved[text] = Finding(UNCHECKED, doubt, "")
    return [*findings.values(), *[unproved[text] for text in unproved if text not in findings][:1]]


def suspicions(case: Case) -> list[tuple[str, Suspicion]]:
    found: list[tuple[str, Suspicion]] = []
    is_parsed = not isinstance(case.query.tree, exp.Null)
    is_read = is_parsed or classify(case.sql, case.schema.dialect)[0] != "query"
    for kind, check in CHECKS.items() if isinstance(case.query.tree, exp.Query) else ():
        try:
            found.extend((kind, each) for each in islice(check(case), _MAX_SUSPICIONS_A_KIND))
        except Exception as error:
            # The query ran, so its rows are owed. The error's text could quote it.
            logger.warning("The %s check could not read a query: %s", kind, type(error).__name__)
            is_read = False
    return found if is_read else [*found, (UNCHECKED, NOT_CHECKED)]


class _Prober:
    def __init__(self, view: View, query_seconds: float) -> None:
        self._view = view
        self._query_seconds = query_seconds
        # What awaited probes may still take, past the usual limits: enough for two runs.
        self._spare = 3 * query_seconds
        self._deadline = time.monotonic() + SECONDS
        self._results: dict[tuple[exp.Query, int, int], QueryResult | None] = {}

    async def agree(self, probes: Sequence[Probe | Reading]) -> bool | str | None:
        """None if one that is needed has no answer, and no other disagrees. A text is a yes."""
        verdict: bool | str | None = True
        for probe in probes:
            is_needed = isinstance(probe, Probe) or probe.is_needed
            if (answer := await self._answer(probe)) is False:
                return False
            if answer is None and is_needed:
                verdict = None
            elif isinstance(answer, str):
                verdict = answer
        return verdict

    async def _answer(self, probe: Probe | Reading) -> bool | str | None:
        if isinstance(probe, Probe):
            found = await self._result(probe.query, 1)
            if not found and probe.otherwise:
                found = await self._result(probe.otherwise, 1)
            return bool(found.rows) is probe.must_find if found else None
        results = []
        for place, query in enumerate(probe.queries):
            # A query that is listed twice is meant to run twice.
            repeat = probe.queries[:place].count(query)
            result = await self._result(query, probe.rows, repeat, is_awaited=probe.is_awaited)
            if not result:
                return None
            results.append(result)
        try:
            return await asyncio.to_thread(probe.judge, *results)
        except Exception as error:
            logger.warning("A check could not read a probe's rows: %s", type(error).__name__)
            return None

    async def _result(
        self, query: exp.Query, rows: int, repeat: int = 0, *, is_awaited: bool = False
    ) -> QueryResult | None:
        key = query, rows, repeat
        # One slow probe leaves time for the others.
        seconds = min(self._deadline - time.monotonic(), SECONDS / 2)
        if is_awaited and key not in self._results:
            more = min(self._spare, 1.5 * self._query_seconds)
            seconds, self._spare = max(seconds, 0) + more, self._spare - more
        if key not in self._results and seconds > 0 and len(self._results) < MAX_PROBES:
            self._results[key] = None
            with suppress(AskServeError, TimeoutError):
                async with asyncio.timeout(seconds):
                    self._results[key] = await own_queries.run(
                        self._view, query, rows, seconds, heeds_doubts=True
                    )
        return self._results.get(key)
