"""Asks the model, runs the tools that it calls and tells it the outcomes, within a budget."""

import asyncio
import json
import math
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.utils import AddableDict

from chains.models import Reply
from chains.models.calls.reply import masked
from chains.notices import Notice
from chains.runtime.schemas import Step
from chains.text.personal_data import Masker

Limit = Literal["model calls", "tool calls", "repeats"]
REPEATED = "You have sent this before, with the same outcome. Try another way, or say why not."
OVER_THE_LIMIT = Notice("assistant.not_run", "Not run: the limit of tool calls was reached.")
# The first time that a model repeats itself, it is told so.
_MAX_REPEATS = 2


@dataclass(eq=False)
class Call:
    """`written` is the arguments as the model knows them, and `step` what the caller is shown."""

    step: Step
    written: dict[str, Any]
    # None for a call that the model wrote as text.
    id: str | None = ""
    # An error that stands in for running it.
    refusal: str = ""
    # What the model is told, once the call is over.
    outcome: str | None = None
    is_listed: bool = True
    # How many replies the model had given when it was made.
    turn: int = 0

    @property
    def tool(self) -> str:
        return self.step["tool"]


class ToolLoop(ABC):
    """One question's turns. A subclass says what a call does, and sets `is_done`."""

    runs_calls_together = False

    def __init__(
        self,
        prompt: Sequence[BaseMessage],
        masker: Masker,
        config: RunnableConfig,
        *,
        max_model_calls: int,
        max_tool_calls: float = math.inf,
    ) -> None:
        self.messages = list(prompt)
        self.masker = masker
        self.config = config
        self.replies: list[Reply] = []
        self.calls: list[Call] = []
        self.is_done = False
        self._max_model_calls = max_model_calls
        self._max_tool_calls = max_tool_calls
        self._chunks: asyncio.Queue[AddableDict | None] = asyncio.Queue()
        self._steps_sent = self._repeats = 0
        self._said: set[str] = set()
        self._warned: set[str] = set()

    @abstractmethod
    async def ask(self) -> Reply:
        """The model's next reply, read to its end."""

    @abstractmethod
    async def perform(self, call: Call) -> str:
        """Fills in the call's step, and returns what the model is told."""

    @abstractmethod
    def report(self, call: Call) -> None:
        """Tells a caller who watches of a call that begins, or that ends before an earlier one."""

    @abstractmethod
    def hear(self, reply: Reply) -> None:
        """Takes a reply that calls no tool."""

    @abstractmethod
    async def wrap_up(self, limit: Limit) -> None:
        """Ends with what there is, once a limit is reached."""

    async def run(self) -> AsyncGenerator[AddableDict, None]:
        """Yields what is sent. The turns have a task of their own, as they outlive each chunk."""
        task = asyncio.create_task(self.converse())
        task.add_done_callback(lambda _: self._chunks.put_nowait(None))
        try:
            while chunk := await self._chunks.get():
                yield chunk
            task.result()
        finally:
            if task.cancel():
                await asyncio.wait([task])

    async def converse(self) -> None:
        while not self.is_done:
            if limit := self._limit_reached():
                await self.wrap_up(limit)
                return
            self.replies.append(reply := await self.ask())
            if calls := await self.calls_in(reply):
                await self.run_calls(reply.message, calls)
            else:
                self.hear(reply)
            if not self.is_done:
                self._notice_repeat(set(map(self.gist_of, calls)) or {reply.text.strip()})

    def send(self, **chunk: Any) -> None:
        self._chunks.put_nowait(AddableDict(chunk))

    def warn(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.send(warnings=[warning])

    def reply_of(self, model: Runnable[LanguageModelInput, Any]) -> Reply:
        return Reply(model, masked(self.messages, self.masker), self.config)

    async def calls_in(self, reply: Reply) -> list[Call]:
        calls = []
        for asked in (*reply.tool_calls, *reply.invalid_tool_calls):
            written = asked["args"] if isinstance(asked["args"], dict) else {}
            step = Step(tool=asked["name"] or "unnamed", arguments=self.masker.restore(written))
            calls.append(call := Call(step, written, asked["id"] or ""))
            if len(self.calls) + len(calls) > self._max_tool_calls:
                call.refusal = OVER_THE_LIMIT
            elif written is not asked["args"]:
                call.refusal = Notice(
                    "assistant.arguments_not_json",
                    "The arguments are not a JSON object: {arguments!s:.200}",
                    arguments=asked["args"],
                )
        return calls

    async def run_calls(self, message: AIMessage, calls: list[Call]) -> None:
        for call in calls:
            # Providers do not promise each call an id of its own.
            while call.id == "" or (call.id and any(call.id == each.id for each in self.calls)):
                call.id = f"{call.id or 'call'}_{len(self.calls)}"
            call.turn = len(self.replies)
            self.calls.append(call)
        if self.runs_calls_together:
            tasks = [asyncio.create_task(self._finish(call)) for call in calls]
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
        else:
            for call in calls:
                await self._finish(call)
        made = [ToolCall(name=c.tool, args=c.written, id=c.id, type="tool_call") for c in calls]
        changes = {"tool_calls": [each for each in made if each["id"]], "invalid_tool_calls": []}
        self.messages += [message.model_copy(update=changes), *map(_outcome_of, calls)]

    def gist_of(self, call: Call) -> str:
        """The same for two calls that tell the model nothing new."""
        return json.dumps([call.tool, call.written, call.outcome], sort_keys=True, default=str)

    async def _finish(self, call: Call) -> None:
        """Steps go out in the order of the calls, so that the result does not depend on timing."""
        self.report(call)
        call.outcome = await self.perform(call)
        if self.calls[self._steps_sent] is not call:
            self.report(call)
        for waiting in self.calls[self._steps_sent :]:
            if waiting.outcome is None:
                break
            self._steps_sent += 1
            if waiting.is_listed:
                self.send(steps=[waiting.step])

    def _limit_reached(self) -> Limit | None:
        if self._repeats >= _MAX_REPEATS:
            return "repeats"
        if len(self.replies) >= self._max_model_calls:
            return "model calls"
        return "tool calls" if len(self.calls) >= self._max_tool_calls else None

    def _notice_repeat(self, said: set[str]) -> None:
        if said <= self._said:
            self._repeats += 1
            told = self.messages[-1]
            told.content = f"{told.text}\n{REPEATED}"
        self._said |= said


def _outcome_of(call: Call) -> BaseMessage:
    text = call.outcome or "(empty)"
    if call.id is None:
        return HumanMessage(text)
    status = "error" if "error" in call.step else "success"
    return ToolMessage(text, name=call.tool, tool_call_id=call.id, status=status)
