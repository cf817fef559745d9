"""What a team knows about its database and the schema does not say, read from a TOML file."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from chains.database.catalog import Catalog
from chains.errors import ConfigurationError
from chains.schemas import describe_faults
from chains.text.folding import fold

MAX_FILE_BYTES = 8 << 20

_Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class TableNotes(_Entry):
    notes: _Note = ""
    columns: dict[str, _Note] = {}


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
