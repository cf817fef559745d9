"""The values that a note or a question cites by its form: in a condition, as a code or a figure."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from chains.knowledge.own_rows.in_sql import Resolve
from chains.knowledge.own_rows.values import (
    NUMERIC,
    Citation,
    Place,
    Span,
    Value,
    is_particular,
    number_in,
    values_of,
)

_QUOTED = r"""(?<![A-Za-z0-9])'(?:[^'\n]|'')*+' | "[^"\n]*+" | “[^“”\n]*+” | ‘[^‘’\n]*+’"""
_LITERAL = rf"{_QUOTED} | -?\d++(?:\.\d++)?+(?![A-Za-z_]|[-/]\d)"
_LITERALS, _TEXTS = (re.compile(each, re.VERBOSE) for each in (_LITERAL, _QUOTED))
# As in "buyer IN ('A', 'B')", "状态为3" or "customer_id 7".
_CONDITION = re.compile(
    rf"""(?: (?<!\w) (?P<table>\w{{1,64}}+) ["`]? \. ["`]? )?
    (?P<name> (?<![A-Za-z0-9_]) [A-Za-z_][A-Za-z0-9_]*+ | [^\W\x00-\x7f]{{1,20}}? ) ["`]? [ ]*+
    (?: (?i:not[ ]++)? (?i:in) [ ]*+ \( \s*+ (?P<list> (?: (?:{_LITERAL}) [\s,]*+ )++ )
      | (?P<operator> <> | != | ==? | ＝ | 为 | 是 | (?i: is(?:[ ]not)? | (?:not[ ])?i?like ) )?
        [ ]*+ (?P<one>{_LITERAL}) )""",
    re.VERBOSE,
)
# An item of a list of codes: "7=Zebra", "vip -> Key account", "E: East", "1 unpaid" or "2已付".
_ITEM = re.compile(
    r"""(?: ^ | (?<=[,;:，；：、|/(（\n]) | (?<=\.\s) ) \s*+ (?P<item>
        (?P<drafted> [^,;:，；：、|(（\n=<>!]{1,100}? ) (?<![\s-]) = (?![\s>=])
      | '?(?P<code> [\w.-]{1,40}? )'? \s*+ (?: [-=]> | [=＝] )
      | (?P<short> -?\d{1,9}+ (?!%|[.,]\d) | [A-Z]{1,2}+ (?=[:：]|[^\x00-\x7f]) )
        \s*+ (?: [-:：.、]\s*+ )? (?=[^\W\d]) )
    | (?<=\s) (?P<spaced> \d{1,9}+ ) (?= =\S | -> | [-:：]?[^\W\x00-\x7f] | [-:][A-Za-z] )""",
    re.VERBOSE,
)
# A label may hold a full stop too, as in "Co. Ltd".
_LIST_END = re.compile(r"\.\s(?=\S++\s++\S++\s++\S)|[。;；\n](?=\s*+\S)")
_SENTENCE = re.compile(
    rf"""\s*+ (?: Only[ ]rows[ ]with[ ] | One[ ]row[ ]for[ ]each[ ] )?
    (?P<rest> (?: {_QUOTED} | [^.。\n] | \.(?=\S) )++ )""",
    re.VERBOSE,
)
_FIGURE = re.compile(r"(?<![A-Za-z0-9_.])(?:\d{1,3}(?:,\d{3})++(?!\d)|\d++)(?:\.\d++)?+")
_IN_A_RULE = re.compile(
    r"(?i)(?:(?<!<)[<>≤≥]=?|[*/+]|\s-|between(?: [\d.]+ and)?|over|above|under|below|than|least"
    r"|most|超过|[大小高低少多]于)\s*$"
)


def tests_in(text: str, resolve: Resolve, subject: Sequence[Place] = ()) -> Iterator[Citation]:
    """In a note on a column, which is the `subject`, any other quoted text is a value of that."""
    taken = set()
    for test in _CONDITION.finditer(text):
        places = _named(test["name"], test["table"] or "", resolve)
        if test["one"] and not test["operator"]:
            places = [place for place in places if place.is_key]
        is_pattern = (test["operator"] or "").lower().endswith("like")
        column = test.start("table" if test["table"] else "name"), test.end("name")
        is_bare = re.fullmatch(r"[\w.]+", text[column[0] : column[1] + 1].rstrip(" <!=("), re.ASCII)
        start, end = test.span("list" if test["list"] else "one")
        for literal in _LITERALS.finditer(text, start, end) if places else ():
            taken.add(literal.start())
            if values := values_of(places, _bare(literal[0]), is_pattern=is_pattern):
                yield Citation(*literal.span(), values, "test", True, column if is_bare else None)
    for literal in _TEXTS.finditer(text):
        if literal.start() not in taken and (values := values_of(subject, _bare(literal[0]))):
            yield Citation(*literal.span(), values, "name")


def sentences_in(text: str) -> Iterator[Span]:
    """Without the words that `learn` puts before a view's own SQL."""
    return (match.span("rest") for match in _SENTENCE.finditer(text))


def _named(word: str, table: str, resolve: Resolve) -> Sequence[Place]:
    """Chinese has no space before a name."""
    endings = [word] if word.isascii() else (word[start:] for start in range(len(word)))
    return next(filter(None, (resolve(name, table) for name in endings)), ())


def _bare(literal: str) -> str:
    return literal if literal[-1].isdigit() else literal[1:-1].replace("''", "'")


def codes_in(note: str, resolve: Resolve, subject: Sequence[Place]) -> Iterator[Citation]:
    """An item reaches to the next, as a label may hold a comma, or else to its sentence's end."""
    marks = list(_ITEM.finditer(note))
    is_drafted = bool(marks and marks[0]["drafted"] and marks[0].start() == 0)
    if len(marks) < 2 and not is_drafted:
        return
    starts = [mark.start("item" if mark["item"] else "spaced") for mark in marks]
    for mark, (start, end) in zip(marks, pairwise([*starts, len(note)]), strict=True):
        if stop := _LIST_END.search(note, mark.end(), end):
            end = stop.start()
        code = (mark["drafted"] or mark["code"] or mark["short"] or mark["spaced"]).strip("'")
        places = [value.place for value in values_of(subject, "1" if code == "0" else code)]
        # "net = gross - tax" gives no code.
        places = [p for p in places if p.column.type not in NUMERIC or number_in(code) is not None]
        if places and code.lower() != "null" and not resolve(code.rpartition(".")[2], ""):
            yield Citation(start, end, tuple(Value(place, code) for place in places), "code")


def figures_in(text: str, places: Sequence[Place], *, is_rule: bool) -> Iterator[Citation]:
    """Ids, and sums over rows that the caller may not have. A rule keeps its thresholds."""
    for match in _FIGURE.finditer(text):
        figure, start = match[0].replace(",", ""), match.start()
        is_kept = is_rule and _IN_A_RULE.search(text, max(start - 40, 0), start)
        if is_particular(figure) and not is_kept:
            yield Citation(*match.span(), values_of(places, figure), "figure")
