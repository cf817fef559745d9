import csv
import json

from tests.app.records.team import TOTAL
from tests.support.scripted_model import Say, run_sql
from tests.support.waiting import wait_until

BUYERS = "SELECT buyer FROM orders"


def test_every_route_is_on_record_with_no_cell(team, folder):
    asked = team.ask("boss", "=Who buys?", BUYERS, "Zebra Mining.", conversation="c")
    token = team.call("boss", "POST", f"/turns/{asked['turn']}/share")["token"]
    team.call("boss", "POST", "/sql/invoke", {"input": {"sql": "DROP TABLE orders"}}, status=422)
    team.call("east", "GET", f"/shared/{token}")
    team.call(
        "east", "POST", "/sql/invoke", {"input": {"sql": TOTAL, "database": "hr"}}, status=422
    )
    team.call("east", "POST", "/tools/sql_execute/invoke", {"input": {"sql": BUYERS}})
    call = {"name": "sql_execute", "arguments": {"sql": TOTAL}}
    headers = {"Authorization": "Bearer east", "Accept": "application/json, text/event-stream"}
    team.http.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        headers=headers,
    )
    team.scripted.say(
        Say(calls=[("ask_database", {"question": "Sum?"})]), run_sql(TOTAL), "A.", "B."
    )
    chat = team.call("kim", "POST", "/assistant/invoke", {"input": {"question": "Tell me"}})[
        "output"
    ]
    team.call("boss", "DELETE", "/conversations/c")

    records = team.audit(count=8)
    fields = ("caller", "route", "question", "sql", "outcome", "rows")
    assert [tuple(record[name] for name in fields) for record in records] == [
        ("boss", "/sql-agent/invoke", "=Who buys?", BUYERS, "ok", 2),
        ("boss", "/sql/invoke", "", "DROP TABLE orders", "sql_refused", 0),
        ("east", f"/shared/{token}", "=Who buys?", BUYERS, "ok", 1),
        ("east", "/sql/invoke", "", TOTAL, "unknown_database", 0),
        ("east", "/tools/sql_execute/invoke", "", BUYERS, "ok", 1),
        ("east", "/mcp", "", TOTAL, "ok", 1),
        ("kim", "/assistant/invoke", "Sum?", TOTAL, "ok", 1),
        ("kim", "/assistant/invoke", "Tell me", "", "no_query", 0),
    ]
    assert "Zebra" not in json.dumps(records)

    use = {each.pop("caller"): each for each in team.audit("--summary")}
    assert (use["boss"]["queries"], use["boss"]["not_run"], use["east"]["rows"]) == (2, 1, 3)
    assert use["boss"]["caller_id"] == records[0]["caller_id"]
    for key, reply in (("boss", asked), ("kim", chat)):
        assert use[key]["input_tokens"] == reply["usage"]["input_tokens"] > 0

    chosen = "--caller", "BOSS", "--outcome", "ok", "--search", "BUYER", "--since", "1d", "--csv"
    [row] = csv.DictReader(
        team.command("audit", *chosen).stdout.removeprefix("\ufeff").splitlines()
    )
    assert row["question"] == "'=Who buys?"
    assert "No record" in team.command("audit", "--until", "2020-01-01").stderr
    assert "--since: write" in team.command("audit", "--since", "soon").stderr


def test_what_is_refused_early_or_stopped_or_only_searches_is_on_record(team):
    query = {"input": {"sql": TOTAL}}
    refused = team.http.post(
        "/tools/sql_execute/invoke", json=query, headers={"Authorization": "Bearer broken"}
    )
    search = {"query": "zeb", "table": "orders", "column": "buyer"}
    team.call("steward", "POST", "/tools/find_values/invoke", {"input": search})
    turn = team.ask("asker", "Mine?", conversation="c")["turn"]
    team.call("asker", "POST", f"/turns/{turn}/run", {"sql": BUYERS}, status=403)
    team.scripted.say(Say("It is", fault="stall"))
    asked = {"question": "Stopped?", "conversation": "stopped"}
    events = team.events("/assistant/stream", asked, headers={"Authorization": "Bearer asker"})
    next(events)
    events.close()
    person = {"X-Forwarded-User": "Émile".encode(), "X-Forwarded-Groups": "stewards"}
    team.http.post("/sql/invoke", json=query, headers=person)

    assert team.audit("--caller", "Émile")[0]["sql"] == TOTAL
    records = wait_until(lambda: "Stopped?" in str(found := team.audit()) and found)
    seen = {
        (each["caller"], each["question"], each["sql"][:15], each["outcome"]) for each in records
    }
    assert seen >= {
        ("broken", "", TOTAL[:15], refused.json()["code"]),
        ("steward", "", "SELECT DISTINCT", "ok"),
        ("asker", "Mine?", BUYERS[:15], "forbidden"),
        ("asker", "Stopped?", "", "cancelled"),
    }
    team.call("asker", "GET", "/conversations/stopped", status=404)


def test_a_question_asked_as_a_key_is_not_put_down_to_it(team):
    team.scripted.say(run_sql(TOTAL))
    team.command("ask", "Borrowed?", "--as", "east", "--csv")
    [record] = team.audit("--search", "Borrowed?")
    assert (record["caller"], record["caller_id"]) == ("local as east", "local")
