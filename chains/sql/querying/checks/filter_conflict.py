"""A standing filter that holds, and leaves out the very rows that are asked about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, cast

from sqlglot import exp

from chains.database import own_queries
from chains.database.access.scope import loosely
from chains.database.catalog.schema import Table
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block
from chains.sql.querying.checks.case import (
    MAX_PROBED_TABLES,
    Case,
    Probe,
    Suspicion,
    about,
    is_negated,
    joined_rows,
    within,
)
from chains.sql.querying.checks.syntax import branches_of
from chains.sql.querying.checks.values import matched_nothing
from chains.sql.querying.standing_filters.parts import Part
from chains.sql.querying.standing_filters.reads import FilteredQuery, Read
from chains.sql.querying.standing_filters.set_aside import comment_for
from chains.sql.querying.standing_filters.telling import (
    in_words,
    labels_of,
    listing,
    parts_in_words,
)
from chains.text.characters import plain
from chains.text.chinese import in_english
from chains.text.words import stem, terms, words

_ASKS_FOR_MORE = re.compile(
    r"(?:(?P<any>\b(?:regardless|whatever|unfiltered)\b|不论|无论|不管)"
    r"|(?<!not )(?<!n't )(?<!without )\b(?:includ\w*|even)\b|(?<!不)(?:包[括含]|算上|含))"
    r"(?P<what>[^,，.。;；?？\n]{0,40})"
)
_FLAG_VALUES = {"0", "1", "TRUE", "FALSE", "NULL"}


class _Rule(NamedTuple):
    """Some parts of one table's filter, and the reads in which they hold."""

    case: Case
    reads: Sequence[Read]
    # Those that test this column, or with none all.
    column: str = ""

    def parts(self, read: Read) -> list[Part]:
        return [p for p in read.held if not self.column or loosely(self.column) in p.columns]

    @property
    def table(self) -> Table:
        return self.reads[0].table

    @property
    def condition(self) -> str:
        return parts_in_words(self.parts(self.reads[0]), self.table, self.case.schema)

    @property
    def names(self) -> list[str]:
        """Those that set it aside."""
        title = self.reads[0].title
        columns = sorted({name for part in self.parts(self.reads[0]) for name in part.columns})
        return [f"{title}.{self.case.schema.quote(name)}" for name in columns] or [title]

    def probe(self, *conditions: exp.Expr, kept: bool, must_find: bool = True) -> Probe:
        """For a row that the rule keeps, or for one that it leaves out."""
        selects = []
        by_table = {read.table.key: read for read in self.reads}
        for key, read in list(by_table.items())[:MAX_PROBED_TABLES]:
            rule: exp.Expr = exp.var(" AND ".join(part.text for part in self.parts(read)))
            rule = exp.paren(rule) if kept else own_queries.is_not(rule, True)
            selects.append(own_queries.rows_of(own_queries.table(*key), rule, *conditions))
        return Probe(own_queries.union_all(*selects), must_find)

    def drops_all(self, test: exp.Expr) -> tuple[Probe, ...]:
        test = about(test, own_queries.column(self.column))
        return self.probe(test, kept=True, must_find=False), self.probe(test, kept=False)


def _advice(*rules: _Rule) -> str:
    names = [name for rule in rules for name in rule.names]
    fewer = ", less any name that need not be there" if names[1:] else ""
    return (
        f"If those rows are wanted, begin the query with the line `{comment_for(*names)}`{fewer}."
    )


def check(case: Case) -> Iterator[Suspicion]:
    if not (filters := case.filters):
        return
    held: dict[str, list[Read]] = defaultdict(list)
    for read in filters.reads:
        if read.held:
            held[read.title].append(read)
    rules = [_Rule(case, reads) for reads in held.values()]
    blocks = [block for block in case.blocks if not filters.is_in_a_filter(block.select)]
    found = [each for block in blocks for each in _conflicts(case, filters, block, rules)]
    yield from found or _check_question(case, rules)
    if rules and not found and case.result and matched_nothing(case.result):
        yield from _check_nothing_left(case, filters, rules)


def _conflicts(
    case: Case, filters: FilteredQuery, block: Block, rules: Sequence[_Rule]
) -> Iterator[Suspicion]:
    def rules_on(node: exp.Expr) -> Iterator[_Rule]:
        fields = block.fields_in(node)
        for table, column in next(iter(fields)).origins()[:1] if len(fields) == 1 else ():
            for rule in (each._replace(column=column.name) for each in rules):
                is_read = any(read.table.key == table.key for read in rule.reads)
                if is_read and all(map(rule.parts, rule.reads)):
                    yield rule

    for test, node in _tests(block):
        for rule in () if filters.is_in_a_filter(node) else rules_on(node):
            text = case.write(about(test, exp.var(rule.column)))
            yield Suspicion(
                Notice(
                    "sql.filter_conflict",
                    "The query looks for rows of {table} where {asked}, but finds none of them: "
                    "a standing filter keeps only those where {condition}.",
                    table=rule.reads[0].title,
                    asked=in_words(test, text, rule.table, case.schema),
                    condition=rule.condition,
                ),
                _advice(rule),
                rule.drops_all(test),
            )
            if _sets_against_the_rest(block, node):
                yield _one_sided(rule, rule.drops_all(own_queries.is_not(test, True)))
    for rule in (rule for node in _splits(block) for rule in rules_on(node)):
        if any(map(_keeps_listed_values, rule.parts(rule.reads[0]))):
            yield _one_sided(rule, (rule.probe(kept=False),))
    for twin in _divided_by_itself(case, block):
        tables = {source.table.key for source in twin.sources if source.table}
        for rule in (each for each in rules if each.table.key in tables):
            yield _one_sided(rule, (rule.probe(kept=False),))


def _one_sided(rule: _Rule, probes: tuple[Probe, ...]) -> Suspicion:
    text = Notice(
        "sql.filter_hides_kinds",
        "The query compares kinds of rows in {table}, but some kinds are missing: a standing "
        "filter keeps only the rows where {condition}.",
        table=rule.reads[0].title,
        condition=rule.condition,
    )
    return Suspicion(text, _advice(rule), probes)


def _tests(block: Block) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Each choice of values, and the node that it is made of. A list is one choice a value."""
    for node in block.find(exp.Predicate, exp.Case, exp.Column):
        whole: exp.Expr = node
        while isinstance(whole.parent, (exp.Not, exp.Paren)):
            whole = whole.parent
        if isinstance(node, exp.Case):
            arms = node.args["ifs"] if node.this else ()
            yield from ((node.this.eq(each.this), node.this) for each in arms)
        elif not isinstance(node, exp.Expr) or node.find(exp.Select, exp.AggFunc, exp.Window):
            continue
        elif isinstance(node, exp.Column):
            is_asked = isinstance(whole.parent, exp.If) and whole.arg_key == "this"
            if is_asked or isinstance(whole.parent, (exp.Where, exp.Connector)):
                yield whole, node
        elif (listed := listing(whole)) and listed[2] and isinstance(node, exp.In):
            yield from ((node.this.eq(value), node) for value in node.expressions)
        elif len(list(node.find_all(exp.Column))) == 1 or not isinstance(node, exp.EQ):
            yield whole, node


def _sets_against_the_rest(block: Block, node: exp.Expr) -> bool:
    """As a share does. A lone SUM(CASE WHEN ...) only picks its rows."""
    holder = node.find_ancestor(exp.Where, exp.Join, exp.Select)
    if holder is not block.select and not node.find_ancestor(exp.Filter):
        return False
    return len(block.aggregates) > 1 or any(isinstance(each, exp.Avg) for each in block.aggregates)


def _splits(block: Block) -> Iterator[exp.Expr]:
    """What it groups by, or asks the different values of."""
    grouped = {field for each in block.groups if (field := block.field(each))}
    for each in block.groups:
        # Beside its table's key, a column is only carried along.
        table = (field := block.field(each)) and field.source.table
        own = {f.name for f in grouped if field and f.source is field.source}
        if not (table and table.primary_key and own >= set(map(loosely, table.primary_key))):
            yield each
    for source in {field.source for field in grouped}:
        # A table of labels stands for the one column that it is joined by.
        pairs = [pair for pair in block.equalities if source in (pair[0].source, pair[1].source)]
        if len(pairs) == 1:
            yield from (each.column() for each in pairs[0] if each.source is not source)
    for distinct in block.find(exp.Distinct):
        listed = distinct.expressions or block.select.selects
        yield from (each.unalias() for each in listed if len(listed) == 1)


def _keeps_listed_values(part: Part) -> bool:
    """Nobody misses the group of `status <> 'test'`, but a flag has only one other."""
    if listed := listing(part.node):
        return listed[2] or _is_flag(listed[0], listed[1])
    tests = () if part.node.find(exp.Select) else part.node.find_all(exp.EQ, exp.In, exp.Like)
    return not all(map(is_negated, tests))


def _is_flag(column: exp.Column, values: Sequence[exp.Expr]) -> bool:
    is_key = words(column.name)[-1:] == ["id"]
    return not is_key and len(values) == 1 and values[0].sql() in _FLAG_VALUES


def _divided_by_itself(case: Case, block: Block) -> Iterator[Block]:
    """A part over its whole, once the filter has made the two the same."""

    def totals_in(node: exp.Expr) -> list[Block]:
        found = [case.blocks.of(each) for each in node.find_all(exp.Select)]
        found += (branch for field in block.fields_in(node) for branch in field.source.branches)
        found += (
            block for each in node.find_all(exp.AggFunc) if each.parent_select is block.select
        )
        return [each for each in found if each.aggregates]

    def gist(total: Block) -> list[set[str]]:
        kinds = total.aggregates, total.conditions, total.groups
        bare = (
            {
                each.transform(lambda n: exp.var(n.name) if type(n) is exp.Column else n).sql()
                for each in kind
            }
            for kind in kinds
        )
        return [{source.title for source in total.sources}, *bare]

    for division in block.find(exp.Div):
        for one, other in product(totals_in(division.left), totals_in(division.right)):
            if one is not other and gist(one) == gist(other):
                yield one


def _check_question(case: Case, rules: Sequence[_Rule]) -> Iterator[Suspicion]:
    for whole in rules if case.questions else ():
        for part in whole.reads[0].held:
            if not asks_for_more(case, plain(case.questions[0]), whole.table, part):
                continue
            rule = whole._replace(column=min(part.columns))
            text = Notice(
                "sql.filter_against_question",
                "The question asks to include more rows of {table}, but a standing filter keeps "
                "only those where {condition}.",
                table=rule.reads[0].title,
                condition=rule.condition,
            )
            yield Suspicion(text, _advice(rule), (rule.probe(kept=False),))


def asks_for_more(case: Case, question: str, table: Table, part: Part) -> bool:
    """As "including test orders" does of `is_test = 0`, and 包括已取消的 of `status = 'paid'`."""
    if not (listed := listing(part.node)):
        return False
    subject, values, keeps = listed
    column = next(each for each in table.columns if loosely(each.name) == loosely(subject.name))
    labels = labels_of(column.name, table, case.schema)
    dropped = {each.name for each in values}
    if keeps:
        dropped = {*map(str, case.schema.seen(table, column).values), *labels} - dropped
    named = [f"{each} {labels.get(each, '')}" for each in dropped]
    for found in _ASKS_FOR_MORE.finditer(question):
        by_name = found["any"] or (_is_flag(subject, values) and values[0].sql() != "1")
        wanted = set(terms(" ".join([*named, column.name if by_name else ""])))
        said = set(terms(found["what"]))
        for word in (each for each in words(found["what"]) if not each.isascii()):
            said.update(stem(english) for english, fit in in_english(word).items() if fit > 0.5)
        if any(not each.isdigit() for each in said & wanted - set(terms(table.name))):
            return True
    return False


def _check_nothing_left(
    case: Case, filters: FilteredQuery, rules: Sequence[_Rule]
) -> Iterator[Suspicion]:
    """Rows match, by whatever columns, and the filters leave out every one."""

    def unfiltered(node: exp.Expr) -> exp.Expr:
        is_condition = isinstance(node.parent, (exp.And, exp.Where)) or node.arg_key == "on"
        return exp.true() if is_condition and filters.is_in_a_filter(node) else node

    for select in branches_of(case.query.tree)[:1]:
        if not (block := case.blocks.of(select)).sources:
            continue
        rows = within(select, joined_rows(block).select("1")).query
        whole = cast(exp.Query, rows.transform(unfiltered))
        yield Suspicion(
            Notice(
                "sql.filter_leaves_nothing",
                "Some rows match, but the standing filter on {tables} leaves out all of them.",
                tables=[rule.reads[0].title for rule in rules],
            ),
            _advice(*rules),
            (Probe(whole), Probe(rows, must_find=False)),
            is_routine=True,
        )
