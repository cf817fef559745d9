"""Refuses those of DuckDB's own forms that reach tables in ways that the guard cannot follow."""

from collections.abc import Sequence
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from chains.database.engines.duckdb.worker import TABLE_FUNCTIONS
from chains.errors import QueryRefusedError

# Each may stand in parentheses where a query does. All are reserved, so none is a plain name.
_STATEMENTS = frozenset({"describe", "desc", "show", "summarize", "pivot_wider", "pivot_longer"})


def check_grammar(text: str, tokens: Sequence[Token], nodes: Sequence[exp.Expr]) -> None:
    for before, token in pairwise(tokens):
        word = text[token.start : token.end + 1].lower()
        is_name = before.token_type in (TokenType.DOT, TokenType.ALIAS)
        is_order = word == "desc" and before.token_type is not TokenType.L_PAREN
        if word in _STATEMENTS and not (is_name or is_order):
            raise QueryRefusedError.of(
                "duckdb.statement_inside",
                "{word} is not allowed inside a query. If it is a name, quote it.",
                word=word.upper(),
            )
    for node in nodes:
        if isinstance(node, (exp.Table, exp.Lateral)):
            _check_source(text, node)
        elif isinstance(node, exp.Pivot) and not (node.unpivot or _lists_values(node)):
            raise QueryRefusedError.of(
                "duckdb.pivot_values", "PIVOT must list its values: write IN ('a', 'b')."
            )
        elif isinstance(node, exp.TableAlias) and not all(
            _is_plain(text, name) for name in (node.this, *node.columns) if name
        ):
            raise QueryRefusedError.of(
                "duckdb.name_quotes", "Put a name in double quotes, not in a string's quotes."
            )


def _check_source(text: str, node: exp.Expr) -> None:
    source = node.this
    if isinstance(node, exp.Table) and not all(_is_plain(text, part) for part in node.parts):
        raise QueryRefusedError.of(
            "duckdb.file_named",
            "A file cannot be named in a query. Name one of the listed tables, in double "
            "quotes if it needs them.",
        )
    if isinstance(source, exp.Anonymous) and source.name.lower() not in TABLE_FUNCTIONS:
        raise QueryRefusedError.of(
            "duckdb.source",
            "{name} is not allowed in FROM. Name one of the listed tables, or one of {functions}.",
            name=f"{source.name[:80]}()",
            functions=sorted(TABLE_FUNCTIONS),
        )


def _is_plain(text: str, name: exp.Expr) -> bool:
    """Whether it is written as a name. Of a string, DuckDB may read escapes, or open a file."""
    if "start" not in name.meta:
        return not name.args.get("quoted")
    written = text[name.meta["start"] : name.meta["end"] + 1]
    return written.endswith('"') or not (written.endswith("'") or written.startswith("$"))


def _lists_values(pivot: exp.Pivot) -> bool:
    """Otherwise DuckDB makes a type of them, in a statement of its own."""
    return all(
        isinstance(each, exp.In) and each.expressions and not each.find(exp.Select)
        for each in pivot.fields or pivot.expressions
    )
