"""A number as a total, an average or a share of some rows."""

import re
from collections.abc import Iterator
from decimal import Decimal
from statistics import median

from chains.database.query_run import FactName
from chains.sql.answering.claims.figures.cells import unnamed_rows
from chains.sql.answering.claims.figures.figure import Figure, Value
from chains.sql.answering.claims.reading.binding import Tie
from chains.sql.answering.claims.reading.cues import AVERAGE, REST, TOTAL, wording
from chains.sql.answering.facts.columns import Measure, number_of
from chains.sql.answering.facts.table import Rows, united

_MEDIAN = wording("median", "中位")
_OF_THESE = wording("these|those|top|shown|listed|their|them", "其中|这|前|上述")
# The whole in "909 of the 1,914 tickets".
_OF_A_WHOLE = re.compile(r"(?:\b(?:of|among|across)(?: (?:the|all|our|a))*|[在占]) *\Z", re.ASCII)
_AS_A_WHOLE = re.compile(r"[^\x00-\x7f]{0,6}[中里]")


def is_of_the_whole(figure: Figure) -> bool:
    text, (start, end) = figure.reading.text, figure.number.outer
    return bool(_OF_A_WHOLE.search(text[:start]) or _AS_A_WHOLE.match(text, end))


def totals(figure: Figure) -> Iterator[Value]:
    for rows in dict.fromkeys(sets_of_rows(figure)):
        for measure in figure.measures:
            for name, value in _summaries(figure, measure, rows):
                if value is not None and figure.gives(value, measure):
                    is_directed = figure.is_change and measure.may_be_change
                    yield Value(value, rows, measure, name if len(rows) > 1 else None, is_directed)
    if TOTAL.search(figure.reading.text) and figure.number.kind == "amount":
        # Across the columns, as of gold, silver and bronze.
        parts = figure.named or figure.table.measures
        amounts = [figure.table.amount(each, figure.rows) for each in parts if each.is_additive]
        total = sum(filter(None, amounts), Decimal())
        if (
            len(amounts) > 1
            and len({each.is_integral for each in parts}) == 1
            and figure.gives(total, parts[0])
        ):
            yield Value(total, figure.rows, None, "total")


def shares(figure: Figure) -> Iterator[Value]:
    number, reading, table = figure.number, figure.reading, figure.table
    is_a_rise = figure.is_change and figure.cue and figure.cue.kind == "trend"
    if number.kind != "percent" or number.sign or is_a_rise:
        return
    has_their_total = any(each.fact == "total" for each in (*figure.found, *figure.before))
    if table.is_top_only and not (has_their_total or _OF_THESE.search(reading.text)):
        return
    wholes = [table.body, *(reading.scope(figure.topic, but=each) for each in figure.topic.groups)]
    wholes += (reading.rows_of(each) for each in reading.groups if each.is_base or each.is_scope)
    for part in dict.fromkeys(_parts(figure)):
        for measure in figure.measures:
            for whole in dict.fromkeys(wholes):
                amount, total = table.amount(measure, part), table.amount(measure, whole)
                if (
                    amount is not None
                    and total
                    and part != whole
                    and number.fits(amount / total * 100)
                ):
                    yield Value(amount / total * 100, part, measure, "share")
        is_of_rows = not table.is_aggregated and table.is_whole and part < table.body
        if is_of_rows and number.fits(share := Decimal(100 * len(part)) / len(table.body)):
            yield Value(share, part, None, "share")


def sets_of_rows(figure: Figure) -> Iterator[Rows]:
    """Those that it may sum up."""
    reading, table, topic = figure.reading, figure.table, figure.topic
    named = united(map(reading.rows_of, reading.groups))
    earlier = united(each.rows for each in reading.subject.earlier)
    for cue in (each for each in reading.cues if each.places and each.start < figure.number.start):
        for measure in table.measures if table.is_whole else ():
            yield table.first_by(measure, cue.places, cue.sign)
        is_of_those = reading.within(figure.number.start, [cue]) and not is_of_the_whole(figure)
        if is_of_those and cue.places < len(table.body) and not topic.groups:
            return
    if figure.says(REST):
        yield from (table.body - named - earlier, table.body - named, table.body - earlier)
        yield table.body - united(
            each.rows for each in reading.subject.named if each.rows < table.body
        )
    if len(figure.rows) > 1:
        yield figure.rows
    if is_of_the_whole(figure):
        yield from (table.body, *(reading.scope(topic, but=each) for each in topic.groups))
    if figure.says(TOTAL) or figure.says(AVERAGE) or figure.says(_MEDIAN):
        yield reading.scope(topic.tied(Tie.OWN))
        yield from (
            reading.scope(topic, but=each) for each, tie in topic.ties.items() if tie != Tie.OWN
        )
        if not topic.tied(Tie.OWN).groups:
            yield from (each for each in (named, earlier) if len(each) > 1)
    if not topic.tied(Tie.OWN).groups:
        yield from (each.rows & figure.rows for each in reading.carried if len(each.rows) > 1)
        yield from [table.totals] * (len(table.totals) == 1)


def _summaries(
    figure: Figure, measure: Measure, rows: Rows
) -> Iterator[tuple[FactName, Decimal | None]]:
    table, before = figure.table, figure.words_before
    values = table.values(measure, rows) if table.is_whole else []
    if figure.says(_MEDIAN):
        yield "median", median(values) if values else None
    is_average = AVERAGE.search(figure.reading.text) or figure.says(AVERAGE)
    if is_average and (figure.says(AVERAGE) or not TOTAL.search(before)):
        known = table.fact("average", measure.index) if rows == table.body else None
        mean = sum(values, Decimal()) / len(values) if values else None
        yield "average", number_of(known["value"]) if known else mean
    if not (AVERAGE.search(before) or _MEDIAN.search(before)) or is_of_the_whole(figure):
        yield "total", table.amount(measure, rows)


def _parts(figure: Figure) -> Iterator[Rows]:
    """A share may be of the row whose cell was just given, or of one that cannot be named."""
    reading, rows = figure.reading, figure.rows
    yield rows
    yield from sets_of_rows(figure)
    yield from (frozenset([row]) for row in unnamed_rows(figure))
    if figure.topic.tied(Tie.APART).groups and len(rows) == 1:
        return
    yield from (each.rows for each in figure.found if each.fact in (None, "total"))
    yield from (each.rows & rows for each in reading.carried)
    for measure in figure.measures if figure.has_a_rank and not reading.groups else ():
        yield from (figure.table.first_by(measure, 1, sign) for sign in (1, -1))
