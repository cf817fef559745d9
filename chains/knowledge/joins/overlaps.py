"""Tests a guessed join: does its target hold the column's values?"""

from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.schema import Table
from chains.knowledge.joins.finding import Guess, Join
from chains.knowledge.layout import Layout
from chains.knowledge.profile.facts import TableProfile
from chains.knowledge.profile.table_source import TableSource

_READ_ROWS = 5_000
_COMPARED_VALUES = 50


async def with_overlaps(
    source: TableSource, profile: TableProfile, guesses: Iterable[Guess], layout: Layout
) -> TableProfile:
    """Tests guessed joins: does the target hold the column's values?"""
    overlaps = dict(profile.overlaps)
    for guess in guesses:
        # A shard holds only some of the keys, so a miss there would prove nothing.
        if any(join.key.target_table in layout.clutter.families for join in guess.rivals):
            continue
        for join in guess.rivals:
            seen = profile.columns.get(join.key.columns[0])
            if seen and (seen.values or seen.personal_format):
                target = layout.entries[join.key.target_table]
                if (share := await _overlap(source, join, target, guess.is_likely)) is not None:
                    overlaps[join.condition] = share
                    if guess.is_likely and share == 1:
                        break
    return replace(profile, overlaps=overlaps)


async def _overlap(source: TableSource, join: Join, target: Table, is_likely: bool) -> float | None:
    [own], [far] = join.key.columns, join.key.target_columns
    value, key = exp.column("v", "d"), own_queries.column(far, "t")
    # Zero and the empty text often stand for "none".
    is_set = {"integer": value > 0, "decimal": value > 0, "text": value.neq("")}.get(
        source.column(own).type, own_queries.is_not(value, None)
    )
    first_rows = exp.select(own_queries.column(own).as_("v")).from_(source.whole).limit(_READ_ROWS)
    values = exp.select(value).distinct().from_(first_rows.subquery("d")).where(is_set)
    any_row = exp.select(exp.convert(1).as_("one")).from_(own_queries.table(*target.key)).limit(1)
    counts = exp.select(
        *(own_queries.count(exp.Distinct(expressions=[each])) for each in (value, key)),
        exp.select(own_queries.count()).from_(any_row.subquery("e")).subquery(),
    )
    joined = counts.from_(values.limit(_COMPARED_VALUES).subquery("d")).join(
        exp.Join(this=own_queries.table(*target.key, "t"), side="LEFT", on=key.eq(value))
    )
    result = await source.run(joined, 1)
    held, matched, has_rows = result.rows[0] if result else (0, 0, 0)
    return min(matched / held, 1) if has_rows and held >= (1 if is_likely else 2) else None
