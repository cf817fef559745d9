"""An upload can be renamed, added to, and told how to read its files."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0009"
down_revision = "0008"

_BLOB = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql")


def upgrade() -> None:
    table = "askserve_store_uploads"
    # MySQL commits each step by itself, so any may be left from a start that was cut short.
    present = {each["name"] for each in sa.inspect(op.get_bind()).get_columns(table)}
    for column in (
        sa.Column("name", sa.Text().with_variant(mysql.LONGTEXT(), "mysql")),
        sa.Column("reading", _BLOB),
        sa.Column("table_names", _BLOB),
        sa.Column("version", sa.String(64), nullable=False, server_default=""),
    ):
        if column.name not in present:
            op.add_column(table, column)
