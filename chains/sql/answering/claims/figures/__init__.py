"""Finds the cell or the fact that a number stands for, with its label, measure and direction."""

from chains.sql.answering.claims.figures import cells, changes, counts, totals
from chains.sql.answering.claims.figures.figure import Figure, Value
from chains.sql.answering.claims.reading.cues import EVERY, NEGATION, wording

_SUMMED = wording(
    r"total\w*|together|combined|of all|across all|averag\w+|accounts? for", "总|合计|共|占|平均"
)
# The plainest source comes first.
_SOURCES = (
    cells.cells,
    totals.totals,
    counts.counts,
    totals.shares,
    changes.changes,
    cells.complements,
    cells.bounds,
    cells.keys_and_texts,
)


def resolve(figure: Figure) -> Value | None:
    if not figure.rows:
        return None
    if figure.number.is_bound and NEGATION.search(figure.words_before[-12:]):
        return next(cells.bounds(figure, is_denied=True), None)
    # "All are over 200" is not borne out by one that is.
    is_of_all = figure.number.is_bound and figure.says(EVERY) and not figure.is_change
    for source in (
        [cells.bounds, counts.counts]
        if is_of_all and len(figure.rows) > 1 and not figure.says(_SUMMED)
        else _SOURCES
    ):
        if value := next(source(figure), None):
            return value
        if figure.has_wrong_direction:
            return None
    return None
