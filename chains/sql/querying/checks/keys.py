"""Which rows of a join are settled by which, by the keys that the schema declares."""

from collections.abc import Iterable

from sqlglot import exp

from chains.sql.querying.checks.blocks import Block, Field, Source
from chains.text.characters import fold


def keys_of(source: Source) -> list[set[str]]:
    """Sets of columns that no two rows share. An empty set means one row at most."""
    if table := source.table:
        declared = table.primary_key, *table.unique_keys, *source.referenced
        return [set(map(fold, key)) for key in declared if key]
    if len(source.branches) != 1:
        return []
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
