"""Units of time, weight, length, energy and size, as prose and the names of columns give them."""

import re
from decimal import Decimal
from typing import NamedTuple


class Unit(NamedTuple):
    quantity: str
    size: Decimal


# For each quantity: a unit's size, its English names and its Chinese ones.
_UNITS = {
    "time": [
        ("0.001", "milliseconds?|ms", "毫秒"),
        ("1", "seconds?|secs?", "秒"),
        ("60", "minutes?|mins|min(?![( ][a-z]{3})(?!\\()|(?<=\\d )min", "分钟"),
        ("3600", "hours?|hrs?", "个?小时"),
        ("86400", "days?|tianshu", "天"),
        ("604800", "weeks?", "周|个星期"),
        ("2629800", "months?", "个月"),
        ("31557600", "years?|yrs?", "岁|年(?![龄份度初末底级])"),
    ],
    "weight": [
        ("1", "kilograms?|kgs?|kilos?", "千克|公斤"),
        ("0.001", "grams?", "(?<!千)克"),
        ("0.5", "jin", "(?<!公)斤"),
        ("0.45359237", "pounds?|lbs?", "(?<!英)磅"),
        ("1000", "tonnes?|tons?", "吨"),
    ],
    "length": [
        ("1000", "kilomet(?:er|re)s?|km", "千米|公里"),
        ("0.01", "centimet(?:er|re)s?|cm", "厘米"),
        ("0.001", "millimet(?:er|re)s?|mm", "毫米"),
        ("1", "met(?:er|re)s?", "(?<![千厘毫方大玉小])米"),
        ("1609.344", "miles?", "英里"),
        ("0.3048", "feet|ft", "英尺"),
    ],
    "energy": [("1", "kwh", "千瓦时"), ("1000", "mwh", "兆瓦时"), ("1000000", "gwh", "吉瓦时")],
}
_PATTERNS = [
    (re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{chinese}"), Unit(quantity, Decimal(size)))
    for quantity, units in _UNITS.items()
    for size, english, chinese in units
]
_GAP = re.compile(r"[- ]*[多余]?")
# In "sales per day" and 元/吨, the unit is not that of the figure.
_PER = re.compile(r"(?:\bper|\beach|\bthis|\blast|/|[每上本今去]) ?\Z")


def unit_at(text: str, position: int) -> Unit | None:
    """That which follows a number. `text` is `levelled`."""
    gap = _GAP.match(text, position)
    start = gap.end() if gap else position
    return next((unit for pattern, unit in _PATTERNS if pattern.match(text, start)), None)


def unit_in(text: str) -> Unit | None:
    """None unless it names exactly one."""
    named = {
        unit
        for pattern, unit in _PATTERNS
        for found in pattern.finditer(text)
        if not _PER.search(text[: found.start()])
    }
    return named.pop() if len(named) == 1 else None
