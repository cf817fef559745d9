"""Inputs, outputs and options of the SQL agent and of the plain SQL runner."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AliasChoices, Field, field_validator
from typing_extensions import TypedDict

from chains.database.query_run import FactName, QueryRun
from chains.database.results import ResultColumn
from chains.errors import ConfigurationError
from chains.knowledge.options import KnowledgeOptions
from chains.runtime.schemas import MAX_QUESTION_CHARACTERS, History, Question, Request, Step, Usage
from chains.text.characters import fold

Mode = Literal["answer", "rows", "sql"]
ClaimSource = Literal["cell", "fact", "question", "sql", "notes", "check", "tool", "history"]
Stage = Literal["writing", "running"]
Sql = Annotated[str, Field(min_length=1, description="One read-only query.")]
DatabaseName = Annotated[
    str, Field(max_length=200, description="A configured database; empty for the default.")
]


@dataclass(frozen=True, kw_only=True)
class SqlAgentOptions(KnowledgeOptions):
    schema_budget: int = 48_000
    """Characters of schema in a prompt. A larger schema is a map, with detail for some tables."""

    max_model_calls: int = 6
    """Calls spent on finding a query that runs. The answer takes one more."""

    def __post_init__(self) -> None:
        for name, least in (("schema_budget", 1), ("max_model_calls", 1), ("sampling_wait", 0)):
            if getattr(self, name) < least:
                raise ConfigurationError.of(
                    "sql.option_too_small",
                    "{name} must be at least {least}.",
                    name=name,
                    least=least,
                )


class SqlAgentRequest(Request):
    question: Question = Field(
        validation_alias=AliasChoices("question", "nl_query"),
        description="What you want to know, in any language.",
    )
    history: History = Field(default=[])
    database: DatabaseName = ""
    mode: Mode = Field(
        default="answer",
        description="answer: rows and prose. rows: no prose. sql: a checked query, not run.",
    )
    progress: bool = Field(
        default=False, description="Tell when a query is being written, and when it is running."
    )

    @field_validator("mode", mode="before")
    @classmethod
    def _ignore_case(cls, mode: object) -> object:
        return fold(mode).strip() if isinstance(mode, str) else mode


class Claim(TypedDict):
    """A number or a date in `answer`, and where it comes from."""

    text: str
    # Its place in `answer`, in code points.
    start: int
    end: int
    source: ClaimSource
    # What `text` is rounded from. A computed number is an exact string.
    value: Any
    # For a cell or a fact: the run's name, and places in its `rows` and `columns`, from 0.
    query: NotRequired[str]
    row: NotRequired[int]
    column: NotRequired[int]
    fact: NotRequired[FactName]
    # The rows that a fact is computed from, unless that is all. Empty if some were cut.
    rows: NotRequired[list[int]]
    # For a tool's result: the call's place in `steps`.
    step: NotRequired[int]


class SqlAgentResult(TypedDict):
    answer: str
    claims: list[Claim]
    assumptions: list[str]
    # The choices of a question that was asked back.
    options: list[str]
    sql: str
    columns: list[ResultColumn]
    rows: list[list[Any]]
    truncated: bool
    queries: list[QueryRun]
    steps: list[Step]
    warnings: list[str]
    usage: Usage
    # Those of `warnings` that put the rows in doubt, if any do.
    findings: NotRequired[list[str]]
    verified: NotRequired[bool]
    progress: NotRequired[list[Stage]]


class SqlRequest(Request):
    sql: Sql
    database: DatabaseName = ""
    question: str = Field(
        default="",
        max_length=MAX_QUESTION_CHARACTERS,
        description="What the SQL answers. With it, the query is checked.",
    )


class SqlResult(TypedDict):
    columns: list[ResultColumn]
    rows: list[list[Any]]
    truncated: bool
    warnings: list[str]
    findings: NotRequired[list[str]]
