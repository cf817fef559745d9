"""A saved turn as its owner may see it now, and the query in it."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.records.rights import digest_of, may_drift, still_hold
from app.registry import ASSISTANT
from chains.database import Databases
from chains.errors import AskServeError, InputError
from chains.notices import Notice

Row = sa.Row[*tuple[Any, ...]]
WITHHELD = Notice(
    "store.withheld",
    "Your rights may have changed since, so this result is not shown. Run it again.",
)
_NOTHING: dict[str, Any] = {
    "answer": "",
    "columns": [],
    "rows": [],
    "truncated": False,
    "steps": [],
}


def as_time(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")


class Query(NamedTuple):
    database: str
    question: str
    result: Mapping[str, Any]
    step: int | None = None


def queries_in(turn: Row) -> Iterator[Query]:
    if turn.result.get("sql"):
        yield Query(turn.database, turn.question, turn.result)
    for number, step in enumerate(turn.result["steps"] if turn.kind == ASSISTANT.name else ()):
        result = step.get("result")
        if step["tool"] == "ask_database" and isinstance(result, dict) and result.get("sql"):
            asked = step["arguments"]
            yield Query(asked.get("database") or "", asked["question"], result, number)


def query_of(turn: Row, step: int | None, *, edited: bool = True) -> Query:
    """The last, unless a step is named. SQL that its owner has edited takes the model's place."""
    if edited and turn.edit:
        return Query(turn.database, turn.question, {**turn.edit["result"], "answer": ""})
    found = [query for query in queries_in(turn) if step in (None, query.step)]
    if not found:
        raise InputError(
            Notice("store.turn_has_no_query", "No query ran in that turn.")
            if step is None
            else Notice("store.step_has_no_query", "That step ran no query.")
        )
    return found[-1]


def chart_of(turn: Row, query: Query) -> Any:
    """The page keeps the assistant's choices by step."""
    if query.step is None:
        return turn.chart
    steps = (turn.chart or {}).get("steps")
    return steps.get(str(query.step)) if isinstance(steps, dict) else None


async def shown(turn: Row, databases: Databases) -> dict[str, Any]:
    queries = list(queries_in(turn))
    view = {
        "id": turn.id,
        "question": turn.question,
        "database": turn.database,
        "created": as_time(turn.created),
        "chart": turn.chart,
        **_result(turn.result, await may_be_shown(turn.rights, turn.kind, queries, databases)),
    }
    if edit := turn.edit:
        again = [Query(turn.database, turn.question, edit["result"])]
        result = _result(
            edit["result"], await may_be_shown(edit["rights"], turn.kind, again, databases)
        )
        view["edit"] = {**result, "created": as_time(edit["created"])}
    return view


def _result(result: Mapping[str, Any], is_shown: bool) -> dict[str, Any]:
    if is_shown:
        return {**result, "withheld": False}
    empty = {name: value for name, value in _NOTHING.items() if name in result}
    return {**result, **empty, "warnings": [WITHHELD], "withheld": True}


async def may_be_shown(
    rights: Mapping[str, str], kind: str, queries: list[Query], databases: Databases
) -> bool:
    """Where rights depend on data, only running a query again shows that they still hold."""
    if not still_hold(rights, kind, databases):
        return False
    if not await may_drift(rights, databases):
        return True
    try:
        # One with no columns was only to be written, and is not run now either.
        for query in (each for each in queries if each.result["columns"]):
            now = await databases.get(query.database).query(query.result["sql"], internal=True)
            if digest_of(vars(now)) != digest_of(query.result):
                return False
    except AskServeError:
        return False
    return bool(queries)
