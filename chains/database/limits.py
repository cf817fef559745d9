"""What one database allows each query, and all of them together."""

from dataclasses import dataclass, fields, replace

from chains.errors import ConfigurationError

# Besides those of `pool_size`. With two, each caller has one at most.
_EXPORT_CONNECTIONS = 2


@dataclass(frozen=True)
class QueryLimits:
    """`timeout` is in seconds, and includes the wait for one of the `pool_size` connections."""

    max_rows: int = 1000
    timeout: float = 30.0
    max_cell_bytes: int = 2**20
    max_result_bytes: int = 8 * 2**20
    pool_size: int = 8
    max_waiting: int = 1000
    max_export_rows: int = 5_000_000
    max_export_bytes: int = 2 * 2**30
    export_timeout: float = 600.0

    def __post_init__(self) -> None:
        for field in fields(self):
            if not getattr(self, field.name) > 0:
                raise ConfigurationError.of(
                    "database.limit_not_positive",
                    "The limit {name} must be above zero.",
                    name=field.name,
                )

    def for_exports(self) -> "QueryLimits":
        """An export cuts nothing, so one row of it may be as large as a whole result."""
        return replace(
            self,
            max_rows=self.max_export_rows,
            timeout=self.export_timeout,
            max_cell_bytes=self.max_result_bytes,
            pool_size=_EXPORT_CONNECTIONS,
        )
