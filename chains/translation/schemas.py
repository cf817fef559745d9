"""What a caller may ask for, and the limits on it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from chains.errors import ConfigurationError
from chains.schemas import Request
from chains.text.languages import find_language

TextFormat = Literal["text", "markdown", "html", "srt", "json"]
# A file may also be in one of these, which say what language they are in.
Format = Literal[TextFormat, "vtt", "yaml", "po", "xliff"]
Formality = Literal["default", "formal", "informal"]
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

_OTHER_SPELLINGS = {
    "md": "markdown",
    "txt": "text",
    "plain": "text",
    "webvtt": "vtt",
    "yml": "yaml",
    "pot": "po",
    "xlf": "xliff",
    "more": "formal",
    "less": "informal",
}


@dataclass(frozen=True, kw_only=True)
class TranslationLimits:
    """For one request. `chunk_tokens` is about the most text that one model call is given."""

    max_characters: int = 2 * 1024 * 1024
    max_passages: int = 100_000
    chunk_tokens: int = 600
    max_concurrency: int = 16

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value < 1:
                raise ConfigurationError(f"The translation limit {name} must be at least 1.")


class TranslationRequest(Request):
    """Text to translate, and the language to translate it into."""

    text: str = Field(description="The text or document to translate.")
    language: str = Field(description="The target language: en, zh-TW, English, 英语, 日本語...")
    source_language: str = Field(default="", description="Detected by the model if empty.")
    format: TextFormat = Field(
        default="text", description="Markup of this kind is kept byte for byte."
    )
    glossary: dict[Term, Term] = Field(
        default={}, max_length=10_000, description="Each term, and how it must be translated."
    )
    formality: Formality = "default"
    context: str = Field(
        default="", max_length=4_000, description="Background for the model. Not translated."
    )

    @field_validator("language")
    @classmethod
    def _check_language(cls, name: str) -> str:
        find_language(name)
        return name

    @field_validator("source_language")
    @classmethod
    def _check_source_language(cls, name: str) -> str:
        if name.strip().lower() in ("", "auto", "自动", "自动检测"):
            return ""
        find_language(name)
        return name

    @field_validator("format", "formality", mode="before")
    @classmethod
    def _accept_other_spellings(cls, choice: object) -> object:
        if not isinstance(choice, str):
            return choice
        choice = choice.strip().lower()
        return _OTHER_SPELLINGS.get(choice, choice)
