"""Browsers' sessions, by a digest of their cookie."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from app.store.tables import Row, now, sessions

# A page that was left open can still sign out at the provider, which wants the session's ID token.
_KEPT_AFTER_EXPIRY = 7 * 86_400_000
_PRUNED_AT_ONCE = 20
_FIND = sessions.select().where(sessions.c.key.in_(sa.bindparam("keys", expanding=True)))


def is_live(row: Row) -> bool:
    return not row.is_ended and now() < row.expires


def live() -> sa.ColumnElement[bool]:
    return ~sessions.c.is_ended & (sessions.c.expires > now())


def find(connection: sa.Connection, keys: Sequence[str]) -> dict[str, Row]:
    return {row.key: row for row in connection.execute(_FIND, {"keys": keys})}


def add(
    connection: sa.Connection, key: str, owner: str, sealed: str, *, seconds: float, most: int
) -> None:
    """Past `most`, the owner's oldest session goes."""
    keys, expires = sa.select(sessions.c.key), sessions.c.expires
    own = keys.where(sessions.c.owner == owner).order_by(expires.desc()).offset(most - 1)
    for old in (own, keys.where(expires < now() - _KEPT_AFTER_EXPIRY)):
        delete(connection, connection.scalars(old.limit(_PRUNED_AT_ONCE)).all())
    times = {"expires": now() + int(seconds * 1000), "confirmed": now(), "leased": 0}
    connection.execute(
        sessions.insert().values(key=key, owner=owner, sealed=sealed, is_ended=False, **times)
    )


def lease(connection: sa.Connection, row: Row, until: int) -> bool:
    """Fails if another replica holds the session, or has changed it since `row` was read."""
    is_free = (sessions.c.leased < now()) & (sessions.c.sealed == row.sealed)
    taking = sessions.update().where(sessions.c.key == row.key, live(), is_free)
    return bool(connection.execute(taking.values(leased=until)).rowcount)


def change(connection: sa.Connection, key: str, held: int | None, **values: Any) -> bool:
    """Never one that has ended. With `held`, only while that lease is the session's."""
    changing = sessions.update().where(sessions.c.key == key, live())
    if held is not None:
        changing = changing.where(sessions.c.leased == held)
    return bool(connection.execute(changing.values(**values)).rowcount)


def delete(connection: sa.Connection, keys: Sequence[str]) -> None:
    if keys:
        connection.execute(sessions.delete().where(sessions.c.key.in_(keys)))


def end(connection: sa.Connection, owner: str | None) -> int:
    """All of an owner's, or everyone's. No row grows, so a full store can do it."""
    ending = sessions.update().where(~sessions.c.is_ended)
    if owner is not None:
        ending = ending.where(sessions.c.owner == owner)
    count = connection.execute(ending.where(live()).values(is_ended=True)).rowcount
    # By a replica's clock, one that has expired here may have a moment left.
    connection.execute(ending.values(is_ended=True))
    return count
