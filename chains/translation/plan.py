"""Turns a document into the model calls that it needs."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from chains.errors import TooLargeError
from chains.lanes import stop_if_abandoned
from chains.text.scripts import weight
from chains.translation.checks.doubt import Doubt
from chains.translation.document.passage import MARKER, Part, Passage
from chains.translation.prompts import Neighbours

_NEIGHBOUR_CHARACTERS = 200
# The more paragraphs in one call, the likelier that a model merges two of them.
MAX_PASSAGES_A_CALL = 20


@dataclass(eq=False, slots=True)
class Unit:
    """One text to translate, however often the document repeats it.

    `passages` holds each different way in which the document writes it, as in a heading and
    in a cell, and `written` comes to hold the translation for each.
    """

    source: str
    number: int
    passages: list[Passage] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


@dataclass
class Plan:
    """`layout` is the document in order: fixed text, and (unit, index into its passages)."""

    layout: list[str | tuple[Unit, int]]
    units: list[Unit]

    def neighbours(self, chunk: list[Unit]) -> Neighbours:
        first, end = chunk[0].number, chunk[-1].number + 1
        before = _prose(self.units[max(0, first - 3) : first])[-_NEIGHBOUR_CHARACTERS:]
        return Neighbours(before, _prose(self.units[end : end + 3])[:_NEIGHBOUR_CHARACTERS])


def _prose(units: list[Unit]) -> str:
    return MARKER.sub("…", "\n".join(unit.source for unit in units))


def make_plan(parts: Iterable[Part], max_passages: int) -> Plan:
    layout: list[str | tuple[Unit, int]] = []
    units: dict[Hashable, Unit] = {}
    places: dict[Hashable, tuple[Unit, int]] = {}
    count = 0
    for part in parts:
        stop_if_abandoned()
        if isinstance(part, str):
            layout.append(part)
            continue
        if (count := count + 1) > max_passages:
            raise TooLargeError(
                f"The text has more than {max_passages:,} passages. Send it in parts."
            )
        spelling = (tuple(part.atoms), part.syntax, part.follows_tightly)
        if spelling not in places:
            meaning = (part.source, *((atom.kind, atom.bare) for atom in part.slots.values()))
            unit = units.setdefault(meaning, Unit(part.source, len(units)))
            places[spelling] = (unit, len(unit.passages))
            unit.passages.append(part)
        layout.append(places[spelling])
    return Plan(layout, list(units.values()))


def chunks_of(units: list[Unit], budget: int, most: int) -> Iterator[list[Unit]]:
    """Neighbouring short passages share a call."""
    chunk: list[Unit] = []
    load = 0
    for unit in units:
        size = weight(unit.source)
        if chunk and (load + size > budget or len(chunk) == most):
            yield chunk
            chunk, load = [], 0
        chunk.append(unit)
        load += size
    if chunk:
        yield chunk
