"""The top of an order: rows with no value that come first, and ties where it is cut."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from chains.database.results import QueryResult
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field
from chains.sql.querying.checks.case import Case, Probe, Reading, Suspicion, any_row
from chains.sql.querying.checks.keys import may_be_null, unsettled
from chains.sql.querying.checks.limits import Cut, cut_of, wish
from chains.sql.querying.checks.syntax import branches_of
from chains.sql.querying.checks.variants import Change, changed_by, comparable, rewritten
from chains.text.characters import fold

RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile)
# How far past the cut tied rows are counted, and the longest top whose ties matter.
_PAST_THE_CUT, _LONGEST_TOP = 50, 500
_WANTS_BLANKS = re.compile(r"\b(nulls?|missing|blank|empty|never)\b|空值|为空|缺失|从[未没]")
_SETTLES_TIES = re.compile(r"\b(tie[sd]?|tie-?break\w*|alphabetic\w*|then by)\b|并列|相同|一样")
_NULL_ADVICE = (
    "NULLs sort first in ORDER BY {key}. Filter them out with IS NOT NULL, "
    "or use COALESCE if a missing value means zero."
)
_TIE_ADVICE = (
    "Return all that tie on {key}: keep the rows whose RANK() is within the cut, "
    "or that equal the MAX or MIN."
)


@dataclass
class Ordering:
    """An ORDER BY of a query or a window. A set operation's `block` is its first SELECT."""

    block: Block
    order: exp.Order
    window: exp.Window | None = None

    @property
    def query(self) -> exp.Expr:
        return self.order.parent or self.block.select

    @cached_property
    def keys(self) -> list[exp.Ordered]:
        """Copies, with positions and aliases written out."""
        keys = []
        for each in self.order.expressions:
            place = self.place_of(each.this)
            value = each.this if place is None else self.shown[place]
            keys.append(key := each.copy())
            key.set("this", self.block.written_out(value).copy())
        return keys

    @cached_property
    def shown(self) -> list[exp.Expr]:
        return [v.column() if isinstance(v, Field) else v for _, v in self.block.outputs]

    @cached_property
    def first(self) -> int:
        """The place of the first key that ranks, after those that DISTINCT ON groups by."""
        distinct = self.query.args.get("distinct")
        on = distinct.args.get("on") if isinstance(distinct, exp.Distinct) else None
        return len(on.expressions) if on else 0

    def place_of(self, key: exp.Expr) -> int | None:
        """Among the columns of the result, if a query's key is one."""
        outputs = [] if self.window else self.block.outputs
        if key.is_int and outputs:
            return int(key.name) - 1
        name = fold(key.name) if isinstance(key, exp.Column) and not key.table else None
        named = [place for place, (each, _) in enumerate(outputs) if each == name]
        meant = self.block.field(key) or key
        return next(iter(named or [n for n, (_, v) in enumerate(outputs) if v == meant]), None)

    def by(self, *keys: exp.Ordered) -> Change:
        order = exp.Order(expressions=[key.copy() for key in keys])
        distinct = self.query.args.get("distinct")
        if not isinstance(self.query, exp.Select) or not distinct or self.first:
            return self.order, order
        # DISTINCT allows only keys that are selected, and GROUP BY any that follow from them.
        query = self.query.copy()
        query.set("order", order)
        if not (self.block.groups or self.block.aggregates or self.block.find(exp.Window)):
            query.set("distinct", None)
            query.group_by(*map(exp.convert, range(1, len(self.shown) + 1)), copy=False)
        return self.query, query

    def tie_breakers(self, *, descending: bool = False) -> list[exp.Ordered]:
        """Keys that put in order all rows that a reader could tell apart."""
        return [
            ordered(value, descending=descending)
            for value in map(self.block.written_out, self.shown)
            if value.find(exp.Column, exp.AggFunc)
            and not value.find(exp.Window, exp.Select)
            and all(column.type != "json" for _, column in self.block.origins(value))
        ]


def ordered(value: exp.Expr, *, descending: bool) -> exp.Ordered:
    """With NULLs last."""
    return exp.Ordered(this=value.copy(), desc=descending, nulls_first=False)


def nulls_last(key: exp.Ordered) -> exp.Ordered:
    return ordered(key.this, descending=bool(key.args.get("desc")))


def orderings(case: Case) -> Iterator[Ordering]:
    root = case.query.tree
    if isinstance(root, exp.SetOperation) and root.args.get("order"):
        yield Ordering(case.blocks.of(branches_of(root)[0]), root.args["order"])
    for block in case.blocks:
        if (order := block.select.args.get("order")) and all(s.names for s in block.sources):
            yield Ordering(block, order)
        for window in block.find(exp.Window):
            if window.arg_key != "windows" and (order := block.definition(window, "order")):
                yield Ordering(block, order, window)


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
    for top, cut in _tops(case) if not _WANTS_BLANKS.search(case.asked) else ():
        key = top.keys[top.first]
        is_union = isinstance(top.query, exp.SetOperation)
        if not key.args.get("nulls_first") or not (is_union or may_be_null(top.block, key.this)):
            continue
        if (probes := _null_probes(case, top, cut)) is not None:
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


def _null_probes(case: Case, top: Ordering, cut: Cut | None) -> tuple[Probe | Reading, ...] | None:
    """None if the result clears it, and none if the result proves it."""
    if cut and (found := _top_rows(case, top, cut)):
        query, [place, *_] = found

        def is_null(result: QueryResult) -> bool:
            return bool(result.rows) and result.rows[0][place] is None

        if case.result and not cut.skipped and place >= 0:
            return () if is_null(case.result) else None
        return (Reading((query,), _end(cut) + _PAST_THE_CUT, is_null),)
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
        if found := _top_rows(case, top, cut):
            probe = _tie_among(found[0], found[1][:count], min([0, *found[1]]), cut)
        elif isinstance(top.query, exp.SetOperation):
            continue
        else:
            keys = list(map(nulls_last, top.keys[:count]))
            up, down = (top.by(*keys, *top.tie_breakers(descending=d)) for d in (False, True))
            # Tied rows that are all kept differ only in the number that each is given.
            ranks = [fold(top.window.parent.alias)] if top.window and top.window.parent else []
            is_rank = top.window and isinstance(top.window.this, RANKS)
            probe = changed_by(case, up, since=[down], ignored=ranks if is_rank else [])
        yield Suspicion(
            Notice("sql.tie", "Several rows are tied, and the query takes only some of them."),
            _TIE_ADVICE.format(key=case.show(top.order.expressions[top.first].this)),
            (probe,),
            is_routine=True,
        )


def _kind(top: Ordering, key: exp.Ordered) -> str:
    """A time, a label such as a name or an id, or else a measure."""
    value = key.this.this if isinstance(key.this, (exp.Min, exp.Max)) else key.this
    for table, column in top.block.origins(value)[:1]:
        if column.type in ("date", "datetime", "time"):
            return "time"
        if column.type == "text" or table.is_unique([column.name]):
            return "label"
        keys = (name for each in table.foreign_keys for name in each.columns)
        return "label" if column.name in keys else "measure"
    return "measure"


def _ranking_keys(case: Case, top: Ordering, cut: Cut) -> int:
    """How many of the keys rank. None do in a mere listing, such as of the ten latest."""
    kinds = [_kind(top, key) for key in top.keys[top.first :]]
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
