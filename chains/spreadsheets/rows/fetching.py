"""Fetches a table's rows from DuckDB. Of a long one, most are only summed there."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from duckdb import DuckDBPyConnection

from chains.spreadsheets.cells import literal, narrow
from chains.spreadsheets.patterns import POWERS, kind_of
from chains.spreadsheets.rows.looks import NAMED
from chains.spreadsheets.rows.table import HOURS, Hours, Measure, Row, table_of

FIRST_ROWS, LAST_ROWS = 500, 30
_MAX_SUSPECTS = 2_000
# A total of a few rows shows among the first. One of many is this many times a row's usual size.
_LARGE = 20


class Rows:
    """`relation` has `n`, a row's number, and `c0`, `c1`…, which are text unless it `is_typed`."""

    def __init__(
        self, db: DuckDBPyConnection, relation: str, width: int, *, is_typed: bool = False
    ) -> None:
        self._db, self._relation, self._width, self._is_typed = db, relation, width, is_typed

    def fetch(self, rest: str = "ORDER BY n") -> list[Row]:
        texts = ", ".join(f"coalesce(c{place}::VARCHAR, '')" for place in range(self._width))
        found = self._all(f"SELECT n, {texts} FROM {self._relation} {rest}")
        return [Row(each[0], each[1:]) for each in found]

    def summarised(self, wanted: Iterable[int], headings: list[str]) -> list[Row]:
        """The first and last rows, the `wanted` ones, any that may be totals, and sums between."""
        # Their numbers are found first, so that only their own cells are made texts.
        if not (top := self._all(f"SELECT n FROM {self._relation} ORDER BY n LIMIT {FIRST_ROWS}")):
            return []
        first = self.fetch(f"WHERE n <= {top[-1][0]} ORDER BY n")
        last = self.fetch(f"WHERE n > {first[-1].number} ORDER BY n DESC LIMIT {LAST_ROWS}")
        if len(last) < LAST_ROWS:
            return first + last[::-1]
        table, between = table_of(first), f"n > {first[-1].number} AND n < {last[-1].number}"
        figures = {each.place: f"f{each.place}" for each in table.measures}
        values = "".join(f", {self._figure(each)} AS f{each.place}" for each in table.measures)
        read = f"(SELECT n{values} FROM {self._relation} WHERE {between})"
        if not self._is_typed:
            # Written numbers are slow to read, so that is done once.
            self._db.execute(f"CREATE OR REPLACE TEMP TABLE figures AS {read}")
            read = "figures"
        sums = "".join(f", sum({each}), avg(abs({each}))" for each in figures.values())
        ((count, *whole),) = self._all(f"SELECT count(*){sums} FROM {read}")
        sizes = zip(figures.values(), whole[1::2], strict=True)
        size = f"greatest(0{''.join(f', abs({each}) / {usual or 1}' for each, usual in sizes)})"
        numbers = [*wanted, *self._numbers(read, f"{size} > {_LARGE} ORDER BY {size} DESC")]
        odd = [f"c{at} = {literal(text)}" for at, text in enumerate(headings[:2]) if text]
        odd += (
            f"regexp_matches(c{at}, {literal(NAMED)})"
            for at in table.labels
            if any(kind_of(row.cells[at]) == "text" for row in first[:20])
        )
        # The pass that types the cells looks for these itself.
        if odd and not self._is_typed:
            numbers += self._numbers(self._relation, f"{' OR '.join(odd)} ORDER BY n")
        suspects = self.fetch(f"WHERE {between} AND {_among(numbers)}") if numbers else []
        stretches = [(first[-1].number, count, *whole)]
        if suspects:
            marks = [row.number for row in (first[-1], *suspects)]
            stretches = self._all(
                f"SELECT mark, count(*){sums} FROM {read} ASOF JOIN (SELECT unnest({marks}) AS "
                f"mark) ON n > mark WHERE NOT {_among(marks)} GROUP BY mark"
            )
        blank = ("",) * self._width
        spans = [
            Row(mark + 1, blank, count, dict(zip(figures, rest[::2], strict=True)))
            for mark, count, *rest in stretches
            if count > 1
        ]
        rows = sorted((*first, *suspects, *last, *spans), key=lambda row: row.number)
        if alone := {mark for mark, count, *_ in stretches if count == 1}:
            gaps = (range(a.number + 1, b.number) for a, b in pairwise(rows) if a.number in alone)
            rows += self.fetch(f"WHERE {_among(number for gap in gaps for number in gap)}")
        return sorted(rows, key=lambda row: row.number)

    def _numbers(self, relation: str, which: str) -> list[int]:
        return [
            n for (n,) in self._all(f"SELECT n FROM {relation} WHERE {which} LIMIT {_MAX_SUSPECTS}")
        ]

    def _all(self, sql: str) -> list[Any]:
        return self._db.execute(sql).fetchall()

    def _figure(self, measure: Measure) -> str:
        """SQL for what `Measure.read` gives."""
        cell = f"c{measure.place}"
        if isinstance(measure, Hours):
            parts = (f"regexp_extract({cell}::VARCHAR, '{HOURS}', {at})" for at in (1, 2, 3))
            hours, minutes, seconds = (f"try_cast({each} AS DOUBLE)" for each in parts)
            return f"({hours} + {minutes} / 60 + coalesce({seconds}, 0) / 3600)"
        if self._is_typed:
            return f"try_cast({cell} AS DOUBLE)"
        text, mark = narrow(cell), ".,"[measure.has_decimal_comma]
        digits = f"replace(regexp_replace({text}, '[^0-9{mark}]', '', 'g'), ',', '.')"
        scale = " * ".join(f"if(contains({text}, '{k}'), 1e{n}, 1)" for k, n in POWERS.items())
        sign = f"if(regexp_matches({text}, '[-(]'), -1, 1)"
        written = f"try_cast({digits} AS DOUBLE) * {sign} * {scale}"
        if not measure.has_decimal_comma:
            written = f"coalesce(try_cast({cell} AS DOUBLE), {written})"
        return f"list_filter([{written}], lambda x: isfinite(x))[1]"


def _among(numbers: Iterable[int]) -> str:
    listed = list(numbers)
    return f"n IN (SELECT unnest({listed}))" if listed else "(n < 0)"
