"""The words by which a sentence says that something rose, is larger, or is the largest."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from chains.text.numerals import whole_number

# trend: rose or fell. loss: is below zero. compare: is more or less than. extreme: is the most or
# the least. merit: is the best or the worst. either: is an extreme, at an end that depends on the
# measure. time: is the latest or the earliest. next: comes after those named so far.
Kind = Literal["trend", "loss", "compare", "extreme", "merit", "either", "time", "next"]


class Cue(NamedTuple):
    start: int
    end: int
    kind: Kind
    sign: int
    # Of an extreme: its place from that end, and how many places it covers, as "the top 3" does.
    rank: int = 1
    places: int = 0


def wording(english: str, chinese: str = "(?!)") -> re.Pattern[str]:
    """For `levelled` text. Line breaks in either pattern are only for reading."""
    english, chinese = (re.sub(r"\n\s*", "", each) for each in (english, chinese))
    return re.compile(rf"\b(?:{english})(?![a-z])|{chinese}", re.ASCII)


_AFTER_A_VERB = r"(?:(?<=\bis )|(?<=\bwas )|(?<=\bare )|(?<=\bwere )|(?<=\bwent )|(?<=\btrended ))"
_NOT_A_PHRASAL = r"(?<!made )(?<!make )(?<!makes )(?<!making )(?<!add )(?<!adds )(?<!added )(?<!adding )(?<!signed )(?<!broken )(?<!breaks )"  # fmt: skip
_OF_A_CHANGE = (
    r"(?= +(?:by|from|about|around|roughly|nearly|almost|just|only|over|\w+ly|[-+$¥€£\d]))"
)
_LEXICON: list[tuple[Kind, int, re.Pattern[str]]] = [
    (
        "next",
        0,
        wording(
            "followed by|(?:comes?|came|is|was|are|were) next|follow(?:s|ed)(?! by)",
            "其次|紧随其后|随后是|次之|接着是",
        ),
    ),
    ("time", 1, wording("latest|newest|most recent(?:ly)?", "最[近新晚]")),
    ("time", -1, wording("earliest", "最早")),
    (
        "extreme",
        -1,
        wording(
            "lowest|smallest|fewest|(?<!at )least|minimum|cheapest|shortest|lightest|coldest|trough|a low(?= of)",
            "最[低少小短轻慢](?![的]?限)|最便宜|谷底|低点",
        ),
    ),
    (
        "extreme",
        1,
        wording(
            """highest|largest|biggest|greatest|(?<!at )(?<!for the )most(?! (?:of|likely))|maximum|peak(?:s|ed|ing)?
            |busiest|longest|heaviest|hottest|priciest|steepest|sharpest|a high(?= of)""",
            "最[高多大长重贵]|最(?:畅销|热门|受欢迎|常见|繁?忙)|峰值|高[峰点]|[顶巅]峰",
        ),
    ),
    (
        "merit",
        -1,
        wording(
            r"worst|weakest|bottom|(?:rank\w*|came|comes|is|was|finished) last(?! (?:year|month|week|quarter))|last place",
            "最[差弱]|垫底|末[位尾]|排[名在]最后|倒数",
        ),
    ),
    (
        "merit",
        1,
        wording(
            r"""best|strongest|top(?:s|ped)?(?! of)|(?<!which )(?<!this )(?:leads|led)(?! to)|leading|leader|(?<=the )lead(?! time)
            |dominat\w+""",
            "最[好佳强优]|领跑|领先(?=[ ;,.。!]|$)|居首|榜首|首位|夺冠|冠军|前(?= ?[\\d两三四五六七八九十]+ ?(?:[名位大]|个(?![月季])))",
        ),
    ),
    (
        "either",
        0,
        wording("oldest|youngest|fastest|slowest|quickest|quietest", "最快|最年[长轻]|最老"),
    ),
    (
        "trend",
        -1,
        wording(
            rf"""fell|fall(?:s|en|ing)?(?! (?:in|into|under|within|between|short|on|behind|below)\b)|declin\w+|decreas\w+
            |drop(?:s|ped|ping)?|shr[aiu]nk\w*|dip(?:s|ped|ping)?|slid|slip(?:s|ped|ping)|plung\w+|slump\w*|eased|contracted
            |reduc(?:ed|tion)|downward|downturn|halved|negative growth|{_AFTER_A_VERB}down(?! to)|{_NOT_A_PHRASAL}down{_OF_A_CHANGE}""",
            "负增长|下[降滑跌行]|减[少半]|降[低幅至到了]|回落|萎缩|走低|缩[减水]|跌|[比略微]降",
        ),
    ),
    (
        "trend",
        1,
        wording(
            rf"""grew|grow(?:s|n|ing|th)?|rose|ris(?:e|es|en|ing)|increas\w+|climb\w*|gain(?:s|ed|ing)?|jump\w*|surg(?:e|es|ed|ing)
            |soar\w*|rebound\w*|recover(?:ed|ing)|upward|uptick|(?:doubl|tripl|quadrupl)ed|{_AFTER_A_VERB}up(?! to)
            |{_NOT_A_PHRASAL}up{_OF_A_CHANGE}""",
            "增[长加幅速至到]|上[升涨扬]|提[升高]|[回攀飙]升|走高|升[至到]|涨|反弹|[激比略微]增|翻了?一?[倍番]",
        ),
    ),
    (
        "loss",
        -1,
        wording(
            "loss(?:es)?|lost|deficit|negative|short(?:fall)?|missed",
            "亏损?|赤字|缺口|[为是]负|负[值数]|净流出",
        ),
    ),
    (
        "compare",
        -1,
        wording(
            r"less|fewer|lower|smaller|cheaper|below|behind|trail\w*|lag(?:s|ged|ging)?|underperform\w*|under(?= (?:budget|target))",
            "[低少小]于|落后于?|不[及如]|[低少](?=[了出]| ?(?:约|近)? ?[\\d¥$]|[ ;,.。]|$)|便宜",
        ),
    ),
    (
        "compare",
        1,
        wording(
            r"""more|higher|greater|larger|bigger|above|ahead|exceed\w*|beat(?:s|ing)?|out(?:sold|sell|perform|pac|earn|number)\w*
            |surpass\w*|over(?= (?:budget|target))""",
            "[高多大]于|超[过出]|领先于?|(?<![\\d很许众])[高多](?=[了出]| ?(?:约|近)? ?[\\d¥$]|[ ;,.。]|$)",
        ),
    ),
]
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_ORDINAL = rf"{'|'.join(_ORDINALS)}|\d{{1,3}}(?:st|nd|rd|th)"
_HAN_ORDINAL = r"\d{1,3}|[一二三四五六七八九十]{1,3}"
_RANK = re.compile(
    rf"""\b(?:rank\w*|came|comes|coming|placed?s?|finished|is|was|in)\ (?:in\ )?(?:a\ \w+\ )?(?P<one>{_ORDINAL})\b
        (?![- ](?:[a-z]+est|most|best|worst|least|half|quarter|month|week|day|year)\b)
    | \b(?P<two>{_ORDINAL})\ place\b | (?:\bno\.\ ?|\brank(?:s|ed)?\ \#?)(?P<three>\d{{1,2}})\b
    | 第\ ?(?P<four>{_HAN_ORDINAL})\ ?(?![\d一二三四五六七八九十]|\ ?[季周天年月批次期个行条步])[名位]?""",
    re.VERBOSE | re.ASCII,
)
_RANK_BEFORE = re.compile(rf"\b({_ORDINAL}|next)[- ]\Z|第 ?({_HAN_ORDINAL})\Z", re.ASCII)
_COUNT = r"\d{1,3}|two|three|four|five|six|seven|eight|nine|ten|[两三四五六七八九十]{1,3}"
_PLACES_AFTER = re.compile(rf"[- ]?的? ?({_COUNT})(?![\d,.%]\d|[\da-z%]| ?月)")
_PLACES_BEFORE = re.compile(rf"\b(?:the) ({_COUNT}) \Z", re.ASCII)

TOTAL = wording(
    r"total\w*|overall|combined|together|altogether|in all|sum(?:s|med)?|across|all|cumulative|whole|entire|full|amount(?:s|ed)? to|adds? up",
    "总|合计|共|累计|[全整][年部体国月]|所有|之和|加起来",
)
AVERAGE = wording(
    r"averag\w+|mean|avg|typical\w*|per (?:day|week|month|quarter|year)",
    "平均|[日周月年人]均|均[值价]",
)
MEDIAN = wording("median", "中位")
GAP = wording(
    r"gap|differen\w+|chang\w+|spread|apart|margin|lead|by|swing|variance", "差|变[化动]|[同环]比"
)
EVERY = wording("all|every|each|both|everyone", "(?<![平日月年人])均|都|所有|全部|各|每")
REST = wording(r"other|others|rest|remain\w+|another", "其[余他它]|剩[余下]|另外?|还有")
RANGE = wording(
    r"rang\w+|between|var(?:y|ies|ied|ying)|span\w*|up to|as (?:high|low)",
    "之间|介于|区间|范围|不等|波动",
)
NEGATION = wording(
    "not|no|none|never|neither|without|except|n't|zero", "[没未无]|不(?![同等含过仅])|除"
)
_MEANS_ONLY_THIS = re.compile(r"(?:as follows|follows:|no more|learn more|more detail|see below|table below|shown (?:above|below))")  # fmt: skip


def cues_in(text: str, whole: str) -> list[Cue]:
    """`text` is `whole` with its dates and hedges blanked out."""
    text = _MEANS_ONLY_THIS.sub(lambda found: " " * len(found[0]), text)
    cues: list[Cue] = []
    for kind, sign, words in _LEXICON:
        for found in list(words.finditer(text)):
            cue = Cue(*found.span(), kind, sign)
            cue = _with_places(cue, whole) if kind in ("extreme", "merit") else cue
            cues.append(cue)
            text = text[: found.start()] + "\0" * len(found[0]) + text[found.end() :]
    ranks = (rank for rank in _ranks(text) if not any(c.start < rank.end <= c.end for c in cues))
    return sorted([*cues, *ranks])


def _ranks(text: str) -> Iterator[Cue]:
    for found in _RANK.finditer(text):
        yield Cue(*found.span(), "merit", 1, _ordinal(found[str(found.lastgroup)]))


def _with_places(cue: Cue, text: str) -> Cue:
    if before := _RANK_BEFORE.search(text, max(cue.start - 10, 0), cue.start):
        if before[1] == "next":
            return Cue(before.start(), cue.end, "next", 0)
        return cue._replace(start=before.start(), rank=_ordinal(before[1] or before[2]))
    if after := re.compile(f"第 ?({_HAN_ORDINAL})").match(text, cue.end):
        return cue._replace(end=after.end(), rank=_ordinal(after[1]))
    takes_a_count = text[cue.start : cue.end] in ("top", "bottom", "前") or text.startswith("的", cue.end)  # fmt: skip
    count = _PLACES_AFTER.match(text, cue.end) if takes_a_count else None
    count = count or _PLACES_BEFORE.search(text, max(cue.start - 12, 0), cue.start)
    return cue._replace(places=whole_number(count[1])) if count else cue


def _ordinal(word: str) -> int:
    if word in _ORDINALS:
        return _ORDINALS.index(word) + 1
    return whole_number(re.sub(r"(?<=\d)[a-z]+", "", word))
