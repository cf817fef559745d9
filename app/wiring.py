"""From settings to the model, the databases and the chains. Each is built when first used."""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

from langchain_core.callbacks import BaseCallbackHandler, Callbacks
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from app import registry
from app.chain_options import (
    choose_databases,
    choose_fallback,
    choose_mcp_servers,
    choose_model,
    choose_tool_options,
)
from app.records.activity import count_tokens
from app.records.auditing import Auditor
from app.records.library import Library
from app.records.maintenance import Maintenance, Pruning
from app.records.recorded_chain import RecordedChain
from app.records.translations import StoredGlossaries, StoredMemory
from app.records.uploads.lifecycle import Uploads
from app.settings import DatabaseSettings, Settings
from app.settings.values import A_DATABASE, names_nothing
from app.store.connection import SECONDS, Store
from app.store.isolation import check_isolated
from app.telemetry import metrics, traces
from app.telemetry.logs import audit
from chains import assistant, sql
from chains.caller import UNCONFINED, acting_as, named_caller, requiring_caller
from chains.database import Database, Databases, QueryEvent, QueryLimits
from chains.database.files import Files
from chains.errors import AskServeError, ConfigurationError
from chains.models import CallEvent, CallGate, create_model
from chains.models.calls.base_model import ManagedModel
from chains.notices import Notice
from chains.runtime.base import Chain

PING_TIMEOUT = 3
# Each connection is a process, and an upload has one user.
UPLOAD_POOL_SIZE = 3
logger = logging.getLogger("askserve")


class Services:
    """All that it builds refuses work that has no caller: see `chains.caller.acting_as`.

    `report` is told what a person at the terminal should know, such as of a download.
    """

    def __init__(self, settings: Settings, report: Callable[[str], None] = logger.warning) -> None:
        self.settings: Settings = settings
        self._report = report
        self.maintenance = Maintenance()
        self._chains: dict[str, Chain[Any, Any]] = {}

    @cached_property
    def model(self) -> BaseChatModel:
        settings = self.settings
        options = choose_model(settings)
        model = create_model(
            options,
            fallback=choose_fallback(settings, options),
            gate=CallGate(
                settings.max_model_calls,
                settings.max_waiting_calls,
                max_wait=options.timeout,
            ),
            report=self._report,
            on_call=self._record_call,
        )
        managed = cast(ManagedModel, model)
        if managed.fallback:
            requiring_caller(managed.fallback)
        return requiring_caller(managed)

    @cached_property
    def databases(self) -> Databases:
        databases = (
            Database(
                entry.url.get_secret_value(),
                name=name,
                limits=self._query_limits,
                tables=entry.tables,
                exclude_tables=entry.exclude_tables,
                hidden_columns=entry.hidden_columns,
                allowed_views=entry.allowed_views,
                extra_functions=entry.functions,
                schemas=entry.schemas,
                reading=entry.reading,
                timezone=entry.timezone or self.settings.timezone,
                on_query=self._record_query,
                before_query=self.auditor.before_query,
            )
            for name, entry in self._database_entries.items()
        )
        guarded = map(requiring_caller, databases)
        return requiring_caller(Databases(guarded, self.auditor.refused, self.uploads.database))

    @cached_property
    def uploads(self) -> Uploads:
        def open_database(files: Files) -> Database:
            database = Database(
                files,
                name=files.title,
                limits=replace(self._query_limits, pool_size=UPLOAD_POOL_SIZE),
                timezone=self.settings.timezone,
                on_query=self._record_query,
                before_query=self.auditor.before_query,
            )
            return requiring_caller(database)

        uploads = Uploads(self.store, self.settings, open_database)
        self.maintenance.jobs.append(uploads.maintain)
        return uploads

    @cached_property
    def store(self) -> Store:
        store = Store(self.settings.store_url.get_secret_value(), self.settings.quota_bytes)
        check_isolated(store, self._database_entries)
        self.maintenance.jobs += [store.tidy, Pruning(store, self.settings)]
        self.maintenance.last_jobs.append(store.close)
        return store

    @cached_property
    def auditor(self) -> Auditor:
        auditor = Auditor(
            self.store,
            self.maintenance.start,
            is_required=self.settings.audit_required,
            quota_bytes=self.settings.quota_bytes,
        )
        self.maintenance.jobs.append(auditor.writer.deliver)
        # Before the store closes.
        self.maintenance.last_jobs.insert(0, partial(auditor.writer.close, SECONDS))
        return auditor

    @cached_property
    def library(self) -> Library:
        library = Library(self.store, self._database_entries, self.maintenance.start)
        # First, since a process's first questions wait for it.
        self.maintenance.jobs.insert(0, library.refresh)
        return library

    @cached_property
    def knowledge(self) -> dict[str, sql.Knowledge]:
        entries = self._database_entries.items()
        return sql.KnowledgeFiles(
            {name: each.knowledge for name, each in entries if each.knowledge}
        )

    @cached_property
    def sql_options(self) -> sql.SqlAgentOptions:
        return sql.SqlAgentOptions(
            **self._given("schema_budget", "share_values", "mask_personal_data")
        )

    @cached_property
    def translation_memory(self) -> StoredMemory:
        model = [self.settings.base_url, self.settings.fallback_model]
        return StoredMemory(lambda: self.store, model, self.maintenance.start)

    @cached_property
    def glossaries(self) -> StoredGlossaries:
        return StoredGlossaries(lambda: self.store)

    def chain(self, entry: registry.Entry) -> Chain[Any, Any]:
        if entry.name not in self._chains:
            chain = requiring_caller(entry.build(self))
            if entry.saved_in == entry.name:
                # A chain that gives rows keeps them from its own model.
                keeps = not (entry.gives_rows or self.sql_options.share_values)
                chain = RecordedChain(
                    chain, entry.name, self.store, self.auditor, self.databases, keeps_values=keeps
                )
            self._chains[entry.name] = requiring_caller(chain)
        return self._chains[entry.name]

    @property
    def sql_agent(self) -> Chain[Any, Any]:
        return self.chain(registry.SQL_AGENT)

    @property
    def sql_runner(self) -> sql.SqlRunner:
        return cast(sql.SqlRunner, self.chain(registry.SQL))

    @cached_property
    def tools(self) -> list[BaseTool]:
        """What the assistant may call."""
        settings = self.settings
        if settings.tools:
            # The `askserve` script, unlike `python -m`, does not look in the working folder.
            sys.path.append(str(Path.cwd()))
        own = assistant.load_tools(settings.tools)
        built_in = assistant.create_tools(
            choose_tool_options(settings),
            sql_agent=self.sql_agent,
            translator=self.chain(registry.TRANSLATE),
        )
        remote = assistant.load_mcp_tools(choose_mcp_servers(settings), report=self._report)
        return [*_with_rights(built_in), *map(_needing_caller, [*own, *remote])]

    @cached_property
    def tool_runners(self) -> list[assistant.ToolRunner]:
        """What is served at /tools/NAME and /mcp: the assistant's tools and the SQL agent's."""
        sql_tools = sql.create_sql_tools(
            self.databases, options=self.sql_options, knowledge=self.knowledge
        )
        return [
            requiring_caller(assistant.create_tool_runner(tool, timeout=self.settings.tool_timeout))
            for tool in assistant.check_tools([*self.tools, *_with_rights(sql_tools)])
        ]

    async def read_files(self) -> None:
        """Reads the files that are databases. Faults are ignored."""
        with acting_as(UNCONFINED):
            for files in filter(None, (each.files for each in self.databases)):
                with suppress(AskServeError):
                    await files.refresh()

    async def database_faults(self) -> dict[str, str]:
        """Why each database that does not answer fails, by its name."""
        faults = {}

        async def check(database: Database) -> None:
            try:
                await asyncio.wait_for(database.ping(), PING_TIMEOUT)
            except AskServeError as error:
                faults[database.name] = str(error)
            except TimeoutError:
                faults[database.name] = Notice(
                    "database.no_answer",
                    "Database {name!r} gave no answer in {seconds} s.",
                    name=database.name,
                    seconds=PING_TIMEOUT,
                )

        with acting_as(UNCONFINED):
            await asyncio.gather(*map(check, self.databases))
        return faults

    def close(self) -> None:
        if "databases" in vars(self):
            self.databases.close()
            self.uploads.close()
        if isinstance(model := vars(self).get("model"), ManagedModel):
            model.close()
        self.maintenance.close()
        if "store" in vars(self):
            self.store.close()

    def _record_query(self, query: QueryEvent) -> Awaitable[None] | None:
        audit(query)
        is_configured = query.database in self._database_entries
        unnamed = query if is_configured else replace(query, database="(upload)")
        metrics.count_query(unnamed)
        traces.trace_query(unnamed)
        return self.auditor.after_query(query)

    def _record_call(self, call: CallEvent) -> None:
        metrics.count_model_call(call)
        count_tokens(call)

    @cached_property
    def _query_limits(self) -> QueryLimits:
        return QueryLimits(
            timeout=self.settings.query_timeout,
            **self._given("max_rows", "max_cell_bytes", "max_result_bytes", "pool_size"),
            **self._given("max_export_rows", "max_export_bytes", "export_timeout"),
        )

    @cached_property
    def _database_entries(self) -> dict[str, DatabaseSettings]:
        entries, configured = choose_databases(self.settings), self.settings.databases
        if configured and entries.keys() != configured.keys():
            self._report(
                Notice(
                    "settings.databases_overridden",
                    "The databases in askserve.toml, with their tables and hidden columns, are "
                    "not used: --database, ASKSERVE_DATABASE_URL or MYSQL_* comes first.",
                )
            )
        for name, key in self.settings.keys.items():
            if unknown := set(key.databases or ()) - entries.keys() - configured.keys():
                setting = f"keys.{name}.databases"
                raise ConfigurationError(names_nothing(setting, min(unknown), A_DATABASE, entries))
        return entries

    def _given(self, *names: str) -> dict[str, Any]:
        """The rest keep the defaults of the class that takes them."""
        values = {name: getattr(self.settings, name) for name in names}
        return {name: value for name, value in values.items() if value is not None}


class _CallerCheck(BaseCallbackHandler):
    raise_error = run_inline = True

    def on_tool_start(self, *args: Any, **kwargs: Any) -> None:
        named_caller()


def _needing_caller(tool: BaseTool) -> BaseTool:
    """A copy, since a user's program may also call the tool itself."""
    own = tool.callbacks or []
    callbacks: Callbacks
    if isinstance(own, list):
        callbacks = [_CallerCheck(), *own]
    else:
        callbacks = own.copy()
        callbacks.add_handler(_CallerCheck(), inherit=False)
    return tool.model_copy(update={"callbacks": callbacks})


def _with_rights(tools: list[BaseTool]) -> list[BaseTool]:
    """Each needs a caller. One that does what a chain does is permitted by that chain's route."""
    for tool in tools:
        routes = [entry.route for entry in registry.CHAINS if entry.tool == tool.name]
        tool.metadata = {**(tool.metadata or {}), "same_as_routes": routes}
    return list(map(_needing_caller, tools))
