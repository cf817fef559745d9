"""Reads MySQL's information_schema: one query for each kind of thing, however many tables."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.database.engines.base import Rows, Schema, TableKey, columns_by_table, with_indexes
from chains.database.engines.mysql.server import Product
from chains.database.results import ColumnType

_KINDS: dict[ColumnType, str] = {
    "integer": "tinyint smallint mediumint int bigint year bit",
    "float": "float double",
    "decimal": "decimal",
    "date": "date",
    "datetime": "datetime timestamp",
    "duration": "time",
    "json": "json",
    "bytes": "binary varbinary tinyblob blob mediumblob longblob geometry point polygon",
}
_TYPES = {name: kind for kind, names in _KINDS.items() for name in names.split()}

# For each view: its schema column, and the others that are read.
_VIEWS = {
    "tables": ("table_schema", "table_name, table_type, table_comment"),
    "columns": (
        "table_schema",
        "table_name, ordinal_position, column_name, column_type, data_type, is_nullable, "
        "column_comment, generation_expression",
    ),
    "key_column_usage": (
        "table_schema",
        "table_name, constraint_name, ordinal_position, column_name, referenced_table_schema, "
        "referenced_table_name, referenced_column_name",
    ),
    "statistics": (
        "table_schema",
        "table_name, index_name, seq_in_index, column_name, non_unique, index_type",
    ),
    "routines": ("routine_schema", "routine_name, routine_type"),
}
_FEW_VIEWS = 20
_COLUMN_GRANTS = (
    "SELECT DISTINCT grantee, table_schema, table_name FROM information_schema.column_privileges "
    f"WHERE privilege_type = 'SELECT' LIMIT {2**62}"
)


def _each_schema(view: str, selected: str, schemas: Sequence[str]) -> str:
    # Only an equality lets MariaDB skip the other databases' files.
    key = _VIEWS[view][0] if view in _VIEWS else "table_schema"
    one = f"SELECT {selected} FROM information_schema.{view} WHERE {key} = %s"
    return " UNION ALL ".join([one] * len(schemas))


def _all_rows(rows: Rows, view: str, selected: str, schemas: Sequence[str]) -> Sequence[Any]:
    # The LIMIT overrides sql_select_limit.
    return rows(f"{_each_schema(view, selected, schemas)} LIMIT {2**62}", schemas)


def version(rows: Rows, schemas: Sequence[str]) -> object:
    sums = [
        _each_schema(view, f"SUM(CRC32(CONCAT_WS('|', {columns})))", schemas)
        for view, (_, columns) in _VIEWS.items()
    ]
    return rows(" UNION ALL ".join(sums) + " LIMIT 100000", [*schemas] * len(sums))


def read(rows: Rows, schemas: Sequence[str], product: Product) -> Schema:
    def listed(view: str) -> Sequence[Any]:
        return _all_rows(rows, view, ", ".join(_VIEWS[view]), schemas)

    columns = defaultdict(list)
    formulas: dict[tuple[TableKey, str], str] = {}
    for schema, table, _, name, declared, base, nullable, comment, formula in sorted(
        listed("columns"), key=lambda row: int(row[2])
    ):
        column = Column(name, declared, _TYPES.get(base, "text"), nullable == "YES", comment or "")
        columns[schema, table].append(column)
        if formula:
            formulas[(schema, table), name] = formula

    primary = defaultdict(list)
    foreign: dict[Any, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for schema, table, key, _, column, target_schema, target, target_column in sorted(
        listed("key_column_usage"), key=lambda row: int(row[3])
    ):
        if target:
            foreign[schema, table][key, f"{target_schema}.{target}"].append((column, target_column))
        elif key == "PRIMARY":
            primary[schema, table].append(column)

    indexes: dict[Any, dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
    for schema, table, index, _, column, repeats, method in sorted(
        listed("statistics"), key=lambda row: int(row[3])
    ):
        if method not in ("FULLTEXT", "SPATIAL"):
            indexes[schema, table][index, repeats == "0"].append(column or "")

    def indexed(table: Table) -> Table:
        own = indexes[table.schema, table.name].items()
        return with_indexes(table, [(tuple(names), is_unique) for (_, is_unique), names in own])

    tables = [
        Table(
            name,
            tuple(columns[schema, name]),
            schema,
            "" if "VIEW" in kind else comment or "",
            tuple(primary[schema, name]),
            tuple(
                ForeignKey(tuple(own for own, _ in pairs), target, tuple(far for _, far in pairs))
                for (_, target), pairs in foreign[schema, name].items()
            ),
            "VIEW" in kind,
        )
        for schema, name, kind, comment in sorted(listed("tables"), key=lambda row: row[:2])
        if kind != "SEQUENCE"
    ]
    [(default, folds_case, user)] = rows(
        "SELECT DATABASE(), @@lower_case_table_names, CURRENT_USER()"
    )
    return Schema(
        [indexed(table) for table in tables],
        bare_names=frozenset((default, table.name) for table in tables if table.schema == default),
        cte_reach="all if recursive" if product.name == "MariaDB" else "earlier",
        case_sensitive=folds_case == "0",
        ctes_ignore_case=product.name == "MariaDB",
        formulas=formulas,
        exact_collation=product.exact_collation,
        routines=frozenset(
            name.lower()
            for schema, name, kind in listed("routines")
            if schema == default and kind == "FUNCTION"
        ),
        restricted=frozenset(
            (schema, table)
            for grantee, schema, table in rows(_COLUMN_GRANTS)
            if grantee.replace("'", "") == user
        ),
    )


def row_estimates(rows: Rows, schemas: Sequence[str]) -> dict[TableKey, int]:
    listed = _all_rows(rows, "tables", "table_schema, table_name, table_rows", schemas)
    return {(schema, name): int(count) for schema, name, count in listed if count is not None}


def view_definitions(rows: Rows, views: Sequence[Table]) -> dict[TableKey, str]:
    """The text is empty for an account without SHOW VIEW."""
    selected = "table_schema, table_name, view_definition"
    if len(views) > _FEW_VIEWS:
        listed = _all_rows(rows, "views", selected, sorted({each.schema for each in views}))
    else:
        one = f"{_each_schema('views', selected, [''])} AND table_name = %s"
        names = [part for each in views for part in each.key]
        listed = rows(" UNION ALL ".join([one] * len(views)) + f" LIMIT {2**62}", names)
    return {(schema, name): text for schema, name, text in listed if text}


def live_columns(rows: Rows, tables: Sequence[Table]) -> dict[TableKey, set[str]]:
    """Reading the tables first holds off any change to them until the transaction ends."""
    names = [".".join(f"`{part.replace('`', '``')}`" for part in table.key) for table in tables]
    rows(" UNION ALL ".join(f"(SELECT 1 FROM {name} LIMIT 0)" for name in names))
    one = (
        "SELECT table_schema, table_name, column_name FROM information_schema.columns "
        "WHERE table_schema = %s AND table_name = %s"
    )
    every = " UNION ALL ".join([one] * len(tables)) + f" LIMIT {2**62}"
    return columns_by_table(rows(every, [part for each in tables for part in each.key]))
