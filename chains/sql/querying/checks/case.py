"""What every check is given, with the query's comparisons in one form, and what it gives back."""

from collections.abc import Iterable, Iterator, Sequence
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
from chains.sql.querying.checks.blocks import Block, Blocks, Origin, Source, ctes_before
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


class Suspicion(NamedTuple):
    """It is a finding once all its probes agree. `text` is for people, and `advice` for a model."""

    text: str
    advice: str
    probes: tuple[Probe, ...] = ()


@dataclass
class Case:
    """`questions` are the latest first, or none for a bare query. `result` is None if unfetched."""

    sql: str
    schema: IndexedSchema
    questions: Sequence[str]
    today: date
    result: QueryResult | None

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
    """A SELECT's own FROM and WHERE, with more conditions. It selects nothing yet."""
    kept = ("from_", "joins", "where") if is_filtered else ("from_", "joins")
    parts = deepcopy({name: block.select.args.get(name) for name in kept})
    return exp.Select(**parts).where(*conditions)


def source_rows(block: Block, source: Source, *conditions: exp.Expr) -> exp.Select:
    """The rows of one source alone, with the SELECT's conditions that concern only it."""
    return own_queries.rows_of(source.node.copy(), *block.conditions_on(source), *conditions)


def within(node: exp.Expr, query: exp.Select) -> Probe:
    """A probe that can read the CTEs that `node` can."""
    if ctes := list(ctes_before(node))[::-1]:
        is_recursive = any(cte.parent and cte.parent.args.get("recursive") for cte in ctes)
        query.set("with_", exp.With(expressions=deepcopy(ctes), recursive=is_recursive))
    return Probe(query)
