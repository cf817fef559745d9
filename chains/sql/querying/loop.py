"""Step 2: the model explores and tries queries until one runs."""

import json
from asyncio import to_thread
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from sqlglot import exp

from chains.database.guard.lexing import classify
from chains.database.results import QueryResult
from chains.errors import (
    AskServeError,
    InputError,
    QueryRefusedError,
    QueryTimeoutError,
    ToolError,
    UnusableOutputError,
)
from chains.knowledge.literals import render_rows
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.models import Reply
from chains.notices import Notice, joined
from chains.runtime.schemas import Step, validate
from chains.sql.prompting import wording
from chains.sql.prompting.model_styles import ModelStyle
from chains.sql.querying.checks.case import Case
from chains.sql.querying.checks.review import ABSENT_VALUE, UNCHECKED, examine
from chains.sql.querying.conversation import Call, Conversation, tidied
from chains.sql.querying.execution import execute
from chains.sql.querying.exploration import EXPLORERS, described
from chains.sql.schemas import Stage
from chains.text.characters import shorten
from chains.text.inert_markdown import inert
from chains.text.personal_data import personal_kind

_MAX_CALLS_A_REPLY = 8
_MAX_RESULT_CHARACTERS = 12_000
_DESCRIBED = 20
_NO_ROWS = QueryResult([], [])


@dataclass(frozen=True)
class Ending:
    """What the loop came to: `sql` with its `result`, or else the model's `remark`."""

    sql: str = ""
    result: QueryResult = _NO_ROWS
    remark: str = ""
    warnings: tuple[str, ...] = ()
    replies: tuple[Reply, ...] = ()
    # False while the model has a second look at a query that ran.
    is_final: bool = True
    is_verified: bool = False
    # As the checks parsed it, which spares the answer doing so again.
    tree: exp.Expr | None = None

    def settled(self, *warnings: str) -> "Ending":
        return replace(self, warnings=(*warnings, *self.warnings), is_final=True)


class QueryLoop:
    def __init__(
        self,
        style: ModelStyle,
        database: OpenDatabase,
        questions: Sequence[str],
        config: RunnableConfig,
        *,
        fetch: bool,
    ) -> None:
        self._style = style
        self._database = database
        self._questions = questions
        self._config = config
        self._fetch = fetch
        self._ending = Ending(is_final=False)
        self._doubted: set[str] = set()
        self._last_failure: tuple[str, InputError] | None = None

    async def run(
        self, prompt: list[BaseMessage], second_prompt: Callable[[], list[BaseMessage]]
    ) -> AsyncGenerator[Stage | Step | Ending, None]:
        """Yields each stage as it begins, each step as it ends, and last of all the ending."""
        talk = Conversation(prompt, self._database.masker)
        while not (
            self._ending.is_final or talk.is_stuck or len(talk.replies) >= self._style.max_calls
        ):
            if len(talk.replies) == 1 and not self._ending.sql:
                talk.messages = await to_thread(second_prompt) or talk.messages
            try:
                async for step in self._turn(talk):
                    yield step
            except AskServeError:
                if not self._ending.sql:
                    raise
                break  # The second look failed, and the first result stands.
        if not self._ending.sql and not self._ending.remark:
            raise self._out_of_calls(talk)
        yield replace(self._ending.settled(), replies=tuple(talk.replies))

    async def _turn(self, talk: Conversation) -> AsyncGenerator[Stage | Step, None]:
        yield "writing"
        reply = await Reply(self._style.of_queries, talk.to_send(), self._config).read()
        if calls := talk.hear(reply):
            async for step in self._take(calls, talk):
                yield step
            if mended := await self._try_mended(calls[-1]):
                yield mended
            if self._ending.sql and not self._style.takes_second_look:
                self._ending = self._ending.settled()
        elif not reply.cut_off and (prose := reply.text.strip()):
            self._ending = self._ending.settled() if self._ending.sql else self._remark(prose)
        if not self._ending.is_final:
            talk.notice_repeat(calls)

    def _remark(self, prose: str) -> Ending:
        failure = self._last_failure
        warnings = (
            (
                Notice(
                    "sql.last_query_failed",
                    "No query ran. The last one failed: {problem}",
                    problem=failure[1],
                ),
            )
            if failure
            else ()
        )
        return Ending(remark=inert(self._database.masker.restore(prose)), warnings=warnings)

    async def _take(
        self, calls: list[Call], talk: Conversation
    ) -> AsyncGenerator[Stage | Step, None]:
        had_result = bool(self._ending.sql)
        for number, call in enumerate(calls):
            if number >= _MAX_CALLS_A_REPLY or bool(self._ending.sql) != had_result:
                talk.tell(call, "Not run: too many calls at once.")
                continue
            step = Step(tool=call.tool, arguments=call.arguments)
            if call.tool == "sql_execute":
                yield "running"
            try:
                step["result"], feedback = await self._dispatch(call)
            except InputError as error:
                step["error"], feedback = str(error), wording.FAILED.format(error=error)
            talk.tell(call, feedback)
            yield step
            if self._ending.is_final:
                if any(other.tool == "sql_execute" for other in calls[number + 1 :]):
                    warning = Notice(
                        "sql.several_queries", "The model wrote several queries, and only one ran."
                    )
                    self._ending = self._ending.settled(warning)
                return

    async def _try_mended(self, call: Call) -> Step | None:
        """The model is not told of a mend that fails: it has its own query's error to go by."""
        if self._ending.is_final or call.tool != "sql_execute" or not isinstance(call.sql, str):
            return None
        if not (sql := await self._style.mended(call.sql, self._database.schema)):
            return None
        failure = self._last_failure
        try:
            summary, _ = await self._execute(sql)
        except InputError:
            self._last_failure = failure
            return None
        warning = Notice(
            "sql.mended", "The model's query did not fit the data, and was mended. Check it."
        )
        self._ending = self._ending.settled(warning)
        return Step(tool=call.tool, arguments={"sql": sql}, result=summary)

    async def _dispatch(self, call: Call) -> tuple[Any, str]:
        """Returns the step's result, and what the model is told."""
        if call.fault:
            raise ToolError(call.fault)
        if call.tool == "sql_execute":
            return await self._execute(call.sql)
        if (explorer := EXPLORERS.get(call.tool)) is None:
            raise ToolError(
                Notice(
                    "sql.no_such_tool",
                    "There is no such tool. Use sql_execute, {tools}.",
                    tools=", ".join(EXPLORERS),
                )
            )
        result = await explorer.run(validate(explorer.arguments, call.arguments), self._database)
        if call.tool == "find_tables":
            # Whole descriptions save the model a call to describe_tables.
            text = await described(
                [self._database.schema.tables[t["name"]] for t in result[:_DESCRIBED]],
                self._database,
            )
        elif call.tool == "find_values":
            mask = self._database.masker.mask_cell
            shown = [v | {"value": mask(v["value"], personal_kind(v["column"]))} for v in result]
            text = json.dumps(shown, ensure_ascii=False)
        else:
            text = result
        return result, shorten(
            self._database.masker.mask(text), _MAX_RESULT_CHARACTERS
        ) if result else wording.NOTHING_FOUND

    async def _execute(self, sql: object) -> tuple[Any, str]:
        if not isinstance(sql, str):
            raise ToolError(
                Notice("sql.needs_sql", "sql_execute takes the query as a string named sql.")
            )
        is_second_look = bool(self._ending.sql) and not self._is_listing(self._ending.sql)
        if tidied(sql) in self._doubted:
            self._ending = self._ending.settled()
            return self._summary(), ""
        try:
            ran, result = await execute(sql, self._database, fetch=self._fetch)
        except InputError as error:
            self._last_failure = sql, error
            if is_second_look:
                self._ending = self._ending.settled()
            raise
        except QueryTimeoutError as error:
            raise QueryTimeoutError(
                Notice(
                    "sql.timed_out",
                    "{problem} The SQL was: {sql}",
                    problem=error,
                    sql=shorten(sql, 2000),
                )
            ) from None
        if not is_second_look and self._is_listing(ran) and self._style.takes_second_look:
            # It is the answer only if the model says so, having seen it.
            self._doubted, self._ending = (
                {tidied(sql), tidied(ran)},
                Ending(ran, result, warnings=result.warnings, is_final=False),
            )
            rows = "\n".join(render_rows(result.rows, _MAX_RESULT_CHARACTERS))
            return self._summary(), wording.LOOKED_ROUND.format(rows=rows)
        fetched = result if self._fetch else None
        database = self._database
        case = Case(ran, database.schema, self._questions, database.view.today(), fetched)
        findings = await examine(case, database)
        self._doubted = {tidied(sql), tidied(ran)}
        warnings = (*result.warnings, *(finding.text for finding in findings))
        findings = [finding for finding in findings if finding.kind != UNCHECKED]
        # A model that takes no second look may still have a value's spelling mended.
        is_open = any(self._style.takes_second_look or f.kind == ABSENT_VALUE for f in findings)
        self._ending = Ending(
            ran,
            result,
            warnings=warnings,
            is_final=is_second_look or not is_open,
            tree=case.query.tree,
        )
        listed = "\n".join(f"- {finding.text} {finding.advice}" for finding in findings)
        return self._summary(), wording.SECOND_LOOK.format(findings=listed)

    def _is_listing(self, sql: str) -> bool:
        """The model may see one whole. `DESCRIBE SELECT` is a plan, which may quote cells."""
        return classify(sql, self._database.schema.dialect)[0] == "listing"

    def _summary(self) -> dict[str, Any]:
        result = self._ending.result
        fetched = {"row_count": len(result.rows), "truncated": result.truncated}
        return fetched if self._fetch else {"checked": True}

    def _out_of_calls(self, talk: Conversation) -> AskServeError:
        spent: str = Notice(
            "sql.calls_spent", "No query ran in {count} model call(s).", count=len(talk.replies)
        )
        if talk.is_stuck:
            spent = joined(spent, Notice("sql.repeating", "The model kept repeating itself."))
        if self._last_failure is None:
            cut_off = talk.replies[-1].cut_off
            why = (
                Notice("sql.reply_cut_off", "Its reply was cut off at the token limit.")
                if cut_off
                else Notice("sql.wrote_no_query", "It wrote no query.")
            )
            return UnusableOutputError(
                Notice(
                    "sql.no_query",
                    "{spent} {why} Rephrase the question or use another model.",
                    spent=spent,
                    why=why,
                )
            )
        sql, error = self._last_failure
        kind = QueryRefusedError if isinstance(error, QueryRefusedError) else UnusableOutputError
        return kind(
            Notice(
                "sql.every_query_failed",
                "{spent} Last SQL: {sql} Why it failed: {problem}",
                spent=spent,
                sql=shorten(sql, 2000),
                problem=error,
            )
        )
