"""What became of the filters in a query, for a reader who knows no SQL."""

from collections import defaultdict
from collections.abc import Iterable

from sqlglot import exp

from chains.database.catalog.schema import Table
from chains.knowledge.literals import one_line
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.notices import Notice
from chains.sql.querying.standing_filters.parts import Part
from chains.sql.querying.standing_filters.reads import FilteredQuery, Read
from chains.text.characters import fold
from chains.text.inert_markdown import inert

_MAX_CHARACTERS = 200


def assumptions_of(query: FilteredQuery, schema: IndexedSchema) -> list[str]:
    """They follow from the SQL alone, so a follow-up or a link that keeps a filter says so too."""
    by_title: dict[str, list[Read]] = defaultdict(list)
    for read in query.reads:
        by_title[inert(read.title)].append(read)
    holding: dict[str, list[str]] = defaultdict(list)
    told: list[str] = []
    for title, reads in by_title.items():
        table = reads[0].table
        lacked = {part.text for read in reads for part in (*read.missing, *read.set_aside)}
        if held := [p for p in (*reads[0].held, *reads[0].chosen) if p.text not in lacked]:
            holding[parts_in_words(held, table, schema)].append(title)
        if aside := [part for read in reads for part in read.set_aside]:
            told.append(
                Notice(
                    "sql.filter_set_aside",
                    "The standing filter on {table} is set aside: it would keep only the rows "
                    "where {condition}.",
                    table=title,
                    condition=parts_in_words(aside, table, schema),
                )
            )
        elif reads[0].is_all_set_aside and not held:
            told.append(
                Notice(
                    "sql.whole_filter_set_aside",
                    "The standing filter on {table} is set aside.",
                    table=title,
                )
            )
    for condition, titles in holding.items():
        told.append(
            Notice(
                "sql.filter_holds",
                "A standing filter keeps only the rows of {tables} where {condition}.",
                tables=titles,
                condition=condition,
            )
        )
    return told


def not_applied(query: FilteredQuery) -> list[str]:
    """The cause may name what is hidden, so it is for `askserve doctor` to tell."""
    titles = (r.title for r in query.reads if r.is_lacking)
    return [
        Notice(
            "sql.filter_not_applied",
            "The standing filter on {table} could not be applied in full, so the result may take "
            "in rows that are normally left out.",
            table=title,
        )
        for title in dict.fromkeys(titles)
    ]


def parts_in_words(parts: Iterable[Part], table: Table, schema: IndexedSchema) -> str:
    *rest, last = dict.fromkeys(in_words(part.node, part.text, table, schema) for part in parts)
    return Notice("sql.all_of", "{rest} and {last}", rest=rest, last=last) if rest else last


def listing(test: exp.Expr) -> tuple[exp.Column, list[exp.Expr], bool] | None:
    """For a test of a column against written values: those, and whether it keeps or drops them."""
    keeps, test = True, test.unnest()
    while isinstance(test, exp.Not):
        keeps, test = not keeps, test.this.unnest()
    if isinstance(test, exp.Column):
        return test, [exp.Boolean(this=keeps)], True
    if not isinstance(test, (exp.EQ, exp.NEQ, exp.In, exp.Is)):
        return None
    values = test.expressions if isinstance(test, exp.In) else [test.expression]
    constants = (exp.Literal, exp.Boolean, exp.Null)
    are_written = all(isinstance(v.this if type(v) is exp.Neg else v, constants) for v in values)
    if not (values and are_written and isinstance(test.this, exp.Column)):
        return None
    return test.this, values, keeps != bool(isinstance(test, exp.NEQ) or test.args.get("negate"))


def labels_of(column: str, table: Table, schema: IndexedSchema) -> dict[str, str]:
    known = schema.tables.get(table.qualified_name, table)
    named = (each for each in known.columns if fold(each.name) == fold(column))
    return {code: label for each in named for code, label in schema.codes(known, each).items()}


def in_words(test: exp.Expr, text: str, table: Table, schema: IndexedSchema) -> str:
    """`text` is its SQL, which stands for any but a plain test."""
    if not (listed := listing(test)):
        return inert(one_line(text, _MAX_CHARACTERS))
    subject, values, keeps = listed
    column, labels = inert(subject.name), labels_of(subject.name, table, schema)
    if isinstance(values[0], exp.Null):
        if keeps:
            return Notice("sql.is_empty", "{column} is empty", column=column)
        return Notice("sql.is_not_empty", "{column} is not empty", column=column)
    codes = ((v.sql(), labels.get(v.name if v.is_string else v.sql())) for v in values)
    shown = ", ".join(f"{code} ({label})" if label else code for code, label in codes)
    shown = inert(one_line(shown, _MAX_CHARACTERS))
    if not keeps:
        return Notice("sql.is_not", "{column} is not {values}", column=column, values=shown)
    if values[1:]:
        return Notice("sql.is_among", "{column} is one of {values}", column=column, values=shown)
    return Notice("sql.is", "{column} is {values}", column=column, values=shown)
