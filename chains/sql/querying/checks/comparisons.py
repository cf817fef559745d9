"""A SELECT's comparisons in one form, however they are written."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from chains.sql.querying.checks.blocks import Block

_OPERATORS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Comparison(NamedTuple):
    """`subject` reads a column and `value` reads none. `node` is the whole test as written."""

    subject: exp.Expr
    operator: str
    value: exp.Expr
    node: exp.Expr


def comparisons(block: Block) -> Iterator[Comparison]:
    """BETWEEN gives two, and IN or `CASE column WHEN` one for each value."""
    for node in block.find(exp.Predicate, exp.Case):
        for one, operator, other in _sides(node):
            if one.find(exp.Column) and not other.find(exp.Column):
                yield Comparison(one.unnest(), operator, other.unnest(), node)
            elif other.find(exp.Column) and not one.find(exp.Column) and operator != "LIKE":
                mirrored = _MIRRORED.get(operator, operator)
                yield Comparison(other.unnest(), mirrored, one.unnest(), node)


def _sides(node: exp.Expr) -> list[tuple[exp.Expr, str, exp.Expr]]:
    if isinstance(node, exp.Between):
        return [(node.this, ">=", node.args["low"]), (node.this, "<=", node.args["high"])]
    if isinstance(node, exp.In):
        return [(node.this, "=", each) for each in node.expressions]
    if isinstance(node, exp.Case):
        return [(node.this, "=", each.this) for each in node.args["ifs"] if node.this]
    if isinstance(node, exp.Like) and not isinstance(node.parent, exp.Escape):
        return [(node.this, "LIKE", node.expression)]
    operator = _OPERATORS.get(type(node))
    return [(node.this, operator, node.expression)] if operator else []


def written_text(value: exp.Expr) -> str:
    """The string in `'2025-01-31'`, `DATE '2025-01-31'` or `DATE('2025-01-31')`, or else ""."""
    while isinstance(value, (exp.Cast, exp.Date, exp.TsOrDsToDate)) and not (
        value.expressions or value.args.get("zone")
    ):
        value = value.this
    return value.name if isinstance(value, exp.Literal) and value.is_string else ""


def is_negated(test: exp.Expr) -> bool:
    parent = test.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return isinstance(parent, exp.Not) or bool(test.args.get("negate"))
