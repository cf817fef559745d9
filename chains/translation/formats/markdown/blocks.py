"""The blocks that documentation sites add to Markdown, as rules for its parser."""

import re

from markdown_it import MarkdownIt
from markdown_it.parser_block import RuleFuncBlockType
from markdown_it.ruler import RuleOptionsType
from markdown_it.rules_block import StateBlock, reference

from chains.runtime.lanes import stop_if_abandoned

# How far a block's last line is sought.
_MAX_LINES = 300
_INDENT = 4
_INTERRUPTS: RuleOptionsType = {"alt": ["paragraph", "reference", "blockquote", "list"]}

# MkDocs's notes, details and tabs.
_ADMONITION = re.compile(
    r"""(?: (?:!!!|\?\?\?\+?)[ ]?[\w-]++(?:[ ]++[\w-]++)*+
          | (?:!!!|\?\?\?\+?|===[!+]{0,2})(?=[ ]++") )
        (?:[ ]++"(?P<title>.*)")?[ \t]*+""",
    re.VERBOSE,
)
# The first line of a footnote or of a definition, whose later paragraphs are indented.
_CONTINUED = re.compile(r"^[ \t]*+(?:\[\^[^\]\s]{1,80}+\]:|:[ \t])", re.MULTILINE)
_COMPONENT = re.compile(r"<[A-Z][\w.]*+(?:\s[^<>]*+)?(?<!/)>\s*+\Z|</[A-Z][\w.]*+>\s*+\Z")
_DIRECTIVE = re.compile(
    r"(`{3,}+)\{(?:admonition|attention|caution|danger|dropdown|error|hint|important|note|seealso"
    r"|tip|warning)\}[ \t]*+(?P<title>.*)"
)
# The opening of a formula or of a template's code, and what closes it.
_OPAQUE = [
    (re.compile(opening), re.compile(closing))
    for opening, closing in (
        (r"\$\$(?!.*\$\$)", r"\$\$"),
        (r"\\\[\s*+$", r"\\\]\s*+$"),
        (r"\\begin\{[a-z]++\*?\}(?!.*\\end)", r"\\end\{(?!\w?matrix|cases|aligned|array|split)"),
        (r"\{%-?\s*+highlight\s", r"\{%-?\s*+endhighlight"),
        (r"\{\{<\s*+highlight\s", r"\{\{<\s*+/\s*+highlight"),
    )
]


def block_parser(max_nesting: int) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": max_nesting}).enable("table").disable("inline")
    ruler = parser.block.ruler
    ruler.at("reference", _link_definition)
    rules: list[RuleFuncBlockType] = [_stop_if_abandoned, _admonition, _opaque]
    for rule in rules:
        ruler.before("table", rule.__name__, rule, _INTERRUPTS)
    ruler.before("code", "indented prose", _indented_prose)
    ruler.before("fence", "directive", _directive)
    return parser


def _text_of(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _link_definition(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A footnote with no spaces, as in Chinese, would otherwise pass for a link's address."""
    is_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
    return not is_footnote and reference(state, line, end, silent)


def _stop_if_abandoned(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Matches nothing. As a rule it runs on every line, which lets a long parse be stopped."""
    stop_if_abandoned()
    return False


def _admonition(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    if state.is_code_block(line) or not (found := _ADMONITION.fullmatch(_text_of(state, line))):
        return False
    if not silent:
        _push_title(state, line, found["title"])
        state.line = line + 1
    return True


def _push_title(state: StateBlock, line: int, title: str | None) -> None:
    state.push("title_open", "", 1)
    token = state.push("inline", "", 0)
    token.content, token.map = (title or "").strip(), [line, line + 1]
    state.push("title_close", "", -1)


def _indented_prose(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """What CommonMark takes for code, when it is the body of the block before it."""
    if not state.is_code_block(line) or not state.tokens:
        return False
    last = state.tokens[-1]
    if last.type == "html_block" and _COMPONENT.search(last.content[-1000:]):
        # MDX has no indented code.
        indent = state.sCount[line]
    elif last.type == "title_close" or (
        last.type == "paragraph_close" and _CONTINUED.search(state.tokens[-2].content)
    ):
        indent = state.blkIndent + _INDENT
    else:
        return False
    outer, state.blkIndent = state.blkIndent, indent
    _parse_body(state, line, end)
    state.blkIndent = outer
    return True


def _parse_body(state: StateBlock, line: int, end: int) -> None:
    state.push("body_open", "", 1)
    state.md.block.tokenize(state, line, end)
    state.push("body_close", "", -1)


def _directive(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """MyST writes a note as a fence."""
    if not (found := _DIRECTIVE.fullmatch(_text_of(state, line))):
        return False
    if not (last := _closing_line(state, line, end, re.compile(rf"^{found[1]}`*+\s*+$"))):
        return False
    _push_title(state, line, found["title"])
    first = line + 1
    while re.match(r":[\w-]+:(?:\s|$)", _text_of(state, first)):
        first += 1
    limit, state.lineMax = state.lineMax, last
    _parse_body(state, first, last)
    state.lineMax, state.line = limit, last + 1
    return True


def _opaque(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Its lines may look like a list or a heading, and may be blank."""
    text = _text_of(state, line)
    if not text.startswith(("$$", "\\", "{")) or state.is_code_block(line):
        return False
    for opening, closing in _OPAQUE:
        if opening.match(text) and (last := _closing_line(state, line, end, closing)):
            if not silent:
                state.push("opaque", "", 0)
                state.line = last + 1
            return True
    return False


def _closing_line(state: StateBlock, line: int, end: int, closing: re.Pattern[str]) -> int:
    for later in range(line + 1, min(end, line + _MAX_LINES)):
        if not state.isEmpty(later) and state.sCount[later] < state.blkIndent:
            break
        if closing.search(_text_of(state, later)):
            return later
    return 0
