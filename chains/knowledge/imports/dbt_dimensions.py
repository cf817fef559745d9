"""dbt's entities as joins, and its dimensions under the names that its queries use."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from chains.knowledge.imports.dbt_manifest import Element, Model
from chains.notices import Notice

Fields = dict[str, Any]
_UNIQUE = ("primary", "unique")


class LeftOutError(Exception):
    """Its argument is the reason."""


def inexpressible(feature: str) -> LeftOutError:
    return LeftOutError(
        Notice("metrics.cannot_express", "{feature} cannot be expressed", feature=feature)
    )


def column_of(element: Element) -> str:
    if not re.fullmatch(r'\w+|"[^".]+"|`[^`.]+`', sql := element.sql.strip()):
        raise inexpressible(f"{element.name} = {sql}")
    return sql.strip('"`')


def described(name: str, label: str, description: str) -> Fields:
    aliases = [label] if label.strip() and label != name else []
    return {key: value for key, value in (("aliases", aliases), ("notes", description)) if value}


class Dimensions:
    def __init__(
        self, models: Sequence[Model], table_of: Callable[[Model], str], day_sql: str
    ) -> None:
        self.joins: list[Fields] = []
        self.entries: dict[str, Fields] = {}
        self.left_out: dict[str, str] = {}
        self._table_of, self._day_sql = table_of, day_sql
        # For each entity, the models that hold it, with the column.
        self._holders: dict[str, list[tuple[Model, Element]]] = defaultdict(list)
        for model in models:
            for entity in model.entities:
                self._holders[entity.name].append((model, entity))
        for name, holders in self._holders.items():
            own = {table_of(model): entity.sql for model, entity in holders}
            (table, sql), *others = own.items()
            also = {"also": dict(others)} if others else {}
            self.entries[name] = {"table": table, "sql": sql, "via": [], **also}
            self._join(holders)
        for model in models:
            for path, via in self._paths_to(model):
                for element in (*model.dimensions, *model.entities):
                    if element.name != path[-1]:
                        self._add("__".join([*path, element.name]), model, element, via)

    def _join(self, holders: Sequence[tuple[Model, Element]]) -> None:
        for target, key in (each for each in holders if each[1].type in _UNIQUE):
            for source, reference in holders:
                near, far = self._table_of(source), self._table_of(target)
                if near == far or reference.type == "natural":
                    continue
                # dbt joins on the partitions that both have, too.
                parts = {each.name: each for each in target.dimensions if each.is_partition}
                shared = (d for d in source.dimensions if d.is_partition and d.name in parts)
                pairs = [(reference, key), *((each, parts[each.name]) for each in shared)]
                try:
                    sides = {
                        "from": [f"{near}.{column_of(each)}" for each, _ in pairs],
                        "to": [f"{far}.{column_of(each)}" for _, each in pairs],
                    }
                except LeftOutError as error:
                    self.left_out[f"{near} -> {far}"] = error.args[0]
                else:
                    is_single = {"one_to_one": True} if reference.type in _UNIQUE else {}
                    self.joins.append(sides | is_single)

    def _paths_to(self, model: Model) -> Iterator[tuple[list[str], list[str]]]:
        """The entities that lead to it in one or two joins, with the columns of those joins."""
        if model.primary_entity:
            yield [model.primary_entity], []
        for key in (each.name for each in model.entities if each.type in _UNIQUE):
            yield [key], self._columns(key, but=model)
            for between, reference in self._holders[key]:
                for first in between.entities if between is not model else ():
                    if first.type in _UNIQUE and first.name != key:
                        last = self._column(between, reference)
                        yield [first.name, key], [*self._columns(first.name, but=between), last]

    def _columns(self, entity: str, *, but: Model) -> list[str]:
        return [self._column(*each) for each in self._holders[entity] if each[0] is not but]

    def _column(self, model: Model, entity: Element) -> str:
        return f"{self._table_of(model)}.{entity.sql.strip()}"

    def _add(self, name: str, model: Model, element: Element, via: list[str]) -> None:
        sql, grain = element.sql, str(element.type_params.get("time_granularity", "")).lower()
        if element.type == "time" and grain != "day":
            self.left_out[name] = inexpressible(f"time_granularity: {grain}").args[0]
            return
        if element.type == "time":
            sql = self._day_sql.format(time=sql)
        entry = {"table": self._table_of(model), "sql": sql, "via": via}
        entry |= described(name, "", element.description)
        if name in self.left_out or self.entries.setdefault(name, entry) != entry:
            self.entries.pop(name, None)
            self.left_out[name] = Notice("metrics.defined_twice", "it has more than one definition")
