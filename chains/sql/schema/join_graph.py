"""Which tables join which, and the ways between them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from chains.database.catalog import Table
from chains.sql.schema.joins import Join


class JoinGraph:
    def __init__(self, tables: Sequence[Table], joins: Iterable[Join]) -> None:
        self._tables = tables
        self._positions = {table.qualified_name: place for place, table in enumerate(tables)}
        self._neighbours: list[set[int]] = [set() for _ in tables]
        self._joins: dict[frozenset[str], list[Join]] = defaultdict(list)
        for join in joins:
            one = self._positions[join.table]
            if one != (other := self._positions.get(join.key.target_table, one)):
                self._joins[frozenset((join.table, join.key.target_table))].append(join)
                self._neighbours[one].add(other)
                self._neighbours[other].add(one)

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
        """Those whose columns are known on both sides."""
        joins = self._joins.get(frozenset((one, other)), ())
        return [join for join in joins if len(join.key.columns) == len(join.key.target_columns)]
