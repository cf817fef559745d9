"""Large files on their way in, and whole results on their way out."""

import asyncio
import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import python_calamine
import xlsxwriter

from askserve_client import AskServe
from benchmarks import rig
from benchmarks.rig import check, megabytes, scaled, scratch
from benchmarks.rig.servers import ENGINE_FLAG, engines, numbers
from chains.database import Database
from tests.support.database_servers import connect, run_sql
from tests.support.scripted_model import ScriptedModel
from tests.support.service import Service

HEADINGS = ["id", "day", "region", "customer", "product", "quantity", "price", "amount"]
REGIONS = ["华东", "华北", "华南", "West", "North"]
LOAD_CSV = """import duckdb
with duckdb.connect(target) as db:
    db.execute("SET enable_progress_bar = false")
    db.execute("CREATE TABLE sales AS FROM read_csv(?)", [source])"""
LOAD_WORKBOOK = """import python_calamine
python_calamine.load_workbook(source).get_sheet_by_index(0, load_merged_cells=False).to_python()"""

SQL = "SELECT * FROM sales"


def sales(count: int) -> Iterator[list[Any]]:
    chance = random.Random(1)
    for number in range(1, count + 1):
        quantity, price = chance.randint(1, 20), Decimal(chance.randint(100, 99_999)) / 100
        day = date(2024, 1, 1) + timedelta(chance.randrange(900))
        names = f"Customer {chance.randrange(50_000)}", f"商品 {chance.randrange(2_000)}"
        yield [number, day, chance.choice(REGIONS), *names, quantity, price, quantity * price]


def write_csv(path: Path, count: int, *, as_a_report: bool = False) -> Decimal:
    """A report has a title, written-out dates and amounts, and a closing total."""
    total = Decimal()
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([["Sales"], [], HEADINGS] if as_a_report else [HEADINGS])
        for row in sales(count):
            total += row[-1]
            if as_a_report:
                row[1], row[-1] = f"{row[1].year}年{row[1].month}月{row[1].day}日", f"¥{row[-1]:,}"
            writer.writerow(row)
        writer.writerows([["Total", *[""] * 6, total]] if as_a_report else [])
    return total


def write_workbook(path: Path, count: int, *, as_a_ledger: bool = False) -> Decimal:
    """A ledger shows a currency in two columns, and has a formula in each row."""
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet(path.stem)
        money = book.add_format({"num_format": '"¥"#,##0.00'})
        for number, row in enumerate([HEADINGS, *sales(count)]):
            sheet.write_row(number, 0, row)
            if as_a_ledger and number:
                sheet.write(number, 6, row[6], money)
                sheet.write_formula(number, 7, f"=F{number + 1}*G{number + 1}", money, row[7])
    return sum(row[-1] for row in sales(count))


def ready(path: Path, total: Decimal) -> None:
    os.environ["XDG_CACHE_HOME"] = str(scratch())
    with closing(Database(path)) as database:
        result = asyncio.run(database.query(f"SELECT sum(amount) FROM {path.stem}"))
    assert Decimal(result.rows[0][0]) == total


def as_a_program(code: str, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = f"import sys; _, source, target = sys.argv\n{code}"
        subprocess.run([sys.executable, "-c", program, path, f"{folder}/out.duckdb"], check=True)


def in_memory(path: Path) -> None:
    if path.suffix == ".xlsx":
        python_calamine.load_workbook(path).get_sheet_by_index(
            0, load_merged_cells=False
        ).to_python()
        return
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        db.execute("CREATE TABLE sales AS FROM read_csv(?)", [str(path)])


def timed(work: Callable[[], None]) -> tuple[float, float]:
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - started, sum(os.times()[:4]) - cpu


def compare(path: Path, total: Decimal, code: str, most: float) -> None:
    sides = {
        "AskServe": lambda: ready(path, total),
        "the reader, as a program": lambda: as_a_program(code, path),
        "the reader, already loaded, into memory": lambda: in_memory(path),
    }
    runs = [[timed(work) for work in sides.values()] for _ in range(scaled(5))]
    medians = [
        list(map(statistics.median, zip(*side, strict=True))) for side in zip(*runs, strict=True)
    ]
    print(f"{path.name}, {path.stat().st_size / 2**20:.0f} MB")
    for name, (wall, cpu) in zip(sides, medians, strict=True):
        # The clock of CPU time ticks every 10 ms.
        by_cpu = medians[0][1] / max(cpu, 0.01)
        ratios = f"ours is {medians[0][0] / wall:.2f}x, and {by_cpu:.2f}x by CPU"
        print(f"  {name:42}{wall:6.2f} s, CPU {cpu:5.2f} s  {'' if name == 'AskServe' else ratios}")
    check(f"at most {most} times its reader as a program", medians[0][0] <= most * medians[1][0])


def loading() -> None:
    """From `Database(path)` with an empty cache to a first query's rows, beside its reader alone.

    That includes starting the reader's and the engine's processes, whose CPU time counts.
    """
    plain, report, book = (scratch() / name for name in ("plain.csv", "report.csv", "book.xlsx"))
    compare(plain, write_csv(plain, scaled(1_000_000, 100)), LOAD_CSV, 2)
    compare(book, write_workbook(book, scaled(100_000, 100)), LOAD_WORKBOOK, 2.5)
    ledger = scratch() / "ledger.xlsx"
    total = write_workbook(ledger, scaled(100_000, 100), as_a_ledger=True)
    compare(ledger, total, LOAD_WORKBOOK, 2.5)
    total = write_csv(report, scaled(1_000_000, 100), as_a_report=True)
    # DuckDB alone stops at this one's total.
    wall, cpu = timed(lambda: ready(report, total))
    print(f"{report.name}\n  {'AskServe':42}{wall:6.2f} s, CPU {cpu:5.2f} s")


def fill(engine: str, url: str, rows: int) -> None:
    text = "CONCAT('{}', id)" if engine == "mysql" else "'{}' || id"
    moment = "DATETIME" if engine == "mysql" else "TIMESTAMP"
    run_sql(
        url,
        f"CREATE TABLE sales (id INT, buyer TEXT, note TEXT, price DECIMAL(9,2), sold {moment},"
        " weight DOUBLE PRECISION)",
        f"INSERT INTO sales SELECT id, {text.format('华东客户')}, {text.format('x' * 40)},"
        " id % 9973 * 0.25, '2026-01-05 09:30:00', id * 0.001"
        f" FROM {numbers(rows)}",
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


def measure_export(engine: str, url: str, path: Path, rows: int, bare: float) -> None:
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
        process, peak, waits = service.process, 0.0, []
        rig.reset_peaks(process)
        before = megabytes("VmRSS", *rig.family(process))
        cpu = -rig.cpu_seconds(process, with_children=True)
        exporting = thread.submit(
            AskServe(service.url, timeout=900, trust_env=False).export, SQL, path
        )
        while not exporting.done():
            waits.append(wait())
            peak = max(peak, megabytes("VmHWM", *rig.family(process)))
            time.sleep(0.2)
        cpu += rig.cpu_seconds(process, with_children=True)
        assert exporting.result() == rows_in(path) == rows
    check(
        f"{engine:10} {path.suffix:5} {path.stat().st_size / 1e6:4.0f} MB file,"
        f" {peak - before:4.0f} MB more, CPU {cpu:5.1f} s ({cpu / bare:4.1f} times), SELECT 1 in"
        f" {statistics.median(waits) * 1000:3.0f} ms, at most {max(waits) * 1000:4.0f} ms,"
        f" alone {alone * 1000:3.0f} ms",
        peak - before <= 150 and max(waits) <= 1,
    )


def export() -> None:
    """A million rows from each engine, as CSV and xlsx, through a fresh service each time.

    Memory is the rise in the peaks of the service and its children. CPU is theirs too, against a
    bare loop of the engine's driver and the csv module. Meanwhile the same caller sends `SELECT 1`
    to a pool of one connection, five times a second.
    """
    for engine, create in engines():
        fill(engine, url := create(), rows := scaled(1_000_000, 1000))
        bare = bare_seconds(url)
        for format in ("csv", "xlsx"):
            measure_export(engine, url, scratch() / f"result.{format}", rows, bare)


if __name__ == "__main__":
    rig.run(loading, export, engine=ENGINE_FLAG)
