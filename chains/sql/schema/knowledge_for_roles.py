"""The part of a team's knowledge that a role's own view of the database could have told it."""

import re

from chains.database.catalog import Table
from chains.database.view import View
from chains.sql.schema.knowledge import Example, Knowledge
from chains.text.folding import fold

# Perhaps an id or a sum, unless it is round.
_LONG_NUMBER = re.compile(r"(?<![\w.])\d{5,}+(?<!00)", re.ASCII)
_EQUALS_A_NUMBER = re.compile(
    r"""\b(\w++)["`]?\s*+(?:=|<>|!=|(?:not\s++)?in\s*+\()\s*+'?\d""", re.IGNORECASE
)
_ID = re.compile(r"(?i:(?:^|_)id)$|[a-z]I[Dd]$|编号$")
_TELLS_NOTHING = re.compile(r"(%\w|\W|\d{1,4}+(?!\d)|[YMDH]{2,4}+|(year|month|week|day)s?|now)*+")


def within(knowledge: Knowledge, view: View) -> Knowledge:
    """Leaves out each entry that names something withheld, or may quote a row that is."""
    if not view.is_of_role:
        return knowledge
    withheld = {fold(name) for name in view.withheld_names()}
    # Other scripts have no spaces to find a name by.
    unspaced = [name for name in withheld if not re.fullmatch(r"\w+", name, re.ASCII)]

    def is_open(*texts: str) -> bool:
        text = fold(" ".join(texts))
        return withheld.isdisjoint(re.findall(r"\w+", text, re.ASCII)) and not any(
            name in text for name in unspaced
        )

    def kept(text: str) -> str:
        return "\n".join(filter(is_open, text.splitlines()))

    tables = {
        name: notes.model_copy(
            update={
                "notes": kept(notes.notes),
                "filter": notes.filter if is_open(notes.filter) else "",
                "columns": {column: kept(text) for column, text in notes.columns.items()},
            }
        )
        for name, notes in knowledge.tables.items()
    }
    return knowledge.model_copy(
        update={
            "notes": kept(knowledge.notes),
            "tables": tables,
            "glossary": tuple(each for each in knowledge.glossary if is_open(each.meaning)),
            "examples": tuple(each for each in knowledge.examples if may_show(each, view)),
        }
    )


def may_show(example: Example, view: View) -> bool:
    """A text in a query on limited rows may be a customer's name. A date or a format is not."""
    if (tables := view.tables_read_by(example.sql)) is None:
        return False
    if not any(map(view.is_filtered, tables)):
        return True
    if _LONG_NUMBER.search(f"{example.sql} {example.question}") or _picks_a_row(example, tables):
        return False
    quoted = (
        each[0] for each in view.dialect.lexemes.finditer(example.sql) if each.lastgroup != "word"
    )
    names = {column.name for table in tables for column in table.columns} | {
        table.name for table in tables
    }
    return all(text[1:-1] in names or _TELLS_NOTHING.fullmatch(text) for text in quoted)


def _picks_a_row(example: Example, tables: list[Table]) -> bool:
    """Beside `customer_id = 7`, the question says who that is."""
    keys = {fold(name) for table in tables for name in table.primary_key} | {
        fold(name) for table in tables for key in table.foreign_keys for name in key.columns
    }
    compared = _EQUALS_A_NUMBER.findall(example.sql)
    return any(fold(name) in keys or _ID.search(name) for name in compared)
