"""A table's standing filter, or the test of its soft-delete flag, that the query leaves out."""

import re
from collections.abc import Iterator

from sqlglot import exp

from chains.database import own_queries
from chains.database.catalog.schema import Column, Table
from chains.knowledge.profile.codes import is_deletion_flag, live_rows
from chains.knowledge.retrieval.parsed_query import parse
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field, Source, conjuncts
from chains.sql.querying.checks.case import Case, Suspicion, source_rows, within
from chains.sql.querying.checks.keys import unsettled
from chains.text.characters import fold
from chains.text.words import terms

_ASKS_FOR_DELETED = re.compile(r"delet|remov|删|注销|作废")
_ASKS_FOR_MORE = re.compile(
    r"\b(includ\w*|even|regardless|unfiltered)\b|(?<!不)包[括含]|不论|无论|算上"
)


def check_standing_filter(case: Case) -> Iterator[Suspicion]:
    for block, source, table in _stored(case):
        written = case.schema.filters.get(table.qualified_name)
        if not written or not (whole := parse(written, case.schema.dialect.sqlglot)):
            continue
        for part in conjuncts(whole):
            columns = [column for column in part.find_all(exp.Column) if not column.parent_select]
            names = {fold(column.name) for column in columns}
            if not names or names & _tested(case, table) or _is_waived(case, part):
                continue
            for column in columns:
                column.set("table", None)
            rows = source_rows(block, source, own_queries.is_not(part, True))
            yield Suspicion(
                Notice(
                    "sql.filter_left_out",
                    "The query leaves out the usual filter on {table}, {condition}, so it takes "
                    "in rows that are normally excluded.",
                    table=case.name_of(table),
                    condition=case.show(part),
                ),
                "Add it, unless the question asks for those rows.",
                (within(block.select, rows),),
            )


def check_soft_delete(case: Case) -> Iterator[Suspicion]:
    for block, source, table in _stored(case):
        flags = list(filter(is_deletion_flag, table.columns))
        if not flags or _ASKS_FOR_DELETED.search(case.asked) or _is_looked_up(block, source):
            continue
        usual = fold(case.schema.filters.get(table.qualified_name, ""))
        if any(fold(f.name) in _tested(case, table) or fold(f.name) in usual for f in flags):
            continue
        # A flag says more surely than a time of deletion does.
        flags.sort(key=lambda flag: flag.type in ("date", "datetime"))
        if live := next(filter(None, (_live_test(case, table, flag) for flag in flags)), ""):
            is_live = exp.condition(live, dialect=case.schema.dialect.sqlglot)
            rows = source_rows(block, source, exp.paren(is_live).not_())
            yield Suspicion(
                Notice(
                    "sql.deleted_rows",
                    "{table} has rows that are marked as deleted, and the query does not leave "
                    "them out.",
                    table=case.name_of(table),
                ),
                f"Live rows have {live}.",
                (within(block.select, rows),),
            )


def _stored(case: Case) -> Iterator[tuple[Block, Source, Table]]:
    """Nothing for a bare query: only a question says which rows are wanted."""
    for block, source in case.sources() if case.questions else ():
        if source.table:
            yield block, source, source.table


def _tested(case: Case, table: Table) -> set[str]:
    """The table's columns that the query filters or groups by, at any depth."""
    fields: set[Field] = set()
    for block in case.blocks:
        for node in (*block.find(exp.Predicate, exp.Case), *block.conditions):
            # To join by a column, or to group by a key, is not to choose among its values.
            if not (isinstance(node, exp.EQ) and all(map(block.field, node.iter_expressions()))):
                fields |= block.fields_in(node)
        grouped = (field for each in block.groups for field in block.fields_in(each))
        fields.update(field for field in grouped if not field.name.endswith("id"))
    return {
        fold(column.name)
        for field in fields
        for holder, column in field.origins()
        if holder.qualified_name == table.qualified_name
    }


def _is_waived(case: Case, part: exp.Expr) -> bool:
    """As "including test orders" waives `is_test = 0`."""
    if not (found := _ASKS_FOR_MORE.search(case.asked)):
        return False
    named = {term for node in part.find_all(exp.Column, exp.Literal) for term in terms(node.name)}
    # Words of another language than the schema's cannot be compared with it.
    return not found[0].isascii() or not named.isdisjoint(terms(case.asked))


def _is_looked_up(block: Block, source: Source) -> bool:
    """An order still belongs to its customer after the customer is deleted."""
    first = block.sources[0]
    return source is not first and source not in unsettled(block, [first])


def _live_test(case: Case, table: Table, flag: Column) -> str:
    """Empty if it is unknown, or the profile saw no other row."""
    seen, profile = case.schema.seen(table, flag), case.schema.profile(table)
    test = live_rows(flag, case.schema.codes(table, flag), seen)
    is_whole = (
        profile and profile.is_whole and table.qualified_name not in case.schema.clutter.families
    )
    held = {f"= {value!r}" for value in seen.values}
    if not test or (is_whole and (seen.is_null or (seen.is_listed and held == {test}))):
        return ""
    return f"{case.schema.quote(flag.name)} {test}"
