"""The part of a team's knowledge that a caller's own view of the database could have told it.

`within` leaves out what names a hidden table or column, which is the same for a whole role.
`for_own_rows` then leaves out the values that one caller's rows lack.
"""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from sqlglot import exp

from chains.database.access.withheld import HiddenNames, withholds_anything
from chains.database.catalog.schema import Catalog, Table
from chains.database.view import View
from chains.errors import OverloadedError
from chains.knowledge.file.definitions import D, Dimension, meanings
from chains.knowledge.file.format import (
    Example,
    GlossaryEntry,
    Knowledge,
    NotesLackingFilter,
    TableNotes,
)
from chains.knowledge.own_rows.citations import CitationFinder
from chains.knowledge.own_rows.names import names_for
from chains.knowledge.own_rows.probing import UNKNOWN, look_up, trusted_until
from chains.knowledge.own_rows.redaction import PLACEHOLDERS, Redacted, Redactor
from chains.knowledge.retrieval.parsed_query import parse
from chains.notices import Notice
from chains.runtime.lanes import RETRY_AFTER, tabular

T = TypeVar("T")
_UNFINISHED = Notice(
    "sql.knowledge_unsettled",
    "It is still being worked out which of these hold only values from your rows. Try again "
    "shortly.",
)


class OwnKnowledge(NamedTuple):
    """`lacks_rules`: something was left out that may bear on the caller's rows.

    `until` is when, by the monotonic clock, it must be worked out again.
    """

    knowledge: Knowledge
    lacks_rules: bool
    until: float


def within(knowledge: Knowledge, view: View) -> Knowledge:
    """By the view's latest catalog."""
    if knowledge == Knowledge() or not withholds_anything(view):
        return knowledge
    hidden = HiddenNames(view)

    def kept(text: str) -> str:
        return "\n".join(line for line in text.splitlines() if not hidden.are_in(line))

    def kept_notes(notes: TableNotes) -> TableNotes:
        columns = {column: kept(text) for column, text in notes.columns.items()}
        notes = notes.model_copy(update={"notes": kept(notes.notes), "columns": columns})
        if not hidden.are_in(notes.filter):
            return notes
        return _with_only(
            notes, [p for p in _conjuncts(notes.filter, view) if not hidden.are_in(p)]
        )

    def is_open(entry: GlossaryEntry) -> bool:
        terms = " ".join([entry.term, *entry.aliases])
        return not (hidden.are_in(entry.meaning) or hidden.are_in(terms, is_question=True))

    tables = {name: kept_notes(notes) for name, notes in knowledge.tables.items()}
    return knowledge.model_copy(
        update={
            "notes": kept(knowledge.notes),
            "tables": tables,
            "glossary": tuple(filter(is_open, knowledge.glossary)),
            "examples": tuple(filter(partial(_is_in_scope, view, hidden), knowledge.examples)),
        }
    )


async def for_own_rows(knowledge: Knowledge, view: View) -> OwnKnowledge:
    """For what `within` gave."""

    def narrowed(redactor: Redactor) -> tuple[Knowledge, bool]:
        examples = tuple(each for each in knowledge.examples if redactor.allows(each))
        tables = {name: _own_notes(name, each, redactor) for name, each in knowledge.tables.items()}
        glossary = tuple(filter(None, (_own_entry(each, redactor) for each in knowledge.glossary)))
        notes = redactor.rule(knowledge.notes).text
        parts = {"notes": notes, "tables": tables, "glossary": glossary, "examples": examples}
        # A definition that is left out does not exist, so nothing is answered without it.
        lacks_rules = redactor.has_lost_rules
        metrics = {
            name: each
            for name, each in knowledge.metrics.items()
            if _cites_own_dimensions(each.filter, knowledge.dimensions, redactor)
        }
        parts["metrics"] = _own_definitions(metrics, redactor)
        parts["dimensions"] = _own_definitions(knowledge.dimensions, redactor)
        return knowledge.model_copy(update=parts), lacks_rules

    (own, lacks_rules), until = await _redacted(view, narrowed)
    return OwnKnowledge(own, lacks_rules, until)


async def may_show(examples: Sequence[Example], view: View, *, whole: bool = False) -> list[bool]:
    """For each, whether it names only what the view has, and cites only the view's own rows.

    `whole`: it is an error, and not a no, if there was no time to ask about them all.
    """
    shown = await _are_in_scope(examples, view)
    if not (view.is_of_role and any(shown)):
        return shown

    def cite_own_rows(redactor: Redactor) -> list[bool]:
        pairs = zip(shown, examples, strict=True)
        return [is_shown and redactor.allows(example) for is_shown, example in pairs]

    shown, until = await _redacted(view, cite_own_rows)
    if whole and not until:
        raise OverloadedError(_UNFINISHED, retry_after=RETRY_AFTER)
    return shown


async def own_query(example: Example, view: View) -> str:
    """SQL that gives the caller the same rows now, and no other's value. Empty if there is none."""
    [is_in_scope] = await _are_in_scope([example], view)
    if not (is_in_scope and view.is_of_role):
        return example.sql if is_in_scope else ""
    return (await _redacted(view, lambda redactor: redactor.query(example), fresh=True))[0]


async def _redacted(
    view: View, work: Callable[[Redactor], T], *, fresh: bool = False
) -> tuple[T, float]:
    """The work is done once to learn what it cites, and again with the answers.

    With the result comes how long it stands, which is 0 if some answers are yet to be had.
    """
    started, catalog = time.monotonic(), await view.catalog()
    names = await names_for(view, catalog)

    def cited() -> Redactor:
        work(redactor := Redactor(view, _shared(view, catalog).finder, names))
        return redactor

    redactor = await tabular.run(cited)
    redactor.answers = answers = await look_up(view, redactor.asked, fresh=fresh)
    result = await tabular.run(partial(work, redactor))
    is_unfinished = names is None or UNKNOWN in answers.values()
    return result, 0 if is_unfinished else trusted_until(started)


async def _are_in_scope(examples: Sequence[Example], view: View) -> list[bool]:
    if not (examples and withholds_anything(view)):
        return [True] * len(examples)
    catalog = await view.catalog()
    return await tabular.run(
        lambda: [_is_in_scope(view, _shared(view, catalog).hidden, each) for each in examples]
    )


def _is_in_scope(view: View, hidden: HiddenNames, example: Example) -> bool:
    """With no role, a query that is merely broken is shown, so that it can be mended."""
    may_be_refused = view.is_of_role or hidden.may_be_read_by(example.sql)
    if may_be_refused and view.tables_read_by(example.sql) is None:
        return False
    comments = (
        m[0] for m in view.dialect.lexemes.finditer(example.sql) if m.lastgroup == "comment"
    )
    return not hidden.are_in(" ".join([example.question, *comments]), is_question=True)


def _own_notes(name: str, notes: TableNotes, redactor: Redactor) -> TableNotes:
    if not (tables := redactor.finder.tables_named(name)):
        return TableNotes()
    columns = {each: redactor.rule(text, tables, each).text for each, text in notes.columns.items()}
    condition = redactor.rule(notes.filter, tables)
    if notes.filter and (redactor.is_asking or not condition.is_same):
        parts = [redactor.rule(part, tables) for part in _conjuncts(notes.filter, redactor.view)]
        kept = [part.text for part in parts if part.is_same]
        if len(kept) < len(parts):
            redactor.has_lost_rules, notes = True, _with_only(notes, kept)
        condition = condition._replace(text=" AND ".join(kept))
    told = {"notes": redactor.rule(notes.notes, tables).text, "filter": condition.text}
    return notes.model_copy(update={**told, "columns": columns})


def _with_only(notes: TableNotes, parts: Sequence[str]) -> TableNotes:
    """The rest of its filter is lost, and each query of the table must say so."""
    return NotesLackingFilter.model_construct(**{**dict(notes), "filter": " AND ".join(parts)})


def _own_entry(entry: GlossaryEntry, redactor: Redactor) -> GlossaryEntry | None:
    """A term for rows that the caller does not have is their name, or their code's meaning."""
    meaning = redactor.rule(entry.meaning).text
    terms = [term for term in (entry.term, *entry.aliases) if redactor.rule(term).text == term]
    if not terms or (meaning != entry.meaning and _picks_no_row(meaning, redactor.view)):
        return None
    parts = {"term": terms[0], "aliases": tuple(terms[1:]), "meaning": meaning}
    return entry.model_copy(update=parts)


def _cites_own_dimensions(
    condition: str, dimensions: Mapping[str, Dimension], redactor: Redactor
) -> bool:
    """A value is known by its column, so each dimension is first written out as its columns."""
    grammar, tables = redactor.view.dialect.sqlglot, list[Table]()
    if not (condition and (tree := parse(f"({condition}\n)", grammar))):
        return True
    for node in list(tree.find_all(exp.Column)):
        for name in () if node.table else meanings(node.name, dimensions)[:1]:
            if written := parse(f"({dimensions[name].sql}\n)", grammar):
                node.replace(
                    inner if isinstance(inner := written.unnest(), exp.Column) else written
                )
                tables += redactor.finder.tables_named(dimensions[name].table)
    text = tree.sql(grammar)
    return not tables or redactor.rule(text, tables).text == text


def _own_definitions(definitions: Mapping[str, D], redactor: Redactor) -> dict[str, D]:
    """Their SQL is shown with each result, so it must cite only the caller's own values."""
    kept: dict[str, D] = {}
    for name, definition in definitions.items():
        texts = {key: getattr(definition, key, "") for key in ("sql", "filter")}
        tables = redactor.finder.tables_named(definition.table)
        told: dict[str, Redacted] = {
            key: redactor.rule(text, tables) for key, text in texts.items() if text
        }
        elsewhere: dict[str, Redacted] = {
            table: redactor.rule(text, redactor.finder.tables_named(table))
            for table, text in getattr(definition, "also", {}).items()
        }
        if all(each.is_same for each in (*told.values(), *elsewhere.values())):
            own: dict[str, object] = {key: each.text for key, each in told.items()}
            if elsewhere:
                own["also"] = {table: each.text for table, each in elsewhere.items()}
            kept[name] = definition.model_copy(update=own)
    return kept


def _picks_no_row(condition: str, view: View) -> bool:
    def is_never_true(test: exp.Expr) -> bool:
        if isinstance(test := test.unnest(), exp.Connector):
            return (any if isinstance(test, exp.And) else all)(map(is_never_true, test.flatten()))
        given = (each.sql().strip("'") for each in test.expressions or [test.expression])
        is_positive = isinstance(test, exp.EQ | exp.In | exp.Like) and not test.args.get("negate")
        return is_positive and not test.args.get("query") and set(given) <= set(PLACEHOLDERS)

    tree = parse(f"({condition}\n)", view.dialect.sqlglot)
    return tree is not None and is_never_true(tree)


def _conjuncts(condition: str, view: View) -> list[str]:
    tree = parse(f"({condition}\n)", view.dialect.sqlglot)
    if tree is None or not isinstance(tree := tree.unnest(), exp.And):
        return [condition]
    return [part.sql(view.dialect.sqlglot, comments=False) for part in tree.flatten(unnest=False)]


class _Shared(NamedTuple):
    hidden: HiddenNames
    finder: CitationFinder


def _shared(view: View, catalog: Catalog) -> _Shared:
    with _lock:
        if catalog not in _by_catalog:
            _by_catalog[catalog] = _Shared(HiddenNames(view), CitationFinder(view, catalog))
        return _by_catalog[catalog]


_by_catalog: WeakKeyDictionary[Catalog, _Shared] = WeakKeyDictionary()
_lock = threading.Lock()
