"""Tells a model why its query failed, in terms that lead to the mend."""

from collections.abc import Iterable

from rapidfuzz import fuzz, process
from sqlglot import exp

from chains.database.catalog.schema import Column, Table
from chains.errors import QueryError, QueryFailedError
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.knowledge.retrieval.parsed_query import ParsedQuery
from chains.notices import NONE, Notice, joined
from chains.text.characters import fold, shorten

_MAX_FINDINGS = 4
_COMPARISONS = (exp.EQ, exp.NEQ, exp.Like, exp.In, exp.Between, exp.GT, exp.GTE, exp.LT, exp.LTE)
# A database's message may quote a cell. These parts of one cannot.
_HARMLESS_PHRASES = (
    "ambiguous",
    "aggregate",
    "division by zero",
    "does not exist",
    "group by",
    "invalid input syntax",
    "more than one row",
    "more than 1 row",
    "no such function",
    "out of range",
    "syntax error",
    "error in your sql syntax",
)


def nearest(name: str, real_names: Iterable[str], limit: int = 3) -> list[str]:
    found = process.extract(
        name, list(real_names), scorer=fuzz.WRatio, processor=fold, limit=limit, score_cutoff=60
    )
    return [real_name for real_name, _, _ in found]


def no_such_table(name: str, schema: IndexedSchema) -> str:
    similar = [table.qualified_name for table in schema.search(name, 2).tables]
    names = dict.fromkeys([*nearest(name, schema.tables), *similar])
    listed = ", ".join(schema.sql_names[each] for each in names or list(schema.tables)[:10])
    return Notice(
        "sql.no_such_table",
        "There is no table {name}. Nearest tables: {nearest}.",
        name=shorten(name, 100),
        nearest=listed,
    )


def explain_failure(sql: str, error: QueryError, database: OpenDatabase) -> str:
    """The error, and for each name that does not exist the nearest that do."""
    message = shorten(str(error), 1_000)
    if isinstance(error, QueryFailedError) and not database.share_values:
        kinds = ", ".join(phrase for phrase in _HARMLESS_PHRASES if phrase in message.lower())
        message = Notice(
            "sql.rejected",
            "The database rejected the query{kinds}.",
            kinds=f" ({kinds})" if kinds else "",
        )
    schema = database.schema
    query = ParsedQuery(sql, schema)
    hints = [no_such_table(name, schema) for name in query.unknown_tables()[:_MAX_FINDINGS]]
    if not hints:
        names = dict.fromkeys(node.name for node in query.unknown_columns())
        hints = [_no_such_column(name, query, schema) for name in list(names)[:_MAX_FINDINGS]]
    if not message.endswith("."):
        message = Notice("sql.sentence", "{text}.", text=message)
    return joined(message, *hints)


def _no_such_column(name: str, query: ParsedQuery, schema: IndexedSchema) -> str:
    def written(table: Table, column: Column) -> str:
        return f"{schema.sql_names[table.qualified_name]}.{schema.quote(column.name)}"

    at_hand = [(table, column) for table in query.tables.values() for column in table.columns]
    near = nearest(name, dict.fromkeys(column.name for _, column in at_hand))
    candidates = [pair for each in near for pair in at_hand if pair[1].name == each]
    candidates += [
        (table, column)
        for table in schema.search(" ".join([name, *query.tables]), 10).tables
        for column in table.columns
        if fold(column.name) == fold(name) and table.qualified_name not in query.tables
    ]
    listed = ", ".join(written(*pair) for pair in candidates[:6] or at_hand[:20])
    return Notice(
        "sql.no_such_column",
        "There is no column {name} there. Nearest columns: {nearest}.",
        name=shorten(name, 100),
        nearest=listed or NONE,
    )


def requote_strings(sql: str, schema: IndexedSchema) -> tuple[str, list[str]]:
    """Turns `city = "Paris"` into `city = 'Paris'`, which is how SQLite would read it unasked.

    Returns the query and the words so treated. A word that is not compared with a real column, or
    looks like a misspelt column, stays as it is and fails.
    """
    query = ParsedQuery(sql, schema)
    unknown = query.unknown_columns()
    columns = [column.name for table in query.tables.values() for column in table.columns]
    strings = [
        node
        for node in unknown
        if not node.table
        and sql[node.this.meta.get("start", 0)] == '"'
        and isinstance(node.parent, _COMPARISONS)
        and (compared := list(node.parent.this.find_all(exp.Column)))
        and not any(each is other for each in compared for other in unknown)
        and not process.extractOne(
            node.name, columns, scorer=fuzz.ratio, processor=fold, score_cutoff=80
        )
    ]
    for node in sorted(strings, key=lambda node: -node.this.meta["start"]):
        string = exp.Literal.string(node.name).sql(schema.dialect.sqlglot)
        sql = sql[: node.this.meta["start"]] + string + sql[node.this.meta["end"] + 1 :]
    return sql, [node.name for node in strings]
