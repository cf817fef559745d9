"""Whether one row, or one measure, is more or less than another."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import product

from chains.sql.answering.claims.figures import pairs
from chains.sql.answering.claims.reading.cues import wording
from chains.sql.answering.claims.reading.groups import Group
from chains.sql.answering.claims.reading.measure_words import most_named
from chains.sql.answering.claims.relations.statement import Statement, may_be_better_low
from chains.sql.answering.claims.relations.trends import is_settled_by_a_number
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.table import Rows

_COMBINED = wording("combined|together", "之和|总和|合计|加起来")
_OF_MERIT = wording(
    r"ahead|beat\w*|outperform\w*|underperform\w*|better|worse|behind|trail\w*|lag\w*",
    "领先|落后|不如|[好优差]于",
)


def holds(statement: Statement) -> bool:
    """True as well if it is not clear what is compared."""
    reading, cue = statement.reading, statement.cue
    # As in "East added 50, more than West's 30".
    is_of_changes = sum(each.fact == "change" for each in statement.values.values()) > 1
    if is_of_changes or is_settled_by_a_number(statement):
        return True
    bases = [each for each in reading.within(cue.start, reading.groups) if each.is_base]
    if bases:
        verdicts = [*_of_rows(statement, bases[0])]
    elif not cue.sign:
        return True
    else:
        verdicts = [*_of_measures(statement)] or [*_with_the_average(statement)]
    return any(verdicts) or not verdicts


def _of_rows(statement: Statement, base: Group) -> Iterator[bool]:
    reading, table, topic = statement.reading, statement.table, statement.topic
    scope = reading.scope(topic, but=base.dimension)
    if subject := topic.groups.get(base.dimension):
        subjects = _members(statement, subject)
    elif statement.is_of_all and (column := base.members[0].column) is not None:
        subjects = list(table.groups(column, scope - reading.rows_of(base)).values())
    else:
        return
    is_of_merit = _OF_MERIT.match(reading.text, statement.cue.start)
    periods = [] if statement.is_of_all else table.by_period(scope)
    # Of a series, it may be said of where that ends.
    for measure, rows in product(statement.measures, [scope, *periods[1:][-1:]]):
        signs = {
            _sign(table.amount(measure, one & part), table.amount(measure, other & part))
            for part in _parts(statement, rows, base, measure)
            for one, other in product(subjects, _members(statement, base))
        } - {None}
        may_be_low = bool(is_of_merit) and may_be_better_low(measure)
        if signs and (sign := statement.sign_for(measure)):
            yield signs == {sign} or (may_be_low and signs == {-sign})


def _members(statement: Statement, group: Group) -> list[Rows]:
    is_one = group.is_range or statement.says(_COMBINED)
    return [statement.reading.rows_of(group)] if is_one else [each.rows for each in group.members]


def _parts(statement: Statement, scope: Rows, base: Group, measure: Measure) -> list[Rows]:
    """ "In every region" holds only if it does in each."""
    table = statement.table
    others = (each for each in table.keys if each.index != base.members[0].column)
    for key in others if statement.is_of_all or not measure.is_additive else ():
        parts = table.groups(key.index, scope).values()
        if all(len(each) > 1 for each in parts) and len(parts) > 1:
            return list(parts)
    return [scope]


def _of_measures(statement: Statement) -> Iterator[bool]:
    """As in "above target", or "refunds were more than discounts"."""
    table, rows = statement.table, statement.reading.scope(statement.topic)
    bases = most_named(statement.words[1], table.measures)
    is_each = statement.is_of_all or bool(statement.topic.groups)
    for own in (each for each in statement.named or table.measures if each not in bases):
        for base in (each for each in bases if each.percent_factors == own.percent_factors):
            parts = [frozenset([row]) for row in rows] if is_each else [rows]
            signs = {_sign(table.amount(own, p), table.amount(base, p)) for p in parts} - {None}
            if signs and not own.change:
                yield signs == {statement.cue.sign} or (
                    not statement.is_of_all and statement.cue.sign in signs
                )


def _with_the_average(statement: Statement) -> Iterator[bool]:
    reading, cue = statement.reading, statement.cue
    is_next = reading.text[cue.end :].lstrip().removeprefix("than ").removeprefix("the ")
    for measure in statement.measures if is_next.startswith(("average", "平均")) else ():
        if between := list(pairs.against_the_average(reading, statement.topic, measure, cue.start)):
            yield all(each.sign == cue.sign for each in between)


def _sign(value: Decimal | None, base: Decimal | None) -> int | None:
    return None if value is None or base is None else int((value - base).compare(0))
