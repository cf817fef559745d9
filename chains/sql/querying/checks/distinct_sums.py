"""SUM(DISTINCT x) and AVG(DISTINCT x), which take equal values of different rows as one."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from chains.database import own_queries
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field, Source
from chains.sql.querying.checks.case import Case, Suspicion, joined_rows, repeated
from chains.sql.querying.checks.joins import measured_fields
from chains.sql.querying.checks.keys import keys_of
from chains.text.words import terms

_ASKS_FOR_DISTINCT = re.compile(r"\b(?:distinct|unique|different) ((?:\w+ ?){1,2})|去重|不重复")
_ADVICE = (
    "DISTINCT in or under {call} drops equal values, not repeated rows. Remove it, and if a "
    "join repeats rows, filter with EXISTS or aggregate the many side in a subquery first."
)


def check(case: Case) -> Iterator[Suspicion]:
    for block in case.blocks:
        for call in block.find(exp.Sum, exp.Avg):
            if isinstance(call.this, exp.Distinct):
                yield from _check_call(case, block, call, call.this.expressions[0])
            elif len(block.sources) == 1 and (field := block.field(call.this)):
                yield from _check_subquery(case, block, call, field)


def _check_subquery(case: Case, block: Block, call: exp.Expr, field: Field) -> Iterator[Suspicion]:
    """The same fault in two steps: `SUM(total) FROM (SELECT DISTINCT total ...)`."""
    for inner, value in field.inner() if len(field.source.branches) == 1 else ():
        distinct = inner.select.args.get("distinct")
        if not distinct or distinct.args.get("on") or inner.groups or inner.aggregates:
            continue
        others = [Field(field.source, name) for name in field.source.names if name != field.name]
        if isinstance(value, Field) and set(others) <= set(map(block.field, block.groups)):
            kept = [each for other in others for _, each in other.inner()]
            groups = [each.column() if isinstance(each, Field) else each for each in kept]
            yield from _check_call(case, inner, call, value.column(), groups)


def _check_call(
    case: Case, block: Block, call: exp.Expr, value: exp.Expr, groups: Sequence[exp.Expr] = ()
) -> Iterator[Suspicion]:
    fields = measured_fields(block, value)
    names = {"value", *(term for field in fields for term in terms(field.name))}
    asked = _ASKS_FOR_DISTINCT.findall(case.asked)
    # Of joined rows, 去重 asks that none be repeated, and not that equal values be dropped.
    is_alone = len(block.sources) == 1
    if not fields or any(names.intersection(terms(each)) if each else is_alone for each in asked):
        return
    if (field := block.field(value)) and any(key <= {field.name} for key in keys_of(field.source)):
        return
    tests = [own_queries.is_not(value, None)]
    tests += [exp.paren(value).neq(0)] if isinstance(call, exp.Sum) else []
    tests += [call.parent.expression.this] if isinstance(call.parent, exp.Filter) else []
    rows = joined_rows(block, *tests)
    if len(block.sources) > 1:
        # A row that the join repeats is rightly taken once.
        measured = [each for each in block.sources if any(f.source is each for f in fields)]
        identity = [column for source in measured for column in _identity(source)]
        rows = rows.distinct().select(*(each.as_(f"row_{n}") for n, each in enumerate(identity)))
    yield Suspicion(
        Notice(
            "sql.distinct_sum",
            "Different rows that happen to have the same {column} are counted only once.",
            column=min(field.name for field in fields),
        ),
        _ADVICE.format(call=case.show(call)),
        (repeated(block, [value, *groups, *block.partitions], rows),),
    )


def _identity(source: Source) -> list[exp.Column]:
    """A key, or else all the columns that can be compared."""
    names = sorted(next(filter(None, keys_of(source)), source.names))
    fields = (Field(source, name) for name in names)
    return [f.column() for f in fields if all(c.type != "json" for _, c in f.origins())]
