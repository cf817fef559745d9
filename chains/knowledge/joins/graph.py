"""Which tables join which, and the ways between them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from chains.database.catalog.schema import Table
from chains.database.catalog.shards import Family
from chains.knowledge.joins.finding import Join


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
        for join in joins:
            one, other = self._positions[join.table], self._positions.get(join.key.target_table)
            if other is not None:
                self._held[one].append(join)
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
            reached = []
            for place in frontier:
                if not goals.isdisjoint(self._neighbours[place]):
                    return [self._tables[step] for step in routes[place]]
                for neighbour in sorted(self._neighbours[place] - routes.keys()):
                    routes[neighbour] = [*routes[place], neighbour]
                    reached.append(neighbour)
            frontier = reached
        return []

    def joins_between(self, one: str, other: str) -> list[Join]:
        return [
            join._replace(key=replace(join.key, target_table=target))
            for holder, target in ((one, other), (other, one))
            for join in self.held_by(holder)
            if self._positions[join.key.target_table]
            == self._positions[target]
            != self._positions[holder]
        ]
