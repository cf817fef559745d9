"""DuckDB."""

URL_SCHEMES = ("duckdb",)
