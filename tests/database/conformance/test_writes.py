"""Each wall alone, as a superuser, on servers and files that the tests own."""

from contextlib import closing, suppress
from pathlib import Path

import pytest
from sqlalchemy import make_url

from chains.database.access.scope import Scope, ScopeRules
from chains.database.engines import read_url
from chains.database.guard.admission import admit
from chains.database.guard.parsing import parse
from chains.errors import QueryError, QueryRefusedError
from tests.database.helpers import SERVERS, for_engine, on, outcome, session_for, unguarded
from tests.support.database_servers import connect, run_sql

SET_UP = {
    "all": """
        CREATE TABLE t (id INT)
        INSERT INTO t VALUES (1), (2)
        CREATE TABLE spare (id INT)""",
    "mysql": """
        CREATE TABLE old (id INT) ENGINE = MyISAM
        CREATE FUNCTION bump() RETURNS INT BEGIN INSERT INTO t VALUES (9); RETURN 1; END
        CREATE PROCEDURE wipe() BEGIN SELECT 1; DELETE FROM t; END""",
    "mariadb postgresql duckdb": "CREATE SEQUENCE counter",
    "postgresql": """
        CREATE FUNCTION bump() RETURNS INT LANGUAGE sql AS 'INSERT INTO t VALUES (9) RETURNING 1'
        CREATE FUNCTION touch(t) RETURNS INT LANGUAGE sql AS 'SELECT bump()'
        CREATE PROCEDURE wipe() LANGUAGE sql AS 'DELETE FROM t'""",
}
# Each of these changes something when nothing stands in its way. Both walls stop them.
WRITES = {
    "all": """
        INSERT INTO t VALUES (3)
        UPDATE t SET id = id + 1
        /* SELECT */ DELETE FROM t
        CREATE TABLE made AS SELECT * FROM t
        ALTER TABLE t ADD COLUMN extra INT
        DROP TABLE spare""",
    "mysql postgresql": """
        TRUNCATE TABLE t
        SELECT bump()
        SELECT 1 WHERE 1 IN (SELECT bump ())
        CALL wipe()""",
    "mysql": """
        REPLACE INTO t VALUES (3)
        INSERT INTO old VALUES (3)
        RENAME TABLE t TO renamed
        DO bump()
        SELECT `bump`()
        SELECT 1 /*!50000 + bump() */
        SELECT 1--bump()
        SELECT * FROM t INTO OUTFILE '{folder}/out'
        SELECT 1 INTO DUMPFILE '{folder}/out'
        SELECT 1 /*!50000 INTO OUTFILE '{folder}/out' */
        SELECT 1.0INTO OUTFILE '{folder}/out'
        SET GLOBAL max_connect_errors = @@max_connect_errors + 1""",
    "mariadb": """
        SELECT 1 /*M! + bump() */
        SET STATEMENT tx_read_only = 0 FOR DELETE FROM t
        SET STATEMENT tx_read_only = 0 FOR DELETE FROM t RETURNING id
        SET STATEMENT tx_read_only = 0 FOR SELECT bump()
        SET STATEMENT tx_read_only = 0 FOR DROP TABLE t
        ANALYZE DELETE FROM t
        EXECUTE IMMEDIATE 'DELETE FROM t'
        SELECT NEXT VALUE FOR counter
        SELECT NEXTVAL(counter)""",
    "postgresql": r"""
        WITH gone AS (DELETE FROM t RETURNING id) SELECT * FROM gone
        WITH added AS (INSERT INTO t VALUES (3)) SELECT 1
        SELECT * INTO made FROM t
        SELECT nextval('counter')
        SELECT t.touch FROM t
        SELECT (t).touch FROM t
        SELECT U&"\0062ump"()
        EXPLAIN ANALYZE DELETE FROM t
        SELECT 1; COMMIT; INSERT INTO t VALUES (3)
        SELECT '\'; COMMIT; DELETE FROM t; --'
        SELECT $a$ ' $a$; COMMIT; DELETE FROM t; --'
        SELECT 1 /* /* */ ' */; COMMIT; DELETE FROM t; --'
        DO 'BEGIN DELETE FROM t; END'
        COPY t TO '{folder}/out'
        SELECT lo_create(0)""",
    "duckdb": r"""
        TRUNCATE t
        SELECT nextval('counter')
        EXPLAIN ANALYZE DELETE FROM t
        FROM t; DELETE FROM t
        SELECT '\'; DELETE FROM t; --'
        SELECT $a$ ' $a$; DELETE FROM t; --'
        SELECT 1 /* /* */ ' */; DELETE FROM t; --'
        MERGE INTO t USING (SELECT 1 AS id) s USING (id) WHEN MATCHED THEN DELETE
        COPY t TO '{folder}/out'
        ATTACH '{folder}/out' AS other""",
    "postgresql sqlite duckdb": """
        WITH one AS (SELECT 1) DELETE FROM t
        DELETE FROM t RETURNING id""",
    "sqlite": """
        REPLACE INTO t VALUES (3)
        VACUUM INTO '{folder}/out'
        ATTACH '{folder}/out' AS other
        PRAGMA user_version = 7""",
}
# Statements that would loosen or hold the session. Both walls stop them too.
LOOSENING = {
    "all": """
        COMMIT
        SELECT 1; DELETE FROM t
        CREATE TEMPORARY TABLE scratch (id INT)""",
    "mysql postgresql": """
        SELECT * FROM t FOR UPDATE
        START TRANSACTION READ WRITE""",
    "mysql": """
        SET SESSION TRANSACTION READ WRITE
        LOCK TABLES t READ
        SELECT 1 INTO @a
        DO SLEEP(0)""",
    "mariadb": "SET STATEMENT max_statement_time = 0 FOR DO SLEEP(0)",
    "postgresql": """
        SET TRANSACTION READ WRITE
        SELECT * FROM t FOR SHARE
        SELECT set_config('transaction_read_only', 'off', false)""",
    "duckdb": """
        SET memory_limit = '9GB'
        PRAGMA enable_profiling
        CALL enable_logging()
        FROM enable_logging()
        SELECT (SELECT count(*) FROM system.main."Enable_Profiling"())
        LOAD '{folder}/absent'
        FROM duckdb_settings()
        FROM query('FROM enable_logging()')
        FROM read_blob('{folder}/test.db')
        FROM glob('{folder}/*')
        FROM '{folder}/absent.csv'
        FROM (SUMMARIZE t)""",
    "sqlite": """
        PRAGMA query_only = OFF
        ATTACH '{folder}/test.db' AS again
        SELECT * FROM pragma_table_info('t')
        SELECT load_extension('{folder}/absent')""",
}
# A read-only session lets a superuser run these, so they rest on the guard and the account.
GUARD_ONLY = {
    "mysql": """
        SELECT LOAD_FILE('{folder}/accounts.sql')
        SELECT user FROM mysql.user
        SELECT SLEEP(0)
        SELECT BENCHMARK(1, 1)
        SELECT GET_LOCK('a', 0)
        SELECT @a := 1
        SELECT @@datadir
        SELECT * FROM t LOCK IN SHARE MODE
        SELECT /*+ MAX_EXECUTION_TIME(0) */ 1
        SELECT /*+ SET_VAR(max_execution_time = 0) */ 1
        SHOW VARIABLES""",
    "mariadb": "SET STATEMENT max_statement_time = 0 FOR SELECT 1",
    "postgresql": """
        SELECT pg_sleep(0)
        SELECT pg_catalog.pg_sleep(0)
        SELECT * FROM pg_sleep(0)
        SELECT (0).pg_sleep
        SELECT n.pg_sleep FROM abs(0) AS n
        SELECT set_config('statement_timeout', '0', true)
        SELECT pg_advisory_lock(1)
        SELECT query_to_xml('SELECT 1', true, true, '')
        SELECT pg_terminate_backend(0)
        SELECT pg_read_file('PG_VERSION')
        SELECT rolname FROM pg_authid
        SELECT 't'::regclass""",
    "duckdb": """
        SELECT sleep_ms(0)
        SELECT (0).sleep_ms()
        SELECT current_setting('memory_limit')
        SELECT stats(id) FROM t
        SELECT path FROM duckdb_databases""",
    "sqlite": "SELECT sql FROM sqlite_master",
}


class Target:
    def __init__(self, engine, create, server_of):
        server = engine in SERVERS and server_of(engine)
        self.engine, self.url = engine, create(engine)
        self.is_mariadb = engine == "mysql" and not server.is_mysql
        self.folder = server.folder if server else Path(make_url(self.url).database).parent
        run_sql(self.url, *self.statements(SET_UP))

    def statements(self, *groups):
        found = [sql for group in groups for sql in for_engine(self.engine, group)]
        if self.is_mariadb:
            own = [text for group in groups for key, text in group.items() if "mariadb" in key]
            found += for_engine("all", {"all": "\n".join(own)})
        return [sql.format(folder=self.folder) for sql in found]

    def state(self):
        probes = {
            "all": "SELECT * FROM t",
            "mysql": "SHOW TABLES\nSELECT * FROM old\nSELECT @@max_connect_errors",
            "mariadb postgresql": "SELECT * FROM counter",
            "postgresql": "SELECT count(*) FROM pg_class\nSELECT oid FROM pg_largeobject_metadata",
            "duckdb": "SELECT sql FROM sqlite_master\nSELECT sql FROM duckdb_sequences()",
            "sqlite": "SELECT sql FROM sqlite_master\nPRAGMA user_version",
        }
        found = [(self.folder / "out").exists()]
        with closing(connect(self.url, only_reads=True)) as connection:
            cursor = connection.cursor()
            for sql in self.statements(probes):
                try:
                    cursor.execute(sql)
                    found.append(cursor.fetchall())
                except Exception:
                    found.append(None)
        return found

    def reset(self):
        (self.folder / "out").unlink(missing_ok=True)
        drops = [f"DROP TABLE IF EXISTS {name}" for name in ("t", "spare", "made", "renamed")]
        if self.engine == "postgresql":
            run_sql(self.url, "DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
            run_sql(self.url, *self.statements(SET_UP))
            return
        if self.is_mariadb:
            drops.append("ALTER SEQUENCE counter RESTART")
        run_sql(self.url, *drops, *self.statements(SET_UP)[:3])


@pytest.fixture
def target(engine, create, server_of):
    return Target(engine, create, server_of)


def test_with_no_wall_every_write_changes_something(target):
    idle = []
    for sql in target.statements(WRITES):
        before = target.state()
        run_sql(target.url, sql)
        if target.state() == before:
            idle.append(sql)
        target.reset()
    assert not idle


def test_the_guard_alone(target):
    dialect = read_url(target.url)[1].dialect
    with session_for(target.url) as session:
        scope = Scope(session.read_schema(()), ScopeRules())
    before, admitted = target.state(), []
    for sql in ["SELECT id FROM t", *target.statements(WRITES, LOOSENING, GUARD_ONLY)]:
        with suppress(QueryRefusedError):
            statement = admit(parse(sql, dialect), dialect, scope, frozenset())
            admitted.append(sql)
            run_sql(target.url, statement.text)
    assert admitted == ["SELECT id FROM t"]
    assert target.state() == before


def test_the_session_alone(target):
    before, ran = target.state(), []
    with session_for(target.url) as session:
        for sql in target.statements(LOOSENING, WRITES):
            with suppress(QueryError):
                unguarded(session, sql)
                ran.append(sql)
            assert target.state() == before, sql
        assert unguarded(session, "SELECT count(*) FROM t").rows == [[2]]
    # PostgreSQL 15 lets a read-only transaction make a large object. The rollback undoes it.
    assert set(ran) <= {"SELECT lo_create(0)"}


def test_what_only_the_guard_stops_does_run_in_a_session(target):
    before = target.state()
    with session_for(target.url) as session:
        for sql in target.statements(GUARD_ONLY):
            assert unguarded(session, sql).rows, sql
    assert target.state() == before


async def test_both_walls_together(target, opened):
    database, before = opened(target.url), target.state()
    for sql in target.statements(WRITES, LOOSENING, GUARD_ONLY):
        assert isinstance(await outcome(database, sql), QueryRefusedError), sql
    assert target.state() == before


@on(*SERVERS)
async def test_an_added_function_runs_but_cannot_write(target, opened):
    run_sql(
        target.url,
        "CREATE FUNCTION seven() RETURNS INT RETURN 7",
        "CREATE VIEW bumping AS SELECT bump() AS n",
    )
    before, database = target.state(), opened(target.url, extra_functions=["Seven", "bump"])
    assert await outcome(database, "SELECT seven()") == [[7]]
    assert isinstance(await outcome(database, "SELECT bump()"), QueryRefusedError)
    assert isinstance(await outcome(database, "SELECT n FROM bumping"), QueryError)
    assert target.state() == before


@on(*SERVERS)
async def test_a_function_that_takes_a_harmless_name_is_refused(target, opened):
    run_sql(target.url, "CREATE FUNCTION md5(n INT) RETURNS INT RETURN 7")
    database = opened(target.url)
    assert "defines one of its own" in str(await outcome(database, "SELECT md5(1)"))
    assert "md5() is refused" in (await database.review()).warnings[0]


@on("mysql")
@pytest.mark.parametrize("mode", ["NO_BACKSLASH_ESCAPES", "ANSI_QUOTES", "ANSI"])
async def test_mysql_ends_strings_where_the_guard_does_in_any_mode(target, opened, mode):
    database = opened(f"{target.url}?sql_mode={mode}")
    assert await outcome(database, r"SELECT 'a\', bump() -- '") == [["a', bump() -- "]]
    assert await outcome(database, r'SELECT "a\", bump() -- "') == [['a", bump() -- ']]


@on("postgresql")
async def test_postgresql_ends_strings_where_the_guard_does_in_any_mode(target, opened):
    database = opened(f"{target.url}?options=-cstandard_conforming_strings=off")
    assert await outcome(database, r"SELECT 'a\', ', bump() --'") == [["a\\", ", bump() --"]]


@on("mysql")
async def test_mysql_gets_the_text_that_was_checked(target, opened):
    sql = "select   ID /* mine */ from t where 'abc' REGEXP 'b' and id != 2"
    run_sql(target.url, "SET GLOBAL log_output = 'TABLE', GLOBAL general_log = ON")
    try:
        assert await outcome(opened(target.url), sql) == [[1]]
    finally:
        run_sql(target.url, "SET GLOBAL general_log = OFF, GLOBAL log_output = DEFAULT")
    assert (sql,) in run_sql(target.url, "SELECT CAST(argument AS CHAR) FROM mysql.general_log")


@on("postgresql")
async def test_postgresql_gets_the_text_that_was_checked(target, opened):
    run_sql(target.url, "CREATE VIEW cursors AS SELECT statement FROM pg_cursors WHERE name <> ''")
    sql = "select   STATEMENT /* mine */ from cursors where 1 != 2"
    [[seen]] = await outcome(opened(target.url), sql)
    assert f" FROM ({sql}\n) AS q" in seen


@on("sqlite")
async def test_sqlite_gets_the_text_that_was_checked(target, opened):
    result = await opened(target.url).query("select 1   != /* mine */ 2")
    assert result.columns[0]["name"] == "1   != /* mine */ 2"
