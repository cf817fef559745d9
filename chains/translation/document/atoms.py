"""What every format is read into: a flat list of atoms, each either text or markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from chains.runtime.lanes import stop_if_abandoned


class Kind(Enum):
    TEXT = auto()
    # An entity or an escape. The model sees the character that it stands for.
    CHARACTER = auto()
    # A line end inside a paragraph, with the indentation around it.
    WRAP = auto()
    # The model sees a marker for each of these four. It may move KEPT ones anywhere, must keep
    # ORDERED ones in their order, and must keep each OPEN and CLOSE nested around their words.
    KEPT = auto()
    ORDERED = auto()
    OPEN = auto()
    CLOSE = auto()
    # Structure between passages, which the model never sees.
    FIXED = auto()


class Span(NamedTuple):
    """A stretch that is not plain text. `value` is a CHARACTER's meaning or a pair's name."""

    start: int
    end: int
    kind: Kind
    value: str = ""


class Atom(NamedTuple):
    """`raw` is as in the file. `bare` lacks what a container adds, such as a quote's `> `."""

    kind: Kind
    raw: str
    bare: str
    value: str = ""


def text_atom(text: str) -> Atom:
    return Atom(Kind.TEXT, text, text)


def atoms_of(
    content: str, spans: Iterable[Span], raw: Callable[[int, int], str] | None = None
) -> Iterator[Atom]:
    """Cover `content` with the spans, which are sorted, and with text between them."""

    def atom(start: int, end: int, kind: Kind, value: str = "") -> Atom:
        bare = content[start:end]
        return Atom(kind, raw(start, end) if raw else bare, bare, value)

    position = 0
    for span in spans:
        stop_if_abandoned()
        if position < span.start:
            yield atom(position, span.start, Kind.TEXT)
        yield atom(*span)
        position = span.end
    if position < len(content):
        yield atom(position, len(content), Kind.TEXT)


def merged(*groups: Iterable[Span]) -> list[Span]:
    """Sorted, with each span swallowing those that start inside it."""
    spans: list[Span] = []
    for span in sorted((s for group in groups for s in group), key=lambda s: (s.start, -s.end)):
        stop_if_abandoned()
        if not spans or span.start >= spans[-1].end:
            spans.append(span)
        elif span.end > spans[-1].end:
            last = spans[-1]
            kind = Kind.FIXED if Kind.FIXED in (last.kind, span.kind) else Kind.KEPT
            spans[-1] = Span(last.start, span.end, kind)
    return spans


def partners(atoms: Sequence[Atom]) -> dict[int, int]:
    """For each OPEN and CLOSE that has a partner among `atoms`, its index and the partner's."""
    pairs = {}
    opened: list[int] = []
    for index, atom in enumerate(atoms):
        if atom.kind is Kind.OPEN:
            opened.append(index)
        elif atom.kind is Kind.CLOSE and opened and atoms[opened[-1]].value == atom.value:
            pairs[index] = opened.pop()
            pairs[pairs[index]] = index
    return pairs
