"""Cells as prompt text that cannot pass for anything else."""

from typing import Any

from chains.text.characters import shorten


def literal(value: Any, limit: int = 100) -> str:
    """A cell as a SQL literal on one line, so that it cannot pass for part of the prompt."""
    if not isinstance(value, str):
        return str(value)
    quoted = shorten(value, limit).replace("'", "''")
    return "'" + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in quoted) + "'"


def one_line(comment: str, limit: int) -> str:
    return shorten(" ".join(comment.split()), limit)
