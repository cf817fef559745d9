"""Tests a guessed join: does its target hold the column's values?"""

from collections.abc import Iterable

from chains.database.catalog.schema import Table
from chains.knowledge.joins.finding import Guess, Join
from chains.knowledge.profile.facts import TableProfile
from chains.knowledge.profile.table_source import TableSource

_READ_ROWS = 5_000
_COMPARED_VALUES = 50


async def read_overlaps(
    source: TableSource, guesses: Iterable[Guess], tables: dict[str, Table], profile: TableProfile
) -> dict[str, float]:
    found = {}
    for guess in guesses:
        for join in guess.rivals:
            seen = profile.columns.get(join.key.columns[0])
            if seen and (seen.values or seen.personal_format):
                share = await _overlap(source, join, tables[join.key.target_table], guess.is_likely)
                if share is not None:
                    found[join.condition] = share
                    if guess.is_likely and share == 1:
                        break
    return found


async def _overlap(source: TableSource, join: Join, target: Table, is_likely: bool) -> float | None:
    [own], [far] = join.key.columns, map(source.quote, join.key.target_columns)
    name, far_table = source.quote(own), source.view.dialect.quote_table(target)
    # Zero and the empty text often stand for "none".
    is_set = {"integer": "> 0", "decimal": "> 0", "text": "<> ''"}.get(
        source.column(own).type, "IS NOT NULL"
    )
    first_rows = f"SELECT {name} AS v FROM {source.name} LIMIT {_READ_ROWS}"
    values = f"SELECT DISTINCT v FROM ({first_rows}) AS f WHERE v {is_set} LIMIT {_COMPARED_VALUES}"
    result = await source.run(
        f"SELECT COUNT(DISTINCT d.v), COUNT(DISTINCT t.{far}), "
        f"(SELECT COUNT(*) FROM (SELECT 1 AS one FROM {far_table} LIMIT 1) AS e) "
        f"FROM ({values}) AS d LEFT JOIN {far_table} AS t ON t.{far} = d.v",
        1,
    )
    held, matched, has_rows = result.rows[0] if result else (0, 0, 0)
    return min(matched / held, 1) if has_rows and held >= (1 if is_likely else 2) else None
