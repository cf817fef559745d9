"""What a team knows about its database and the schema does not say, read from a TOML file."""

import asyncio
import logging
import re
import threading
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Self

from pydantic import (
    AliasChoices,
    Field,
    ValidationError,
    model_validator,
)

from chains.database.catalog.schema import Catalog, Table
from chains.database.catalog.shards import Clutter
from chains.errors import ConfigurationError
from chains.knowledge.file.definitions import Calendar, Dimension, Metric
from chains.knowledge.file.entries import Condition, Entry, Names, Note, Text
from chains.notices import Notice, cause_of
from chains.runtime.schemas import describe_faults
from chains.text.characters import fold

MAX_FILE_BYTES = 8 << 20
_TOO_LARGE = f"larger than {MAX_FILE_BYTES >> 20} MiB"

# A caller is not told the fault, which may name a path or something that it may not see.
_BROKEN = Notice(
    "sql.knowledge_broken",
    "The knowledge file has a fault, so its last good version is in use. The log has the cause.",
)
_logger = logging.getLogger("askserve")


class TableNotes(Entry):
    notes: Note = ""
    columns: dict[str, Note] = Field(default={})
    filter: Condition = ""


class NotesLackingFilter(TableNotes):
    """As a caller has them who cannot be given all of the table's filter."""


class StatedJoin(Entry):
    """Many rows of `from` go with one of `to`. Each is `table.column`, or a list of those."""

    source: Names = Field(validation_alias=AliasChoices("from", "source"))
    to: Names
    one_to_one: bool = False

    @model_validator(mode="after")
    def _check_sides(self) -> Self:
        tables = [{name.rpartition(".")[0] for name in side} for side in (self.source, self.to)]
        if len(self.source) != len(self.to) or any(len(each) != 1 or "" in each for each in tables):
            raise ValueError(
                Notice(
                    "sql.bad_join",
                    "write `from` and `to` as table.column, or as two such lists of one length",
                )
            )
        return self


class GlossaryEntry(Entry):
    term: Text
    aliases: tuple[Text, ...] = ()
    meaning: Text


class Example(Entry):
    question: Text
    sql: Text


class Knowledge(Entry):
    notes: Note = ""
    tables: dict[str, TableNotes] = Field(default={})
    glossary: tuple[GlossaryEntry, ...] = ()
    examples: tuple[Example, ...] = ()
    joins: tuple[StatedJoin, ...] = ()
    calendar: Calendar = Calendar()
    metrics: dict[str, Metric] = Field(default={})
    dimensions: dict[str, Dimension] = Field(default={})

    def unknown_names(self, catalog: Catalog) -> list[str]:
        """Tables and columns that have notes but are not in the schema, so no prompt has them."""
        real = tables_by_name(catalog)
        unknown = []
        for name, notes in self.tables.items():
            if table := real.get(fold(name)):
                unknown += [f"{name}.{each}" for each in notes.columns if not _has(table, each)]
            else:
                unknown.append(name)
        return unknown

    def unknown_join_columns(self, catalog: Catalog) -> list[str]:
        """A join that names one of these is left out. It may leave a table's schema unsaid."""
        real = {fold(table.name): table for table in catalog.tables}
        real |= {fold(table.qualified_name): table for table in catalog.tables}
        names = dict.fromkeys(name for join in self.joins for name in (*join.source, *join.to))
        places = ((name, *name.rpartition(".")[::2]) for name in names)
        return [name for name, table, column in places if not _has(real.get(fold(table)), column)]


def tables_by_name(catalog: Catalog) -> dict[str, Table]:
    """By each folded name that `tables` may have. A family's pattern gives its newest shard."""
    families = Clutter(catalog.tables).families.values()
    return {fold(family.pattern): family.newest for family in families} | {
        fold(table.qualified_name): table for table in catalog.tables
    }


def _has(table: Table | None, column: str) -> bool:
    return table is not None and any(fold(each.name) == fold(column) for each in table.columns)


def load_knowledge(path: str | PathLike[str]) -> Knowledge:
    """Raises ConfigurationError, naming the file and the line or key at fault."""
    return parse_knowledge(read_knowledge_text(Path(path)), Path(path))


def read_knowledge_text(file: Path) -> str:
    """With its byte order mark and its line ends as they are."""
    try:
        with file.open("rb") as opened:
            content = opened.read(MAX_FILE_BYTES + 1)
        if len(content) <= MAX_FILE_BYTES:
            return content.decode()
        problem = _TOO_LARGE
    except OSError as error:
        problem = cause_of(error)
    except UnicodeDecodeError:
        problem = Notice("sql.knowledge_not_utf8", "not UTF-8 text; save it as UTF-8")
    raise ConfigurationError.of(
        "sql.knowledge_file", "Knowledge file {file}: {problem}.", file=file, problem=problem
    )


def parse_knowledge(text: str, file: Path) -> Knowledge:
    try:
        if len(text.encode()) <= MAX_FILE_BYTES:
            lines = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
            return Knowledge.model_validate(tomllib.loads(lines))
        problem = _TOO_LARGE
    except tomllib.TOMLDecodeError as error:
        problem = Notice("sql.knowledge_not_toml", "not valid TOML: {cause}", cause=error)
        if str(error).startswith(("Invalid statement", "Invalid initial character")):
            problem = Notice(
                "sql.knowledge_needs_quotes",
                '{cause}. A name that is not plain ASCII needs quotes: "状态" = "..."',
                cause=problem,
            )
    except RecursionError:
        problem = Notice("sql.knowledge_too_deep", "its brackets are nested too deeply")
    except ValidationError as error:
        problem = describe_faults(error.errors())
    raise ConfigurationError.of(
        "sql.knowledge_file", "Knowledge file {file}: {problem}.", file=file, problem=problem
    )


class KnowledgeFiles(dict[str, Knowledge]):
    """Each database's knowledge, following its file's edits. A fault at the start is an error."""

    def __init__(self, files: Mapping[str, str | PathLike[str]]) -> None:
        self._files = {name: Path(file) for name, file in files.items()}
        self._versions = {name: _version(file) for name, file in self._files.items()}
        self._broken: set[str] = set()
        self._reloading = threading.Lock()
        super().__init__({name: load_knowledge(file) for name, file in self._files.items()})

    async def refresh(self, name: str) -> tuple[str, ...]:
        """Reads a database's file again if it has changed. Returns a warning while it is broken."""
        if name in self._files:
            await asyncio.to_thread(self._reload, name)
        return (_BROKEN,) if name in self._broken else ()

    def _reload(self, name: str) -> None:
        # Otherwise a slow read of one edit could land after that of the next.
        with self._reloading:
            self._read_if_changed(name)

    def _read_if_changed(self, name: str) -> None:
        if (version := _version(self._files[name])) == self._versions[name]:
            return
        try:
            knowledge = load_knowledge(self._files[name])
        except ConfigurationError as error:
            _logger.warning("%s Its last good version stays in use.", error)
            self._broken.add(name)
        else:
            self[name] = self[name] if knowledge == self[name] else knowledge
            self._broken.discard(name)
        self._versions[name] = version


def _version(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
