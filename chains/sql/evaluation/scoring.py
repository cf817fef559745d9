"""Whether two results are the same."""

from collections import Counter
from collections.abc import Hashable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from sqlglot import exp

from chains.database.results import ColumnType, QueryResult
from chains.knowledge.retrieval.parsed_query import parse

_MAX_ARRANGEMENTS = 720

_Column = tuple[Hashable, ...]


def is_ordered(sql: str, dialect: str) -> bool:
    """Only the outermost ORDER BY orders a result."""
    query = parse(sql, dialect)
    while isinstance(query, exp.Subquery) and not query.args.get("order"):
        query = query.this
    return bool(query.args.get("order")) if query else "order by" in " ".join(sql.lower().split())


def same_rows(expected: QueryResult, actual: QueryResult, *, ordered: bool) -> bool:
    """Duplicates count. Column names and the order of columns do not."""
    if (len(expected.rows), len(expected.columns)) != (len(actual.rows), len(actual.columns)):
        return False
    wanted, given = _columns(expected), _columns(actual)
    if ordered:
        return Counter(wanted) == Counter(given)
    rows = Counter(zip(*wanted, strict=True))
    contents = list(map(Counter, given))
    options = [
        [place for place, content in enumerate(contents) if content == held]
        for held in map(Counter, wanted)
    ]
    # With the same options for as many columns as there are options, no arrangement dead-ends.
    if any(options.count(each) != len(each) for each in options):
        return False
    return any(
        Counter(zip(*(given[place] for place in order), strict=True)) == rows
        for order in islice(_arrangements(options, ()), _MAX_ARRANGEMENTS)
    )


def _arrangements(options: list[list[int]], taken: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if len(taken) == len(options):
        yield taken
        return
    for place in options[len(taken)]:
        if place not in taken:
            yield from _arrangements(options, (*taken, place))


def _columns(result: QueryResult) -> list[_Column]:
    return [
        tuple(_comparable(row[place], column["type"]) for row in result.rows)
        for place, column in enumerate(result.columns)
    ]


def _comparable(cell: Any, kind: ColumnType) -> Hashable:
    """3, 3.0 and "3.00" are one number, and floats differ in their last digits by order of sum."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else Decimal(f"{cell:.12g}")
    if isinstance(cell, str) and kind in ("integer", "decimal"):
        whole, _, fraction = cell.removeprefix("-").partition(".")
        if (whole + fraction).isdecimal():
            return Decimal(f"{Decimal(cell):.12g}" if len(fraction.rstrip("0")) > 6 else cell)
    return cell if isinstance(cell, Hashable) else repr(cell)
