"""Gives a query run its facts, over the rows that were cut from it too."""

from contextlib import suppress
from typing import Any

from sqlglot import exp

from chains.database import own_queries
from chains.database.query_run import Fact, QueryRun
from chains.database.view import View
from chains.errors import AskServeError
from chains.runtime.lanes import tabular
from chains.sql.answering.facts.summary import facts_of
from chains.sql.answering.facts.table import ResultTable

MAX_ROWS = 100_000
SECONDS = 5.0


async def count_rows(run: QueryRun, view: View, tree: exp.Expr | None) -> int | None:
    """None if the database cannot tell in time."""
    if not run["truncated"]:
        return len(run["rows"])
    if isinstance(tree, exp.Query):
        # Named afresh, since two columns of a result may have one name.
        names = [exp.to_identifier(f"c{place}") for place in range(len(run["columns"]))]
        alias = exp.TableAlias(this=exp.to_identifier("whole_result"), columns=names)
        counting = exp.select(own_queries.count()).from_("whole_result")
        counting.set("with_", exp.With(expressions=[exp.CTE(this=tree.copy(), alias=alias)]))
        with suppress(AskServeError):
            counted = await own_queries.run(view, counting, 1, SECONDS, heeds_doubts=True)
            # Fewer than were read means that the data has changed since.
            if (count := int(counted.rows[0][0])) >= len(run["rows"]):
                return count
    return None


async def whole_facts(run: QueryRun, view: View, tree: exp.Expr | None) -> list[Fact]:
    """Only the count of a result that is too large or too slow to read whole."""
    if (count := await count_rows(run, view, tree)) is None:
        return []
    rows = run["rows"]
    if len(rows) < count <= MAX_ROWS and await tabular.run(lambda: _has_figures(run, tree)):
        with suppress(AskServeError):
            again = await view.query(
                run["sql"], max_rows=MAX_ROWS, timeout=SECONDS, internal=True, heeds_doubts=True
            )
            rows = again.rows

    def facts() -> list[Fact]:
        # Read again, a query may give other rows, as a random sample does.
        if len(rows) != count or (rows is not run["rows"] and not _includes(rows, run["rows"])):
            return [Fact(name="row_count", value=count)]
        return facts_of(ResultTable({**run, "rows": rows, "truncated": False}, tree))

    return await tabular.run(facts)


def _has_figures(run: QueryRun, tree: exp.Expr | None) -> bool:
    table = ResultTable(run, tree)
    return bool(table.measures or table.times)


def _includes(whole: list[list[Any]], part: list[list[Any]]) -> bool:
    """A sum of floats differs in its last digits from one run to the next."""

    def rounded(row: list[Any]) -> tuple[Any, ...]:
        return tuple(f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row)

    return whole[: len(part)] == part or set(map(rounded, part)) <= set(map(rounded, whole))
