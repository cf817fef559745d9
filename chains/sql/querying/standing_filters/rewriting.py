"""Adds the filters that a query lacks to its own text, where a person would write them.

That is WHERE, or the ON of a LEFT JOIN. Where neither would do, the table becomes a subquery.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence, Set
from contextlib import suppress

from sqlglot import exp
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import TokenType

from chains.database.access.row_filters.rewriting import RowsOf, as_subqueries
from chains.database.access.scope import VisibleTable, loosely
from chains.database.guard.editing import Edit, edited, span
from chains.database.guard.from_items import from_items
from chains.errors import QueryError
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.sql.querying.standing_filters.parts import needs_parentheses, outermost
from chains.sql.querying.standing_filters.reads import FilteredQuery, Read, filtered_query
from chains.sql.querying.standing_filters.set_aside import with_comment

_AFTER_WHERE = {
    *(TokenType.GROUP_BY, TokenType.HAVING, TokenType.WINDOW, TokenType.QUALIFY),
    *(TokenType.ORDER_BY, TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH),
    *(TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT, TokenType.R_PAREN),
}
_AFTER_ON = {
    *(*_AFTER_WHERE, *Parser.JOIN_METHODS, *Parser.JOIN_SIDES, *Parser.JOIN_KINDS),
    *(TokenType.JOIN, TokenType.COMMA, TokenType.WHERE, TokenType.SELECT),
}
_CLAUSE_LINE = re.compile(r"(\r?\n[ \t]*)(?:from|(?:\w+ ){0,2}join)\b[^\n]*\Z", re.IGNORECASE)


def with_filters(sql: str, database: OpenDatabase) -> str:
    """The same text if nothing is lacking. A filter that cannot be added is a check's to tell."""
    query = filtered_query(sql, database)
    if not (query and (lacking := [read for read in query.reads if read.missing])):
        return sql
    plain = [read for read in lacking if _clause_for(read)]
    others = [read for read in lacking if read not in plain]
    for in_place, as_subquery in ((plain, others), ([], lacking), (plain, [])):
        with suppress(QueryError):
            text = _Writer(query).written(in_place, as_subquery)
            # A comment after the last token is no part of the guard's text.
            text = with_comment(text, query.names_set_aside)
            left = len(lacking) - len(in_place) - len(as_subquery)
            after = filtered_query(text, database)
            if after and sum(bool(read.missing) for read in after.reads) == left:
                return text
    return sql


def _clause_for(read: Read) -> TokenType | None:
    """The one in which a condition does what leaving the rows out of the table would."""
    if read.joins is None or any(part.captures(read.node.alias_or_name) for part in read.missing):
        return None
    own, *later = read.joins
    if own and own.side == "LEFT":
        return TokenType.ON if own.args.get("on") else None
    is_optional = any(join and join.side in ("RIGHT", "FULL") for join in later)
    return None if is_optional or (own and own.side == "FULL") else TokenType.WHERE


class _Writer:
    def __init__(self, query: FilteredQuery) -> None:
        self._parsed, self._sources = query.parsed, query.sources
        self._text, self._tokens = query.parsed.text, query.parsed.tokens
        self._ctes = {loosely(cte.alias) for cte in query.parsed.find(exp.CTE)}
        # A keyword here is a name, as in LEFT(code, 2) or t.offset.
        named = (n for n in query.parsed.nodes if isinstance(n, (exp.Identifier, exp.Func)))
        self._names = {node.meta.get("start") for node in named}
        self._added: dict[int, str] = defaultdict(str)

    def written(self, in_place: Sequence[Read], as_subquery: Sequence[Read]) -> str:
        by_select: dict[int, list[Read]] = defaultdict(list)
        for read in sorted(in_place, key=lambda each: span(each.node.this)):
            if _clause_for(read) is TokenType.ON:
                self._add([read], TokenType.ON, _AFTER_ON)
            else:
                by_select[id(read.node.parent_select)].append(read)
        for reads in by_select.values():
            self._add(reads, TokenType.WHERE, _AFTER_WHERE)
        edits = [Edit(place, place, text) for place, text in self._added.items()]
        rows = {id(read.node): self._rows_of(read) for read in as_subquery}
        for edit in as_subqueries(self._parsed, self._sources, rows):
            is_spaced = self._text[edit.end : edit.end + 1] in " \r\n"
            edits.append(edit._replace(text=edit.text.rstrip()) if is_spaced else edit)
        return edited(self._text, edits).text

    def _add(self, reads: Sequence[Read], clause: TokenType, ends: Set[TokenType]) -> None:
        tokens, (name, _) = self._tokens, span(reads[0].node.this)
        opening, end = 0, len(tokens)
        for place in outermost(tokens, bisect_left(tokens, name, key=lambda each: each.start)):
            kind = tokens[place].token_type
            if kind in ends and tokens[place].start not in self._names:
                end = place
                break
            opening = opening or (place if kind is clause else 0)
        last = tokens[end - 1].end + 1
        if not opening:
            line = _CLAUSE_LINE.search(
                self._text, max(self._text.rfind("\n", 0, name) - 1, 0), name
            )
            self._added[last] += f"{line[1] if line else ' '}{clause.name} "
        elif needs_parentheses(tokens[opening + 1 : end]):
            self._added[tokens[opening + 1].start] += "("
            self._added[last] += ") AND "
        else:
            self._added[last] += " AND "
        self._added[last] += " AND ".join(map(self._conditions_on, reads))
        self._added[last] += " " * self._text[last : last + 1].isalpha()

    def _conditions_on(self, read: Read) -> str:
        alias, select = read.node.args.get("alias"), read.node.parent_select
        name = self._as_written(alias.this, alias.this) if alias else self._name_of(read)
        is_alone = select is not None and len(list(from_items(select))) == 1
        return " AND ".join(
            p.written(name, is_alone=is_alone, ctes=self._ctes) for p in read.missing
        )

    def _rows_of(self, read: Read) -> RowsOf:
        def rows(visible: VisibleTable, before: str, after: str) -> str:
            quote = self._sources.dialect.quote
            is_part = visible.hidden or visible.whole.key in self._sources.scope.schema.restricted
            listed = ", ".join(quote(c.name) for c in visible.table.columns) if is_part else "*"
            parts = " AND ".join(p.written(is_alone=True, ctes=self._ctes) for p in read.missing)
            return f"SELECT {listed} FROM {before}{self._name_of(read)}{after} WHERE {parts}"

        return rows

    def _name_of(self, read: Read) -> str:
        return self._as_written(read.node.parts[0], read.node.this)

    def _as_written(self, first: exp.Expr, last: exp.Expr) -> str:
        return self._text[span(first)[0] : span(last)[1]]
