"""The current caller's translation memory and glossaries, in the store."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from app.store import glossaries, translation_memory
from app.store.connection import Store
from app.store.tables import Row, now
from chains.caller import named_caller
from chains.runtime.schemas import Request
from chains.text.languages import find_language
from chains.translation.glossary.terms import SavedGlossary
from chains.translation.pipeline.memory import MemoryEntry
from chains.translation.schemas import Terms

_AT_ONCE = 500
# Retention counts days, so a passage's last use is written down no more often.
_DAY = 86_400_000


class StoredMemory:
    """`model` tells apart models of one name, and is a part of every key.

    `store` is called on first use: a translation that stores nothing needs none.
    """

    def __init__(
        self, store: Callable[[], Store], model: Sequence[str], wake: Callable[[], None]
    ) -> None:
        self._store = store
        self._model = model
        self._wake = wake

    async def recall(self, keys: Sequence[str]) -> Mapping[str, MemoryEntry]:
        # In the terminal, nothing else starts the pruning of old passages.
        self._wake()
        found: dict[str, MemoryEntry] = {}
        for start in range(0, len(keys), _AT_ONCE):
            own = self._own(keys[start : start + _AT_ONCE])
            rows = await self._store().read(partial(translation_memory.find, keys=list(own)))
            found |= {own[row.key]: row.entry for row in rows}
            if stale := [row.key for row in rows if row.used < now() - _DAY]:
                await self._store().write(partial(translation_memory.touch, keys=stale))
        return found

    async def keep(self, entries: Mapping[str, MemoryEntry]) -> None:
        keys, owner = list(entries), named_caller().id
        for start in range(0, len(keys), _AT_ONCE):
            own = self._own(keys[start : start + _AT_ONCE])
            some = {stored: entries[key] for stored, key in own.items()}
            await self._store().write(partial(translation_memory.put, owner=owner, entries=some))

    async def count(self) -> int:
        return await self._store().read(partial(translation_memory.count, owner=named_caller().id))

    async def clear(self) -> int:
        delete = partial(translation_memory.delete_some, owner=named_caller().id, limit=_AT_ONCE)
        total = 0
        while deleted := await self._store().write(delete):
            total += deleted
        await self._store().forget_deleted()
        return total

    def _own(self, keys: Sequence[str]) -> dict[str, str]:
        scope = json.dumps([named_caller().id, *self._model])
        return {hashlib.sha256(f"{scope}{key}".encode()).hexdigest(): key for key in keys}


class NewGlossary(Request):
    language: str = Field(description="The language of its translations.")
    terms: Annotated[Terms, Field(min_length=1)]

    @field_validator("language")
    @classmethod
    def _check_language(cls, name: str) -> str:
        find_language(name)
        return " ".join(name.split())


class NamedGlossary(NewGlossary):
    name: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^/\\\x00-\x1f]+$")
    ]


class StoredGlossaries:
    def __init__(self, store: Callable[[], Store]) -> None:
        self._store = store

    async def find(self, name: str) -> SavedGlossary | None:
        row = await self._store().read(partial(glossaries.find, owner=named_caller().id, name=name))
        return SavedGlossary(row.language, row.terms) if row else None

    async def outlines(self) -> list[Row]:
        return await self._store().read(partial(glossaries.outlines, owner=named_caller().id))

    async def save(self, glossary: NamedGlossary) -> None:
        await self._store().write(
            partial(glossaries.put, owner=named_caller().id, **dict(glossary))
        )

    async def delete(self, name: str) -> bool:
        delete = partial(glossaries.delete, owner=named_caller().id, name=name)
        deleted = await self._store().write(delete)
        await self._store().forget_deleted()
        return bool(deleted)
