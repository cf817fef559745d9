"""What one database allows each query, and all of them together."""

from dataclasses import dataclass, fields

from chains.errors import ConfigurationError
from chains.notices import Notice


@dataclass(frozen=True)
class QueryLimits:
    """`timeout` is in seconds, and includes the wait for one of the `pool_size` connections."""

    max_rows: int = 1000
    timeout: float = 30.0
    max_cell_bytes: int = 2**20
    max_result_bytes: int = 8 * 2**20
    pool_size: int = 8
    max_waiting: int = 1000

    def __post_init__(self) -> None:
        for field in fields(self):
            if not getattr(self, field.name) > 0:
                raise ConfigurationError(
                    Notice(
                        "database.limit_not_positive",
                        "The limit {name} must be above zero.",
                        name=field.name,
                    )
                )
