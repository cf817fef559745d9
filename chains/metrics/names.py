"""Names as people type them, and as a query spells them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import TypeVar

from sqlglot import exp

from chains.database.engines.dialect import Dialect
from chains.knowledge.file.definitions import Dimension, Metric
from chains.text.characters import fold

D = TypeVar("D", Metric, Dimension)
# PostgreSQL cuts a name at 63 bytes.
_MAX_BYTES = 56


def loosely(name: str) -> str:
    return re.sub(r"[\s-]", "_", fold(name).strip())


def meanings(name: str, definitions: Mapping[str, D]) -> list[str]:
    """The names of the definitions that it may stand for. A name comes before an alias."""
    if name in definitions:
        return [name]
    typed = loosely(name)
    return [each for each in definitions if loosely(each) == typed] or [
        each for each, entry in definitions.items() if typed in map(loosely, entry.aliases)
    ]


def nearest(name: str, names: Iterable[str]) -> Iterator[str]:
    typed = loosely(name)[:80]
    return iter(
        sorted(names, key=lambda each: -SequenceMatcher(None, typed, loosely(each)).ratio())
    )


def identifier(name: str, dialect: Dialect) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=dialect.quote(name) != name)


class Namespace:
    """Hands out names that differ from each other, in any case, and from those that are taken."""

    def __init__(self, dialect: Dialect, taken: Iterable[str] = ()) -> None:
        self._dialect = dialect
        self._taken = set(map(fold, taken))

    def new(self, wanted: str) -> exp.Identifier:
        name = stem = wanted.encode()[:_MAX_BYTES].decode(errors="ignore").strip()
        number = 1
        while fold(name) in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(fold(name))
        return identifier(name, self._dialect)
