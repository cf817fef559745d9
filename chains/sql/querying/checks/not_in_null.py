"""NOT IN over a list that holds a NULL, which no row passes."""

from collections.abc import Iterator

from sqlglot import exp

from chains.database import own_queries
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, branches_of
from chains.sql.querying.checks.case import Case, Suspicion, within
from chains.sql.querying.checks.comparisons import is_negated

_ADVICE = "Use NOT EXISTS, or keep NULLs out of the list."


def check(case: Case) -> Iterator[Suspicion]:
    for block in case.blocks:
        for node in block.find(exp.In, exp.NEQ):
            if isinstance(node, exp.In) and is_negated(node):
                listed = node.args.get("query")
            elif isinstance(node, exp.NEQ) and isinstance(node.expression, exp.All):
                listed = node.expression.this
            else:
                continue
            text = Notice(
                "sql.not_in_null",
                "The list that {value} must not be in holds a NULL, so no row passes that test.",
                value=case.show(node.this),
            )
            if any(isinstance(each, exp.Null) for each in node.expressions):
                yield Suspicion(text, _ADVICE)
            elif listed and any(_may_be_null(case.blocks.of(b)) for b in branches_of(listed)):
                query = listed.unnest().copy()
                first = branches_of(query)[0].selects[0]
                name = first.args.get("alias") or exp.to_identifier("listed")
                first.replace(exp.Alias(this=first.unalias().copy(), alias=name))
                is_null = exp.Column(this=name.copy()).is_(exp.null())
                probe = within(node, own_queries.rows_of(query.subquery("probe"), is_null))
                yield Suspicion(text, _ADVICE, (probe,))


def _may_be_null(block: Block) -> bool:
    if len(block.outputs) != 1:
        return False
    if not (field := block.field(block.select.selects[0].unalias())):
        return True
    has_outer_join = any(source.join and source.join.side for source in block.sources)
    for condition in block.conditions:
        is_not_null = isinstance(condition, exp.Not) or condition.args.get("negate")
        test = condition.find(exp.Is) if is_not_null else None
        if test and block.field(test.this) == field:
            return False
    if has_outer_join or not field.source.table:
        return True
    [(table, column)] = field.origins()
    is_joined_on = any(field in pair for pair in block.equalities)
    return column.nullable and table.primary_key != (column.name,) and not is_joined_on
