"""Joins lines into paragraphs, across columns and pages."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import takes_no_spaces
from chains.translation.formats.pdf.pages import Fragment, Page
from chains.translation.formats.pdf.reading_order import lines_in_order

_ITEM = re.compile(
    r"[•●○■◆▪◦‣·*–-]\s|[•●○■◆▪◦]|\(?(?:\d{1,2}|[a-z])[.)]\s|\[\d+\]\s|\d{1,2}(?:、|\.(?=[^\x00-\x7f]))"
    r"|[（(][\d一二三四五六七八九十]+[）)]|[一二三四五六七八九十]+、|第[\d一二三四五六七八九十百]+[条章节]\s"
)
_BULLETS = set("•●○■◆▪◦‣")
_ENDED = re.compile(r"""[.!?:。！？：；…]["'”’)）」]?\d{0,2}\Z""")
_PAGE_NUMBER = re.compile(
    r"[-–— ]*(?:page |第 ?)?0(?: ?页)?(?: ?(?:/|of|共|，共) ?0(?: ?页)?)?[-–— ]*"
)
_COMPOUND = re.compile(r"\b\w{1,40}+-\w{1,40}")
_DIGITS = re.compile(r"\d+")
_NEIGHBOURS = 5


@dataclass
class Block:
    """A paragraph. `level` is a heading's, or 0."""

    page: int
    size: float
    is_bold: bool
    texts: list[str]
    level: int = 0


def blocks_of(pages: list[Page]) -> list[Block]:
    margins, bodies = _without_headers_and_footers(pages)
    numbered = [(n, line) for n, body in enumerate(bodies, 1) for line in lines_in_order(body)]
    lines = [line for _, line in numbered]
    compounds = {word.lower() for line in lines for word in _COMPOUND.findall(line.text)}
    pitch = _usual_pitch(lines)
    blocks: list[Block] = []
    for at, (page, line) in enumerate(numbered):
        stop_if_abandoned()
        if at and _continues(lines, at, pitch, new_page=page != numbered[at - 1][0]):
            texts = blocks[-1].texts
            texts[-1:] = _joined(texts[-1], line.text, compounds)
        else:
            blocks.append(Block(page, line.size, line.is_bold, [line.text]))
    _mark_headings(blocks)
    # Each page's extras come before the first paragraph that starts on a later page.
    return sorted([*blocks, *margins], key=lambda block: block.page)


def _without_headers_and_footers(pages: list[Page]) -> tuple[list[Block], list[list[Fragment]]]:
    """Drops page numbers. A header, footer or watermark is kept once, outside the text's flow."""

    def key(fragment: Fragment) -> tuple[str, int]:
        text = fragment.text.lower()
        # "Chapter 2" and "Chapter 3" differ, but "Report, page 2" and "Report, page 3" do not.
        return text if fragment.size > usual * 1.1 else _DIGITS.sub("0", text), round(fragment.top)

    usual = _usual_size([(each.size, each.text) for page in pages for each in page.fragments])
    edges = [list(_at_the_edges(page.fragments)) for page in pages]
    counts = Counter(found for edge in edges for found in set(map(key, edge)))
    enough = max(2, min(3, len(pages)))
    extras: dict[str, Block] = {}
    bodies = []
    for number, (page, edge) in enumerate(zip(pages, edges, strict=True), 1):
        running = set()
        for each in edge:
            pattern = key(each)[0]
            is_alone = sum(abs(other.top - each.top) < each.size for other in edge) == 1
            is_number = _PAGE_NUMBER.fullmatch(pattern) and str(number) in _DIGITS.findall(
                each.text
            )
            if is_number and (is_alone or counts[key(each)] >= enough):
                running.add(each)
            elif counts[key(each)] >= enough:
                running.add(each)
                if not _PAGE_NUMBER.fullmatch(pattern):
                    words = each.text if len(_DIGITS.findall(each.text)) > 2 else pattern
                    extras.setdefault(words, Block(number, each.size, False, [each.text]))
        if page.aside:
            extras.setdefault(page.aside, Block(number, usual, False, [page.aside]))
        bodies.append([each for each in page.fragments if each not in running])
    return list(extras.values()), bodies


def _at_the_edges(fragments: list[Fragment]) -> Iterator[Fragment]:
    """The first line and the last, if space sets them apart from the rest."""
    downward = sorted(fragments, key=lambda each: each.top)
    for ordered in (downward, downward[::-1]) if fragments else ():
        first = ordered[0]
        line = [each for each in ordered if abs(each.top - first.top) < first.size / 2]
        rest = ordered[len(line) :]
        if len(line) <= 3 and (not rest or abs(rest[0].top - first.top) > first.size * 2):
            yield from line


def _usual_size(texts: list[tuple[float, str]]) -> float:
    characters: Counter[float] = Counter()
    for size, text in texts:
        characters[size] += len(text)
    return max(characters, key=characters.__getitem__, default=1)


def _usual_pitch(lines: list[Fragment]) -> float:
    """From one line to the next within a sentence, in ems."""
    steps = [
        step
        for one, other in pairwise(lines)
        if 0.8 < (step := (other.top - one.top) / one.size) < 3
        and one.size == other.size
        and one.right - one.left > one.size * 10
        and not _ENDED.search(one.text)
    ]
    return median_low(steps) if steps else 1.2


def _continues(lines: list[Fragment], at: int, pitch: float, *, new_page: bool) -> bool:
    last, line = lines[at - 1], lines[at]
    if last.text in _BULLETS:
        return not new_page and line.text not in _BULLETS
    size, ended = last.size, bool(_ENDED.search(last.text))
    if abs(line.size - size) > size / 10 or _ITEM.match(line.text) or "\t" in line.text:
        return False
    if "\t" in last.text and not _ITEM.match(last.text):
        return False
    runs_on = not ended and line.text[0].islower()
    if line.is_bold != last.is_bold and not runs_on:
        return False
    step = (line.top - last.top) / size
    is_full = _is_full(lines, at - 1, line.text)
    if new_page or step < 0.5 or line.left > last.right:
        is_next_column = new_page or step < (-0.5 if runs_on else -3)
        return is_next_column and not ended and (runs_on or is_full)
    if step > max(pitch, 1.2) * 1.2:
        return runs_on and is_full and step < 2.6
    is_indented = line.left - last.left > size * 0.8 and not _ITEM.match(last.text)
    return runs_on or (is_full and not (ended and is_indented))


def _is_full(lines: list[Fragment], at: int, following: str) -> bool:
    """Whether the next line's first word would not have fitted on this one."""
    line = lines[at]
    near = lines[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
    edge = max(each.right for each in near if abs(each.left - line.left) < line.size * 4)
    word = 2 if takes_no_spaces(following[0]) else len(following.split()[0]) * 0.55 + 1
    return line.right - line.left > line.size * 12 and edge - line.right < word * line.size


def _joined(before: str, after: str, compounds: set[str]) -> list[str]:
    if takes_no_spaces(before[-1]) or takes_no_spaces(after[0]):
        return [before, after]
    if before[-1] not in "-\xad" or not before[-2:-1].isalpha():
        return [before, " ", after]
    word = _COMPOUND.search(f"{before.split()[-1]}{after}")
    is_compound = not after[0].islower() or (word and word[0].lower() in compounds)
    return [before if is_compound else before[:-1], after]


def _mark_headings(blocks: list[Block]) -> None:
    usual = _usual_size([(block.size, "".join(block.texts)) for block in blocks])
    headings = [
        block
        for block in blocks
        if (block.size > usual * 1.15 or (block.is_bold and block.size >= usual))
        and len(text := "".join(block.texts)) < 150
        and "\t" not in text
        and not text.endswith((".", "。", ":", "："))
    ]
    sizes = sorted({round(block.size) for block in headings}, reverse=True)
    for block in headings:
        block.level = min(3, sizes.index(round(block.size)) + 1)
