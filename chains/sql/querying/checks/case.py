"""What every check is given, and what it gives back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from chains.database.catalog.schema import Table
from chains.database.results import QueryResult
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.knowledge.retrieval.parsed_query import ParsedQuery
from chains.sql.querying.checks.blocks import Block, Blocks, Origin, Source, ctes_before
from chains.sql.querying.checks.comparisons import Comparison, comparisons
from chains.text.characters import plain, shorten

MAX_PROBED_TABLES = 40


class Probe(NamedTuple):
    """A query whose only answer is whether it finds a row, so that no cell is read."""

    sql: str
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
        return node.sql(self.schema.dialect.sqlglot, comments=False)

    def show(self, node: exp.Expr) -> str:
        return shorten(self.write(node), 120)

    def about(self, node: exp.Expr, name: str) -> str:
        """An expression over one column, for a probe in which that column is called `name`."""
        column = exp.Var(this=name)
        return self.write(node.transform(lambda n: column.copy() if type(n) is exp.Column else n))

    def any_row(
        self, origins: Iterable[Origin], condition: str, *, must_find: bool = True
    ) -> Probe:
        """`COLUMN` in the condition stands for each origin's column."""
        names, quote = self.schema.sql_names, self.schema.quote
        selects = dict.fromkeys(
            f"SELECT 1 FROM {names[table.qualified_name]} "
            f"WHERE {condition.replace(COLUMN, quote(column.name))}"
            for table, column in origins
        )
        # Absence is proved only by all of them.
        kept = list(selects)[: MAX_PROBED_TABLES if must_find else None]
        return Probe(f"{' UNION ALL '.join(kept)} LIMIT 1", must_find)

    def rows_of(self, block: Block, *conditions: str, is_filtered: bool = True) -> str:
        """The FROM and WHERE of a SELECT, with more conditions."""
        args = block.select.args
        read = "".join(
            text if (text := self.write(part)).startswith(",") else f" {text}"
            for part in (args.get("from_"), *(args.get("joins") or ()))
            if part
        )
        own = [self.write(args["where"].this)] if is_filtered and args.get("where") else []
        return read + _where([*own, *conditions])

    def rows_in(self, block: Block, source: Source, *conditions: str) -> str:
        """The same for one source alone, with the conditions that concern only it."""
        own = map(self.write, block.conditions_on(source))
        return f" FROM {self.write(source.node)}{_where([*own, *conditions])}"

    def within(self, node: exp.Expr, sql: str, *, offset: int = 0) -> Probe:
        """A probe that can read the CTEs that `node` can."""
        ctes = list(ctes_before(node))[::-1]
        is_recursive = any(cte.parent and cte.parent.args.get("recursive") for cte in ctes)
        start = f"WITH {'RECURSIVE ' * is_recursive}{', '.join(map(self.write, ctes))} "
        return Probe(f"{start if ctes else ''}{sql} LIMIT 1{f' OFFSET {offset}' if offset else ''}")


# No query that ran can hold this character.
COLUMN = "\0"


def _where(conditions: Sequence[str]) -> str:
    return f" WHERE {' AND '.join(f'({each})' for each in conditions)}" if conditions else ""
