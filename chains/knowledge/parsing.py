"""SQL as a tree, for code that reads a query and does not decide whether it may run."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

_MAX_CHARACTERS = 20_000


def parse(sql: str, dialect: str) -> exp.Expr | None:
    if len(sql) > _MAX_CHARACTERS:
        return None
    try:
        statements = sqlglot.parse(sql, read=dialect)
    except (SqlglotError, RecursionError):
        return None
    return statements[0] if statements else None
