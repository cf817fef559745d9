"""The top of an order: rows with no value that come first, and ties where it is cut."""

import re
from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from chains.database.results import QueryResult
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Field
from chains.sql.querying.checks.case import (
    Case,
    Probe,
    Reading,
    Suspicion,
    any_row,
)
from chains.sql.querying.checks.keys import may_be_null, unsettled
from chains.sql.querying.checks.limits import Cut, cut_of, wish
from chains.sql.querying.checks.orderings import RANKS, Ordering, nulls_last, orderings
from chains.sql.querying.checks.syntax import branches_of
from chains.sql.querying.checks.variants import changed_by, comparable, rewritten
from chains.text.characters import fold, plain

# How far past the cut tied rows are counted, and the longest top whose ties matter.
_PAST_THE_CUT, _LONGEST_TOP = 50, 500
_WANTS_BLANKS = re.compile(r"\b(nulls?|missing|blank|empty)\b|空值|为空|缺失")
_NEVER = re.compile(r"\bnever\b|从[未没]")
_SETTLES_TIES = re.compile(r"\b(tie[sd]?|tie-?break\w*|alphabetic\w*|then by)\b|并列|相同|一样")
_NULL_ADVICE = (
    "NULLs sort first in ORDER BY {key}. Filter them out with IS NOT NULL, "
    "or use COALESCE if a missing value means zero."
)
TIE = Notice("sql.tie", "Several rows are tied, and the query takes only some of them.")
TIE_ADVICE = (
    "Return all that tie on {key}: keep the rows whose RANK() is within the cut, "
    "or that equal the MAX or MIN."
)


def _tops(case: Case) -> Iterator[tuple[Ordering, Cut | None]]:
    """The orders that rank, each with its cut if it has one."""
    for each in orderings(case):
        if each.first >= len(each.keys) or each.order.find(exp.Rand):
            continue
        if isinstance(each.keys[0].this, exp.Var):  # ORDER BY ALL
            continue
        if each.window:
            if isinstance(each.window.this, (*RANKS, exp.FirstValue)):
                yield each, _cut_of_window(case, each.window)
        elif each.first:
            yield each, Cut(1, 0, keeps_ties=False)
        elif (cut := cut_of(each.query)) and wish(case, each.query, cut) == "best":
            is_lone = each.block.aggregates and not each.block.groups
            if not isinstance(each.query.parent, exp.Exists) and not is_lone:
                yield each, cut


def _cut_of_window(case: Case, window: exp.Window) -> Cut | None:
    if isinstance(window.this, exp.FirstValue):
        return Cut(1, 0, keeps_ties=False)
    name = fold(window.parent.alias) if window.parent else ""
    for _, test in case.comparisons:
        is_named = isinstance(test.subject, exp.Column) and fold(test.subject.name) == name
        is_bound = test.operator in ("=", "<=", "<") and test.value.is_int
        if (is_named or test.subject is window) and is_bound:
            kept = int(test.value.name) - (test.operator == "<")
            return Cut(kept, 0, keeps_ties=not isinstance(window.this, exp.RowNumber))
    return None


def _top_rows(case: Case, top: Ordering, cut: Cut | None) -> tuple[exp.Query, list[int]] | None:
    """The whole query with its keys, to a little past its cut, and the places of those keys.

    A key that has to be added to its columns has a place below zero, counted from the end.
    It costs what the query did, where one with another order could use no index.
    """
    if top.query is not case.query.tree or top.first or not cut or _end(cut) > _LONGEST_TOP:
        return None
    query = rewritten(case)
    places: list[int] = []
    added: list[exp.Expr] = []
    is_union = isinstance(query, exp.SetOperation)
    for written, key in zip(top.order.expressions, top.keys, strict=True):
        # What a star stands for depends on USING and the like, so places after one are unsure.
        is_sure = written.this.is_int or not top.block.select.is_star or is_union
        if (place := top.place_of(written.this)) is None or not is_sure:
            added.insert(0, key.this.as_(f"sort_key_{len(added)}"))
            place = -len(added)
        places.append(place)
    if added:
        if not isinstance(query, exp.Select) or query.args.get("distinct"):
            return None
        query.select(*added, copy=False)
    query.set("offset", None)
    return query.limit(_end(cut) + _PAST_THE_CUT, copy=False), places


def _end(cut: Cut) -> int:
    return cut.skipped + (cut.kept or 0)


def check_nulls(case: Case) -> Iterator[Suspicion]:
    for top, cut in _tops(case):
        key = top.keys[top.first]
        is_union = isinstance(top.query, exp.SetOperation)
        if not key.args.get("nulls_first") or not (is_union or may_be_null(top.block, key.this)):
            continue
        if (
            not _are_blanks_meant(case, top)
            and (probes := _null_probes(case, top, cut)) is not None
        ):
            yield Suspicion(
                Notice(
                    "sql.null_at_top",
                    "Rows that have no {column} are ranked first, ahead of those that have one.",
                    column=_name(top),
                ),
                _NULL_ADVICE.format(key=case.show(top.order.expressions[top.first])),
                probes,
                is_routine=True,
            )


def _are_blanks_meant(case: Case, top: Ordering) -> bool:
    """A customer with no orders has rightly spent least, and "never" is rightly longest ago."""
    key, asked = top.keys[top.first], plain("".join(case.questions[:1]))
    summed = top.block.sources_in(key.this) if isinstance(key.this, exp.Sum) else set()
    if not key.args.get("desc") and summed.intersection(top.block.optional_sources):
        return True
    return bool(_WANTS_BLANKS.search(asked) or (top.kinds[0] == "time" and _NEVER.search(asked)))


def _null_probes(case: Case, top: Ordering, cut: Cut | None) -> tuple[Probe | Reading, ...] | None:
    """None if the result clears it, and none if the result proves it."""
    if cut and (found := _top_rows(case, top, cut)):
        query, [place, *_] = found

        def is_null(result: QueryResult) -> bool:
            return bool(result.rows) and result.rows[0][place] is None

        if case.result and not cut.skipped and place >= 0:
            return () if is_null(case.result) else None
        return (Reading((query,), _end(cut) + _PAST_THE_CUT, is_null, is_awaited=True),)
    if isinstance(top.query, exp.SetOperation):
        return None
    keys, key = list(top.keys), top.keys[top.first]
    keys[top.first] = nulls_last(key)
    rest = top.tie_breakers()
    change = changed_by(case, top.by(*keys, *rest), since=[top.by(*top.keys, *rest)])
    origins = top.block.origins(key.this)
    if not origins or any(block.optional_sources for block in case.blocks):
        return (change,)
    return any_row(origins, exp.column("key").is_(exp.null())), change


def _name(top: Ordering) -> str:
    column = top.keys[top.first].find(exp.Column)
    return column.name if column else Notice("sql.a_value", "value")


def check_ties(case: Case) -> Iterator[Suspicion]:
    for top, cut in _tops(case):
        if not cut or cut.keeps_ties or not cut.kept or _end(cut) > _LONGEST_TOP:
            continue
        if not (count := _ranking_keys(case, top, cut)) or _cannot_tie(case, top, cut, count):
            continue
        advice = TIE_ADVICE.format(key=case.show(top.order.expressions[top.first].this))
        # A tie for the last of several places leaves out no row that is ahead of one shown.
        is_minor = cut.kept > 1
        if found := _top_rows(case, top, cut):
            query, places = found[0], found[1][:count]
            probe = _tie_among(query, places, min([0, *found[1]]), cut)
            if is_minor and _may_all_tie(case.result, places):
                alike = Reading(
                    (query,), probe.rows, partial(_are_alike, places, cut), is_awaited=True
                )
                yield Suspicion(TIE, advice, (alike, probe), is_routine=True)
            probe = probe._replace(is_awaited=not is_minor)
        elif isinstance(top.query, exp.SetOperation):
            continue
        else:
            keys = list(map(nulls_last, top.keys[:count]))
            up, down = (top.by(*keys, *top.tie_breakers(descending=d)) for d in (False, True))
            # Tied rows that are all kept differ only in the number that each is given.
            ranks = [fold(top.window.parent.alias)] if top.window and top.window.parent else []
            is_rank = top.window and isinstance(top.window.this, RANKS)
            probe = changed_by(case, up, since=[down], ignored=ranks if is_rank else [])
            probe = probe._replace(is_awaited=not is_minor)
            # A figure that is worked out from the rows depends on which of them are taken.
            outer = case.blocks.of(branches_of(case.query.tree)[0])
            is_minor &= outer is top.block or not outer.aggregates
        yield Suspicion(TIE, advice, (probe,), is_routine=True, is_minor=is_minor)


def _may_all_tie(result: QueryResult | None, places: list[int]) -> bool:
    return not result or len(set(comparable(result, [n for n in places if n >= 0]))) == 1


def _are_alike(places: list[int], cut: Cut, result: QueryResult) -> bool:
    return len(set(comparable(result, places)[cut.skipped : _end(cut)])) == 1


def _ranking_keys(case: Case, top: Ordering, cut: Cut) -> int:
    """How many of the keys rank. None do in a mere listing, such as of the ten latest."""
    kinds = list(top.kinds)
    if cut.kept != 1:
        return len(top.keys) if kinds[0] == "measure" else 0
    # To add a name or an id to the order hides a tie for first place, and does not settle it.
    while kinds[0] == "measure" and kinds[-1] == "label" and not _SETTLES_TIES.search(case.asked):
        kinds.pop()
    return top.first + len(kinds)


def _cannot_tie(case: Case, top: Ordering, cut: Cut, count: int) -> bool:
    block, result = top.block, case.result if top.query is case.query.tree else None
    if result and not top.first and not cut.skipped and len(result.rows) < (cut.kept or 0):
        return True
    values = [key.this for key in top.keys[:count]]
    values += block.definition(top.window, "partition_by") or () if top.window else ()
    known = {block.field(each) or each for each in values}
    if known.issuperset(block.field(key.this) or key.this for key in top.tie_breakers()):
        return True
    if isinstance(top.query, exp.SetOperation):
        return False
    if block.groups:
        return known.issuperset(block.field(each) or each for each in block.groups)
    return not unsettled(block, [], (each for each in known if isinstance(each, Field)))


def _tie_among(query: exp.Query, places: list[int], added: int, cut: Cut) -> Reading:
    fetched = _end(cut) + _PAST_THE_CUT

    def judge(result: QueryResult) -> bool | str:
        keys = comparable(result, places)
        rows = comparable(result, range(len(result.columns) + added))
        for edge in (cut.skipped, _end(cut)):
            if not 0 < edge < len(keys) or keys[edge] != keys[edge - 1] or keys[edge][0] is None:
                continue
            tied = {row for key, row in zip(keys, rows, strict=True) if key == keys[edge]}
            if len(tied) > 1:
                return (len(keys) == fetched and keys[-1] == keys[edge]) or Notice(
                    "sql.tie_of",
                    "{count} rows are tied, and the result does not show them all.",
                    count=len(tied),
                )
        return False

    return Reading((query,), fetched, judge)
