"""A team on two replicas, under faults: is a saved turn lost, or another's row shown?

python -m benchmarks.load_team [--actions 3000]

The replicas share a PostgreSQL store, and one is killed and replaced on the way. Each member has
a region, and every cell of a region carries its mark. All replies and prompts are searched for
marks.
"""

import argparse
import asyncio
import json
import random
import re
from collections import Counter
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory

import aiohttp

from benchmarks.load_faults import MODEL_FAULTS, UNSTREAMED, kill_a_connection
from benchmarks.load_rig import conclude, forget_own_settings
from tests.support.database_servers import MariaDB, PostgreSQL
from tests.support.database_servers import run_sql as administer
from tests.support.scripted_model import Say, ScriptedModel, run_sql
from tests.support.service import Service

MEMBERS, CALLERS_EACH, ORDERS_EACH = 8, 2, 2_000
LEAVING_SHARE = 0.1
KILLED_AT, REPLACED_AT = 0.4, 0.5
MARK = re.compile(r"mark(\d+)x")
LATEST = "SELECT id, buyer FROM orders ORDER BY id DESC LIMIT 5"
# What a killed connection may cost a request.
PASSING = {"database_unavailable", "store_unavailable"}
ROLE = """
[roles.regional]
token_budget = "1000000000/day"
scope.default.row_filters.orders = "region = :region"
"""
KEY = '[keys.m{0}]\nkey = "key-{0}"\nrole = "regional"\nattributes = {{ region = {0} }}\n'

mixed_prompts = []


def script(body):
    """The answer repeats the marks in its prompt, so a leak into a prompt reaches a reply too."""
    prompt = json.dumps(body["messages"])
    marks = set(MARK.findall(prompt))
    if len(marks) > 1:
        mixed_prompts.append(marks)
    # The history holds earlier questions, whose faults did not strike.
    if fault := MODEL_FAULTS[name := re.findall(r"fault-([a-z]+)", prompt)[-1]][1]:
        return fault if body.get("stream") else UNSTREAMED.get(name, fault)
    if body.get("tools"):
        return run_sql(LATEST, delay=0.05)
    return Say(" ".join(f"Seen mark{mark}x." for mark in marks), token_delay=0.02)


class UnexpectedError(Exception):
    pass


class RefusedError(Exception):
    """As a fault calls for."""


class Soak:
    def __init__(self, urls):
        self.urls, self.killed = urls, set()
        self.outcomes = Counter()
        self.turns, self.uploads, self.links = [], [], []
        self.foreign_rows = 0
        self.chance = random.Random(1)

    async def call(self, member, method, path, *, expect=(), **options):
        """The text of a reply from any replica. `expect` lists the statuses of a right refusal."""
        url = self.chance.choice(self.urls)
        headers = {"Authorization": f"Bearer key-{member}"}
        try:
            async with self.session.request(
                method, url + path, headers=headers, **options
            ) as reply:
                text = await reply.text()
        except aiohttp.ClientError as error:
            if url in self.killed:
                raise RefusedError("its replica was killed") from None
            raise UnexpectedError(f"{type(error).__name__} at {path}") from None
        self.foreign_rows += bool(set(MARK.findall(text)) - {str(member)})
        status, failure = reply.status, json.loads(text) if reply.status >= 400 else None
        if streamed := re.search(r"^event: error\r\ndata: (.*)", text, re.MULTILINE):
            failure = json.loads(streamed[1])
            status = failure["status_code"]
        if failure and (status in expect or failure["code"] in PASSING):
            raise RefusedError(f"{status} {failure['code']}")
        if failure or expect:
            raise UnexpectedError(f"{status} at {path}: {text[:200]}")
        return text

    async def ask(self, member):
        faults = {name: each for name, each in MODEL_FAULTS.items() if name != "invalid"}
        [fault] = self.chance.choices(list(faults), [each[0] for each in faults.values()])
        # Every member uses the same ids.
        name = f"talk-{self.chance.randrange(40)}"
        asked = {"question": f"Who bought last? fault-{fault}", "conversation": name}
        path = f"/sql-agent/{self.chance.choice(['invoke', 'stream'])}"
        expect = () if fault == "none" else [faults[fault][2]]
        text = await self.call(member, "POST", path, json={"input": asked}, expect=expect)
        if turn := re.search(r'"turn":"(\w+)"', text):
            self.turns.append((member, name, turn[1]))
        elif "not saved" in text:
            raise RefusedError("answered, with a warning that it was not saved")
        require(turn and f"mark{member}x" in text, "a turn with the member's rows")

    async def reread(self, member):
        if own := [each for each in self.turns if each[0] == member]:
            _, name, turn = self.chance.choice(own[-20:])
            text = await self.call(member, "GET", f"/conversations/{name}")
            require(turn in text, "a saved turn")

    async def share(self, member):
        if self.turns:
            owner, _, turn = self.chance.choice(self.turns)
            expect = () if owner == member else [404]
            text = await self.call(member, "POST", f"/turns/{turn}/share", expect=expect)
            self.links.append(json.loads(text)["token"])

    async def open_link(self, member):
        if self.links:
            text = await self.call(member, "GET", f"/shared/{self.chance.choice(self.links)}")
            require(f"mark{member}x" in text, "the viewer's own rows")

    async def export(self, member):
        text = await self.call(member, "POST", "/export", json={"sql": "SELECT * FROM orders"})
        require(len(MARK.findall(text)) == ORDERS_EACH, "a whole export")

    async def upload(self, member):
        if sum(owner == member for owner, _ in self.uploads) < 10:
            form = aiohttp.FormData()
            lines = [f"mark{member}x note,{number}" for number in range(100)]
            form.add_field("file", "\n".join(["note,amount", *lines]), filename="notes.csv")
            text = await self.call(member, "POST", "/uploads", data=form)
            self.uploads.append((member, json.loads(text)["id"]))

    async def query_upload(self, member, upload=None):
        if self.uploads:
            owner, name = upload or self.chance.choice(self.uploads)
            query = {"input": {"sql": "SELECT * FROM notes", "database": name}}
            expect = () if owner == member else [422]
            text = await self.call(member, "POST", "/sql/invoke", json=query, expect=expect)
            require(len(MARK.findall(text)) == 100, "an upload's rows")

    async def act(self, member):
        weights = {self.ask: 10, self.reread: 3, self.share: 3, self.open_link: 2}
        weights |= {self.export: 1, self.upload: 0.5, self.query_upload: 2}
        [action] = self.chance.choices(list(weights), list(weights.values()))
        leaves = self.chance.random() < LEAVING_SHARE
        try:
            await asyncio.wait_for(action(member), self.chance.random() / 2 if leaves else 120)
            outcome = "done"
        except TimeoutError:
            outcome = "caller left" if leaves else "! no reply"
        except RefusedError as error:
            outcome = str(error)
        except UnexpectedError as error:
            outcome = f"! {error}"
        self.outcomes[action.__name__, outcome] += 1

    async def count_lost(self):
        """With no fault left, everything that was acknowledged is asked for again."""
        pages = {
            (member, name): await self.call(member, "GET", f"/conversations/{name}?limit=200")
            for member, name in {turn[:2] for turn in self.turns}
        }
        for upload in self.uploads * 2:
            await self.query_upload(upload[0], upload)
        return sum(turn not in pages[member, name] for member, name, turn in self.turns)


def require(holds, what):
    if not holds:
        raise UnexpectedError(f"missing: {what}")


def kill_a_store_connection(server, url):
    with suppress(Exception):
        administer(
            server.url(),
            "SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity "
            f"WHERE datname = '{url.rpartition('/')[2]}' ORDER BY random() LIMIT 1) AS one",
        )


async def run(soak, actions, doomed, start_replica, cut_connections):
    async def caller(member):
        while soak.outcomes.total() < actions:
            await soak.act(member)

    async def progress(share):
        while soak.outcomes.total() < actions * share:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def replace_a_replica():
        await progress(KILLED_AT)
        soak.killed.add(doomed.url)
        doomed.process.kill()
        soak.urls.remove(doomed.url)
        await progress(REPLACED_AT)
        soak.urls.append((await asyncio.to_thread(start_replica)).url)

    async def cut():
        while True:
            await asyncio.sleep(2)
            await asyncio.to_thread(cut_connections)

    async with aiohttp.ClientSession() as soak.session:
        cutting = asyncio.create_task(cut())
        await asyncio.gather(replace_a_replica(), *map(caller, [*range(MEMBERS)] * CALLERS_EACH))
        cutting.cancel()
        return await soak.count_lost()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=3_000)
    actions = parser.parse_args().actions
    forget_own_settings()
    with ExitStack() as stack:
        mariadb, postgres = stack.enter_context(MariaDB()), stack.enter_context(PostgreSQL())
        model = stack.enter_context(ScriptedModel(script, record=False))
        database, store = mariadb.create_database(), postgres.create_database()
        administer(
            database,
            "CREATE TABLE orders (id INT PRIMARY KEY, region INT, buyer VARCHAR(40), KEY (region))",
            f"INSERT INTO orders SELECT seq, seq % {MEMBERS}, "
            f"CONCAT('mark', seq % {MEMBERS}, 'x ', seq % 3) FROM seq_1_to_{MEMBERS * ORDERS_EACH}",
        )
        replicas = []

        def start_replica():
            replica = Service(
                model,
                toml=ROLE + "".join(map(KEY.format, range(MEMBERS))),
                ASKSERVE_DATABASE_URL=database,
                ASKSERVE_STORE_URL=store,
                ASKSERVE_MODEL_TIMEOUT=10,
                ASKSERVE_MODEL_STALL_TIMEOUT=5,
                XDG_CACHE_HOME=stack.enter_context(TemporaryDirectory()),
            )
            replicas.append(stack.enter_context(replica))
            return replica

        def cut_connections():
            kill_a_connection(mariadb, random.Random())
            kill_a_store_connection(postgres, store)

        soak = Soak([start_replica().url, start_replica().url])
        lost = asyncio.run(run(soak, actions, replicas[1], start_replica, cut_connections))
        logs = "".join(replica.log() for replica in replicas)
    for (action, outcome), count in sorted(soak.outcomes.items()):
        print(f"{count:>6}  {action}: {outcome}")
    print(*re.findall(r"^Traceback.*\n(?: .*\n)+.*", logs, re.MULTILINE)[:3], sep="\n")
    print(f"Acknowledged: {len(soak.turns)} turns and {len(soak.uploads)} uploads")
    conclude(
        {
            "no acknowledged turn or upload is lost": soak.turns and soak.uploads and not lost,
            "no reply holds another's row": not soak.foreign_rows,
            "no prompt holds the rows of two members": not mixed_prompts,
            "each action ended as it should": not any(name[0] == "!" for _, name in soak.outcomes),
            "the logs hold no traceback": "Traceback" not in logs,
        }
    )


if __name__ == "__main__":
    main()
