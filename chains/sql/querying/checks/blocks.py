"""Each SELECT of a query: what it reads, on what conditions, and where its columns come from.

Unlike `ParsedQuery.resolve`, nothing here guesses: a name that is in doubt has no source.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from sqlglot import exp

from chains.database.catalog.schema import Column, Table
from chains.knowledge.joins import JoinGraph
from chains.knowledge.retrieval.parsed_query import ParsedQuery
from chains.text.characters import fold

T = TypeVar("T")
Origin = tuple[Table, Column]

_MAX_STEPS = 20_000


@dataclass(eq=False)
class Source:
    """A stored table, a subquery or CTE with its `branches`, or with neither something opaque."""

    node: exp.Expr
    join: exp.Join | None
    table: Table | None = None
    branches: tuple["Block", ...] = ()
    renames: tuple[str, ...] = ()
    # Columns that a foreign key points to, and that are therefore unique.
    referenced: tuple[tuple[str, ...], ...] = ()

    @property
    def title(self) -> str:
        if self.table:
            return self.table.qualified_name
        return self.node.name or self.node.alias or "a subquery"

    @cached_property
    def names(self) -> list[str]:
        if self.table:
            return [fold(column.name) for column in self.table.columns]
        return list(self.renames or (name for b in self.branches[:1] for name, _ in b.outputs))

    def column(self, name: exp.Identifier) -> exp.Column:
        """As its SELECT would write it."""
        alias = self.node.args.get("alias")
        return exp.Column(this=name, table=(alias or self.node).this.copy())


class Field(NamedTuple):
    source: Source
    name: str

    def inner(self) -> list[tuple["Block", "Field | exp.Expr"]]:
        """What each branch of a subquery puts in this column."""
        place = self.source.names.index(self.name)
        for branch in self.source.branches:
            branch.spend()
        return [(branch, branch.outputs[place][1]) for branch in self.source.branches]

    def origins(self) -> list[Origin]:
        """The stored columns that it passes on unchanged. Empty if any branch computes it."""
        if table := self.source.table:
            return [(table, table.columns[self.source.names.index(self.name)])]
        found = [each.origins() if isinstance(each, Field) else [] for _, each in self.inner()]
        return [origin for origins in found for origin in origins] if all(found) else []


class Block:
    def __init__(self, select: exp.Select, blocks: "Blocks") -> None:
        self.select = select
        self._blocks = blocks
        self.spend = blocks.spend

    @cached_property
    def sources(self) -> list[Source]:
        start = self.select.args.get("from_")
        items = [(start.this, None)] if start else []
        items += [(join.this, join) for join in self.select.args.get("joins") or ()]
        return [self._blocks.source(node, join) for node, join in items]

    @cached_property
    def conditions(self) -> list[exp.Expr]:
        """The parts of WHERE and of each ON that must all hold."""
        where = self.select.args.get("where")
        clauses = [where and where.this, *(s.join.args.get("on") for s in self.sources if s.join)]
        return [part for clause in clauses if clause for part in conjuncts(clause)]

    @cached_property
    def equalities(self) -> list[tuple[Field, Field]]:
        pairs = []
        for condition in self.conditions:
            if isinstance(condition, (exp.EQ, exp.NullSafeEQ)):
                one, other = self.field(condition.this), self.field(condition.expression)
                pairs += [(one, other)] if one and other else []
        for place, source in enumerate(self.sources):
            join = source.join
            using = [fold(name.name) for name in join.args.get("using") or ()] if join else []
            for name in source.names if join and join.method == "NATURAL" else using:
                earlier = (each for each in self.sources[:place] if name in each.names)
                pairs += [(Field(each, name), Field(source, name)) for each in earlier]
        return pairs

    @cached_property
    def outputs(self) -> list[tuple[str, Field | exp.Expr]]:
        outputs: list[tuple[str, Field | exp.Expr]] = []
        for each in self.select.selects:
            if isinstance(each, (exp.Star, exp.Column)) and each.is_star:
                sources = self._named(each.text("table"))
                outputs += [(name, Field(s, name)) for s in sources for name in s.names]
            else:
                value = each.unalias()
                outputs.append((fold(each.alias_or_name), self.field(value) or value))
        return outputs

    @cached_property
    def groups(self) -> list[exp.Expr]:
        """With positions and aliases written out."""
        group, selects = self.select.args.get("group"), self.select.selects
        aliases = {fold(each.alias): each.unalias() for each in selects if each.alias}
        groups = []
        for part in group.iter_expressions() if group else ():
            for each in part.expressions if isinstance(part, (exp.Rollup, exp.Cube)) else [part]:
                if each.is_int:
                    groups.append(selects[int(each.name) - 1].unalias())
                elif isinstance(each, exp.Column) and not self.field(each):
                    groups.append(aliases.get(fold(each.name), each))
                else:
                    groups.append(each)
        return groups

    @cached_property
    def _nodes(self) -> list[exp.Expr]:
        return list(
            self.select.walk(
                prune=lambda n: isinstance(n, exp.Select) and n.parent_select is self.select
            )
        )

    def find(self, *kinds: type[T]) -> list[T]:
        """Its own nodes, and not those of its subqueries."""
        return [node for node in self._nodes if isinstance(node, kinds)]

    @cached_property
    def aggregates(self) -> list[exp.AggFunc]:
        return [call for call in self.find(exp.AggFunc) if not is_windowed(call)]

    def field(self, node: exp.Expr) -> Field | None:
        """None unless `node` is a column of one of this SELECT's own sources."""
        node = node.unnest()
        if not isinstance(node, exp.Column):
            return None
        name = fold(node.name)
        return next((Field(s, name) for s in self._named(node.table) if name in s.names), None)

    def origins(self, node: exp.Expr) -> list[Origin]:
        field = self.field(node)
        return field.origins() if field else []

    def fields_in(self, node: exp.Expr) -> set[Field]:
        """Also those that a subquery within `node` reads from this SELECT."""
        found = set()
        for column in node.find_all(exp.Column):
            select = column.parent_select
            while (
                select and select is not self.select and not self._blocks.of(select).field(column)
            ):
                select = select.parent_select
            if select is self.select and (field := self.field(column)):
                found.add(field)
        return found

    def sources_in(self, node: exp.Expr) -> set[Source]:
        return {field.source for field in self.fields_in(node)}

    def conditions_on(self, source: Source) -> list[exp.Expr]:
        """Those that name no other source, so that they can be tried on it alone."""
        return [
            condition
            for condition in self.conditions
            if not condition.find(exp.Select)
            and {(f := self.field(c)) and f.source for c in condition.find_all(exp.Column)}
            == {source}
        ]

    def _named(self, name: str) -> list[Source]:
        name = fold(name)
        return [s for s in self.sources if not name or fold(s.node.alias_or_name) == name]


class Blocks:
    def __init__(self, query: ParsedQuery, joins: JoinGraph) -> None:
        self._query = query
        self._steps = 0
        self._keys = [
            join.key
            for name in query.tables
            for join in joins.held_by(name)
            if join.basis in ("declared", "stated")
        ]
        self._blocks = {id(each): Block(each, self) for each in query.tree.find_all(exp.Select)}

    def __iter__(self) -> Iterator[Block]:
        return iter(self._blocks.values())

    def of(self, select: exp.Expr) -> Block:
        return self._blocks[id(select)]

    def spend(self) -> None:
        """CTEs that each read the one before twice make a short query a vast one."""
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise RecursionError("the query is too intricate to check")

    def source(self, node: exp.Expr, join: exp.Join | None) -> Source:
        holder = node
        if isinstance(node, exp.Table):
            named = (c for c in ctes_before(node) if fold(c.alias) == fold(node.name))
            if node.db or not (cte := next(named, None)):
                table = self._query.stored(node)
                keys = (k for k in self._keys if table and k.target_table == table.qualified_name)
                return Source(node, join, table, referenced=tuple(k.target_columns for k in keys))
            holder = cte
        elif not isinstance(node, exp.Subquery):
            return Source(node, join)
        branches = tuple(map(self.of, branches_of(holder.this)))
        return Source(node, join, None, branches, tuple(map(fold, holder.alias_column_names)))


def branches_of(query: exp.Expr) -> list[exp.Select]:
    """The SELECTs whose rows a query may return."""
    query = query.unnest()
    if isinstance(query, exp.Union):
        return [*branches_of(query.this), *branches_of(query.expression)]
    if isinstance(query, exp.SetOperation):
        return branches_of(query.this)
    return [query] if isinstance(query, exp.Select) else []


def ctes_before(node: exp.Expr) -> Iterable[exp.CTE]:
    """Those that `node` can read, the nearest first. A recursive one does not see itself."""
    child: exp.Expr | None = None
    holder: exp.Expr | None = node
    while holder:
        if isinstance(holder, exp.With) and child:
            yield from reversed(holder.expressions[: child.index])
        elif (clause := holder.args.get("with_")) and clause is not child:
            yield from reversed(clause.expressions)
        child, holder = holder, holder.parent


def conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        return [part for each in condition.flatten() for part in conjuncts(each)]
    return [condition]


def is_windowed(call: exp.Expr) -> bool:
    whole = call.parent if isinstance(call.parent, exp.Filter) else call
    return isinstance(whole.parent, exp.Window) and whole.arg_key == "this"
