"""The translation memory: finished passages, kept between requests."""

import asyncio
import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Protocol, TypedDict

from chains.errors import QuotaError, UnavailableError
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.text.languages import find_language
from chains.translation.checks.translation import Doubt
from chains.translation.document.passage import MARKER, ReplyError
from chains.translation.glossary.terms import Glossary
from chains.translation.pipeline.plan import Unit
from chains.translation.schemas import RunOptions

_NO_MEMORY = Notice(
    "translation.no_memory",
    "The translation memory could not be used, so passages may be paid for again.",
)


class MemoryEntry(TypedDict):
    translation: str
    is_edited: bool
    doubts: list[dict[str, Any]]


class Memory(Protocol):
    """Holds the current caller's passages. Raises UnavailableError or QuotaError."""

    async def recall(self, keys: Sequence[str]) -> Mapping[str, MemoryEntry]: ...

    async def keep(self, entries: Mapping[str, MemoryEntry]) -> None: ...


class MemorySession:
    """One request's use of the memory. If that fails, the request goes on without it."""

    def __init__(
        self, memory: Memory | None, request: RunOptions, glossary: Glossary, model: str
    ) -> None:
        self.warnings: list[str] = []
        self._memory = memory if request.memory else None
        self._glossary = glossary
        self._keys: dict[Unit, str] = {}
        self._found: Mapping[str, MemoryEntry] = {}
        self._shared = [
            model,
            find_language(request.language).name,
            request.source_language and find_language(request.source_language).name,
            request.formality,
            request.context.strip(),
        ]

    def index(self, units: list[Unit]) -> None:
        """Works out each unit's key: a hash of its whole prompt but for its neighbours. Heavy."""
        if self._memory is None:
            return
        shared = hashlib.sha256(json.dumps(self._shared).encode())
        for unit in units:
            stop_if_abandoned()
            terms = self._glossary.relevant_to(MARKER.sub("", unit.source))
            key = shared.copy()
            key.update(json.dumps([unit.source, unit.hint, terms], sort_keys=True).encode())
            self._keys[unit] = key.hexdigest()

    async def recall(self) -> None:
        if self._memory is not None and self._keys:
            try:
                self._found = await self._memory.recall(list(dict.fromkeys(self._keys.values())))
            except UnavailableError:
                self._give_up()

    def restore(self, unit: Unit) -> None:
        """An entry saved from another format may not fit this one's markup, and is then ignored."""
        if entry := self._found.get(self._keys.get(unit, "")):
            with suppress(ReplyError):
                unit.set_translation(
                    entry["translation"], "edited" if entry["is_edited"] else "remembered"
                )
                unit.doubts = [Doubt(each["code"], each["reason"]) for each in entry["doubts"]]

    async def keep(self, units: list[Unit]) -> None:
        """The write outlives a cancelled request, because these passages are already paid for."""
        if self._memory is not None and units:
            await asyncio.shield(self._write(self._memory, units))

    async def _write(self, memory: Memory, units: list[Unit]) -> None:
        entries = {
            self._keys[unit]: MemoryEntry(
                translation=unit.reply,
                is_edited=unit.status == "edited",
                doubts=list(map(asdict, unit.doubts)),
            )
            for unit in units
        }
        try:
            await memory.keep(entries)
        except UnavailableError:
            self._give_up()
        except QuotaError as error:
            self._give_up(
                Notice(
                    "translation.memory_full",
                    "The translation was not remembered. {problem}",
                    problem=error,
                )
            )

    def _give_up(self, warning: str = _NO_MEMORY) -> None:
        """Stops using the memory, so that later passages do not each wait for a failing store."""
        self._memory, self.warnings = None, [warning]
