"""The SQL agent. The usual question costs two model calls, and its rows arrive after one."""

from asyncio import to_thread
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.utils import AddableDict

from chains.database import Database, Databases
from chains.database.query_run import reply_fields
from chains.database.results import QueryResult
from chains.knowledge.file.format import Knowledge
from chains.knowledge.retrieval.index_cache import IndexCache, OpenDatabase
from chains.knowledge.retrieval.verified import VerifiedQueries
from chains.models import Reply, total_usage
from chains.models.calls.reply import masked
from chains.runtime import tracing
from chains.runtime.base import Chain
from chains.runtime.event_filter import hide_model_text
from chains.runtime.lanes import compute
from chains.sql.answering.answer import Answer
from chains.sql.answering.claims.asking import without_invented_options
from chains.sql.answering.claims.assumed import without_invented_figures
from chains.sql.answering.notes import notes_on
from chains.sql.prompting.history import Exchange, recent_exchanges, topic_of
from chains.sql.prompting.model_styles import style_for
from chains.sql.querying.execution import (
    CheckedQuery,
    check,
    execute_verified,
    similar_examples,
)
from chains.sql.querying.loop import QueryLoop
from chains.sql.schemas import SqlAgentOptions, SqlAgentRequest, SqlAgentResult
from chains.sql.tools import tool_definitions


class SqlAgent(Chain[SqlAgentRequest, dict[str, Any]]):
    name = "sql_agent"
    request_type = SqlAgentRequest
    output_type = SqlAgentResult

    def __init__(
        self,
        model: BaseChatModel,
        indexes: IndexCache,
        options: SqlAgentOptions,
        verified: VerifiedQueries | None = None,
    ) -> None:
        self._verified = verified
        self.options = options
        self._style = style_for(model, options, tool_definitions(share_values=options.share_values))
        self.tools = self._style.tools
        self._indexes = indexes

    async def run(
        self, request: SqlAgentRequest, config: RunnableConfig
    ) -> AsyncGenerator[dict[str, Any], None]:
        hide_model_text(config)
        # 1. A verified query runs as it is. For any other question, find what bears on it.
        remark, options, replies, earlier = "", list[str](), list[Reply](), list[Exchange]()
        run_verified = await self._find_verified(request)
        if run_verified and request.progress:
            yield AddableDict(progress=["running"])
        if run_verified and (ran := await run_verified()):
            database = await self._indexes.open(request.database)
            checked = await check(*ran, database, [request.question])
            query: CheckedQuery | None = replace(checked, is_verified=True)
        else:
            with tracing.span("retrieval", attributes={"gen_ai.operation.name": "retrieval"}):
                database, earlier, prompt = await self._retrieve(request)

            # 2. The model explores and tries until a query runs.
            loop = QueryLoop(self._style, database, request, earlier, prompt, config)
            async with aclosing(loop.run()) as chunks:
                async for chunk in chunks:
                    yield chunk
            query, remark, options, replies = loop.query, loop.remark, loop.options, loop.replies
            if options:
                read = "\n".join(each.text for each in loop.messages if each.type != "ai")
                options = await to_thread(without_invented_options, options, read)
            if query and query.assumptions:
                asked = [request.question, *(each.question for each in earlier)]
                sources = [query.sql, *asked, database.schema.knowledge.notes]
                assumed = await to_thread(without_invented_figures, query.assumptions, *sources)
                query = replace(query, assumptions=assumed)

        # 3. The rows go out at once with their warnings, and never through the model.
        runs = [query.as_run(database, request.question)] if query else []
        warnings = [*self._style.traits.warnings_on(request.question, query.sql if query else "")]
        warnings += database.warnings
        warnings += (warning for run in runs for warning in run["warnings"])
        yield AddableDict(reply_fields(runs), warnings=warnings)

        # 4. The answer: one small call, with no tools and no schema. Each sentence is checked.
        # The notes come in every mode, since the assistant writes its own answer from the rows.
        if query and self._style.may_see_rows:
            notes = await to_thread(notes_on, runs[-1], query.tree, database.schema)
            if notes:
                runs[-1]["notes"] = notes
        answer = Answer(self._style, request.question, earlier, database, config)
        if query is None or request.mode == "answer":
            async with aclosing(
                answer.of_run(runs[-1], query.tree, is_limited=query.result.is_limited)
                if query
                else answer.of_remark(remark, options, prompt)
            ) as chunks:
                async for chunk in chunks:
                    yield chunk
        usage = total_usage([*replies, *answer.replies])
        last = {"options": options, "queries": runs, "warnings": answer.warnings, "usage": usage}
        yield AddableDict(answer="", claims=[], steps=[], **last)

    async def afirst_prompt(self, input: Any) -> list[BaseMessage]:
        """The messages that the first model call would be sent. No model is called."""
        database, _, prompt = await self._retrieve(self._admit(input))
        return masked(prompt, database.masker)

    async def _retrieve(
        self, request: SqlAgentRequest
    ) -> tuple[OpenDatabase, list[Exchange], list[BaseMessage]]:
        """The context and the first prompt, without the model."""
        earlier = list[Exchange]()
        if request.history:
            size = sum(len(turn.content) for turn in request.history)
            recall = partial(recent_exchanges, request.history, self.options)
            earlier = await compute(recall, characters=size)
        topic = topic_of(request.question, earlier)
        database = await self._indexes.open(request.database, topic)
        if self._verified and (index := await self._verified.of(database.view.name)):
            similar = await similar_examples(request.question, database.view, index)
            database = database._replace(verified=similar)
        if earlier and self.options.mask_personal_data:
            earlier = await to_thread(lambda: [each.masked(database.masker) for each in earlier])
        prompt = await to_thread(self._style.first_prompt, request.question, earlier, database)
        return database, earlier, prompt

    async def _find_verified(
        self, request: SqlAgentRequest
    ) -> Callable[[], Awaitable[tuple[str, QueryResult] | None]] | None:
        """After earlier turns, the same words may mean something else."""
        if self._verified is None or request.history:
            return None
        view = self._indexes.databases.get(request.database).view()
        if (known := (await self._verified.of(view.name)).same(request.question)) is None:
            return None
        return partial(execute_verified, known, view, self._verified, fetch=request.mode != "sql")


def create_sql_agent(
    model: BaseChatModel,
    databases: Database | Databases,
    *,
    options: SqlAgentOptions = SqlAgentOptions(),  # noqa: B008
    knowledge: Mapping[str, Knowledge] | None = None,
    verified: VerifiedQueries | None = None,
) -> SqlAgent:
    """`knowledge` is keyed by database name."""
    return SqlAgent(model, IndexCache(databases, options, knowledge), options, verified)
