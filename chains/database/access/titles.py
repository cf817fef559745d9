"""A spreadsheet's title and remarks are cells, so not everyone who sees its table may see them."""

import re

from chains.spreadsheets.patterns import CURRENCY

_SCALE = r"(?i:(?:thousand|million|billion)s?|mn?|bn|k|['’]?000s?)"
_MONEY = rf"(?:{CURRENCY}|(?i:dollars|euros|pounds|yuan))"
_UNIT = re.compile(
    rf"(?:{CURRENCY} ?|\b[Ii]n |(?<=\()){_SCALE}\b(?: (?:of )?{_MONEY})?"
    # After a numeral it is a part of an amount.
    r"|(?<![\d一二两三四五六七八九十百千万萬亿億])[百千万萬亿億]+(?:[美港欧日]?元|円|吨|噸|人|件)"
)


def units_in(title: str) -> str:
    """Fixed words that tell of no row or column. Without them, 42 thousand would pass for 42."""
    return "; ".join(dict.fromkeys(_UNIT.findall(title)))
