"""The assistant's input and output."""

from typing import NotRequired

from pydantic import AliasChoices, Field
from typing_extensions import TypedDict

from chains.schemas import History, Question, Request, Step, Usage


class AssistantRequest(Request):
    question: Question = Field(
        validation_alias=AliasChoices("question", "input"),
        description="What you want to know or have done, in any language.",
    )
    history: History = Field(default=[])
    run_tools: bool = Field(default=True, description="False only returns the planned calls.")
    progress: bool = Field(default=False, description="Tell of each tool call as it begins.")


class NumberedStep(Step):
    """A call that has begun, or has ended before an earlier one. `step` is its place in `steps`."""

    step: int


class AssistantResult(TypedDict):
    answer: str
    steps: list[Step]
    warnings: list[str]
    usage: Usage
    progress: NotRequired[list[NumberedStep]]
