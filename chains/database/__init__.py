"""Read-only access to MySQL, MariaDB, PostgreSQL, SQLite and DuckDB. Nothing connects on import."""

from chains.database.catalog.schema import Catalog, Column, ForeignKey, Table
from chains.database.database import Database
from chains.database.limits import QueryLimits
from chains.database.registry import Databases
from chains.database.results import ColumnType, QueryResult, ResultColumn
from chains.database.sample import load_sample, sample_database_url
from chains.database.source import QueryEvent

__all__ = [
    "Catalog",
    "Column",
    "ColumnType",
    "Database",
    "Databases",
    "ForeignKey",
    "QueryEvent",
    "QueryLimits",
    "QueryResult",
    "ResultColumn",
    "Table",
    "load_sample",
    "sample_database_url",
]
