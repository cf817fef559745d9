from contextlib import closing

import pytest

from chains.database import Database
from chains.models import ModelOptions, create_model
from tests.support.database_servers import run_sql
from tests.support.scripted_model import Fail

BY_VALUES = "t_order.member_id > t_member.id"
BY_NAME = "t_order.buyer > t_member.name"


def joins(knowledge):
    return {f"{'+'.join(join.source)} > {'+'.join(join.to)}" for join in knowledge.joins}


def orders_where(*conditions):
    """A query of a different shape for each."""
    return "".join(
        f"SELECT total AS c{n} FROM t_order o WHERE {each};\n" for n, each in enumerate(conditions)
    )


@pytest.fixture
def model(scripted):
    options = ModelOptions(provider="compatible", model="m", base_url=scripted.url, retries=0)
    return create_model(options)


async def test_the_profile_reaches_the_agent_through_the_file(store, learnt, first_prompt):
    knowledge = await learnt(store)
    assert joins(knowledge) == {BY_VALUES}
    assert knowledge.tables["t_order"].columns == {
        "order_status": "1=待付款, 2=已完成",
        "created_at": "Unix time in milliseconds",
    }
    assert "one a month" in knowledge.tables["visits_*"].notes
    assert knowledge.unknown_names(await store.catalog()) == []
    assert "keep only: is_deleted = 0" in await first_prompt(store, "Orders", knowledge=knowledge)


async def test_when_time_runs_out_a_later_run_adds_the_rest(store, learnt):
    assert "t_order" not in (await learnt(store, seconds=0)).tables
    assert (learnt.lesson.ran_out_of_time, learnt.lesson.profiled) == (True, 0)
    assert (await learnt(store)).tables["t_order"].filter == "is_deleted = 0"
    assert (learnt.lesson.ran_out_of_time, learnt.lesson.profiled) == (False, 4)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("t_member m JOIN T_ORDER o ON (m.NAME = o.buyer AND o.total > ?)", {BY_NAME}),
        ("t_member, main.t_order WHERE name = buyer", {BY_NAME}),
        ("t_member WHERE name IN (SELECT buyer FROM t_order)", {BY_NAME}),
        ("t_member m WHERE EXISTS (SELECT 1 FROM t_order WHERE buyer = m.name)", {BY_NAME}),
        (
            "(WITH B AS (SELECT buyer x FROM t_order) SELECT 1 FROM b, t_member WHERE x = name)",
            {BY_NAME},
        ),
        ("(SELECT * FROM t_order) o JOIN t_member m ON m.name = o.buyer", {BY_NAME}),
        ("visits_2025_01 v JOIN t_member m ON m.id = v.who", {"visits_2025_02.who > t_member.id"}),
        ("(SELECT id, buyer name FROM t_order) o JOIN t_member USING (name)", {BY_NAME}),
        (
            "t_order o JOIN t_member m ON m.name = o.buyer AND o.member_id = m.id",
            {"t_order.member_id+t_order.buyer > t_member.id+t_member.name"},
        ),
        pytest.param(
            "(WITH c0 AS (SELECT buyer FROM t_order), "
            + "".join(f"c{n + 1} AS (SELECT * FROM c{n} a, c{n} b), " for n in range(40))
            + "z AS (SELECT 1) SELECT 1 FROM c0, c40, t_member WHERE name = c0.buyer)",
            {BY_NAME},
            id="a long chain of CTEs",
        ),
        ("t_member m JOIN t_order o ON m.name = o.buyer OR m.id = 1", set()),
        ("t_member m JOIN archive.t_order o ON m.name = o.buyer", set()),
        ("(SELECT UPPER(buyer) buyer FROM t_order) o JOIN t_member ON name = buyer", set()),
        ("t_order WHERE buyer = channel", set()),
        ("t_order JOIN t_member ON name = channel", set()),
        ("t_order o JOIN t_member m ON m.id = o.id", set()),
        ("t_order o JOIN visits_2025_02 v ON v.who = o.is_test", set()),
    ],
)
async def test_joins_of_past_queries_point_from_many_to_one(store, learnt, sql, expected):
    assert joins(await learnt(store, f"SELECT 1 FROM {sql}")) - {BY_VALUES} == expected


@pytest.mark.parametrize(
    ("conditions", "stated", "suggested"),
    [
        (["is_test = 0", "'0' = o.IS_TEST"] * 3, "is_test = 0", ""),
        (["is_test IN (2, 0)", "is_test in ('0', 2)"] * 3, "is_test IN (0, 2)", ""),
        (["is_test = 0"] * 4, "", "is_test = 0"),
        (["is_test = 0"] * 6 + ["1 = 1"] * 4, "", "is_test = 0"),
        (["is_test = 0"] * 10 + ["is_test = 1"], "", "is_test = 0"),
        (["channel = 'app'"] * 6, "", "channel = 'app'"),
        (["total > 2"] * 6, "", "total > 2"),
        (["is_test = 0", "1 = 1"] * 3, "", ""),
        (["(is_test = 0 OR total > 1)"] * 6, "", ""),
        (["is_test = ?"] * 6, "", ""),
        ([f"member_id = {n}" for n in range(6)], "", ""),
    ],
)
async def test_only_a_filter_beyond_doubt_stands(
    store, learnt, file, conditions, stated, suggested
):
    knowledge = await learnt(store, orders_where(*(f"is_deleted = 0 AND {c}" for c in conditions)))
    assert knowledge.tables["t_order"].filter == f"{stated} AND " * bool(stated) + "is_deleted = 0"
    suggestions = [line for line in file.read_text("utf-8").split("\n") if "# filter" in line]
    assert suggestions == [f'# filter = "is_deleted = 0 AND {suggested}"'] * bool(suggested)


async def test_a_programs_one_query_has_one_vote(store, learnt, file):
    await learnt(store, "".join(orders_where(f"is_test = 0 AND id = {n}") for n in range(50)))
    assert "is_test" not in file.read_text("utf-8")


@pytest.mark.parametrize(
    ("extra", "untested", "doubt"),
    [
        ("UPDATE t_order SET is_deleted = NULL WHERE id < 3", 0, "drops 2 where the flag is NULL"),
        ("UPDATE t_order SET is_deleted = 1 - is_deleted", 0, "under half"),
        ("UPDATE t_order SET is_deleted = 2 WHERE id = 1", 0, "more than two states"),
        ("DELETE FROM t_order", 0, "no rows"),
        ("", 5, "only 0 of 5"),
    ],
)
async def test_a_doubtful_flag_is_only_suggested(make_store, learnt, file, extra, untested, doubt):
    knowledge = await learnt(make_store(extra), orders_where(*["1 = 1"] * untested))
    assert knowledge.tables["t_order"].filter == ""
    assert doubt in file.read_text("utf-8")


async def test_examples_need_a_question_and_nothing_is_run(make_store, learnt):
    events = []
    knowledge = await learnt(
        make_store(on_query=events.append),
        """-- How many orders?
        SELECT COUNT(*) AS asked /* inner */ FROM t_order;
        SELECT total FROM t_order;
        -- Gone
        SELECT colour FROM t_order;
        -- One order
        SELECT total FROM t_order WHERE id = ?;
        -- Clean up
        DELETE FROM t_order; WITH a AS (SELECT 1) DELETE FROM t_order;
        SELECT FROM WHERE (; nonsense; SELECT 1""",
    )
    assert [(each.question, each.sql) for each in knowledge.examples] == [
        ("How many orders?", "SELECT COUNT(*) AS asked   FROM t_order")
    ]
    assert learnt.lesson.skipped == {
        "writes or other commands": 2,
        "not parsed": 2,
        "about no visible table": 1,
    }
    assert learnt.lesson.examples_left_out == {
        "refused, or not valid here": 1,
        "with parameters": 1,
    }
    assert [event.rows for event in events if "asked" in event.sql] == [0]
    assert not any("DELETE" in event.sql for event in events)


async def test_nothing_hidden_or_personal_is_written(make_store, learnt, file):
    database = make_store(
        """CREATE VIEW rich AS SELECT id FROM t_member WHERE salary > 5;
        CREATE VIEW vip AS SELECT id FROM t_member WHERE mobile = '13800138001'""",
        hidden_columns=["t_member.salary"],
        exclude_tables=["sys_dict_data"],
    )
    queries = """-- Pay
        SELECT salary FROM t_member;
        -- Members, less their Salary
        SELECT id FROM t_member;
        -- 会员，不含sys_dict_data
        SELECT id, name FROM t_member;
        -- Who is ann@example.com?
        SELECT name FROM t_member;
        -- By a local number
        SELECT name FROM t_member WHERE mobile = '5550123';
        -- Sign in
        SELECT name FROM t_member WHERE password = 'hunter2';
        -- Names
        SELECT DISTINCT name FROM t_member;
        SELECT 1 FROM t_order JOIN sys_dict_data d ON dict_value = order_status;
        SELECT 1 FROM t_order JOIN t_member ON salary = total;
    """ + orders_where(*["buyer <> '138 0013 8001'"] * 6)
    knowledge = await learnt(database, queries)
    assert [example.question for example in knowledge.examples] == ["Names"]
    text = file.read_text("utf-8").lower().partition("# offered")[0]
    for secret in ("salary", "dict", "待付款", "138", "ann@", "5550123", "hunter2"):
        assert secret not in text


async def test_with_values_unshared_no_cell_is_written(make_store, learnt, file):
    database = make_store("CREATE VIEW online AS SELECT id FROM t_order WHERE channel = 'web'")
    queries = "-- Online\n" + orders_where(*["is_deleted = 0 AND channel = 'web'"] * 6)
    queries += "-- Bytes\nSELECT id FROM t_order WHERE channel = x'776562';\n"
    queries += "-- All\nSELECT COUNT(*) FROM t_order LIMIT 5"
    knowledge = await learnt(database, queries, share_values=False)
    assert (joins(knowledge), len(knowledge.examples)) == ({BY_VALUES}, 1)
    assert knowledge.tables["online"].notes == "From t_order. Only some of their rows."
    assert not any(cell in file.read_text("utf-8") for cell in ("web", "待付款"))


@pytest.mark.parametrize("server", ["mariadb_url", "postgres_url"])
async def test_a_view_gives_its_join_and_its_purpose(request, learnt, server):
    url = request.getfixturevalue(server)
    run_sql(
        url,
        "CREATE TABLE staff (id INT PRIMARY KEY, city VARCHAR(9))",
        "CREATE TABLE sales (rep INT, state INT, amount INT, deleted_at DATE)",
        "INSERT INTO sales VALUES (1, 2, 5, NULL), (1, 2, 5, NULL), (1, 2, 5, '2025-01-01')",
        "CREATE VIEW by_city AS SELECT s.city, SUM(x.amount) AS revenue "
        "FROM staff s JOIN sales x ON s.id = x.rep WHERE x.state = 2 GROUP BY s.city",
    )
    with closing(Database(url)) as database:
        knowledge = await learnt(database)
    assert joins(knowledge) == {"sales.rep > staff.id"}
    assert knowledge.tables["sales"].filter == "deleted_at IS NULL"
    assert knowledge.tables["by_city"].notes == (
        "From sales, staff. Only rows with state = 2. One row for each city. revenue = SUM(amount)."
    )


async def test_a_model_adds_marked_questions_and_notes_once(store, learnt, file, model, scripted):
    def reply(body):
        data = body["messages"][-1]["content"]
        replies = {"t_order": "An order.", "t_member": "Call 13800138001."}
        return "What is sold?" if "SELECT" in data else replies.get(data.split()[0], "UNKNOWN")

    scripted.script = reply
    queries = "SELECT total FROM t_order; SELECT 1 FROM t_member WHERE mobile = '13800138002'"
    knowledge = await learnt(store, queries, model)
    assert [example.question for example in knowledge.examples] == ["What is sold?"]
    assert knowledge.tables["t_order"].notes == "An order."
    assert file.read_text("utf-8").count("# Drafted by a model") == 2
    assert not any(cell in str(scripted.requests) for cell in ("13800138002", "Buyer"))

    scripted.requests.clear()
    assert await learnt(store, queries, model) == knowledge
    assert "t_order" not in str(scripted.requests)


async def test_a_model_that_fails_costs_only_its_part(store, learnt, model, scripted):
    scripted.script = lambda _: Fail(401)
    assert joins(await learnt(store, model=model)) == {BY_VALUES}
    assert (bool(learnt.lesson.model_fault), len(scripted.requests)) == (True, 1)
