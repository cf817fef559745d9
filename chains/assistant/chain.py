"""The assistant: LangChain's agent loop, with a budget and a typed, streamed result."""

import asyncio
import json
from collections.abc import AsyncGenerator, Iterable
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.utils import AddableDict
from langchain_core.tools import BaseTool

from chains.assistant.holding import Outbox
from chains.assistant.options import AssistantLimits
from chains.assistant.plugins import check_tools
from chains.assistant.progress import Progress
from chains.assistant.prompts import opening
from chains.assistant.schemas import AssistantRequest, AssistantResult
from chains.assistant.tool_runner import create_tool_runner
from chains.assistant.tools.ask_database import masks_personal_data
from chains.models import total_usage, traits_of
from chains.notices import Notice
from chains.runtime.base import Chain
from chains.runtime.lanes import compute
from chains.runtime.trace_filter import forget_callbacks
from chains.text.inert_markdown import InertMarkdown, addresses_in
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
        traits = traits_of(self._model)
        context = traits.context_tokens or ASSUMED_CONTEXT
        masker = Masker(enabled=any(masks_personal_data(each.tool) for each in self._tools))
        masker.reserve(json.dumps([call.arguments for call in request.approved], default=str))
        size = sum(len(turn.content) for turn in request.history)
        outbox = await compute(lambda: Outbox(request, masker), characters=size)
        progress = Progress(
            tools={tool.name: tool for tool in self._tools if tool.permitted()},
            run_tools=request.run_tools,
            is_watched=request.progress,
            config=config,
            max_result_characters=min(self._limits.max_result_characters, context // 4),
            masker=masker,
            outbox=outbox,
            markdown=InertMarkdown(addresses_in(request.question)),
            approved=request.approved,
        )
        messages, shortened = await compute(
            lambda: opening(request, traits, progress.tools, room=context // 2), characters=size
        )
        if shortened:
            progress.warn(
                Notice(
                    "assistant.history_cut",
                    "The oldest turns of the history were left out to fit the model.",
                )
            )

        # The loop has a task of its own, because it outlives each chunk that is awaited.
        loop = asyncio.create_task(self._loop(messages, progress))
        loop.add_done_callback(lambda _: progress.chunks.put_nowait(None))
        try:
            while chunk := await progress.chunks.get():
                yield AddableDict(chunk)
            loop.result()
        finally:
            loop.cancel()
        usage = total_usage(progress.replies + progress.nested_replies)
        yield AddableDict(answer="", steps=[], warnings=[], usage=usage, private=outbox.is_private)

    async def _loop(self, messages: list[AnyMessage], progress: Progress) -> None:
        if "_agent" not in vars(self):
            await asyncio.to_thread(getattr, self, "_agent")
        # Event streams then show the model and the tools, without the graph's own nodes.
        forget_callbacks()
        await self._agent.ainvoke({"messages": messages}, context=progress)
        # Read last: which model serves may be known only once it is loaded.
        progress.warn(*traits_of(self._model).warnings)

    @cached_property
    def _agent(self) -> Runnable[Any, Any]:
        """Made at first use, since importing LangGraph is slow. Tools come with each caller."""
        from langchain.agents import create_agent

        from chains.assistant.model_calls import ModelCalls
        from chains.assistant.tool_calls import ToolCalls

        middleware = [ModelCalls(self._model, self._limits), ToolCalls()]
        return create_agent(self._model, middleware=middleware, context_schema=Progress)


def create_assistant(
    model: BaseChatModel,
    tools: Iterable[BaseTool],
    *,
    limits: AssistantLimits = AssistantLimits(),  # noqa: B008
) -> Chain[AssistantRequest, Any]:
    return Assistant(model, tools, limits)
