"""Conditions that no row can meet: a value that is never held, and NOT IN over a NULL."""

import re
from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.schema import Column, Table
from chains.database.results import QueryResult
from chains.knowledge.literals import literal, one_line
from chains.knowledge.profile.codes import Codes, is_deletion_flag
from chains.knowledge.profile.facts import is_sampled
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field, Origin
from chains.sql.querying.checks.case import (
    Case,
    Comparison,
    Probe,
    Reading,
    Suspicion,
    any_row,
    is_negated,
    within,
)
from chains.sql.querying.checks.keys import may_be_null
from chains.sql.querying.checks.syntax import branches_of
from chains.sql.querying.checks.variants import changed_by
from chains.text.characters import fold
from chains.text.words import words

_CODE_NAME = re.compile(r"(status|state|type|kind|category|level|gender|sex|状态|类型|类别|性别)$")
_TEXT_TYPE = re.compile(r"char|text|^enum\(", re.IGNORECASE)
_DATED = re.compile(r"\d{4}-\d\d")
_NUMBER = re.compile(r"\s*[-+]?\d+(\.\d*)?\s*")
_NUMERIC = ("integer", "decimal", "float")
_SHOWN = 12
_VALUE_ADVICE = "If the user means a value that is stored another way, use that."


def check_absent_value(case: Case) -> Iterator[Suspicion]:
    """A text or a code that its column never holds."""
    for block, test in case.comparisons:
        subject, value = test.subject, test.value
        if test.operator not in ("=", "<>", "LIKE") or not (value.is_string or value.is_number):
            continue
        while isinstance(subject, (exp.Lower, exp.Upper, exp.Trim)):
            subject = subject.this
        if origins := block.origins(subject):
            yield from _check_value(case, block, test, origins)


def _check_value(
    case: Case, block: Block, test: Comparison, origins: list[Origin]
) -> Iterator[Suspicion]:
    (table, column), schema = origins[0], case.schema
    text = test.value.name if test.value.is_string else case.write(test.value)
    codes = schema.codes(table, column)
    if not text.strip() or _DATED.match(text) or _is_documented(case, origins[0], text, codes):
        return
    is_number = bool(_NUMBER.fullmatch(text))
    # MySQL reads such a word as 0, so it may match rows, and a probe would too.
    is_mistyped = column.type in _NUMERIC and not is_number and test.operator != "LIKE"
    if is_number and (test.value.is_number or column.type != "text"):
        if not _is_a_code(table, column, codes):
            return
    elif not is_mistyped and not _holds_any_text(case, column):
        return
    if not is_mistyped and _is_plainly_held(case, block, test, origins[0], text):
        return
    condition = (test.subject.like if test.operator == "LIKE" else test.subject.eq)(test.value)
    shown: str = one_line(f"{column.name} = {case.write(test.value)}", 200)
    if test.operator == "LIKE":
        pattern = one_line(literal(text.replace("%", "…")), 200)
        shown = Notice("sql.like", "{column} like {pattern}", column=column.name, pattern=pattern)
    places = [*origins, *_other_shards(case, table, column)]
    # An empty table lacks every value, through no fault of the query.
    probes = any_row(places, condition, must_find=False), any_row(places)
    yield Suspicion(
        Notice(
            "sql.absent_value",
            "No row of {table} has {condition}.{instead}",
            table=case.name_of(table),
            condition=shown,
            instead=_stored_instead(case, origins[0], text, codes),
        ),
        _VALUE_ADVICE,
        () if is_mistyped and not case.has_loose_types else probes,
    )


def _is_documented(case: Case, origin: Origin, text: str, codes: Codes) -> bool:
    """A value that the schema or the team names is rightly asked for, even if no row has it."""
    (table, column), schema = origin, case.schema
    if text in codes or (text in ("0", "1") and is_deletion_flag(column)):
        return True
    value = rf"(?<![\w.]){re.escape(text)}(?!\w)"
    # Among codes, or in Chinese, a comment's word is likelier to be a label than a value.
    comment = column.comment if text.isascii() and column.type == "text" and not codes else ""
    if re.search(value, comment) or literal(text) in column.declared_type:
        return True
    rules = [schema.filters.get(table.qualified_name, "")]
    rules += (entry.meaning for entry in schema.knowledge.glossary)
    start = rf"(?i:\b{re.escape(column.name)}\W*(=|<>|(not )?(in|like)\b))"
    test = rf"{start}((?!(?i: and | or )).)*{value}"
    return any(text in rule and re.search(test, rule) for rule in rules)


def _holds_any_text(case: Case, column: Column) -> bool:
    """PostgreSQL itself refuses a text that is no label of an enum type."""
    is_open = case.has_loose_types or _TEXT_TYPE.search(column.declared_type)
    return column.type in ("text", "unknown") and bool(is_open)


def _is_a_code(table: Table, column: Column, codes: Codes) -> bool:
    """That no row has some amount or key is an answer and no fault."""
    if table.is_unique([column.name]):
        return False
    return bool(codes or _CODE_NAME.search("".join(words(column.name)[-1:])))


def _is_plainly_held(case: Case, block: Block, test: Comparison, origin: Origin, text: str) -> bool:
    if test.operator == "LIKE" and is_negated(test.node):
        return True
    if case.result and matched_nothing(case.result):
        return False  # The profile may be out of date.
    is_required = (
        block.select is case.query.tree
        and isinstance(test.node, (exp.EQ, exp.Like))
        and isinstance(test.node.find_ancestor(exp.Where, exp.Join), exp.Where)
        and any(test.node is condition for condition in block.conditions)
    )
    if case.result and is_required:
        return True
    seen = case.schema.seen(*origin)
    is_bare = isinstance(test.subject, exp.Column)
    return is_bare and (text in map(str, seen.values) or text in seen.names)


def matched_nothing(result: QueryResult) -> bool:
    """No rows, or the one row that COUNT and SUM make of none."""
    cells = (cell for row in result.rows for cell in row)
    return len(result.rows) <= 1 and all(
        cell is None or not str(cell).strip("0.") for cell in cells
    )


def _other_shards(case: Case, table: Table, column: Column) -> list[Origin]:
    """A value that one shard lacks may be in another."""
    family = case.schema.clutter.families.get(table.qualified_name)
    newest = case.schema.clutter.entry_for(table)
    return [
        (member, column)
        for member in (family.members if family else ())
        if (member.qualified_name in case.query.tables or member is newest)
        and any(each.name == column.name for each in member.columns)
    ]


def _stored_instead(case: Case, origin: Origin, text: str, codes: Codes) -> str:
    """Values come from the profile alone, so none is named where values are not shared."""
    table, column = origin
    if codes:
        meant = {code: label for code, label in codes.items() if fold(label) == fold(text)}
        listed = list((meant or codes).items())[:_SHOWN]
        return Notice(
            "sql.holds_codes",
            " It holds codes: {codes}.",
            codes=[
                Notice(
                    "sql.code_for", "{value} for {meaning}", value=literal(c), meaning=literal(m)
                )
                for c, m in listed
            ],
        )
    if not is_sampled(column):
        return ""
    place = case.schema.entry_for(table).qualified_name, column.name
    if alike := case.schema.values.like(text, 5, *place):
        return Notice(
            "sql.nearest_values",
            " Nearest values: {values}.",
            values=", ".join(literal(stored.value) for stored in alike),
        )
    samples = case.schema.seen(table, column).values[:_SHOWN]
    return (
        Notice(
            "sql.holds_values",
            " It holds values such as {values}.",
            values=", ".join(map(literal, samples)),
        )
        if samples
        else ""
    )


def check_not_in_null(case: Case) -> Iterator[Suspicion]:
    """NOT IN over a list that holds a NULL, which no row passes."""
    for block in case.blocks:
        for node in block.find(exp.In, exp.NEQ):
            if isinstance(node, exp.In) and is_negated(node):
                listed = node.args.get("query")
            elif isinstance(node, exp.NEQ) and isinstance(node.expression, exp.All):
                listed = node.expression.this
            else:
                continue
            text = Notice(
                "sql.not_in_null",
                "The query looks for what is not in a list, but an empty value in that list "
                "makes it find nothing.",
            )
            advice = f"For {case.show(node.this)}, use NOT EXISTS, or keep NULLs out of the list."
            if any(isinstance(each, exp.Null) for each in node.expressions):
                yield Suspicion(text, advice)
            elif listed and any(_may_list_null(case.blocks.of(b)) for b in branches_of(listed)):
                yield Suspicion(text, advice, (_null_in(case, node, listed),))


def _may_list_null(block: Block) -> bool:
    return len(block.outputs) == 1 and may_be_null(block, block.outputs[0][1])


def _null_in(case: Case, test: exp.Expr, listed: exp.Query) -> Probe | Reading:
    blocks = [case.blocks.of(each) for each in branches_of(listed)]
    if any(block.is_correlated(block.select) for block in blocks):
        # Each outer row has a list of its own, so only the whole query can say.
        changes = []
        for block in blocks:
            value = block.outputs[0][1]
            filled = own_queries.is_not(value.column() if isinstance(value, Field) else value, None)
            narrowed = block.select.having if block.aggregates else block.select.where
            changes.append((block.select, narrowed(filled)))
        return changed_by(case, *changes)
    query: Any = listed.unnest().copy()
    first = branches_of(query)[0].selects[0]
    name = first.args.get("alias") or exp.to_identifier("listed")
    first.replace(exp.Alias(this=first.unalias().copy(), alias=name))
    is_null = exp.Column(this=name.copy()).is_(exp.null())
    return within(test, own_queries.rows_of(query.subquery("probe"), is_null))
