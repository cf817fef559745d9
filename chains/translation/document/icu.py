"""A parser of ICU plural and select messages, which finds all that is not their words.

message  = { text | quoted | "#" | argument | choice }
choice   = "{" name "," ("plural" | "selectordinal" | "select") "," [offset] branch {branch} "}"
branch   = selector "{" message "}"
"""

import re
from collections.abc import Iterator

from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.text_and_markup import Kind, Span

# The names of the spans: what parts one branch from the next, and what must stay in its own.
FRAME, IN_BRANCH = "icu:frame", "icu:in branch"

_SELECTOR = r"\s*+(?:=-?[\d.]{1,20}+|[\w-]{1,80}+)\s*+\{"
_CHOICE = re.compile(
    r"\{\s*+[\w.]{1,80}+\s*+,\s*+(?P<type>plural|selectordinal|select)\s*+,"
    rf"(?:\s*+offset\s*+:\s*+\d++)?{_SELECTOR}"
)
_ARGUMENT = re.compile(r"\{\{[\w. ]{1,80}+\}\}|\{\s*+[\w.$-]{1,80}+\s*+(?:,[^{}\0]{0,200}+)?\}")
_NEXT_BRANCH = re.compile(rf"\}}{_SELECTOR}")
_END = re.compile(r"\}(?:\s*+\})?")
_QUOTED = re.compile(r"'[{}#](?:[^'\0]|''){0,200}+'")
_SPECIAL = re.compile(r"[{}#']")


def icu_spans(text: str) -> Iterator[Span]:
    """In order. Outside a choice there is only text, where other patterns find placeholders."""
    position = 0
    while choice := _CHOICE.search(text, position):
        for span in _choice(text, choice):
            yield span
            position = span.end


def _choice(text: str, start: re.Match[str]) -> Iterator[Span]:
    # For each choice that is open, whether # is a number in it.
    counts = [start["type"] != "select"]
    yield Span(*start.span(), Kind.ORDERED, FRAME)
    position = start.end()
    while counts and (special := _SPECIAL.search(text, position)):
        stop_if_abandoned()
        at, position = special.span()
        if text.startswith("''", at):
            position += 1
            continue
        if found := _CHOICE.match(text, at):
            counts.append(counts[-1] or found["type"] != "select")
            span = Span(*found.span(), Kind.ORDERED, FRAME)
        elif found := _NEXT_BRANCH.match(text, at):
            span = Span(*found.span(), Kind.ORDERED, FRAME)
        elif found := _END.match(text, at):
            counts.pop()
            span = Span(*found.span(), Kind.ORDERED, FRAME)
        elif found := _ARGUMENT.match(text, at) or _QUOTED.match(text, at):
            span = Span(*found.span(), Kind.KEPT, IN_BRANCH)
        elif special[0] == "#" and counts[-1]:
            span = Span(at, position, Kind.KEPT, IN_BRANCH)
        else:
            continue
        yield span
        position = span.end
