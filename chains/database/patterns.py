"""Matches the operator's entries, such as `*.password`, against a schema."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from chains.database.dialects.base import Schema, TableKey
from chains.text.folding import plain


class Patterns:
    """Dotted names, matched from the right, in any letter case, with `*` for any text."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._patterns = {
            entry: re.compile(re.escape(plain(entry)).replace(r"\*", ".*"), re.DOTALL)
            for entry in entries
        }
        self.unmatched = list(self._patterns)

    def match(self, *spellings: str) -> bool:
        names = [plain(name) for name in spellings] if self._patterns else []
        hits = [
            entry for entry, pattern in self._patterns.items() if any(map(pattern.fullmatch, names))
        ]
        if hits:
            self.unmatched = [entry for entry in self.unmatched if entry not in hits]
        return bool(hits)


def find_hidden_columns(
    schema: Schema, entries: Sequence[str]
) -> tuple[dict[TableKey, set[str]], list[str]]:
    """Each table's hidden columns, and the entries that match nothing.

    A child has its parent's columns, and a parent shows its child's rows, so an entry that names
    either holds for both.
    """
    hiding = Patterns(entries)
    relatives: dict[TableKey, list[TableKey]] = defaultdict(list)
    for child, ancestors in schema.ancestors.items():
        relatives[child] += ancestors
        for ancestor in ancestors:
            relatives[ancestor].append(child)
    hidden = {}
    for table in schema.tables if entries else ():
        key = table.schema, table.name
        owners = [
            "",
            *(f"{n}." for each in [key, *relatives[key]] for n in (each[1], ".".join(each))),
        ]
        hidden[key] = {
            column.name
            for column in table.columns
            if hiding.match(*(owner + column.name for owner in owners))
        }
    unmatched = []
    for entry in hiding.unmatched:
        owner, _, name = plain(entry).rpartition(".")
        holders = _withholding(owner or "*", schema)
        if holders is None:
            unmatched.append(entry)
        for key in holders or ():
            hidden[key].add(name)
    return hidden, unmatched


def _withholding(owner: str, schema: Schema) -> list[TableKey] | None:
    """The tables named `owner`, if column grants explain why a hidden column is not seen in them.

    None if they do not: then the entry is misspelt, or its column has been renamed.
    """
    pattern = Patterns([owner])
    meant, whole = set(), set()
    for table in schema.tables:
        key = table.schema, table.name
        if pattern.match(table.name, table.qualified_name):
            meant.add(key)
        if key not in schema.restricted:
            whole.add(key)
    explained = not meant & whole if meant else bool(schema.tables) and not whole
    return sorted(meant) if explained else None
