"""A link keeps its author's query run, for the question that it answered and its warnings."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    table = "askserve_store_links"
    # MySQL commits this step by itself, so it may be left from a start that was cut short.
    if all(each["name"] != "run" for each in sa.inspect(op.get_bind()).get_columns(table)):
        op.add_column(
            table, sa.Column("run", sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql"))
        )
