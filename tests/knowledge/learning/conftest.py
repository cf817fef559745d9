import pytest

from chains.knowledge.learning.learner import LearningOptions, learn
from chains.sql import load_knowledge

STORE = """
CREATE TABLE t_member (id INTEGER PRIMARY KEY, name TEXT, mobile TEXT, password TEXT, salary INT);
CREATE TABLE t_order (
    id INTEGER PRIMARY KEY, member_id INTEGER, buyer TEXT, order_status TEXT, channel TEXT,
    total REAL, created_at INTEGER, is_test INTEGER, is_deleted INTEGER
);
CREATE TABLE sys_dict_data (
    id INTEGER PRIMARY KEY, dict_type TEXT, dict_value TEXT, dict_label TEXT
);
CREATE TABLE visits_2025_01 (id INTEGER PRIMARY KEY, who INTEGER, page TEXT);
CREATE TABLE visits_2025_02 (id INTEGER PRIMARY KEY, who INTEGER, page TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10)
INSERT INTO t_member SELECT i, 'Buyer ' || i, 13800138000 + i, 'x', 100 FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
INSERT INTO t_order SELECT i, i % 10 + 1, 'Buyer ' || (i % 10 + 1), i % 2 + 1,
    IIF(i % 8, 'web', 'app'), i * 1.5, 1735689600000 + i * 1000, i = 3, i = 7 FROM n;
INSERT INTO sys_dict_data VALUES
    (1, 'order_status', '1', '待付款'), (2, 'order_status', '2', '已完成');
INSERT INTO visits_2025_02 VALUES (1, 1, 'home'), (2, 1, 'cart')
"""


@pytest.fixture
def make_store(make_database):
    return lambda extra="", **options: make_database(STORE, extra=extra, **options)


@pytest.fixture
def store(make_store):
    return make_store()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "store.toml"


@pytest.fixture
def learnt(file, tmp_path):
    """Learns and saves. Returns the file as the agent reads it, and keeps `lesson`."""

    async def run(database, queries="", model=None, **options):
        script = tmp_path / "past.sql"
        script.write_text(queries, "utf-8")
        options = LearningOptions(query_files=[script] if queries else [], **options)
        run.lesson = await learn(database.view(), file, options, model)
        run.lesson.file.save()
        return load_knowledge(file)

    return run
