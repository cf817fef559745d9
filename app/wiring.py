"""From settings to the model, the databases and the chains. Each is built when first used."""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool

from app.chain_options import (
    choose_databases,
    choose_fallback,
    choose_mcp_servers,
    choose_model,
    choose_tool_options,
)
from app.records.activity import count_tokens
from app.records.keeper import Keeper
from app.records.remembering import Remembering
from app.records.translations import StoredGlossaries, StoredMemory
from app.records.uploads.keeping import Uploads
from app.settings import DatabaseSettings, Settings
from app.telemetry import metrics, traces
from app.telemetry.logs import audit
from chains import assistant, sql
from chains.caller import UNCONFINED, acting_as, require_caller
from chains.database import Database, Databases, QueryEvent, QueryLimits
from chains.database.files import Files
from chains.errors import AskServeError, ConfigurationError
from chains.models import CallEvent, CallGate, create_model
from chains.models.calls.base_model import ManagedModel
from chains.notices import Notice
from chains.translation import FileTranslator, create_file_translator, create_translator

PING_TIMEOUT = 3
# Each connection is a process, and an upload has one user.
UPLOAD_POOL_SIZE = 3
logger = logging.getLogger("askserve")


class Services:
    """`report` is told what a person at the terminal should know, such as of a download."""

    def __init__(self, settings: Settings, report: Callable[[str], None] = logger.warning) -> None:
        self.settings = settings
        self._report = report
        self._held: list[object] = []

    @cached_property
    def model(self) -> BaseChatModel:
        settings = self.settings
        options = choose_model(settings)
        return create_model(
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

    @cached_property
    def databases(self) -> Databases:
        auditor = self.keeper.auditor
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
                timezone=entry.timezone or self.settings.timezone,
                on_query=self._record_query,
                before_query=auditor.before_query,
            )
            for name, entry in self._database_entries.items()
        )
        return Databases(databases, auditor.refused, self.uploads.database)

    @cached_property
    def uploads(self) -> Uploads:
        def open_database(files: Files) -> Database:
            return Database(
                files,
                name=files.title,
                limits=replace(self._query_limits, pool_size=UPLOAD_POOL_SIZE),
                timezone=self.settings.timezone,
                on_query=self._record_query,
                before_query=self.keeper.auditor.before_query,
            )

        uploads = Uploads(self.keeper.store, self.settings, open_database)
        self.keeper.chores.append(uploads.look_after)
        return uploads

    @cached_property
    def keeper(self) -> Keeper:
        return Keeper(self.settings, self._database_entries)

    @cached_property
    def knowledge(self) -> dict[str, sql.Knowledge]:
        entries = self._database_entries.items()
        return sql.KnowledgeFiles(
            {name: each.knowledge for name, each in entries if each.knowledge}
        )

    @cached_property
    def sql_options(self) -> sql.SqlAgentOptions:
        return sql.SqlAgentOptions(
            **self._those_set("schema_budget", "share_values", "mask_personal_data")
        )

    @cached_property
    def translator(self) -> Runnable[Any, Any]:
        return create_translator(
            self.model, memory=self.translation_memory, glossaries=self.glossaries
        )

    @cached_property
    def file_translator(self) -> FileTranslator:
        return create_file_translator(
            self.model, memory=self.translation_memory, glossaries=self.glossaries
        )

    @cached_property
    def translation_memory(self) -> StoredMemory:
        settings = self.settings
        return StoredMemory(lambda: self.keeper, [settings.base_url, settings.fallback_model])

    @cached_property
    def glossaries(self) -> StoredGlossaries:
        return StoredGlossaries(lambda: self.keeper)

    @cached_property
    def sql_agent(self) -> Runnable[Any, Any]:
        # The databases come first: a wrong URL should not wait for a model's download.
        databases, knowledge = self.databases, self.knowledge
        agent = sql.create_sql_agent(
            self.model,
            databases,
            options=self.sql_options,
            knowledge=knowledge,
            verified=self.keeper.library,
        )
        return Remembering(agent, "sql-agent", self.keeper, databases)

    @cached_property
    def sql_runner(self) -> Runnable[Any, Any]:
        return sql.create_sql_runner(self.databases)

    @cached_property
    def tools(self) -> list[BaseTool]:
        """What the assistant may call."""
        settings = self.settings
        if settings.tools:
            # The `askserve` script, unlike `python -m`, does not look in the working folder.
            sys.path.append(str(Path.cwd()))
        own = assistant.load_tools(settings.tools)
        built_in = assistant.create_tools(
            choose_tool_options(settings), sql_agent=self.sql_agent, translator=self.translator
        )
        remote = assistant.load_mcp_tools(choose_mcp_servers(settings), report=self._report)
        return [*built_in, *own, *remote]

    @cached_property
    def tool_runners(self) -> list[assistant.ToolRunner]:
        """What is served at /tools/NAME and /mcp: the assistant's tools and the SQL agent's."""
        sql_tools = sql.create_sql_tools(
            self.databases, options=self.sql_options, knowledge=self.knowledge
        )
        return [
            assistant.create_tool_runner(tool, timeout=self.settings.tool_timeout)
            for tool in assistant.check_tools([*self.tools, *sql_tools])
        ]

    @cached_property
    def assistant(self) -> Runnable[Any, Any]:
        limits = assistant.AssistantLimits(tool_timeout=self.settings.tool_timeout)
        chain = assistant.create_assistant(self.model, self.tools, limits=limits)
        keeps = not self.sql_options.share_values
        return Remembering(chain, "assistant", self.keeper, self.databases, keeps_values=keeps)

    async def read_files(self) -> list[str]:
        """Those that are databases, and what was assumed. A fault is for `database_faults`."""
        notes: list[str] = []
        with acting_as(UNCONFINED):
            for files in filter(None, (each.files for each in self.databases)):
                with suppress(AskServeError):
                    await files.refresh()
                    notes += files.every_note()
        return notes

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

    def start_serving(self) -> None:
        """From now on, work that has lost its caller is refused rather than given every right."""
        with acting_as(UNCONFINED):
            self._held = [
                *(self.sql_agent, self.sql_runner, self.translator, self.assistant),
                self.file_translator,
                *(*self.tool_runners, self.databases, *self.databases),
            ]
        require_caller(self._held, required=True)
        self.keeper.start()

    def close(self) -> None:
        require_caller(self._held, required=False)
        if "databases" in vars(self):
            self.databases.close()
            self.uploads.close()
        if isinstance(model := vars(self).get("model"), ManagedModel):
            model.close()
        if "keeper" in vars(self):
            self.keeper.close()

    def _record_query(self, query: QueryEvent) -> Awaitable[None] | None:
        audit(query)
        is_configured = query.database in self._database_entries
        unnamed = query if is_configured else replace(query, database="(upload)")
        metrics.count_query(unnamed)
        traces.trace_query(unnamed)
        return self.keeper.auditor.after_query(query)

    def _record_call(self, call: CallEvent) -> None:
        metrics.count_model_call(call)
        count_tokens(call)

    @cached_property
    def _query_limits(self) -> QueryLimits:
        return QueryLimits(
            timeout=self.settings.query_timeout,
            **self._those_set("max_rows", "max_cell_bytes", "max_result_bytes", "pool_size"),
            **self._those_set("max_export_rows", "max_export_bytes", "export_timeout"),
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
                raise ConfigurationError(
                    Notice(
                        "settings.key_database_unknown",
                        "keys.{key}.databases names {name!r}, which is not a database; there "
                        "are: {known}.",
                        key=name,
                        name=min(unknown),
                        known=", ".join(entries),
                    )
                )
        return entries

    def _those_set(self, *names: str) -> dict[str, Any]:
        """The rest keep the defaults of the class that takes them."""
        values = {name: getattr(self.settings, name) for name in names}
        return {name: value for name, value in values.items() if value is not None}
