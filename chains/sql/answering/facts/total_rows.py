"""Finds the rows of a result that are totals of its other rows. Summed too, they count twice."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from chains.sql.answering.facts.columns import Column, Measure
from chains.sql.answering.facts.expressions import Expressions

Rows = frozenset[int]
_TOTAL = re.compile(r"(?:grand |sub)?total|all|overall|[合总小]计|全部|汇总", re.IGNORECASE)
_TOLERANCE = Decimal("0.0001")


def total_rows(keys: Sequence[Column], measures: Sequence[Measure], sql: Expressions) -> Rows:
    """A total's label is empty or written in the query. So may a group's be: arithmetic decides."""
    is_rolled_up = sql.tree.find(exp.Rollup, exp.Cube, exp.GroupingSets) is not None
    if not (keys and (is_rolled_up or sql.tree.find(exp.Union))):
        return frozenset()
    labels = list(zip(*(each.cells for each in keys), strict=True))

    def having(cells: set[Any]) -> Rows:
        return frozenset(row for row, label in enumerate(labels) if not cells.isdisjoint(label))

    texts = {each.name for each in sql.tree.find_all(exp.Literal) if _is_a_label(each)}
    names = {cell for each in keys for cell in set(each.cells) if _TOTAL.fullmatch(str(cell))}
    empty, written, named = having({None}), having(texts), having(names)
    guesses = [named, empty, written, empty | named, empty | written]
    guesses += (having({text}) for text in sorted(texts)[:20])
    # Where the query wrote every label, a row is the sum of the rest by chance: 1, 2 and 3.
    is_all_written = len(written) == len(labels)
    for guess in filter(None, guesses if is_rolled_up or not is_all_written else ()):
        for measure in (each for each in measures if each.aggregate not in ("avg", "max", "min")):
            for rows in (guess, _without_twins(guess, labels, measure)):
                if are_totals(rows, measure):
                    return rows
    return (empty | named or written) if is_rolled_up else named


def are_totals(rows: Rows, measure: Measure) -> bool:
    """Each level of totals adds up to the other rows once."""
    filled = [(row in rows, value) for row, value in enumerate(measure.values) if value]
    totals = sum((value for is_total, value in filled if is_total), Decimal())
    others = sum((value for is_total, value in filled if not is_total), Decimal())
    levels = round(totals / others) if others else 0
    return 0 < levels < 16 and abs(totals / others - levels) <= _TOLERANCE


def _is_a_label(literal: exp.Literal) -> bool:
    return literal.is_string and not isinstance(literal.parent, exp.Predicate)


def _without_twins(rows: Rows, labels: Sequence[tuple[Any, ...]], measure: Measure) -> Rows:
    """A group with no name has the same label as the total that includes it."""
    alike: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: abs(measure.values[row] or Decimal())):
        alike[labels[row]].append(row)
    return rows - {twins[0] for twins in alike.values() if len(twins) > 1}
