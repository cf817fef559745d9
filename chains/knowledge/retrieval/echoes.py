"""Tells a question that names a stored value from one that only uses the same word."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product

from chains.database.catalog.schema import Table
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.retrieval.name_keys import MEANT, meanings
from chains.knowledge.retrieval.value_index import Mention, StoredValue, ValueIndex
from chains.knowledge.retrieval.vocabulary import OPERATION_TERMS
from chains.text import chinese, english
from chains.text.characters import fold, is_unspaced
from chains.text.words import STOP_WORDS, stem, units

Phrase = tuple[str, ...]

_ORDINARY = STOP_WORDS | {"other", "others", "overall", "subtotal", "grand", "same", "none"}
_ORDINARY_CHINESE = re.compile(
    "(全部|所有|其[他它余]|[合总小共]计|汇总|总[数额和共]|一共|数量|平均|最[高低大小多少]|"
    "查询|统计|列表|列出|显示|多少|哪些|什么|每个|[各是否有无的个不])+"
)
_LINKS = frozenset(["is", "of", "was", "为", "是"])
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_END_OF_HEADING = re.compile(r"[,;:.()，；：（）。\d]")
_QUOTED = re.compile(r"""(?<![A-Za-z])["'`‘“「『《]([^"'`’”」』》]{1,100})["'`’”」』》]""")
_LONGEST_NAME, _TRANSLATED_WORDS = 8, 3
_QUANTITIES = ("integer", "decimal", "float")


def _phrase(text: str) -> Phrase:
    return tuple(map(english.singular, units(_HUMP.sub(" ", text))))


def _names(name: str, comment: str) -> list[Phrase]:
    """By its name, with and without a prefix such as `oms_`, and by the start of its comment."""
    found = [
        _phrase(re.sub("(信息)?表$", "", text))
        for text in (name, _END_OF_HEADING.split(comment)[0])
    ]
    if found[0][1:] and found[0][0].isascii() and not english.is_word(found[0][0]):
        found.append(found[0][1:])
    return [each for each in found if 0 < len(each) <= _LONGEST_NAME]


class Echoes:
    """A word that names a table or a column is taken to mean it, unless the question shows not."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self._tables: set[Phrase] = set()
        self._columns: set[Phrase] = set()
        self._beside: dict[Phrase, set[str]] = defaultdict(set)
        named: set[tuple[str, str]] = set()
        for table in tables:
            self._tables.update(_names(table.name, table.comment))
            named.update((column.name, column.comment) for column in table.columns)
            for one, other in pairwise(c.name for c in table.columns if c.type in _QUANTITIES):
                self._beside[_phrase(one)].add(other)
                self._beside[_phrase(other)].add(one)
        self._columns.update(phrase for each in named for phrase in _names(*each))
        self._words = {word for phrase in self._columns for word in phrase if word.isascii()}
        # A whole name, or the last words of a long one, as a translation would give them.
        self._meant = {
            tuple(MEANT + stem(word) for word in phrase[start:])
            for phrase in self._tables
            for start in range(max(len(phrase) - 1, 1))
        }

    def values_meant(
        self, question: str, index: ValueIndex, schema: KnownSchema
    ) -> Iterator[list[StoredValue]]:
        """Those of each mention, the longest mentions first."""
        quoted = {_phrase(text) for text in _QUOTED.findall(question)}
        for mention in index.mentions(question):
            said = tuple(map(english.singular, mention.said))
            if said in quoted:
                yield mention.values
            elif _is_ordinary(mention.said):
                yield [each for each in mention.values if _is_set_off(each, mention, question)]
            elif self._is_in_a_name(mention):
                yield [
                    each
                    for each in mention.values
                    if self._is_placed(each, mention, schema) or self._heads(each, said, index)
                ]
            elif len(said) == 1 and said[0] in self._words:
                # Among thousands of people's names, one is Date and another Last.
                yield [
                    each
                    for each in mention.values
                    if _is_a_category(each, schema) or _is_set_off(each, mention, question)
                ]
            else:
                yield [each for each in mention.values if not _only_begins_alike(each, said)]

    def _is_in_a_name(self, mention: Mention) -> bool:
        """Whether all but its ordinary words lie where the question spells one name."""
        asked = mention.asked
        telling = [p for p in range(mention.start, mention.end) if not _is_ordinary([asked[p]])]
        first, last = (telling[0], telling[-1] + 1) if telling else (mention.start, mention.end)
        spans = (
            tuple(map(english.singular, asked[start:end]))
            for start in range(max(last - _LONGEST_NAME, 0), first + 1)
            for end in range(last, min(start + _LONGEST_NAME, len(asked)) + 1)
        )
        is_spelt = any(span in self._tables or span in self._columns for span in spans)
        return is_spelt or not self._meant.isdisjoint(_in_english(asked[first:last]))

    def _is_placed(self, stored: StoredValue, mention: Mention, schema: KnownSchema) -> bool:
        """As in "refund transactions" and "of type refund", beside a table of refunds."""
        table = schema.tables[stored.table]
        comment = next(column.comment for column in table.columns if column.name == stored.column)
        before = tuple(map(english.singular, mention.asked[: mention.start][-_LONGEST_NAME:]))
        if mention.start and mention.asked[mention.start - 1] in _LINKS:
            before = before[:-1]
        following = mention.asked[mention.end : mention.end + _LONGEST_NAME]
        following = following[1:] if following[:1] == ["的"] else following
        after, own = tuple(map(english.singular, following)), _names(table.name, table.comment)
        return _phrase(stored.value) == _phrase(" ".join(mention.said)) and (
            any(before[-len(name) :] == name for name in _names(stored.column, comment))
            or any(after[: len(name)] == name for name in own)
            or any((MEANT + stem(name[-1]),) in _in_english(following[:2]) for name in own)
        )

    def _heads(self, stored: StoredValue, said: Phrase, index: ValueIndex) -> bool:
        """A sheet may have a column for each city, and those are still cities."""
        beside = (each for name in self._beside.get(said, ()) for each in index.spelt(name))
        return any(each[:2] == stored[:2] for each in beside)


def _in_english(said: Sequence[str]) -> list[Phrase]:
    """Each way to translate it word for word."""
    if not chinese.HAN_RUN.fullmatch(text := "".join(said)):
        return []
    found = chinese.split(chinese.simplified(text))
    ways = ([key for key, _ in meanings(word)] for word in found)
    return list(product(*ways)) if len(found) <= _TRANSLATED_WORDS else []


def _is_ordinary(said: Sequence[str]) -> bool:
    """ "Return" asks for something, but "returned" is a state."""
    return bool(_ORDINARY_CHINESE.fullmatch("".join(said))) or all(
        unit in _ORDINARY
        or unit.isdigit()
        or (stem(unit) in OPERATION_TERMS and not unit.endswith("ed"))
        or (len(said) == 1 == len(unit) and not is_unspaced(unit))
        for unit in said
    )


def _is_set_off(stored: StoredValue, mention: Mention, question: str) -> bool:
    """ "in" is not the country code IN, nor "other" the category Other, unless it is written so."""
    value = stored.value.strip()
    if not value.isascii():
        is_whole = units(value) == mention.said and len(mention.said) > 1
        return is_whole and mention.start > 0 and mention.asked[mention.start - 1] == "为"
    if len(value) < 2 or value == fold(value):
        return False
    within_a_sentence = "" if value.isupper() else r"(?<=[^\s.?!:])\s*"
    written = rf"{within_a_sentence}(?<![A-Za-z]){re.escape(value)}(?![A-Za-z])"
    return not question.istitle() and re.search(written, question) is not None


def _only_begins_alike(stored: StoredValue, said: Phrase) -> bool:
    """In a column 客户名称, 客户 is not short for the customer 客户甲."""
    return _phrase(stored.column)[: len(said)] == said and len(_phrase(stored.value)) > len(said)


def _is_a_category(stored: StoredValue, schema: KnownSchema) -> bool:
    profile = schema.profiles.get(stored.table)
    seen = profile.columns.get(stored.column) if profile else None
    return seen is None or seen.is_listed
