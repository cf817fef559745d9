"""Whether a question asks for only some of the rows, in English or Chinese."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from chains.text.characters import plain

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(_UNITS.split())},
    **{word: value * 10 for value, word in enumerate(_TENS.split(), 2)},
    **{digit: value for value, digit in enumerate("零一二三四五六七八九")},
    "两": 2,
    "兩": 2,
    "俩": 2,
    "couple": 2,
    "pair": 2,
    "single": 1,
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "十": 10, "百": 100, "千": 1000}
_ENGLISH = "|".join(word for word in (*_VALUES, *_SCALES) if word.isascii())
_CHINESE = "".join(word for word in (*_VALUES, *_SCALES) if not word.isascii())
_NUMBER = (
    r"\d{1,3}(?:,\d{3}){1,2}|\d{1,9}"
    rf"|(?:\b(?:{_ENGLISH})\b[ -]?){{1,6}}|[{_CHINESE}]{{1,9}}"
)

# Numbers and superlatives that name a value, a time or an order, and so cut no rows.
_BESIDE_THE_POINT = re.compile(
    r"\bat (least|most)\b|最[多少](?=有)|(?<!top)(?<=[a-z_])\d+"
    r"|\d+ ?(%|元|块|岁|dollars|yuan|percent)|\d+[-/.:]\d[\d/.:-]*|\d+ ?[月号]|\d{4} ?年"
    r"|\b(first|last)(,| and| or)? (middle,? )?(and )?(last )?names?\b"
    r"|\b(most \w+|\w+est) (ones? )?(first|last|on top)\b|\b\w+est to (the )?\w+est\b"
    r"|\b(last|first) (?=(\w+ )?(day|week|month|quarter|year|half)s?\b)"
    r"|最近(?=的?[^的]{0,4}[天周月年])|从最.{1,2}到最|最.{1,2}的?(排?在|排)最?前面?"
    r"|按照?最.{1,6}?(排[序列]|[倒降升]序)"
    r"|第.季度|[一这那哪每]一?下|[这那每上下同]一|一[共些起般直]"
)
_ANY = re.compile(
    r"\b(sample|examples?|random\w*|arbitrary|preview|peek|a few|several|a handful|look like"
    r"|(show|give|list|name|see|find)( me)? some"
    rf"|any ({_NUMBER}))\b"
    r"|随[机便意]|任[意选]|抽[样取查]|[样示举]例|例子|样本数据|预览|[看列给找][^，。有]{0,3}(几[个条行笔]|一些)"
)
_ANY_ONE = re.compile(
    r"\b(give|name|pick|find|show) (me )?an? |^(is|are|was|were|has|have|do|does|did)\b"
    r"|是否|有没有|吗\W*$"
)
_NO_SUPERLATIVE = r"(inter|requ|inv|harv|sugg|cont|prot|arr|manif|dig|for|hon|\w+(th|d)w)est"
_EXTREME = re.compile(
    r"\b(top|bottom|most|least|best|worst|first|last|max(imum|imal)?|min(imum|imal)?|peak|leading"
    rf"|recent(ly)?|next|page \d+|popular|major|(?!{_NO_SUPERLATIVE}\b)[a-z]{{3,}}est)\b"
    r"|(?<![a-z])top(?![a-z])|最|排行|榜|靠[前后]|[前后头]几|居前|领先|热[门销]|畅销|首[个次位笔]|第一|冠军|垫底|倒数"
    r"|[分每一\d][页頁]|主要|较[高低大小多少长短]"
)
_ALL = re.compile(
    r"(?<!\bof )(?<!\bin )(?<!across )(?<!among )(?<!from )(?<!\bfor )(?<!over )\ball\b"
    r"(?! (their|its)\b)|\b(each(?! one| of th)|every|everything|everyone"
    r"|(full|whole|complete) list|the rest|no limit)\b"
    r"|(所有|全部|全体)(?![^，。]{0,12}[中里])|每[个位名]|各[个位]?|完整"
)
_LISTS = re.compile(r"\blist\b|列出|列表|清单|明细|名单")
_FOLLOWS_UP = re.compile(
    r"^(and|now|but|only|by|what about|how about)\b|\b(instead|again)\b|^[那只]|呢\W*$|[改换]成"
)
_GOES_ON = re.compile(
    rf"{_FOLLOWS_UP.pattern}|\b(them|those|these|their|same|too)\b|[这那]些|[他她它]们|其中|同样|再"
)
_ASKS_AFRESH = re.compile(r"\b(how|what|which|who|when|show|give|find)\b|多少|哪|谁|查询|统计")
_SKIPS = re.compile(
    r"\b(skip\w*|except|after|next|more|other|rest|page|second|third|\w+th|\d+(st|nd|rd)|runner)\b"
    r"|第|跳过|除|之[后外]|接下来|继续|更多|[页頁]|次[高低大小多少]|亚军"
)
_TOP = re.compile(rf"(?:(?<![a-z])top|bottom|前) ?({_NUMBER})(?! ?个?[天周月年%])")

Wish = Literal["best", "any", ""]


def wish_for(
    questions: Sequence[str],
    kept: int | None,
    skipped: int,
    *,
    is_ordered: bool,
    compared: Sequence[int] = (),
) -> Wish:
    """What asks for this cut: the best of a ranking, any few rows, or nothing.

    `questions` are the latest first. A follow-up inherits a number until it asks for a whole list,
    and a vaguer wish until it asks something new.
    The numbers that the query has `compared` values with are accounted for, as in "over 20".
    """
    is_same_topic = True
    for question in map(plain, questions):
        text = _BESIDE_THE_POINT.sub(" ", question)
        is_whole, is_extreme = _ALL.search(text), is_ordered and _EXTREME.search(text)
        if is_same_topic and _ANY.search(question) and not is_extreme:
            return "any"
        named = Counter(map(_value, re.findall(_NUMBER, text))) - Counter(compared)
        if kept in named or (skipped and _asks_to_skip(text, named, skipped)):
            return "best" if is_ordered else "any"
        if kept is None:
            continue
        if any(_value(each) > kept for each in _TOP.findall(text)):
            return ""
        if is_same_topic and is_extreme and (kept == 1 or not is_whole):
            return "best"
        goes_on = _GOES_ON.search(text)
        if is_whole or (_LISTS.search(text) and not goes_on):
            return ""
        is_same_topic &= bool(goes_on or not _ASKS_AFRESH.search(text))
    # Nobody caps a list at one row: it is an extreme, asked for in words such as "mainly".
    # And a link or an export has a follow-up without the question that set its cut.
    if is_ordered and (kept == 1 or _FOLLOWS_UP.search(plain(questions[-1]))):
        return "best"
    return "any" if kept == 1 and _ANY_ONE.search(plain(questions[0])) else ""


def _asks_to_skip(text: str, named: Counter[int], skipped: int) -> bool:
    return skipped in named or skipped + 1 in named or bool(_SKIPS.search(text))


def _value(number: str) -> int:
    if number[0].isdecimal():
        return int(number.replace(",", ""))
    total = part = 0
    for word in re.findall("[a-z]+|[^a-z -]", number):
        if word in _SCALES:
            total, part = total + (part or 1) * _SCALES[word], 0
        else:
            part += _VALUES[word]
    return total + part
