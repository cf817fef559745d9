"""As much of a SQLAlchemy dialect as loading the sample shop needs."""

from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine
from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect


class Loader(DefaultDialect):
    name = "duckdb"
    supports_statement_cache = False
    supports_multivalues_insert = use_insertmanyvalues = use_insertmanyvalues_wo_returning = True

    @classmethod
    def import_dbapi(cls) -> Any:
        return import_module("duckdb")

    def get_table_names(self, connection: Connection, *_: Any, **__: Any) -> list[str]:
        return list(connection.exec_driver_sql("SHOW TABLES").scalars())

    def get_view_names(self, *_: Any, **__: Any) -> list[str]:
        return []  # They are among the tables.

    def do_rollback(self, dbapi_connection: Any) -> None:
        """Each statement commits itself."""


def open_for_loading(url: URL) -> Engine:
    registry.register("askserve_duckdb", __name__, Loader.__name__)
    file = Path(str(url.database)).expanduser()
    return create_engine(URL.create("askserve_duckdb", database=str(file)), poolclass=NullPool)
