"""The translation memory and glossaries."""

from app.store.migrations.versions.v0001_first import _create

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    indexes = {"of": "owner", "by_age": "used"}
    _create("memory", "key", indexes, name="owner", count="used", blob="entry")
    _create(
        "glossaries",
        "key",
        {"of": "owner"},
        name="owner language", text="name", count="size updated", blob="terms",
    )  # fmt: skip
