"""The row cap, the catalog, huge values, fair turns and row filters, on each engine."""

import asyncio
import gc
import statistics
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from multiprocessing import get_context

import httpx

from benchmarks import rig
from benchmarks.rig import check, megabytes, sampled, scaled, scratch
from benchmarks.rig.servers import ENGINE_FLAG, as_member, engines, in_a_new_process, numbers
from chains.database import Database
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.sql import SqlAgentOptions
from tests.database.helpers import SLOW, product
from tests.support.database_servers import run_sql
from tests.support.scripted_model import ScriptedModel
from tests.support.scripted_model import run_sql as reply_with
from tests.support.service import Service

ROUNDS = 21
QUERIES = {
    "scan": "SELECT * FROM big",
    "own LIMIT": "SELECT * FROM big LIMIT 1999999",
    "by key": "SELECT * FROM big ORDER BY id DESC",
    "by index": "SELECT * FROM big ORDER BY shuffled",
    "join": "SELECT b.id, b.label, d.n FROM big b JOIN digits d ON d.n = b.id % 10",
}

MOST_MEGABYTES, LONGEST_STALL, LONGEST_WAIT = 150, 0.1, 1.0
KEYS = {name: name * 32 for name in "ab"}
KEY_TABLES = "".join(f'[keys.{name}]\nkey = "{key}"\n' for name, key in KEYS.items())
STORED = {
    "mysql": "repeat('x', 16000000)",
    "postgresql": "repeat('x', 200000000)",
    "sqlite": "printf('%.*c', 100000000, 'x')",
    "duckdb": "repeat('x', 100000000)",
}

# Each as a role asks it, and as it would be filtered by hand.
LOOKUPS = {
    "own": (
        "SELECT id, amount FROM orders WHERE customer_id = {}",
        "SELECT id, amount FROM orders WHERE customer_id = {} AND region = 'east'",
    ),
    "inherited": (
        "SELECT id FROM items WHERE product = {}",
        "SELECT i.id FROM items i JOIN orders o ON o.id = i.order_id "
        "WHERE product = {} AND region = 'east'",
    ),
}


def fill(url: str, rows: int) -> None:
    run_sql(
        url,
        "CREATE TABLE digits (n INT PRIMARY KEY)",
        "INSERT INTO digits VALUES " + ", ".join(f"({n})" for n in range(10)),
        "CREATE TABLE big (id INT PRIMARY KEY, shuffled INT, label TEXT, price DECIMAL(9,2))",
        f"INSERT INTO big SELECT id, id * 997 % {rows}, '{'x' * 50}', id % 1000"
        f" FROM {numbers(rows)}",
        "CREATE INDEX by_shuffled ON big (shuffled)",
        "ANALYZE TABLE big" if url.startswith("mysql") else "ANALYZE",
    )


async def timed(database: Database, sql: str, truncated: bool) -> float:
    started = time.perf_counter()
    result = await database.query(sql)
    assert (len(result.rows), result.truncated) == (1000, truncated), sql
    return time.perf_counter() - started


async def compare(url: str, sql: str) -> tuple[float, float, float]:
    """Median seconds with LIMIT and without, and the extra megabytes."""
    limited = f"{sql.partition(' LIMIT')[0]} LIMIT 1000"
    with closing(Database(url)) as database:
        await timed(database, limited, truncated=False)
        before = megabytes("VmHWM")
        pairs = []
        for _ in range(ROUNDS):
            # The second run counts, so that a connection lost by a cut is not charged to LIMIT.
            await timed(database, limited, truncated=False)
            baseline = await timed(database, limited, truncated=False)
            started = time.perf_counter()
            await timed(database, sql, truncated=True)
            await database.query("SELECT 1")
            pairs.append((baseline, time.perf_counter() - started))
            if sum(seconds for _, seconds in pairs) > 10:
                break
    with_limit, without = map(statistics.median, zip(*pairs, strict=True))
    return with_limit, without, megabytes("VmHWM") - before


def compare_afresh(url: str, sql: str) -> tuple[float, float, float]:
    return asyncio.run(compare(url, sql))


def caps() -> None:
    """A query on 2 million rows with no LIMIT, turn about with the same query with LIMIT 1000."""
    for engine, create in engines():
        fill(url := create(), scaled(2_000_000, 2000))
        for shape, sql in sampled(QUERIES.items()):
            with_limit, without, extra = in_a_new_process(compare_afresh, url, sql)
            check(
                f"{engine:10} {shape:9} {without * 1000:7.1f} ms, with LIMIT "
                f"{with_limit * 1000:6.1f} ms: {without / with_limit:5.1f} times, "
                f"{extra:4.1f} MB more",
                without <= 3 * with_limit and extra < 30,
            )


def make_tables(url: str, count: int) -> None:
    statements = ["PRAGMA synchronous = OFF"] if url.startswith("sqlite") else []
    for number in range(count):
        note = {"m": " COMMENT 'a note'", "s": " /* a note */"}.get(url[0], "")
        columns = ", ".join(f"c{index} VARCHAR(20){note}" for index in range(8))
        statements.append(
            f"CREATE TABLE t{number} (id INT PRIMARY KEY, parent INT, {columns},"
            f" FOREIGN KEY (parent) REFERENCES t{number // 2} (id))"
        )
        if url.startswith(("postgresql", "duckdb")):
            statements += [f"COMMENT ON COLUMN t{number}.c{n} IS 'a note'" for n in range(8)]
    run_sql(url, *statements)


async def read_catalog(url: str, count: int) -> tuple[float, float]:
    """Seconds for a new Database's first catalog, connecting included, and for its second."""
    with closing(Database(url)) as database:
        started = time.perf_counter()
        catalog = await database.catalog()
        middle = time.perf_counter()
        assert await database.catalog() is catalog
        ended = time.perf_counter()
    assert len(catalog.tables) == count
    assert all(table.foreign_keys and table.columns[-1].comment for table in catalog.tables)
    return middle - started, ended - middle


def catalog() -> None:
    """The catalog of 1,000 tables, read and then cached."""
    for engine, create in engines():
        make_tables(url := create(), count := scaled(1000))
        runs = [asyncio.run(read_catalog(url, count)) for _ in range(5)]
        first, cached = map(statistics.median, zip(*runs, strict=True))
        check(
            f"{engine:10} {count:,} tables {first:.2f} s, cached {cached * 1000:.2f} ms", first < 1
        )


def times(count: int, cell: str) -> str:
    return ", ".join([cell] * count)


WIDE = {"1,600 columns by 1,000 rows": product(times(1600, "d0.n"), 3)}
CASES = {
    "mysql": {
        **WIDE,
        "control characters": product("repeat(char(1 USING utf8mb4), 8000)", 3),
        "20 cells of 16 MB": "SELECT " + times(20, "repeat('x', 16000000)"),
        "300 cells of 1 MB": "SELECT " + times(300, "repeat('x', 1000000)"),
    },
    "postgresql": {
        **WIDE,
        "control characters": product("repeat(chr(1), 8000)", 3),
        "a value of 200 MB": "SELECT repeat('x', 200000000)",
        "an array of 10 million": "SELECT array_agg(n) FROM generate_series(1, 10000000) n",
        "300 cells of 1 MB": "SELECT " + times(300, "repeat('x', 1000000)"),
        "an error of 200 MB": "SELECT repeat('x', 200000000)::int",
    },
    "sqlite": {
        **WIDE,
        "control characters": product("printf('%.*c', 8000, char(1))", 3),
        "8 cells of 100 MB": f"SELECT {times(8, 'zeroblob(100000000)')}",
        "50 cells of 1 MB": f"SELECT {times(50, 'zeroblob(1000000)')}",
    },
    "duckdb": {
        **WIDE,
        "control characters": product("repeat(chr(1), 8000)", 3),
        "a value of 200 MB": "SELECT repeat('x', 200000000)",
        "50 cells of 1 MB": "SELECT " + times(50, "repeat('x', 1000000)"),
    },
}


def post(url: str, path: str, body: dict, key: str = "a") -> str:
    headers = {"Authorization": f"Bearer {KEYS[key]}"}
    reply = httpx.post(url + path, json=body, headers=headers, timeout=120, trust_env=False)
    return f"{reply.status_code}, {len(reply.content) / 1e6:.1f} MB"


def watched(service: Service, has_ended: Callable[[], bool]) -> tuple[float, float]:
    """The peak of memory and the slowest health check."""
    peak = stall = 0.0
    rig.reset_peaks(service.process)
    service.http.get("/healthz")  # The first one pays for its connection.
    while True:
        is_last = has_ended()
        started = time.perf_counter()
        service.http.get("/healthz")
        stall = max(stall, time.perf_counter() - started)
        peak = max(peak, megabytes("VmHWM", *rig.family(service.process)))
        if is_last:
            return peak, stall
        time.sleep(0.005)


def values() -> None:
    """Huge values, through a fresh service each. Memory is the rise in the peaks of the service
    and its children. A stall is the slowest /healthz meanwhile.
    """
    for engine, create in engines():
        send_values(engine, create(), create())


def send_values(engine: str, empty: str, stored: str) -> None:
    run_sql(empty, "CREATE TABLE notes (id INT)")
    run_sql(
        stored,
        f"CREATE TABLE notes (id INT, body {'LONGTEXT' if engine == 'mysql' else 'TEXT'})",
        f"INSERT INTO notes VALUES (1, {STORED[engine]})",
    )
    toml = f'[databases.empty]\nurl = "{empty}"\n[databases.stored]\nurl = "{stored}"\n{KEY_TABLES}'
    question = {"question": "How many notes are there?", "mode": "sql"}
    cases = {name: ("/sql/invoke", {"sql": sql}) for name, sql in CASES[engine].items()}
    cases["a huge stored cell"] = (
        "/sql/invoke",
        {"sql": "SELECT * FROM notes", "database": "stored"},
    )
    cases["a question beside it"] = "/sql-agent/invoke", {**question, "database": "stored"}
    # Another process takes in the replies, so that reading them delays no health check.
    with (
        ScriptedModel(lambda _: reply_with("SELECT count(*) FROM notes")) as model,
        get_context("spawn").Pool(1) as client,
    ):
        for name, (path, body) in sampled(cases.items()):
            with Service(model, toml=toml, ASKSERVE_QUERY_TIMEOUT=60) as service:
                client.apply(post, (service.url, "/sql-agent/invoke", {"input": question}))
                before = megabytes("VmRSS", *rig.family(service.process))
                call = client.apply_async(post, (service.url, path, {"input": body}))
                peak, stall = watched(service, call.ready)
            check(
                f"{engine:10} {name:28} {peak - before:5.0f} MB more, stall {stall * 1000:4.0f} ms"
                f" (reply {call.get()})",
                peak - before <= MOST_MEGABYTES and stall <= LONGEST_STALL,
            )


def fairness() -> None:
    """One key sends a batch of 16 slow queries, and as many one by one. Another sends SELECT 1."""
    for engine, create in engines():
        run_sql(url := create(), "CREATE TABLE notes (id INT)")
        wait_beside_slow_queries(engine, url)


def wait_beside_slow_queries(engine: str, url: str) -> None:
    limits = {"ASKSERVE_DATABASE_URL": url, "ASKSERVE_QUERY_TIMEOUT": scaled(5, 3)}
    with (
        ScriptedModel() as model,
        Service(model, toml=KEY_TABLES, **limits) as service,
        ThreadPoolExecutor(17) as greedy,
    ):

        def wait_of_another() -> float:
            started = time.perf_counter()
            post(service.url, "/sql/invoke", {"input": {"sql": "SELECT 1"}}, key="b")
            return time.perf_counter() - started

        wait_of_another()
        alone = wait_of_another()
        greedy.submit(post, service.url, "/sql/batch", {"inputs": [{"sql": SLOW}] * 16})
        for _ in range(16):
            greedy.submit(post, service.url, "/sql/invoke", {"input": {"sql": SLOW}})
        time.sleep(2)
        beside = wait_of_another()
    check(f"{engine:10} {beside:.2f} s, alone {alone:.2f} s", beside <= LONGEST_WAIT)


def fill_orders(url: str, rows: int) -> None:
    run_sql(
        url,
        "CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, region VARCHAR(9), amount INT)",
        "INSERT INTO orders SELECT id, id % 99991, CASE id % 4 WHEN 0 THEN 'east' ELSE 'west' END,"
        f" id FROM {numbers(rows)}",
        "CREATE INDEX by_customer ON orders (customer_id)",
        "CREATE TABLE items (id INT PRIMARY KEY, order_id INT, product INT,"
        " FOREIGN KEY (order_id) REFERENCES orders (id))",
        "INSERT INTO items SELECT id, id, id % 9973 FROM orders WHERE id < 200000 ORDER BY id",
        "CREATE INDEX by_product ON items (product)",
        *(f"ANALYZE {'TABLE ' * url.startswith('mysql')}{name}" for name in ("orders", "items")),
    )


async def filtered_lookups() -> None:
    """An indexed lookup on 2 million rows, beside the same query filtered by hand."""
    for engine, create in engines():
        fill_orders(url := create(), scaled(2_000_000, 400_000))
        with closing(Database(url)) as database:
            for kind in LOOKUPS:
                await compare_lookups(database, engine, kind)


async def compare_lookups(database: Database, engine: str, kind: str) -> None:
    by_role, by_hand = [], []
    for number in range(scaled(600, 10)):
        asked, written = (sql.format(number) for sql in LOOKUPS[kind])
        started = time.perf_counter()
        with as_member({"orders": "region = :region"}, region="east"):
            filtered = await database.query(asked)
        between = time.perf_counter()
        expected = await database.query(written)
        by_role.append(between - started)
        by_hand.append(time.perf_counter() - between)
        assert sorted(filtered.rows) == sorted(expected.rows) != []
    role, hand = (1000 * statistics.median(each) for each in (by_role, by_hand))
    said = f"{role:.2f} ms by role, {hand:.2f} by hand: {role / hand:.2f} times"
    check(f"{engine:10} {kind:9} {said}", role <= 1.3 * hand)


async def filtered_callers() -> None:
    """1,000 callers with different values ask a question each."""
    url, few = f"sqlite:///{scratch()}/many", scaled(100)
    rows = ", ".join(f"('r{n % 1000}', 'Buyer {n}')" for n in range(20_000))
    run_sql(
        url,
        "CREATE TABLE orders (region TEXT, buyer TEXT)",
        f"INSERT INTO orders VALUES {rows}",
        "CREATE INDEX i ON orders (region)",
    )
    held = []
    with closing(Database(url)) as database:
        indexes = IndexCache(database, SqlAgentOptions(), None)
        tracemalloc.start()
        for number in range(1, 10 * few + 1):
            with as_member({"orders": "region = :region"}, region=f"r{number - 1}"):
                assert (await indexes.open("", "orders")).schema.profiles["orders"].rows == 20
            if number in (few, 10 * few):
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0] / 2**20)
    said = f"{held[0]:.1f} MB held after {few} callers, {held[1]:.1f} MB after {10 * few:,}"
    check(said, held[1] <= 1.5 * held[0])


if __name__ == "__main__":
    rig.run(caps, catalog, values, fairness, filtered_lookups, filtered_callers, engine=ENGINE_FLAG)
