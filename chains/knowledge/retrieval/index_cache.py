"""Opens a database for a question. Its schema is indexed once, and off the event loop."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256
from typing import Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from chains.database import Database, Databases
from chains.database.access.titles import units_in
from chains.database.catalog.schema import Catalog, Table
from chains.database.view import View
from chains.knowledge.file.for_roles import for_own_rows, within
from chains.knowledge.file.format import Example, Knowledge, KnowledgeFiles
from chains.knowledge.joins import Layout
from chains.knowledge.options import KnowledgeOptions
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.knowledge.retrieval.survey import Survey
from chains.knowledge.retrieval.table_index import TableIndex
from chains.notices import Notice
from chains.runtime.lanes import tabular
from chains.text.personal_data import Masker

T = TypeVar("T")

# Agents with different knowledge may share a database, and a file may be edited many times.
_KEPT_BUILDS = 4
_builder = ThreadPoolExecutor(4, thread_name_prefix="askserve-index")

_TABLES_IN_QUESTION = 8
_NO_KNOWLEDGE = Knowledge()
_LACKS_RULES = Notice(
    "sql.knowledge_withheld",
    "Some of your team's notes on this database were left out, as they may hold values from rows "
    "that are not yours. Check that the query follows your team's definitions.",
)


class Builds(Generic[T]):
    """Builds a thing once, off the event loop, however many requests and loops need it."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, tuple[object, Future[T]]] = {}
        self._lock = threading.Lock()

    async def get(self, key: Hashable, basis: object, build: Callable[[], T]) -> T:
        """What was built under `key` stands while its `basis` is the same object."""
        with self._lock:
            known, future = self._latest.get(key, (None, None))
            if future is None or known is not basis or (future.done() and future.exception()):
                future = _builder.submit(build)
                self._latest[key] = basis, future
                if len(self._latest) > _KEPT_BUILDS:
                    del self._latest[next(iter(self._latest))]
        return (
            future.result() if future.done() else await asyncio.shield(asyncio.wrap_future(future))
        )


class OpenDatabase(NamedTuple):
    """For one request."""

    view: View
    schema: IndexedSchema
    share_values: bool
    masker: Masker
    warnings: tuple[str, ...]
    survey: Survey | None
    patience: float
    # For similar questions, and fit for this caller to see.
    verified: tuple[Example, ...] = ()

    def examples_for(self, question: str, limit: int) -> list[Example]:
        return [*self.verified, *self.schema.examples_for(question, limit)][:limit]

    async def with_profiles(self, tables: Iterable[Table]) -> "OpenDatabase":
        """For the tables that are in question."""
        if self.survey is None:
            return self
        names = [self.schema.entry_for(table).qualified_name for table in tables]
        findings = await self.survey.wait(self.view, names, self.patience)
        if findings is self.schema.findings:
            return self
        bare = self.schema.bare or self.schema
        with _lock:
            builds = _profiled.setdefault(self.survey, Builds())
        building = builds.get(id(bare), findings, lambda: bare.with_findings(findings))
        return self._replace(schema=await building)


class IndexCache:
    def __init__(
        self,
        databases: Database | Databases,
        options: KnowledgeOptions,
        knowledge: Mapping[str, Knowledge] | None,
    ) -> None:
        self.databases = as_databases(databases)
        self._options = options
        self._knowledge = {} if knowledge is None else knowledge

    async def open(self, name: str, question: str = "") -> OpenDatabase:
        options, view = self._options, self.databases.get(name).view()
        catalog = await view.catalog()
        files = self._knowledge
        warnings: tuple[str, ...]
        warnings = await files.refresh(view.name) if isinstance(files, KnowledgeFiles) else ()
        knowledge = files.get(view.name, _NO_KNOWLEDGE)
        # The comment of a spreadsheet's table is its title, which is made of cells.
        lacks_titles = bool(view.source.files) and not options.share_values
        with _lock:
            if (indexes := _indexes.setdefault(catalog, {}).get(lacks_titles)) is None:
                tables = (
                    replace(each, comment=units_in(each.comment)) if lacks_titles else each
                    for each in catalog.tables
                )
                indexes = _indexes[catalog][lacks_titles] = _Indexes(tuple(tables))
        schema, lacks_rules = await indexes.schema(view, knowledge)
        warnings += (_LACKS_RULES,) * lacks_rules
        names = []
        if question and options.share_values and self._survey(view, schema).has_gaps():
            ranking = await asyncio.to_thread(schema.search, question, _TABLES_IN_QUESTION)
            names = [table.qualified_name for table in ranking.tables]
        masker = Masker(enabled=options.mask_personal_data)
        survey = self._survey(view, schema) if options.share_values else None
        opened = OpenDatabase(
            view, schema, options.share_values, masker, warnings, survey, options.sampling_wait
        )
        return await opened.with_profiles(schema.tables[name] for name in names)

    def _survey(self, view: View, schema: IndexedSchema) -> Survey:
        masks = self._options.mask_personal_data
        with _lock:
            surveys = _surveys.setdefault(view, {})
            earlier = surveys.get(masks)
            if earlier and earlier.fingerprint != view.fingerprint:
                # Its files have been read again, so nothing that is known of their cells holds.
                earlier.is_abandoned, earlier = True, None
            if earlier is None or earlier.layout is not schema.layout:
                if earlier:
                    earlier.is_abandoned = True
                surveys[masks] = Survey(
                    schema.layout, earlier, masks=masks, is_personal=view.has_row_filters
                )
                surveys[masks].fingerprint = view.fingerprint
            return surveys[masks]


def as_databases(databases: Database | Databases) -> Databases:
    return databases if isinstance(databases, Databases) else Databases([databases])


class _OwnSchema(NamedTuple):
    basis: Knowledge
    schema: IndexedSchema
    lacks_rules: bool
    until: float


class _Indexes:
    """What one catalog gives. Each view of a role has its own schema only if there is knowledge."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self._layouts: Builds[Layout] = Builds()
        self._in_scope: Builds[Knowledge] = Builds()
        self._schemas: Builds[IndexedSchema] = Builds()
        self._own: WeakKeyDictionary[View, _OwnSchema] = WeakKeyDictionary()
        # The search index is most of a schema's size.
        self._by_notes: WeakValueDictionary[bytes, TableIndex] = WeakValueDictionary()

    async def schema(self, view: View, whole: Knowledge) -> tuple[IndexedSchema, bool]:
        """With whether it lacks a rule that may bear on the view's rows."""
        layout = await self._layouts.get(0, None, lambda: Layout(self._tables))
        knowledge = await self._in_scope.get(id(whole), whole, lambda: within(whole, view))

        def build() -> IndexedSchema:
            return IndexedSchema(view.dialect, self._tables, knowledge, layout)

        if not view.is_of_role or knowledge == _NO_KNOWLEDGE:
            return await self._schemas.get(id(whole), knowledge, build), False

        def build_own(own: Knowledge) -> IndexedSchema:
            key = sha256(ascii([own.tables, own.joins]).encode()).digest()
            schema = IndexedSchema(view.dialect, self._tables, own, layout, self._by_notes.get(key))
            self._by_notes[key] = schema.index
            return schema

        known = self._own.get(view)
        if known is None or known.basis is not knowledge or known.until <= time.monotonic():
            own, lacks_rules, until = await for_own_rows(knowledge, view)
            schema = known.schema if known and known.schema.knowledge == own else None
            schema = schema or await tabular.run(lambda: build_own(own))
            known = self._own[view] = _OwnSchema(knowledge, schema, lacks_rules, until)
        return known.schema, known.lacks_rules


# The agent and the tools share these.
_indexes: WeakKeyDictionary[Catalog, dict[bool, _Indexes]] = WeakKeyDictionary()
_surveys: WeakKeyDictionary[View, dict[bool, Survey]] = WeakKeyDictionary()
# By survey, and so by view: each holds that view's rows.
_profiled: WeakKeyDictionary[Survey, Builds[IndexedSchema]] = WeakKeyDictionary()
_lock = threading.Lock()
