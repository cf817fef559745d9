"""`askserve store`: back up and restore the service's own database."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import ConfigOption, note, settings_from, warn
from chains.errors import InputError, UnavailableError
from chains.notices import Notice

if TYPE_CHECKING:
    from app.store.file import StoreFile

store = typer.Typer(help="Back up or restore a SQLite store.", no_args_is_help=True)


@store.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A new file.")], config: ConfigOption = None
) -> None:
    """Copy the store to FILE, and check it. The service may be running."""
    from app.store import backups

    with _store_file(config) as on_disk:
        backups.back_up(on_disk, file.expanduser())
    note(Notice("store.backed_up", "The store is backed up in {file}.", file=file))


@store.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A backup.")], config: ConfigOption = None
) -> None:
    """Put a backup in the store's place, and sign everyone out. Stop the service first."""
    from app.store import backups

    with _store_file(config) as on_disk:
        replaced, later_records = backups.restore(on_disk, file.expanduser())
    note(Notice("store.restored", "The store is restored. Everyone must sign in again."))
    if replaced:
        note(Notice("store.set_aside", "The store that it replaces is {file}.", file=replaced))
    if later_records is None:
        warn(
            Notice(
                "store.audit_not_carried",
                "That store cannot be read, so its audit records since the backup are missing.",
            )
        )
    elif later_records:
        note(
            Notice(
                "store.audit_carried",
                "Audit records kept from it: {count:,}.",
                count=later_records,
            )
        )


@contextmanager
def _store_file(config: Path | None) -> Iterator["StoreFile"]:
    from app.store.connection import Store
    from app.store.file import LockedError

    own = Store(settings_from(config).store_url.get_secret_value())
    if not own.on_disk:
        raise InputError.of(
            "store.on_a_server",
            "The store is on a server. Back it up with `pg_dump` or `mysqldump "
            "--single-transaction --hex-blob`. To restore it, stop every replica, load the "
            "dump, and run `askserve people sign-out --all`, so that no session that was ended "
            "comes back.",
        )
    try:
        _require_owner(own.on_disk.path)
        yield own.on_disk
    except LockedError:
        raise UnavailableError.of(
            "store.in_use",
            "The store {file} is in use. Stop the service, then try again.",
            file=own.file,
        ) from None
    except (OSError, sqlite3.Error) as error:
        raise UnavailableError.of(
            "store.not_copied", "The store could not be copied: {cause}", cause=error
        ) from None


def _require_owner(file: Path) -> None:
    """The service could not open what root makes beside its store."""
    if os.name == "posix" and os.geteuid() == 0 and file.exists() and file.stat().st_uid:
        raise InputError.of("store.not_as_root", "Run this as the user who owns {file}.", file=file)
