"""The assistant's turns: its streamed answer, the calls that it may make, and their results."""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from typing import Any, cast

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import merge_configs

from chains.agent.loop import OVER_THE_LIMIT, Call, Limit, ToolLoop
from chains.assistant.evidence import Evidence
from chains.assistant.holding import TOLD_TO_THE_MODEL, Outbox, warning_for
from chains.assistant.options import AssistantLimits
from chains.assistant.prompts import ANSWER_NOW
from chains.assistant.reach import is_ask_database, is_outside, is_private
from chains.assistant.schemas import ApprovedCall, AssistantRequest, AssistantStep
from chains.assistant.tool_runner import ToolRunner, as_text
from chains.assistant.tools import ask_database
from chains.assistant.tools.common import cut
from chains.database.query_run import QueryRun
from chains.errors import AmbiguousFileError, AskServeError, UnusableOutputError
from chains.models import Reply, traits_of
from chains.notices import NONE, Notice
from chains.runtime.lanes import tabular
from chains.sql.answering.claims.gate import AnswerStream, Passage
from chains.text.inert_markdown import addresses_in
from chains.text.personal_data import map_texts

MAX_ERROR_CHARACTERS = 4000


class AssistantLoop(ToolLoop):
    runs_calls_together = True

    def __init__(
        self,
        model: BaseChatModel,
        tools: Mapping[str, ToolRunner],
        limits: AssistantLimits,
        request: AssistantRequest,
        prompt: list[BaseMessage],
        outbox: Outbox,
        config: RunnableConfig,
    ) -> None:
        # The last model call is kept for the answer.
        calls = limits.max_model_calls - request.run_tools
        super().__init__(
            prompt,
            outbox.masker,
            config,
            max_model_calls=calls,
            max_tool_calls=limits.max_tool_calls,
        )
        self.nested_replies: list[AIMessage] = []
        self._model = model
        self._tools = tools
        self._limits = limits
        self._request = request
        self._outbox = outbox
        self._answer = AnswerStream(addresses_in(request.question))
        self._queries: list[QueryRun] = []
        self._latest: list[Call] = []
        self._is_wrapping_up = False

    @property
    def queries(self) -> list[QueryRun]:
        ordered = enumerate(sorted(self._queries, key=lambda run: run["step"]), 1)
        return [{**run, "name": f"result_{number}"} for number, run in ordered]

    async def converse(self) -> None:
        if approved := self._request.approved:
            # They stand as the model's first turn, so it has no say in them.
            calls = [self._approved_call(each) for each in approved]
            for call in calls[self._limits.max_tool_calls :]:
                call.refusal = OVER_THE_LIMIT
            await self.run_calls(AIMessage(""), calls)
        await super().converse()
        # Read last: which model serves may be known only once it is loaded.
        read = (call.outcome for call in self.calls)
        self.warn(*traits_of(self._model).warnings_on(self._request.question, data=read))

    async def ask(self) -> Reply:
        model: Runnable[Any, Any] = self._model
        try:
            if self._tools:
                model = self._model.bind_tools([tool.definition for tool in self._tools.values()])
        except NotImplementedError:
            self.warn(
                Notice(
                    "assistant.answered_alone",
                    "{model} cannot call tools, so it answered alone.",
                    model=traits_of(self._model).name,
                )
            )
        return await self._speak(model)

    async def wrap_up(self, limit: Limit) -> None:
        reasons = {
            "model calls": Notice(
                "assistant.model_call_limit",
                "The limit of {limit} model calls was reached",
                limit=self._limits.max_model_calls,
            ),
            "tool calls": Notice(
                "assistant.tool_call_limit",
                "The limit of {limit} tool calls was reached",
                limit=self._limits.max_tool_calls,
            ),
            "repeats": Notice("assistant.repeating", "The model kept repeating its calls"),
        }
        self.warn(
            Notice(
                "assistant.incomplete",
                "{reason}, so the answer may be incomplete.",
                reason=reasons[limit],
            )
        )
        self.messages.append(HumanMessage(ANSWER_NOW))
        self._is_wrapping_up = True
        self.replies.append(reply := await self._speak(self._model))
        self.hear(reply)

    def hear(self, reply: Reply) -> None:
        self.is_done = True
        if reply.cut_off:
            self.warn(
                Notice(
                    "assistant.cut_off",
                    "The model's reply was cut off at its token limit; no call in it was run.",
                )
            )
        if reply.text.strip():
            return
        if not self.calls:
            fault = (
                Notice("assistant.reply_cut_off", "was cut off at its token limit")
                if reply.cut_off
                else Notice("assistant.reply_empty", "was empty")
            )
            raise UnusableOutputError.of(
                "assistant.unusable_reply",
                "The model's reply {fault}. Try again, or ask for less.",
                fault=fault,
            )
        self.warn(
            Notice(
                "assistant.no_answer",
                "The model wrote no answer, so the tools' last results stand in for one.",
            )
        )
        self._answer_with_outcomes()

    async def calls_in(self, reply: Reply) -> list[Call]:
        """All calls are judged before any runs: none can hold what another of them will read."""
        calls = await super().calls_in(reply)
        for call in calls:
            call.refusal = self._unknown_tool(call.tool) or call.refusal
            if not call.refusal and is_outside(self._tools[call.tool].tool):
                await self._judge_outside(call)
        return calls

    async def run_calls(self, message: AIMessage, calls: list[Call]) -> None:
        self._latest = calls
        await super().run_calls(message, calls)
        # A tool may give the answer itself, if every call of the turn does. A failed one goes back.
        is_direct = all(
            "result" in call.step and self._tools[call.tool].tool.return_direct for call in calls
        )
        if is_direct:
            self._answer_with_outcomes(verbatim=True)
        self.is_done = is_direct or not self._request.run_tools

    async def perform(self, call: Call) -> str:
        if call.step.get("held"):
            return TOLD_TO_THE_MODEL
        if call.refusal:
            return _fail(call, call.refusal)
        return await self._run(call) if self._request.run_tools else ""

    def report(self, call: Call) -> None:
        if self._request.progress and self._request.run_tools:
            self.send(progress=[{"step": self.calls.index(call), **call.step}])

    def _approved_call(self, approved: ApprovedCall) -> Call:
        step = AssistantStep(tool=approved.tool, arguments=approved.arguments, approved=True)
        seen = map_texts(approved.arguments, self.masker.mask)
        return Call(step, seen, refusal=self._unknown_tool(approved.tool))

    def _unknown_tool(self, name: str) -> str:
        if name in self._tools:
            return ""
        return Notice(
            "assistant.no_such_tool",
            "There is no tool '{name}'. The tools are: {known}.",
            name=name,
            known=", ".join(self._tools) or NONE,
        )

    async def _judge_outside(self, call: Call) -> None:
        tool = self._tools[call.tool]
        step = await tabular.run(lambda: self._outbox.step_for(tool, call.written))
        if ApprovedCall(tool=call.tool, arguments=step["arguments"]) in self._request.approved:
            call.step["arguments"] = step["arguments"]
            call.refusal = Notice(
                "assistant.ran_already", "Not run again: it was approved, and has run."
            )
            return
        call.step, call.refusal = step, step.get("error", "")
        if step.get("held"):
            self.warn(warning_for(step))

    async def _run(self, call: Call) -> str:
        runner, arguments = self._tools[call.tool], call.step["arguments"]
        tool, call_id = runner.tool, cast(str, call.id)
        is_database = is_ask_database(tool)
        config = merge_configs(self.config, {"callbacks": [_NestedReplies(self.nested_replies)]})
        # Before the call, since an error may quote data too.
        self._outbox.note_call(runner)
        try:
            if (tool.metadata or {}).get("shows_arguments_to_model"):
                hidden = map_texts(arguments, self.masker.mask)
                result = self.masker.restore(await runner.call(hidden, config, call_id))
            else:
                result = await runner.call(arguments, config, call_id)
        except AmbiguousFileError:
            # It is for the person. Told of it, a model would answer without the column.
            raise
        except AskServeError as error:
            told = ask_database.error_for_model(tool, error) if is_database else ""
            return _fail(call, str(error), told)

        seen = result
        if is_database:
            self.warn(*result["warnings"])
            seen = await tabular.run(
                lambda: ask_database.result_for_model(tool, result, self.masker)
            )
            for run in result.pop("queries", ()):
                self._queries.append(run | {"step": self.calls.index(call)})
        text, limit = await as_text(seen), self._limits.max_result_characters
        if len(text) > limit:
            self.warn(
                Notice(
                    "assistant.result_cut",
                    "A result of {tool} was cut to {limit} characters for the model.",
                    tool=runner.name,
                    limit=limit,
                )
            )
        # A model can make a query or a computation return any address that it likes.
        if is_outside(tool) or (is_private(tool) and not is_database):
            given = await as_text(arguments)
            self._answer.markdown.known |= addresses_in(text[:limit]) - addresses_in(given[:limit])
        # Rows have caps of their own, and reach the caller whole.
        call.step["result"] = result if is_database or len(text) <= limit else cut(text, limit)
        return cut(text, limit)

    async def _speak(self, model: Runnable[Any, Any]) -> Reply:
        """Streams one reply into the answer, without the blank space around it."""
        reply = self.reply_of(model)
        evidence = Evidence(self._request, self._tools, self.calls, self.queries, self.masker)
        async with (
            aclosing(aiter(reply)) as written,
            aclosing(self.masker.restored(written)) as texts,
        ):
            if evidence.has_data:
                await self._speak_checked(reply, texts, evidence)
            else:
                await self._speak_freely(texts)
        return reply

    async def _speak_freely(self, texts: AsyncIterator[str]) -> None:
        gap, begun, held = "\n\n" * bool(self._answer.length), False, ""
        async for text in texts:
            held += text if begun else text.lstrip()
            if visible := held.rstrip():
                self._send_answer(self._answer.part(gap + visible, disarm=self._outbox.is_private))
                gap, begun, held = "", True, held[len(visible) :]
        self._send_answer(self._answer.chunk(Passage("")))

    async def _speak_checked(
        self, reply: Reply, texts: AsyncIterator[str], evidence: Evidence
    ) -> None:
        """Under a doubt it waits for the reply's end: only then is it known if that stands."""
        gate, passages, said = await tabular.run(evidence.gate), list[Passage](), 0

        def catch_up() -> None:
            nonlocal said
            for passage in passages[said:]:
                self._say(passage, is_new=not said)
                said += 1

        async for text in texts:
            passages += await gate.write(text)
            if not evidence.has_doubts:
                catch_up()
        passages += await gate.finish(is_cut_off=reply.cut_off)
        is_last = not (reply.tool_calls or reply.invalid_tool_calls) or self._is_wrapping_up
        doubt = evidence.doubt(was_relied_on=bool(gate.faults)) if is_last else None
        if doubt:
            self._say(doubt)
        catch_up()
        self.warn(*gate.warnings)
        if is_last and (reply.text.strip() or evidence.has_rows) and not (gate.has_answer or doubt):
            for passage in await tabular.run(evidence.plain_answers):
                self._say(passage)

    def _answer_with_outcomes(self, *, verbatim: bool = False) -> None:
        """Rows are left out: code has told of them, or of the doubt on them."""
        told = {run["step"] for run in self._queries if run["columns"] and not verbatim}
        for call in (each for each in self._latest if self.calls.index(each) not in told):
            text = call.refusal if call.step.get("held") else call.outcome
            self._say(Passage(self.masker.restore(text or "")), verbatim=verbatim)

    def _say(self, passage: Passage, *, is_new: bool = True, verbatim: bool = False) -> None:
        passage = self._answer.opening(passage) if is_new else passage
        disarm = self._outbox.is_private and not verbatim
        self._send_answer(self._answer.chunk(passage, disarm=disarm))

    def _send_answer(self, chunk: Mapping[str, Any]) -> None:
        if chunk["answer"]:
            self.send(**chunk)


def _fail(call: Call, error: str, told: str = "") -> str:
    call.step["error"] = cut(error, MAX_ERROR_CHARACTERS)
    return f"Error: {told or call.step['error']}"


class _NestedReplies(AsyncCallbackHandler):
    """Collects the model calls that tools make, since the caller pays for those too."""

    run_inline = True
    ignore_chain = True

    def __init__(self, replies: list[AIMessage]) -> None:
        self._replies = replies

    async def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Without this, LangChain renders every prompt as text for `on_llm_start`."""

    async def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        for generations in response.generations:
            message = getattr(generations[0], "message", None) if generations else None
            self._replies.append(message if isinstance(message, AIMessage) else AIMessage(""))
