"""Turns a document into the model calls that it needs."""

import hashlib
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from chains.errors import TooLargeError
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import weight
from chains.translation.checks.doubt import Doubt
from chains.translation.document.passage import MARKER, Part, Passage
from chains.translation.prompts import Neighbours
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
        """Lasts through edits of the rest of the document."""
        asked = f"{self.source}\0{self.hint}"
        return hashlib.sha256(asked.encode(errors="replace")).hexdigest()[:16]

    def settle(self, reply: str, status: Status) -> None:
        """Raises ReplyError if the reply does not fit the markup."""
        self.written = [passage.write(reply) for passage in self.passages]
        self.reply, self.status = reply, status

    def piece(self, spelling: int) -> str:
        return self.written[spelling] if self.written else self.passages[spelling].untranslated


@dataclass
class Plan:
    """`layout` is the document in order: fixed text, and (unit, index into its passages)."""

    layout: list[str | tuple[Unit, int]]
    units: list[Unit]

    def pieces(self) -> list[str]:
        return [each if isinstance(each, str) else each[0].piece(each[1]) for each in self.layout]

    def neighbours(self, chunk: list[Unit]) -> Neighbours:
        first, end = chunk[0].number, chunk[-1].number + 1
        before = _prose(self.units[max(0, first - 3) : first])[-_NEIGHBOUR_CHARACTERS:]
        after = _prose(self.units[end : end + 3])[:_NEIGHBOUR_CHARACTERS]
        return Neighbours(before, after, tuple(unit.hint for unit in chunk))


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
                Notice(
                    "translation.too_many_passages",
                    "The text has more than {limit:,} passages. Send it in parts.",
                    limit=max_passages,
                )
            )
        spelling = (tuple(part.atoms), part.syntax, part.follows_tightly, part.hint)
        if spelling not in places:
            markup = ((atom.kind, atom.bare) for atom in part.slots.values())
            meaning = (part.source, part.hint, *markup)
            unit = units.setdefault(meaning, Unit(part.source, len(units)))
            places[spelling] = (unit, len(unit.passages))
            unit.passages.append(part)
        layout.append(places[spelling])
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
