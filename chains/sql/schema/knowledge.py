"""What a team knows about its database and the schema does not say, read from a TOML file."""

import tomllib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from chains.database.catalog import Catalog
from chains.errors import ConfigurationError
from chains.schemas import describe_faults
from chains.text.folding import fold

MAX_FILE_BYTES = 8 << 20

_Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
_Columns = Annotated[
    tuple[_Text, ...], BeforeValidator(lambda side: [side] if isinstance(side, str) else side)
]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Stored evaluations are keyed by this text, so a later part shows only if it is set."""
        parts = super().__repr_args__()
        return ((name, value) for name, value in parts if value or name not in ("filter", "joins"))


class TableNotes(_Entry):
    notes: _Note = ""
    columns: dict[str, _Note] = {}
    filter: _Note = ""


class StatedJoin(_Entry):
    """Many rows of `from` go with one of `to`. Each is `table.column`, or a list of those."""

    source: _Columns = Field(validation_alias=AliasChoices("from", "source"))
    to: _Columns
    one_to_one: bool = False

    @model_validator(mode="after")
    def _check_sides(self) -> Self:
        tables = [{name.rpartition(".")[0] for name in side} for side in (self.source, self.to)]
        if len(self.source) != len(self.to) or any(len(each) != 1 or "" in each for each in tables):
            raise ValueError(
                "write `from` and `to` as table.column, or as two such lists of one length"
            )
        return self


class GlossaryEntry(_Entry):
    term: _Text
    aliases: tuple[_Text, ...] = ()
    meaning: _Text


class Example(_Entry):
    question: _Text
    sql: _Text


class Knowledge(_Entry):
    notes: _Note = ""
    tables: dict[str, TableNotes] = {}
    glossary: tuple[GlossaryEntry, ...] = ()
    examples: tuple[Example, ...] = ()
    joins: tuple[StatedJoin, ...] = ()

    def unknown_names(self, catalog: Catalog) -> list[str]:
        """Tables and columns that have notes but are not in the schema, so no prompt has them."""
        real = {
            fold(table.qualified_name): {fold(column.name) for column in table.columns}
            for table in catalog.tables
        }
        unknown = []
        for name, table in self.tables.items():
            if (columns := real.get(fold(name))) is None:
                unknown.append(name)
            else:
                unknown += [f"{name}.{each}" for each in table.columns if fold(each) not in columns]
        for name in (name for join in self.joins for name in (*join.source, *join.to)):
            owner, _, column = fold(name).rpartition(".")
            if column not in real.get(owner, ()):
                unknown.append(name)
        return unknown


def load_knowledge(path: str | PathLike[str]) -> Knowledge:
    """Raises ConfigurationError, naming the file and the line or key at fault."""
    file = Path(path)
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            problem = f"larger than {MAX_FILE_BYTES >> 20} MiB"
        else:
            return Knowledge.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except OSError as error:
        problem = error.strerror or "unreadable"
    except UnicodeDecodeError:
        problem = "not UTF-8 text; save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        problem = f"not valid TOML: {error}"
        if str(error).startswith(("Invalid statement", "Invalid initial character")):
            problem += '. A name that is not plain ASCII needs quotes: "状态" = "..."'
    except ValidationError as error:
        problem = describe_faults(error.errors())
    raise ConfigurationError(f"Knowledge file {file}: {problem}.")
