"""The store at size, and under faults."""

import asyncio
import random
import secrets
import shutil
import sqlite3
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial, wraps
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import httpx

from app.records.library import Library
from app.settings import DatabaseSettings
from app.store import conversations, tables, verified
from app.store.connection import Store
from benchmarks import rig
from benchmarks.rig import check, options, scaled, scratch
from chains.caller import UNCONFINED
from tests.support.database_servers import PostgreSQL, run_sql
from tests.support.service import ROOT, Service

OWNER, SHELF = "owner", "shop/shop"
TURNS_EACH = 10
WORDS = [f"{a}{b}{c}" for a in "bdgklmnprt" for b in ("al", "en", "ir", "os") for c in "aeiou"]

KEYS = '[keys.one]\nkey = "one"\n[keys.other]\nkey = "other"\n'
# No case calls a model.
NO_MODEL = {"ASKSERVE_BASE_URL": "http://127.0.0.1:9/v1", "ASKSERVE_MODEL": "none"}
LARGE = "SELECT hex(randomblob(500)) FROM products a, products b, products c LIMIT 1000"


def question(draw: random.Random) -> str:
    """A few words are in most questions, as in real ones."""
    words = draw.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=5)
    return f"Total of {' '.join(words)} {draw.randrange(10**6)}?"


def fill(store: Store, turns: int) -> list[str]:
    draw = random.Random(0)
    result = {"answer": "There.", "sql": "SELECT 1", "rows": [[n, "text"] for n in range(20)]}
    heads, rows = [], []
    for number in range(turns // TURNS_EACH):
        key, asked = (
            conversations.key_of(OWNER, str(number)),
            [question(draw) for _ in range(TURNS_EACH)],
        )
        own = {"owner": OWNER, "kind": "sql-agent", "created": number}
        heads.append(
            {
                **own,
                "key": key,
                "id": str(number),
                "title": asked[0],
                "searched": "\n".join(asked).lower(),
                "updated": number,
            }
        )
        own |= {"conversation": key, "database": "shop", "recap": "There.", "size": 300}
        own |= {"is_follow_up": False, "result": result, "rights": {}}
        rows += ({**own, "id": f"{number}-{n}", "question": text} for n, text in enumerate(asked))
    pairs = [(question(draw), "SELECT 1") for _ in range(turns // 10)]

    def write(connection):
        connection.execute(tables.conversations.insert(), heads)
        connection.execute(tables.turns.insert(), rows)
        verified.put(connection, SHELF, UNCONFINED, pairs)

    store.run(write, writes=True)
    return [text for text, _ in pairs]


def measures(folder: Path, turns: int) -> dict[str, Callable[[], object]]:
    store = Store(f"sqlite:///{folder}/{turns}")
    known, draw = fill(store, turns), random.Random(1)
    library = Library(store, {"shop": DatabaseSettings(url="sqlite:///shop")}, lambda: None)
    library.refresh()
    index = asyncio.run(library.of("shop"))
    read, page = (
        partial(store.run, writes=False),
        partial(conversations.page, owner=OWNER, kinds=["sql-agent"], limit=50),
    )
    return {
        "List conversations": lambda: read(partial(page, search="", cursor="")),
        "Their last page": lambda: read(partial(page, search="", cursor="60.z")),
        "Search them, finding none": lambda: read(partial(page, search="absent", cursor="")),
        "Open one": lambda: read(lambda c: conversations.turns_of(c, OWNER, "7", None, 50)),
        "List verified queries": lambda: read(lambda c: verified.page(c, SHELF, None, 51)),
        "Match the same question": lambda: index.same(draw.choice(known).upper()),
        "Find similar ones": lambda: index.similar(question(draw), 8),
    }


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def size():
    """Listing and matching with 100,000 turns and 10,000 verified queries, beside a tenth of that.

    All of it belongs to one person and one database, which is the worst case.
    """
    turns = scaled(10_000, 100)
    small, large = measures(scratch(), turns), measures(scratch(), 10 * turns)
    for name in small:
        pairs = [(milliseconds(small[name]), milliseconds(large[name])) for _ in range(200)]
        few, many = (statistics.median(each) for each in zip(*pairs, strict=True))
        check(f"{name}: {few:.2f} to {many:.2f} ms, {many / few:.2f} times", many <= 2 * few)


def beside_the_release(case):
    """Makes a part of a case. It runs on the release too, but only this tree must pass."""

    @wraps(case)
    def part():
        small_disk = options.small_disk if case.__name__ == "full" else scratch()
        if not small_disk:
            raise rig.SkippedError("it needs --small-disk FOLDER.")
        for source in filter(None, (options.release, ROOT)):
            with TemporaryDirectory(dir=small_disk) as folder:
                said, holds = case(source, Path(folder))
            if source is not ROOT:
                print(f"The release: {said}")
        check(said, holds)

    return part


def serve(source, folder, store=""):
    return Service(
        toml=KEYS,
        PYTHONPATH=source,
        XDG_DATA_HOME=folder,
        ASKSERVE_STORE_URL=store or f"sqlite:///{folder}/store.sqlite",
        ASKSERVE_LOG_LEVEL="warning",
        **NO_MODEL,
    )


def call(service, method, path, body=None, key="one"):
    return service.http.request(method, path, json=body, headers={"Authorization": f"Bearer {key}"})


def query(service, sql, key="one"):
    return call(service, "POST", "/sql/invoke", {"input": {"sql": sql}}, key).is_success


def on_record_once(url, answered):
    time.sleep(3)
    rows = run_sql(url, "SELECT sql FROM askserve_store_audit WHERE outcome = 'ok'")
    counts = Counter(sql for (sql,) in rows)
    wrong = sum(counts[sql] != 1 for sql in answered)
    return f"{wrong} of {len(answered)} records lost or doubled", bool(answered) and not wrong


@beside_the_release
def searches(source, folder):
    """400 searches at once, each through 1,000 long conversations."""

    async def flood(url):
        connector, key = aiohttp.TCPConnector(limit=0), {"Authorization": "Bearer one"}
        async with aiohttp.ClientSession(url, connector=connector, headers=key) as session:

            async def search():
                async with session.get("/conversations?search=absent") as reply:
                    await reply.read()

            await asyncio.gather(*(search() for _ in range(scaled(400))))

    def seconds(service):
        started = time.monotonic()
        assert query(service, "SELECT 1", "other")
        saved = call(service, "POST", "/conversations/c/turns", {"sql": "SELECT 1"}, "other")
        listed = call(service, "GET", "/conversations", key="other")
        return time.monotonic() - started, "turn" in saved.json() and listed.is_success

    with serve(source, folder) as service:
        call(service, "POST", "/conversations/c/turns", {"sql": "SELECT 1"})
        with closing(sqlite3.connect(folder / "store.sqlite")) as store, store:
            store.executemany(
                "INSERT INTO askserve_store_conversations SELECT ?, owner, kind, ?, ?, ?, 1, 1 "
                "FROM askserve_store_conversations WHERE id = 'c'",
                [(n, n, "上个月的销售额" * 28, "上个月 sales " * 2_000) for n in range(1_000)],
            )
        alone = min(seconds(service)[0] for _ in range(3))
        thread = threading.Thread(target=asyncio.run, args=[flood(service.url)])
        thread.start()
        beside = []
        while thread.is_alive():
            beside.append(seconds(service))
    worst, failed = max(beside)[0], sum(not is_ok for _, is_ok in beside)
    said = f"a query, a save and a list take {alone:.2f} s alone, at worst {worst:.2f} s beside"
    return f"{said}; {failed} of {len(beside)} failed", worst - alone <= 1 and not failed


@beside_the_release
def outage(source, folder):
    """The service is restarted while its store is down."""
    with PostgreSQL() as server:
        url = server.create_database()
        with ExitStack() as down, serve(source, folder, url) as service:
            call(service, "GET", "/conversations")
            down.enter_context(server.stopped())
            answered = [sql for n in range(20) if query(service, sql := f"SELECT {n}")]
        with serve(source, folder, url):
            return on_record_once(url, answered)


@beside_the_release
def kill(source, folder):
    """Two processes share a folder, and both are killed under load."""
    answered = []

    def ask(service):
        with suppress(httpx.TransportError):
            for _ in range(scaled(2_000)):
                if query(service, sql := f"SELECT '{secrets.token_hex(8)}'"):
                    answered.append(sql)

    with serve(source, folder) as one, serve(source, folder) as two, ThreadPoolExecutor(8) as pool:
        for service in (one, two) * 4:
            pool.submit(ask, service)
        time.sleep(5)
        one.process.kill()
        two.process.kill()
    with serve(source, folder), serve(source, folder):
        return on_record_once(f"sqlite:///{folder}/store.sqlite", answered)


@beside_the_release
def full(source, folder):
    """One caller fills the disk and deletes, and the service is restarted on the full disk."""
    with serve(source, folder) as service:
        for _ in range(400):
            if "turn" not in call(service, "POST", "/conversations/c/turns", {"sql": LARGE}).json():
                break
        with suppress(OSError), (folder / "filler").open("wb", buffering=0) as filler:
            for _ in range(25_000):
                filler.write(bytes(4096))
        answered = [sql for n in range(60) if query(service, sql := f"SELECT {n}, '{'x' * 999}'")]
        ready = service.http.get("/readyz").status_code
    with serve(source, folder) as service:
        deleted = call(service, "DELETE", "/conversations/c").status_code
        answered += [sql for n in range(5) if query(service, sql := f"SELECT {n}")]
        saved = "turn" in call(service, "POST", "/conversations/d/turns", {"sql": LARGE}).json()
        (folder / "filler").unlink()
        said, holds = on_record_once(f"sqlite:///{folder}/store.sqlite", answered)
    said += f"; /readyz {ready}; delete {deleted}; saves again: {saved}"
    return said, holds and (ready, deleted, saved) == (503, 204, True)


@beside_the_release
def copied(source, folder):
    """A backup is copied over a store that has crashed, whose -wal file stays."""
    file = folder / "store.sqlite"
    with serve(source, folder) as service:
        for number in range(400):
            call(service, "POST", f"/conversations/{number}/turns", {"sql": "SELECT 1"})
            if number == 100:
                with closing(sqlite3.connect(file)) as store:
                    store.backup(copy := sqlite3.connect(folder / "backup"))
                    copy.close()
        service.process.kill()
    shutil.copyfile(folder / "backup", file)
    with serve(source, folder) as service:
        paths = "/pins", "/conversations", *(f"/conversations/{n}" for n in range(6))
        served = sum(call(service, "GET", path).is_success for path in paths)
        ready = service.http.get("/readyz").status_code
    return f"{served} of {len(paths)} reads served, /readyz {ready}", (served, ready) == (0, 503)


def cpu():
    """What the audit costs. One query at a time, so that no write is shared, and turn about."""
    if not options.release:
        raise rig.SkippedError("it needs --release FOLDER.")
    with serve(ROOT, scratch()) as ours, serve(options.release, scratch()) as theirs:
        for count in (scaled(200), scaled(2_000, 20)):
            before = {each: rig.cpu_seconds(each.process) for each in (ours, theirs)}
            for number in range(count):
                for service in before:
                    assert query(service, f"SELECT {number} FROM products LIMIT 5")
            time.sleep(1)
        now, then = (
            1000 * (rig.cpu_seconds(each.process) - before[each]) / count for each in before
        )
    check(
        f"{now:.2f} ms of CPU a query against {then:.2f}: {now / then:.2f} times", now - then <= 1
    )


if __name__ == "__main__":
    rig.run(
        *(size, searches, outage, kill, full, copied, cpu),
        release={"type": Path, "help": "an earlier release's source, to compare with"},
        small_disk={"type": Path, "help": "an empty filesystem of about 40 MB, which `full` fills"},
    )
