"""Whether something rose or fell, or is above or below zero."""

import re
from collections.abc import Iterator

from chains.sql.answering.claims.figures import pairs
from chains.sql.answering.claims.figures.figure import Value
from chains.sql.answering.claims.reading.binding import Tie, Topic
from chains.sql.answering.claims.reading.cues import wording
from chains.sql.answering.claims.reading.groups import Group
from chains.sql.answering.claims.reading.measure_words import most_named
from chains.sql.answering.claims.relations.ranks import change_ranked_by
from chains.sql.answering.claims.relations.statement import Statement
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.table import Rows, united

_UNBROKEN = wording(
    r"""(?:every|each) (?:\w+ )?(?:day|week|month|quarter|year|period)|continuous\w*
    |consistently|(\w+) after \1""",
    "逐[日周月季年]|每个?[天周月季年]|持续|一直|一路",
)
_BUT_SOME = wording("except|apart|almost|nearly", "除|基本|几乎")
_THEREAFTER = wording("then|thereafter|after that", "[此之随]后")
_IN_TURNS = wording(
    r"then|before|after\w*|but|though|despite|with|later|first|briefly|except|some|occasional\w*",
    "先|[随此之然]后|一度|但|虽|除|有所|期间|其间|再",
)
# Without an article or a verb, "growth" and 增幅 name a measure and state nothing.
_NOUN = re.compile(
    "growth|increases?|decreases?|declines?|gains?|drops?|增[幅速]|[涨降跌]幅|增长(?=率)"
)
_STATED = wording(r"an?|saw|show\w*|post\w*|record\w*|had|has|experienc\w*|strong|steady|positive")


def holds(statement: Statement) -> bool | None:
    cue, reading = statement.cue, statement.reading
    is_unbroken = (
        bool(reading.table.timeline)
        and statement.says(_UNBROKEN)
        and not _BUT_SOME.search(reading.text)
    )
    before = reading.text[reading.clause(cue.start)[0] : cue.start]
    noun = _NOUN.match(reading.text, cue.start)
    is_a_name = noun and noun.end() == cue.end and not _STATED.search(before[-24:])
    is_ranked = any(change_ranked_by(reading, each) == cue for each in reading.cues)
    if not cue.sign or is_a_name or is_ranked:
        return True
    if not is_unbroken and is_settled_by_a_number(statement):
        return True
    if not is_unbroken and (ends := _from_and_to(statement)):
        origin, end = ends
        return (end.amount - origin.amount) * cue.sign > 0 and not _is_later(statement, origin, end)
    verdicts = [_moved(statement, each, is_unbroken) for each in _each_subject(statement)]
    if None not in verdicts:
        return all(verdicts)
    # The rows may be the very ones that the question's rise or fall picked out.
    return True if statement.is_asked(cue.sign) or statement.values else None


def has_sign(statement: Statement) -> bool:
    """Only a measure that has both signs can refute a loss or a profit."""
    reading, table, sign = statement.reading, statement.table, statement.cue.sign
    signed = [each for each in statement.measures if each.has_negatives and not each.change < 0]
    is_of_some = not (statement.topic.tied(Tie.OWN).groups or statement.is_of_all)
    if not signed or is_of_some or is_settled_by_a_number(statement):
        return True
    test = all if statement.is_of_all else any
    return all(
        any(
            test(value * sign > 0 for value in table.values(each, reading.scope(topic)))
            for each in signed
        )
        for topic in _each_subject(statement)
    )


def is_settled_by_a_number(statement: Statement) -> bool:
    """A change that was found with its direction, or a count of them, says all that it does."""
    reading = statement.reading
    own = (v for n, v in statement.values.items() if reading.direction(n)[0] == statement.cue)
    is_counted = any(each.fact == "count" and each.is_directed for each in statement.near.values())
    is_counted = is_counted and not statement.is_of_all
    return is_counted or any(each.is_directed and each.column for each in own)


def _each_subject(statement: Statement) -> list[Topic]:
    topic = statement.topic
    listed = next((each for each in topic.groups.values() if each.is_list), None)
    return [topic.with_only(Group([each])) for each in listed.members] if listed else [topic]


def _from_and_to(statement: Statement) -> tuple[Value, Value] | None:
    reading, values = statement.reading, statement.values
    levels = [n for n, value in values.items() if value.fact in (None, "total", "average")]
    origin = next((n for n in statement.near if n in levels and reading.is_origin(n)), None)
    if origin is None:
        return None
    alike = [n for n in levels if n is not origin and n.kind == origin.kind]
    ends = [n for n in alike if n in statement.near and reading.is_level(n)]
    ends += (
        n
        for n in reversed(alike)
        if n.start < origin.start and values[n].column is values[origin].column
    )
    return (values[origin], values[ends[0]]) if ends else None


def _is_later(statement: Statement, one: Value, other: Value) -> bool:
    """By their periods, or by their columns, as this year's is later than last year's."""
    periods = statement.table.by_period(one.rows | other.rows)
    if one.column is other.column:
        return len(periods) > 1 and periods[-1] <= one.rows
    between = pairs.between_columns(statement.table, one.rows)
    return any(p.is_ordered and (p.measure, p.other) == (one.column, other.column) for p in between)


def _moved(statement: Statement, topic: Topic, is_unbroken: bool) -> bool | None:
    """By any way in which the result shows a change. None if it shows none."""
    reading, table, sign = statement.reading, statement.table, statement.cue.sign
    rows, test = reading.scope(topic), all if statement.is_of_all or is_unbroken else any
    earlier = [word for word in reading.measure_words if word.end <= statement.cue.start]
    is_free = not (statement.named or statement.near)
    measures = (is_free and most_named(earlier[-1:], table.measures)) or statement.measures
    rates = [each for each in measures if each.change] or [m for m in table.measures if m.change]
    if not rates and not table.timeline:
        rates = [each for each in measures if each.may_be_change]
    verdicts = [
        test(value * (each.change or 1) * sign > 0 for value in values)
        for each in rates
        if (values := table.values(each, rows))
    ]
    for measure in (each for each in measures if not each.change and table.timeline):
        verdicts += (_without_a_break if is_unbroken else _over_time)(statement, topic, measure)
    for group in (each for each in topic.groups.values() if each.is_range and not table.timeline):
        # As in "it climbs from P1 to P4".
        for first, last in (
            [table.amount(each, m.rows) for m in group.members[:2]] for each in measures
        ):
            verdicts += [] if first is None or last is None else [(last - first) * sign > 0]
    each_row = [frozenset([row]) for row in rows] if table.is_whole else []
    between = [
        [
            p.sign == sign
            for p in pairs.between_columns(table, own)
            if p.is_ordered and {p.measure, p.other} & set(measures)
        ]
        for own in each_row
    ]
    if any(between):
        verdicts.append(test(any(each) for each in between if each))
    return any(verdicts) if verdicts else None


def _series(statement: Statement, topic: Topic) -> Rows:
    reading = statement.reading
    return reading.scope(topic.keeping(lambda group: not pairs.is_of_time(group, reading)))


def _over_time(statement: Statement, topic: Topic, measure: Measure) -> Iterator[bool]:
    reading, table, cue = statement.reading, statement.table, statement.cue
    ends = [v.rows for n, v in statement.near.items() if reading.is_level(n) and not v.fact]
    if topic.groups and ends and not ends[0] <= reading.scope(topic):
        # In "then climbed to 163", the figure shows which period is meant.
        steps = pairs.steps(table, measure, _series(statement, topic))
        yield from (step.sign == cue.sign for step in steps if step.rows == ends[0])
        return
    between = pairs.between_rows(reading, topic, measure, cue.start, in_time=True)
    yield from (each.sign == cue.sign for each in between)
    if any(pairs.is_of_time(each, reading) for each in reading.within(cue.start, reading.groups)):
        return
    series = [scope := _series(statement, topic)]
    for key in table.labels if statement.is_of_all or not measure.is_additive else ():
        series += table.groups(key.index, scope).values()
    turns = any(each.kind == "trend" and each.sign != cue.sign for each in reading.cues)
    is_in_turns = turns or _IN_TURNS.search(reading.text) is not None
    for steps in filter(None, (pairs.steps(table, measure, each) for each in series)):
        yield (steps[-1].value - steps[0].base) * cue.sign > 0
        yield is_in_turns and any(step.sign == cue.sign for step in steps)


def _without_a_break(statement: Statement, topic: Topic, measure: Measure) -> Iterator[bool]:
    """Within the times that the sentence names, if any."""
    reading, table = statement.reading, statement.table
    periods = table.by_period(_series(statement, topic))
    dated = [each for each in reading.groups if pairs.is_of_time(each, reading)]
    near = reading.within(statement.cue.start, dated)
    dated = near if near and len(reading.rows_of(near[0])) > len(periods[0]) else dated[:2]
    if _THEREAFTER.search(reading.text[: statement.cue.start]):
        earlier = (each for each in reading.subject.earlier if each.column in reading.times)
        dated = [*(Group([each], is_origin=True) for each in earlier), *dated]
    named = united(map(reading.rows_of, dated))
    places = [place for place, each in enumerate(periods) if each & named]
    if len(places) > 1:
        periods = periods[places[0] : places[-1] + 1]
    elif places:
        is_since = (
            dated[0].is_origin
            or not places[0]
            or dated[0].end < reading.clause(statement.cue.start)[0]
        )
        periods = periods[places[0] :] if is_since else periods[: places[0] + 1]
    if steps := pairs.steps(table, measure, united(periods)):
        yield all(step.sign == statement.cue.sign for step in steps)
