"""Finds the cell or the fact that a number stands for, with its label, measure and direction."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from statistics import median
from typing import NamedTuple

from chains.database.query_run import FactName
from chains.sql.answering.claims import changes
from chains.sql.answering.claims.cues import (
    AVERAGE,
    EVERY,
    GAP,
    MEDIAN,
    NEGATION,
    RANGE,
    REST,
    TOTAL,
    wording,
)
from chains.sql.answering.claims.measures import Measures
from chains.sql.answering.claims.reading import Reading
from chains.sql.answering.facts.columns import Column, Measure, number_of
from chains.sql.answering.facts.summary import percent_change
from chains.sql.answering.facts.table import Rows
from chains.text.numerals import Number, levelled, numbers_in

_ROWS = re.compile(r" +(?:matching )?(?:rows?|results?|records?)\b| ?(?:行|条记录|条结果)")
_DETERMINED = re.compile(
    r"(?:\b(?:the|all|of|among|across|these|those|top|bottom|first|other|remaining|over|for)|[在这前余他等]|全部|所有) *\Z",
    re.ASCII,
)
_SHOWN = wording("first|shown?|showing|display\\w*|listed|at least", "前|显示|列出|至少")
_PER = wording(r"per|each|apiece|averag\w+", "每|均|单价")
_ENDS = wording(
    r"start\w*|beg[ai]n\w*|open\w*|end\w*|clos\w+|finish\w*|latest|first|last|now|current\w*",
    "[年期月][初末底]|最[初终后新]|目前|当前",
)
_OF_THESE = wording("these|those|top|shown|listed|their|them", "其中|这|前|上述")
_SCALE_ELSEWHERE = wording("thousands|millions|cents", "单位")
_NO_KEY_BELOW = 100


class Value(NamedTuple):
    """With no `fact`, it is a cell."""

    amount: Decimal
    rows: Rows
    column: Column | None = None
    fact: FactName | None = None


class Resolver:
    """For one number of a reading. `found` has the values of the numbers before it."""

    def __init__(
        self, number: Number, reading: Reading, measures: Measures, found: dict[Number, Value]
    ) -> None:
        self._number, self._reading, self._table = number, reading, reading.table
        self._found = found
        self._topic = reading.topics[number]
        self._rows = reading.scope(self._topic)
        self._named = measures.meant_by(number, reading)
        self._measures = self._named or self._table.measures
        self._names = measures
        self._cue, self._is_directed = reading.direction(number)
        self._is_level = reading.is_level(number)
        # As in "fell 8%", where the number is how far.
        self._is_change = bool(self._cue and self._is_directed and not self._is_level)

    def resolve(self) -> Value | None:
        if not self._rows:
            return None
        sources = (
            self._cells,
            self._of_rows,
            self._counts,
            self._shares,
            self._changes,
            self._others,
        )
        return next((value for source in sources for value in source()), None)

    def _says(self, words: re.Pattern[str]) -> bool:
        return self._reading.says(words, self._number.start)

    def _cells(self) -> Iterator[Value]:
        lists = [g for g in self._topic.groups.values() if g.members[1:] and not g.is_range]
        for measure in self._measures:
            for rows in self._places():
                matching = [r for r in sorted(rows) if self._states(measure.values[r], measure)]
                if lists and not all(m.rows.intersection(matching) for m in lists[0].members):
                    # In "followed by West and North with 90", it may be said of the last alone.
                    is_of_all = (
                        self._says(EVERY)
                        or self._says(TOTAL)
                        or not self._says(wording("followed by|with", "其次"))
                    )
                    matching = (
                        [] if is_of_all else [r for r in matching if r in lists[0].members[-1].rows]
                    )
                elif not lists:
                    matching = [
                        r for r in matching if self._is_singled_out(r, rows, measure, matching)
                    ]
                for row in matching:
                    yield Value(measure.values[row] or Decimal(), frozenset([row]), measure)

    def _places(self) -> Iterator[Rows]:
        """The rows that it is said of, and then those that it may be of if it has left them."""
        yield self._rows
        sure = self._topic.own
        if self._reading.is_origin(self._number.outer[0]):
            # The origin of a change is in an earlier period than its subject.
            times = (each for each in self._topic.groups.values() if each.members[0].period)
            sure = sure - {
                each.dimension
                for each in times
                if each.end < self._number.start and not each.is_origin
            }
        groups = {each: group for each, group in self._topic.groups.items() if each in sure}
        if len(groups) < len(self._topic.groups):
            kept = {
                each: g
                for each, g in self._topic.groups.items()
                if each in sure or not g.members[0].period
            }
            yield self._reading.scope(type(self._topic)(kept, sure))
            if any(
                cue.kind in ("extreme", "merit")
                for cue in self._reading.within(self._number.start, self._reading.cues)
            ) or self._says(RANGE):  # type: ignore[union-attr]
                yield self._reading.scope(type(self._topic)(groups, sure))

    def _is_singled_out(self, row: int, rows: Rows, measure: Measure, matching: list[int]) -> bool:
        """A cell of one row among several is not the figure of them all."""
        reading, table = self._reading, self._table
        if len(rows) == 1 or len(matching) == len(rows):
            return True
        narrowed = rows
        for mention in reading.carried:
            narrowed = narrowed & mention.rows if row in mention.rows else narrowed
        is_summary = self._says(AVERAGE) and "avg" not in (
            measure.aggregate,
            *measure.title.split(),
        )
        if (
            len(narrowed) == 1
            and not (
                self._says(TOTAL) and not TOTAL.search(measure.title) and not self._topic.groups
            )
            and not is_summary
        ):
            return True
        values, value = table.values(measure, rows), measure.values[row]
        is_ranked = any(
            cue.kind in ("extreme", "merit", "either", "time", "next") for cue in reading.cues
        )
        if is_ranked and not reading.groups and not is_summary:
            return True  # Whether it has that rank is a check of its own.
        is_listed = len(run := reading.run_of(self._number)) > 1
        if value in (max(values), min(values)) and (
            is_ranked or is_listed or RANGE.search(reading.text) or self._number.is_bound
        ):
            return True
        if (periods := table.by_period(rows)) and len(periods[0]) == 1:
            is_moving = self._is_level or self._says(_ENDS)
            is_origin = reading.is_origin(self._number.outer[0])
            later = [p for p, each in enumerate(periods) if each & self._rows]
            if is_moving and (
                row in periods[0] | periods[-1]
                or (is_origin and later and row in periods[later[0] - 1])
            ):
                return True
        if is_listed and (len(run) == len(rows) or not table.is_aggregated):
            return True
        if is_summary or (
            self._says(TOTAL) and not TOTAL.search(measure.title) and not self._topic.own
        ):
            return False
        is_a_list = bool(self._topic.groups) and not table.is_aggregated
        return is_a_list or not reading.index.can_name(row, rows, reading.sentence)

    def _states(self, value: Decimal | None, measure: Measure, *, is_cell: bool = True) -> bool:
        """Whether the number gives this value of the measure, in its unit and with its direction."""
        number = self._number
        if value is None or (
            number.kind == "times" and not measure.percent_factors and "ratio" not in measure.title
        ):
            return False
        if number.currency and measure.currencies and number.currency not in measure.currencies:
            if {number.currency, *measure.currencies} != {"CNY", "JPY"}:
                return False
        sizes = [abs(value) * factor for factor in self._factors(measure)]
        is_of_a_row = is_cell and len(self._rows) == 1 and len(self._measures) == 1
        if number.is_bound and is_of_a_row and value > 0 and not self._is_change:
            return any(map(number.holds_of, sizes))
        return any(map(number.fits, sizes)) and self._has_direction_of(value, measure)

    def _factors(self, measure: Measure) -> Iterable[Decimal]:
        number = self._number
        if number.kind == "percent":
            return map(Decimal, measure.percent_factors)
        if not measure.unit or number.kind == "times":
            return [Decimal(1)]
        # Under the title "USD thousands", 42 is the cell and $42,000 the amount, but $42 is neither.
        is_as_stored = not (number.scale or number.currency) or _SCALE_ELSEWHERE.search(
            self._reading.text
        )
        is_sure = len([each for each in self._table.measures if each.unit]) == 1 or measure.notes
        return [
            Decimal(1).scaleb(measure.unit),
            *([Decimal(1)] if is_as_stored or not is_sure else []),
        ]

    def _has_direction_of(self, value: Decimal, measure: Measure) -> bool:
        cue, sign = self._cue, int(value.compare(0))
        if self._number.sign:
            return sign in (0, self._number.sign)
        told = sign * (measure.change or 1)
        if not self._is_change or cue is None:
            is_lowered = cue is not None and cue.sign < 0 and not self._is_level
            return sign >= 0 or is_lowered or told > 0
        has_falls = any(each is not None and each < 0 for each in measure.values)
        may_be_change = measure.change or measure.is_difference or has_falls
        if may_be_change or cue.kind == "loss":
            is_plain = (cue.kind == "loss" and not may_be_change) or (
                cue.kind == "compare"
                and not measure.change
                and self._reading.text[cue.end : self._number.start].strip() != ""
                and cue.start < self._number.start
            )
            return told in (0, cue.sign) or (is_plain and sign >= 0)
        # A level is no change: 133 is not what "fell by 133" means.
        gap = (
            self._reading.text[cue.end : self._number.outer[0]]
            if cue.start < self._number.start
            else ""
        )
        return gap.strip(" \1") not in ("", "by", "of", "了", "达") or self._is_unnamed(
            measure, cue.sign, told
        )

    def _is_unnamed(self, measure: Measure, direction: int, told: int) -> bool:
        """A lone percentage that is given as a change is taken to be one."""
        return bool(measure.percent_factors) and len(self._table.rows) == 1 and told == direction

    def _of_rows(self) -> Iterator[Value]:
        """A total, an average or a median."""
        table = self._table
        for rows in self._sets():
            for measure in self._measures:
                values = table.values(measure, rows) if table.is_whole else []
                facts: dict[FactName, Decimal | None] = {}
                if self._says(MEDIAN) and values:
                    facts["median"] = median(values)
                elif self._says(AVERAGE):
                    known = table.fact("average", measure.index) if rows == table.body else None
                    facts["average"] = (
                        sum(values, Decimal()) / len(values)
                        if values
                        else number_of(known and known["value"])
                    )
                if not facts or self._says(TOTAL):
                    facts["total"] = table.amount(measure, rows)
                    if AVERAGE.search(self._words_just_before()):
                        del facts["total"]
                    elif TOTAL.search(self._words_just_before()[-12:]) and not self._says(MEDIAN):
                        facts.pop("average", None)
                for name, value in facts.items():
                    if value is not None and self._states(value, measure, is_cell=False):
                        yield (
                            Value(value, rows, measure, name)
                            if len(rows) > 1
                            else Value(value, rows, measure)
                        )

    def _words_just_before(self) -> str:
        start, _ = self._reading.clause(self._number.start)
        return self._reading.text[start : self._number.outer[0]].rpartition("\2")[2]

    def _sets(self) -> Iterator[Rows]:
        """The sets of rows that it may sum up."""
        reading, table = self._reading, self._table
        named = frozenset[int]().union(
            *(each.rows for each in reading.mentions if not each.rows >= table.body)
        )
        for cue in reading.cues:
            if cue.places and cue.start < self._number.start:
                for measure in self._measures if table.is_whole else ():
                    filled = [row for row in table.body if measure.values[row] is not None]
                    filled.sort(key=lambda row: (measure.values[row] or 0) * -cue.sign)
                    yield frozenset(filled[: cue.places])
                if reading.within(self._number.start, [cue]) and cue.places < len(table.body):
                    return
        if self._says(REST):
            yield (
                table.body
                - named
                - frozenset[int]().union(*(each.rows for each in reading.earlier))
            )
            yield table.body - named
        if len(self._rows) > 1:
            yield self._rows
        is_of_all = self._says(TOTAL) or self._says(AVERAGE) or self._says(MEDIAN)
        if (
            is_of_all
            and self._topic.groups
            and not (self._topic.own and self._topic.own == set(self._topic.groups))
        ):
            own = {
                each: group for each, group in self._topic.groups.items() if each in self._topic.own
            }
            yield reading.scope(type(self._topic)(own, self._topic.own))
        if not self._topic.own:
            if len(named) > 1 and self._says(TOTAL):
                yield named
            if reading.earlier and not reading.groups:
                yield frozenset[int]().union(*(each.rows for each in reading.earlier))
            yield from (each.rows & self._rows for each in reading.carried if len(each.rows) > 1)
        yield from ([table.totals] if len(table.totals) == 1 and not self._topic.own else [])

    def _counts(self) -> Iterator[Value]:
        number, reading, table = self._number, self._reading, self._table
        if (
            number.kind != "amount"
            or number.currency
            or number.sign
            or number.step < 1
            or self._is_change
        ):
            return
        is_of_rows = _ROWS.match(reading.text, number.outer[1]) is not None
        is_determined = (
            _DETERMINED.search(reading.text[: number.outer[0]]) or number.hedge == "over"
        )
        # "4 orders" is not the number of rows where a column counts orders.
        unit = reading.text[number.outer[1] :][:14].lstrip().partition(" ")[0][:12]
        counted = self._names.named_in(unit if unit.isascii() else unit[:3])
        if not is_of_rows and (
            (len(table.rows) == 1 and table.measures and not table.labels)
            or any(
                each.aggregate in ("count", "sum")
                and not any(
                    self._names.is_about(unit, key) for key in (*table.labels, *table.times)
                )
                for each in counted
            )
        ):
            return
        for count, rows in self._sizes(
            is_of_whole=bool(is_determined or is_of_rows or not self._topic.own)
        ):
            is_exact = count == number.value and (not number.is_bound or is_determined)
            if is_exact or (count > 20 and number.hedge and number.fits(Decimal(count))):
                yield Value(
                    Decimal(count),
                    rows,
                    None,
                    "row_count" if count == table.row_count and rows == table.body else "count",
                )

    def _sizes(self, *, is_of_whole: bool) -> Iterator[tuple[int, Rows]]:
        reading, table = self._reading, self._table
        if conditions := list(self._conditions()):
            yield from ((len(rows), rows) for rows in conditions if table.is_whole)
            if not (
                _DETERMINED.search(reading.text[: self._number.outer[0]])
                or reading.says(EVERY, self._number.start)
                or not self._is_conditioned()
            ):
                return
        if is_of_whole:
            yield from (
                []
                if table.row_count is None
                else [(table.row_count - len(table.totals), table.body)]
            )
            if self._says(_SHOWN):
                yield from ((count, table.body) for count in {table.delivered, reading.shown})
        for cue in reading.cues:
            if cue.places and cue.places <= len(table.body):
                yield cue.places, table.body
        listed = [each for each in reading.groups if not each.is_range]
        for dimension in {each.dimension for each in listed}:
            members = [m for each in listed if each.dimension == dimension for m in each.members]
            if len(members) > 1 and (
                _DETERMINED.search(reading.text[: self._number.outer[0]])
                or not self._says(wording("there|are|have|has|total", "共|有"))
                or self._says(wording("tie[ds]?", "并列"))
            ):
                yield len(members), frozenset[int]().union(*(each.rows for each in members))
        if reading.earlier[1:] and _DETERMINED.search(reading.text[: self._number.outer[0]]):
            yield (
                len(reading.earlier),
                frozenset[int]().union(*(each.rows for each in reading.earlier)),
            )
        for rows in (
            (self._rows, *self._sets(), *([table.body] if is_of_whole else []))
            if table.is_whole
            else ()
        ):
            if rows != table.body and (
                len(rows) > 1 or not table.is_aggregated or self._says(REST)
            ):
                yield len(rows), rows
            for key in (*table.labels, *table.times) if len(rows) > 1 else ():
                yield len({key.cells[row] for row in rows} - {None}), rows

    def _is_conditioned(self) -> bool:
        """Whether its own clause says which rows it counts, as in "3 regions fell"."""
        at, reading = self._number.start, self._reading
        later = [each for each in reading.within(at, reading.cues) if each.start > at]
        return any(each.kind in ("trend", "loss") for each in later) and any(
            each.change for each in self._table.measures
        )  # type: ignore[union-attr]

    def _conditions(self) -> Iterator[Rows]:
        """The rows that pass a bound of the sentence, have its direction, or share its value."""
        reading, table = self._reading, self._table
        scope = self._rows if len(self._rows) > 1 else table.body
        for measure in table.measures:
            cells = {row: value for row in scope if (value := measure.values[row]) is not None}
            for other in reading.numbers:
                factors = (measure.percent_factors or ()) if other.kind == "percent" else (1,)
                for factor in factors if other is not self._number else ():
                    test = other.holds_of if other.is_bound else other.fits
                    passing = frozenset(row for row, value in cells.items() if test(value * factor))
                    yield from [passing] if other.is_bound or len(passing) > 1 else []
            for sign in {
                cue.sign for cue in reading.cues if cue.kind in ("trend", "loss", "compare")
            }:
                yield frozenset(
                    row for row, value in cells.items() if value * sign * (measure.change or 1) > 0
                )
                yield frozenset(
                    min(s.rows) for s in changes.steps(table, measure, scope) if s.sign == sign
                )
                yield frozenset(
                    row
                    for row in cells
                    if any(
                        p.is_ordered and p.sign == sign
                        for p in changes.between_columns(table, frozenset([row]))
                    )
                )
            if NEGATION.search(reading.text):
                yield frozenset(row for row in scope if not measure.values[row])
            if cells and any(cue.kind in ("extreme", "merit") for cue in reading.cues):
                for end in (max(cells.values()), min(cells.values())):
                    tied = frozenset(row for row, value in cells.items() if value == end)
                    yield from [tied] if len(tied) > 1 else []

    def _shares(self) -> Iterator[Value]:
        number, reading, table = self._number, self._reading, self._table
        if (
            number.kind != "percent"
            or number.sign
            or (self._is_change and self._cue and self._cue.kind == "trend")
        ):
            return
        if table.is_top_only and not _OF_THESE.search(reading.text):
            return
        parts = [self._rows, *self._sets(), *(each.rows & self._rows for each in reading.carried)]
        wholes = [
            table.body,
            *(reading.scope(self._topic, but=each) for each in self._topic.groups),
        ]
        wholes += (reading.rows_of(each) for each in reading.groups if each.is_base)
        for measure in self._measures:
            for part in dict.fromkeys(parts):
                for whole in dict.fromkeys(wholes):
                    amount, total = table.amount(measure, part), table.amount(measure, whole)
                    if (
                        amount is not None
                        and total
                        and part != whole
                        and number.fits(share := amount / total * 100)
                    ):
                        yield Value(share, part, measure, "share")
        for part in (
            (*parts, *self._conditions())
            if table.is_whole
            and (not table.is_aggregated or self._says(wording("of (?:the|all|them)")))
            else ()
        ):
            if (
                len(part) < len(table.body)
                and (len(part) > 1 or not table.is_aggregated)
                and number.fits(share := Decimal(100 * len(part)) / len(table.body))
            ):
                yield Value(share, part, None, "share")
        for pair in changes.between_columns(table, self._rows):
            for value, base in ((pair.value, pair.base), (pair.base, pair.value)):
                for whole in (base, value + base):
                    if (
                        whole
                        and not pair.measure.percent_factors
                        and number.fits(share := value / whole * 100)
                    ):
                        yield Value(share, self._rows, pair.measure, "share")

    def _changes(self) -> Iterator[Value]:
        number, reading, cue = self._number, self._reading, self._cue
        if not (
            self._is_change
            or number.sign
            or number.kind == "times"
            or self._says(GAP)
            or self._says(_PER)
            or self._says(TOTAL)
        ):
            return
        direction = number.sign or (cue.sign if cue and self._is_change else 0)
        pairs = [
            p
            for each in self._measures
            for p in changes.between_rows(reading, self._topic, each, number.start)
        ]
        is_a_difference = (
            self._is_change or number.sign or number.kind == "times" or self._says(GAP)
        )
        in_columns = list(changes.between_columns(self._table, self._rows))
        if not self._topic.own and self._says(TOTAL):
            in_columns += changes.between_columns(self._table, self._table.body)
        for pair in (*pairs, *in_columns) if is_a_difference else ():
            ways = [
                (pair.value, pair.base),
                *([(pair.base, pair.value)] if not (pair.is_ordered and direction) else []),
            ]
            for value, base in ways:
                if direction and (value - base) * direction < 0:
                    continue
                for name, amount, size in self._differences(value, base, pair.measure):
                    if number.fits(abs(size)):
                        yield Value(amount, pair.rows, pair.measure, name)
        for pair in in_columns if number.kind == "amount" and not self._is_change else ():
            for value, base in ((pair.value, pair.base), (pair.base, pair.value)):
                if base and self._says(_PER) and number.fits(value / base):
                    yield Value(value / base, pair.rows, pair.measure, "ratio")
            if self._says(TOTAL) and not self._named and number.fits(pair.value + pair.base):
                yield Value(pair.value + pair.base, pair.rows, pair.measure, "total")

    def _differences(
        self, value: Decimal, base: Decimal, measure: Measure
    ) -> Iterator[tuple[FactName, Decimal, Decimal]]:
        """Each with its size as the number would give it."""
        kind = self._number.kind
        if kind == "times":
            yield from [("ratio", value / base, value / base)] if base else []
            # 增长了两倍 is three times as much.
            if base and self._is_change and not self._reading.sentence.text.isascii():
                yield "ratio", value / base, value / base - 1
            return
        if kind == "percent" and (percent := percent_change(value, base)) is not None:
            yield "percent_change", percent, percent
        for factor in self._factors(measure):
            yield "change", value - base, (value - base) * factor

    def _others(self) -> Iterator[Value]:
        """A bound that rows pass, a key, or a number within a text."""
        number, reading, table = self._number, self._reading, self._table
        for measure in self._measures if number.is_bound else ():
            factors = list(self._factors(measure))
            cells = {r: v for r in self._rows if (v := measure.values[r]) is not None}
            passing = frozenset(
                r for r, v in cells.items() if any(number.holds_of(v * f) for f in factors)
            )
            is_counted = any(
                each.fact == "count" and each.rows == passing for each in self._found.values()
            )
            is_listed = any(
                each.members[1:] and not each.is_range for each in self._topic.groups.values()
            )
            is_of_all = (
                len(passing) == len(cells) and (is_listed or self._says(EVERY)) and table.is_whole
            )
            is_denied = not passing and self._says(NEGATION) and table.is_whole
            if cells and (
                is_counted
                or is_of_all
                or is_denied
                or (passing and self._is_counted_later(passing))
            ):
                extreme = min if (number.hedge == "over") != is_denied else max
                row = extreme(passing or cells, key=cells.__getitem__)
                yield Value(cells[row], frozenset([row]), measure)
        if self._is_change:
            return
        is_bound_to_a_row = len(self._rows) == 1
        for column in table.labels:
            for row in sorted(self._rows):
                key, cell = column.numbers and column.numbers[row], column.cells[row]
                if column.numbers:
                    is_sure = (
                        is_bound_to_a_row
                        or number.value >= _NO_KEY_BELOW
                        or self._names.is_about(
                            reading.text[slice(*reading.clause(number.start))], column
                        )
                    )
                    if (
                        key == number.value
                        and number.kind == "amount"
                        and is_sure
                        and not self._named
                    ):
                        yield Value(number.value, frozenset([row]), column)
                elif (
                    isinstance(cell, str)
                    and len(self._rows) <= 20
                    and any(map(str.isdigit, cell[:2000]))
                ):
                    inner = numbers_in(levelled(cell[:2000]))
                    if any(
                        each.value == number.value and each.kind == number.kind for each in inner
                    ):
                        yield Value(number.value, frozenset([row]), column)

    def _is_counted_later(self, passing: Rows) -> bool:
        """As in 超过100的有3个."""
        later = (each for each in self._reading.numbers if each.start > self._number.start)
        return any(each.is_bare_integer and each.value == len(passing) for each in later)
