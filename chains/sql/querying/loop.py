"""Step 2: the model explores and tries queries until one runs."""

import json
import re
from asyncio import to_thread
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig

from chains.agent.loop import Call, Limit, ToolLoop
from chains.database.guard.lexing import classify, comments_in
from chains.errors import (
    AmbiguousFileError,
    AskServeError,
    InputError,
    QueryRefusedError,
    QueryTimeoutError,
    ToolError,
    UnusableOutputError,
)
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.models import Reply
from chains.notices import Notice, joined
from chains.runtime.schemas import Step, validate
from chains.sql.prompting import wording
from chains.sql.prompting.assumptions import assumptions_in, with_earlier
from chains.sql.prompting.extraction import find_sql, prose_beside, unfenced
from chains.sql.prompting.history import Exchange
from chains.sql.prompting.model_styles import ModelStyle
from chains.sql.prompting.options import options_in
from chains.sql.prompting.standard import render_rows
from chains.sql.querying.checks.review import ABSENT_VALUE, UNCHECKED
from chains.sql.querying.execution import CheckedQuery, check, execute
from chains.sql.querying.exploration import EXPLORERS, described
from chains.sql.querying.standing_filters import set_aside
from chains.sql.schemas import SqlAgentRequest
from chains.text.characters import shorten
from chains.text.personal_data import personal_kind

_MAX_CALLS_A_REPLY = 8
_MAX_RESULT_CHARACTERS = 12_000
_DESCRIBED = 20
_SPACING = re.compile(r"""('[^']*'|"[^"]*")|\s+""")
_WRITTEN_SEARCH = re.compile(r"^[^\w\n]*find_tables\s*[:：(]\s*([^`)\n]+)", re.MULTILINE)


class QueryLoop(ToolLoop):
    """It ends with a `query` that ran, or else with the model's `remark` and its `options`.

    A query with a finding does not end it at once: the model gets one second look.
    """

    def __init__(
        self,
        style: ModelStyle,
        database: OpenDatabase,
        request: SqlAgentRequest,
        earlier: Sequence[Exchange],
        prompt: list[BaseMessage],
        config: RunnableConfig,
    ) -> None:
        super().__init__(prompt, database.masker, config, max_model_calls=style.max_calls)
        self.query: CheckedQuery | None = None
        self.remark = ""
        self.options: list[str] = []
        self._style = style
        self._database = database
        self._earlier = earlier
        self._questions = [request.question, *(each.question for each in reversed(earlier))]
        self._fetch = request.mode != "sql"
        self._is_watched = request.progress
        self._doubted: set[str] = set()
        self._last_failure: tuple[str, InputError] | None = None
        # The latest query that was tried, and what the model assumed for it.
        self._tried = ""
        self._assumed: list[str] = []
        # The calls of the latest reply that may still run.
        self._runnable: list[Call] = []

    async def converse(self) -> None:
        try:
            await super().converse()
        except AskServeError as error:
            # If only the second look failed, the first result stands.
            if isinstance(error, AmbiguousFileError) or not self.query:
                raise

    async def ask(self) -> Reply:
        if len(self.replies) == 1 and not self.query:
            asked = self._questions[0], self._earlier, self._database
            self.messages = await to_thread(self._style.second_prompt, *asked) or self.messages
        if self._is_watched:
            self.send(progress=["writing"])
        return await self.reply_of(self._style.of_queries).read()

    async def calls_in(self, reply: Reply) -> list[Call]:
        if (calls := await super().calls_in(reply)) or reply.cut_off:
            return calls
        if sql := find_sql(reply.text):
            tool, written = "sql_execute", {"sql": sql}
        elif search := _WRITTEN_SEARCH.search(reply.text):
            tool, written = "find_tables", {"query": search[1]}
        else:
            return []
        return [Call(Step(tool=tool, arguments=self.masker.restore(written)), written, id=None)]

    def hear(self, reply: Reply) -> None:
        if reply.cut_off or not (prose := reply.text.strip()):
            # Half a query may run, and mean something else.
            complaint = wording.CUT_OFF if reply.cut_off else wording.EMPTY_REPLY
            self.messages += [AIMessage(shorten(reply.text, 500) or "…"), HumanMessage(complaint)]
            return
        self.is_done = True
        if self.query:
            return
        prose = self.masker.restore(prose)
        self.remark, self.options = prose, options_in(prose)
        if self._last_failure:
            self.warn(
                Notice(
                    "sql.last_query_failed",
                    "No query ran. The last one failed: {problem}",
                    problem=self._last_failure[1],
                )
            )

    async def run_calls(self, message: AIMessage, calls: list[Call]) -> None:
        self._runnable = calls[:_MAX_CALLS_A_REPLY]
        await super().run_calls(message, calls)
        if not self.is_done:
            await self._try_mended(calls[-1])
        elif self.query and any(c.tool == "sql_execute" and not c.is_listed for c in calls):
            self.query = self.query.warned(
                Notice("sql.several_queries", "The model wrote several queries, and only one ran.")
            )
        if self.query and not self._style.takes_second_look:
            self.is_done = True

    def report(self, call: Call) -> None:
        if self._is_watched and call.tool == "sql_execute" and call in self._runnable:
            self.send(progress=["running"])

    async def perform(self, call: Call) -> str:
        if call not in self._runnable:
            call.is_listed = False
            return "Not run: too many calls at once."
        had_result = bool(self.query)
        try:
            call.step["result"], outcome = await self._dispatch(call)
        except AmbiguousFileError:
            # It is for the person. Told of it, a model would query its way around it.
            raise
        except InputError as error:
            call.step["error"], outcome = str(error), wording.FAILED.format(error=error)
        if self.is_done or bool(self.query) != had_result:
            self._runnable = []
        return outcome

    def gist_of(self, call: Call) -> str:
        """A query is the same whatever its spacing."""
        sql = _sql_of(call)
        return _tidied(sql) if isinstance(sql, str) else super().gist_of(call)

    async def _try_mended(self, call: Call) -> None:
        """The model is not told of a mend that fails: it has its own query's error to go by."""
        if not isinstance(written := _sql_of(call), str):
            return
        if not (sql := await self._style.mended(written, self._database.schema)):
            return
        failure = self._last_failure
        try:
            summary, _ = await self._execute(sql)
        except AmbiguousFileError:
            raise
        except InputError:
            self._last_failure = failure
            return
        self.is_done = True
        self.query = self.query and self.query.warned(
            Notice(
                "sql.mended", "The model's query did not fit the data, and was mended. Check it."
            )
        )
        self.send(steps=[Step(tool=call.tool, arguments={"sql": sql}, result=summary)])

    async def _dispatch(self, call: Call) -> tuple[Any, str]:
        """Returns the step's result, and what the model is told."""
        if call.refusal:
            raise ToolError(call.refusal)
        if call.tool == "sql_execute":
            if not isinstance(sql := _sql_of(call), str):
                raise ToolError.of(
                    "sql.needs_sql", "sql_execute takes the query as a string named sql."
                )
            sql = await to_thread(self._read_beside, sql, call)
            return await self._execute(sql)
        if (explorer := EXPLORERS.get(call.tool)) is None:
            raise ToolError.of(
                "sql.no_such_tool",
                "There is no such tool. Use sql_execute, {tools}.",
                tools=", ".join(EXPLORERS),
            )
        result = await explorer.run(
            validate(explorer.arguments, call.step["arguments"]), self._database
        )
        if call.tool == "find_tables":
            # Whole descriptions save the model a call to describe_tables.
            text = await described(
                [self._database.schema.tables[t["name"]] for t in result[:_DESCRIBED]],
                self._database,
            )
        elif call.tool == "find_values":
            mask = self.masker.mask_cell
            shown = [v | {"value": mask(v["value"], personal_kind(v["column"]))} for v in result]
            text = json.dumps(shown, ensure_ascii=False)
        else:
            text = result
        return result, shorten(
            self.masker.mask(text), _MAX_RESULT_CHARACTERS
        ) if result else wording.NOTHING_FOUND

    def _read_beside(self, sql: str, call: Call) -> str:
        """Notes what is assumed. Returns the query, with any filter that was set aside above it."""
        prose, comments = self.masker.restore(prose_beside(self.replies[-1].text)), []
        with suppress(QueryRefusedError):
            comments = comments_in(unfenced(sql), self._database.schema.dialect)
        own = assumptions_in(prose, call.step["arguments"].get("assumptions"), comments)
        self._assumed, self._tried = with_earlier(own, sql, self._assumed, self._tried), sql
        lines = (line for line in prose.splitlines() if line.lstrip().startswith(("--", "/*")))
        names = set_aside.names_in(lines)
        return set_aside.with_comment(unfenced(sql), names) if names else sql

    def _with_assumptions(self, query: CheckedQuery) -> CheckedQuery:
        """The model's own come before those that code states."""
        stated = (each for each in query.assumptions if isinstance(each, Notice))
        return replace(query, assumptions=(*self._assumed, *stated))

    async def _execute(self, sql: str) -> tuple[Any, str]:
        if self.query and _tidied(sql) in self._doubted:
            self.is_done, self.query = True, self._with_assumptions(self.query)
            return self._summary(self.query), ""
        is_second_look = self.query is not None and not self._is_listing(self.query.sql)
        try:
            ran, result = await execute(sql, self._database, fetch=self._fetch)
        except InputError as error:
            self._last_failure = sql, error
            self.is_done = is_second_look
            raise
        except QueryTimeoutError as error:
            raise QueryTimeoutError.of(
                "sql.timed_out",
                "{problem} The SQL was: {sql}",
                problem=error,
                sql=shorten(sql, 2000),
            ) from None
        self._doubted = {_tidied(sql), _tidied(ran)}
        if not is_second_look and self._is_listing(ran) and self._style.takes_second_look:
            # It is the answer only if the model says so, having seen it.
            self.query = CheckedQuery(ran, result)
            rows = "\n".join(render_rows(result.rows, _MAX_RESULT_CHARACTERS))
            return self._summary(self.query), wording.LOOKED_ROUND.format(rows=rows)
        checked = await check(ran, result, self._database, self._questions, by_model=True)
        self.query = self._with_assumptions(checked)
        findings = [f for f in self.query.findings if f.kind != UNCHECKED and not f.is_minor]
        # A model that takes no second look may still have a value's spelling mended.
        is_open = any(self._style.takes_second_look or f.kind == ABSENT_VALUE for f in findings)
        self.is_done = is_second_look or not is_open
        listed = "\n".join(f"- {finding.text} {finding.advice}" for finding in findings)
        return self._summary(self.query), wording.SECOND_LOOK.format(findings=listed)

    def _is_listing(self, sql: str) -> bool:
        """The model may see one whole. `DESCRIBE SELECT` is a plan, which may quote cells."""
        return classify(sql, self._database.schema.dialect)[0] == "listing"

    def _summary(self, query: CheckedQuery) -> dict[str, Any]:
        fetched = {"row_count": len(query.result.rows), "truncated": query.result.truncated}
        return fetched if self._fetch else {"checked": True}

    async def wrap_up(self, limit: Limit) -> None:
        if self.query:
            return
        spent: str = Notice(
            "sql.calls_spent", "No query ran in {count} model call(s).", count=len(self.replies)
        )
        if limit == "repeats":
            spent = joined(spent, Notice("sql.repeating", "The model kept repeating itself."))
        if self._last_failure is None:
            cut_off = self.replies[-1].cut_off
            why = (
                Notice("sql.reply_cut_off", "Its reply was cut off at the token limit.")
                if cut_off
                else Notice("sql.wrote_no_query", "It wrote no query.")
            )
            raise UnusableOutputError.of(
                "sql.no_query",
                "{spent} {why} Rephrase the question or use another model.",
                spent=spent,
                why=why,
            )
        sql, error = self._last_failure
        kind = QueryRefusedError if isinstance(error, QueryRefusedError) else UnusableOutputError
        raise kind(
            Notice(
                "sql.every_query_failed",
                "{spent} Last SQL: {sql} Why it failed: {problem}",
                spent=spent,
                sql=shorten(sql, 2000),
                problem=error,
            )
        )


def _sql_of(call: Call) -> object:
    arguments = call.step["arguments"] if call.tool == "sql_execute" else {}
    return arguments.get("sql") or arguments.get("query")


def _tidied(sql: str) -> str:
    """Spacing within quotes is part of a value, and stays."""
    return _SPACING.sub(lambda found: found[1] or " ", unfenced(sql).rstrip("; \n")).strip()
