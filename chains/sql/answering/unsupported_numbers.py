"""Finds numbers in prose that nothing supports."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from decimal import Decimal

from chains.text.characters import narrow

_NUMBER = re.compile(
    r"(?P<digits>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?)"
    r"(?P<exponent>[eE][-+]?[0-9]{1,3}\b)?"
    r"(?:\s?(?P<scale>%|[千万亿]|(?:thousand|million|billion|percent|[kKM])\b))?"
)
_LIST_MARKER = re.compile(r"^[ \t]*\(?[0-9]{1,2}(?:[.)]\s|、)", re.MULTILINE)
_POWERS = {"%": -2, "percent": -2, "k": 3, "thousand": 3, "千": 3, "万": 4, "m": 6, "million": 6}
_POWERS |= {"亿": 8, "billion": 9}


def unsupported_numbers(prose: str, evidence: Iterable[str]) -> list[str]:
    """Rounding, separators and scales are allowed for: 12,345.6 supports 12346 and 1.2万."""
    claims = _NUMBER.finditer(_LIST_MARKER.sub("", narrow(prose)))
    doubted = {claim[0]: _readings(claim) for claim in claims}
    for text in evidence:
        if not doubted:
            break
        found = _NUMBER.finditer(narrow(text))
        known = sorted(value for number in found for value in _values(number))
        doubted = {
            claim: readings
            for claim, readings in doubted.items()
            if not any(_is_rounded_from(reading, known) for reading in readings)
        }
    return list(doubted)


def _readings(number: re.Match[str]) -> list[Decimal]:
    """Each keeps, as its exponent, the precision with which it was written."""
    digits = number["digits"].replace(",", "")
    exponent = int(number["exponent"][1:]) if number["exponent"] else 0
    powers = {0, _POWERS.get((number["scale"] or "").lower(), 0)}
    return [Decimal(f"{digits}e{exponent + power}") for power in powers]


def _values(number: re.Match[str]) -> list[Decimal]:
    # "100,200" may be a list of two.
    parts = number["digits"].split(",")
    return _readings(number) + (list(map(Decimal, parts)) if len(parts) > 1 else [])


def _is_rounded_from(claim: Decimal, known: list[Decimal]) -> bool:
    half_step = Decimal(f"5e{int(claim.as_tuple().exponent) - 1}")
    place = bisect_left(known, claim)
    return any(abs(value - claim) <= half_step for value in known[max(place - 1, 0) : place + 1])
