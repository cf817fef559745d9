"""A passage: what the model is shown of it, and how a reply becomes part of the document."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import has_letters, shorten, takes_no_spaces
from chains.translation.document.atoms import Atom, Kind, partners, text_atom
from chains.translation.document.placeholders import FRAME, IN_BRANCH, has_placeholder

# No letters, so that there is nothing in a marker to translate.
MARKER = re.compile(r"⟦ ?(/?) ?(\d{1,6}) ?⟧")
AROUND_MARKERS = re.compile("(⟦[^⟧]*⟧)")
EMPTY = Notice("checks.empty", "is empty")
# In an ICU message, the apostrophe of l'{name} would turn the placeholder into text.
_ELISION = re.compile(r"(?<=\w)'(?=(⟦\d+⟧))")

# A document has many places and few are shown, so a place's name may be made when it is asked for.
Where = str | Callable[[], str]

_CLOSING = "，。、；：！？）】》」』"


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
    can_omit_outer_tags = True
    # Whether `write` runs a parser, which is too slow for the event loop.
    is_slow = False

    def write(self, passage: "Passage", translated: list[Atom]) -> str:
        """Raises StructureError if the translation would change the document's structure."""
        escape = self.escaper(passage)
        return "".join([escape(a.raw) if a.kind is Kind.TEXT else a.raw for a in translated])

    def escaper(self, passage: "Passage") -> Callable[[str], str]:
        """Escapes the translated text, and is never given markup."""
        return str

    def encode(self, written: str) -> str:
        """Quotes text and markup alike, as a JSON string does."""
        return written


PLAIN = Syntax()


def named(where: Where) -> str:
    return where if isinstance(where, str) else where()


class Passage:
    """Prose that is translated as a whole: a paragraph, a cell, or some sentences of a long one.

    `source` is its text, with a marker in the place of each piece of markup. `where` is its
    place in a file, such as "Slide 3, notes", if the reader knows one. `hint` is what the model
    must know to translate it, such as a message's context or the number that a plural is for.
    """

    __slots__ = ("atoms", "follows_without_space", "hint", "slots", "source", "syntax", "where")

    def __init__(self, atoms: Sequence[Atom], syntax: Syntax, follows_without_space: bool) -> None:
        self.atoms = atoms
        self.syntax = syntax
        self.follows_without_space = follows_without_space
        self.where: Where = ""
        self.hint = ""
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
        return self.syntax == PLAIN and len(self.atoms) == 1 and not self.follows_without_space

    def readable_markers(self) -> dict[str, str]:
        """What each marker stands for. People are not shown a format's private codes."""
        markup = ((marker, atom.bare) for marker, atom in self.slots.items())
        return {marker: shorten(text, 200) if text.isprintable() else "" for marker, text in markup}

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
        if self.slots or "⟦" in reply or "⟧" in reply:
            reply = MARKER.sub(lambda found: f"⟦{found[1]}{int(found[2])}⟧", reply)
            self._check_markers(reply)
            reply = _ELISION.sub(self._apostrophe, reply)
        if self.slots or self.syntax != PLAIN:
            self._check_nothing_invented(MARKER.sub("\0", reply))
        written = self.syntax.write(self, self._atoms_of(reply))
        needs_space = self.follows_without_space and not takes_no_spaces(MARKER.sub("", reply)[:1])
        return self.syntax.encode(" " * needs_space + written)

    def _apostrophe(self, found: re.Match[str]) -> str:
        is_quoted = f"'{found[1]}" in self.source
        return "’" if self.slots[found[1]].bare[:1] in ("{", "}", "#") and not is_quoted else "'"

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
        self._check_counts(markers)
        if not len(self.slots) == reply.count("⟦") == reply.count("⟧"):
            raise StructureError(
                Notice("checks.marker_added", "has a marker that the text does not")
            )
        ordered = [marker for marker, atom in self.slots.items() if atom.kind is Kind.ORDERED]
        if ordered != [m for m in markers if self.slots[m].kind is Kind.ORDERED]:
            shown = " ".join(ordered[:10])
            raise StructureError(
                Notice("checks.marker_order", "changes the order of {markers}", markers=shown)
            )
        if marker := self._badly_nested(markers) or self._in_another_branch(markers):
            raise StructureError(
                Notice("checks.marker_misplaced", "has {marker} out of place", marker=marker)
            )
        for empty in re.finditer(r"⟦(\d+)⟧\s*⟦/\1⟧", reply):
            opening, closing = f"⟦{empty[1]}⟧", f"⟦/{empty[1]}⟧"
            if has_letters(self.source.partition(opening)[2].partition(closing)[0]):
                raise StructureError(
                    Notice(
                        "checks.pair_empty",
                        "has no words between {opening} and {closing}",
                        opening=opening,
                        closing=closing,
                    )
                )

    def _check_counts(self, markers: list[str]) -> None:
        counts = Counter(markers)
        for marker, atom in self.slots.items():
            if counts[marker] > 1:
                raise StructureError(
                    Notice(
                        "checks.marker_repeated",
                        "repeats the marker {marker}, which is {markup!r}",
                        marker=marker,
                        markup=atom.bare[:40],
                    )
                )
            if not counts[marker]:
                raise StructureError(
                    Notice(
                        "checks.marker_lost",
                        "loses the marker {marker}, which is {markup!r}",
                        marker=marker,
                        markup=atom.bare[:40],
                    )
                )

    def _badly_nested(self, markers: list[str]) -> str:
        opened = []
        for marker in markers:
            kind = self.slots[marker].kind
            if kind is Kind.OPEN:
                opened.append(marker)
            elif kind is Kind.CLOSE and (not opened or opened.pop() != marker.replace("/", "")):
                return marker
        return ""

    def _in_another_branch(self, markers: list[str]) -> str:
        """A marker that left its branch of an ICU message, outside which a # means nothing."""

        def branches(order: Iterable[str]) -> Iterator[tuple[str, str]]:
            frame = ""
            for marker in order:
                if self.slots[marker].value == FRAME:
                    frame = marker
                elif self.slots[marker].value == IN_BRANCH:
                    yield marker, frame

        right = dict(branches(self.slots))
        return next((marker for marker, frame in branches(markers) if frame != right[marker]), "")

    def _check_nothing_invented(self, prose: str) -> None:
        is_icu = any(atom.value == FRAME for atom in self.slots.values())
        new_brace = is_icu and any(prose.count(brace) > self.source.count(brace) for brace in "{}")
        if new_brace or (has_placeholder(prose) and not has_placeholder(self.prose)):
            raise StructureError(
                Notice("checks.placeholder_added", "has a placeholder that the text does not")
            )


Part = str | Passage


def fit_lines(text: str, count: int, *, anywhere: bool) -> list[str]:
    """The lines of `text` if there are `count`; else `text` wrapped into as many, if it can be.

    `anywhere` allows a break between any two Chinese characters, not only after punctuation.
    """
    lines = [line for line in (line.strip(" \t") for line in text.split("\n")) if line]
    if len(lines) == count:
        return lines
    whole = lines[0] if lines else ""
    for line in lines[1:]:
        whole += line if takes_no_spaces(whole[-1]) and takes_no_spaces(line[0]) else f" {line}"
    breaks = [at for at in range(1, len(whole) * (count > 1)) if _can_break(whole, at, anywhere)]
    cuts = [0]
    while breaks and (left := count - len(cuts)):
        ideal = cuts[-1] + (len(whole) - cuts[-1]) / (left + 1)
        # Leave a break for each line that is still to come.
        cuts.append(min(breaks[: max(1, len(breaks) - left + 1)], key=lambda at: abs(at - ideal)))
        breaks = breaks[breaks.index(cuts[-1]) + 1 :]
    ends = [*cuts[1:], len(whole)]
    return [whole[start:end].strip(" \t") for start, end in zip(cuts, ends, strict=True)]


def _can_break(text: str, at: int, anywhere: bool) -> bool:
    before, after = text[at - 1], text[at]
    if after.isspace() or after in _CLOSING or text.startswith("⟦/", at):
        return False
    tight = anywhere and after.isalpha() and takes_no_spaces(before) and takes_no_spaces(after)
    return before == " " or before in _CLOSING or tight
