"""How much of a schema a prompt shows: all of it in detail, or a map and the likeliest tables."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from chains.database.catalog.schema import Table
from chains.knowledge.profile.codes import is_deletion_flag
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.sql.prompting import wording
from chains.text.characters import shorten

# Of the budget. Detail takes several times the room of names alone.
_NAMES_OF_A_SMALL_SCHEMA, _MAP_SHARE = 0.15, 0.8
# Detail is paid for in full with every question, and the map at the cached rate.
_DETAIL_PER_MAP, _LEAST_DETAIL = 0.55, 9_000
_DETAILED_TABLES, _OUTLINED_TABLES = 20, 40
_WIDE_COLUMNS = 30


class Sections(NamedTuple):
    stable: list[str]
    varying: list[str]


def schema_sections(
    topic: str,
    certain: Sequence[Table],
    likely: Sequence[Table],
    schema: IndexedSchema,
    budget: int,
    *,
    has_tools: bool,
) -> Sections:
    """`certain` and `likely` are tables that something other than the topic's words points to."""
    is_small = (
        schema.map.bare_size <= budget * _NAMES_OF_A_SMALL_SCHEMA or schema.map.bare_size < 1_000
    )
    if is_small and len(whole := schema.descriptions.whole) <= budget:
        return Sections([section("Schema", [whole or "(no tables)"])], [])

    tables = schema.map.within(int(budget * _MAP_SHARE))
    room = budget - len(tables.text)
    search = wording.SEARCH_WITH_TOOLS if has_tools else wording.SEARCH_WITHOUT_TOOLS
    if tables.has_columns:
        room = min(room, max(int(len(tables.text) * _DETAIL_PER_MAP), _LEAST_DETAIL))
        guide = wording.WHOLE_MAP.format(search=wording.DESCRIBE if has_tools else search)
    else:
        guide = wording.PARTIAL_SCHEMA.format(count=len(schema.tables), search=search)
    title = "All tables" if tables.has_every_table else "How table names begin"

    ranking = schema.search(topic, _OUTLINED_TABLES)
    ranked = _filled_first(ranking.tables[:_DETAILED_TABLES], schema)
    # With little to go on, central tables at least show the schema's language and style.
    central = schema.joins.most_joined()[:5] if ranking.weak else []
    candidates = [*certain, *ranked[:4], *likely, *ranked[4:], *central]
    outline_room = 0 if tables.has_columns else room // 4
    detail = _detail(room - outline_room, map(schema.entry_for, candidates), topic, schema)
    varying = [section("Tables", detail.values())]
    if not tables.has_columns:
        others = (table for table in ranking.tables if table.qualified_name not in detail)
        room -= sum(map(len, detail.values()))
        lines = [
            line for line in map(schema.map.line, others) if (room := room - len(line) - 1) >= 0
        ]
        varying.append(section("More tables", lines))
        if ranking.weak and not certain:
            varying.append(wording.WEAK_RETRIEVAL.format(search=search))
    return Sections([guide, section(title, [tables.text])], varying)


def _filled_first(tables: Sequence[Table], schema: IndexedSchema) -> list[Table]:
    """An empty table answers little, but the best matches keep their places all the same."""

    def is_empty(table: Table) -> bool:
        return (profile := schema.profile(table)) is not None and profile.rows == 0

    return [*tables[:2], *sorted(tables[2:], key=is_empty)]


def _detail(
    room: int, candidates: Iterable[Table], topic: str, schema: IndexedSchema
) -> dict[str, str]:
    """As many tables as fit, best first, each with those that join it to the others."""
    chosen: dict[str, str] = {}
    for table in candidates:
        if table.qualified_name in chosen:
            continue
        group = (table, *schema.joins.bridge(table, chosen))
        # The best matches keep more of their columns.
        width = _WIDE_COLUMNS * (2 if len(chosen) < 3 else 1)
        for most in (width, _WIDE_COLUMNS // 4):
            texts = {each.qualified_name: _described(each, most, topic, schema) for each in group}
            if (size := sum(len(text) + 1 for text in texts.values())) <= room:
                chosen |= texts
                room -= size
                break
        else:
            if not chosen:
                return {table.qualified_name: shorten(texts[table.qualified_name], room)}
    return chosen


def _described(table: Table, most: int, topic: str, schema: IndexedSchema) -> str:
    if len(table.columns) <= most:
        return schema.descriptions.of(table)
    keys = [
        name for join in schema.joins.held_by(table.qualified_name) for name in join.key.columns
    ]
    flags = [column.name for column in table.columns if is_deletion_flag(column)]
    coded = [column.name for column in table.columns if schema.codes(table, column)]
    dated = [column.name for column in table.columns if column.type in ("date", "datetime")]
    matching = schema.index.matching_columns(topic, table)
    wanted = [*matching, *dated[:2], *coded, *(column.name for column in table.columns)]
    names = {*table.primary_key, *keys, *flags, *list(dict.fromkeys(wanted))[:most]}
    return schema.descriptions.of_columns(table, names)


def section(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"# {title}\n{body}" if body else ""
