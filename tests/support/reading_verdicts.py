"""Judges what the reader makes of generated reports and plain tables."""

import re
from collections import Counter
from decimal import Decimal
from typing import NamedTuple

from chains.errors import AskServeError
from tests.support.spreadsheets import read_all

# Opening a database costs more than reading a small file, so several files share one.
BATCH = 25
# How many times a file is read again, in search of the answers that give its truth.
_MOST_READINGS = 40


class Verdict(NamedTuple):
    seed: int
    features: list
    # What is wrong, or "".
    fault: str
    asks: bool = False
    has_wrong_count: bool = False

    def __str__(self):
        outcome = self.fault or ("asks" if self.asks else "right")
        return f"seed {self.seed}: {outcome} [{', '.join(self.features)}]"


def verdicts(generate, judge, seeds):
    """`generate` is `report` or `plain_table`, and `judge` the function here that goes with it."""
    found = []
    for start in range(0, len(seeds), BATCH):
        files = {seed: generate(seed) for seed in seeds[start : start + BATCH]}
        try:
            tables = tables_of({file.name: file.data for file in files.values()})
        except AskServeError as error:
            if len(files) == 1:
                ((seed, file),) = files.items()
                found.append(Verdict(seed, file.features, f"refused: {error.__cause__ or error!r}"))
            else:
                found += (each for seed in files for each in verdicts(generate, judge, [seed]))
            continue
        for seed, file in files.items():
            own = [table for table in tables if table.reading.file == file.name]
            found.append(Verdict(seed, file.features, *judge(file, own)))
    return found


def tables_of(files, choices=None):
    return list(read_all(files, choices=choices)[0].values())


def doubts_on(table, *columns):
    return [doubt for doubt in table.reading.doubts if {*columns} & {*doubt.columns}]


def with_choice(choices, table, choice):
    return _merged(choices, {"tables": {table.reading.source: choice.reading}})


def _merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def judge_report(report, tables):
    """Each sum is true or is asked about, and then some answers make all of them true."""
    fault, asked, has_wrong_count = _compared(report, tables)
    if fault or not asked:
        return fault, bool(asked), has_wrong_count
    waiting, tried = [with_choice({}, *each) for each in reversed(asked)], []
    while waiting and len(tried) < _MOST_READINGS:
        if (choices := waiting.pop()) in tried:
            continue
        tried.append(choices)
        try:
            tables = tables_of({report.name: report.data}, choices)
        except AskServeError as error:
            return f"refused with {choices}: {error.__cause__ or error!r}", True, False
        fault, asked, has_wrong_count = _compared(report, tables)
        if not fault and not asked:
            return "", True, has_wrong_count
        waiting += (with_choice(choices, *each) for each in reversed(asked))
    return "asks, but no choice gives the truth", True, False


def _compared(report, tables):
    """The first sum that is wrong unasked, the first doubt's choices, and if a count is wrong."""
    faults, asked, has_wrong_count, used = [], [], False, Counter()
    for truth in report.tables:
        places = [(table, name) for table in tables for name in _named(table, truth.measure)]
        if len(places) <= used[truth.measure]:
            faults.append(f"no column {truth.measure} in {[list(each.types) for each in tables]}")
            continue
        table, measure = places[used[truth.measure]]
        used[truth.measure] += 1
        has_wrong_count |= len(table.rows) != truth.rows
        for heading, true in {None: {None: truth.total}, **truth.groups}.items():
            by = _named(table, heading)[:1] if heading else []
            if doubts := doubts_on(table, measure, *by):
                asked = asked or [(table, choice) for choice in doubts[0].choices]
            elif table.types[measure] == "VARCHAR":
                faults.append(f"{measure} is text")
            elif (sums := _sums(table, measure, by)) != {k: v for k, v in true.items() if v}:
                what = f"{measure} by {heading}" if heading else measure
                faults.append(f"{what} is {_shown(sums)}, not {_shown(true)}")
    return next(iter(faults), ""), asked, has_wrong_count


def _named(table, heading):
    """A title that was joined to the headings makes no sum wrong."""
    form = re.compile(rf"(.* )?{re.escape(heading)}(_\d)?")
    return list(filter(form.fullmatch, table.types))


def _sums(table, measure, by):
    sums = Counter()
    labels = table.column(*by) if by else [None] * len(table.rows)
    for label, value in zip(labels, table.column(measure), strict=True):
        sums[label] += Decimal(str(value or 0))
    return {label: total for label, total in sums.items() if total}


def _shown(sums):
    return ", ".join(f"{label or ''} {total}".strip() for label, total in sums.items()) or "0"


def judge_plain_table(plain, tables):
    """It is read cell for cell, even while a doubt is open."""
    asks = any(table.reading.doubts for table in tables)
    rows = [row for table in tables for row in table.rows]
    if len(rows) != len(plain.rows):
        return f"has {len(rows)} rows of {len(plain.rows)}" + ", and asks" * asks, asks, True
    if (headings := [list(table.types) for table in tables]) != [plain.headings]:
        return f"has the headings {headings}", asks, False
    for number, (row, true_row) in enumerate(zip(rows, plain.rows, strict=True), 2):
        for cell, true in zip(row, true_row, strict=True):
            if cell != true and str(cell) != str(true):
                what = "is filled in with" if true is None else f"has {true} as"
                return f"row {number} {what} {cell}" + ", and asks" * asks, asks, False
    return "", asks, False
