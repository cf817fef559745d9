"""Keeps hidden columns out of reach.

In a query that reads a table with hidden columns, each name must be shown to mean something
visible. A hidden name and a misspelt one get the same refusal, so neither confirms the other.
"""

from sqlglot import exp
from sqlglot.tokens import TokenType

from chains.database.guard.parsing import Parsed
from chains.database.guard.sources import Source, Sources, UnknownNameError, from_items
from chains.database.scope import loosely
from chains.errors import QueryRefusedError

# Other names for an integer primary key.
_ROW_IDS = frozenset({"rowid", "oid", "_rowid_", "_rowid"})
# Words that parse as columns but are none: units, and the columns of json_each and its like.
_BARE_WORDS = frozenset(
    """microsecond second minute hour day week month quarter year date time datetime utc_date
    utc_time utc_timestamp current_schema key value type atom fullkey path ordinality
    """.split()  # noqa: SIM905
)
_LISTED_COLUMNS = 200


class HiddenColumns:
    def __init__(self, query: Parsed, sources: Sources) -> None:
        self._query = query
        self._sources = sources
        tables = list(sources.tables.values())
        self._guarded = {each.table.qualified_name: each for each in tables if each.hidden}
        self._hidden = _ROW_IDS.union(*(each.hidden for each in tables))
        self._known = {loosely(column.name) for each in tables for column in each.table.columns}
        self._known |= _BARE_WORDS
        self._known |= {loosely(call.name) for call in query.find(exp.Anonymous)}
        self._known |= {
            loosely(name.name)
            for name in query.find(exp.Identifier)
            if not isinstance(name.parent, (exp.Column, exp.Join))
        }
        # In PostgreSQL a table's name or alias, used as a value, is its whole row.
        self._rows = {
            loosely(table.alias_or_name) for table in query.find(exp.Table) if self._hides(table)
        }

    def check(self) -> None:
        for node in self._query.nodes:
            if isinstance(node, exp.Star):
                self._check_star(node)
            elif isinstance(node, exp.Column) and not isinstance(node.this, exp.Star):
                self._check_name(node, node.this, node.args.get("table"))
            elif isinstance(node, exp.Join):
                self._check_join(node)
            elif isinstance(node, exp.TableAlias) and node.parent:
                self._check_alias(node, node.parent)
        self._check_words()

    def _hides(self, table: exp.Expr) -> bool:
        visible = self._sources.tables.get(id(table))
        return bool(visible and visible.hidden)

    def _check_star(self, star: exp.Star) -> None:
        parent, select = star.parent, star.parent_select
        if isinstance(parent, exp.Anonymous) and parent.name.lower() == "count":
            return
        if isinstance(parent, exp.Column):
            qualifier = self._sources.name(parent.args.get("table"))
            in_list = select is not None and parent.parent is select
            near = self._sources.named(select, qualifier) if select and in_list else []
            spreads = any(each.hidden for each in near) if near else loosely(qualifier) in self._rows
        else:
            spreads = select is None or any(each.hidden for each in self._sources.of(select))
        only_exists = (
            select is not None
            and isinstance(select.parent, exp.Exists)
            and select in (parent, parent and parent.parent)
            and not any(select.args.get(each) for each in ("distinct", "group", "having", "order"))
        )
        if spreads and not only_exists:
            raise self._refusal("* is not allowed on this table: list the columns that you need.")

    def _check_join(self, join: exp.Join) -> None:
        select = join.parent_select
        sources = self._sources.of(select) if select else []
        if not any(each.hidden for each in sources):
            return
        if join.method == "NATURAL":
            raise self._refusal("NATURAL JOIN is not allowed on this table: write JOIN ... ON.")
        for name in join.args.get("using") or ():
            hidden = any(self._is_hidden_in(each, name.name) for each in sources)
            if hidden or not any(self._offers(each, self._sources.name(name)) for each in sources):
                raise self._no_such_column(name.name)

    def _check_alias(self, alias: exp.TableAlias, item: exp.Expr) -> None:
        """A column list, or one alias over a join, would give hidden columns new names."""
        if self._hides(item) and alias.args.get("columns"):
            raise self._refusal("This table's alias may not rename its columns.")
        if isinstance(item, exp.Subquery):
            members = item.this.walk(prune=lambda node: isinstance(node, exp.Select))
            if any(map(self._hides, [*members, *from_items(item.this)])):
                raise self._refusal("A parenthesised join of this table may not have an alias.")

    def _check_name(self, column: exp.Column, word: exp.Expr, table: exp.Expr | None) -> None:
        name, qualifier = self._sources.name(word), self._sources.name(table)
        if not qualifier and self._orders_by_output(column, name):
            return
        bound = False
        clause: exp.Expr = column
        in_derived_table = False
        # Outwards, as the server looks. Only a match that every engine would take ends the search.
        while node := clause.parent:
            if isinstance(node, exp.Select):
                if clause.arg_key != "with_" and not in_derived_table:
                    for source in self._sources.of(node):
                        named = qualifier and loosely(qualifier) == loosely(source.alias)
                        missing = named and source.hidden and not self._offers(source, name)
                        if missing or (not qualifier and self._is_hidden_in(source, name)):
                            raise self._no_such_column(name)
                    near = self._sources.named(node, qualifier)
                    bound = bound or any(self._offers(source, name) for source in near)
                    is_sure = clause.arg_key in ("expressions", "where") and not column.db
                    if is_sure and any(self._offers(source, name) for source in near):
                        return
                in_derived_table = False
            elif isinstance(node, exp.Subquery) and isinstance(clause, exp.Query):
                in_derived_table = node.arg_key == "this" and isinstance(
                    node.parent, (exp.From, exp.Join)
                )
                in_derived_table &= self._sources.dialect.name == "sqlite"
            clause = node
        loose = loosely(name)
        if not bound and loose in self._rows:
            raise self._refusal(f"{name} stands for a whole row: list the columns that you need.")
        if not bound and (loose in self._hidden or loose not in self._known):
            raise self._no_such_column(name)

    def _orders_by_output(self, column: exp.Column, name: str) -> bool:
        order = column.parent.parent if isinstance(column.parent, exp.Ordered) else None
        query = order.parent if isinstance(order, exp.Order) else None
        if not isinstance(query, (exp.Select, exp.SetOperation)):
            return False
        return self._offers(Source("", self._sources.outputs(query)), name)

    def _check_words(self) -> None:
        """Refuses a hidden name that the parser took for something other than a name."""
        nodes = self._query.find(exp.Identifier)
        read_as_names = {node.meta.get("start") for node in nodes}
        tokens = self._query.tokens
        for index, token in enumerate(tokens):
            if loosely(token.text) not in self._hidden | self._rows or token.start in read_as_names:
                continue
            is_call = tokens[index + 1 :][:1] and tokens[index + 1].token_type is TokenType.L_PAREN
            is_unit = index > 1 and tokens[index - 2].text.lower() == "extract"
            is_text = self._query.written(token).endswith(("'", "$")) or (
                token.token_type is TokenType.STRING
            )
            if not (is_call or is_unit or is_text):
                raise self._no_such_column(token.text)

    def _offers(self, source: Source, name: str) -> bool:
        key = self._sources.column_key
        return any(key(output) == key(name) for output, _ in source.outputs)

    def _is_hidden_in(self, source: Source, name: str) -> bool:
        is_hidden = bool(source.hidden) and loosely(name) in source.hidden | _ROW_IDS
        return is_hidden and not self._offers(source, name)

    def _no_such_column(self, name: str) -> UnknownNameError:
        return UnknownNameError(self._refusal(f"No such column: {name[:80]}."))

    def _refusal(self, reason: str) -> QueryRefusedError:
        quote = self._sources.dialect.quote
        listings = [
            f" {quote(each.table.name)} has the columns "
            f"{', '.join(quote(column.name) for column in each.table.columns[:_LISTED_COLUMNS])}."
            for each in self._guarded.values()
        ]
        return QueryRefusedError(reason + "".join(listings))
