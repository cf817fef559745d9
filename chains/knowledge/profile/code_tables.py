"""Reads tables that explain codes: a dictionary of many kinds, or a short list of one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.references import key_of
from chains.database.catalog.schema import Table
from chains.knowledge.profile.column_summary import (
    MAX_LISTED,
    MAX_VALUE_CHARACTERS,
)
from chains.knowledge.profile.facts import TableProfile
from chains.knowledge.profile.table_source import TableSource

_DICTIONARY_ROWS = 5_000
_LOOKUP_COLUMNS = 4
_LOOKUP = re.compile(
    r"type|status|state|kind|categor|_cat$|code|level|reason|^ref_|类型|状态|分类", re.I
)
_DICTIONARY = re.compile(
    r"dict|lookup|enum|code_?(list|table|value|item)|sys_?code|字典|码表", re.I
)
# For each part that a column plays, its names from the surest down.
_ROLES = {
    "kind": (
        r"(\w+_)?(type|kind|category|group)(_?(code|key|id))?|\w*(类型|分类|类别)",
        r"dict_?(id|code)",
    ),
    "label": (
        r"(\w+_)?(label|text|meaning)|\w*标签",
        r"(item|data)_?name",
        r"(\w+_)?name|\w*名称",
        r"(\w+_)?desc\w*",
    ),
    "code": (
        r"(\w+_)?(value|val)|\w*值",
        r"(item|data|lookup)_?(code|key)",
        r"(\w+_)?(code|key)|\w*(编码|代码)",
    ),
}


class Roles(NamedTuple):
    """The columns of a dictionary table. A table that only names the kinds has no `code`."""

    kind: str
    code: str
    label: str


def dictionary_roles(table: Table) -> Roles | None:
    if not _DICTIONARY.search(table.name):
        return None
    found: dict[str, str] = {}
    for role in _ROLES:
        free = [each.name for each in table.columns if each.name not in found.values()]
        for names in _ROLES[role]:
            if hits := [name for name in free if re.fullmatch(names, name, re.IGNORECASE)]:
                found[role] = hits[0]
                break
    if "kind" not in found or "label" not in found:
        return None
    return Roles(found["kind"], found.get("code", ""), found["label"])


async def with_codes(
    source: TableSource, profile: TableProfile, rows: Sequence[Sequence[Any]]
) -> TableProfile:
    key, sampled = key_of(source.table), [column.name for column in source.columns]
    if (roles := dictionary_roles(source.table)) and set(filter(None, roles)) <= set(sampled):
        third = roles.code or (key.name if key else roles.kind)
        listed = map(own_queries.column, (roles.kind, third, roles.label))
        found = await source.run(exp.select(*listed).from_(source.whole), _DICTIONARY_ROWS)
        codes: dict[str, dict[str, str]] = {}
        kind_names = {}
        for row in found.rows if found else ():
            kind, code, label = (str(cell)[:MAX_VALUE_CHARACTERS] for cell in row)
            if None in row or not source.may_keep(roles.label, code, label):
                continue
            if roles.code:
                codes.setdefault(kind, {})[code] = label
            else:
                kind_names[kind] = kind_names[code] = kind, label
        return replace(profile, codes=codes, kind_names=kind_names)
    is_lookup = (
        _LOOKUP.search(source.table.name)
        and len(source.table.columns) <= _LOOKUP_COLUMNS
        and 1 < len(rows) <= MAX_LISTED
    )
    labels = [
        name
        for name, seen in profile.columns.items()
        if len(seen.names) == len(rows) and (not key or name != key.name)
    ]
    if (
        is_lookup
        and key
        and key.name in profile.columns
        and labels
        and not profile.columns[key.name].personal_format
    ):
        code_at, label_at = sampled.index(key.name), sampled.index(labels[0])
        return replace(profile, codes={"": {str(row[code_at]): row[label_at] for row in rows}})
    return profile
