"""A model as the agent uses it: bound to its tools once, and prompted to suit its size."""

from asyncio import to_thread
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable

from chains.database.results import QueryResult
from chains.models import traits_of
from chains.sql import context, guided, small_models
from chains.sql.atlas import Atlas
from chains.sql.history import Exchange
from chains.sql.schemas import SqlAgentOptions
from chains.sql.tools import tool_definitions

# A model that runs on the CPU takes seconds to read each thousand characters.
_EMBEDDED_BUDGET = 6_000


class Writer:
    def __init__(self, model: BaseChatModel, options: SqlAgentOptions) -> None:
        self.traits = traits_of(model)
        self.max_calls = options.max_model_calls
        self.may_see_rows = options.share_values
        self.of_answers: Runnable[LanguageModelInput, Any] = model
        self.of_queries: Runnable[LanguageModelInput, Any] = model
        if self.traits.tool_calling:
            self.of_queries = model.bind_tools(tool_definitions(share_values=options.share_values))
        # A token is about three characters, so the schema takes a third of a short context.
        self._budget = min(options.schema_budget, self.traits.context_tokens or 1 << 30)
        if self.traits.needs_examples:
            self._budget = min(self._budget, _EMBEDDED_BUDGET)

    def first_prompt(
        self, question: str, earlier: Sequence[Exchange], atlas: Atlas
    ) -> list[BaseMessage]:
        return context.first_prompt(question, earlier, atlas, self.traits, self._budget)

    def second_prompt(
        self, question: str, earlier: Sequence[Exchange], atlas: Atlas
    ) -> list[BaseMessage]:
        """A fresh start after a first failure, for a model that learns nothing from an error."""
        return []

    def answer_prompt(
        self, questions: Sequence[str], sql: str, result: QueryResult
    ) -> tuple[list[BaseMessage], int]:
        return context.answer_prompt(questions, sql, result)

    async def mended(self, sql: str, atlas: Atlas) -> str:
        """What to run in place of a query that failed. A capable model mends its own."""
        return ""


class SmallWriter(Writer):
    def __init__(self, model: BaseChatModel, options: SqlAgentOptions) -> None:
        super().__init__(model, options)
        self.max_calls = min(self.max_calls, small_models.MAX_CALLS)
        self.of_queries = model.bind(max_tokens=small_models.QUERY_TOKENS, stop=[";"])
        self.of_answers = model.bind(max_tokens=small_models.ANSWER_TOKENS, stop=["\n"])

    def first_prompt(
        self, question: str, earlier: Sequence[Exchange], atlas: Atlas
    ) -> list[BaseMessage]:
        return small_models.first_prompt(question, earlier, atlas)

    def answer_prompt(
        self, questions: Sequence[str], sql: str, result: QueryResult
    ) -> tuple[list[BaseMessage], int]:
        return small_models.answer_prompt(questions[-1], result), 0


class GuidedWriter(Writer):
    def __init__(self, model: BaseChatModel, options: SqlAgentOptions) -> None:
        super().__init__(model, options)
        self.max_calls = min(self.max_calls, guided.MAX_CALLS)
        self.of_queries = model.bind(max_tokens=guided.QUERY_TOKENS, stop=[";"])
        self.of_answers = model.bind(max_tokens=guided.ANSWER_TOKENS, stop=["\n"])
        self._budget = min(self._budget, guided.SCHEMA_BYTES)

    def first_prompt(
        self, question: str, earlier: Sequence[Exchange], atlas: Atlas
    ) -> list[BaseMessage]:
        return guided.first_prompt(question, earlier, atlas, self._budget)

    def second_prompt(
        self, question: str, earlier: Sequence[Exchange], atlas: Atlas
    ) -> list[BaseMessage]:
        wider = guided.first_prompt(question, earlier, atlas, self._budget, wide=True)
        return [] if wider == self.first_prompt(question, earlier, atlas) else wider

    def answer_prompt(
        self, questions: Sequence[str], sql: str, result: QueryResult
    ) -> tuple[list[BaseMessage], int]:
        return guided.answer_prompt(questions[-1], result)

    async def mended(self, sql: str, atlas: Atlas) -> str:
        return await to_thread(guided.mended, sql, atlas)


def writer_for(model: BaseChatModel, options: SqlAgentOptions) -> Writer:
    traits = traits_of(model)
    if traits.too_small:
        return SmallWriter(model, options)
    is_small = traits.parameters is not None and traits.parameters < guided.MAX_PARAMETERS
    # The guided prompt's stops would cut a model's thoughts short.
    return (GuidedWriter if is_small and not traits.thinking else Writer)(model, options)
