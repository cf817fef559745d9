"""Exports a million rows from each engine, through a fresh service each time.

    python -m benchmarks.export [--engine NAME] [--format csv|xlsx] [--rows N]

Memory is the rise in the peaks of the service and its children. CPU is theirs too, against a bare
loop in this process that reads the same rows with the engine's driver and writes them with the
csv module. Meanwhile the same caller sends `SELECT 1` to a pool of one connection, five times a
second. Exits with 1 past 150 MB, or if such a query waits over 1 s. Linux only.
"""

import argparse
import csv
import os
import statistics
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from askserve_client import AskServe
from benchmarks.database_bounds import ENGINES, creator
from benchmarks.database_stress import LONGEST_WAIT, MOST_MEGABYTES, family, megabytes
from benchmarks.load_rig import forget_own_settings
from tests.database.helpers import product
from tests.support.database_servers import connect, run_sql
from tests.support.scripted_model import ScriptedModel
from tests.support.service import Service

SQL = "SELECT * FROM sales"


def fill(engine: str, url: str, rows: int) -> None:
    places = len(str(rows - 1))
    numbers = product(" + ".join(f"d{n}.n * {10**n}" for n in range(places)) + " AS id", places)
    text = "CONCAT('{}', id)" if engine == "mysql" else "'{}' || id"
    moment = "DATETIME" if engine == "mysql" else "TIMESTAMP"
    run_sql(
        url,
        f"CREATE TABLE sales (id INT, buyer TEXT, note TEXT, price DECIMAL(9,2), sold {moment},"
        " weight DOUBLE PRECISION)",
        f"INSERT INTO sales SELECT id, {text.format('华东客户')}, {text.format('x' * 40)},"
        " id % 9973 * 0.25, '2026-01-05 09:30:00', id * 0.001"
        f" FROM ({numbers}) n WHERE id < {rows}",
    )


def bare_seconds(url: str) -> float:
    started = time.process_time()
    with closing(connect(url, only_reads=True)) as connection, Path(os.devnull).open("w") as file:
        cursor = connection.cursor()
        cursor.execute(SQL)
        while rows := cursor.fetchmany(5000):
            csv.writer(file).writerows(rows)
    return time.process_time() - started


def rows_in(path: Path) -> int:
    if path.suffix == ".csv":
        with path.open("rb") as lines:
            return sum(1 for _ in lines) - 1
    count, tail = 0, b""
    with zipfile.ZipFile(path) as book, book.open("xl/worksheets/sheet1.xml") as sheet:
        while data := sheet.read(2**20):
            count, tail = count + (tail + data).count(b"</row>"), data[-5:]
    return count - 1


def measure(engine: str, url: str, path: Path, rows: int, bare: float) -> bool:
    with (
        ScriptedModel() as model,
        Service(model, ASKSERVE_DATABASE_URL=url, ASKSERVE_POOL_SIZE=1) as service,
        ThreadPoolExecutor(1) as thread,
    ):

        def wait() -> float:
            started = time.perf_counter()
            service.invoke("/sql", {"sql": "SELECT 1"})
            return time.perf_counter() - started

        alone = statistics.median(wait() for _ in range(11))
        pid, peak, waits = service.process.pid, 0.0, []
        for each in family(pid):
            Path(f"/proc/{each}/clear_refs").write_text("5")
        before = sum(megabytes(each, "VmRSS") for each in family(pid))
        cpu = -sum(psutil.Process(pid).cpu_times()[:4])
        call = thread.submit(AskServe(service.url, timeout=900, trust_env=False).export, SQL, path)
        while not call.done():
            waits.append(wait())
            peak = max(peak, sum(megabytes(each, "VmHWM") for each in family(pid)))
            time.sleep(0.2)
        cpu += sum(psutil.Process(pid).cpu_times()[:4])
        assert call.result() == rows_in(path) == rows
    print(
        f"{engine:10} {path.suffix:5} {path.stat().st_size / 1e6:4.0f} MB file,"
        f" {peak - before:4.0f} MB more, CPU {cpu:5.1f} s ({cpu / bare:4.1f} times), SELECT 1 in"
        f" {statistics.median(waits) * 1000:3.0f} ms, at most {max(waits) * 1000:4.0f} ms,"
        f" alone {alone * 1000:3.0f} ms",
        flush=True,
    )
    return peak - before <= MOST_MEGABYTES and max(waits) <= LONGEST_WAIT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", action="append", choices=ENGINES)
    parser.add_argument("--format", action="append", choices=["csv", "xlsx"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    forget_own_settings()
    passed = []
    for engine in options.engine or ENGINES:
        with creator(engine) as create, TemporaryDirectory() as scratch:
            os.environ["ASKSERVE_STORE_URL"] = f"sqlite:///{scratch}/store.sqlite"
            fill(engine, url := create(), options.rows)
            bare = bare_seconds(url)
            for format in options.format or ["csv", "xlsx"]:
                path = Path(scratch, f"result.{format}")
                passed.append(measure(engine, url, path, options.rows, bare))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
