"""The row of an extreme, taken with no ORDER BY: `name, MAX(price)` or `ARG_MAX(name, price)`."""

from collections.abc import Iterator

from sqlglot import exp

from chains.database import own_queries
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field
from chains.sql.querying.checks.case import Case, Probe, Suspicion, joined_rows, within
from chains.sql.querying.checks.keys import unsettled
from chains.sql.querying.checks.orderings import ordered
from chains.sql.querying.checks.rankings import TIE, TIE_ADVICE


def check(case: Case) -> Iterator[Suspicion]:
    for block in case.blocks:
        if len(block.aggregates) != 1 or isinstance(block.aggregates[0].parent, exp.Filter):
            continue
        [call] = block.aggregates
        if isinstance(call, (exp.ArgMax, exp.ArgMin)) and not call.args.get("count"):
            yield from _tie(case, block, call, call.expression, [call.this])
        elif isinstance(call, (exp.Max, exp.Min)) and not call.expressions:
            if not (shown := _ungrouped(block)):
                continue
            if case.schema.dialect.takes_ungrouped_from_extreme_row:
                yield from _tie(case, block, call, call.this, shown)
                continue
            yield Suspicion(
                Notice(
                    "sql.from_any_row",
                    "The {column} shown may be of another row than the value beside it.",
                    column=shown[0].name,
                ),
                f"{shown[0].name} is not grouped by. Keep the rows that equal {case.show(call)}.",
                (_differing(block, exp.convert(1), shown),),
                is_routine=True,
            )


def _ungrouped(block: Block) -> list[exp.Expr]:
    """The selected columns that may differ within a group."""
    grouped = {field for each in block.groups if (field := block.field(each))}
    free = unsettled(block, [], grouped)
    fields = (value for _, value in block.outputs if isinstance(value, Field))
    return [each.column() for each in fields if each not in grouped and each.source in free]


def _tie(
    case: Case, block: Block, call: exp.Expr, key: exp.Expr, shown: list[exp.Expr]
) -> Iterator[Suspicion]:
    # The group with the tie may then not be in the result.
    if block.groups and any(map(block.select.args.get, ("having", "limit"))):
        return
    first = ordered(key, descending=isinstance(call, (exp.Max, exp.ArgMax)))
    groups = [each.copy() for each in block.groups]
    place = exp.Window(this=exp.Rank(), partition_by=groups, order=exp.Order(expressions=[first]))
    probe = _differing(block, place, shown, own_queries.is_not(key, None))
    yield Suspicion(TIE, TIE_ADVICE.format(key=case.show(key)), (probe,), is_routine=True)


def _differing(block: Block, place: exp.Expr, shown: list[exp.Expr], *tests: exp.Expr) -> Probe:
    """Finds a group whose rows in first `place` differ in what is shown."""
    values = {f"k{n}": each for n, each in enumerate([*block.groups, *shown])}
    rows = joined_rows(block, *tests).distinct()
    rows = rows.select(place.as_("place"), *(each.as_(name) for name, each in values.items()))
    first = own_queries.rows_of(rows.subquery("probe"), exp.column("place").eq(1))
    first = first.group_by("place", *list(values)[: len(block.groups)])
    return within(block.select, first.having(own_queries.count() > 1))
