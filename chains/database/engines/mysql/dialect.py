"""How MySQL reads a query."""

import re

from sqlalchemy.dialects.mysql.reserved_words import RESERVED_WORDS_MARIADB, RESERVED_WORDS_MYSQL

from chains.caller import Scalar
from chains.database.engines.dialect import DateSql, Dialect


def _literal(value: Scalar) -> str:
    """Numbers too are text: compared with the number 0, every word would be equal to it."""
    return f"_utf8mb4 X'{str(value).encode().hex()}'"


DIALECT = Dialect(
    name="mysql",
    sqlglot="mysql",
    title="MySQL",
    quote_mark="`",
    plain_name=re.compile(r"[A-Za-z\u4e00-\u9fff][A-Za-z0-9_\u4e00-\u9fff]*"),
    reserved_words=frozenset(RESERVED_WORDS_MYSQL | RESERVED_WORDS_MARIADB),
    lexemes=re.compile(
        r"""(?P<string> '(?:[^'\\]|\\.|'')*+' | "(?:[^"\\]|\\.|"")*+" )
        | (?P<name> `(?:[^`]|``)*+` )
        | (?P<hint> /\*(?:[!+]|M!) )
        | (?P<comment> /\*.*?\*/ | (?:\#|--(?=[\x00-\x20\x7f]|\Z))[^\n]* )
        | (?P<minus> -(?=-) )
        | (?P<unclosed> ['"`] | /\* )
        | (?P<variable> @ | := )
        | (?P<stray> [\\{}?] )""",
        re.VERBOSE | re.DOTALL,
    ),
    stand_ins=(),
    query_may_start_with_from=False,
    check_grammar=None,
    names_may_start_with_digit=True,
    lowers_unquoted_names=False,
    reads_unknown_quoted_name_as_text=False,
    derived_tables_see_their_query=True,
    whole_row_name="nothing",
    fields_call_functions=False,
    dots_reach_into_values=False,
    tables_take_arguments=False,
    builtin_function_schema="",
    dummy_table="dual",
    system_table_prefixes=(),
    reports_result_types=True,
    rewords_column_names=False,
    stores_dates_as_text=False,
    dates=DateSql(
        day="DATE({time})",
        week="DATE({time}) - INTERVAL ((DAYOFWEEK({time}) + 6 - {first}) % 7) DAY",
        month="DATE({time}) - INTERVAL (DAY({time}) - 1) DAY",
        months="MAKEDATE(YEAR({time}), 1) "
        "+ INTERVAL (MONTH({time}) - 1 - (MONTH({time}) + {shift}) % {size}) MONTH",
        from_unix="DATE_ADD('1970-01-01 00:00:00', INTERVAL FLOOR({seconds}) SECOND)",
    ),
    divides_integers_whole=False,
    takes_ungrouped_from_extreme_row=False,
    row_order="",
    literal=_literal,
    compares_through_floats=True,
    exact_text="",
    fence=f"{{rows}} LIMIT {2**64 - 1}",
    derived_tables_lose_keys=False,
    row_id_names=frozenset(),
)
