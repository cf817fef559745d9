"""The steps of learning: read the queries, profile the tables, draft, and merge into the file."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from langchain_core.language_models import BaseChatModel

from chains.database.view import View
from chains.errors import AskServeError
from chains.knowledge.file.format import Knowledge
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.drafted_file import DraftedFile, read_existing
from chains.knowledge.learning.drafts import Draft, Privacy
from chains.knowledge.learning.examples import Examples
from chains.knowledge.learning.filters import draft_filters
from chains.knowledge.learning.history import History
from chains.knowledge.learning.joins import draft_joins
from chains.knowledge.learning.model_drafts import MAX_NOTES, MAX_QUESTIONS, ModelDrafts
from chains.knowledge.learning.notes import draft_notes
from chains.knowledge.learning.query_files import read_queries
from chains.knowledge.learning.row_reader import RowReader
from chains.knowledge.retrieval.indexed_schema import IndexedSchema

Progress = Callable[[str, int, int], None]  # a step, how much of it is done, and how much there is


@dataclass(frozen=True, kw_only=True)
class LearningOptions:
    query_files: Sequence[Path] = ()
    seconds: float = 300
    """For reading rows. A table that has been begun is finished."""

    share_values: bool = True
    database_names: Collection[str] = ()
    """What a file of queries may call the database."""


@dataclass(frozen=True)
class LearningResult:
    """`file` is not yet saved."""

    file: DraftedFile
    tables: int
    profiled: int
    ran_out_of_time: bool
    views: int
    queries: int
    skipped: Counter[str]
    examples_left_out: Counter[str]
    without_question: int
    model_fault: str


async def learn(
    view: View,
    file: Path,
    options: LearningOptions,
    model: BaseChatModel | None = None,
    progress: Progress = lambda *_: None,
) -> LearningResult:
    # A fault in a file should not wait for the profile.
    await asyncio.to_thread(read_existing, file)
    past = []
    for each in options.query_files:
        past += await asyncio.to_thread(read_queries, each, view.dialect)

    catalog = await view.catalog()
    schema = await asyncio.to_thread(IndexedSchema, view.dialect, catalog.tables, Knowledge())
    history = History(view, schema)
    await history.read_views()
    await history.read_queries(past, options.database_names, partial(progress, "Queries"))

    reader = RowReader(view, schema, options.seconds)
    queried = {name for seen in history.queries for name in seen.usage.tables}
    findings = await reader.profile(queried, partial(progress, "Tables"))
    schema = await asyncio.to_thread(schema.with_findings, findings)

    privacy = Privacy(schema, view.withheld_names(), share_values=options.share_values)
    examples = Examples(view, history, privacy)
    current = await asyncio.to_thread(DraftedFile, file, schema)
    drafts = await asyncio.to_thread(list, draft_notes(schema, history, privacy))
    drafts += [d async for d in draft_filters(schema, history, reader, privacy)]
    drafts += [d async for d in draft_joins(schema, history, reader, current.knowledge.joins)]
    drafts += [d async for d in examples.with_questions()]
    fault = ""
    if model:
        queries = await examples.without_questions(MAX_QUESTIONS)
        writer = ModelDrafts(model, schema, privacy)
        fault = await _ask_model(writer, current, queries, _bare_tables(schema), drafts, progress)

    # Read again, as it may have been edited meanwhile.
    drafted = await asyncio.to_thread(DraftedFile, file, schema)
    await asyncio.to_thread(drafted.add, drafts)
    return LearningResult(
        drafted,
        tables=len(reader.tables),
        profiled=len(reader.profiles),
        ran_out_of_time=reader.ran_out,
        views=len(history.views),
        queries=sum(seen.times for seen in history.queries),
        skipped=+history.skipped,
        examples_left_out=+examples.left_out,
        without_question=sum(not seen.question for seen in history.queries),
        model_fault=fault,
    )


def _bare_tables(schema: KnownSchema) -> list[str]:
    """The most joined of those that nothing describes."""
    tables = (t for t in schema.joins.most_joined() if not (t.comment or t.is_view))
    return [t.qualified_name for t in tables if not schema.clutter.remark(t)][:MAX_NOTES]


async def _ask_model(
    writer: ModelDrafts,
    file: DraftedFile,
    queries: Sequence[str],
    tables: Sequence[str],
    drafts: list[Draft],
    progress: Progress,
) -> str:
    """Adds to `drafts`. Returns why the model stopped, if it did: the rest is still of use."""
    calls = [
        *(
            partial(writer.question_for, sql)
            for sql in queries
            if file.lacks(Draft("example", "", fields={"sql": sql}))
        ),
        *(partial(writer.note_on, t) for t in tables if file.lacks(Draft("table note", "", t))),
    ]
    for done, call in enumerate(calls, start=1):
        try:
            drafts += filter(None, [await call()])
        except AskServeError as error:
            return str(error)
        progress("Model calls", done, len(calls))
    return ""
