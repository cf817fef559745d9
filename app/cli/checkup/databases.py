"""Checks a database, and gives the lines of settings that mend what its scope closes."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence

import tomlkit

from app.cli.checkup.files import check_files
from app.cli.checkup.findings import Finding, failed, ok, warning
from app.cli.checkup.knowledge import check_knowledge
from app.settings import Settings
from chains.database import Database
from chains.database.access.scope import Closure, UnmatchedHiddenColumnError
from chains.notices import Notice
from chains.sql import Knowledge


async def check_database(
    database: Database, knowledge: Knowledge | None, settings: Settings
) -> AsyncIterator[Finding]:
    try:
        catalog = await database.catalog()
    except UnmatchedHiddenColumnError as error:
        names = ", ".join(error.entries)
        yield failed(
            Notice(
                "doctor.hidden_unmatched",
                "No query runs while hidden_columns matches nothing with: {names}",
                names=names,
            )
        )
        return
    count = len(catalog.tables)
    yield Finding(
        "ok" if count else "warning",
        Notice("doctor.visible", "Visible tables and views: {count:,}.", count=count),
    )

    for finding in check_files(database, settings):
        yield finding

    review = await database.review()
    for text in review.warnings:
        yield warning(text)
    listed = {"allowed_views": database.rules.allowed_views}
    for finding in (
        *copies_excluded(review.copies),
        *closed_tables(review.closed, ["databases", database.name], listed),
    ):
        yield finding
    if review.account.excess:
        advice = Notice(
            "doctor.account_can_write",
            "The account can do more than read: {privileges}.\nAskServe will not write, but "
            "give it a read-only account as well:",
            privileges=", ".join(review.account.excess),
        )
        yield warning(Notice("doctor.lines", "{lines:\n}", lines=[advice, *review.account.grant]))
    else:
        yield ok(Notice("doctor.read_only", "It is opened with no right to write."))

    if knowledge:
        async for finding in check_knowledge(database, knowledge):
            yield finding


def copies_excluded(names: Sequence[str]) -> Iterator[Finding]:
    if names:
        text = Notice(
            "doctor.copies_excluded",
            "Excluded too, as shards or copies: {tables}. To show one, name it in `tables`, "
            'beside "*".',
            tables=names,
        )
        yield ok(text)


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
        yield warning(Notice("doctor.lines", "{lines:\n}", lines=lines))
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
        yield warning(Notice("doctor.lines", "{lines:\n}", lines=lines))


def _causes(closed: Mapping[str, Closure]) -> list[str]:
    return [
        Notice("doctor.closed", "{table} {cause}, so it is refused.", table=name, cause=each.cause)
        for name, each in closed.items()
    ]


def _line(key: Sequence[str], value: str | list[str]) -> str:
    return f"  {tomlkit.key(key).as_string()} = {tomlkit.item(value).as_string()}"
