"""A LIMIT, OFFSET or FETCH that the question does not ask for, and that leaves rows out."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from chains.database import own_queries
from chains.database.results import QueryResult
from chains.notices import Notice
from chains.sql.querying.checks.asked_rows import Wish, wish_for
from chains.sql.querying.checks.case import (
    Case,
    Reading,
    Suspicion,
    within,
)
from chains.sql.querying.checks.orderings import orderings
from chains.sql.querying.checks.syntax import branches_of

_ALIKE_ROWS = 100


class Cut(NamedTuple):
    """`kept` is None where rows are only skipped."""

    kept: int | None
    skipped: int
    keeps_ties: bool


def cut_of(query: exp.Expr) -> Cut | None:
    """None unless it is cut at numbers that are written out."""
    limit, offset = query.args.get("limit"), query.args.get("offset")
    options = limit.args.get("limit_options") if limit else None
    if (options and options.args.get("percent")) or (offset and not offset.expression.is_int):
        return None
    count = limit and (limit.expression or limit.args.get("count") or exp.convert(1))
    kept = int(count.name) if isinstance(count, exp.Literal) and count.is_int else None
    skipped = int(offset.expression.name) if offset else 0
    keeps_ties = bool(options and options.args.get("with_ties"))
    return Cut(kept, skipped, keeps_ties) if kept or skipped else None


def wish(case: Case, query: exp.Expr, cut: Cut) -> Wish:
    """Whoever sends a query with no question means its cut."""
    order = query.args.get("order")
    is_ordered = bool(order and not order.find(exp.Rand))
    # Within a query, one row is a lookup, such as of the latest rate.
    if not case.questions or (cut.kept == 1 and query.parent_select):
        return "best" if is_ordered else "any"
    values = {test.value.name for _, test in case.comparisons if test.value.name.isdecimal()}
    compared = [int(each[:12]) for each in values]
    return wish_for(case.questions, cut.kept, cut.skipped, is_ordered=is_ordered, compared=compared)


def check(case: Case) -> Iterator[Suspicion]:
    for query in case.query.tree.find_all(exp.Query):
        if not (cut := cut_of(query)) or cut.keeps_ties:
            continue
        if wish(case, query, cut) and not _may_be_a_habit(case, query, cut):
            continue
        blocks = [case.blocks.of(each) for each in branches_of(query)]
        if isinstance(query.parent, exp.Exists) or any(b.is_correlated(b.select) for b in blocks):
            continue
        if _bounds_a_recursion(query):
            continue
        result = case.result if query is case.query.tree else None
        is_short = result and not result.truncated and len(result.rows) < (cut.kept or 0)
        if cut.skipped or not is_short:
            yield _suspicion(case, query, cut)


def _may_be_a_habit(case: Case, query: exp.Query, cut: Cut) -> bool:
    """A caller's model sends no question, and caps a list that it then reports as whole."""
    if case.questions or not case.by_model or cut.kept == 1:
        return False
    return not any(o.query is query and o.kinds[:1] == ["measure"] for o in orderings(case))


def _bounds_a_recursion(query: exp.Expr) -> bool:
    name = query.parent.alias if isinstance(query.parent, exp.CTE) else None
    return any(table.name == name for table in query.find_all(exp.Table))


def _differ(result: QueryResult) -> bool:
    return len(result.rows) == _ALIKE_ROWS or any(row != result.rows[0] for row in result.rows)


def _suspicion(case: Case, query: exp.Query, cut: Cut) -> Suspicion:
    def counted(result: QueryResult) -> bool | str:
        total = int(result.rows[0][0])
        kept = min(max(total - cut.skipped, 0), cut.kept or total)
        return kept < total and Notice(
            "sql.limited_to",
            "The query takes only {kept:,} of {total:,} rows.",
            kept=kept,
            total=total,
        )

    rows = _uncut(query).subquery("probe")
    # One row past the cut proves it, where a count of them all may take too long.
    beyond = own_queries.rows_of(rows.copy())
    more = within(query, beyond if cut.skipped else beyond.offset(cut.kept or 0))
    count = within(query, exp.select(own_queries.count()).from_(rows)).query
    probes = [Reading((count,), 1, counted, is_needed=False)]
    if cut.kept == 1 and query is case.query.tree:
        # One of several rows that all say the same leaves nothing out.
        listed = query.limit(_ALIKE_ROWS)
        probes.insert(0, Reading((listed,), _ALIKE_ROWS, _differ, is_needed=False))
    clauses = " ".join(case.write(c) for c in map(query.args.get, ("limit", "offset")) if c)
    return Suspicion(
        Notice("sql.limited", "The query takes only some of the rows."),
        f"Remove {' '.join(clauses.split())}. A long result is cut for you, and the user is told.",
        (more, *probes),
    )


def _uncut(query: exp.Query) -> exp.Query:
    """As many rows as it has before its cut. MySQL wants a subquery's columns named apart."""
    whole = query.copy()
    for clause in ("order", "limit", "offset"):
        whole.set(clause, None)
    first = branches_of(whole)[0]
    stars_matter = first is not whole or any(map(whole.args.get, ("distinct", "group", "qualify")))
    names: set[str] = set()
    for place, each in enumerate(list(first.selects)):
        if each.is_star and not stars_matter:
            each.replace(exp.convert(1).as_(f"column_{place}"))
        elif not each.is_star and each.alias_or_name.lower() in names:
            each.replace(each.unalias().as_(f"column_{place}"))
        names.add(each.alias_or_name.lower())
    return whole
