"""What follows a table's closing total, or stands below it: tax, averages, signatures, remarks."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from chains.spreadsheets.patterns import kind_of, narrowed
from chains.spreadsheets.rows.arithmetic import Total, tolerance
from chains.spreadsheets.rows.looks import BARE_TOTAL
from chains.spreadsheets.rows.summaries import statistics_of
from chains.spreadsheets.rows.table import Row, Table, figures_of
from chains.spreadsheets.rows.totals import FEW_ROWS, covered_by
from chains.spreadsheets.sheet import Facts

_LAST_ROWS = 15
_RATE = re.compile(r"(\d+(?:[.,]\d+)?) ?%")
# A footnote, "Source: …", or a sentence.
_REMARK = re.compile(r"^\*|^[^:：\d]{1,20}[:：]|。$|^(?:\S+ ){3,}\S{4,}\.$")


def after_closing_total(
    table: Table, totals: Sequence[Total], facts: Facts
) -> tuple[list[Row], list[Row]]:
    """The rows after it that are not data, and those that may not be."""
    rows, places = table.rows, {each.place for each in totals}
    if (closing := _closing(table, totals)) is None:
        return [], []
    total = rows[closing.place]
    data = [row for at, row in enumerate(rows[: closing.place]) if at not in places]
    tail = [row for at, row in enumerate(rows) if at > closing.place and at not in places]
    usual = _usual_width(data)
    derived = [row for row in tail if _is_derived(row, tail, data, table, facts)]

    def is_like_data(row: Row) -> bool:
        more = len(row.texts) - len(total.texts)
        has_own = any(row.cells[at] and not total.cells[at] for at in table.labels)
        is_full = len(row.texts) >= usual or more > (0 if has_own else 1)
        has_words = _has_words_for_figures(row, table)
        is_written_out = row.has_figures or (row.is_in_series and usual <= 2)
        return row not in derived and is_written_out and is_full and not has_words

    like_data = list(filter(is_like_data, tail))
    # A row of data may equal a statistic too, so that tells only if none is left over.
    if all(not row.is_in_series and statistics_of(data, row, table.measures) for row in like_data):
        like_data = []
    apart = [row for row in tail if row not in like_data]
    if not like_data:
        return apart, []
    # Where the total itself has empty cells, a row that has none is one more item.
    is_alone = sum(not each.is_mean and each.place <= closing.place for each in totals) == 1
    is_closed = any(each.place > closing.place and not each.is_mean for each in totals)
    if (
        len(total.texts) < usual
        or len(like_data) > FEW_ROWS
        or any(row.is_in_series for row in like_data)
        or not (derived or closing.run.start <= _first_figures(rows))
    ):
        first, last = like_data[0].number, like_data[-1].number
        # Among rows of data, a full one is a whole percentage of their sum only by chance.
        chance = [row for row in derived if row.number > first and len(row.texts) >= usual]
        gone = (row for row in apart if row in derived or row.number > last)
        return [row for row in gone if row not in chance], []
    names_no_group = BARE_TOTAL.fullmatch(total.label) or (
        total.name == "hint" and " " not in total.label
    )
    if derived or (is_closed and is_alone and names_no_group):
        return tail, []
    return apart, like_data


def remarks_below(table: Table, totals: set[Row]) -> list[Row]:
    """The last rows, if they are only a few words, and are not shaped like the rows above."""
    last = table.rows[: -_LAST_ROWS - 1 : -1]
    width = max(len(row.texts) for row in last) if last else 0

    def may_be_remark(row: Row) -> bool:
        texts = row.texts
        is_signed = all(re.search("[:：]", text) for text in texts[::2])
        are_words = all(kind_of(text) != "number" for text in texts)
        are_few = len(texts) == 1 or 3 * len(texts) <= width
        return bool(texts) and are_words and (are_few or is_signed) and row not in totals

    closing = list(takewhile(may_be_remark, last))
    while closing and len(closing) < len(last):
        first, above = closing[-1], last[len(closing)]
        others = (row.cells[first.label_place] for row in last[len(closing) :])
        is_worded = _REMARK.search(first.label) and not any(map(_REMARK.search, others))
        is_astray = any(_has_words_for_figures(row, table) for row in closing)
        is_apart = first.follows_gap or above in totals or (is_astray and len(above.texts) > 2)
        # A total whose formula has no saved value, unless other rows are as bare or so named.
        is_total = BARE_TOTAL.fullmatch(first.label) and all(
            row.has_figures and not row.name for row in last[len(closing) :] if row not in totals
        )
        if (width > 1 or above in totals) and (is_apart or is_worded or is_total):
            return closing[::-1]
        closing.pop()
    return []


def _has_words_for_figures(row: Row, table: Table) -> bool:
    return any(kind_of(row.cells[each.place]) == "text" for each in table.measures)


def _closing(table: Table, totals: Sequence[Total]) -> Total | None:
    """The first total near the end that leaves nothing above it unsummed, and no group below."""
    rows = table.rows
    sums = [
        each for each in totals if not each.is_mean and each.run and each.run.stop <= each.place
    ]
    for total in sums:
        if total.place < len(rows) - _LAST_ROWS - 1:
            continue
        later = [each for each in totals if each.place > total.place]
        if any(
            (each.run and each.run.start > total.place and not each.is_mean)
            or rows[each.place].label == rows[total.place].label
            for each in later
        ):
            continue
        earlier = [each for each in totals if each.place <= total.place]
        covered = covered_by(earlier, len(rows))
        for each in earlier:
            covered[each.place] = True
        if all(covered[at] or not any(rows[at].figures) for at in range(total.place)):
            return total
    return None


def _first_figures(rows: Sequence[Row]) -> int:
    return next((at for at, row in enumerate(rows) if any(row.figures)), 0)


def _usual_width(rows: Sequence[Row]) -> int:
    """How many cells a row of data has, even where its group's label is left unwritten."""
    widths = Counter(len(row.texts) for row in rows if row.has_figures and row.count == 1)
    return min((width for width, count in widths.items() if 4 * count >= widths.total()), default=0)


def _is_derived(row: Row, tail: list[Row], data: list[Row], table: Table, facts: Facts) -> bool:
    """Whether its figure is worked out from the rows above, as a rate of their sum is."""
    if row.number - 1 in facts.formulas:
        return True
    places = [measure.place for _, measure, _ in figures_of(row, table.measures)]
    if places and all("%" in row.cells[at] and "%" not in data[0].cells[at] for at in places):
        return True
    stated = _RATE.search(narrowed(" ".join(row.texts)))
    rate = float(stated[1].replace(",", ".")) / 100 if stated else None
    for at, measure, figure in figures_of(row, table.measures):
        if not figure or row.is_in_series:
            continue
        total = sum(each.figures[at] or 0 for each in data)
        between = sum(each.figures[at] or 0 for each in tail[: tail.index(row)])
        within = tolerance(measure, row, 1) * 1.001
        for base in filter(None, (total, total + between)):
            # With no rate in its label, a whole percentage tells only if few figures are one.
            share = rate or round(abs(figure / base), 2)
            is_telling = rate or (0 < share <= 0.3 and abs(base) > 5_000 * within)
            if is_telling and any(
                abs(abs(figure) - abs(base * each)) <= within
                for each in (share, share / (1 + share))
            ):
                return True
    return False
