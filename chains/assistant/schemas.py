"""The assistant's input and output."""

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


class AssistantResult(TypedDict):
    answer: str
    steps: list[Step]
    warnings: list[str]
    usage: Usage
