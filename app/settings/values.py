"""The kinds of value that settings take, read as people type them."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr

from chains.notices import NONE, Notice
from chains.text.characters import plain


def split_on_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in re.split("[,，]", value) if item.strip()]
    return value


def as_plain(value: object) -> object:
    """Full-width digits and capitals read as their plain forms."""
    return plain(value) if isinstance(value, str) else value


def _as_plain_amount(value: object) -> object:
    return re.sub(r"[\s,_]", "", plain(value)) if isinstance(value, str) else value


def written_as(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if text and not re.fullmatch(pattern, text, re.IGNORECASE):
            raise ValueError(Notice("settings.write_as", "write {form}", form=advice))
        return text

    return AfterValidator(check)


def _check_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]*", key.get_secret_value()):
        raise ValueError(
            Notice(
                "settings.key_characters",
                "a key holds only ASCII letters, digits and punctuation, with no spaces",
            )
        )
    return key


def _check_provider(name: str) -> str:
    from chains.models.hosted.providers import PROVIDERS

    if name and name not in PROVIDERS:
        raise ValueError(
            Notice("settings.one_of", "write one of {known}", known=", ".join(PROVIDERS))
        )
    return name


Names = Annotated[list[str], BeforeValidator(split_on_commas)]
Key = Annotated[SecretStr, AfterValidator(_check_key)]
HttpAddress = Annotated[
    str, written_as(r"https?://\S+", Notice("settings.address", "an address as http://HOST/PATH"))
]
Count = Annotated[int, Field(ge=0), BeforeValidator(as_plain)]
Size = Annotated[int, Field(ge=1), BeforeValidator(as_plain)]
Port = Annotated[int, Field(ge=1, le=65535), BeforeValidator(as_plain)]
Seconds = Annotated[float, Field(gt=0, le=86_400), BeforeValidator(as_plain)]
Rate = Annotated[
    str,
    written_as(
        r"[1-9]\d* ?/ ?(second|minute|hour|day)", Notice("settings.rate", "a rate as 60/minute")
    ),
]
UrlPath = Annotated[str, written_as(r"(/[\w.-]+)+", Notice("settings.path", "a path as /name"))]
Routes = list[Annotated[UrlPath, Field(min_length=1)]]
Budget = Annotated[
    str,
    BeforeValidator(_as_plain_amount),
    written_as(
        r"[1-9]\d{0,14}/(minute|hour|day|week|month)",
        Notice("settings.budget", "a budget as 2000000/day"),
    ),
]
Origin = Annotated[
    str, written_as(r"\*|https?://[^/\s]+", Notice("settings.origin", "an origin as https://HOST"))
]
DatabaseName = Annotated[
    str, written_as(r"[\w.-]+", Notice("settings.name", "a name of letters, digits, _, . and -"))
]
Provider = Annotated[str, BeforeValidator(as_plain), AfterValidator(_check_provider)]
NO_SECRET = SecretStr("")
A_ROLE = Notice("settings.a_role", "a role")
A_DATABASE = Notice("settings.a_database", "a database")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


def names_nothing(setting: str, name: str, kind: str, known: Iterable[str]) -> Notice:
    """`kind` is A_ROLE or A_DATABASE."""
    return Notice(
        "settings.names_nothing",
        "{setting} names {name!r}, which is not {kind}; there are: {known}.",
        setting=setting,
        name=name,
        kind=kind,
        known=", ".join(known) or NONE,
    )
