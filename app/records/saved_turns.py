"""A saved turn as its owner may see it now, and its query runs."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, cast

from app.records.rights import digest_of, facts_still_hold, may_drift, still_hold
from app.registry import ASSISTANT
from app.store.tables import Row
from chains.database import Databases
from chains.database.query_run import QueryRun, with_repeated_rows
from chains.errors import AskServeError, InputError
from chains.notices import Notice

WITHHELD = Notice(
    "store.withheld",
    "Your rights may have changed since, so this result is not shown. Run it again.",
)
# What a withheld result keeps. Any other field may hold a cell, so a new one stays back.
_KEPT = ("name", "database", "engine", "question", "sql", "verified", "usage", "private")
_NOTHING: dict[str, Any] = {
    "answer": "",
    "truncated": False,
    **{name: [] for name in ("claims", "assumptions", "options")},
    **{name: [] for name in ("columns", "rows", "steps", "queries")},
}


def as_time(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")


def output_of(turn: Row) -> dict[str, Any]:
    """The reply as it was sent."""
    saved = turn.result
    return with_repeated_rows(saved if "queries" in saved else _with_runs(turn))


def _with_runs(turn: Row) -> dict[str, Any]:
    """A turn that was saved at revision 0004 has no list of runs."""
    runs = [_as_run(turn.result, turn.database, turn.question)] if turn.result.get("sql") else []
    for number, step in enumerate(turn.result["steps"] if turn.kind == ASSISTANT.name else ()):
        reply, asked = step.get("result"), step["arguments"]
        if step["tool"] == "ask_database" and isinstance(reply, dict) and reply.get("sql"):
            run = _as_run(reply, asked.get("database") or "", asked["question"])
            runs.append(run | {"name": f"result_{len(runs) + 1}", "step": number})
    return {**turn.result, "queries": runs}


def _as_run(reply: Mapping[str, Any], database: str, question: str) -> QueryRun:
    run = {"name": "result_1", "database": database, "question": question, **reply}
    return cast(QueryRun, {key: run[key] for key in QueryRun.__annotations__ if key in run})


def _edited_run(turn: Row) -> QueryRun:
    return _as_run(turn.edit["result"], turn.database, turn.question)


def run_of(turn: Row, step: int | None, *, edited: bool = True) -> QueryRun:
    """The last, unless a step is named. SQL that its owner has edited takes the model's place."""
    if edited and turn.edit:
        return _edited_run(turn)
    runs: list[QueryRun] = output_of(turn)["queries"]
    if not (found := [run for run in runs if step in (None, run.get("step"))]):
        raise InputError(
            Notice("store.turn_has_no_query", "No query ran in that turn.")
            if step is None
            else Notice("store.step_has_no_query", "That step ran no query.")
        )
    return found[-1]


def chart_of(turn: Row, run: QueryRun) -> Any:
    """The page keeps the assistant's choices by step."""
    if "step" not in run:
        return turn.chart
    steps = (turn.chart or {}).get("steps")
    return steps.get(str(run["step"])) if isinstance(steps, dict) else None


async def shown(turn: Row, databases: Databases) -> dict[str, Any]:
    output = output_of(turn)
    view = {
        "id": turn.id,
        "question": turn.question,
        "database": turn.database,
        "created": as_time(turn.created),
        "chart": turn.chart,
        **_result(output, await may_be_shown(turn.rights, turn.kind, output["queries"], databases)),
    }
    if edit := turn.edit:
        is_shown = await may_be_shown(edit["rights"], turn.kind, [_edited_run(turn)], databases)
        view["edit"] = {**_result(edit["result"], is_shown), "created": as_time(edit["created"])}
    return view


def _result(result: Mapping[str, Any], is_shown: bool) -> dict[str, Any]:
    if is_shown:
        return {**result, "withheld": False}
    empty = {name: value for name, value in _NOTHING.items() if name in result}
    kept = {name: result[name] for name in _KEPT if name in result}
    return {**kept, **empty, "warnings": [WITHHELD], "withheld": True}


async def may_be_shown(
    rights: Mapping[str, str], kind: str, runs: list[QueryRun], databases: Databases
) -> bool:
    """Where rights depend on data, only running a query again shows that they still hold."""
    if not still_hold(rights, kind, databases):
        return False
    if not await may_drift(rights, databases):
        return True
    try:
        # One with no columns was only to be written, and is not run now either.
        for run in (each for each in runs if each["columns"]):
            now = await databases.get(run["database"]).query(run["sql"], internal=True)
            if digest_of(vars(now)) != digest_of(run) or not await facts_still_hold(run, databases):
                return False
    except AskServeError:
        return False
    return bool(runs)
