"""Answers SHOW TABLES, SHOW COLUMNS and DESCRIBE from what is visible, on every engine."""

import re
from fnmatch import fnmatchcase

from chains.database.access.scope import Scope, ascii_lower
from chains.database.engines.base import TableKey
from chains.database.engines.dialect import Dialect
from chains.database.execution import capping
from chains.database.guard.from_items import no_such_table
from chains.database.limits import QueryLimits
from chains.database.results import QueryResult
from chains.errors import QueryFailedError, QueryRefusedError
from chains.notices import NONE

_NAME = r'(?:[\w$]++|`(?:[^`]|``)++`|"(?:[^"]|"")++")'
_DOTTED = rf"{_NAME}(?:\s*+\.\s*+{_NAME}){{0,2}}"
_TABLE = rf"(?P<table>{_DOTTED})"
_FROM = rf"(?:\s++(?:from|in)\s++(?P<schema>{_DOTTED}))?"
_TEXT = r"""(?P<like>'[^']{0,200}'|"[^"]{0,200}")"""
_LIKE = rf"(?:\s++like\s*+{_TEXT})?"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"show\s++(?P<full>full\s++)?tables{_FROM}{_LIKE}",
        rf"show\s++(?P<schemas>databases|schemas){_LIKE}",
        rf"show\s++(?:full\s++)?(?:columns|fields)\s++(?:from|in)\s++{_TABLE}{_FROM}{_LIKE}",
        rf"(?:desc|describe|explain)\s++{_TABLE}(?:\s++(?:(?P<column>{_NAME})|{_TEXT}))?",
    )
]
_WILDCARDS = {"%": "*", "_": "?", "\\%": "%", "\\_": "_", "*": "[*]", "?": "[?]", "[": "[[]"}

Listing = tuple[list[str], list[list[str]]]


def answer(command: str, dialect: Dialect, scope: Scope, limits: QueryLimits) -> QueryResult:
    """The first column holds the names that LIKE selects from."""
    match = next(filter(None, (form.fullmatch(command) for form in _FORMS)), None)
    if not match:
        raise QueryRefusedError.of(
            "database.listing_refused",
            "Besides a query, only these are answered: SHOW DATABASES, SHOW TABLES, SHOW "
            "COLUMNS FROM a table, DESCRIBE a table, and EXPLAIN of a query, with no options.",
        )
    parts = match.groupdict("")
    schema, table = (
        tuple(_unquoted(name, dialect) for name in re.findall(_NAME, parts.get(key, "")))
        for key in ("schema", "table")
    )
    if "schemas" in parts:
        names, rows = ["Database"], [[name] for name in _schemas(scope)]
    elif "table" in parts:
        names, rows = _columns(schema + table[-1:] if schema else table, dialect, scope)
    else:
        names, rows = _tables(schema, bool(parts["full"]), scope)
    if like := _unquoted(parts["like"] or parts.get("column", ""), dialect):
        pattern = re.sub(r"\\[%_]|[%_*?\[]", lambda mark: _WILDCARDS[mark[0]], like.lower())
        rows = [row for row in rows if fnmatchcase(row[0].lower(), pattern)]
    kept, cuts = capping.take(rows, names, limits)
    return QueryResult(
        [{"name": name, "type": "text"} for name in names], kept, bool(cuts), tuple(cuts)
    )


def _unquoted(text: str, dialect: Dialect) -> str:
    if text.startswith(("`", '"', "'")):
        return text[1:-1].replace(text[0] * 2, text[0])
    return ascii_lower(text) if dialect.lowers_unquoted_names else text


def _schemas(scope: Scope) -> list[str]:
    return sorted({".".join(each.table.namespace) for each in scope.visible})


def _tables(schema: tuple[str, ...], full: bool, scope: Scope) -> Listing:
    tables = [each.table for each in scope.visible]
    if schema:
        tables = [
            each.table for each in scope.visible if scope.find((*schema, each.table.name)) is each
        ]
        if not tables:
            choices = ", ".join(_schemas(scope)) or NONE
            raise QueryFailedError.of(
                "database.no_visible_table",
                "No table is visible in {schema}. Choose from: {choices}.",
                schema=".".join(schema)[:80],
                choices=choices,
            )
    rows = [
        [table.name if schema else scope.short_name(table)]
        + ["VIEW" if table.is_view else "BASE TABLE"] * full
        for table in tables
    ]
    schemas = {table.schema for table in tables}
    title = f"Tables_in_{schemas.pop()}" if len(schemas) == 1 else "Tables"
    return [title] + ["Table_type"] * full, rows


def _columns(name: TableKey, dialect: Dialect, scope: Scope) -> Listing:
    visible = scope.find(name)
    if not visible:
        raise no_such_table(name, dialect, scope)
    table = scope.published(visible.table)
    keys = dict.fromkeys(table.indexed, "MUL")
    keys |= {key[0]: "UNI" for key in table.unique_keys if len(key) == 1}
    keys |= dict.fromkeys(table.primary_key, "PRI")
    return ["Field", "Type", "Null", "Key", "Comment"], [
        [
            column.name,
            column.declared_type,
            "YES" if column.nullable else "NO",
            keys.get(column.name, ""),
            column.comment,
        ]
        for column in table.columns
    ]
