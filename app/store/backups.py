"""Copies of a SQLite store. They work on the file as it is, so nothing is migrated."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from app.store import migrating, people, tables
from app.store.audit import STARTED
from app.store.file import (
    LockedError,
    StoreFile,
    connect,
    damage_in,
    shows_damage,
    size_of,
    sync_folder,
)
from chains.errors import InputError

_AUDITED, _LATER = (
    ", ".join(f'{prefix}"{each.name}"' for each in tables.audit.c if not each.primary_key)
    for prefix in ("", "excluded.")
)


class Restored(NamedTuple):
    """`later_records` were carried over from the audit of `replaced`; None if it was unreadable."""

    replaced: Path | None
    later_records: int | None


def back_up(store: StoreFile, target: Path) -> None:
    """A snapshot, which writers do not wait for."""
    if target.exists():
        raise InputError.of(
            "store.backup_exists", "{file} is there already. Name a new file.", file=target
        )
    _require_file(store.path)
    with closing(store):
        store.open()
        with _copy_of(store.path, target.parent) as copy:
            _put_in_place(copy, target)


def restore(store: StoreFile, backup: Path) -> Restored:
    """The store that it replaces is kept beside it."""
    _require_file(backup)
    with store.alone(), _copy_of(backup, store.path.parent) as copy:
        restored = Restored(None, 0)
        _refuse_tokens(copy)
        if size_of(store.path):
            _require_unused(store.path)
            aside = f"{store.path}.replaced-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
            restored = Restored(Path(aside), _carry_audit(store.path, copy))
        # SQLite would apply these to the new file.
        for suffix in ("-shm", "-journal", "-wal", ""):
            if (old := Path(f"{store.path}{suffix}")).exists():
                old.rename(f"{restored.replaced or f'{store.path}.stale'}{suffix}")
        sync_folder(store.path.parent)
        _put_in_place(copy, store.path)
        return restored


def _refuse_tokens(copy: Path) -> None:
    """The backup does not know who has been signed out since."""
    with closing(connect(copy, "rw")) as connection:
        marking = f"REPLACE INTO {tables.counters.name} (name, value) VALUES (?, ?)"
        connection.execute(marking, [people.EVERYONE, tables.now()])


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError.of("store.no_file", "There is no file {file}.", file=path)


def _require_unused(path: Path) -> None:
    """Finds users of the file that take none of our locks, such as a `sqlite3` shell."""
    try:
        with closing(connect(path, "rw", 1)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise LockedError from None


@contextmanager
def _copy_of(source: Path, folder: Path) -> Iterator[Path]:
    """A checked copy, without sessions: one that has been ended since must not come back."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".askserve-") as scratch:
        (copy := Path(scratch, "copy")).touch(mode=0o600)
        if damage := damage_in(source):
            raise InputError.of(
                "store.file_damaged",
                "{file} is not a sound store ({damage}). Nothing was changed.",
                file=source,
                damage=damage,
            )
        with closing(connect(source, "ro")) as connection:
            _require_store(connection, source)
            connection.execute("VACUUM INTO ?", [str(copy)])
        with closing(connect(copy, "rw")) as connection:
            connection.execute("PRAGMA secure_delete = ON")
            if _has_table(connection, tables.sessions.name):
                connection.execute(f"DELETE FROM {tables.sessions.name}")
        yield copy


def _require_store(connection: sqlite3.Connection, file: Path) -> None:
    table = migrating.VERSION_TABLE
    query = f"SELECT version_num FROM {table}"
    found = _has_table(connection, table) and connection.execute(query).fetchone()
    if not (found and found[0] in migrating.VERSIONS):
        raise InputError.of(
            "store.not_a_store",
            "{file} is not a store of this release or an earlier one. Nothing was changed.",
            file=file,
        )


def _has_table(connection: sqlite3.Connection, name: str) -> bool:
    query = "SELECT 1 FROM sqlite_master WHERE name = ?"
    return bool(connection.execute(query, [name]).fetchone())


def _carry_audit(old: Path, copy: Path) -> int | None:
    """Going back in time must not erase who ran what since."""
    if damage_in(old):
        return None
    table = tables.audit.name
    with closing(connect(copy, "rw")) as connection:
        connection.execute("ATTACH ? AS old", [f"{old.as_uri()}?mode=ro"])
        try:
            return connection.execute(
                f"INSERT INTO main.{table} ({_AUDITED}) "
                f"SELECT {_AUDITED} FROM old.{table} WHERE true ORDER BY number "
                # A query that was running during the backup has ended since.
                f"ON CONFLICT (id) DO UPDATE SET ({_AUDITED}) = ({_LATER}) "
                f"WHERE (excluded.outcome <> '{STARTED}', excluded.input_tokens) "
                f"> (outcome <> '{STARTED}', input_tokens)"
            ).rowcount
        except sqlite3.Error as error:
            if shows_damage(error) or error.sqlite_errorcode == sqlite3.SQLITE_ERROR:
                return None
            raise


def _put_in_place(copy: Path, target: Path) -> None:
    with copy.open("rb+") as file:
        os.fsync(file.fileno())
    copy.replace(target)
    sync_folder(target.parent)
