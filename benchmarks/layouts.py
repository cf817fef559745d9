"""Generated files with a known truth, through the reader of spreadsheets."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import python_calamine

from benchmarks import rig
from benchmarks.rig import check, options, scaled, scratch
from tests.support.plain_tables import plain_table
from tests.support.reading_verdicts import (
    BATCH,
    judge_plain_table,
    judge_report,
    tables_of,
    verdicts,
)
from tests.support.report_layouts import report


def judged(generate, judge, count):
    if options.show is not None:
        show(generate(options.show))
        print(*verdicts(generate, judge, [options.show]))
        return []
    seeds = range(options.first_seed, options.first_seed + scaled(count))
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        parts = pool.map(partial(verdicts, generate, judge), batches)
        found = [verdict for part in parts for verdict in part]
    listed = {
        "Wrong": [each for each in found if each.fault],
        "Asking": [each for each in found if each.asks],
        "With a wrong count of rows": [each for each in found if each.has_wrong_count],
    }
    uses = Counter(feature for each in found for feature in each.features)
    for title, some in listed.items():
        print(f"{title}: {len(some)} of {len(found)}")
        counts = Counter(feature for each in some for feature in each.features)
        worst = sorted((f for f in counts if counts[f] > 2), key=lambda f: -counts[f] / uses[f])
        if worst:
            print("  most often:", ", ".join(f"{f} {counts[f]}/{uses[f]}" for f in worst[:8]))
        for each in some[: options.listed]:
            print(f"  {each}")
    return found


def show(file):
    if file.name.endswith(".csv"):
        print(file.data.decode())
    else:
        (path := scratch() / file.name).write_bytes(file.data)
        sheet = python_calamine.load_workbook(path).get_sheet_by_index(0, load_merged_cells=False)
        for row in sheet.to_python(skip_empty_area=False):
            print(*row, sep=" | ")
    for truth in getattr(file, "tables", []):
        print(truth)
    for table in tables_of({file.name: file.data}):
        print(f"Read as {len(table.rows)} rows of {table.types}")
        for text in table.notes.values():
            print(f"  {text}")
        for doubt in table.reading.doubts:
            print(f"  {doubt.question} {[choice.reading for choice in doubt.choices]}")


def reports():
    """2,000 reports with totals, subtotals, titles and the like, in a dozen languages.

    A report that asks is read again with the choices that it offers, until its sums are true.
    """
    if found := judged(report, judge_report, 2_000):
        silent = [each for each in found if each.fault and not each.asks]
        asking = [each for each in found if each.asks]
        check("every report gives the true sums, or asks", not silent)
        check(f"{len(asking) / len(found):.1%} ask, under 5%", len(asking) < len(found) / 20)
        check("where one asks, some choice gives the truth", not any(v.fault for v in asking))


def plain_tables():
    """10,000 tables in which every row is real, and many add up by chance."""
    if found := judged(plain_table, judge_plain_table, 10_000):
        check("no row is lost, and no cell filled or changed", not any(v.fault for v in found))


if __name__ == "__main__":
    rig.run(
        reports,
        plain_tables,
        first_seed={"type": int, "default": 0, "help": "for files that have not been seen"},
        listed={"type": int, "default": 20, "help": "how many seeds of each outcome to print"},
        show={"type": int, "metavar": "SEED", "help": "print one file, and how it is read"},
    )
