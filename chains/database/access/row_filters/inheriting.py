"""A table with a foreign key to a filtered one shows the rows whose parent rows are permitted."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from chains.database.access.row_filters.reading import Filter
from chains.database.access.scope import Scope
from chains.database.catalog.lineage import reachable
from chains.database.catalog.schema import Table
from chains.database.engines.base import TableKey

# The filters that the settings give each table, by their text.
Filters = Mapping[TableKey, Mapping[str, Filter]]


class Link(NamedTuple):
    columns: tuple[str, ...]
    parent: Table
    parent_columns: tuple[str, ...]
    nullable: tuple[str, ...] = ()


def declared_links(whole: Scope) -> dict[TableKey, list[Link]]:
    tables = {whole.short_name(each.table): each.table for each in whole.visible}
    return {
        each.table.key: [
            Link(
                key.columns,
                tables[key.target_table],
                key.target_columns,
                tuple(c.name for c in published.columns if c.nullable and c.name in key.columns),
            )
            for key in published.foreign_keys
            if tables[key.target_table] is not each.table
        ]
        for each, published in zip(whole.visible, whole.catalog.tables, strict=True)
    }


def criteria_of(text: str, read: Filter) -> set[str]:
    """What a filter selects rows by: its attributes, or its own text if it has none."""
    return {place.name for place in read.places} or {text}


class Inheritance:
    """`links` has the keys through which each table inherits, and they form no circle.

    A filter with an attribute says whose a row is, so its table inherits no other.
    """

    def __init__(
        self,
        declared: Mapping[TableKey, Sequence[Link]],
        filters: Filters,
        may_inherit: Callable[[TableKey], bool],
    ) -> None:
        self._filters = filters
        order = _by_distance(declared, filters, may_inherit)
        self.links = {
            key: [link for link in declared[key] if link.parent.key in order]
            for key in order
            if may_inherit(key) and not self._goes_by_attributes(key)
        }
        self._keep(lambda key, link: self._is_sound(key, link, order))
        self._keep(lambda key, link: not self._is_implied(key, link))

    def criteria(self, key: TableKey) -> set[str]:
        return self._criteria(_reached(key, self._needs))

    def followed_by(self, key: TableKey, read: Filter) -> list[TableKey]:
        """With no attribute, `item_id IN (SELECT id FROM items)` means the caller's own items."""
        reads = (
            [] if read.places else [k for k in read.reads if key not in _reached(k, self._needs)]
        )
        inherits = any(each in self.links for k in reads for each in _reached(k, self._needs))
        return [k for k in reads if inherits and (k in self.links or k in self._filters)]

    def _keep(self, is_kept: Callable[[TableKey, Link], bool]) -> None:
        kept = {
            key: [each for each in own if is_kept(key, each)] for key, own in self.links.items()
        }
        self.links = {key: own for key, own in kept.items() if own}

    def _is_sound(self, key: TableKey, link: Link, order: Mapping[TableKey, int]) -> bool:
        """Whether the link closes no circle, and adds to the table's own filter if it has one."""
        parent = link.parent.key
        if key not in self._filters:
            return order[parent] < order[key] or key not in _reached(parent, self._parents)
        beyond, own = _reached(parent, self._needs), _reached(key, self._reads)
        return key not in beyond and not self._criteria(beyond) <= self._criteria(own)

    def _is_implied(self, key: TableKey, link: Link) -> bool:
        """Beside its own `tenant_id`, a row need not be traced to its tenant by other keys too."""
        beyond = _reached(link.parent.key, self._parents)
        return any(
            other.parent.key in beyond - {link.parent.key}
            and beyond & self._filters.keys() <= _reached(other.parent.key, self._parents)
            for other in self.links[key]
            if not other.nullable
        )

    def _goes_by_attributes(self, key: TableKey) -> bool:
        own = (self._filters.get(each, {}) for each in _reached(key, self._reads))
        return any(read.places for each in own for read in each.values())

    def _criteria(self, keys: Iterable[TableKey]) -> set[str]:
        filters = (pair for key in keys for pair in self._filters.get(key, {}).items())
        return {criterion for text, read in filters for criterion in criteria_of(text, read)}

    def _parents(self, key: TableKey) -> list[TableKey]:
        return [link.parent.key for link in self.links.get(key, ())]

    def _reads(self, key: TableKey) -> list[TableKey]:
        return [each for read in self._filters.get(key, {}).values() for each in read.reads]

    def _needs(self, key: TableKey) -> list[TableKey]:
        return self._parents(key) + self._reads(key)


def _by_distance(
    declared: Mapping[TableKey, Sequence[Link]],
    filtered: Iterable[TableKey],
    may_inherit: Callable[[TableKey], bool],
) -> dict[TableKey, int]:
    """The filtered tables and all that lead to them, numbered from the nearest."""
    children = defaultdict(list)
    for key, own in declared.items():
        for link in own:
            children[link.parent.key].append(key)
    found = reachable(filtered, lambda key: filter(may_inherit, children[key]))
    return {key: number for number, key in enumerate(found)}


def _reached(start: TableKey, step: Callable[[TableKey], Iterable[TableKey]]) -> set[TableKey]:
    return set(reachable([start], step))
