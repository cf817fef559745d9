"""Cells as prompt text that cannot pass for anything else."""

import json
from collections.abc import Sequence
from typing import Any

from chains.text.characters import shorten


def literal(value: Any, limit: int = 100) -> str:
    """A cell as a SQL literal on one line, so that it cannot pass for part of the prompt."""
    if not isinstance(value, str):
        return str(value)
    quoted = shorten(value, limit).replace("'", "''")
    return "'" + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in quoted) + "'"


def render_rows(rows: Sequence[Sequence[Any]], budget: int) -> list[str]:
    """As many as fit, and at least one. JSON keeps a cell's line breaks inside the cell."""
    lines: list[str] = []
    cell_limit = max(budget // max(len(rows) * len(rows[0]), 1), 100) if rows else 0
    for row in rows:
        cut = [shorten(cell, cell_limit) if isinstance(cell, str) else cell for cell in row]
        line = json.dumps(cut, ensure_ascii=False, separators=(",", ":"))
        if (budget := budget - len(line)) < 0 and lines:
            break
        lines.append(line)
    return lines


def one_line(comment: str, limit: int) -> str:
    return shorten(" ".join(comment.split()), limit)
