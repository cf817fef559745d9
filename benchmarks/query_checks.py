"""How often the checks on a query alarm on gold queries, and how many seeded faults they find.

    python -m benchmarks.query_checks DATA_FOLDER [--list] [--only NAME ...]

DATA_FOLDER holds spider/ (questions.jsonl, databases/), bird/ (queries.jsonl, tables.json),
beaver/ (questions.jsonl, schemas/) and chinook/. BIRD and BEAVER have no rows, so a probe proves
nothing there: the share of queries with a suspicion is the most that rows could make it.
Exits with 1 if over 3% of Spider's or BIRD's queries alarm.
"""

import argparse
import asyncio
import json
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from benchmarks.gold_queries import LIMITS, load_chinook, read_lines
from benchmarks.query_faults import chinook_pairs, mutations
from chains.database import Database
from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.database.engines import read_url
from chains.errors import QueryError, QueryTimeoutError
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.sql import Knowledge, SqlAgentOptions
from chains.sql.querying.checks.case import Case
from chains.sql.querying.checks.review import suspicions
from chains.sql.querying.execution import check, execute
from tests.support.database_servers import MariaDB, run_sql

TARGET = 0.03
URLS = {"sqlite": "sqlite:///x", "mysql": "mysql://u@h/x", "postgres": "postgresql://u@h/x"}


@dataclass
class Tally:
    title: str
    alarms: list = field(default_factory=list)
    suspected: list = field(default_factory=list)
    seconds: list = field(default_factory=list)
    lines: list = field(default_factory=list)

    def suspect(self, case):
        started = time.thread_time()
        found = suspicions(case)
        self.seconds.append(time.thread_time() - started)
        self.suspected.append({kind for kind, _ in found})
        return found

    def alarm(self, case, findings):
        self.alarms.append({kind for kind, _ in findings})
        self.lines += [f"{case.questions[0]}\n  {case.sql}\n  {text}" for _, text in findings[:1]]

    def report(self, is_listed):
        cpu = statistics.median(self.seconds) * 1000
        print(f"{self.title}: {len(self.alarms)} queries, median {cpu:.1f} ms of CPU to check")
        for name, sets in (("alarms", self.alarms), ("suspicions", self.suspected)):
            count, kinds = sum(map(bool, sets)), Counter(kind for each in sets for kind in each)
            print(f"  {name}: {count} ({count / len(sets):.1%}) {dict(kinds.most_common())}")
        if is_listed:
            print(*dict.fromkeys(self.lines), sep="\n")
        return sum(map(bool, self.alarms)) / len(self.alarms) <= TARGET


async def opened(database):
    found = await IndexCache(database, SqlAgentOptions(sampling_wait=60), None).open("")
    return await found.with_profiles(found.schema.tables.values())


async def ran(sql, database):
    try:
        return await execute(sql, database)
    except QueryError:  # A double-quoted string that resembles a column.
        sql = sql.replace('"', "'")
        return sql, await database.view.query(sql)


async def seed(faults, database, question, right, kind, wrong):
    """A fault counts if it runs and changes the result."""
    with suppress(QueryError, QueryTimeoutError):
        result = await database.view.query(wrong, max_rows=20_000, timeout=1)
        if result.rows != right.rows:
            found = (await check(wrong, result, database, [question])).findings
            faults[kind].append((any(each.kind == kind for each in found), wrong))


async def spider(folder, faults):
    tally, cases = Tally("Spider"), read_lines(folder / "questions.jsonl")
    chance, seen = random.Random(0), set()
    for name in sorted({case["db"] for case in cases}):
        with closing(Database(f"sqlite:///{folder}/databases/{name}.sqlite", limits=LIMITS)) as db:
            database = await opened(db)
            for gold in (case for case in cases if case["db"] == name):
                sql, result = await ran(gold["sql"], database)
                case = Case(sql, database.schema, [gold["question"]], date.today(), result)
                tally.suspect(case)
                findings = (await check(sql, result, database, case.questions)).findings
                tally.alarm(case, [(each.kind, each.text) for each in findings])
                if not findings and sql not in seen:
                    seen.add(sql)
                    for fault in mutations(sql, database.schema, chance):
                        await seed(faults, database, gold["question"], result, *fault)
    return [tally]


async def chinook(folder, faults):
    tally = Tally("Chinook, the right query of each pair")
    with tempfile.TemporaryDirectory() as scratch:
        url = f"sqlite:///{scratch}/chinook.db"
        load_chinook(folder, "sqlite", url)
        statements, pairs = chinook_pairs(random.Random(0))
        run_sql(url, *statements)
        with closing(Database(url, limits=LIMITS)) as db:
            database = await opened(db)
            for kind, question, right, wrong in pairs:
                result = await database.view.query(right)
                case = Case(right, database.schema, [question], date.today(), result)
                tally.suspect(case)
                findings = (await check(right, result, database, [question])).findings
                tally.alarm(case, [(each.kind, each.text) for each in findings])
                await seed(faults, database, question, result, kind, wrong)
    return [tally]


def without_rows(tally, schema, question, sql):
    case = Case(sql, schema, [question], date.today(), None)
    tally.alarm(case, [(kind, each.text) for kind, each in tally.suspect(case) if not each.probes])


def bird_schema(described, dialect):
    names = described["table_names_original"]
    columns = described["column_names_original"]
    types = {"real": "float"}
    tables = []
    for number, name in enumerate(names):
        own = [place for place, (owner, _) in enumerate(columns) if owner == number]
        keys = (key if isinstance(key, list) else [key] for key in described["primary_keys"])
        kinds = described["column_types"]
        tables.append(
            Table(
                name,
                tuple(Column(columns[n][1], kinds[n], types.get(kinds[n], kinds[n])) for n in own),
                primary_key=tuple(columns[n][1] for key in keys for n in key if n in own),
                foreign_keys=tuple(
                    ForeignKey((columns[n][1],), names[columns[far][0]], (columns[far][1],))
                    for n, far in described["foreign_keys"]
                    if n in own
                ),
            )
        )
    return IndexedSchema(read_url(URLS[dialect])[1].dialect, tables, Knowledge())


async def bird(folder, _):
    tallies = {dialect: Tally(f"BIRD, {dialect}") for dialect in URLS}
    schemas = {
        (described["db_id"], dialect): bird_schema(described, dialect)
        for described in json.loads((folder / "tables.json").read_text("utf-8"))
        for dialect in URLS
    }
    for case in read_lines(folder / "queries.jsonl"):
        schema = schemas[case["db"], case["dialect"]]
        without_rows(tallies[case["dialect"]], schema, case["question"], case["sql"])
    return list(tallies.values())


async def beaver(folder, _):
    tally, cases = Tally("BEAVER"), read_lines(folder / "questions.jsonl")
    with MariaDB() as server:
        for name in sorted({case["db"] for case in cases}):
            script = (folder / "schemas" / f"{name}.sql").read_text("utf-8")
            url = server.create_database()
            run_sql(url, "SET innodb_strict_mode = 0", *filter(str.strip, script.split(";\n")))
            with closing(Database(url)) as db:
                options = SqlAgentOptions(share_values=False)
                schema = (await IndexCache(db, options, None).open("")).schema
            for case in (case for case in cases if case["db"] == name):
                without_rows(tally, schema, case["question"], case["sql"])
    return [tally]


def main():
    sets = {each.__name__: each for each in (spider, bird, beaver, chinook)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--list", action="store_true", help="print each alarm and each miss")
    parser.add_argument("--only", nargs="+", choices=sets, default=list(sets))
    asked = parser.parse_args()
    faults, passed = defaultdict(list), True
    for name in asked.only:
        for tally in asyncio.run(sets[name](asked.data.resolve() / name, faults)):
            passed &= tally.report(asked.list) or name not in ("spider", "bird")
    for kind, outcomes in sorted(faults.items()):
        print(f"Seeded {kind}: {sum(found for found, _ in outcomes)} of {len(outcomes)} found")
        for sql in (sql for found, sql in outcomes if asked.list and not found):
            print(f"  {sql}")
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
