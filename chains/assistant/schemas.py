"""The assistant's input and output."""

from typing import Any, NotRequired

from pydantic import AliasChoices, ConfigDict, Field
from typing_extensions import TypedDict

from chains.database.query_run import QueryRun
from chains.runtime.schemas import History, Question, Request, Step, Usage
from chains.sql.schemas import Claim

MAX_APPROVED_CALLS = 32


class ApprovedCall(Request):
    """A held step may be sent back as it came."""

    model_config = ConfigDict(extra="ignore")

    tool: str = Field(max_length=64)
    arguments: dict[str, Any]


class AssistantRequest(Request):
    question: Question = Field(
        validation_alias=AliasChoices("question", "input"),
        description="What you want to know or have done, in any language.",
    )
    history: History = Field(default=[])
    approved: list[ApprovedCall] = Field(
        default=[],
        max_length=MAX_APPROVED_CALLS,
        description="Held calls that the person approves. They run first, exactly as given.",
    )
    run_tools: bool = Field(default=True, description="False only returns the planned calls.")
    progress: bool = Field(default=False, description="Tell of each tool call as it begins.")


class AssistantStep(Step):
    """One that is `held` was not run, and has an `error`: it waits for the person's approval."""

    held: NotRequired[bool]
    approved: NotRequired[bool]


class NumberedStep(AssistantStep):
    """A call that has begun, or has ended before an earlier one. `step` is its place in `steps`."""

    step: int


class AssistantResult(TypedDict):
    answer: str
    claims: list[Claim]
    assumptions: list[str]
    steps: list[AssistantStep]
    queries: list[QueryRun]
    warnings: list[str]
    usage: Usage
    # Whether the conversation may hold rows, files or other private data by now.
    private: bool
    progress: NotRequired[list[NumberedStep]]
