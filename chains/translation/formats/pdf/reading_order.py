"""Puts a page's fragments in the order in which they are read: columns down, and tables across."""

import re
from collections.abc import Iterator
from itertools import groupby

from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import weight
from chains.translation.formats.pdf.pages import Fragment

Spans = list[tuple[float, float]]

# In ems: the narrowest gap between columns, and the widest gap down a page that columns bridge.
_GUTTER = 0.7
_BREAK = 2.5
# Lines of a column of prose are at least this long. Those of a table's are mostly shorter.
_PROSE = 20
_MAX_COLUMNS = 12
# The dots that lead to a page number in a table of contents.
_LEADER = re.compile(r"(?<=[^\s.·…])\s?(?:[.·…] ?){5,}+\s*+(?=\w{1,5}\Z)")


def lines_in_order(fragments: list[Fragment], depth: int = 0) -> Iterator[Fragment]:
    """Cells of one row become one line, with tabs between them."""
    for block, covered in _blocks(fragments):
        stop_if_abandoned()
        gutters = [end for _, end in covered[:-1]] if len(covered) <= _MAX_COLUMNS else []
        if gutters and _is_drawn_by_cell(block, covered):
            yield from sorted(block, key=lambda each: each.order)
        elif depth < _MAX_COLUMNS and (columns := _columns(block, gutters)):
            for column in columns:
                yield from lines_in_order(column, depth + 1)
        else:
            yield from _rows(block)


def _blocks(fragments: list[Fragment]) -> Iterator[tuple[list[Fragment], Spans]]:
    """Stretches of the page that a gutter runs all the way down, and the single rows between."""
    block: list[Fragment] = []
    covered: Spans = []
    bottom = 0.0
    for band in _bands(fragments):
        size = band[0].size
        own = _covered([(each.left, each.right) for each in band], size)
        both = _covered(covered + own, size)
        if block and (len(both) == 1 or band[0].top - bottom > size * _BREAK):
            yield block, covered
            block, both = [], own
        block += band
        covered, bottom = both, max(each.bottom for each in band)
    if block:
        yield block, covered


def _bands(fragments: list[Fragment]) -> Iterator[list[Fragment]]:
    band: list[Fragment] = []
    bottom = 0.0
    for fragment in sorted(fragments, key=lambda each: each.top):
        if band and (fragment.top + fragment.bottom) / 2 > bottom:
            yield band
            band = []
        bottom = min(bottom, fragment.bottom) if band else fragment.bottom
        band.append(fragment)
    if band:
        yield band


def _covered(spans: Spans, size: float) -> Spans:
    merged: Spans = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] < size * _GUTTER:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _columns(block: list[Fragment], gutters: list[float]) -> list[list[Fragment]]:
    for gutter in gutters:
        sides = [
            [each for each in block if (each.left <= gutter) == left] for left in (True, False)
        ]
        if all(map(_is_prose, sides)):
            return sides
    return []


def _is_prose(side: list[Fragment]) -> bool:
    """Whether most of its text is in long lines."""
    lengths = [weight(each.text) for each in side]
    return bool(side) and 2 * sum(each for each in lengths if each >= _PROSE) > sum(lengths)


def _is_drawn_by_cell(block: list[Fragment], covered: Spans) -> bool:
    """Whether the block is a table whose cells are drawn whole, one after another."""

    def column(fragment: Fragment) -> int:
        return sum(start <= fragment.left for start, _ in covered)

    rows, last, lowest, wraps = 0, len(covered) + 1, -float("inf"), False
    for number, group in groupby(sorted(block, key=lambda each: each.order), column):
        cell = list(group)
        if number < last:
            if cell[0].top <= lowest:
                return False
            rows += 1
        wraps |= cell[-1].top > cell[0].top + cell[0].size / 2
        last, lowest = number, max(lowest, cell[-1].top)
    return wraps and 1 < rows < len(list(_bands(block))) * 0.75


def _rows(block: list[Fragment]) -> Iterator[Fragment]:
    for band in _bands(block):
        line, *rest = sorted(band, key=lambda each: each.left)
        texts, right = [line.text], line.right
        for fragment in rest:
            gap = (fragment.left - right) / fragment.size
            texts += ["\t" if gap > 1.5 else " " if gap > 0.15 else "", fragment.text]
            right = max(right, fragment.right)
        longest = max(band, key=lambda each: len(each.text))
        yield longest._replace(left=line.left, right=right, text=_LEADER.sub("\t", "".join(texts)))
