"""Opens a database for a question. Its schema is indexed once, and off the event loop."""

import asyncio
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple
from weakref import WeakKeyDictionary

from chains.database import Database, Databases
from chains.database.catalog import Catalog, Table
from chains.database.view import View
from chains.sql.retrieval.indexed_schema import IndexedSchema
from chains.sql.retrieval.survey import Findings, Survey
from chains.sql.schema.knowledge import Knowledge
from chains.sql.schema.knowledge_files import KnowledgeFiles
from chains.sql.schema.layout import Layout
from chains.sql.schemas import SqlAgentOptions
from chains.text.personal_data import Masker

_TABLES_IN_QUESTION = 8
# Agents with different knowledge may share a database, and a file may be edited many times.
_KEPT_INDEXES = 4
_NO_KNOWLEDGE = Knowledge()


class OpenDatabase(NamedTuple):
    """For one request."""

    view: View
    schema: IndexedSchema
    share_values: bool
    masker: Masker
    warnings: tuple[str, ...]
    indexes: "IndexCache"

    async def with_profiles(self, tables: Iterable[Table]) -> "OpenDatabase":
        """For tables that turn out to be in question."""
        names = [self.schema.entry_for(table).qualified_name for table in tables]
        return self._replace(schema=await self.indexes.profiled(self.view, self.schema, names))


class IndexCache:
    def __init__(
        self,
        databases: Database | Databases,
        options: SqlAgentOptions,
        knowledge: Mapping[str, Knowledge] | None,
    ) -> None:
        self._databases = as_databases(databases)
        self._options = options
        self._knowledge = {} if knowledge is None else knowledge

    async def open(self, name: str, question: str = "") -> OpenDatabase:
        options, view = self._options, self._databases.get(name).view()
        catalog = await view.catalog()
        files = self._knowledge
        warnings = await files.refresh(view.name) if isinstance(files, KnowledgeFiles) else ()
        knowledge = files.get(view.name, _NO_KNOWLEDGE)
        with _lock:
            indexes = _indexes.get(view)
            if indexes is None or indexes.catalog is not catalog:
                indexes = _indexes[view] = _Indexes(catalog, indexes)
        schema = await indexes.schema(view, knowledge)
        names = []
        if question and options.share_values and self._survey(indexes, schema).has_gaps():
            ranking = await asyncio.to_thread(schema.search, question, _TABLES_IN_QUESTION)
            names = [table.qualified_name for table in ranking.tables]
        schema = await self.profiled(view, schema, names)
        masker = Masker(enabled=options.mask_personal_data)
        return OpenDatabase(view, schema, options.share_values, masker, warnings, self)

    async def profiled(
        self, view: View, schema: IndexedSchema, names: Sequence[str]
    ) -> IndexedSchema:
        indexes = _indexes[view]
        if not self._options.share_values or indexes.layout is not schema.layout:
            return schema
        findings = await self._survey(indexes, schema).wait(
            view, names, self._options.sampling_wait
        )
        return await indexes.schema(view, schema.knowledge, findings)

    def _survey(self, indexes: "_Indexes", schema: IndexedSchema) -> Survey:
        return indexes.survey(schema.layout, masks=self._options.mask_personal_data)


def as_databases(databases: Database | Databases) -> Databases:
    return databases if isinstance(databases, Databases) else Databases([databases])


class _Indexes:
    """What has been worked out from one catalog of one view. The agent and the tools share it."""

    def __init__(self, catalog: Catalog, earlier: "_Indexes | None") -> None:
        self.catalog = catalog
        self.layout: Layout | None = None
        self._surveys: dict[bool, Survey] = {}
        self._earlier_surveys: dict[bool, Survey] = earlier._surveys if earlier else {}
        for survey in self._earlier_surveys.values():
            survey.is_abandoned = True
        # For each knowledge: its schema with no profile, and with the latest.
        self._schemas: dict[int, tuple[IndexedSchema, IndexedSchema]] = {}
        self._laying_out = threading.Lock()
        self._building: dict[object, Future[IndexedSchema]] = {}

    def survey(self, layout: Layout, *, masks: bool) -> Survey:
        with _lock:
            if masks not in self._surveys:
                earlier = self._earlier_surveys.pop(masks, None)
                self._surveys[masks] = Survey(layout, earlier, masks=masks)
            return self._surveys[masks]

    async def schema(
        self, view: View, knowledge: Knowledge, findings: Findings | None = None
    ) -> IndexedSchema:
        """Callers who need the same one wait for one build, and hold no thread while they do."""
        key = id(knowledge), findings
        with _lock:
            bare, latest = self._schemas.get(id(knowledge), (None, None))
            if bare and findings is None:
                return bare
            if latest and latest.findings is findings:
                return latest
            if key not in self._building:
                self._building[key] = _builder.submit(self._build, view, knowledge, findings, bare)
            building = self._building[key]
        return await asyncio.shield(asyncio.wrap_future(building))

    def _build(
        self,
        view: View,
        knowledge: Knowledge,
        findings: Findings | None,
        bare: IndexedSchema | None,
    ) -> IndexedSchema:
        try:
            with self._laying_out:
                self.layout = self.layout or Layout(self.catalog.tables)
            bare = bare or IndexedSchema(view.dialect, self.catalog.tables, knowledge, self.layout)
            built = bare.with_findings(findings) if findings else bare
            with _lock:
                self._schemas[id(knowledge)] = bare, built
                if len(self._schemas) > _KEPT_INDEXES:
                    del self._schemas[next(iter(self._schemas))]
            return built
        finally:
            with _lock:
                del self._building[id(knowledge), findings]


_indexes: WeakKeyDictionary[View, _Indexes] = WeakKeyDictionary()
_lock = threading.Lock()
_builder = ThreadPoolExecutor(4, thread_name_prefix="askserve-index")
