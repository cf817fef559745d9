"""A change to an upload: the choices that it gives, and what keeps it from being stored."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from chains.errors import InputError, TooLargeError
from chains.notices import Notice
from chains.spreadsheets.choices import Choices, TableChoices
from chains.spreadsheets.given_choices import patched_choices
from chains.spreadsheets.limits import check_size
from chains.spreadsheets.reading import Reading, TableReading, cited
from chains.text.characters import shorten

MAX_FILES = 20
THE_UPLOAD = Notice("files.the_upload", "The upload")


def same_name(name: str) -> InputError:
    return InputError.of("files.same_name", "Two files are named {name}.", name=name)


def check_files(files: Sequence[Mapping[str, Any]], max_bytes: int) -> None:
    """All that an upload would have."""
    names = [each["name"] for each in files]
    if taken := next((name for name in names if names.count(name) > 1), None):
        raise same_name(taken)
    if len(files) > MAX_FILES:
        raise TooLargeError.of(
            "files.too_many_files", "An upload holds at most {limit} files.", limit=MAX_FILES
        )
    check_size(THE_UPLOAD, sum(each["bytes"] for each in files), max_bytes)


def with_patch(choices: Choices, patch: object) -> Choices:
    """A row can be named with its label or without. Only the latest choice of it is kept."""
    patched = patched_choices(choices, patch)
    for source, chosen in patched.get("tables", {}).items():
        earlier = choices.get("tables", {}).get(source, {}).get("rows", {}).items()
        oldest_first = sorted(chosen.get("rows", {}).items(), key=lambda each: each not in earlier)
        if latest := {_number_in(key): (key, choice) for key, choice in oldest_first}:
            chosen["rows"] = dict(latest.values())
    return patched


def by_number(choices: Choices) -> Choices:
    """An upload's rows never move, but another encoding changes their labels."""
    numbered = deepcopy(choices)
    for chosen in numbered.get("tables", {}).values():
        if rows := chosen.get("rows"):
            chosen["rows"] = {_number_in(key): choice for key, choice in rows.items()}
    return numbered


def _number_in(key: str) -> str:
    return key.partition(":")[0]


def check_all_found(before: Choices, after: Choices, reading: Reading) -> None:
    """Only what is newly chosen: another heading row may well rename a column that has a type."""
    tables = {table.source: table for table in reading.tables}
    for source, chosen in after.get("tables", {}).items():
        earlier = before.get("tables", {}).get(source, {})
        if not _is_new(chosen, earlier):
            continue
        if source not in tables:
            raise InputError.of(
                "files.no_such_source",
                "reading: no table has the source {source!r}. There are {sources}.",
                source=shorten(source, 200),
                sources=cited((each, "") for each in tables),
            )
        _check_table(tables[source], chosen, earlier)


def _is_new(chosen: object, earlier: object) -> bool:
    """Whether anything has been set, and not only taken back."""
    if isinstance(chosen, dict) and isinstance(earlier, dict):
        return any(_is_new(value, earlier.get(key)) for key, value in chosen.items())
    return chosen != earlier


def _check_table(table: TableReading, chosen: TableChoices, earlier: TableChoices) -> None:
    if not table.shown:
        raise InputError.of(
            "files.nothing_to_choose",
            "reading: {file} states its own rows and types, so there is nothing to choose.",
            file=table.file,
        )
    for name, column in chosen.get("columns", {}).items():
        if name not in table.columns and _is_new(column, earlier.get("columns", {}).get(name)):
            raise InputError.of(
                "files.no_such_column",
                "reading: {table} has no column {name!r}. It has {columns}.",
                table=table.name,
                name=shorten(name, 200),
                columns=cited((each, "") for each in table.columns),
            )
    # A row that is chosen is always among those shown.
    rows = {key: row for row in table.shown for key in (row.key, str(row.number))}
    for key, choice in chosen.get("rows", {}).items() - earlier.get("rows", {}).items():
        row = rows.get(key)
        if not row or row.role != ("data" if choice == "keep" else "left_out"):
            raise InputError.of(
                "files.no_such_row",
                "{table} has no row {row}, or that row is empty, a heading, or above the table.",
                table=table.name,
                row=shorten(key, 200),
            )
