from types import SimpleNamespace

from app.records.linked_runs import kept_of
from chains.notices import Notice
from tests.app.records.team import TOTAL, change


def share(team, key, sql, answer):
    turn = team.ask(key, "What is there?", sql, answer, conversation="c")["turn"]
    link = team.call(key, "POST", f"/turns/{turn}/share")
    assert link["url"] == f"{team.url}/playground#shared/{link['token']}"
    team.scripted.reset()
    return turn, f"/shared/{link['token']}"


def test_a_link_runs_as_its_viewer_with_no_model(team):
    _, link = share(team, "boss", TOTAL, "It is 987664.")
    own, east = (team.call(key, "GET", link) for key in ("boss", "east"))
    assert (own["question"], own["sql"], own["rows"], own["answer"]) == (
        "What is there?",
        TOTAL,
        [[987664]],
        "It is 987664.",
    )
    assert east["rows"] == [[10]] and "answer" not in east and "9876" not in str(east)
    assert team.scripted.requests == []
    team.call("words", "GET", link, status=403)
    team.call("nobody", "GET", link, status=401)


def test_behind_a_proxy_with_tls_the_link_is_the_browsers_address(team):
    turn, link = share(team, "boss", TOTAL, "There.")
    headers = {"Authorization": "Bearer boss", "Host": "ask.example", "X-Forwarded-Proto": "HTTPS"}
    url = team.http.post(f"/turns/{turn}/share", headers=headers).json()["url"]
    assert url == f"https://ask.example/playground#{link[1:]}"


def test_another_site_cannot_change_a_visitors_records(team):
    turn, link = share(team, "boss", TOTAL, "There.")
    signed_in = team.http.post("/sign-in", headers={"Authorization": "Bearer boss"})
    team.http.cookies.clear()
    cookie = {"Cookie": signed_in.headers["Set-Cookie"].partition(";")[0]}
    foreign = {"Origin": "https://other.example", "Sec-Fetch-Site": "same-site"}
    for method, path in (
        ("DELETE", link),
        ("PATCH", "/conversations/c"),
        ("POST", f"/turns/{turn}/pin"),
        ("POST", "/databases/shop/verified"),
    ):
        refusal = team.http.request(method, path, headers=cookie | foreign)
        assert refusal.json()["code"] == "foreign_origin"
    assert team.http.get(link, headers=cookie).is_success


def test_a_link_is_current_and_its_answer_goes_once_the_rows_change(team, folder):
    _, link = share(team, "boss", "SELECT title FROM goods", "A kettle.")
    assert team.call("asker", "GET", link)["answer"] == "A kettle."
    change(folder, "INSERT INTO goods VALUES ('Lamp')")
    opened = team.call("asker", "GET", link)
    assert opened["rows"] == [["Kettle"], ["Lamp"]] and "answer" not in opened


def test_its_answer_is_only_for_those_with_the_authors_view(team):
    _, link = share(team, "east2", "SELECT COUNT(*) FROM orders", "华东有 1 个订单。")
    assert team.call("east", "GET", link)["answer"] == "华东有 1 个订单。"
    west = team.call("west", "GET", link)
    assert west["rows"] == [[1]] and "华东" not in str(west)
    _, link = share(team, "east2", "SELECT MIN(amount) FROM orders", "In the east it is 10.")
    boss = team.call("boss", "GET", link)
    assert boss["rows"] == [[10]] and "answer" not in boss


def test_a_viewer_who_may_not_run_it_learns_nothing_of_it(team):
    _, link = share(team, "boss", "SELECT person FROM territories", "Kim.")
    assert "territories" not in str(team.call("east", "GET", link, status=403))


def test_only_its_author_can_revoke_it(team):
    turn, link = share(team, "east", TOTAL, "Ten.")
    assert link.endswith(team.call("east", "POST", f"/turns/{turn}/share")["token"])
    team.call("boss", "DELETE", link, status=404)
    assert [f"/shared/{each['id']}" for each in team.call("east", "GET", "/shared")["shares"]] == [
        link
    ]
    team.call("east", "DELETE", link)
    team.call("boss", "GET", link, status=404)


def test_a_board_is_its_owners_and_outlives_the_conversation(team, folder):
    turn = team.ask("kim", "Total?", conversation="board")["turn"]
    pin = team.call("kim", "POST", f"/turns/{turn}/pin")["id"]
    team.call("kim", "DELETE", "/conversations/board")
    change(folder, "INSERT INTO territories VALUES ('kim', 'east')")
    assert [each["question"] for each in team.call("kim", "GET", "/pins")["pins"]] == ["Total?"]
    assert team.call("kim", "GET", f"/pins/{pin}")["rows"] == [[987664]]
    for path in (f"/pins/{pin}", f"/shared/{pin}"):
        team.call("boss", "GET", path, status=404)
    team.call("kim", "DELETE", f"/pins/{pin}")
    assert team.call("kim", "GET", "/pins") == {"pins": [], "next": ""}


def test_only_the_sql_that_its_author_sees_is_shared(team):
    turn = team.ask("boss", "Total?", conversation="edited")["turn"]
    team.call("boss", "POST", f"/turns/{turn}/run", {"sql": "SELECT 1"})
    for sql in (TOTAL, "SELECT 1"):
        link = team.call("boss", "POST", f"/turns/{turn}/share", {"sql": sql, "title": "合计"})
        opened = team.call("east", "GET", f"/shared/{link['token']}")
        assert (opened["sql"], opened["question"], opened["own"]) == (sql, "合计", False)
    team.call("boss", "POST", f"/turns/{turn}/share", {"sql": "SELECT 2"}, status=422)


def test_an_answer_saved_with_an_unsupported_number_is_not_shared():
    run = {"sql": TOTAL, "columns": [], "rows": [[1]], "truncated": False, "question": ""}
    doubt = Notice.from_json({"text": "5555?", "code": "sql.unsupported_numbers", "params": {}})
    for warnings, answer in [([], "It is 5555."), ([doubt], "")]:
        turn = SimpleNamespace(result={**run, "answer": "It is 5555.", "warnings": warnings})
        assert kept_of(turn, {**run, "warnings": []}, with_answer=True)["answer"] == answer


def test_claims_go_once_the_same_rows_come_in_another_order(team, folder):
    change(
        folder, "CREATE TABLE stock (name TEXT, n INT); INSERT INTO stock VALUES ('A', 7), ('B', 9)"
    )
    _, link = share(team, "boss", "SELECT name, n FROM stock", "B has 9.")
    assert team.call("boss", "GET", link)["claims"][0]["row"] == 1
    change(folder, "UPDATE stock SET rowid = 5 WHERE n = 7")
    opened = team.call("boss", "GET", link)
    assert (opened["rows"][0], opened["answer"], opened["claims"]) == (["B", 9], "B has 9.", [])


def test_an_answer_goes_once_rows_beyond_the_cut_change(team, folder):
    many = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)"
    change(folder, f"CREATE TABLE sales AS {many} SELECT 'day ' || i AS day, 2 AS amount FROM n")
    _, link = share(team, "boss", "SELECT day, amount FROM sales", "The total is 3,000.")
    before = team.call("boss", "GET", link)
    assert before["truncated"] and before["answer"] == "The total is 3,000."
    change(folder, "UPDATE sales SET amount = 9 WHERE day = 'day 1500'")
    after = team.call("boss", "GET", link)
    assert after["rows"] == before["rows"] and "answer" not in after


def test_only_its_owner_changes_a_pin(team):
    turn = team.ask("kim", "Total?", conversation="pinned")["turn"]
    pin = "/pins/" + team.call("kim", "POST", f"/turns/{turn}/pin")["id"]
    team.call("kim", "PATCH", pin, {"title": "合计"})
    team.call("kim", "PATCH", pin, {"chart": {"shown": False}})
    team.call("boss", "PATCH", pin, {"title": "Mine"}, status=404)
    opened = team.call("kim", "GET", pin)
    assert (opened["question"], opened["chart"]) == ("合计", {"shown": False})
