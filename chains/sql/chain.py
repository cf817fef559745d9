"""The SQL agent. The usual question costs two model calls, and its rows arrive after one."""

from asyncio import to_thread
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.utils import AddableDict

from chains.database import Database, Databases
from chains.knowledge.file.format import Knowledge
from chains.knowledge.retrieval.index_cache import IndexCache, OpenDatabase
from chains.knowledge.retrieval.verified import VerifiedQueries
from chains.models import total_usage
from chains.models.calls.masking import masked
from chains.runtime import tracing
from chains.runtime.base import Chain
from chains.runtime.lanes import compute
from chains.runtime.schemas import Step
from chains.sql.answering.answer import Answer
from chains.sql.prompting.history import Exchange, recent_exchanges, topic_of
from chains.sql.prompting.model_styles import style_for
from chains.sql.querying.loop import Ending, QueryLoop
from chains.sql.querying.verified import run_verified, similar_examples
from chains.sql.schemas import SqlAgentOptions, SqlAgentRequest, SqlAgentResult, Stage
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
        # 1 and 2. A verified query runs as it is. Otherwise the model writes one.
        database, earlier, query = None, list[Exchange](), None
        if run_known := await self._find_verified(request):
            if request.progress:
                yield AddableDict(progress=["running"])
            query = await run_known()
        if query is None:
            with tracing.span("retrieval", attributes={"gen_ai.operation.name": "retrieval"}):
                database, earlier, prompt = await self._retrieve(request)
            finding = self._find_query(request, database, earlier, prompt, config)
            async with aclosing(finding) as events:
                async for event in events:
                    if isinstance(event, Ending):
                        query = event
                    elif not isinstance(event, str):
                        yield AddableDict(steps=[event])
                    elif request.progress:
                        yield AddableDict(progress=[event])
        query = cast(Ending, query)

        # 3. The rows go out at once, from the database and never through the model.
        result = query.result
        yield AddableDict(
            sql=query.sql,
            columns=result.columns,
            rows=result.rows,
            truncated=result.truncated,
            **({"verified": True} if query.is_verified else {}),
        )

        # 4. The answer: one small call, with no tools and no schema.
        database = database or await self._indexes.open(request.database)
        answer = Answer(self._style, request.question, earlier, database, config)
        if query.remark:
            await answer.check_numbers(query.remark, result)
        elif request.mode == "answer":
            async with aclosing(answer.write(query.sql, result, query.tree)) as texts:
                async for text in texts:
                    yield AddableDict(answer=text)
        yield AddableDict(
            answer=query.remark,
            steps=[],
            warnings=[
                *self._style.traits.warnings,
                *database.warnings,
                *query.warnings,
                *answer.warnings,
            ],
            usage=total_usage([*query.replies, *answer.replies]),
        )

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
    ) -> Callable[[], Awaitable[Ending | None]] | None:
        """After earlier turns, the same words may mean something else."""
        if self._verified is None or request.history:
            return None
        view = self._indexes.databases.get(request.database).view()
        if (known := (await self._verified.of(view.name)).same(request.question)) is None:
            return None
        return partial(run_verified, known, view, self._verified, fetch=request.mode != "sql")

    async def _find_query(
        self,
        request: SqlAgentRequest,
        database: OpenDatabase,
        earlier: list[Exchange],
        prompt: list[BaseMessage],
        config: RunnableConfig,
    ) -> AsyncGenerator[Stage | Step | Ending, None]:
        """The model explores and tries until a query runs."""
        asked = request.question, earlier, database
        questions = [request.question, *(each.question for each in reversed(earlier))]
        loop = QueryLoop(self._style, database, questions, config, fetch=request.mode != "sql")
        async with aclosing(loop.run(prompt, lambda: self._style.second_prompt(*asked))) as events:
            async for event in events:
                yield event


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
