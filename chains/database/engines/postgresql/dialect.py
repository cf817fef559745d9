"""How PostgreSQL reads a query."""

import re

from sqlalchemy.dialects.postgresql.base import RESERVED_WORDS

from chains.caller import Scalar
from chains.database.engines.dialect import STANDARD_DATES, Dialect

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_SIGN = r"[-+*/<>=~!@#%^&|?]"
# The manual's, then those of pg_trgm, pgvector, ltree and PostGIS.
_OPERATORS = """<<= >>= ~<~ ~<=~ ~>~ ~>=~ @-@ @@ @@@ !! # ## <<| |>> &<| |&> <^ >^ ?# ?- ?| ?-| ?||
    ~= *= *<> *< *<= *> *>= <% %> <<% %>> <<-> <->> <<<-> <->>> <#> <=> <+> <~> <%> ?@> ?<@ ?~ ?@
    &&& <<->> |=|"""
_TYPES = "box|cidr|circle|line|lseg|macaddr8?|path|point|polygon|tsquery|tsvector|jsonpath|varbit"
_BEFORE_VALUE = rf"(?:{_SIGN}|[(,\[]|(?<![\w$.])(?:select|where|and|or|not|on|when|then|else)\s)"
_STAND_INS = [
    (re.compile(pattern, re.IGNORECASE), text)
    for pattern, text in [
        # Plus can stand before a value as well as between two.
        (rf"(?<!{_SIGN})({'|'.join(map(re.escape, _OPERATORS.split()))})(?!{_SIGN})", "+"),
        (rf"{_BEFORE_VALUE}\s*+({_TYPES})\s*+'", ""),
        (r"(?<![\w$.])is\s++(?:not\s++)?((?:nfk?[cd]\s++)?normalized|document)(?![\w$])", "NULL"),
        (r"(?<![\w$.])(similar)\s*+'++\s*+escape\b", "FROM"),
        (r"(?<![\w$.])similar\s*+'++\s*+(escape)\b", "FOR"),
    ]
]


def _literal(value: Scalar) -> str:
    """It has no type, so it takes that of what it is compared with."""
    return "E'" + "".join(f"\\U{ord(character):08x}" for character in str(value)) + "'"


DIALECT = Dialect(
    name="postgresql",
    sqlglot="postgres",
    title="PostgreSQL",
    quote_mark='"',
    plain_name=re.compile(r"[a-z_\u4e00-\u9fff][a-z0-9_\u4e00-\u9fff]*"),
    reserved_words=frozenset(
        RESERVED_WORDS | {"collation", "concurrently", "lateral", "tablesample"}
    ),
    lexemes=re.compile(
        rf"""(?P<continued> (?<![\w$])[eE]'(?:[^'\\]|\\.|'')*+' (?:\s|--[^\r\n]*+)*+ ' )
        | (?P<string> (?<![\w$])[eE]'(?:[^'\\]|\\.|'')*+' | '(?:[^']|'')*+'
            | (?<![\w$])\$(?P<tag>(?:[{_LETTER}][{_LETTER}0-9]*+)?)\$.*?\$(?P=tag)\$ )
        | (?P<escaped_name> [uU]&" )
        | (?P<name> "(?:[^"]|"")*+" )
        | (?P<hint> /\*\+ )
        | (?P<nested> /\* )
        | (?P<comment> --[^\r\n]* )
        | (?P<word> [^\x00-\x7f\s\ufeff\u200b] [eE]?+ \$*+ )
        | (?P<unclosed> ['"] )
        | (?P<stray> [\\{{}}`] | (?<![\w$])\$ )""",
        re.VERBOSE | re.DOTALL,
    ),
    stand_ins=_STAND_INS,
    query_may_start_with_from=False,
    check_grammar=None,
    names_may_start_with_digit=False,
    lowers_unquoted_names=True,
    reads_unknown_quoted_name_as_text=False,
    derived_tables_see_their_query=True,
    whole_row_name="alias",
    fields_call_functions=True,
    dots_reach_into_values=False,
    tables_take_arguments=False,
    builtin_function_schema="pg_catalog",
    dummy_table="",
    system_table_prefixes=("pg_",),
    reports_result_types=True,
    rewords_column_names=False,
    stores_dates_as_text=False,
    dates=STANDARD_DATES,
    divides_integers_whole=True,
    takes_ungrouped_from_extreme_row=False,
    row_order="",
    literal=_literal,
    compares_through_floats=False,
    # The union keeps the planner from trying conditions on the table's statistics.
    exact_text='(CAST({} AS text) COLLATE "C")',
    fence="{rows} UNION ALL {none} OFFSET 0",
    derived_tables_lose_keys=True,
    row_id_names=frozenset(),
)
