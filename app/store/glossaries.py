"""Glossaries by name. Each function takes the owner, and finds nobody else's."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from app.store.conversations import key_of
from app.store.quotas import admit, weight_of
from app.store.tables import Row, glossaries, now
from chains.errors import TooLargeError
from chains.text.characters import plain

MAX_GLOSSARIES = 200


def _named(owner: str, name: str) -> Any:
    return glossaries.c.key == key_of(owner, plain(name))


def find(connection: sa.Connection, owner: str, name: str) -> Row | None:
    return connection.execute(glossaries.select().where(_named(owner, name))).first()


def outlines(connection: sa.Connection, owner: str) -> list[Row]:
    own = glossaries.c
    query = sa.select(own.name, own.language, own.size, own.updated).where(own.owner == owner)
    return sorted(connection.execute(query), key=lambda row: plain(row.name))


def put(
    connection: sa.Connection, owner: str, name: str, language: str, terms: Mapping[str, str]
) -> None:
    values = {"name": name, "language": language, "terms": terms, "size": len(terms)}
    values["weight"] = weight = weight_of(values)
    replaced = connection.scalars(sa.select(glossaries.c.weight).where(_named(owner, name))).all()
    admit(connection, "glossaries", owner, [weight], replaced)
    changed = glossaries.update().where(_named(owner, name)).values(**values, updated=now())
    if replaced:
        connection.execute(changed)
        return
    if len(outlines(connection, owner)) >= MAX_GLOSSARIES:
        raise TooLargeError.of(
            "translation.too_many_glossaries",
            "You have {limit} glossaries, which is the limit. Delete one first.",
            limit=MAX_GLOSSARIES,
        )
    key = key_of(owner, plain(name))
    connection.execute(glossaries.insert().values(**values, key=key, owner=owner, updated=now()))


def delete(connection: sa.Connection, owner: str, name: str) -> int:
    return connection.execute(glossaries.delete().where(_named(owner, name))).rowcount
