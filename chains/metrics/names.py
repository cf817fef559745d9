"""Names to offer for one that is unknown, and names as a query spells them."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from sqlglot import exp

from chains.database.engines.dialect import Dialect
from chains.knowledge.file.definitions import loosely
from chains.text.characters import fold

# PostgreSQL cuts a name at 63 bytes.
_MAX_BYTES = 56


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
