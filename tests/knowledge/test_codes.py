import pytest

from chains.knowledge.profile.codes import codes_in


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("订单状态：0->待付款；1->待发货", {"0": "待付款", "1": "待发货"}),
        ("状态（０正常 １停用）", {"0": "正常", "1": "停用"}),
        ("删除标志（0代表存在 2代表删除）", {"0": "存在", "2": "删除"}),
        ("类型（M目录 C菜单）", {"M": "目录", "C": "菜单"}),
        ("1=paid, -1=taken back", {"1": "paid", "-1": "taken back"}),
        ("级别：0->1级；1->2级", {"0": "1级", "1": "2级"}),
        ("状态0:禁用1:启用", {"0": "禁用", "1": "启用"}),
        ("Up to 5 pictures", {}),
        ("每消费1.5元获取2个点", {}),
    ],
)
def test_codes_are_read_from_comments(comment, expected):
    assert codes_in(comment) == expected


ONE_TABLE = """
CREATE TABLE sys_dict_data (dict_code INTEGER PRIMARY KEY, dict_label, dict_value, dict_type);
INSERT INTO sys_dict_data VALUES
    (1, '飞机', '1', 'sys_trip_mode'), (2, '火车', '2', 'sys_trip_mode'),
    (3, '男', '1', 'sys_user_sex'), (4, '女', '2', 'sys_user_sex');
"""
TWO_TABLES = """
CREATE TABLE sys_dict (id INTEGER PRIMARY KEY, dict_name, dict_code);
INSERT INTO sys_dict VALUES (8, '出行方式', 'way_to_go');
CREATE TABLE sys_dict_item (id INTEGER PRIMARY KEY, dict_id, item_text, item_value);
INSERT INTO sys_dict_item VALUES (1, 8, '飞机', '1'), (2, 8, '火车', '2');
"""
TRIPS = """CREATE TABLE trips (
    id INTEGER PRIMARY KEY,
    mode INT, -- 出行方式
    seats INT
); INSERT INTO trips VALUES (1, 1, 1), (2, 1, 2)"""


@pytest.mark.parametrize("dictionary", [ONE_TABLE, TWO_TABLES])
async def test_a_dictionary_table_explains_its_columns(first_prompt, make_database, dictionary):
    text = await first_prompt(make_database(dictionary + TRIPS), "坐火车的有几次？")
    assert "mode INT one of 1 codes: 1=飞机, 2=火车 -- 出行方式\n  seats INT from 1 to 2\n" in text
    assert "trips.mode = '2' -- '火车'" in text


async def test_a_short_table_of_states_is_shown_where_it_is_joined(first_prompt, make_database):
    database = make_database(
        """CREATE TABLE job_status (id INTEGER PRIMARY KEY, name TEXT);
        INSERT INTO job_status VALUES (1, 'open'), (2, 'on hold');
        CREATE TABLE jobs (status_id INT); INSERT INTO jobs VALUES (2)"""
    )
    assert "-> job_status.id codes: 1=open, 2='on hold'" in await first_prompt(database, "Hi")


@pytest.mark.parametrize(
    ("column", "live"),
    [
        ("is_deleted INT", "is_deleted = 0"),
        ("deleted_at DATETIME", "deleted_at IS NULL"),
        ("deleted BOOLEAN", "deleted IS NOT TRUE"),
        ("del_flag CHAR(1) /* 删除标志（1代表存在 2代表删除） */", "del_flag = '1'"),
        ("yn INT /* 逻辑删除: 0 已删除, 1 未删除 */", "yn = 1"),
        ("yn INT /* soft delete: 0 inactive, 1 active */", "yn = 1"),
        ("yn BOOLEAN /* 逻辑删除: 0 不存在, 1 存在 */", "yn IS TRUE"),
    ],
)
async def test_a_soft_delete_flag_is_pointed_out(first_prompt, make_database, column, live):
    database = make_database(f"CREATE TABLE t (delivered INT, {column})")
    text = await first_prompt(database, "Hi")
    assert f"[soft delete: live rows have {live}]" in text
    assert text.count("[soft delete") == 1


@pytest.mark.parametrize(
    ("column", "cells", "live"),
    [
        ("deleted INT", "(NULL), (NULL), (1)", ": live rows have deleted IS NULL"),
        ("deleted INT /* 0 正常, 1 删除 */", "(NULL)", ": live rows have deleted IS NULL"),
        ("deleted_at INT", "(7), (8), (9), (0)", ": live rows have deleted_at = 0"),
        ("deleted INT", "(1), (1), (2)", ""),
        ("deleted_at DATETIME", "('1970-01-01'), ('2025-01-01')", ""),
    ],
)
async def test_the_rule_for_live_rows_fits_the_data(
    first_prompt, make_database, column, cells, live
):
    database = make_database(f"CREATE TABLE t ({column}); INSERT INTO t VALUES {cells}")
    assert f"[soft delete{live}]" in await first_prompt(database, "Hi")
