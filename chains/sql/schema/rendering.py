"""Writes schemas and values as compact prompt text."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from chains.database.catalog import Table
from chains.sql.schema.sampling import Place
from chains.text.shortening import shorten

_SAMPLE_CHARACTERS = 40
_COMMENT_CHARACTERS = 1_000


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


def render_table(
    table: Table,
    quote: Callable[[str], str],
    names: Mapping[str, str],
    samples: Mapping[Place, list[Any]],
) -> str:
    """`names` holds each table's name as a query must write it."""
    kind = "VIEW" if table.is_view else "TABLE"
    lines = [_commented(f"{kind} {names[table.qualified_name]}", table.comment)]
    references = {
        column: f"{names[key.target_table]}.{quote(target)}"
        for key in table.foreign_keys
        for column, target in zip(key.columns, key.target_columns, strict=False)
    }
    for column in table.columns:
        parts = [quote(column.name), shorten(column.declared_type, 300)]
        if column.name in table.primary_key:
            parts.append("PK")
        if column.name in references:
            parts.append(f"-> {references[column.name]}")
        is_row_number = column.type == "integer" and (
            column.name in references or table.primary_key == (column.name,)
        )
        if not is_row_number and (cells := samples.get((table.qualified_name, column.name))):
            written = (
                str(cell) if column.type == "decimal" and _is_number(cell) else _sample(cell)
                for cell in cells
            )
            parts.append(f"e.g. {', '.join(written)}")
        lines.append(_commented("  " + " ".join(filter(None, parts)), column.comment))
    return "\n".join(lines)


def _sample(cell: Any) -> str:
    return literal(cell, _SAMPLE_CHARACTERS)


def _is_number(cell: Any) -> bool:
    return str(cell).removeprefix("-").replace(".", "", 1).isdigit()


def _commented(line: str, comment: str) -> str:
    comment = shorten(" ".join(comment.split()), _COMMENT_CHARACTERS)
    return f"{line} -- {comment}" if comment else line
