"""Rows that the search for runs cannot find: statistics, and accounts above their subaccounts."""

import math
import re
from collections.abc import Iterator, Sequence
from statistics import median

from chains.spreadsheets.rows.arithmetic import Total, agreement, tolerance
from chains.spreadsheets.rows.looks import ODD
from chains.spreadsheets.rows.table import Measure, Row, Table, figures_of

_LONGEST_FOOTER = 7
_CODE = re.compile(r"\d+(?:[.-]\d+)*")
# The bits from which such rows are worth a question.
_TELLING = 2 * ODD


def under_codes(table: Table) -> list[Total]:
    """Account 1002 sums up 100201 and 100202 below it, and item 1 sums up 1.1 and 1.2."""
    rows = table.rows
    for column in range(min(len(rows[0].cells), 2)):
        codes = [found[0] if (found := _CODE.match(row.cells[column])) else "" for row in rows]
        ends, above = dict[int, int](), list[int]()
        for place, code in enumerate(codes):
            while above and not _is_under(code, codes[above[-1]]):
                above.pop()
            ends |= dict.fromkeys(above, place + 1)
            above.append(place)
        runs, evidence = dict[int, range](), 0.0
        for place, end in ends.items():
            row, parts = rows[place], [rows[at] for at in range(place + 1, end) if at not in ends]
            found_bits = [
                agreement(measure, figure, _sum(parts, at), tolerance(measure, row, len(parts)))
                for at, measure, figure in figures_of(row, table.measures)
                if measure.place != column
            ]
            bits = [each for each in found_bits if each is not None]
            if 2 * len(bits) >= len(found_bits):
                runs[place] = range(place + 1, end)
                evidence += (sum(bits) + ODD) / (1 if parts[1:] else 3) if any(bits) else 0
            else:
                evidence -= 2 * ODD
        if evidence >= _TELLING:
            return [Total(place, run, evidence) for place, run in sorted(runs.items())]
    return []


def _is_under(code: str, other: str) -> bool:
    rest = code.removeprefix(other)
    return bool(rest) and rest != code and (len(other) > 2 or not rest[0].isdigit())


def statistics(table: Table) -> list[Total]:
    """Such as the highest, the lowest and the mean, below the table or below each group."""
    rows = {place: row for place, row in enumerate(table.rows) if row.has_figures}
    evidence, places = max(
        ((_evidence(table, rows, each), each) for each in _candidates(table, rows)),
        default=(0, []),
    )
    found = [Total(place, range(0), evidence, is_mean=True) for place in places]
    return found if evidence >= _TELLING else []


def _candidates(table: Table, rows: dict[int, Row]) -> Iterator[list[int]]:
    """The last few rows, or all that are like the last one."""
    if len(rows) < 5 or not table.labels:
        return
    places = list(rows)
    last = rows[places[-1]]
    for size in range(2, min(_LONGEST_FOOTER, len(places) - 3) + 1):
        if all(rows[at].count == 1 and not rows[at].is_in_series for at in places[-size:]):
            yield places[-size:]

    def shape(row: Row) -> list[bool]:
        return [bool(row.cells[at]) for at in table.labels]

    single = {place: row for place, row in rows.items() if row.count == 1}
    if last.is_lacking:
        named = {at for at, row in single.items() if row.name == "total"}
        for alike, others in (
            ({at for at, row in single.items() if shape(row) == shape(last)}, set[int]()),
            ({at for at, row in single.items() if row.label == last.label}, named),
        ):
            if 2 * len(alike) <= len(rows) and (len(alike) > 1 or not others):
                yield sorted(alike | others)


def _evidence(table: Table, rows: dict[int, Row], places: list[int]) -> float:
    """The bits in every one of these rows' being a statistic of the others."""
    members, data = set(places), list[Row]()
    group, spans = range(0), list[tuple[Row, range]]()
    for place, row in rows.items():
        if place not in members:
            data.append(row)
            continue
        if len(data) > group.stop:
            group = range(group.stop, len(data))
        spans.append((row, group))
    kinds, weights, total = list[str](), list[float](), 0.0
    for row, group in reversed(spans):
        found = statistics_of(data[group.start : group.stop], row, table.measures)
        if group.stop == len(data):
            found |= statistics_of(data, row, table.measures)
            bits = statistics_of(_labelled(row, data), row, table.measures).get("sum")
            if bits and "sum" not in found:
                found["sum by label"] = bits
        if not found:
            return 0
        kind = max(found, key=found.__getitem__)
        total += found[kind] - (1 if kind in kinds else 2.5)
        total += row.wording if (kind, row.name) == ("mean", "average") else 0
        kinds.append(kind)
        weights.append(found[kind])
    is_footer = len({group for _, group in spans}) == 1
    if set(kinds) <= {"sum", "mean"} or (is_footer and not _is_footer(table, data, spans, kinds)):
        return 0
    total += max(row.look - row.wording for row, _ in spans)
    # One row, or copies of figures that the table has anyway, are never more than a doubt.
    pairs = zip(kinds, weights, strict=True)
    if kinds[1:] and any(bits and kind not in ("max", "min", "median") for kind, bits in pairs):
        return total
    return min(total, _TELLING) if all(weights) else 0


def _is_footer(
    table: Table, data: list[Row], spans: list[tuple[Row, range]], kinds: list[str]
) -> bool:
    """`kinds` are from the last row up. What follows a sum is left to `closing`."""
    own = [kind for kind in kinds if kind != "sum by label"]
    # A table that is sorted, or has a row twice, may end in its highest figures.
    if kinds[-1] == "sum" or len(set(own)) < len(own):
        return False
    # A last row of data, such as one of 0, may leave the sum or the mean below it as it is.
    first, *others = (row for row, _ in spans)
    return not any(
        kind in ("sum", "mean") and kind in statistics_of([*data, first], row, table.measures)
        for row, kind in zip(reversed(others), kinds, strict=False)
    )


def _labelled(row: Row, data: list[Row]) -> list[Row]:
    words = {row.label.casefold(), *row.label.casefold().split()}
    if not row.is_lacking:
        return []
    found = [each for each in data if not words.isdisjoint(map(str.casefold, each.cells))]
    return found if found[1:] else []


def statistics_of(run: list[Row], row: Row, measures: Sequence[Measure]) -> dict[str, float]:
    """The statistics of the run that all of the row's figures are, each with its bits."""
    kinds = dict.fromkeys(("sum", "mean", "count", "spread", "max", "min", "median"), 0.0)
    for at, measure, figure in figures_of(row, measures):
        filled = [each for each in run if each.figures[at] is not None]
        values = [each.figures[at] or 0 for each in filled if each.count == 1]
        if not (values and kinds):
            return {}
        count, total = sum(each.count for each in filled), _sum(filled, at)
        squares = sum((each - total / count) ** 2 for each in values)
        highest, lowest = max(values), min(values)
        if count > len(values):
            # The extremes may be among the rows that were only summed.
            highest, lowest = max(highest, figure), min(lowest, figure)
        wanted = {
            "sum": total,
            "mean": total / count,
            "count": count,
            "spread": math.sqrt(squares / max(len(values) - 1, 1)),
            "max": highest,
            "min": lowest,
            "median": median(values),
        }
        within = tolerance(measure, row, 1) * 1.001
        bits = measure.surprise(figure, 2 * within)
        # A copy of another figure, or an extreme, is as likely as any one of them.
        if (same := measure.values.count(figure) - 1) or figure in (highest, lowest):
            bits = math.log2(len(measure.values) / max(same, 1)) if same < 3 else 0
        kinds = {k: sum_ + bits for k, sum_ in kinds.items() if abs(figure - wanted[k]) <= within}
    return kinds


def _sum(rows: Sequence[Row], at: int) -> float:
    return sum(row.figures[at] or 0 for row in rows)
