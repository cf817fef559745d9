"""Edits a query's own text, so that all the rest of it reaches the server as it was written."""

from collections.abc import Callable, Iterator, Set
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from chains.database.guard.from_items import FromItems, from_items
from chains.database.guard.parsing import Parsed
from chains.database.scope import VisibleTable, loosely
from chains.errors import QueryRefusedError

# From a table, the words before its name and those after it, to a query of its permitted rows.
RowsOf = Callable[[VisibleTable, str, str], str | None]

_PLAIN_PARTS = frozenset({"this", "db", "catalog", "alias", "joins", "only", "partition"})
_UNGROUPABLE = ("json", "xml", "point", "polygon")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Rewritten(NamedTuple):
    """`changes` pairs each new piece of text with the one that it stands for."""

    text: str
    changes: list[tuple[str, str]]

    def column_name(self, name: str) -> str:
        """A server names an expression by its text, and cuts a long one short."""
        for new, old in self.changes:
            name = name.replace(new, old)
        for new, old in self.changes:
            start = name.rfind(new[:12])
            if start >= 0 and len(new) > 12 and new.startswith(name[start:]):
                return name[:start] + old
        return name


def rewrite(query: Parsed, sources: FromItems, rows_of: RowsOf, guarded: Set[str]) -> Rewritten:
    """`guarded` holds the loose names of tables that a CTE must never be mistaken for."""
    edits = list(_renamed_ctes(query, sources, guarded))
    replaced: dict[int, VisibleTable] = {}
    for node in query.find(exp.Table):
        if (visible := sources.tables.get(id(node))) and rows_of(visible, "", "") is not None:
            edits.append(_as_permitted_rows(query, node, visible, rows_of))
            replaced[id(node)] = visible
    edits += _unqualified(query, sources, replaced)
    if sources.dialect.derived_tables_lose_keys:
        edits += (
            e for each in query.find(exp.Select) for e in _wider_groups(each, sources, replaced)
        )
    pieces, position = [], 0
    for edit in sorted(edits):
        pieces += [query.text[position : edit.start], edit.text]
        position = edit.end
    changes = [(edit.text, query.text[edit.start : edit.end]) for edit in edits if edit.text]
    # One table's filter may hold another's.
    changes.sort(key=lambda change: -len(change[0]))
    return Rewritten("".join(pieces) + query.text[position:], changes)


def _span(node: exp.Expr) -> tuple[int, int]:
    if "start" not in node.meta:
        raise QueryRefusedError("Write the names of tables whose rows are limited as plain names.")
    return node.meta["start"], node.meta["end"] + 1


def _as_permitted_rows(
    query: Parsed, node: exp.Table, visible: VisibleTable, rows_of: RowsOf
) -> Edit:
    extras = [part for part, value in node.args.items() if value and part not in _PLAIN_PARTS]
    if extras or not isinstance(node.this, exp.Identifier):
        raise QueryRefusedError(
            f"The rows of {visible.table.name} are limited for you, so it takes no sample, index, "
            "period or search arguments. Name it plainly, and use WHERE."
        )
    start, (name_start, end) = _span(node.parts[0])[0], _span(node.this)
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


def _renamed_ctes(query: Parsed, sources: FromItems, guarded: Set[str]) -> Iterator[Edit]:
    """Where a server disagrees on a CTE's reach, it then finds no table, and not the whole one."""
    ctes = (cte for cte in query.find(exp.CTE) if loosely(cte.alias) in guarded)
    names = {id(cte): f"askserve_cte_{number}" for number, cte in enumerate(ctes)}
    for cte in query.find(exp.CTE):
        if id(cte) in names:
            yield Edit(*_span(cte.args["alias"].this), f" {names[id(cte)]} ")
    for node in query.find(exp.Table):
        if name := names.get(id(sources.ctes.get(id(node)))):
            start, end = _span(node.this)
            yield Edit(
                start, end, f" {name}{'' if node.alias else f' AS {query.text[start:end]}'} "
            )


def _unqualified(
    query: Parsed, sources: FromItems, replaced: dict[int, VisibleTable]
) -> Iterator[Edit]:
    """A subquery is in no schema, and has no row ids."""
    tables = {id(visible) for visible in replaced.values()}
    own = {loosely(c.name) for each in sources.tables.values() for c in each.table.columns}
    for column in query.find(exp.Column):
        if column.db:
            names = (sources.name(column.args[part]) for part in ("db", "table"))
            if id(sources.scope.find(*names)) in tables:
                yield Edit(_span(column.parts[0])[0], _span(column.args["table"])[0], "")
        elif replaced and loosely(column.name) in sources.dialect.row_id_names - own:
            raise QueryRefusedError(
                f"{column.name} cannot be read beside a table whose rows are limited for you. "
                "Use its primary key."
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
    grouped = []
    for written in group.expressions:
        meant = [written]
        if written.is_int and 0 < written.to_py() <= len(select.expressions):
            meant = [select.expressions[written.to_py() - 1].unalias()]
        elif isinstance(written, exp.Column) and not written.table:
            meant.append(by_alias.get(sources.name(written.this), written))
        last = written.this if isinstance(written, exp.Column) else written
        grouped += [(each, last) for each in meant if isinstance(each, exp.Column)]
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
            quote, end = sources.dialect.quote, _span(own[table.primary_key[0]])[1]
            added = "".join(
                f", {quote(alias)}.{quote(column.name)}"
                for column in table.columns
                if (has_star or column.name in used) and column.declared_type not in _UNGROUPABLE
            )
            yield Edit(end, end, f"{added} ")
