"""How tables join: by their keys, by their team's word, or by names that values then confirm."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from chains.database.catalog.schema import ForeignKey, Table
from chains.knowledge.profile.facts import Profiles

CONFIRMED, _REFUTED = 0.8, 0.3


class Join(NamedTuple):
    """Many rows of `table`, which holds `key`, go with one row of the key's target."""

    table: str
    key: ForeignKey
    basis: Literal["declared", "stated", "values", "names"] = "declared"
    is_one_to_one: bool = False

    @property
    def condition(self) -> str:
        return "|".join([*self.key.columns, self.key.target_table, *self.key.target_columns])


class Guess(NamedTuple):
    """Rival joins for one column. `is_likely` if its name alone points to the first."""

    rivals: tuple[Join, ...]
    is_likely: bool


def declared_joins(tables: Iterable[Table]) -> Iterator[Join]:
    for table in tables:
        for key in table.foreign_keys:
            yield Join(table.qualified_name, key, "declared", table.is_unique(key.columns))


def inferred_join(table: Table, column: str, target: str, key: str) -> Join:
    held = ForeignKey((column,), target, (key,))
    return Join(table.qualified_name, held, "names", table.is_unique([column]))


def settle(guess: Guess, profiles: Profiles) -> Join | None:
    """Values overrule names. With no values to go by, a likely name stands."""
    first = guess.rivals[0]
    overlaps = profile.overlaps if (profile := profiles.get(first.table)) else {}
    held = [join for join in guess.rivals if overlaps.get(join.condition, 0) >= CONFIRMED]
    if first in held and guess.is_likely:
        return first._replace(basis="values")
    is_standing = guess.is_likely and overlaps.get(first.condition, 1) >= _REFUTED
    if len(held) == 1 and not is_standing:
        return held[0]._replace(basis="values")
    return first if is_standing else None
