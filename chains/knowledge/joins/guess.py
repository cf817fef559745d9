"""A join, and how values settle a guess at one."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from chains.database.catalog.schema import ForeignKey, Table
from chains.knowledge.profile.facts import Profiles

MAX_RIVALS = 4
_CONFIRMED, _REFUTED = 0.8, 0.3


class Join(NamedTuple):
    """Many rows of `table`, which holds `key`, go with one row of the key's target.

    With `target_repeats` they go with several, as in a table that keeps each version of a row.
    """

    table: str
    key: ForeignKey
    basis: Literal["declared", "stated", "values", "names"] = "declared"
    is_one_to_one: bool = False
    target_repeats: bool = False

    @property
    def condition(self) -> str:
        return "|".join([*self.key.columns, self.key.target_table, *self.key.target_columns])


class Guess(NamedTuple):
    """Rival joins for the same columns. `is_likely` if names alone point to the first.

    With `may_repeat`, they do so plainly enough for it to stand even if its target is not unique.
    """

    rivals: tuple[Join, ...]
    is_likely: bool
    may_repeat: bool = False


def declared_joins(tables: Iterable[Table]) -> Iterator[Join]:
    for table in tables:
        for key in table.foreign_keys:
            yield Join(table.qualified_name, key, "declared", table.is_unique(key.columns))


def inferred_join(table: Table, columns: Sequence[str], target: Table, key: Sequence[str]) -> Join:
    held = ForeignKey(tuple(columns), target.qualified_name, tuple(key))
    is_a_part = set(key) < set(target.primary_key) and not target.is_unique(key)
    return Join(table.qualified_name, held, "names", table.is_unique(columns), is_a_part)


def settle(guess: Guess, profiles: Profiles) -> Join | None:
    """Values overrule names. With no values to go by, a likely name stands."""
    first = guess.rivals[0]
    profile = profiles.get(first.table)
    overlaps, repeating = (profile.overlaps, profile.repeating) if profile else ({}, ())

    def share(join: Join, untested: float) -> float:
        is_no_key = join.condition in repeating and not (guess.may_repeat and join is first)
        return 0 if is_no_key else overlaps.get(join.condition, untested)

    held = [join for join in guess.rivals if share(join, 0) >= _CONFIRMED]
    if guess.is_likely and share(first, 1) >= _REFUTED:
        chosen = first
    elif len(held) == 1:
        chosen = held[0]
    else:
        return None
    if chosen.condition not in overlaps:
        return chosen
    return chosen._replace(
        basis="values" if chosen in held else "names",
        target_repeats=chosen.condition in repeating,
    )
