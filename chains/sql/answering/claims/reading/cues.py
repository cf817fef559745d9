"""The words by which a sentence says that something rose, is larger, or is the largest."""

import re
from typing import Literal, NamedTuple

from chains.text.numerals import whole_number

# trend: rose or fell. sign: is above or below zero. compare: is more or less than. extreme: is the
# most or the least. merit: is the best or the worst. age: is the oldest or the youngest. time: is
# the latest or the earliest. next: comes after those named so far.
Kind = Literal["trend", "sign", "compare", "extreme", "merit", "age", "time", "next"]
DIRECTIONS = ("trend", "sign", "compare")
RANKS = ("extreme", "merit", "age", "time", "next")


class Cue(NamedTuple):
    start: int
    end: int
    kind: Kind
    # 0 where the direction depends on the measure, as that of "improved" or "fastest" does.
    sign: int
    # Of a rank: its place from that end, and how many places it covers, as "the top 3" does.
    place: int = 1
    places: int = 0


def wording(english: str, chinese: str = "(?!)") -> re.Pattern[str]:
    """For `levelled` text. Line breaks in either pattern are only for reading."""
    english, chinese = (re.sub(r"\n\s*", "", each) for each in (english, chinese))
    return re.compile(rf"\b(?:{english})(?![a-z])|{chinese}", re.ASCII)


def _particle(word: str) -> str:
    """Up or down as a direction, and not as in "made up" or "up to"."""
    verbs = "|".join(rf"(?<=\b{each} )" for each in ("is", "was", "are", "were", "went", "edged"))
    phrases = ("made", "make", "makes", "making", "add", "adds", "added", "adding", "signed")
    before = "".join(
        f"(?<!{each} )" for each in (*phrases, "broken", "breaks", "this", "it", "them")
    )
    amount = r"by|from|about|around|roughly|nearly|almost|just|only|over|\w+ly|[-+$¥€£\d]"
    return rf"(?:{verbs}){word}(?! to)|{before}{word}(?= +(?:{amount}))"


# A lone 高 or 少 compares only where the clause ends, or an amount follows.
_ALONE = (
    r"(?=[了出]|[支花用卖处销售产收赚发送][^\0-\x7f]{0,2} *\d| *(?:约|近)? *[\d¥$]| *(?:[;,.。]|$))"
)
_FEW = r"(?:[\d两三四五六七八九十]+)"
_LEXICON: list[tuple[Kind, int, str, str]] = [
    (
        "next",
        0,
        "followed by|(?:comes?|came|is|was|are|were) next|follow(?:s|ed)(?! by)",
        "其次|紧随其后|次之|接着是",
    ),
    ("time", 1, "latest|newest|most recent(?:ly)?", "最[近新晚]"),
    ("time", -1, "earliest", "最早"),
    ("age", 1, "oldest|eldest", "最年长|最老"),
    ("age", -1, "youngest", "最年轻"),
    (
        "extreme",
        -1,
        """lowest|smallest|fewest|(?<!at )least|minimum|cheapest|shortest|lightest|coldest|quietest
        |trough|a low(?= of)|the low(?= was| is| of)|low point""",
        "最[低少小短轻矮](?!的?限)|最便宜|谷底|低[点谷]|新低",
    ),
    (
        "extreme",
        1,
        """highest|largest|biggest|greatest|maximum
        |(?<!at )(?<!for the )most(?! of)(?:(?<=the most)|(?! likely))
        |peak(?:s|ed|ing)?|busiest|longest|tallest|heaviest|hottest|priciest|steepest|sharpest
        |a high(?= of)|the high(?= was| is| of)|high point|record(?= high| was| of)""",
        "最[高多大长重贵]|最(?:频繁|活跃|畅销|热门|受欢迎|常见|繁?忙)|峰值|(?<![小个])高[峰点]|[顶巅]峰|新高",
    ),
    (
        "merit",
        -1,
        r"""worst|weakest|bottom|last place
        |(?:rank\w*|came|comes|is|was|finished) last(?! year| month| week| quarter| [a-z]+ed)""",
        "最[差弱]|垫底|末[位尾]|排[名在]最后|倒数",
    ),
    (
        "merit",
        1,
        r"""best|strongest|top(?:s|ped)?(?! of)
        |(?<!which )(?<!this )(?:leads(?= \w+ |,|\.)|led)(?! to)
        |leading|leader|(?<=the )lead(?! time)|dominat\w+""",
        rf"""最[好佳强优]|领跑|领先(?= *(?:[;,.。!]|$))|居首|[榜之]首|首位|夺冠
        |前(?= ?{_FEW} ?(?:[名位大类家款]|个(?![月季])))""",
    ),
    ("extreme", 0, "fastest|slowest|quickest", "最[快慢久远深广]"),
    (
        "trend",
        -1,
        rf"""fell
        |fall(?:s|en|ing)?(?! (?:in|into|under|within|between|short|on|behind|below)\b| \0| 20)
        |declin\w+|decreas\w+|drop(?:s|ped|ping)?|shr[aiu]nk\w*|dip(?:s|ped|ping)?|slid
        |slip(?:s|ped|ping)|plung\w+|slump\w*|eased|contracted|reduc(?:ed|tion)|downward|downturn
        |halved|cuts?(?! ?-?off)|negative growth|{_particle("down")}""",
        "负增长|下[降滑跌行]|减[少半]|降[低幅至到了]|回落|萎缩|走低|缩[减水短]|跌|[比略微]降|递减",
    ),
    (
        "trend",
        1,
        rf"""grew|grow(?:s|n|ing|th)?|rose|ris(?:e|es|en|ing)|increas\w+|climb\w*|jump\w*|soar\w*
        |gain(?:s|ed|ing)?|surg(?:e|es|ed|ing)|rebound\w*|recover(?:ed|ing)|upward|uptick
        |(?:doubl|tripl|quadrupl)ed|{_particle("up")}""",
        """增[长加幅速至到]|上[升涨扬]|提[升高]|[回攀飙爬]升|走高|升[至到]|涨|反弹|[激比略微递]增
        |翻了?一?[倍番]|延长""",
    ),
    (
        "trend",
        0,
        r"improv\w+|worsen\w*|narrow(?:ed|ing)|widen\w+|lift|chang(?:ed|ing)",
        "改善|恶化|收窄|扩大|超额(?:完成)?",
    ),
    (
        "sign",
        -1,
        "loss(?:es)?|lost|deficit|negative|shortfall|missed",
        "(?<![扭止])亏损?|赤字|缺口|[为是]负|负[值数]|净流出",
    ),
    ("sign", 1, "positive|profitable|surplus|added(?! up)", "盈利|[为是]正|正收益|净流入"),
    (
        "compare",
        -1,
        r"""less|fewer|lower|smaller|shorter|lighter|cheaper|worse|below|behind|trail\w*
        |short(?: of)?(?![- ]term| time| period)
        |(?<=\d )under(?=[,.;]|$)
        |lag(?:s|ged|ging)?|underperform\w*|under(?= budget| target| plan)|saved""",
        f"结余|节[约省]|[低少小差]于|落后于?|不[及如]|[低少短]{_ALONE}|便宜",
    ),
    (
        "compare",
        1,
        r"""more|higher|greater|larger|bigger|longer|taller|heavier|better|above|ahead|exceed\w*
        |beat(?:s|ing)?|out(?:sold|sell|perform|pac|earn|number)\w*|surpass\w*
        |(?<=\d )over(?=[,.;]|$)|over(?= budget| target| plan)|overspen\w+""",
        rf"[高多大好优]于|反?超[过出支]?|领先于?|(?<![\d很许众倍])[高多]{_ALONE}",
    ),
    ("compare", 0, "faster|slower|older|younger|earlier|later", f"[快慢早晚]于|[快慢]{_ALONE}"),
]
_CUES = [(kind, sign, wording(english, chinese)) for kind, sign, english, chinese in _LEXICON]
_NO_CUE = re.compile(r"as follows|follows:|no more|more detail|(?:see|table|shown) (?:above|below)")
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_ORDINAL = rf"{'|'.join(_ORDINALS)}|\d{{1,3}}(?:st|nd|rd|th)"
_HAN_ORDINAL = r"\d{1,3}|[一二三四五六七八九十]{1,3}"
_PLACE = re.compile(
    rf"""\b(?:rank\w*|came|comes|coming|placed?s?|finished|is|was|in)\ (?:in\ )?(?:a\ \w+\ )?
        (?P<said>{_ORDINAL})\b(?=[,.;]|$|\ (?:place|with|at|on|in|by|for|overall|and|among)\b|\ +\()
    | \b(?P<placed>{_ORDINAL})[- ]placed?\b
    | (?:\bno\.\ ?|\#(?=[1-3]\ is)|\brank(?:s|ed)?\ \#?)(?P<numbered>\d{{1,2}})\b
    | 第\ ?(?P<han>{_HAN_ORDINAL})\ ?(?:[名位]|(?=[的是为;,。]|\ *$))""",
    re.VERBOSE | re.ASCII,
)
_PLACE_BEFORE = re.compile(rf"\b({_ORDINAL}|next)[- ]\Z|第 ?({_HAN_ORDINAL})\Z", re.ASCII)
_PLACE_AFTER = re.compile(f"第 ?({_HAN_ORDINAL})")
_COUNT = rf"\d{{1,3}}|two|three|four|five|six|seven|eight|nine|ten|{_FEW}"
_PLACES_AFTER = re.compile(rf"[- ]?的? *({_COUNT})(?![,.]?\d|[a-z%]| ?[月元万亿])")
_PLACES_BEFORE = re.compile(rf"\bthe +({_COUNT}) +\Z", re.ASCII)

TOTAL = wording(
    r"""total\w*|overall|combined|together|altogether|in all|sum(?:s|med)?|across|all|cumulative
    |whole|entire|full|between them|amount(?:s|ed)? to|adds? up""",
    "总|合计|共|累计|[全整][年部体国月]|所有|之和|加起来",
)
AVERAGE = wording(
    r"averag\w+|mean|avg|typical\w*"
    r"|(?:per|an?) (?:hour|day|week|month|quarter|year)(?! later| earlier| ago)",
    "平均|[日周月年人]均|均[值价]",
)
EVERY = wording("all|every|each|both|everyone|apiece", "(?<![平日月年人])均|都|所有|全部|每")
REST = wording(r"other|others|rest|remain\w+", "其[余他它]|剩[余下]|另外?|还有")
RANGE = wording(
    r"rang\w+|between(?! them)|var(?:y|ies|ied|ying)|span\w*|runs? from|as (?:high|low)",
    "之间|介于|区间|范围|不等|波动",
)
NEGATION = wording(
    "not|no|none|never|neither|without|except|[a-z]+n't|zero",
    "[没未无]|不(?![同等含过仅良足及如])|除",
)


def cues_in(text: str, whole: str) -> list[Cue]:
    """`text` is `whole` with its dates and hedges blanked out."""
    text = _NO_CUE.sub(lambda found: " " * len(found[0]), text)
    cues: list[Cue] = []
    for kind, sign, words in _CUES:
        for found in list(words.finditer(text)):
            cue = Cue(*found.span(), kind, sign)
            cues.append(cue := _with_place(cue, whole) if kind in RANKS else cue)
            text = text[: cue.start] + "\0" * (cue.end - cue.start) + text[cue.end :]
    for found in _PLACE.finditer(text):
        cues.append(Cue(*found.span(), "merit", 1, _ordinal(found[str(found.lastgroup)])))
    return sorted(cues)


def _with_place(cue: Cue, text: str) -> Cue:
    if before := _PLACE_BEFORE.search(text, max(cue.start - 10, 0), cue.start):
        if before[1] == "next":
            return Cue(before.start(), cue.end, "next", 0)
        return cue._replace(start=before.start(), place=_ordinal(before[1] or before[2]))
    if after := _PLACE_AFTER.match(text, cue.end):
        return cue._replace(end=after.end(), place=_ordinal(after[1]))
    word = text[cue.start : cue.end + 1]
    if word.startswith(("top", "bottom", "前")) or word.endswith("的") or cue.kind == "time":
        count = _PLACES_AFTER.match(text, cue.end)
        # 最高的4830台 is a figure.
        if count and word != "tops" and (whole_number(count[1]) <= 20 or not word.endswith("的")):
            return cue._replace(end=count.end(), places=whole_number(count[1]))
    if count := _PLACES_BEFORE.search(text, max(cue.start - 16, 0), cue.start):
        return cue._replace(start=count.start(1), places=whole_number(count[1]))
    return cue


def _ordinal(word: str) -> int:
    if word in _ORDINALS:
        return _ORDINALS.index(word) + 1
    return whole_number(re.sub(r"(?<=\d)[a-z]+", "", word))
