"""One aggregate query: the metrics that share a table, its filters and their days."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from chains.database import own_queries
from chains.errors import InputError
from chains.knowledge.known_schema import KnownSchema
from chains.metrics.clocks import Clock, date_literal
from chains.metrics.conditions import condition, needs_clock
from chains.metrics.definitions import Aggregate, Definitions
from chains.metrics.names import Namespace, identifier
from chains.metrics.rows import Field, find_column
from chains.metrics.schemas import MeasureRequest
from chains.metrics.timeline import Range, Timeline

Clocks = Mapping[tuple[str, str], Clock]


def place_of(field: Field) -> tuple[str, str]:
    return field.table.qualified_name, field.sql.name


class Part:
    """It is aggregated at its own table's grain, before it meets any other."""

    def __init__(
        self,
        first: Aggregate,
        request: MeasureRequest,
        definitions: Definitions,
        schema: KnownSchema,
        *,
        needs_time: bool,
        is_before: bool,
    ) -> None:
        self.metric, self.source, self.is_before = first.metric, first.source, is_before
        self._dialect, self._where, source = schema.dialect, request.where, first.source
        self.rows = rows = definitions.rows(source.table)
        self.keys = [definitions.dimension(each, rows) for each in request.by]
        self.narrowed = [definitions.dimension(each.dimension, rows) for each in request.where]
        self._filters = list(map(rows.condition, source.filters))
        self._per = [rows.column(each).sql for each in source.per or ()]
        self.time: Field | None = None
        if needs_time or source.balance or source.window not in ("", "all"):
            if not source.time:
                raise InputError.of(
                    "metrics.no_time",
                    "{name} has no `time`, so it cannot be given for a period.",
                    name=first.metric,
                )
            self.time = rows.column(source.time)
        # Each aggregate, by the name of its column.
        self.calls: dict[exp.Identifier, exp.Expr] = {}

    @property
    def dated_fields(self) -> list[Field]:
        return [*filter(None, [self.time]), *filter(needs_clock, self.narrowed)]

    def lists_periods(self, timeline: Timeline) -> bool:
        """Whether a row may count for a period other than its own."""
        return bool(timeline.grain and (self.is_before or self.source.window))

    def query(
        self,
        names: Sequence[exp.Identifier],
        timeline: Timeline,
        clocks: Clocks,
        listed: exp.Identifier | None,
    ) -> exp.Select:
        """`names` are those of its keys, and `listed` that of its `periods`, if it has any."""
        keys = [each.sql.copy() for each in self.keys]
        asked = [
            condition(where, field, clocks[place_of(field)] if needs_clock(field) else None)
            for where, field in zip(self._where, self.narrowed, strict=True)
        ]
        query = self.rows.select(filters=[each.copy() for each in self._filters])
        period = self._add_time(query, timeline, clocks, listed)
        keys += period
        if self.source.balance:
            query, keys, asked = self._at_balance_time(query, period, keys, asked)
        values = [*zip(names, keys, strict=True), *self.calls.items()]
        query.set("expressions", [exp.Alias(this=v.copy(), alias=n.copy()) for n, v in values])
        query.where(*asked, copy=False)
        places = map(exp.Literal.number, range(1, len(keys) + 1))
        return query.group_by(*places, copy=False) if keys else query

    def periods(self, timeline: Timeline, clocks: Clocks) -> exp.Query:
        assert self.time
        clock = clocks[place_of(self.time)]
        lines = [
            exp.select(
                date_literal(each.label, self._dialect).as_("period_label"),
                clock.start_of(each.start, is_typed=True).as_("period_from"),
                clock.start_of(each.end, is_typed=True).as_("period_until"),
            )
            for each in self._ranges(timeline)
        ]
        return own_queries.union_all(*lines)

    def _ranges(self, timeline: Timeline) -> list[Range]:
        return timeline.ranges(self.source.window, is_before=self.is_before)

    def _add_time(
        self, query: exp.Select, timeline: Timeline, clocks: Clocks, listed: exp.Identifier | None
    ) -> list[exp.Expr]:
        """Narrows the query to its days. Gives the period of a row, if there is a grain."""
        if not self.time:
            return []
        time, clock = self.time.sql, clocks[place_of(self.time)]
        if timeline.grain and not listed:
            if timeline.period:
                query.where(clock.within(time, *timeline.period[:2]), copy=False)
            days = timeline.period or timeline.days_with_data
            return [clock.truncated(time, timeline.grain, timeline.calendar, days)]
        if ranges := self._ranges(timeline):
            start, end = min(each.start for each in ranges), max(each.end for each in ranges)
            query.where(clock.within(time, start, end), copy=False)
        if not listed:
            return []
        label, first, until = (
            exp.column(f"period_{each}", listed.copy()) for each in ("label", "from", "until")
        )
        on = exp.and_(time.copy() >= first, time.copy() < until)
        query.join(exp.Table(this=listed.copy()), on=on, copy=False)
        return [label]

    def _at_balance_time(
        self,
        query: exp.Select,
        period: Sequence[exp.Expr],
        keys: Sequence[exp.Expr],
        asked: Sequence[exp.Expr],
    ) -> tuple[exp.Select, list[exp.Expr], list[exp.Expr]]:
        """The last rows are picked before `by` and `where`, so the parts add up to the whole."""
        assert self.time
        table, alias, time = self.rows.table, self.rows.alias, self.time.sql
        named = (node.name for call in self.calls.values() for node in call.find_all(exp.Column))
        own = dict.fromkeys(c.name for name in named if (c := find_column(name, table)))
        names = Namespace(self._dialect, own)
        query.select(*(exp.column(identifier(n, self._dialect), alias) for n in own), copy=False)

        def passed_on(value: exp.Expr, wanted: str) -> exp.Column:
            query.select(
                exp.Alias(this=value.copy(), alias=(name := names.new(wanted))), copy=False
            )
            return exp.column(name.copy(), alias.copy())

        first = own_queries.descending(time.copy(), self._dialect)
        if self.source.balance == "first":
            first = exp.Ordered(this=time.copy(), nulls_first=not first.args["nulls_first"])
        rank = exp.Window(
            this=exp.Anonymous(this="RANK"),
            partition_by=[each.copy() for each in (*period, *self._per)],
            order=exp.Order(expressions=[first]),
            over="OVER",
        )
        tests: list[exp.Expr] = [passed_on(rank, "recency").eq(1)]
        tests += (passed_on(exp.paren(each), "is_asked") for each in asked)
        outer_keys: list[exp.Expr] = [passed_on(each, "group_key") for each in keys]
        query.where(own_queries.is_not(time, None), copy=False)
        return exp.Select().from_(query.subquery(alias, copy=False), copy=False), outer_keys, tests
