"""The rows that an outer join keeps with no match: counted as one, lost in a sum, or dropped."""

import re
from collections.abc import Iterator

from sqlglot import exp

from chains.database import own_queries
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field, Source
from chains.sql.querying.checks.case import (
    Case,
    Probe,
    Suspicion,
    joined_rows,
    where_parts,
    within,
)
from chains.sql.querying.checks.joins import (
    fields_inside,
    is_counted,
    measured_fields,
    passed_through,
    probe_many_side,
)
from chains.sql.querying.checks.keys import unsettled
from chains.sql.querying.checks.variants import Change, changed_by

_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div)
# What is NULL if its first argument is.
_PASSING = (exp.Paren, exp.Neg, exp.Cast, exp.Round, exp.Abs, exp.Sum, exp.Avg, exp.Min, exp.Max)
_TIME_NAME = re.compile(r"time|date|_(at|on|ts)$|时间|日期")
_WANTS_UNMATCHED = re.compile(
    r"\b(includ\w*|even|also)\b[^.?]{0,40}\b(no|none|not|zero|0|without|never|\w+n't)\b"
    r"|\b(whether or not|if any)\b|(包[括含]|即使|哪怕)[^。？]{0,15}(没|无|未|零|0)"
    r"|(没有|未)[^。？]{0,10}也"
)


def check_counts(case: Case) -> Iterator[Suspicion]:
    """A row with no match that a count, or its like, takes for one match."""
    for block in case.blocks if any(each.optional_sources for each in case.blocks) else ():
        for call in block.find(exp.Count, exp.Sum, exp.Avg):
            if not isinstance(call.this, exp.Distinct):
                yield from _check_count(case, block, call)


def _check_count(case: Case, block: Block, call: exp.Expr) -> Iterator[Suspicion]:
    value = call.this if call.this and not call.this.is_star else exp.convert(1)
    window = call.parent if isinstance(call.parent, exp.Window) else None
    groups = block.definition(window, "partition_by") or () if window else block.groups
    grouped = {field for each in groups if (field := block.field(each))}
    if window and (block.groups or not grouped):
        return
    joined, path, read = block, [], block.fields_in(value)
    while len(joined.sources) == 1 and (inner := passed_through(source := joined.sources[0])):
        path.append(source)
        joined, grouped, read = inner, fields_inside(source, grouped), fields_inside(source, read)
    for side in joined.optional_sources:
        match = _match_of(joined, side)
        if not match or not _takes_unmatched(case, joined, side, call, read, grouped):
            continue
        if (many := _many_side(case, joined, match, grouped)) is None:
            continue
        if any(_knows_of_unmatched(each, side) for each in {block, joined}):
            continue
        if side not in unsettled(joined, [match[1].source]) and _counts(block, side, call):
            continue
        marker, changes = match[0].column(), list[Change]()
        for source in reversed(path):
            last, name = source.branches[0].select.selects[-1], exp.to_identifier("matched_key")
            changes.append((last, [last, marker.as_(name)]))
            marker = source.column(name)
        mended = type(call)(this=exp.case().when(own_queries.is_not(marker, None), value))
        is_divisor = (division := call.find_ancestor(exp.Div)) and any(
            each is call for each in division.expression.walk()
        )
        if is_divisor and call.parent and not isinstance(call.parent, (exp.Window, exp.Filter)):
            mended = exp.Nullif(this=mended, expression=exp.convert(0))
        change = changed_by(case, (call, mended), *changes, is_needed=False, null_is_zero=True)
        yield Suspicion(
            Notice(
                "sql.unmatched_count",
                "Rows of {kept} that have nothing in {other} are counted as having one, not none.",
                kept=match[1].source.title,
                other=side.title,
            ),
            f"{case.show(call)} takes in the outer join's unmatched rows. Count a column of the "
            f"joined table, as in COUNT({case.show(match[0].column())}).",
            (_unmatched_row(joined, match[0]), *many, change),
        )


def _unmatched_row(block: Block, key: Field) -> Probe:
    """To count them costs what the query did. Asked for just one, a planner may loop for long."""
    rows = joined_rows(block, key.column().is_(exp.null()))
    counted = rows.select(own_queries.count()).having(own_queries.count() > 0)
    first = within(block.select, rows.select(exp.convert(1))).query
    return within(block.select, counted)._replace(otherwise=first)


def _match_of(block: Block, side: Source) -> tuple[Field, Field] | None:
    """A column of `side` that is NULL only with no match, and the column that it is matched to."""
    pairs = (pair for one, other in block.equalities for pair in ((one, other), (other, one)))
    return next((pair for pair in pairs if pair[0].source is side is not pair[1].source), None)


def _takes_unmatched(
    case: Case, block: Block, side: Source, call: exp.Expr, read: set[Field], grouped: set[Field]
) -> bool:
    """Whether the call is about the rows of `side`, and has a value where there is none."""
    others = [each for each in block.sources if each is not side]
    is_asked = is_counted(case, side)
    if not is_asked and any(is_counted(case, each) for each in others):
        return False
    if not read:
        return not (call.this and call.this.find(exp.Column)) and not isinstance(call, exp.Avg)
    if {field.source for field in read} == {side}:
        default = _default_of(call.this.unnest())
        is_zero = default is not None and default.is_number and not float(default.to_py())
        return default is not None and not (is_zero and isinstance(call, exp.Sum))
    # A count of what the rows are grouped by can only mean the other side.
    free = unsettled(block, [], grouped)
    is_constant = all(field in grouped or field.source not in free for field in read)
    is_other = all(field.source not in block.optional_sources for field in read)
    return isinstance(call, exp.Count) and is_other and (is_constant or is_asked)


def _default_of(value: exp.Expr) -> exp.Expr | None:
    """The literal that it falls back on."""
    default = value.args.get("default") or value.args.get("false")
    if isinstance(value, exp.Coalesce):
        default = value.expressions[-1]
    return default if isinstance(default, exp.Literal) else None


def _many_side(
    case: Case, block: Block, match: tuple[Field, Field], grouped: set[Field]
) -> tuple[Probe, ...] | None:
    """What proves that the optional side's rows are the ones counted. None if it is a lookup."""
    side, kept = (field.source for field in match)
    names = [table.qualified_name for field in match for table, _ in field.origins()[:1]]
    joins = case.schema.joins.joins_between(*names) if len(names) == 2 else []
    holders = {join.table for join in joins}
    is_child = bool(joins) and holders == {names[0]}
    if is_child and is_counted(case, side):
        return ()
    if side not in unsettled(block, [kept]) or (joins and not is_child):
        return None
    # Each group is one row of the other side, and nobody counts that.
    if grouped and kept not in unsettled(block, [], grouped):
        return ()
    probe = probe_many_side(block, [side])
    return (probe,) if probe else None


def _knows_of_unmatched(block: Block, side: Source) -> bool:
    """Beside a count of the matches, or a test for their absence, joined rows are meant."""
    counts = (each.this for each in block.find(exp.Count) if each.this)
    tested = (each.this for each in block.find(exp.Is))
    fields = (block.field(each) for each in (*counts, *tested))
    matches = {field for pair in block.equalities for field in pair}
    return any(
        field and field.source is side and (field in matches or not _may_be_empty(field))
        for field in fields
    )


def _counts(block: Block, side: Source, beside: exp.Expr) -> bool:
    """Whether another call counts rows of `side`, as in the share of orders with a refund."""
    return any(
        side in block.sources_in(each)
        and (isinstance(each, exp.Count) or not measured_fields(block, each.this))
        for each in block.find(exp.Count, exp.Sum)
        if each is not beside
    )


def _may_be_empty(field: Field) -> bool:
    return any(c.nullable and not t.is_unique([c.name]) for t, c in field.origins())


def check_arithmetic(case: Case) -> Iterator[Suspicion]:
    """A sum or difference that is NULL as a whole, because one part has no match."""
    has_outer_join = any(each.optional_sources for each in case.blocks)
    for block in case.blocks:
        for node in block.find(*_ARITHMETIC):
            for part in (node.this, node.expression):
                if isinstance(select := part.unnest(), exp.Select):
                    yield from _check_subquery(case, block, node, part, case.blocks.of(select))
                elif has_outer_join and not isinstance(part.unnest(), _ARITHMETIC):
                    yield from _check_part(case, block, node, part)


def _check_subquery(
    case: Case, block: Block, node: exp.Expr, part: exp.Expr, inner: Block
) -> Iterator[Suspicion]:
    """`total - (SELECT SUM(amount) ...)` is the outer join in other words."""
    is_sum = isinstance(inner.select.selects[0].unalias(), exp.Sum) and bool(inner.sources)
    if not (is_sum and isinstance(node, (exp.Add, exp.Sub)) and inner.is_correlated(inner.select)):
        return
    if not any(_is_same_kind(inner.sources[0], each) for each in block.sources):
        filled = exp.Coalesce(this=part.copy(), expressions=[exp.convert(0)])
        yield Suspicion(
            _left_blank(inner.sources[0].title),
            f"{case.show(part)} is NULL where no row matches. Put it in COALESCE(..., 0).",
            (changed_by(case, (part, filled)),),
            is_routine=True,
        )


def _left_blank(other: str) -> str:
    return Notice(
        "sql.unmatched_arithmetic",
        "Rows with no value in {other} are left out of the calculation, or come out blank.",
        other=other,
    )


def _check_part(case: Case, block: Block, node: exp.Expr, part: exp.Expr) -> Iterator[Suspicion]:
    if not (sides := _blanked_by(block, block.written_out(part))):
        return
    whole, is_added = node, isinstance(node, (exp.Add, exp.Sub))
    while isinstance(whole.parent, (*_ARITHMETIC, exp.Paren)):
        whole = whole.parent
        is_added |= isinstance(whole, (exp.Add, exp.Sub))
    # A missing factor loses a row only where it is looked up, as a rate of exchange is.
    is_summed = isinstance(whole.parent, (exp.Sum, exp.Avg))
    others = [each for each in block.sources if each not in sides]
    if not is_added and not (is_summed and sides.isdisjoint(unsettled(block, others))):
        return
    terms = whole.walk(prune=lambda each: not isinstance(each, (*_ARITHMETIC, exp.Paren)))
    rest = [
        each
        for each in map(block.written_out, terms)
        if not isinstance(each, (*_ARITHMETIC, exp.Paren))
        and (fields := measured_fields(block, each))
        and sides.isdisjoint(_blanked_by(block, each))
        and not any(_is_same_kind(field.source, side) for field in fields for side in sides)
    ]
    if not rest or _is_timed(case, block, whole) or _is_guarded(block, whole, sides):
        return
    if whole.find_ancestor(exp.Join, exp.Select) is not block.select or whole.find(exp.Window):
        return
    lost = block.written_out(exp.paren(part).is_(exp.null()) & own_queries.is_not(rest[0], None))
    kept = [each for each in where_parts(block) if not any(n is whole for n in each.walk())]
    rows = joined_rows(block, *kept, is_filtered=False).select(lost.as_("lost"))
    if lost.find(exp.AggFunc):
        rows = rows.group_by(*(each.copy() for each in block.partitions))
    neutral = exp.convert(int(not is_added or isinstance(node, exp.Div)))
    filled = exp.Coalesce(this=part.copy(), expressions=[neutral])
    yield Suspicion(
        _left_blank(min(side.title for side in sides)),
        f"{case.show(whole)} is NULL where the outer join has no match. Give {case.show(part)} "
        f"a default, as in {case.show(filled)}, or use an inner join if only matches are meant.",
        (
            within(block.select, own_queries.rows_of(rows.subquery("probe"), exp.column("lost"))),
            changed_by(case, (part, filled), is_needed=False),
        ),
        # Unmatched rows are found at once if there are many, and a lookup often has none.
        is_routine=True,
    )


def _blanked_by(block: Block, value: exp.Expr | Field) -> set[Source]:
    """The sources whose having no match makes it NULL."""
    if isinstance(value, Field):
        inner = (side for each in value.inner() for side in _blanked_by(*each))
        return {value.source} if value.source in block.optional_sources else set(inner)
    if field := block.field(value):
        return _blanked_by(block, field)
    if isinstance(value, _ARITHMETIC):
        return _blanked_by(block, value.this) | _blanked_by(block, value.expression)
    return _blanked_by(block, value.this) if isinstance(value, _PASSING) else set()


def _is_same_kind(one: Source, other: Source) -> bool:
    """A month with no month before it has no change, and that is rightly blank."""
    return one is not other and bool(one.node.name) and one.node.name == other.node.name


def _is_timed(case: Case, block: Block, value: exp.Expr) -> bool:
    """The time until something that has not happened is rightly blank."""
    return any(
        _TIME_NAME.search(field.name)
        or any(
            column.type in ("date", "datetime", "time") or case.schema.seen(t, column).epoch_unit
            for t, column in field.origins()
        )
        for field in measured_fields(block, value)
    )


def _is_guarded(block: Block, value: exp.Expr, sides: set[Source]) -> bool:
    """As by `CASE WHEN r.id IS NULL`, or `COALESCE(total - refund, total)`."""
    holder = value.find_ancestor(exp.Case, exp.Coalesce, exp.AggFunc, exp.Select)
    if isinstance(holder, exp.Coalesce):
        return not isinstance(holder.expressions[-1], exp.Literal)
    choice = holder if isinstance(holder, exp.Case) else value.find_ancestor(exp.If)
    tests = choice.find_all(exp.Predicate) if choice else ()
    return any(sides & block.sources_in(test) for test in tests)


def check_dropped(case: Case) -> Iterator[Suspicion]:
    """A WHERE that drops the unmatched rows. It is mostly meant, so the question must want them."""
    for block in case.blocks if _WANTS_UNMATCHED.search(case.asked) else ():
        for side in block.optional_sources:
            on = side.join.args.get("on") if side.join and side.join.side == "LEFT" else None
            tests = [
                each
                for each in where_parts(block)
                if block.sources_in(each) == {side} and not each.find(exp.Is, exp.Coalesce)
            ]
            if on and tests:
                moved = [(on, exp.and_(on, *tests)), *((each, exp.true()) for each in tests)]
                yield Suspicion(
                    Notice(
                        "sql.unmatched_dropped",
                        "Rows with nothing matching in {other} are left out, though the question "
                        "asks for them too.",
                        other=side.title,
                    ),
                    f"Move {case.show(exp.and_(*tests))} from WHERE to the LEFT JOIN's ON.",
                    (changed_by(case, *moved),),
                )
