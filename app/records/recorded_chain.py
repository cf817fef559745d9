"""Wraps a chat chain: its question goes on record, and in a conversation its turn is saved."""

import secrets
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from typing import Annotated, Any, NotRequired, cast, get_type_hints

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.utils import AddableDict
from pydantic import AfterValidator, Field, create_model
from typing_extensions import TypedDict

from app.records.activity import Activity
from app.records.auditing import Auditor
from app.records.rights import may_drift, rights_over, still_hold
from app.registry import ASSISTANT, SQL_AGENT
from app.store import conversations
from app.store.connection import Store, StoreFullError, StoreUnavailableError
from app.store.tables import now
from chains.caller import current_caller
from chains.database import Databases
from chains.database.query_run import without_repeated_rows
from chains.errors import AskServeError, InputError, QuotaError
from chains.notices import Notice
from chains.runtime.base import Chain, add_up
from chains.runtime.schemas import MAX_TURN_CHARACTERS, History, Turn
from chains.sql.prompting.history import with_assumptions

CONVERSATION_ID = r"^[^/\\?#%\x00-\x1f]*$"
NOT_SAVED = Notice("store.not_saved", "This turn was not saved: the store cannot be used just now.")
_NO_HISTORY = Notice(
    "store.not_saved_or_recalled",
    "{not_saved} It was answered without the conversation's earlier turns.",
    not_saved=NOT_SAVED,
)
_RECALLED_TURNS = 20
# Marks a recap. One without it may date from before `share_values` was turned off.
_SAW_NO_CELLS = "[saw no cells]\n"
_SQL_BLOCK = "```sql\n"


def _check_is_no_dot_segment(name: str) -> str:
    if name in (".", ".."):
        raise ValueError(
            Notice("store.dot_id", "an address cannot end in . or ..; pick another id")
        )
    return name


_Conversation = Annotated[
    str,
    Field(
        max_length=200,
        pattern=CONVERSATION_ID,
        description="An id of your choice. Saves the turn, and supplies the history.",
    ),
    AfterValidator(_check_is_no_dot_segment),
]
_Fallback = Annotated[
    History, Field(description="Stands in for the saved turns while the store is down.")
]


def not_saved(error: StoreUnavailableError | QuotaError) -> str:
    """The warning gives the cause where its reader can mend it."""
    if isinstance(error, (QuotaError, StoreFullError)):
        return Notice("store.no_room_for_turn", "This turn was not saved. {problem}", problem=error)
    return NOT_SAVED


def recap_of(answer: str, sql: str, assumptions: Sequence[str] = ()) -> str:
    """What later questions are told of a turn."""
    answer = with_assumptions(answer, assumptions)
    block = f"{_SQL_BLOCK}{sql}\n```" if sql else ""
    return f"{answer}\n\n{block}".strip()[-MAX_TURN_CHARACTERS:]


def new_turn(
    kind: str,
    database: str,
    question: str,
    result: Mapping[str, Any],
    rights: Mapping[str, str],
    *,
    is_follow_up: bool = False,
) -> dict[str, Any]:
    return {
        "id": secrets.token_hex(16),
        "owner": current_caller().id,
        "kind": kind,
        "database": database,
        "question": question,
        "recap": recap_of(result["answer"], result.get("sql", ""), result.get("assumptions", ())),
        "created": now(),
        "is_follow_up": is_follow_up,
        "result": without_repeated_rows(result),
        "rights": rights,
    }


class RecordedChain(Chain[Any, dict[str, Any]]):
    def __init__(
        self,
        chain: Chain[Any, Any],
        kind: str,
        store: Store,
        auditor: Auditor,
        databases: Databases,
        *,
        keeps_values: bool = False,
    ) -> None:
        self.chain = chain
        self.name = chain.name
        self._kind = kind
        self._store = store
        self._auditor = auditor
        self._databases = databases
        self._keeps_values = keeps_values
        request, result = chain.request_type, chain.output_type
        self.request_type = create_model(
            request.__name__,
            __base__=request,
            conversation=(_Conversation, ""),
            fallback_history=(_Fallback, []),
        )
        fields = get_type_hints(result, include_extras=True) | {"turn": NotRequired[str]}
        self.output_type = cast(Any, TypedDict)(result.__name__, fields)

    def __getattr__(self, name: str) -> Any:
        """The chain's own options and methods are this one's too."""
        if name.startswith("_") or name == "chain":
            raise AttributeError(name)
        return getattr(self.chain, name)

    async def run(
        self, request: Any, config: RunnableConfig
    ) -> AsyncGenerator[dict[str, Any], None]:
        activity = Activity(request.question)
        if not request.conversation:
            async with aclosing(self._recorded(request, config, activity)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return

        rights: dict[str, str] | None = None
        try:
            history, rights = await self._recall(request.conversation)
        except StoreUnavailableError:
            history = request.fallback_history
        request = request.model_copy(update={"history": [*history, *request.history]})
        sent = []
        async with aclosing(self._recorded(request, config, activity)) as chunks:
            async for chunk in chunks:
                sent.append({name: part for name, part in chunk.items() if name != "progress"})
                yield chunk
        if rights is None:
            has_history = "fallback_history" in request.model_fields_set
            yield AddableDict(warnings=[NOT_SAVED if has_history else _NO_HISTORY])
            return
        try:
            yield AddableDict(turn=await self._save(request, add_up(sent), activity, rights))
        except (StoreUnavailableError, QuotaError) as error:
            yield AddableDict(warnings=[not_saved(error)])

    async def _recorded(
        self, request: Any, config: RunnableConfig, activity: Activity
    ) -> AsyncGenerator[dict[str, Any], None]:
        """Each chunk may be awaited in a task of its own, so the activity is named for each."""
        chunks, outcome = self.chain.run(request, config), "cancelled"
        try:
            while True:
                with activity.as_current():
                    chunk = await anext(chunks, None)
                if chunk is None:
                    outcome = "no_query"
                    return
                yield chunk
        except Exception as error:
            outcome = error.code if isinstance(error, AskServeError) else AskServeError.code
            raise
        finally:
            try:
                with activity.as_current():
                    await chunks.aclose()
            finally:
                database = self._database_of(request) or getattr(request, "database", "")
                self._auditor.end(activity, database, outcome)
                if activity.outer and database:
                    activity.outer.note_database(database)

    def _database_of(self, request: Any) -> str:
        try:
            return (
                self._databases.get(request.database).name if hasattr(request, "database") else ""
            )
        except AskServeError:
            return ""

    async def _recall(self, name: str) -> tuple[list[Turn], dict[str, str]]:
        """The history, and the rights that it was read with: an answer may repeat any of it."""
        recall = partial(
            conversations.recaps_of, owner=current_caller().id, name=name, limit=_RECALLED_TURNS
        )
        turns = await self._store.read(recall)
        # One with rights has read rows. That settles it, and its result may be large.
        may_be_public = self._kind == ASSISTANT.name and not any(turn.rights for turn in turns)
        public = await self._public_recaps(name) if turns and may_be_public else set()
        history: list[Turn] = []
        rights: dict[str, str] = {}
        for turn in turns:
            if turn.kind != self._kind:
                raise InputError.of(
                    "store.other_kind",
                    "conversation: that one is with /{kind}. Pick another id.",
                    kind=turn.kind,
                )
            if still_hold(turn.rights, turn.kind, self._databases):
                recap = turn.recap.removeprefix(_SAW_NO_CELLS)
                if self._keeps_values and turn.rights and recap == turn.recap:
                    recap = ""
                if not await may_drift(turn.rights, self._databases):
                    rights |= turn.rights
                elif turn.kind == SQL_AGENT.name and _SQL_BLOCK in recap:
                    recap = "".join(recap.rpartition(_SQL_BLOCK)[1:])
                else:
                    recap = ""
                history += [
                    Turn(role="user", content=turn.question),
                    Turn(role="assistant", content=recap or "…", private=recap not in public),
                ]
        return history, rights

    async def _public_recaps(self, name: str) -> set[str]:
        """Those of the latest turns that are on record as having read nothing private."""
        owner = current_caller().id
        turns = await self._store.read(
            lambda store: conversations.turns_of(store, owner, name, None, _RECALLED_TURNS)
        )
        return {turn.recap for turn in turns if turn.result.get("private") is False}

    async def _save(
        self, request: Any, result: Mapping[str, Any], activity: Activity, earlier: dict[str, str]
    ) -> str:
        database = self._database_of(request)
        used = activity.databases | ({database} if database else set())
        rights = earlier | rights_over(used, self._databases)
        turn = new_turn(
            self._kind,
            database,
            request.question,
            result,
            rights,
            is_follow_up=bool(request.history),
        )
        if self._keeps_values and rights:
            turn["recap"] = _SAW_NO_CELLS + turn["recap"]
        save = partial(conversations.add_turn, name=request.conversation, turn=turn)
        await self._store.write(save)
        return str(turn["id"])
