"""Puts questions to the agent, several at a time, and scores each."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import LLMResult

from chains.database import Databases
from chains.errors import (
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
from chains.models import traits_of
from chains.notices import Notice
from chains.sql.chain import create_sql_agent
from chains.sql.evaluation.cases import Case
from chains.sql.evaluation.outcomes import Outcome, Status
from chains.sql.evaluation.scoring import is_ordered, same_rows
from chains.sql.schemas import SqlAgentOptions

COMPARED_ROWS = 100_000
_OUTAGES_IN_A_ROW = 5
# Stored results have this for the default budget, so it stays whatever the default is.
_DEFAULT_BUDGET_IN_KEYS = 24_000


class Evaluation:
    def __init__(
        self,
        model: BaseChatModel,
        databases: Databases,
        options: SqlAgentOptions,
        knowledge: Mapping[str, Knowledge],
    ) -> None:
        # Every question gets the same prompt whether it is asked first or last.
        options = replace(options, sampling_wait=2 * TOTAL_SECONDS)
        self._agent = create_sql_agent(model, databases, options=options, knowledge=knowledge)
        self._indexes = IndexCache(databases, options, knowledge)
        self._databases = databases
        self._traits = traits_of(model)
        if options.schema_budget == SqlAgentOptions.schema_budget:
            options = replace(options, schema_budget=_DEFAULT_BUDGET_IN_KEYS)
        setup = self._traits, getattr(model, "options", ""), options, dict(knowledge)
        self._setup = _digest(*setup, *([] if options.mask_personal_data else ["unmasked"]))

    async def run(
        self,
        cases: Sequence[Case],
        *,
        concurrency: int,
        finished: Mapping[str, Outcome],
        on_outcome: Callable[[Outcome], None],
    ) -> list[Outcome]:
        """An outcome in `finished` is reused if its model, settings and case are the same."""
        keyed = self._keyed(cases)
        outcomes = {key: finished[key] for key in keyed if key in finished}
        for outcome in outcomes.values():
            on_outcome(outcome)
        # One database after another, so that the model's prefix cache holds the schema.
        unasked = [key for key in keyed if key not in outcomes]
        waiting = iter(sorted(unasked, key=lambda key: keyed[key].db))
        outages: list[str] = []

        async def work() -> None:
            for key in waiting:
                if len(outages) >= _OUTAGES_IN_A_ROW:
                    outcomes[key] = _outcome(keyed[key], key, "unfinished", reason=outages[-1])
                    continue
                outcome = outcomes[key] = await self._score(keyed[key], key)
                outages[:] = [*outages, outcome.reason] if outcome.status == "unfinished" else []
                on_outcome(outcome)

        workers = min(concurrency, self._traits.max_concurrency or concurrency)
        await asyncio.gather(*(work() for _ in range(workers)))
        return [outcomes[key] for key in keyed]

    def _keyed(self, cases: Sequence[Case]) -> dict[str, Case]:
        seen: Counter[Case] = Counter()
        keyed = {}
        for case in cases:
            seen[case] += 1
            keyed[_digest(self._setup, self._databases.get(case.db).safe_url, case, seen[case])] = (
                case
            )
        return keyed

    async def _score(self, case: Case, key: str) -> Outcome:
        try:
            database = (await self._indexes.open(case.db)).view
            expected = await database.query(case.sql, max_rows=COMPARED_ROWS)
        except (QueryError, QueryTimeoutError, TooLargeError) as error:
            reason = Notice(
                "sql.known_query_failed", "The known good query failed: {cause}", cause=error
            )
            return _outcome(case, key, "skipped", reason=reason)
        except AskServeError as error:
            return _outcome(case, key, "unfinished", reason=str(error))
        if expected.truncated:
            reason = Notice("sql.too_large_to_compare", "Its result is too large to compare.")
            return _outcome(case, key, "skipped", reason=reason)

        meter = _Meter()
        question = f"{case.question}\nHint: {case.evidence}" if case.evidence else case.question
        request = {"question": question, "database": case.db, "mode": "rows"}
        try:
            reply = await self._agent.ainvoke(request, {"callbacks": [meter]})
            spent = meter.read() | {"predicted_sql": reply["sql"]}
            if not reply["sql"]:
                return _outcome(case, key, "failed", reason=f"No query: {reply['answer']}", **spent)
            actual = replace(expected, columns=reply["columns"], rows=reply["rows"])
            if reply["truncated"]:
                actual = await database.query(reply["sql"], max_rows=COMPARED_ROWS)
        except (InputError, UnusableOutputError, QueryTimeoutError, TooLargeError) as error:
            return _outcome(case, key, "failed", reason=str(error), **meter.read())
        except AskServeError as error:
            return _outcome(case, key, "unfinished", reason=str(error))

        ordered = is_ordered(case.sql, database.dialect.sqlglot)
        if not actual.truncated and same_rows(expected, actual, ordered=ordered):
            return _outcome(case, key, "correct", **spent)
        shapes = [f"{len(each.rows)} x {len(each.columns)}" for each in (expected, actual)]
        fault = f"Expected {shapes[0]} (rows x columns), got {shapes[1]}."
        if shapes[0] == shapes[1]:
            only_order = same_rows(expected, actual, ordered=False)
            fault = "The rows are in another order." if only_order else "The values differ."
        return _outcome(case, key, "wrong", reason=fault, **spent)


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


def _outcome(case: Case, key: str, status: Status, **details: Any) -> Outcome:
    return Outcome(**case.model_dump(), key=key, status=status, **details)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
