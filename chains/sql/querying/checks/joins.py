"""Joins that repeat rows: a missing condition, or an aggregate over a one-to-many join."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import combinations, product

from sqlglot import exp

from chains.database import own_queries
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block, Field, Source
from chains.sql.querying.checks.case import (
    Case,
    Probe,
    Suspicion,
    joined_rows,
    repeated,
    source_rows,
    within,
)
from chains.sql.querying.checks.keys import keys_of, pinned, unsettled
from chains.text.characters import fold
from chains.text.words import terms

# The parser reads a comma as CROSS JOIN in some dialects.
_CROSS_JOIN = re.compile(r"\bcross\s+join\b", re.IGNORECASE)
_COUNTED = re.compile(
    r"(?:how many|count the|(?:number|count|percentage|share) of) ((?:\w+ ?){1,3})"
)
_COUNTED_IN_CHINESE = r"(多少|几)[个位名笔条张家种件]?{0}(\b|[有是在被没已包])|{0}的?[总个]?数"
_FAN_OUT_ADVICE = (
    "A join multiplies {call}. Aggregate each many side in a subquery before joining, filter with "
    "EXISTS, or count DISTINCT keys. SUM(DISTINCT ...) is no cure."
)

# From the SELECT that aggregates, through subqueries, to the source whose rows are measured.
Path = Sequence[tuple[Block, Source]]


def check_missing_join(case: Case) -> Iterator[Suspicion]:
    """Tables that no condition relates, so that each row of one is paired with all of the other."""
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
            if case.schema.layout.rests_on_values(join) and _CROSS_JOIN.search(case.sql):
                continue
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
        "No condition relates {one} to {other}, so every row of one is paired with every row "
        "of the other, whether or not they belong together.",
        one=one.title,
        other=other.title,
    )


def check_fan_out(case: Case) -> Iterator[Suspicion]:
    """A SUM, AVG or COUNT over rows that a one-to-many join repeats."""
    if all(len(block.sources) < 2 for block in case.blocks):
        return
    for block in case.blocks:
        for call in block.aggregates:
            if isinstance(call, (exp.Sum, exp.Avg, exp.Count)) and not call.find(exp.Distinct):
                yield from _check_call(case, block, call)


def _check_call(case: Case, block: Block, call: exp.AggFunc) -> Iterator[Suspicion]:
    measured = measured_fields(block, call.this) if call.this else set()
    grouped = {field for each in block.groups if (field := block.field(each))}
    is_count = isinstance(call, exp.Count) or not measured
    free = unsettled(block, [], grouped)
    is_constant = all(field in grouped or field.source not in free for field in measured)
    if is_constant and isinstance(call, exp.Avg):
        return
    if is_count:
        # A count of what the rows are grouped by can only mean the many side.
        if is_constant or _is_a_share(block, call):
            measured = set()
        named = [source for source in block.sources if is_counted(case, source)]
        if any(not unsettled(block, [source], grouped) for source in named):
            return
        if not measured:
            yield from _check_row_count(case, block, call, grouped, named)
            return
    for path, many in _repeats([], block, measured, grouped):
        if probe := _probe(call, path, many):
            yield _suspicion(case, call, path[-1][1], many[0], probe)


def _check_row_count(
    case: Case, block: Block, call: exp.AggFunc, grouped: set[Field], named: list[Source]
) -> Iterator[Suspicion]:
    """Joined rows are those of the many side, unless there are two, or another is asked for."""
    path: list[tuple[Block, Source]] = []
    while len(block.sources) == 1 and (inner := passed_through(block.sources[0])):
        path.append((block, block.sources[0]))
        block, grouped = inner, fields_inside(block.sources[0], grouped)
    many = {source: unsettled(block, [source], grouped) for source in block.sources}
    if all(many.values()):
        # Those that no other source settles, but for one that they settle in turn.
        sides = [s for s in many if all(s in many[o] or o not in many[s] for o in many)]
    else:
        free = unsettled(block, [], grouped) if isinstance(call, exp.Count) else []
        sides = [source for source in named[:1] if source in free and many[source]]
    probes = [_probe(call, [*path, (block, side)], many[side]) for side in sides]
    if sides and all(probes):
        other = next((each for each in sides if each in many[sides[0]]), many[sides[0]][0])
        yield _suspicion(case, call, sides[0], other, *filter(None, probes))


def _suspicion(case: Case, call: exp.Expr, one: Source, many: Source, *probes: Probe) -> Suspicion:
    text = Notice(
        "sql.fan_out",
        "Some rows of {one} are counted more than once: once for each matching row of {many}.",
        one=one.title,
        many=many.title,
    )
    return Suspicion(text, _FAN_OUT_ADVICE.format(call=case.show(call)), probes)


def measured_fields(block: Block, value: exp.Expr) -> set[Field]:
    """The columns that give a value, and not those that only choose it."""

    def only_chooses(node: exp.Expr) -> bool:
        is_test = isinstance(node.parent, (exp.If, exp.Case)) and node.arg_key == "this"
        return is_test or isinstance(node, (exp.Predicate, exp.Select))

    nodes = (node for node in value.walk(prune=only_chooses) if not only_chooses(node))
    return {field for node in nodes if (field := block.field(node))}


def _is_a_share(block: Block, call: exp.AggFunc) -> bool:
    """Whether it is the whole that a count of some of the same joined rows is divided by."""
    division = call.find_ancestor(exp.Div)
    parts = division.this.find_all(exp.Sum) if division else ()
    return any(part is not call and not measured_fields(block, part.this) for part in parts)


def is_counted(case: Case, source: Source) -> bool:
    """Whether the question asks how many rows of this table there are."""
    if not source.table or not case.questions:
        return False
    question = fold(case.questions[0])
    name = terms(source.table.name)[-1:]
    label = re.sub(r"(信息)?表$", "", source.table.comment)
    if label and re.search(_COUNTED_IN_CHINESE.format(re.escape(label)), question):
        return True
    return any(terms(each)[:1] == name for each in _COUNTED.findall(question))


def _repeats(
    path: Path, block: Block, measured: set[Field], grouped: set[Field]
) -> Iterator[tuple[Path, list[Source]]]:
    sources = [each for each in block.sources if any(f.source is each for f in measured)]
    # Of several, the one on the many side is what the value is about.
    many = {source: unsettled(block, [source], grouped) for source in sources}
    source = min(sources, key=lambda each: len(many[each]), default=None)
    if source is None or set(sources).intersection(many[source]):
        return
    here = [*path, (block, source)]
    if many[source]:
        yield here, many[source]
    elif inner := passed_through(source):
        values = (value for f in measured if f.source is source for _, value in f.inner())
        fields = [{v} if isinstance(v, Field) else measured_fields(inner, v) for v in values]
        yield from _repeats(here, inner, set().union(*fields), fields_inside(source, grouped))


def passed_through(source: Source) -> Block | None:
    """A subquery's SELECT, if it returns one row for each that it reads."""
    if len(source.branches) != 1 or source.renames:
        return None
    [block] = source.branches
    if isinstance(block.select.parent, exp.SetOperation):
        return None
    return None if block.groups or block.aggregates or block.select.args.get("distinct") else block


def fields_inside(source: Source, fields: set[Field]) -> set[Field]:
    values = (value for f in fields if f.source is source for _, value in f.inner())
    return {value for value in values if isinstance(value, Field)}


def _probe(call: exp.AggFunc, path: Path, many: list[Source]) -> Probe | None:
    """Finds a measured row that comes twice in one group, under the query's own conditions."""
    top, (block, source) = path[0][0], path[-1]
    if not (key := next(filter(None, keys_of(source)), None)):
        return probe_many_side(block, many)
    columns = [Field(source, name).column() for name in sorted(key)]
    with ExitStack() as restore:
        # The key is handed up through each subquery, for as long as the probe takes to build.
        for depth in reversed(range(1, len(path))):
            outer, inner = path[depth - 1][1], path[depth][0]
            names = [exp.to_identifier(f"repeated_{depth}_{n}") for n in range(len(columns))]
            for column, name in zip(columns, names, strict=True):
                inner.select.append("expressions", alias := exp.Alias(this=column, alias=name))
                restore.callback(alias.pop)
            columns = [outer.column(name.copy()) for name in names]
        conditions = [own_queries.is_not(each, None) for each in columns]
        if call.this and call.this.find(exp.Column) and not call.this.is_star:
            conditions.append(own_queries.is_not(call.this, None))
            if isinstance(call, exp.Sum):
                conditions.append(exp.paren(call.this).neq(0))
        if isinstance(call.parent, exp.Filter):
            conditions.append(call.parent.expression.this)
        return repeated(top, [*columns, *top.partitions], joined_rows(top, *conditions))


def probe_many_side(block: Block, many: list[Source]) -> Probe | None:
    """With no key to know a measured row by, finds two rows that it would join."""
    for other in many:
        links = [{each, other} for each in block.sources if each not in many]
        pairs = [pair for pair in block.equalities if {f.source for f in pair} in links]
        shared = [c for c in block.conditions if any(map(block.sources_in(c).issuperset, links))]
        if pairs and len(shared) <= len(pairs):
            names = sorted({f.name for pair in pairs for f in pair if f.source is other})
            keys = [Field(other, name).column() for name in names]
            rows = source_rows(block, other, *(own_queries.is_not(each, None) for each in keys))
            groups = [each for each in block.partitions if block.sources_in(each) == {other}]
            return repeated(block, [*keys, *groups], rows)
    return None
