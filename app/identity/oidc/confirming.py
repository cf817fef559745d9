"""People's sessions, whose groups and attributes the provider confirms again and again."""

import asyncio
import logging
import time
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from app.identity.directory import PeopleDirectory
from app.identity.oidc import tokens
from app.identity.oidc.provider import CALL_TIMEOUT, unavailable
from app.identity.oidc.sign_in import Grant, OidcSignIn
from app.identity.roles import Confirmation, Person
from app.identity.sessions import MAX_PER_PERSON, Sessions, new_cookie, session_ended
from app.identity.store_buffers import in_background
from app.settings.roles import as_attribute
from app.store import sessions
from app.store.connection import Store, StoreUnavailableError
from app.store.tables import Row, now
from chains.errors import AskServeError, UnauthenticatedError
from chains.notices import Notice

# The rest of the interval is the grace for a provider that is down.
DUE_AFTER = 2 / 3
SECONDS_AFTER_FAILURE = 5.0
# Nobody else may use the refresh token until its holder has given up for certain.
_WORK_SECONDS = 30
_LEASE_MS = 45_000
_SECONDS_BETWEEN_LOOKS = 0.1
# These say nothing of the person.
_PASSING_FAULTS = ("temporarily_unavailable", "server_error", "invalid_client")
_NO_REFRESHING = ("unauthorized_client", "unsupported_grant_type")
logger = logging.getLogger("askserve")


class OidcSessions:
    def __init__(
        self, oidc: OidcSignIn, store: Store, all_: Sessions, directory: PeopleDirectory
    ) -> None:
        self._oidc, self._sessions, self._directory = oidc, all_, directory
        self._write = partial(store.write, urgent=True)
        self._lasts = oidc.settings.confirm_minutes * 60_000
        self._refreshing: dict[str, asyncio.Task[None]] = {}

    async def accept(self, cookie: str, grant: Grant, *, silent: bool) -> str:
        """The browser's cookie from now on. A person's other tabs keep their session."""
        row = await self._sessions.live(cookie)
        is_same = row and row.owner == grant.person.id and self.grant_in(cookie, row)
        if row and is_same and await self._keep(cookie, row, None, grant, confirmed=now()):
            return cookie
        await self._sessions.end(cookie)
        if silent:
            # It neither undoes a sign-out, nor swaps one person for another unseen.
            raise session_ended()
        cookie, entry = new_cookie(), self._directory.entry(grant.person, now())
        await self._sessions.begin(
            cookie, grant.person.id, self._sealed(cookie, grant), most=MAX_PER_PERSON, also=entry
        )
        return cookie

    async def resume(self, cookie: str, row: Row | None) -> tuple[Person, Confirmation]:
        """A request waits for the provider only if what it last said is too old to use."""
        for _ in range(3):
            if not (row and (grant := self.grant_in(cookie, row))):
                raise session_ended()
            age = now() - row.confirmed
            due_in = max(0, self._lasts * DUE_AFTER - age) / 1000
            if age < self._lasts:
                if grant.refresh_token and not due_in:
                    self._refresh_once(cookie, row)
                by_redirect = not grant.refresh_token
                return grant.person, Confirmation(due_in=due_in, by_redirect=by_redirect)
            if not grant.refresh_token:
                raise UnauthenticatedError(
                    Notice(
                        "access.confirmation_needed",
                        "The provider must confirm this session. Reload the page.",
                    ),
                    code="confirmation_needed",
                )
            await asyncio.shield(self._refresh_once(cookie, row))
            row = await self._sessions.live(cookie)
        raise _too_slow()

    def grant_in(self, cookie: str, row: Row) -> Grant | None:
        """Without the cookie, not even the service can read a session's tokens."""
        if not (kept := self._oidc.seal.open(row.sealed, f"session {cookie}")):
            return None
        person = kept.pop("person")
        person["groups"] = tuple(person["groups"])
        person["attributes"] = {k: as_attribute(v) for k, v in person["attributes"].items()}
        return Grant(person=Person(**person), **kept)

    async def close(self) -> None:
        """A token that was traded and not saved would end its session."""
        if running := [task for task in self._refreshing.values() if not task.done()]:
            await asyncio.wait(running, timeout=CALL_TIMEOUT)

    def _refresh_once(self, cookie: str, row: Row) -> asyncio.Task[None]:
        def forget(task: asyncio.Task[None]) -> None:
            if task.cancelled() or not (error := task.exception()):
                del self._refreshing[row.key]
                return
            trace = None if isinstance(error, AskServeError) else error
            logger.warning("A session could not be confirmed. %s", error, exc_info=trace)
            task.get_loop().call_later(SECONDS_AFTER_FAILURE, self._refreshing.pop, row.key)

        if row.key not in self._refreshing:
            self._refreshing[row.key] = in_background(self._refresh(cookie, row.confirmed))
            self._refreshing[row.key].add_done_callback(forget)
        return self._refreshing[row.key]

    async def _refresh(self, cookie: str, confirmed: int) -> None:
        """A provider that rotates tokens takes a second use of one for theft, so one replica asks.

        It returns once the session is confirmed, has ended or is left to the browser to confirm.
        """
        deadline = time.monotonic() + 2 * CALL_TIMEOUT
        while (row := await self._sessions.live(cookie)) and row.confirmed == confirmed:
            if not ((grant := self.grant_in(cookie, row)) and grant.refresh_token):
                return None
            lease = now() + _LEASE_MS
            taking = partial(sessions.lease, row=row, until=lease)
            if row.leased < now() and await self._write(taking):
                return await self._holding(cookie, row, lease, grant)
            if time.monotonic() > deadline:
                raise _too_slow()
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        return None

    async def _holding(self, cookie: str, row: Row, lease: int, grant: Grant) -> None:
        try:
            async with asyncio.timeout(_WORK_SECONDS):
                await self._ask_provider(cookie, row, lease, grant)
        except UnauthenticatedError as refusal:
            logger.info("The session of %r has ended. %s", grant.person.name, refusal)
            await self._write(partial(sessions.change, key=row.key, held=lease, is_ended=True))
        except Exception as error:
            await self._write(partial(sessions.change, key=row.key, held=lease, leased=0))
            raise (_too_slow() if isinstance(error, TimeoutError) else error) from None

    async def _ask_provider(self, cookie: str, row: Row, lease: int, grant: Grant) -> None:
        oidc = self._oidc
        form = {"grant_type": "refresh_token", "refresh_token": grant.refresh_token}
        status, reply = await oidc.client.trade(form)
        if reply.get("error") in _NO_REFRESHING:
            await self._keep(cookie, row, lease, replace(grant, refresh_token=""))
            return
        _check_granted(status, reply)
        if (rotated := str(reply.get("refresh_token") or "")) not in ("", grant.refresh_token):
            # The old one is spent, whatever fails from here on.
            grant = replace(grant, refresh_token=rotated)
            await self._save_token(row, lease, self._sealed(cookie, grant))
        claims = {"sub": grant.sub}
        if id_token := reply.get("id_token"):
            claims = (await tokens.verify(oidc.provider, id_token, oidc.settings.client_id)).claims
            if claims["sub"] != grant.sub:
                raise tokens.wrong_claim("sub")
        claims = await oidc.client.completed(claims, str(reply.get("access_token")), {*grant.had})
        has = oidc.claims.wanted_in(claims)
        lost = set(grant.had) - has
        if len(claims) == 1 or (lost and not id_token) or oidc.settings.groups_claim in lost:
            # What is missing may be taken away, or only come with a sign-in. A redirect will tell.
            await self._keep(cookie, row, lease, replace(grant, refresh_token=""))
            return
        grant = replace(grant, person=oidc.claims.person_in(claims), had=sorted(has))
        await self._keep(cookie, row, lease, grant, confirmed=now())

    async def _save_token(self, row: Row, lease: int, sealed: str) -> None:
        """Tried until the work's deadline."""
        while True:
            try:
                await self._write(partial(sessions.change, key=row.key, held=lease, sealed=sealed))
                return
            except StoreUnavailableError:
                await asyncio.sleep(5 * _SECONDS_BETWEEN_LOOKS)

    async def _keep(
        self, cookie: str, row: Row, lease: int | None, grant: Grant, confirmed: int | None = None
    ) -> bool:
        values: dict[str, Any] = {"sealed": self._sealed(cookie, grant), "leased": 0}
        values |= {"confirmed": confirmed} if confirmed else {}

        def keep(connection: sa.Connection) -> bool:
            is_kept = sessions.change(connection, row.key, lease, **values)
            if is_kept and confirmed:
                self._directory.entry(grant.person, confirmed)(connection)
            return is_kept

        return await self._write(keep)

    def _sealed(self, cookie: str, grant: Grant) -> str:
        """It holds groups and not a role, so a change of the roles reaches open sessions."""
        return self._oidc.seal.close(asdict(grant), f"session {cookie}")


def _check_granted(status: int, reply: dict[str, Any]) -> None:
    if status == 200 and reply.get("access_token"):
        return
    error = reply.get("error")
    said = Notice("access.provider_said", "The provider said {reason!r}.", reason=str(error)[:60])
    if status in (200, 400, 401, 403) and isinstance(error, str) and error not in _PASSING_FAULTS:
        raise UnauthenticatedError(said)
    raise unavailable(
        Notice(
            "access.provider_gave_no_token",
            "it gave no new token, with HTTP {status} and {reason!r}",
            status=status,
            reason=str(error)[:60],
        )
    )


def _too_slow() -> Exception:
    return unavailable(Notice("access.provider_slow", "it has not confirmed this session in time"))
