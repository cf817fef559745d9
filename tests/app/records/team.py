"""A service with a curator, two regions and a store of its own."""

import json
import sqlite3
from contextlib import closing

from tests.support.scripted_model import run_sql
from tests.support.service import Service, run_cli
from tests.support.waiting import wait_until

DATA = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, region TEXT, buyer TEXT, amount INT);
INSERT INTO orders VALUES (1, 'east', 'Lotus Tea', 10), (2, 'west', 'Zebra Mining', 987654);
CREATE TABLE goods (title TEXT); INSERT INTO goods VALUES ('Kettle');
CREATE TABLE territories (person TEXT, region TEXT); INSERT INTO territories VALUES ('kim', 'west');
"""
SETTINGS = """
[databases.shop]
url = "sqlite:///{folder}/shop.db"
[roles.regional.scope.shop]
exclude_tables = ["territories"]
row_filters.orders = "region = :region"
[roles.roaming.scope.shop]
row_filters.orders = "region IN (SELECT region FROM territories WHERE person = :person)"
[roles.steward]
groups = ["stewards"]
curator = true
scope.shop.row_filters.orders = "region = 'east'"
[roles.broken.scope.shop]
row_filters.orders = "no_such_column = 1"
[proxy]
user_header = "X-Forwarded-User"
groups_header = "X-Forwarded-Groups"
addresses = ["127.0.0.1"]
name_header = "X-Name"
[keys.steward]
key = "steward"
role = "steward"
[keys.broken]
key = "broken"
role = "broken"
[keys.asker]
key = "asker"
routes = {asker}
[keys.boss]
key = "boss"
[keys.east]
key = "east"
role = "regional"
attributes = {{ region = "{east}" }}
[keys.east2]
key = "east2"
role = "regional"
attributes = {{ region = "{east}" }}
[keys.west]
key = "west"
role = "regional"
attributes = {{ region = "west" }}
[keys.kim]
key = "kim"
role = "roaming"
attributes = {{ person = "kim" }}
[keys.words]
key = "words"
routes = ["/translate"]
"""
TOTAL = "SELECT SUM(amount) AS total FROM orders"


def change(folder, script):
    with closing(sqlite3.connect(folder / "shop.db")) as connection:
        connection.executescript(script)


class Team(Service):
    def __init__(self, scripted, folder, store="", *, east="east", asker=None, **variables):
        if not (folder / "shop.db").exists():
            change(folder, DATA)
        self.scripted = scripted
        self.store = store or f"sqlite:///{folder}/store.sqlite"
        routes = json.dumps(asker or ["/sql-agent", "/assistant"])
        toml = SETTINGS.format(folder=folder, east=east, asker=routes)
        super().__init__(scripted, toml=toml, ASKSERVE_STORE_URL=self.store, **variables)

    def call(self, key, method, path, body=None, status=None):
        reply = self.http.request(
            method, path, json=body, headers={"Authorization": f"Bearer {key}"}
        )
        assert reply.status_code == status if status else reply.is_success, reply.text
        is_json = reply.headers.get("content-type") == "application/json"
        return reply.json() if is_json and reply.content else reply.text

    def chat(self, key, question, *replies):
        self.scripted.reset()
        self.scripted.say(*replies)
        asked = {"question": question, "conversation": "chat"}
        return self.call(key, "POST", "/assistant/invoke", {"input": asked})["output"]

    def ask(self, key, question, sql=TOTAL, answer="There.", **fields):
        """With no `sql`, no model is expected."""
        self.scripted.reset()
        self.scripted.say(*([run_sql(sql)] if sql else []), answer)
        return self.call(
            key, "POST", "/sql-agent/invoke", {"input": {"question": question, **fields}}
        )["output"]

    def sent(self):
        return json.dumps(self.scripted.requests, ensure_ascii=False)

    def command(self, *arguments):
        return run_cli(
            *arguments, model=self.scripted, cwd=self.folder, ASKSERVE_STORE_URL=self.store
        )

    def audit(self, *arguments, count=1):
        def records():
            lines = self.command("audit", "--json", *arguments).stdout.splitlines()
            found = list(map(json.loads, lines))
            # A query's start may reach the store a round before its end.
            have_ended = all(each.get("outcome") != "started" for each in found)
            return len(found) >= count and have_ended and found

        return wait_until(records)
