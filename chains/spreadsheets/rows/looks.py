"""How much each row stands out from the others, before any arithmetic.

No look drops a row by itself. It decides how much of a coincidence its numbers may be.
"""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise

from chains.spreadsheets.patterns import kind_of
from chains.spreadsheets.rows.table import Name, Row, Table
from chains.spreadsheets.sheet import Facts

# From this many bits on, a row stands out.
ODD = 4
_NAME_BITS = {"": 0, "hint": 9, "total": 13, "average": 13}

# Words only break ties, as between 60 below 10, 20 and 30, and a fourth item that costs 60.
_TOTAL = r"(?:grand |sub-? ?)?totals?|sum|summe|gesamt|[合总小共總] *[计計]|汇总|总和"
_AVERAGE = r"average|avg\.?|mean|平均[值数]?"
BARE_TOTAL = re.compile(rf"(?i)(?:{_TOTAL}) ?(?:[(（].*[)）])? ?[:：]?")
NAMED = rf"(?i)(?:^|[ \-])(?:{_TOTAL})[:：]?$|^(?:{_TOTAL})[ :：(（]|[合总小][计計][:：]?$|汇总$"
_NAMES: dict[Name, re.Pattern[str]] = {
    "total": re.compile(NAMED),
    "average": re.compile(
        rf"(?i)(?:^| )(?:{_AVERAGE})[:：]?$|^(?:{_AVERAGE})[ :：(（]|平均[值数]?$"
    ),
    "hint": re.compile(r"(?i)^all\b|\boverall\b|total|gesamt|su?[ou]mm?[ae]\b|итог|^[总總全]|累计"),
}
_LONGEST_LABEL = 60
_CLASSES = [
    (re.compile(pattern), mark)
    for pattern, mark in (
        (r"[A-ZÀ-ÞА-Я]+", "A"),
        (r"[a-zß-ÿа-я]+", "a"),
        (r"[^\W\dAa]+", "字"),
    )
]
_NUMERALS = re.compile(r"\d+")


def weigh_looks(table: Table, facts: Facts) -> None:
    rows = [row for row in table.rows if row.count == 1 and row.has_figures]
    if len(rows) < 2:
        return
    _weigh_cells(rows, table)
    usual = [at for at in table.labels if 3 * sum(bool(row.cells[at]) for row in rows) > len(rows)]
    labels = [0.0] * len(rows)
    for place in table.labels:
        column = [row.cells[place] for row in rows]
        labels = list(map(max, labels, _label_bits(rows, column)))
    styles = _style_bits(rows, facts)
    for row, oddness in zip(rows, _by_rank([row.oddness for row in rows]), strict=True):
        row.oddness = oddness
    for row, label, style in zip(rows, _by_rank(labels), styles, strict=True):
        row.is_lacking = not all(row.cells[at] for at in usual)
        name = _NAME_BITS[row.name] + 2 * bool(
            row.name and any(map(BARE_TOTAL.fullmatch, row.cells))
        )
        row.look = row.oddness + style + max(label + name / 2, name)
        row.wording = max(name - label, name / 2)
        if row.look < ODD and not row.is_lacking:
            # A total seldom has a date, a number in the series, or several labels of its own.
            filled = sum(bool(row.cells[place]) for place in table.labels)
            row.look -= 4 if row.is_in_series else min(2 * max(filled - 1, 0), 4)


def _rarity(count: int, among: int, most: float) -> float:
    """The bits in being one of `count` rows that share a trait."""
    share = (count - 0.95) / (among - 0.95)
    return min(-math.log2(share), most) if 0 < share < 0.6 else 0


def _by_rank(bits: list[float]) -> list[float]:
    """In an untidy table, every row is odd in some way. It counts how few are as odd."""
    ranked = sorted(bits)
    counts = {each: len(bits) - bisect_left(ranked, 0.8 * each) for each in set(bits)}
    return [min(each, 1.5 * _rarity(counts[each], len(bits), 99)) for each in bits]


def _weigh_cells(rows: list[Row], table: Table) -> None:
    """Empty cells where others have one, words where others have numbers, and names."""
    found: dict[Row, list[float]] = {}

    def mark(odd: list[Row], most: float, more: float = 0) -> None:
        if bits := _rarity(len(odd), len(rows), most):
            for row in odd:
                found.setdefault(row, []).append(bits + more)

    for place in table.labels:
        mark([row for row in rows if not row.cells[place]], 6)
        _find_names(rows, place)
    for at, measure in enumerate(table.measures):
        missing = [row for row in rows if row.figures[at] is None]
        worded = [row for row in missing if kind_of(row.cells[measure.place])]
        mark([row for row in missing if not row.cells[measure.place]], 4)
        mark(worded, 5, 3)
        for row in worded:
            row.name = row.name or name_of(row.cells[measure.place])
    for row, bits in found.items():
        row.oddness = min((max(bits) + sum(bits)) / 2, 11)


def name_of(label: str) -> Name:
    if len(label) > _LONGEST_LABEL:
        return ""
    return next((name for name, pattern in _NAMES.items() if pattern.search(label)), "")


def _find_names(rows: list[Row], place: int) -> None:
    names = {label: name_of(label) for label in {row.cells[place] for row in rows}}
    named = [row for row in rows if names[row.cells[place]]]
    # In a column of "Total assets" and "Total debt" alone, the word sets no row apart.
    if len(named) < len(rows) or not all(row.cells[place] for row in rows):
        for row in named:
            row.name = max(row.name, names[row.cells[place]], key=_NAME_BITS.__getitem__)


def _label_bits(rows: list[Row], column: list[str]) -> list[float]:
    counts = Counter(filter(None, column))
    filled = counts.total()
    bits = dict.fromkeys([*counts, ""], 0.0)
    # The heads of a pivot table come once among items that recur, and "Subtotal" the reverse.
    once = sum(count == 1 for count in counts.values())
    for label, count in counts.items():
        if (2 * once < filled) == (count == 1) and filled > 3:
            bits[label] = 2.5
    if outside := _outside_series(counts):
        in_series, others = outside
        rarity = _rarity(sum(counts[label] for label in others), filled, 6)
        bits |= dict.fromkeys(others, rarity + 3)
        for row, label in zip(rows, column, strict=True):
            row.is_in_series |= label in in_series
    found = [bits[label] for label in column]
    for order in (range(len(rows)), range(len(rows) - 1, -1, -1)):
        for at in _naming_their_group(rows, column, order):
            found[at] = max(found[at], 7)
    return found


def _naming_their_group(rows: list[Row], column: list[str], order: range) -> Iterator[int]:
    """Such as "Ost Ergebnis" after the rows of "Ost"."""
    group, size = "", 0
    for at in order:
        if (label := column[at]) and label != group:
            is_named = len(group) > 1 and group in label and not rows[at].is_in_series
            if is_named and (size > 1 or rows[at].oddness):
                yield at
            group, size = label, 0
        size += 1


def learn_from(table: Table, sure: set[Row], found: set[Row]) -> bool:
    """Judges a look again by whether the rows that share it add up. True if that changes any."""
    rows = [row for row in table.rows if row.count == 1 and row.has_figures]
    kinds = defaultdict[Hashable, list[Row]](list)
    names = defaultdict[str, list[Row]](list)
    for row in rows:
        kinds[shape := tuple(bool(row.cells[place]) for place in table.labels)].append(row)
        kinds[shape, tuple(each is None for each in row.figures)].append(row)
        for place in table.labels:
            if label := row.cells[place]:
                kinds[shape, place, label].append(row)
            if label and row.name and name_of(label):
                names[label].append(row)
    alike = {
        row
        for members in kinds.values()
        if max(len(members) / 2, 2) <= len(sure.intersection(members))
        and len(members) < 0.6 * len(rows)
        for row in members
    }
    # "Average" may be a grade like any other.
    ordinary = {
        row
        for members in names.values()
        if len(members) > max(2 * len(found.intersection(members)), 2)
        for row in members
    }
    for row in alike:
        row.look, row.is_like_totals = max(row.look, 0) + 2 * ODD, True
        row.wording += 2 * ODD * bool(row.name and not row.is_lacking)
    for row in ordinary:
        row.look = row.wording = 0
    return bool(alike - sure or ordinary & found)


def _outside_series(counts: Counter[str]) -> tuple[set[str], set[str]] | None:
    """The labels in and out of a series such as a, b, c, Item 1, Item 2, or dates."""
    patterns: list[Callable[[str], Hashable]] = [_numbered, _coded]
    for pattern in patterns:
        keys = {label: pattern(label[:_LONGEST_LABEL]) for label in counts}
        sizes = Counter[Hashable]()
        for label, key in keys.items():
            sizes[key] += counts[label]
        sizes.pop(None, None)
        if sizes:
            key, size = sizes.most_common(1)[0]
            inside = {label for label in counts if keys[label] == key}
            if len(inside) > 2 and size >= 0.55 * counts.total():
                return inside, set(counts) - inside
    return None


def _numbered(label: str) -> str | None:
    template, count = _NUMERALS.subn("9", label)
    return template if count else None


def _coded(label: str) -> str | None:
    if not (len(label) == 1 or _NUMERALS.search(label)):
        return None
    for pattern, mark in _CLASSES:
        label = pattern.sub(mark, label)
    return _NUMERALS.sub("9", label)


def _style_bits(rows: Sequence[Row], facts: Facts) -> list[float]:
    bold = [row.number - 1 in facts.bold_rows for row in rows]
    rarity = _rarity(sum(bold), len(rows), 3)
    bits = [(rarity + 3 if rarity and each else 0.0) for each in bold]
    for depths in filter(None, (facts.levels, facts.indents)):
        outer = set()
        for at, pair in enumerate(pairwise(depths.get(row.number - 1, 0) for row in rows)):
            if pair[0] != pair[1]:
                outer.add(at + (pair[1] < pair[0]))
        for at in outer:
            bits[at] += 6
    apart = [row.follows_gap for row in rows]
    rarity = _rarity(sum(apart), len(rows), 2)
    return [each + rarity * is_apart for each, is_apart in zip(bits, apart, strict=True)]
