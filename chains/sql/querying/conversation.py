"""What the model and the loop have said to each other."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from chains.models import Reply
from chains.models.calls.masking import masked
from chains.notices import Notice
from chains.sql.prompting import wording
from chains.sql.prompting.extraction import find_sql, unfenced
from chains.text.characters import shorten
from chains.text.personal_data import Masker

# The first time that a model repeats itself, it is told so.
_MAX_REPEATS = 2
_SPACING = re.compile(r"""('[^']*'|"[^"]*")|\s+""")
_WRITTEN_SEARCH = re.compile(r"^[^\w\n]*find_tables\s*[:：(]\s*([^`)\n]+)", re.MULTILINE)


@dataclass(frozen=True)
class Call:
    """`id` is None for a call that the model wrote as text."""

    tool: str
    arguments: dict[str, Any]
    id: str | None = None
    fault: str = ""

    @property
    def sql(self) -> object:
        return self.arguments.get("sql") or self.arguments.get("query")


class Conversation:
    def __init__(self, prompt: list[BaseMessage], masker: Masker) -> None:
        self._masker = masker
        self.messages = list(prompt)
        self.replies: list[Reply] = []
        self._said: set[str] = set()
        self._repeats = 0

    @property
    def is_stuck(self) -> bool:
        return self._repeats >= _MAX_REPEATS

    def to_send(self) -> list[BaseMessage]:
        return masked(self.messages, self._masker)

    def hear(self, reply: Reply) -> list[Call]:
        """The calls in a reply. One that is empty or cut off has none, and is complained of."""
        self.replies.append(reply)
        if calls := _calls_in(reply):
            self.messages.append(reply.message)
        elif reply.cut_off or not reply.text.strip():
            # Half a query may run, and mean something else.
            complaint = wording.CUT_OFF if reply.cut_off else wording.EMPTY_REPLY
            self.messages += [AIMessage(shorten(reply.text, 500) or "…"), HumanMessage(complaint)]
        return [replace(call, arguments=self._masker.restore(call.arguments)) for call in calls]

    def tell(self, call: Call, text: str) -> None:
        message = HumanMessage(text) if call.id is None else ToolMessage(text, tool_call_id=call.id)
        self.messages.append(message)

    def notice_repeat(self, calls: list[Call]) -> None:
        said = set(map(_gist, calls)) or {self.replies[-1].text.strip()}
        if said <= self._said:
            self._repeats += 1
            told = self.messages[-1]
            told.content = f"{told.text}\n{wording.REPEATED}"
        self._said |= said


def _gist(call: Call) -> str:
    """The same for two calls that differ only in spacing or a closing semicolon."""
    if call.tool == "sql_execute" and isinstance(call.sql, str):
        return tidied(call.sql)
    return json.dumps([call.tool, call.arguments], sort_keys=True)


def tidied(sql: str) -> str:
    """Spacing within quotes is part of a value, and stays."""
    return _SPACING.sub(lambda found: found[1] or " ", unfenced(sql).rstrip("; \n")).strip()


def _calls_in(reply: Reply) -> list[Call]:
    calls = [Call(call["name"], call["args"], call["id"] or "") for call in reply.tool_calls]
    calls += [
        Call(
            call["name"] or "",
            {},
            call["id"] or "",
            Notice("sql.arguments_not_json", "The arguments are not valid JSON."),
        )
        for call in reply.invalid_tool_calls
    ]
    if calls or reply.cut_off:
        return calls
    if sql := find_sql(reply.text):
        return [Call("sql_execute", {"sql": sql})]
    search = _WRITTEN_SEARCH.search(reply.text)
    return [Call("find_tables", {"query": search[1]})] if search else []
