"""Translated passages. A key is a digest that takes in the owner, so nobody finds another's."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from app.store.quotas import admit, weight_of
from app.store.tables import Row, memory, now


def find(connection: sa.Connection, keys: Sequence[str]) -> list[Row]:
    return list(connection.execute(memory.select().where(memory.c.key.in_(keys))))


def touch(connection: sa.Connection, keys: Sequence[str]) -> None:
    connection.execute(memory.update().where(memory.c.key.in_(keys)).values(used=now()))


def put(connection: sa.Connection, owner: str, entries: Mapping[str, Any]) -> None:
    """Deleting rows that are not there would lock gaps in MySQL, and writers would deadlock."""
    there = sa.select(memory.c.key, memory.c.weight).where(memory.c.key.in_(entries))
    known = {row.key: row.weight for row in connection.execute(there)}
    values = {
        key: {"entry": entry, "weight": weight_of(entry), "used": now()}
        for key, entry in entries.items()
    }
    admit(connection, "memory", owner, [each["weight"] for each in values.values()], known.values())
    for key in sorted(known):
        connection.execute(memory.update().where(memory.c.key == key).values(**values[key]))
    if new := sorted(entries.keys() - known):
        connection.execute(memory.insert(), [{"key": k, "owner": owner, **values[k]} for k in new])


def count(connection: sa.Connection, owner: str) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(memory.c.owner == owner)) or 0


def delete_some(connection: sa.Connection, owner: str, limit: int) -> int:
    return _delete(connection, memory.c.owner == owner, limit)


def delete_older(connection: sa.Connection, moment: int, limit: int) -> int:
    return _delete(connection, memory.c.used < moment, limit)


def _delete(connection: sa.Connection, which: Any, limit: int) -> int:
    keys = connection.scalars(sa.select(memory.c.key).where(which).limit(limit)).all()
    return connection.execute(memory.delete().where(memory.c.key.in_(keys))).rowcount
