"""Reads the schema of a DuckDB file."""

import re
from collections import defaultdict

from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.database.engines.base import Index, Rows, Schema, TableKey, with_indexes
from chains.database.engines.duckdb.cells import type_of

_PIECES = re.compile(r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+"|\w+""")
# Functions are named in full here, since a file may define macros of the same names.
_IN_THE_FILE = "database_name NOT IN ('system', 'temp')"
_MACROS = f"SELECT function_name FROM system.main.duckdb_functions() WHERE {_IN_THE_FILE}"


def _own(columns: str, listing: str, order: str = "ALL") -> str:
    """Leaves out nested schemas, whose `schema_name` is only their last part."""
    return (
        f"SELECT schema_name, {columns} FROM system.main.duckdb_{listing}() WHERE {_IN_THE_FILE} "
        "AND schema_oid IN "
        "(SELECT oid FROM system.main.duckdb_schemas() WHERE parent_schema_oid IS NULL) "
        f"ORDER BY {order}"
    )


def _columns(rows: Rows) -> dict[TableKey, list[Column]]:
    found: dict[TableKey, list[Column]] = defaultdict(list)
    listed = _own(
        "table_name, column_name, data_type, is_nullable, comment", "columns", "column_index"
    )
    for schema, table, name, declared, nullable, comment in rows(listed):
        if name is not None:  # A view that no longer fits its tables.
            # The catalog does not say which texts have a collation.
            is_text = declared == "VARCHAR"
            column = Column(name, declared, type_of(declared), nullable, comment or "", is_text)
            found[schema, table].append(column)
    return found


def read(rows: Rows) -> Schema:
    columns = _columns(rows)
    primary: dict[TableKey, tuple[str, ...]] = {}
    keys: dict[TableKey, list[ForeignKey]] = defaultdict(list)
    indexes: dict[TableKey, list[Index]] = defaultdict(list)
    constraints = (
        "table_name, constraint_index, constraint_type, constraint_column_names, "
        "referenced_table, referenced_column_names"
    )
    for schema, table, _, kind, own, target, far in rows(_own(constraints, "constraints")):
        if kind == "PRIMARY KEY":
            primary[schema, table] = tuple(own)
        elif kind == "UNIQUE":
            indexes[schema, table].append((tuple(own), True))
        elif kind == "FOREIGN KEY":
            keys[schema, table].append(ForeignKey(tuple(own), f"{schema}.{target}", tuple(far)))
    listed = _own("table_name, CAST(expressions AS VARCHAR[]), is_unique", "indexes")
    for schema, table, parts, is_unique in rows(listed):
        names = {column.name.lower(): column.name for column in columns[schema, table]}
        indexed = tuple(names.get(part.strip('"').lower(), "") for part in parts)
        indexes[schema, table].append((indexed, is_unique))

    tables = [
        with_indexes(
            Table(
                name,
                tuple(columns[schema, name]),
                schema,
                comment or "",
                primary.get((schema, name), ()),
                tuple(keys[schema, name]),
                kind == "view",
            ),
            indexes[schema, name],
        )
        for kind in ("table", "view")
        for schema, name, comment in rows(_own(f"{kind}_name, comment", f"{kind}s"))
        if columns[schema, name]
    ]
    tables.sort(key=lambda table: (table.schema != "main", table.schema, table.name))
    return Schema(
        tables,
        frozenset(("main", table.name) for table in tables if table.schema == "main"),
        cte_reach="earlier, and itself after UNION",
        catalog=rows("SELECT system.main.current_database()")[0][0],
        # A default can name no column, so it does no harm among them.
        formulas={
            ((schema, table), name): text
            for schema, table, name, text in rows(
                _own("table_name, column_name, column_default", "columns")
            )
            if text
        },
        routines=frozenset(name.lower() for (name,) in rows(_MACROS)),
    )


def live_columns(rows: Rows) -> dict[TableKey, set[str]]:
    return {key: {column.name for column in own} for key, own in _columns(rows).items()}


def row_estimates(rows: Rows) -> dict[TableKey, int]:
    listed = rows(_own("table_name, estimated_size", "tables"))
    return {(schema, name): count for schema, name, count in listed if count is not None}


def view_definitions(rows: Rows) -> dict[TableKey, str]:
    def query(text: str) -> str:
        start = next((piece.end() for piece in _PIECES.finditer(text) if piece[0] == "AS"), 0)
        return text[start:].strip().removesuffix(";")

    listed = rows(_own("view_name, sql", "views"))
    return {(schema, name): query(text) for schema, name, text in listed if text}
