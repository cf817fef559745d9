"""Brings a store to this release's version, once, however many replicas start together."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from chains.database.access.scope import STORE_PREFIX
from chains.errors import ConfigurationError

VERSIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007", "0008", "0009")
VERSION_TABLE = f"{STORE_PREFIX}version"
_VERSION = sa.table(VERSION_TABLE, sa.column("version_num"))
_LOCK = sa.Table(
    f"{STORE_PREFIX}lock",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
)
# Alembic keeps its context in a module.
_migrating = threading.Lock()


class NewerStoreError(ConfigurationError):
    code = "store_unavailable"


def is_current(connection: sa.Connection) -> bool:
    if not sa.inspect(connection).has_table(_VERSION.name):
        return False
    version = connection.scalar(sa.select(_VERSION.c.version_num))
    if version and version not in VERSIONS:
        raise NewerStoreError.of(
            "store.newer",
            "The store was written by a newer release (version {version}), and is left as it "
            "is. Upgrade AskServe, or set ASKSERVE_STORE_URL to another.",
            version=version[:32],
        )
    return bool(version == VERSIONS[-1])


def migrate(engine: sa.Engine, *, has_one_writer: bool) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    with _migrating, _alone(engine, has_one_writer) as connection:
        if not is_current(connection):
            config.attributes |= {"connection": connection, "version_table": _VERSION.name}
            command.upgrade(config, "head")
            logging.getLogger("askserve").info("The store is now at version %s.", VERSIONS[-1])


@contextmanager
def _alone(engine: sa.Engine, has_one_writer: bool) -> Iterator[sa.Connection]:
    """A row that is being changed is a lock, and one that a crash releases."""
    from alembic.migration import MigrationContext

    if has_one_writer:
        with engine.begin() as connection:
            yield connection
        return
    for making in (sa.schema.CreateTable(_LOCK, if_not_exists=True), _LOCK.insert().values(id=1)):
        # Another replica may have made it. If nobody could, the update says so.
        with suppress(sa.exc.IntegrityError, sa.exc.ProgrammingError), engine.begin() as connection:
            connection.execute(making)
    with engine.begin() as holder:
        holder.execute(_LOCK.update().values(id=1))
        if MigrationContext.configure(holder).impl.transactional_ddl:
            # The replicas that wait may hold every other connection of a pooler.
            yield holder
        else:
            # Each change to a table commits, which would release the lock.
            with engine.begin() as connection:
                yield connection
