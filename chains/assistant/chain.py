"""The assistant: a model with tools, within a budget, and a typed, streamed result."""

import json
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.utils import AddableDict
from langchain_core.tools import BaseTool

from chains.assistant.holding import Outbox
from chains.assistant.loop import AssistantLoop
from chains.assistant.options import AssistantLimits
from chains.assistant.plugins import check_tools
from chains.assistant.prompts import opening
from chains.assistant.reach import masks_personal_data
from chains.assistant.schemas import AssistantRequest, AssistantResult
from chains.assistant.tool_runner import create_tool_runner
from chains.models import total_usage, traits_of
from chains.notices import Notice
from chains.runtime.base import Chain
from chains.runtime.event_filter import hide_model_text
from chains.runtime.lanes import compute
from chains.text.personal_data import Masker

# For a model that does not state its context. A character is at most about one token.
ASSUMED_CONTEXT = 200_000


class Assistant(Chain[AssistantRequest, Any]):
    name = "assistant"
    request_type = AssistantRequest
    output_type = AssistantResult

    def __init__(
        self, model: BaseChatModel, tools: Iterable[BaseTool], limits: AssistantLimits
    ) -> None:
        self._model = model
        self._limits = limits
        self._tools = [
            create_tool_runner(tool, timeout=limits.tool_timeout) for tool in check_tools(tools)
        ]

    async def run(
        self, request: AssistantRequest, config: RunnableConfig
    ) -> AsyncGenerator[AddableDict, None]:
        hide_model_text(config)
        traits = traits_of(self._model)
        context = traits.context_tokens or ASSUMED_CONTEXT
        masker = Masker(enabled=any(masks_personal_data(each.tool) for each in self._tools))
        masker.reserve(json.dumps([call.arguments for call in request.approved], default=str))
        size = sum(len(turn.content) for turn in request.history)
        outbox = await compute(lambda: Outbox(request, masker), characters=size)
        tools = {tool.name: tool for tool in self._tools if tool.permitted()}
        prompt, shortened = await compute(
            lambda: opening(request, traits, tools, room=context // 2), characters=size
        )
        room = max(1, min(self._limits.max_result_characters, context // 4))
        limits = replace(self._limits, max_result_characters=room)
        loop = AssistantLoop(self._model, tools, limits, request, prompt, outbox, config)
        if shortened:
            loop.warn(
                Notice(
                    "assistant.history_cut",
                    "The oldest turns of the history were left out to fit the model.",
                )
            )
        async with aclosing(loop.run()) as chunks:
            async for chunk in chunks:
                yield chunk
        yield AddableDict(
            answer="",
            claims=[],
            assumptions=list(
                dict.fromkeys(each for run in loop.queries for each in run.get("assumptions", ()))
            ),
            steps=[],
            queries=loop.queries,
            warnings=[],
            usage=total_usage([*loop.replies, *loop.nested_replies]),
            private=outbox.is_private,
        )


def create_assistant(
    model: BaseChatModel,
    tools: Iterable[BaseTool],
    *,
    limits: AssistantLimits = AssistantLimits(),  # noqa: B008
) -> Chain[AssistantRequest, Any]:
    return Assistant(model, tools, limits)
