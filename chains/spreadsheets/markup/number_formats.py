"""What a number format, such as 00000 or [$€-407]#,##0.00, adds to the meaning of its number."""

import locale
import operator
import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

# A workbook need not spell these out. The others that are built in have no unit and no padding.
BUILT_IN = dict.fromkeys((5, 6, 7, 8, 42, 44), "$0")

_TOKEN = re.compile(r'"[^"]*"|\[[^]]*\]|[\\!_*].|(?i:general|G/通用格式|e[-+])|.', re.DOTALL)
_CONDITION = re.compile(r"\[([<>=]+)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<>": operator.ne,
}
_CURRENCY = re.compile(r"[A-Z]{0,2}[$¥]|[£€₠-₿฿]|[美欧港日韩]?[元円]|\b[A-Z]{3}\b")
_OF_AMOUNTS = {*".,%/E"}
# Signs that several currencies have, and the country that is meant where none is named.
_SHARED_SIGNS = {"$": "US", "¥": "CN", "kr": "", "kr.": ""}


class _Section(NamedTuple):
    condition: tuple[str, float] | None
    # Placeholders and marks, such as 0 and the point, stand alone. Literal text begins with ".
    tokens: tuple[str, ...]


class NumberFormat(NamedTuple):
    # Its unit, on the side where it is shown.
    before: str = ""
    after: str = ""
    # The sheet shows the number divided by this.
    scale: int = 1
    # Only of a format that makes a code of a number.
    padding: tuple[_Section, ...] = ()

    @property
    def unit(self) -> str:
        return self.before + self.after

    def with_unit(self, number: float) -> str:
        digits = f"{Decimal(f'{abs(number):.15g}'):f}"
        return f"{'-' * (number < 0)}{self.before}{digits}{self.after}"

    def padded(self, number: float) -> str | float:
        """A number that the format would round stays as it is."""
        if number % 1 or not 0 <= number < 1e15:
            return number
        for condition, tokens in self.padding:
            if not condition or _COMPARISONS[condition[0]](number, condition[1]):
                is_code = "0" in tokens and not {*tokens} & _OF_AMOUNTS
                return _filled(tokens, str(int(number))) if is_code else number
        return number


@lru_cache(1024)
def number_format(code: str) -> NumberFormat:
    sections = _sections(code)
    tokens = next((each.tokens for each in sections if {*each.tokens} & {*"0#?"}), ())
    digits = [place for place, token in enumerate(tokens) if token in "0#?"]
    if not digits:
        return NumberFormat()
    first, end = digits[0], digits[-1] + 1
    before, within, after = map(_literal, (tokens[:first], tokens[first:end], tokens[end:]))
    before, after = _as_unit(before), _as_unit(after)
    scale = 1000 ** tokens[end:].count(",")
    if within == "." and "." not in tokens:
        # 0!.0000 draws a point among the digits of a whole number.
        scale *= 10 ** (end - 1 - tokens.index('".')) if '".' in tokens else 1
    if scale > 1:
        # Its K or 万 is true only of what is shown.
        currency = _CURRENCY.search(f"{before} {after}")
        return NumberFormat(before=currency[0] if currency else "", scale=scale)
    is_amount = after or _CURRENCY.fullmatch(before) or {*tokens} & _OF_AMOUNTS
    if tokens.count("0") > 1 and not (is_amount or re.search("[,万亿]", within)):
        return NumberFormat(padding=tuple(sections))
    return NumberFormat(before.strip("-"), after.strip("-"))


def _sections(code: str) -> list[_Section]:
    sections = [_Section(None, ())]
    for token in _TOKEN.findall(code):
        condition, tokens = sections[-1]
        if token == ";":
            sections.append(_Section(None, ()))
        elif (found := _CONDITION.fullmatch(token)) and found[1] in _COMPARISONS:
            sections[-1] = _Section((found[1], float(found[2])), tokens)
        elif plain := _plain(token):
            sections[-1] = _Section(condition, (*tokens, plain))
    return sections


def _plain(token: str) -> str:
    """Empty for what only lays a number out: a colour, a gap or a filling."""
    if token in "0#?.,%/":
        return token
    if token.startswith("[$"):
        return '"' + _currency(*token[2:-1].partition("-")[::2])
    if token[0] in "[_*":
        return ""
    if token[0] in '"\\!':
        return '"' + token[1:].removesuffix('"')
    return '"' + token if len(token) == 1 else "E" if len(token) == 2 else "#"


def _currency(sign: str, place: str) -> str:
    """`place` is a Windows locale, such as 1009, or a tag such as en-CA. Both give CA$."""
    sign = unicodedata.normalize("NFKC", sign)
    if re.fullmatch("[0-9A-Fa-f]+", place):
        place = locale.windows_locale.get(int(place, 16) & 0xFFFF, "")
    country = re.search("(?<=[-_])[A-Z]{2}$", place)
    is_another = country and _SHARED_SIGNS.get(sign, country[0]) != country[0]
    return country[0] + sign if country and is_another else sign


def _literal(tokens: tuple[str, ...]) -> str:
    return "".join(token[1:] for token in tokens if token[0] == '"')


def _as_unit(text: str) -> str:
    """Brackets, signs and arrows are no unit."""
    text = text.replace("￥", "¥").replace("＄", "$").strip(" \xa0\u200e\u200f()+")
    is_unit = any(c.isalpha() or c in "%‰°℃㎡" or unicodedata.category(c) == "Sc" for c in text)
    return text if is_unit else ""


def _filled(tokens: tuple[str, ...], digits: str) -> str:
    parts, places = [], sum(token in "0#?" for token in tokens)
    for token in reversed(tokens):
        if token in "0#?":
            places -= 1
            taken, digits = (digits[-1:], digits[:-1]) if places else (digits, "")
            parts.append(taken or "0" * (token == "0"))
        else:
            parts.append(token.removeprefix('"'))
    return "".join(reversed(parts)).strip()
