"""A store as 0.2.0 wrote it opens whole. The JSON file has what that release replied from it."""

import json
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

from askserve_client import AskServe
from tests.app.records.team import Team

HERE = Path(__file__).parent


def holds(now, then):
    """A reply may gain fields."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_everything_that_it_held_is_there(scripted, tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as connection:
        connection.executescript((HERE / "store-0004.sql").read_text("utf-8"))
        connection.executescript("UPDATE askserve_store_uploads SET expires = expires * 2")
    with Team(scripted, tmp_path) as team:
        assert [each["question"] for each in team.audit()].count("总金额？") == 1
        for request, then in json.loads((HERE / "store-0004.json").read_text("utf-8")).items():
            key, path = request.split()
            assert holds(team.call(key, "GET", path), then), request

        [turn] = team.call("east", "GET", "/conversations/周报")["turns"]
        link = f"/shared/{turn['shares'][0]}"
        assert team.call("east", "GET", link)["answer"] == "一共 10。"
        assert not team.call("boss", "GET", link).get("answer")

        [upload] = team.call("boss", "GET", "/uploads")["uploads"]
        query = {"sql": "SELECT * FROM cups", "database": upload["id"]}
        output = team.call("boss", "POST", "/sql/invoke", {"input": query})["output"]
        assert output["rows"] == [["mug", 3]]
        with AskServe(team.url, api_key="boss", trust_env=False) as client:
            client.add_to_upload(upload["id"], ("days.csv", b"day\n01/02/2026"))
            changed = client.change_upload(upload["id"], reading={"date_order": "day_first"})
        assert [each["rows"] for each in changed["tables"]] == [[["mug", 3]], [[date(2026, 2, 1)]]]

        assert 1 in team.call("boss", "GET", "/translation-memory").values()
