"""How DuckDB reads a query."""

import re

from chains.caller import Scalar
from chains.database.engines.dialect import STANDARD_DATES, Dialect
from chains.database.engines.duckdb.grammar import check_grammar

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_RESERVED = """all analyse analyze and anti any array as asc asof asymmetric at authorization binary
    both by case cast check collate collation column columns concurrently constraint create cross
    default deferrable desc describe distinct do else end except false fetch for foreign freeze from
    full generated glob group having ilike in initially inner intersect into is isnull join lambda
    lateral leading left like limit map natural not notnull null offset on only or order outer
    overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning
    right select semi show similar some struct summarize symmetric table tablesample then to
    trailing true try_cast tuple union unique unpack unpivot using variadic verbose when where
    window with"""


def _literal(value: Scalar) -> str:
    """A string takes the type of what it is compared with, which would round a fraction."""
    if isinstance(value, float):
        return f"({value!r})"
    return "'" + str(value).replace("'", "''") + "'"


DIALECT = Dialect(
    name="duckdb",
    sqlglot="duckdb",
    title="DuckDB",
    quote_mark='"',
    plain_name=re.compile(r"[A-Za-z_\u4e00-\u9fff][A-Za-z0-9_\u4e00-\u9fff]*"),
    reserved_words=frozenset(_RESERVED.split()),
    lexemes=re.compile(
        rf"""(?P<continued> (?: (?<![\w$])[eE]'(?:[^'\\]|\\.|'')*+' | '(?:[^']|'')*+' )
            (?:\s|--[^\r\n]*+)*+ ' )
        | (?P<string> (?<![\w$])[eE]'(?:[^'\\]|\\.|'')*+' | '(?:[^']|'')*+'
            | (?<![\w$])\$(?P<tag>(?:[{_LETTER}][{_LETTER}0-9]*+)?)\$.*?\$(?P=tag)\$ )
        | (?P<escaped_name> [uU]&" )
        | (?P<name> "(?:[^"]|"")*+" )
        | (?P<hint> /\*\+ )
        | (?P<nested> /\* )
        | (?P<comment> --[^\r\n]* )
        | (?P<word> [^\x00-\x7f\s\ufeff\u200b] [eE]?+ )
        | (?P<unclosed> ['"] )
        | (?P<stray> [\\`$?] | \{{[\#%] )""",
        re.VERBOSE | re.DOTALL,
    ),
    stand_ins=[],
    query_may_start_with_from=True,
    check_grammar=check_grammar,
    names_may_start_with_digit=False,
    lowers_unquoted_names=False,
    reads_unknown_quoted_name_as_text=False,
    derived_tables_see_their_query=True,
    whole_row_name="alias",
    fields_call_functions=False,
    dots_reach_into_values=True,
    tables_take_arguments=False,
    builtin_function_schema="",
    dummy_table="",
    system_table_prefixes=("duckdb_", "pg_", "sqlite_"),
    reports_result_types=True,
    rewords_column_names=True,
    stores_dates_as_text=False,
    dates=STANDARD_DATES,
    divides_integers_whole=False,
    takes_ungrouped_from_extreme_row=False,
    row_order="rowid",
    literal=_literal,
    compares_through_floats=False,
    exact_text='({} COLLATE "C")',
    fence="{rows} LIMIT 4611686018427387903",
    derived_tables_lose_keys=False,
    row_id_names=frozenset({"rowid"}),
)
