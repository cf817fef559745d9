"""Verified queries. Each change has the next revision, by which replicas follow one another."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from app.store.quotas import admit, weight_of
from app.store.tables import Row, counters, now, verified
from chains.caller import Caller
from chains.knowledge.retrieval.verified import question_key

# Asked twice a second, and building it costs more than running it.
_CHANGED = (
    verified.select()
    .where(verified.c.revision > sa.bindparam("since"))
    .order_by(verified.c.revision)
    .limit(sa.bindparam("most"))
)
_AT_ONCE = 500


def id_of(database: str, question: str) -> str:
    """One question has one query."""
    return hashlib.sha256(json.dumps([database, question_key(question)]).encode()).hexdigest()[:32]


def _revisions(connection: sa.Connection, count: int) -> range:
    """The counter's row stays locked until the commit, so revisions become visible in order."""
    own = counters.c.name == "verified"
    connection.execute(counters.update().where(own).values(value=counters.c.value + count))
    last = connection.execute(sa.select(counters.c.value).where(own)).scalar_one()
    return range(last - count + 1, last + 1)


def put(
    connection: sa.Connection, database: str, curator: Caller, pairs: Sequence[tuple[str, str]]
) -> list[str]:
    by_id = {id_of(database, question): (question, sql) for question, sql in pairs}
    shared = {
        "database": database,
        "curator": curator.name,
        "curator_id": curator.id,
        "fault": "",
        "updated": now(),
        "is_deleted": False,
    }
    rows = [
        {"id": name, "question": question, "sql": sql, "revision": revision, **shared}
        for (name, (question, sql)), revision in zip(
            by_id.items(), _revisions(connection, len(by_id)), strict=True
        )
    ]
    for start in range(0, len(rows), _AT_ONCE):
        some = rows[start : start + _AT_ONCE]
        weights = [weight_of([row["question"], row["sql"]]) for row in some]
        some = [{**row, "weight": weight} for row, weight in zip(some, weights, strict=True)]
        same = verified.c.id.in_([row["id"] for row in some])
        own = sa.select(verified.c.weight).where(same, verified.c.curator_id == curator.id)
        admit(connection, "verified", curator.id, weights, connection.scalars(own).all())
        connection.execute(verified.delete().where(same))
        connection.execute(verified.insert(), some)
    return list(by_id)


def set_aside(connection: sa.Connection, name: str, revision: int, fault: str) -> None:
    """Unless a curator has changed it meanwhile."""
    _change(connection, verified.c.id == name, verified.c.revision == revision, fault=fault)


def delete(connection: sa.Connection, name: str) -> None:
    _change(
        connection,
        verified.c.id == name,
        is_deleted=True,
        question="",
        sql="",
        fault="",
        curator="",
        curator_id="",
    )


def _change(connection: sa.Connection, *which: Any, **values: Any) -> None:
    [revision] = _revisions(connection, 1)
    connection.execute(
        verified.update().where(*which).values(**values, revision=revision, updated=now())
    )


def find(connection: sa.Connection, database: str, name: str) -> Row | None:
    own = (
        verified.c.id == name,
        verified.c.database == database,
        verified.c.is_deleted == sa.false(),
    )
    return connection.execute(verified.select().where(*own)).first()


def find_for(connection: sa.Connection, database: str, questions: Sequence[str]) -> list[Row]:
    """Those that verifying these questions would replace."""
    names = [id_of(database, question) for question in questions]
    live = verified.select().where(verified.c.is_deleted == sa.false())
    parts = (names[start : start + _AT_ONCE] for start in range(0, len(names), _AT_ONCE))
    return [
        row for part in parts for row in connection.execute(live.where(verified.c.id.in_(part)))
    ]


def page(
    connection: sa.Connection,
    database: str,
    before: int | None,
    limit: int,
    *,
    only_set_aside: bool = False,
) -> list[Row]:
    query = verified.select().where(
        verified.c.database == database, verified.c.is_deleted == sa.false()
    )
    query = query if before is None else query.where(verified.c.revision < before)
    query = query.where(verified.c.fault != "") if only_set_aside else query
    return list(connection.execute(query.order_by(verified.c.revision.desc()).limit(limit)))


def changed_since(connection: sa.Connection, revision: int, limit: int) -> list[Row]:
    return list(connection.execute(_CHANGED, {"since": revision, "most": limit}))
