"""Middleware for one tool call: whatever happens becomes a step, and a result for the model."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.runnables.config import merge_configs

from chains.assistant.holding import TOLD_TO_THE_MODEL
from chains.assistant.progress import Call, NestedReplies, Progress
from chains.assistant.reach import is_outside, is_private
from chains.assistant.tool_runner import as_text
from chains.assistant.tools import ask_database
from chains.assistant.tools.common import cut
from chains.errors import AskServeError
from chains.notices import Notice
from chains.runtime.lanes import tabular
from chains.text.inert_markdown import addresses_in
from chains.text.personal_data import map_texts

MAX_ERROR_CHARACTERS = 4000


class ToolCalls(AgentMiddleware[AgentState[Any], Progress]):
    async def awrap_tool_call(self, request: ToolCallRequest, handler: Any) -> ToolMessage:
        progress: Progress = request.runtime.context  # type: ignore[assignment]
        call_id = str(request.tool_call["id"])
        call = progress.calls[call_id]
        progress.report(call)
        if call.step.get("held"):
            outcome = TOLD_TO_THE_MODEL
        else:
            outcome = (
                _fail(call, call.refusal) if call.refusal else await _run(call, progress, call_id)
            )
        progress.finish(call, outcome)
        return ToolMessage(
            outcome or "(empty)",
            name=call.step["tool"],
            tool_call_id=call_id,
            status="error" if "error" in call.step else "success",
        )


async def _run(call: Call, progress: Progress, call_id: str) -> str:
    runner = progress.tools[call.step["tool"]]
    is_database = ask_database.is_ask_database(runner.tool)
    config = merge_configs(progress.config, {"callbacks": [NestedReplies(progress.nested_replies)]})
    # Before the call, since an error may quote data too.
    progress.outbox.note_call(runner)
    try:
        if (runner.tool.metadata or {}).get("shows_arguments_to_model"):
            arguments = map_texts(call.step["arguments"], progress.masker.mask)
            result = progress.masker.restore(await runner.call(arguments, config, call_id))
        else:
            result = await runner.call(call.step["arguments"], config, call_id)
    except AskServeError as error:
        told = ask_database.error_for_model(runner.tool, error) if is_database else ""
        return _fail(call, str(error), told)

    seen = result
    if is_database:
        progress.warn(*result["warnings"])
        seen = await tabular.run(
            lambda: ask_database.result_for_model(runner.tool, result, progress.masker)
        )
    text, limit = await as_text(seen), progress.max_result_characters
    if len(text) > limit:
        progress.warn(
            Notice(
                "assistant.result_cut",
                "A result of {tool} was cut to {limit} characters for the model.",
                tool=runner.name,
                limit=limit,
            )
        )
    # A model can make a query or a computation return any address that it likes.
    if is_outside(runner.tool) or (is_private(runner.tool) and not is_database):
        given = await as_text(call.step["arguments"])
        progress.markdown.known |= addresses_in(text[:limit]) - addresses_in(given[:limit])
    # Rows have caps of their own, and reach the caller whole.
    call.step["result"] = result if is_database or len(text) <= limit else cut(text, limit)
    return cut(text, limit)


def _fail(call: Call, error: str, told: str = "") -> str:
    call.step["error"] = cut(error, MAX_ERROR_CHARACTERS)
    return f"Error: {told or call.step['error']}"
