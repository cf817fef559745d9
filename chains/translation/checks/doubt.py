"""What a check says of a reply that may well be right."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

DoubtCode = Literal["unchanged", "glossary", "script", "empty", "paragraphs"]


class Verdict(Enum):
    RIGHT = auto()
    # It may be a name, a command or a citation, which rightly stays as it is.
    DOUBTFUL = auto()
    WRONG = auto()


@dataclass(frozen=True)
class Doubt:
    """The translation is kept, and this is a note on its passage for a person to look at.

    `reason` completes the sentence "The reply ...", as a ReplyError's message does.
    """

    code: DoubtCode
    reason: str
    # Whether to ask once more first. A model that says the same again probably means it.
    worth_a_retry: bool = True
