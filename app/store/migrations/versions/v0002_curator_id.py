"""A verified query's curator by id, since two people may have one name."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    table = "askserve_store_verified"
    # MySQL commits this step by itself, so it may be left from a start that was cut short.
    if all(each["name"] != "curator_id" for each in sa.inspect(op.get_bind()).get_columns(table)):
        op.add_column(
            table, sa.Column("curator_id", sa.String(190), nullable=False, server_default="")
        )
