"""A paragraph's content in the same form for Word, slides and cells: styled text, and the rest."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from chains.translation.document.atoms import Kind

_LAST_WORD = re.compile(r"(?<!\S)\S{1,40}\Z")
_IN_TEXT = re.compile(r"((?:[\r\n]|_x000[ABD]_)++|\t++|_x[0-9A-Fa-f]{4}_)")


class Style(NamedTuple):
    """A run's properties. Runs with equal `looks` differ in nothing that a reader would see."""

    xml: str = ""
    looks: frozenset[str] = frozenset()
    # An underline, for one, shows on a space.
    shows_on_space: bool = False


class Item(NamedTuple):
    """A piece of a paragraph. `text` is a TEXT's words, and for other kinds a name, such as "link".

    KEPT stands for something that is read as part of the sentence, and ORDERED for something
    that is not, such as a bookmark. WRAP is a line break.
    """

    kind: Kind
    xml: str
    text: str
    style: Style = Style()


class Runs(Protocol):
    """How one format writes translated text."""

    def run(self, style: Style, text: str) -> str: ...

    def paragraph(self, head: str, runs: str, tail: str) -> str: ...


def text_items(text: str, style: Style, runs: Runs) -> Iterator[Item]:
    """For slides and cells, which hold tabs and line breaks as characters, or as `_x000D_`."""
    for index, piece in enumerate(_IN_TEXT.split(text)):
        if not index % 2:
            yield Item(Kind.TEXT, "", piece, style)
        elif piece in ("\n", "\r\n", "_x000D_\n", "_x000B_"):
            yield Item(Kind.WRAP, runs.run(style, piece), "line break")
        else:
            yield Item(Kind.FIXED, runs.run(style, piece), "")


def coalesced(items: Iterable[Item]) -> list[Item]:
    """Joins neighbouring text that looks the same, and moves bookmarks out of words."""
    row: list[Item] = []
    texts: list[str] = []
    unseen: list[Item] = []
    style = Style()

    def flush() -> None:
        if texts:
            row.append(Item(Kind.TEXT, "", "".join(texts), style))
            texts.clear()
        row.extend(unseen)
        unseen.clear()

    for item in items:
        if item.kind is Kind.TEXT:
            if not item.text:
                continue
            same = item.style.looks == style.looks or _is_neutral(item, style)
            if texts and same and unseen and _is_one_word(texts[-1], item.text):
                text = "".join(texts)
                word = _LAST_WORD.search(text, max(0, len(text) - 40))
                cut = word.start() if word else len(text)
                texts[:] = filter(None, [text[:cut]])
                flush()
                texts.append(text[cut:])
            elif not texts or not same or unseen:
                flush()
                style = item.style
            texts.append(item.text)
        elif item.kind is Kind.ORDERED:
            unseen.append(item)
        else:
            flush()
            row.append(item)
    flush()
    return row


def _is_neutral(item: Item, neighbour: Style) -> bool:
    """A space between two bold words need not be bold itself."""
    return item.text.isspace() and not (item.style.shows_on_space or neighbour.shows_on_space)


def _is_one_word(before: str, after: str) -> bool:
    return before[-1].isalpha() and after[0].islower()
