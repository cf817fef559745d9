"""Turns a document into the model calls that it needs."""

import hashlib
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from chains.errors import TooLargeError
from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import shorten, weight
from chains.translation.checks.translation import Doubt
from chains.translation.document.passage import MARKER, Part, Passage, Where
from chains.translation.pipeline.prompts import Neighbours
from chains.translation.schemas import Status

_NEIGHBOUR_CHARACTERS = 200
# The more paragraphs in one call, the likelier that a model merges two of them.
MAX_PASSAGES_A_CALL = 20


@dataclass(eq=False, slots=True)
class Unit:
    """One text to translate, however often the document repeats it.

    `passages` holds each different way in which the document writes it, as in a heading and
    in a cell, and `written` comes to hold the translation for each. `reply` is that translation
    with markers, and `fault` says why the last try at one failed.
    """

    source: str
    number: int
    passages: list[Passage] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    status: Status = "waiting"
    reply: str = ""
    fault: str = ""

    @property
    def hint(self) -> str:
        return self.passages[0].hint

    @property
    def id(self) -> str:
        """Stays the same when the rest of the document is edited."""
        asked = f"{self.source}\0{self.hint}"
        return hashlib.sha256(asked.encode(errors="replace")).hexdigest()[:16]

    def set_translation(self, reply: str, status: Status) -> None:
        """Raises ReplyError if the reply does not fit the markup."""
        self.written = [passage.write(reply) for passage in self.passages]
        self.reply, self.status = reply, status

    @property
    def readable(self) -> str:
        """The source for people: with its placeholders and addresses in place of their markers."""
        markers = self.passages[0].readable_markers()
        return MARKER.sub(lambda found: markers[found[0]], self.source)

    @property
    def excerpt(self) -> str:
        return shorten(" ".join(self.readable.split()), 81)


class Occurrence(NamedTuple):
    """A unit at one place in the document. `variant` is an index into its passages."""

    unit: Unit
    variant: int
    where: Where

    @property
    def untranslated(self) -> str:
        return self.unit.passages[self.variant].untranslated

    @property
    def text(self) -> str:
        return self.unit.written[self.variant] if self.unit.written else self.untranslated


@dataclass
class Plan:
    """`layout` is the document in order: fixed text, and the units between."""

    layout: list[str | Occurrence]
    units: list[Unit]

    def pieces(self) -> list[str]:
        return [each if isinstance(each, str) else each.text for each in self.layout]

    def neighbours(self, chunk: list[Unit]) -> Neighbours:
        first, end = chunk[0].number, chunk[-1].number + 1
        before = _prose(self.units[max(0, first - 3) : first])[-_NEIGHBOUR_CHARACTERS:]
        after = _prose(self.units[end : end + 3])[:_NEIGHBOUR_CHARACTERS]
        return Neighbours(before, after, tuple(unit.hint for unit in chunk))


def _prose(units: list[Unit]) -> str:
    return MARKER.sub("…", "\n".join(unit.source for unit in units))


def make_plan(parts: Iterable[Part], max_passages: int) -> Plan:
    layout: list[str | Occurrence] = []
    units: dict[Hashable, Unit] = {}
    variants: dict[Hashable, tuple[Unit, int]] = {}
    count = 0
    for part in parts:
        stop_if_abandoned()
        if isinstance(part, str):
            layout.append(part)
            continue
        if (count := count + 1) > max_passages:
            raise TooLargeError.of(
                "translation.too_many_passages",
                "The text has more than {limit:,} passages. Send it in parts.",
                limit=max_passages,
            )
        variant = (tuple(part.atoms), part.syntax, part.follows_without_space, part.hint)
        if variant not in variants:
            markup = ((atom.kind, atom.bare) for atom in part.slots.values())
            meaning = (part.source, part.hint, *markup)
            unit = units.setdefault(meaning, Unit(part.source, len(units)))
            variants[variant] = (unit, len(unit.passages))
            unit.passages.append(part)
        layout.append(Occurrence(*variants[variant], part.where))
    return Plan(layout, list(units.values()))


def chunks_of(units: Iterable[Unit], budget: int, most: int) -> Iterator[list[Unit]]:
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
