"""One whole number divided by another, on an engine that drops the fraction."""

from collections.abc import Iterator

from sqlglot import exp

from chains.database import own_queries
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field
from chains.sql.querying.checks.case import Case, Suspicion, joined_rows, within

_WHOLE = (exp.Count, exp.Length, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Predicate)
_OF_BOTH = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)
_OF_FIRST = (
    *(exp.Paren, exp.Neg, exp.Abs, exp.Min, exp.Max, exp.Nullif),
    *(exp.Window, exp.Filter, exp.Lag, exp.Lead),
)
# What a fraction would pass through. Any other function, such as FLOOR or a date's, wants none.
_KEEPING = (
    *(exp.Round, exp.AggFunc, exp.Coalesce, exp.Nullif, exp.Abs, exp.Case, exp.If, exp.Concat),
    *(exp.Connector, exp.Cast),
)


def check(case: Case) -> Iterator[Suspicion]:
    if not case.schema.dialect.divides_integers_whole:
        return
    for block in case.blocks:
        for division in block.find(exp.Div):
            kinds = _Kinds(case)
            if division.find(exp.Column, exp.Count) and kinds.is_whole(block, division):
                if _is_meant(block, division):
                    continue
                is_sure = not (case.has_loose_types and kinds.has_read_a_column)
                yield Suspicion(
                    Notice(
                        "sql.integer_division",
                        "The query divides whole numbers and drops the fraction, "
                        "as if 7 ÷ 2 were 3.",
                    ),
                    f"Multiply the dividend of {case.show(division)} by 1.0 first.",
                    () if is_sure else (within(block.select, _losses(block, division)),),
                )


class _Kinds:
    def __init__(self, case: Case) -> None:
        self._case = case
        self.has_read_a_column = False

    def is_whole(self, block: Block, node: exp.Expr | Field) -> bool:
        if isinstance(node, Field):
            if not node.source.table:
                return bool(given := node.inner()) and all(self.is_whole(*each) for each in given)
            self.has_read_a_column = True
            kind = node.origins()[0][1].type
            # Where types are loose, a decimal or text column may give 5 as a whole number.
            return kind == "integer" or (self._case.has_loose_types and kind != "float")
        if isinstance(node, exp.Column):
            return (field := block.field(node)) is not None and self.is_whole(block, field)
        if isinstance(node, exp.Subquery) and isinstance(select := node.unnest(), exp.Select):
            inner = self._case.blocks.of(select)
            return self.is_whole(inner, inner.outputs[0][1])
        if isinstance(node, exp.Cast):
            return node.is_type(*exp.DataType.INTEGER_TYPES)
        if isinstance(node, exp.Sum) and not self._sums_whole(block, node.this):
            return False
        if parts := _parts(node):
            return all(self.is_whole(block, part) for part in parts)
        return node.is_int or isinstance(node, (*_WHOLE, exp.Null))

    def _sums_whole(self, block: Block, value: exp.Expr) -> bool:
        """With strict types, a sum of 64-bit integers, as counts are, is a decimal."""
        if self._case.has_loose_types:
            return True
        origins = [block.origins(column) for column in value.find_all(exp.Column) if _gives(column)]
        return not value.find(exp.AggFunc, exp.Cast) and all(
            each and each[0][1].declared_type.lower() not in ("bigint", "int8") for each in origins
        )


def _gives(column: exp.Column) -> bool:
    return not isinstance(column.find_ancestor(exp.Predicate, exp.Sum), exp.Predicate)


def _parts(node: exp.Expr) -> list[exp.Expr]:
    """Those whose type it has."""
    if isinstance(node, _OF_BOTH):
        return [node.this, node.expression]
    if isinstance(node, exp.Coalesce):
        return [node.this, *node.expressions]
    if isinstance(node, (exp.Case, exp.If)):
        values = (node.args.get(name) for name in ("true", "false", "default"))
        return [*node.args.get("ifs", ()), *filter(None, values)]
    return [node.this] if isinstance(node, (*_OF_FIRST, exp.Sum)) else []


def _is_meant(block: Block, division: exp.Div) -> bool:
    """As in a bucket, `age / 10 * 10`, or hours beside `minutes % 60`."""
    if any(division in group.find_all(exp.Div) for group in block.groups):
        return True
    if any(each.expression == division.expression for each in block.find(exp.Mod)):
        return True
    node = division.parent
    while node and not isinstance(node, exp.Select):
        if (
            (isinstance(node, exp.Mul) and division.expression in (node.this, node.expression))
            or (isinstance(node, exp.Cast) and node.is_type(*exp.DataType.INTEGER_TYPES))
            or (isinstance(node, exp.Func) and not isinstance(node, _KEEPING))
            or isinstance(node, (exp.Mod, exp.Limit, exp.Offset))
            or (isinstance(node, (exp.EQ, exp.In)) and division.expression.is_int)
        ):
            return True
        node = node.parent
    return False


def _losses(block: Block, division: exp.Div) -> exp.Select:
    exact = division.copy()
    exact.set("this", exp.paren(division.this) * exp.Literal.number("1.0"))
    clause = division.find_ancestor(exp.AggFunc, exp.Where, exp.Select)
    rows = joined_rows(block, is_filtered=not isinstance(clause, exp.Where))
    if isinstance(clause, exp.Select) and (block.groups or block.aggregates):
        rows = rows.group_by(*(each.copy() for each in block.partitions))
    tested = rows.select(block.written_out(division.neq(exact)).as_("lost"))
    return own_queries.rows_of(tested.subquery("probe"), exp.column("lost"))
