"""Markdown's blocks. The parser finds each one's prose, which is traced back to the file."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

from markdown_it.token import Token

from chains.errors import TooLargeError
from chains.translation.document.atoms import Kind, atoms_of
from chains.translation.document.passage import Part, Passage, Syntax
from chains.translation.document.reader import ReadOptions
from chains.translation.document.splitting import parts_of
from chains.translation.formats import refusals
from chains.translation.formats.markdown.anchors import Anchors, LinkedHeading
from chains.translation.formats.markdown.blocks import block_parser
from chains.translation.formats.markdown.front_matter import front_matter_of, read_front_matter
from chains.translation.formats.markdown.inline import inline_spans
from chains.translation.formats.markdown.writer import Markdown
from chains.translation.formats.web.html import Elements, Html, html_spans

MAX_NESTING = 100
# The parser keeps an object or more for each of these. Dense manuals have one in 12 characters.
MAX_MARKUP_CHARACTERS = 400_000
_MARKUP_CHARACTERS = "\n|*_~[<>"

_LINE_END = re.compile(r"\r\n?|\n")


_BLOCKS = block_parser(MAX_NESTING)


def read_markdown(text: str, options: ReadOptions) -> Iterator[Part]:
    header = front_matter_of(text)
    yield from read_front_matter(header, options.budget)
    body = text[len(header) :]
    definitions: dict[str, Any] = {}
    tokens = _parse(body, definitions)
    file = _File(body)
    elements = Elements()
    anchors = Anchors(body)
    position = 0
    for opener, token in pairwise([Token("", "", 0), *tokens]):
        if token.type not in ("inline", "html_block") or not token.content.strip():
            continue
        in_cell = opener.type in ("th_open", "td_open")
        prose = file.cell(token) if in_cell else file.block(token)
        syntax: Syntax
        if token.type == "html_block":
            spans, syntax = html_spans(prose.content, elements), Html()
            # The block is HTML only for as long as it opens with this tag.
            spans[:1] = [span._replace(kind=Kind.FIXED) for span in spans[:1]]
        else:
            spans = inline_spans(prose.content, definitions, elements)
            # After a heading's # or a cell's |, nothing can start another block.
            follows_mark = opener.markup.startswith("#") or (in_cell and file.follows_pipe(prose))
            follows_mark = follows_mark or opener.type == "title_open"
            syntax = Markdown(definitions, in_cell=in_cell, starts_line=not follows_mark)
        yield body[position : prose.start]
        names = anchors.of(prose.content, definitions) if opener.type == "heading_open" else ()
        for part in parts_of(atoms_of(prose.content, spans, prose.raw), syntax, options.budget):
            if names and isinstance(part, Passage):
                part.syntax = LinkedHeading(definitions, False, opener.markup[0] != "#", names)
                names = ()
            yield part
        position = prose.end
    yield body[position:]


def _parse(body: str, definitions: dict[str, Any]) -> list[Token]:
    if sum(map(body.count, _MARKUP_CHARACTERS)) > MAX_MARKUP_CHARACTERS:
        raise TooLargeError.of(
            "formats.markdown_too_long",
            "The Markdown has more than {limit:,} lines and marks. Send it in parts.",
            limit=MAX_MARKUP_CHARACTERS,
        )
    tokens = _BLOCKS.parse(body, definitions)
    # Past its limit the parser drops the rest, which would come back untranslated.
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        raise refusals.too_deep(MAX_NESTING // 2 - 1)
    return tokens


class _Prose:
    """A block's text without the marks of its containers, and where each line is in the file."""

    def __init__(self, body: str, lines: list[tuple[int, int]]) -> None:
        self._body = body
        self._lines = lines
        self._offsets = list(accumulate((end - start + 1 for start, end in lines), initial=0))
        self.content = "\n".join(body[start:end] for start, end in lines)
        self.start, self.end = lines[0][0], lines[-1][1]

    def raw(self, start: int, end: int) -> str:
        return self._body[self._in_file(start) : self._in_file(end)]

    def _in_file(self, offset: int) -> int:
        line = bisect_right(self._offsets, offset) - 1
        return self._lines[line][0] + offset - self._offsets[line]


class _File:
    def __init__(self, body: str) -> None:
        self._body = body
        self._as_parsed = body.replace("\0", "\ufffd")
        line_ends = list(_LINE_END.finditer(body))
        self._starts = [0, *(found.end() for found in line_ends)]
        self._ends = [*(found.start() for found in line_ends), len(body)]
        self._cursor = 0

    def block(self, token: Token) -> _Prose:
        """Containers only add to the start of a line, so each line is sought from its end."""
        lines = []
        for number, line in enumerate(token.content.rstrip("\n").split("\n"), _first_line(token)):
            line = line.lstrip(" \t")
            start = self._as_parsed.rindex(line, self._starts[number], self._ends[number])
            lines.append((start, start + len(line)))
        return _Prose(self._body, lines)

    def cell(self, token: Token) -> _Prose:
        text = token.content.replace("|", "\\|")
        start = self._as_parsed.index(text, max(self._cursor, self._starts[_first_line(token)]))
        self._cursor = start + len(text)
        return _Prose(self._body, [(start, self._cursor)])

    def follows_pipe(self, prose: _Prose) -> bool:
        line_start = self._starts[bisect_right(self._starts, prose.start) - 1]
        return self._body.rfind("|", line_start, prose.start) >= 0


def _first_line(token: Token) -> int:
    return token.map[0] if token.map else 0
