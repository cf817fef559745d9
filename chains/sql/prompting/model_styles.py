"""A model as the agent uses it: bound to its tools once, and prompted to suit its size."""

from asyncio import to_thread
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable

from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.models import traits_of
from chains.sql.prompting import standard
from chains.sql.prompting.guided import mending, prompts
from chains.sql.prompting.history import Exchange
from chains.sql.schemas import SqlAgentOptions

# A model that runs on the CPU takes seconds to read each thousand characters.
_EMBEDDED_BUDGET, _GUIDED_BUDGET = 6_000, 3_000
_GUIDED_BELOW_PARAMETERS = 2_500_000_000
_GUIDED_CALLS, _GUIDED_QUERY_TOKENS, _GUIDED_ANSWER_TOKENS = 2, 160, 100

Tools = Sequence[dict[str, Any]]


class ModelStyle:
    # Whether it is worth a call to tell the model of a doubt about a query that ran.
    takes_second_look = True

    def __init__(self, model: BaseChatModel, options: SqlAgentOptions, tools: Tools) -> None:
        self.traits = traits_of(model)
        self.max_calls = options.max_model_calls
        self.may_see_rows = options.share_values
        self.of_answers: Runnable[LanguageModelInput, Any] = model
        self.of_queries: Runnable[LanguageModelInput, Any] = model
        self.tools = tools if self.traits.tool_calling else []
        if self.tools:
            self.of_queries = model.bind_tools(tools)
        # A token is about three characters, so the schema takes a third of a short context.
        self._budget = min(options.schema_budget, self.traits.context_tokens or 1 << 30)
        if self.traits.needs_examples:
            self._budget = min(self._budget, _EMBEDDED_BUDGET)

    def first_prompt(
        self, question: str, earlier: Sequence[Exchange], database: OpenDatabase
    ) -> list[BaseMessage]:
        return standard.first_prompt(question, earlier, database, self.traits, self._budget)

    def second_prompt(
        self, question: str, earlier: Sequence[Exchange], database: OpenDatabase
    ) -> list[BaseMessage]:
        """A fresh start after a first failure, for a model that learns nothing from an error."""
        return []

    def answer_prompt(self, briefing: standard.Briefing) -> tuple[list[BaseMessage], int]:
        return standard.answer_prompt(briefing)

    async def mended(self, sql: str, schema: IndexedSchema) -> str:
        """What to run in place of a query that failed. A capable model mends its own."""
        return ""


class GuidedStyle(ModelStyle):
    takes_second_look = False

    def __init__(self, model: BaseChatModel, options: SqlAgentOptions, tools: Tools) -> None:
        super().__init__(model, options, [])
        self.max_calls = min(self.max_calls, _GUIDED_CALLS)
        self.of_queries = model.bind(max_tokens=_GUIDED_QUERY_TOKENS, stop=[";"])
        self.of_answers = model.bind(max_tokens=_GUIDED_ANSWER_TOKENS, stop=["\n"])
        self._budget = min(self._budget, _GUIDED_BUDGET)

    def first_prompt(
        self, question: str, earlier: Sequence[Exchange], database: OpenDatabase
    ) -> list[BaseMessage]:
        return prompts.first_prompt(question, earlier, database, self._budget)

    def second_prompt(
        self, question: str, earlier: Sequence[Exchange], database: OpenDatabase
    ) -> list[BaseMessage]:
        wider = prompts.first_prompt(question, earlier, database, self._budget, wide=True)
        return [] if wider == self.first_prompt(question, earlier, database) else wider

    def answer_prompt(self, briefing: standard.Briefing) -> tuple[list[BaseMessage], int]:
        return prompts.answer_prompt(briefing)

    async def mended(self, sql: str, schema: IndexedSchema) -> str:
        return await to_thread(mending.mended, sql, schema)


def style_for(model: BaseChatModel, options: SqlAgentOptions, tools: Tools) -> ModelStyle:
    traits = traits_of(model)
    is_small = traits.parameters is not None and traits.parameters < _GUIDED_BELOW_PARAMETERS
    # The guided prompt's stops would cut a model's thoughts short.
    return (GuidedStyle if is_small and not traits.thinking else ModelStyle)(model, options, tools)
