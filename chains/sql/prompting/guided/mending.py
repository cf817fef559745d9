"""Mends the slips that a small model makes, and makes again when it is told of them.

Only what the schema settles is changed: which table a column is in, how two tables join, and how
a name or a stored value is spelt.
"""

from collections.abc import Iterator

from sqlglot import exp

from chains.database.catalog.schema import Column, Table
from chains.knowledge.joins import Join
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.knowledge.retrieval.parsed_query import ParsedQuery
from chains.knowledge.retrieval.value_index import key_of
from chains.text.characters import fold
from chains.text.words import terms

_SEARCHED_TABLES = 5


def mended(sql: str, schema: IndexedSchema) -> str:
    """Empty if there is nothing to mend."""
    query = ParsedQuery(sql, schema)
    tree = query.tree
    # A model that writes these is past such slips, and they change what a name means.
    has_own_names = tree.find(exp.CTE) or any(
        join.method or join.args.get("using") for join in tree.find_all(exp.Join)
    )
    if not isinstance(tree, exp.Query) or has_own_names or query.unknown_tables():
        return ""
    original = tree.copy()
    for select in list(tree.find_all(exp.Select)):
        if (sources := _sources(select, schema)) is not None:
            _Select(select, sources, schema).mend()
    _respell_values(query, schema)
    return "" if tree == original else tree.sql(schema.dialect.sqlglot)


def _sources(select: exp.Select, schema: IndexedSchema) -> dict[str, Table] | None:
    """By the name that each goes by. None unless all of them are stored tables."""
    clauses = [select.args.get("from_"), *select.args.get("joins", ())]
    sources = {}
    for node in (clause.this for clause in clauses if clause):
        if not isinstance(node, exp.Table) or not (table := schema.table(exp.table_name(node))):
            return None
        sources[node.alias or schema.sql_names[table.qualified_name]] = table
    return sources or None


class _Select:
    def __init__(
        self, select: exp.Select, sources: dict[str, Table], schema: IndexedSchema
    ) -> None:
        self._select = select
        self._sources = sources
        self._schema = schema

    def mend(self) -> None:
        self._mend_joins()
        places = [(node, self._place(node)) for node in self._own_columns()]
        for node, place in places:
            if place and not self._is_right(node):
                name, column = place
                qualifier = f"{name}." if node.table or len(self._sources) > 1 else ""
                node.replace(self._parsed(qualifier + self._schema.quote(column.name)))
        self._group_by_row()

    def _own_columns(self) -> Iterator[exp.Column]:
        aliases = {fold(each.alias) for each in self._select.expressions if each.alias}
        for node in list(self._select.find_all(exp.Column)):
            is_alias = not node.table and fold(node.name) in aliases
            if node.parent_select is self._select and not (node.is_star or is_alias):
                yield node

    def _holders(self, node: exp.Column) -> list[tuple[str, Column]]:
        """The sources that have the column, the one that it names first."""
        found = [
            (name, column)
            for name, table in self._sources.items()
            for column in table.columns
            if fold(column.name) == fold(node.name)
        ]
        return sorted(found, key=lambda place: not _names(node, place[0]))

    def _is_right(self, node: exp.Column) -> bool:
        holders = self._holders(node)
        return bool(holders) and (_names(node, holders[0][0]) if node.table else len(holders) == 1)

    def _place(self, node: exp.Column) -> tuple[str, Column] | None:
        """Where the column really is. That table is joined if need be."""
        is_foreign = node.table and not any(_names(node, name) for name in self._sources)
        if (is_foreign or not (node.table or self._holders(node))) and self._is_outer(node):
            return None
        named = self._schema.table(node.table) if is_foreign else None
        if named and _has(named, node.name) and named not in self._sources.values():
            self._join(named)
        if not self._holders(node):
            if alike := self._spelt_alike(node):
                return alike
            near = self._schema.search(f"{node.name} {self._first.name}", _SEARCHED_TABLES).tables
            chosen = [table.qualified_name for table in self._sources.values()]
            # A column of that name further off is likelier to be a coincidence.
            bridge = self._schema.joins.bridge
            holders = [t for t in near if _has(t, node.name) and not bridge(t, chosen)]
            if len(holders) == 1:
                self._join(holders[0])
        return next(iter(self._holders(node)), None)

    def _is_outer(self, node: exp.Column) -> bool:
        """Whether it is a column of a query that this one is inside."""
        outer: exp.Select | None = self._select
        while outer and (outer := outer.parent_select):
            for name, table in (_sources(outer, self._schema) or {}).items():
                if _names(node, name) if node.table else _has(table, node.name):
                    return True
        return False

    def _spelt_alike(self, node: exp.Column) -> tuple[str, Column] | None:
        """`role` for `role_code`, or `shop_name` for a shop's `name`, if only one column fits."""
        written = set(terms(node.name))
        alike = [
            (name, column)
            for name, table in self._sources.items()
            for column in table.columns
            if (own := set(terms(column.name))) and written
            if written <= own or written == own | set(terms(table.name))
        ]
        alike = [place for place in alike if _names(node, place[0])] or alike
        return alike[0] if len(alike) == 1 else None

    def _mend_joins(self) -> None:
        """If a condition names what is not there, every table is joined anew by its keys."""
        joins = self._select.args.get("joins") or []
        conditions = [join.args["on"] for join in joins if join.args.get("on")]
        columns = [node for each in conditions for node in each.find_all(exp.Column)]
        is_sound = len(self._sources) == len(joins) + 1 and all(map(self._is_right, columns))
        are_plain = all(not join.side and not join.find(exp.Literal) for join in joins)
        if is_sound or not are_plain:
            return
        sources = self._sources
        first, *others = sources.items()
        self._sources = dict([first])
        self._select.set("joins", [])
        if not all(table in self._sources.values() or self._join(table, n) for n, table in others):
            self._sources = sources
            self._select.set("joins", joins)

    def _join(self, table: Table, alias: str = "") -> bool:
        """Only along keys, and only where there is one way to do so."""
        graph = self._schema.joins
        chosen = [each.qualified_name for each in self._sources.values()]
        for step in (*reversed(graph.bridge(table, chosen)), table):
            written = self._schema.sql_names[step.qualified_name]
            name = alias if alias and step is table else written
            names = {each.qualified_name: known for known, each in self._sources.items()}
            ways = (graph.joins_between(step.qualified_name, other) for other in names)
            way: list[Join] = next(filter(None, ways), [])
            if len(way) != 1:
                return False
            condition = self._schema.join_condition(way[0], names | {step.qualified_name: name})
            source = written if name == written else f"{written} AS {name}"
            dialect = self._schema.dialect.sqlglot
            self._select.join(source, on=condition, dialect=dialect, copy=False)
            self._sources[name] = step
        return True

    def _group_by_row(self) -> None:
        """An aggregate in ORDER BY or HAVING, with no GROUP BY, means one group for each row."""
        select = self._select
        clauses = filter(None, (select.args.get("order"), select.args.get("having")))
        if (
            not select.args.get("group")
            and all(isinstance(each, exp.Column) and not each.is_star for each in select.selects)
            and any(
                call.parent_select is select
                for clause in clauses
                for call in clause.find_all(exp.AggFunc)
            )
        ):
            select.group_by(*(each.copy() for each in select.selects), copy=False)

    @property
    def _first(self) -> Table:
        return next(iter(self._sources.values()))

    def _parsed(self, column: str) -> exp.Expr:
        return exp.maybe_parse(column, dialect=self._schema.dialect.sqlglot)


def _names(node: exp.Column, source: str) -> bool:
    return fold(node.table) == fold(source.rpartition(".")[2].strip('"`'))


def _has(table: Table, name: str) -> bool:
    return any(fold(column.name) == fold(name) for column in table.columns)


def _respell_values(query: ParsedQuery, schema: IndexedSchema) -> None:
    """A string that differs from one stored value only in case, width or punctuation."""
    for comparison in query.tree.find_all(exp.EQ, exp.NEQ, exp.In):
        column = comparison.this
        if not isinstance(column, exp.Column) or not (place := query.resolve(column)):
            continue
        for node in (comparison.args.get("expression"), *comparison.expressions):
            if isinstance(node, exp.Literal) and node.is_string:
                near = schema.values.like(node.name, 3, place[0].qualified_name, place[1].name)
                same = [each.value for each in near if key_of(each.value) == key_of(node.name)]
                if len(same) == 1:
                    node.set("this", same[0])
