"""A team's calendar, metrics and dimensions, as the knowledge file states them."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator
from pydantic.json_schema import SkipJsonSchema

from chains.knowledge.file.entries import Condition, Entry, Name, Names, Note, Text, as_list
from chains.notices import Notice
from chains.text.characters import fold

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Aliases = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
ANY_CASE = BeforeValidator(lambda word: fold(word).strip() if isinstance(word, str) else word)

_UNIT = "day|week|month|quarter|year"
WINDOW = re.compile(
    rf"all|(?P<count>[1-9]\d{{0,2}}) (?P<unit>{_UNIT})s?"
    r"|(?P<since>week|month|(?:fiscal )?(?:quarter|year)) to date"
)


def _check_window(window: str) -> str:
    if window and not WINDOW.fullmatch(window):
        raise ValueError(
            Notice("metrics.bad_window", "write it as `all`, `7 days` or `year to date`")
        )
    return window


class Calendar(Entry):
    fiscal_year_starts: int = Field(default=1, ge=1, le=12)
    week_starts: Annotated[Weekday, ANY_CASE] = "monday"


class Metric(Entry):
    """An aggregate over one table, or a formula of other metrics."""

    table: Name = ""
    sql: Note = ""
    formula: Note = ""
    filter: Condition = ""
    time: Name = ""
    # The shortest period that it is given for, as when a row stands for a whole month.
    grain: Annotated[Literal["day", "week", "month", "quarter", "year"], ANY_CASE] = "day"
    balance: Annotated[Literal["", "first", "last"], ANY_CASE] = ""
    # What each balance is of. An empty list says that the table holds one series.
    per: Names | SkipJsonSchema[None] = Field(default_factory=lambda: None)
    window: Annotated[Note, ANY_CASE, AfterValidator(_check_window)] = ""
    # Its value over no rows. By default a count is 0, and so is a sum within a formula.
    empty: int | FiniteFloat | Literal["default", "null"] = "default"
    aliases: Aliases = ()
    unit: Note = ""
    notes: Note = ""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        of_a_table = self.table or self.sql or self.time or self.balance or self.empty == "null"
        if of_a_table if self.formula else not (self.table and self.sql):
            raise ValueError(
                Notice(
                    "metrics.table_or_formula",
                    "a metric has either `table` and `sql`, or a `formula`, whose parts then give "
                    "its `time` and `balance`",
                )
            )
        if (self.balance and not self.time) or (self.per is not None and not self.balance):
            raise ValueError(
                Notice("metrics.balance_needs", "`per` needs a `balance`, and that needs a `time`")
            )
        return self


class Dimension(Entry):
    table: Name
    sql: Text
    # The same thing in other tables that hold it themselves, as SQL by table.
    also: dict[str, Text] = Field(default={})
    # If it is given, only the joins from these columns lead to `table`.
    via: Names | None = None
    aliases: Aliases = ()
    notes: Note = ""


D = TypeVar("D", Metric, Dimension)


def loosely(name: str) -> str:
    return re.sub(r"[\s-]", "_", fold(name).strip())


def meanings(name: str, definitions: Mapping[str, D]) -> list[str]:
    """The names of the definitions that it may stand for. A name comes before an alias."""
    if name in definitions:
        return [name]
    typed = loosely(name)
    return [each for each in definitions if loosely(each) == typed] or [
        each for each, entry in definitions.items() if typed in map(loosely, entry.aliases)
    ]
