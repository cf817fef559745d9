"""Decides which rows are totals, and which may be."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from chains.spreadsheets.rows.arithmetic import Total, tolerance
from chains.spreadsheets.rows.looks import ODD, learn_from
from chains.spreadsheets.rows.search import adding_up
from chains.spreadsheets.rows.summaries import statistics, under_codes
from chains.spreadsheets.rows.table import Row, Table, figures_of
from chains.spreadsheets.sheet import Facts

# The bits from which a row is left out, and from which the person is asked.
SURE, DOUBTFUL = 14, 3.5
# More rows than this after a total, shaped like data, are data that was added below it.
FEW_ROWS = 4
_STATED = math.inf
_LEVELS = 3
_NEARBY_ROWS = 2_000


def find_totals(table: Table, facts: Facts) -> list[Total]:
    """Each with its final evidence, which is at least `DOUBTFUL`."""
    if len(table.rows) < 2 or not any(row.has_figures for row in table.rows):
        return []
    stated = list(_by_formula(table, facts))
    # One row amid the data may be a payment of others, entered as their sum.
    if len(stated) == 1 and 0 < stated[0].place < len(table.rows) - FEW_ROWS:
        stated = [
            s._replace(evidence=SURE - 1) if table.rows[s.place].look < 0 else s for s in stated
        ]
    by_place = {each.place: each for each in (*statistics(table), *under_codes(table), *stated)}
    stated, known = list(by_place.values()), set(by_place)
    totals = [*stated, *_among(table, known)]
    sure = {table.rows[each.place] for each in totals if each.evidence >= SURE}
    if totals and learn_from(table, sure, {table.rows[each.place] for each in totals}):
        totals = [*stated, *_among(table, known)]
    totals += _margins(table, totals)
    totals += _out_of_date(table, totals)
    totals = totals or list(_roughly_closing(table))
    return sorted(totals, key=lambda each: each.place)


def covered_by(totals: Iterable[Total], size: int) -> list[bool]:
    """Whether each row is in the run of one of these."""
    covered, end = [False] * size, 0
    for run in sorted((each.run for each in totals), key=lambda run: run.start):
        start, end = max(run.start, end), max(run.stop, end)
        covered[start:end] = [True] * (end - start)
    return covered


def _by_formula(table: Table, facts: Facts) -> Iterator[Total]:
    numbers, known = [row.number - 1 for row in table.rows], set[int]()
    for place, row in enumerate(table.rows if facts.formulas else ()):
        for formula in facts.formulas.get(row.number - 1, {}).values():
            first = bisect_left(numbers, min((each.start for each in formula.rows), default=0))
            last = bisect_left(numbers, max((each.stop for each in formula.rows), default=0))
            if formula.kind != "other" and first < last and row.count == 1:
                yield Total(place, range(first, last), _STATED, formula.kind != "sum")
                known.add(row.number - 1)
                break
            read = {number for each in formula.rows[:9] for number in each[:9]}
            # Such as a profit, which is the revenue's total less that of the costs.
            if len(read) == 1 and row.look >= ODD and row.count == 1:
                # The total of a group of one row may only point at it.
                if (
                    abs(first - place) == 1
                    and first < last
                    and table.rows[first].figures == row.figures
                ):
                    yield Total(place, range(first, last), _STATED)
                    known.add(row.number - 1)
                    break
            elif len(read) > 1 and read <= known:
                yield Total(place, range(0), _STATED)
                known.add(row.number - 1)
                break


def _among(table: Table, known: set[int]) -> Iterator[Total]:
    """The totals that arithmetic finds among the other rows."""
    places = [place for place in range(len(table.rows)) if place not in known]
    for place in known:
        if place + 1 < len(table.rows):
            table.rows[place + 1].follows_gap = True
    rest = Table([table.rows[place] for place in places], table.measures, table.labels)
    if sum(row.has_figures for row in rest.rows) < 2:
        return
    for total in _weighed(adding_up(rest), rest.rows):
        run = total.run and range(places[total.run.start], places[total.run.stop - 1] + 1)
        yield total._replace(place=places[total.place], run=run)


def _weighed(totals: list[Total], rows: Sequence[Row]) -> list[Total]:
    """Totals bear each other out: an outer one adds up only if those within it are totals too."""
    weights = dict.fromkeys((each.place for each in totals), 0.0)
    namesakes = [at for at, row in enumerate(rows) if row.name and at not in weights]
    pending = totals
    for _ in range(_LEVELS):
        within = _outermost(pending, len(rows))
        sums = [each for each in pending if not each.is_mean]
        gaps = _uncovered_stretches(sums or pending, rows, weights.keys())
        best_look = max((rows[each.place].look for each in pending), default=0)
        gains = {each: each.support(rows[each.place]) for each in pending}
        joint = sum(gains.values()) - gaps * (10 - max(min(best_look / 2, 6), 0))
        joint += max((each.evidence - gains[each] for each in within), default=0) * (gaps < 1)
        # A payment may equal the invoices above it, and has a date or a number as they do.
        if (best_look < ODD and gaps >= 1) or all(
            _is_like_data(rows[each.place]) for each in pending
        ):
            joint = min(joint, SURE - 1)
        if joint - _unearned_words(pending, rows, gaps, namesakes) < SURE:
            joint = min(joint, SURE - 1)
        pending = []
        for total, inner in within.items():
            support = sum(gains[each] for each in inner)
            own = total.evidence + min(support, 4 if total.is_mean else 10)
            is_one_of_many = len(within) > 1 and not total.is_mean
            weight = min(joint, own + ((6 if gaps else SURE * 10) if is_one_of_many else 0))
            # It bears out only those whose figures would have changed its own.
            shown = [at for at, each in enumerate(rows[total.place].figures) if each is not None]
            for each in (total, *inner):
                figures = rows[each.place].figures
                if any(figures[at] is not None for at in shown):
                    weights[each.place] = max(weights[each.place], weight)
            # One that would be sure by itself is worth a question, whatever stands around it.
            if total.evidence >= SURE:
                weights[total.place] = max(weights[total.place], DOUBTFUL + 1)
            pending += (each for each in inner if weights[each.place] < SURE)
    # Beside totals that formulas have shown, one that is shaped like them need only add up.
    for place in (at for at in weights if rows[at].is_like_totals and rows[at].is_lacking):
        weights[place] = max(weights[place], SURE)
    found = (each._replace(evidence=weights[each.place]) for each in totals)
    return [each for each in found if each.evidence >= DOUBTFUL]


def _unearned_words(
    totals: list[Total], rows: Sequence[Row], gaps: float, namesakes: list[int]
) -> float:
    """A firm may be named Total. Such words count in full only where all else is as in a report."""
    words = [0, *(rows[each.place].wording for each in totals)]
    named = [each for each in totals if rows[each.place].name]

    def adds_up(total: Total) -> bool:
        row = rows[total.place]
        is_telling = total.evidence >= row.look + 2 or sum(map(bool, row.figures)) != 1
        return (total.summed > 1 and is_telling) or (total.place, len(rows)) == (1, 2)

    is_plain = any(map(adds_up, named)) and all(each.is_plain for each in named)
    is_plain &= all(each.summed > 1 or rows[each.place].look > 0 for each in totals)
    covered = covered_by(totals, len(rows)).count(True)
    is_partial = gaps >= 1 and 3 * (len(rows) - covered - len(totals)) > covered
    if is_plain and not (is_partial or namesakes):
        return 0
    return sum(words) - min(max(words), ODD)


def _is_like_data(row: Row) -> bool:
    return row.is_in_series and not (row.name or row.oddness or row.is_lacking)


def _outermost(totals: list[Total], size: int) -> dict[Total, list[Total]]:
    """Those in no other's run, each with the totals that are in its own."""
    covered, by_place = covered_by(totals, size), {each.place: each for each in totals}
    return {
        total: [by_place[at] for at in total.run if at in by_place]
        for total in totals
        if not covered[total.place]
    }


def _uncovered_stretches(totals: list[Total], rows: Sequence[Row], known: Iterable[int]) -> float:
    """A report sums up all its rows. Stretches that no total covers suggest a coincidence."""
    covered, gaps, stretch = covered_by(totals, len(rows)), 0.0, list[Row]()
    for place in known:
        covered[place] = True
    for row, is_covered in zip(rows, covered, strict=True):
        if is_covered:
            # A block that is set apart may well have no total.
            gaps -= 0.5 * bool(stretch and row.follows_gap)
            stretch = []
        elif any(row.figures) and row.look < ODD:
            gaps += not stretch
            stretch.append(row)
    # A few figures may follow the closing total.
    is_tail = 0 < len(stretch) <= FEW_ROWS and not any(row.look < 0 for row in stretch)
    return gaps - 0.7 * (is_tail and all(each.place >= each.run.stop for each in totals))


def _margins(table: Table, totals: list[Total]) -> Iterator[Total]:
    """Rows of one label, such as "World", that come to as much as all the other rows together."""
    if any(row.count > 1 for row in table.rows):
        return
    gone = {each.place for each in totals}
    rows = {at: row for at, row in enumerate(table.rows) if at not in gone and row.has_figures}
    for column in table.labels[:6]:
        groups = defaultdict[str, list[int]](list)
        for place, row in rows.items():
            groups[row.cells[column]].append(place)
        if not 2 < len(groups) <= len(rows) / 2:
            continue
        for at, measure in enumerate(table.measures[-4:], max(len(table.measures) - 4, 0)):
            sums = {
                label: sum(rows[place].figures[at] or 0 for place in places)
                for label, places in groups.items()
            }
            label = max(sums, key=lambda each: abs(sums[each]))
            own, places = sums[label], groups[label]
            within = 1.2 * len(rows) ** 0.5 * measure.unit
            distance = abs(2 * own - sum(sums.values()))
            width = measure.step if distance < measure.unit / 1000 else 2 * within
            is_named = all(rows[place].name for place in places)
            # A budget's income may equal its spending, so with no name it is only in doubt.
            if (
                len(places) > 1
                and distance <= within
                and abs(own) > width * (30 if is_named else 3000)
            ):
                evidence = SURE if is_named else DOUBTFUL + 1
                yield from (Total(place, range(place, place), evidence) for place in places)
                for place in places:
                    del rows[place]
                break


def _out_of_date(table: Table, totals: list[Total]) -> Iterator[Total]:
    """Rows that look like totals and are about as large as one, but do not add up."""
    rows, known = table.rows, {each.place for each in totals}
    # A row that was added into a sure total is data, whatever it looks like.
    covered = covered_by((each for each in totals if SURE <= each.evidence != _STATED), len(rows))
    last = max(place for place, row in enumerate(rows) if row.has_figures)
    start = 0
    for place, row in enumerate(rows):
        is_named = row.name == "total"
        if place in known:
            start = place + 1
        elif not covered[place] and (
            is_named or (row.look >= ODD and (totals or place in (0, last)))
        ):
            end = next(
                (at for at in range(place + 1, min(place + _NEARBY_ROWS, last + 1)) if at in known),
                last + 1,
            )
            runs = [range(start, place), range(place + 1, end), range(place)]
            for run in runs if place == last or row.look >= 2 * ODD else runs[:2]:
                data = [rows[at] for at in run[-_NEARBY_ROWS:] if at not in known]
                is_odd = row.name in ("total", "average") and row.oddness >= 2 * ODD and bool(data)
                is_odd |= place == last and row.is_lacking and _is_above_sum(row, data)
                if is_odd or _is_about_sum(row, data, is_named=is_named):
                    yield Total(place, run, DOUBTFUL)
                    known.add(place)
                    start = place + 1
                    break


def _roughly_closing(table: Table) -> Iterator[Total]:
    """A last row that is the sum but for rounding, which in small whole numbers proves nothing."""
    *data, last = (row for row in table.rows if row.has_figures)
    if len(data) < 3 or last.look < 0:
        return
    if all(
        0
        < abs(figure - sum(row.figures[at] or 0 for row in data))
        <= min(tolerance(measure, last, len(data)), figure / 25)
        for at, measure, figure in figures_of(last, table.measures)
    ):
        place = table.rows.index(last)
        yield Total(place, range(place), DOUBTFUL)


def _is_above_sum(row: Row, data: list[Row]) -> bool:
    """A list of the largest few may end in the total of all."""
    return len(data) > 2 and all(
        figure > sum(abs(each.figures[at] or 0) for each in data)
        for at, figure in enumerate(row.figures)
        if figure is not None
    )


def _is_about_sum(row: Row, data: list[Row], *, is_named: bool) -> bool:
    verdicts = []
    for at, figure in enumerate(row.figures):
        parts = [part for each in data if (part := each.figures[at])]
        if figure and len(parts) > (1 if is_named else 2) and (total := sum(parts)):
            largest = max(abs(each.figures[at] or 0) / each.count for each in data)
            share = figure / total
            # Subtotals that were not found would double the sum, or treble it.
            is_near = any(abs(share * times - 1) < 0.02 for times in (2, 3, 4)) and len(parts) > 5
            if is_named:
                least = largest * (1 if share > 0.75 or is_near else 2)
                verdicts.append(abs(figure) > least or 0.9 < share < 1.1)
            else:
                verdicts.append(abs(figure) > 1.5 * largest and (0.85 < share < 1.15 or is_near))
    return 2 * sum(verdicts) > len(verdicts) - is_named and any(verdicts)
