"""What each route takes and returns."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, NotRequired, get_args

from langchain_core.messages import BaseMessage

# Pydantic, which LangChain builds schemas with, needs this TypedDict before Python 3.12.
from typing_extensions import TypedDict

ConversationKind = Literal["sql-agent", "assistant"]
SQL_AGENT, ASSISTANT = get_args(ConversationKind)


class Turn(TypedDict):
    role: Literal["user", "assistant"]
    content: str
    private: NotRequired[bool]


class Column(TypedDict):
    name: str
    type: str


class Step(TypedDict):
    """One tool call: it has `result` or `error`, or neither when it was only planned.

    One of the assistant's that is `held` was not run: it waits for the person's approval.
    """

    tool: str
    arguments: dict[str, Any]
    result: NotRequired[Any]
    error: NotRequired[str]
    held: NotRequired[bool]
    approved: NotRequired[bool]


class Usage(TypedDict):
    model_calls: int
    input_tokens: int
    output_tokens: int
    total_tokens: int


class _TranslationOptions(TypedDict):
    language: str
    source_language: NotRequired[str]
    format: NotRequired[str]
    glossary: NotRequired[Mapping[str, str]]
    glossary_name: NotRequired[str]
    formality: NotRequired[str]
    context: NotRequired[str]
    attributes: NotRequired[bool]
    memory: NotRequired[bool]
    on_failure: NotRequired[Literal["error", "keep"]]


class TranslateInput(_TranslationOptions):
    text: str


class TranslateFileInput(_TranslationOptions):
    """Either `file` and its `name`, or `text`."""

    file: NotRequired[bytes]
    name: NotRequired[str]
    text: NotRequired[str]
    review: NotRequired[bool]
    edits: NotRequired[Mapping[str, str]]
    finished: NotRequired[Mapping[str, str]]
    again: NotRequired[Sequence[str]]
    translate_rest: NotRequired[bool]


class Remark(TypedDict):
    where: str
    text: str
    reason: str


class TranslateFileOutput(TypedDict):
    name: str
    file: NotRequired[bytes]
    text: NotRequired[str]
    problems: list[Remark]
    notes: list[Remark]
    warnings: list[str]
    progress: NotRequired[list[dict[str, int]]]
    remembered: int
    usage: Usage
    passages: NotRequired[list[dict[str, Any]]]
    translations: NotRequired[list[dict[str, str]]]


class Glossary(TypedDict):
    language: str
    terms: dict[str, str]


class GlossaryInfo(TypedDict):
    name: str
    language: str
    code: str
    size: int
    updated: str


class GlossaryReading(TypedDict):
    """Each of `skipped` has its `row`, `text` and `reason`."""

    terms: dict[str, str]
    headings: list[str]
    skipped: list[dict[str, Any]]


class SqlInput(TypedDict):
    sql: str
    database: NotRequired[str]
    question: NotRequired[str]


class SqlOutput(TypedDict):
    columns: list[Column]
    rows: list[list[Any]]
    truncated: bool
    findings: NotRequired[list[str]]


Days = TypedDict("Days", {"from": date | str, "to": date | str})
Dates = TypedDict("Dates", {"from": date, "to": date, "unfinished": bool})


class MeasureInput(TypedDict):
    """A metric is a name, or a definition with a `name`. Each of `where` has `dimension`, `op`
    and `value`."""

    metrics: Sequence[str | Mapping[str, Any]]
    by: NotRequired[Sequence[str]]
    grain: NotRequired[str]
    where: NotRequired[Sequence[Mapping[str, Any]]]
    period: NotRequired[str | Days]
    compare: NotRequired[str | Days]
    order: NotRequired[Sequence[str]]
    limit: NotRequired[int]
    database: NotRequired[str]


class MeasureOutput(SqlOutput):
    sql: str
    assumptions: list[str]
    warnings: list[str]
    period: NotRequired[Dates]
    compared: NotRequired[Dates]


class Claim(TypedDict):
    """A number or a date: `answer[start:end]`. `value` is what it is rounded from, as JSON.

    A cell or a fact names its `query`, and places in that run's `rows` and `columns`, from 0.
    """

    text: str
    start: int
    end: int
    source: Literal["cell", "fact", "question", "sql", "notes", "check", "tool", "history"]
    value: Any
    query: NotRequired[str]
    row: NotRequired[int]
    column: NotRequired[int]
    fact: NotRequired[str]
    rows: NotRequired[list[int]]
    step: NotRequired[int]


class Fact(TypedDict):
    """Of the whole result, even if its `rows` were cut. Its values stay JSON."""

    name: str
    value: Any
    column: NotRequired[int]
    row: NotRequired[list[Any]]
    tied: NotRequired[int]
    group: NotRequired[list[Any]]


class QueryRun(SqlOutput):
    """`findings` are the `warnings` that put it in doubt. `step` is its place in the steps."""

    name: str
    database: str
    engine: NotRequired[str]
    question: str
    sql: str
    warnings: list[str]
    assumptions: NotRequired[list[str]]
    facts: NotRequired[list[Fact]]
    notes: NotRequired[list[str]]
    verified: NotRequired[bool]
    step: NotRequired[int]


class SqlAgentInput(TypedDict):
    question: str
    history: NotRequired[Sequence[Turn | BaseMessage]]
    database: NotRequired[str]
    mode: NotRequired[Literal["answer", "rows", "sql"]]
    progress: NotRequired[bool]
    conversation: NotRequired[str]
    fallback_history: NotRequired[Sequence[Turn]]


class SqlAgentOutput(SqlOutput):
    answer: str
    claims: list[Claim]
    assumptions: list[str]
    options: list[str]
    sql: str
    queries: list[QueryRun]
    steps: list[Step]
    warnings: list[str]
    usage: Usage
    turn: NotRequired[str]
    verified: NotRequired[bool]
    progress: NotRequired[list[Literal["writing", "running"]]]


class AssistantInput(TypedDict):
    question: str
    history: NotRequired[Sequence[Turn | BaseMessage]]
    approved: NotRequired[Sequence[Step]]
    run_tools: NotRequired[bool]
    progress: NotRequired[bool]
    conversation: NotRequired[str]
    fallback_history: NotRequired[Sequence[Turn]]


class AssistantOutput(TypedDict):
    answer: str
    claims: list[Claim]
    assumptions: list[str]
    steps: list[Step]
    queries: list[QueryRun]
    warnings: list[str]
    usage: Usage
    private: bool
    turn: NotRequired[str]
    progress: NotRequired[list[dict[str, Any]]]


class Conversation(TypedDict):
    """Each of `turns` has the reply's fields, and `id`, `question`, `created` and `withheld`."""

    id: str
    kind: ConversationKind
    title: str
    created: str
    updated: str
    turns: NotRequired[list[dict[str, Any]]]


class Share(TypedDict):
    token: str
    url: str


class Link(TypedDict):
    id: str
    question: str
    sql: str
    database: str
    author: str
    created: str


class LinkedResult(Link, SqlOutput):
    """`answer` and `claims` are there only if the rows are those that the author saw."""

    warnings: list[str]
    assumptions: NotRequired[list[str]]
    answer: NotRequired[str]
    claims: NotRequired[list[Claim]]


class VerifiedQuery(TypedDict):
    id: str
    question: str
    sql: str
    curator: str
    updated: str
    warnings: NotRequired[list[str]]


class ToolInfo(TypedDict):
    name: str
    description: str
    schema: dict[str, Any]


class TokenBudget(TypedDict):
    """`used` and `left` are None while the service cannot count."""

    limit: int
    period: str
    used: int | None
    left: int | None
    resets_at: str


class Me(TypedDict):
    name: str
    id: str
    role: str | None
    curator: bool
    uploads: bool
    signed_in_with: str
    can_sign_out: bool
    databases: list[str]
    routes: list[str]
    tools: list[str]
    rate_limit: str | None
    token_budget: TokenBudget | None


class DatabaseInfo(TypedDict):
    name: str
    dialect: str
