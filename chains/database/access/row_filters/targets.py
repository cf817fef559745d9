"""Which tables a role's filters are written for."""

from collections.abc import Iterable, Mapping

from chains.database.access.patterns import Patterns, spellings
from chains.database.catalog.lineage import ALIKE, lineage_of
from chains.database.catalog.shards import likeness
from chains.database.engines.base import Schema, TableKey


def covered(
    schema: Schema, entries: Iterable[str]
) -> tuple[dict[TableKey, list[str]], set[TableKey]]:
    """The entries that hold for each table, and the tables that no entry names itself.

    A filter on a table holds for the tables that inherit from it, and for its shards and copies
    unless they have one of their own. One that is made next month needs no new setting.
    """
    patterns = {entry: Patterns([entry]) for entry in entries}
    named = {
        table.key: [entry for entry, each in patterns.items() if each.match(*spellings(table.key))]
        for table in schema.tables
    }
    found = {key: list(own) for key, own in named.items() if own}
    for stem, relatives in lineage_of(schema).groups.items():
        sources = [table for table in relatives if named[table.key]]
        # Shards may be all that there is of `orders`.
        by_stem = (
            [] if sources else [e for e, each in patterns.items() if each.match(*spellings(stem))]
        )
        for table in relatives if sources or by_stem else ():
            if not named[table.key]:
                inherited = (named[each.key] for each in sources if likeness(each, table) >= ALIKE)
                if own := by_stem or list(dict.fromkeys(e for group in inherited for e in group)):
                    found[table.key] = list(dict.fromkeys(found.get(table.key, []) + own))
    for child, ancestors in schema.ancestors.items():
        inherited = (found.get(ancestor, []) for ancestor in (child, *ancestors))
        if child in named and (own := list(dict.fromkeys(e for group in inherited for e in group))):
            found[child] = own
    return found, {key for key in found if not named[key]}


def parents_of_filtered(
    schema: Schema, entries: Mapping[TableKey, Iterable[object]]
) -> set[TableKey]:
    """A parent shows its children's rows, so it must have every filter that they have."""
    return {
        ancestor
        for child, ancestors in schema.ancestors.items()
        for ancestor in ancestors
        if not set(entries.get(child, ())) <= set(entries.get(ancestor, ()))
    }
