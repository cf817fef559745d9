"""Which table a column refers to, going by names alone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from chains.database.catalog.schema import Column, Table
from chains.text.words import stem, words

Words = tuple[str, ...]

_PLAIN_KEY_WORDS = frozenset({"id", "key", "fk", "ref"})
KEY_WORDS = _PLAIN_KEY_WORDS | {"code", "no", "num", "number", "nr", "uuid", "uid", "guid", "sn"}
_CHINESE_KEY_WORD = re.compile("(编号|编码|代码|号)$")
_GLUED_KEY_WORD = re.compile(r"([a-z]{3,}?)(uuid|id|code|key)")
# A table's name may end in one of these without being about anything else.
_PADDING = frozenset(map(stem, ["info", "master", "base", "main", "list", "tbl", "tab", "dim"]))
_SELF_REFERENCES = {("parent",): True, ("pid",): True, ("manag",): False, ("report", "to"): True}
_KINDS = {"integer": "number", "decimal": "number", "text": "text", "uuid": "text", "unknown": ""}
_SAME_SCHEMA = 100
_MAX_NAMESAKES = 30


class Rank(NamedTuple):
    """Counts of words: in the column's name, shared with its table's, and left out (negative)."""

    is_likely: bool
    matched: int
    nearness: int
    left_out: int


class Reference(NamedTuple):
    rank: Rank
    target: Table
    key: Column


@lru_cache(maxsize=50_000)
def name_words(name: str) -> Words:
    """Stems, without the digits of a shard. A Chinese name is cut into its characters."""
    found: list[str] = []
    for part in re.split(r"([^\x00-\x7f]+)", _CHINESE_KEY_WORD.sub("_id", name.removesuffix("表"))):
        found += words(part) if part.isascii() else part
    return tuple(stem(word) for word in found if not word.isdigit())


@lru_cache(maxsize=50_000)
def split_key_word(name: str) -> tuple[Words, str]:
    """What a column's name is about, and the word that marks it as a key."""
    found = name_words(name)
    if found and found[-1] in KEY_WORDS and found != ("uid",):
        return found[:-1], found[-1]
    if glued := _GLUED_KEY_WORD.fullmatch((words(name) or [""])[-1]):
        return (*found[:-1], stem(glued[1])), glued[2]
    return found, ""


# What any table may have, and so says nothing of whose data it holds.
_LABEL_WORDS = KEY_WORDS | set(
    name_words(
        "name title label description desc display short full abbr abbreviation iso sort order "
        "position seq parent pid level en zh cn color colour icon style default final status state "
        "type kind is active enabled deleted created updated modified at on time "
        "名称 简称 中文 英文 描述 说明 排序 上级 状态 类型 创建 更新 时间"
    )
)


def topic_words(name: str) -> Words:
    return tuple(word for word in name_words(name) if word not in _LABEL_WORDS)


def key_of(table: Table) -> Column | None:
    """The column that others would refer to. A warehouse often declares none."""
    if len(table.primary_key) == 1:
        return next(column for column in table.columns if column.name == table.primary_key[0])
    for column in () if table.primary_key or table.is_view else table.columns:
        subject, key_word = split_key_word(column.name)
        if key_word and (is_about(table, subject) if subject else key_word == "id"):
            return column
    return None


class Naming:
    """Reads the names of columns by the usual key words."""

    def words(self, table: Table, column: Column) -> Words:
        return name_words(column.name)

    def split(self, table: Table, column: Column) -> tuple[Words, str]:
        return split_key_word(column.name)

    def key_of(self, table: Table) -> Column | None:
        return key_of(table)

    def is_plain(self, key_word: str) -> bool:
        """Whether it means a table's key, whatever that is called."""
        return key_word in _PLAIN_KEY_WORDS

    def is_sure(self, key_word: str) -> bool:
        """Whether it makes a key of a column that is not its table's own key."""
        return key_word in KEY_WORDS

    def is_coined(self, column: Column) -> bool:
        """Whether two tables would hardly use its one word for different things."""
        return name_words(column.name)[-1].endswith(("id", "no"))


class References:
    """Tables are looked up by the ends of their names, so the work grows with the columns."""

    def __init__(self, targets: Sequence[Table], naming: Naming | None = None) -> None:
        self._naming = naming = naming or Naming()
        tables = {table.qualified_name: table for table in targets}
        self.keys = _own_keys(targets, naming)
        # By a name's ending, under no first word and under that of the table's own name.
        self._namesakes: dict[tuple[str, str], list[tuple[int, Table]]] = defaultdict(list)
        for name, key in self.keys.items():
            table = tables[name]
            endings = dict(name_endings(name_words(table.name)))
            if subject := naming.split(table, key)[0]:
                endings.setdefault("".join(subject), len(name_words(table.name)))
            for ending, dropped in endings.items():
                for first in {"", _first_word(table)}:
                    self._namesakes[ending, first].append((dropped, table))

    def of(self, table: Table, column: Column) -> list[Reference]:
        """The best first."""
        return sorted(self._candidates(table, column), key=lambda each: each.rank, reverse=True)

    def _candidates(self, table: Table, column: Column) -> Iterator[Reference]:
        naming = self._naming
        subject, key_word = naming.split(table, column)
        own_key = self.keys.get(table.qualified_name)
        if column is own_key and (not subject or is_about(table, subject)):
            return
        is_self_reference = subject in _SELF_REFERENCES and not self._named("".join(subject), table)
        if own_key and is_self_reference and is_same_kind(column, own_key):
            yield Reference(Rank(_SELF_REFERENCES[subject], 9, 0, 0), table, own_key)
        for start in range(len(subject)):
            for dropped, target in self._named("".join(subject[start:]), table):
                key = self._key_for(subject[start:], key_word, target)
                is_same_table = target.qualified_name == table.qualified_name
                if key is None or (is_same_table and (key is column or not (start and key_word))):
                    continue
                names_its_table = dropped < len(name_words(target.name))
                if column is own_key and not (names_its_table and key_word):
                    continue
                # A bare word, such as `level`, must be all of a table's name but its prefix.
                is_whole = dropped <= max(_nearness(table, target) % _SAME_SCHEMA, 1)
                is_namesake = naming.words(target, key) == subject[start:]
                if not key_word and not ((is_whole or is_namesake) and is_same_kind(column, key)):
                    continue
                is_telling = is_namesake and (len(subject) - start > 1 or naming.is_coined(column))
                is_likely = bool(key_word) or is_telling or (start == 0 and names_its_table)
                rank = Rank(is_likely, len(subject) - start, _nearness(table, target), -dropped)
                yield Reference(rank, target, key)

    def _named(self, ending: str, holder: Table) -> list[tuple[int, Table]]:
        everywhere = self._namesakes.get((ending, ""), [])
        if len(everywhere) <= _MAX_NAMESAKES:
            return everywhere
        return self._namesakes.get((ending, _first_word(holder)), [])[:_MAX_NAMESAKES]

    def _key_for(self, subject: Words, key_word: str, target: Table) -> Column | None:
        """`order_sn` means the orders' own `order_sn` or `sn`, and `order_id` their key."""
        key, split = self.keys[target.qualified_name], partial(self._naming.split, target)
        spellings = ((subject, key_word), ((), key_word))
        alike = [each for each in target.columns if split(each) in spellings]
        if not key_word or split(key) in spellings[:1]:
            return key
        if not self._naming.is_plain(key_word):
            if not self._naming.is_sure(key_word):
                alike = [each for each in alike if each is key or target.is_unique([each.name])]
            return next(iter(alike), key if split(key)[1] == key_word else None)
        # `home_new_product` has a `product_id` because it refers to products too.
        others = [each for each in alike if each is not key and split(each)[0]]
        if others and name_words(target.name) != subject:
            return others[0] if target.is_unique([others[0].name]) else None
        return others[0] if others and split(key) != spellings[1] else key


def _own_keys(tables: Sequence[Table], naming: Naming) -> dict[str, Column]:
    """Beside `parts`, the `part_id` of `asset_parts` refers to it, even if it is a key there."""
    holders: dict[tuple[tuple[str, ...], Words], list[tuple[Table, Column]]] = defaultdict(list)
    for table in tables:
        if key := naming.key_of(table):
            holders[table.namespace, naming.words(table, key)].append((table, key))
    keys = {}
    for group in holders.values():
        subject = naming.split(*group[0])[0]
        rivals = [other for other, _ in group[:_MAX_NAMESAKES]] if subject else []
        for table, key in group:
            own = set(name_words(table.name))
            if not any(set(name_words(other.name)) < own for other in rivals):
                keys[table.qualified_name] = key
    return keys


def undeclared(table: Table) -> list[Column]:
    taken = {name for key in table.foreign_keys for name in key.columns}
    return [each for each in table.columns if each.name not in taken and each.type in _KINDS]


def name_endings(name: Words) -> Iterator[tuple[str, int]]:
    """Each with the number of words that it leaves out, the fewest last."""
    for dropped in reversed(range(len(name))):
        if name[-1] in _PADDING and dropped < len(name) - 1:
            yield "".join(name[dropped:-1]), min(dropped + 1, len(name) - 1)
        yield "".join(name[dropped:]), dropped


def is_about(table: Table, subject: Words) -> bool:
    return "".join(subject) in dict(name_endings(name_words(table.name)))


def _first_word(table: Table) -> str:
    return table.schema or "".join(name_words(table.name)[:1])


def _nearness(one: Table, other: Table) -> int:
    pairs = zip(name_words(one.name), name_words(other.name), strict=False)
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return shared + _SAME_SCHEMA * (one.namespace == other.namespace)


def is_same_kind(one: Column, other: Column) -> bool:
    return len({_KINDS.get(one.type, "other"), _KINDS.get(other.type, "other")} - {""}) < 2
