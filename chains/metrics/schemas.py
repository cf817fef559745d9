"""The input and output of `/measure`."""

from datetime import date
from typing import Annotated, Any, Literal, NotRequired, Self

from pydantic import (
    AliasChoices,
    BeforeValidator,
    Discriminator,
    Field,
    FiniteFloat,
    StrictBool,
    StringConstraints,
    Tag,
    model_validator,
)
from typing_extensions import TypedDict

from chains.database.results import ResultColumn
from chains.knowledge.file.definitions import Metric
from chains.knowledge.file.entries import Entry, as_list
from chains.notices import Notice
from chains.runtime.schemas import Request
from chains.text.characters import fold

Grain = Literal["", "day", "week", "month", "quarter", "year", "fiscal_quarter", "fiscal_year"]
Operator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "not in", "between"]
Value = (
    StrictBool
    | int
    | FiniteFloat
    | Annotated[str, StringConstraints(max_length=1_000, pattern=r"^[^\x00]*$")]
    | None
)
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
_ONE_OR_MORE = BeforeValidator(as_list)
_OTHER_SPELLINGS = {
    "==": "=",
    "eq": "=",
    "is": "=",
    "<>": "!=",
    "ne": "!=",
    "neq": "!=",
    "is not": "!=",
    "lt": "<",
    "lte": "<=",
    "le": "<=",
    "gt": ">",
    "gte": ">=",
    "ge": ">=",
}


class NamedMetric(Metric):
    name: Label


class Where(Entry):
    dimension: Label
    op: Operator = "="
    value: Value | Annotated[list[Value], Field(min_length=1, max_length=1_000)]

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, fields: object) -> object:
        if not (isinstance(fields, dict) and isinstance(op := fields.get("op"), str)):
            return fields
        op = " ".join(fold(op).replace("_", " ").split())
        if op in ("is null", "is not null"):
            op, fields = op.removesuffix(" null"), {**fields, "value": None}
        return {**fields, "op": _OTHER_SPELLINGS.get(op, op)}

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        count = 2 if self.op == "between" else 1
        if not self.is_membership and (len(self.values) != count or None in self.values):
            raise ValueError(
                Notice(
                    "metrics.value_count",
                    "values that `{op}` takes: {count}",
                    op=self.op,
                    count=count,
                )
            )
        return self

    @property
    def values(self) -> list[Value]:
        return self.value if isinstance(self.value, list) else [self.value]

    @property
    def is_membership(self) -> bool:
        return self.op in ("=", "!=", "in", "not in")


class Days(Entry):
    """Both days are included."""

    first: date = Field(validation_alias=AliasChoices("from", "first"))
    to: date


def _kind(given: object) -> str:
    """So that a fault is told of the form that was meant, and not of both."""
    return "fields" if isinstance(given, dict | Entry) else "text"


MetricOrName = Annotated[
    Annotated[Label, Tag("text"), Field(title="Name")] | Annotated[NamedMetric, Tag("fields")],
    Discriminator(_kind),
]
When = Annotated[
    Annotated[Phrase, Tag("text"), Field(title="Words")] | Annotated[Days, Tag("fields")],
    Discriminator(_kind),
    BeforeValidator(lambda year: str(year) if isinstance(year, int) else year),
]


class MeasureRequest(Request):
    metrics: Annotated[list[MetricOrName], _ONE_OR_MORE] = Field(
        min_length=1, max_length=20, description="Names, or definitions with a `name`."
    )
    by: Annotated[list[Label], _ONE_OR_MORE] = Field(
        default=[], max_length=10, description="Dimensions' names, or table.column."
    )
    grain: Annotated[
        Grain,
        BeforeValidator(lambda g: "_".join(fold(g).split()) if isinstance(g, str) else g),
    ] = ""
    where: Annotated[list[Where], _ONE_OR_MORE] = Field(default=[], max_length=20)
    period: When = Field(
        default="", description="Such as 2026-03, FY2027, last month or last 7 days."
    )
    compare: When = Field(default="", description="previous, year, or a period.")
    order: Annotated[list[Label], _ONE_OR_MORE] = Field(
        default=[], max_length=10, description="Columns of the result. -NAME is largest first."
    )
    limit: int = Field(default=0, ge=0, le=1_000_000, description="The most rows; 0 for all.")
    database: str = Field(
        default="", max_length=200, description="A configured database; empty for the default."
    )


# Both days are included. It is `unfinished` until its last day is over.
Dates = TypedDict("Dates", {"from": str, "to": str, "unfinished": bool})


class MeasureResult(TypedDict):
    columns: list[ResultColumn]
    rows: list[list[Any]]
    truncated: bool
    warnings: list[str]
    findings: NotRequired[list[str]]
    assumptions: list[str]
    sql: str
    period: NotRequired[Dates]
    compared: NotRequired[Dates]
