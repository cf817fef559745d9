"""Joins that values confirm, or that views and past queries make, each with its direction."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable

from chains.knowledge.file.format import StatedJoin
from chains.knowledge.joins import Join
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.drafts import Draft, counted
from chains.knowledge.learning.history import History
from chains.knowledge.learning.row_reader import RowReader
from chains.knowledge.learning.usage import Link, Side, link_of
from chains.text.characters import fold
from chains.text.words import stem, words

_FEW_VALUES = 0.3
_MULTIPLIES = "both sides repeat their values, so it multiplies rows"


async def draft_joins(
    schema: KnownSchema, history: History, reader: RowReader, stated: Iterable[StatedJoin]
) -> AsyncIterator[Draft]:
    known = {
        link_of(*_sides(schema, join)): join
        for name in reader.tables
        for join in schema.joins.held_by(name)
    }
    used = _uses(history)
    confirmed = [link for link, join in known.items() if join.basis == "values"]
    sure = [_sides(schema, join) for join in known.values() if join.basis != "names"]
    settled = {many for many, _ in sure}
    linked = {frozenset((many.table, one.table)) for many, one in sure}
    spoken_for = {tuple(map(fold, join.source)) for join in stated}
    partners = Counter(side for link in used for side in link)
    for link in sorted({*confirmed, *used}):
        join, evidence, doubt = known.get(link), used.get(link, []), ""
        if join and join.basis == "declared":
            continue
        if any(side.table in schema.clutter.originals for side in link):
            continue
        if join and join.basis == "values":
            many, one = _sides(schema, join)
            if not evidence and tuple(map(fold, _names(many))) in spoken_for:
                continue
            if not evidence and schema.layout.rests_on_values(join):
                doubt = "the names do not settle it, and small numbers overlap by chance"
            if join.target_repeats:
                doubt = _MULTIPLIES
            share = schema.profiles[join.table].overlaps[join.condition]
            evidence = [f"{share:.0%} of the values tried are in {one.table}", *evidence]
        else:
            many, one, is_single = await _directed(schema, reader, link, partners)
            overlap = await reader.overlap(many, one)
            if not reader.has_time():
                continue  # Untested, it would be recorded as offered and never tried again.
            is_other_way = _is_key(schema, many) and frozenset((many.table, one.table)) in linked
            if is_single is False:
                doubt = _MULTIPLIES
            elif overlap is not None and overlap < _FEW_VALUES:
                doubt = f"only {overlap:.0%} of the values tried are in {one.table}"
            elif (many in settled or is_other_way) and evidence == [_used_by(1)]:
                doubt = "it goes against a join that is known"
            elif is_single is None:
                evidence = [*evidence, "no key or row shows its direction"]
        fields = {"from": _written(many), "to": _written(one)}
        remarks = "; ".join([*evidence, *([f"but {doubt}"] if doubt else [])])
        yield Draft("join", remarks, fields=fields, is_doubtful=bool(doubt))


async def _directed(
    schema: KnownSchema, reader: RowReader, link: Link, partners: Counter[Side]
) -> tuple[Side, Side, bool | None]:
    """The many side, the one side, and whether that is known to have each value once."""
    singles = {side: await _is_single(schema, reader, side) for side in link}
    many, one = sorted(
        link,
        key=lambda side: (
            (False, None, True).index(singles[side]),
            _is_key(schema, side),
            _names_its_table(side),
            partners[side],
            -len(schema.tables[side.table].columns),
        ),
    )
    return many, one, singles[one]


def _uses(history: History) -> dict[Link, list[str]]:
    shapes = {(link, seen.shape) for seen in history.queries for link in seen.usage.links}
    uses = {link: [_used_by(n)] for link, n in Counter(link for link, _ in shapes).items()}
    views = defaultdict(list)
    for name, seen in history.views.items():
        for link in seen.usage.links:
            views[link].append(name)
    for link, names in views.items():
        uses.setdefault(link, []).append(f"in the view {', '.join(names[:3])}")
    return uses


def _used_by(count: int) -> str:
    return f"in {counted(count, 'past query', 'past queries')}"


def _sides(schema: KnownSchema, join: Join) -> tuple[Side, Side]:
    target = schema.entry_for(schema.tables[join.key.target_table]).qualified_name
    return Side(join.table, join.key.columns), Side(target, join.key.target_columns)


def _is_key(schema: KnownSchema, side: Side) -> bool:
    return schema.tables[side.table].is_unique(side.columns)


async def _is_single(schema: KnownSchema, reader: RowReader, side: Side) -> bool | None:
    if _is_key(schema, side):
        return True
    repeats = await reader.repeats(side)
    return None if repeats is None else not repeats


def _names_its_table(side: Side) -> float:
    """`building_key` is likelier to be the key of `buildings` than of `building_rooms`."""
    column = set(map(stem, words(" ".join(side.columns))))
    table = set(map(stem, words(side.table)))
    return 1 if column == {"id"} else len(column & table) / max(len(table), 1)


def _names(side: Side) -> list[str]:
    return [f"{side.table}.{column}" for column in side.columns]


def _written(side: Side) -> str | list[str]:
    names = _names(side)
    return names[0] if len(names) == 1 else names
