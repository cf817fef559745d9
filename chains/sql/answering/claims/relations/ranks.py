"""Whether a row has the rank that a sentence gives it: the most, the second, the next."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from chains.sql.answering.claims.reading.binding import Tie, Topic
from chains.sql.answering.claims.reading.cues import DIRECTIONS, RANKS, Cue, wording
from chains.sql.answering.claims.reading.groups import HAN, Group
from chains.sql.answering.claims.reading.reading import Reading
from chains.sql.answering.claims.relations.rankings import Ranking, rankings
from chains.sql.answering.claims.relations.statement import Statement
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.table import Rows

_AMONG_OTHERS = wording(
    r"includ\w+|such as|among (?:them|the \w+est|the top)|one of|some of|rounds? out",
    "包括|之一|例如|前列",
)
_SHARED = wording(r"tie[ds]?|joint\w*|shar\w+|also|too|both|along|with", "并列|也|同[为样]|之一|等")
_FOR_EACH = wording("each|every|per", "每|各|分别")
# In "among the top 5" and "twice the second", the rank says which rows, and states nothing.
_AS_A_NAME = re.compile(
    r"(?:\b(?:among|of|in|within|across|than|behind|times)(?: (?:the|these|those))?"
    r"|(?<![排位居])[在这比于过足]) *\Z",
    re.ASCII,
)
_BETWEEN_SEVERAL = re.compile(
    rf"(?:[\x01\x02 (),、:]|at|with|and|[a-z]+s\b|[和与及]|{HAN}(?=\))|的|(?<=\x02){HAN})*"
)
_OF_A_CHANGE = re.compile(r"[- ]*(?:(?!to\b)[-a-z]+ ){0,2}|[的得率额量]|幅度")


class _Claimant(NamedTuple):
    """Who has the rank, among which rows, and whether those are grouped by a column."""

    members: list[Rows]
    scope: Rows
    column: int | None = None


def holds(statement: Statement) -> bool:
    """True as well if it is not clear who has the rank."""
    cue, reading, table = statement.cue, statement.reading, statement.table
    if len(table.columns) == len(table.measures) == len(table.body) == 1:
        # One figure has nothing to be ranked among, unless the query did that.
        is_ranked = table.sql.tree.find(exp.Max, exp.Min, exp.Order) or statement.near
        return bool(is_ranked or reading.subject.asked.cues or cue.kind not in ("extreme", "merit"))
    if len(table.body) == 1:
        # The one row that was asked for as the largest is not the smallest.
        is_turned = statement.is_asked(-cue.sign) and not statement.is_asked(cue.sign)
        return not (cue.sign and is_turned and table.is_top_only and len(table.measures) < 2)
    if _states_nothing(statement):
        return True
    end = cue
    if cue.kind == "next":
        earlier = [
            c for c in reading.cues if c.kind in ("extreme", "merit") and c.start < cue.start
        ]
        end = (earlier or [reading.subject.last_rank or cue._replace(kind="merit", sign=1)])[-1]
    verdicts = [
        _is_ranked(statement, each.members, ranking)
        for each in _claimants(statement)
        for ranking in rankings(statement, end, change_ranked_by(reading, cue), *each[1:])
    ]
    return any(verdicts) or (not verdicts and not _is_one_of_several(statement))


def _is_one_of_several(statement: Statement) -> bool:
    """The query picked out all that share the extreme, and the sentence gives it to one alone."""
    table, reading = statement.table, statement.reading
    is_picked_out = statement.is_asked(statement.cue.sign) and table.sql.tree.find(exp.Max, exp.Min)
    is_alone = len({each.rows for each in reading.mentions}) == 1 and not _SHARED.search(
        reading.text
    )
    return bool(is_picked_out) and is_alone and not table.ranked_by and len(table.columns) == 1


def change_ranked_by(reading: Reading, cue: Cue) -> Cue | None:
    """The rise or the fall that a rank is of, as in "the largest drop" and 增长最快."""
    for other in reading.within(cue.start, reading.cues) if cue.kind in RANKS else ():
        gap = reading.text[min(cue.end, other.end) : max(cue.start, other.start)]
        is_to_it = reading.text[: other.end].endswith(("至", "到"))
        if other.kind in DIRECTIONS and _OF_A_CHANGE.fullmatch(gap) and not is_to_it:
            return other
    return None


def _states_nothing(statement: Statement) -> bool:
    cue, reading, table = statement.cue, statement.reading, statement.table
    before = reading.text[reading.clause(cue.start)[0] : cue.start]
    is_a_name = _AS_A_NAME.search(before) and (cue.places or cue.place > 1 or not before.isascii())
    is_a_majority = reading.text.startswith("most", cue.start) and not before.strip(" -")
    if (
        is_a_name
        or (is_a_majority and not statement.topic.groups)
        or re.match(r"[^,;]{0,8}中[,;]", reading.text[cue.end :])
    ):
        return True
    # It may be of a ratio that the model worked out, or say only when, as in "the latest month".
    if any(each.fact == "ratio" for each in statement.values.values()) or (
        cue.kind == "time" and statement.topic.groups and not statement.topic.tied(Tie.OWN).groups
    ):
        return True
    # Each row may be the best of its own group, or have a maximum of its own.
    aggregate = "max" if cue.sign > 0 else "min"
    if any(getattr(each.column, "aggregate", "") == aggregate for each in statement.near.values()):
        return True
    is_for_each = _FOR_EACH.search(reading.subject.asked.text) and len(table.keys) > 1
    return statement.is_asked(cue.sign) and bool(is_for_each or statement.says(_AMONG_OTHERS))


def _claimants(statement: Statement) -> Iterator[_Claimant]:
    """Each way to read it."""
    reading, table, cue = statement.reading, statement.table, statement.cue
    topic = _topic_of(statement)
    given = [
        (n, v) for n, v in statement.near.items() if isinstance(v.column, Measure) and not v.fact
    ]
    is_of_one = not (
        cue.places or cue.kind == "next" or any(g.is_list for g in topic.groups.values())
    )
    if given and is_of_one:
        number, value = min(given, key=lambda each: abs(each[0].start - cue.start))
        own = reading.topics[number]
        is_unnamed = not topic.tied(Tie.OWN).groups
        if is_unnamed or value.rows <= reading.scope(own.tied(Tie.APART)) < table.body:
            yield from (
                _Claimant([value.rows], each) for each in _scopes(statement, own, value.rows)
            )
        if is_unnamed:
            return
    start = reading.clause(cue.start)[0]
    for number, value in (
        statement.values.items() if not (given or topic.tied(Tie.OWN).groups) else ()
    ):
        # As in "twice South's 112, the lowest of the four".
        if (
            not value.fact
            and len(reading.text[number.outer[1] : start].strip()) < 3
            and number.end <= start
        ):
            yield _Claimant([value.rows], table.body)
    surest = max(topic.ties.values(), default=Tie.OWN)
    groups = [each for each in topic.tied(surest).groups.values() if not each.is_range]
    if all(each.is_scope for each in groups):
        # In 6月…，是上半年的高点, its own clause has only the scope.
        groups += (g for g in topic.groups.values() if not (g.is_scope or g.is_range))
    for group in [each for each in groups if not each.is_scope] or groups:
        others = topic.keeping(lambda each, own=group: each is not own)  # type: ignore[misc]
        within = reading.scope(others)
        members = [
            m.rows & within or m.rows
            for each in _listed_with(statement, group)
            for m in each.members
        ]
        for scope in _scopes(statement, others, members[0]):
            yield _Claimant(members, scope)
            if scope <= within:
                yield _Claimant(members, scope, group.members[0].column)
    if groups and groups[0].is_scope and not given and len(reading.scope(topic)) > 1:
        # In "prices peaked in 2024", it may be the peak of that year that is meant.
        yield from [_Claimant([table.body], table.body)] * (not table.timeline)


def _topic_of(statement: Statement) -> Topic:
    """Those who follow it, as in "followed by West", or "the top is: East"."""
    reading, cue, topic = statement.reading, statement.cue, statement.topic
    later = next((g for g in reading.groups if g.start >= cue.end and not g.is_base), None)
    if not later or any(c.kind in RANKS and cue.end <= c.start < later.start for c in reading.cues):
        return topic
    word = reading.text[cue.start : cue.end]
    leads_on = word in ("followed by", "其次", "接着是") or word.startswith("next")
    is_open = not topic.tied(Tie.APART).groups and not statement.near
    return topic.with_only(later) if leads_on or is_open else topic


def _scopes(statement: Statement, topic: Topic, rows: Rows) -> Iterator[Rows]:
    """All the rows, or those of a place or a time that it is said within."""
    reading, start = statement.reading, statement.reading.clause(statement.cue.start)[0]
    yield statement.table.body
    for group in topic.groups.values():
        own = reading.rows_of(group)
        is_a_place = (
            group.is_scope or group.members[0].column in reading.times or group.end <= start
        )
        # Ann from Beijing is not ranked within Beijing alone.
        if own > rows and (is_a_place or statement.table.is_crossed):
            yield own
    yield from (each.rows for each in reading.carried if each.rows > rows)


def _listed_with(statement: Statement, group: Group) -> list[Group]:
    """As in "the top three are A (5), B (4) and C (3)", and "A (5) and B (4) lead"."""
    reading, cue = statement.reading, statement.cue
    alike = [each for each in reading.groups if each.dimension == group.dimension]
    is_after = group.start > cue.start
    is_plural = re.search(r"\b(?:are|were)\b|依次|分别", reading.text[cue.end : group.start])
    is_of_several = is_plural or cue.places or cue.kind == "next" or not (is_after or cue.place > 1)
    listed = [group]
    if group in alike and is_of_several:
        place = alike.index(group)
        for other in alike[place + 1 :] if is_after else reversed(alike[:place]):
            first, second = sorted((listed[-1], other), key=lambda each: each.start)
            gap = reading.text[first.end : second.start]
            if not _BETWEEN_SEVERAL.fullmatch(gap) or not (
                is_after or re.search("and|[和、]", gap)
            ):
                break
            listed.append(other)
    return sorted(listed, key=lambda each: each.start)


def _is_ranked(statement: Statement, members: list[Rows], ranking: Ranking) -> bool:
    """A member of several rows has the rank of its best one, unless groups are ranked."""
    cue, reading = statement.cue, statement.reading
    order = sorted(ranking.values(), reverse=True)
    found = [[value for rows, value in ranking.items() if _is_of(rows, each)] for each in members]
    if not all(found):
        return False
    own = list(map(max, found))
    if cue.kind == "next":
        named = [*reading.subject.named, *(m for m in reading.mentions if m.end <= cue.start)]
        done = [each.rows for each in named if not any(one <= each.rows for one in members)]
        rest = [v for rows, v in ranking.items() if not any(_is_of(rows, each) for each in done)]
        # With none named, the first was given in words that are not known here.
        rest = sorted(rest, reverse=True)[len(rest) == len(order) :]
        return own == rest[: len(own)]
    if statement.says(_AMONG_OTHERS):
        return min(own) >= order[min(max(len(order) // 2, cue.places - 1), len(order) - 1)]
    if cue.place > 1:
        distinct = list(dict.fromkeys(order))
        places = (*order[cue.place - 1 :][: len(own)], *distinct[cue.place - 1 :][:1])
        return all(value in places for value in own)
    return min(own) >= order[min(max(len(own), cue.places), len(order)) - 1]


def _is_of(ranked: Rows, member: Rows) -> bool:
    return ranked == member or (len(ranked) == 1 and ranked <= member)
