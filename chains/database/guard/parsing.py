"""Parses SQL, and admits one query made only of the nodes and arguments that its engine lists."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from chains.database.engines.dialect import Dialect
from chains.database.guard.lexing import lex, not_a_read, suggestion
from chains.errors import QueryRefusedError
from chains.notices import Notice

NodeT = TypeVar("NodeT")

# It warns of valid SQL, such as `->> 'a-b'`, and quotes it, so a caller could forge a log line.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_PLAIN_CALL = re.compile(r"(ARG_?)?(MAX|MIN)(_BY|_NULL)?|\w*QUANTILE\w*")
_BEFORE_NAMES = (TokenType.FROM, TokenType.JOIN, TokenType.DOT, TokenType.ALIAS)
# The parser reads these as names in places where a server does not.
_REFUSED_WORDS = {
    TokenType.INTO: Notice(
        "guard.into", "INTO is not allowed: a query may only return rows. Remove it."
    ),
    TokenType.TABLE: Notice(
        "guard.table_statement", "TABLE is not allowed. Write SELECT ... FROM the table."
    ),
}
# Only the wording, for what models write most often. Whatever is not listed is refused anyway.
_ADVICE = {
    "Select.locks": Notice(
        "guard.locking",
        "Locking clauses (FOR UPDATE, FOR SHARE, LOCK IN SHARE MODE) are not allowed.",
    ),
    "Placeholder": Notice(
        "guard.parameter",
        "Parameters and variables are not allowed. Write the value into the query.",
    ),
    # SQLite reads `x IN name` as `x IN (SELECT * FROM name)`.
    "In.field": Notice(
        "guard.in_needs_parentheses", "IN needs parentheses: write IN (SELECT ...) or IN (1, 2)."
    ),
}


@dataclass(frozen=True)
class Parsed:
    text: str
    tokens: list[Token]
    root: exp.Expr
    nodes: list[exp.Expr]

    def find(self, kind: type[NodeT]) -> Iterator[NodeT]:
        return (node for node in self.nodes if isinstance(node, kind))

    def written(self, token: Token) -> str:
        return self.text[token.start : token.end + 1]


@cache
def _parser(dialect: str) -> type[Parser]:
    """A parser that leaves calls as they are written.

    sqlglot's own builders drop or reinterpret arguments, and read `doc -> 'key'` as a lambda.
    """
    base = sqlglot.Dialect.get_or_raise(dialect).parser_class
    named_arguments = {TokenType.FARROW: base.LAMBDAS[TokenType.FARROW]}
    own_syntax = {
        name: read
        for name, read in base.FUNCTION_PARSERS.items()
        if not _PLAIN_CALL.fullmatch(name)
    }
    members = {"FUNCTIONS": {}, "FUNCTION_PARSERS": own_syntax, "LAMBDAS": named_arguments}
    return type("LiteralParser", (base,), {**members, "_parse_json_column_def": _json_table_column})


def _json_table_column(parser: Parser) -> exp.JSONColumnDef:
    """Adds what sqlglot lacks: EXISTS PATH, and what to do ON EMPTY and ON ERROR."""
    column = Parser._parse_json_column_def(parser)
    if parser._match_text_seq("EXISTS", "PATH"):
        column.set("path", parser._parse_string())
    column.set("on_condition", parser._parse_on_condition())
    return column


def parse(sql: str, dialect: Dialect) -> Parsed:
    lexed = lex(sql, dialect)
    for previous, token in pairwise(lexed.tokens):
        is_name = previous.token_type in (TokenType.DOT, TokenType.ALIAS)
        if {previous.token_type, token.token_type} == {TokenType.DOT, TokenType.STRING}:
            raise QueryRefusedError.of(
                "guard.quoted_name", "A name beside a dot may not be in a string's quotes."
            )
        if token.token_type in _REFUSED_WORDS and not is_name:
            raise QueryRefusedError(_REFUSED_WORDS[token.token_type])
    try:
        parser = _parser(dialect.sqlglot)(dialect=dialect.sqlglot)
        [root] = parser.parse(lexed.tokens, lexed.bare)
    except ParseError as error:
        raise QueryRefusedError(_describe(error, lexed.tokens, dialect)) from None
    except RecursionError:
        raise QueryRefusedError.of(
            "guard.too_deep", "The query is nested too deeply. Use CTEs."
        ) from None
    except Exception:  # sqlglot meets some malformed input with errors other than its own.
        raise QueryRefusedError.of(
            "guard.invalid", "The query is not valid {engine} SQL.", engine=dialect.name
        ) from None

    nodes = list(root.walk()) if root else []
    for node in nodes:
        _check_listed(node, dialect)
    written_selects = sum(token.token_type is TokenType.SELECT for token in lexed.tokens)
    parsed_selects = sum(isinstance(node, exp.Select) for node in nodes)
    if not isinstance(root, (exp.Query, exp.Values)) or parsed_selects < written_selects:
        raise QueryRefusedError.of(
            "guard.not_a_query", "This is not a plain query. Send one SELECT."
        )
    if dialect.check_grammar:
        dialect.check_grammar(lexed.text, lexed.tokens, nodes)
    return Parsed(lexed.text, lexed.tokens, root, nodes)


def _check_listed(node: exp.Expr, dialect: Dialect) -> None:
    kind = type(node).__name__
    if (allowed := dialect.nodes.get(kind)) is None:
        raise _not_listed(kind, node, dialect)
    for argument, value in node.args.items():
        if not value or argument in allowed:
            continue
        if allowed.isdisjoint(f"{argument}={each.__name__}" for each in type(value).__mro__):
            part = value[0] if isinstance(value, list) else value
            shown = part if isinstance(part, exp.Expr) else node
            raise _not_listed(f"{kind}.{argument}", shown, dialect)


def _not_listed(construct: str, node: exp.Expr, dialect: Dialect) -> QueryRefusedError:
    if isinstance(node, (exp.DML, exp.DDL)):
        return not_a_read(node.key)
    text = ""
    # In no engine's dialect, which would turn it into something that the engine has.
    with suppress(Exception):
        text = node.sql(unsupported_level=ErrorLevel.IGNORE).strip()[:80]
    return QueryRefusedError(
        _ADVICE.get(construct)
        or Notice(
            "guard.construct",
            "`{text}` ({construct}) is not allowed on {engine}. Write the query without it.",
            text=text or node.key.upper(),
            construct=construct,
            engine=dialect.title,
        )
    )


def _describe(error: ParseError, tokens: list[Token], dialect: Dialect) -> str:
    fault = error.errors[0] if error.errors else {}
    near = f"{(fault.get('start_context') or '')[-30:]}{(fault.get('highlight') or '')[:40]}"
    place = fault.get("line") or 1, fault.get("col") or 0
    read = [token for token in tokens if (token.line, token.col) <= place][-3:]
    # A misspelt keyword is taken for an alias, so the parser stops at the word after it.
    words = [
        token.text
        for before, token in pairwise(read)
        if token.token_type is TokenType.VAR and before.token_type not in _BEFORE_NAMES
    ]
    return Notice(
        "guard.syntax",
        "The query is not valid {engine} SQL: syntax error on line {line}, at the end of "
        "`{near}`.{advice}",
        engine=dialect.name,
        line=place[0],
        near=near.strip(),
        advice=suggestion(*words),
    )
