"""A file that has been read for translation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chains.translation.document.passage import Part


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
