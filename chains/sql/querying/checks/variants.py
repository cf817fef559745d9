"""Runs the whole query two ways, to learn whether a fault in one part changes its result.

A part that is changed where it stands keeps its aliases, its CTEs and the rows around it.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from chains.database.results import QueryResult
from chains.sql.querying.checks.case import Case, Reading
from chains.text.characters import fold

_COMPARED_ROWS = 5_000
_CHANGES_BY_ITSELF = re.compile(r"now|current_|curtime|localtime|sysdate|rand|uuid|unix", re.I)

# A node of the query, and what takes its place.
Change = tuple[exp.Expr, exp.Expr | list[exp.Expr]]


def changed_by(
    case: Case,
    *changes: Change,
    since: Sequence[Change] = (),
    is_needed: bool = True,
    in_order: bool = False,
    ignored: Collection[str] = (),
    null_is_zero: bool = False,
) -> Reading:
    """Holds if the query gives other rows with `changes` than it does as it is, or with `since`."""

    def judge(before: QueryResult, after: QueryResult, *again: QueryResult) -> bool | None:
        places = [n for n, each in enumerate(before.columns) if fold(each["name"]) not in ignored]

        def rows(result: QueryResult, places: list[int]) -> object:
            cells = comparable(result, places, 0 if null_is_zero else None)
            return cells if in_order else Counter(cells)

        # A column that depends on the clock or on chance proves nothing.
        places = [n for n in places if all(rows(before, [n]) == rows(r, [n]) for r in again)]
        differs = rows(before, places) != rows(after, places)
        if any(each.truncated or len(each.rows) == _COMPARED_ROWS for each in (before, after)):
            # Only an order makes two cut results the same part of the whole.
            return True if differs and case.query.tree.args.get("order") else None
        return differs if places else None

    first, second = rewritten(case, *since), rewritten(case, *changes)
    queries = (first, second, first) if _CHANGES_BY_ITSELF.search(case.sql) else (first, second)
    return Reading(queries, _COMPARED_ROWS, judge, is_needed)


def rewritten(case: Case, *changes: Change) -> exp.Query:
    tree: Any = case.query.tree.copy()
    for old, new in [(_twin(node, tree), new) for node, new in changes]:
        placed = [each.copy() for each in new] if isinstance(new, list) else new.copy()
        tree = placed if old is tree else tree
        old.replace(placed)
    query: exp.Query = tree
    return query


def _twin(node: exp.Expr, copy: exp.Expr) -> exp.Expr:
    """What stands in a copy of the tree where `node` does in the original."""
    if not node.parent:
        return copy
    held = _twin(node.parent, copy).args[node.arg_key or ""]
    twin: exp.Expr = held[node.index or 0] if isinstance(held, list) else held
    return twin


def comparable(
    result: QueryResult, places: Sequence[int], null: int | None = None
) -> list[tuple[Any, ...]]:
    """Some cells of each row, in a form that is the same for equal numbers."""

    def plain(cell: Any, place: int) -> Any:
        if cell is None:
            return null
        if isinstance(cell, float):
            # The last digits of a sum depend on the order of its rows.
            return Decimal(f"{cell:.12g}")
        return Decimal(cell) if result.columns[place]["type"] == "decimal" else cell

    return [tuple(plain(row[place], place) for place in places) for row in result.rows]
