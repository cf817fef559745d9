"""Recognises personal data by its shape or by its column's name, and swaps it for placeholders."""

import re
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterator
from itertools import count
from typing import Any

from chains.text.characters import narrow
from chains.text.words import words

# One character for one, so that a match's place holds in the text as it was written.
_NARROWED = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: " ", 0xA0: " "}
# Every shape holds one of these, and none spans lines, so most of a prompt need not be searched.
_HINT = re.compile(r"[@＠]|[+＋]\d|\d{3}")
_SHAPES = re.compile(
    r"""(?P<EMAIL> (?<![\w.+-]) [\w.+-]{1,64}+ @ (?:[A-Za-z0-9-]{1,63}+\.){1,8} [A-Za-z]{2,24} )
    | (?<![A-Za-z0-9_]) (?<![0-9][.-]) (?:
        (?P<ID> [1-8]\d{5} (?:19|20)\d\d (?:0[1-9]|1[0-2]) [0-3]\d \d{3}[\dXx] | \d{3}-\d\d-\d{4} )
      | (?P<CARD> (?:2[2-7]|[3-6]\d)\d\d
            (?: (?:[ -]\d{4}){3} (?:[ -]\d{3})? | [ -]\d{6}[ -]\d{5} | \d{11,15} ))
      | (?P<PHONE>
            (?:(?:\+|00)?86[ -]?)? 1[3-9]\d [ -]? \d{4} [ -]? \d{4}
          | \+[1-9]\d{0,2} (?:[ .-]?(?:\(\d{1,4}\)|\d)){7,13}
          | (?:\(0\d{2,3}\)[ ]?|0\d{2,3}[ -]) \d{3,4} [ -]? \d{4}
          | (?:1[ .-])? (?:\([2-9]\d\d\)[ ]?|[2-9]\d\d[.-]) \d{3} [.-] \d{4} )
    ) (?![A-Za-z0-9_]|[.-]\d)""",
    re.VERBOSE | re.ASCII,
)
_COLUMN_NAMES = {
    "EMAIL": r"e ?mail|mail addr\w*|^mail$|邮箱|邮件",
    "PHONE": r"\w*phone\w*|mobile\w*|tel( ?no)?|fax|msisdn|手机|电话|传真|sjh|lxdh|shouji|dianhua",
    "ID": r"ssn|id ?(card|number)\w*|identity (card|no|number)|passport\w*|national id"
    r"|份证|证件|护照|sfzh?",
    "CARD": r"(credit|bank|debit) ?card\w*|card ?(no|num|number)|iban|bank account|卡号|行卡",
}
# A name that ends so, as `phone_price` and 手机销量 do, is about something else.
_OTHER_SUBJECT = re.compile(
    r"(\b(count|cnt|total|amount|price|cost|fee|revenue|sold|qty|model|brand|version|html)"
    r"|[额量数价费]|价格|收入|型号|品牌)$"
)
_PLACEHOLDER = re.compile(r"<(?:EMAIL|PHONE|ID|CARD)_\d{1,6}>")
_PLACEHOLDER_START = re.compile(r"<[A-Z]{0,5}(?:_\d{0,6})?\Z")
_FEWEST_DIGITS = 6
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _found(text: str) -> Iterator[tuple[str, int, int]]:
    end = 0
    while hint := _HINT.search(text, end):
        start, end = text.rfind("\n", 0, hint.start()) + 1, text.find("\n", hint.end())
        end = len(text) if end < 0 else end
        line = text[start:end]
        for match in _SHAPES.finditer(line if line.isascii() else line.translate(_NARROWED)):
            if match.lastgroup != "CARD" or _passes_luhn(match[0]):
                yield str(match.lastgroup), start + match.start(), start + match.end()


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(sum(divmod(d * (1 + place % 2), 10)) for place, d in enumerate(digits)) % 10 == 0


def has_personal_data(text: str) -> bool:
    return any(_found(text))


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def map_texts(value: Any, change: Callable[[str], str], *, names: bool = False) -> Any:
    """Changes every text in a JSON value, and with `names` those of its fields too."""
    match value:
        case str():
            return change(value)
        case dict():
            return {
                change(key) if names else key: map_texts(item, change, names=names)
                for key, item in value.items()
            }
        case list():
            return [map_texts(item, change, names=names) for item in value]
    return value


def personal_kind(column: str) -> str:
    """What a column of this name may hold: EMAIL, PHONE, ID or CARD. Empty for any other."""
    name = " ".join(words(column))
    kinds = (kind for kind, names in _COLUMN_NAMES.items() if re.search(rf"\b(?:{names})\b", name))
    return "" if _OTHER_SUBJECT.search(name) else next(kinds, "")


def may_identify(cell: object) -> bool:
    """Whether a cell of a personal column identifies anyone. In `email_verified` none does."""
    text = str(cell)
    has_number = sum(map(str.isdigit, text)) >= _FEWEST_DIGITS and not _DATE.match(text)
    return not isinstance(cell, float) and ("@" in text or has_number)


class Masker:
    """For one request. The same value always gets the same placeholder, which `restore` undoes."""

    def __init__(self, *, enabled: bool = True) -> None:
        self._enabled = enabled
        self._placeholders: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._shapeless: dict[str, None] = {}

    def mask(self, text: str) -> str:
        """Masks values of a known shape, and any other that `mask_cell` has masked before."""
        # The longest first, or the rest of one that begins with another would be left.
        for value in sorted(self._shapeless, key=len, reverse=True):
            text = text.replace(value, self._placeholders[value])
        return self._mask_shapes(text)

    def _mask_shapes(self, text: str) -> str:
        pieces, position = [], 0
        for kind, start, end in _found(text) if self._enabled else ():
            pieces += [text[position:start], self._placeholder(kind, narrow(text[start:end]))]
            position = end
        return "".join(pieces) + text[position:]

    def mask_cell(self, cell: Any, kind: str = "") -> Any:
        """`kind` is that of the cell's column, whose values are masked whatever their shape."""
        if not self._enabled or not isinstance(cell, (str, int)):
            return cell
        text = str(cell)
        masked = self._mask_shapes(text)
        if kind and may_identify(_PLACEHOLDER.sub("", masked)):
            self._shapeless[text] = None
            return self._placeholder(kind, text)
        return cell if masked == text else masked

    def other_spellings(self, question: str) -> list[str]:
        """A model cannot tidy a value that it does not see, so it is offered the tidy form too."""
        sentences = []
        for kind, start, end in _found(question) if self._enabled else ():
            typed = narrow(question[start:end])
            bare = re.sub(r"^(\+|00)86|\W", "", typed).upper()
            tidy, how = (
                (typed.lower(), "in lower case") if kind == "EMAIL" else (bare, "with no gaps")
            )
            if tidy != typed:
                one, other = self._placeholder(kind, typed), self._placeholder(kind, tidy)
                sentences.append(f"{other} is {one}, {how}. The data may hold either.")
        return sentences

    def restore(self, value: Any, *, only: Callable[[str], bool] = bool) -> Any:
        """Unmasks a text, or all the texts in a JSON value. `only` picks the values to restore."""

        def real(found: re.Match[str]) -> str:
            known = self._values.get(found[0])
            return known if known and only(known) else found[0]

        if not self._values:
            return value
        return map_texts(value, lambda text: _PLACEHOLDER.sub(real, text))

    def reserve(self, text: str) -> None:
        """Another request's placeholders in the text must not come to mean this one's values."""
        self._values |= {found: found for found in _PLACEHOLDER.findall(text)}

    async def restored(self, texts: AsyncIterable[str]) -> AsyncGenerator[str, None]:
        """Unmasks a stream, holding back only what may be the start of a placeholder."""
        held = ""
        async for text in texts:
            held += text
            start = _PLACEHOLDER_START.search(held) if self._values else None
            ready, held = (held[: start.start()], start[0]) if start else (held, "")
            if ready:
                yield self.restore(ready)
        if held:
            yield held

    def _placeholder(self, kind: str, value: str) -> str:
        if value not in self._placeholders:
            names = (f"<{kind}_{number}>" for number in count(len(self._values) + 1))
            self._placeholders[value] = next(name for name in names if name not in self._values)
            self._values[self._placeholders[value]] = value
        return self._placeholders[value]
