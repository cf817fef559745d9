"""Conversations and their turns. Each function takes the owner, and finds nobody else's."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from app.store.quotas import admit, weight_of
from app.store.tables import Row, conversations, feedback, links, now, turns
from chains.errors import InputError
from chains.text.characters import fold, shorten

TITLE_CHARACTERS = 200
_SEARCHED_CHARACTERS = 20_000
# A search reads this many conversations for one page, so that its cost has a bound.
_SEARCHED_AT_ONCE = 1_000
_PAGE_BYTES = 8 << 20
# More at once could outlast the store's deadline, or a full disk's reserve.
_DELETED_BYTES, _DELETED_TURNS = 4 << 20, 200


# Every saved turn runs these, and building one costs more than running it.
_BY_KEY = conversations.select().where(conversations.c.key == sa.bindparam("wanted"))
_CHANGE_BY_KEY = conversations.update().where(conversations.c.key == sa.bindparam("wanted"))
_NEW_CONVERSATION, _NEW_TURN = conversations.insert(), turns.insert()
_RECAPS = (
    sa.select(turns.c.question, turns.c.recap, turns.c.rights, turns.c.kind)
    .where(turns.c.conversation == sa.bindparam("wanted"))
    .order_by(turns.c.number.desc())
    .limit(sa.bindparam("most"))
)


def key_of(owner: str, name: str) -> str:
    return hashlib.sha256(json.dumps([owner, name]).encode()).hexdigest()


def find(connection: sa.Connection, owner: str, name: str) -> Row | None:
    return connection.execute(_BY_KEY, {"wanted": key_of(owner, name)}).first()


def page(
    connection: sa.Connection,
    owner: str,
    kinds: Sequence[str],
    search: str,
    cursor: str,
    limit: int,
) -> tuple[list[Row], str]:
    """The newest first, and the cursor of the next page if there may be one."""
    own = conversations.c
    query = sa.select(own.key, own.id, own.kind, own.title, own.created, own.updated).where(
        own.owner == owner, own.kind.in_(kinds)
    )
    if cursor:
        stamp, _, key = cursor.partition(".")
        if not (stamp.isascii() and stamp.isdecimal() and len(stamp) < 18):
            raise InputError.of("store.bad_cursor", "cursor: use the `next` of the page before.")
        query = query.where(
            own.updated <= int(stamp), sa.or_(own.updated < int(stamp), own.key < key)
        )
    words = fold(search).split()
    most = _SEARCHED_AT_ONCE if words else limit + 1
    query = query.add_columns(own.searched) if words else query
    rows = connection.execute(query.order_by(own.updated.desc(), own.key.desc()).limit(most)).all()
    found = [
        row for row in rows if not words or _has_all(words, f"{fold(row.title)}\n{row.searched}")
    ]
    last = found[limit - 1] if len(found) > limit else rows[-1] if len(rows) == most else None
    return found[:limit], f"{last.updated}.{last.key}" if last else ""


def _has_all(words: list[str], text: str) -> bool:
    return all(word in text for word in words)


def turns_of(
    connection: sa.Connection, owner: str, name: str, before: int | None, limit: int
) -> list[Row]:
    """The newest first."""
    query = turns.select().where(turns.c.conversation == key_of(owner, name))
    query = query if before is None else query.where(turns.c.number < before)
    numbers = query.with_only_columns(turns.c.number, turns.c.size).order_by(turns.c.number.desc())
    found = _first_within(connection.execute(numbers.limit(limit)).all(), _PAGE_BYTES)
    return list(
        connection.execute(
            turns.select().where(turns.c.number.in_(found)).order_by(turns.c.number.desc())
        )
    )


def has_turns_before(connection: sa.Connection, turn: Row) -> bool:
    earlier = turns.c.conversation == turn.conversation, turns.c.number < turn.number
    return connection.scalar(sa.select(turns.c.number).where(*earlier).limit(1)) is not None


def recaps_of(connection: sa.Connection, owner: str, name: str, limit: int) -> list[Row]:
    """What a model is told of the latest turns, oldest first, without reading their rows."""
    return list(connection.execute(_RECAPS, {"wanted": key_of(owner, name), "most": limit}))[::-1]


def find_turn(connection: sa.Connection, owner: str, turn: str) -> Row | None:
    return connection.execute(
        turns.select().where(turns.c.id == turn, turns.c.owner == owner)
    ).first()


def rights_of(connection: sa.Connection, names: Sequence[str]) -> dict[str, dict[str, str]]:
    """By turn, without reading their rows."""
    query = sa.select(turns.c.id, turns.c.rights).where(turns.c.id.in_(names))
    return {row.id: row.rights for row in connection.execute(query)}


def add_turn(connection: sa.Connection, name: str, turn: dict[str, Any]) -> None:
    owner, question, moment = turn["owner"], turn["question"], turn["created"]
    key, size = key_of(owner, name), weight_of([question, turn["recap"], turn["result"]])
    admit(connection, "turns", owner, [size])
    if known := find(connection, owner, name):
        searched = f"{known.searched}\n{fold(question)}"[-_SEARCHED_CHARACTERS:]
        connection.execute(_CHANGE_BY_KEY, {"wanted": key, "searched": searched, "updated": moment})
    else:
        title = shorten(" ".join(question.split()), TITLE_CHARACTERS)
        connection.execute(
            _NEW_CONVERSATION,
            {
                "key": key,
                "owner": owner,
                "id": name,
                "kind": turn["kind"],
                "title": title,
                "searched": fold(question),
                "created": moment,
                "updated": moment,
            },
        )
    connection.execute(_NEW_TURN, {**turn, "conversation": key, "size": size})


def change_turn(connection: sa.Connection, turn: Row, **values: Any) -> None:
    if "edit" in values:
        kept = [turn.question, values.get("recap", turn.recap), turn.result, values["edit"]]
        values["size"] = weight_of(kept)
        if values["edit"]:
            admit(connection, "turns", turn.owner, [values["size"]], replaced=[turn.size])
    connection.execute(turns.update().where(turns.c.number == turn.number).values(**values))
    connection.execute(
        conversations.update().where(conversations.c.key == turn.conversation).values(updated=now())
    )


def rename(connection: sa.Connection, owner: str, name: str, title: str) -> Row | None:
    connection.execute(
        conversations.update().where(conversations.c.key == key_of(owner, name)).values(title=title)
    )
    return find(connection, owner, name)


def delete_some(connection: sa.Connection, keys: Sequence[str]) -> int | None:
    """With their turns, links for colleagues and feedback. A pin is its owner's own copy.

    It gives how many conversations went, or None if only some of their turns have gone so far.
    """
    connection.execute(feedback.delete().where(feedback.c.conversation.in_(keys)))
    connection.execute(
        links.delete().where(links.c.conversation.in_(keys), links.c.kind == "share")
    )
    theirs = sa.select(turns.c.number, turns.c.size).where(turns.c.conversation.in_(keys))
    found = connection.execute(theirs.limit(_DELETED_TURNS + 1)).all()
    numbers = _first_within(found[:_DELETED_TURNS], _DELETED_BYTES)
    connection.execute(turns.delete().where(turns.c.number.in_(numbers)))
    if len(numbers) < len(found):
        return None
    return connection.execute(conversations.delete().where(conversations.c.key.in_(keys))).rowcount


def delete_older(connection: sa.Connection, moment: int, limit: int) -> int:
    """It gives `limit` while there may be more."""
    old = sa.select(conversations.c.key).where(conversations.c.updated < moment).limit(limit)
    count = delete_some(connection, connection.scalars(old).all())
    return limit if count is None else count


def _first_within(sized: Sequence[Row], most: int) -> list[int]:
    """The numbers of the first turns that fit in `most` bytes, and of one at least."""
    found, total = list[int](), 0
    for number, size in sized:
        if (total := total + size) > most and found:
            break
        found.append(number)
    return found
