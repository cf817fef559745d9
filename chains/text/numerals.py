"""The numbers in English and Chinese prose, each with the precision that it claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from chains.text.characters import fold
from chains.text.chinese import simplified

Hedge = Literal["", "about", "nearly", "over", "under"]
Kind = Literal["amount", "percent", "times"]

_HAN_DIGITS = dict(zip("零一二三四五六七八九", range(10), strict=True)) | {"〇": 0, "两": 2}
_HAN_PLACES = {"十": 1, "百": 2, "千": 3, "万": 4, "亿": 8}
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_WORDS |= {word: 20 + 10 * place for place, word in enumerate(_TENS.split())}
_SCALES = {"hundred": 2, "k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6}
_SCALES |= {"b": 9, "bn": 9, "billion": 9, "trillion": 12}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_MULTIPLES = {"twice": "2", "doubl": "2", "tripl": "3", "quadr": "4", "halve": "0.5", "减半": "0.5"}
CURRENCIES = {
    "HKD": r"hk\$|\bhkd|港[元币]",
    "USD": r"(?:us)?\$|\busd|\b(?:us )?dollars?\b|美[元金]",
    "EUR": r"€|\beur(?:os?)?(?![a-z])|欧元",
    "GBP": r"£|\bgbp|\bsterling|英镑",
    "JPY": r"\bjpy|\byen\b|日元",
    "CNY": r"¥|\bcny|\brmb|\byuan\b|人民币|(?<![单多公美港欧日])元(?![旦月素件])",
}
_CURRENCY = "|".join(f"(?P<{code}>{signs})" for code, signs in CURRENCIES.items())
_CURRENCY_BEFORE = re.compile(rf"(?:{_CURRENCY}) {{0,2}}-?\Z", re.ASCII)
_CURRENCY_AFTER = re.compile(rf" {{0,3}}(?:{_CURRENCY})(?! ?\d)", re.ASCII)
_ANY_CURRENCY = re.compile(_CURRENCY, re.ASCII)

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,60})(?:\.\d{1,60})?"
HAN_NUMBER = (
    "[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,20}"
    "(?:点[零一二三四五六七八九]{1,6}[万亿]?)?"
)
_COUNTED = (
    "[个位名家种类条笔件款项人次天月元台所门单张本份岁座只辆首场枚]|年(?!级)|小时|分钟|[多余]"
)
_ONE_TO_NINE = "|".join(list(_WORDS)[1:10])
_SPELT = rf"(?:{'|'.join(_TENS.split())})(?:[- ](?:{_ONE_TO_NINE}))?|{'|'.join(_SMALL.split())}"
_NUMBER = re.compile(
    rf"""百分之\s*(?P<hundredths>{_DIGITS}|{HAN_NUMBER}|百)
    | \bone\ (?:[a-z]+\ )?(?:in|out\ of)\ (?:every\ )?(?P<one_in>{_SPELT}|[1-9]\d?)\b
    | (?P<whole>[二三四五六七八九十])分之(?P<parts>[一二三四五六七八九])
    | (?P<tenths>[一二两三四五六七八九1-9])\s?成(?![本交员绩功品])
    | \b(?:(?P<count>an?|{_ONE_TO_NINE})[- ])
        (?P<part>third|fifth|tenth|half|quarter(?=s?\ (?:of|[a-z]+ed)\b))s?
        \b(?![- ](?:of\ (?:20|19|the\ year)|[a-z]+est\b|place))
    | (?P<half>(?<![a-z-])(?<!the\ )half\b(?![- ](?:year|hour|an\ hour))|一半|半数|(?<=过)半)
    | (?P<multiple>\b(?:twice(?=\ (?!a\b|in\b|per\b))
        |(?:doubl|tripl|quadrupl)(?:ed|ing|e(?=\ (?!digit|check|count|room)))
        |halved)\b|翻了?一?[倍番]|减半)
    | (?P<digits>{_DIGITS}|(?<![\w.])\.\d{{1,60}})(?P<exponent>e[-+]?\d{{1,3}}\b)?
        (?:\s{{0,3}}(?P<spare>[多余])?(?P<places>[百千]?万?亿|[十百千]?万|千(?![克米瓦卡]))
            (?P<rest>(?<=亿)\d{{1,4}}万|(?<=万)\d千|(?<=万)\d{{4}}(?!\d))?
          |\s{{0,3}}(?P<scale>hundred|thousand|[mb]illion|trillion|[bm]n|k|(?<=\d)[mb])\b)?
    | \b(?P<spelt>{_SPELT}|a(?=\ (?:hundred|thousand|[mb]illion)\b))\b
        (?:\ (?P<spelt_scale>hundred|thousand|[mb]illion)\b)?
    | (?<![第周期零〇一二两三四五六七八九十百千万])(?P<han>{HAN_NUMBER})
        (?:(?<=[百千万亿])|(?<=[百千万][一二三四五六七八九])|(?={_COUNTED}|倍))
    """,
    re.VERBOSE | re.ASCII,
)
_PERCENT = re.compile(
    r" {0,3}(?:%|per ?cent(?:age points?)?\b|pct\b|pp\b|个百分点)|(?P<mille> ?‰)", re.ASCII
)
_TIMES = re.compile(
    r" {0,2}(?:[x×](?![a-z\d])(?! ?\d)|-?fold\b|倍)"
    r"| to one\b|(?<=\.\d) times| times(?= (?:as|the|that|what|[a-z]+er|more|its)\b)"
)
_SIGN = re.compile(r"(?:(?<![a-z\d%-])(?<!\d )[-+]|\b(?:minus|negative) |负|零下)\Z", re.ASCII)
_HEDGES_BEFORE: dict[Hedge, str] = {
    "about": (
        r"\b(?:about|around|roughly|approximately|approx\.?|some|close to)"
        "|[~≈]|(?<![节预合签])大?约[为是有]?|大概"
    ),
    "nearly": r"\b(?:nearly|almost|just (?:under|below|short of))|[将接]近|(?<!最)近",
    "under": (
        r"\b(?:no more than|not more than|(?:less|fewer|lower) than|under|below|at most"
        r"|(?<!add )(?<!adds )(?<!ing )(?<!ed )up to"
        r"|within)|<=?|≤|不超过|未超过|不[足到满]|[低少小]于|至多"
    ),
    "over": (
        r"\b(?:no less than|(?:more|greater|higher|larger) than|over|above|at least|exceed\w*"
        r"|(?:sur)?pass(?:ed|ing|es)|cross(?:ed|ing)(?: the)?|topp(?:ed|ing))"
        "|>=?|≥|不[低少]于|[高大多]于|超过了?|突破了?|至少有?|[超逾]"
    ),
}
_HEDGE_BEFORE = re.compile(
    f"(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _HEDGES_BEFORE.items())}) {{0,4}}\\Z",
    re.ASCII,
)
_HEDGE_AFTER = re.compile(
    r"(?P<over>\+(?!\d)| ?[多余](?!个月)| or (?:more|above|higher)\b| ?[^\x00-\x7f]{0,2}?及?以上)"
    r"|(?P<under> or (?:less|fewer|below|lower)\b| ?[^\x00-\x7f]{0,2}?及?以[下内])"
    r"|(?P<about> or so\b| ?[^\x00-\x7f]{0,2}?左右)"
)
_ONLY = re.compile(r"(?:(?<!the )(?:only|just|exactly) |there (?:is|was) |[只仅]有)\Z")
_CONTINENTAL = re.compile(
    r"(?<![\d.,])(?:\d{1,3}(?:[. \xa0\u202f]\d{3})+(?:,\d+)?|\d+,\d+)(?![.,]?\d)"
)
_SWAPPED = str.maketrans(". \xa0\u202f,", ",,,,.")
_LOOK_BACK = 24
_AS_BLANKS = str.maketrans({"*": " ", "`": " ", "_": " ", "−": "-", "–": "-", "’": "'"})
# Between digits it may part thousands. Elsewhere it parts clauses, and never the items of a list.
_CHINESE_COMMA = re.compile(r"(?<!\d)，|，(?!\d{3}(?!\d))")


@dataclass(frozen=True)
class Number:
    """`value` has no sign. It is scaled, but for a percentage: 8.4% is 8.4."""

    start: int
    end: int
    value: Decimal
    # The worth of its last digit.
    step: Decimal
    kind: Kind = "amount"
    # As written: -1, 1, or 0 for none.
    sign: int = 0
    # The power of ten of a word such as "million".
    scale: int = 0
    currency: str = ""
    hedge: Hedge = ""
    # With its hedge, sign and currency.
    outer: tuple[int, int] = (0, 0)

    @property
    def is_bare_integer(self) -> bool:
        return self.kind == "amount" and self.step == 1 and not (self.currency or self.sign)

    @property
    def is_bound(self) -> bool:
        return self.hedge in ("over", "under")

    def holds_of(self, value: Decimal) -> bool:
        """For a bound, however far from it the value is."""
        limit = self.value * (self.sign or 1)
        return value >= limit if self.hedge == "over" else value <= limit

    def fits(self, size: Decimal) -> bool:
        """Whether a careful writer could give `size` as this."""
        gap = size - self.value
        if self.is_bound:
            # Any number is over something, so a bound stands only for a value that is near it.
            return 0 <= gap <= self.value if self.hedge == "over" else 0 <= -gap <= size
        _, digits, last_place = self.value.normalize().as_tuple()
        # The zeros of 170,000 may stand for digits that were rounded away.
        coarse = max(self.step, Decimal(1).scaleb(int(last_place)))
        # Past 15 digits, a float has only noise.
        if abs(gap) <= max(self.step / 2, size.scaleb(-14) * (self.step < 1)) and (
            not self.scale or abs(gap) <= size / 8
        ):
            return True
        if self.hedge:
            leeway = max(min(coarse / 2, size / 8), min(coarse, size / 50))
            return -2 * leeway <= gap <= 0 if self.hedge == "nearly" else abs(gap) <= leeway
        is_cut_short = 0 < gap < self.step and self.value >= 1000 * self.step
        is_rounded = len(digits) > 2 and coarse >= 100 * self.step and abs(gap) <= coarse / 2
        return is_cut_short or is_rounded


def levelled(text: str) -> str:
    """Without case, width, accents and emphasis. Every character keeps its place."""
    if not text.isascii():
        parted = _CHINESE_COMMA.sub(";", text)
        text = "".join(plain if len(plain := fold(each)) == 1 else each for each in parted)
        text = simplified(text)
    return (text.lower() if text.isascii() else text).translate(_AS_BLANKS)


def in_english_digits(text: str) -> str:
    """1.234,5 and 1 234,5 as 1,234.5. Every character keeps its place."""
    return _CONTINENTAL.sub(lambda found: found[0].translate(_SWAPPED), text)


def currencies_in(text: str) -> set[str]:
    return {str(found.lastgroup) for found in _ANY_CURRENCY.finditer(text)}


def whole_number(text: str) -> int:
    """Of digits, an English word or Chinese numerals."""
    if text[0].isascii() and not text.isdigit():
        return sum(_WORDS.get(word, 1) for word in re.split("[- ]", text))
    return int(_han_value(text))


def numbers_in(text: str) -> Iterator[Number]:
    """`text` is `levelled`."""
    position = 0
    while found := _NUMBER.search(text, position):
        position = found.end()
        if number := _read(found):
            number = _with_surroundings(number, text)
            position = number.end
            yield number


def _read(found: re.Match[str]) -> Number | None:
    def made(value: Decimal, kind: Kind, hedge: Hedge = "") -> Number:
        step = Decimal(1).scaleb(int(value.as_tuple().exponent))
        return Number(*found.span(), value, step, kind, hedge=hedge)

    def fraction(parts: int, whole: int) -> Number:
        return Number(
            *found.span(),
            Decimal(100 * parts) / whole,
            min(Decimal(8), Decimal(40) / whole),
            "percent",
        )

    if written := found["hundredths"]:
        return made(_han_value(written.replace(",", "")), "percent")
    if found["whole"]:
        return fraction(whole_number(found["parts"]), whole_number(found["whole"]))
    if found["one_in"]:
        return fraction(1, max(whole_number(found["one_in"]), 1))
    if found["tenths"]:
        return fraction(whole_number(found["tenths"]), 10)
    if found["part"]:
        return fraction(whole_number(found["count"]), _PARTS[found["part"]])
    if found["half"]:
        return fraction(1, 2)
    if written := found["multiple"]:
        times = Decimal(_MULTIPLES.get(written[:5], "2"))
        return Number(*found.span(), times, times / 5, "times")
    if found["digits"]:
        return _in_digits(found)
    # Alone, these are more often an article or a pronoun than a count.
    is_one = found[0] in ("one", "一")
    if is_one and not _ONLY.search(found.string, max(found.start() - 12, 0), found.start()):
        return None
    if found["han"]:
        power = _HAN_PLACES[found["han"][-1]] if found["han"][-1] in "万亿" else 0
        value = _han_value(found["han"])
        step = Decimal(1).scaleb(int(value.normalize().as_tuple().exponent) if power else 0)
        return Number(*found.span(), value, step, scale=power)
    power = _SCALES.get(found["spelt_scale"], 0)
    return replace(made(Decimal(whole_number(found["spelt"])).scaleb(power), "amount"), scale=power)


def _in_digits(found: re.Match[str]) -> Number:
    power = _SCALES.get(found["scale"], 0) + sum(
        map(_HAN_PLACES.__getitem__, found["places"] or "")
    )
    value = Decimal(found["digits"].replace(",", "") + (found["exponent"] or ""))
    sign, digits, exponent = value.as_tuple()
    # Arithmetic would round a long number.
    value = last = Decimal((sign, digits, int(exponent) + power))
    if rest := found["rest"]:
        last = Decimal(rest.rstrip("万千")).scaleb(_HAN_PLACES.get(rest[-1], 0))
        value += last
    step = Decimal(1).scaleb(int(last.as_tuple().exponent))
    return Number(*found.span(), value, step, scale=power, hedge="over" if found["spare"] else "")


def _han_value(text: str) -> Decimal:
    if text.isascii():
        return Decimal(text)
    for mark in "亿万点千百十":
        before, found, after = text.partition(mark)
        if not found:
            continue
        high = _han_value(before) if before else Decimal(1)
        if mark == "点":
            return high + Decimal("0." + "".join(str(_HAN_DIGITS[each]) for each in after))
        # A last digit is of the next place: 两万五 is 25,000.
        place = _HAN_PLACES[mark]
        low = _han_value(after) * (10 ** (place - 1) if len(after) == 1 else 1) if after else 0
        return Decimal(int(high.scaleb(place))) + low
    return Decimal("".join(str(_HAN_DIGITS[each]) for each in text))


def _with_surroundings(number: Number, text: str) -> Number:
    """Takes in the unit that follows, and the sign, the currency and the hedge on either side."""
    if number.kind == "amount" and (unit := _PERCENT.match(text, number.end)):
        by = 10 if unit["mille"] else 1
        value, step = number.value / by, number.step / by
        number = replace(number, end=unit.end(), kind="percent", value=value, step=step)
    elif number.kind == "amount" and (unit := _TIMES.match(text, number.end)):
        number = replace(number, end=unit.end(), kind="times")
    start, end = number.start, number.end

    def before(pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.search(text, max(start - _LOOK_BACK, 0), start)

    if currency := before(_CURRENCY_BEFORE):
        start, number = currency.start(), replace(number, currency=str(currency.lastgroup))
        number = replace(number, sign=-currency[0].endswith("-"))
    if sign := before(_SIGN):
        start = sign.start()
        number = replace(number, sign=1 if sign[0] == "+" else -1)
        if sign.end() == number.start:
            number = replace(number, start=start)
    if currency := _CURRENCY_AFTER.match(text, end):
        end, number = currency.end(), replace(number, currency=str(currency.lastgroup))
    if hedge := before(_HEDGE_BEFORE):
        start = hedge.start()
    elif hedge := _HEDGE_AFTER.match(text, end):
        end = hedge.end()
    is_past_half = text[number.start - 1 : number.end] == "过半"
    named = next((name for name in _HEDGES_BEFORE if hedge and hedge.lastgroup == name), None)
    return replace(
        number, hedge=named or ("over" if is_past_half else number.hedge), outer=(start, end)
    )
