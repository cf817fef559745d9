"""`askserve audit`: who ran what, and how much each person has used."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import ConfigOption, allow_only_one, note, open_store
from app.cli.tables import show_table, write_csv
from chains.errors import InputError
from chains.notices import Notice
from chains.text.characters import plain, shorten

if TYPE_CHECKING:
    from app.store.audit import Selection
    from app.store.connection import Store

_COUNTS = ("rows", "input_tokens", "output_tokens")
_EXPORTED = (
    *("time", "caller", "role", "route", "database", "question", "sql", "outcome", *_COUNTS),
    *("caller_id", "request_id", "is_internal"),
)
_SHOWN = ("time", "caller", "database", "question", "sql", "outcome", "rows")
_AT_ONCE = 1_000

_When = Annotated[
    str, typer.Option(metavar="WHEN", help="A date, a date and time, or 7d or 12h ago.")
]


def audit(
    since: _When = "",
    until: _When = "",
    caller: Annotated[str, typer.Option(metavar="NAME", help="A key's or a person's name.")] = "",
    database: Annotated[str, typer.Option(metavar="NAME")] = "",
    outcome: Annotated[str, typer.Option(help="ok, or an error's code such as sql_refused.")] = "",
    search: Annotated[str, typer.Option(metavar="TEXT", help="In the SQL or the question.")] = "",
    internal: Annotated[
        bool, typer.Option("--internal", help="Also the service's own probes.")
    ] = False,
    summary: Annotated[bool, typer.Option("--summary", help="Sum the use of each person.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Only the latest. On a screen, 50.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Export as JSON Lines.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Export as CSV.")] = False,
    config: ConfigOption = None,
) -> None:
    """List or export the audit trail, or sum it by person."""
    from app.store.audit import Selection

    allow_only_one({"--json": as_json, "--csv": as_csv})
    times = _moment(since, "--since"), _moment(until, "--until")
    selection = Selection(
        *times, caller.strip(), database.strip(), plain(outcome), search, internal
    )
    is_export = as_json or as_csv
    names: tuple[str, ...] = _EXPORTED if is_export else _SHOWN
    if summary:
        names = ("caller", "queries", "not_run", *_COUNTS, *(("caller_id",) if is_export else ()))
    with open_store(config) as store:
        records = _records(store, selection, summary, limit or (None if is_export else 50))
        rows = ([_cell(name, record._mapping[name]) for name in names] for record in records)
        _print(names, rows, as_json=as_json, as_csv=as_csv)


def _print(
    names: tuple[str, ...], rows: Iterator[list[Any]], *, as_json: bool, as_csv: bool
) -> None:
    counts = (*_COUNTS, "queries", "not_run")
    types = {"time": "datetime", **dict.fromkeys(counts, "integer")}
    columns = [{"name": name, "type": types.get(name, "text")} for name in names]
    if as_json:
        for row in rows:
            print(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False))
    elif as_csv:
        write_csv({"columns": columns, "rows": rows})
    elif short := [[shorten(c, 200) if isinstance(c, str) else c for c in row] for row in rows]:
        show_table({"columns": columns, "rows": short})
    else:
        note(Notice("terminal.no_record", "No record matches."))


def _records(
    store: "Store", selection: "Selection", summary: bool, limit: int | None
) -> Iterator[Any]:
    from app.store import audit as trail

    if summary:
        yield from store.run(partial(trail.use_by_person, selection=selection), writes=False)
    elif limit:
        yield from store.run(partial(trail.latest, selection=selection, limit=limit), writes=False)
    else:
        after = 0
        while rows := store.run(
            partial(trail.page, selection=selection, after=after, limit=_AT_ONCE), writes=False
        ):
            yield from rows
            after = rows[-1].number


def _cell(name: str, value: Any) -> Any:
    if name == "time":
        return datetime.fromtimestamp(value / 1000).astimezone().isoformat(timespec="seconds")
    return value if isinstance(value, (str, bool)) else int(value)


def _moment(written: str, option: str) -> int:
    """A date alone, after --until, includes that day. Times are this machine's unless they say."""
    if not (text := plain(written).replace("/", "-")):
        return 0
    try:
        if ago := re.fullmatch(r"(\d{1,5}) ?([dh])", text):
            moment = datetime.now() - timedelta(hours=int(ago[1]) * (24 if ago[2] == "d" else 1))
        else:
            moment = datetime.fromisoformat(text.upper())
            moment += timedelta(days=option == "--until" and len(text) <= 10)
        return int(moment.timestamp() * 1000)
    except (ValueError, OverflowError):
        raise InputError.of(
            "terminal.bad_time",
            "{option}: write 2026-01-31, 2026-01-31T09:00, 7d or 12h.",
            option=option,
        ) from None
