"""Joins mentions into lists and ranges, and numbers into runs.

In the text that these patterns read, a mention is a run of \\1 and a number one of \\2.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from chains.sql.answering.claims.reading.labels import Mention
from chains.text.numerals import Number

HAN = r"[^\x00-\x7f、。]"
_AND = r"(?:,? *(?:and|or|&|as well as)|[、和与及或/]|以及)"
_NO_UNIT = "and|but|while|to|from|in|for|than|vs|versus|against|compared"
# What may stand between a number and the next thing that matters: "orders", 件.
UNIT = rf"(?: +(?!(?:{_NO_UNIT})\b)[a-z]+){{0,3}} *{HAN}{{0,3}}? *"
_LIST_GAP = re.compile(
    rf"[ \"'》]*(?:[a-z]+ |{HAN}{{1,2}}?)?(?:{_AND}|(?P<comma>,)) *(?:the |in )?[ \"'《]*"
)
_RANGE_GAP = re.compile(r" *(?:to|through|thru|until|[-—~到至]) *")
_RUN_GAP = re.compile(
    rf"{UNIT}(?!, or)(?:{_AND}|,|to|vs\.?|versus|against|compared (?:with|to)"
    rf"|[-~到至]|{HAN}{{1,3}}[到至]) *"
)
_BEFORE_AN_ASIDE = re.compile(rf"{UNIT}\([^()\x01]{{0,12}}")
_AFTER_AN_ASIDE = re.compile(r"[^()\x01\x02]{0,20}\)")
_THAN = r"""\b(?:than|ahead\ of|behind|vs\.?|versus|compared\ (?:with|to)|against|over|above|below
    |under|beat\w*|out[a-z]+|exceed\w*|surpass\w*|trail\w*|lag\w*|relative\ to|short\ of|missed
    |times|twice|double|as\ [a-z ]+\ as)(?:\ +(?:in|that|the|those|of|its|their))*
    |\b(?:leads|led)"""
_BASE = re.compile(
    rf"""(?:{_THAN} | \x02\ +(?:of\ +)?(?:that\ of\ +|what\ +)?(?=\x01+'s)
    | (?<![占配同环])[比较] | [高低多少大小好优快慢早晚]于
    | 超[过出]?了? | 领先于? | 落后于? | 不[及如足]
    | [是为有](?=[\x01 ]+[^;,]{{0,6}}的[ 约]*\x02) | [与和](?=[\x01 ]+相比))\ *""",
    re.VERBOSE | re.ASCII,
)
_ORIGIN = re.compile(
    r"(?:\b(?:from|since|after)(?: +(?:a|an|the|its)(?: \w+){0,2})?|[从由自]) *\Z", re.ASCII
)
_SCOPE_BEFORE = re.compile(
    r"(?:\b(?:in|for|among|within|during|on|at|across)(?: the)?|在) *\Z", re.ASCII
)
_SCOPE_AFTER = re.compile(rf"'s| *{HAN}{{0,3}}?[中里内的]")
_EXCEPT = re.compile(r"(?:except(?: for| in)?|apart from|other than|除了?) *\Z")
_LOOK_BACK = 30


@dataclass(eq=False)
class Group:
    """Mentions of one dimension that are listed together, or the two ends of a range."""

    members: list[Mention]
    is_range: bool = False
    # What something is compared with. An origin is the time that a change began at.
    is_base: bool = False
    is_origin: bool = False
    is_exception: bool = False
    # As in "in March" or "East's": it says where, and not who.
    is_scope: bool = False

    @property
    def start(self) -> int:
        return self.members[0].start

    @property
    def end(self) -> int:
        return self.members[-1].end

    @property
    def dimension(self) -> Hashable:
        return self.members[0].dimension

    @property
    def is_list(self) -> bool:
        return len(self.members) > 1 and not self.is_range


def bases_in(text: str) -> set[int]:
    """The places at which the base of a comparison would begin."""
    return {found.end() for found in _BASE.finditer(text)}


def follows_from(text: str, position: int) -> bool:
    """As the 100 of "from 100 to 150" does, and that of 从1月的100 or 由去年的100."""
    before = text[max(position - _LOOK_BACK, 0) : position]
    before = re.sub(rf"(?:\x01+ *(?:'s|的)?|(?<=[从由]){HAN}{{1,4}}的) *\Z", "", before)
    return _ORIGIN.search(before) is not None


def groups_in(text: str, mentions: Sequence[Mention], times: set[int]) -> list[Group]:
    """`times` are the columns whose labels have an order."""
    groups: list[Group] = []
    for mention, later in zip(mentions, [*mentions[1:], None], strict=False):
        if not (groups and _join(groups[-1], mention, later, text, mention.column in times)):
            groups.append(Group([mention]))
    bases = bases_in(text)
    for group in groups:
        before = text[max(group.start - _LOOK_BACK, 0) : group.start]
        is_since = _ORIGIN.search(before) or re.match("份?(?:以来|[之以]?后|起)", text[group.end :])
        group.is_origin = bool(is_since) and group.members[0].column in times and not group.is_range
        group.is_base = group.is_origin or group.start in bases
        group.is_exception = _EXCEPT.search(before) is not None
        group.is_scope = bool(_SCOPE_BEFORE.search(before) or _SCOPE_AFTER.match(text, group.end))
    return groups


def asides_in(text: str, numbers: Sequence[Number]) -> dict[Number, Number]:
    """Each number in brackets that says more of the one before it, as in "50 (5%)"."""
    return {
        number: last
        for last, number in pairwise(numbers)
        if _BEFORE_AN_ASIDE.fullmatch(text, last.outer[1], number.outer[0])
        and _AFTER_AN_ASIDE.match(text, number.outer[1])
    }


def runs_in(text: str, numbers: Sequence[Number]) -> Iterator[list[Number]]:
    """Numbers of one kind that are listed together, as in "100, 120 and 90" or "100 to 150"."""
    run = list(numbers[:1])
    for last, number in pairwise(numbers):
        nouns = {_noun_after(each, text) for each in (last, number)} - {""}
        is_alike = last.kind == number.kind and len(nouns) < 2
        is_alike = is_alike and (last.currency == number.currency or not nouns)
        if is_alike and _RUN_GAP.fullmatch(
            re.sub(r" *\([^()\x01]*\)", "", text[last.outer[1] : number.outer[0]])
        ):
            run.append(number)
        else:
            yield run
            run = [number]
    if run:
        yield run


def _noun_after(number: Number, text: str) -> str:
    noun = re.match(rf" +(?!(?:{_NO_UNIT}|respectively)\b)([a-z]+)", text[number.outer[1] :])
    return noun[1] if noun else ""


def _join(group: Group, mention: Mention, later: Mention | None, text: str, is_time: bool) -> bool:
    if group.dimension != mention.dimension:
        return False
    gap, last = text[group.end : mention.start], group.members[-1]
    if last.rows == mention.rows and not gap.strip(" ("):
        # One label in two ways, as in "Beijing (北京市)".
        group.members[-1] = last._replace(end=mention.end + text.startswith(")", mention.end))
        return True
    is_between = gap.strip() == "and" and text[: group.start].rstrip().endswith("between")
    if _RANGE_GAP.fullmatch(gap) or (is_between and is_time):
        group.is_range = True
    elif not (found := _LIST_GAP.fullmatch(gap)) or (
        gap.startswith(", and") and len(group.members) == 1
    ):
        return False
    elif found["comma"]:
        # A comma alone joins two only if the list goes on, or the sentence ends.
        goes_on = later and _LIST_GAP.fullmatch(text, mention.end, later.start)
        if not goes_on and text[mention.end :].strip(" .。"):
            return False
    group.members.append(mention)
    return True
