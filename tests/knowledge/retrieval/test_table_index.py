"""Table search across languages and naming habits."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.knowledge.joins import Join, JoinGraph
from chains.knowledge.retrieval.indexed_schema import TextIndex
from chains.knowledge.retrieval.table_index import TableIndex

# The same four tables in each habit: stores, employees, customers and orders.
SHOPS = {
    "plain": "stores: city; employees: salary; customers: address phone; orders: amount status",
    "prefixed": "t_store: f_city; hr_employee: f_salary; tblcustomer: f_address; oms_order: amount",
    "together": "storelist: cityname; employeefile: basesalary; customerfile: homeaddress;"
    "salesorder: netamount",
    "short": "str_info: cty; empl: slry; cstmr: addr phn; ordr: amt sts",
    "chinese": "门店: 城市; 员工: 工资; 客户: 地址 电话; 订单: 金额 状态",
    "traditional": "門店: 城市; 員工: 工資; 客戶: 地址 電話; 訂單: 金額 狀態",
    "pinyin": "mendian: chengshi; yuangong: gongzi; kehuxinxi: dizhi; dingdan: dingdanjine",
    "syllables": "men_dian: cheng_shi; yuan_gong: gong_zi; KeHu: DiZhi; ding_dan: jin_e",
    "initials": "t_md_xx: szcs; t_yg_xx: yggz; t_kh_xx: khdz lxdh; t_dd: ddje ddzt",
}
QUESTIONS = [
    ("What is the average salary of our employees?", 1),
    ("List the address of each customer", 2),
    ("What is the total amount of the orders?", 3),
    ("Ｔｏｔａｌ ＡＭＯＵＮＴ of ｏｒｄｅｒｓ", 3),
    ("员工的平均工资是多少？", 1),
    ("列出每个客户的地址", 2),
    ("订单金额一共是多少？", 3),
    ("訂單金額一共是多少？", 3),
]


def table(name: str, columns: str, comment: str = "", joins: str = "") -> Table:
    parts = (column.partition("=") for column in ["id", *columns.split()])
    return Table(
        name,
        tuple(Column(column, "text", "text", comment=said) for column, _, said in parts),
        comment=comment,
        foreign_keys=tuple(ForeignKey(("id",), target, ("id",)) for target in joins.split()),
    )


def tables_of(description: str) -> list[Table]:
    return [table(*part.strip().split(":")) for part in description.split(";")]


def index_of(tables: list[Table], **discounts: float) -> TableIndex:
    joins = [Join(table.name, key) for table in tables for key in table.foreign_keys]
    return TableIndex(tables, JoinGraph(tables, joins), discounts)


def found(index: TableIndex, question: str, limit: int = 10) -> list[str]:
    return [table.name for table in index.search(question, limit).tables]


@pytest.mark.parametrize("habit", SHOPS)
def test_every_question_finds_its_table_in_every_habit(habit):
    tables = tables_of(SHOPS[habit])
    index = index_of(tables)
    for question, place in QUESTIONS:
        assert found(index, question, 1) == [tables[place].name], question
        assert index.cover(question, [], 3)[:1] == [tables[place]], question


def test_a_name_is_split_although_its_parts_occur_nowhere_else():
    index = index_of(tables_of("orderitem: qty; airport: code; report: title; message: body"))
    assert found(index, "items") == ["orderitem"]
    assert found(index, "port") == found(index, "age") == []


def test_a_true_word_is_not_taken_for_an_abbreviation():
    index = index_of(tables_of("car: model; bldg: height; gdp: year"))
    assert found(index, "carpets") == []
    assert found(index, "buildings") == ["bldg"]
    assert found(index, "gross domestic product") == ["gdp"]


def test_english_finds_chinese_comments_and_chinese_finds_its_synonyms():
    index = index_of([table("a1", "c1=品牌"), table("a2", "c1=电话", "客户表"), table("a3", "c1")])
    assert found(index, "phones of customers") == found(index, "顾客") == ["a2"]


def test_words_as_written_outrank_a_translation():
    index = index_of([table("client", "name"), table("a", "name", "顾客"), table("b", "x")])
    assert found(index, "顾客") == ["a", "client"]


def test_a_place_finds_the_table_of_its_kind():
    assert found(index_of(tables_of("dog: name; city: name")), "苏州") == ["city"]


def test_a_search_is_weak_only_when_little_of_the_question_is_found():
    index = index_of(tables_of(SHOPS["plain"]))
    assert not index.search("每个客户的订单金额", 5).weak
    assert index.search("火山喷发的高度", 5).weak
    assert index.search("height of volcano eruptions", 5).weak


def test_a_discount_lowers_a_table_without_hiding_it():
    tables = tables_of("orders_a: amount; orders_b: amount; staff: name")
    assert found(index_of(tables), "orders") == ["orders_a", "orders_b"]
    discounted = index_of(tables, orders_a=0.5)
    assert found(discounted, "orders") == ["orders_b", "orders_a"]
    assert discounted.cover("orders", [], 3) == [tables[1]]


def test_without_declared_keys_a_rare_shared_key_makes_neighbours():
    tables = tables_of("rooms: site_key note; leases: site_key; menus: note")
    assert found(index_of(tables), "rooms") == ["rooms", "leases"]
    crowd = [table(f"t{number}", "site_key") for number in range(20)]
    assert found(index_of(tables + crowd), "rooms") == ["rooms"]


def test_joined_tables_follow_and_a_large_limit_is_filled():
    tables = [table("orders", "x"), *(table(f"t{n}", "x", joins="orders") for n in range(99))]
    assert found(index_of(tables), "orders", 80) == [table.name for table in tables[:80]]


def test_cover_adds_no_table_by_a_guess_where_names_are_english():
    tables = [table("orders", "amount"), table("admins", "login_time=最后登录时间 lat")]
    assert index_of(tables).cover("orders last month", [], 3) == tables[:1]


def test_cover_translates_only_what_is_needed_and_understood():
    tables = [table("a", "x", "订单"), table("gen_table", "x"), table("purchases", "x")]
    assert index_of(tables).cover("订单表", [], 3) == tables[:1]
    assert index_of(tables).cover("王芳买了什么？", [], 3) == []


def test_matching_columns_come_best_first_in_either_language():
    orders = table("orders", "note pay_amt refund_amount c7=收货地址 status")
    index = index_of([orders, table("staff", "name")])
    for question in ("refund amount", "退款金额"):
        assert index.matching_columns(question, orders) == ["refund_amount", "pay_amt"]
    assert index.matching_columns("address", orders) == ["c7"]
    assert index.matching_columns("volcano", orders) == []


def test_examples_are_found_across_simplified_and_traditional():
    assert TextIndex(["客户数量", "订单金额"]).nearest("訂單金額", 2) == [1]


def test_threads_that_share_an_index_get_their_own_answers():
    index = index_of(tables_of(SHOPS["plain"]))
    questions = [question for question, _ in QUESTIONS] * 20
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda question: found(index, question), questions))
    assert answers == [found(index, question) for question in questions]


_TEXT = st.text(
    st.sampled_from("ab dingjxzq_1订單金额的〇々𠮷ａéカ%\n") | st.characters(), max_size=20
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(_TEXT, max_size=4, unique=True), _TEXT)
def test_any_names_and_any_question_give_distinct_tables(names, question):
    tables = [Table(n, (Column(n, "text", "text", comment=n),), comment=n) for n in names]
    index = index_of(tables)
    for asked in (question, *names):
        for chosen in (index.search(asked, 3).tables, index.cover(asked, [], 3)):
            assert len(set(chosen)) == len(chosen) <= 3
        for one in tables:
            assert index.matching_columns(asked, one) in ([], [one.name])


@pytest.mark.slow
def test_the_dictionary_is_opened_once_and_only_for_chinese():
    program = f"""
import sys
from concurrent.futures import ThreadPoolExecutor
from tests.knowledge.retrieval.test_table_index import SHOPS, found, index_of, tables_of
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
for habit in ("short", "prefixed", "together", "plain"):
    index = index_of(tables_of(SHOPS[habit]))
    found(index, {QUESTIONS[0][0]!r})
print(sum("cedict_1" in name for name in opened))
list(ThreadPoolExecutor(4).map(lambda n: found(index, chr(0x72D7 + n)), range(4)))
print(sum("cedict_1" in name for name in opened))
"""
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120
    )
    assert run.stdout.split() == ["0", "1"], run.stderr
