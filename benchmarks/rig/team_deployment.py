"""Two replicas for a team, and the faults that strike them.

Replicas are killed and replaced on the way. A PostgreSQL store has its connections cut. A SQLite
store is on a small disk of its own (Linux only), which fills for a while; it is backed up under
load, and restored at the end. Each member has a region, and every cell of a region carries its
mark. All replies and prompts are searched for marks.
"""

import asyncio
import json
import random
import re
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from benchmarks.rig import scratch
from benchmarks.rig.faulty_model import MODEL_FAULTS, UNSTREAMED
from benchmarks.rig.servers import (
    kill_a_connection,
)
from benchmarks.rig.team_actions import LATEST, MARK, ORDERS_EACH
from tests.support.database_servers import MariaDB, PostgreSQL
from tests.support.database_servers import run_sql as administer
from tests.support.identity_provider import IdentityProvider
from tests.support.scripted_model import Say, ScriptedModel, run_sql
from tests.support.service import COMMAND, Service, environment

MEMBERS, CALLERS_EACH = 8, 2
# As shares of all the actions.
KILLED_AT, FULL_FROM, FULL_UNTIL, BACKED_UP_AT = (0.15, 0.45, 0.8), 0.35, 0.55, 0.7
SETTINGS = """
[oidc]
issuer = "{}"
client_id = "askserve"
client_secret = "a-secret-that-is-long-enough"
[roles.regional]
groups = ["sales"]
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


@contextmanager
def small_disk():
    """Gives its folder, a command's prefix that sees it, and a path for a file to fill it."""
    with TemporaryDirectory() as folder:
        mounting = 'mount -t tmpfs -o size=200m small "$0" && echo && exec cat'
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["unshare", "-rm", "sh", "-c", mounting, folder], **pipes) as holder:
            assert holder.stdout.readline(), "No disk can be mounted here."
            entering = (
                f'exec nsenter -t {holder.pid} -U -m --preserve-credentials env -C "$PWD" "$@"'
            )
            yield (
                folder,
                ["sh", "-c", entering, "sh"],
                Path(f"/proc/{holder.pid}/root{folder}/filler"),
            )


class Deployment:
    def __init__(self, stack, kind):
        self.stack, self.replicas = stack, []
        self.mariadb = stack.enter_context(MariaDB())
        self.model = stack.enter_context(ScriptedModel(script, record=False))
        self.provider = IdentityProvider().start()
        stack.callback(self.provider.stop)
        for member in range(MEMBERS):
            self.provider.describe(f"m{member}", {"groups": ["sales"], "region": member})
        database = self.mariadb.create_database()
        administer(
            database,
            "CREATE TABLE orders (id INT PRIMARY KEY, region INT, buyer VARCHAR(40), KEY (region))",
            f"INSERT INTO orders SELECT seq, seq % {MEMBERS}, "
            f"CONCAT('mark', seq % {MEMBERS}, 'x ', seq % 3) FROM seq_1_to_{MEMBERS * ORDERS_EACH}",
        )
        self.postgres, self.prefix, self.filler = None, [], None
        if kind == "sqlite":
            folder, self.prefix, self.filler = stack.enter_context(small_disk())
            self.store = f"sqlite:///{folder}/store.sqlite"
        else:
            self.postgres = stack.enter_context(PostgreSQL())
            self.store = self.postgres.create_database()
        self.scratch = scratch()
        self.variables = {
            "ASKSERVE_DATABASE_URL": database,
            "ASKSERVE_STORE_URL": self.store,
            "ASKSERVE_MODEL_TIMEOUT": 10,
            "ASKSERVE_MODEL_STALL_TIMEOUT": 5,
            "XDG_DATA_HOME": self.scratch,
        }

    def start_replica(self):
        replica = Service(
            self.model,
            toml=SETTINGS.format(self.provider.url) + "".join(map(KEY.format, range(MEMBERS))),
            command=[*self.prefix, *COMMAND, "serve"],
            XDG_CACHE_HOME=scratch(),
            **self.variables,
        )
        self.replicas.append(self.stack.enter_context(replica))
        return replica.url

    def kill(self, url):
        [process] = [each.process for each in self.replicas if each.url == url]
        process.kill()
        process.wait()

    def command(self, *arguments):
        variables = environment(self.model, **self.variables)
        line = [*self.prefix, *COMMAND, *arguments]
        return subprocess.check_output(line, env=variables, cwd=self.scratch, timeout=300)

    def cut_connections(self):
        kill_a_connection(self.mariadb, random.Random())
        if self.postgres:
            with suppress(Exception):
                administer(
                    self.postgres.url(),
                    "SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity WHERE "
                    f"datname = '{self.store.rpartition('/')[2]}' ORDER BY random() LIMIT 1) one",
                )

    def fill_disk(self):
        with self.filler.open("ab", 0) as filler, suppress(OSError):
            for _ in range(200 * 256):
                filler.write(bytes(4096))


async def act_under_faults(soak, actions, deployment):
    """How many acknowledged turns are gone."""

    async def caller(member):
        while soak.outcomes.total() < actions:
            await soak.act(member)

    async def progress(share):
        while soak.outcomes.total() < actions * share:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def kill_a_replica():
        soak.killed.add(url := soak.urls.pop(0))
        deployment.kill(url)

    async def replace_replicas():
        for share in KILLED_AT:
            await progress(share)
            kill_a_replica()
            soak.urls.append(await asyncio.to_thread(deployment.start_replica))

    async def trouble_the_disk():
        if not deployment.filler:
            return None
        await progress(FULL_FROM)
        while soak.outcomes.total() < actions * FULL_UNTIL:
            await asyncio.to_thread(deployment.fill_disk)
            await asyncio.sleep(0.5)
        deployment.filler.unlink()
        await progress(BACKED_UP_AT)
        acknowledged = list(soak.turns), list(soak.uploads)
        await asyncio.to_thread(deployment.command, "store", "backup", "backup.sqlite")
        return acknowledged

    async def cut():
        while True:
            await asyncio.sleep(2)
            await asyncio.to_thread(deployment.cut_connections)

    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as soak.session:
        cutting = asyncio.create_task(cut())
        callers = map(caller, [*range(MEMBERS)] * CALLERS_EACH)
        backed_up, *_ = await asyncio.gather(trouble_the_disk(), replace_replicas(), *callers)
        cutting.cancel()
        lost = await soak.count_lost(soak.turns, soak.uploads)
        if backed_up:
            while soak.urls:
                kill_a_replica()
            deployment.command("store", "restore", "backup.sqlite")
            soak.urls.append(deployment.start_replica())
            lost += await soak.count_lost(*backed_up)
        return lost
