"""The conditions that a filter joins with AND. Each is added, found or set aside by itself."""

import re
from collections.abc import Hashable, Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from chains.database.access.scope import Scope, VisibleTable, loosely
from chains.database.engines.dialect import Dialect
from chains.database.guard.editing import Edit, edited, span
from chains.database.guard.from_items import FromItems, table_name
from chains.database.guard.lexing import lex
from chains.database.guard.parsing import parse
from chains.errors import QueryError
from chains.sql.querying.checks.syntax import conjuncts

_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END}
# MySQL's || is OR.
_LOOSER_THAN_AND = {TokenType.OR, TokenType.XOR, TokenType.DPIPE}
# The parser takes these for columns, as in TIMESTAMPDIFF(DAY, a, b).
_NO_COLUMN = re.compile(r"year|quarter|month|week|day|hour|minute|(micro)?second|(current|utc)_\w+")
_PLAIN_SELECT = {"expressions", "from_", "where"}
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Like, exp.Between)


class Part:
    """Raises QueryError if it is no condition on that table, as this caller sees it.

    `names` are those by which it may qualify the table's columns.
    """

    def __init__(
        self, text: str, visible: VisibleTable, names: Set[str], dialect: Dialect, scope: Scope
    ) -> None:
        self._start = f"SELECT 1 FROM {dialect.quote_table(visible.table)} WHERE "
        self._query = query = parse(self._start + text, dialect)
        self._sources = sources = FromItems(query, dialect, scope)
        if {key for key, value in query.root.args.items() if value} != _PLAIN_SELECT:
            raise QueryError("more than a condition")
        self.node: exp.Expr = query.root.args["where"].this
        self._reader = Reader(query.root.args["from_"].this, sources, names)
        columns = list(self.node.find_all(exp.Column))
        self._own = [each for each in columns if self._reader.owns(each)]
        # Any other name might be taken for a column of a table that is joined.
        if any(
            each.parent_select is query.root
            and not self._reader.owns(each)
            and not _NO_COLUMN.fullmatch(each.sql().lower())
            for each in columns
        ):
            raise QueryError("no such column")
        self.columns = {loosely(each.name) for each in self._own}
        self.shapes = {self._reader.shape(each) for each in conjuncts(self.node)}
        self._name = dialect.quote(visible.table.name)
        self.text = self.written(self._name, is_alone=True)

    @cached_property
    def rejects_missing_rows(self) -> bool:
        """Whether it fails for the NULLs that an outer join puts in place of a row."""
        test = self.node.this.unnest() if isinstance(self.node, exp.Not) else self.node
        subject = test.this if isinstance(test, _COMPARISONS) else test
        return isinstance(subject, exp.Column) and not test.find(exp.Select)

    def captures(self, alias: str) -> bool:
        """Whether a subquery of its own would take that name for one of its tables."""
        inner = (each.parent_select for each in self._own)
        return any(select is not self._query.root for select in inner) and any(
            loosely(each.alias_or_name) == loosely(alias)
            for each in self.node.find_all(exp.Table, exp.Subquery)
        )

    def written(self, alias: str = "", *, is_alone: bool, ctes: Set[str] = frozenset()) -> str:
        """For a read of the table as `alias`, in a query that has CTEs of those names."""
        edits = []
        for column in self._own:
            is_bare = is_alone and column.parent_select is self._query.root
            qualifier = "" if is_bare else f"{alias or self._name}."
            edits.append(Edit(span(column.parts[0])[0], span(column.this)[0], qualifier))
        for table in self.node.find_all(exp.Table):
            visible = self._sources.tables.get(id(table))
            if visible and not table.db and loosely(table.name) in ctes:
                whole = ".".join(map(self._sources.dialect.quote, visible.whole.key))
                edits.append(Edit(*span(table.this), whole))
        return edited(self._query.text, edits).text.removeprefix(self._start)


class Reader:
    """Reads conditions from the side of one table in a FROM clause."""

    def __init__(self, table: exp.Table, sources: FromItems, names: Set[str] = frozenset()) -> None:
        self._table, self._sources, self._select = table, sources, table.parent_select
        self._visible = sources.tables[id(table)]
        self._names = names
        self._columns = {sources.column_key(each.name) for each in self._visible.table.columns}

    def owns(self, column: exp.Column) -> bool:
        sources = self._sources
        key = sources.column_key(sources.name(column.this))
        qualifier = sources.name(column.args.get("table"))
        select = column.parent_select
        while select and select is not self._select:
            for item in sources.named(select, qualifier):
                if qualifier or any(sources.column_key(name) == key for name, _ in item.outputs):
                    return False
            select = select.parent_select
        if key not in self._columns:
            return False
        if not qualifier or loosely(qualifier) in self._names:
            return True
        if column.db:
            return sources.scope.find(table_name(column, sources.dialect)) is self._visible
        alias = sources.name((self._table.args.get("alias") or self._table).this)
        return sources.scope.fold(qualifier) == sources.scope.fold(alias)

    def shape(self, node: object) -> Hashable:
        """The same for two conditions that differ only in spelling, or in the table's alias."""
        sources = self._sources
        match node:
            case exp.Paren():
                return self.shape(node.this)
            case exp.Column() if self.owns(node):
                return "own", self.shape(node.this)
            case exp.Identifier():
                return sources.column_key(sources.name(node))
            case exp.Anonymous():
                return node.name.lower(), self.shape(node.expressions)
            case exp.Table() if id(node) in sources.tables:
                rest = [node.args.get("alias"), node.args.get("joins")]
                return sources.tables[id(node)].whole.key, self.shape(rest)
            case exp.Expr():
                given = sorted(key for key, value in node.args.items() if value)
                return type(node), *((key, self.shape(node.args[key])) for key in given)
            case list():
                return tuple(map(self.shape, node))
        return node


def parts_of(
    text: str, visible: VisibleTable, names: Set[str], dialect: Dialect, scope: Scope
) -> tuple[list[Part], bool]:
    """Those that can be used, and whether that is all of them."""
    try:
        lexed = lex(f"SELECT {text}\n", dialect)
    except QueryError:
        return [], False
    parts, pieces = [], list(_split(lexed.tokens[1:]))
    for tokens in pieces:
        # On one line, and with no comment to swallow what follows it.
        written = "".join(
            " " * lexed.bare[each.start - 1].isspace() + lexed.bare[each.start : each.end + 1]
            for each in tokens
        ).strip()
        with suppress(QueryError):
            piece = f"({written})" if needs_parentheses(tokens) else written
            parts.append(Part(piece, visible, names, dialect, scope))
    return parts, len(parts) == len(pieces)


def outermost(tokens: Sequence[Token], start: int = 0) -> Iterator[int]:
    """The places of tokens outside all brackets, up to the one that closes those round `start`."""
    depth = 0
    for place in range(start, len(tokens)):
        kind = tokens[place].token_type
        if not depth:
            yield place
        if (depth := depth + (kind in _OPENING) - (kind in _CLOSING)) < 0:
            return


def needs_parentheses(tokens: Sequence[Token]) -> bool:
    """Before AND is put beside them."""
    return any(tokens[place].token_type in _LOOSER_THAN_AND for place in outermost(tokens))


def _split(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    places = list(outermost(tokens))
    if places == [0] and tokens[0].token_type is TokenType.L_PAREN:
        yield from _split(tokens[1:-1])
        return
    cuts, is_in_between = [], False
    for place in () if needs_parentheses(tokens) else places:
        if (kind := tokens[place].token_type) is TokenType.AND and not is_in_between:
            cuts.append(place)
        elif kind in (TokenType.AND, TokenType.BETWEEN):
            is_in_between = kind is TokenType.BETWEEN
    if not cuts:
        yield tokens
        return
    for before, after in zip([-1, *cuts], [*cuts, len(tokens)], strict=True):
        yield from _split(tokens[before + 1 : after])
