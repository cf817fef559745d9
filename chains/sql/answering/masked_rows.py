"""A result's rows as a model may see them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from sqlglot import exp

from chains.knowledge.retrieval.parsed_query import parse
from chains.text.personal_data import Masker, has_personal_data, personal_kind

# More than any prompt shows of one cell.
_CELL_CHARACTERS = 20_000
_COUNTING = (exp.Count, exp.Length, exp.Predicate)
_TOTALS = (exp.Sum, exp.Count, exp.Avg)
_AROUND_A_TOTAL = (
    *(exp.Alias, exp.Paren, exp.Cast, exp.Round, exp.Coalesce, exp.Window, exp.Filter),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div),
)
# In place of a kind of personal data: a sum or a count, which is none whatever it looks like.
_TOTAL = "TOTAL"


def masked_rows(
    query: str | exp.Expr,
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    dialect: str | None,
    masker: Masker,
) -> list[list[Any]]:
    """A column is personal by its own name, or by that of the column which it is made from."""

    def shown(cell: Any, kind: str) -> Any:
        if kind == _TOTAL and re.fullmatch(r"-?[0-9]{1,30}", str(cell)):
            # With separators, no later pass takes fifteen billion for a phone number.
            return f"{int(cell):,}" if has_personal_data(str(cell)) else cell
        cut = cell[:_CELL_CHARACTERS] if isinstance(cell, str) else cell
        return masker.mask_cell(cut, "" if kind == _TOTAL else kind)

    tree = parse(query, dialect or "") if isinstance(query, str) else query
    kinds = _kinds(tree or exp.Null(), names)
    return [[shown(cell, kind) for cell, kind in zip(row, kinds, strict=True)] for row in rows]


def _kinds(tree: exp.Expr, names: Sequence[str]) -> list[str]:
    aliases: dict[str, str] = {}
    # Inner queries come last, and an alias may be of an alias.
    for alias in reversed(list(tree.find_all(exp.Alias))):
        name = alias.alias.lower()
        aliases[name] = _surest(aliases.get(name, _TOTAL), _kind_of(alias, aliases))
    made = [[aliases[name.lower()]] if name.lower() in aliases else [] for name in names]
    # A server may name an expression after its function, and a union after its first part.
    for select in _parts(tree):
        if len(select.expressions) == len(names) and not select.is_star:
            for found, written in zip(made, select.expressions, strict=True):
                found.append(_kind_of(written, aliases))
    return [
        (_surest(*found) if found else "") or personal_kind(name)
        for name, found in zip(names, made, strict=True)
    ]


def _parts(query: exp.Expr) -> Iterator[exp.Select]:
    joined = (exp.SetOperation, exp.Subquery)
    for node in query.walk(prune=lambda node: not isinstance(node, joined)):
        if isinstance(node, exp.Select):
            yield node


def _kind_of(value: exp.Expr, aliases: dict[str, str]) -> str:
    for node in value.walk(prune=lambda node: isinstance(node, _COUNTING)):
        if isinstance(node, exp.Column):
            kind = aliases.get(node.name.lower()) or personal_kind(node.name)
            if kind not in ("", _TOTAL):
                return kind
    while isinstance(value, _AROUND_A_TOTAL):
        value = value.this
    is_of_a_total = isinstance(value, exp.Column) and aliases.get(value.name.lower()) == _TOTAL
    return _TOTAL if is_of_a_total or isinstance(value, _TOTALS) else ""


def _surest(*kinds: str) -> str:
    """Personal if any is, and a total only if all are."""
    return min(kinds, key=lambda kind: (kind == _TOTAL, not kind))
