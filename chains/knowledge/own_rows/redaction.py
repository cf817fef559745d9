"""A text as one caller may read it: without the values that its own rows lack."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from chains.database.catalog.schema import Table
from chains.database.engines.dialect import Dialect
from chains.database.view import View
from chains.knowledge.file.format import Example
from chains.knowledge.own_rows.citations import CitationFinder
from chains.knowledge.own_rows.names import Names
from chains.knowledge.own_rows.probing import Answers
from chains.knowledge.own_rows.values import NUMERIC, Citation, Value

# Each takes the place of a value that a column lacks, if the column lacks it too.
PLACEHOLDERS = _TEXT, _NUMBER = "(withheld)", "-1"
_ANY_TEXT = re.compile(r"(?i)^$|char|text|clob|^enum\(")
_GAP = "…"
_SEPARATORS = ",;，；、|/ "


class Redacted(NamedTuple):
    """`is_same`: as SQL, it gives this caller the same rows.

    `is_doubtful`: it has lost a value that may bear on this caller's rows.
    """

    text: str
    is_same: bool = True
    is_doubtful: bool = False


class Redactor:
    """Until it has `answers` it changes nothing, and only notes what is to be `asked`.

    With no `names`, nothing can be shown.
    """

    def __init__(self, view: View, finder: CitationFinder, names: Names | None) -> None:
        self.view = view
        self.finder = finder
        self.asked: dict[Value, None] = {}
        self.answers: Answers | None = None
        self.has_lost_rules = False
        self._names = names

    @property
    def is_asking(self) -> bool:
        return self.answers is None

    def rule(self, text: str, tables: Sequence[Table] = (), column: str = "") -> Redacted:
        """For a note on the tables or on one of their columns, a filter, or a term's meaning."""
        if text and self._names:
            redacted = self._redact(text, self.finder.in_rule(text, self._names, tables, column))
        else:
            redacted = Redacted("", is_same=not text, is_doubtful=bool(text))
        self.has_lost_rules |= redacted.is_doubtful
        return redacted

    def allows(self, example: Example) -> bool:
        """All or nothing: beside `customer_id <> 7`, the question may say who that is."""
        if (citations := self._in_example(example)) is None:
            return False
        self.asked |= dict.fromkeys(value for each in citations for value in each.values)
        return self.answers is None or not any(_foreign(citations, self.answers))

    def query(self, example: Example) -> str:
        """Empty unless it gives the same rows, and its question needs no change."""
        if (citations := self._in_example(example, is_rule=True)) is None:
            return ""
        question = f"\n{example.question}"
        redacted = self._redact(example.sql + question, citations)
        return redacted.text.removesuffix(question) if redacted.is_same else ""

    def _in_example(self, example: Example, *, is_rule: bool = False) -> list[Citation] | None:
        if self._names is None:
            return None
        return self.finder.in_example(example, self.view, self._names, is_rule=is_rule)

    def _redact(self, text: str, citations: Sequence[Citation]) -> Redacted:
        if self.answers is not None:
            return _redact(text, citations, self.answers, self.view.dialect)
        for each in citations:
            self.asked |= dict.fromkeys([*each.values, *_placeholders(each)])
        return Redacted(text)


def _foreign(citations: Sequence[Citation], answers: Answers) -> Iterator[Citation]:
    """In order, and without any that lies within one of them or within a literal that is kept."""
    reached = 0
    for each in sorted(citations, key=lambda c: (c.start, -c.end, c.kind != "test")):
        if each.end <= reached:
            continue
        if not any(answers[value].spelling == value.text for value in each.values):
            yield each
            reached = each.end
        elif each.kind == "test":
            reached = each.end


def _redact(
    text: str, citations: Sequence[Citation], answers: Answers, dialect: Dialect
) -> Redacted:
    told, reached, is_same, is_doubtful = "", 0, True, False
    cast = None
    for citation in _foreign(citations, answers):
        written = text[citation.start : citation.end]
        substitute = _substitute(citation, written, answers, dialect)
        if substitute and not all(map(_takes_placeholder, citation.values)):
            if (column := citation.column) and reached <= column[0] < citation.start:
                as_text = exp.cast(exp.var(text[column[0] : column[1]]), exp.DType.TEXT)
                told += text[reached : column[0]] + as_text.sql(dialect.sqlglot)
                cast, reached = column, column[1]
            substitute *= cast is not None and column == cast
        told += text[reached : citation.start]
        reached = citation.end
        if substitute:
            # PostgreSQL would read `!=-` as one operator.
            told += " " * told.endswith("!=") + substitute
            continue
        is_same = False
        is_doubtful |= citation.kind == "test"
        is_doubtful |= not all(answers[value].is_known for value in citation.values)
        if citation.kind != "code":
            told += _GAP
        elif written[-1] not in _SEPARATORS:
            # The last item takes the separator before it, and leaves a closing bracket.
            is_open = sum(map(told.count, "(（")) > sum(map(told.count, ")）"))
            told = told.rstrip(_SEPARATORS) + written[-1] * (is_open and written[-1] in ")）")
    return Redacted(told + text[reached:], is_same, is_doubtful)


def _substitute(citation: Citation, written: str, answers: Answers, dialect: Dialect) -> str:
    """A literal that the caller's rows compare with just as they do with the one that is cited."""
    values = citation.values
    if not (citation.is_plain and all(answers[value].is_known for value in values)):
        return ""
    if spellings := {answers[value].spelling for value in values} - {None}:
        is_one = len(spellings) == 1 == len(values)
        return exp.Literal.string(spellings.pop()).sql(dialect.sqlglot) if is_one else ""
    if any(
        answers[each].spelling or not answers[each].is_known for each in _placeholders(citation)
    ):
        return ""
    are_numbers = [value.place.column.type in NUMERIC for value in values]
    if all(are_numbers):
        return _NUMBER
    # Beside a number, MySQL reads a column of texts as numbers.
    return "" if any(are_numbers) or written[-1].isdigit() else f"'{_TEXT}'"


def _placeholders(citation: Citation) -> Iterator[Value]:
    for value in filter(_takes_placeholder, citation.values if citation.is_plain else ()):
        yield Value(value.place, _NUMBER if value.place.column.type in NUMERIC else _TEXT)


def _takes_placeholder(value: Value) -> bool:
    """Any other column, such as an enum or a UUID, must be cast to be compared with it."""
    column = value.place.column
    return column.type in NUMERIC or bool(_ANY_TEXT.search(column.declared_type))
