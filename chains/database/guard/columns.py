"""Keeps hidden columns out of reach.

In a query that reads a table with hidden columns, each name must be shown to mean something
visible. A hidden name and a misspelt one get the same refusal, so neither confirms the other.
"""

from collections.abc import Iterator
from itertools import chain

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from chains.database.access.scope import loosely
from chains.database.guard.from_items import FromItem, FromItems
from chains.database.guard.parsing import Parsed
from chains.errors import QueryRefusedError
from chains.notices import Notice, joined

# Other names for an integer primary key.
_ROW_IDS = frozenset({"rowid", "oid", "_rowid_", "_rowid"})
# Words that parse as columns but are none: units, and the columns of json_each and VALUES.
_BARE_WORDS = frozenset(
    """microsecond second minute hour day week month quarter year date time datetime utc_date
    utc_time utc_timestamp current_schema key value type atom fullkey path ordinality
    sql_tsi_second sql_tsi_minute sql_tsi_hour sql_tsi_day sql_tsi_week sql_tsi_month
    sql_tsi_quarter sql_tsi_year column1 column2 column3 column4 column5 column6 column7 column8
    """.split()  # noqa: SIM905
)
# Under these a name is either checked or being declared.
_NAME_HOLDERS = (
    exp.Alias,
    exp.Column,
    exp.ColumnDef,
    exp.JSONColumnDef,
    exp.Join,
    exp.Table,
    exp.TableAlias,
)
# These read columns without naming them.
_UNNAMED_COLUMNS: dict[type, str] = {
    exp.Columns: "COLUMNS()",
    exp.PositionalColumn: "A column's number",
    exp.Pivot: "PIVOT",
}
_LISTED_COLUMNS = 200


def check_hidden_columns(query: Parsed, sources: FromItems) -> None:
    """The refusal lists the visible columns, so that a model can repair the query."""
    if fault := next(_Faults(query, sources).find(), None):
        quote = sources.dialect.quote
        tables = {each.table.key: each.table for each in sources.tables.values() if each.hidden}
        listings = [
            Notice(
                "guard.columns_of",
                "{table} has the columns {columns}.",
                table=quote(table.name),
                columns=", ".join(quote(each.name) for each in table.columns[:_LISTED_COLUMNS]),
            )
            for table in tables.values()
        ]
        raise QueryRefusedError(joined(fault, *listings))


class _Faults:
    """Yields a notice for each way in which a query might read a hidden column."""

    def __init__(self, query: Parsed, sources: FromItems) -> None:
        self._query = query
        self._sources = sources
        tables = list(sources.tables.values())
        self._hidden = _ROW_IDS.union(*(each.hidden for each in tables))
        self._known = {loosely(column.name) for each in tables for column in each.table.columns}
        self._known |= _BARE_WORDS
        self._known |= {loosely(call.name) for call in query.find(exp.Anonymous)}
        self._known |= {
            loosely(name.name)
            for name in query.find(exp.Identifier)
            if not isinstance(name.parent, (exp.Column, exp.Join))
        }
        self._rows = {
            loosely(table.alias_or_name) for table in query.find(exp.Table) if self._hides(table)
        }

    def find(self) -> Iterator[str]:
        for node in self._query.nodes:
            if isinstance(node, exp.Column) and self._sources.dialect.dots_reach_into_values:
                yield from self._in_dots(node)
            is_pattern = isinstance(node, exp.Anonymous) and node.name.lower() == "columns"
            if form := "COLUMNS()" if is_pattern else _UNNAMED_COLUMNS.get(type(node)):
                yield Notice(
                    "guard.unnamed_columns",
                    "{form} is not allowed with this table: name the columns.",
                    form=form,
                )
            if isinstance(node, exp.Star):
                yield from self._in_star(node)
            elif isinstance(node, exp.Column) and not isinstance(node.this, exp.Star):
                yield from self._in_name(node, node.this, node.args.get("table"))
            elif isinstance(node, exp.Join):
                yield from self._in_join(node)
            elif isinstance(node, exp.TableAlias) and node.parent:
                yield from self._in_alias(node, node.parent)
            elif self._hides(node) and (node.args.get("indexed") or node.args.get("partition")):
                # Either may order or select rows by a hidden column.
                yield Notice(
                    "guard.index_named", "This table's indexes and partitions may not be named."
                )
            elif isinstance(node, exp.Match):
                yield Notice("guard.match", "MATCH is not allowed with this table: use LIKE.")
        yield from self._in_words()

    def _hides(self, table: exp.Expr) -> bool:
        visible = self._sources.tables.get(id(table))
        return bool(visible and visible.hidden)

    def _in_star(self, star: exp.Star) -> Iterator[str]:
        parent, select = star.parent, star.parent_select
        if isinstance(parent, exp.Anonymous) and parent.name.lower() == "count":
            return
        if isinstance(parent, exp.Column):
            qualifier = self._sources.name(parent.args.get("table"))
            in_list = select is not None and parent.parent is select and not parent.db
            near = self._sources.named(select, qualifier) if select and in_list else []
            spreads = (
                any(each.hidden for each in near) if near else loosely(qualifier) in self._rows
            )
        else:
            spreads = select is None or any(each.hidden for each in self._sources.of(select))
        only_exists = (
            select is not None
            and isinstance(select.parent, exp.Exists)
            and select in (parent, parent and parent.parent)
            and not any(select.args.get(each) for each in ("distinct", "group", "having", "order"))
        )
        if spreads and not only_exists:
            yield Notice(
                "guard.star", "* is not allowed on this table: list the columns that you need."
            )

    def _in_dots(self, column: exp.Column) -> Iterator[str]:
        """Any part before a dot may be a column, and any part after one a table's whole row."""
        *qualifiers, last = column.parts
        namespaces = (each.table.namespace for each in self._sources.tables.values())
        schemas = set(map(loosely, chain([self._sources.scope.schema.catalog], *namespaces)))
        for part in qualifiers:
            name = loosely(part.name)
            if name in self._hidden or not (name in self._known or name in schemas):
                yield self._no_such_column(part.name)
        if qualifiers and loosely(last.name) in self._rows:
            select, name = column.parent_select, self._sources.name(last)
            near = self._sources.named(select, column.table) if select and not column.db else []
            if not any(self._offers(each, name) for each in near):
                yield _whole_row(name)

    def _in_join(self, join: exp.Join) -> Iterator[str]:
        select = join.parent_select
        sources = self._sources.of(select) if select else []
        if not any(each.hidden for each in sources):
            return
        if join.method == "NATURAL":
            yield Notice(
                "guard.natural_join",
                "NATURAL JOIN is not allowed on this table: write JOIN ... ON.",
            )
        for name in join.args.get("using") or ():
            hidden = any(self._is_hidden_in(each, name.name) for each in sources)
            if hidden or not any(self._offers(each, self._sources.name(name)) for each in sources):
                yield self._no_such_column(name.name)

    def _in_alias(self, alias: exp.TableAlias, item: exp.Expr) -> Iterator[str]:
        """A column list, or one alias over a join, would give hidden columns new names."""
        if self._hides(item) and alias.args.get("columns"):
            yield Notice("guard.alias_renames", "This table's alias may not rename its columns.")
        if isinstance(item, exp.Subquery):
            members = item.this.walk(prune=lambda node: isinstance(node, exp.Select))
            if any(map(self._hides, members)):
                yield Notice(
                    "guard.join_alias",
                    "A parenthesised join of this table may not have an alias.",
                )

    def _in_name(self, column: exp.Column, word: exp.Expr, table: exp.Expr | None) -> Iterator[str]:
        name, qualifier = self._sources.name(word), self._sources.name(table)
        if not qualifier and self._orders_by_output(column, name):
            return
        bound = False
        for select, clause in self._enclosing(column):
            offering = [
                each for each in self._sources.named(select, qualifier) if self._offers(each, name)
            ]
            bound = bound or bool(offering)
            # Only a match that every engine would take ends the search.
            is_sure = clause in ("expressions", "where") and not column.db
            is_sure = is_sure and any(each.visible for each in offering)
            for source in self._sources.of(select):
                if not source.hidden or self._offers(source, name):
                    continue
                if qualifier:
                    if loosely(qualifier) == loosely(source.alias):
                        yield self._no_such_column(name)
                elif self._is_hidden_in(source, name):
                    yield self._no_such_column(name)
                elif not is_sure and self._is_whole_row(source, name):
                    yield _whole_row(name)
            if is_sure:
                return
        if not bound and (loosely(name) in self._hidden or loosely(name) not in self._known):
            yield self._no_such_column(name)

    def _enclosing(self, clause: exp.Expr) -> Iterator[tuple[exp.Select, str | None]]:
        """The SELECTs that a name may refer to, outwards, each with the clause that holds it."""
        in_derived_table = False
        while node := clause.parent:
            if isinstance(node, exp.Select):
                if clause.arg_key != "with_" and not in_derived_table:
                    yield node, clause.arg_key
                in_derived_table = False
            elif isinstance(node, exp.Subquery) and clause is node.this:
                in_derived_table = (
                    not self._sources.dialect.derived_tables_see_their_query
                    and isinstance(clause, exp.Query)
                    and node.arg_key == "this"
                    and isinstance(node.parent, (exp.From, exp.Join))
                )
            elif isinstance(node, exp.Subquery):
                # In `(SELECT ...) ORDER BY name`, the name is looked up inside the parentheses.
                inner = node.unnest()
                if isinstance(inner, exp.Select) and clause.arg_key != "joins":
                    yield inner, clause.arg_key
            clause = node

    def _is_whole_row(self, source: FromItem, name: str) -> bool:
        """An alias is a row in PostgreSQL, and so is a full-text table's name in SQLite."""
        spellings = {
            "alias": source.alias,
            "table": source.visible.table.name if source.visible else "",
        }
        return loosely(name) == loosely(spellings.get(self._sources.dialect.whole_row_name, ""))

    def _orders_by_output(self, column: exp.Column, name: str) -> bool:
        order = column.parent.parent if isinstance(column.parent, exp.Ordered) else None
        query = order.parent if isinstance(order, exp.Order) else None
        if isinstance(query, exp.SetOperation):
            return self._offers(FromItem("", self._sources.outputs(query)), name)
        key = self._sources.column_key
        return isinstance(query, exp.Select) and any(
            key(self._sources.name(item.args["alias"])) == key(name)
            for item in query.expressions
            if isinstance(item, exp.Alias)
        )

    def _in_words(self) -> Iterator[str]:
        """A hidden name that the parser took for something that was not checked."""
        understood = {
            node.meta.get("start")
            for node in self._query.find(exp.Identifier)
            if isinstance(node.parent, _NAME_HOLDERS)
        }
        tokens = self._query.tokens
        suspect = self._hidden | self._rows
        for index, token in enumerate(tokens):
            if loosely(token.text) not in suspect or token.start in understood:
                continue
            is_call = tokens[index + 1 :][:1] and tokens[index + 1].token_type is TokenType.L_PAREN
            is_unit = index > 1 and tokens[index - 2].text.lower() == "extract"
            is_text = self._query.written(token).endswith(("'", "$")) or (
                token.token_type is TokenType.STRING
            )
            if not (is_call or is_unit or is_text):
                yield self._no_such_column(token.text)

    def _offers(self, source: FromItem, name: str) -> bool:
        key = self._sources.column_key
        return any(key(output) == key(name) for output, _ in source.outputs)

    def _is_hidden_in(self, source: FromItem, name: str) -> bool:
        is_hidden = bool(source.hidden) and loosely(name) in source.hidden | _ROW_IDS
        return is_hidden and not self._offers(source, name)

    def _no_such_column(self, name: str) -> str:
        advice = ""
        if self._sources.dialect.reads_unknown_quoted_name_as_text:
            advice = Notice("guard.may_be_text", " If it is text, put it in single quotes.")
        return Notice(
            "guard.no_such_column", "No such column: {name}.{advice}", name=name[:80], advice=advice
        )


def _whole_row(name: str) -> str:
    return Notice(
        "guard.whole_row",
        "{name} stands for a whole row: list the columns that you need.",
        name=name,
    )
