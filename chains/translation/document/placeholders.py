"""Finds what must not be translated in any format's prose: placeholders, ICU syntax and addresses.

Each pattern is bounded, or cannot start again inside a run that it failed on, so a search
takes linear time. None matches a NUL, which stands for markup that a parser has already found.
"""

import re
from collections.abc import Iterable, Iterator

from chains.runtime.lanes import stop_if_abandoned
from chains.text.characters import UNSPACED
from chains.translation.document.atoms import Kind, Span

_PRINTF = r"[-+#0']{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh?|ll?|z)?[sdiufFeEgGxXocrqv@]"
_NAME = r"[\w.\[\]$@-]{1,80}+"
_NAMED = rf"""
    \{{\{{\{{?[^{{}}\0]{{1,300}}+\}}\}}\}}?                # {{{{a.b}}}}
  | \{{%[^{{}}\0]{{1,300}}?%\}}
  | <%[^<>\0]{{1,300}}?%>
  | [$\#%]\{{[^{{}}\0\n]{{1,200}}+\}}                      # ${{x}}
  | \{{{_NAME}(?:[!:,][^{{}}\0\n]{{0,80}}+)?\}}            # {{name}}, {{0:>5}}, {{n, number}}
  | \{{[ ]{_NAME}[ ]\}}
  | \$t\([^()\0\n]{{1,200}}+\)
  | %\(\w{{1,80}}+\){_PRINTF}
  | %\d{{1,2}}\${_PRINTF}
  | %<\w{{1,80}}+>{_PRINTF}                                # Ruby
  | %(?:\d\$)?\#@\w{{1,80}}+@                              # Apple's plurals
  | (?<!\d)%(?!(?:ll?|hh?|z)[diux]%|[sd]\w%)               # Symfony's %count%, but not %dx%d
    [A-Za-z]{{2}}[A-Za-z0-9_.]{{0,60}}+%(?![sd]\b)
"""
# Swapping two of these would swap their values.
_POSITIONAL = rf"\{{(?:[!:][^{{}}\0\n]{{1,40}}+)?\}} | (?<!\d)%{_PRINTF}"
_ADDRESS_CHARACTER = r"""[^\s<>"`()\0\u2018-\u201f\u2026\u27e6\u27e7\u3000-\u303f\uff00-\uff65]"""
_HAN = f"[{UNSPACED}]"
# Chinese follows an address with no space, and belongs to it only as a whole step of its path.
_ADDRESS = rf"""
    (?:(?<![A-Za-z])(?:[A-Za-z]{{2,12}}://|mailto:|www\.(?=\w)))
    (?: (?<=[/=\#_-]){_HAN}++ | (?!{_HAN}){_ADDRESS_CHARACTER} | \({_ADDRESS_CHARACTER}*+\) )+
    (?<![.,:;!?'*_~\]])
  | (?<![A-Za-z0-9._+-])[A-Za-z0-9._+-]{{1,64}}+@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)+
"""
_OTHER = r"""
    %% | %[A-Z][A-Z_0-9]{1,60}+% | (?<![\d%])%\d(?![\dA-Fa-f]) | \$[A-Za-z_]\w{0,60}+\$
  | \$[A-Z][A-Z_0-9]{2,60}+ | [\u27e6\u27e7] | \x1b\[[\d;]{0,30}+m | [\x01-\x08\x0e-\x1f\x7f]++
"""
# Prose can look like these, so a reply that adds one is not refused.
_BARE_NAME = r"""
    (?<![A-Za-z0-9_:\u00c0-\u04ff)\]]):[a-z][A-Za-z0-9_]{1,60}+(?::(?![\w:]))?   # Laravel, SQL
  | (?<![\w:)\]\0]):[A-Z][A-Za-z0-9_]{1,60}+
  | (?<![\w@])@(?:\.[a-z]{1,20}+)?:                                             # Vue's links
    (?:\([\w.-]{1,200}+\)|[A-Za-z][A-Za-z0-9_.-]{0,200}(?<![.-]))
  | (?<![A-Za-z0-9_@])@[A-Za-z][A-Za-z0-9_]{1,60}+                              # Drupal, a mention
  | (?<![A-Za-z0-9_$\\])\$[a-z_][A-Za-z0-9_]{1,60}+                             # Dart, PHP, Kotlin
  | \\\([A-Za-z_][\w.]{0,80}+\)                                                 # Swift
  | %L\d{1,2}+ | %L?n(?![A-Za-z])                                               # Qt
"""
_PLACEHOLDER = re.compile(f"{_NAMED} | {_POSITIONAL}", re.VERBOSE)
_PROTECTED = re.compile(
    rf"(?P<address>{_ADDRESS}) | {_NAMED} | (?P<ordered>{_POSITIONAL}) | {_OTHER} | {_BARE_NAME}",
    re.VERBOSE,
)
# A template's statements, such as {% if %}, and a terminal's colours only work in their order.
_IN_ORDER = ("{%", "<%", "{{#", "{{/", "{{else", "\x1b")
_WRAP = re.compile(r"(?<![ \t])[ \t]*+(?:\r\n?|\n)\s*+")
# The first word of whatever is protected has one of these, so other words need no search.
_SIGN = re.compile(
    r"[{%$@:.\\\u27e6\u27e7\x01-\x1f\x7f] (?<!:(?=[ ])) (?<!\d%(?=[.,]?[ ])) (?<!(?<!www)\.)",
    re.VERBOSE,
)

# Names of ICU spans: the syntax between branches, and an argument that must stay in its branch.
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


def protected_spans(content: str, markup: Iterable[Span] = ()) -> list[Span]:
    """Placeholders, addresses and line ends, looking only outside `markup`, which is sorted."""
    if not _SIGN.search(content):
        return []
    prose = _blanked(content, markup)
    spans = list(icu_spans(prose))
    for found in _protected_in(_blanked(prose, spans)):
        stop_if_abandoned()
        ordered = found["ordered"] or found[0].startswith(_IN_ORDER)
        name = "address" if found["address"] else ""
        spans.append(Span(*found.span(), Kind.ORDERED if ordered else Kind.KEPT, name))
    for found in _WRAP.finditer(prose) if "\n" in prose or "\r" in prose else ():
        stop_if_abandoned()
        spans.append(Span(*found.span(), Kind.WRAP))
    return spans


def _protected_in(prose: str) -> Iterator[re.Match[str]]:
    position = 0
    while sign := _SIGN.search(prose, position):
        word = max(position, prose.rfind(" ", position, sign.start()))
        if not (found := _PROTECTED.search(prose, word)):
            return
        position = found.end()
        yield found


def has_placeholder(text: str) -> bool:
    return ("{" in text or "%" in text or "$" in text) and _PLACEHOLDER.search(text) is not None


def _blanked(content: str, spans: Iterable[Span]) -> str:
    pieces = []
    position = 0
    for span in spans:
        pieces += [content[position : span.start], "\0" * (span.end - span.start)]
        position = span.end
    return "".join(pieces) + content[position:]


def icu_spans(text: str) -> Iterator[Span]:
    """The syntax of ICU plural and select messages, in order.

    message = { text | quoted | "#" | argument | choice }
    choice  = "{" name "," ("plural" | "selectordinal" | "select") "," [offset] branch {branch} "}"
    branch  = selector "{" message "}"
    """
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
