"""The wrong tables of a kind: a backup copy, or too few shards."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta

from sqlglot import exp

from chains.database.catalog.schema import Table
from chains.database.catalog.shards import Family
from chains.knowledge.profile.facts import EPOCH_SECONDS, epoch_unit
from chains.notices import Notice
from chains.sql.querying.checks.blocks import Block
from chains.sql.querying.checks.case import Case, Comparison, Suspicion, any_row, written_text
from chains.text.characters import plain
from chains.text.periods import Span, months_from, periods_in

_ASKS_FOR_A_COPY = re.compile(
    r"(?<![a-z])(back.?ups?|backed.up|bak|snapshots?|archived?|(the|a) copy"
    r"|(old|temp|temporary|tmp) (\w+ )?(table|data|version|copy))(?![a-z])"
    r"|备份|副本|快照|归档|[旧老]表|旧数据|临时表"
)
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_ALWAYS = Span(date.min, date.max)
# The question means some period, but which is not plain.
_UNCLEAR = re.compile(
    r"\b(latest|newest|recent\w*|current\w*|now|last|earliest|oldest|first|ago|fiscal|financial"
    r"|fy\d*|christmas|festival|holiday|friday|spring|summer|autumn|winter|shard|partition)\b"
    r"|最新|最近|近期|当前|目前|现在|最早|最后|财年|同期|节|双十|双1|618|分表|分片"
)
_UP_TO_NOW = re.compile(r"\b(past|recent|last \w+ (day|week|month|quarter|year)s)\b|近|过去")
_OTHER_CALENDAR = re.compile(r"fiscal|financial year|\bfy|财年")
_KEY_NAME = re.compile(r"(id|no|sn|key|code|号)$", re.IGNORECASE)

Test = tuple[Block, Comparison]


def check_backup_table(case: Case) -> Iterator[Suspicion]:
    """A backup copy that the question does not ask for."""
    for name, table in case.query.tables.items():
        original = case.schema.clutter.originals.get(name)
        if not original or not case.questions:
            continue
        if plain(table.name) not in case.asked and not _ASKS_FOR_A_COPY.search(case.asked):
            live = original.qualified_name
            yield Suspicion(
                Notice(
                    "sql.backup_table",
                    "{table} looks like a backup copy of {live}, so it may be out of date.",
                    table=name,
                    live=live,
                ),
                f"Read {live}, unless the copy is asked for.",
            )


def check_missing_shards(case: Case) -> Iterator[Suspicion]:
    """Too few shards for the period that the question or the query's own filter spans."""
    families, read = case.schema.clutter.families, case.query.tables
    for family in dict.fromkeys(families.values()):
        whole = family.unnumbered if family.period else None
        tables = [*family.members, *filter(None, [whole])]
        used = [table for table in tables if table.qualified_name in read]
        if not used or len(used) == len(tables):
            continue
        names = {table.qualified_name for table in used}
        tests = [
            (block, test)
            for block, test in case.comparisons
            for table, _ in block.origins(_column(test))[:1]
            if table.qualified_name in names
        ]
        for wanted, reason, filters in _needs(case, family, used, tests):
            if missing := [table for table in wanted if table.qualified_name not in read]:
                yield _suspicion(case, family, missing, reason, filters)
                break


def _needs(
    case: Case, family: Family, used: list[Table], tests: list[Test]
) -> Iterator[tuple[list[Table], str, list[Test]]]:
    """The tables that are needed, why, and the tests that their rows must pass to matter."""
    named = (t for t in used if t is not family.unnumbered and plain(t.name) in case.asked)
    is_free = bool(case.questions) and not any(named) and not _OTHER_CALENDAR.search(case.asked)
    timed = _date_filter(case, tests) if family.period else []
    periods = (periods_in(each, case.today) for each in case.questions if family.period)
    asked = next(filter(None, periods), [])
    # Where the question fixes the period, the choice of shards may be what ends an open range.
    limits = _ALWAYS
    if asked and not _UP_TO_NOW.search(case.asked):
        limits = Span(min(span.start for span in asked), max(span.end for span in asked))
    if own := _own_spans(timed, limits):
        yield (
            _touched(family, own),
            Notice("sql.shards_by_filter", "its own date filter covers"),
            timed if len(own) == 1 else [],
        )
    if asked and is_free:
        yield (
            _touched(family, asked),
            Notice("sql.shards_by_question", "the question's period covers"),
            [],
        )
    if timed and not own and limits is _ALWAYS:
        # The database works out such a filter. A range that goes further reaches a neighbour.
        places = [n for n, member in enumerate(family.members) if member in used]
        near = {n + step for n in places or [len(family.members)] for step in (-1, 1)}
        beside = [member for n, member in enumerate(family.members) if n in near]
        yield beside, Notice("sql.shards_by_filter", "its own date filter covers"), timed
    if is_free and not timed and not asked and not _UNCLEAR.search(case.asked):
        keyed = [t for t in tests if t[1].operator == "=" and _KEY_NAME.search(_column(t[1]).name)]
        wanted = _touched(family, [_ALWAYS]) if family.period else list(family.members)
        yield (
            wanted,
            Notice("sql.shards_not_ruled_out", "the question does not rule out"),
            keyed[:1],
        )


def _suspicion(
    case: Case, family: Family, missing: list[Table], reason: str, filters: list[Test]
) -> Suspicion:
    names = [table.qualified_name for table in missing]
    listed = (
        ", ".join(names)
        if len(names) <= 4
        else Notice(
            "sql.shard_range",
            "{count} from {first} to {last}",
            count=len(names),
            first=names[0],
            last=names[-1],
        )
    )
    column = filters[0][0].origins(_column(filters[0][1]))[0][1] if filters else None
    conditions = dict.fromkeys(test.node for _, test in filters)
    places = [(table, column or table.columns[0]) for table in reversed(missing)]
    return Suspicion(
        Notice(
            "sql.missing_shards",
            "The rows of {family} are split over several tables, and the query leaves out some "
            "that {reason}: {tables}.",
            family=family.pattern,
            reason=reason,
            tables=listed,
        ),
        "Read all that are needed, with UNION ALL.",
        (any_row(places, *conditions),),
    )


def _column(test: Comparison) -> exp.Expr:
    columns = list(test.subject.find_all(exp.Column))
    return columns[0] if len(columns) == 1 else test.subject


def _date_filter(case: Case, tests: list[Test]) -> list[Test]:
    """The conditions on one column of times: of several, the one that is most tightly bound."""
    by_column: dict[str, list[Test]] = defaultdict(list)
    for block, test in tests:
        column = block.origins(_column(test))[0][1]
        is_epoch = column.type == "integer" and epoch_unit(
            column, [int(test.value.name) if test.value.name.isdecimal() else EPOCH_SECONDS[0]]
        )
        is_timed = column.type in ("date", "datetime") or is_epoch
        is_required = any(test.node is each for each in block.conditions)
        if is_required and (is_timed or (test.value.is_string and _span_of(test))):
            by_column[column.name].append((block, test))
    return max(by_column.values(), key=len, default=[])


def _span_of(test: Comparison) -> Span | None:
    """Of the year, month or day that the value names."""
    text = written_text(test.value) or (test.value.name if test.value.is_int else "")
    if not (found := re.fullmatch(r"((?:19|20)\d\d)(?:-(\d\d)(?:-(\d\d))?)?([-% T].*)?", text)):
        return None
    span = months_from(int(found[1]), int(found[2] or 1), 1 if found[2] else 12)
    if not found[3]:
        return span
    day = span.start + timedelta(int(found[3]) - 1)
    return Span(day, day + timedelta(1))


def _own_spans(tests: list[Test], limits: Span) -> list[Span]:
    """Empty unless every bound is written out. `limits` close a range that is left open."""
    spans, starts, ends = [], [], []
    for _, test in tests:
        if not (span := _span_of(test)):
            return []
        if test.operator in (">", ">="):
            is_after = test.operator == ">" and not isinstance(test.subject, exp.Column)
            starts.append(span.end if is_after else span.start)
        elif test.operator in ("<", "<="):
            ends.append(span.start if test.operator == "<" else span.end)
        elif test.operator != "<>":
            spans.append(span)
    if len(starts) == len(ends):
        spans += map(Span, sorted(starts), sorted(ends))
    elif not spans:
        spans.append(Span(min(starts, default=limits.start), max(ends, default=limits.end)))
    return list(dict.fromkeys(spans))


def _touched(family: Family, spans: list[Span]) -> list[Table]:
    touched, end = [], date.min
    for member, start in zip(family.members, family.starts, strict=True):
        months = _MONTHS.get(family.period or "")
        end = months_from(start.year, start.month, months).end if months else start + timedelta(1)
        if any(span.start < end and start < span.end for span in spans):
            touched.append(member)
    is_later = any(span.end > end for span in spans)
    return [*touched, *([family.unnumbered] if family.unnumbered and is_later else [])]
