"""What a caller may ask for, and the limits on it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from chains.schemas import Request

Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


@dataclass(frozen=True, kw_only=True)
class TranslationLimits:
    max_characters: int = 2 * 1024 * 1024
    chunk_tokens: int = 600
    max_concurrency: int = 16


class TranslationRequest(Request):
    """Text to translate, and the language to translate it into."""

    text: str = Field(description="The text or document to translate.")
    language: str = Field(description="The target language: en, zh-TW, English, 英语, 日本語...")
    source_language: str = Field(default="", description="Detected by the model if empty.")
    format: Literal["text", "markdown", "html"] = Field(
        default="text", description="Markup of this kind is kept byte for byte."
    )
    glossary: dict[Term, Term] = Field(
        default={}, max_length=10_000, description="Each term, and how it must be translated."
    )
    formality: Literal["default", "formal", "informal"] = "default"
    context: str = Field(
        default="", max_length=4_000, description="Background for the model. Not translated."
    )
