"""Middleware for the model's turn: streaming, the budget, and when the loop ends."""

from contextlib import aclosing
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall
from langchain_core.runnables import Runnable

from chains.assistant.holding import warning_for
from chains.assistant.options import AssistantLimits
from chains.assistant.progress import Call, Progress
from chains.assistant.prompts import ANSWER_NOW
from chains.assistant.reach import is_outside
from chains.assistant.schemas import ApprovedCall, AssistantStep
from chains.errors import UnusableOutputError
from chains.models import Reply, traits_of
from chains.models.calls.masking import masked
from chains.notices import NONE, Notice
from chains.runtime.lanes import tabular
from chains.runtime.trace_filter import forget_callbacks
from chains.text.personal_data import map_texts


class ModelCalls(AgentMiddleware[AgentState[Any], Progress]):
    """Calls the model through `Reply`, which holds any chat model to the same rules."""

    def __init__(self, model: BaseChatModel, limits: AssistantLimits) -> None:
        self._model = model
        self._limits = limits

    async def awrap_model_call(self, request: ModelRequest[Progress], handler: Any) -> AIMessage:
        """A message without tool calls ends the loop."""
        # A model with tools would add the graph's tracer to ours, and be traced twice.
        forget_callbacks()
        progress = request.runtime.context
        if progress.approved and not progress.calls:
            return self._plan_approved(progress)
        if _ends_directly(progress):
            _answer_with(progress.latest_calls, progress, verbatim=True)
            return AIMessage("")

        if reason := self._reason_to_stop(progress):
            progress.warn(
                Notice(
                    "assistant.incomplete",
                    "{reason}, so the answer may be incomplete.",
                    reason=reason,
                )
            )
            messages = [*request.messages, HumanMessage(ANSWER_NOW)]
            reply = await _speak(self._model, messages, progress)
        else:
            reply = await _speak(self._with_tools(progress), request.messages, progress)
            if reply.tool_calls or reply.invalid_tool_calls:
                return await self._plan(reply, progress)
        _check_answer(reply, progress)
        return AIMessage("")

    def _reason_to_stop(self, progress: Progress) -> str:
        if progress.run_tools and len(progress.replies) + 1 >= self._limits.max_model_calls:
            return Notice(
                "assistant.model_call_limit",
                "The limit of {limit} model calls was reached",
                limit=self._limits.max_model_calls,
            )
        if len(progress.calls) >= self._limits.max_tool_calls:
            return Notice(
                "assistant.tool_call_limit",
                "The limit of {limit} tool calls was reached",
                limit=self._limits.max_tool_calls,
            )
        return (
            Notice("assistant.repeating", "The model kept repeating its calls")
            if _is_repeating(progress)
            else ""
        )

    def _with_tools(self, progress: Progress) -> Runnable[Any, Any]:
        if not progress.tools:
            return self._model
        try:
            return self._model.bind_tools([tool.definition for tool in progress.tools.values()])
        except NotImplementedError:
            progress.warn(
                Notice(
                    "assistant.answered_alone",
                    "{model} cannot call tools, so it answered alone.",
                    model=traits_of(self._model).name,
                )
            )
            return self._model

    def _plan_approved(self, progress: Progress) -> AIMessage:
        """The approved calls stand as the model's first turn, so it has no say in them."""
        tool_calls = []
        for approved in progress.approved:
            name, arguments = approved.tool, approved.arguments
            step = AssistantStep(tool=name, arguments=arguments, approved=True)
            call_id = _record(Call(step, self._refusal_of(name, arguments, progress)), "", progress)
            seen = map_texts(arguments, progress.masker.mask)
            tool_calls.append(ToolCall(name=name, args=seen, id=call_id, type="tool_call"))
        return _to_run(AIMessage(""), tool_calls, progress)

    async def _plan(self, reply: Reply, progress: Progress) -> AIMessage:
        """All calls are judged before any runs: none can hold what another of them will read."""
        tool_calls, progress.latest_calls = [], []
        asked: list[Any] = [*reply.tool_calls, *reply.invalid_tool_calls]
        for wanted in asked:
            name = wanted["name"] or "unnamed"
            arguments = wanted["args"] if isinstance(wanted["args"], dict) else {}
            refusal = self._refusal_of(name, wanted["args"], progress)
            if not refusal and is_outside(progress.tools[name].tool):
                call = await _outside_call(name, arguments, progress)
            else:
                step = AssistantStep(tool=name, arguments=progress.masker.restore(arguments))
                call = Call(step, refusal)
            call_id = _record(call, wanted["id"], progress)
            tool_calls.append(ToolCall(name=name, args=arguments, id=call_id, type="tool_call"))
        return _to_run(reply.message, tool_calls, progress)

    def _refusal_of(self, name: str, arguments: object, progress: Progress) -> str:
        if len(progress.calls) >= self._limits.max_tool_calls:
            return Notice("assistant.not_run", "Not run: the limit of tool calls was reached.")
        if name not in progress.tools:
            return Notice(
                "assistant.no_such_tool",
                "There is no tool '{name}'. The tools are: {known}.",
                name=name,
                known=", ".join(progress.tools) or NONE,
            )
        if not isinstance(arguments, dict):
            return Notice(
                "assistant.arguments_not_json",
                "The arguments are not a JSON object: {arguments!s:.200}",
                arguments=arguments,
            )
        return ""


async def _outside_call(name: str, arguments: dict[str, Any], progress: Progress) -> Call:
    tool = progress.tools[name]
    step = await tabular.run(lambda: progress.outbox.step_for(tool, arguments))
    if ApprovedCall(tool=name, arguments=step["arguments"]) in progress.approved:
        refusal = Notice("assistant.ran_already", "Not run again: it was approved, and has run.")
        return Call(AssistantStep(tool=name, arguments=step["arguments"]), refusal)
    if step.get("held"):
        progress.warn(warning_for(step))
    return Call(step, step.get("error", ""))


def _record(call: Call, call_id: str | None, progress: Progress) -> str:
    """Each call gets an id of its own, which providers do not promise."""
    while not call_id or call_id in progress.calls:
        call_id = f"{call_id or 'call'}_{len(progress.calls)}"
    progress.calls[call_id] = call
    progress.latest_calls.append(call)
    return call_id


def _to_run(message: AIMessage, tool_calls: list[ToolCall], progress: Progress) -> AIMessage:
    if not progress.run_tools:
        for call in progress.latest_calls:
            if call.refusal:
                call.step["error"] = call.refusal
            progress.finish(call, "")
        return AIMessage("")
    # The graph replaces a message whose id it has seen, and some servers repeat theirs.
    changes = {"id": None, "tool_calls": tool_calls, "invalid_tool_calls": []}
    return message.model_copy(update=changes)


async def _speak(
    model: Runnable[Any, Any], messages: list[AnyMessage], progress: Progress
) -> Reply:
    """Stream one reply into the answer, without the blank space around it."""
    reply = Reply(model, masked(messages, progress.masker), progress.config)
    begun, held = False, ""
    async with (
        aclosing(aiter(reply)) as written,
        aclosing(progress.masker.restored(written)) as texts,
    ):
        async for text in texts:
            held += text if begun else text.lstrip()
            if visible := held.rstrip():
                progress.say(visible, new_paragraph=not begun)
                begun, held = True, held[len(visible) :]
    progress.end_paragraph()
    progress.replies.append(reply.message)
    return reply


def _is_repeating(progress: Progress) -> bool:
    """Every call of the last turn was made twice before, with the same outcome."""
    latest = progress.latest_calls
    earlier = [call.step for call in progress.calls.values()][: -len(latest)]
    return bool(latest) and all(earlier.count(call.step) >= 2 for call in latest)


def _ends_directly(progress: Progress) -> bool:
    """As in `create_agent`, every call of the turn must be direct. A failed one goes back."""
    return bool(progress.latest_calls) and all(
        "result" in call.step and progress.tools[call.step["tool"]].tool.return_direct
        for call in progress.latest_calls
    )


def _answer_with(calls: list[Call], progress: Progress, *, verbatim: bool = False) -> None:
    for call in calls:
        text = call.refusal if call.step.get("held") else call.outcome
        progress.say(progress.masker.restore(text or ""), new_paragraph=True, verbatim=verbatim)
        progress.end_paragraph()


def _check_answer(reply: Reply, progress: Progress) -> None:
    if reply.cut_off:
        progress.warn(
            Notice(
                "assistant.cut_off",
                "The model's reply was cut off at its token limit; no call in it was run.",
            )
        )
    if reply.text.strip():
        return
    if not progress.calls:
        fault = (
            Notice("assistant.reply_cut_off", "was cut off at its token limit")
            if reply.cut_off
            else Notice("assistant.reply_empty", "was empty")
        )
        raise UnusableOutputError(
            Notice(
                "assistant.unusable_reply",
                "The model's reply {fault}. Try again, or ask for less.",
                fault=fault,
            )
        )
    progress.warn(
        Notice(
            "assistant.no_answer",
            "The model wrote no answer, so the tools' last results stand in for one.",
        )
    )
    _answer_with(progress.latest_calls, progress)
