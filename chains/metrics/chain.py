"""`/measure`: defined metrics, by dimensions and over time, with no model."""

from collections.abc import AsyncGenerator, Iterable, Mapping
from datetime import date
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.utils import AddableDict

from chains.database import Database, Databases, own_queries
from chains.database.results import ResultColumn
from chains.database.view import View
from chains.errors import InputError
from chains.knowledge.file.format import Knowledge
from chains.knowledge.options import KnowledgeOptions
from chains.knowledge.retrieval.index_cache import IndexCache, OpenDatabase
from chains.metrics import doubts
from chains.metrics.calendar import DAY, Period, around
from chains.metrics.clocks import Clock, days_covered, read_clock
from chains.metrics.compiler import Plan
from chains.metrics.conditions import with_sampled_type
from chains.metrics.parts import Clocks, place_of
from chains.metrics.schemas import Dates, MeasureRequest, MeasureResult
from chains.runtime.base import Chain
from chains.runtime.lanes import tabular


class Measurer(Chain[MeasureRequest, dict[str, Any]]):
    name = "measure"
    request_type = MeasureRequest
    output_type = MeasureResult

    def __init__(self, indexes: IndexCache) -> None:
        self._indexes = indexes

    async def run(
        self, request: MeasureRequest, config: RunnableConfig
    ) -> AsyncGenerator[dict[str, Any], None]:
        names = [each if isinstance(each, str) else each.table for each in request.metrics]
        topic = " ".join([*names, *request.by, *(each.dimension for each in request.where)])
        yield AddableDict(await measure(request, await self._indexes.open(request.database, topic)))


def create_measurer(
    databases: Database | Databases,
    *,
    options: KnowledgeOptions = KnowledgeOptions(),  # noqa: B008
    knowledge: Mapping[str, Knowledge] | None = None,
) -> Measurer:
    """`{"metrics": [...]}` in, `columns` and `rows` out, under the database's guard and limits."""
    return Measurer(IndexCache(databases, options, knowledge))


async def measure(request: MeasureRequest, database: OpenDatabase) -> MeasureResult:
    view = database.view
    plan = await tabular.run(lambda: Plan(request, database))
    for part in plan.parts:
        pairs = zip(request.where, part.narrowed, strict=True)
        part.narrowed = [await with_sampled_type(*each, part.rows, view) for each in pairs]
    clocks = await _clocks(plan, view)
    await _fit_to_data(plan, clocks, view)

    def written() -> tuple[str, list[doubts.Probe], list[doubts.Probe]]:
        sql = plan.query(clocks).sql(view.dialect.sqlglot, pretty=True, comments=False)
        return sql, list(doubts.repeated_keys(plan)), list(doubts.absent_values(plan))

    sql, key_probes, value_probes = await tabular.run(written)
    if faults := await _faults(key_probes, view, if_rows=True):
        raise InputError(faults[0])
    # One row more than the limit shows whether it cuts a tie.
    limit = request.limit
    result = await view.query(f"{sql}\nLIMIT {limit + 1}" if limit else sql, strict_quotes=True)
    rows, timeline = result.rows[: limit or None], plan.timeline
    findings = await _faults(value_probes, view, if_rows=False)
    findings += (*doubts.unlike_periods(plan), *doubts.tie_at_limit(plan, result.rows))
    named = zip(plan.columns, result.columns, strict=True)
    columns = [ResultColumn(name=name, type=column["type"]) for name, column in named]
    if timeline.grain:
        columns[plan.key_count - 1]["type"] = "date"
    output = MeasureResult(
        columns=columns,
        rows=rows,
        truncated=result.truncated,
        warnings=[*database.warnings, *result.warnings, *doubts.partial_periods(plan, rows)],
        assumptions=list(dict.fromkeys(doubts.assumptions(plan))),
        sql=f"{sql}\nLIMIT {limit}" if limit else sql,
    )
    if findings:
        output["warnings"] += findings
        output["findings"] = findings
    if timeline.period:
        output["period"] = _dates(timeline.period, timeline.today)
    if timeline.compared:
        output["compared"] = _dates(timeline.compared, timeline.today)
    return output


async def _clocks(plan: Plan, view: View) -> Clocks:
    clocks: dict[tuple[str, str], Clock] = {}
    for part in plan.parts:
        for field in part.dated_fields:
            assert field.column
            lacks_per = field is part.time and bool(part.source.balance) and part.source.per is None
            if lacks_per or place_of(field) not in clocks:
                clock = await read_clock(view, field.table, field.column, samples=lacks_per)
                clocks[place_of(field)] = clock
                if lacks_per and clock.varies_by_day:
                    raise InputError.of(
                        "metrics.needs_per",
                        "The balance {name} has several times on one day. Say with `per` what each "
                        "row is a balance of, or write `per = []` if there is only one series.",
                        name=part.metric,
                    )
    return clocks


async def _fit_to_data(plan: Plan, clocks: Clocks, view: View) -> None:
    """A comparison needs to know which days have data, and so may a series with no period."""
    timeline = plan.timeline
    times = {place_of(part.time): part.time for part in plan.parts if part.time}
    is_open = bool(timeline.grain) and not timeline.period
    lists_periods = is_open and any(part.lists_periods(timeline) for part in plan.parts)
    if not (timeline.step or lists_periods or (is_open and any(clocks[t].ticks for t in times))):
        return
    days: list[date] = []
    for place, field in times.items():
        assert field.column
        days += await days_covered(view, field.table, field.column, clocks[place])
    if is_open:
        first, last = (
            around(pick(days or [timeline.today]), timeline.grain, timeline.calendar)
            for pick in (min, max)
        )
        covered = Period.between(first.start, last.end)
        if lists_periods:
            timeline.cover(covered)
        else:
            timeline.days_with_data = covered
    if days:
        timeline.fit(min(days), max(days))


async def _faults(probes: Iterable[doubts.Probe], view: View, *, if_rows: bool) -> list[str]:
    faults: list[str] = []
    for query, fault in probes:
        result = await own_queries.run(view, query, 1, view.limits.timeout, heeds_doubts=True)
        if bool(result.rows) == if_rows:
            faults.append(fault)
    return faults


def _dates(period: Period, today: date) -> Dates:
    last = period.end - DAY
    return {"from": period.start.isoformat(), "to": last.isoformat(), "unfinished": today <= last}
