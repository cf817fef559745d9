"""Doubts about how a file is read, as a caller is told of them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from typing_extensions import TypedDict

from chains.errors import AmbiguousFileError
from chains.notices import Notice, joined
from chains.spreadsheets.choices import Choices
from chains.spreadsheets.reading import Doubt, TableReading, cited
from chains.text.characters import shorten

# `doubts` has them all, and whole.
_DOUBTS_IN_A_MESSAGE, _LONGEST_CHOICE = 5, 1_000


class OfferedChoice(TypedDict):
    label: str
    # Whole, so that it can be sent back as it is.
    reading: Choices


class OpenDoubt(TypedDict):
    question: str
    database: str
    table: str
    columns: list[str]
    cells: list[dict[str, str]]
    choices: list[OfferedChoice]


def in_full(doubt: Doubt, table: TableReading, database: str) -> OpenDoubt:
    return {
        "question": doubt.question,
        "database": database,
        "table": table.name,
        "columns": list(doubt.columns),
        "cells": [cell._asdict() for cell in doubt.cells],
        "choices": [
            {"label": each.label, "reading": {"tables": {table.source: each.reading}}}
            for each in doubt.choices
        ],
    }


def without_cells(doubt: Mapping[str, Any]) -> OpenDoubt:
    """For one who may not see every cell. A question, a label and a row's key may quote some."""
    question = Notice("files.doubt_withheld", "A file can be read in more than one way.")
    if columns := doubt["columns"]:
        question = Notice(
            "files.doubt_on_columns", "{columns} can be read in more than one way.", columns=columns
        )
    return {
        "question": question,
        "database": doubt["database"],
        "table": doubt["table"],
        "columns": columns,
        "cells": [],
        "choices": [],
    }


def on_table(table: str, note: str) -> Notice:
    return Notice("files.on_table", "{table}: {note}", table=table, note=note)


def question_of(doubt: Mapping[str, Any]) -> str:
    """With its table and its cells."""
    told = [doubt["question"]]
    if cells := [(each["text"], each["address"]) for each in doubt["cells"]]:
        told.append(Notice("files.doubt_cells", "The cells: {cells}.", cells=cited(cells)))
    return on_table(doubt["table"], joined(*told)) if doubt["table"] else joined(*told)


def refusal(doubts: Sequence[OpenDoubt], *, is_upload: bool) -> AmbiguousFileError:
    """Its message is enough by itself, for a client that shows only text."""
    told = []
    for doubt in doubts[:_DOUBTS_IN_A_MESSAGE]:
        told.append(question_of(doubt))
        told += (
            Notice(
                "files.doubt_choice",
                "({number}) {label}: {reading}",
                number=number,
                label=choice["label"],
                reading=shorten(json.dumps(choice["reading"], ensure_ascii=False), _LONGEST_CHOICE),
            )
            for number, choice in enumerate(doubt["choices"], 1)
        )
    if is_upload:
        advice = Notice(
            "files.choose_for_upload",
            "Choose in the page, or send a choice as `reading` to PATCH /uploads/{id}. Then ask "
            "again.",
            id=doubts[0]["database"],
        )
    else:
        advice = Notice(
            "files.choose_in_configuration",
            "The operator must choose, in the database's `reading`. `askserve doctor` prints "
            "what to write.",
        )
    return AmbiguousFileError(joined(*told, advice), doubts)


def for_a_model(error: AmbiguousFileError) -> AmbiguousFileError:
    """Where cells are kept from models."""
    doubts = list(map(without_cells, error.doubts))
    advice = Notice(
        "files.choose_elsewhere",
        "A person must choose. Asking in AskServe's own page shows the cells and the choices.",
    )
    return AmbiguousFileError(joined(*map(question_of, doubts), advice), doubts)
