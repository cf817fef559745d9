"""The store's tables as this release has them. Times are milliseconds since 1970."""

import time
import zlib
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json
from sqlalchemy.dialects import mysql

from chains.database.access.scope import STORE_PREFIX
from chains.notices import notices_in, with_restored

Row = sa.Row[*tuple[Any, ...]]
metadata = sa.MetaData()


def now() -> int:
    return time.time_ns() // 1_000_000


class Words(sa.TypeDecorator[str]):
    """Text of any length. PostgreSQL takes no NUL, and no server takes half a surrogate pair."""

    impl = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class Document(sa.TypeDecorator[Any]):
    """JSON, compressed, so that the largest result fits a server's largest packet."""

    impl = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql")
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> bytes | None:
        if value is None:
            return None
        text = to_json(value, bytes_mode="base64", inf_nan_mode="strings", fallback=str)
        # The codes of its errors and warnings go on a second line.
        notices = notices_in(value)
        return zlib.compress(b"%b\n%b" % (text, to_json(notices)) if notices else text, 1)

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> Any:
        if value is None:
            return None
        text, _, notices = zlib.decompress(value).partition(b"\n")
        return with_restored(from_json(text), from_json(notices or b"[]"))


def _table(name: str, *parts: Any) -> sa.Table:
    return sa.Table(STORE_PREFIX + name, metadata, *parts)


def _index(name: str, *columns: str) -> sa.Index:
    return sa.Index(f"{STORE_PREFIX}{name}", *columns)


def _number() -> sa.Column[int]:
    return sa.Column(
        "number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True
    )


def _of(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _weight(table: str, *owner: str) -> tuple[sa.Column[int], sa.Index]:
    """What a row counts for in its owner's quota."""
    column: sa.Column[int] = sa.Column("weight", sa.BigInteger, nullable=False, server_default="0")
    return column, _index(f"{table}_weights", *owner, "weight")


_Key, _Name = sa.String(64), sa.String(190)

# `key` is a digest of the owner and the id that the owner chose.
conversations = _table(
    "conversations",
    sa.Column("key", _Key, primary_key=True),
    *_of(_Name, "owner", "kind"),
    *_of(Words, "id", "title", "searched"),
    *_of(sa.BigInteger, "created", "updated"),
    _index("conversations_of", "owner", "updated", "key"),
    _index("conversations_by_age", "updated"),
)
# `rights` holds the fingerprint of each view that a result was read through.
turns = _table(
    "turns",
    _number(),
    sa.Column("id", _Key, nullable=False, unique=True),
    *_of(_Key, "conversation"),
    *_of(_Name, "owner", "kind", "database"),
    *_of(Words, "question", "recap"),
    *_of(sa.BigInteger, "created", "size"),
    *_of(sa.Boolean, "is_follow_up"),
    *_of(Document, "result", "rights"),
    sa.Column("edit", Document),
    sa.Column("chart", Document),
    _index("turns_weights", "owner", "size"),
    _index("turns_of", "conversation", "number"),
)
# A link for colleagues, or a pin on its owner's board. Neither holds a row.
links = _table(
    "links",
    _number(),
    sa.Column("id", _Key, nullable=False, unique=True),
    *_of(_Key, "turn", "conversation", "rows_digest"),
    *_of(_Name, "owner", "kind", "database"),
    *_of(Words, "author", "question", "sql", "answer"),
    *_of(sa.BigInteger, "created"),
    sa.Column("chart", Document),
    # The author's query run, without its rows. A link from before revision 0008 has none.
    sa.Column("run", Document),
    *_weight("links", "owner", "kind"),
    _index("links_of", "owner", "kind", "number"),
    _index("links_in", "conversation"),
)
feedback = _table(
    "feedback",
    _number(),
    sa.Column("id", _Key, nullable=False, unique=True),
    *_of(_Key, "turn", "conversation"),
    *_of(_Name, "owner", "database"),
    *_of(Words, "author", "question", "sql", "corrected_sql", "comment"),
    *_of(sa.Boolean, "correct", "is_follow_up", "is_open"),
    *_of(sa.BigInteger, "created"),
    *_weight("feedback", "owner"),
    _index("feedback_on", "database", "is_open", "number"),
    _index("feedback_in", "conversation"),
)
# A deleted one stays as an empty row, so that other replicas learn of it by `revision`.
verified = _table(
    "verified",
    sa.Column("id", _Key, primary_key=True),
    *_of(_Name, "database", "curator_id"),
    *_of(Words, "question", "sql", "curator", "fault"),
    *_of(sa.BigInteger, "revision", "updated"),
    *_of(sa.Boolean, "is_deleted"),
    *_weight("verified", "curator_id"),
    _index("verified_by_revision", "revision"),
    _index("verified_on", "database", "is_deleted", "revision"),
)
# `key` is a digest of the owner, the passage and all that changes its translation.
memory = _table(
    "memory",
    sa.Column("key", _Key, primary_key=True),
    *_of(_Name, "owner"),
    *_of(sa.BigInteger, "used"),
    *_of(Document, "entry"),
    *_weight("memory", "owner"),
    _index("memory_of", "owner"),
    _index("memory_by_age", "used"),
)
glossaries = _table(
    "glossaries",
    sa.Column("key", _Key, primary_key=True),
    *_of(_Name, "owner", "language"),
    *_of(Words, "name"),
    *_of(sa.BigInteger, "size", "updated"),
    *_of(Document, "terms"),
    *_weight("glossaries", "owner"),
    _index("glossaries_of", "owner"),
)
counters = _table(
    "counters", sa.Column("name", _Key, primary_key=True), *_of(sa.BigInteger, "value")
)
audit = _table(
    "audit",
    _number(),
    sa.Column("id", _Key, nullable=False, unique=True),
    *_of(sa.BigInteger, "time", "rows", "input_tokens", "output_tokens"),
    *_of(_Name, "caller_id", "outcome"),
    *_of(Words, "caller", "role", "request_id", "route", "database", "question", "sql"),
    *_of(sa.Boolean, "is_internal"),
    _index("audit_by_time", "time"),
)
# `files` lists each one's name and size. Until all its parts are stored, an upload is not whole.
# Files that are added later have their parts under a row of their own, their `holder`.
# Its `owner` is the upload.
uploads = _table(
    "uploads",
    sa.Column("id", _Key, primary_key=True),
    *_of(_Name, "owner"),
    *_of(sa.BigInteger, "created", "expires"),
    *_of(sa.Boolean, "is_whole"),
    *_of(Document, "files"),
    sa.Column("name", Words),
    sa.Column("reading", Document),
    # By source: the names that its tables had when files were last added.
    sa.Column("table_names", Document),
    # Another one with each change to its files or its reading.
    sa.Column("version", _Key, nullable=False, server_default=""),
    _index("uploads_of", "owner"),
)
# The files' bytes, in order. Each file begins a new part.
upload_parts = _table(
    "upload_parts",
    sa.Column("upload", _Key, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    *_of(Document.impl, "data"),
)
# What an account has used of a rate or a budget, by the time at which that stops counting.
counts = _table(
    "counts",
    sa.Column("account", _Name, primary_key=True),
    sa.Column("ends", sa.BigInteger, primary_key=True, autoincrement=False),
    *_of(sa.BigInteger, "amount"),
    _index("counts_by_age", "ends"),
)
# `key` is a digest of the cookie. One replica at a time asks the provider, until `leased`.
sessions = _table(
    "sessions",
    sa.Column("key", _Key, primary_key=True),
    *_of(_Name, "owner"),
    *_of(sa.BigInteger, "expires", "confirmed", "leased"),
    *_of(sa.Boolean, "is_ended"),
    *_of(Words, "sealed"),
    _index("sessions_of", "owner"),
    _index("sessions_by_age", "expires"),
)
# What the provider or the proxy last said of a person. `signed_out` is when the operator did that.
people = _table(
    "people",
    sa.Column("id", _Name, primary_key=True),
    *_of(Words, "name", "email", "role"),
    *_of(Document, "groups", "attributes"),
    *_of(sa.BigInteger, "confirmed", "signed_out"),
)
