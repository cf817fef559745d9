"""The three ways to look round a database, for the agent's own model and for other callers."""

from collections.abc import Awaitable, Callable, Collection
from typing import Annotated, Any, NamedTuple

from pydantic import Field, StringConstraints, field_validator
from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.schema import Column, Table
from chains.errors import QueryError, QueryTimeoutError, ToolError
from chains.knowledge.profile.facts import MAX_VALUE_CHARACTERS, is_sampled
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.knowledge.retrieval.value_index import StoredValue
from chains.runtime.lanes import tabular
from chains.runtime.schemas import MAX_QUESTION_CHARACTERS, Request
from chains.sql.querying.repair import nearest, no_such_table
from chains.text.characters import fold

_Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]
_Words = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_QUESTION_CHARACTERS)
]


class FindTables(Request):
    """Search for tables by key words in the language of the schema. The best come first."""

    query: _Words
    limit: int = Field(default=10, ge=1, le=1_000)


class DescribeTables(Request):
    """Show the columns, keys, comments and sample values of tables."""

    tables: list[_Name] = Field(min_length=1, max_length=100)

    @field_validator("tables", mode="before")
    @classmethod
    def _accept_commas(cls, tables: object) -> object:
        return (
            tables.replace("，", ",").strip(", ").split(",") if isinstance(tables, str) else tables
        )


class FindValues(Request):
    """Find how a name is spelt in the data. Give table and column to search that column in full."""

    query: Annotated[_Name, Field(min_length=1)]
    table: _Name = ""
    column: _Name = ""
    limit: int = Field(default=10, ge=1, le=100)


async def find_tables(asked: FindTables, database: OpenDatabase) -> list[dict[str, Any]]:
    ranking = await tabular.run(lambda: database.schema.search(asked.query, asked.limit))
    return [
        {
            "name": table.qualified_name,
            "comment": ". ".join(
                filter(None, [table.comment, database.schema.clutter.remark(table)])
            ),
            "columns": [column.name for column in table.columns],
        }
        for table in ranking.tables
    ]


async def describe_tables(asked: DescribeTables, database: OpenDatabase) -> str:
    return await described(dict.fromkeys(_table(name, database) for name in asked.tables), database)


async def described(tables: Collection[Table], database: OpenDatabase) -> str:
    descriptions = (await database.with_profiles(tables)).schema.descriptions
    return await tabular.run(lambda: "\n".join(map(descriptions.of, tables)))


async def find_values(asked: FindValues, database: OpenDatabase) -> list[dict[str, str]]:
    if not database.share_values:
        raise ToolError.of(
            "sql.find_values_off",
            "This service keeps cell values from models, so find_values is off.",
        )
    if asked.column and not asked.table:
        raise ToolError.of("sql.needs_table", "Give the table that the column belongs to.")
    table = _table(asked.table, database) if asked.table else None
    column = _column(asked.column, table) if table and asked.column else None
    place = table.qualified_name if table else "", column.name if column else ""
    found = await tabular.run(lambda: database.schema.values.like(asked.query, asked.limit, *place))
    if table and column and is_sampled(column):
        # The index holds only a large table's first rows.
        try:
            found = await _search_column(asked, table, column, database) + found
        except (QueryError, QueryTimeoutError):
            if not found:
                raise ToolError.of(
                    "sql.column_not_searched",
                    "{column} could not be searched in full, so it may still hold that value.",
                    column=column.name,
                ) from None
    return [stored._asdict() for stored in dict.fromkeys(found)][: asked.limit]


async def _search_column(
    asked: FindValues, table: Table, column: Column, database: OpenDatabase
) -> list[StoredValue]:
    escaped = "".join(f"!{c}" if c in "!%_" else c for c in asked.query)
    text = own_queries.as_text(column.name)
    is_like = exp.Lower(this=text).like(exp.Lower(this=exp.convert(f"%{escaped}%")))
    values = exp.select(text).distinct().from_(own_queries.table(*table.key))
    query = values.where(exp.Escape(this=is_like, expression=exp.convert("!")))
    result = await own_queries.run(database.view, query, asked.limit, internal=False)
    cells = sorted((str(cell)[:MAX_VALUE_CHARACTERS] for (cell,) in result.rows), key=len)
    return [StoredValue(table.qualified_name, column.name, cell) for cell in cells]


def _table(name: str, database: OpenDatabase) -> Table:
    if table := database.schema.table(name):
        return table
    raise ToolError(no_such_table(name, database.schema))


def _column(name: str, table: Table) -> Column:
    columns = {fold(column.name): column for column in table.columns}
    if column := columns.get(fold(name.strip('"`'))):
        return column
    names = [column.name for column in table.columns]
    near = ", ".join(nearest(name, names) or names[:20])
    raise ToolError.of(
        "sql.table_lacks_column",
        "{table} has no column {name}. Nearest columns: {nearest}.",
        table=table.qualified_name,
        name=name,
        nearest=near,
    )


class Explorer(NamedTuple):
    arguments: type[Request]
    run: Callable[[Any, OpenDatabase], Awaitable[Any]]


EXPLORERS = {
    "find_tables": Explorer(FindTables, find_tables),
    "describe_tables": Explorer(DescribeTables, describe_tables),
    "find_values": Explorer(FindValues, find_values),
}
