"""Reads SQLite's schema, with the comments that survive in its CREATE statements."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.database.engines.base import Index, Schema, TableKey, with_indexes
from chains.database.results import ColumnType

# The first that matches the declared type wins.
_TYPES: dict[str, ColumnType] = {
    "BOOL": "boolean",
    "DATETIME|TIMESTAMP": "datetime",
    "DATE": "date",
    "TIME": "time",
    "INT": "integer",
    "DEC|NUMERIC|MONEY": "decimal",
    "REAL|FLOA|DOUB": "float",
    "JSON": "json",
    "CHAR|CLOB|TEXT": "text",
    "BLOB|BINARY": "bytes",
}
_PIECES = re.compile(
    r"""--(?P<line>[^\n]*) | /\*(?P<block>.*?)\*/ | '(?:[^']|'')*' | "(?:[^"]|"")*"
    | `[^`]*` | \[[^\]]*\] | \w+ | [(),\n]""",
    re.VERBOSE | re.DOTALL,
)
_COUNTED_ROWS = 1000


def _type_of(declared: str) -> ColumnType:
    kinds = (kind for pattern, kind in _TYPES.items() if re.search(pattern, declared.upper()))
    return next(kinds, "unknown")


def _comments(definition: str) -> dict[str | None, str]:
    """By column name, with the table's under None. One on a line of its own describes the next."""
    if "--" not in definition and "/*" not in definition:
        return {}
    found: dict[str | None, list[str]] = defaultdict(list)
    owner: str | None = None
    waiting: list[str] = []
    depth, expects_name, line_is_empty = 0, False, False
    for piece in _PIECES.finditer(definition):
        if piece.lastgroup:
            held = waiting if line_is_empty and expects_name else found[owner]
            held.append(piece[piece.lastgroup].strip())
            continue
        text = piece[0]
        line_is_empty = text == "\n"
        depth += (text == "(") - (text == ")")
        if depth == 1 and text in ("(", ","):
            expects_name = True
        elif expects_name and not line_is_empty:
            owner, expects_name = text.strip("\"'`[]"), False
            found[owner] += waiting
            waiting = []
    return {name: " ".join(texts) for name, texts in found.items()}


def read(connection: sqlite3.Connection) -> Schema:
    listed = connection.execute(
        "SELECT name, type, sql FROM sqlite_master "
        r"WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"
    ).fetchall()
    # A full-text table keeps a copy of every column in tables of its own.
    internal = {row[1] for row in connection.execute("PRAGMA table_list") if row[2] == "shadow"}
    tables = []
    formulas: dict[tuple[TableKey, str], str] = {}
    for name, kind, definition in listed:
        if name in internal:
            continue
        try:
            described = connection.execute(
                'SELECT name, type, "notnull", pk, hidden FROM pragma_table_xinfo(?) '
                "WHERE hidden != 1",
                [name],
            ).fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            continue  # A view of a dropped table, or a virtual table whose module is absent.
        comments = _comments(definition) if kind == "table" else {}
        columns = tuple(
            Column(
                column,
                declared,
                _type_of(declared),
                not (required or key),
                comments.get(column, ""),
                kind == "view" or "COLLATE" in definition.upper(),
            )
            for column, declared, required, key, _ in described
        )
        if any(row[4] for row in described):
            parts = zip(described, _parts(definition), strict=False)
            formulas |= {(("main", name), row[0]): text for row, text in parts if row[4]}
        primary = tuple(row[0] for row in sorted(described, key=lambda row: row[3]) if row[3])
        keys = _foreign_keys(connection, name)
        table = Table(name, columns, "main", comments.get(None, ""), primary, keys, kind == "view")
        tables.append(with_indexes(table, _indexes(connection, name)))
    bare_names = frozenset(table.key for table in tables)
    return Schema(tables, bare_names, cte_reach="all", formulas=formulas)


def _parts(definition: str) -> list[str]:
    """The words that define each column of a table, in order, and then its constraints."""
    parts, depth = [""], 0
    for piece in _PIECES.finditer(definition):
        depth += (piece[0] == "(") - (piece[0] == ")")
        if depth == 1 and piece[0] == ",":
            parts.append("")
        elif depth and piece["line"] is None and piece["block"] is None:
            parts[-1] += f" {piece[0]}"
    return parts


def _foreign_keys(connection: sqlite3.Connection, table: str) -> tuple[ForeignKey, ...]:
    """A key that names no target columns refers to the target's primary key."""
    keys = defaultdict(list)
    for number, target, own, far in connection.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq',
        [table],
    ):
        keys[number, target].append((own, far))
    return tuple(
        ForeignKey(
            tuple(own for own, _ in pairs), f"main.{target}", tuple(far for _, far in pairs if far)
        )
        for (_, target), pairs in keys.items()
    )


def _indexes(connection: sqlite3.Connection, table: str) -> list[Index]:
    indexes = defaultdict(list)
    for index, is_unique, column in connection.execute(
        'SELECT i.name, i."unique", c.name FROM pragma_index_list(?) i, '
        "pragma_index_info(i.name) c WHERE NOT i.partial ORDER BY c.seqno",
        [table],
    ):
        indexes[index, bool(is_unique)].append(column or "")
    return [(tuple(columns), is_unique) for (_, is_unique), columns in indexes.items()]


def live_columns(
    connection: sqlite3.Connection, tables: Sequence[Table]
) -> dict[TableKey, set[str]]:
    listed = "SELECT name FROM pragma_table_xinfo(?) WHERE hidden != 1"
    return {
        ("main", table.name): {name for (name,) in connection.execute(listed, [table.name])}
        for table in tables
    }


def row_estimates(connection: sqlite3.Connection, tables: Sequence[Table]) -> dict[TableKey, int]:
    analysed = {}
    with suppress(sqlite3.OperationalError):  # The table exists only after ANALYZE.
        counts = "SELECT tbl, max(CAST(stat AS INTEGER)) FROM sqlite_stat1 GROUP BY tbl"
        analysed = dict(connection.execute(counts))
    found = {table: analysed.get(table.name) or _estimate(connection, table) for table in tables}
    return {("main", table.name): count for table, count in found.items() if count is not None}


def _estimate(connection: sqlite3.Connection, table: Table) -> int | None:
    """Row ids may have gaps, so a small table is counted."""
    name = '"' + table.name.replace('"', '""') + '"'
    try:
        [(count,)] = connection.execute(
            f"SELECT count(*) FROM (SELECT 1 FROM {name} LIMIT {_COUNTED_ROWS})"
        )
        if count < _COUNTED_ROWS:
            return int(count)
        if not set(table.primary_key) <= {column.name for column in table.columns}:
            return None  # The row id may be that hidden key.
        [(first, last)] = connection.execute(
            f"SELECT (SELECT min(_rowid_) FROM {name}), (SELECT max(_rowid_) FROM {name})"
        )
        return int(last - first + 1)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        return None  # A table WITHOUT ROWID.


def view_definitions(connection: sqlite3.Connection) -> dict[TableKey, str]:
    listed = connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'view'")
    return {("main", name): text[next(_ends_of_word("AS", text), 0) :] for name, text in listed}


def _ends_of_word(word: str, text: str) -> Iterator[int]:
    return (piece.end() for piece in _PIECES.finditer(text) if piece[0].upper() == word)
