"""The questions to ask, and the databases that they are about."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from chains.errors import InputError
from chains.notices import cause_of
from chains.runtime.schemas import Question, describe_faults

MAX_FILE_BYTES = 256 << 20

_Optional = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]


class Case(BaseModel):
    """Other keys are ignored, and the names that Spider and BIRD use are accepted."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    question: Question
    sql: Annotated[str, StringConstraints(min_length=1)] = Field(
        validation_alias=AliasChoices("sql", "SQL", "query")
    )
    db: _Optional = Field(default="", validation_alias=AliasChoices("db", "db_id"))
    evidence: _Optional = ""


def read_cases(file: Path) -> list[Case]:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError.of(
                "terminal.cases_too_large",
                "{file} is larger than {megabytes} MiB.",
                file=file,
                megabytes=MAX_FILE_BYTES >> 20,
            )
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError.of(
            "terminal.file_unreadable", "{file}: {cause}.", file=file, cause=cause_of(error)
        ) from None
    except UnicodeDecodeError:
        raise InputError.of(
            "terminal.file_not_utf8", "{file} is not UTF-8 text. Save it as UTF-8.", file=file
        ) from None
    cases = []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                cases.append(Case.model_validate_json(line.strip()))
        except ValidationError as error:
            raise InputError.of(
                "terminal.bad_case",
                "{file}, line {line}: {problem}. Each line must be one object, such as "
                '{{"question": "...", "sql": "..."}}.',
                file=file,
                line=number,
                problem=describe_faults(error.errors()),
            ) from None
    if not cases:
        raise InputError.of("terminal.no_cases", "{file} holds no questions.", file=file)
    return cases


def sqlite_files(folder: Path, names: Iterable[str]) -> dict[str, Path]:
    """Each database is FOLDER/NAME/NAME.sqlite, as in Spider and BIRD, or FOLDER/NAME.sqlite."""
    files = {}
    for name in dict.fromkeys(names):
        if not name or Path(name).name != name:
            raise InputError.of(
                "terminal.case_needs_db",
                "With a folder of databases, each line needs a db, not {name!r}.",
                name=name,
            )
        nested, flat = folder / name / f"{name}.sqlite", folder / f"{name}.sqlite"
        if not nested.is_file() and not flat.is_file():
            raise InputError.of(
                "terminal.case_database_missing",
                "There is no database at {nested} or {flat}.",
                nested=nested,
                flat=flat,
            )
        files[name] = nested if nested.is_file() else flat
    return files
