"""Uploaded files, in parts that fit any server's largest packet."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from app.store.tables import Row, now, upload_parts, uploads

PART_BYTES = 2 * 2**20
_DELETED_AT_ONCE = 5
# If a replica dies while files arrive, what it has stored expires after an hour.
_ARRIVAL_TIME = 3_600_000


def begin(connection: sa.Connection, upload: dict[str, Any]) -> None:
    row = {"expires": now() + _ARRIVAL_TIME, **upload, "created": now(), "is_whole": False}
    connection.execute(uploads.insert().values(row))


def count(connection: sa.Connection, owner: str) -> int:
    """Includes uploads that are still arriving."""
    query = sa.select(sa.func.count()).where(uploads.c.owner == owner, uploads.c.expires > now())
    return connection.scalar(query) or 0


def add_part(connection: sa.Connection, upload: str, number: int, data: bytes) -> None:
    connection.execute(upload_parts.insert().values(upload=upload, number=number, data=data))


def finish(connection: sa.Connection, upload: str, expires: int) -> None:
    live = uploads.c.id == upload, uploads.c.expires > now()
    connection.execute(uploads.update().where(*live).values(is_whole=True, expires=expires))


def change(connection: sa.Connection, before: Row, values: dict[str, Any], holder: str) -> bool:
    """False if another change has come first, or the upload is gone."""
    same = uploads.c.id == before.id, uploads.c.version == before.version, uploads.c.expires > now()
    if not connection.execute(uploads.update().where(*same).values(values)).rowcount:
        return False
    if holder:
        finish(connection, holder, before.expires)
    return True


def abandon(connection: sa.Connection, holder: str) -> None:
    """Unless it has become part of its upload after all."""
    unused = uploads.c.id == holder, ~uploads.c.is_whole
    connection.execute(uploads.update().where(*unused).values(expires=0))


def rename(connection: sa.Connection, owner: str, upload: str, name: str) -> None:
    own = uploads.c.id == upload, uploads.c.owner == owner
    connection.execute(uploads.update().where(*own).values(name=name))


def of(connection: sa.Connection, owner: str, upload: str | None = None) -> list[Row]:
    """The newest first."""
    query = uploads.select().where(
        uploads.c.owner == owner, uploads.c.is_whole, uploads.c.expires > now()
    )
    query = query if upload is None else query.where(uploads.c.id == upload)
    return list(connection.execute(query.order_by(uploads.c.created.desc())))


def part(connection: sa.Connection, upload: str, number: int) -> bytes | None:
    wanted = upload_parts.c.upload == upload, upload_parts.c.number == number
    data: bytes | None = connection.scalar(sa.select(upload_parts.c.data).where(*wanted))
    return data


def expire(connection: sa.Connection, owner: str, upload: str) -> list[str]:
    """The rows that are now to be erased: its own and its holders', or none."""
    own = uploads.c.id == upload, uploads.c.owner == owner, uploads.c.expires > now()
    if not connection.execute(uploads.update().where(*own).values(expires=0)).rowcount:
        return []
    held = uploads.c.owner == upload, uploads.c.is_whole
    connection.execute(uploads.update().where(*held).values(expires=0))
    return [upload, *connection.scalars(sa.select(uploads.c.id).where(*held))]


def expired(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(uploads.c.id).where(uploads.c.expires <= now())))


def live_among(connection: sa.Connection, ids: Collection[str]) -> set[str]:
    query = sa.select(uploads.c.id).where(uploads.c.id.in_(ids), uploads.c.expires > now())
    return set(connection.scalars(query))


def erase_some(connection: sa.Connection, upload: str) -> bool:
    """Whether any of it is left. All at once could outlast the store's deadline."""
    own = upload_parts.c.upload == upload
    last = connection.scalar(sa.select(sa.func.max(upload_parts.c.number)).where(own))
    if last is None:
        connection.execute(uploads.delete().where(uploads.c.id == upload))
        return False
    late = upload_parts.c.number > last - _DELETED_AT_ONCE
    connection.execute(upload_parts.delete().where(own, late))
    return True
