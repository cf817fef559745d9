"""Guesses the joins that no key declares, from names and declared keys alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from chains.database.catalog.naming import LearntNaming, is_attribute
from chains.database.catalog.references import (
    KEY_WORDS,
    Reference,
    References,
    Words,
    is_same_kind,
    name_words,
    undeclared,
)
from chains.database.catalog.schema import Column, Table
from chains.knowledge.joins.guess import MAX_RIVALS, Guess, Join, inferred_join

_MOST_KEYS_OF_A_NAME = 30

CompoundKey = tuple[Table, tuple[Column, ...]]


class NameGuesser:
    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = {table.qualified_name: table for table in tables}
        self.naming = LearntNaming(tables)
        self._references = References(tables, self.naming)
        self.keys = self._references.keys
        self._titles = {name_words(table.name) for table in tables}
        declared = (
            (table, tuple(column_of(table, name) for name in key))
            for table in tables
            for key in (table.primary_key, *table.unique_keys)
            if key[1:] and {column.name for column in table.columns}.issuperset(key)
        )
        self._compound_keys = CompoundKeys(declared, self.naming)

    def guesses(self, table: Table) -> list[Guess]:
        singles = [guess for column in undeclared(table) if (guess := self._guess(table, column))]
        likely = [guess.rivals[0] for guess in singles if guess.is_likely]
        compound = list(self._compound_keys.held_by(table, likely))
        held = [set(rivals[0].key.columns) for rivals in compound]
        return singles + [
            Guess(rivals, self._is_likely(table, rivals, likely) and not any(map(own.__lt__, held)))
            for rivals, own in zip(compound, held, strict=True)
        ]

    def _guess(self, table: Table, column: Column) -> Guess | None:
        ranked = [
            each
            for each in self._references.of(table, column)
            if not self._is_contrary(table, column, each)
        ]
        if not ranked:
            return None
        joins = [inferred_join(table, [column.name], t, [key.name]) for _, t, key in ranked]
        rank, target, key = ranked[0]
        best = {j for each, j in zip(ranked, joins, strict=True) if _ties(each, ranked[0])}
        # A key that is a name or a type shares its last word with many a plain column.
        has_role = rank.matched < len(self.naming.split(table, column)[0])
        is_likely = len(best) == 1 and rank.is_likely and not (has_role and is_attribute(column))
        # The `award_id` among the columns of `manager_award` may as well refer to something else.
        own = self.keys[target.qualified_name]
        is_named = self.naming.is_named_for(target, own)
        is_likely &= is_named or own is target.columns[0] or target.is_unique([own.name])
        may_repeat = is_likely and is_named and key is own
        return Guess(tuple(dict.fromkeys(joins))[:MAX_RIVALS], is_likely, may_repeat)

    def _is_contrary(self, table: Table, column: Column, reference: Reference) -> bool:
        """`budget_type_code` and `document_type_code` end alike, and are of different things."""
        rank, target, key = reference
        (own, key_word), (far, _) = self.naming.split(table, column), self.naming.split(target, key)
        if target is table and own == far:
            return True
        is_a_habit = self.naming.is_plain(key_word) and key_word not in KEY_WORDS
        if is_a_habit and not is_same_kind(column, key):
            return True
        is_within = set(far) <= set(own) or "".join(far) in "".join(own)
        return min(len(own), len(far)) > rank.matched and not is_within

    def _is_likely(self, table: Table, rivals: Sequence[Join], singles: Sequence[Join]) -> bool:
        """Any two tables may share a date, or each pair users with products for its own ends."""
        key, target = rivals[0].key, self.tables[rivals[0].key.target_table]
        columns = [column_of(table, name) for name in key.columns]
        if rivals[1:] or any(map(_is_a_time, columns)):
            return False
        elsewhere = {j.key.columns for j in singles if j.key.target_table != key.target_table}
        elsewhere |= {each.columns for each in table.foreign_keys}
        fewest = min(self.naming.uses(table, column) for column in columns)

        def is_own_part(column: Column) -> bool:
            """As a line's number is, and unlike a tenant's, which is in every table."""
            subject, key_word = self.naming.split(table, column)
            is_anothers = subject in self._titles and subject != name_words(target.name)
            is_rarest = self.naming.uses(table, column) == fewest
            return bool(key_word) and is_rarest and not (is_anothers or (column.name,) in elsewhere)

        has_own_part = any(map(is_own_part, columns))
        is_its_key = set(key.columns) == set(table.primary_key)
        return has_own_part and not is_its_key and set(key.target_columns) == {*target.primary_key}


class CompoundKeys:
    """Keys of several columns, each looked up by its rarest name."""

    def __init__(self, keys: Iterable[CompoundKey], naming: LearntNaming) -> None:
        self._naming = naming
        named = [(key, [naming.words(key[0], column) for column in key[1]]) for key in keys]
        counts = Counter(name for _, names in named for name in names)
        self._by_name: dict[Words, list[CompoundKey]] = defaultdict(list)
        self._by_table: dict[str, list[CompoundKey]] = defaultdict(list)
        for key, names in named:
            self._by_name[min(names, key=counts.__getitem__)].append(key)
            self._by_table[key[0].qualified_name].append(key)

    def held_by(self, table: Table, singles: Sequence[Join]) -> Iterator[tuple[Join, ...]]:
        """Rivals for each set of its columns. One may be a single join's, under another name."""
        own = {self._naming.words(table, column): column for column in table.columns}
        ways: list[tuple[CompoundKey, dict[str, str]]] = [
            (key, {join.key.target_columns[0]: join.key.columns[0]})
            for join in singles
            for key in self._by_table.get(join.key.target_table, ())
        ]
        for keys in (self._by_name.get(name, []) for name in own):
            ways += ((key, {}) for key in keys if len(keys) <= _MOST_KEYS_OF_A_NAME)
        joined = {key.target_table for key in table.foreign_keys} | {table.qualified_name}
        found: dict[frozenset[str], dict[Join, None]] = defaultdict(dict)
        for (target, key), renamed in ways:
            names = [renamed.get(c.name) or self._namesake(own, target, c) for c in key]
            if all(names) and len({*names}) == len(key) and target.qualified_name not in joined:
                join = inferred_join(table, names, target, [column.name for column in key])
                found[frozenset(names)][join] = None
        return (tuple(rivals)[:MAX_RIVALS] for rivals in found.values())

    def _namesake(self, own: dict[Words, Column], target: Table, column: Column) -> str:
        """Each table's bare `id` is its own."""
        found = own.get(self._naming.words(target, column))
        return found.name if found and self._naming.split(target, column)[0] else ""


def column_of(table: Table, name: str) -> Column:
    return next(column for column in table.columns if column.name == name)


def _ties(one: Reference, other: Reference) -> bool:
    """Where only their keys have the column's name, the tables' own names decide nothing."""
    by_keys = all(-each.rank.left_out == len(name_words(each.target.name)) for each in (one, other))
    return one.rank == other.rank or (by_keys and one.rank[:3] == other.rank[:3])


def _is_a_time(column: Column) -> bool:
    return column.type in ("date", "datetime", "time") or "date" in column.name.lower()
