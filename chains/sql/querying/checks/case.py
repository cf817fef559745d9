"""What every check is given, with the query's comparisons in one form, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.schema import Table
from chains.database.results import QueryResult
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.knowledge.retrieval.parsed_query import ParsedQuery
from chains.sql.querying.checks.blocks import Block, Blocks, Origin, Source
from chains.sql.querying.checks.syntax import conjuncts, ctes_before
from chains.sql.querying.standing_filters.reads import FilteredQuery
from chains.text.characters import plain, shorten

_OPERATORS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
MAX_PROBED_TABLES = 40
# A repeat among some of the joined rows proves it as well as one among all.
_SAMPLED_ROWS = 20_000


class Comparison(NamedTuple):
    """`subject` reads a column and `value` reads none. `node` is the whole test as written."""

    subject: exp.Expr
    operator: str
    value: exp.Expr
    node: exp.Expr


def comparisons(block: Block) -> Iterator[Comparison]:
    """BETWEEN gives two, and IN or `CASE column WHEN` one for each value."""
    for node in block.find(exp.Predicate, exp.Case):
        for one, operator, other in _sides(node):
            if one.find(exp.Column) and not other.find(exp.Column):
                yield Comparison(one.unnest(), operator, other.unnest(), node)
            elif other.find(exp.Column) and not one.find(exp.Column) and operator != "LIKE":
                mirrored = _MIRRORED.get(operator, operator)
                yield Comparison(other.unnest(), mirrored, one.unnest(), node)


def _sides(node: exp.Expr) -> list[tuple[exp.Expr, str, exp.Expr]]:
    if isinstance(node, exp.Between):
        return [(node.this, ">=", node.args["low"]), (node.this, "<=", node.args["high"])]
    if isinstance(node, exp.In):
        return [(node.this, "=", each) for each in node.expressions]
    if isinstance(node, exp.Case):
        return [(node.this, "=", each.this) for each in node.args["ifs"] if node.this]
    if isinstance(node, exp.Like) and not isinstance(node.parent, exp.Escape):
        return [(node.this, "LIKE", node.expression)]
    operator = _OPERATORS.get(type(node))
    return [(node.this, operator, node.expression)] if operator else []


def written_text(value: exp.Expr) -> str:
    """The string in `'2025-01-31'`, `DATE '2025-01-31'` or `DATE('2025-01-31')`, or else ""."""
    while isinstance(value, (exp.Cast, exp.Date, exp.TsOrDsToDate)) and not (
        value.expressions or value.args.get("zone")
    ):
        value = value.this
    return value.name if isinstance(value, exp.Literal) and value.is_string else ""


def is_negated(test: exp.Expr) -> bool:
    parent = test.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return isinstance(parent, exp.Not) or bool(test.args.get("negate"))


class Probe(NamedTuple):
    """A query whose only answer is whether it finds a row, so that no cell is read."""

    query: exp.Query
    must_find: bool = True
    # The same question put another way, in case the first takes too long.
    otherwise: exp.Query | None = None


class Reading(NamedTuple):
    """A probe whose rows code judges, and passes on to nobody.

    `judge` is given each query's result. It returns whether the suspicion holds, None if the rows
    do not say, or a text that proves it and is told in its place, such as one with a count.
    """

    queries: tuple[exp.Query, ...]
    rows: int
    judge: Callable[..., bool | str | None]
    # If not, it can only clear or reword a suspicion, which stands without it.
    is_needed: bool = True
    # It runs the query again and nothing else can tell, so it gets as long as the query took.
    is_awaited: bool = False


class Suspicion(NamedTuple):
    """It is a finding once all its probes agree.

    `text` is for people who know no SQL, and `advice` for a model. One that `is_routine` comes of
    a shape that most right queries share, so it is no reason for doubt unless it is proved.
    One that `is_minor` leaves the result true: it is only a warning beside the answer.
    """

    text: str
    advice: str
    probes: tuple[Probe | Reading, ...] = ()
    is_routine: bool = False
    is_minor: bool = False


@dataclass
class Case:
    """`questions` are the latest first, or none for a bare query. `result` is None if unfetched."""

    sql: str
    schema: IndexedSchema
    questions: Sequence[str]
    today: date
    result: QueryResult | None
    filters: FilteredQuery | None = None
    by_model: bool = False

    @cached_property
    def query(self) -> ParsedQuery:
        return ParsedQuery(self.sql, self.schema)

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.query, self.schema.joins)

    @cached_property
    def comparisons(self) -> list[tuple[Block, Comparison]]:
        return [(block, each) for block in self.blocks for each in comparisons(block)]

    @cached_property
    def asked(self) -> str:
        return plain("\n".join(self.questions))

    @property
    def has_loose_types(self) -> bool:
        """Whether a column may hold values of another type than it declares."""
        return self.schema.dialect.stores_dates_as_text

    def sources(self) -> Iterator[tuple[Block, Source]]:
        return ((block, source) for block in self.blocks for source in block.sources)

    def name_of(self, table: Table) -> str:
        """All of a family's shards have one name, so that a fault in each is told once."""
        family = self.schema.clutter.families.get(table.qualified_name)
        return family.pattern if family else self.schema.sql_names[table.qualified_name]

    def write(self, node: exp.Expr) -> str:
        return own_queries.write(node, self.schema.dialect)

    def show(self, node: exp.Expr) -> str:
        return shorten(self.write(node), 120)


def about(node: exp.Expr, column: exp.Expr) -> exp.Expr:
    """A copy of an expression over one column, with `column` in that one's place."""
    return node.transform(lambda each: column.copy() if type(each) is exp.Column else each)


def any_row(origins: Iterable[Origin], *conditions: exp.Expr, must_find: bool = True) -> Probe:
    """The conditions are over one column, which stands for each origin's."""
    places = list(dict.fromkeys((table.key, column.name) for table, column in origins))
    selects = (
        own_queries.rows_of(
            own_queries.table(*table),
            *(about(each, own_queries.column(name)) for each in conditions),
        )
        # Absence is proved only by all of them.
        for table, name in places[: MAX_PROBED_TABLES if must_find else None]
    )
    return Probe(own_queries.union_all(*selects), must_find)


def joined_rows(block: Block, *conditions: exp.Expr, is_filtered: bool = True) -> exp.Select:
    """A SELECT's own FROM and WHERE, with more conditions. It selects nothing yet.

    It runs alone, without what it asks of the SELECTs around it: group it by `block.partitions`.
    """
    rows = exp.Select(
        **deepcopy({name: block.select.args.get(name) for name in ("from_", "joins")})
    )
    for join in rows.args.get("joins") or ():
        if on := join.args.get("on"):
            join.set("on", exp.and_(*_standalone(block, conjuncts(on)) or [exp.true()]))
    own = where_parts(block) if is_filtered else []
    return rows.where(*_standalone(block, [*own, *conditions]))


def grouped_rows(block: Block, rows: exp.Select, *conditions: exp.Expr) -> exp.Select:
    """`rows` with the SELECT's own GROUP BY and HAVING, and more conditions on each group."""
    having = block.select.args.get("having")
    tests = _standalone(block, [*(conjuncts(having.this) if having else ()), *conditions])
    groups = block.partitions if block.groups or block.aggregates else []
    return rows.group_by(*(each.copy() for each in groups)).having(*tests)


def where_parts(block: Block) -> list[exp.Expr]:
    where = block.select.args.get("where")
    return conjuncts(where.this) if where else []


def _standalone(block: Block, conditions: list[exp.Expr]) -> list[exp.Expr]:
    written = map(block.written_out, conditions)
    return [each.copy() for each in written if not block.is_correlated(each)]


def repeated(block: Block, values: list[exp.Expr], rows: exp.Select) -> Probe:
    """Finds two of the rows that are alike in these values."""
    names = [f"k{place}" for place in range(len(values))]
    written = map(block.written_out, values)
    listed = (exp.paren(value).as_(name) for value, name in zip(written, names, strict=True))
    sampled = rows.select(*listed).limit(_SAMPLED_ROWS).subquery("probe")
    grouped = own_queries.rows_of(sampled).group_by(*map(exp.column, names))
    return within(block.select, grouped.having(own_queries.count() > 1))


def source_rows(block: Block, source: Source, *conditions: exp.Expr) -> exp.Select:
    """The rows of one source alone, with the SELECT's conditions that concern only it."""
    return own_queries.rows_of(source.node.copy(), *block.conditions_on(source), *conditions)


def within(node: exp.Expr, query: exp.Select) -> Probe:
    """A probe that can read the CTEs that `node` can."""
    if ctes := list(ctes_before(node))[::-1]:
        is_recursive = any(cte.parent and cte.parent.args.get("recursive") for cte in ctes)
        query.set("with_", exp.With(expressions=deepcopy(ctes), recursive=is_recursive))
    return Probe(query)
