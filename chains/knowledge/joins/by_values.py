"""Guesses the joins that only rows reveal: to columns that turn out to be unique."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chains.database.catalog.naming import is_attribute
from chains.database.catalog.references import Words, is_about, topic_words, undeclared
from chains.database.catalog.schema import Column, Table
from chains.knowledge.joins.by_names import CompoundKey, CompoundKeys, NameGuesser, column_of
from chains.knowledge.joins.guess import MAX_RIVALS, Guess, Join, inferred_join
from chains.knowledge.profile.facts import ColumnProfile, Profiles

# Smaller numbers are in every key, so prove nothing.
_DISTINCTIVE = 100
_MAX_DISTINCTIVE_KEYS = 200
_TRIED_TEXTS, _SHARED_TEXTS, _HOLDERS_OF_A_TEXT = 50, 3, 9
# In fewer rows, any column may be unique by chance.
_TELLING_ROWS = 10
_LEADING_COLUMNS = 4


class _Seen(NamedTuple):
    table: Table
    column: Column
    profile: ColumnProfile
    rows: int

    @property
    def span(self) -> tuple[int, int] | None:
        low, high = self.profile.low, self.profile.high
        return (low, high) if isinstance(low, int) and isinstance(high, int) else None


class ValueGuesser:
    """`settled` are the joins that are known already. Their columns get no other."""

    def __init__(self, names: NameGuesser, profiles: Profiles, settled: Sequence[Join]) -> None:
        self._names, self._naming, self._profiles = names, names.naming, profiles
        self._settled: dict[str, list[Join]] = defaultdict(list)
        for join in settled:
            self._settled[join.table].append(join)
        self._joined = {frozenset((join.table, join.key.target_table)) for join in settled}
        taken = {(join.table, *join.key.columns) for join in settled}
        self._free = [
            _Seen(table, column, seen, profiles[name].rows or 0)
            for name, table in names.tables.items()
            for column in (undeclared(table) if name in profiles else ())
            if (seen := profiles[name].columns.get(column.name)) and not seen.is_null
            if (name, column.name) not in taken
        ]
        self._by_name: dict[Words, _Seen] = {}
        self._by_text: dict[str, list[_Seen]] = defaultdict(list)
        self._spans: list[tuple[_Seen, int, int]] = []
        # Of tables that share a key, the largest has every value and the others some.
        for each in sorted(self._free, key=lambda each: (not self._leads(each), -each.rows)):
            if self._may_be_a_key(each):
                self._by_name.setdefault(self._naming.words(each.table, each.column), each)
                for text in each.profile.names if self._leads(each) else ():
                    self._by_text[text].append(each)
                if self._is_key(each) and each.span and each.span[0] > _DISTINCTIVE:
                    self._spans.append((each, *each.span))
        del self._spans[_MAX_DISTINCTIVE_KEYS:]

    def guesses(self) -> Iterator[Guess]:
        for each in self._free:
            targets = self._namesakes(each) or self._holding(each)
            rivals = [
                inferred_join(each.table, [each.column.name], target.table, [target.column.name])
                for target in targets[:MAX_RIVALS]
            ]
            if rivals:
                yield Guess(tuple(rivals), is_likely=False)
        tables = [table for name, table in self._names.tables.items() if name in self._profiles]
        pairs = CompoundKeys((pair for t in tables for pair in self._pairs(t)), self._naming)
        for table in tables:
            singles = [j for j in self._settled[table.qualified_name] if j.target_repeats]
            yield from (Guess(rivals, is_likely=False) for rivals in pairs.held_by(table, singles))

    def _is_key(self, each: _Seen) -> bool:
        return each.column is self._names.keys.get(each.table.qualified_name)

    def _leads(self, each: _Seen) -> bool:
        """A table with no other key is mostly told apart by its first column."""
        has_key = each.table.primary_key or each.table.qualified_name in self._names.keys
        return self._is_key(each) or (not has_key and each.column is each.table.columns[0])

    def _may_be_a_key(self, each: _Seen) -> bool:
        table, column, seen, rows = each
        if table.is_unique([column.name]):
            return True
        if seen.repeats or isinstance(seen.low, str) or table.is_view:
            return False
        subject, key_word = self._naming.split(table, column)
        # A quantity may be unique too, so a number needs a name that makes it a key.
        is_a_label = column.type != "decimal" and not each.span
        topic = subject if key_word else subject[:-1]
        is_telling = (key_word or is_a_label) and (is_about(table, topic) or rows >= _TELLING_ROWS)
        # Beside a `product_id` that refers to products, a `product_name` is a copy.
        copied = (
            self._naming.split(table, column_of(table, join.key.columns[0]))[0]
            for join in self._settled[table.qualified_name]
        )
        return self._leads(each) or bool(is_telling and topic not in copied)

    def _namesakes(self, each: _Seen) -> list[_Seen]:
        """A unique column of the same name, which may follow a role, as in `billed_acct_no`."""
        name = self._naming.words(each.table, each.column)
        subject, key_word = self._naming.split(each.table, each.column)
        starts = range(len(name) - 1) if key_word and subject else [0]
        target = next(filter(None, (self._by_name.get(name[start:]) for start in starts)), None)
        if not target or target is each:
            return []
        is_its_name = is_about(target.table, subject)
        if not (is_its_name or topic_words(target.column.name)):
            return []
        pair = frozenset((each.table.qualified_name, target.table.qualified_name))
        if not self._leads(target) and (pair in self._joined or len(pair) == 1):
            return []
        # Two tables that each number their rows contain one another by chance.
        is_a_number = each.span or each.column.type in ("integer", "decimal")
        if not is_a_number or each.profile.repeats or is_its_name:
            return [target]
        if self._leads(each):
            return [target] if subject and key_word else []
        is_small = each.span and each.span[0] <= _DISTINCTIVE
        return [] if is_small and not self._leads(target) else [target]

    def _holding(self, each: _Seen) -> list[_Seen]:
        """Keys that have its values, if those are distinctive."""
        if self._is_key(each):
            return []
        if each.span:
            low, high = each.span
            is_reference = self._naming.split(each.table, each.column)[1] and low < high
            spans = self._spans if is_reference else ()
            return [key for key, least, most in spans if least <= low and high <= most]
        holders = [
            key
            for text in each.profile.names[:_TRIED_TEXTS]
            for key in self._by_text.get(text, ())[:_HOLDERS_OF_A_TEXT]
            if key is not each
        ]
        by_table = {key.table.qualified_name: key for key in holders}
        hits = Counter(key.table.qualified_name for key in holders).most_common()
        found = [by_table[name] for name, count in hits if count >= _SHARED_TEXTS]
        return list(filter(self._is_key, found)) or found

    def _pairs(self, table: Table) -> Iterator[CompoundKey]:
        """What may be the key of a table that declares none, and has none of one column."""
        seen = self._profiles[table.qualified_name].columns
        repeating = [c for c in table.columns if c.name in seen and seen[c.name].repeats]
        lead = self._names.keys.get(table.qualified_name) or next(iter(table.columns), None)
        if table.primary_key or table.is_view or lead not in repeating:
            return
        for column in table.columns[:_LEADING_COLUMNS]:
            is_a_time = column in repeating and isinstance(seen[column.name].low, str)
            is_a_quantity = column.type == "float" or (is_attribute(column) and not is_a_time)
            if column is not lead and column in repeating and not is_a_quantity:
                yield table, tuple(each for each in table.columns if each in (lead, column))
