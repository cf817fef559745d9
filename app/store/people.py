"""People, as they were last confirmed."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from app.store import sessions
from app.store.tables import Row, counters, now, people
from app.store.tables import sessions as session_rows

# Long ago, and as wide in SQLite as a time of today: signing someone out needs no more room.
NEVER = 1 << 32
# The counter that holds when everyone was last signed out, those who are not yet listed too.
EVERYONE = "signed out"


def find(connection: sa.Connection, id: str) -> Row | None:
    return connection.execute(people.select().where(people.c.id == id)).first()


def outlines(connection: sa.Connection) -> list[Row]:
    """Each with the count of its live `sessions`, and without groups and attributes."""
    owned = session_rows.c.owner == people.c.id
    count = sa.select(sa.func.count()).where(owned, sessions.live()).scalar_subquery()
    short = people.c["id", "name", "email", "role", "confirmed", "signed_out"]
    query = sa.select(*short, count.label("sessions")).order_by(people.c.confirmed.desc())
    return list(connection.execute(query))


def signed_out(connection: sa.Connection, ids: Sequence[str]) -> dict[str, int]:
    """When each person was last signed out, or 0."""
    query = sa.select(people.c.id, people.c.signed_out)
    found = connection.execute(query.where(people.c.id.in_(ids), people.c.signed_out > NEVER))
    own = {row.id: row.signed_out for row in found}
    of_all = connection.scalar(sa.select(counters.c.value).where(counters.c.name == EVERYONE)) or 0
    return {each: max(own.get(each, 0), of_all) for each in ids}


def confirm(connection: sa.Connection, record: Mapping[str, Any]) -> None:
    """Older claims, such as a token's, never replace newer ones."""
    named = people.c.id == record["id"]
    if connection.scalar(sa.select(people.c.id).where(named)):
        is_newer = people.c.confirmed <= record["confirmed"]
        connection.execute(people.update().where(named, is_newer).values(**record))
    else:
        connection.execute(people.insert().values({"email": "", "signed_out": NEVER, **record}))


def sign_out(connection: sa.Connection, id: str | None) -> int:
    """One person, or everyone, keys' browsers too. Gives the number of sessions that it ends."""
    count, marking = sessions.end(connection, id), people.update().values(signed_out=now())
    connection.execute(marking if id is None else marking.where(people.c.id == id))
    if id is None:
        connection.execute(counters.delete().where(counters.c.name == EVERYONE))
        connection.execute(counters.insert().values(name=EVERYONE, value=now()))
    return count


def delete_older(connection: sa.Connection, moment: int, limit: int) -> int:
    is_old = (people.c.confirmed < moment) & (people.c.signed_out < moment)
    ids = connection.scalars(sa.select(people.c.id).where(is_old).limit(limit)).all()
    return connection.execute(people.delete().where(people.c.id.in_(ids), is_old)).rowcount
