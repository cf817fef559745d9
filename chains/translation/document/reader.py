"""What a format's reader is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from chains.text.languages import Language
from chains.translation.document.passage import Part, Passage

_MAX_HINT = 300


@dataclass(frozen=True)
class ReadOptions:
    """`budget` is the greatest weight of a passage, and `language` is the target.

    `attributes` asks for HTML's attributes too. A text format's reader adds to `warnings` when it
    leaves text alone that a person might expect to be translated.
    """

    budget: int
    language: Language
    attributes: bool = False
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class OpenFile:
    """`write` makes the new file, whose name ends in `suffix`, as often as it is called.

    It takes one piece for each of `parts`: fixed text as it is, and for a passage what its `write`
    gave, or its `untranslated`. Pieces may hold a format's private codes, so people are shown a
    passage's `source` or `prose`. `warnings` tell of text that is left out of `parts`.
    """

    parts: Sequence[Part]
    suffix: str
    write: Callable[[Sequence[str]], bytes]
    warnings: Sequence[str] = ()


def has_passage(parts: Iterable[Part]) -> bool:
    return any(isinstance(part, Passage) for part in parts)


def placed(parts: Iterable[Part], where: str, hint: str = "") -> Iterator[Part]:
    """Gives each passage its place in the file, and a note for the model."""
    for part in parts:
        if isinstance(part, Passage):
            part.where, part.hint = where, " ".join(hint[:_MAX_HINT].split())
        yield part
