"""A number as a count: of rows, of those that meet a condition, or of periods."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby

from sqlglot import exp

from chains.database.query_run import FactName
from chains.sql.answering.claims.figures import pairs
from chains.sql.answering.claims.figures.figure import Figure, Value
from chains.sql.answering.claims.figures.totals import is_of_the_whole, sets_of_rows
from chains.sql.answering.claims.reading.binding import Tie
from chains.sql.answering.claims.reading.cues import DIRECTIONS, EVERY, NEGATION, REST, wording
from chains.sql.answering.facts.columns import Column, Measure, Time
from chains.sql.answering.facts.table import Rows, united
from chains.text.units import unit_at
from chains.text.words import terms

Count = tuple[int, Rows]
_ROWS = re.compile(r" +(?:matching )?(?:rows?|results?|records?)\b| *(?:行|条记录|条结果)")
_DETERMINED = re.compile(
    r"(?:\b(?:the|all|these|those|first|other|remaining|over|for|both)"
    r"|[这前后余他等]|全部|所有|的) *\Z",
    re.ASCII,
)
_HOW_FAR = re.compile(r"[ 了]*(?:(?:by|another|a further|just|only) +)*")
_OTHERS = re.compile(r" +(?:others|more)\b")
_PART_OF = re.compile(r" +(?:[a-z]+ )?(?:out )?of\b")
_AMONG = re.compile(r"[中里](?:[仅只共]?有)?|其余|另有")
_SHOWN = wording(r"first|shown?|showing|display\w*|listed|at least", "前|显示|列出|至少")
_IN_A_ROW = wording("straight|consecutive|successive|in a row|running", "连续")
_TIED = wording("tie[ds]?", "并列")
_PERIODS = re.compile(
    r"[- ]+(?:[a-z]+ )?(?:hour|day|week|month|quarter|year)s?\b"
    r"| *个?(?:[天日周月年]|季度|小时)|[,.]"
)
_SOME_OF_THEM = wording(r"includ\w+|such as|among them|others", "包括|例如|等")


def counts(figure: Figure) -> Iterator[Value]:
    number, table = figure.number, figure.table
    is_a_change = _is_how_far(figure)
    if number.kind != "amount" or number.currency or number.sign or number.step < 1:
        return
    for count, rows in _of_periods(figure) if is_a_change else _counts(figure):
        # "Over 12 months" says how long, and not that it was longer.
        is_exact = count == number.value and number.hedge != "under"
        if is_exact or (count > 20 and number.hedge and number.fits(Decimal(count))):
            is_all = count == table.row_count and rows == table.body
            fact: FactName = "row_count" if is_all else "count"
            yield Value(
                Decimal(count), rows, None, fact, is_directed=rows in _conditions(figure, False)
            )


def _is_how_far(figure: Figure) -> bool:
    """As in "rose another 5", and not in "rose in 5 regions" or 3个上升、2个下降."""
    reading, cue, (start, end) = figure.reading, figure.cue, figure.number.outer
    if not (figure.is_change and cue and cue.end <= start):
        return False
    has_its_own = any(each.start >= end for each in reading.within(start, reading.cues))
    return not has_its_own and _HOW_FAR.fullmatch(reading.text, cue.end, start) is not None


def _counts(figure: Figure) -> Iterator[Count]:
    reading, table, (start, end) = figure.reading, figure.table, figure.number.outer
    is_of_rows = _ROWS.match(reading.text, end) is not None
    is_known = bool(_DETERMINED.search(reading.text[:start])) or is_of_the_whole(figure)
    yield from _of_periods(figure)
    if not (is_of_rows or is_known) and _is_a_measure(figure):
        # 两个月, of a column for each.
        yield from [(2, table.body)] * bool(
            unit_at(reading.text, end) and table.measures[1:] and not reading.text.isascii()
        )
        return
    if _OTHERS.match(reading.text, end) and table.row_count:
        named = united(each.rows for each in (*reading.mentions, *reading.subject.named))
        yield table.row_count - len(named), table.body - named
        return
    is_a_part = bool(_PART_OF.match(reading.text, end) or _AMONG.search(reading.text[:start]))
    conditions = list(_conditions(figure, is_a_part)) if table.is_whole else []
    yield from ((len(rows), rows) for rows in conditions)
    yield from _of_the_named(figure, is_known or is_a_part or bool(conditions))
    if is_known or (figure.says(EVERY) and unit_at(reading.text, end)):
        yield from _of_the_query(figure)
    elif _has_its_own_condition(figure) and not figure.says(EVERY):
        return
    is_of_all = is_known or is_of_rows or not figure.topic.tied(Tie.OWN).groups
    is_of_all |= figure.number.hedge == "over"
    if is_of_all and table.row_count is not None:
        yield table.row_count - len(table.totals), table.body
    if is_of_all and figure.says(_SHOWN):
        yield from ((count, table.body) for count in (table.delivered, reading.subject.shown))
    sets = (
        figure.rows,
        reading.scope(figure.topic.tied(Tie.OWN)),
        *sets_of_rows(figure),
        *[table.body] * is_of_all,
    )
    for rows in dict.fromkeys(sets) if table.is_whole else ():
        if (
            rows != table.body
            and rows
            and (len(rows) > 1 or not table.is_aggregated or figure.says(REST))
        ):
            yield len(rows), rows
        for key in (each for each in table.keys if len(rows) > 1 and _may_count(figure, each)):
            yield len({key.cells[row] for row in rows} - {None}), rows


def _may_count(figure: Figure, key: Column) -> bool:
    """In a list of hires, "3 hires" is not the number of their departments."""
    after = figure.reading.text[figure.number.outer[1] :][:24]
    is_foreign = after.isascii() != key.title.isascii()
    is_named = not set(terms(after)).isdisjoint(terms(key.title))
    return figure.table.is_crossed or is_foreign or is_named or isinstance(key, Time)


def _is_a_measure(figure: Figure) -> bool:
    """ "4 orders" is not the number of rows, where a column counts orders."""
    table, reading = figure.table, figure.reading
    if len(table.rows) == 1 and not table.keys:
        return bool(table.measures)
    noun = re.match(r" +[a-z]+| *[^\x00-\x7f]{1,3}", reading.text[figure.number.outer[1] :])
    words = set(terms(noun[0].lstrip()[not noun[0].isascii() :])) if noun else set()
    if any(not words.isdisjoint(terms(key.title)) for key in table.keys):
        return False
    summed = (
        each
        for each in table.measures
        if each.aggregate in ("count", "sum") or terms(each.title) == list(words)
    )
    return any(not words.isdisjoint(terms(each.title)) for each in summed)


def _of_periods(figure: Figure) -> Iterator[Count]:
    """A length of time within the series. A streak must be there to be counted."""
    reading, table, number = figure.reading, figure.table, figure.number
    periods = table.by_period(table.body)
    for time in table.times if unit_at(reading.text, number.end) else ():
        # The months or the years that a series of days covers.
        for depth in (1, 2):
            yield len({each[:depth] for each in time.periods if each}), table.body
    found = _PERIODS.match(reading.text, number.outer[1])
    if not (periods and found and (found[0] not in ",." or _IN_A_ROW.search(reading.text))):
        return
    trends = [cue for cue in reading.within(number.start, reading.cues) if cue.kind == "trend"]
    if trends and _IN_A_ROW.search(reading.text):
        for measure in table.measures:
            steps = pairs.steps(
                table,
                measure,
                figure.rows
                if figure.rows & periods[0] and figure.rows & periods[-1]
                else table.body,
            )
            for sign, streak in groupby(steps, key=lambda step: step.sign):
                rows = [each.rows for each in streak]
                if trends[0].sign in (0, sign) and len(rows) >= number.value:
                    yield int(number.value), united(rows)
        return
    before = reading.text[: number.outer[0]]
    is_a_length = re.search(
        r"(?:\b(?:for|over|in|after|past|last)|[近过去创续]) *(?:the +)?\Z", before
    )
    is_a_length = is_a_length or re.match(
        r"-|[^\x00-\x7f]{1,3}(?:[间内来]|新[高低])", reading.text[number.outer[1] :]
    )
    if is_a_length and number.value <= len(periods) and not unit_at(reading.text, len(before)):
        yield int(number.value), table.body


def _of_the_named(figure: Figure, is_some: bool) -> Iterator[Count]:
    """Of those that are listed. Alone, "there are two: A and B" says that there are no more."""
    reading = figure.reading
    is_told = any(each.may_be_change for each in figure.table.measures)
    is_some = (is_some or is_told or figure.says(_TIED) or bool(reading.cues)) and not figure.says(
        _SOME_OF_THEM
    )
    is_after_them = any(each.is_list and each.end <= figure.number.start for each in reading.groups)
    for dimension in (
        {each.dimension for each in reading.groups} if is_some or is_after_them else ()
    ):
        groups = (each for each in reading.groups if each.dimension == dimension)
        members = {member.rows for group in groups for member in group.members}
        yield from [(len(members), united(members))] * (len(members) > 1)
    earlier = {each.rows for each in reading.subject.earlier}
    if len(earlier) > 1 and (is_some or (not reading.groups and not reading.text.isascii())):
        yield len(earlier), united(earlier)


def _of_the_query(figure: Figure) -> Iterator[Count]:
    """As in "the two periods" or "these three courses", of its columns or its conditions."""
    table = figure.table
    texts = {each.name for each in table.sql.tree.find_all(exp.Literal) if each.is_string}
    for count in {2, len(table.measures), len(texts)} - {0, 1}:
        yield count, table.body


def _has_its_own_condition(figure: Figure) -> bool:
    """As "3 regions fell" has, unless the question picked the rows by it."""
    reading, at = figure.reading, figure.number.start
    later = [cue for cue in reading.within(at, reading.cues) if cue.start > at]
    later = [cue for cue in later if "\2" not in reading.text[figure.number.outer[1] : cue.start]]
    signs = {cue.sign for cue in later if cue.kind == "trend"} - {0}
    is_asked = any(cue.sign in signs for cue in reading.subject.asked.cues)
    is_told = figure.table.timeline or any(each.may_be_change for each in figure.table.measures)
    return bool(signs and is_told and not is_asked)


def _conditions(figure: Figure, is_a_part: bool) -> Iterator[Rows]:
    """The rows that pass a bound of the sentence, have its direction, or share a value."""
    reading, table = figure.reading, figure.table
    cues = [cue for cue in reading.cues if cue.kind in DIRECTIONS]
    later = [cue for cue in cues if cue.start > figure.number.start]
    signs = {cue.sign for cue in reading.within(figure.number.start, cues) or later[:1]}
    # "Plan was met in three of five months" has its condition in words that are not known here.
    is_open = 0 in signs or (
        is_a_part and not signs and not any(n.is_bound for n in reading.numbers)
    )
    signs = {1, -1} if is_open else signs
    for scope in {figure.rows, table.body}:
        for measure in table.measures:
            yield from _by_measure(figure, measure, scope, signs)
            if (
                is_open
                or NEGATION.search(reading.text)
                or re.search("有数据|recorded", reading.text)
            ):
                empty = frozenset(row for row in scope if not measure.values[row])
                yield from (empty, scope - empty) if empty else ()
        for sign in signs:
            each_row = ((row, pairs.between_columns(table, frozenset([row]))) for row in scope)
            found: dict[tuple[Measure, Measure | None], set[int]] = {}
            for row, between in each_row:
                for pair in (each for each in between if each.sign == sign or not each.is_ordered):
                    found.setdefault((pair.measure, pair.other), set()).update(
                        [row] * (pair.sign == sign)
                    )
            yield from map(frozenset, found.values())
        for key in table.labels if is_open else ():
            if (
                any(isinstance(cell, bool) for cell in key.cells[:20])
                and (said := _says_of(key, reading.text)) is not None
            ):
                yield frozenset(row for row in scope if key.cells[row] is said)
                continue
            unnamed = (
                rows
                for label, rows in table.groups(key.index, scope).items()
                if not isinstance(label, str)
            )
            yield from (rows for rows in unnamed if not key.numbers)


def _says_of(flag: Column, text: str) -> bool | None:
    """False for "unpaid" or "not paid", of a column `paid`. None if it is not named."""
    for word in terms(flag.title):
        if found := re.search(rf"(un)?{re.escape(word)}", text):
            return not (found[1] or NEGATION.search(text))
    return None


def _by_measure(figure: Figure, measure: Measure, scope: Rows, signs: set[int]) -> Iterator[Rows]:
    reading = figure.reading
    values = {row: value for row in scope if (value := measure.values[row]) is not None}
    for other in (each for each in reading.numbers if each is not figure.number):
        test = other.holds_of if other.is_bound else other.fits
        for factor in Figure(other, reading, (), ()).factors(measure):
            passing = frozenset(row for row, value in values.items() if test(value * factor))
            yield from [passing] * (other.is_bound or len(passing) > 1)
    for sign in signs:
        if measure.may_be_change:
            way = sign * (measure.change or 1)
            yield frozenset(row for row, value in values.items() if value * way > 0)
        if steps := pairs.steps(figure.table, measure, scope):
            yield frozenset(min(each.rows) for each in steps if each.sign == sign)
    for sign in (1, -1) if values and (figure.has_a_rank or figure.says(_TIED)) else ():
        end = sign * max(sign * value for value in values.values())
        tied = frozenset(row for row, value in values.items() if value == end)
        yield from [tied] * (len(tied) > 1)
