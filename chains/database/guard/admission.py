"""Holds a parsed query against what is visible."""

from collections.abc import Set
from dataclasses import dataclass

from sqlglot.tokenizer_core import TokenType

from chains.database.dialects.base import Dialect, Statement
from chains.database.guard.columns import HiddenColumns
from chains.database.guard.from_items import FromItems
from chains.database.guard.functions import check_fields_and_types, check_functions
from chains.database.guard.parsing import Parsed
from chains.database.scope import Scope, VisibleTable
from chains.errors import QueryRefusedError
from chains.notices import Notice


@dataclass(frozen=True)
class Admitted:
    statement: Statement
    tables: list[VisibleTable]
    parsed: Parsed
    sources: FromItems

    @property
    def text(self) -> str:
        return self.statement.text


def admit(query: Parsed, dialect: Dialect, scope: Scope, extra_functions: Set[str]) -> Admitted:
    check_functions(query, dialect, scope, extra_functions)
    sources = FromItems(query, dialect, scope)
    try:
        if any(table.hidden for table in sources.tables.values()):
            HiddenColumns(query, sources).check()
        if dialect.fields_call_functions:
            check_fields_and_types(query, sources, extra_functions)
        outputs = [] if dialect.reports_result_types else sources.outputs(query.root)
    except RecursionError:
        raise QueryRefusedError(
            Notice("guard.too_many_unions", "The query chains too many UNIONs or CTEs.")
        ) from None
    tables = list({id(table): table for table in sources.tables.values()}.values())
    # A column that was added since the schema was read may be one to hide.
    relies_on = [table.whole for table in tables] if scope.rules.hidden_columns else []
    return Admitted(
        Statement(query.text, [origin for _, origin in outputs], relies_on), tables, query, sources
    )


def with_strict_quotes(query: Parsed) -> str | None:
    """The query with `name` for "name", which SQLite cannot mistake for a string. None if alike."""
    pieces, position = [], 0
    for token in query.tokens:
        if token.token_type is TokenType.IDENTIFIER and query.text[token.start] == '"':
            pieces += [query.text[position : token.start], f" `{token.text.replace('`', '``')}` "]
            position = token.end + 1
    return "".join(pieces) + query.text[position:] if pieces else None
