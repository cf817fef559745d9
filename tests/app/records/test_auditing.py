import csv
import json

from tests.app.records.team import TOTAL
from tests.support.scripted_model import Say, run_sql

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
    for key, reply in (("boss", asked), ("kim", chat)):
        assert use[key]["input_tokens"] == reply["usage"]["input_tokens"] > 0

    chosen = "--caller", "BOSS", "--outcome", "ok", "--search", "BUYER", "--since", "1d", "--csv"
    [row] = csv.DictReader(
        team.command("audit", *chosen).stdout.removeprefix("\ufeff").splitlines()
    )
    assert row["question"] == "'=Who buys?"
    assert "No record" in team.command("audit", "--until", "2020-01-01").stderr
    assert "--since: write" in team.command("audit", "--since", "soon").stderr
