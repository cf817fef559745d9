"""Matches the operator's entries, such as `*.password`, against a schema."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from chains.database.catalog.lineage import ALIKE, is_named_as_copy, lineage_of
from chains.database.catalog.shards import likeness
from chains.database.engines.base import Schema, TableKey
from chains.text.characters import plain


class Patterns:
    """Dotted names, in any letter case, with `*` for any text."""

    def __init__(self, entries: Iterable[str], schema: Schema) -> None:
        self._catalog = plain(schema.catalog)
        self._patterns = {
            entry: re.compile(re.escape(plain(entry)).replace(r"\*", ".*"), re.DOTALL)
            for entry in entries
        }
        self._dots = {entry: plain(entry).count(".") for entry in self._patterns}
        self._most_dots = max(self._dots.values(), default=0)
        self.unmatched = list(self._patterns)

    def matching(self, names: Sequence[TableKey], *column: str) -> list[str]:
        """The entries that match one of a table's names, or one of them followed by a column.

        The connection's own catalog counts only for an entry with a part for it. Otherwise
        `shop*` would match every table of a database that is called `shop`.
        """
        if not self._patterns:
            return []
        texts = with_catalog = [plain(".".join(name + column)) for name in names]
        least_dots = 2 + len(column)
        if self._catalog and self._most_dots >= least_dots:
            own = (text for name, text in zip(names, texts, strict=True) if len(name) == 2)
            with_catalog = texts + [f"{self._catalog}.{text}" for text in own]
        return [
            entry
            for entry, pattern in self._patterns.items()
            if any(
                map(pattern.fullmatch, with_catalog if self._dots[entry] >= least_dots else texts)
            )
        ]

    def match(self, names: Sequence[TableKey], *column: str) -> bool:
        """Whether any entry matches. Those that do leave `unmatched`."""
        if hits := self.matching(names, *column):
            self.unmatched = [entry for entry in self.unmatched if entry not in hits]
        return bool(hits)

    def name_exactly(self, key: TableKey) -> bool:
        """With no `*`, so the operator has this very table in mind."""
        return any("*" not in plain(entry) for entry in self.matching(spellings(key)))


def spellings(key: TableKey) -> list[TableKey]:
    """In full, and bare, which stands for a table of that name in any schema."""
    return [key, key[-1:]]


def find_hidden_columns(
    schema: Schema, entries: Sequence[str]
) -> tuple[dict[TableKey, set[str]], list[str]]:
    """Each table's hidden columns, and the entries that match nothing.

    A child has its parent's columns, and a parent shows its child's rows, so an entry that names
    either holds for both. It also holds for a table's copies, and for all its shards.
    """
    if not entries:
        return {}, []
    hiding, lineage = Patterns(entries, schema), lineage_of(schema)
    relatives: dict[TableKey, list[TableKey]] = defaultdict(list)
    for child, ancestors in schema.ancestors.items():
        relatives[child] += ancestors
        for ancestor in ancestors:
            relatives[ancestor].append(child)
    hidden = {}
    for table in schema.tables:
        names = [n for each in [table.key, *relatives[table.key]] for n in spellings(each)]
        owners = list({(), *names, *lineage.inherited_names(table)})
        hidden[table.key] = {each.name for each in table.columns if hiding.match(owners, each.name)}
    for group in lineage.groups.values():
        shards = [each for each in group if hidden[each.key] and not is_named_as_copy(each.name)]
        for shard in {frozenset(hidden[each.key]): each for each in shards}.values():
            lower = {name.lower() for name in hidden[shard.key]}
            for table in (each for each in group if likeness(each, shard) >= ALIKE):
                hidden[table.key] |= {c.name for c in table.columns if c.name.lower() in lower}
    unmatched = []
    for entry in hiding.unmatched:
        owner, _, name = plain(entry).rpartition(".")
        holders = _explained_by_grants(owner or "*", schema)
        if holders is None:
            unmatched.append(entry)
        for key in holders or ():
            hidden[key].add(name)
    _add_computed(hidden, schema.formulas)
    # In a copy, a generated column is a plain one.
    for table in schema.tables if schema.formulas else ():
        lower = {
            name.lower()
            for each in lineage.originals(table)
            for name in hidden[each.key]
            if (each.key, name) in schema.formulas
        }
        hidden[table.key] |= {each.name for each in table.columns if each.name.lower() in lower}
    return hidden, unmatched


def _add_computed(
    hidden: Mapping[TableKey, set[str]], formulas: Mapping[tuple[TableKey, str], str]
) -> None:
    """A column that the server works out from a hidden one would give that away."""
    while found := [
        (key, column)
        for (key, column), text in formulas.items()
        if column not in hidden.get(key, {column})
        and any(
            re.search(rf"(?<![\w']){re.escape(name)}(?!\w)", text, re.I) for name in hidden[key]
        )
    ]:
        for key, column in found:
            hidden[key].add(column)


def _explained_by_grants(owner: str, schema: Schema) -> list[TableKey] | None:
    """The tables named `owner`, if column grants explain why a hidden column is not seen in them.

    None if they do not: then the entry is misspelt, or its column has been renamed.
    """
    pattern = Patterns([owner], schema)
    meant, whole = set(), set()
    for table in schema.tables:
        if pattern.match(spellings(table.key)):
            meant.add(table.key)
        # MySQL's account has a view whole, to see its definition, however little else it has.
        is_excused = table.is_view and schema.restricted and not pattern.name_exactly(table.key)
        if table.key not in schema.restricted and not is_excused:
            whole.add(table.key)
    explained = not meant & whole if meant else bool(schema.tables) and not whole
    return sorted(meant) if explained else None
