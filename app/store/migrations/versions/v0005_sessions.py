"""Sessions, and the people who have signed in."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from app.store.migrations.versions.v0001_first import _create

revision = "0005"
down_revision = "0004"

_TEXT = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")
_BLOB = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql")


def upgrade() -> None:
    # MySQL commits each step by itself, so any may be left from a start that was cut short.
    _create(
        "sessions",
        "key",
        {"of": "owner", "by_age": "expires"},
        name="owner", count="expires confirmed leased", flag="is_ended", text="sealed",
    )  # fmt: skip
    op.create_table(
        "askserve_store_people",
        sa.Column("id", sa.String(190), primary_key=True),
        sa.Column("name", _TEXT, nullable=False),
        sa.Column("email", _TEXT, nullable=False),
        sa.Column("role", _TEXT, nullable=False),
        sa.Column("groups", _BLOB, nullable=False),
        sa.Column("attributes", _BLOB, nullable=False),
        sa.Column("confirmed", sa.BigInteger, nullable=False),
        sa.Column("signed_out", sa.BigInteger, nullable=False),
        if_not_exists=True,
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
    )
