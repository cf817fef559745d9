"""How one schema names its keys, learnt from its own names.

The word that marks a key is whatever the schema puts beside a table's name to make one:
`Identifier` in `Policy.Policy_Identifier`, `key` in `orders.o_orderkey`, 标识 in 客户.客户标识.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from chains.database.catalog.references import (
    Naming,
    Words,
    is_about,
    key_of,
    name_endings,
    name_words,
    split_key_word,
    undeclared,
)
from chains.database.catalog.schema import Column, Table
from chains.text import english
from chains.text.words import stem, words

# Beside a table's name these tell of its rows and pick out none, unless a declared key says so.
_ATTRIBUTES = frozenset(
    """count cnt total sum avg score amount amt qty quantity price cost rate limit size value
    name title description desc type status date time year dt ts
    数 数量 总数 金额 价格 单价 名 名称 姓名 描述 类型 状态 日期 时间""".split()  # noqa: SIM905
)
_LONGEST_CHINESE_WORD = 3
_LONGEST_PREFIX = 3
_SHORTEST_SUBJECT = 3
# Of the columns that name another table, the share that makes a word the schema's habit.
_HABIT, _TABLES_OF_A_HABIT = 1 / 3, 3


@lru_cache(maxsize=50_000)
def _pieces(name: str) -> Words:
    """As `name_words`, but as they are spelt."""
    parts = re.split(r"([^\x00-\x7f]+)", name)
    found = (piece for part in parts for piece in (words(part) if part.isascii() else part))
    return tuple(piece for piece in found if not piece.isdigit())


def _stems(pieces: Words) -> Words:
    return tuple(map(stem, pieces))


def is_attribute(column: Column) -> bool:
    return any(word in _ATTRIBUTES for _, word in _cuts((" ", *_pieces(column.name))))


def _cuts(pieces: Words) -> Iterator[tuple[Words, str]]:
    """Each way to take one word off the end, the longest first."""
    for length in range(min(_LONGEST_CHINESE_WORD, len(pieces) - 1), 0, -1):
        if length == 1 or not any(piece.isascii() for piece in pieces[-length:]):
            yield pieces[:-length], "".join(pieces[-length:])


class LearntNaming(Naming):
    """The usual key words still count, since a small schema may show no habit."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._prefixed = _with_own_prefix(tables)
        self._named: dict[str, list[Table]] = defaultdict(list)
        self._by_start: dict[str, set[str]] = defaultdict(set)
        for table in tables:
            for ending in dict(name_endings(name_words(table.name))):
                self._named[ending].append(table)
            for last in _pieces(table.name)[-1:]:
                self._by_start[last[:_SHORTEST_SUBJECT]].add(english.singular(last))
        self._spelt = {word for group in self._by_start.values() for word in group}
        self._uses = Counter(self.words(t, column) for t in tables for column in t.columns)
        self._splits: dict[Words, tuple[Words, str]] = {}
        # Words that end the name of a key, that begin one, and that only references have.
        self.endings: set[str] = set()
        self._beginnings = {"id", "fk"}
        self._pointers: set[str] = set()
        self._learn(tables)
        self._bare = set(map(stem, self.endings))

    def words(self, table: Table, column: Column) -> Words:
        return name_words(column.name)[table.qualified_name in self._prefixed :]

    def split(self, table: Table, column: Column) -> tuple[Words, str]:
        pieces = self._pieces(table, column)
        if pieces not in self._splits:
            subject, word = self._split(pieces)
            self._splits[pieces] = self._in_full(subject) if word else subject, word
        return self._splits[pieces]

    def key_of(self, table: Table) -> Column | None:
        """It may be a part of the declared key, beside a tenant or a date."""
        if len(table.primary_key) == 1 or table.is_view:
            return key_of(table)
        for column in table.columns:
            subject, word = self.split(table, column)
            if table.primary_key:
                is_own = column.name in table.primary_key and self.is_named_for(table, column)
            elif subject:
                is_own = is_about(table, subject)
            else:
                is_own = word == "id" or (word in self._bare and column is table.columns[0])
            if word and is_own:
                return column
        return None

    def uses(self, table: Table, column: Column) -> int:
        """How many of the schema's columns have its name."""
        return self._uses[self.words(table, column)]

    def is_named_for(self, table: Table, column: Column) -> bool:
        """By all of the table's name but a prefix such as `dim_`, or by no table's at all."""
        subject = "".join(self.split(table, column)[0])
        dropped = dict(name_endings(name_words(table.name))).get(subject)
        has_prefix = dropped == 1 and not english.is_word(_pieces(table.name)[0])
        return not subject or dropped == 0 or has_prefix

    def is_plain(self, key_word: str) -> bool:
        return super().is_plain(key_word) or key_word in self._pointers

    def is_sure(self, key_word: str) -> bool:
        return super().is_sure(key_word) or key_word in self._pointers

    def is_coined(self, column: Column) -> bool:
        word = _pieces(column.name)[-1]
        is_made_up = word.isascii() and len(word) > _LONGEST_PREFIX and not english.is_listed(word)
        return super().is_coined(column) or is_made_up

    def _pieces(self, table: Table, column: Column) -> Words:
        return _pieces(column.name)[table.qualified_name in self._prefixed :]

    def _split(self, pieces: Words) -> tuple[Words, str]:
        if not pieces:
            return (), ""
        if "".join(pieces) in self.endings:
            return (), stem("".join(pieces))
        for subject, word in _cuts(pieces):
            if word in self.endings:
                return _stems(subject), stem(word)
        if (usual := split_key_word(_text(pieces)))[1]:
            return usual
        last = pieces[-1]
        for cut in range(_SHORTEST_SUBJECT, len(last) - 1):
            if last[cut:] in self.endings and not english.is_listed(last):
                return _stems((*pieces[:-1], last[:cut])), stem(last[cut:])
        if pieces[1:] and pieces[0] in self._beginnings:
            rest = _stems(pieces[1:])
            # A role may follow the table's name, as in `id_customer_billed`.
            ends = (end for end in range(len(rest), 0, -1) if "".join(rest[:end]) in self._named)
            end = len(rest) if rest[-1] in self._named else next(ends, len(rest))
            return (*rest[end:], *rest[:end]), stem(pieces[0])
        return _stems(pieces), ""

    def _in_full(self, subject: Words) -> Words:
        """`cust` is short for `customer`, if it is no word itself and fits no other table."""
        if not subject or subject[-1] in self._named or english.is_word(subject[-1]):
            return subject
        short = subject[-1]
        near = self._by_start.get(short[:_SHORTEST_SUBJECT], ())
        fitting = [word for word in near if _is_short_for(short, word)]
        return (*subject[:-1], stem(fitting[0])) if len(fitting) == 1 else subject

    def _learn(self, tables: Sequence[Table]) -> None:
        pointed: dict[tuple[str, bool], list[str]] = defaultdict(list)
        bare: dict[str, list[Table]] = defaultdict(list)
        for table in tables:
            for column in undeclared(table):
                for subject, word, is_first in self._readings(self._pieces(table, column)):
                    if not is_about(table, subject):
                        pointed[word, is_first].append("".join(subject))
                        break
            for column in _likely_keys(table):
                pieces, is_declared = self._pieces(table, column), table.is_unique([column.name])
                is_first = column is table.columns[0]
                is_shared = self.uses(table, column) > 1
                if not is_declared and (is_attribute(column) or not (is_first or is_shared)):
                    continue
                own = [each for each in self._readings(pieces) if is_about(table, each[0])]
                if own:
                    _, word, begins = own[0]
                    (self._beginnings if begins else self.endings).add(word)
                    break
                if is_first or is_declared:
                    bare["".join(pieces)].append(table)

        for word, holders in bare.items():
            # As `Kennung` is one if the key of `Lager` is elsewhere called `Lager_Kennung`.
            subjects = {*pointed.get((word, False), ())}
            names = (dict(name_endings(name_words(table.name))) for table in holders)
            if any(not subjects.isdisjoint(each) for each in names):
                self.endings.add(word)
        self._learn_pointers(pointed, {word for word, held in bare.items() if held[1:]})

    def _learn_pointers(self, pointed: dict[tuple[str, bool], list[str]], bare: set[str]) -> None:
        """As in `author_ptr` and `book_ptr`, where those tables' keys are called `id`."""
        pointed = {place: named for place, named in pointed.items() if place[0] not in _ATTRIBUTES}
        least = _HABIT * sum(map(len, pointed.values()))
        for (word, is_first), named in pointed.items():
            # `post_views` and `comment_views` are no references, so a plain word needs more.
            is_odd = _is_no_word(word) or word.startswith(("id", "ref"))
            is_habit = len(named) >= least and (is_odd or len(set(named)) >= _TABLES_OF_A_HABIT)
            is_known = word in self.endings | self._beginnings or Naming().is_sure(stem(word))
            # Where a table has such a column itself, that column is what is meant.
            if is_habit and not (
                is_known or self._uses[(stem(word),)] or stem(word) in self._named
            ):
                (self._beginnings if is_first else self.endings).add(word)
                self._pointers.add(stem(word))
        if self._pointers or "fk" in {word for word, _ in pointed}:
            self.endings |= {word for word in bare if _is_no_word(word)}

    def _readings(self, pieces: Words) -> Iterator[tuple[Words, str, bool]]:
        """Each way to read a name as a table's and one word, and whether that word comes first."""
        cuts = [(subject, word, False) for subject, word in _cuts(pieces)][::-1]
        if pieces and not english.is_listed(last := pieces[-1]):
            cuts += (
                ((*pieces[:-1], last[:cut]), last[cut:], False)
                for cut in range(_SHORTEST_SUBJECT, len(last) - 1)
                if last[:cut] in self._spelt
            )
        if pieces[1:] and pieces[0].isascii():
            cuts.append((pieces[1:], pieces[0], True))
        for subject, word, is_first in cuts:
            # A word before a table's name is mostly its role, as in `home_address`.
            if is_first and english.is_word(word) and len(word) > _LONGEST_PREFIX:
                continue
            full = self._in_full(_stems(subject))
            endings = (full[start:] for start in range(len(full)))
            if named := next((each for each in endings if "".join(each) in self._named), None):
                yield named, word, is_first


def _is_no_word(word: str) -> bool:
    return word.isascii() and not english.is_word(word)


def _text(pieces: Words) -> str:
    return "".join(f"_{piece}_" if piece.isascii() else piece for piece in pieces)


def _is_short_for(short: str, word: str) -> bool:
    letters = iter(word)
    return _SHORTEST_SUBJECT <= len(short) < len(word) and all(each in letters for each in short)


def _likely_keys(table: Table) -> list[Column]:
    if table.primary_key:
        return [column for column in table.columns if column.name in table.primary_key]
    columns = undeclared(table)
    usual = key_of(table)
    return columns[: columns.index(usual) + 1] if usual in columns else columns


def _with_own_prefix(tables: Sequence[Table]) -> set[str]:
    """Tables whose columns all begin with a few letters that no other table's do, as `o_`."""
    starts = {t.qualified_name: {_pieces(c.name)[:1] for c in t.columns} for t in tables}
    users = Counter(start for own in starts.values() for start in own)
    return {
        table.qualified_name
        for table in tables
        for start, *others in [starts[table.qualified_name] or [()]]
        if start and not others and users[start] == 1 and table.columns[1:]
        if start[0].isascii() and len(start[0]) <= _LONGEST_PREFIX
        if stem(start[0]) not in name_words(table.name)
    }
