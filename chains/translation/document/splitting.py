"""Cuts a list of atoms into passages that fit one model call, and the fixed text between them."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import has_letters, takes_no_spaces, weight
from chains.translation.document.atoms import Atom, Kind, partners, text_atom
from chains.translation.document.passage import Part, Passage, Syntax

_MARKER_WEIGHT = 12
_STOP = (
    r"""(?:(?<!\b[A-Z])(?<!\b[MD][rs])(?<!\bMrs)(?<!\.[a-z])[.!?।؟]["'”’)]?|[。！？][”’」』）]?)"""
)
_SENTENCE_END = re.compile(rf"{_STOP}(?:\s++(?![a-z])|(?<=[。！？”’」』）])(?![。！？”’」』）]))")
_ENDS_A_SENTENCE = re.compile(rf"{_STOP}\s*+\Z")
_BOUNDARIES = (_SENTENCE_END, re.compile(r"[,;:]\s++|[，；：、]"), re.compile(r"\s++"))


def parts_of(atoms: Iterable[Atom], syntax: Syntax, budget: int) -> Iterator[Part]:
    """`budget` is the greatest weight of a passage."""
    for fixed, group in groupby(atoms, key=lambda atom: atom.kind is Kind.FIXED):
        run = list(group)
        if fixed or not _has_words(run):
            yield _literal(run, syntax)
            continue
        before, run, after = _trimmed(run, syntax)
        yield _literal(before, syntax)
        if sum(map(_weight, run)) <= budget:
            yield Passage(run, syntax, follows_without_space=False)
        else:
            yield from _parts_of_long(run, syntax, budget)
        yield _literal(after, syntax)


def _parts_of_long(run: list[Atom], syntax: Syntax, budget: int) -> Iterator[Part]:
    tight = False
    for piece in _pieces(run, budget):
        lead, core, trail = _trimmed(piece, syntax)
        yield _literal(lead, syntax)
        passage = Passage(core, syntax, follows_without_space=tight and not lead)
        yield passage if _has_words(core) else _literal(core, syntax)
        yield _literal(trail, syntax)
        tight = not trail and takes_no_spaces(passage.source.rstrip("”’")[-1:])


def _literal(atoms: list[Atom], syntax: Syntax) -> str:
    return syntax.encode("".join(atom.raw for atom in atoms)) if atoms else ""


def _has_words(atoms: list[Atom]) -> bool:
    return any(atom.kind is Kind.TEXT and has_letters(atom.bare) for atom in atoms)


def _is_space(atom: Atom) -> bool:
    return atom.kind is Kind.WRAP or (atom.kind is Kind.TEXT and atom.bare.isspace())


def _trimmed(atoms: list[Atom], syntax: Syntax) -> tuple[list[Atom], list[Atom], list[Atom]]:
    """Sets apart the space at both ends, and tags that enclose everything."""
    pairs = partners(atoms) if syntax.can_omit_outer_tags else {}
    first, last = 0, len(atoms) - 1
    while first <= last:
        if _is_space(atoms[first]):
            first += 1
        elif _is_space(atoms[last]):
            last -= 1
        elif pairs.get(first) == last:
            first, last = first + 1, last - 1
        else:
            break
    before, core, after = atoms[:first], atoms[first : last + 1], atoms[last + 1 :]
    if core and core[0].kind is Kind.TEXT and core[0].bare[0].isspace():
        space, core[0] = _cut(core[0], len(core[0].bare) - len(core[0].bare.lstrip()))
        before.append(space)
    if core and core[-1].kind is Kind.TEXT and core[-1].bare[-1].isspace():
        core[-1], space = _cut(core[-1], len(core[-1].bare.rstrip()))
        after.insert(0, space)
    return before, core, after


def _cut(atom: Atom, at: int) -> tuple[Atom, Atom]:
    return text_atom(atom.raw[:at]), text_atom(atom.raw[at:])


def _weight(atom: Atom) -> int:
    if atom.kind is Kind.TEXT:
        return weight(atom.bare)
    return 1 if atom.kind in (Kind.WRAP, Kind.CHARACTER) else _MARKER_WEIGHT


def _pieces(run: list[Atom], budget: int) -> Iterator[list[Atom]]:
    """Cuts after the last sentence that fits and is outside any pair; failing that, anywhere."""
    atoms = [small for atom in run for small in _divided(atom, budget)]
    pairs = partners(atoms)
    start = best = load = depth = 0
    for index, atom in enumerate(atoms):
        stop_if_abandoned()
        load += _weight(atom)
        while load > budget and start < index:
            cut = best if best > start else index
            yield atoms[start:cut]
            load -= sum(map(_weight, atoms[start:cut]))
            start = cut
        if index in pairs:
            depth += 1 if pairs[index] > index else -1
        elif not depth and atom.kind is Kind.TEXT and _ENDS_A_SENTENCE.search(atom.bare):
            best = index + 1
    yield atoms[start:]


def _divided(atom: Atom, budget: int, level: int = 0) -> Iterator[Atom]:
    """Text as sentences; a sentence that is too long as clauses, then words, then slices."""
    if atom.kind is not Kind.TEXT or (level and _weight(atom) <= budget):
        yield atom
    elif level == len(_BOUNDARIES):
        step = max(1, budget // 3)
        yield from (text_atom(atom.raw[at : at + step]) for at in range(0, len(atom.raw), step))
    else:
        start = 0
        for end in (*(found.end() for found in _BOUNDARIES[level].finditer(atom.raw)), None):
            stop_if_abandoned()
            if text := atom.raw[start:end]:
                yield from _divided(text_atom(text), budget, level + 1)
            start = end or 0
