"""Keeps a page's links to its own headings alive, as a heading's address comes from its words."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from chains.text.characters import fold
from chains.translation.document.atoms import Atom, Kind
from chains.translation.document.passage import Passage
from chains.translation.formats.markdown.inline import inline_tokens
from chains.translation.formats.markdown.writer import Markdown

_LINK = re.compile(r"""(?:\]\(\s*+<?|\]:\s*+<?|\bhref=["']?)(?:\./)?#([^\s"'<>()]{1,300}+)""")
_DECLARED = re.compile(r"""(?:\b(?:id|name)=["']?|\{:?[ ]?#)([^\s"'<>{}]{1,300}+)""")


def _key(text: str) -> str:
    """Sites differ in what they make of punctuation and accents, so neither counts."""
    return "".join(filter(str.isalnum, fold(text)))


class Anchors:
    def __init__(self, body: str) -> None:
        self._linked: dict[str, list[str]] = {}
        self._seen: Counter[str] = Counter()
        declared = set(_DECLARED.findall(body))
        for name in dict.fromkeys(map(unquote, _LINK.findall(body))):
            if name not in declared:
                self._linked.setdefault(_key(name), []).append(name)

    def of(self, heading: str, definitions: dict[str, Any]) -> tuple[str, ...]:
        """The names by which links reach the next heading. A second "Usage" is usage-1."""
        if not self._linked:
            return ()
        shown = ("text", "text_special", "code_inline")
        tokens = inline_tokens(heading, definitions)
        key = _key("".join(token.content for token in tokens if token.type in shown))
        self._seen[key] += 1
        return tuple(self._linked.pop(f"{key}{self._seen[key] - 1 or ''}", ())) if key else ()


@dataclass(frozen=True)
class LinkedHeading(Markdown):
    """Its old address goes before its new words, so that links from elsewhere work too."""

    anchors: tuple[str, ...] = ()

    def write(self, passage: Passage, translated: list[Atom]) -> str:
        written = super().write(passage, translated)
        if _words(translated) == _words(passage.atoms):
            return written
        ids = (html.escape(name) for name in self.anchors)
        return "".join(f'<a id="{name}"></a>' for name in ids) + written


def _words(atoms: Sequence[Atom]) -> str:
    return "".join(atom.bare if atom.kind is Kind.TEXT else atom.value for atom in atoms).lower()
