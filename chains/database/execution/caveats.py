"""What the way that files were read means for one query: a warning, or a question first."""

from collections.abc import Sequence

from chains.database.access.scope import Scope
from chains.database.access.visibility import Visibility
from chains.database.doubts import OpenDoubt, on_table, question_of, refusal
from chains.database.files import Files
from chains.database.guard.admission import Admitted
from chains.database.guard.usage import TableUse, Usage, usage_of
from chains.notices import Notice

_ON_A_RESULT = 12


def check_doubts(query: Admitted, visibility: Visibility, files: Files) -> tuple[str, ...]:
    """Raises `AmbiguousFileError`, or else gives the warnings that bear on the result."""
    scope, reading = query.sources.scope, files.reading
    remarked = {each.name: each for each in reading.tables if each.doubts or each.notes}
    asked: list[OpenDoubt] = []
    questions: list[str] = []
    notes: list[str] = []
    for key, use in _usage(query, scope).items() if remarked else ():
        if (read := remarked.get(key[-1])) is None:
            continue
        visible = scope.find(key)
        for doubt in read.doubts:
            told = visibility.as_told(doubt, read, visible)
            if doubt.is_about_rows:
                stops = use.is_aggregated or not use.summed.issubset(doubt.unaffected)
                stops |= not use.columns.isdisjoint(doubt.columns)
            else:
                stops = bool(use.columns) and _bears_on(doubt.columns, use)
            if stops:
                asked.append(told)
            elif doubt.is_about_rows and not (use.summed and use.columns <= use.summed):
                questions.append(question_of(told))
        if visible:
            bearing = [n for n in read.notes if n.is_warning and _bears_on(n.columns, use)]
            notes += (on_table(read.name, n.text) for n in visibility.as_shown(bearing, visible))
    if asked:
        # Those whose cells are withheld may be alike.
        distinct = list({repr(each): each for each in asked}.values())
        raise refusal(distinct, is_upload=files.is_private)
    notes += (each.text for each in visibility.notes() if each.is_warning)
    return _cut([*dict.fromkeys([*questions, *notes])])


def _usage(query: Admitted, scope: Scope) -> Usage:
    """With what the caller's row filters read."""
    usage = usage_of(query.parsed, query.sources)
    for key in list(usage):
        for other, use in scope.policy.usage_of_filter(key).items() if scope.policy else ():
            usage[other].columns |= use.columns
            usage[other].summed |= use.summed
            usage[other].is_aggregated |= use.is_aggregated
    return usage


def _bears_on(columns: Sequence[str], use: TableUse) -> bool:
    return not (columns and use.columns.isdisjoint(columns))


def _cut(warnings: list[str]) -> tuple[str, ...]:
    if (more := len(warnings) - _ON_A_RESULT) > 1:
        rest = Notice(
            "files.more_notes",
            "There are {count:,} more notes on how the files were read. The page's list of tables "
            "and `askserve doctor` have them.",
            count=more,
        )
        return *warnings[:_ON_A_RESULT], rest
    return tuple(warnings)
