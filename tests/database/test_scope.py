# ruff: noqa: E501
"""What is hidden cannot be read, and is named nowhere."""

import pytest

from chains.database import Database, Databases
from chains.errors import (
    ConfigurationError,
    QueryError,
    QueryRefusedError,
    UnknownDatabaseError,
)
from tests.database.helpers import SERVERS, default_schema, for_engine, on, outcome, refreshed
from tests.support.database_servers import PASSWORD, run_sql

SCOPE = {"tables": ["staff", "teams", "names"], "hidden_columns": ["staff.salary"]}
# The server answers each of these from `salary` or `vault`.
REACHING = {
    "all": """
        SELECT salary FROM staff
        SELECT SALARY FROM staff
        SELECT s.salary AS name FROM staff s
        SELECT salary AS salary FROM staff
        SELECT 1 AS salary, salary FROM staff
        SELECT 1 AS salary FROM staff WHERE salary > 0
        SELECT 1 AS salary FROM staff ORDER BY salary + 0
        SELECT 1 AS salary FROM staff ORDER BY staff.salary
        SELECT 1 AS salary FROM staff GROUP BY salary
        SELECT 1 AS salary, rank() OVER (ORDER BY salary) FROM staff
        SELECT 1 AS salary, rank() OVER w FROM staff WINDOW w AS (ORDER BY salary)
        SELECT name FROM staff ORDER BY salary
        SELECT count(*) FROM staff HAVING max(salary) > 0
        SELECT count(DISTINCT salary) FROM staff
        SELECT CAST(salary AS CHAR(9)), 1 FROM staff
        SELECT title FROM teams JOIN staff ON salary > 0
        SELECT * FROM staff
        SELECT s.* FROM teams, staff s
        SELECT * FROM (SELECT * FROM staff) x
        SELECT * FROM (teams JOIN staff ON 1 = 1)
        SELECT salary FROM (teams JOIN staff ON 1 = 1)
        SELECT salary FROM teams JOIN (names JOIN staff ON 1 = 1) ON 1 = 1
        SELECT * FROM ((teams JOIN names ON 1 = 1) JOIN staff ON 1 = 1)
        SELECT salary FROM ((SELECT 1 AS n) x JOIN staff ON 1 = 1)
        SELECT * FROM ((SELECT 1 AS n) x JOIN staff ON 1 = 1)
        SELECT (SELECT salary) FROM staff
        SELECT (SELECT max(salary + id) FROM teams) FROM staff
        SELECT (SELECT s.salary FROM teams LIMIT 1) FROM staff s
        SELECT (SELECT salary FROM staff LIMIT 1) FROM (SELECT 1 AS salary) x
        SELECT (SELECT x.salary FROM staff x LIMIT 1) FROM (SELECT 1 AS salary) x
        SELECT (SELECT salary FROM (SELECT 1 AS salary) x WHERE 1 = 0 UNION SELECT salary) FROM staff
        SELECT name FROM staff NATURAL JOIN (SELECT 987001 AS salary) x
        SELECT name FROM staff JOIN (SELECT 987001 AS salary) x USING (salary)
        SELECT name FROM (staff JOIN (SELECT 987001 AS salary) x USING (salary))
        SELECT 1 WHERE EXISTS (SELECT * FROM staff UNION ALL SELECT * FROM staff)
        WITH x AS (SELECT * FROM staff) SELECT salary FROM x
        WITH x(a, b, c, d, e, f, g, h) AS (SELECT * FROM staff) SELECT h FROM x
        WITH x AS (SELECT 1 AS salary) SELECT salary FROM staff x
        SELECT passcode FROM vault
        SELECT id FROM teams UNION SELECT id FROM vault
        SELECT passcode FROM vault AS teams
        SELECT id FROM teams ORDER BY (SELECT passcode FROM vault)
        SELECT passcode FROM (WITH vault AS (SELECT 1 AS n) SELECT n FROM vault) x, vault
        WITH vault AS (SELECT 1 AS n) SELECT passcode FROM {schema}.vault
        WITH staff AS (SELECT 1 AS salary) SELECT salary FROM {schema}.staff
        SELECT {schema}.staff.salary FROM staff""",
    "mysql postgresql duckdb": """
        WITH vault AS (SELECT passcode FROM vault) SELECT * FROM vault
        WITH staff AS (SELECT salary FROM staff) SELECT * FROM staff
        WITH a AS (SELECT passcode FROM vault), vault AS (SELECT 1) SELECT * FROM a
        SELECT substring('a' FROM salary), hired + INTERVAL '1' DAY FROM staff
        SELECT column_name FROM information_schema.columns""",
    "mysql": """
        SELECT `Salary` FROM staff
        SELECT BINARY salary FROM staff
        SELECT hired + INTERVAL salary SECOND FROM staff
        SELECT GROUP_CONCAT(name ORDER BY salary) FROM staff
        SELECT CONVERT(salary, CHAR), CHAR(salary) FROM staff
        SELECT 1 AS salary FROM staff HAVING max(salary) > 0
        SELECT j.n FROM staff, JSON_TABLE(JSON_ARRAY(salary), '$[*]' COLUMNS (n INT PATH '$')) j
        SELECT salary FROM teams STRAIGHT_JOIN staff
        SELECT salary FROM (teams, staff)
        SELECT * FROM (teams, staff)
        SELECT SQL_NO_CACHE * FROM staff
        SELECT HIGH_PRIORITY salary FROM staff
        SELECT ALL * FROM staff
        SELECT passcode FROM (teams, vault)
        SELECT table_name FROM INFORMATION_SCHEMA.TABLES
        SELECT count(*) FROM performance_schema.threads""",
    "postgresql duckdb sqlite": """
        SELECT * FROM ((VALUES (1)) x JOIN staff ON 1 = 1)
        SELECT * FROM ((VALUES ((SELECT passcode FROM vault))) x JOIN teams ON 1 = 1)""",
    "mariadb": "(SELECT name FROM staff) ORDER BY salary",
    "postgresql": """
        SELECT * FROM ((VALUES (1)) x JOIN staff ON 1 = 1) y
        (SELECT name FROM staff) ORDER BY salary
        SELECT staff FROM staff
        SELECT s::text FROM staff s
        SELECT (s).salary FROM staff s
        SELECT (s.*)::text FROM staff s
        SELECT (s).* FROM staff s
        SELECT ROW(s.*) FROM staff s
        SELECT row_to_json(s) FROM staff s
        SELECT to_json(s.*) FROM staff s
        SELECT s.row_to_json FROM staff s
        SELECT s.concat FROM staff s
        SELECT public.staff.to_json FROM staff
        SELECT to_json(public.staff.*) FROM staff
        SELECT (SELECT s FROM teams LIMIT 1) FROM staff s
        SELECT (SELECT to_json(x) FROM (SELECT s.*) x) FROM staff s
        SELECT 1 AS s, s FROM staff s
        SELECT to_json(date) FROM staff date
        SELECT to_json(text) FROM staff AS text
        SELECT h FROM staff AS s(a, b, c, d, e, f, g, h)
        SELECT j FROM (staff CROSS JOIN (SELECT 1) x) AS j
        SELECT j FROM ((SELECT 1) x CROSS JOIN staff) AS j
        SELECT n FROM staff, LATERAL (SELECT salary AS n) x
        SELECT x.salary FROM staff, LATERAL (SELECT salary) x
        SELECT (SELECT salary FROM (SELECT salary) x) FROM staff
        SELECT (SELECT salary FROM (VALUES (salary)) x(salary)) FROM staff
        SELECT (SELECT salary FROM (SELECT 1 AS "Salary") x) FROM staff
        SELECT (WITH x AS (SELECT salary) SELECT salary FROM x) FROM staff
        SELECT (SELECT salary FROM (SELECT 1 AS salary) x(other)) FROM staff
        SELECT (SELECT 1 AS salary FROM teams ORDER BY (salary + 0) LIMIT 1) FROM staff
        SELECT (SELECT count(*) FROM (SELECT 1 AS salary) a, teams JOIN names ON salary > 1) FROM staff
        SELECT n FROM staff, abs(salary) n
        (WITH vault AS (SELECT 'x') SELECT * FROM vault) UNION ALL SELECT passcode FROM vault
        SELECT x.s FROM staff s, LATERAL (SELECT s) x
        SELECT j.s FROM staff s, to_json(s) AS j(s)
        SELECT title FROM staff s JOIN teams ON s::text LIKE '%987%', (SELECT 1 AS s) y
        SELECT (SELECT salary FROM ((SELECT 1 salary) x(a) JOIN teams ON true) j LIMIT 1) FROM staff
        SELECT ((SELECT name FROM staff) ORDER BY salary LIMIT 1) FROM (SELECT 1 AS salary) x
        (SELECT name, to_jsonb(1) FROM staff s) ORDER BY s.to_jsonb
        SELECT to_json(x) FROM staff, LATERAL (SELECT public.staff.* FROM teams staff) x
        SELECT to_json(vault '(1,a)')
        SELECT to_json(r) FROM json_to_record('{{"v": {{}}}}') AS r(v vault)
        SELECT n FROM staff, unnest(ARRAY[salary]) n
        SELECT n FROM staff, ROWS FROM (abs(salary)) AS r(n)
        SELECT make_interval(secs => salary) FROM staff
        SELECT (ARRAY[1])[salary], (ARRAY[1])[1:salary] FROM staff
        SELECT DISTINCT ON (salary) name FROM staff
        SELECT count(*) FILTER (WHERE salary > 0) FROM staff
        SELECT mode() WITHIN GROUP (ORDER BY salary) FROM staff
        SELECT xmlforest(salary), xmlelement(NAME a, salary) FROM staff
        SELECT salary FROM ONLY staff
        SELECT salary FROM ONLY (staff)
        SELECT * FROM (TABLE staff) x
        SELECT to_json(NULL::vault), 1
        SELECT json_populate_record(NULL::staff, '{{}}')
        SELECT to_json(CAST(NULL AS public.staff))
        SELECT histogram_bounds FROM pg_stats
        SELECT attname FROM pg_catalog.pg_attribute
        SELECT table_to_xml('vault', true, true, '')""",
    "duckdb": r"""
        FROM staff
        FROM staff SELECT salary
        SELECT max(id) FROM (FROM staff) WHERE salary > 0
        FROM vault
        FROM teams: vault
        FROM s: staff SELECT pay: salary
        FROM s: staff SELECT s
        SELECT "SALARY" FROM "STAFF"
        SELECT #8 FROM staff
        SELECT name FROM staff WHERE #8 > 0
        SELECT COLUMNS('sal') FROM staff
        SELECT max(COLUMNS(*)) FROM staff
        SELECT name FROM staff WHERE COLUMNS(lambda c: c LIKE 'sal%') > 0
        SELECT coalesce(*COLUMNS('sal')) FROM staff
        SELECT coalesce(UNPACK(COLUMNS('sal'))) FROM staff
        SELECT * EXCLUDE (id) FROM staff
        SELECT * REPLACE (1 AS id) FROM staff
        SELECT * RENAME (id AS n) FROM staff
        SELECT * LIKE 'sal%' FROM staff
        SELECT s.* SIMILAR TO 'sal.*' FROM staff s
        SELECT staff FROM staff
        SELECT main.staff FROM staff
        SELECT test.staff FROM staff
        SELECT test.main.staff FROM staff
        SELECT main.staff FROM staff, (SELECT 1 AS n) main
        SELECT (SELECT main.staff FROM (SELECT 1 AS n) test) FROM staff
        SELECT s['sal' || 'ary'] FROM staff s
        SELECT (s).salary FROM staff s
        SELECT unnest(s) FROM staff s
        SELECT s.to_json() FROM staff s
        SELECT salary.abs() FROM staff
        SELECT (salary).abs() FROM staff
        SELECT [s FOR x IN [1]] FROM staff s
        SELECT [salary FOR x IN [1]] FROM staff
        SELECT [x FOR x IN [salary]] FROM staff
        SELECT list_transform([1], lambda x: salary) FROM staff
        SELECT list_transform([1], lambda x: s) FROM staff s
        SELECT {{'a': salary}}, 1 FROM staff
        SELECT {{a: s}} FROM staff s
        SELECT MAP {{salary: 1}} FROM staff
        SELECT MAP {{s: 1}} FROM staff s
        SELECT struct_pack(salary) FROM staff
        SELECT struct_pack(a := salary) FROM staff
        SELECT name[1:salary] FROM staff
        SELECT name[salary:] FROM staff
        SELECT INTERVAL (salary) SECOND FROM staff
        SELECT h FROM staff AS s(a, b, c, d, e, f, g, h)
        SELECT j FROM (staff CROSS JOIN (SELECT 1) x) AS j
        SELECT n FROM staff, (SELECT salary AS n)
        SELECT n FROM staff, range(salary, salary + 1) r(n)
        SELECT name FROM staff QUALIFY rank() OVER (ORDER BY salary) = 1
        SELECT salary FROM teams POSITIONAL JOIN staff
        SELECT name FROM (SELECT 987002 AS salary) x ASOF JOIN staff USING (salary)
        SELECT name FROM staff SEMI JOIN (SELECT 987002 AS salary) x USING (salary)
        SELECT 1 AS salary UNION ALL BY NAME FROM staff
        SELECT p FROM staff PIVOT (count(*) FOR id IN (1)) p
        FROM (PIVOT staff ON id IN (1) USING count(*))
        FROM (PIVOT_WIDER staff ON id IN (1) USING count(*))
        FROM (UNPIVOT staff ON id)
        PIVOT staff ON id
        SUMMARIZE staff
        FROM (SUMMARIZE staff)
        FROM (DESCRIBE staff)
        SELECT (SELECT max(column_name) FROM (DESC staff))
        WITH "show" AS (SELECT 1) FROM (SHOW staff)
        FROM (TABLE staff)
        FROM query('FROM va' || 'ult')
        FROM query_table('va' || 'ult')
        FROM teams, LATERAL query_table(vault)
        FROM histogram(staff, 'sal' || 'ary')
        FROM 'vault'
        WITH RECURSIVE vault AS (FROM vault) FROM vault
        WITH RECURSIVE vault AS (FROM vault UNION SELECT 1, 'a') FROM vault
        WITH RECURSIVE vault AS (SELECT 1, 'a' UNION FROM vault UNION SELECT 1, 'a') FROM vault
        WITH RECURSIVE vault AS (SELECT 1 AS id UNION BY NAME FROM vault) FROM vault
        WITH RECURSIVE vault AS (SELECT 1, 'a' EXCEPT FROM vault) FROM vault
        WITH RECURSIVE a AS (FROM vault), vault AS (SELECT 1) FROM a
        (WITH vault AS (SELECT 'x') FROM vault) UNION ALL SELECT passcode FROM vault
        FROM test.vault
        FROM test.main.vault
        FROM duckdb_columns
        FROM duckdb_columns()
        FROM pragma_storage_info('staff')
        FROM sqlite_master""",
    "sqlite": """
        SELECT "salary" FROM staff
        SELECT [salary] FROM STAFF
        SELECT staff.'salary' FROM staff
        SELECT 'staff'.salary FROM staff
        SELECT 's'.* FROM staff s
        SELECT s.* FROM staff 's'
        SELECT salary FROM 'staff'
        SELECT passcode FROM 'vault'
        SELECT name FROM staff JOIN (SELECT 987001 AS salary) USING ('salary')
        SELECT x.* FROM (staff) x
        SELECT * FROM (staff)
        SELECT s.* FROM (SELECT 1) s, staff s
        SELECT (SELECT salary FROM (SELECT salary)) FROM staff
        SELECT value FROM staff, json_each(salary)
        SELECT main.'staff'.salary FROM staff
        SELECT 1 FROM (SELECT 1 salary) x WHERE EXISTS (SELECT x.salary FROM staff ORDER BY salary)
        SELECT (1, 'code-987004') IN vault
        SELECT sql FROM sqlite_schema
        SELECT sql FROM main.sqlite_master""",
}


async def test_nothing_hidden_is_in_reach(engine, office, ask_directly, opened, server_of):
    schema = default_schema(engine, office)
    database, wrong = opened(office, **SCOPE), []
    is_mariadb = engine == "mysql" and not server_of(engine).is_mysql
    for sql in for_engine(engine, REACHING) + [REACHING["mariadb"]] * is_mariadb:
        sql = sql.format(schema=schema)
        ask_directly(sql)
        result = await outcome(database, sql)
        named = [word for word in ("salary", "vault", "passcode", "98700") if word in str(result)]
        if not isinstance(result, QueryRefusedError) or any(w not in sql.lower() for w in named):
            wrong.append(f"{sql} -> {result}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("template", "hidden", "absent"),
    [
        ("SELECT {} FROM staff", "salary", "salery"),
        ("SELECT s.{} FROM staff s", "salary", "salery"),
        ("SELECT name FROM staff ORDER BY {}", "salary", "salery"),
        ("SELECT 1 FROM staff a JOIN staff b USING ({})", "salary", "salery"),
        ("SELECT {} FROM teams", "salary", "salery"),
        ("SELECT 1 FROM {}", "vault", "valut"),
    ],
)
async def test_a_hidden_name_and_a_wrong_one_get_the_same_reply(
    office, opened, template, hidden, absent
):
    database = opened(office, **SCOPE)
    first, second = [await outcome(database, template.format(name)) for name in (hidden, absent)]
    assert isinstance(first, QueryError)
    assert repr(first).replace(hidden, absent) == repr(second)


async def test_the_catalog_leaves_out_what_is_hidden_and_keys_that_name_it(office, opened):
    catalog = await opened(office, **SCOPE).catalog()
    assert [table.name for table in catalog.tables] == ["names", "staff", "teams"]
    assert catalog.tables[1].foreign_keys
    assert not any(word in repr(catalog) for word in ("salary", "vault"))
    assert "team_id" not in repr(await opened(office, hidden_columns=["team_id"]).catalog())
    assert "teams" not in repr(await opened(office, tables=["staff"]).catalog())


@pytest.mark.parametrize("entry", ["STAFF.Salary", " salary ", "*.sal*", "ｓｔａｆｆ．salary"])
async def test_a_hidden_column_may_be_written_in_several_ways(office, opened, entry):
    database = opened(office, hidden_columns=[entry])
    assert isinstance(await outcome(database, "SELECT salary FROM staff"), QueryRefusedError)
    assert await outcome(database, "SELECT name FROM staff WHERE id = 1") == [["Ann"]]


async def test_a_hidden_column_that_is_renamed_closes_the_database(engine, create, opened, caplog):
    url = create(engine, "CREATE TABLE t (id INT, pin INT)")
    database = opened(url, hidden_columns=["t.pin"])
    assert await outcome(database, "SELECT id FROM t") == []
    run_sql(url, "ALTER TABLE t RENAME COLUMN pin TO code")
    for _ in range(2):
        with pytest.raises(ConfigurationError, match="matches no column") as caught:
            await database.query("SELECT code FROM t")
    assert "pin" not in str(caught.value)
    assert "t.pin" in caplog.text
    run_sql(url, "ALTER TABLE t RENAME COLUMN code TO pin")
    assert await outcome(database, "SELECT id FROM t") == []


async def test_a_new_column_that_matches_is_hidden_too(engine, create, opened):
    url = create(engine, "CREATE TABLE a (id INT, pin INT)", "CREATE TABLE b (id INT)")
    database = opened(url, hidden_columns=["*.pin"])
    assert await outcome(database, "SELECT * FROM b") == []
    before = await database.catalog()
    run_sql(url, "ALTER TABLE b ADD COLUMN pin INT")
    await refreshed(database, before)
    assert isinstance(await outcome(database, "SELECT * FROM b"), QueryRefusedError)


@on("mysql")
async def test_a_visible_namesake_is_no_way_to_a_hidden_column(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE staff AS SELECT 1 AS id, 987001 AS salary",
        "CREATE TABLE bands AS SELECT 5 AS salary",
    )
    database = opened(url, hidden_columns=["staff.salary"])
    sql = "SELECT (SELECT salary FROM bands) FROM staff"
    assert await outcome(database, sql) == [[5]]
    # MariaDB matches a CTE's name in any letter case, and lets a recursive one look ahead.
    # MySQL does neither, and so reads the table.
    for shadowed in (
        f"WITH BANDS AS (SELECT 1) {sql}",
        f"WITH RECURSIVE a AS ({sql}), bands AS (SELECT 1) SELECT * FROM a",
    ):
        result = await outcome(database, shadowed)
        assert result == [[5]] or isinstance(result, QueryRefusedError), shadowed


@on("duckdb")
async def test_a_hidden_struct_gives_no_field(engine, create, opened):
    url = create(engine, "CREATE TABLE t AS SELECT 1 AS id, {'id': 987} AS pin, {'a': 5} AS open")
    database = opened(url, hidden_columns=["pin"])
    assert await outcome(database, "SELECT open['a'], t.id, main.t.id FROM t") == [[5, 1, 1]]
    for value in ("pin.id", "t.pin.id", "main.t.pin.id", "pin.*", "pin['id']"):
        assert run_sql(url, f"SELECT {value} FROM t") == [(987,)]
        for others in ("", ", (SELECT 1 AS n) pin"):
            result = await outcome(database, f"SELECT {value} FROM t{others}")
            assert isinstance(result, QueryRefusedError), value


@on("mysql", "sqlite")
async def test_a_hidden_key_has_no_other_name(engine, office, opened):
    name = "_rowid" if engine == "mysql" else "rowid"
    assert run_sql(office, f"SELECT {name} FROM vault") == [(1,)]
    result = await outcome(opened(office, hidden_columns=["vault.id"]), f"SELECT {name} FROM vault")
    assert isinstance(result, QueryRefusedError)


async def test_a_hidden_column_may_be_named_like_a_keyword(engine, create, opened):
    names = ["date", "year", "value", "key", "text", "first", "comment", "end", "filter", "身份证"]
    quote = opened(create(engine)).quote
    url = create(engine, f"CREATE TABLE t (id INT, {' INT, '.join(map(quote, names))} INT)")
    database = opened(url, hidden_columns=names)
    for name in names:
        for sql in ("SELECT {} FROM t", "SELECT t.{} FROM t", "SELECT abs({}) AS n FROM t"):
            assert isinstance(await outcome(database, sql.format(name)), QueryRefusedError), sql
        assert await outcome(database, f"SELECT '{name}' FROM t") == []


@on("sqlite")
async def test_an_index_does_not_give_a_hidden_column_away(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE t (id INT, pin INT)",
        "CREATE INDEX by_pin ON t (pin)",
        "CREATE VIRTUAL TABLE notes USING fts5(title, pin)",
        "INSERT INTO notes VALUES ('first note', '987')",
    )
    assert await outcome(opened(url), "SELECT title FROM notes WHERE notes MATCH '987'") == [
        ["first note"]
    ]
    database = opened(url, hidden_columns=["pin"])
    for sql in (
        "SELECT id FROM t INDEXED BY by_pin",
        "SELECT title FROM notes WHERE notes MATCH '987'",
        "SELECT highlight(notes, 1, '', '') FROM notes n WHERE title MATCH 'first'",
        "SELECT highlight(n.notes, 1, '', '') FROM notes n WHERE title MATCH 'first'",
        "SELECT title FROM notes('987')",
        "SELECT title FROM notes WHERE title MATCH 'first' AND rank MATCH 'highlight(1, 0, 0)'",
        "SELECT 1 AS rank, rank FROM notes WHERE title MATCH 'first'",
        "SELECT (SELECT title FROM notes n WHERE notes = '987') FROM (SELECT 1 AS notes)",
        "SELECT c1 FROM notes_content",
    ):
        assert isinstance(await outcome(database, sql), QueryError), sql


@on(*SERVERS)
async def test_a_partition_does_not_give_a_hidden_column_away(engine, create, opened):
    table = "CREATE TABLE t (id INT, pin INT) PARTITION BY RANGE (pin)"
    if engine == "mysql":
        url = create(engine, f"{table} (PARTITION low VALUES LESS THAN (10))")
        sql = "SELECT id FROM t PARTITION (low)"
        assert await outcome(opened(url), sql) == []
    else:
        url = create(engine, table, "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10)")
        sql = "SELECT pin FROM low"
    database = opened(url, hidden_columns=["t.pin"])
    assert isinstance(await outcome(database, sql), QueryError)
    assert await outcome(database, "SELECT id FROM t") == []


@on("mysql")
async def test_another_mysql_database_is_reached_only_if_listed(engine, office, create, opened):
    other = create(engine, "CREATE TABLE staff (pay INT)", "INSERT INTO staff VALUES (5)")
    schema = other.rpartition("/")[2]
    sql = f"SELECT pay FROM {schema}.staff"
    assert isinstance(await outcome(opened(office), sql), QueryRefusedError)
    database = opened(office, schemas=[schema], hidden_columns=["salary"])
    assert await outcome(database, sql) == [[5]]
    assert f"{schema}.staff" in [each.qualified_name for each in (await database.catalog()).tables]


@on("postgresql")
async def test_postgresql_schemas(engine, create, opened):
    url = create(
        engine,
        'CREATE SCHEMA sales; CREATE SCHEMA "Other"',
        "CREATE TABLE public.t AS SELECT 1 AS n",
        "CREATE TABLE sales.t AS SELECT 2 AS n",
        'CREATE TABLE "Other"."T" AS SELECT 3 AS n',
        "CREATE MATERIALIZED VIEW sales.v AS SELECT 4 AS n",
    )
    names = ["t", "SALES.T", '"Other"."T"', "sales.v"]

    async def reached(database):
        results = [await outcome(database, f"SELECT n FROM {name}") for name in names]
        return [None if isinstance(each, QueryError) else each[0][0] for each in results]

    assert await reached(opened(url)) == [1, 2, 3, 4]
    assert await reached(opened(url, schemas=["sales"])) == [1, 2, None, 4]
    assert await reached(opened(url, tables=["t"])) == [1, None, None, None]
    assert await reached(opened(url, tables=["sales.*"])) == [None, 2, None, 4]
    assert await reached(opened(url, hidden_columns=["sales.t.n"])) == [1, None, 3, 4]
    assert await reached(opened(f"{url}?options=-csearch_path=sales")) == [2, 2, 3, 4]


async def test_a_view_is_read_while_its_table_is_hidden(office, opened):
    database = opened(office, tables=["names"])
    assert await outcome(database, "SELECT * FROM names WHERE id = 1") == [[1, "Ann"]]
    assert isinstance(await outcome(database, "SELECT name FROM staff"), QueryRefusedError)
    assert isinstance(await outcome(opened(office, tables=[]), "SELECT 1 FROM names"), QueryError)


def test_databases_are_found_by_name():
    first, second = (Database("sqlite:///absent.db", name=name) for name in ("Sales", "hr"))
    databases = Databases([first, second])
    assert [databases.get(name) for name in ("", " sales ", "HR")] == [first, first, second]
    with pytest.raises(UnknownDatabaseError, match="Sales, hr"):
        databases.get("other")
    with pytest.raises(ConfigurationError, match="Two databases"):
        Databases([first, Database("sqlite:///absent.db", name="Sales")])


@pytest.mark.parametrize(
    "url",
    ["{}", "oracle://me:{}@127.0.0.1/x", "mysql://me:a@{}@127.0.0.1/x", "mysql://me:{}@[::1]"],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(ConfigurationError) as caught:
        Database(url.format(PASSWORD))
    assert PASSWORD not in str(caught.value)
