"""Puts a filtered table's permitted rows wherever a query names it."""

import re
from collections.abc import Callable, Iterator, Mapping

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from chains.database.access.scope import VisibleTable, loosely
from chains.database.guard.editing import Edit, Rewritten, edited, renamed_ctes, span
from chains.database.guard.from_items import FromItems, from_items, table_name
from chains.database.guard.parsing import Parsed
from chains.errors import QueryRefusedError

# From a table, the words before its name and those after it, to a query of its permitted rows.
RowsOf = Callable[[VisibleTable, str, str], str | None]

_PLAIN_PARTS = frozenset({"this", "db", "catalog", "alias", "joins", "only", "partition"})
_UNGROUPABLE = re.compile(r"(json|xml|point|polygon|box|line|lseg|circle|path)(\[\])*")
_SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)


def rewrite(query: Parsed, sources: FromItems, rows_of: RowsOf, cte_kind: str = "cte") -> Rewritten:
    limited = {
        key: rows_of for key, each in sources.tables.items() if rows_of(each, "", "") is not None
    }
    edits = [*renamed_ctes(query, sources, cte_kind), *as_subqueries(query, sources, limited)]
    return edited(query.text, edits)


def as_subqueries(query: Parsed, sources: FromItems, rows: Mapping[int, RowsOf]) -> list[Edit]:
    """`rows` has the reads to replace, each by the id of its node."""
    replaced = {key: sources.tables[key] for key in rows}
    nodes = (node for node in query.find(exp.Table) if id(node) in rows)
    edits = [_as_permitted_rows(query, each, replaced[id(each)], rows[id(each)]) for each in nodes]
    edits += _unqualified(query, sources, replaced)
    if sources.dialect.derived_tables_lose_keys:
        edits += (
            e for each in query.find(exp.Select) for e in _wider_groups(each, sources, replaced)
        )
    return edits


def _as_permitted_rows(
    query: Parsed, node: exp.Table, visible: VisibleTable, rows_of: RowsOf
) -> Edit:
    extras = [part for part, value in node.args.items() if value and part not in _PLAIN_PARTS]
    if extras or not isinstance(node.this, exp.Identifier):
        raise QueryRefusedError.of(
            "database.limited_takes_no_arguments",
            "The rows of {table} are limited for you, so it takes no sample, index, period "
            "or search arguments. Name it plainly, and use WHERE.",
            table=visible.table.name,
        )
    start, (name_start, end) = span(node.parts[0])[0], span(node.this)
    alias = "" if node.alias else f" AS {query.text[name_start:end]}"
    before = after = ""
    if node.args.get("only"):
        before, start = "ONLY ", max(t.start for t in query.tokens if t.end < start)
    if node.args.get("partition"):
        closing = next(
            t for t in query.tokens if t.start >= end and t.token_type is TokenType.R_PAREN
        )
        after, end = query.text[end : closing.end + 1], closing.end + 1
    return Edit(start, end, f"({rows_of(visible, before, after)}){alias} ")


def _unqualified(
    query: Parsed, sources: FromItems, replaced: dict[int, VisibleTable]
) -> Iterator[Edit]:
    """A subquery is in no schema, and has no row ids."""
    tables = {id(visible) for visible in replaced.values()}
    own = {loosely(c.name) for each in sources.tables.values() for c in each.table.columns}
    for column in query.find(exp.Column):
        if column.db:
            if id(meant := sources.scope.find(table_name(column, sources.dialect))) in tables:
                if any(
                    loosely(item.alias) == loosely(column.table) and item.visible is not meant
                    for select in query.find(exp.Select)
                    for item in sources.of(select)
                ):
                    raise QueryRefusedError.of(
                        "database.limited_name_clash",
                        "Two things in this query are called {name}, and the rows of one are "
                        "limited for you. Give each an alias of its own.",
                        name=column.table,
                    )
                yield Edit(span(column.parts[0])[0], span(column.args["table"])[0], "")
        elif replaced and loosely(column.name) in sources.dialect.row_id_names - own:
            raise QueryRefusedError.of(
                "database.limited_row_id",
                "{column} cannot be read beside a table whose rows are limited for you. Use "
                "its primary key.",
                column=column.name,
            )


def _wider_groups(
    select: exp.Select, sources: FromItems, replaced: dict[int, VisibleTable]
) -> Iterator[Edit]:
    """GROUP BY a table's key lets its other columns be selected. For a subquery they are added."""
    group = select.args.get("group")
    if not group or not (items := [item for item in from_items(select) if id(item) in replaced]):
        return
    by_alias = {
        sources.name(each.args["alias"]): each.this
        for each in select.expressions
        if isinstance(each, exp.Alias)
    }

    def meanings(written: exp.Expr) -> list[exp.Column]:
        meant = [written]
        if written.is_int and 0 < written.to_py() <= len(select.expressions):
            meant = [select.expressions[written.to_py() - 1].unalias()]
        elif isinstance(written, exp.Column) and not written.table:
            meant.append(by_alias.get(sources.name(written.this), written))
        return [each for each in meant if isinstance(each, exp.Column)]

    grouped = [
        (each, written.this if isinstance(written, exp.Column) else written)
        for written in _listed(group.expressions)
        for each in meanings(written)
    ]
    # One of these would no longer be NULL in its subtotal.
    subtotalled = {
        (sources.name(each.args.get("table")), sources.name(each.this))
        for sets in group.find_all(*_SUBTOTALS)
        for written in _listed(sets.expressions)
        for each in meanings(written)
    }
    used = {sources.name(each.this) for each in select.find_all(exp.Column)}
    has_star = any(each.is_star for each in select.expressions)
    for item in items:
        table, label = replaced[id(item)].table, item.args.get("alias")
        alias = sources.name(label.this if label else item.this)
        own = {
            sources.name(column.this): last
            for column, last in grouped
            if sources.name(column.args.get("table")) in ("", alias)
        }
        if (
            table.primary_key
            and own.keys() >= set(table.primary_key)
            and not (label and label.columns)
        ):
            quote, end = sources.dialect.quote, span(own[table.primary_key[0]])[1]
            added = "".join(
                f", {quote(alias)}.{quote(column.name)}"
                for column in table.columns
                if (has_star or column.name in used)
                and subtotalled.isdisjoint({("", column.name), (alias, column.name)})
                and not _UNGROUPABLE.fullmatch(column.declared_type)
            )
            yield Edit(end, end, f"{added} ")


def _listed(items: list[exp.Expr]) -> Iterator[exp.Expr]:
    """In GROUP BY, parentheses round a list change nothing."""
    for item in (each.unnest() for each in items):
        yield from _listed(item.expressions) if isinstance(item, exp.Tuple) else [item]
