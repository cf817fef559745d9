"""Runs each metric and dimension of a knowledge file."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from app.cli.checkup.findings import Finding, failed, ok
from chains.database import Database
from chains.errors import AmbiguousFileError, InputError, QueryTimeoutError
from chains.metrics import create_measurer
from chains.notices import Notice
from chains.sql import Knowledge


async def check_metrics(database: Database, knowledge: Knowledge) -> AsyncIterator[Finding]:
    measurer = create_measurer(database, knowledge={database.name: knowledge})
    requests, ran = list(_requests(knowledge)), 0
    for name, request in requests:
        try:
            await measurer.ainvoke(request)
            ran += 1
        except AmbiguousFileError:
            continue  # The doubt has its warning already.
        except (InputError, QueryTimeoutError) as error:
            yield failed(
                Notice(
                    "metrics.fails",
                    "The metric or dimension {name} does not run: {problem}",
                    name=name,
                    problem=error,
                )
            )
    if ran:
        yield ok(
            Notice(
                "metrics.run",
                "Metrics and dimensions that run: {ran} of {total}.",
                ran=ran,
                total=len(requests),
            )
        )


def _requests(knowledge: Knowledge) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, metric in knowledge.metrics.items():
        yield name, {"metrics": [name], "period": "last month" if metric.time else ""}
    for name, dimension in knowledge.dimensions.items():
        count = {"name": f"{name}_rows", "table": dimension.table, "sql": "COUNT(*)"}
        yield name, {"metrics": [count], "by": [name], "limit": 1}
