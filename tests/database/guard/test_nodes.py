"""The guard admits only the sqlglot nodes and arguments that an engine lists."""

from collections import defaultdict
from dataclasses import replace

import pytest
from sqlglot import exp

from chains.database.engines import ENGINES, dialect_named
from chains.database.guard.parsing import parse
from chains.errors import QueryRefusedError
from tests.database.helpers import lines

# Arguments of listed nodes that no engine allows: other engines' syntax, writes, locks and hints.
# When sqlglot gains one, put it here or in a nodes.txt.
REFUSED = """
    Select Subquery Union Intersect Except: laterals connect prewhere distribute sort cluster locks
    Select Subquery Union Intersect Except: settings format options for_
    Select: kind hint into exclude pivots
    Subquery Union Intersect Except: where group having qualify windows
    Union Intersect Except: side kind on joins pivots sample
    Intersect Except: by_name
    With: udfs
    CTE: scalar
    Table: laterals hints system_time format pattern when changes
    TableSample: expressions bucket_numerator bucket_denominator bucket_field rows
    Partition: subpartition
    Join: global_ hint match_condition directed expressions
    Lateral: view outer cross_apply
    Unnest: offset_base explode_array
    Pivot: default_on_null into identify_pivot_strings prefixed_pivot_columns value_columns_first
    Group: grouping_sets totals
    Order: siblings
    Ordered: with_fill
    Limit Offset: expressions
    Window: first
    Identifier: global_ temporary
    Column: join_mark shadow
    ColumnDef: exists position default output
    NotNullColumnConstraint: allow_null on_conflict
    Dot: subcolumn_depth
    In: unnest field is_global
    Offset ColumnConstraint CurrentDate CurrentSchema CurrentTime CurrentUser: this
    CurrentTimestamp Localtime Localtimestamp: this
    CurrentTimestamp: sysdate
    DataTypeParam Exists ParseJSON: expression
    Array: bracket_notation struct_name_inheritance
    ArrayOverlaps: null_safe
    AtTimeZone: session_zone
    BitwiseAnd BitwiseOr BitwiseXor: padside
    BitwiseLeftShift BitwiseRightShift: requires_int128
    Bracket: offset safe returns_list_for_maps json_access
    ByteString: is_bytes
    HexString: is_integer is_character
    Cast TryCast: format action default
    Cast ParseJSON: safe
    TryCast: requires_string null_on_text_overflow probe_date_format
    Ceil Floor: to
    Decode: replace
    GroupConcat: on_overflow empty_string_on_empty
    JSONArrayAgg: null_handling return_type strict
    JSONArrayContains JSONBExtractScalar JSONExtractScalar: json_type
    JSONExtract: expressions variant_extract json_query option quote on_condition requires_json
    JSONExtract: emits
    JSONExtractScalar: expressions scalar_only json_subtype
    JSONPathKey: quoted
    OnCondition: null
    Match: kind analyzer
    Normalize: is_casefold
    RegexpFullMatch: options
    RegexpLike RegexpILike: flag
    RegexpLike: full_match
    StrPosition: occurrence clamp_position
    Substring: zero_start
    XMLElement: evalname
    Xor: round_input"""
# The parser sets these, though their nodes do not declare them.
UNDECLARED = {"ColumnDef.ordinality", "JSONColumnDef.on_condition", "Lateral.joins", "Values.joins"}


def refusal(sql, dialect):
    with pytest.raises(QueryRefusedError) as caught:
        parse(sql, dialect)
    return caught.value.args[0]


def test_every_argument_of_a_listed_node_is_decided():
    allowed = defaultdict(set)
    for engine in ENGINES:
        for node, arguments in dialect_named(engine).nodes.items():
            allowed[node] |= {f"{node}.{each.partition('=')[0]}" for each in arguments}
            assert all(hasattr(exp, each.split("=")[1]) for each in arguments if "=" in each)
    declared = {f"{node}.{each}" for node in allowed for each in getattr(exp, node).arg_types}
    refused = {
        f"{node}.{argument}"
        for nodes, arguments in (line.split(":") for line in lines(REFUSED))
        for node in nodes.split()
        for argument in arguments.split()
    }
    listed = set().union(*allowed.values())
    assert declared - listed == refused
    assert listed - declared == UNDECLARED


@pytest.mark.parametrize(
    ("engine", "sql", "construct", "text"),
    [
        ("mysql", "SELECT a FROM t USE INDEX (i)", "Table.hints", "USE INDEX (i)"),
        ("mysql", "SELECT a FROM t WHERE a ILIKE 'x'", "ILike", "a ILIKE 'x'"),
        ("mysql", "SELECT * FROM abs(1) n", "Table.this", "ABS(1)"),
        ("postgresql", "SELECT 1 OPERATOR(public.+) 1", "Operator", "OPERATOR(public.+)"),
        ("postgresql", "SELECT 't'::regclass", "ObjectIdentifier", "REGCLASS"),
        ("postgresql", "SELECT a FROM t QUALIFY a = 1", "Select.qualify", "QUALIFY a = 1"),
        ("postgresql", "SELECT 1 FROM t, LATERAL vault", "Lateral.this", "vault"),
        ("postgresql", "SELECT 1 FROM a.b.c.d", "Table.this", "c.d"),
        ("sqlite", "SELECT a FROM t CONNECT BY a = 1", "Select.connect", "CONNECT BY a = 1"),
        ("sqlite", "SELECT * FROM (DESCRIBE t)", "Describe", "DESCRIBE t"),
        ("duckdb", "FROM t AT (VERSION => 1)", "Table.when", "VERSION => 1"),
    ],
)
def test_a_refusal_names_the_construct(engine, sql, construct, text):
    notice = refusal(sql, dialect_named(engine))
    assert (notice.code, notice.params["construct"]) == ("guard.construct", construct)
    assert text in notice.params["text"]


@pytest.mark.parametrize(
    ("sql", "construct"),
    [
        ("SELECT a FROM t SETTINGS max_execution_time = 0", "Select.settings"),
        ("SELECT a FROM (SELECT a FROM t SETTINGS readonly = 0) x", "Select.settings"),
        ("SELECT a FROM t FORMAT JSON", "Select.format"),
        ("SELECT a FROM t PREWHERE a = 1", "Select.prewhere"),
        ("SELECT a FROM t FINAL", "Final"),
        ("SELECT a FROM merge('^t')", "Table.this"),
        ("WITH 'east' AS region SELECT region FROM t", "CTE.scalar"),
    ],
)
def test_a_new_engine_is_refused_its_own_clauses_until_it_lists_them(sql, construct):
    dialect = replace(dialect_named("mysql"), sqlglot="clickhouse")
    parse("SELECT a FROM t WHERE a = 1", dialect)
    assert refusal(sql, dialect).params["construct"] == construct


def test_the_parser_logs_nothing_of_a_query(caplog):
    parse("SELECT doc ->> '$.a[#-1]\nERROR forged' FROM t", dialect_named("sqlite"))
    assert not caplog.records
