"""A result's facts as the lines that a model reads."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from chains.database.query_run import Fact, QueryRun
from chains.knowledge.literals import literal, one_line
from chains.sql.answering.facts.table import ResultTable
from chains.text.personal_data import has_placeholder

_NAME_CHARACTERS, _KEYS = 60, 3
_WORDS = {
    "total": "total",
    "average": "average of the rows",
    "change": "change from first to last",
    "percent_change": "change from first to last",
    "share": "share of the total",
}
_PERCENTAGES = ("share", "percent_change")
Mask = Callable[[list[list[Any]]], list[list[Any]]]


def fact_lines(table: ResultTable, mask: Mask) -> list[str]:
    """`mask` gives rows as the model may see them."""
    return list(dict.fromkeys(_lines(table.run, table, mask)))


def _lines(run: QueryRun, table: ResultTable, mask: Mask) -> Iterator[str]:
    names = [one_line(column["name"], _NAME_CHARACTERS) for column in run["columns"]]
    keys = sorted(each.index for each in table.keys)[:_KEYS]
    facts = [each for each in table.facts if "column" in each]
    shown = list(zip(facts, mask([_cells_of(each, len(names)) for each in facts]), strict=True))
    # The total or the average of masked numbers would give them away.
    masked = {f["column"] for f, row in shown if has_placeholder(str(row[f["column"]]))}
    for fact, row in shown:
        column, name = fact["column"], fact["name"]
        is_a_cell = "row" in fact and name != "share"
        if column in masked and not is_a_cell:
            continue
        value = _shown(row[column]) if is_a_cell else _figure(fact)
        about = [fact["group"][0]] if "group" in fact else keys if "row" in fact else []
        labels = [f"{names[each]} = {_shown(row[each])}" for each in about if each != column]
        labels += [f"{fact['tied']} rows tie"] if "tied" in fact else []
        where = f" ({', '.join(labels)})" if labels else ""
        yield f"{names[column]}, {_WORDS.get(name, name)}: {value}{where}"


def _cells_of(fact: Fact, width: int) -> list[Any]:
    column, label = fact.get("group", (None, None))
    return fact.get("row") or [label if each == column else None for each in range(width)]


def _shown(cell: Any) -> str:
    if cell is None:
        return "NULL"
    return f"{cell:.12g}" if isinstance(cell, float) else literal(cell)


def _figure(fact: Fact) -> str:
    """With separators, so that no large total is masked as a phone number."""
    value = Decimal(fact["value"])
    if value != value.to_integral_value() and value.adjusted() < 20:
        places = 1 if fact["name"] in _PERCENTAGES else 2
        value = round(value, max(places, places - value.adjusted()))
    sign = "+" if fact["name"].endswith("change") else ""
    return f"{value:{sign},f}" + "%" * (fact["name"] in _PERCENTAGES)
