"""Runs answers through the check on their sentences, with no model and no database."""

import json
from collections import Counter
from datetime import date

from chains.sql.answering.claims.checker import Checker
from chains.sql.answering.claims.gate import Gate
from chains.sql.answering.claims.sentence_check import UnsupportedError
from chains.sql.answering.facts.summary import with_facts

TODAY = date(2026, 6, 15)
TYPES = {int: "integer", float: "float", str: "text", bool: "boolean"}


def table_of(case):
    """`columns` may be bare names, whose types are then those of the first row."""
    columns = [
        each if isinstance(each, dict) else {"name": each, "type": TYPES[type(cell)]}
        for each, cell in zip(case["columns"], (case["rows"] or [case["columns"]])[0], strict=True)
    ]
    run = {"name": "result_1", "database": "default", "engine": case.get("engine", "sqlite")}
    run |= {key: case[key] for key in ("question", "sql", "rows")}
    notes = [case["notes"]] if case.get("notes") else []
    return with_facts(
        run | {"columns": columns, "truncated": False, "warnings": [], "notes": notes}
    )


def faults(table, sentences):
    """For each sentence, why it is withheld. Empty if it passes."""
    checker = Checker([table.run["question"]], TODAY)
    checker.add_result(table, shown=min(len(table.rows), 50))
    gate = Gate(checker)
    for sentence in sentences:
        before = len(gate.faults)
        list(gate.admit(sentence))
        for fault in gate.faults[before:]:
            if not isinstance(fault, UnsupportedError):
                raise fault
        yield str(gate.faults[-1]) if gate.faults[before:] else ""


def verdicts(file):
    """Of a labelled set: each answer's origin, and each sentence with why it is withheld."""
    for case in map(json.loads, file.read_text("utf-8").splitlines()):
        table = table_of(case)
        for answer in case["answers"]:
            found = faults(table, [each["text"] for each in answer["sentences"]])
            for sentence, fault in zip(answer["sentences"], found, strict=True):
                yield answer["by"], sentence, fault


def rates(labelled):
    """The shares of true sentences that pass and of false ones that do not, with their numbers."""
    counts = Counter((bool(sentence["fault"]), bool(fault)) for _, sentence, fault in labelled)
    true, false = (counts[each, True] + counts[each, False] for each in (False, True))
    return (counts[False, False], true), (counts[True, True], false)
