"""How long a file takes to be ready for its first question, beside its reader alone.

    python -m benchmarks.files [--rows 1000000] [--workbook-rows 100000] [--rounds 5]

"Ready" runs from `Database(path)` with an empty cache to the answer of a first query. It includes
starting the reader's and the engine's processes. Each side's CPU time counts its child processes.
"""

import argparse
import asyncio
import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import python_calamine
import xlsxwriter

from chains.database import Database

HEADINGS = ["id", "day", "region", "customer", "product", "quantity", "price", "amount"]
REGIONS = ["华东", "华北", "华南", "West", "North"]
LOAD_CSV = """import duckdb
with duckdb.connect(target) as db:
    db.execute("SET enable_progress_bar = false")
    db.execute("CREATE TABLE sales AS FROM read_csv(?)", [source])"""
LOAD_WORKBOOK = """import python_calamine
python_calamine.load_workbook(source).get_sheet_by_index(0).to_python()"""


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


def write_workbook(path: Path, count: int) -> Decimal:
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet(path.stem)
        for number, row in enumerate([HEADINGS, *sales(count)]):
            sheet.write_row(number, 0, row)
    return sum(row[-1] for row in sales(count))


def ready(path: Path, total: Decimal) -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        with closing(Database(path)) as database:
            result = asyncio.run(database.query(f"SELECT sum(amount) FROM {path.stem}"))
    assert Decimal(result.rows[0][0]) == total


def as_a_program(code: str, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = f"import sys; _, source, target = sys.argv\n{code}"
        subprocess.run([sys.executable, "-c", program, path, f"{folder}/out.duckdb"], check=True)


def in_memory(path: Path) -> None:
    if path.suffix == ".xlsx":
        python_calamine.load_workbook(path).get_sheet_by_index(0).to_python()
        return
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        db.execute("CREATE TABLE sales AS FROM read_csv(?)", [str(path)])


def timed(work: Callable[[], None]) -> tuple[float, float]:
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - started, sum(os.times()[:4]) - cpu


def compare(path: Path, total: Decimal, code: str, rounds: int) -> None:
    sides = {
        "AskServe": lambda: ready(path, total),
        "the reader, as a program": lambda: as_a_program(code, path),
        "the reader, already loaded, into memory": lambda: in_memory(path),
    }
    runs = [[timed(work) for work in sides.values()] for _ in range(rounds)]
    medians = [
        list(map(statistics.median, zip(*side, strict=True))) for side in zip(*runs, strict=True)
    ]
    print(f"{path.name}, {path.stat().st_size / 2**20:.0f} MB")
    for name, (wall, cpu) in zip(sides, medians, strict=True):
        ratios = f"ours is {medians[0][0] / wall:.2f}x, and {medians[0][1] / cpu:.2f}x by CPU"
        print(f"  {name:42}{wall:6.2f} s, CPU {cpu:5.2f} s  {'' if name == 'AskServe' else ratios}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--workbook-rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        plain, report, book = (Path(folder, n) for n in ("plain.csv", "report.csv", "book.xlsx"))
        compare(plain, write_csv(plain, options.rows), LOAD_CSV, options.rounds)
        compare(book, write_workbook(book, options.workbook_rows), LOAD_WORKBOOK, options.rounds)
        total = write_csv(report, options.rows, as_a_report=True)
        # DuckDB alone stops at this one's total.
        wall, cpu = timed(lambda: ready(report, total))
        print(f"{report.name}\n  {'AskServe':42}{wall:6.2f} s, CPU {cpu:5.2f} s")


if __name__ == "__main__":
    main()
