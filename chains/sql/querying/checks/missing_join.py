"""Tables that no condition relates, so that each row of one is paired with all of the other."""

import re
from collections.abc import Iterator
from itertools import combinations, product

from sqlglot import exp

from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field, Source
from chains.sql.querying.checks.case import Case, Suspicion, source_rows, within
from chains.sql.querying.checks.keys import pinned, unsettled
from chains.text.characters import fold

# The parser reads a comma as CROSS JOIN in some dialects.
_CROSS_JOIN = re.compile(r"\bcross\s+join\b", re.IGNORECASE)


def check(case: Case) -> Iterator[Suspicion]:
    for block in case.blocks:
        if len(block.sources) > 1 and all(each.names for each in block.sources):
            pairs = combinations(_islands(block), 2)
            found = [each for one, other in pairs for each in _check_pair(case, block, one, other)]
            yield from sorted(found, key=lambda suspicion: len(suspicion.probes))[:1]


def _islands(block: Block) -> list[list[Source]]:
    links = [block.sources_in(condition) for condition in block.conditions]
    links += [{one.source, other.source} for one, other in block.equalities]
    if having := block.select.args.get("having"):
        links += map(block.sources_in, having.find_all(exp.Predicate))
    islands = [{source} for source in block.sources]
    for link in filter(None, links):
        joined = set().union(*(island for island in islands if island & link))
        islands = [*(island for island in islands if not island & link), joined]
    ordered = [[source for source in block.sources if source in island] for island in islands]
    return sorted(ordered, key=lambda island: block.sources.index(island[0]))


def _check_pair(
    case: Case, block: Block, ones: list[Source], others: list[Source]
) -> Iterator[Suspicion]:
    fixed = pinned(block)
    for one, other in product(ones, others):
        if not (one.table and other.table):
            continue
        sides = {one.title: one, other.title: other}
        for join in case.schema.joins.joins_between(one.title, other.title):
            ends = (join.table, join.key.columns), (join.key.target_table, join.key.target_columns)
            if not fixed.issuperset(Field(sides[t], fold(c)) for t, names in ends for c in names):
                written = {name: source.node.alias_or_name for name, source in sides.items()}
                advice = f"They join by {case.schema.join_condition(join, written)}."
                yield Suspicion(_text(one, other), advice)
            return
    many = unsettled(block, [])
    pair = [next((each for each in island if each in many), None) for island in (ones, others)]
    if pair[0] and pair[1] and not _CROSS_JOIN.search(case.sql):
        probes = (
            within(block.select, source_rows(block, source).offset(1))
            for source in filter(None, pair)
        )
        advice = "Join them, through other tables if need be, or write CROSS JOIN if it is meant."
        yield Suspicion(_text(pair[0], pair[1]), advice, tuple(probes))


def _text(one: Source, other: Source) -> str:
    return Notice(
        "sql.missing_join",
        "No condition relates {one} to {other}, so each row of one is paired with every row "
        "of the other.",
        one=one.title,
        other=other.title,
    )
