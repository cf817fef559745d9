"""A table's standing filter, or the test of its soft-delete flag, that the query leaves out."""

import re
from collections.abc import Iterator

from sqlglot import exp

from chains.database.catalog.schema import Column, Table
from chains.database.own_queries import is_not
from chains.knowledge.profile.codes import is_deletion_flag, live_rows
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field, Source
from chains.sql.querying.checks.case import Case, Suspicion, source_rows, within
from chains.sql.querying.checks.filter_conflict import asks_for_more
from chains.sql.querying.checks.keys import unsettled
from chains.sql.querying.standing_filters.telling import listing, parts_in_words
from chains.text.characters import fold

_ASKS_FOR_DELETED = re.compile(r"delet|remov|删|注销|作废")


def check_standing_filter(case: Case) -> Iterator[Suspicion]:
    """In a person's SQL, which is never rewritten."""
    reads = case.filters.reads if case.filters else ()
    by_place = {read.node.this.meta["start"]: read for read in reads if not read.is_lacking}
    for block, source, table in _stored(case):
        read = by_place.get(source.node.this.meta.get("start"))
        for part in read.missing if read else ():
            chosen = _tested(case, table) - _only_excluded(block, source)
            if part.columns & chosen or asks_for_more(case, case.asked, table, part):
                continue
            alias = (source.node.args.get("alias") or source.node).this
            condition = exp.var(part.written(case.write(alias), is_alone=True))
            yield Suspicion(
                Notice(
                    "sql.filter_left_out",
                    "The query takes in rows of {table} that are normally left out: its standing "
                    "filter keeps only those where {condition}.",
                    table=case.name_of(table),
                    condition=parts_in_words([part], table, case.schema),
                ),
                "",
                (within(block.select, source_rows(block, source, is_not(condition, True))),),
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


def _only_excluded(block: Block, source: Source) -> set[str]:
    """`status <> 'cancelled'` asks for no other status by name, as `status = 'open'` does."""
    tests = [(listing(each), block.fields_in(each)) for each in block.conditions_on(source)]
    excluded = {f.name for listed, fields in tests if listed and not listed[2] for f in fields}
    return excluded - {
        f.name for listed, fields in tests if not listed or listed[2] for f in fields
    }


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
