"""Reads one filter against its table: what each attribute is compared with, and what is tested."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from chains.database.access.row_filters.attributes import (
    Kind,
    Place,
    filled,
    marked_name,
    with_marks,
)
from chains.database.access.scope import Scope
from chains.database.catalog.references import topic_words
from chains.database.catalog.schema import Column, Table
from chains.database.engines.base import Session, Statement, TableKey
from chains.database.engines.dialect import Dialect
from chains.database.guard.editing import Edit, edited, span
from chains.database.guard.from_items import FromItems
from chains.database.guard.lexing import without_comments
from chains.database.guard.parsing import parse
from chains.database.limits import QueryLimits
from chains.database.results import ColumnType
from chains.errors import QueryError, QueryRefusedError

logger = logging.getLogger(__name__)

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.BitwiseAnd, exp.Neg)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Is, exp.In, *_ORDERINGS)
# What comes out of these is still the value that went in.
_PASS_THROUGH = frozenset(
    {"lower", "upper", "trim", "ltrim", "rtrim", "coalesce", "ifnull", "nullif"}
)
_WRAPPERS = (exp.Paren, exp.Cast, exp.Collate)
_KINDS: dict[ColumnType, Kind] = {
    "integer": "number",
    "decimal": "number",
    "float": "number",
    "boolean": "boolean",
    "date": "date",
    "datetime": "date",
    "time": "time",
    "uuid": "uuid",
    "unknown": "any",
}
_CAST_KINDS: list[tuple[set[exp.DType], Kind]] = [
    ({exp.DType.BOOLEAN}, "boolean"),
    ({exp.DType.UUID}, "uuid"),
    ({exp.DType.TIME, exp.DType.TIMETZ}, "time"),
    (set(exp.DataType.INTEGER_TYPES), "whole"),
    (set(exp.DataType.NUMERIC_TYPES), "number"),
    (set(exp.DataType.TEMPORAL_TYPES), "date"),
]


class Filter(NamedTuple):
    """`text` has a mark for each place. `tested` are the columns by which it tells rows apart."""

    text: str
    places: tuple[Place, ...]
    tested: list[tuple[Table, Column]]
    reads: set[TableKey]


class FilterReader:
    """Raises QueryError for a filter that is no condition, or that compares with unknown types."""

    def __init__(
        self, session: Session, dialect: Dialect, whole: Scope, source: str, condition: str
    ) -> None:
        """`source` is the filter's table as FROM would name it."""
        self._session, self._dialect, self._whole = session, dialect, whole
        self._start = f"SELECT 1 FROM {source} WHERE "
        marked = without_comments(with_marks(condition, dialect), dialect)
        self._query = query = parse(f"{self._start}({marked})", dialect)
        parts = {part for part, value in query.root.args.items() if value}
        if parts != {"expressions", "from_", "where"} or not isinstance(
            query.root.args["where"].this, (exp.Paren, exp.Subquery)
        ):
            raise QueryRefusedError.of("database.filter_not_a_condition", "it is not one condition")
        self._sources = FromItems(query, dialect, whole)
        tables = (each.table for each in self._sources.tables.values())
        self._owners = {id(column): table for table in tables for column in table.columns}

    def read(self) -> Filter:
        """A server's own `=` may ignore case, accents and spaces, but only it can use an index.

        So where that matters the filter is there twice: as it was written, and made exact.
        """
        places, typed = [], {}
        exact: dict[tuple[int, int], str] = {}
        for node in self._query.find(exp.Literal):
            if name := marked_name(node.name):
                test, others, may_miss = _compared_with(node)
                kind = self._kind(node, test, others)
                places.append(place := Place(name, kind, may_miss, _stands_for_null(node)))
                typed[span(node)] = place.mark()
                is_chosen = test and (isinstance(test, _ORDERINGS) or test.find(exp.Collate))
                if place.kind in ("text", "any") and not is_chosen:
                    exact |= self._made_exact(node, place, others)
        texts = (
            edited(self._query.text, (Edit(at[0], at[1], text) for at, text in edits.items())).text
            for edits in (typed, typed | exact)
        )
        text = " AND ".join(each.removeprefix(self._start) for each in dict.fromkeys(texts))
        own = self._query.root.args["from_"].this
        reads = {v.whole.key for node, v in self._sources.tables.items() if node != id(own)}
        return Filter(text, tuple(places), self._tested(), reads)

    def _made_exact(
        self, node: exp.Expr, place: Place, others: list[exp.Expr]
    ) -> dict[tuple[int, int], str]:
        if self._whole.schema.exact_collation:
            edits = {span(node): place.mark(is_exact=True)}
            # What a function makes of a value cannot be checked, and a word would pass for 0.
            test = None if others else node.find_ancestor(*_COMPARISONS)
            for side in test.iter_expressions() if isinstance(test, (exp.EQ, exp.In)) else ():
                if (origin := self._origin(side)) and origin.type == "integer":
                    edits |= self._wrapped(side, "CAST({} AS CHAR)")
            return edits
        edits = {}
        for column in (each for other in others for each in _columns_of(other)):
            if (origin := self._origin(column)) and origin.compares_loosely:
                edits |= self._wrapped(column, self._dialect.exact_text)
        return edits

    def _wrapped(self, column: exp.Expr, template: str) -> dict[tuple[int, int], str]:
        spans = list(map(span, column.find_all(exp.Identifier)))
        start, end = min(spans)[0], max(spans)[1]
        return {(start, end): template.format(self._query.text[start:end])}

    def _kind(self, node: exp.Expr, test: exp.Expr | None, others: list[exp.Expr]) -> Kind:
        top = _outermost(node)
        casts = [_cast_kind(each) for each in _path_up(node, top) if isinstance(each, exp.Cast)]
        if own := next((kind for kind in casts if kind != "text"), None):
            return own
        if isinstance(top.parent, _ARITHMETIC) and not casts:
            is_shifted = isinstance(top.parent.args.get("expression"), exp.Interval)
            return "date" if is_shifted and not isinstance(top.parent, exp.Mul) else "number"
        if isinstance(top.parent, exp.Interval) and top.parent.args.get("unit"):
            return "number"
        if isinstance(top.parent, (exp.Connector, exp.Not, exp.Where)):
            return "boolean"
        kinds = {kind for other in others if (kind := self._kind_of(other))}
        if casts:
            return "number" if "number" in kinds else "text"
        is_guessed = isinstance(test, _ORDERINGS) or self._dialect.compares_through_floats
        if len(kinds) > 1 or ("any" in kinds and is_guessed):
            raise QueryRefusedError.of(
                "database.filter_needs_cast",
                "the type of what :{name} is compared with is unclear, so CAST :{name}",
                name=marked_name(node.name),
            )
        return kinds.pop() if kinds else "any"

    def _kind_of(self, value: exp.Expr) -> Kind | None:
        """None for what takes the type of the other side."""
        if isinstance(value, exp.Null) or (value.is_string and marked_name(value.name)):
            return None
        if isinstance(value, exp.Boolean):
            return "boolean"
        if isinstance(value, exp.Literal):
            return "text" if value.is_string else "number"
        if isinstance(value, exp.Cast):
            kind = _cast_kind(value)
            return "number" if kind == "whole" else kind
        if not isinstance(value, exp.Column):
            return _KINDS.get(self._asked_type(value), "text")
        if (origin := self._origin(value)) is None:
            self._session.validate(Statement(filled(self._query.text, {})))
            return "any"
        is_time = origin.type == "duration" and origin.declared_type.lower().startswith("time")
        return "time" if is_time else _KINDS.get(origin.type, "text")

    def _asked_type(self, value: exp.Expr) -> ColumnType:
        """An expression's type, from the server, with no row read. SQLite needs sample values."""
        dialect, origins = self._dialect, list(map(self._origin, _columns_of(value)))
        probe = exp.Paren(this=value.copy())
        tables: list[exp.Table] = []
        for column, origin in zip(list(_columns_of(probe)), origins, strict=True):
            if origin is None or (origin.type == "unknown" and not dialect.reports_result_types):
                return "unknown"
            if dialect.reports_result_types:
                *_, catalog, schema, name = None, None, *self._owners[id(origin)].key
                alias = exp.to_identifier(f"t{len(tables)}")
                tables.append(exp.table_(name, schema, catalog, quoted=True, alias=alias))
                column.replace(exp.column(origin.name, alias.copy(), quoted=True))
            else:
                is_number = _KINDS.get(origin.type) in ("number", "boolean")
                column.replace(exp.convert(1 if is_number else "2024-01-01"))
        while query := probe.find(exp.Subquery, exp.Select):
            query.replace(exp.Paren(this=_results_of(query)[0]))
        select = exp.select(probe)
        if tables:
            select = select.from_(tables[0]).where(exp.false())
            select.set("joins", [exp.Join(this=table, kind="CROSS") for table in tables[1:]])
        statement = Statement(filled(select.sql(dialect.sqlglot), {}))
        try:
            return self._session.fetch(statement, QueryLimits()).columns[0]["type"]
        except QueryError as error:
            logger.warning("The type of a row filter's expression is taken to be text: %s", error)
            return "unknown"

    def _origin(self, column: exp.Expr) -> Column | None:
        select = column.parent_select
        while select and not (origin := self._sources.origin(column, select)):
            select = select.parent_select
        return origin if select and id(origin) in self._owners else None

    def _tested(self) -> list[tuple[Table, Column]]:
        """Beside other tests, one such as `status <> 'draft'` does not say whose a row is."""
        columns = list(self._query.find(exp.Column))
        specific = [column for column in columns if _identifies_owner(column)] or columns
        origins = filter(None, map(self._origin, specific))
        return [(self._owners[id(origin)], origin) for origin in origins]


def _outermost(node: exp.Expr) -> exp.Expr:
    """The largest expression whose result may be this very value."""
    while parent := node.parent:
        call = parent.name.lower() if isinstance(parent, exp.Anonymous) else ""
        is_branch = isinstance(parent, (exp.If, exp.Case)) and node.arg_key != "this"
        is_kept = call in _PASS_THROUGH or (call in ("if", "iif") and node.index)
        is_kept = is_kept or (isinstance(parent, exp.Trim) and not parent.expression)
        if not (is_branch or is_kept or isinstance(parent, _WRAPPERS)):
            break
        node = parent
    return node


def _stands_for_null(node: exp.Expr) -> str:
    """`all` in `nullif(:shop, 'all')`."""
    call = node.parent
    is_nullif = isinstance(call, exp.Anonymous) and call.name.lower() == "nullif"
    return call.expressions[-1].name if call and is_nullif else ""


def _path_up(node: exp.Expr | None, top: exp.Expr) -> Iterator[exp.Expr]:
    while node and node is not top.parent:
        yield node
        node = node.parent


def _compared_with(node: exp.Expr) -> tuple[exp.Expr | None, list[exp.Expr], bool]:
    """The comparison that a value is in, its other sides, and whether NULL would only miss."""
    top, position = _outermost(node), None
    calls = {each.name.lower() for each in _path_up(node, top) if isinstance(each, exp.Anonymous)}
    is_bare = calls.isdisjoint({"coalesce", "ifnull"})
    if isinstance(top.parent, exp.Tuple):
        top, position = top.parent, top.index
    test = top.parent
    if isinstance(test, _COMPARISONS):
        sides = [each for each in test.iter_expressions() if each is not top]
        others = sides if top is test.this else [test.this]
    elif isinstance(test, exp.Case) and top is test.this:
        others = [each.this for each in test.args["ifs"]]
    elif isinstance(test, exp.If) and isinstance(test.parent, exp.Case) and top is test.this:
        others = [test.parent.this] if test.parent.this else []
    else:
        return None, [], False
    results = (_results_of(each) for each in others)
    others = [each[min(position or 0, len(each) - 1)] for each in results]
    return test, others, is_bare and isinstance(test, (exp.EQ, exp.In))


def _results_of(value: exp.Expr) -> list[exp.Expr]:
    """The parts of a row or a subquery, or else the value itself."""
    while isinstance(value, (exp.Paren, exp.Subquery, exp.SetOperation, exp.Any, exp.All)):
        value = value.this
    is_row = isinstance(value, (exp.Tuple, exp.Select))
    return (
        [each.unalias() for each in value.expressions] if is_row and value.expressions else [value]
    )


def _columns_of(value: exp.Expr) -> Iterator[exp.Column]:
    """Those that make up its value, and not those that choose a subquery's rows."""
    if isinstance(value, exp.Column):
        yield value
    else:
        is_query = isinstance(value, exp.Query)
        for part in _results_of(value)[:1] if is_query else value.iter_expressions():
            yield from _columns_of(part) if part is not value else ()


def _cast_kind(cast: exp.Cast) -> Kind:
    return next((kind for types, kind in _CAST_KINDS if cast.to.this in types), "text")


def _identifies_owner(column: exp.Column) -> bool:
    test = column.find_ancestor(exp.Predicate, exp.Connector, exp.Select)
    if isinstance(test, exp.Select):
        return column.find_ancestor(exp.Where, exp.Select) is test
    if not isinstance(test, exp.Predicate):
        return False
    values = [each.name for each in test.find_all(exp.Literal)]
    if any(map(marked_name, values)) or len(list(test.find_all(exp.Column))) > 1:
        return True
    picks = isinstance(test, (exp.EQ, exp.In, exp.Like)) and not isinstance(test.parent, exp.Not)
    return picks and bool(topic_words(column.name)) and not set(values) <= {"0", "1", "N", "Y"}
