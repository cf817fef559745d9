"""Where the markup is within a Markdown paragraph, heading or cell."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.atoms import Kind, Span, merged
from chains.translation.document.placeholders import protected_spans
from chains.translation.formats.web.html import Elements, character_span

EMPHASIS = ("em", "strong", "s")
# The name of a link whose text is also its label, as in [text] and [text][], starts with this.
LABELLED = "label:"

# Common extensions that only work where they are: footnotes, alerts, task boxes, containers,
# definitions, abbreviations, snippets, a heading's anchor and MDX's imports.
_ANCHORED = re.compile(
    r"""^(?: \[\^[^\]\s]{1,80}+\]: | \[![A-Za-z]{1,20}+\][+-]? | \[[ xX]\](?=\s) | \[TOC\]$
           | (?::::++|///++|!!!|\?\?\?\+?)[ ]?(?:\{[\w-]++\}|[\w.-]*+)(?:[ ]\||\[(?=.*\]$))?
           | :[ \t] | \*\[[^\]\n]{1,80}+\]: | -++8<-++[^\n]*+
           | (?:import\s[^\n]*?["'];?|export\s(?:const|default|function)\s[^\n]*+)$ )
      | \{[#.:][^{}\n]{1,200}+\}$""",
    re.VERBOSE | re.MULTILINE,
)
# Footnote references, wiki links, emoji codes, keys and attribute lists.
_NOT_PROSE = re.compile(
    r"""\[\^[^\]\s]{1,80}+\] | \[\[[^\[\]\n]{1,200}+\]\]
      | (?<![\w:]):[a-z][a-z0-9_+-]{1,40}+:(?![\w:])
      | (?<![\w+])\+\+[a-z0-9-]++(?:\+[a-z0-9-]++)*+\+\+ | \{:?[ ]?[\#.][A-Za-z][^{}\n]{0,200}+\}
      | \{[a-z:-]{1,30}+\}(?=`)
    """,
    re.VERBOSE,
)
# A price is no formula: a $ closes one only after a character, and not before a digit.
# Nor is an escaped bracket, unless what it holds reads like one.
_FORMULA = re.compile(
    r"""\$\$(?:[^$`\\]|\\.){1,3000}+\$\$
      | (?<![A-Za-z0-9$])\$(?!\s)(?:[^$`\\]|\\.){1,500}+(?<!\s)\$(?![\d{])
      | \\\((?:[ ]?\w[ ]?|(?=[^`]{0,100}?(?:[=^_+<>]|\\[A-Za-z]))(?:[^`\\]|\\[^()]){1,500}+)\\\)
      | \\\[(?=[^`\]]{0,100}?(?:[=^]|\\[A-Za-z]))(?:[^`\\]|\\[^\[\]]){1,500}+\\\]
    """,
    re.VERBOSE | re.DOTALL,
)


def _formula(state: StateInline, silent: bool) -> bool:
    """A rule of the parser, so that a formula's \\, * and _ are never read as Markdown."""
    if not (found := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("formula", "", 0).content = found[0]
    state.pos = found.end()
    return True


def _locating(name: str, rule: RuleFuncInlineType) -> RuleFuncInlineType:
    """The parser keeps no positions, so each rule is wrapped to note them on its tokens."""

    def locate(state: StateInline, silent: bool) -> bool:
        stop_if_abandoned()
        start, first = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if len(state.tokens) == first:
            return True
        # Text that was waiting is pushed before the rule's own tokens.
        if name in ("emphasis", "strikethrough"):
            end = state.pos
            for token in reversed(state.tokens[first:]):
                if end > start:
                    token.meta["span"] = (end - len(token.content), end)
                    end -= len(token.content)
        elif name == "link":
            text_end = state.md.helpers.parseLinkLabel(state, start, True)
            opener = state.tokens[first + (state.tokens[first].type == "text")]
            opener.meta["span"] = (start, start + 1)
            state.tokens[-1].meta["span"] = (text_end, state.pos)
            if state.src[text_end : state.pos] in ("]", "][]"):
                label = LABELLED + " ".join(state.src[start + 1 : text_end].split())
                opener.meta["name"] = state.tokens[-1].meta["name"] = label
        else:
            state.tokens[-1].meta["span"] = (start, state.pos)
        return True

    return locate


def _locating_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("strikethrough")
    ruler = parser.inline.ruler
    ruler.before("escape", "formula", _formula)
    for name, rule in zip(ruler.get_active_rules(), ruler.getRules(""), strict=True):
        if name != "text":
            ruler.at(name, _locating(name, rule))
    return parser


_PARSER = _locating_parser()


def inline_tokens(content: str, definitions: dict[str, Any]) -> list[Token]:
    return _PARSER.inline.parse(content.replace("\0", "\ufffd"), _PARSER, definitions, [])


def inline_spans(content: str, definitions: dict[str, Any], elements: Elements) -> list[Span]:
    inside_kept_block = elements.keeping
    markup = merged(_markup(content, inline_tokens(content, definitions), elements))
    if inside_kept_block:
        return [Span(0, len(content), Kind.FIXED)]
    elements.stop_keeping()
    # An address or a placeholder may hold what the parser takes for an escape or for emphasis.
    opaque = [s for s in markup if s.kind is not Kind.CHARACTER and content[s.start] != "_"]
    starts = {span.start for span in opaque}
    extensions = [
        Span(*found.span(), kind)
        for pattern, kind in ((_ANCHORED, Kind.FIXED), (_NOT_PROSE, Kind.KEPT))
        for found in pattern.finditer(content)
        if found.start() not in starts
    ]
    found = merged(markup, protected_spans(content, opaque))
    return merged(found, _outside(extensions, markup))


def _outside(spans: list[Span], markup: list[Span]) -> Iterator[Span]:
    """Those of `spans` that do not start inside a piece of markup, such as code."""
    pieces = iter(markup)
    piece = next(pieces, None)
    for span in merged(spans):
        while piece and piece.end <= span.start:
            piece = next(pieces, None)
        if not piece or span.start < piece.start:
            yield span


def _markup(content: str, tokens: list[Token], elements: Elements) -> Iterator[Span]:
    kept_from = None
    for token in tokens:
        stop_if_abandoned()
        if "span" not in token.meta or token.type in ("text", "softbreak"):
            continue
        start, end = token.meta["span"]
        if token.type == "html_inline":
            tag = next(elements.spans(token.content), Span(0, 0, Kind.KEPT))
            if kept_from is None and elements.keeping:
                kept_from = start
            elif kept_from is not None and not elements.keeping:
                yield Span(kept_from, end, Kind.KEPT)
                kept_from = None
            kind = Kind.ORDERED if tag.kind is Kind.FIXED or elements.keeping else tag.kind
            yield Span(start, end, kind, f"<{tag.value}>")
        elif token.type == "text_special":
            if token.content != token.markup:
                yield character_span(start, end, token.content)
        elif token.type == "hardbreak":
            while content[start - 1 : start + 1] in (" \n", "  "):
                start -= 1
            yield Span(start, end, Kind.ORDERED if token.level else Kind.FIXED)
        elif token.nesting and token.markup != "autolink":
            # Of the two characters of ** or __, the parser makes the inner one the token.
            widen = token.tag == "strong"
            name = token.meta.get("name", token.tag)
            if token.nesting > 0:
                yield Span(start - widen, end, Kind.OPEN, name)
            else:
                yield Span(start, end + widen, Kind.CLOSE, name)
        else:
            yield Span(start, end, Kind.KEPT)
