"""Puts questions to the agent, several at a time, and scores each."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.outputs import LLMResult

from chains.database import Databases
from chains.errors import (
    AmbiguousFileError,
    AskServeError,
    InputError,
    QueryError,
    QueryTimeoutError,
    TooLargeError,
    UnusableOutputError,
)
from chains.knowledge.file.format import Knowledge
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.knowledge.retrieval.survey import TOTAL_SECONDS
from chains.models.calls.base_model import ManagedModel
from chains.notices import Notice
from chains.sql.chain import create_sql_agent
from chains.sql.evaluation.cases import Case
from chains.sql.evaluation.outcomes import Outcome, Status
from chains.sql.evaluation.scoring import is_ordered, same_rows
from chains.sql.evaluation.settings import settings_of
from chains.sql.schemas import SqlAgentOptions

COMPARED_ROWS = 100_000
_OUTAGES_IN_A_ROW = 5


class Evaluation:
    def __init__(
        self,
        model: ManagedModel,
        databases: Databases,
        options: SqlAgentOptions,
        knowledge: Mapping[str, Knowledge],
    ) -> None:
        # Every question gets the same prompt whether it is asked first or last.
        options = replace(options, sampling_wait=2 * TOTAL_SECONDS)
        self._agent = create_sql_agent(model, databases, options=options, knowledge=knowledge)
        self._indexes = IndexCache(databases, options, knowledge)
        self._max_concurrency = model.traits.max_concurrency

        @cache
        def settings(name: str) -> dict[str, Any]:
            database = databases.get(name)
            return settings_of(model, options, database, knowledge.get(database.name))

        self._settings = settings

    def reusable(self, cases: Sequence[Case], finished: Iterable[Outcome]) -> dict[int, Outcome]:
        """By its case's place, the latest outcome that was made with the same settings."""
        known = defaultdict(list)
        for each in finished:
            known[each.question, each.sql, each.db, each.evidence].append(each)
        found = {}
        for place, case in enumerate(cases):
            settings = self._settings(case.db)
            alike = known[case.question, case.sql, case.db, case.evidence]
            if same := [outcome for outcome in alike if outcome.settings == settings]:
                # A question that is listed twice needs two outcomes.
                alike.remove(same[-1])
                found[place] = same[-1]
        return found

    async def run(
        self,
        cases: Sequence[Case],
        *,
        concurrency: int,
        reused: Mapping[int, Outcome],
        on_outcome: Callable[[Outcome], None],
    ) -> list[Outcome]:
        """`reused` is what `reusable` gave. `on_outcome` hears of each question that is asked."""
        outcomes = dict(reused)
        # One database after another, so that the model's prefix cache holds the schema.
        unasked = [place for place in range(len(cases)) if place not in outcomes]
        waiting = iter(sorted(unasked, key=lambda place: cases[place].db))
        outages: list[str] = []

        async def work() -> None:
            for place in waiting:
                if len(outages) >= _OUTAGES_IN_A_ROW:
                    outcomes[place] = self._outcome(cases[place], "unfinished", outages[-1])
                    continue
                outcome = outcomes[place] = await self._score(cases[place])
                outages[:] = [*outages, outcome.reason] if outcome.status == "unfinished" else []
                on_outcome(outcome)

        workers = min(concurrency, self._max_concurrency or concurrency)
        await asyncio.gather(*(work() for _ in range(workers)))
        return [outcomes[place] for place in range(len(cases))]

    def _outcome(self, case: Case, status: Status, reason: str = "", **spent: Any) -> Outcome:
        settings = self._settings(case.db)
        return Outcome(**dict(case), status=status, reason=reason, settings=settings, **spent)

    async def _score(self, case: Case) -> Outcome:
        try:
            database = (await self._indexes.open(case.db)).view
            expected = await database.query(case.sql, max_rows=COMPARED_ROWS)
        except (AmbiguousFileError, QueryError, QueryTimeoutError, TooLargeError) as error:
            reason = Notice(
                "sql.known_query_failed", "The known good query failed: {cause}", cause=error
            )
            return self._outcome(case, "skipped", reason)
        except AskServeError as error:
            return self._outcome(case, "unfinished", str(error))
        if expected.truncated:
            reason = Notice("sql.too_large_to_compare", "Its result is too large to compare.")
            return self._outcome(case, "skipped", reason)

        meter = _Meter()
        question = f"{case.question}\nHint: {case.evidence}" if case.evidence else case.question
        request = {"question": question, "database": case.db, "mode": "rows"}
        try:
            reply = await self._agent.ainvoke(request, {"callbacks": [meter]})
            spent = meter.read() | {"predicted_sql": reply["sql"]}
            if not reply["sql"]:
                return self._outcome(case, "failed", f"No query: {reply['answer']}", **spent)
            actual = replace(expected, columns=reply["columns"], rows=reply["rows"])
            if reply["truncated"]:
                actual = await database.query(reply["sql"], max_rows=COMPARED_ROWS)
        except (InputError, UnusableOutputError, QueryTimeoutError, TooLargeError) as error:
            return self._outcome(case, "failed", str(error), **meter.read())
        except AskServeError as error:
            return self._outcome(case, "unfinished", str(error))

        ordered = is_ordered(case.sql, database.dialect.sqlglot)
        if not actual.truncated and same_rows(expected, actual, ordered=ordered):
            return self._outcome(case, "correct", **spent)
        shapes = [f"{len(each.rows)} x {len(each.columns)}" for each in (expected, actual)]
        fault = f"Expected {shapes[0]} (rows x columns), got {shapes[1]}."
        if shapes[0] == shapes[1]:
            only_order = same_rows(expected, actual, ordered=False)
            fault = "The rows are in another order." if only_order else "The values differ."
        return self._outcome(case, "wrong", fault, **spent)


class _Meter(AsyncCallbackHandler):
    """Counts by callback, because a question that ends in an error has cost something too."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._counts: Counter[str] = Counter()

    async def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        message = getattr(response.generations[0][0], "message", None)
        usage = getattr(message, "usage_metadata", None) or {}
        self._counts["model_calls"] += 1
        for name in ("input_tokens", "output_tokens"):
            self._counts[name] += usage.get(name, 0)
        self._counts["cached_tokens"] += usage.get("input_token_details", {}).get("cache_read", 0)

    def read(self) -> dict[str, Any]:
        return {**self._counts, "seconds": round(time.monotonic() - self._started, 3)}
