"""SQLite."""

URL_SCHEMES = ("sqlite",)
