"""Step 2: the model explores and tries queries until one runs."""

import json
import re
from asyncio import to_thread
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig

from chains.database.results import QueryResult
from chains.errors import (
    AskServeError,
    InputError,
    QueryRefusedError,
    QueryTimeoutError,
    ToolError,
    UnusableOutputError,
)
from chains.models import Reply
from chains.schemas import Step, validate
from chains.sql import prompts
from chains.sql.execution import execute
from chains.sql.exploration import EXPLORERS
from chains.sql.extraction import find_sql, unfenced
from chains.sql.repair import absent_literals, matched_nothing
from chains.sql.sources import Source
from chains.sql.words import shorten
from chains.sql.writers import Writer

_MAX_CALLS_A_REPLY = 8
# The first time that a model repeats itself, it is told so.
_MAX_REPEATS = 2
_MAX_RESULT_CHARACTERS = 12_000
_WRITTEN_SEARCH = re.compile(r"^[^\w\n]*find_tables\s*[:：(]\s*([^`)\n]+)", re.MULTILINE)


@dataclass(frozen=True)
class _Call:
    """`id` is None for a call that the model wrote as text."""

    tool: str
    arguments: dict[str, Any]
    id: str | None = None
    fault: str = ""

    @property
    def sql(self) -> object:
        return self.arguments.get("sql") or self.arguments.get("query")


class QueryLoop:
    """Iterate `run` for the steps. Afterwards there is a `sql` with its `result`, or a `remark`."""

    def __init__(
        self, writer: Writer, source: Source, config: RunnableConfig, *, fetch: bool
    ) -> None:
        self.sql = ""
        self.result = QueryResult([], [])
        self.remark = ""
        self.warnings: list[str] = []
        self.replies: list[Reply] = []
        self._writer = writer
        self._config = config
        self._messages: list[BaseMessage] = []
        self._source = source
        self._fetch = fetch
        self._last_failure: tuple[str, InputError] | None = None
        self._doubts: list[str] = []
        self._done = False
        self._said: set[str] = set()
        self._repeats = 0

    async def run(
        self, prompt: list[BaseMessage], second_prompt: Callable[[], list[BaseMessage]]
    ) -> AsyncGenerator[Step, None]:
        self._messages = list(prompt)
        while self._may_go_on():
            if len(self.replies) == 1 and not self.sql:
                self._messages = await to_thread(second_prompt) or self._messages
            try:
                reply = await Reply(self._writer.of_queries, [*self._messages], self._config).read()
                self.replies.append(reply)
                if calls := _calls_in(reply):
                    self._messages.append(reply.message)
                    async for step in self._take(calls):
                        yield step
                    if step_after := await self._try_mended(calls[-1]):
                        yield step_after
                else:
                    self._read_prose(reply)
                self._notice_repeat(reply, calls)
            except AskServeError:
                if not self.sql:
                    raise
                break  # The second look failed, and the empty result stands.
        if not self.sql and not self.remark:
            raise self._out_of_calls()
        self.warnings += [*self.result.warnings, *self._doubts]

    def _may_go_on(self) -> bool:
        has_calls_left = len(self.replies) < self._writer.max_calls
        return not self._done and has_calls_left and self._repeats < _MAX_REPEATS

    def _notice_repeat(self, reply: Reply, calls: list[_Call]) -> None:
        said = set(map(_gist, calls)) or {reply.text.strip()}
        if said <= self._said and not self._done:
            self._repeats += 1
            told = self._messages[-1]
            told.content = f"{told.text}\n{prompts.REPEATED}"
        self._said |= said

    async def _try_mended(self, call: _Call) -> Step | None:
        """The model is not told of a mend that fails: it has its own query's error to go by."""
        if self._done or call.tool != "sql_execute" or not isinstance(call.sql, str):
            return None
        if not (sql := await self._writer.mended(call.sql, self._source.atlas)):
            return None
        failure = self._last_failure
        try:
            summary, _ = await self._execute(sql)
        except InputError:
            self._last_failure = failure
            return None
        self._done = True
        self.warnings.append("The model's query did not fit the data, and was mended. Check it.")
        return Step(tool=call.tool, arguments={"sql": sql}, result=summary)

    def _read_prose(self, reply: Reply) -> None:
        if reply.cut_off or not reply.text.strip():
            # Half a query may run, and mean something else.
            complaint = prompts.CUT_OFF if reply.cut_off else prompts.EMPTY_REPLY
            self._messages += [AIMessage(shorten(reply.text, 500) or "…"), HumanMessage(complaint)]
            return
        self._done = True
        if not self.sql:
            self.remark = reply.text.strip()
            if self._last_failure:
                self.warnings.append(f"No query ran. The last one failed: {self._last_failure[1]}")

    async def _take(self, calls: list[_Call]) -> AsyncGenerator[Step, None]:
        had_result = bool(self.sql)
        for number, call in enumerate(calls):
            if number >= _MAX_CALLS_A_REPLY or bool(self.sql) != had_result:
                self._tell(call, "Not run: too many calls at once.")
                continue
            step = Step(tool=call.tool, arguments=call.arguments)
            try:
                step["result"], feedback = await self._dispatch(call)
            except InputError as error:
                step["error"], feedback = str(error), prompts.FAILED.format(error=error)
            self._tell(call, feedback)
            yield step
            if self._done:
                if any(other.tool == "sql_execute" for other in calls[number + 1 :]):
                    self.warnings.append("The model wrote several queries, and only one ran.")
                return

    async def _dispatch(self, call: _Call) -> tuple[Any, str]:
        """Returns the step's result, and what the model is told."""
        if call.fault:
            raise ToolError(call.fault)
        if call.tool == "sql_execute":
            return await self._execute(call.sql)
        if (explorer := EXPLORERS.get(call.tool)) is None:
            raise ToolError(f"There is no such tool. Use sql_execute, {', '.join(EXPLORERS)}.")
        result = await explorer.run(validate(explorer.arguments, call.arguments), self._source)
        if call.tool == "find_tables":
            # Whole descriptions save the model a call to describe_tables.
            text = "\n".join(self._source.atlas.texts[table["name"]] for table in result)
        else:
            text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        return result, shorten(text, _MAX_RESULT_CHARACTERS) if result else prompts.NOTHING_FOUND

    async def _execute(self, sql: object) -> tuple[Any, str]:
        if not isinstance(sql, str):
            raise ToolError("sql_execute takes the query as a string named sql.")
        is_first_result = not self.sql
        try:
            self.sql, self.result = await execute(sql, self._source, fetch=self._fetch)
        except InputError as error:
            self._last_failure = sql, error
            raise
        except QueryTimeoutError as error:
            raise QueryTimeoutError(f"{error} The SQL was: {shorten(sql, 2_000)}") from None
        is_empty = self._fetch and matched_nothing(self.result)
        self._doubts = await absent_literals(self.sql, self._source) if is_empty else []
        self._done = not (self._doubts and is_first_result)
        summary = {"row_count": len(self.result.rows), "truncated": self.result.truncated}
        second_look = prompts.SECOND_LOOK.format(findings=" ".join(self._doubts))
        return summary if self._fetch else {"checked": True}, second_look

    def _tell(self, call: _Call, text: str) -> None:
        message = HumanMessage(text) if call.id is None else ToolMessage(text, tool_call_id=call.id)
        self._messages.append(message)

    def _out_of_calls(self) -> AskServeError:
        spent = f"No query ran in {len(self.replies)} model call(s)."
        if self._repeats >= _MAX_REPEATS:
            spent += " The model kept repeating itself."
        if self._last_failure is None:
            cut_off = self.replies[-1].cut_off
            why = "Its reply was cut off at the token limit." if cut_off else "It wrote no query."
            return UnusableOutputError(f"{spent} {why} Rephrase the question or use another model.")
        sql, error = self._last_failure
        kind = QueryRefusedError if isinstance(error, QueryRefusedError) else UnusableOutputError
        return kind(f"{spent} Last SQL: {shorten(sql, 2_000)} Why it failed: {error}")


def _gist(call: _Call) -> str:
    """The same for two calls that differ only in spacing or a closing semicolon."""
    if call.tool == "sql_execute" and isinstance(call.sql, str):
        return " ".join(unfenced(call.sql).rstrip("; \n").split())
    return json.dumps([call.tool, call.arguments], sort_keys=True)


def _calls_in(reply: Reply) -> list[_Call]:
    calls = [_Call(call["name"], call["args"], call["id"] or "") for call in reply.tool_calls]
    calls += [
        _Call(call["name"] or "", {}, call["id"] or "", "The arguments are not valid JSON.")
        for call in reply.invalid_tool_calls
    ]
    if calls or reply.cut_off:
        return calls
    if sql := find_sql(reply.text):
        return [_Call("sql_execute", {"sql": sql})]
    search = _WRITTEN_SEARCH.search(reply.text)
    return [_Call("find_tables", {"query": search[1]})] if search else []
