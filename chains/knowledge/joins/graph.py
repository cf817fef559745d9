"""The ways from one table to another."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from chains.database.catalog.schema import Table
from chains.database.catalog.shards import Family
from chains.knowledge.joins.guess import Join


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
        for join in joins:
            one, other = self._positions[join.table], self._positions.get(join.key.target_table)
            if other is not None:
                self._held[one].append(join)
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

    def bridge(self, table: Table, chosen: Iterable[str]) -> list[Table]:
        """The one or two tables through which `table` joins the nearest of `chosen`, if needed."""
        goals = {self._positions[name] for name in chosen}
        start = self._positions[table.qualified_name]
        routes: dict[int, list[int]] = {start: []}
        frontier = [start]
        for _ in range(3):
            ways = [
                [start, *routes[place], goal]
                for place in frontier
                for goal in sorted(goals & self._neighbours[place])
            ]
            if ways:
                return [self._tables[step] for step in min(ways, key=self._shared_parents)[1:-1]]
            reached = []
            for place in frontier:
                for neighbour in sorted(self._neighbours[place] - routes.keys()):
                    routes[neighbour] = [*routes[place], neighbour]
                    reached.append(neighbour)
            frontier = reached
        return []

    def _shared_parents(self, way: Sequence[int]) -> int:
        """Rows that refer to the same row have less to do with each other than linked ones."""
        steps = zip(way, way[1:], way[2:], strict=False)
        return sum(self._refers(one, to) and self._refers(other, to) for one, to, other in steps)

    def _refers(self, holder: int, target: int) -> bool:
        return any(
            self._positions[j.key.target_table] == target for j in self._held.get(holder, ())
        )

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
