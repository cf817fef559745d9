"""How often the checks on a query alarm on gold queries, and how many seeded faults they find."""

import json
import random
import sqlite3
import statistics
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import date

import sqlglot
from sqlglot import exp

from benchmarks import rig
from benchmarks.rig import options, sampled, scratch
from benchmarks.rig.datasets import (
    LIMITS,
    beaver_schemas,
    load_chinook,
    read_lines,
    spider_databases,
    statements_in,
)
from benchmarks.rig.seeded_faults import chinook_pairs, mutations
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
    # The alarms, less those that `shown_faults` bears out.
    unconfirmed: list = field(default_factory=list)
    suspected: list = field(default_factory=list)
    seconds: list = field(default_factory=list)
    lines: list = field(default_factory=list)
    faults: dict = field(default_factory=lambda: defaultdict(list))

    def suspect(self, case):
        started = time.thread_time()
        found = suspicions(case)
        self.seconds.append(time.thread_time() - started)
        self.suspected.append({kind for kind, _ in found})
        return found

    def alarm(self, case, findings, shown=frozenset()):
        self.alarms.append({kind for kind, _ in findings})
        self.unconfirmed.append(self.alarms[-1] - shown)
        self.lines += [f"{case.questions[0]}\n  {case.sql}\n  {text}" for _, text in findings[:1]]

    def report(self):
        cpu = statistics.median(self.seconds) * 1000
        print(f"{self.title}: {len(self.alarms)} queries, median {cpu:.1f} ms of CPU to check")
        for name in ("alarms", "unconfirmed", "suspected"):
            sets = getattr(self, name)
            count, kinds = sum(map(bool, sets)), Counter(kind for each in sets for kind in each)
            print(f"  {name}: {count} ({count / len(sets):.1%}) {dict(kinds.most_common())}")
        if options.verbose:
            print(*dict.fromkeys(self.lines), sep="\n")
        if self.title.startswith(("Spider", "BIRD")):
            false = sum(map(bool, self.unconfirmed))
            rig.check("at most 3% have an unconfirmed alarm", false <= TARGET * len(self.alarms))
        for kind, outcomes in sorted(self.faults.items()):
            print(f"Seeded {kind}: {sum(found for found, _ in outcomes)} of {len(outcomes)} found")
            for sql in (sql for found, sql in outcomes if options.verbose and not found):
                print(f"  {sql}")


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


def shown_faults(file, sql):
    """The kinds of fault that a gold query is shown to have, without the checks' code.

    A tie is real if the rows depend on which way it is broken.
    """

    def rows(change):
        tree = sqlglot.parse_one(sql, "sqlite")
        for select in tree.find_all(exp.Select):
            if select.args.get("order") and select.args.get("limit"):
                change(select)
        return Counter(connection.execute(tree.sql("sqlite")))

    def broken(way):
        return lambda s: s.order_by(*(f"{n + 1} {way}" for n in range(len(s.selects))), copy=False)

    with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as connection:
        nulls_last = rows(lambda s: s.args["order"].expressions[0].set("nulls_first", False))
        differs = {
            "tie": rows(broken("ASC")) != rows(broken("DESC")),
            "NULL at the top": rows(lambda _: None) != nulls_last,
        }
    return {kind for kind, is_shown in differs.items() if is_shown}


async def spider():
    """Gold queries with rows, and each with faults seeded into it."""
    tally, chance, seen = Tally("Spider"), random.Random(0), set()
    for file, cases in spider_databases():
        with closing(Database(f"sqlite:///{file}", limits=LIMITS)) as db:
            database = await opened(db)
            for gold in cases:
                sql, result = await ran(gold["sql"], database)
                case = Case(sql, database.schema, [gold["question"]], date.today(), result)
                tally.suspect(case)
                findings = (await check(sql, result, database, case.questions)).findings
                shown = shown_faults(file, sql) if findings else set()
                tally.alarm(case, [(each.kind, each.text) for each in findings], shown)
                if not findings and sql not in seen:
                    seen.add(sql)
                    for fault in mutations(sql, database.schema, chance):
                        await seed(tally.faults, database, gold["question"], result, *fault)
    tally.report()


async def chinook():
    """Pairs of a right and a wrong query, for the faults that Spider has no data for."""
    folder = rig.data("chinook")
    tally = Tally("Chinook, the right query of each pair")
    url = f"sqlite:///{scratch()}/chinook.db"
    load_chinook(folder, "sqlite", url)
    statements, pairs = chinook_pairs(random.Random(0))
    run_sql(url, *statements)
    with closing(Database(url, limits=LIMITS)) as db:
        database = await opened(db)
        for kind, question, right, wrong in sampled(pairs):
            result = await database.view.query(right)
            case = Case(right, database.schema, [question], date.today(), result)
            tally.suspect(case)
            findings = (await check(right, result, database, [question])).findings
            tally.alarm(case, [(each.kind, each.text) for each in findings])
            await seed(tally.faults, database, question, result, kind, wrong)
    tally.report()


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


async def bird():
    """With no rows, a probe proves nothing: suspicions are the most that rows could confirm."""
    folder = rig.data("bird")
    tallies = {dialect: Tally(f"BIRD, {dialect}") for dialect in URLS}
    schemas = {
        (described["db_id"], dialect): bird_schema(described, dialect)
        for described in json.loads((folder / "tables.json").read_text("utf-8"))
        for dialect in URLS
    }
    cases = read_lines(folder / "queries.jsonl")
    for case in (
        each for name in URLS for each in sampled(c for c in cases if c["dialect"] == name)
    ):
        schema = schemas[case["db"], case["dialect"]]
        without_rows(tallies[case["dialect"]], schema, case["question"], case["sql"])
    for tally in tallies.values():
        tally.report()


async def beaver():
    """With no rows, as for BIRD."""
    tally, schemas = Tally("BEAVER"), beaver_schemas()
    with MariaDB() as server:
        for script, cases in schemas:
            url = server.create_database()
            run_sql(url, "SET innodb_strict_mode = 0", *statements_in(script))
            with closing(Database(url)) as db:
                no_values = SqlAgentOptions(share_values=False)
                schema = (await IndexCache(db, no_values, None).open("")).schema
            for case in cases:
                without_rows(tally, schema, case["question"], case["sql"])
    tally.report()


if __name__ == "__main__":
    rig.run(
        spider,
        bird,
        beaver,
        chinook,
        verbose={"action": "store_true", "help": "print each alarm and miss"},
    )
