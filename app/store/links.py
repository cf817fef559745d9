"""Links to a result: those shared with colleagues, and those pinned to their owner's board."""

import secrets
from typing import Any, Literal

import sqlalchemy as sa

from app.store.quotas import admit, weight_of
from app.store.tables import Row, links, now

Kind = Literal["share", "pin"]


def add(connection: sa.Connection, kind: Kind, link: dict[str, Any]) -> str:
    """The same query of the same turn keeps its id."""
    link = {**link, "weight": weight_of(link)}
    alike = sa.select(links.c.id, links.c.sql, links.c.weight).where(
        links.c.conversation == link["conversation"],
        links.c.turn == link["turn"],
        links.c.kind == kind,
    )
    for known, sql, weight in connection.execute(alike).all():
        if sql == link["sql"]:
            admit(connection, kind, link["owner"], [link["weight"]], replaced=[weight])
            connection.execute(links.update().where(links.c.id == known).values(**link))
            return str(known)
    admit(connection, kind, link["owner"], [link["weight"]])
    token = secrets.token_hex(16)
    connection.execute(links.insert().values(**link, id=token, kind=kind, created=now()))
    return token


def find(connection: sa.Connection, kind: Kind, token: str) -> Row | None:
    return connection.execute(
        links.select().where(links.c.id == token, links.c.kind == kind)
    ).first()


def page(
    connection: sa.Connection, kind: Kind, owner: str, before: int | None, limit: int
) -> list[Row]:
    query = links.select().where(links.c.owner == owner, links.c.kind == kind)
    query = query if before is None else query.where(links.c.number < before)
    return list(connection.execute(query.order_by(links.c.number.desc()).limit(limit)))


def within(connection: sa.Connection, conversation: str) -> list[Row]:
    query = sa.select(links.c.id, links.c.kind, links.c.turn, links.c.sql)
    return list(connection.execute(query.where(links.c.conversation == conversation)))


def change(connection: sa.Connection, token: str, values: dict[str, Any]) -> None:
    connection.execute(links.update().where(links.c.id == token).values(**values))


def delete(connection: sa.Connection, kind: Kind, owner: str, token: str) -> int:
    own = links.c.id == token, links.c.kind == kind, links.c.owner == owner
    return connection.execute(links.delete().where(*own)).rowcount
