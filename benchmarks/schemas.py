"""Reads the tables of a MySQL dump without a server."""

import re
from pathlib import Path

import sqlglot
from sqlglot import exp

from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.database.results import ColumnType

_CREATE_TABLE = re.compile(r"^create table\b.*?;[ \t]*$", re.IGNORECASE | re.MULTILINE | re.DOTALL)
_TYPES: dict[ColumnType, str] = {
    "boolean": r"bool",
    "integer": r"u?(tiny|small|medium|big)?int|bit|year",
    "decimal": r"u?decimal|numeric",
    "float": r"u?(float|double)",
    "datetime": r"datetime|timestamp",
    "date": r"date",
    "time": r"time",
    "json": r"json",
    "bytes": r"\w*(blob|binary)",
}


def tables_of(sql_file: Path | str) -> list[Table]:
    """With their comments, primary keys and foreign keys."""
    statements = _CREATE_TABLE.findall(Path(sql_file).read_text(encoding="utf-8-sig"))
    creates = [sqlglot.parse_one(statement, "mysql") for statement in statements]
    names = {create.this.this.name.lower(): create.this.this.name for create in creates}
    return [_table(create, names) for create in creates]


def _table(create: exp.Expression, names: dict[str, str]) -> Table:
    definitions = list(create.this.find_all(exp.ColumnDef))
    declared = create.find(exp.PrimaryKey)
    inline = [column for column in definitions if column.find(exp.PrimaryKeyColumnConstraint)]
    primary_key = _names(declared.expressions if declared else inline)
    comment = create.find(exp.SchemaCommentProperty)
    keys = [(key, key.args["reference"].this) for key in create.find_all(exp.ForeignKey)]
    return Table(
        create.this.this.name,
        tuple(_column(definition, primary_key) for definition in definitions),
        comment=comment.name if comment else "",
        primary_key=primary_key,
        foreign_keys=tuple(
            ForeignKey(_names(key.expressions), name, _names(target.expressions))
            for key, target in keys
            if (name := names.get(target.this.name.lower()))
        ),
    )


def _column(definition: exp.ColumnDef, primary_key: tuple[str, ...]) -> Column:
    declared = definition.args["kind"].sql("mysql").lower()
    comment = definition.find(exp.CommentColumnConstraint)
    null = definition.find(exp.NotNullColumnConstraint)
    return Column(
        definition.name,
        declared,
        next((kind for kind, pattern in _TYPES.items() if re.match(pattern, declared)), "text"),
        definition.name not in primary_key and (not null or bool(null.args.get("allow_null"))),
        comment.name if comment else "",
    )


def _names(parts: list[exp.Expression]) -> tuple[str, ...]:
    return tuple(next(part.find_all(exp.Identifier, bfs=False)).name for part in parts)
