"""Each SELECT of a query: what it reads, on what conditions, and where its columns come from.

Unlike `ParsedQuery.resolve`, nothing here guesses: a name that is in doubt has no source.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from sqlglot import exp

from chains.database.catalog.schema import Column, Table
from chains.knowledge.joins import JoinGraph
from chains.knowledge.retrieval.parsed_query import ParsedQuery
from chains.notices import Notice
from chains.sql.querying.checks.syntax import branches_of, conjuncts, ctes_before, is_windowed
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
    renames: tuple[exp.Identifier, ...] = ()
    # Columns that are unique undeclared: a foreign key points to them, or VALUES lists them so.
    unique: tuple[tuple[str, ...], ...] = ()

    @property
    def title(self) -> str:
        """A reader knows a subquery by the first table that it reads."""
        if self.table:
            return self.table.qualified_name
        if inner := [source for branch in self.branches[:1] for source in branch.sources]:
            return inner[0].title
        if isinstance(self.node, exp.Table) and self.node.name:
            return self.node.name
        return Notice("sql.own_list", "a list in the query")

    @cached_property
    def names(self) -> list[str]:
        if self.table:
            return [fold(column.name) for column in self.table.columns]
        own = [fold(each.name) for each in self.renames]
        return own or [name for branch in self.branches[:1] for name, _ in branch.outputs]

    def column(self, name: exp.Identifier) -> exp.Column:
        """As its SELECT would write it."""
        holder = (self.node.args.get("alias") or self.node).this
        table = holder.copy() if isinstance(holder, exp.Identifier) else None
        return exp.Column(this=name, table=table)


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

    def column(self) -> exp.Column:
        """`name` is folded, and the engine may want it as the subquery or the table spells it."""
        source = self.source
        selects = source.branches[0].select.selects if source.branches else []
        for written in (*source.renames, *(s.args.get("alias") or s.this for s in selects)):
            if isinstance(written, exp.Identifier) and fold(written.name) == self.name:
                return source.column(written.copy())
        stored = (column.name for _, column in self.origins() if fold(column.name) == self.name)
        return source.column(exp.to_identifier(next(stored, self.name), quoted=True))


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
        if group and group.args.get("all") and not group.expressions:
            values = (each.unalias() for each in selects if not each.find(exp.AggFunc, exp.Window))
            return [self.written_out(each) for each in values if each.find(exp.Column)]
        groups = []
        for part in group.iter_expressions() if group else ():
            for each in part.expressions if isinstance(part, (exp.Rollup, exp.Cube)) else [part]:
                value = selects[int(each.name) - 1].unalias() if each.is_int else each
                groups.append(self.written_out(value))
        return groups

    @cached_property
    def aliases(self) -> dict[str, exp.Expr]:
        return {fold(each.alias): each.unalias() for each in self.select.selects if each.alias}

    def written_out(self, node: exp.Expr, *, seen: frozenset[str] = frozenset()) -> exp.Expr:
        """With what each select alias stands for. It is `node` itself if that names none."""

        def is_alias(each: exp.Expr) -> bool:
            if not isinstance(each, exp.Column) or each.table or self.field(each):
                return False
            is_own = each.parent_select is None or each.parent_select is self.select
            return is_own and fold(each.name) in self.aliases.keys() - seen

        def meaning(each: exp.Expr) -> exp.Expr:
            self.spend()
            name = fold(each.name)
            return self.written_out(self.aliases[name], seen=seen | {name})

        if is_alias(node):
            return meaning(node)
        if not any(map(is_alias, node.find_all(exp.Column))):
            return node
        return node.transform(lambda each: exp.paren(meaning(each)) if is_alias(each) else each)

    @cached_property
    def _outer_names(self) -> set[tuple[str, str]]:
        names = set()
        for column in self.select.find_all(exp.Column) if self.select.parent_select else ():
            select, is_outside = column.parent_select, False
            while select and not self._blocks.of(select).has(column):
                is_outside |= select is self.select
                select = select.parent_select
            if select and is_outside:
                names.add((fold(column.table), fold(column.name)))
        return names

    def has(self, column: exp.Column) -> bool:
        if column.table:
            return bool(self._named(column.table))
        return bool(self.field(column)) or fold(column.name) in self.aliases

    def is_correlated(self, node: exp.Expr) -> bool:
        """Whether `node`, or a copy of it, reads a row of a SELECT around this one."""
        columns = node.find_all(exp.Column) if self._outer_names else ()
        return any((fold(each.table), fold(each.name)) in self._outer_names for each in columns)

    @cached_property
    def partitions(self) -> list[exp.Expr]:
        """What sets its rows apart: its groups, and what it matches with a SELECT around it."""
        matched = [
            one
            for test in self.conditions
            if isinstance(test, exp.EQ)
            for one, other in ((test.left, test.right), (test.right, test.left))
            if self.is_correlated(other) and not self.is_correlated(one) and one.find(exp.Column)
        ]
        return [each for each in (*self.groups, *matched) if not self.is_correlated(each)]

    @cached_property
    def optional_sources(self) -> list[Source]:
        """Those that an outer join fills with NULLs where they have no match."""
        sides = [source.join.side if source.join else "" for source in self.sources]
        return [
            source
            for place, source in enumerate(self.sources)
            if sides[place] in ("LEFT", "FULL") or {"RIGHT", "FULL"} & set(sides[place + 1 :])
        ]

    def definition(self, window: exp.Window, part: str) -> Any:
        """Its `order` or `partition_by`, which may be those of a named window."""
        named = (w for w in self.select.args.get("windows") or () if w.name == window.alias)
        return window.args.get(part) or next(named, window).args.get(part)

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
        """Also those that a subquery within `node` reads from this SELECT. It may be a copy."""
        found = set()
        for column in node.find_all(exp.Column):
            select = column.parent_select
            while select and select is not self.select and not self._claims(select, column):
                select = select.parent_select
            if (select is None or select is self.select) and (field := self.field(column)):
                found.add(field)
        return found

    def _claims(self, select: exp.Select, column: exp.Column) -> bool:
        return select not in self._blocks or self._blocks.of(select).field(column) is not None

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
        for place, values in enumerate(query.tree.find_all(exp.Values)):
            if isinstance(values.parent, exp.Join) and not values.alias:
                # Without a name, it is written out with no brackets.
                values.set("alias", exp.TableAlias(this=exp.to_identifier(f"values_{place}")))
        self._blocks = {id(each): Block(each, self) for each in query.tree.find_all(exp.Select)}

    def __iter__(self) -> Iterator[Block]:
        return iter(self._blocks.values())

    def __contains__(self, select: exp.Expr) -> bool:
        return id(select) in self._blocks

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
                return Source(node, join, table, unique=tuple(k.target_columns for k in keys))
            holder = cte
        elif isinstance(node, exp.Values):
            return _listed(node, join)
        elif not isinstance(node, exp.Subquery):
            return Source(node, join)
        branches = tuple(map(self.of, branches_of(holder.this)))
        return Source(node, join, None, branches, _renames(holder))


def _renames(holder: exp.Expr) -> tuple[exp.Identifier, ...]:
    alias = holder.args.get("alias")
    return tuple(each.find(exp.Identifier) for each in alias.columns) if alias else ()


def _listed(values: exp.Values, join: exp.Join | None) -> Source:
    columns = list(zip(*(row.expressions for row in values.expressions), strict=False))
    names = _renames(values) or [exp.to_identifier(f"column{n + 1}") for n in range(len(columns))]
    unique = (
        (name.name,)
        for name, cells in zip(names, columns, strict=False)
        if len(set(cells)) == len(cells)
    )
    keys = tuple(unique) if len(values.expressions) > 1 else ((),)
    return Source(values, join, renames=tuple(names), unique=keys)
