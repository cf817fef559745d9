"""Standing filters. A wrong one changes every answer, so any doubt makes it only a suggestion."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace

from chains.database.catalog.schema import Column, Table
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.drafts import Draft, Privacy
from chains.knowledge.learning.history import History
from chains.knowledge.learning.row_reader import FilterCounts, RowReader
from chains.knowledge.learning.usage import Condition
from chains.knowledge.profile.codes import codes_in, is_deletion_flag, live_rows
from chains.knowledge.profile.facts import ColumnProfile, Place

_FEWEST_TO_SUGGEST, _FEWEST_TO_STATE = 3, 5
_NEARLY_ALL = 0.9


@dataclass
class _Votes:
    """In shapes of query. A shape votes for a condition only if it always has that one."""

    testing: int = 0
    conditions: Counter[Condition] = field(default_factory=Counter)
    values_vary: bool = False


async def draft_filters(
    schema: KnownSchema, history: History, reader: RowReader, privacy: Privacy
) -> AsyncIterator[Draft]:
    totals, votes = _count(history)
    for name in reader.tables:
        table, total = schema.entries[name], totals[name]
        for column in () if table.is_view else table.columns:
            own = votes.get((name, column.name), _Votes())
            usual, count = next(iter(own.conditions.most_common(1)), (None, 0))
            is_usual = count >= _FEWEST_TO_SUGGEST and 2 * count > total
            live = _live_rows(schema, table, column, privacy.share_values)
            if usual and is_usual and (usual.sql == live or _may_tell(privacy, usual)):
                sql, evidence = usual.sql, f"in {count} of {total} past queries and views of it"
            elif live:
                sql, evidence = live, "a soft-delete flag"
            else:
                continue
            if (kept := await reader.kept((name, column.name), sql)) is None:
                continue
            if usual and sql != live:
                doubt = _doubt_of_habit(schema, column, usual, count, total)
            else:
                doubt = _doubt_of_flag(schema, table, column, kept)
                if total >= _FEWEST_TO_SUGGEST and 2 * own.testing <= total:
                    doubt = f"only {own.testing} of {total} past queries and views test it"
            if own.values_vary or any(other.sql != sql for other in own.conditions):
                doubt = doubt or "some queries test the column in another way"
            if not kept.rows:
                doubt = doubt or "the table has no rows to try it on"
            else:
                evidence += f"; it keeps {kept.passing:,} of {kept.rows:,} rows read"
                doubt = doubt or "that is under half" * (2 * kept.passing < kept.rows)
            evidence += f"; but {doubt}" if doubt else ""
            yield Draft("filter", evidence, name, column.name, sql, is_doubtful=bool(doubt))


def _count(history: History) -> tuple[Counter[str], dict[Place, _Votes]]:
    totals: Counter[str] = Counter()
    votes: dict[Place, _Votes] = defaultdict(_Votes)
    for usages in history.by_shape():
        totals.update(usages[0].tables)
        always = set.intersection(*(usage.conditions for usage in usages))
        ever = set.union(*(usage.conditions for usage in usages))
        for place in {condition.place for condition in ever}:
            votes[place].testing += 1
        for condition in sorted(ever):
            if condition not in always:
                votes[condition.place].values_vary = True
            elif condition.sql:
                votes[condition.place].conditions[condition] += 1
    return totals, votes


def _may_tell(privacy: Privacy, condition: Condition) -> bool:
    return privacy.allows_sql(f"SELECT 1 WHERE {condition.sql}")


def _live_rows(schema: KnownSchema, table: Table, column: Column, share_values: bool) -> str:
    if not is_deletion_flag(column):
        return ""
    if share_values:
        test = live_rows(column, schema.codes(table, column), schema.seen(table, column))
    else:
        test = live_rows(column, codes_in(column.comment), ColumnProfile())
    return f"{schema.quote(column.name)} {test}" if test else ""


def _doubt_of_flag(schema: KnownSchema, table: Table, column: Column, kept: FilterCounts) -> str:
    is_two_way = column.type in ("date", "datetime", "boolean")
    seen = schema.seen(table, column)
    if not is_deletion_flag(replace(column, comment="")):
        return "only its comment says that it marks deletion"
    if len(schema.codes(table, column)) > 2 or (seen.is_listed and len(seen.values) > 2):
        return "it has more than two states"
    if kept.nulls and kept.passing != kept.nulls and not is_two_way:
        return f"it drops {kept.nulls:,} where the flag is NULL"
    if kept.nulls and not is_two_way and 0 in seen.values:
        return "both NULL and 0 occur"
    return ""


def _doubt_of_habit(
    schema: KnownSchema, column: Column, usual: Condition, count: int, total: int
) -> str:
    table = schema.entries[usual.place[0]]
    keys = [table.primary_key, *(j.key.columns for j in schema.joins.held_by(usual.place[0]))]
    if count < _FEWEST_TO_STATE:
        return "those are few"
    if count < _NEARLY_ALL * total:
        return "the others go without it"
    if not usual.is_plain or (column.type in ("date", "datetime") and "NULL" not in usual.sql):
        return "a range or a date may hold only for a time"
    if any(column.name in key for key in keys):
        return "it picks rows by a key"
    return ""
