import json

import pytest

from app.records.curating import doubts_about
from chains.knowledge.retrieval.verified import question_key
from tests.app.records.team import TOTAL, change

VERIFIED, REVIEW = "/databases/shop/verified", "/databases/shop/review"
ZEBRA = "SELECT SUM(amount) FROM orders WHERE buyer = 'Zebra Mining'"


@pytest.fixture(autouse=True)
def none_verified(team):
    for each in team.call("boss", "GET", VERIFIED)["verified"]:
        team.call("boss", "DELETE", f"{VERIFIED}/{each['id']}")


def verify(team, question, sql=TOTAL, **fields):
    return team.call("boss", "POST", VERIFIED, {"question": question, "sql": sql, **fields})


def test_a_correction_becomes_a_verified_query(team):
    turn = team.ask("east", "Total of top 5 sales?", "SELECT 1", conversation="c")["turn"]
    said = {"correct": False, "sql": TOTAL, "comment": "Use amount"}
    team.call("east", "POST", f"/turns/{turn}/feedback", said)
    for method, path in (("GET", REVIEW), ("GET", VERIFIED), ("GET", f"{VERIFIED}/export")):
        team.call("east", method, path, status=403)
    team.call("east", "POST", VERIFIED, {"question": "x", "sql": TOTAL}, status=403)

    [entry] = team.call("boss", "GET", REVIEW)["entries"]
    assert (entry["author"], entry["sql"], entry["comment"]) == ("east", "SELECT 1", "Use amount")
    verify(team, entry["question"], entry["corrected_sql"], review=entry["id"])
    assert team.call("boss", "GET", REVIEW)["entries"] == []

    for key, total in (("east", 10), ("boss", 987664)):
        result = team.ask(key, " ＴＯＴＡＬ of  top ５ sales。", None, mode="rows")
        assert (result["rows"], result["verified"], team.scripted.requests) == ([[total]], True, [])
    assert team.ask("east", "Total of top 5 sales", None, "Ten.")["usage"]["model_calls"] == 1


@pytest.mark.parametrize(
    "asked",
    [
        {"question": "Total of top 6 sales?"},
        {"question": "Total of top 5.5 sales?"},
        {"question": "Total of top -5 sales?"},
        {
            "question": "Total of top 5 sales?",
            "history": [{"role": "user", "content": "Only tea."}],
        },
    ],
)
def test_another_question_gets_it_only_as_an_example(team, asked):
    verify(team, "Total of top 5 sales?")
    assert "verified" not in team.ask("east", sql="SELECT 1", **asked)
    assert f"Q: Total of top 5 sales?\\n{TOTAL}" in team.sent()


def test_an_example_tells_a_role_nothing_from_outside_its_view(team):
    verify(team, "Sales total of Zebra Mining", ZEBRA)
    verify(team, "Sales total of order 987654", f"{TOTAL} WHERE amount = 987654")
    verify(team, "Sales total of the Zebra order", f"{TOTAL} WHERE orders.id IN (2)")
    verify(team, "Sales total people", "SELECT COUNT(*) FROM territories")
    verify(team, "Sales total above 987654元", f"{TOTAL} WHERE amount > 900000")
    team.ask("boss", "Sales total of someone")
    assert team.sent().count("Q: Sales total") == 3
    team.ask("east", "Sales total of someone")
    assert "Q: " not in team.sent()


def test_a_role_and_its_curator_get_what_holds_only_their_own_values(team):
    verify(team, "Sales total of Lotus Tea", f"{TOTAL} WHERE buyer = 'Lotus Tea'")
    verify(team, "Sales total of Zebra Mining", ZEBRA)
    verify(team, "Sales total of those smaller than Zebra Mining", f"{TOTAL} WHERE amount < 100")
    team.ask("east", "Sales total of someone")
    listed = [team.call("steward", "GET", VERIFIED + path) for path in ("", "/export")]
    for told in (team.sent(), *map(str, listed)):
        assert "total of Lotus Tea" in told and "Zebra" not in told
    assert team.call("steward", "GET", f"{VERIFIED}?search=zebra")["verified"] == []


def test_the_same_question_runs_without_anothers_value(team, folder):
    verify(team, "大客户", f"{TOTAL} WHERE buyer IN ('Lotus Tea', 'Zebra Mining')")
    result = team.ask("east", "大客户", None)
    assert (result["rows"], result["verified"]) == ([[10]], True)
    assert "Zebra" not in f"{result} {team.sent()}"
    change(folder, "INSERT INTO orders VALUES (3, 'east', 'Zebra Mining', 5)")
    result = team.ask("east", "大客户", None)
    change(folder, "DELETE FROM orders WHERE id = 3")
    assert result["rows"] == [[15]]


def test_a_guess_at_a_question_does_not_confirm_anothers_value(team):
    verify(team, "Total of Lotus Tea", f"{TOTAL} WHERE buyer = 'Lotus Tea'")
    assert team.ask("east", "Total of Lotus Tea", None)["verified"]
    assert "verified" not in team.ask("west", "Total of Lotus Tea")


def test_a_curator_is_not_shown_a_comment_on_other_rows(team):
    comments = ["Leave out Zebra Mining", "应该是 987,654", "Leave out Lotus Tea"]
    for key, comment in (*(("boss", each) for each in comments), ("steward", "Should be 12345")):
        turn = team.ask(key, "Total?", conversation="comments")["turn"]
        team.call(key, "POST", f"/turns/{turn}/feedback", {"correct": False, "comment": comment})
    colleague = {"X-Forwarded-User": "u1", "X-Forwarded-Groups": "stewards"}
    entries = team.http.get(REVIEW, headers=colleague).json()["entries"]
    assert [each["comment"] for each in entries] == ["Should be 12345", "Leave out Lotus Tea"]


def test_a_curator_with_a_scope_is_not_whoever_has_its_name(team):
    verify(team, "Zebra's total", ZEBRA)
    namesake = {"X-Forwarded-User": "u1", "X-Forwarded-Groups": "stewards", "X-Name": "boss"}
    assert team.http.get(VERIFIED, headers=namesake).json()["verified"] == []
    own = {"question": "Tea", "sql": f"{TOTAL} WHERE buyer = 'Lotus Tea'"}
    team.http.post(VERIFIED, json=own, headers=namesake)
    [listed] = team.http.get(VERIFIED, headers=namesake | {"X-Name": "New"}).json()["verified"]
    assert listed["question"] == "Tea"


def test_a_curator_cannot_replace_what_it_may_not_see(team):
    verify(team, "Zebra", ZEBRA)
    team.call("steward", "POST", VERIFIED, {"question": "zebra", "sql": TOTAL}, status=403)
    file = "".join(f'[[examples]]\nquestion = "{q}"\nsql = "{TOTAL}"\n' for q in ("Zebra", "All"))
    done = team.call("steward", "POST", f"{VERIFIED}/import", {"knowledge": file})
    assert (done["imported"], done["problems"][0]["question"]) == (1, "Zebra")
    assert team.ask("boss", "Zebra", None)["sql"] == ZEBRA


def test_why_one_failed_on_other_rows_is_kept_from_a_curator_with_a_scope(team, folder):
    verify(team, "Paths", "SELECT json_extract(amount, buyer) FROM orders WHERE amount < 0")
    change(folder, "INSERT INTO orders VALUES (3, 'west', 'Walrus Ltd', -1)")
    team.ask("boss", "Paths")
    change(folder, "DELETE FROM orders WHERE id = 3")
    boss, steward = (team.call(key, "GET", REVIEW)["set_aside"] for key in ("boss", "steward"))
    assert "Walrus" in boss[0]["fault"] and steward[0]["fault"]
    assert "Walrus" not in str([steward, team.call("steward", "GET", VERIFIED)])


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Orders 1, 200", "Orders 1,200", False),
        ("Top 1. 5 only", "Top 1.5 only", False),
        ("Over 10²", "Over 102", False),
        ("Stock > 5", "Stock >= 5", False),
        ("Stock > 5", "Stock < 5", False),
        ("Up 5%", "Up 5", False),
        ("Orders 1 2", "Orders 12", False),
        ("Sales of René", "Sales of Rene", False),
        ("Orders 1, 2, 3", "orders 1,2,3?", True),
        ("库存 ＞ ５ 的商品？", "库存>5的商品", True),
    ],
)
def test_what_is_the_same_question(one, other, is_same):
    assert (question_key(one) == question_key(other)) == is_same


def test_one_that_only_a_role_may_not_run_stays(team):
    verify(team, "People?", "SELECT person FROM territories")
    assert "verified" not in team.ask("east", "People?")
    assert team.ask("boss", "People?", None)["verified"]


@pytest.mark.parametrize("key", ["boss", "east"])
def test_one_that_no_longer_runs_is_set_aside_and_the_model_is_asked(team, folder, key):
    change(folder, "CREATE TABLE stock (n INT)")
    verify(team, "Stock?", "SELECT n FROM stock")
    change(folder, "DROP TABLE stock")
    assert team.ask(key, "Stock?")["sql"] == TOTAL
    [broken] = team.call("boss", "GET", REVIEW)["set_aside"]
    assert broken["question"] == "Stock?" and "stock" in broken["fault"]
    assert verify(team, "stock")["fault"] == ""
    assert team.ask(key, "Stock?", None)["verified"]


def test_sql_that_does_not_run_is_not_verified_and_a_deleted_one_is_not_used(team):
    team.call("boss", "POST", VERIFIED, {"question": "q", "sql": "DELETE FROM orders"}, status=422)
    made = verify(team, "Last month's total", f"{TOTAL} WHERE '2026-11-01' > ''")
    assert "fixes a date (2026)" in made["warnings"][0]
    team.call("boss", "DELETE", f"{VERIFIED}/{made['id']}")
    assert "verified" not in team.ask("boss", "Last month's total")


@pytest.mark.parametrize(
    ("question", "sql", "is_doubted"),
    [
        ("上个月的销售额", "SELECT 1 FROM orders_2026_11", True),
        ("近7天的订单", "SELECT 1 WHERE t > 1764547200000", True),
        ("上个星期的订单", "SELECT 1 WHERE week = '2026年第3周'", True),
        ("Year-to-date sales", "SELECT 1 WHERE d >= '2026-01-01'", True),
        ("Sales last month", "SELECT 1 WHERE d >= date('now', '-1 month')", False),
        ("Sales in November 2026", "SELECT 1 WHERE d >= '2026-11-01'", False),
        ("From 2024 until today", "SELECT 1 WHERE d >= '2024-01-01'", False),
    ],
)
def test_a_fixed_date_for_a_moving_period_is_doubted(question, sql, is_doubted):
    assert bool(doubts_about(question, sql)) == is_doubted


def test_they_go_out_to_files_and_come_back(team, tmp_path):
    pairs = [('总额 "全部"\\', f"{TOTAL}\n-- 😀\x7f"), ("Zebra", ZEBRA)]
    made = [verify(team, *pair) for pair in pairs]
    cases = map(json.loads, team.call("boss", "GET", f"{VERIFIED}/export?format=eval").splitlines())
    assert list(cases) == [{"question": q, "sql": sql, "db": "shop"} for q, sql in pairs]
    text = team.call("boss", "GET", f"{VERIFIED}/export")
    assert team.command("verified", "export").stdout == text
    for each in made:
        team.call("boss", "DELETE", f"{VERIFIED}/{each['id']}")

    broken = "\ufeff" + text + '[[examples]]\r\nquestion = "No"\r\nsql = "SELECT no FROM orders"'
    done = team.call("boss", "POST", f"{VERIFIED}/import", {"knowledge": broken})
    assert (done["imported"], [each["question"] for each in done["problems"]]) == (2, ["No"])
    assert team.call("boss", "GET", f"{VERIFIED}/export") == text
    (tmp_path / "k.toml").write_text(text, "utf-8")
    assert team.command("verified", "import", tmp_path / "k.toml").stdout == "Imported 2 of 2.\n"
