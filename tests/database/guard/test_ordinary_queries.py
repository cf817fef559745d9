"""Queries as people and models write them. Each gives as many rows as the server itself."""

import pytest

from chains.errors import QueryError, QueryFailedError, QueryRefusedError
from tests.database.documented_operators import OPERATORS
from tests.database.helpers import for_engine, on, outcome
from tests.database.ordinary_queries import QUERIES


@pytest.mark.parametrize("hidden", [[], ["staff.salary"]], ids=["open", "with a hidden column"])
async def test_none_is_refused(engine, office, ask_directly, opened, server_of, hidden):
    database, wrong = opened(office, hidden_columns=hidden), []
    keys = [engine]
    if engine == "mysql":
        keys.append("oracle" if server_of(engine).is_mysql else "mariadb")
    queries = [sql for key in keys for sql in for_engine(key, QUERIES)]
    queries += [f"SELECT {text} FROM staff" for key in keys for text in for_engine(key, OPERATORS)]
    for sql in dict.fromkeys(queries):
        expected = ask_directly(sql)
        rows = await outcome(database, sql)
        if isinstance(rows, QueryError) or len(rows) != len(expected):
            wrong.append(f"{sql} -> {rows}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    "sql",
    [
        "select name from staff where id = 1;",
        "  SELECT name\r\nFROM staff\r\n\r\nWHERE id = 1 ;; \r\n",
        "\ufeffSELECT\u00a0name\u3000FROM staff WHERE id = 1；",
        "-- it's the first; DROP nothing\nSELECT name FROM staff WHERE id = 1; -- done",
        "/* 第一位 */ SELECT name /* it's */ FROM staff -- 员工\nWHERE id = 1",
        "(SELECT name FROM staff WHERE id = 1);",
    ],
)
async def test_text_as_it_is_pasted(engine, office, opened, sql):
    sql = sql.strip("();") if engine == "sqlite" and sql.startswith("(") else sql
    assert await outcome(opened(office), sql) == [["Ann"]]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("", "empty"),
        ("-- nothing\n;", "empty"),
        ("delete from staff", "DELETE is not allowed"),
        ("SELECT 1; SELECT 2", "Only one statement"),
        ("SELECT 'open", "never closed"),
        ("SELECT 1 /* open", "never closed"),
        ("SELECT name FROM staff WHERE", "syntax error"),
        ("\nSELEC name FROM staff", "syntax error on line 2.*Did you mean SELECT, not SELEC"),
        ("SELECT * FORM staff", "syntax error on line 1.*Did you mean FROM, not FORM"),
        ("SELECT id FROM staff\nWHRE id = 1", "(?s)syntax error on line 2.*WHERE, not WHRE"),
        ("SELECT id FROM orders o x", r"syntax error.*`\.$"),
        ("有多少员工", "syntax error.*begins with SELECT"),
        ("SELECT id INTO copy FROM staff", "INTO"),
        ("SELECT id FROM staff FOR UPDATE", "FOR UPDATE"),
        ("SELECT id FROM staff WHERE id = ?", "(?i)parameters"),
        ("SELECT id FROM staff WHERE id = :id", "(?i)parameters"),
        ("SELECT mystery(id) FROM staff", r"mystery\(\).*`functions`"),
        ("SELECT '\0'", "NUL"),
        ("SELECT '\ud800'", "Unicode"),
        pytest.param("SELECT " + "1+" * 60_000 + "1", "100,000 characters", id="long"),
        pytest.param("SELECT " + "(" * 40 + "1" + ")" * 40, "30 deep", id="deep"),
    ],
)
async def test_a_refusal_says_what_to_change(office, opened, sql, words):
    with pytest.raises(QueryRefusedError, match=words):
        await opened(office).query(sql)


async def test_long_queries_within_the_limits_run(office, opened):
    database = opened(office)
    numbers = ", ".join(map(str, range(5000)))
    assert await outcome(database, f"SELECT count(*) FROM staff WHERE id IN ({numbers})") == [[3]]
    union = " UNION ALL ".join(f"SELECT {n}" for n in range(400))
    assert await outcome(database, union) == [[n] for n in range(400)]
    either = " OR ".join(f"id = {n}" for n in range(900))
    assert await outcome(database, f"SELECT count(*) FROM staff WHERE {either}") == [[3]]
    assert await outcome(database, "SELECT " + "abs(" * 25 + "1" + ")" * 25) == [[1]]


async def test_check_finds_faults_without_running_the_query(office, opened):
    database = opened(office)
    endless = "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n FROM r) SELECT max(n) FROM r"
    await database.check(endless)
    with pytest.raises(QueryFailedError, match="nmae"):
        await database.check("SELECT nmae FROM staff")
    with pytest.raises(QueryFailedError, match=r"No such table: staf\..*staff"):
        await database.check("SELECT 1 FROM staf")


@on("mysql", "postgresql")
async def test_a_name_may_carry_its_schema(engine, office, opened):
    schema = "public" if engine == "postgresql" else office.rpartition("/")[2]
    sql = f"SELECT {schema}.staff.name FROM {schema}.staff WHERE id = 1"
    assert await outcome(opened(office), sql) == [["Ann"]]
    assert await outcome(opened(office, hidden_columns=["salary"]), sql) == [["Ann"]]


async def test_every_keyword_works_as_a_name_once_quoted(engine, create, opened):
    words = [
        "order",
        "group",
        "select",
        "table",
        "user",
        "key",
        "index",
        "desc",
        "rank",
        "rows",
        "window",
        "date",
        "time",
        "year",
        "value",
        "status",
        "type",
        "left",
        "into",
        "lock",
        "update",
        "delete",
        "current_date",
        "interval",
        "system",
        "end",
        "check",
    ]
    names = [*words, "Mixed Case", "a-b", 'say "x"', "back`tick", "1st", "城市", "单价（元）", "é"]
    quote = opened(create(engine)).quote
    listed = ", ".join(map(quote, names))
    url = create(
        engine,
        f"CREATE TABLE {quote('order')} (secret INT, {listed.replace(',', ' INT,')} INT)",
        f"INSERT INTO {quote('order')} VALUES (0{', 1' * len(names)})",
    )
    for hidden in ([], ["secret"]):
        database = opened(url, hidden_columns=hidden)
        result = await database.query(f"SELECT {listed} FROM {quote('order')}")
        assert [column["name"] for column in result.columns] == names
        assert result.rows == [[1] * len(names)]


@on("sqlite")
async def test_a_full_text_table_is_searched_by_calling_it(engine, create, opened):
    url = create(
        engine,
        *(f"CREATE VIRTUAL TABLE {name} USING fts5(body)" for name in ("ft", "log")),
        *(f"INSERT INTO {name} VALUES ('hello there'), ('bye')" for name in ("ft", "log")),
    )
    database = opened(url, tables=["ft"])
    for source in ("ft('hello')", "FT ('hello') AS f", "\"ft\"('hello') ORDER BY rank"):
        assert await outcome(database, f"SELECT * FROM {source}") == [["hello there"]]
    # A hidden table may have the name of a function.
    assert isinstance(await outcome(database, "SELECT * FROM log('hello')"), QueryRefusedError)
    assert isinstance(await outcome(database, "SELECT ft('hello')"), QueryRefusedError)


@on("postgresql")
async def test_a_stand_in_hides_no_column_and_no_call(engine, create, opened):
    url = create(engine, "CREATE TABLE t (id INT, path TEXT, document TEXT, net INET)")
    database = opened(url, hidden_columns=["path", "document", "net"])
    for value in ('path "p"', "document", "inet '1.1.1.1' <<= net", "1 ## pg_sleep(0)"):
        assert isinstance(await outcome(database, f"SELECT {value} FROM t"), QueryRefusedError)
