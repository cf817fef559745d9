"""The audit trail. It holds no cell, and outlives the conversations that it tells of."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.store.tables import Row, audit

STARTED = "started"

_KNOWN = sa.select(*audit.c["id", "outcome", "input_tokens", "output_tokens"]).where(
    audit.c.id.in_(sa.bindparam("ids", expanding=True))
)
_UPDATE, _INSERT = audit.update().where(audit.c.id == sa.bindparam("known")), audit.insert()


class Selection(NamedTuple):
    """An empty field selects all."""

    since: int = 0
    until: int = 0
    caller: str = ""
    database: str = ""
    outcome: str = ""
    text: str = ""
    internal: bool = False

    def conditions(self) -> list[Any]:
        own = audit.c
        has_text = (
            column.icontains(self.text, autoescape=True) for column in (own.sql, own.question)
        )
        wanted = [
            (self.since, own.time >= self.since),
            (self.until, own.time < self.until),
            (
                self.caller,
                sa.or_(
                    # Both by the store's own rule: SQLite's leaves É as it is.
                    sa.func.lower(own.caller) == sa.func.lower(self.caller),
                    own.caller_id == self.caller,
                ),
            ),
            (self.database, own.database == self.database),
            (self.outcome, own.outcome == self.outcome),
            (self.text, sa.or_(*has_text)),
            (not self.internal, own.is_internal == sa.false()),
        ]
        return [condition for is_set, condition in wanted if is_set]


def put(connection: sa.Connection, records: Sequence[Mapping[str, Any]]) -> None:
    """Versions of a record may come twice, or out of order. The furthest on is kept, once."""
    latest: dict[str, Mapping[str, Any]] = {}
    for record in records:
        latest[record["id"]] = max(record, latest.get(record["id"], record), key=_progress)
    there = connection.execute(_KNOWN, {"ids": list(latest)}).mappings()
    known = {row["id"]: _progress(row) for row in there}
    old = [
        {**latest[name], "known": name}
        for name, progress in known.items()
        if _progress(latest[name]) >= progress and latest[name]["outcome"] != STARTED
    ]
    if old:
        connection.execute(_UPDATE, old)
    if new := [record for name, record in latest.items() if name not in known]:
        connection.execute(_INSERT, new)


def _progress(record: Mapping[Any, Any]) -> tuple[bool, int]:
    """A record is begun, gains its outcome, and then its question's tokens."""
    return record["outcome"] != STARTED, record["input_tokens"] + record["output_tokens"]


def page(connection: sa.Connection, selection: Selection, after: int, limit: int) -> list[Row]:
    query = audit.select().where(*selection.conditions(), audit.c.number > after)
    return list(connection.execute(query.order_by(audit.c.number).limit(limit)))


def latest(connection: sa.Connection, selection: Selection, limit: int) -> list[Row]:
    query = audit.select().where(*selection.conditions()).order_by(audit.c.number.desc())
    return list(connection.execute(query.limit(limit)))[::-1]


def use_by_person(connection: sa.Connection, selection: Selection) -> list[Row]:
    own, total = audit.c, sa.func.sum

    def count(condition: Any) -> Any:
        return total(sa.case((condition, 1), else_=0))

    sums = {
        "queries": count(own.sql != ""),
        "not_run": count(sa.and_(own.sql != "", own.outcome != "ok")),
        **{name: total(own[name]) for name in ("rows", "input_tokens", "output_tokens")},
    }
    query = sa.select(
        sa.func.max(own.caller).label("caller"),
        *(value.label(name) for name, value in sums.items()),
        own.caller_id,
    )
    ordered = query.where(*selection.conditions()).group_by(own.caller_id)
    return list(connection.execute(ordered.order_by(sums["input_tokens"].desc(), own.caller_id)))


def delete_older(connection: sa.Connection, moment: int, limit: int) -> int:
    old = connection.scalars(sa.select(audit.c.number).where(audit.c.time < moment).limit(limit))
    return connection.execute(audit.delete().where(audit.c.number.in_(old.all()))).rowcount
