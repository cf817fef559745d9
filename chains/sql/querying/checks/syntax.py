"""What a query's tree says by its shape alone, with no schema."""

from collections.abc import Iterable

from sqlglot import exp


def branches_of(query: exp.Expr) -> list[exp.Select]:
    """The SELECTs whose rows a query may return."""
    query = query.unnest()
    if isinstance(query, exp.Union):
        return [*branches_of(query.this), *branches_of(query.expression)]
    if isinstance(query, exp.SetOperation):
        return branches_of(query.this)
    return [query] if isinstance(query, exp.Select) else []


def ctes_before(node: exp.Expr) -> Iterable[exp.CTE]:
    """Those that `node` can read, the nearest first. A recursive one does not see itself."""
    child: exp.Expr | None = None
    holder: exp.Expr | None = node
    while holder:
        if isinstance(holder, exp.With) and child:
            yield from reversed(holder.expressions[: child.index])
        elif (clause := holder.args.get("with_")) and clause is not child:
            yield from reversed(clause.expressions)
        child, holder = holder, holder.parent


def conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        return [part for each in condition.flatten() for part in conjuncts(each)]
    return [condition]


def is_windowed(call: exp.Expr) -> bool:
    whole = call.parent if isinstance(call.parent, exp.Filter) else call
    return isinstance(whole.parent, exp.Window) and whole.arg_key == "this"
