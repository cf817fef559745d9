"""What people said of answers, until a curator has dealt with it."""

import secrets
from typing import Any

import sqlalchemy as sa

from app.store.quotas import admit, weight_of
from app.store.tables import Row, feedback, now


def add(connection: sa.Connection, entry: dict[str, Any]) -> str:
    """It takes the place of what was said of that turn before."""
    same = feedback.c.conversation == entry["conversation"], feedback.c.turn == entry["turn"]
    entry = {**entry, "weight": weight_of(entry)}
    replaced = connection.scalars(sa.select(feedback.c.weight).where(*same)).all()
    admit(connection, "feedback", entry["owner"], [entry["weight"]], replaced)
    connection.execute(feedback.delete().where(*same))
    name = secrets.token_hex(16)
    connection.execute(feedback.insert().values(**entry, id=name, is_open=True, created=now()))
    return name


def page(connection: sa.Connection, database: str, before: int | None, limit: int) -> list[Row]:
    query = feedback.select().where(
        feedback.c.database == database, feedback.c.is_open == sa.true()
    )
    query = query if before is None else query.where(feedback.c.number < before)
    return list(connection.execute(query.order_by(feedback.c.number.desc()).limit(limit)))


def find(connection: sa.Connection, database: str, name: str) -> Row | None:
    return connection.execute(
        feedback.select().where(feedback.c.id == name, feedback.c.database == database)
    ).first()


def within(connection: sa.Connection, conversation: str) -> list[Row]:
    return list(
        connection.execute(feedback.select().where(feedback.c.conversation == conversation))
    )


def close(connection: sa.Connection, name: str) -> None:
    connection.execute(feedback.update().where(feedback.c.id == name).values(is_open=False))
