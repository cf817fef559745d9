"""The answers that code writes: a plain true one, and one that opens with a doubt."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from chains.database.query_run import Fact
from chains.notices import Notice, in_chinese
from chains.sql.answering.claims.gate import Passage, after
from chains.sql.answering.claims.tracing import Place, of_cell
from chains.sql.answering.facts.columns import Column, Measure, Time, number_of
from chains.sql.answering.facts.summary import main_measures
from chains.sql.answering.facts.table import ResultTable
from chains.sql.schemas import Claim
from chains.text.characters import shorten
from chains.text.numerals import levelled, numbers_in
from chains.text.personal_data import has_personal_data
from chains.text.questions import Language

_CELLS, _NAMES, _CELL_CHARACTERS = 8, 5, 80
_SLOT = re.compile(r"\{(\w+)}")
_ONE_AGGREGATE = re.compile(r"\w+\((?!distinct)(?:[\w .]+|\*)\)", re.IGNORECASE)
_CALL = re.compile(r"(?:count|sum|avg|min|max|round|cast|coalesce)\(", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>|$~]|&#?\w+;")
_WORDS = {
    "nothing": ("Nothing matched: the query returned no rows.", "没有找到符合条件的记录。"),
    "one row": ("The query returned {count} row.", "查询到 {count} 行结果。"),
    "rows": ("The query returned {count} rows.", "查询到 {count} 行结果。"),
    "at least": ("The query returned at least {count} rows.", "查询到至少 {count} 行结果。"),
    "some of": (
        "The query returned {count} rows, of which the first {shown} are shown.",
        "查询到 {count} 行结果，这里显示前 {shown} 行。",
    ),
    "cells": (" {cells}.", "{cells}。"),
    "its cells": (" It gives {cells}.", "{cells}。"),
    "cell": ("{name}: {value}", "{name}：{value}"),
    "extremes": (
        " The highest {name} is {largest}, and the lowest is {smallest}.",
        "其中 {name} 最高为 {largest}，最低为 {smallest}。",
    ),
    "all equal": (" In each, {name} is {largest}.", "各行的 {name} 都是 {largest}。"),
    "labelled": ("{value} ({label})", "{value}（{label}）"),
    "tied": ("{value} (a tie)", "{value}（并列）"),
    "total": (" Their total is {total}.", "这些行合计 {total}。"),
    "among them": (" Among them: {cells}.", "其中有：{cells}。"),
    "unit": (" {name} is in {unit}.", "{name} 的单位是{unit}。"),
    "separator": ("; ", "；"),
}
_UNITS = {
    -2: ("cents", "分"),
    3: ("thousands", "千"),
    4: ("tens of thousands", "万"),
    6: ("millions", "百万"),
    8: ("hundreds of millions", "亿"),
}
_AGGREGATES = {
    "count": ("count", "数量"),
    "sum": ("total {}", "{}合计"),
    "avg": ("average {}", "平均{}"),
    "max": ("largest {}", "最大{}"),
    "min": ("smallest {}", "最小{}"),
}
_DO_NOT_RELY = Notice(
    "sql.do_not_rely",
    "So this result may not answer your question. Check it before you act on it.",
)
NO_FIGURE = Notice(
    "sql.no_figure",
    "I have no figure to give you, since none could be traced to the data. Please ask again.",
)


def said(notice: str, language: Language | None) -> str:
    """As plain text, since an answer is in its question's language and not in the reader's."""
    return (in_chinese(notice) if language == "zh" else notice)[:]


def doubt(findings: Sequence[str], language: Language | None) -> Passage:
    """It gives no figure of the result: one that is read out gets passed on."""
    sentences = [said(each, language) for each in (*dict.fromkeys(findings), _DO_NOT_RELY)]
    text = ("" if language == "zh" else " ").join(sentences)
    numbers = ((each, text[each.start : each.end]) for each in numbers_in(levelled(text)))
    claims = [
        Claim(text=written, start=each.start, end=each.end, source="check", value=written)
        for each, written in numbers
        if written[-1].isdigit() and not re.match(r"[A-Za-z_]", text[each.start - 1 : each.start])
    ]
    return Passage(text, claims)


class PlainAnswer:
    def __init__(self, table: ResultTable, language: Language | None) -> None:
        self._table = table
        self._in = int(language == "zh")

    def row_count(self) -> Passage:
        """It has no cell, so any model may read it."""
        table = self._table
        if not table.rows:
            return self._say("nothing")
        shown = self._figure(Fact(name="count", value=table.delivered))
        if table.row_count is None:
            return self._say("at least", count=shown)
        count = self._figure(Fact(name="row_count", value=table.row_count))
        wording = "some of" if not table.is_whole else "rows" if table.row_count > 1 else "one row"
        return self._say(wording, count=count, shown=shown)

    def whole(self) -> Passage:
        return _joined([self.row_count(), *self._details()], "")

    def _details(self) -> Iterator[Passage]:
        table, measures = self._table, self._table.measures[:_CELLS]
        if table.row_count == 1:
            cells = [
                self._say("cell", name=self._name(each), value=self._cell(0, each))
                for each in table.columns[:_CELLS]
            ]
            yield self._say("its cells", cells=self._listed(cells))
        elif measures := [m for m in main_measures(table) if table.fact("largest", m.index)][:1]:
            yield from self._of_measure(measures[0])
        elif table.rows and (keys := self._keys()):
            names = [self._label(row, keys[0]) for row in range(min(table.delivered, _NAMES))]
            wording = "cells" if len(names) == table.row_count else "among them"
            yield self._say(wording, cells=self._listed(names))
        for each in measures:
            if each.power in _UNITS:
                unit = Passage(_UNITS[each.power][self._in])
                yield self._say("unit", name=self._name(each), unit=unit)

    def _of_measure(self, measure: Measure) -> Iterator[Passage]:
        table, name = self._table, self._name(measure)
        facts = {each: table.fact(each, measure.index) for each in ("largest", "smallest")}
        ends = {each: self._extreme(fact, measure) for each, fact in facts.items() if fact}
        largest, smallest = (fact and fact["value"] for fact in facts.values())
        if largest == smallest and facts["largest"]:
            row = table.rows.index(facts["largest"]["row"])
            yield self._say("all equal", name=name, largest=self._cell(row, measure))
        else:
            yield self._say("extremes", name=name, **ends)
        if total := table.fact("total", measure.index):
            yield self._say("total", total=self._figure(total))

    def _extreme(self, fact: Fact, measure: Measure) -> Passage:
        row = self._table.rows.index(fact["row"])
        value, labels = self._cell(row, measure), [self._label(row, each) for each in self._keys()]
        if "tied" in fact:
            return self._say("tied", value=value)
        return self._say("labelled", value=value, label=_joined(labels, ", ")) if labels else value

    def _keys(self) -> Sequence[Column]:
        """Those that name a row best: words before numbers, and those before yes and no."""

        def vagueness(column: Column) -> tuple[bool, bool]:
            is_a_flag = any(isinstance(cell, bool) for cell in column.cells)
            return is_a_flag, bool(getattr(column, "numbers", None))

        keys = [each for each in self._table.keys if len(set(each.cells)) > 1]
        return sorted(keys, key=vagueness)[:2]

    def _label(self, row: int, column: Column) -> Passage:
        """A bare number would read as a figure."""
        cell = self._cell(row, column)
        is_words = isinstance(column.cells[row], str) or isinstance(column, Time)
        return cell if is_words else _joined([self._name(column), cell], " ")

    def _name(self, column: Column) -> Passage:
        name = column.name.replace("_", " ")
        if isinstance(column, Measure) and _ONE_AGGREGATE.fullmatch(name) and column.aggregate:
            words = _AGGREGATES[column.aggregate][self._in].format(column.made_of).split()
            name = " ".join(dict.fromkeys(words))  # SUM(total) is the total, once.
        elif name == "?column?" or (_CALL.search(name) and len(self._table.columns) == 1):
            name = ("result", "结果")[self._in]
        return Passage(as_text(name))

    def _cell(self, row: int, column: Column) -> Passage:
        cell = self._table.rows[row][column.index]
        # With separators, a phone number would no longer be known for one, and masked.
        is_a_figure = isinstance(column, Measure) and (
            column.aggregate in ("sum", "count", "avg") or not has_personal_data(str(cell))
        )
        if is_a_figure and (value := number_of(cell)) is not None:
            text = _in_digits(value, is_exact=not isinstance(cell, float))
        elif isinstance(cell, bool):
            text = (("no", "否"), ("yes", "是"))[cell][self._in]
        else:
            text = as_text("" if cell is None else cell) or ("empty", "空")[self._in]
        claim = of_cell(Place(text, 0, len(text)), self._table, row, column.index)
        return Passage(text, [claim] if any(map(str.isdigit, text)) else [])

    def _figure(self, fact: Fact) -> Passage:
        column = fact.get("column")
        is_float = column is not None and self._table.run["columns"][column]["type"] == "float"
        text = _in_digits(Decimal(fact["value"]), is_exact=not is_float)
        claim = Claim(text=text, start=0, end=len(text), source="fact", value=fact["value"])
        claim |= {"query": self._table.run["name"], "fact": fact["name"]}
        return Passage(text, [claim if column is None else claim | {"column": column}])

    def _listed(self, parts: Sequence[Passage]) -> Passage:
        return _joined(parts, _WORDS["separator"][self._in])

    def _say(self, wording: str, **slots: Passage) -> Passage:
        pieces = enumerate(_SLOT.split(_WORDS[wording][self._in]))
        return _joined([slots[each] if place % 2 else Passage(each) for place, each in pieces], "")


def _joined(parts: Sequence[Passage], separator: str) -> Passage:
    text, claims = "", list[Claim]()
    for place, part in enumerate(parts):
        moved = after(text + separator * bool(place), part)
        text, claims = moved.text, [*claims, *moved.claims]
    return Passage(text, claims)


def _in_digits(value: Decimal, *, is_exact: bool) -> str:
    """A float keeps two decimals, or four digits if it is small."""
    if not is_exact:
        if value.adjusted() >= 15:
            return f"{value:.3e}"
        value = round(value, max(2, 3 - value.adjusted())).normalize()
    return f"{value:,f}"


def as_text(cell: Any) -> str:
    """A cell that Markdown would read as marks is set as code."""
    text = shorten(" ".join(str(cell).split()), _CELL_CHARACTERS)
    return "`" + text.replace("`", "'") + "`" if _MARKUP.search(text) else text
