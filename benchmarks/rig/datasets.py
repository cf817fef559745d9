"""Public data, which is not in this repository. The folder of `--data` holds any of these:

spider/       questions.jsonl with `db`, `question`, `question_zh`, `sql` and `tables`;
              databases/DB.sqlite; wide.sqlite, whose empty tables are named DB__TABLE
bird/         tables.json; queries.jsonl with `db`, `question`, `dialect` and `sql`
beaver/       schemas/DB.sql; questions.jsonl with `db`, `question`, `sql` and `tables`
chinook/      Chinook_Sqlite.sql, Chinook_MySql.sql and Chinook_PostgreSql.sql
mall/mall.sql, ruoyi/ruoyi.sql    MySQL dumps with comments
metricflow/   semantic_manifest.json; tables.sql; cases.jsonl with `request`, `columns` and `rows`
commonmark/   spec.txt; examples.jsonl with `markdown`
translation/  *.jsonl with `en` and `zh`: a sentence and its human translation
"""

import json
import re
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import sqlglot
from sqlglot import exp

from benchmarks.rig import data, sampled
from chains.database import Database, QueryLimits
from chains.database.catalog.schema import Column, ForeignKey, Table
from chains.database.results import ColumnType
from tests.support.database_servers import run_sql

LIMITS = QueryLimits(max_rows=1_000_000, max_result_bytes=2**28)
CHINOOK_SCRIPTS = {"sqlite": "Sqlite", "mysql": "MySql", "postgres": "PostgreSql"}

_CREATE_TABLE = re.compile(r"^create table\b.*?;[ \t]*$", re.IGNORECASE | re.MULTILINE | re.DOTALL)
_TYPES: dict[ColumnType, str] = {
    "boolean": r"bool",
    "integer": r"u?(tiny|small|medium|big)?int|bit|year",
    "decimal": r"u?decimal|numeric",
    "float": r"u?(float|double)",
    "datetime": r"datetime|timestamp",
    "date": r"date",
    "time": r"time",
    "json": r"json",
    "bytes": r"\w*(blob|binary)",
}


def read_lines(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def load_chinook(folder: Path, dialect: str, url: str) -> None:
    script = (folder / f"Chinook_{CHINOOK_SCRIPTS[dialect]}.sql").read_text("utf-8-sig")
    # What comes earlier drops and creates a database.
    script = script[script.index("CREATE TABLE") :]
    if dialect == "postgres":
        # N'...' is char(n) there, which drops the trailing spaces that the other two keep.
        script = re.sub(r"N?('(?:[^']|'')*')", r"\1", script)
    # The script does not escape its backslashes.
    mode = ["SET sql_mode = 'NO_BACKSLASH_ESCAPES'"] if dialect == "mysql" else []
    run_sql(url, *mode, *re.findall(r"(?ms)^(?:CREATE|ALTER|INSERT) .*?;$", script))


def cases_by_database(name):
    """A set's questions at the chosen scale."""
    cases = defaultdict(list)
    for case in sampled(read_lines(data(name) / "questions.jsonl")):
        cases[case["db"]].append(case)
    return sorted(cases.items())


def spider_databases():
    return [
        (data("spider") / f"databases/{name}.sqlite", cases)
        for name, cases in cases_by_database("spider")
    ]


def beaver_schemas():
    return [
        (data("beaver") / f"schemas/{name}.sql", cases)
        for name, cases in cases_by_database("beaver")
    ]


def statements_in(script):
    return filter(str.strip, script.read_text("utf-8").split(";\n"))


async def sqlite_tables(file):
    with closing(Database(f"sqlite:///{file}")) as database:
        return (await database.catalog()).tables


def tables_of(sql_file: Path | str) -> list[Table]:
    """Of a MySQL dump, read without a server: with comments, primary keys and foreign keys."""
    statements = _CREATE_TABLE.findall(Path(sql_file).read_text(encoding="utf-8-sig"))
    creates = [sqlglot.parse_one(statement, "mysql") for statement in statements]
    names = {create.this.this.name.lower(): create.this.this.name for create in creates}
    return [_table(create, names) for create in creates]


def _table(create: exp.Expression, names: dict[str, str]) -> Table:
    definitions = list(create.this.find_all(exp.ColumnDef))
    declared = create.find(exp.PrimaryKey)
    inline = [column for column in definitions if column.find(exp.PrimaryKeyColumnConstraint)]
    primary_key = _names(declared.expressions if declared else inline)
    comment = create.find(exp.SchemaCommentProperty)
    keys = [(key, key.args["reference"].this) for key in create.find_all(exp.ForeignKey)]
    return Table(
        create.this.this.name,
        tuple(_column(definition, primary_key) for definition in definitions),
        comment=comment.name if comment else "",
        primary_key=primary_key,
        foreign_keys=tuple(
            ForeignKey(_names(key.expressions), name, _names(target.expressions))
            for key, target in keys
            if (name := names.get(target.this.name.lower()))
        ),
    )


def _column(definition: exp.ColumnDef, primary_key: tuple[str, ...]) -> Column:
    declared = definition.args["kind"].sql("mysql").lower()
    comment = definition.find(exp.CommentColumnConstraint)
    null = definition.find(exp.NotNullColumnConstraint)
    return Column(
        definition.name,
        declared,
        next((kind for kind, pattern in _TYPES.items() if re.match(pattern, declared)), "text"),
        definition.name not in primary_key and (not null or bool(null.args.get("allow_null"))),
        comment.name if comment else "",
    )


def _names(parts: list[exp.Expression]) -> tuple[str, ...]:
    return tuple(next(part.find_all(exp.Identifier, bfs=False)).name for part in parts)
