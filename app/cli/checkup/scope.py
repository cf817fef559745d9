"""What `askserve doctor` says of the tables that a scope closes, with the lines that mend it."""

from collections.abc import Iterator, Mapping, Sequence

import tomlkit

from app.cli.checkup.findings import Finding
from chains.database.access.scope import Closure
from chains.notices import Notice


def copies_excluded(names: Sequence[str]) -> Iterator[Finding]:
    if names:
        text = Notice(
            "doctor.copies_excluded",
            "Excluded too, as shards or copies: {tables}. To show one, name it in `tables`, "
            'beside "*".',
            tables=names,
        )
        yield Finding("ok", text)


def closed_tables(
    closed: Mapping[str, Closure], section: Sequence[str], listed: Mapping[str, Sequence[str]]
) -> Iterator[Finding]:
    """`section` is where the settings are, and `listed` has the entries that they have already."""
    heading = f"[{tomlkit.key(section).as_string()}]"
    views = {name: each for name, each in closed.items() if each.kind == "view"}
    tables = {name: each for name, each in closed.items() if each.kind != "view"}
    if tables:
        lines = _causes(tables)
        filters = [
            _line(["row_filters", name], each.condition)
            for name, each in tables.items()
            if each.condition
        ]
        if filters:
            advice = Notice(
                "doctor.paste_filters",
                "To show each member their own rows, add under {heading}:",
                heading=heading,
            )
            lines += [advice, *filters]
        if openable := [name for name, each in tables.items() if each.kind != "parent"]:
            advice = Notice(
                "doctor.paste_open_tables",
                "Or keep here those that every member may read whole, under {heading}:",
                heading=heading,
            )
            lines += [advice, _line(["open_tables"], [*listed["open_tables"], *openable])]
        yield Finding("warning", Notice("doctor.lines", "{lines:\n}", lines=lines))
    if views:
        advice = Notice(
            "doctor.paste_allowed_views",
            "Keep here those that show only what may be seen, under {heading}:",
            heading=heading,
        )
        lines = [
            *_causes(views),
            advice,
            _line(["allowed_views"], [*listed["allowed_views"], *views]),
        ]
        yield Finding("warning", Notice("doctor.lines", "{lines:\n}", lines=lines))


def _causes(closed: Mapping[str, Closure]) -> list[str]:
    return [
        Notice("doctor.closed", "{table} {cause}, so it is refused.", table=name, cause=each.cause)
        for name, each in closed.items()
    ]


def _line(key: Sequence[str], value: str | list[str]) -> str:
    return f"  {tomlkit.key(key).as_string()} = {tomlkit.item(value).as_string()}"
