"""Which tables a role's filters cover, and what else would show the rows that they keep back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache

from sqlglot import exp

from chains.database.catalog import Table
from chains.database.dialects.base import Dialect, Schema, TableKey
from chains.database.families import Clutter, likeness, without_copy_words
from chains.database.guard.lexing import without_comments
from chains.database.guard.parsing import parse
from chains.database.patterns import Patterns
from chains.database.scope import Scope, ascii_lower, loosely
from chains.errors import QueryError
from chains.text.folding import plain

# `orders_7` and `orders2024`, but not `t1`.
_SHARD_PART = re.compile(r"([_-]\d|\d{4})[\dq_-]*$")
_ALIKE = 0.5


def key_of(table: Table) -> TableKey:
    return table.schema, table.name


def spellings(key: TableKey) -> tuple[str, str]:
    return ".".join(key), key[1]


def covered(
    schema: Schema, entries: Iterable[str]
) -> tuple[dict[TableKey, list[str]], set[TableKey]]:
    """The entries that hold for each table, and the tables that no entry names itself.

    A filter on a table holds for the tables that inherit from it, and for its shards and copies
    unless they have one of their own. One that is made next month needs no new setting.
    """
    patterns = {entry: Patterns([entry]) for entry in entries}
    named = {
        key_of(table): [
            entry for entry, each in patterns.items() if each.match(*spellings(key_of(table)))
        ]
        for table in schema.tables
    }
    clutter = Clutter(schema.tables)
    stems: dict[TableKey, list[Table]] = defaultdict(list)
    for table in schema.tables:
        original = clutter.originals.get(table.qualified_name, table)
        family = clutter.families.get(original.qualified_name)
        whole = (
            re.sub(r"[_ -]?\*", "", family.pattern)
            if family
            else _SHARD_PART.sub("", original.qualified_name)
        )
        owner, _, name = plain(whole).rpartition(".")
        # What was `orders` before it was split may live on as `orders_old`.
        earlier = (_SHARD_PART.sub("", each) for each in without_copy_words(name))
        for bare in dict.fromkeys([name, *earlier]):
            stems[owner, bare].append(table)

    found = {key: list(own) for key, own in named.items() if own}
    for stem, relatives in stems.items():
        sources = [table for table in relatives if named[key_of(table)]]
        # Shards may be all that there is of `orders`.
        by_stem = (
            [] if sources else [e for e, each in patterns.items() if each.match(*spellings(stem))]
        )
        for table in relatives if sources or by_stem else ():
            if not named[key_of(table)]:
                inherited = (
                    named[key_of(each)] for each in sources if likeness(each, table) >= _ALIKE
                )
                if own := by_stem or list(dict.fromkeys(e for group in inherited for e in group)):
                    found[key_of(table)] = list(dict.fromkeys(found.get(key_of(table), []) + own))
    for child, ancestors in schema.ancestors.items():
        inherited = (found.get(ancestor, []) for ancestor in (child, *ancestors))
        if child in named and (own := list(dict.fromkeys(e for group in inherited for e in group))):
            found[child] = own
    return found, {key for key in found if not named[key]}


def parents_of_filtered(schema: Schema, entries: Mapping[TableKey, list[str]]) -> set[TableKey]:
    """A parent shows its children's rows, so it must have every filter that they have."""
    return {
        ancestor
        for child, ancestors in schema.ancestors.items()
        for ancestor in ancestors
        if not set(entries.get(child, ())) <= set(entries.get(ancestor, ()))
    }


def views_over(
    guarded: Set[TableKey],
    allowed: Set[TableKey],
    texts: Mapping[TableKey, str],
    dialect: Dialect,
    whole: Scope,
) -> set[TableKey]:
    """Views that read any of `guarded`, directly or through others, or that cannot be read."""
    readers: dict[TableKey | None, list[TableKey]] = defaultdict(list)
    for view in (key_of(table) for table in whole.schema.tables if table.is_view):
        if view not in allowed:
            for source in _read_by(view, texts.get(view, ""), dialect, whole):
                readers[source].append(view)
    found: set[TableKey] = set()
    waiting: list[TableKey | None] = [None, *guarded]
    while waiting:
        newest = set(readers.pop(waiting.pop(), ())) - found
        found |= newest
        waiting += newest
    return found


def _read_by(view: TableKey, text: str, dialect: Dialect, whole: Scope) -> list[TableKey | None]:
    """None stands for anything unknown. A CTE named like a table is taken for both."""
    if (names := _names_in(text, dialect)) is None:
        return [None]
    tables, calls = names
    if any(qualifier or name in whole.schema.routines for qualifier, name in calls):
        return [None]  # A function of the database's own may read any table.
    found: list[TableKey | None] = []
    for qualifier, name, may_be_cte in tables:
        visible = whole.find(qualifier, name) or (None if qualifier else whole.find(view[0], name))
        if visible or not may_be_cte:
            found.append(key_of(visible.whole) if visible else None)
    return found


@lru_cache(maxsize=10_000)
def _names_in(
    text: str, dialect: Dialect
) -> tuple[frozenset[tuple[str, str, bool]], frozenset[tuple[str, str]]] | None:
    """A definition's tables and calls, each with its qualifier. None if it cannot be parsed."""
    try:
        query = parse(without_comments(text, dialect), dialect)
    except QueryError:
        return None

    def stored(node: exp.Expr | None) -> str:
        is_lowered = node and dialect.lowers_unquoted_names and not node.args.get("quoted")
        return "" if node is None else ascii_lower(node.name) if is_lowered else node.name

    ctes = {loosely(cte.alias) for cte in query.find(exp.CTE)} | {dialect.dummy_table}
    tables = {
        (
            stored(table.args.get("db")),
            stored(table.this),
            not table.db and (loosely(table.this.name) in ctes or isinstance(table.this, exp.Func)),
        )
        for table in query.find(exp.Table)
        if table.this
    }
    calls = {
        (
            ""
            if not isinstance(call.parent, exp.Dot)
            or call.parent.this.name == dialect.builtin_function_schema
            else "other",
            call.name.lower(),
        )
        for call in query.find(exp.Anonymous)
    }
    calls |= {
        ("other", "")
        for table in query.find(exp.Table)
        if table.db and isinstance(table.this, exp.Func)
    }
    return frozenset(tables), frozenset(calls)
