"""Whether what a sentence says without a number holds: a rise, a comparison or a rank."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from chains.sql.answering.claims import changes
from chains.sql.answering.claims.cues import EVERY, NEGATION, Cue, wording
from chains.sql.answering.claims.measures import Measures
from chains.sql.answering.claims.reading import Group, Reading, Topic
from chains.sql.answering.claims.values import Value
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.table import Rows
from chains.text.numerals import Number

_UNBROKEN = wording(
    r"(?:every|each) (?:single )?(?:day|week|month|quarter|year|period)|continuous\w*|consistently|(\w+) after \1|without",
    "逐[日周月季年]|每个?[天周月季年]|持续|一直|一路",
)
_IN_TURNS = wording(
    r"then|before|after\w*|but|though|despite|with|later|first|briefly|except|times|some|occasional\w*",
    "先|[随此之然]后|一度|但|虽|除|有所|期间|其间|再",
)
_ADVICE = wording(
    "should|could|would|may|might|will|consider\\w*|recommend\\w*|if|whether|to(?= [a-z]+$)",
    "建议|可能|可以|应[该当]|需要?|如果|是否|有望",
)
_AMONG_OTHERS = wording(
    "includ\\w+|such as|among (?:them|the \\w+est|the top)|one of|some of",
    "包括|之一|例如|如(?!下)|前列",
)
_AS_SCOPE = re.compile(
    r"(?:\b(?:among|of|in|within|across)(?: (?:the|these|those))?(?: \x02+)?|[在这]) *\Z", re.ASCII
)
_LESS_IS_BETTER = wording(
    r"(?:cost|time|duration|delay|day|hour|minute|second|error|defect|churn|return|refund|complaint|late|wait|rank|position|loss|absen|cancel|fail|price|latency)\w*",
    "成本|时[长间效]|耗时|天数|延[误迟]|错误|缺陷|流失|退[货款]|投诉|排名|缺勤|不良|价格",
)
_SEVERAL = re.compile(r"(?:[\x01\x02 (),、:]|at|with|and|[a-z]+s\b|[和与及]|[^\x00-\x7f](?=\)))*")
Ranking = Mapping[Rows, Decimal]


class Relations:
    """`holds` is None where the result can neither bear a cue out nor refute it."""

    def __init__(
        self,
        reading: Reading,
        measures: Measures,
        values: Mapping[Number, Value],
        asked: Sequence[Cue],
        is_per_group: bool,
    ) -> None:
        self._reading, self._table, self._measures, self._values = (
            reading,
            reading.table,
            measures,
            values,
        )
        self._asked, self._is_per_group = asked, is_per_group

    def holds(self, cue: Cue) -> bool | None:
        reading = self._reading
        before = reading.text[reading.clause(cue.start)[0] : cue.start]
        if cue not in reading.cues or NEGATION.search(before[-14:]) or _ADVICE.search(before):
            return True
        if cue.kind == "trend":
            return self._has_trend(cue)
        if cue.kind == "compare":
            return self._compares(cue)
        return True if cue.kind == "loss" else self._has_rank(cue)

    def _near(self, cue: Cue) -> dict[Number, Value]:
        """The values that its clause gives."""
        return {n: self._values[n] for n in self._reading.within(cue.start, self._values)}  # type: ignore[index,misc]

    def _measures_of(self, cue: Cue) -> list[Measure]:
        reading = self._reading
        start, end = reading.clause(cue.start)
        given = [
            v.column
            for n, v in self._values.items()
            if n.start >= start and isinstance(v.column, Measure)
        ]
        is_own = any(isinstance(value.column, Measure) for value in self._near(cue).values())
        words = reading.text[start : cue.start] + " " + reading.text[cue.end : end]
        named = self._measures.named_in(words)
        if is_own and (not named or given[0] in named):
            return given[:1]
        earlier = self._measures.named_in(reading.text[:start])
        return named or given[:1] or earlier or self._table.measures

    def _is_settled_by_a_number(self, cue: Cue) -> bool:
        """A change that was found with its direction says all that the cue does."""
        for number, value in self._values.items():
            own, is_directed = self._reading.direction(number)
            measure = value.column if isinstance(value.column, Measure) else None
            is_a_change = value.fact in ("change", "percent_change", "ratio", "count") or (
                measure
                and not self._reading.is_level(number)
                and (
                    measure.change
                    or measure.is_difference
                    or measure.percent_factors
                    or value.amount < 0
                )
            )
            if own == cue and is_a_change and (is_directed or value.amount < 0):
                return True
        return any(value.fact == "count" for value in self._near(cue).values())

    def _has_trend(self, cue: Cue) -> bool | None:
        reading, table = self._reading, self._table
        is_unbroken = reading.says(_UNBROKEN, cue.start) and not re.search(
            "except|apart|除", reading.text
        )
        if not is_unbroken and self._is_settled_by_a_number(cue):
            return True
        if any(
            each.kind in ("extreme", "merit", "either") and self._is_of_change(each) == cue
            for each in reading.cues
        ):
            return True
        if not is_unbroken and (ends := self._from_and_to(cue)):
            return (ends[1] - ends[0]) * cue.sign > 0
        topic = reading.topic_at(cue)
        labelled = [g for g in topic.groups.values() if not changes.is_of_time(g, table)]
        subjects = [
            Topic(topic.groups | {g.dimension: Group([m])}, topic.own)
            for g in labelled[:1]
            for m in g.members
        ]
        verdicts = [self._trend_of(each, cue, is_unbroken) for each in subjects or [topic]]
        if None in verdicts:
            # The rows may be the very ones that the question's rise or fall picked out.
            return True if any(each.kind == "trend" for each in self._asked) else None
        return all(verdicts)

    def _from_and_to(self, cue: Cue) -> tuple[Decimal, Decimal] | None:
        reading = self._reading
        levels = {n: v for n, v in self._values.items() if v.fact in (None, "total", "average")}
        origin = next(
            (n for n in self._near(cue) if n in levels and reading.is_origin(n.outer[0])), None
        )
        if origin is None:
            return None
        alike = [n for n in levels if n is not origin and n.kind == origin.kind]
        after = [n for n in alike if n in self._near(cue) and reading.is_level(n)]
        end = next(iter(after), None) or next(
            (
                n
                for n in reversed(alike)
                if n.start < origin.start and levels[n].column is levels[origin].column
            ),
            None,
        )
        return (levels[origin].amount, levels[end].amount) if end else None

    def _trend_of(self, topic: Topic, cue: Cue, is_unbroken: bool) -> bool | None:
        reading, table = self._reading, self._table
        rows, measures = reading.scope(topic), self._measures_of(cue)
        signs: list[bool] = []
        is_of_all = reading.says(EVERY, cue.start) and not re.search(
            "except|but|除|其[余他]|other", reading.text
        )
        rates = [each for each in table.measures if each.change]
        for measure in [each for each in measures if each.change] or rates:
            told = [value * measure.change * cue.sign > 0 for value in table.values(measure, rows)]
            signs += [all(told) if is_of_all or is_unbroken else any(told)] if told else []
        for measure in (each for each in measures if not each.change):
            has_falls = any(value < 0 for value in table.values(measure, table.body))
            if not rates and not table.timeline and (has_falls or measure.is_difference):
                signs.append(any(value * cue.sign > 0 for value in table.values(measure, rows)))
            signs += self._over_time(topic, cue, measure, is_unbroken)
        each_row = [frozenset([row]) for row in rows] if len(rows) > 1 and table.is_whole else []
        in_rows = [
            [p.sign == cue.sign for p in changes.between_columns(table, each) if p.is_ordered]
            for each in each_row or [rows]
        ]
        if any(in_rows):
            signs.append((all if is_of_all else any)(any(each) for each in in_rows if each))
        return any(signs) if signs else None

    def _over_time(
        self, topic: Topic, cue: Cue, measure: Measure, is_unbroken: bool
    ) -> Iterator[bool]:
        reading, table = self._reading, self._table
        dated = [g for g in reading.groups if changes.is_of_time(g, table)]
        undated = Topic({d: g for d, g in topic.groups.items() if g not in dated}, topic.own)
        scope = reading.scope(undated)
        series = [scope]
        for key in table.labels if not undated.groups else ():
            series += (
                table.groups(key.index, scope).values()
                if reading.says(EVERY, cue.start) or not measure.is_additive
                else ()
            )
        steps = [changes.steps(table, measure, each) for each in series]
        near = reading.within(cue.start, dated)
        if is_unbroken:
            spans = (
                [
                    g
                    for g in dated
                    if g.is_range
                    or len(reading.rows_of(g) & scope) > len(table.by_period(scope)[0])
                ]
                if any(steps)
                else []
            )
            if dated and not spans:
                spans = (
                    [Group([dated[0].members[0], dated[-1].members[-1]], is_range=True)]
                    if dated[1:]
                    else []
                )
            within = reading.rows_of(spans[0]) & scope if spans else scope
            if len(dated) == 1 and not spans:
                periods = table.by_period(scope)
                at = next(
                    (p for p, rows in enumerate(periods) if rows & dated[0].members[0].rows), 0
                )
                within = frozenset[int]().union(
                    *(periods[at:] if dated[0].is_origin or at == 0 else periods[: at + 1])
                )
            unbroken = changes.steps(table, measure, within)
            yield from [all(step.sign == cue.sign for step in unbroken)] if unbroken else []
            return
        is_listed = any(g.members[1:] and not g.is_range for g in near)  # type: ignore[union-attr]
        pairs = (
            list(changes.between_rows(reading, topic, measure, cue.start)) if table.timeline else []
        )
        pairs = [each for each in pairs if each.is_ordered and len(table.by_period(each.rows)) > 1]
        yield from (pair.sign == cue.sign for pair in (pairs[1:] if is_listed else pairs))
        if not near:
            is_in_turns = _IN_TURNS.search(reading.text) or any(
                each.kind == "trend" and each.sign != cue.sign for each in reading.cues
            )
            for each in filter(None, steps):
                yield (each[-1].value - each[0].base) * cue.sign > 0
                yield bool(is_in_turns) and any(step.sign == cue.sign for step in each)

    def _compares(self, cue: Cue) -> bool | None:
        reading, table = self._reading, self._table
        if self._is_settled_by_a_number(cue):
            return True
        topic, (start, end) = reading.topic_at(cue), reading.clause(cue.start)
        bases = [
            g
            for g in reading.groups
            if g.is_base and start <= g.start < end and g.dimension in topic.groups
        ]
        measures = self._measures_of(cue)
        if not bases:
            after = reading.text[cue.end : end]
            is_to_a_column = (
                len(table.measures) > 1 and self._measures.named_in(after) and topic.groups
            )
            rows = reading.scope(topic)
            if is_to_a_column:
                pairs = [
                    p
                    for row in rows
                    for p in changes.between_columns(table, frozenset([row]))
                    if p.is_ordered
                ]
                return all(p.sign == cue.sign for p in pairs) if len(pairs) == len(rows) else True
            means = [
                p
                for each in measures
                for p in changes.between_rows(reading, topic, each, cue.start)
                if p.rows == table.body
            ]
            return any(p.sign == cue.sign for p in means) if means and len(table.body) > 2 else True
        base = bases[0]
        scope = reading.scope(topic, but=base.dimension)
        is_combined = reading.says(wording("combined|together", "之和|总和|合计|加起来"), cue.start)
        sides = [
            [reading.rows_of(g)] if is_combined or g.is_range else [m.rows for m in g.members]
            for g in (topic.groups[base.dimension], base)
        ]
        verdicts = []
        for measure in measures:
            amounts = [[table.amount(measure, rows & scope) for rows in side] for side in sides]
            if None not in (*amounts[0], *amounts[1]):
                signs = {
                    int((one - other).compare(0)) for one in amounts[0] for other in amounts[1]
                }  # type: ignore[operator]
                is_of_merit = re.match(
                    "ahead|beat|outperform|behind|trail|lag|领先|落后|不如",
                    reading.text[cue.start :],
                )
                verdicts.append(
                    signs == {cue.sign}
                    or bool(
                        is_of_merit
                        and _LESS_IS_BETTER.search(measure.title)
                        and signs == {-cue.sign}
                    )
                )
        return any(verdicts) if verdicts else True

    def _is_of_change(self, cue: Cue) -> Cue | None:
        """The rise or fall that a rank is of, as in "the largest drop" and 增长最快."""
        for other in self._reading.within(cue.start, self._reading.cues):
            gap = self._reading.text[min(cue.end, other.end) : max(cue.start, other.start)]
            if (
                other.kind in ("trend", "loss")
                and re.fullmatch(r"[- ]*(?:(?!to\b)[-a-z]+ ){0,2}|的|得|幅度|[率额量]", gap)
                and not re.search("[至到]$", self._reading.text[: other.end])
            ):  # type: ignore[union-attr]
                return other  # type: ignore[return-value]
        return None

    def _has_rank(self, cue: Cue) -> bool | None:
        reading, table = self._reading, self._table
        if cue.kind == "next":
            ranked = [
                c
                for c in (*reading.ranks, *reading.cues)
                if c.kind in ("extreme", "merit") and (c in reading.ranks or c.start < cue.start)
            ]
            sign, kind = (ranked[-1].sign, ranked[-1].kind) if ranked else (1, "merit")
        else:
            sign, kind = cue.sign, cue.kind
        if len(table.body) == 1:
            return self._is_ordered_so(cue)
        is_asked = any(each.kind == cue.kind and each.sign == cue.sign for each in self._asked)
        start, end = reading.clause(cue.start)
        if (
            (is_asked and self._is_per_group)
            or (_AS_SCOPE.search(reading.text[start : cue.start]) and cue.places)
            or re.match(r"[^,;]{0,8}中[,;]", reading.text[cue.end :])
        ):
            return True
        is_named_so = any(
            isinstance(v.column, Measure) and v.column.aggregate == ("max" if sign > 0 else "min")
            for v in self._near(cue).values()
        )
        if is_named_so or (_AMONG_OTHERS.search(reading.text, start, end) and is_asked):
            return True
        verdicts = [
            self._is_ranked(members, ranking, end_sign, cue)
            for members, scope, column in self._subjects(cue)
            for ranking, end_signs in self._rankings(cue, scope, column, kind, sign)
            for end_sign in end_signs
        ]
        if (
            not table.measures
            and table.sql.ordering is None
            and verdicts
            and not any(verdicts)
            and is_asked
        ):
            return True  # The rows are ranked by something that they do not show.
        return any(verdicts) if verdicts else True

    def _is_ordered_so(self, cue: Cue) -> bool:
        """The one row of `ORDER BY … DESC LIMIT 1` is not the lowest."""
        table = self._table
        if cue.kind != "extreme" or not table.is_top_only or not (ordering := table.sql.ordering):
            return True
        column = table.columns[ordering[0]]
        is_plain = (
            isinstance(column, Measure)
            and column in self._measures_of(cue)
            and not column.change
            and not self._is_of_change(cue)
        )
        is_asked = any(each.sign == cue.sign for each in self._asked if each.kind == "extreme")
        return not is_plain or is_asked or ordering[1] == cue.sign

    def _subjects(self, cue: Cue) -> Iterator[tuple[list[Rows], Rows, int | None]]:
        """Each way to read it: who has the rank, among which rows, and by which column's labels."""
        reading, table = self._reading, self._table
        topic, (start, _) = reading.topic_at(cue), reading.clause(cue.start)
        is_ahead = cue.kind == "next" and not re.match(
            "follow(s|ed)\\b(?! by)|紧随|次之|.* next$", reading.text[cue.start : cue.end]
        )
        later = [g for g in reading.groups if g.start >= cue.end and not g.is_base]
        cells = [
            v.rows
            for v in self._near(cue).values()
            if v.fact is None and isinstance(v.column, Measure)
        ]
        if (
            (is_ahead or not topic.own)
            and later
            and not any(
                cue.end <= c.start < later[0].start
                for c in reading.cues
                if c.kind in ("extreme", "merit", "next")
            )
        ):
            if is_ahead or not topic.groups or (cells and cells[0] <= reading.rows_of(later[0])):
                topic = Topic(topic.groups | {later[0].dimension: later[0]}, {later[0].dimension})
        if (
            cells and not topic.own and not (topic.groups and cells[0] <= reading.scope(topic))
        ) or (cells and all(g.is_scope or g.is_range for g in topic.groups.values())):
            scope = reading.scope(topic)
            yield cells[:1], table.body if len(scope) == 1 or not cells[0] <= scope else scope, None
            if not topic.own:
                return
        groups = sorted(topic.groups.values(), key=lambda g: g.dimension not in topic.own)
        subjects = [
            g
            for g in groups
            if not g.is_scope and not g.is_range and (g.dimension in topic.own or not topic.own)
        ]
        for group in subjects or [g for g in groups if not g.is_range]:
            scope = reading.scope(topic, but=group.dimension)
            members = [m.rows for g in self._listed_with(group, cue) for m in g.members]
            others = [g for g in groups if g is not group]
            yield [rows & scope for rows in members], table.body, None
            # Ann from Beijing is not ranked within Beijing alone.
            if all(
                g.is_scope
                or g.members[0].period
                or g.end <= start
                or not members[0] <= reading.rows_of(g)
                for g in others
            ):
                yield [rows & scope for rows in members], scope, None
                yield [rows & scope for rows in members], scope, group.members[0].column
                for carried in (
                    each.rows & scope for each in reading.carried if each.rows & members[0]
                ):
                    if len(carried) > 1:
                        yield [rows & carried for rows in members], carried, None

    def _listed_with(self, group: Group, cue: Cue) -> list[Group]:
        """As in "the top three are A (5), B (4) and C (3)"."""
        reading = self._reading
        listed = [group]
        is_plural = (
            cue.places
            or cue.kind == "next"
            or re.search(r"\b(?:are|were)\b|依次|分别", reading.text[cue.end : group.start])
        )
        for other in reading.groups if is_plural and group.start > cue.start else ():
            if other.dimension == group.dimension and other.start > listed[-1].start:
                if not _SEVERAL.fullmatch(reading.text, listed[-1].end, other.start):
                    break
                listed.append(other)
        return listed

    def _rankings(
        self, cue: Cue, scope: Rows, column: int | None, kind: str, sign: int
    ) -> Iterator[tuple[Ranking, Iterable[int]]]:
        """What the rows or their groups may be ranked by, and from which end."""
        table = self._table
        parts = self._parts(scope, column, cue)
        if kind in ("time", "either"):
            for time in table.times:
                dated = {rows: [p for row in rows if (p := time.periods[row])] for rows in parts}
                for end in [sign] if sign else [1, -1]:
                    ends = {
                        rows: (max if end > 0 else min)(each)
                        for rows, each in dated.items()
                        if each
                    }
                    yield (
                        {
                            rows: Decimal(p.year * 10_000 + p.month * 100 + p.day)
                            for rows, p in ends.items()
                        },
                        [end],
                    )
            if kind == "time":
                return
        change = self._is_of_change(cue)
        for measure in self._measures_of(cue):
            if (
                not table.is_whole
                and not table.fact("largest", measure.index)
                and table.sql.ordering != (measure.index, sign)
            ):
                yield {}, [sign]
                continue
            amounts = {rows: a for rows in parts if (a := table.amount(measure, rows)) is not None}
            ends = [sign] if sign else [1, -1]
            if kind == "merit" and (_LESS_IS_BETTER.search(measure.title) or measure.change < 0):
                ends = [1, -1]
            if not change:
                yield amounts, ends
                continue
            for each in table.measures:
                if (
                    each.change
                    or each.is_difference
                    or (
                        each is measure
                        and (each.percent_factors or any(a < 0 for a in amounts.values()))
                        and not table.timeline
                    )
                ):
                    own = {rows: a for rows in parts if (a := table.amount(each, rows)) is not None}
                    yield own, [end * change.sign * (each.change or 1) for end in ends]
            for pairs in self._changes_of(parts, measure, scope):
                ends_of_change = [end * change.sign for end in ends]
                yield {rows: p.value - p.base for rows, p in pairs.items()}, ends_of_change
                yield (
                    {rows: (p.value - p.base) / abs(p.base) for rows, p in pairs.items() if p.base},
                    ends_of_change,
                )
        if len(set(map(len, parts))) > 1 and not table.is_aggregated and table.is_whole:
            yield {rows: Decimal(len(rows)) for rows in parts}, [sign]
        elif (
            not table.measures
            and table.sql.tree.args.get("order")
            and any(each.sign == sign for each in self._asked)
        ):
            yield {rows: Decimal(-min(rows) * sign) for rows in parts}, [sign]

    def _parts(self, scope: Rows, column: int | None, cue: Cue) -> list[Rows]:
        table = self._table
        if column is None:
            return [frozenset([row]) for row in scope]
        grains = {
            m.period.grain
            for g in self._reading.groups
            for m in g.members
            if m.period and m.column == column
        }
        time = next((each for each in table.times if each.index == column), None)
        if not (time and grains):
            return list(table.groups(column, scope).values())
        grain = min(grains)
        parts: dict[Any, set[int]] = {}
        for row in scope:
            if period := time.periods[row]:
                parts.setdefault(
                    (period.year, (period.month - 1) // grain) if grain else period, set()
                ).add(row)
        return list(map(frozenset, parts.values()))

    def _changes_of(
        self, parts: list[Rows], measure: Measure, scope: Rows
    ) -> Iterator[dict[Rows, changes.Pair]]:
        table = self._table
        yield {step.rows: step for step in changes.steps(table, measure, scope)}
        own = {rows: changes.steps(table, measure, rows) for rows in parts if len(rows) > 1}
        yield {rows: each[-1]._replace(base=each[0].base) for rows, each in own.items() if each}
        yield {
            rows: p for rows in parts for p in changes.between_columns(table, rows) if p.is_ordered
        }

    def _is_ranked(self, members: list[Rows], ranking: Ranking, sign: int, cue: Cue) -> bool:
        """A member of several rows has the rank of its best one, unless groups are ranked."""
        order = sorted((value * sign for value in ranking.values()), reverse=True)
        own = []
        for member in members:
            values = [
                value * sign
                for rows, value in ranking.items()
                if rows == member or (len(rows) == 1 and rows <= member)
            ]
            if not values:
                return False
            own.append(max(values))
        if cue.kind == "next":
            named = [
                each.rows
                for each in (*self._reading.named, *self._reading.mentions)
                if each in self._reading.named or each.end <= cue.start
            ]
            rest = [
                v * sign
                for rows, v in ranking.items()
                if rows in members
                or not any(
                    rows == each
                    or (
                        len(rows) == 1
                        and rows <= each
                        and len(each) < len(ranking)
                        and not any(m <= each for m in members)
                    )
                    for each in named
                )
            ]
            return own == sorted(rest, reverse=True)[: len(own)]
        if _AMONG_OTHERS.search(self._reading.text, *self._reading.clause(cue.start)):
            return min(own) >= order[len(order) // 2]
        if cue.rank > 1:
            distinct = list(dict.fromkeys(order))
            return all(
                value in (*order[cue.rank - 1 :][: len(own)], *distinct[cue.rank - 1 :][:1])
                for value in own
            )
        return min(own) >= order[min(max(len(own), cue.places), len(order)) - 1]
