"""Splits a script into its statements, each with the comment that stands above it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from chains.database.engines.dialect import Dialect

# A text parses wherever a driver's parameter may stand, as in `INTERVAL $1` and `LIMIT ?`.
PARAMETER = "<parameter>"

_OWN_LEXEMES = r"""
    (?P<remark> ^[^\S\n]*+ (?:--|－－|\#(?![{>]))[^\n]* | /\*.*?\*/ )
    | (?P<end> [;；] | \\[Gg]\b | ^(?i:go)[ ]*$ )
    | (?P<parameter> \?(?![|&]|\s*') | (?<![\w$])\$\d+ | (?<![:\w]):[A-Za-z_]\w* | \.\.\.
        | (?<![\w)])%(?:\(\w+\))?s\b | [\#$]\{[^{}\n]{1,80}\} | \{\{[^{}\n]{1,80}\}\} )
    | (?P<bracket> [()] )
    | (?P<verb> (?i: \bselect\b | ^(?:insert|update|delete)\b(?!\s*\()
        | ^with\s+(?:recursive\s+)?\S+\s+as\b ) )
"""
_GOES_ON = re.compile(r"\b(?:union|all|distinct|except|intersect|minus|for|key)\s*\Z", re.I)
_COMMENT_MARKS = re.compile(r"^[\s#*/=~_－-]+|[\s#*/=~_－-]+$")
_LABEL = re.compile(r"^(?:(?:q|question|问题?)\s*\d*\s*[:：]|\d{1,3}[.)、](?!\d))\s*", re.I)
_HEADING = re.compile(
    r"(?:author|date|created|updated|owner|name|version|todo|fixme|作者|日期|时间)\s*[:：]"
    r"|[\w.]+=|@\w",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"(?:SELECT|FROM|WHERE|JOIN|UPDATE|INSERT|DELETE)\s|(?i:select\b.*[*_(,].*\bfrom\b).*|.*;$"
)


class Statement(NamedTuple):
    """`sql` has no comments, and PARAMETER in quotes for each parameter."""

    sql: str
    comment: str


@cache
def _lexemes(of_dialect: str) -> re.Pattern[str]:
    return re.compile(f"{_OWN_LEXEMES} | {of_dialect}", re.VERBOSE | re.DOTALL | re.MULTILINE)


def split_statements(script: str, dialect: Dialect) -> Iterator[Statement]:
    """A query that begins a line also ends the one before it, as people leave semicolons out."""
    code: list[str] = []
    comments: list[str] = []
    above, depth, has_select, follows_code = "", 0, False, False
    for kind, text, begins_line in _pieces(script, dialect):
        if kind in ("remark", "comment", "hint"):
            comments += [] if follows_code else [text]
            code += [" "] if code else []
            continue
        if text.isspace():
            follows_code &= "\n" not in text
            comments += ["\n\n"] * (text.count("\n") > 1)
            code += [text] if code else []
            continue
        is_next = kind == "verb" and begins_line and has_select and not depth
        if kind == "end" or (is_next and not _GOES_ON.search("".join(code[-20:]))):
            if code:
                yield Statement(_tidy(code), above)
            code, depth, has_select = [], 0, False
        if kind != "end":
            above = above if code else _question(comments)
            code.append(f"'{PARAMETER}'" if kind == "parameter" else text)
            depth += (text == "(") - (text == ")")
            has_select |= not depth and text.lower() == "select"
        comments, follows_code = [], not text.rstrip(" \t").endswith("\n")
    if code:
        yield Statement(_tidy(code), above)


def _pieces(script: str, dialect: Dialect) -> Iterator[tuple[str, str, bool]]:
    position = 0
    for match in _lexemes(dialect.lexemes.pattern).finditer(script):
        start = match.start()
        if start > position:
            yield "", script[position:start], False
        yield str(match.lastgroup), match[0], script[start - 1 : start] == "\n"
        position = match.end()
    if position < len(script):
        yield "", script[position:], False


def _tidy(code: list[str]) -> str:
    """What is in quotes stays as it is."""
    spaced = (
        piece if piece.endswith(tuple("'\"`$]")) else re.sub(r"[^\S\n]", " ", piece)
        for piece in code
    )
    return "".join(spaced).strip()


def _question(comments: list[str]) -> str:
    """The last paragraph, less rules and headings. A query that is commented out is none."""
    paragraph = "\n".join(comments).strip().rpartition("\n\n\n\n")[2]
    lines = [_COMMENT_MARKS.sub("", line[:1_000]) for line in paragraph.split("\n")]
    if any(map(_CODE.match, lines)) or paragraph.startswith(("/*!", "/*+", "/*M!")):
        return ""
    return _LABEL.sub("", " ".join(line for line in lines if line and not _HEADING.match(line)))
