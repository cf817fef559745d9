"""What a caller may ask for, and the limits on it."""

from dataclasses import dataclass
from typing import Annotated, Literal, NotRequired, Self

from pydantic import Field, StringConstraints, field_validator, model_validator
from typing_extensions import TypedDict

from chains.errors import ConfigurationError
from chains.runtime.schemas import Request, Usage
from chains.text.languages import find_language
from chains.translation.formats import SUFFIXES, TEXT_FORMATS

MAX_TERM = 200
MAX_TERMS = 10_000

TextFormat = Literal["text", "markdown", "html", "srt", "json"]
Formality = Literal["default", "formal", "informal"]
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TERM)]
Terms = Annotated[dict[Term, Term], Field(max_length=MAX_TERMS)]
OnFailure = Literal["error", "keep"]
Status = Literal["waiting", "translated", "remembered", "edited", "failed"]
PassageId = Annotated[str, StringConstraints(max_length=64)]
Translation = Annotated[str, StringConstraints(max_length=20_000)]

_ATTRIBUTES = "In HTML, also translate alt, title and the like, and set lang."
_OTHER_SPELLINGS = {
    **{suffix[1:]: format for suffix, format in SUFFIXES.items()},
    "plain": "text",
    "webvtt": "vtt",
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


class TranslationOptions(Request):
    """The options that shape the prompt."""

    language: str = Field(description="The target language: en, zh-TW, English, 英语, 日本語...")
    source_language: str = Field(default="", description="Detected by the model if empty.")
    format: TextFormat = Field(
        default="text", description="Markup of this kind is kept byte for byte."
    )
    glossary: Terms = Field(default={}, description="Each term, and how it must be translated.")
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


class RunOptions(TranslationOptions):
    """Adds the use of the store, and what happens when a passage fails."""

    glossary_name: str = Field(
        default="", max_length=100, description="A saved glossary. `glossary` adds to it."
    )
    attributes: bool = Field(default=False, description=_ATTRIBUTES)
    memory: bool = Field(default=False, description="Use the translation memory, and add to it.")
    on_failure: OnFailure = Field(
        default="error", description="With keep, a passage that fails stays as it was."
    )


class _Text(Request):
    text: str = Field(description="The text or document to translate.")


class TextToTranslate(TranslationOptions, _Text):
    """Text to translate, and the language to translate it into."""


class TranslationRequest(RunOptions, TextToTranslate):
    """Text to translate, and the language to translate it into."""


class _File(Request):
    file: str = Field(default="", description="The file, in base64.")
    name: str = Field(default="", max_length=255, description="Its name, which gives its format.")


class FileRequest(RunOptions, _File):
    """A file to translate, and the language to translate it into."""

    text: str = Field(default="", description="In place of `file`. The output then has `text`.")
    format: Literal["auto", *TEXT_FORMATS] = Field(  # type: ignore[valid-type]
        default="auto", description="For text that its name does not describe."
    )
    attributes: bool = Field(default=True, description=_ATTRIBUTES)
    memory: bool = Field(default=True, description="Use the translation memory, and add to it.")
    on_failure: OnFailure = Field(
        default="keep", description="With keep, a passage that fails stays as it was."
    )
    review: bool = Field(default=False, description="Also list each passage and its translation.")
    edits: dict[PassageId, Translation] = Field(
        default={}, description="A person's translations, by passage. They go into the memory."
    )
    finished: dict[PassageId, Translation] = Field(
        default={}, description="Translations from an earlier reply, to be used as they are."
    )
    again: list[PassageId] = Field(default=[], description="Passages to ask the model for anew.")
    translate_rest: bool = Field(default=True, description="If false, only `again` is asked for.")

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.file and self.text:
            raise ValueError("give either file or text, not both")
        if not (self.name.strip() or self.text):
            raise ValueError("give the file's name, such as report.docx")
        return self


class Remark(TypedDict):
    """About the passage `text`, at one place in the document."""

    where: str
    text: str
    reason: str


class Progress(TypedDict):
    done: int
    total: int


class SourcePassage(TypedDict):
    """`markers` says what each marker in `source` stands for."""

    id: str
    where: str
    hint: str
    source: str
    markers: dict[str, str]


class TranslatedPassage(TypedDict):
    id: str
    status: Status
    translation: str
    reason: str


class FileResult(TypedDict):
    """Only a stream has `draft` and `progress`, which is a list so that chunks add up."""

    name: str
    file: NotRequired[str]
    text: NotRequired[str]
    problems: list[Remark]
    notes: list[Remark]
    warnings: list[str]
    remembered: int
    usage: Usage
    passages: NotRequired[list[SourcePassage]]
    translations: NotRequired[list[TranslatedPassage]]
    draft: NotRequired[str]
    progress: NotRequired[list[Progress]]
