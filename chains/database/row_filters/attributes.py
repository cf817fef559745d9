"""A filter's `:name` places, and the values that fill them."""

import math
import re
from collections.abc import Iterable, Mapping

from chains.caller import Attribute, Scalar
from chains.database.dialects.base import Dialect
from chains.errors import ForbiddenError

MAX_VALUES = 10_000
MAX_VALUE_CHARACTERS = 1_000

_PLACE = re.compile(
    r"(?P<list>\bin\s*\(\s*)?(?<![:\w]):(?P<name>[^\W\d]\w*)(?=(?P<end>\s*\))?)", re.I
)
# A place is written as a string while its filter is parsed and rewritten.
_MARK = re.compile("'\ue000(?P<name>\\w+)(?P<in_list>,?)\ue000'")
_UNSENDABLE = re.compile("[\x00\ud800-\udfff]")


def with_marks(condition: str, dialect: Dialect) -> str:
    """Strings, quoted names and comments hold no places."""

    def mark(place: re.Match[str]) -> str:
        in_list = "," * bool(place["list"] and place["end"])
        return f"{place['list'] or ''} '\ue000{place['name']}{in_list}\ue000' "

    pieces, position = [], 0
    for found in dialect.lexemes.finditer(condition):
        if found.lastgroup in ("string", "name", "comment"):
            pieces += [_PLACE.sub(mark, condition[position : found.start()]), found[0]]
            position = found.end()
    return "".join(pieces) + _PLACE.sub(mark, condition[position:])


def places_in(conditions: Iterable[str], dialect: Dialect) -> dict[str, bool]:
    """Each attribute's name, and whether every place of it takes a list."""
    places: dict[str, bool] = {}
    for condition in conditions:
        for mark in _MARK.finditer(with_marks(condition, dialect)):
            places[mark["name"]] = places.get(mark["name"], True) and bool(mark["in_list"])
    return places


def literals_for(
    places: Mapping[str, bool], attributes: Mapping[str, Attribute], dialect: Dialect
) -> dict[str, str]:
    literals = {}
    for name, takes_list in places.items():
        given = attributes.get(name, "")
        values = given if isinstance(given, (tuple, list)) else (given,)
        if not values or "" in values:
            problem = "and you have none"
        elif len(values) > (MAX_VALUES if takes_list else 1):
            problem = f"and yours has {len(values):,} values, which is too many"
        elif not all(map(_is_usable, values)):
            problem = "and yours is not a number or a short text"
        else:
            literals[name] = ", ".join(dialect.literal(_plain(value)) for value in values)
            continue
        raise ForbiddenError(
            f"Your role limits rows by the attribute {name!r}, {problem}. Ask the operator.",
            code="missing_attribute",
        )
    return literals


def filled(text: str, literals: Mapping[str, str]) -> str:
    """A place with no literal is NULL, as when a filter is only checked."""
    return _MARK.sub(lambda mark: literals.get(mark["name"], "NULL"), text)


def _plain(value: Scalar) -> Scalar:
    """True and 4.0 are 1 and 4, which a column of whole numbers takes on every server."""
    return int(value) if not isinstance(value, str) and value == int(value) else value


def _is_usable(value: Scalar) -> bool:
    if isinstance(value, str):
        return len(value) <= MAX_VALUE_CHARACTERS and not _UNSENDABLE.search(value)
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
