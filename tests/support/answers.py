"""Runs answers through the check on their sentences, with no model and no database."""

from datetime import date

from chains.sql.answering.claims.checker import Checker, UnsupportedError
from chains.sql.answering.facts.summary import facts_of
from chains.sql.answering.facts.table import ResultTable
from chains.text.numerals import levelled

TODAY = date(2026, 6, 15)


def table_of(case):
    run = {"name": "result_1", "database": "default", "engine": "sqlite", "truncated": False}
    run |= {
        key: case[key] for key in ("question", "sql", "columns", "rows", "engine") if key in case
    }
    run |= {"warnings": [], "notes": [case["notes"]] if case.get("notes") else []}
    return ResultTable(run | {"facts": facts_of(ResultTable(run))})


def faults(table, sentences):
    """For each sentence, why it is withheld. Empty if it passes."""
    checker = Checker([table.run["question"]], TODAY)
    checker.add_result(table, shown=min(len(table.rows), 50))
    headings = []
    for sentence in sentences:
        words = sentence.strip()
        is_heading = words.startswith("|") and not headings
        if is_heading or not words.startswith("|"):
            headings = levelled(words).strip("|").split("|") if is_heading else []
        try:
            checker.claims(sentence, headings, is_heading=is_heading)
            yield ""
        except UnsupportedError as error:
            yield str(error)
