"""A sum that a join multiplies is said to be so, wherever its rows go."""

import io
import json

import openpyxl
import pytest

from askserve_client import AskServe
from tests.app.records.team import Team, change
from tests.support.scripted_model import Say, run_sql
from tests.support.service import run_cli

LINES = """
CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id INT REFERENCES orders (id), item TEXT);
INSERT INTO lines (order_id, item) VALUES (1, 'a'), (1, 'b'), (1, 'c'), (2, 'a');
"""
TRIPLED = "SELECT SUM(o.amount) AS total FROM orders o JOIN lines l ON l.order_id = o.id"
RIGHT = "SELECT SUM(amount) AS total FROM orders"
# The model sends the query again after its second look, and code writes the answer.
INSISTS = run_sql(TRIPLED), run_sql(TRIPLED)


@pytest.fixture(scope="module")
def shop(scripted_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    team = Team(scripted_server, folder)
    change(folder, LINES)
    with team:
        team.http.headers["X-AskServe-Notices"] = "true"
        yield team


def codes(reply, warnings=None):
    by_text = {each["text"]: each["code"] for each in reply.get("notices", ())}
    return [by_text[each] for each in (reply["warnings"] if warnings is None else warnings)]


def asked(shop, route, question, *replies, key="boss", **fields):
    shop.scripted.reset()
    shop.scripted.say(*replies)
    given = {"question": question, "conversation": f"{route}-{question}", **fields}
    return shop.call(key, "POST", f"/{route}/invoke", {"input": given})["output"]


def opened(shop, turn, key="boss", **choice):
    token = shop.call("boss", "POST", f"/turns/{turn}/share", choice)["token"]
    return shop.call(key, "GET", f"/shared/{token}")


def is_multiplied(warnings):
    return any("counted more than once" in each and "lines" in each for each in warnings)


def test_a_turn_lists_its_runs_and_a_saved_one_has_the_same(shop):
    reply = asked(shop, "sql-agent", "Sales", *INSISTS)
    [run] = reply["queries"]
    assert (run["name"], run["database"], run["question"]) == ("result_1", "shop", "Sales")
    assert (run["sql"], run["rows"]) == (TRIPLED, [[987684]]) and is_multiplied(run["warnings"])
    [saved] = shop.call("boss", "GET", "/conversations/sql-agent-Sales")["turns"]
    assert saved["queries"] == reply["queries"]


def test_a_stream_has_the_findings_as_soon_as_the_rows(shop):
    shop.scripted.reset()
    shop.scripted.say(*INSISTS)
    with AskServe(shop.url, api_key="boss") as client:
        chunks = list(client.sql_agent.stream({"question": "Sum"}))
    assert is_multiplied(next(chunk for chunk in chunks if "rows" in chunk)["warnings"])


def test_a_link_and_a_pin_are_checked_on_their_viewers_own_rows(shop):
    turn = asked(shop, "sql-agent", "Takings", *INSISTS)["turn"]
    assert codes(opened(shop, turn)) == ["sql.fan_out"]
    assert "sql.fan_out" in codes(opened(shop, turn, "east", title="Another title"))
    # The one order in the west has one line, so its sum is right.
    assert "sql.fan_out" not in codes(opened(shop, turn, "west"))
    pin = shop.call("boss", "POST", f"/turns/{turn}/pin")["id"]
    assert codes(shop.call("boss", "GET", f"/pins/{pin}")) == ["sql.fan_out"]


def test_a_finding_that_needs_the_question_outlasts_a_new_title(shop):
    counted = run_sql("SELECT COUNT(*) FROM orders o JOIN lines l ON l.order_id = o.id")
    turn = asked(shop, "sql-agent", "How many orders", counted, counted, "Four.")["turn"]
    assert "sql.fan_out" in codes(opened(shop, turn, "east", title="Volume"))


def test_the_authors_warnings_reach_only_a_viewer_with_the_same_rows(shop):
    sql = "SELECT amount FROM orders WHERE buyer IN ('Lotus Tea', 'Zebra Minig')"
    reply = asked(shop, "sql-agent", "Two buyers", run_sql(sql), run_sql(sql), "There.")
    assert "Zebra Mining" in str(reply["warnings"])
    assert opened(shop, reply["turn"])["warnings"] == reply["warnings"]
    assert "Zebra Mining" not in str(opened(shop, reply["turn"], "east"))


def test_edited_and_typed_sql_is_checked(shop):
    turn = asked(shop, "sql-agent", "Income", run_sql(RIGHT), "It is that.")["turn"]
    assert codes(opened(shop, turn)) == []
    edit = shop.call("boss", "POST", f"/turns/{turn}/run", {"sql": TRIPLED})
    assert codes(edit) == codes(opened(shop, turn)) == ["sql.fan_out"]
    typed = shop.call("boss", "POST", "/conversations/typed/turns", {"sql": TRIPLED})
    assert codes(typed) == codes(opened(shop, typed["turn"])) == ["sql.fan_out"]


def test_the_assistant_lists_each_run_and_its_model_is_told(shop):
    first, second = (
        Say(calls=[("ask_database", {"question": each})]) for each in ("Sum", "Sum again")
    )
    script = first, *INSISTS, second, run_sql(RIGHT), "Less.", "Both are there."
    reply = asked(shop, "assistant", "Compare", *script)
    runs = [(run["name"], run["step"], is_multiplied(run["warnings"])) for run in reply["queries"]]
    assert runs == [("result_1", 0, True), ("result_2", 1, False)]
    told = json.loads(shop.scripted.requests[3]["messages"][-1]["content"])
    assert is_multiplied(told["warnings"])
    assert codes(opened(shop, reply["turn"], step=0)) == ["sql.fan_out"]
    assert codes(opened(shop, reply["turn"])) == []


def test_the_assistant_recalls_an_answer_with_its_findings(shop):
    asks = Say(calls=[("ask_database", {"question": "Sum"})])
    asked(shop, "assistant", "Sum", asks, *INSISTS, "It is 987684.", conversation="recalled")
    asked(shop, "assistant", "And in euros?", "Fewer.", conversation="recalled")
    recap = shop.scripted.requests[0]["messages"][-2]["content"]
    assert "987684" not in recap and recap.count("more than once") == 1


def test_an_answer_in_an_envelope_and_in_a_chat_has_the_findings(shop):
    shop.scripted.reset()
    shop.scripted.say(*INSISTS, *INSISTS)
    assert is_multiplied(shop.call("boss", "POST", "/sql-agent?nl_query=Sum")["warnings"])
    chat = {"model": "sql-agent", "messages": [{"role": "user", "content": "Sum"}]}
    [choice] = shop.call("boss", "POST", "/v1/chat/completions", chat)["choices"]
    reply = choice["message"]["content"]
    assert reply.startswith("Some rows of orders") and reply.count("more than once") == 1


def test_a_tool_gives_the_run_with_its_rows_once(shop):
    shop.scripted.reset()
    shop.scripted.say(*INSISTS)
    given = {"input": {"question": "Sum"}}
    result = shop.call("boss", "POST", "/tools/ask_database/invoke", given)["output"]
    assert is_multiplied(result["queries"][0]["warnings"])
    assert json.dumps(result).count("987684") == 1


@pytest.mark.parametrize(("language", "word"), [("en", "more than once"), ("zh", "重复")])
def test_an_export_has_the_findings(shop, language, word):
    given = {"sql": TRIPLED, "format": "xlsx", "language": language}
    reply = shop.http.post("/export", json=given, headers={"Authorization": "Bearer boss"})
    [warning] = json.loads(reply.headers["X-Warnings"])
    notes = openpyxl.load_workbook(io.BytesIO(reply.content)).worksheets[1]
    assert word in warning and warning in [value for _, value in notes.values]


def test_the_client_warns_of_a_csv_file(shop, tmp_path):
    with AskServe(shop.url, api_key="boss") as client, pytest.warns(match="sum.csv: Some rows"):
        assert client.export(TRIPLED, tmp_path / "sum.csv") == 1


def test_a_curator_is_told_and_so_is_whoever_gets_the_verified_query(shop):
    given, shelf = {"question": "Verified sales", "sql": TRIPLED}, "/databases/shop/verified"
    assert codes(shop.call("boss", "POST", f"{shelf}/check", given)) == ["sql.fan_out"]
    assert codes(shop.call("boss", "POST", shelf, given)) == ["sql.fan_out"]
    knowledge = f'[[examples]]\nquestion = "Imported sales"\nsql = "{TRIPLED}"'
    imported = shop.call("boss", "POST", f"{shelf}/import", {"knowledge": knowledge})
    assert is_multiplied(each["reason"] for each in imported["problems"])
    reply = asked(shop, "sql-agent", "Verified sales", mode="rows")
    assert reply["verified"] and is_multiplied(reply["warnings"])


def test_a_curator_is_told_why_a_query_cannot_run_and_not_what_it_may_do(shop):
    for sql, code in (("SELEC 1 (", "sql_refused"), (f"{TRIPLED} WHERE o.nope = 1", "sql_failed")):
        given = {"question": "Broken", "sql": sql}
        reply = shop.call("boss", "POST", "/databases/shop/verified/check", given, 422)
        assert reply["code"] == code


def test_plain_sql_is_checked_only_if_it_comes_with_a_question(shop):
    def run(**more):
        given = {"input": {"sql": TRIPLED, **more}}
        return shop.call("boss", "POST", "/sql/invoke", given)["output"]

    assert codes(run()) == []
    assert codes(run(question=TRIPLED)) == codes(run(question="Sales")) == ["sql.fan_out"]


def test_a_terminal_chat_warns_each_time(shop):
    answer = Say(calls=[("ask_database", {"question": "Sum"})]), *INSISTS, "There."
    shop.scripted.reset()
    shop.scripted.say(*answer, *answer)
    done = run_cli("chat", model=shop.scripted, cwd=shop.folder, input="Sum\nOnce more\n")
    assert done.stdout.count("987684") == done.stdout.count("more than once") == 2
    assert done.stdout.index("more than once") < done.stdout.index("987684")
    assert "more than once" not in done.stderr


def test_the_terminal_opens_with_a_doubt_and_says_it_once(shop):
    shop.scripted.reset()
    shop.scripted.say(*INSISTS)
    done = shop.command("ask", "销售额是多少？")
    assert "重复计算" in done.stdout.splitlines()[0] and "987684" in done.stdout
    assert "in doubt" in done.stdout and "more than once" not in done.stdout + done.stderr


def test_the_terminal_shows_rows_and_warnings_though_the_answer_breaks_off(shop):
    shop.scripted.reset()
    shop.scripted.say(run_sql(RIGHT), Say("It comes to about", fault="end_early"))
    done = shop.command("ask", "Sum", "--as", "west")
    assert done.returncode == 1 and "987654" in done.stdout and "your role" in done.stderr
