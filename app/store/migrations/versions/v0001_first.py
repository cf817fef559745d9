"""Conversations, links, feedback, verified queries and the audit."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0001"
down_revision = None

_TYPES: dict[str, Any] = {
    "key": sa.String(64),
    "name": sa.String(190),
    "text": sa.Text().with_variant(mysql.LONGTEXT(), "mysql"),
    "count": sa.BigInteger(),
    "flag": sa.Boolean(),
    "blob": sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql"),
}


def upgrade() -> None:
    _create(
        "conversations",
        "key",
        {"of": "owner updated key", "by_age": "updated"},
        name="owner kind", text="id title searched", count="created updated",
    )  # fmt: skip
    _create(
        "turns",
        "number",
        {"of": "conversation number"},
        key="conversation", name="owner kind database", text="question recap",
        count="created size", flag="is_follow_up", blob="result rights edit? chart?",
    )  # fmt: skip
    _create(
        "links",
        "number",
        {"of": "owner kind number", "in": "conversation"},
        key="turn conversation rows_digest", name="owner kind database",
        text="author question sql answer", count="created", blob="chart?",
    )  # fmt: skip
    _create(
        "feedback",
        "number",
        {"on": "database is_open number", "in": "conversation"},
        key="turn conversation", name="owner database", count="created",
        text="author question sql corrected_sql comment", flag="correct is_follow_up is_open",
    )  # fmt: skip
    _create(
        "verified",
        "id",
        {"by_revision": "revision", "on": "database is_deleted revision"},
        name="database", text="question sql curator fault", count="revision updated",
        flag="is_deleted",
    )  # fmt: skip
    _create(
        "audit",
        "number",
        {"by_time": "time"},
        count="time rows input_tokens output_tokens", name="caller_id outcome", flag="is_internal",
        text="caller role request_id route database question sql",
    )  # fmt: skip
    counters = _create("counters", "name", {}, count="value")
    op.execute(counters.delete())
    op.bulk_insert(counters, [{"name": name, "value": 0} for name in ("verified", "heartbeat")])


def _create(table: str, primary: str, indexes: dict[str, str], **by_type: str) -> sa.Table:
    """MySQL commits each of these steps by itself, so each looks for what is there."""
    name = f"askserve_store_{table}"
    columns: list[sa.Column[Any]] = [sa.Column(primary, _TYPES["key"], primary_key=True)]
    if primary == "number":
        number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
        columns = [
            sa.Column("number", number, primary_key=True),
            sa.Column("id", _TYPES["key"], nullable=False, unique=True),
        ]
    columns += (
        sa.Column(column.rstrip("?"), _TYPES[kind], nullable=column.endswith("?"))
        for kind, names in by_type.items()
        for column in names.split()
    )
    options: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}
    created = op.create_table(name, *columns, if_not_exists=True, **options)
    present = {index["name"] for index in sa.inspect(op.get_bind()).get_indexes(name)}
    for suffix, indexed in indexes.items():
        if f"{name}_{suffix}" not in present:
            op.create_index(f"{name}_{suffix}", name, indexed.split())
    return created
