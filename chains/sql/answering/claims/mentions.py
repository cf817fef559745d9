"""Where a sentence names rows of a result: by a label, a key or a date."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from chains.knowledge.profile.codes import codes_in
from chains.sql.answering.claims.sentence import Sentence, covers
from chains.sql.answering.facts.columns import Label
from chains.sql.answering.facts.table import ResultTable, Rows
from chains.text import chinese
from chains.text.dates import Period, WrittenDate
from chains.text.english import is_everyday
from chains.text.numerals import Number, levelled
from chains.text.words import STOP_WORDS, stem, terms

_LONGEST_LABEL = 120
_KEY_BEFORE = re.compile(
    r"(?:#|\b(?:id|no|number|code)s?\.?:?|第|[编单工学]号[为是]?) *\Z", re.ASCII
)
_LISTED = re.compile(r" *(?:,? *(?:and|or|&)|[,、和与及]) *#?")
_LIKELY_SENSE = 0.6


class Mention(NamedTuple):
    start: int
    end: int
    # Two mentions of one dimension are alternatives, and those of two narrow each other.
    dimension: Hashable
    rows: Rows
    column: int | None = None
    period: Period | None = None
    # Whether it tells this result from another, though it is of all its rows.
    is_telling: bool = False


class _Named(NamedTuple):
    column: int
    rows: Rows
    # For a label or a word of one that is a name only with its capital, as "May" or "US" is.
    spelling: str = ""


def squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


class Mentions:
    """`known` has the words of the question and the columns, which name no row by a part."""

    def __init__(self, table: ResultTable, known: str) -> None:
        self._table = table
        self._known, self._known_terms = known, set(terms(known))
        self._names: dict[str, _Named] = {}
        self._groups = {
            column: table.groups(column.index, range(len(table.rows))) for column in table.labels
        }
        for column, groups in self._groups.items():
            for label, rows in groups.items():
                if isinstance(label, str) and not column.numbers and len(label) <= _LONGEST_LABEL:
                    self._add(label, column, rows)
        parts: dict[str, list[_Named]] = defaultdict(list)
        for name, named in self._other_names():
            parts[name] += [named] * (named not in parts[name])
        self._names = {n: each[0] for n, each in parts.items() if len(each) == 1} | self._names
        self._lengths = sorted({len(name) for name in self._names if name}, reverse=True)

    def in_sentence(self, sentence: Sentence) -> list[Mention]:
        labels = list(self._labels(sentence))
        # The 3 of "3 March" is no label, whatever the rows are called.
        longer = [*sentence.dates, *(each for each in sentence.numbers if not each.is_bare_integer)]
        found = [
            label
            for label in labels
            if not any(covers(each, label) and not covers(label, each) for each in longer)
        ]
        for date in (*sentence.dates, *filter(None, map(as_year, sentence.numbers))):
            if not any(covers(each, date) for each in found) and (rows := self.of_date(date)):
                found.append(rows)
        last: Mention | None = None
        for number in sentence.numbers:
            if not any(covers(each, number) for each in found):
                last = self._key(number, sentence, last)
                found += [last] if last else []
        return sorted(found, key=lambda each: each.start)

    def of_date(self, date: WrittenDate) -> Mention | None:
        """By the column whose periods are most like it."""
        found = []
        for column, periods in self._periods.items():
            for period in date.readings:
                matching = [rows for own, rows in periods.items() if period.includes(own)]
                if matching:
                    dimension = (column, period.grain)
                    rows = frozenset[int]().union(*matching)
                    found.append(Mention(date.start, date.end, dimension, rows, column, period))
        return min(found, key=lambda each: len(self._periods[each.column or 0]), default=None)

    def can_name(self, row: int, among: Rows, sentence: Sentence) -> bool:
        """Whether a sentence could tell the row from the others in words that are known here."""
        table = self._table
        if any(
            t.periods[row] and len({t.periods[each] for each in among}) > 1 for t in table.times
        ):
            return True
        return any(
            is_nameable(column.cells[row], sentence)
            and not column.numbers
            and len({column.cells[each] for each in among}) > 1
            for column in table.labels
        )

    @cached_property
    def _periods(self) -> Mapping[int, Mapping[Period, Rows]]:
        found: dict[int, dict[Period, set[int]]] = {}
        for time in self._table.times:
            for row, period in enumerate(time.periods):
                if period:
                    found.setdefault(time.index, defaultdict(set))[period].add(row)
        return {c: {p: frozenset(rows) for p, rows in each.items()} for c, each in found.items()}

    def _add(self, label: str, column: Label, rows: Rows) -> None:
        text = levelled(label)
        is_a_word = len(text) < 3 or text in STOP_WORDS or self._is_known_word(text)
        spelling = label if is_a_word and label.isascii() and not label.islower() else ""
        ranges = (re.sub(r"(?<=\d) ?[-~] ?(?=\d)", joint, text) for joint in ("to", "至", "到"))
        for name in map(squeezed, {text, *ranges}):
            earlier = self._names.get(name, _Named(column.index, frozenset()))
            self._names[name] = _Named(earlier.column, earlier.rows | rows, spelling)

    def _is_known_word(self, text: str) -> bool:
        return any(stem(text) in terms(each.title) for each in self._table.columns)

    def _other_names(self) -> Iterator[tuple[str, _Named]]:
        """What a code means, and a part of a label that may stand for it: 北京, or a surname."""
        for column, groups in self._groups.items():
            meanings = codes_in(column.notes)
            for label, rows in groups.items():
                if meaning := meanings.get(levelled(str(label))):
                    yield squeezed(meaning), _Named(column.index, rows)
                if not isinstance(label, str) or len(label) > _LONGEST_LABEL:
                    continue
                for word in re.findall(r"\b[A-ZÀ-Þ][^\W\d]{2,}", label) if " " in label else ():
                    if (plain := levelled(word)) not in STOP_WORDS and stem(
                        plain
                    ) not in self._known_terms:
                        yield plain, _Named(column.index, rows, word)
                if run := chinese.HAN_RUN.match(levelled(label)):
                    starts = (run[0][:size] for size in range(2, min(len(run[0]), 7)))
                    named = _Named(column.index, rows)
                    yield from (
                        (each, named)
                        for each in starts
                        if each not in self._known or len(each) == len(label) - 1
                    )

    def _labels(self, sentence: Sentence) -> Iterator[Mention]:
        text = sentence.text
        places = [place for place, character in enumerate(text) if character.isalnum()]
        letters = "".join(text[place] for place in places)
        edges = _word_edges(text)
        translated = self._translated(sentence, edges)
        at = 0
        while at < len(letters):
            start, step = places[at], 1
            for size in self._lengths if not _is_within_a_word(text, start) else ():
                named = (
                    self._names.get(letters[at : at + size]) if at + size <= len(letters) else None
                )
                if named and (
                    end := _end_of(named, sentence, start, places[at + size - 1] + 1, edges)
                ):
                    yield Mention(start, end, named.column, named.rows, named.column)
                    step = size
                    break
            else:
                if start in translated:
                    yield translated[start]
            at += step

    def _translated(self, sentence: Sentence, edges: list[int]) -> dict[int, Mention]:
        """东部 for East, and Beijing for 北京."""
        found = {}
        if not sentence.text.isascii() and self._in_english[True]:
            for start, end in zip(edges, edges[1:], strict=False):
                word = sentence.text[start:end]
                senses = _senses(word) if len(word) > 1 and word not in self._known else ()
                named = {each for sense in senses for each in self._in_english[True].get(sense, ())}
                if len(named) == 1:
                    column, rows, _ = named.pop()
                    found[start] = Mention(start, end, column, rows, column)
        for word in (
            re.finditer(r"\b[A-Z][a-z]+", sentence.written) if self._in_english[False] else ()
        ):
            sense = stem(word[0].lower())
            if (
                len(named := set(self._in_english[False].get(sense, ()))) == 1
                and sense not in self._known_terms
            ):
                column, rows, _ = named.pop()
                found[word.start()] = Mention(*word.span(), column, rows, column)
        return found

    @cached_property
    def _in_english(self) -> Mapping[bool, Mapping[str, list[_Named]]]:
        """Labels of one word by their English, under whether they are written in it."""
        found: dict[bool, dict[str, list[_Named]]] = {True: {}, False: {}}
        for name, named in self._names.items() if len(self._names) < 200 else ():
            is_english = name.isascii()
            for sense in [stem(name)] if is_english else _senses(name):
                found[is_english].setdefault(sense, []).append(named._replace(spelling=""))
        return found

    def _key(self, number: Number, sentence: Sentence, last: Mention | None) -> Mention | None:
        """As in "customer 17" or "orders 3, 5 and 9"."""
        text = sentence.text
        before, after = text[max(number.start - 20, 0) : number.start], text[number.end :][:4]
        for column in self._table.labels if number.is_bare_integer and not number.hedge else ():
            rows = frozenset(r for r, key in enumerate(column.numbers or ()) if key == number.value)
            own = set(terms(f"{column.title} {self._known}")) if rows else set()
            word = re.search(r"([a-z]+|[^\x00-\x7f]{2}) *\Z", before)
            is_listed = (
                last
                and last.column == column.index
                and _LISTED.fullmatch(text, last.end, number.start)
            )
            is_named = (
                word
                and word[1][-1] != "有"
                and not own.isdisjoint(terms(word[1]))
                and (
                    word[1][-1] != "s"
                    or _LISTED.match(text, number.end)
                    or stem(word[1]) in terms(column.title)
                )
            )
            is_headed = not own.isdisjoint(terms(sentence.heading_at(number.start)))
            if rows and (
                is_listed
                or is_named
                or is_headed
                or _KEY_BEFORE.search(before)
                or re.match(" ?[号周点时楼星级]|-star", after)
            ):
                return Mention(number.start, number.end, column.index, rows, column.index)
        return None


def as_year(number: Number) -> WrittenDate | None:
    is_year = (
        number.is_bare_integer and number.end - number.start == 4 and 1900 <= number.value < 2200
    )
    return WrittenDate(number.start, number.end, (Period(int(number.value)),)) if is_year else None


def is_nameable(cell: object, sentence: Sentence) -> bool:
    """A code, or a label in another script, may be put in other words."""
    if not isinstance(cell, str) or len(cell) > _LONGEST_LABEL:
        return False
    if chinese.HAN_RUN.search(cell):
        return chinese.HAN_RUN.search(sentence.text) is not None
    is_a_code = len(cell) < 3 or (cell.isupper() and len(cell) < 5)
    return not is_a_code and not chinese.HAN_RUN.search(sentence.text)


def _senses(word: str) -> Iterable[str]:
    senses = chinese.in_english(word) if chinese.HAN_RUN.fullmatch(word) else {}
    return {stem(sense) for sense, confidence in senses.items() if confidence >= _LIKELY_SENSE}


def _word_edges(text: str) -> list[int]:
    """Where Chinese words begin and end."""
    edges = []
    for run in chinese.HAN_RUN.finditer(text):
        edges.append(run.start())
        for word in chinese.split(run[0]):
            edges.append(edges[-1] + len(word))
    return edges


def _is_within_a_word(text: str, place: int) -> bool:
    pair = text[max(place - 1, 0) : place + 1]
    return place > 0 and len(pair) == 2 and pair.isascii() and pair.isalnum()


def _end_of(named: _Named, sentence: Sentence, start: int, end: int, edges: list[int]) -> int:
    """Past a plural's ending, or 0 if these letters are not the label after all."""
    text, written = sentence.text, sentence.written[start:end]
    if re.search("[,;。|]", text[start:end]) and end - start < 6:
        return 0
    if not text[start].isascii() and end - start == 1:
        is_a_cue = any(cue.start <= start < cue.end for cue in sentence.cues)
        return end if start in edges and not is_a_cue else 0
    if named.spelling:
        opens = not text[:start].strip(" -#>|")
        is_a_word = text[start:end] in STOP_WORDS or (
            len(written) > 2 and is_everyday(text[start:end]) and text[start:end] in _OPENERS
        )
        is_an_article = (
            opens
            and is_a_word
            and not re.match(r"'s| (?:is|was|has|had|led|leads|and)\b|[,:( ]*[^a-z ]", text[end:])
        )
        if written != named.spelling or is_an_article:
            return 0
    plural = re.compile("e?s(?![a-z])").match(text, end) if text[end - 1].isalpha() else None
    end = plural.end() if plural else end
    return 0 if _is_within_a_word(text, end) else end


_OPENERS = frozenset(["total", "average", "overall", "sales", "revenue", "other", "most", "first"])
