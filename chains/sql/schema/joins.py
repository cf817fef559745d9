"""How tables join: by foreign keys, or by the `customer_id` convention where none is declared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chains.database.catalog import ForeignKey, Table
from chains.text.words import terms


class Join(NamedTuple):
    """`table` holds `key`. An implied key has no target columns if its target has no plain id."""

    table: str
    key: ForeignKey


def joins_of(tables: Sequence[Table]) -> Iterator[Join]:
    by_ending = defaultdict(list)
    for table in tables:
        name = tuple(terms(table.name))
        by_ending[name, "whole"].append(table)
        by_ending[name[1:], "prefixed"].append(table)
    for table in tables:
        yield from (Join(table.qualified_name, key) for key in table.foreign_keys)
        for column in () if table.foreign_keys else table.columns:
            name = tuple(terms(column.name))
            if len(name) > 1 and name[-1] == "id":
                targets = by_ending[name[:-1], "whole"] or by_ending[name[:-1], "prefixed"]
                if len(targets) == 1:
                    [target] = targets
                    ids = target.primary_key if len(target.primary_key) == 1 else ()
                    key = ForeignKey((column.name,), target.qualified_name, ids)
                    yield Join(table.qualified_name, key)
