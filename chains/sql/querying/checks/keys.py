"""What the schema's declarations settle: which rows of a join go with which, and NULLs."""

from collections.abc import Iterable

from sqlglot import exp

from chains.sql.querying.checks.blocks import Block, Field, Source
from chains.sql.querying.checks.syntax import conjuncts
from chains.text.characters import fold

_NULL_ONLY_OF_NULL = (
    *(exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Round, exp.Abs),
    *(exp.Sum, exp.Avg, exp.Min, exp.Max),
)
_COMPARING = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Like)


def keys_of(source: Source) -> list[set[str]]:
    """Sets of columns that no two rows share. An empty set means one row at most."""
    if table := source.table:
        declared = table.primary_key, *table.unique_keys, *source.unique
        return [set(map(fold, key)) for key in declared if key]
    if len(source.branches) != 1:
        return [set(map(fold, key)) for key in source.unique]
    [block] = source.branches
    if is_one_row(block):
        return [set()]
    outputs = [(name, value) for name, (_, value) in zip(source.names, block.outputs, strict=False)]
    keys = [set(source.names)] if block.select.args.get("distinct") else []
    candidates: list[list[Field | exp.Expr]] = [[block.field(g) or g for g in block.groups]]
    if not block.groups:
        roots = (each for each in block.sources if not unsettled(block, [each]))
        candidates = [[Field(r, name) for name in key] for r in roots for key in keys_of(r)]
    for parts in candidates:
        names = [next((name for name, value in outputs if value == part), "") for part in parts]
        keys += [set(names)] if all(names) else []
    return keys


def is_one_row(block: Block) -> bool:
    limit = block.select.args.get("limit")
    if limit and limit.text("expression") == "1":
        return True
    return not block.groups and (bool(block.aggregates) or not unsettled(block, []))


def pinned(block: Block) -> set[Field]:
    """The columns that a condition holds to one value."""
    return {
        field
        for condition in block.conditions
        if isinstance(condition, exp.EQ)
        for one, other in ((condition.left, condition.right), (condition.right, condition.left))
        if (field := block.field(one)) and not block.fields_in(other)
    }


def unsettled(block: Block, given: Iterable[Source], fixed: Iterable[Field] = ()) -> list[Source]:
    """The sources that may have several rows for one row of each of `given`."""
    block.spend()
    settled, known = set(given), {*fixed, *pinned(block)}
    keys = {source: keys_of(source) for source in block.sources if source not in settled}
    size = -1
    while size < (size := len(settled) + len(known)):
        for pair in block.equalities:
            if any(field in known or field.source in settled for field in pair):
                known.update(pair)
        settled.update(
            source
            for source, its_keys in keys.items()
            if any(all(Field(source, name) in known for name in key) for key in its_keys)
        )
    return [source for source in block.sources if source not in settled]


def may_be_null(block: Block, value: exp.Expr | Field) -> bool:
    if isinstance(value, Field):
        return _may_hold_null(block, value)
    if field := block.field(value):
        return _may_hold_null(block, field)
    if isinstance(value, (exp.Count, exp.Literal, exp.RowNumber, exp.Rank, exp.DenseRank)):
        return False
    if isinstance(value, exp.Coalesce):
        return all(may_be_null(block, each) for each in value.iter_expressions())
    if isinstance(value, (exp.Window, exp.Filter)):
        return may_be_null(block, value.this)
    is_plain = isinstance(value, _NULL_ONLY_OF_NULL) and (
        not isinstance(value, exp.AggFunc) or bool(block.groups)
    )
    return not is_plain or any(may_be_null(block, each) for each in value.iter_expressions())


def _may_hold_null(block: Block, field: Field) -> bool:
    where = block.select.args.get("where")
    is_optional = field.source in block.optional_sources
    # An outer join keeps the rows that fail its ON.
    required = conjuncts(where.this) if where else []
    for test in required if block.optional_sources else block.conditions:
        inner = test.this.unnest() if isinstance(test, exp.Not) else test
        if isinstance(inner, exp.Is):
            is_negated = inner is not test or inner.args.get("negate")
            rejects_null = is_negated and isinstance(inner.expression, exp.Null)
        else:
            rejects_null = isinstance(inner, _COMPARING)
        if rejects_null and field in map(block.field, inner.iter_expressions()):
            return False
    if is_optional or not (field.source.table or field.source.branches):
        return True
    if not field.source.table:
        return any(may_be_null(*each) for each in field.inner())
    [(table, column)] = field.origins()
    return column.nullable and table.primary_key != (column.name,)
