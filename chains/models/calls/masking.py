"""Takes personal data out of messages on their way to a model."""

from collections.abc import Sequence
from typing import TypeVar

from langchain_core.messages import BaseMessage

from chains.text.personal_data import Masker

MessageT = TypeVar("MessageT", bound=BaseMessage)


def masked(messages: Sequence[MessageT], masker: Masker) -> list[MessageT]:
    """The model's own tool calls need nothing: it has seen only placeholders."""
    return [
        message
        if (text := masker.mask(message.text)) == message.text
        else message.model_copy(update={"content": text})
        for message in messages
    ]
