"""Edits a query's own text, so that all the rest of it reaches the server as it was written.

Every CTE gets a name that no table has, so the server cannot read a name unlike the guard. What
the guard took for a CTE is that CTE or an error, and what it took for a table is that table.
"""

import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from chains.database.guard.from_items import FromItems
from chains.database.guard.parsing import Parsed
from chains.database.results import QueryResult
from chains.errors import QueryFailedError, QueryRefusedError
from chains.notices import Notice

# The same for a whole run, so that a server's statistics still group like queries.
_UNGUESSABLE = secrets.token_hex(5)


class Edit(NamedTuple):
    """`reworded` pairs other spellings that a server may give the new text with the old."""

    start: int
    end: int
    text: str
    reworded: tuple[tuple[str, str], ...] = ()


class Rewritten(NamedTuple):
    """`changes` pairs each new piece of text with the one that it stands for."""

    text: str
    changes: list[tuple[str, str]]

    def as_written(self, text: str) -> str:
        """A server names an expression by its text, and cuts a long one short."""
        restored = self._restored(text)
        # The earliest, since a filter that is cut may hold subqueries itself.
        for found in re.finditer(r"\(SELECT ", restored):
            for new, old in self.changes:
                if new.startswith(restored[found.start() :]):
                    return self._completed(restored[: found.start()] + old)
        # An unchanged notice keeps its code.
        return text if restored == text else restored

    def as_asked(self, result: QueryResult) -> QueryResult:
        for column in result.columns:
            column["name"] = self.as_written(column["name"])
        return replace(result, warnings=tuple(map(self.as_written, result.warnings)))

    def _restored(self, text: str) -> str:
        for new, old in self.changes:
            text = text.replace(new, old)
        return text

    def _completed(self, start: str) -> str:
        """With what follows it in the query, until its parentheses are closed."""
        rest = self._restored(self.text).partition(start)[2]
        heads = (start + rest[: end.end()] for end in re.finditer(r"\)", rest))
        return next((head for head in heads if head.count("(") == head.count(")")), start)


def edited(text: str, edits: Iterable[Edit]) -> Rewritten:
    pieces, position = [], 0
    changes: dict[str, str] = {}
    for edit in sorted(edits):
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
        changes |= {edit.text: text[edit.start : edit.end], **dict(edit.reworded)}
    changes.pop("", None)
    # One table's filter may hold another's.
    longest_first = sorted(changes.items(), key=lambda change: -len(change[0]))
    return Rewritten("".join(pieces) + text[position:], longest_first)


def span(node: exp.Expr) -> tuple[int, int]:
    if "start" not in node.meta:
        raise QueryRefusedError.of(
            "guard.needs_plain_name",
            "Write {name} as a plain name, or in the quotes for names.",
            name=node.name[:80],
        )
    return node.meta["start"], node.meta["end"] + 1


def unused_name(kind: str, number: int) -> str:
    return f"{kind}_{_UNGUESSABLE}_{number}"


def renamed_ctes(query: Parsed, sources: FromItems, kind: str = "cte") -> Iterator[Edit]:
    """Queries that end up in one statement must differ in `kind`."""
    numbers: dict[tuple[int, str], int] = {}

    def renamed(written: exp.Expr, cte: exp.CTE, *, needs_alias: bool) -> Edit:
        # A name that one WITH defines twice stays an error.
        key = id(cte.parent), sources.cte_key(sources.name(cte.args["alias"].this))
        name = unused_name(kind, numbers.setdefault(key, len(numbers)))
        start, end = span(written)
        gap, plain = " " * bool(written.args.get("quoted")), sources.dialect.quote(written.name)
        rest = f" AS {query.text[start:end]}" if needs_alias else gap
        return Edit(start, end, gap + name + rest, ((name, plain), (f"{name} AS {plain}", plain)))

    for cte in query.find(exp.CTE):
        yield renamed(cte.args["alias"].this, cte, needs_alias=False)
    for table in query.find(exp.Table):
        if meant := sources.ctes.get(id(table)):
            yield renamed(table.this, meant, needs_alias=not table.alias)


def in_own_names(error: QueryFailedError, query: Parsed, sent: Rewritten) -> QueryFailedError:
    if (message := sent.as_written(str(error))) == str(error):
        return error
    if len(list(query.find(exp.With))) > 1:
        message = Notice(
            "guard.nested_with",
            "{cause}. This server may not see a CTE from inside another WITH: define them all "
            "in one, at the start.",
            cause=message.rstrip("."),
        )
    return QueryFailedError(message)
