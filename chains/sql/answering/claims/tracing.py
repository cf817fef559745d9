"""Makes the claim of a number or a date whose source has been found."""

from typing import Any, NamedTuple

from chains.database.query_run import FactName
from chains.sql.answering.claims.figures.figure import Value
from chains.sql.answering.claims.given import Origin
from chains.sql.answering.claims.reading.labels import Mention
from chains.sql.answering.claims.reading.sentence import Sentence, Spanned
from chains.sql.answering.facts.summary import written
from chains.sql.answering.facts.table import ResultTable
from chains.sql.schemas import Claim, ClaimSource

_OF_TWO = ("change", "percent_change", "ratio")


class Place(NamedTuple):
    text: str
    start: int
    end: int

    @classmethod
    def of(cls, part: Spanned, sentence: Sentence) -> "Place":
        return cls(sentence.written[part.start : part.end], part.start, part.end)

    def claim(self, source: ClaimSource, value: Any) -> Claim:
        return Claim(text=self.text, start=self.start, end=self.end, source=source, value=value)


def of_origin(place: Place, origin: Origin) -> Claim:
    value = origin.value if isinstance(origin.value, str) else written(origin.value)
    claim = place.claim(origin.source, value)
    return claim if origin.step is None else claim | {"step": origin.step}


def of_mention(place: Place, mention: Mention, table: ResultTable) -> Claim:
    return of_cell(place, table, min(mention.rows), mention.column or 0)


def of_fact(place: Place, table: ResultTable, fact: FactName, value: Any) -> Claim:
    return place.claim("fact", value) | {"query": table.run["name"], "fact": fact}


def of_value(place: Place, value: Value, table: ResultTable) -> Claim:
    if value.fact is None and value.column:
        return of_cell(place, table, min(value.rows), value.column.index)
    claim = of_fact(place, table, value.fact or "count", written(value.amount))
    if value.column and value.column in table.columns:
        claim["column"] = value.column.index
    if value.rows and value.rows != table.body:
        # None of them, if some were cut. The rows of a group may go on past the cut.
        is_of_cells = len(value.rows) <= (2 if value.fact in _OF_TWO else 1)
        are_known = table.is_whole or (is_of_cells and max(value.rows) < table.delivered)
        claim["rows"] = sorted(value.rows) if are_known else []
    return claim


def of_cell(place: Place, table: ResultTable, row: int, column: int) -> Claim:
    """A row that was cut from the result is known only by the fact that names it."""
    cell = table.rows[row][column]
    if row >= table.delivered:
        facts = [f for f in table.facts if f.get("row") == table.rows[row] and f["name"] != "share"]
        own = [each for each in facts if each.get("column") == column]
        # Only the largest rows have a share.
        name = (own or facts)[0]["name"] if facts else "largest"
        claim = of_fact(place, table, name, cell) | {"column": column}
        # The day of the largest revenue is not the largest of all days.
        return claim if own else claim | {"rows": []}
    return place.claim("cell", cell) | {"query": table.run["name"], "row": row, "column": column}
