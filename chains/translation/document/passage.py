"""A passage: what the model is shown of it, and how a reply becomes part of the document."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from chains.lanes import stop_if_abandoned
from chains.text.scripts import has_letters, is_set_tight
from chains.translation.document.line_ends import fit_lines
from chains.translation.document.placeholders import has_placeholder
from chains.translation.document.text_and_markup import Atom, Kind, partners, text_atom

# No letters, so that there is nothing in a marker to translate.
MARKER = re.compile(r"⟦ ?(/?) ?(\d{1,6}) ?⟧")
AROUND_MARKERS = re.compile("(⟦[^⟧]*⟧)")


class ReplyError(Exception):
    """A reply cannot be used. The message completes the sentence "The reply ..."."""


class StructureError(ReplyError):
    """A reply mishandles markup, which translating around the markup avoids."""


@dataclass(frozen=True)
class Syntax:
    """How a format writes translated text. This one is for plain text."""

    # Where a line end shows as a space, it cannot go between two Chinese characters.
    shows_line_ends = True
    # A pair of tags around a whole passage can be left out of it.
    sheds_outer_pairs = True

    def write(self, passage: "Passage", translated: list[Atom]) -> str:
        return "".join(atom.raw for atom in translated)

    def encode(self, written: str) -> str:
        return written


PLAIN = Syntax()


class Passage:
    """Prose that is translated as a whole: a paragraph, a cell, or some sentences of a long one.

    `source` is its text, with a marker in the place of each piece of markup. `where` is its
    place in a file, such as "Slide 3, notes", if the reader knows one.
    """

    __slots__ = ("atoms", "follows_tightly", "slots", "source", "syntax", "where")

    def __init__(self, atoms: Sequence[Atom], syntax: Syntax, follows_tightly: bool) -> None:
        self.atoms = atoms
        self.syntax = syntax
        self.follows_tightly = follows_tightly
        self.where = ""
        self.slots: dict[str, Atom] = {}
        pairs = partners(atoms)
        shown: list[str] = []
        for index, atom in enumerate(atoms):
            if atom.kind is Kind.TEXT:
                shown.append(atom.bare)
            elif atom.kind is Kind.CHARACTER:
                shown.append(atom.value)
            elif atom.kind is Kind.WRAP:
                shown.append("\n")
            else:
                closes = atom.kind is Kind.CLOSE and index in pairs
                marker = f"⟦/{shown[pairs[index]][1:]}" if closes else f"⟦{len(self.slots) + 1}⟧"
                lone = atom.kind in (Kind.OPEN, Kind.CLOSE) and index not in pairs
                self.slots[marker] = atom._replace(kind=Kind.ORDERED) if lone else atom
                shown.append(marker)
        self.source = "".join(shown)

    @property
    def prose(self) -> str:
        return MARKER.sub("", self.source)

    @property
    def original(self) -> str:
        return "".join(atom.raw for atom in self.atoms)

    @property
    def untranslated(self) -> str:
        """What goes into the document if the passage stays in its source language."""
        return self.syntax.encode(self.original)

    @property
    def is_plain(self) -> bool:
        """Whether a reply goes into the document as it is."""
        return self.syntax == PLAIN and len(self.atoms) == 1 and not self.follows_tightly

    def spellings(self) -> dict[int, str]:
        """The characters that the passage only ever writes as an entity or an escape."""
        plain = set("".join(atom.bare for atom in self.atoms if atom.kind is Kind.TEXT))
        return {
            ord(atom.value): atom.bare
            for atom in self.atoms
            if atom.kind is Kind.CHARACTER and atom.value not in plain and not atom.value.isalnum()
        }

    def write(self, reply: str) -> str:
        """The document's text for this passage, given its translation with markers."""
        stop_if_abandoned()
        if reply == self.source:
            return self.untranslated
        reply = MARKER.sub(lambda found: f"⟦{found[1]}{int(found[2])}⟧", reply)
        self._check_markers(reply)
        if self.slots or self.syntax != PLAIN:
            self._check_nothing_invented(MARKER.sub("\0", reply))
        written = self.syntax.write(self, self._atoms_of(reply))
        needs_space = self.follows_tightly and not is_set_tight(MARKER.sub("", reply)[:1])
        return self.syntax.encode(" " * needs_space + written)

    def _atoms_of(self, reply: str) -> list[Atom]:
        wraps = [atom for atom in self.atoms if atom.kind is Kind.WRAP]
        lines = fit_lines(reply, len(wraps) + 1, anywhere=self.syntax.shows_line_ends)
        atoms = []
        for number, line in enumerate(lines):
            if number:
                atoms.append(wraps[number - 1])
            for piece in filter(None, AROUND_MARKERS.split(line)):
                atoms.append(self.slots.get(piece) or text_atom(piece))
        return atoms

    def _check_markers(self, reply: str) -> None:
        markers = [found[0] for found in MARKER.finditer(reply)]
        counts = Counter(markers)
        for marker, atom in self.slots.items():
            if counts[marker] != 1:
                verb = "repeats" if counts[marker] else "loses"
                raise StructureError(f"{verb} the marker {marker}, which is {atom.bare[:40]!r}")
        if not len(self.slots) == reply.count("⟦") == reply.count("⟧"):
            raise StructureError("has a marker that the text does not")
        ordered = [marker for marker, atom in self.slots.items() if atom.kind is Kind.ORDERED]
        if ordered != [m for m in markers if self.slots[m].kind is Kind.ORDERED]:
            raise StructureError(f"changes the order of {' '.join(ordered[:10])}")
        opened = []
        for marker in markers:
            kind = self.slots[marker].kind
            if kind is Kind.OPEN:
                opened.append(marker)
            elif kind is Kind.CLOSE and (not opened or opened.pop() != marker.replace("/", "")):
                raise StructureError(f"has {marker} out of place")
        for empty in re.finditer(r"⟦(\d+)⟧\s*⟦/\1⟧", reply):
            inside = self.source.partition(f"⟦{empty[1]}⟧")[2].partition(f"⟦/{empty[1]}⟧")[0]
            if has_letters(inside):
                raise StructureError(f"has no words between ⟦{empty[1]}⟧ and ⟦/{empty[1]}⟧")

    def _check_nothing_invented(self, prose: str) -> None:
        if has_placeholder(prose) and not has_placeholder(self.prose):
            raise StructureError("has a placeholder that the text does not")


Part = str | Passage
