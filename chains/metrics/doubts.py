"""What must hold in the data for a result to be right, and what its reader should know."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from sqlglot import exp

from chains.database import own_queries
from chains.knowledge.literals import one_line
from chains.metrics.calendar import DAY, around
from chains.metrics.compiler import Plan
from chains.metrics.conditions import is_dated, literal
from chains.metrics.names import identifier
from chains.metrics.routes import key_name
from chains.metrics.rows import Rows, grouped
from chains.notices import Notice
from chains.text.inert_markdown import inert

_VALUES_CHECKED = 20


class Probe(NamedTuple):
    query: exp.Select
    fault: Notice


def repeated_keys(plan: Plan) -> Iterator[Probe]:
    """Each gives a row if a join would multiply. Only a declared key is taken on trust."""
    keys = {route[-1].key for part in plan.parts for route in part.rows.routes}
    for name, columns in sorted({(key.target_table, key.target_columns) for key in keys}):
        if (table := plan.schema.tables[name]).is_unique(columns):
            continue
        rows = Rows(table, plan.schema)
        key = [exp.column(identifier(each, plan.schema.dialect), rows.alias) for each in columns]
        query = rows.select(exp.Literal.number(1))
        if any(name in part.rows.set_aside for part in plan.parts):
            # A definition set the standing filter aside, so the join meets other rows too.
            query.set("where", None)
        query = query.where(*(own_queries.is_not(each, None) for each in key)).group_by(*key)
        yield Probe(
            query.having(own_queries.count() > 1),
            Notice(
                "metrics.key_repeats",
                "{table} has several rows for one {columns}, so a join to it would count rows "
                "twice. Give it a `filter` that keeps one, or state the whole key in `joins`.",
                table=name,
                columns=columns,
            ),
        )


def absent_values(plan: Plan) -> Iterator[Probe]:
    """Each gives no row if a value is not stored. A misspelt one would pass for a true zero."""
    part = plan.parts[0]
    values = (
        (field, value)
        for where, field in zip(plan.request.where, part.narrowed, strict=True)
        if where.is_membership and not is_dated(field)
        for value in where.values
        if value is not None and not isinstance(value, bool)
    )
    for field, value in islice(values, _VALUES_CHECKED):
        test = grouped(field.sql.copy()).eq(literal(value, field))
        yield Probe(
            own_queries.rows_of(part.rows.named(field.table, field.alias), test),
            Notice(
                "metrics.absent_value",
                "No row has {name} {value!r}. Check how it is spelt.",
                name=inert(field.name),
                value=inert(one_line(str(value), 80)),
            ),
        )


def unlike_periods(plan: Plan) -> Iterator[Notice]:
    timeline = plan.timeline
    period, compared = timeline.period, timeline.compared
    if not (period and compared):
        return
    days, other_days = (period.end - period.start).days, (compared.end - compared.start).days
    if compared is timeline.named and compared.step != period.step and days != other_days:
        yield Notice(
            "metrics.unlike_periods",
            "The periods differ in length: {days} days are compared with {other_days}.",
            days=days,
            other_days=other_days,
        )
    if timeline.data_end and timeline.data_end < period.start:
        yield Notice(
            "metrics.no_data_yet",
            "The data end on {day}, before the period begins.",
            day=timeline.data_end.isoformat(),
        )
    if timeline.data_start:
        yield Notice(
            "metrics.data_begins",
            "The data begin on {day}, so they do not cover the period that is compared with.",
            day=timeline.data_start.isoformat(),
        )


def tie_at_limit(plan: Plan, rows: Sequence[Sequence[Any]]) -> Iterator[Notice]:
    """`rows` has one more than the limit, if there are more."""
    limit, places = plan.request.limit, [place for place, _ in plan.order]
    is_ranked = 0 < limit < len(rows) and any(place >= plan.key_count for place in places)
    if is_ranked and all(rows[limit - 1][place] == rows[limit][place] for place in places):
        yield Notice("metrics.tie", "The last row ties with others that the limit leaves out.")


def partial_periods(plan: Plan, rows: Sequence[Sequence[Any]]) -> Iterator[Notice]:
    timeline = plan.timeline
    period, today = timeline.period, timeline.today
    if period and timeline.data_end and period.start <= timeline.data_end:
        yield Notice(
            "metrics.data_ends",
            "The data end on {day}, so the period is cut there, and the earlier one to match.",
            day=timeline.data_end.isoformat(),
        )
    if not timeline.grain:
        if timeline.is_unfinished:
            yield Notice("metrics.unfinished", "The period is not over yet.")
        return
    shown = {row[plan.key_count - 1] for row in rows}
    edges = [period.start, period.end - DAY] if period else []
    for each in dict.fromkeys(
        around(d, timeline.grain, timeline.calendar) for d in (*edges, today)
    ):
        is_cut = period and not period.start <= each.start < each.end <= period.end
        if (day := each.start.isoformat()) in shown and (is_cut or each.start <= today < each.end):
            yield Notice("metrics.partial", "The period from {day} is not a whole one.", day=day)


def assumptions(plan: Plan) -> Iterator[Notice]:
    def told(parts: Mapping[str, Sequence[exp.Expr]]) -> Iterator[tuple[str, str]]:
        for table, tests in parts.items():
            for text in (own_queries.write(test, plan.schema.dialect) for test in tests):
                yield inert(table), inert(one_line(text, 200))

    for part in plan.parts:
        for table, condition in told(part.rows.standing):
            yield Notice(
                "metrics.standing_filter",
                "Only the rows of {table} where {condition} count.",
                table=table,
                condition=condition,
            )
        for table, condition in told(part.rows.set_aside):
            yield Notice(
                "metrics.set_aside",
                "{name} chooses its own rows of {table}, in place of those where {condition}.",
                name=inert(part.metric),
                table=table,
                condition=condition,
            )
        for *_, join in part.rows.routes:
            if join.basis not in ("declared", "stated"):
                yield Notice(
                    "metrics.guessed_join",
                    "{column} is taken to refer to {table}.",
                    column=inert(key_name(join)),
                    table=inert(join.key.target_table),
                )
