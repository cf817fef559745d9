"""`askserve people`: who has signed in, and signing them out."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import ConfigOption, localised, note, open_store
from app.cli.tables import show_table
from chains.errors import InputError
from chains.notices import Notice
from chains.text.characters import plain

if TYPE_CHECKING:
    from app.store.connection import Store
    from app.store.tables import Row

people = typer.Typer(invoke_without_command=True)

_SHORT_ID = 12
_HEADINGS = {
    "name": Notice("people.name", "name"),
    "email": Notice("people.email", "email"),
    "role": Notice("people.role", "role"),
    "confirmed": Notice("people.confirmed", "confirmed"),
    "sessions": Notice("people.sessions", "sessions"),
    "id": Notice("people.id", "id"),
}


@people.callback()
def list_people(
    context: typer.Context,
    search: Annotated[str, typer.Option(metavar="TEXT", help="In the name, email or role.")] = "",
    as_json: Annotated[
        bool, typer.Option("--json", help="As JSON Lines, with groups and attributes.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """List the people who have signed in, or sign one out."""
    from app.store import people as records

    context.obj = config
    if context.invoked_subcommand:
        return
    with _opened(config) as store:
        rows = [
            row
            for row in store.run(records.outlines, writes=False)
            if any(plain(search) in plain(text) for text in (row.name, row.email, row.role))
        ]
        if as_json:
            for row in rows:
                whole = store.run(partial(records.find, id=row.id), writes=False) or row
                print(json.dumps(_exported(row._asdict() | whole._asdict()), ensure_ascii=False))
        elif rows:
            _show(rows, _SHORT_ID)
        else:
            note(Notice("people.nobody", "Nobody is listed."))


@people.command("sign-out")
def sign_out(
    context: typer.Context,
    who: Annotated[str, typer.Argument(help="A name, an email address or an id.")] = "",
    everyone: Annotated[
        bool, typer.Option("--all", help="Everyone, and the browsers of keys too.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """End a person's sessions on every replica, and refuse the tokens that they hold."""
    from app.store import people as records

    if bool(who.strip()) == everyone:
        raise InputError.of("people.who_or_all", "Name one person, or give --all.")
    with _opened(config or context.obj) as store:
        person = None if everyone else _only(who, store.run(records.outlines, writes=False))
        ending = partial(records.sign_out, id=person.id if person else None)
        count = store.run(ending, writes=True)
    if person and person.id.startswith("proxy:"):
        raise InputError.of(
            "people.by_proxy",
            "{name} is signed in by the proxy, and has no session here. Sign them out there.",
            name=person.name,
        )
    note(
        Notice(
            "people.signed_out",
            "Signed out {name}. Sessions ended: {count:,}. To keep someone out, also remove their "
            "access at the provider.",
            name=person.name if person else Notice("people.everyone", "everyone"),
            count=count,
        )
    )


@contextmanager
def _opened(config: Path | None) -> Iterator["Store"]:
    with open_store(config) as store:
        if store.is_new:
            # Signing everyone out of an empty store would look like success.
            raise InputError.of(
                "people.no_store",
                "There is no store at {url}. Run this as the service's user, with its settings.",
                url=store.safe_url,
            )
        yield store


def _only(who: str, rows: list["Row"]) -> "Row":
    """An id comes first, since people may choose their own names."""
    wanted = plain(who)
    found = [row for row in rows if len(wanted) >= _SHORT_ID and row.id.startswith(wanted)]
    found = found or [row for row in rows if wanted in (plain(row.name), plain(row.email))]
    if not found:
        raise InputError.of(
            "people.unknown", "Nobody is called {who!r}. See askserve people.", who=who
        )
    if len(found) > 1:
        _show(found, None)
        raise InputError.of(
            "people.several", "Several people are called {who!r}. Give an id.", who=who
        )
    return found[0]


def _show(rows: list["Row"], id_length: int | None) -> None:
    # Most providers' name for a person is their address, and a terminal is narrow.
    has_emails = any(row.email not in ("", row.name) for row in rows)
    names = [name for name in _HEADINGS if name != "email" or has_emails]
    columns = [{"name": localised(_HEADINGS[name]), "type": "text"} for name in names]
    shown = (
        row._asdict()
        | {"confirmed": f"{_time(row.confirmed):%Y-%m-%d %H:%M}", "id": row.id[:id_length]}
        for row in rows
    )
    show_table({"columns": columns, "rows": [[each[name] for name in names] for each in shown]})


def _exported(record: dict[str, Any]) -> dict[str, Any]:
    from app.store.people import NEVER

    return record | {
        name: _time(record[name]).isoformat(timespec="seconds") if record[name] != NEVER else None
        for name in ("confirmed", "signed_out")
    }


def _time(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000).astimezone()
