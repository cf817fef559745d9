"""A share, rank or running figure that is worked out after the filter has left out the rest."""

import re
from collections.abc import Iterator

from sqlglot import exp

from chains.database import own_queries
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field
from chains.sql.querying.checks.case import (
    Case,
    Comparison,
    Probe,
    Suspicion,
    comparisons,
    grouped_rows,
    is_negated,
    joined_rows,
    where_parts,
    within,
    written_text,
)
from chains.sql.querying.checks.keys import unsettled
from chains.sql.querying.checks.orderings import RANKS
from chains.sql.querying.checks.syntax import conjuncts
from chains.text.characters import plain
from chains.text.periods import periods_in

_COMPARING = (*RANKS, exp.Lag, exp.Lead, exp.Sum, exp.Avg, exp.Count)
_OF_THE_WHOLE = re.compile(
    r"\bof (the |our |all )?(total|overall|all|whole|company)\b|\boverall\b|占[总全整]"
)
_OF_THEMSELVES = re.compile(r"\b(among|between|within|their|combined)\b|之间|[两二三]者|其中")
_FROM_THE_START = re.compile(r"\b(balance|all.time|lifetime)\b|余额|结[余存]|历史累计")
_PERIOD_ON_PERIOD = re.compile(
    r"\b(\w+)[ -](on|over)[ -]\1\b|\b(mom|yoy|previous|prior|each|every|daily|weekly|monthly)\b"
    r"|[环同]比|[每各逐]个?[天日周月季年]"
)
_NARROWING = ("limit", "offset", "qualify", "distinct")
_ASKS_FOR_A_RANK = re.compile(r"\b(rank\w*|position|place|stand\w*)\b|排[名第行]|名次|第几")
_ADVICE = (
    "WHERE and HAVING run before window functions. Compute {window} over all rows in a subquery, "
    "and pick the rows asked about, such as by {test}, outside it."
)


def check(case: Case) -> Iterator[Suspicion]:
    for block in case.blocks:
        for window in block.find(exp.Window):
            call = window.this.this if isinstance(window.this, exp.Filter) else window.this
            if isinstance(call, _COMPARING) and _compares_rows(case, window, call):
                yield from _check_window(case, block, window, call)


def _compares_rows(case: Case, window: exp.Window, call: exp.Expr) -> bool:
    """Row numbers and plain counts mostly serve to pick or page rows."""
    if isinstance(call, exp.RowNumber):
        return bool(_ASKS_FOR_A_RANK.search(case.asked))
    return not isinstance(call, exp.Count) or window.find_ancestor(exp.Div) is not None


def _check_window(
    case: Case, block: Block, window: exp.Window, call: exp.Expr
) -> Iterator[Suspicion]:
    parts = [block.written_out(each) for each in block.definition(window, "partition_by") or ()]
    order = block.definition(window, "order")
    apart = _stored_columns(block, parts)
    along = _stored_columns(block, [block.written_out(order)] if order else [])
    # The result may show how many rows the window had.
    is_shown = case.result and block.select is case.query.tree and not parts
    shown = len(case.result.rows) if case.result and is_shown else None
    is_lone = shown == 1 and not any(map(block.select.args.get, _NARROWING))
    for inner, test in _filters(block):
        if case.filters and case.filters.is_in_a_filter(test.node):
            continue
        columns = _stored_columns(inner, [inner.written_out(test.subject)])
        picks = test.operator in ("=", "LIKE") and _picks_rows(case, inner, test.subject)
        if columns <= apart or not (picks or columns & along):
            continue
        outside = _left_out_by(inner, test.node, exp.paren(test.node).not_())
        # With several rows left, only the question can say that the others are wanted.
        if columns & along and _needs_earlier_rows(case, call, test):
            probes = [_left_out_by(inner, test.node, test.subject < test.value)]
        elif is_lone or (picks and _are_parts_of_a_whole(case, window, test.node)):
            probes = [outside]
        elif shown is None or shown == 1:
            probes = [*_alone(block, parts), outside]
        else:
            continue
        yield Suspicion(
            Notice(
                "sql.window_after_filter",
                "A share, rank, change or running total is worked out from only the rows that "
                "were asked about, without the others that it depends on.",
            ),
            _ADVICE.format(window=case.show(window), test=case.show(test.node)),
            tuple(probes),
            is_routine=not is_lone,
        )


def _needs_earlier_rows(case: Case, call: exp.Expr, test: Comparison) -> bool:
    """A balance needs all that came before, and the first period's change the one before it."""
    if test.operator not in (">", ">=", "="):
        return False
    if isinstance(call, exp.Sum):
        return bool(_FROM_THE_START.search(case.asked))
    periods = periods_in(case.questions[0], case.today) if case.questions else []
    if not (isinstance(call, exp.Lag) and periods and _PERIOD_ON_PERIOD.search(case.asked)):
        return False
    bound = written_text(test.value) or test.value.name
    return bool(bound) and str(min(periods).start).startswith(bound[:10])


def _filters(block: Block) -> Iterator[tuple[Block, Comparison]]:
    """The comparisons with a value that rows pass before they reach the block's windows."""
    block.spend()
    having = block.select.args.get("having")
    parts = where_parts(block) if block.optional_sources else block.conditions
    required = set(map(id, [*parts, *(conjuncts(having.this) if having else ())]))
    looked_up = (
        Comparison(each.left, "=", each.right, each)
        for each in parts
        if isinstance(each, exp.EQ)
        and isinstance(each.right, exp.Subquery)
        and block.field(each.left)
    )
    for test in (*comparisons(block), *looked_up):
        is_of_rows = not block.written_out(test.subject).find(exp.AggFunc)
        if id(test.node) in required and is_of_rows and not is_negated(test.node):
            required.remove(id(test.node))
            yield block, test
    for source in block.sources:
        if len(source.branches) == 1:
            yield from _filters(source.branches[0])


def _stored_columns(block: Block, values: list[exp.Expr]) -> set[Field]:
    """The columns of tables that they are made of, through subqueries."""
    found: set[Field] = set()
    columns = (column for value in values for column in value.find_all(exp.Column))
    for field in filter(None, map(block.field, columns)):
        found |= set() if field.source.branches else {field}
        for inner, value in field.inner():
            found |= _stored_columns(inner, [value.column() if isinstance(value, Field) else value])
    return found


def _picks_rows(case: Case, block: Block, test: exp.Expr) -> bool:
    """Whether it chooses among the rows of the result, and not the population behind them."""
    fields = block.fields_in(block.written_out(test))
    if block.groups:
        grouped = {field for each in block.groups for field in block.fields_in(each)}
        free = unsettled(block, [], filter(None, map(block.field, block.groups)))
        return bool(fields) and all(f in grouped or f.source not in free for f in fields)
    # The orders of one customer are a population, even if there is only one.
    return bool(block.aggregates) or not any(
        column.name in join.key.columns
        for field in fields
        for table, column in field.origins()
        for join in case.schema.joins.held_by(table.qualified_name)
    )


def _are_parts_of_a_whole(case: Case, window: exp.Window, test: exp.Expr) -> bool:
    """As in "what share of the total do East and West have?"."""
    is_named = isinstance(test, exp.In) and all(
        plain(each.name) in case.asked for each in test.expressions
    )
    is_of_whole = _OF_THE_WHOLE.search(case.asked) and not _OF_THEMSELVES.search(case.asked)
    return bool(is_named and is_of_whole and not window.args.get("partition_by"))


def _alone(block: Block, parts: list[exp.Expr]) -> tuple[Probe, ...]:
    """That the window has rows, but never two together."""
    beside = exp.Window(this=own_queries.count(), partition_by=[each.copy() for each in parts])
    counts = [own_queries.count().as_("size")] if block.aggregates else []
    rows = grouped_rows(block, joined_rows(block).select(beside.as_("together"), *counts))
    some = own_queries.rows_of(rows.subquery("probe"))
    two = within(block.select, some.where(exp.column("together") > 1))
    return two._replace(must_find=False), within(block.select, some)


def _left_out_by(block: Block, test: exp.Expr, failed: exp.Expr) -> Probe:
    """Finds a row that only this test leaves out."""
    kept = [each for each in where_parts(block) if each is not test]
    rows = joined_rows(block, *kept, failed, is_filtered=False)
    for join in rows.args.get("joins") or ():
        for each in conjuncts(join.args["on"]) if join.args.get("on") else ():
            if each == test:
                each.replace(exp.true())
    return within(block.select, rows.select(exp.convert(1)))
