"""Subflows: text inside a sentence's markup that is translated apart, such as an image's `alt`.

A reader yields the subflow first, and leaves a reference in the markup where it belongs.
"""

import re
from collections.abc import Iterable, Iterator

from chains.translation.document.passage import Part

# Unicode keeps these for a program's own use. A reader escapes any that its document has.
_START, _TEXT, _END, _REFERENCE = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
CODES = _START + _TEXT + _END + _REFERENCE
REFERENCE = re.compile(rf"{_REFERENCE}(\d++){_END}")
_SUBFLOW = re.compile(rf"{_START}(\d++){_TEXT}([^{_END}]*+){_END}")


def reference(number: int) -> str:
    return f"{_REFERENCE}{number}{_END}"


def subflow(number: int, parts: Iterable[Part]) -> Iterator[Part]:
    yield f"{_START}{number}{_TEXT}"
    yield from parts
    yield _END


class Subflows:
    """Puts each subflow in its place, as the document's pieces come in order."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._unfinished = ""

    def placed(self, text: str) -> str:
        text, start, rest = _SUBFLOW.sub(self._take, self._unfinished + text).partition(_START)
        self._unfinished = start + rest
        return REFERENCE.sub(lambda found: self._texts.pop(found[1]), text)

    def _take(self, found: re.Match[str]) -> str:
        self._texts[found[1]] = found[2]
        return ""
