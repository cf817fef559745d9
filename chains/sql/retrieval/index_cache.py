"""Hands out a database with its schema, which is built once a schema and off the event loop."""

import asyncio
import logging
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from chains.database import Database, Databases
from chains.database.catalog import Catalog
from chains.database.view import View
from chains.errors import AskServeError
from chains.sql.retrieval.indexed_schema import IndexedSchema
from chains.sql.schema.knowledge import Knowledge
from chains.sql.schema.sampling import Sampler
from chains.sql.schemas import SqlAgentOptions

RESAMPLE_SECONDS = 900.0

_NO_KNOWLEDGE = Knowledge()
_logger = logging.getLogger(__name__)


class OpenDatabase(NamedTuple):
    view: View
    schema: IndexedSchema
    share_values: bool


class IndexCache:
    def __init__(
        self,
        databases: Database | Databases,
        options: SqlAgentOptions,
        knowledge: Mapping[str, Knowledge] | None,
    ) -> None:
        self._databases = as_databases(databases)
        self._options = options
        self._knowledge = dict(knowledge or {})

    async def open(self, name: str) -> OpenDatabase:
        view = self._databases.get(name).view()
        catalog = await view.catalog()
        knowledge = self._knowledge.get(view.name, _NO_KNOWLEDGE)
        share_values = self._options.share_values
        with _lock:
            surveys = _surveys.setdefault(view, {})
            key = id(knowledge), share_values
            survey = surveys.get(key)
            if survey is None or survey.catalog is not catalog:
                if survey:
                    survey.abandoned.set()
                survey = surveys[key] = _Survey(catalog, knowledge, share_values)
            survey.start_if_due(view)
        return OpenDatabase(view, await survey.schema(self._options.sampling_wait), share_values)


def as_databases(databases: Database | Databases) -> Databases:
    return databases if isinstance(databases, Databases) else Databases([databases])


class _Survey:
    """Works on a thread of its own, so it outlives the request and the loop that started it."""

    def __init__(self, catalog: Catalog, knowledge: Knowledge, share_values: bool) -> None:
        self.catalog = catalog
        self.abandoned = threading.Event()
        self._knowledge = knowledge
        self._share_values = share_values
        self._first_started = time.monotonic()
        self._due = self._first_started
        self._mapped: Future[IndexedSchema] = Future()
        self._sampled: Future[None] = Future()
        self._with_values: IndexedSchema | None = None
        # A running future ignores the cancellation of one of its waiters.
        self._mapped.set_running_or_notify_cancel()
        self._sampled.set_running_or_notify_cancel()

    def start_if_due(self, view: View) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + RESAMPLE_SECONDS
            threading.Thread(
                target=self._work, args=(view,), name="askserve-survey", daemon=True
            ).start()

    async def schema(self, patience: float) -> IndexedSchema:
        if not self._mapped.done():
            await asyncio.wrap_future(self._mapped)
        seconds_left = self._first_started + patience - time.monotonic()
        if not self._sampled.done() and seconds_left > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.wrap_future(self._sampled), seconds_left)
        return self._with_values or self._mapped.result()

    def _work(self, view: View) -> None:
        try:
            if not self._mapped.done():
                self._mapped.set_result(
                    IndexedSchema(view.dialect, self.catalog.tables, self._knowledge)
                )
            if self._share_values:
                asyncio.run(self._sample(Sampler(view, self.abandoned)))
        except Exception as error:
            if not self._mapped.done():
                self._mapped.set_exception(error)
            # Samples are a help, not a need. A failure is usual when the process is ending.
            _logger.info("Sampling %s stopped.", view.name, exc_info=True)
            if isinstance(error, AskServeError):
                self._due = time.monotonic() + RESAMPLE_SECONDS / 30
        finally:
            if not self._sampled.done():
                self._sampled.set_result(None)

    async def _sample(self, sampler: Sampler) -> None:
        schema = self._mapped.result()
        await sampler.read_first_rows(self.catalog.tables)
        if self._with_values is None:
            self._with_values = schema.with_values(sampler.samples, sampler.names)
        await sampler.read_names()
        self._with_values = schema.with_values(sampler.samples, sampler.names)


# The agent and the tools share surveys.
_surveys: WeakKeyDictionary[View, dict[tuple[int, bool], _Survey]] = WeakKeyDictionary()
_lock = threading.Lock()
