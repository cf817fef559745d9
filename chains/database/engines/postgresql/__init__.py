"""PostgreSQL."""

URL_SCHEMES = ("postgresql", "postgres")
