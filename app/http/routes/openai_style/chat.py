"""A chat completion request, read as a question and its history."""

from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from chains.errors import InputError
from chains.runtime.schemas import MAX_HISTORY_TURNS, MAX_TURN_CHARACTERS
from chains.text.questions import language_of


class Part(BaseModel):
    type: str = "text"
    text: str | None = None


class Message(BaseModel):
    role: str
    content: str | list[Part | str] | None = None

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else [self.content]
        texts = (part.text if isinstance(part, Part) else part for part in parts)
        return "\n".join(filter(None, texts))

    @property
    def is_chinese(self) -> bool:
        return language_of(self.text[:2000]) == "zh"

    @property
    def has_attachments(self) -> bool:
        parts = self.content if isinstance(self.content, list) else []
        return any(isinstance(part, Part) and part.text is None for part in parts)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    """Any other field, such as `temperature` or `tools`, is ignored."""

    model: str = Field(max_length=300)
    messages: list[Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    response_format: dict[str, Any] | None = None


class Chat(NamedTuple):
    instructions: str
    earlier: list[Message]
    last: Message

    @property
    def history(self) -> list[dict[str, str]]:
        """A client sends all that was ever said, so the oldest is dropped rather than refused."""
        return [
            {"role": each.role, "content": each.text[:MAX_TURN_CHARACTERS]}
            for each in self.earlier[-MAX_HISTORY_TURNS:]
        ]


def read_chat(request: CompletionRequest) -> Chat:
    said = [each for each in request.messages if each.role in ("user", "assistant")]
    # Some clients add the empty message that the reply will fill.
    while said and said[-1].role == "assistant" and not said[-1].text:
        said.pop()
    if not said or said[-1].role != "user" or not said[-1].text.strip():
        raise InputError.of(
            "openai.no_question", "messages: the last one must be the user's, and hold text."
        )
    # A client's greeting is no part of the conversation, and would make a question a follow-up.
    first = next(index for index, each in enumerate(said) if each.role == "user")
    instructions = [each.text for each in request.messages if each.role in ("system", "developer")]
    return Chat("\n".join(instructions), [each for each in said[first:-1] if each.text], said[-1])
