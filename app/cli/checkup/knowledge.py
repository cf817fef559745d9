"""Checks a knowledge file against its database."""

from collections.abc import AsyncIterator

from sqlglot import exp

from app.cli.checkup.findings import Finding, failed, ok, warning
from app.cli.checkup.metrics import check_metrics
from chains.database import Database, own_queries
from chains.database.catalog.schema import Table
from chains.errors import AmbiguousFileError, QueryError, QueryTimeoutError
from chains.knowledge.file.format import tables_by_name
from chains.notices import Notice
from chains.sql import Knowledge
from chains.sql.querying.standing_filters.parts import parts_of
from chains.text.characters import fold


async def check_knowledge(database: Database, knowledge: Knowledge) -> AsyncIterator[Finding]:
    catalog = await database.catalog()
    for name in knowledge.unknown_names(catalog):
        yield warning(
            Notice(
                "doctor.unknown_name",
                "The knowledge file describes {name}, which is not visible.",
                name=name,
            )
        )
    if unknown := knowledge.unknown_join_columns(catalog):
        names = ", ".join(unknown)
        yield failed(
            Notice(
                "doctor.unknown_joins",
                "Stated joins name columns that are not visible: {names}",
                names=names,
            )
        )
    elif knowledge.joins:
        yield ok(
            Notice(
                "doctor.joins",
                "Stated joins that name real columns: {count}.",
                count=len(knowledge.joins),
            )
        )
    async for finding in _check_filters(database, knowledge):
        yield finding
    async for finding in _check_examples(database, knowledge):
        yield finding
    async for finding in check_metrics(database, knowledge):
        yield finding


async def _check_filters(database: Database, knowledge: Knowledge) -> AsyncIterator[Finding]:
    filters = {name: notes.filter for name, notes in knowledge.tables.items() if notes.filter}
    tables, ran = tables_by_name(await database.catalog()), 0
    for name, condition in filters.items():
        if not (table := tables.get(fold(name))):
            continue  # It has its warning already.
        rows = own_queries.rows_of(own_queries.table(*table.key)).limit(1)
        try:
            # As it is written, since that is how it is added to a query.
            sql = own_queries.write(rows.where(exp.var(f"({condition}\n)")), database.dialect)
            kept = await database.query(sql, strict_quotes=True)
            ran += 1
            if not _can_be_added(database, table, condition):
                yield failed(
                    Notice(
                        "doctor.filter_unusable",
                        "The filter of {table} cannot be added to queries. Write it as one "
                        "condition on that table's own columns.",
                        table=name,
                    )
                )
            if (
                not kept.rows
                and (await database.query(own_queries.write(rows, database.dialect))).rows
            ):
                yield warning(
                    Notice(
                        "doctor.filter_keeps_nothing",
                        "The filter of {table} keeps none of its rows.",
                        table=name,
                    )
                )
        except AmbiguousFileError:
            continue  # The doubt has its warning already.
        except (QueryError, QueryTimeoutError) as error:
            yield failed(
                Notice(
                    "doctor.filter_fails",
                    "The filter of {table} does not run: {problem}",
                    table=name,
                    problem=error,
                )
            )
    if ran:
        yield ok(
            Notice(
                "doctor.filters",
                "Standing filters that run: {ran} of {total}.",
                ran=ran,
                total=len(filters),
            )
        )


def _can_be_added(database: Database, table: Table, condition: str) -> bool:
    scope = database.view().latest_scope
    if not (scope and (visible := scope.find(table.key))):
        return False
    return parts_of(condition, visible, set(), database.dialect, scope)[1]


async def _check_examples(database: Database, knowledge: Knowledge) -> AsyncIterator[Finding]:
    ran = 0
    for example in knowledge.examples:
        try:
            await database.query(example.sql, max_rows=1, strict_quotes=True)
            ran += 1
        except AmbiguousFileError:
            continue  # The doubt has its warning already.
        except (QueryError, QueryTimeoutError) as error:
            yield failed(
                Notice(
                    "doctor.example_fails",
                    "The example {question!r} does not run: {problem}",
                    question=example.question,
                    problem=error,
                )
            )
    if ran:
        yield ok(
            Notice(
                "doctor.examples",
                "Examples that run: {ran} of {total}.",
                ran=ran,
                total=len(knowledge.examples),
            )
        )
