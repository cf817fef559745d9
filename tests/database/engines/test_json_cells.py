"""Every type reaches the caller exactly, and as JSON."""

import json

import pytest

from chains.errors import QueryFailedError
from tests.database.helpers import on

TEXT = "a%b %s :name 😀 中文"
UUID = "123e4567-e89b-12d3-a456-426614174000"
# Declared type, literal, reported type, value.
COMMON = [
    ("INTEGER", "-7", "integer", -7),
    ("BIGINT", "9007199254740992", "integer", 2**53),
    ("BIGINT", "9007199254740993", "integer", "9007199254740993"),
    ("BIGINT", "-9223372036854775808", "integer", "-9223372036854775808"),
    ("DECIMAL(10,2)", "19.90", "decimal", "19.90"),
    ("DECIMAL(10,2)", "100", "decimal", "100.00"),
    ("DECIMAL(12,10)", "0.0000000001", "decimal", "0.0000000001"),
    ("DOUBLE PRECISION", "0.30000000000000004", "float", 0.1 + 0.2),
    ("DOUBLE PRECISION", "1e300", "float", 1e300),
    ("VARCHAR(40)", f"'{TEXT}'", "text", TEXT),
    ("TEXT", "''", "text", ""),
    ("TEXT", "' two\r\nlines '", "text", " two\r\nlines "),
    ("DATE", "'2024-02-29'", "date", "2024-02-29"),
]
WIDE = "12345678901234567890123456789012345.123456789012345678901234567890"
OWN = {
    "mysql": [
        ("DECIMAL(65,30)", WIDE, "decimal", WIDE),
        ("BIGINT UNSIGNED", str(2**64 - 1), "integer", str(2**64 - 1)),
        ("INT(5) ZEROFILL", "42", "integer", 42),
        ("BOOL", "TRUE", "integer", 1),
        ("YEAR", "2024", "integer", 2024),
        ("FLOAT", "1.5", "float", 1.5),
        ("DATETIME(6)", "'2024-02-29 08:30:00.000001'", "datetime", "2024-02-29T08:30:00.000001"),
        ("TIMESTAMP NULL", "'2024-02-29 08:30:00'", "datetime", "2024-02-29T08:30:00"),
        ("DATE", "'0000-00-00'", "date", "0000-00-00"),
        ("DATETIME", "'0000-00-00 00:00:00'", "datetime", "0000-00-00 00:00:00"),
        ("TIME", "'08:30:00'", "duration", "PT8H30M"),
        ("TIME(6)", "'-838:00:00.000001'", "duration", "-P34DT22H0.000001S"),
        ("TIME", "'00:00:00'", "duration", "PT0S"),
        ("BIT(9)", "b'100000001'", "integer", 257),
        ("BIT(1)", "0", "integer", 0),
        ("BIT(8)", "49", "integer", 49),
        ("BIT(64)", str(2**64 - 1), "integer", str(2**64 - 1)),
        ("BLOB", "x'00ff'", "bytes", "AP8="),
        ("VARBINARY(4)", "'ab'", "bytes", "YWI="),
        ("VARCHAR(4) COLLATE utf8mb4_bin", "'ab'", "text", "ab"),
        ("VARCHAR(4) CHARSET gbk", "'中文'", "text", "中文"),
        ("ENUM('a','b')", "'b'", "text", "b"),
        ("SET('a','b')", "'a,b'", "text", "a,b"),
    ],
    "postgresql": [
        ("NUMERIC", WIDE, "decimal", WIDE),
        ("NUMERIC", "'NaN'", "decimal", "NaN"),
        ("FLOAT8", "'NaN'", "float", "NaN"),
        ("FLOAT8", "'-Infinity'", "float", "-Infinity"),
        ("REAL", "0.1", "float", 0.1),
        ("BOOLEAN", "FALSE", "boolean", False),
        ("DATE", "'infinity'", "date", "infinity"),
        ("DATE", "'0044-03-15 BC'", "date", "0044-03-15 BC"),
        ("TIMESTAMP", "'2024-02-29 08:30:00.000001'", "datetime", "2024-02-29T08:30:00.000001"),
        ("TIMESTAMPTZ", "'2024-02-29 08:30+08'", "datetime", "2024-02-29T00:30:00+00:00"),
        ("TIME", "'24:00'", "time", "24:00:00"),
        ("TIMETZ", "'08:30+05:30'", "time", "08:30:00+05:30"),
        ("INTERVAL", "'1 day 2 hours 0.5 seconds'", "duration", "P1DT2H0.5S"),
        ("INTERVAL", "'-90 minutes'", "duration", "-PT1H30M"),
        ("INTERVAL", "'1 year 2 months'", "duration", "P1Y2M"),
        ("INTERVAL", "'-1 month -2 days'", "duration", "-P1M2D"),
        ("BIT(3)", "B'101'", "text", "101"),
        ("BYTEA", r"'\x00ff'", "bytes", "AP8="),
        ("UUID", f"'{UUID}'", "uuid", UUID),
        ("JSONB", f"'[1.10, {WIDE}]'", "json", f"[1.10, {WIDE}]"),
        ("JSON", """'{"a":1,"a":2}'""", "json", '{"a":1,"a":2}'),
        ("INTEGER[]", "'{{1,NULL},{3,4}}'", "json", "[[1, null], [3, 4]]"),
        ("NUMERIC[]", "'{1.10}'", "json", '["1.10"]'),
        ("TEXT[]", """'{"a,b","NULL",中}'""", "json", '["a,b", "NULL", "中"]'),
        ("BYTEA[]", r"ARRAY['\x00ff'::bytea]", "json", '["AP8="]'),
        ("INET", "'10.0.0.0/8'", "text", "10.0.0.0/8"),
        ("INT4RANGE", "'[1,3]'", "text", "[1,4)"),
    ],
    "duckdb": [
        ("DECIMAL(38,18)", WIDE[15:54], "decimal", WIDE[15:54]),
        ("HUGEINT", str(2**127 - 1), "integer", str(2**127 - 1)),
        ("UBIGINT", str(2**64 - 1), "integer", str(2**64 - 1)),
        ("DOUBLE", "'NaN'", "float", "NaN"),
        ("FLOAT", "'-Infinity'", "float", "-Infinity"),
        ("FLOAT", "0.1", "float", 0.1),
        ("BOOLEAN", "FALSE", "boolean", False),
        ("DATE", "'infinity'", "date", "infinity"),
        ("DATE", "'0044-03-15 (BC)'", "date", "0044-03-15 (BC)"),
        (
            "TIMESTAMP_NS",
            "'2024-02-29 08:30:00.000000001'",
            "datetime",
            "2024-02-29T08:30:00.000000001",
        ),
        ("TIMESTAMPTZ", "'2024-02-29 08:30:00+08'", "datetime", "2024-02-29T00:30:00+00:00"),
        ("TIME", "'24:00'", "time", "24:00:00"),
        ("TIMETZ", "'08:30:00+05:30'", "time", "08:30:00+05:30"),
        ("INTERVAL", "'1 day 2 hours 0.5 seconds'", "duration", "P1DT2H0.5S"),
        ("INTERVAL", "'-90 minutes'", "duration", "-PT1H30M"),
        ("INTERVAL", "'0 days'", "duration", "PT0S"),
        ("INTERVAL", "'1 year 2 months 5 seconds'", "duration", "P1Y2MT5S"),
        ("INTERVAL", "'-1 month -2 days'", "duration", "-P1M2D"),
        ("INTERVAL", "'1 month -2 days'", "duration", "P1M-2D"),
        ("BIT", "'101'", "text", "101"),
        ("BLOB", r"'\x00\xff'", "bytes", "AP8="),
        ("UUID", f"'{UUID}'", "uuid", UUID),
        ("ENUM('a','b[]')", "'b[]'", "text", "b[]"),
        ("JSON", f"'[1.10, {WIDE}]'", "json", f"[1.10, {WIDE}]"),
        ("INTEGER[][]", "[[1, NULL], [3]]", "json", "[[1,null],[3]]"),
        ("DECIMAL(38,18)[]", f"[{WIDE[15:54]}]", "json", f"[{WIDE[15:54]}]"),
        ("STRUCT(a TEXT, b DATE)", "('中', '2024-02-29')", "json", '{"a":"中","b":"2024-02-29"}'),
        ("MAP(TEXT, BIGINT)", f"MAP {{'a': {2**63 - 1}}}", "json", f'{{"a":{2**63 - 1}}}'),
    ],
    "sqlite": [
        ("REAL", "9e999", "float", "Infinity"),
        ("BOOLEAN", "1", "boolean", True),
        ("DECIMAL(10,2)", "1.005", "decimal", "1.005"),
        ("DATETIME", "'2024-02-29 08:30:00'", "datetime", "2024-02-29T08:30:00"),
        ("TIME", "'08:30:00'", "time", "08:30:00"),
        ("BLOB", "x'00ff'", "bytes", "AP8="),
        ("JSON", """'{"a":1.10}'""", "json", '{"a":1.10}'),
    ],
}


async def test_each_type_and_its_null(engine, create, opened):
    cases = COMMON + OWN[engine]
    url = create(
        engine,
        *(["SET sql_mode = ''"] if engine == "mysql" else []),
        f"CREATE TABLE t (n INT, {', '.join(f'c{i} {case[0]}' for i, case in enumerate(cases))})",
        f"INSERT INTO t VALUES (1, {', '.join(case[1] for case in cases)})",
        "INSERT INTO t (n) VALUES (2)",
    )
    database = opened(url, timezone="UTC" * (engine == "duckdb"))
    result = await database.query("SELECT * FROM t ORDER BY n")
    filled, empty = json.loads(json.dumps(result.rows, allow_nan=False))
    types = [column["type"] for column in result.columns]
    assert list(zip(types, map(repr, filled), strict=True))[1:] == [
        (kind, repr(value)) for _, _, kind, value in cases
    ]
    assert empty == [2] + [None] * len(cases)
    assert (result.truncated, result.warnings) == (False, ())
    [table] = (await database.catalog()).tables
    assert [column.type for column in table.columns] == types
    assert (await database.query("SELECT * FROM t WHERE n = 0")).columns == result.columns


@pytest.mark.parametrize("text", ["a%b", "%s %(x)s", "x :y", '{"a":1}', "$1 ?", "😀", "a　b；"])
async def test_a_literal_is_no_parameter(office, opened, text):
    assert (await opened(office).query(f"SELECT '{text}', 7 % 4")).rows == [[text, 3]]


async def test_duplicate_names_and_the_order_of_cut_rows_are_kept(office, opened):
    sql = "SELECT s.id, t.id FROM staff s JOIN teams t ON t.id = s.team_id ORDER BY s.id DESC"
    result = await opened(office, max_rows=2).query(sql)
    assert [column["name"] for column in result.columns] == ["id", "id"]
    assert result.rows == [[3, 2], [2, 1]]


@on("mysql")
async def test_sums_and_json_are_exact_text(office, opened):
    result = await opened(office).query("SELECT SUM(id), AVG(id), SUM(bonus) FROM staff")
    assert result.rows == [["6", "2.0000", "30.75"]]
    [[profile]] = (await opened(office).query("SELECT profile FROM staff WHERE id = 2")).rows
    assert profile == '{"city": "Lima", "tags": []}'


@on("mysql")
async def test_group_concat_is_not_cut_at_the_servers_default(office, opened):
    result = await opened(office).query("SELECT GROUP_CONCAT(REPEAT('x', 1000)) FROM staff")
    assert (len(result.rows[0][0]), result.truncated) == (3002, False)


@on("mysql")
async def test_a_value_that_the_server_drops_is_reported(office, opened):
    result = await opened(office).query("SELECT REPEAT('x', 100000000)")
    assert (result.rows, result.truncated) == ([[None]], True)
    assert "max_allowed_packet" in result.warnings[0]


@on("postgresql")
async def test_the_servers_output_settings_change_nothing(engine, create, opened):
    url = create(engine)
    settings = "DateStyle=German IntervalStyle=sql_standard bytea_output=escape"
    settings += " extra_float_digits=-5"
    options = "+".join(f"-c{each}" for each in settings.split())
    sql = r"SELECT DATE '2024-02-29', INTERVAL '1 day', '\x00'::bytea, 0.1::float8 + 0.2"
    result = await opened(f"{url}?options={options}").query(sql)
    assert result.rows == [["2024-02-29", "P1D", "AA==", 0.1 + 0.2]]


@on("sqlite")
async def test_values_that_do_not_fit_the_declared_type_stay_as_stored(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE t (price DECIMAL(10,2), day DATE, flag BOOLEAN, note TEXT)",
        "INSERT INTO t VALUES (1.5, '2024-02-29', 1, 'ok')",
        "INSERT INTO t VALUES ('n/a', 'soon', 2, CAST(x'ff' AS TEXT))",
    )
    result = await opened(url).query("SELECT * FROM t")
    assert result.rows == [[1.5, "2024-02-29", 1, "ok"], ["n/a", "soon", 2, "\ufffd"]]
    assert [column["type"] for column in result.columns] == ["unknown", "text", "integer", "text"]
    assert "not valid UTF-8" in result.warnings[0]


@on("sqlite")
async def test_a_misspelt_name_in_double_quotes_can_be_caught(office, opened):
    database, sql = opened(office), 'SELECT "nmae" FROM staff WHERE id = 1'
    assert (await database.query(sql)).rows == [["nmae"]]
    with pytest.raises(QueryFailedError, match=r"no such column: nmae.*single quotes"):
        await database.query(sql, strict_quotes=True)
    assert (await database.query(sql.replace("nmae", "name"), strict_quotes=True)).rows == [["Ann"]]


@on("mysql")
async def test_bits_are_numbers_however_the_server_sends_them(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE t (deleted BIT(1), flags BIT(16))",
        "INSERT INTO t VALUES (1, 12594), (0, 1)",
    )
    database = opened(url)
    for sql in (
        "SELECT deleted, flags FROM t",
        "SELECT MAX(deleted), MAX(flags) FROM t",
        "SELECT COALESCE(deleted), IFNULL(flags, flags) FROM t",
        "SELECT * FROM t UNION ALL SELECT * FROM t",
    ):
        assert (await database.query(sql)).rows[0] == [1, 12594], sql


@on("postgresql")
async def test_a_value_that_could_be_cut_keeps_its_own_text(office, opened):
    sql = r"""SELECT 'a'::char(2000), '10.0.0.1'::inet, ROW(NULL), NULL::inet, ARRAY[]::int[],
        '[2:3]={t,f}'::bool[], ARRAY[box '(1,1),(0,0)', box '(2,2),(0,0)'], ARRAY['"\', '', '}']"""
    assert (await opened(office).query(sql)).rows == [
        [
            *("a".ljust(2000), "10.0.0.1", "()", None, "[]", "[true, false]"),
            *('["(1,1),(0,0)", "(2,2),(0,0)"]', json.dumps(['"\\', "", "}"])),
        ]
    ]
