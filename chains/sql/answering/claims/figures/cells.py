"""A number as a cell, or as a bound that cells pass."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from chains.sql.answering.claims.figures.figure import Figure, Value
from chains.sql.answering.claims.reading.binding import Tie
from chains.sql.answering.claims.reading.cues import (
    AVERAGE,
    EVERY,
    NEGATION,
    RANGE,
    RANKS,
    REST,
    TOTAL,
    wording,
)
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.table import Rows, united
from chains.text.numerals import levelled, numbers_in
from chains.text.words import terms

_AT_AN_END = wording(
    r"start\w*|beg[ai]n\w*|open\w*|end\w*|clos\w+|finish\w*|latest|first|last|now|current\w*",
    "[年期月][初末底]|最[初终后新]|目前|当前",
)
_A_STEP_ON = wording(
    r"next|following|previous|prior|before|earlier|later", "次[日月年]|[上前]一?[天月年]"
)
_FOR_A_TIME = wording("until|before", "之前|以前")
_AHEAD_OF_ITS_LABEL = re.compile(r" *(?:with |at |以|凭)")
_THINGS = re.compile(r" +(?:[a-z]+ )?(?!(?:wa|ha|i|a)s\b)[a-z]+s\b| *[个条笔行位名家款]")
_THERE_ARE = wording("there (?:are|were)", "共")
_TOGETHER = wording("combined|together|between them", "合计|之和|加起来")
_OF_THE_LAST_ALONE = wording("followed by|with", "其次")
# A smaller key is too easily a count.
_LEAST_PLAIN_KEY = 100
_MOST_UNNAMED = 30
_MOST_TEXTS, _TEXT_CHARACTERS = 20, 2_000


def cells(figure: Figure) -> Iterator[Value]:
    listed = next((each for each in figure.topic.groups.values() if each.is_list), None)
    for measure in figure.measures:
        for rows in _places(figure):
            matching = [row for row in sorted(rows) if figure.gives(measure.values[row], measure)]
            if not listed:
                matching = [r for r in matching if _is_meant(figure, r, rows, measure, matching)]
            elif figure.says(_TOGETHER):
                matching = []
            elif not all(member.rows.intersection(matching) for member in listed.members):
                # In "followed by West and North with 90", it may be said of the last alone.
                may_be = figure.says(_OF_THE_LAST_ALONE) and not figure.says(EVERY)
                is_listed = len(figure.reading.run_of(figure.number)) > 1
                last = listed.members[-1].rows
                matching = [row for row in matching if is_listed or (may_be and row in last)]
            for row in matching:
                if (value := measure.values[row]) is not None:
                    is_directed = figure.is_change and measure.may_be_change
                    yield Value(value, frozenset([row]), measure, is_directed=is_directed)


def bounds(figure: Figure, *, is_denied: bool = False) -> Iterator[Value]:
    """However far the cells are from it: "all are over 100", "3 are under 50"."""
    number, table = figure.number, figure.table
    is_a_bound = number.is_bound and number.kind != "times"
    for measure in figure.measures if is_a_bound else ():
        factors, rows = figure.factors(measure), _bounded_rows(figure)
        if figure.is_change and not (measure.may_be_change and figure.cue):
            continue
        values = {r: v for r in rows if factors and (v := measure.values[r]) is not None}
        # Of "fell by over 5%" it is the size of a fall, and of "moved by under 5%" any size.
        way = figure.cue.sign * (measure.change or 1) if figure.cue and figure.is_change else 1
        is_of_size = not way or (measure.change and number.hedge == "under" and not number.sign)
        sizes = {row: abs(value) if is_of_size else value * way for row, value in values.items()}
        passing = frozenset(
            row for row, size in sizes.items() if any(number.holds_of(size * f) for f in factors)
        )
        is_counted = any(each.fact == "count" and each.rows == passing for each in figure.found)
        is_counted |= any(each.value == len(passing) for each in figure.reading.numbers)
        is_known = table.is_whole or bool(figure.topic.groups)
        # With several measures, some one of them passes any bound.
        is_sure = figure.named or len(figure.measures) == 1 or figure.says(EVERY)
        is_of_all = len(passing) == len(values) and is_known and is_sure
        if is_denied and (passing or not is_known):
            continue
        if values and (
            is_of_all or is_denied or (passing and (is_counted or figure.says(_FOR_A_TIME)))
        ):
            nearest = min if (number.hedge == "over") != is_denied else max
            row = nearest(passing or values, key=values.__getitem__)
            yield Value(values[row], frozenset([row]), measure)


def complements(figure: Figure) -> Iterator[Value]:
    """The 3% that are late where 97% are on time, or the 9% by which 109% is over its target."""
    is_the_rest = (
        figure.says(NEGATION) or figure.says(REST) or (figure.cue and figure.cue.kind == "compare")
    )
    for measure in figure.table.measures if figure.number.kind == "percent" and is_the_rest else ():
        for value in figure.table.values(measure, figure.rows) if len(figure.rows) == 1 else ():
            for gap in (value * factor - 100 for factor in measure.percent_factors):
                way = figure.cue.sign if figure.cue and figure.is_change else -1
                if gap * way > 0 and not measure.change and figure.number.fits(abs(gap)):
                    yield Value(gap, figure.rows, measure, "change", figure.is_change)


def keys_and_texts(figure: Figure) -> Iterator[Value]:
    """A key that its sentence does not call one, or a number within a text."""
    number = figure.number
    clause = set(terms(figure.words_before))
    counts_things = _THINGS.match(figure.reading.text, number.outer[1]) or _THERE_ARE.search(
        figure.words_before
    )
    for column in figure.table.labels if not figure.is_change else ():
        is_a_key = (len(figure.rows) == 1 or number.value >= _LEAST_PLAIN_KEY) and not counts_things
        is_a_key = is_a_key or not clause.isdisjoint(terms(column.title))
        for row in sorted(figure.rows):
            cell = column.cells[row]
            if column.numbers:
                is_it = column.numbers[row] == number.value and number.kind == "amount"
                is_it = (
                    is_it
                    and is_a_key
                    and not (figure.named or (number.currency and "id" in column.title.split()))
                )
            else:
                is_read = isinstance(cell, str) and len(figure.rows) <= _MOST_TEXTS
                text = levelled(cell[:_TEXT_CHARACTERS]) if is_read else ""
                # The 101 of "Biology 101" counts nothing, but a figure in a remark does.
                inner = numbers_in(text) if text.count(" ") > 2 or not text.isascii() else ()
                is_it = any((n.value, n.kind) == (number.value, number.kind) for n in inner)
                is_it = is_it and (len(text) > 6 or len(figure.rows) == 1)
            if is_it:
                yield Value(number.value, frozenset([row]), column)


def _bounded_rows(figure: Figure) -> Rows:
    """ "Since March" is of all the later months, and "except March" of all the others."""
    reading, table = figure.reading, figure.table
    for group in reading.groups if figure.says(EVERY) else ():
        own, periods = reading.rows_of(group), table.by_period(table.body)
        if group.is_origin:
            return united(dropwhile(own.isdisjoint, periods))
        if group.is_exception:
            return table.body - own
    return figure.rows


def _places(figure: Figure) -> Iterator[Rows]:
    """The rows that it is said of, and then those that it may have moved on to."""
    reading, topic, at = figure.reading, figure.topic, figure.number.start
    yield figure.rows
    kept = topic.tied(Tie.APART)
    if reading.is_origin(figure.number):
        # The origin of a change is of an earlier time than its subject.
        kept = kept.keeping(
            lambda g: g.members[0].column not in reading.times or g.start > at or g.is_origin
        )
    if len(kept.groups) == len(topic.groups):
        return
    yield reading.scope(
        topic.keeping(
            lambda g: g.dimension in kept.groups or g.members[0].column not in reading.times
        )
    )
    ranks = [cue for cue in reading.within(at, reading.cues) if cue.kind in RANKS]
    if ranks or figure.says(RANGE) or len(reading.run_of(figure.number)) > 1:
        yield reading.scope(kept)
    yield from (frozenset([row]) for row in unnamed_rows(figure))


def unnamed_rows(figure: Figure) -> list[int]:
    """Those that the sentence may mean by words that are not known here, such as a code's."""
    reading, rows = figure.reading, figure.reading.scope(figure.topic.tied(Tie.APART))
    others = rows.difference(*(each.rows for each in reading.mentions if each.rows < rows))
    since = re.split("[\1\2]", reading.text[: figure.number.outer[0]])[-1]
    # After a label, only words of its own can make it another row's.
    has_words = re.search(r"(?<![a-z])(?!or |and |about )[a-z]{2}|[^\x00-\x7f]{2}", since)
    if len(rows) > _MOST_UNNAMED or (figure.topic.groups and not has_words):
        return []
    return [row for row in others if not reading.subject.mentions.can_name(row, rows, reading.text)]


def _is_meant(figure: Figure, row: int, rows: Rows, measure: Measure, matching: list[int]) -> bool:
    """A cell of one row among several is not the figure of them all."""
    reading, table, number = figure.reading, figure.table, figure.number
    if len(matching) == len(rows) or any(
        reading.rows_of(g) == set(matching) for g in reading.groups if g.is_list
    ):
        return True
    is_of_averages = measure.aggregate == "avg" or AVERAGE.search(measure.title)
    if figure.says(AVERAGE) and not is_of_averages and len(reading.run_of(number)) == 1:
        return False
    if not reading.subject.mentions.can_name(row, rows, reading.text):
        # Among many rows, some cell is nearly any number.
        return not number.is_bound and (
            len(rows) <= _MOST_UNNAMED or number.step < 1 or figure.has_a_rank
        )
    if _AHEAD_OF_ITS_LABEL.match(reading.text) and reading.groups and not figure.topic.groups:
        return row in reading.rows_of(reading.groups[0])
    if figure.has_a_rank and not reading.groups:
        return True  # Whether it has that rank is a check of its own.
    values, run = table.values(measure, rows), reading.run_of(number)
    is_a_spread = figure.has_a_rank or run[1:] or RANGE.search(reading.text) or number.is_bound
    if is_a_spread and measure.values[row] in (max(values), min(values)):
        return True
    if run[1:] and (len(run) == len(rows) or not table.is_aggregated):
        return True
    if _is_in_its_turn(figure, row, rows):
        return True
    is_a_total = figure.says(TOTAL) and not TOTAL.search(measure.title)
    for mention in reading.carried if not is_a_total or figure.topic.groups else ():
        rows = rows & mention.rows if row in mention.rows else rows
    is_of_a_list = figure.topic.groups and not table.is_aggregated and not is_a_total
    return len(rows) == 1 or bool(is_of_a_list and not table.timeline)


def _is_in_its_turn(figure: Figure, row: int, rows: Rows) -> bool:
    """The first or the last of a series, or the one beside a period that was just named."""
    reading, periods = figure.reading, figure.table.by_period(rows)
    if not periods or len(periods[0]) > 1:
        return False
    if (figure.is_level or figure.says(_AT_AN_END)) and row in periods[0] | periods[-1]:
        return True
    named = [figure.rows, *(each.rows for each in figure.found), *(m.rows for m in reading.carried)]
    places = {p for p, each in enumerate(periods) for own in named if own != rows and each & own}
    steps = [-1] if reading.is_origin(figure.number) else [-1, 1] * figure.says(_A_STEP_ON)
    is_moving_on = figure.is_level and Tie.LEFT_OVER in figure.topic.ties.values()
    steps = steps or [1] * is_moving_on
    return any(row in periods[(place + step) % len(periods)] for place in places for step in steps)
