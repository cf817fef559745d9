"""Where a sentence names rows of a result: by a label, a date, a key or their place in time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from chains.sql.answering.claims.reading.labels import Labels, Mention, is_nameable
from chains.sql.answering.claims.reading.sentence import Sentence, Spanned, as_year, covers
from chains.sql.answering.facts.columns import Label
from chains.sql.answering.facts.table import ResultTable, Rows, united
from chains.text.dates import Period, WrittenDate
from chains.text.numerals import Number, whole_number
from chains.text.words import stem, terms

_KEY_BEFORE = re.compile(
    r"(?:#|\b(?:id|no|number|code)s?\.?:?|第|[编单工学]号[为是]?) *\Z", re.ASCII
)
_KEY_AFTER = re.compile(" ?[号周楼星级]|-star")
_WORD_BEFORE = re.compile(r"([a-z]+|[^\x00-\x7f][^\x00-\x7f有]) *\Z")
_LISTED = re.compile(r"(?: *\([^()]*\))? *(?:,? *(?:and|or|&)|[,、和与及]) *#?")
_COUNT = r"\d{1,3}|two|three|four|five|six|[两三四五六七八九十]"
_BY_PLACE = re.compile(
    rf"""\b(?P<end>first|last|final)\ (?:(?P<count>{_COUNT})\ )?
        (?P<unit>day|week|month|quarter|year)(?(count)s|(?=\ of\b))
    | (?P<han_end>前|最后|后)(?P<han_count>{_COUNT}|(?<=最后)一)个?
        (?P<han_unit>[天周月年]|季度?)""",
    re.VERBOSE | re.ASCII,
)
_GRAINS = {"day": 0, "天": 0, "month": 1, "月": 1, "quar": 3, "季": 3, "year": 12, "年": 12}


class Mentions:
    def __init__(self, table: ResultTable, known: str) -> None:
        self._table, self._known_terms = table, set(terms(known))
        self._labels = Labels(table, known)

    def in_sentence(self, sentence: Sentence) -> list[Mention]:
        # The 3 of "3 March" or of "3%" is no label, whatever the rows are called.
        longer: list[Spanned] = [
            *sentence.dates,
            *(n for n in sentence.numbers if not n.is_bare_integer),
        ]
        found = [
            label
            for label in self._labels.in_sentence(sentence)
            if not any(covers(each, label) and not covers(label, each) for each in longer)
        ]
        dates = (*sentence.dates, *filter(None, map(as_year, sentence.numbers)))
        others = (*map(self._of_date, dates), *self._hours(sentence), *self._by_place(sentence))
        for other in filter(None, others):
            if not any(each.start < other.end and other.start < each.end for each in found):
                found.append(other)
        last: Mention | None = None
        for number in sentence.numbers:
            if own := next((each for each in found if covers(each, number)), None):
                last = own
            elif key := self._key(number, sentence, last):
                found.append(last := key)
        return sorted(found, key=lambda each: each.start)

    def can_name(self, row: int, among: Rows, text: str) -> bool:
        """Whether the sentence could tell the row from the others in words that are known here."""
        dated = [time for time in self._table.times if time.periods[row]]
        labels = (each for each in self._table.labels if not each.numbers)
        named = [each for each in labels if is_nameable(each.cells[row], text)]
        return any(len({each.cells[other] for other in among}) > 1 for each in (*dated, *named))

    def _of_date(self, date: WrittenDate) -> Mention | None:
        """By the coarsest column that has it."""
        for column, periods in sorted(self._periods.items(), key=lambda each: len(each[1])):
            for period in date.readings:
                if rows := united(rows for own, rows in periods.items() if period.includes(own)):
                    dimension = (column, period.grain)
                    return Mention(date.start, date.end, dimension, rows, column, period)
        return None

    @cached_property
    def _periods(self) -> Mapping[int, Mapping[Period, Rows]]:
        found: dict[int, dict[Period, set[int]]] = {}
        for time in self._table.times:
            for row, period in enumerate(time.periods):
                if period:
                    found.setdefault(time.index, defaultdict(set))[period].add(row)
        return {c: {p: frozenset(rows) for p, rows in each.items()} for c, each in found.items()}

    def _hours(self, sentence: Sentence) -> Iterator[Mention]:
        """A time of day is an hour's number, or the start of a time in a cell."""
        for clock in sentence.clocks:
            texts = [f"{hour:02}:{clock.minute:02}" for hour in clock.hours]
            written = re.compile(rf"(?<![\d:])(?:{'|'.join(texts)})")
            hours = [str(hour) for hour in clock.hours if not clock.minute]
            for column in self._table.keys:
                cells = ((row, str(cell)) for row, cell in enumerate(column.cells))
                is_of_hours = re.search("hour|时|点", column.title)
                if rows := frozenset(
                    row
                    for row, cell in cells
                    if written.search(cell) or (is_of_hours and (cell.lstrip("0") or "0") in hours)
                ):
                    dimension = column.index if isinstance(column, Label) else "time of day"
                    yield Mention(clock.start, clock.end, dimension, rows, column.index)
                    break

    def _by_place(self, sentence: Sentence) -> Iterator[Mention]:
        """As in "the first three months", if the rows are of months."""
        table = self._table
        for found in _BY_PLACE.finditer(sentence.text) if table.is_whole else ():
            count = whole_number(found["count"] or found["han_count"] or "1")
            unit, periods = found["unit"] or found["han_unit"], table.by_period(table.body)
            grain = next((size for name, size in _GRAINS.items() if unit.startswith(name)), None)
            if table.timeline and count < len(periods) and grain == table.grain:
                is_first = (found["end"] or found["han_end"]) in ("first", "前")
                rows = united(periods[:count] if is_first else periods[-count:])
                yield Mention(*found.span(), "place in time", rows, table.timeline.index)

    def _key(self, number: Number, sentence: Sentence, last: Mention | None) -> Mention | None:
        """As in "customer 17" or "orders 3, 5 and 9"."""
        text = sentence.text
        for column in (
            self._table.labels
            if number.kind == "amount" and not (number.hedge or number.sign)
            else ()
        ):
            if not (rows := self._with_key(column, number)):
                continue
            is_after_one = last and last.column == column.index
            is_listed = last and is_after_one and _LISTED.fullmatch(text, last.end, number.start)
            if number.currency:
                # As in "the $50 card".
                noun = re.match(" +[a-z]+", text[number.outer[1] :])
                if noun and column.numbers and not self._known_terms.isdisjoint(terms(noun[0])):
                    return Mention(number.start, number.end, column.index, rows, column.index)
            elif is_listed or (column.numbers and self._is_called_a_key(number, sentence, column)):
                return Mention(number.start, number.end, column.index, rows, column.index)
        return None

    def _with_key(self, column: Label, number: Number) -> Rows:
        """Or with a label that ends in it, as after "Store 14" the 7 does."""
        if column.numbers:
            return frozenset(r for r, key in enumerate(column.numbers) if key == number.value)
        ending = f" {number.value}"
        return frozenset(r for r, cell in enumerate(column.cells) if str(cell).endswith(ending))

    def _is_called_a_key(self, number: Number, sentence: Sentence, column: Label) -> bool:
        text, own = sentence.text, set(terms(column.title))
        before = text[max(number.start - 20, 0) : number.start]
        if _KEY_BEFORE.search(before) or _KEY_AFTER.match(text, number.end):
            return True
        if not own.isdisjoint(terms(sentence.heading_at(number.start))):
            return True
        word = found[1] if (found := _WORD_BEFORE.search(before)) else ""
        # A plural leads a list of keys. Before one number it is a verb: "orders 3 items".
        is_a_noun = not word.endswith("s") or stem(word) in own or _LISTED.match(text, number.end)
        return bool(is_a_noun) and not (own | self._known_terms).isdisjoint(terms(word))
