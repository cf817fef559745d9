"""A query as a tree, and what it names. The database's guard decides whether it may run."""

from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from chains.database.catalog.schema import Column, Table
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.text.characters import fold

_MAX_CHARACTERS = 20_000


def parse(sql: str, dialect: str) -> exp.Expr | None:
    if len(sql) > _MAX_CHARACTERS:
        return None
    try:
        statements = sqlglot.parse(sql, read=dialect)
    except (SqlglotError, RecursionError):
        return None
    return statements[0] if statements else None


class ParsedQuery:
    """A query that does not parse names nothing."""

    def __init__(self, sql: str, schema: IndexedSchema) -> None:
        self._schema = schema
        self.tree = parse(sql, schema.dialect.sqlglot) or exp.Null()
        self._own_tables = {fold(cte.alias) for cte in self.tree.find_all(exp.CTE)}
        self.tables = {
            table.qualified_name: table
            for node in self._table_nodes(self.tree)
            if (table := self.stored(node))
        }
        self._aliases = {fold(alias.alias) for alias in self.tree.find_all(exp.Alias)} | {
            fold(column.name)
            for alias in self.tree.find_all(exp.TableAlias)
            for column in alias.columns
        }

    def unknown_tables(self) -> list[str]:
        nodes = self._table_nodes(self.tree)
        return list(dict.fromkeys(node.name for node in nodes if self.stored(node) is None))

    def unknown_columns(self) -> list[exp.Column]:
        return [
            node
            for node in self.tree.find_all(exp.Column)
            if not node.is_star and fold(node.name) not in self._aliases and not self.resolve(node)
        ]

    def resolve(self, node: exp.Column) -> tuple[Table, Column] | None:
        """The stored column that `node` means, looking outwards from its own SELECT."""
        select = node.parent_select
        candidates: list[Table] = []
        while select is not None:
            sources = [
                source for source in self._table_nodes(select) if source.parent_select is select
            ]
            named = [s for s in sources if fold(s.alias_or_name) == fold(node.table)]
            candidates += filter(None, map(self.stored, named if node.table else sources))
            if named:
                break
            select = select.parent_select
        else:
            # It may come through a subquery or a CTE, from any table of the query.
            candidates += self.tables.values()
        pairs = ((table, column) for table in candidates for column in table.columns)
        return next((pair for pair in pairs if fold(pair[1].name) == fold(node.name)), None)

    def _table_nodes(self, within: exp.Expr) -> Iterator[exp.Table]:
        for node in within.find_all(exp.Table):
            if node.name and (node.db or fold(node.name) not in self._own_tables):
                yield node

    def stored(self, node: exp.Table) -> Table | None:
        return self._schema.table(f"{node.db}.{node.name}") or self._schema.table(node.name)
