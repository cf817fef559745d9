"""What the entries of a knowledge file are made of, read as people type them."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints


def _bare_name(name: str) -> str:
    """People copy a name from their SQL, with its quotes."""
    return ".".join(part.strip().strip('"`') for part in re.split("[.．。]", name))


def _bare_condition(text: str) -> str:
    return re.sub(r"(?i)^(?:where|and)\b\s*", "", text).rstrip(";； \n")


def as_list(given: object) -> object:
    return [given] if isinstance(given, str | dict) else given


Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
Name = Annotated[Note, AfterValidator(_bare_name)]
Names = Annotated[tuple[Annotated[Text, AfterValidator(_bare_name)], ...], BeforeValidator(as_list)]
Condition = Annotated[Note, AfterValidator(_bare_condition)]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
