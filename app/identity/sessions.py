"""Browsers' sessions. The cookie is a random id, and the store has only its digest."""

import asyncio
import hashlib
import re
import secrets
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from app.identity.store_buffers import GRACE_SECONDS, BatchedLookup, Write, WriteBehind
from app.store import sessions
from app.store.connection import Store, StoreUnavailableError
from app.store.tables import Row
from chains.errors import UnauthenticatedError, UnavailableError

MAX_PER_PERSON = 50
# A whole team may share a key.
MAX_PER_KEY = 1_000
_COOKIE = re.compile(r"[\w-]{43}", re.ASCII)


def new_cookie() -> str:
    return secrets.token_urlsafe(32)


def session_ended() -> UnauthenticatedError:
    return UnauthenticatedError.of("access.session_ended", "The session has ended. Sign in again.")


class Sessions:
    def __init__(self, store: Store, hours: float) -> None:
        self._store, self._seconds = store, hours * 3600
        self._rows = BatchedLookup(store, sessions.find)
        self._unwritten_ends = WriteBehind(partial(store.write, urgent=True))
        self._just_ended: set[str] = set()

    async def begin(
        self, cookie: str, owner: str, sealed: str, *, most: int, also: Write | None = None
    ) -> None:
        def add(connection: sa.Connection) -> None:
            sessions.add(connection, _key(cookie), owner, sealed, seconds=self._seconds, most=most)
            if also:
                also(connection)

        await self._store.write(add, urgent=True)

    async def find(self, cookie: str) -> Row | None:
        """Finds a session even if it has expired or was ended."""
        return await self._rows.get(_key(cookie)) if _COOKIE.fullmatch(cookie) else None

    async def live(self, cookie: str) -> Row | None:
        key = _key(cookie)
        # Asked before and after: it may be ended while its row is read.
        if self._is_ended_here(key) or not (row := await self.find(cookie)):
            return None
        return row if sessions.is_live(row) and not self._is_ended_here(key) else None

    async def end(self, cookie: str) -> tuple[Row | None, bool]:
        """The session, and whether its end is stored. If not, that is written when it can be."""
        key, row = _key(cookie), None
        with suppress(UnavailableError):
            if (row := await self.find(cookie)) is None:
                return None, True
        if row:
            self._just_ended.add(key)
            asyncio.get_running_loop().call_later(GRACE_SECONDS, self._just_ended.discard, key)
        elif not self._unwritten_ends.has_room:
            # Anyone can make up cookies, so only known ones may pass the bound.
            return None, False
        deleting = partial(sessions.delete, keys=[key])
        try:
            await self._store.write(deleting, urgent=True)
        except StoreUnavailableError:
            self._unwritten_ends.add(key, deleting)
            return row, False
        return row, True

    def _is_ended_here(self, key: str) -> bool:
        return key in self._just_ended or key in self._unwritten_ends

    async def close(self) -> None:
        await self._unwritten_ends.flush()


def _key(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()
