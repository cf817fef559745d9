"""How SQLite reads a query."""

import re

from sqlalchemy.dialects.sqlite.base import SQLiteIdentifierPreparer

from chains.caller import Scalar
from chains.database.engines.dialect import DateSql, Dialect


def _literal(value: Scalar) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"({value!r})"


DIALECT = Dialect(
    name="sqlite",
    sqlglot="sqlite",
    title="SQLite",
    quote_mark='"',
    plain_name=re.compile(r"[A-Za-z_\u4e00-\u9fff][A-Za-z0-9_\u4e00-\u9fff]*"),
    reserved_words=frozenset(SQLiteIdentifierPreparer.reserved_words | {"nothing", "returning"}),
    lexemes=re.compile(
        r"""(?P<string> '(?:[^']|'')*+' )
        | (?P<name> "(?:[^"]|"")*+" | `(?:[^`]|``)*+` | \[[^\]]*+\] )
        | (?P<comment> /\*.*?\*/ | --[^\n]* )
        | (?P<unclosed> ['"`\[] | /\* )
        | (?P<stray> [\\{}\]?@:\#] | (?<![\w$])\$ )""",
        re.VERBOSE | re.DOTALL,
    ),
    stand_ins=[
        (re.compile(r"\bas\s+(unsigned\s+big|varying|native)\s+(?:int|character)\b", re.I), "")
    ],
    query_may_start_with_from=False,
    check_grammar=None,
    names_may_start_with_digit=False,
    lowers_unquoted_names=False,
    reads_unknown_quoted_name_as_text=True,
    derived_tables_see_their_query=False,
    whole_row_name="table",
    fields_call_functions=False,
    dots_reach_into_values=False,
    tables_take_arguments=True,
    builtin_function_schema="",
    dummy_table="",
    system_table_prefixes=("sqlite_",),
    reports_result_types=False,
    rewords_column_names=False,
    stores_dates_as_text=True,
    dates=DateSql(
        day="date({time})",
        week="date({time}, '-6 days', 'weekday {first}')",
        month="date({time}, 'start of month')",
        months="date({time}, 'start of month', "
        "-((strftime('%m', {time}) + {shift}) % {size}) || ' months')",
        from_unix="datetime(CAST({seconds} AS INTEGER), 'unixepoch')",
    ),
    divides_integers_whole=True,
    takes_ungrouped_from_extreme_row=True,
    row_order="rowid",
    literal=_literal,
    compares_through_floats=False,
    exact_text="({} COLLATE BINARY)",
    fence="{rows} LIMIT -1 OFFSET 0",
    derived_tables_lose_keys=False,
    row_id_names=frozenset({"rowid", "oid", "_rowid_"}),
)
