"""A result's rows as a model may see them."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from chains.sql.retrieval.parsed_query import parse
from chains.text.personal_data import Masker, personal_kind

# More than any prompt shows of one cell.
_CELL_CHARACTERS = 20_000
_COUNTING = (exp.Count, exp.Length, exp.Predicate)


def masked_rows(
    sql: str,
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    dialect: str | None,
    masker: Masker,
) -> list[list[Any]]:
    """A column is personal by its own name, or by that of the column which it is made from."""
    aliases = _personal_aliases(sql, dialect) if personal_kind(sql) else {}
    kinds = [personal_kind(name) or aliases.get(name.lower(), "") for name in names]
    return [
        [
            masker.mask_cell(cell[:_CELL_CHARACTERS] if isinstance(cell, str) else cell, kind)
            for cell, kind in zip(row, kinds, strict=True)
        ]
        for row in rows
    ]


def _personal_aliases(sql: str, dialect: str | None) -> dict[str, str]:
    tree, kinds = parse(sql, dialect or ""), dict[str, str]()
    # Inner queries come last, and an alias may be of an alias.
    for alias in reversed(list(tree.find_all(exp.Alias) if tree else ())):
        for node in alias.walk(prune=lambda node: isinstance(node, _COUNTING)):
            if isinstance(node, exp.Column) and (
                kind := personal_kind(node.name) or kinds.get(node.name.lower())
            ):
                kinds[alias.alias.lower()] = kind
    return kinds
