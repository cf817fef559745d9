"""A caller's own conversations, and what it can do with their turns."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from pydantic import AfterValidator, Field, StringConstraints
from pydantic_core import to_json

from app.http.routes.common import Cursor, Limit, found, json_reply, position, require_route
from app.records.activity import Activity
from app.records.recorded_chain import CONVERSATION_ID, new_turn, not_saved, recap_of
from app.records.rights import rights_over, usable_kinds
from app.records.saved_turns import as_time, output_of, run_of, shown
from app.registry import SQL, SQL_AGENT
from app.store import conversations, links, reviews
from app.store.connection import StoreUnavailableError
from app.store.tables import Row, now
from app.wiring import Services
from chains.caller import current_caller
from chains.database.query_run import QueryRun, reply_fields
from chains.errors import InputError, QuotaError
from chains.notices import Notice
from chains.runtime.schemas import MAX_QUESTION_CHARACTERS, Request
from chains.sql.prompting.extraction import unfenced
from chains.sql.schemas import DatabaseName
from chains.text.characters import shorten

RecordId = Annotated[str, Path(pattern=r"^[\w-]{1,64}$")]
SqlText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100_000)]
StepNumber = Annotated[
    int | None, Field(ge=0, description="For the assistant: which step's query.")
]
_CHART_BYTES = 4_000


def _check_size(chart: dict[str, Any]) -> dict[str, Any]:
    if len(to_json(chart)) > _CHART_BYTES:
        raise ValueError(
            Notice("store.chart_too_large", "it takes at most {limit:,} bytes", limit=_CHART_BYTES)
        )
    return chart


Chart = Annotated[dict[str, Any], AfterValidator(_check_size)]
Title = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=conversations.TITLE_CHARACTERS)
]


class Renaming(Request):
    title: Annotated[Title, Field(min_length=1)]


class Choices(Request):
    chart: Chart


class Edit(Request):
    sql: Annotated[SqlText, Field(min_length=1)]


class Typed(Edit):
    database: DatabaseName = ""
    question: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=MAX_QUESTION_CHARACTERS)
    ] = ""


class Feedback(Request):
    correct: bool
    sql: SqlText = ""
    comment: Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)] = ""
    step: StepNumber = None


async def own_turn(services: Services, name: str) -> Row:
    turn = await services.store.read(
        partial(conversations.find_turn, owner=current_caller().id, turn=name)
    )
    return found(turn if turn and turn.kind in usable_kinds() else None, "turn")


def _require_own_sql(services: Services, question: str, sql: str, database: str) -> None:
    """A refusal goes on the audit."""
    with Activity(question).as_current(), services.databases.before_running(database, sql):
        require_route(SQL.route)


async def _run(services: Services, question: str, sql: str, database: str) -> QueryRun:
    with Activity(question).as_current():
        return await services.sql_runner.run_checked(sql, database, question)


async def _saved(
    services: Services, save: Callable[[Any], None], turn: str, result: QueryRun
) -> Response:
    """The result goes out whether or not it can be saved, and has `turn` only if it was."""
    try:
        await services.store.write(save)
        outcome: dict[str, Any] = {"turn": turn}
    except (StoreUnavailableError, QuotaError) as error:
        outcome = {"warnings": [*result["warnings"], not_saved(error)]}
    return await json_reply({**result, "created": as_time(now()), **outcome})


def conversation_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["conversations"], prefix="/conversations")
    store = services.store

    async def own(name: str) -> Row:
        row = await store.read(partial(conversations.find, owner=current_caller().id, name=name))
        return found(row if row and row.kind in usable_kinds() else None, "conversation")

    @router.get("")
    async def list_conversations(
        search: Annotated[str, Query(max_length=200)] = "",
        kind: str = "",
        cursor: Annotated[str, Query(pattern=r"^[\w.]{0,90}$")] = "",
        limit: Limit = 50,
    ) -> dict[str, Any]:
        """The newest first. `search` looks in titles and questions."""
        kinds = [each for each in usable_kinds() if kind in ("", each)]
        owner = current_caller().id
        rows, after = await store.read(
            lambda c: conversations.page(c, owner, kinds, search, cursor, limit)
        )
        return {"conversations": list(map(_outline, rows)), "next": after}

    @router.get("/{name}")
    async def read_conversation(name: str, cursor: Cursor = "", limit: Limit = 50) -> Response:
        """Its latest turns, oldest first. `next` leads to earlier ones."""
        row = await own(name)

        def read(connection: Any) -> tuple[list[Row], bool, list[Row], list[Row]]:
            turns = conversations.turns_of(connection, row.owner, name, position(cursor), limit)
            has_more = bool(turns) and conversations.has_turns_before(connection, turns[-1])
            return (
                turns,
                has_more,
                links.within(connection, row.key),
                reviews.within(connection, row.key),
            )

        turns, has_more, linked, said = await store.read(read)
        marks = {
            each.turn: {"correct": each.correct, "comment": each.comment, "sql": each.corrected_sql}
            for each in said
        }
        listed = [
            {
                **await shown(turn, services.databases),
                "feedback": marks.get(turn.id),
                "links": [
                    {"id": e.id, "kind": e.kind, "sql": e.sql} for e in linked if e.turn == turn.id
                ],
                **{
                    f"{kind}s": [e.id for e in linked if (e.turn, e.kind) == (turn.id, kind)]
                    for kind in ("share", "pin")
                },
            }
            for turn in reversed(turns)
        ]
        reply = {
            **_outline(row),
            "turns": listed,
            "next": str(turns[-1].number) if has_more else "",
        }
        return await json_reply(reply)

    @router.post("/{name}/turns")
    async def run_typed_sql(
        name: Annotated[str, Path(max_length=200, pattern=CONVERSATION_ID)], typed: Typed
    ) -> Response:
        """Runs and checks SQL, and saves it as a turn, under `question` or else as its own."""
        sql = unfenced(typed.sql)
        _require_own_sql(services, typed.question, sql, typed.database)
        result = await _run(services, typed.question, sql, typed.database)
        database = result["database"]
        listed = {"queries": [result], "warnings": result["warnings"]}
        unwritten = {"answer": "", "claims": [], "options": [], "steps": []}
        turn = new_turn(
            SQL_AGENT.name,
            database,
            typed.question or shorten(sql, MAX_QUESTION_CHARACTERS),
            {**reply_fields([result]), **unwritten, **listed},
            rights_over([database], services.databases),
        )

        def save(connection: Any) -> None:
            known = conversations.find(connection, turn["owner"], name)
            if known and known.kind != turn["kind"]:
                raise InputError.of(
                    "store.no_typed_sql", "A conversation with the assistant takes no SQL."
                )
            conversations.add_turn(connection, name, turn)

        return await _saved(services, save, turn["id"], result)

    @router.patch("/{name}")
    async def rename_conversation(name: str, renaming: Renaming) -> dict[str, Any]:
        row = await own(name)
        rename = partial(conversations.rename, owner=row.owner, name=name, title=renaming.title)
        return _outline(found(await store.write(rename), "conversation"))

    @router.delete("/{name}", status_code=204)
    async def delete_conversation(name: str) -> None:
        """With its turns, shared links and feedback. Its audit records stay."""
        key = conversations.key_of(current_caller().id, name)
        while (count := await store.write(partial(conversations.delete_some, keys=[key]))) is None:
            pass
        found(count, "conversation")
        await store.forget_deleted()

    return router


def turn_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["conversations"], prefix="/turns/{turn}")
    store = services.store

    @router.patch("", status_code=204)
    async def choose_chart(turn: RecordId, choices: Choices) -> None:
        """Keeps how the page draws the result."""
        row = await own_turn(services, turn)
        await store.write(partial(conversations.change_turn, turn=row, chart=choices.chart))

    @router.post("/run")
    async def run_edited_sql(turn: RecordId, edit: Edit) -> Response:
        """Runs and checks SQL, and keeps it with its result as the turn's `edit`."""
        row = await own_turn(services, turn)
        if row.kind != SQL_AGENT.name:
            raise InputError.of(
                "store.no_sql_to_edit", "Only a turn of the SQL agent has SQL to edit."
            )
        sql = unfenced(edit.sql)
        if sql not in (row.result["sql"], row.edit and row.edit["result"]["sql"]):
            _require_own_sql(services, row.question, sql, row.database)
        runs = output_of(row)["queries"]
        question = runs[-1]["question"] if runs else row.question
        result = await _run(services, question, sql, row.database)
        kept = {
            "result": result,
            "rights": rights_over([row.database], services.databases),
            "created": now(),
        }
        # A follow-up is about the SQL that its asker sees, which the answer may not describe.
        own = row.result if sql == row.result["sql"] else {}
        recap = recap_of(own.get("answer", ""), sql, own.get("assumptions", ()))
        save = partial(conversations.change_turn, turn=row, edit=kept, recap=recap)
        return await _saved(services, save, row.id, result)

    @router.delete("/run", status_code=204)
    async def drop_edited_sql(turn: RecordId) -> None:
        """Goes back to the model's SQL."""
        row = await own_turn(services, turn)
        own = row.result
        recap = recap_of(own["answer"], own.get("sql", ""), own.get("assumptions", ()))
        await store.write(partial(conversations.change_turn, turn=row, edit=None, recap=recap))

    @router.post("/feedback")
    async def give_feedback(turn: RecordId, given: Feedback) -> dict[str, str]:
        """Puts the turn on the review list of its database, without its rows or its answer."""
        row, caller = await own_turn(services, turn), current_caller()
        run = run_of(row, given.step, edited=False) if output_of(row)["queries"] else None
        database = services.databases.get(run["database"] if run else row.database)
        entry = {
            "turn": row.id,
            "conversation": row.conversation,
            "owner": caller.id,
            "author": caller.name,
            "database": services.library.key_of(database.name),
            "question": (run and run["question"]) or row.question,
            "sql": run["sql"] if run else "",
            "corrected_sql": unfenced(given.sql),
            "comment": given.comment,
            "correct": given.correct,
            "is_follow_up": row.is_follow_up and row.kind == SQL_AGENT.name,
        }
        return {"id": await store.write(partial(reviews.add, entry=entry))}

    return router


def _outline(row: Row) -> dict[str, Any]:
    times = {"created": as_time(row.created), "updated": as_time(row.updated)}
    return {"id": row.id, "kind": row.kind, "title": row.title, **times}
