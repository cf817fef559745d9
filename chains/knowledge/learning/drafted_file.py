"""A knowledge file with drafts added. Nothing in it is changed, and nothing is offered twice."""

import os
import re
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from chains.errors import InputError
from chains.knowledge.file.format import (
    StatedJoin,
    TableNotes,
    parse_knowledge,
    read_knowledge_text,
)
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.drafts import Draft
from chains.knowledge.learning.history import plain_sql
from chains.knowledge.learning.toml_text import Keys, TomlText
from chains.notices import cause_of
from chains.text.characters import fold

_OPENING = """\
# Entries marked "Drafted" are from `askserve learn`: check, change or delete them.
# One marked "Suggested" has no effect until you remove the # before its lines.
"""
_CLOSING = """\
# What has been offered, so that what you delete stays deleted. Remove these lines to start afresh.
"""
_OFFERED = "# offered: "


def read_existing(file: Path) -> str:
    """Empty if there is no such file yet. A file with a fault is an error."""
    text = read_knowledge_text(file) if file.exists() else ""
    parse_knowledge(text, file)
    return text


class DraftedFile:
    def __init__(self, file: Path, schema: KnownSchema) -> None:
        self.before = self.after = read_existing(file)
        self.knowledge = parse_knowledge(self.before, file)
        self.added: list[Draft] = []
        self._file = file
        self._schema = schema
        self._keys = {fold(name): name for name in self.knowledge.tables}
        self._offered = set(" ".join(re.findall(f"(?m)^{_OFFERED}(.*)", self.before)).split())
        self._held = {
            *(_mark("join", self._join_name(join)) for join in self.knowledge.joins),
            *(_mark("example", plain_sql(each.sql)) for each in self.knowledge.examples),
            *(_mark("question", fold(each.question)) for each in self.knowledge.examples),
        }

    def lacks(self, draft: Draft) -> bool:
        if any(mark in self._offered or mark in self._held for mark in self._marks(draft)):
            return False
        notes = self._notes(draft.table)
        match draft.kind:
            case "table note":
                return "notes" not in notes.model_fields_set
            case "column note":
                return fold(draft.column) not in map(fold, notes.columns)
            case "filter" if "filter" in notes.model_fields_set:
                # An empty filter says that the table is to have none.
                name = rf"(?<!\w){re.escape(fold(draft.column))}(?!\w)"
                return bool(notes.filter) and not re.search(name, fold(notes.filter))
        return True

    def add(
        self, drafts: Iterable[Draft], entries: Mapping[Keys, Mapping[str, Any]] | None = None
    ) -> None:
        """`entries` are whole new ones, such as metrics, by their keys in the file."""
        for draft in drafts:
            if self.lacks(draft):
                self._held.update(self._marks(draft))
                is_taken = draft.kind == "filter" and self._notes(draft.table).filter
                self.added.append(replace(draft, is_doubtful=True) if is_taken else draft)
        if not (self.added or entries):
            return
        text = TomlText(self.before)
        by_table: dict[str, list[Draft]] = {}
        for draft in self.added:
            if draft.table:
                by_table.setdefault(draft.table, []).append(draft)
            else:
                text.append(
                    f"{draft.kind}s", draft.fields, _comment(draft), live=not draft.is_doubtful
                )
        for table, own in sorted(by_table.items()):
            self._write_table(text, table, own)
        for keys, fields in (entries or {}).items():
            for key, value in fields.items():
                parts = value if isinstance(value, dict) else {"": value}
                for name, each in parts.items():
                    text.set((*keys, key, *filter(None, [name])), each, "", live=True)
        marks = " ".join(self._marks(draft)[0] for draft in self.added)
        record = "".join(f"{_OFFERED}{line}\n" for line in textwrap.wrap(marks, 88))
        is_first = bool(self.added) and not self._offered
        self.after = text.render(_OPENING * is_first, _CLOSING * is_first + record)
        parse_knowledge(self.after, self._file)  # Such as a file that would grow too large.

    def save(self) -> None:
        """A running service sees the old file or the new, never half of one."""
        file = self._file.resolve()
        draft = file.with_name(f".{file.name}.{uuid4().hex}")
        try:
            with draft.open("xb") as opened:
                if file.exists():
                    shutil.copymode(file, draft)
                opened.write(self.after.encode())
                opened.flush()
                os.fsync(opened.fileno())
            if read_existing(file) != self.before:
                raise InputError.of(
                    "terminal.file_changed",
                    "{file} has just been changed. Run the command again.",
                    file=self._file,
                )
            draft.replace(file)
        except OSError as error:
            raise InputError.of(
                "terminal.cannot_write",
                "Cannot write {file}: {cause}.",
                file=self._file,
                cause=cause_of(error),
            ) from None
        finally:
            draft.unlink(missing_ok=True)

    def _write_table(self, text: TomlText, table: str, drafts: Sequence[Draft]) -> None:
        place = ("tables", self._key(table))
        for draft in drafts:
            if draft.kind != "filter":
                keys = ("columns", draft.column) if draft.column else ("notes",)
                text.set((*place, *keys), draft.text, _comment(draft), live=True)
        filters = [draft for draft in drafts if draft.kind == "filter"]
        standing = self._notes(table).filter
        standing = f"({standing})" if re.search(r"(?i)\bx?or\b|\|\|", standing) else standing
        if sure := [draft for draft in filters if not draft.is_doubtful]:
            standing = " AND ".join(draft.text for draft in sure)
            text.set((*place, "filter"), standing, "".join(map(_comment, sure)), live=True)
        for draft in filters:
            if draft.is_doubtful:
                comment = _comment(draft, " in place of the table's filter" * bool(standing))
                both = " AND ".join(filter(None, [standing, draft.text]))
                text.set((*place, "filter"), both, comment, live=False)

    def _lasting_name(self, name: str) -> str:
        """A family's pattern, since its newest shard changes."""
        table = self._schema.table(name)
        name = table.qualified_name if table else name
        family = self._schema.clutter.families.get(name)
        return family.pattern if family else name

    def _key(self, table: str) -> str:
        """The file's own spelling. Of a family's entries, the one that the agent reads."""
        family = self._schema.clutter.families.get(table)
        shards = [member.qualified_name for member in reversed(family.members)] if family else []
        names = [self._lasting_name(table), *shards]
        return next((self._keys[fold(n)] for n in names if fold(n) in self._keys), names[0])

    def _notes(self, table: str) -> TableNotes:
        return self.knowledge.tables.get(self._key(table), TableNotes())

    def _join_name(self, join: StatedJoin) -> str:
        def lasting(name: str) -> str:
            table, _, column = name.rpartition(".")
            return fold(f"{self._lasting_name(table)}.{column}")

        pairs = zip(map(lasting, join.source), map(lasting, join.to), strict=True)
        return repr(sorted(map(sorted, pairs)))

    def _marks(self, draft: Draft) -> list[str]:
        """By what it is about, not by what it says, which a person may change."""
        if draft.kind == "join":
            return [_mark("join", self._join_name(StatedJoin.model_validate(draft.fields)))]
        if draft.kind == "example":
            sql, question = str(draft.fields["sql"]), str(draft.fields.get("question", ""))
            return [_mark("example", plain_sql(sql)), _mark("question", fold(question))]
        return [_mark(draft.kind, fold(f"{self._lasting_name(draft.table)}.{draft.column}"))]


def _mark(kind: str, name: str) -> str:
    return sha256(f"{kind} {name}".encode(errors="replace")).hexdigest()[:10]


def _comment(draft: Draft, detail: str = "") -> str:
    how = "Suggested" if draft.is_doubtful else "Drafted" + " by a model" * draft.is_by_model
    evidence = "".join(c if c.isprintable() else " " for c in draft.evidence)
    return f"# {how}{detail}: {evidence}.\n"
