import json
from contextlib import closing
from pathlib import Path

import pytest

from chains.database.engines.mysql.dialect import DIALECT as MYSQL
from chains.database.engines.postgresql.dialect import DIALECT as POSTGRESQL
from chains.errors import InputError
from chains.knowledge.learning import query_files
from tests.support.database_servers import connect

ONE, TWO = "SELECT a, b\nFROM t WHERE c = 'x;y -- z'", "select 2 from u"
ASKED = [(ONE, "有哪些？"), (TWO, "")]
LOGGED = [(ONE, ""), (TWO, "")]
BANNER = (
    "mysqld, Version: 8.4.0 (MySQL Community Server - GPL). started with:\n"
    "Tcp port: 3306  Unix socket: mysql.sock\nTime                 Id Command    Argument\n"
)
SLOW = (
    "# Time: 2025-01-02T03:04:05.000000Z\n# User@Host: app[app] @ localhost []  Id: 8\n"
    "# Query_time: 2.1  Lock_time: 0.0 Rows_sent: 1  Rows_examined: 9\n# Rows_affected: 0\n"
    "use shop;\nSET timestamp=1735787045;\n"
)
FILES = {
    "script.sql": (f"-- ------\n-- 1. 有哪些？\n-- Author: x\n{ONE}; -- trailing\n{TWO};", ASKED),
    "typed.txt": (f"/*\n * 有哪些？\n */\n\n{ONE}；\n\n{TWO}", ASKED),
    "no_semicolons.sql": (f"-- My file\n\n--有哪些？\n{ONE}\n\n{TWO}\n", ASKED),
    "old.sql": (f"# 有哪些？\n{ONE};\n-- SELECT secret\n-- FROM u\n{TWO}", ASKED),
    "cases.jsonl": (
        f"{json.dumps({'question': '有哪些？', 'SQL': ONE})}\n\n{json.dumps({'query': TWO})}\n",
        ASKED,
    ),
    "cases.json": (
        json.dumps([{"question": "有哪些？", "sql": ONE}, {"sql": TWO}], indent=1),
        ASKED,
    ),
    "export.csv": (f'Saved queries\n\nID;问题;SQL Text\n1;有哪些？;"{ONE}"\n\n2;;{TWO}\n', ASKED),
    "statements.txt": (f'calls,query\n9,"{ONE}"\n1,{TWO}\n', LOGGED),
    "general.log": (
        f"{BANNER}2025-01-02T03:04:05.1Z\t    8 Connect\tapp@localhost on shop\n"
        f"2025-01-02T03:04:05.2Z\t    8 Query\t/* a driver */ {ONE}\n{BANNER}"
        f"2025-01-02T03:04:05.3Z\t    8 Execute\t{TWO}\n2025-01-02T03:04:05.4Z\t    8 Quit\t\n",
        LOGGED,
    ),
    "mariadb.log": (f"250102  3:04:05\t     8 Query\t{ONE}\n\t\t     8 Query\t{TWO}\n", LOGGED),
    "slow.log": (f"{BANNER}{SLOW}{ONE};\n{SLOW}{TWO};\n", LOGGED),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="past.sql", dialect=MYSQL):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [query[:2] for query in query_files.read_queries(tmp_path / name, dialect)]

    return read


@pytest.mark.parametrize("name", FILES)
def test_each_form_reads_the_same_however_it_was_saved(read, name):
    text, expected = FILES[name]
    assert read(text, name) == expected
    assert read("\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n\r\n", name) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1\nUNION ALL\n\nSELECT 2",
        "WITH a AS (\nSELECT 1\n)\n\nSELECT * FROM a",
        "INSERT INTO t\nSELECT 1",
        "SELECT 1 FROM t FOR\nUPDATE",
        "SELECT a,\nquery\nFROM t GROUP BY a\nWITH ROLLUP",
        "SELECT 'it\\'s; ?', `a;b`",
    ],
)
def test_one_statement_stays_whole(read, sql):
    assert read(sql) == [(sql, "")]


def test_parameters_are_told_from_casts_operators_and_text(read):
    [(sql, _)] = read("SELECT $1, ?, :id, %s, a::int, b ? 'k', $$;$1$$", dialect=POSTGRESQL)
    assert sql == "SELECT " + "'<parameter>', " * 4 + "a::int, b ? 'k', $$;$1$$"


def test_raw_bytes_in_a_log_cost_only_their_statement(read):
    log = b"\t\t 8 Query\tINSERT INTO t VALUES ('\xff\x00)\n\t\t 8 Query\tSELECT 1\n"
    assert read(log)[1] == ("SELECT 1", "")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.sql", "-- 有哪些\nSELECT 1".encode("gbk"), "Save it as UTF-8"),
        ("a.sql", "SELECT 1".encode("utf-16"), "Save it as UTF-8"),
        ("a.sql", "-- nothing\n", "holds no queries"),
        ("a.log", "mysqld, Version: 8. started with:\nTime Id Command Argument\n", "no queries"),
        ("a.log", "Time Id Command Argument\n\t\t 8 Quit\t\n", "no queries"),
        ("a.csv", "id,text\n1,SELECT 1", "column named sql or query"),
        ("a.jsonl", '{"sql": "SELECT 1"}\n{"sql": ', "line 2: not valid JSON"),
        ("a.jsonl", '{"sql": "SELECT 1"}\n{"text": "a"}', 'line 2: each object needs "sql"'),
        ("a.jsonl", '// exported\n{"sql": "SELECT 1"}', "line 1: not valid JSON"),
        ("a.sql", "SELECT 1;" * 12, "larger than"),
    ],
)
def test_a_fault_is_named(read, monkeypatch, name, content, message):
    monkeypatch.setattr(query_files, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_the_logs_of_a_real_server(mariadb_url):
    with closing(connect(mariadb_url)) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT @@datadir")
        [folder] = cursor.fetchone()
        cursor.execute("SET GLOBAL general_log_file = 'all.log', slow_query_log_file = 'slow.log'")
        cursor.execute("SET GLOBAL general_log = 1, slow_query_log = 1")
        try:
            cursor.execute("SET SESSION slow_query_log = 1, long_query_time = 0")
            # A query that takes no measurable time is not slow even then.
            queries = ["SELECT 'x;y',\n  '订单', SLEEP(0.02)", "select sleep(0.02)"]
            for sql in queries:
                cursor.execute(sql)
        finally:
            cursor.execute("SET GLOBAL general_log = 0, slow_query_log = 0")
    for name in ("all.log", "slow.log"):
        found = query_files.read_queries(Path(folder, name), MYSQL)
        assert [each.sql for each in found if not each.sql.startswith("SET ")] == queries
