"""Holds a parsed query against what is visible."""

from collections.abc import Set
from dataclasses import dataclass

from sqlglot.tokenizer_core import TokenType

from chains.database.access.scope import Scope, VisibleTable
from chains.database.engines.base import Statement
from chains.database.engines.dialect import Dialect
from chains.database.guard.columns import check_hidden_columns
from chains.database.guard.editing import Edit, Rewritten, edited, renamed_ctes
from chains.database.guard.from_items import FromItems
from chains.database.guard.functions import check_fields_and_types, check_functions
from chains.database.guard.lexing import lex
from chains.database.guard.parsing import Parsed
from chains.errors import QueryRefusedError


@dataclass(frozen=True)
class Admitted:
    statement: Statement
    tables: list[VisibleTable]
    parsed: Parsed
    sources: FromItems
    sent: Rewritten

    @property
    def text(self) -> str:
        return self.statement.text


def admit(query: Parsed, dialect: Dialect, scope: Scope, extra_functions: Set[str]) -> Admitted:
    check_functions(query, dialect, scope, extra_functions)
    sources = FromItems(query, dialect, scope)
    try:
        if any(table.hidden for table in sources.tables.values()):
            check_hidden_columns(query, sources)
        if dialect.fields_call_functions:
            check_fields_and_types(query, sources, extra_functions)
        outputs = [] if dialect.reports_result_types else sources.outputs(query.root)
    except RecursionError:
        raise QueryRefusedError.of(
            "guard.too_many_unions", "The query chains too many UNIONs or CTEs."
        ) from None
    tables = list({id(table): table for table in sources.tables.values()}.values())
    # A column that was added since the schema was read may be one to hide.
    relies_on = [table.whole for table in tables] if scope.hides_columns else []
    sent = edited(query.text, renamed_ctes(query, sources))
    statement = Statement(sent.text, [origin for _, origin in outputs], relies_on)
    return Admitted(statement, tables, query, sources, sent)


def with_strict_quotes(sql: str, dialect: Dialect) -> str | None:
    """The query with `name` for "name", which SQLite cannot mistake for a string. None if alike."""
    if '"' not in sql or not dialect.reads_unknown_quoted_name_as_text:
        return None
    query = lex(sql, dialect)
    edits = [
        Edit(token.start, token.end + 1, f" `{token.text.replace('`', '``')}` ")
        for token in query.tokens
        if token.token_type is TokenType.IDENTIFIER and query.text[token.start] == '"'
    ]
    return edited(query.text, edits).text if edits else None
