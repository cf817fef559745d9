"""Input and output shapes that more than one chain uses."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from typing_extensions import TypedDict

from chains.errors import InputError
from chains.notices import Notice
from chains.notices.validation import problem_of

MAX_QUESTION_CHARACTERS = 20_000
MAX_HISTORY_TURNS = 200
MAX_TURN_CHARACTERS = 100_000

ModelT = TypeVar("ModelT", bound=BaseModel)


class Request(BaseModel):
    """Base of every input. Defaults are never None: that blanks LangServe's playground."""

    model_config = ConfigDict(extra="forbid", validate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _read_null_as_absent(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class Turn(Request):
    role: Literal["user", "assistant"]
    content: str = Field(max_length=MAX_TURN_CHARACTERS)
    private: bool = Field(
        default=True, description="For a reply of the assistant: the `private` of its output."
    )

    @field_validator("role", mode="before")
    @classmethod
    def _accept_langchain_roles(cls, role: object) -> object:
        if not isinstance(role, str):
            return role
        return {"human": "user", "ai": "assistant"}.get(role.lower(), role.lower())


Question = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_QUESTION_CHARACTERS)
]
History = Annotated[
    list[Turn], Field(max_length=MAX_HISTORY_TURNS, description="Earlier turns, oldest first.")
]


class Step(TypedDict):
    """One tool call: it has `result` or `error`, or neither when it was only planned."""

    tool: str
    arguments: dict[str, Any]
    result: NotRequired[Any]
    error: NotRequired[str]


class Usage(TypedDict):
    model_calls: int
    input_tokens: int
    output_tokens: int
    total_tokens: int


def describe_faults(faults: Iterable[Mapping[str, Any]]) -> str:
    """Name each wrong field of a validation error, without repeating the caller's values."""
    lines = []
    for fault in faults:
        place = ".".join(str(part) for part in fault["loc"]) or "input"
        lines.append(
            Notice("input.field", "{place}: {problem}", place=place, problem=problem_of(fault))
        )
    if len(lines) > 5:
        lines[5:] = [Notice("input.more_faults", "and {count} more", count=len(lines) - 5)]
    return lines[0] if len(lines) == 1 else Notice("input.faults", "{faults:; }", faults=lines)


def validate(schema: type[ModelT], value: object) -> ModelT:
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        raise InputError(describe_faults(error.errors())) from None
