"""Reads PostgreSQL's catalog: one query for each kind of thing, however many tables."""

from collections import defaultdict
from collections.abc import Sequence

from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.database.engines.base import (
    Account,
    Rows,
    Schema,
    TableKey,
    columns_by_table,
    with_indexes,
)
from chains.database.engines.postgresql.dialect import DIALECT
from chains.database.results import ColumnType

_KINDS: dict[ColumnType, str] = {
    "boolean": "bool",
    "bytes": "bytea",
    "date": "date",
    "datetime": "timestamp timestamptz",
    "decimal": "numeric",
    "duration": "interval",
    "float": "float4 float8",
    "integer": "int2 int4 int8 oid",
    "json": "json jsonb",
    "time": "time timetz",
    "uuid": "uuid",
}
TYPES = {name: kind for kind, names in _KINDS.items() for name in names.split()}

# Any change to a catalog row gives it a new xmin. Objects that users make have OIDs from 16384.
VERSION = " UNION ALL ".join(
    f"SELECT count(*), sum(xmin::text::int8) FROM pg_catalog.{table} WHERE {key} >= {first}"
    for table, key, first in [
        ("pg_namespace", "oid", 0),
        ("pg_class", "oid", 16384),
        ("pg_attribute", "attrelid", 16384),
        ("pg_constraint", "oid", 16384),
        ("pg_index", "indrelid", 16384),
        ("pg_inherits", "inhrelid", 16384),
        ("pg_description", "objoid", 16384),
        ("pg_proc", "oid", 16384),
        ("pg_type", "oid", 16384),
    ]
)
_USER_SCHEMA = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"
# Partitions are listed apart, and an extension's views show the server's own state.
_TABLES = f"""
    SELECT c.oid, n.nspname, c.relname, c.relkind, pg_table_is_visible(c.oid), d.description,
        has_table_privilege(c.oid, 'SELECT')
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_description d
        ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND {_USER_SCHEMA}
        AND has_schema_privilege(n.oid, 'USAGE')
        AND c.oid NOT IN (
            SELECT objid FROM pg_depend WHERE deptype = 'e' AND classid = 'pg_class'::regclass)
    ORDER BY 2, 3"""
_COLUMNS = """
    SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod),
        coalesce(base.typname, t.typname), a.attnotnull, d.description,
        has_column_privilege(a.attrelid, a.attnum, 'SELECT'),
        a.attcollation IN (SELECT oid FROM pg_collation WHERE NOT collisdeterministic)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_type base ON base.oid = t.typbasetype
    LEFT JOIN pg_description d
        ON d.objoid = a.attrelid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
    WHERE a.attrelid >= 16384 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY 1, 2"""
_FORMULAS = """
    SELECT a.attrelid, a.attname, pg_get_expr(d.adbin, d.adrelid)
    FROM pg_attrdef d JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum
    WHERE a.attgenerated <> ''"""
_KEYS = """
    SELECT conrelid, conkey, confrelid, confkey FROM pg_constraint
    WHERE contype IN ('p', 'f') AND conrelid >= 16384 ORDER BY conname"""
_ANCESTORS = """
    WITH RECURSIVE line(child, ancestor) AS (
        SELECT inhrelid, inhparent FROM pg_inherits
        UNION SELECT child, inhparent FROM line JOIN pg_inherits ON inhrelid = ancestor)
    SELECT n.nspname, c.relname, an.nspname, a.relname, c.relispartition, a.relispartition,
        pg_table_is_visible(c.oid)
    FROM line JOIN pg_class c ON c.oid = child JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_class a ON a.oid = ancestor JOIN pg_namespace an ON an.oid = a.relnamespace
    WHERE c.relkind IN ('r', 'p', 'f') ORDER BY 1, 2, 3, 4"""
_LIVE_COLUMNS = """
    SELECT n.nspname, c.relname, a.attname
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.relname IN ({}) AND has_column_privilege(c.oid, a.attnum, 'SELECT')"""
_INDEXES = """
    SELECT indrelid, (indkey::int2[])[0:indnkeyatts - 1]::text, indisunique FROM pg_index
    WHERE indrelid >= 16384 AND indisvalid AND indpred IS NULL"""
# A table that was never analysed has only a count of its writes. A partitioned one sums its leaves.
ROW_ESTIMATES = """
    SELECT n.nspname, root.relname, sum(coalesce(
        nullif(greatest(c.reltuples, 0), 0), pg_stat_get_live_tuples(c.oid)))::int8
    FROM pg_class c JOIN pg_class root ON root.oid = coalesce(pg_partition_root(c.oid), c.oid)
    JOIN pg_namespace n ON n.oid = root.relnamespace
    WHERE c.relkind = 'r' AND c.oid >= 16384
        AND (c.reltuples >= 0 OR pg_stat_get_live_tuples(c.oid) > 0)
    GROUP BY 1, 2"""
_VIEW_DEFINITIONS = """
    SELECT n.nspname, c.relname, pg_get_viewdef(c.oid, true)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('v', 'm') AND c.relname IN ({})"""
# An extension's overloads, such as citext's max(), are not the work of the database's users.
_FUNCTIONS = """
    SELECT DISTINCT proname, pronargs > 0 AND pronargs - pronargdefaults <= 1,
        oid >= 16384 AND pronamespace IN (
            SELECT oid FROM pg_namespace WHERE nspname = ANY (current_schemas(true)))
        AND oid NOT IN (
            SELECT objid FROM pg_depend WHERE deptype = 'e' AND classid = 'pg_proc'::regclass)
    FROM pg_proc"""
_VALUE_TYPES = """
    SELECT typname FROM pg_type WHERE typtype <> 'c' AND typcategory <> 'A' AND typname !~ '^reg'
        OR typtype = 'e'"""
_EXCESS = f"""
    SELECT 'SUPERUSER' FROM pg_roles WHERE rolname = current_user AND rolsuper
    UNION SELECT p FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
        unnest(ARRAY['INSERT', 'UPDATE', 'DELETE', 'TRUNCATE']) p
    WHERE c.relkind IN ('r', 'p', 'v', 'f') AND {_USER_SCHEMA} AND CASE
        WHEN p IN ('INSERT', 'UPDATE') THEN has_any_column_privilege(c.oid, p)
        ELSE has_table_privilege(c.oid, p) END
    UNION SELECT 'CREATE' FROM pg_namespace n
    WHERE {_USER_SCHEMA} AND has_schema_privilege(n.oid, 'CREATE')
    ORDER BY 1"""


def read(rows: Rows, schemas: Sequence[str]) -> Schema:
    if schemas:
        schemas = [*schemas, *(name for (name,) in rows("SELECT unnest(current_schemas(false))"))]
    listed = {row[0]: row[1:] for row in rows(_TABLES) if not schemas or row[1] in schemas}
    columns = defaultdict(list)
    names = {}
    for oid, number, name, declared, base, required, comment, readable, folds in rows(_COLUMNS):
        names[oid, number] = name
        if readable == "t":
            kind: ColumnType = "json" if base.startswith("_") else TYPES.get(base, "text")
            loosely = folds == "t" or base in ("citext", "bpchar")
            columns[oid].append(
                Column(name, declared, kind, required == "f", comment or "", loosely)
            )

    def named(oid: str, numbers: str) -> tuple[str, ...]:
        return tuple(names.get((oid, number), "") for number in numbers.strip("{}").split(","))

    primary = {}
    foreign = defaultdict(list)
    for oid, numbers, target, target_numbers in rows(_KEYS):
        own = named(oid, numbers)
        if target_numbers is None:
            primary[oid] = own
        elif target in listed:
            far = named(target, target_numbers)
            foreign[oid].append(ForeignKey(own, ".".join(listed[target][:2]), far))

    indexes = defaultdict(list)
    for oid, numbers, is_unique in rows(_INDEXES):
        indexes[oid].append((named(oid, numbers), is_unique == "t"))

    bare_names = {row[:2] for row in listed.values() if row[3] == "t"}
    ancestors, partitions = defaultdict(list), {}
    for row in rows(_ANCESTORS):
        child, ancestor, (is_partition, is_within_one, is_bare) = row[:2], row[2:4], row[4:]
        ancestors[child].append(ancestor)
        if (is_partition, is_within_one) == ("t", "f") and (not schemas or child[0] in schemas):
            partitions[child] = ancestor
            if is_bare == "t":
                bare_names.add(child)

    functions = rows(_FUNCTIONS)
    return Schema(
        [
            with_indexes(
                Table(
                    name,
                    tuple(columns[oid]),
                    schema,
                    comment or "",
                    primary.get(oid, ()),
                    tuple(foreign[oid]),
                    relation in "vm",
                ),
                indexes[oid],
            )
            for oid, (schema, name, relation, _, comment, _) in listed.items()
        ],
        bare_names=frozenset(bare_names),
        cte_reach="all if recursive",
        catalog=rows("SELECT current_database()")[0][0],
        case_sensitive=True,
        routines=frozenset(name for name, _, is_users in functions if is_users == "t"),
        field_functions=frozenset(name for name, is_unary, _ in functions if is_unary == "t"),
        value_types=frozenset(name for (name,) in rows(_VALUE_TYPES)),
        restricted=frozenset(row[:2] for row in listed.values() if row[5] == "f"),
        ancestors=dict(ancestors),
        partitions=partitions,
        formulas={
            (listed[oid][:2], name): text for oid, name, text in rows(_FORMULAS) if oid in listed
        },
    )


def live_columns(rows: Rows, tables: Sequence[Table]) -> dict[TableKey, set[str]]:
    return columns_by_table(rows(_LIVE_COLUMNS.format(_names(tables))))


def view_definitions(rows: Rows, views: Sequence[Table]) -> dict[TableKey, str]:
    listed = rows(_VIEW_DEFINITIONS.format(_names(views)))
    return {(schema, name): text for schema, name, text in listed if text}


def _names(tables: Sequence[Table]) -> str:
    return ", ".join("'" + table.name.replace("'", "''") + "'" for table in tables)


def account(rows: Rows, tables: Sequence[Table] | None, schemas: Sequence[str]) -> Account:
    quote = DIALECT.quote
    [(database,)] = rows("SELECT current_database()")
    used = {table.schema for table in (read(rows, schemas).tables if tables is None else tables)}
    listed = ", ".join(map(quote, sorted(used))) or "public"
    targets = (
        [f"ON ALL TABLES IN SCHEMA {listed}"]
        if tables is None
        else [
            f"({', '.join(quote(column.name) for column in table.columns)}) "
            f"ON {quote(table.schema)}.{quote(table.name)}"
            for table in tables
        ]
    )
    return Account(
        [privilege for (privilege,) in rows(_EXCESS)],
        [
            "CREATE ROLE askserve_reader LOGIN PASSWORD 'choose-a-password';",
            f"GRANT CONNECT ON DATABASE {quote(database)} TO askserve_reader;",
            f"GRANT USAGE ON SCHEMA {listed} TO askserve_reader;",
            *(f"GRANT SELECT {target} TO askserve_reader;" for target in targets),
        ],
    )
