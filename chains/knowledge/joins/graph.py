"""The ways from one table to another."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from chains.database.catalog.schema import Table
from chains.database.catalog.shards import Family
from chains.knowledge.joins.guess import Join

# The most tables that may stand between two that a question plainly needs.
LONG_BRIDGE = 5
# In joins. Rows that only refer to the same row have less to do with each other than linked ones.
_SHARED_PARENT = 1.5


class JoinGraph:
    """Every shard of a family has the joins of its entry, the one that stands for it."""

    def __init__(
        self,
        tables: Sequence[Table],
        joins: Iterable[Join],
        families: Mapping[str, Family] | None = None,
    ) -> None:
        self._tables = tables
        self._positions = {table.qualified_name: place for place, table in enumerate(tables)}
        for name, family in (families or {}).items():
            self._positions[name] = self._positions[family.newest.qualified_name]
        self._neighbours: list[set[int]] = [set() for _ in tables]
        self._held: dict[int, list[Join]] = defaultdict(list)
        self._referred_to: dict[int, set[str]] = defaultdict(set)
        self._refers: set[tuple[int, int]] = set()
        for join in joins:
            one, other = self._positions[join.table], self._positions.get(join.key.target_table)
            if other is not None:
                self._held[one].append(join)
                self._refers.add((one, other))
                self._referred_to[other].update(join.key.target_columns)
            if other is not None and other != one:
                self._neighbours[one].add(other)
                self._neighbours[other].add(one)

    def held_by(self, name: str) -> list[Join]:
        """The joins on whose many side this table is."""
        return [join._replace(table=name) for join in self._held.get(self._positions[name], ())]

    def most_joined(self) -> list[Table]:
        """Every table, those at the centre of the schema first."""
        order = sorted(range(len(self._tables)), key=lambda place: -len(self._neighbours[place]))
        return [self._tables[place] for place in order]

    def neighbours(self, table: Table) -> list[Table]:
        places = sorted(self._neighbours[self._positions[table.qualified_name]])
        return [self._tables[place] for place in places]

    def bridge(self, table: Table, chosen: Iterable[str], most: int = 2) -> list[Table]:
        """The tables through which `table` joins the nearest of `chosen`, if `most` can do it."""
        goals = {self._positions[name] for name in chosen}
        start = self._positions[table.qualified_name]
        ways: list[tuple[float, list[int]]] = [(0, [start])] if goals else []
        reached = set()
        while ways:
            length, way = heapq.heappop(ways)
            if (here := way[-1]) in goals:
                return [self._tables[step] for step in way[1:-1]]
            is_a_parent = len(way) > 1 and (way[-2], here) in self._refers
            if (here, is_a_parent) in reached:
                continue
            reached.add((here, is_a_parent))
            onward = self._neighbours[here] if len(way) <= most else self._neighbours[here] & goals
            for step in onward.difference(way):
                detour = _SHARED_PARENT * (is_a_parent and (step, here) in self._refers)
                heapq.heappush(ways, (length + 1 + detour, [*way, step]))
        return []

    def key_columns(self, table: Table) -> list[str]:
        """Those by which it joins others, and others join it."""
        name = table.qualified_name
        own = (column for join in self.held_by(name) for column in join.key.columns)
        return [*own, *self._referred_to.get(self._positions[name], ())]

    def joins_between(self, one: str, other: str) -> list[Join]:
        return [
            join._replace(key=replace(join.key, target_table=target))
            for holder, target in ((one, other), (other, one))
            for join in self.held_by(holder)
            if self._positions[join.key.target_table]
            == self._positions[target]
            != self._positions[holder]
        ]
