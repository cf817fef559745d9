"""A filter's `:name` places, and the values that fill them."""

import math
import re
from collections.abc import Iterable, Mapping

from sqlglot import exp

from chains.caller import Attribute, Scalar
from chains.database.dialects.base import Dialect
from chains.database.guard.parsing import Parsed
from chains.errors import ForbiddenError
from chains.notices import Notice

MAX_VALUES = 10_000
MAX_VALUE_CHARACTERS = 1_000

_PLACE = re.compile(
    r"(?P<list>\bin\s*\(\s*)?(?<![:\w]):(?P<name>[^\W\d]\w*)(?=(?P<end>\s*\))?)", re.I
)
# A place is written as a string while its filter is parsed and rewritten.
_MARK = re.compile("'\ue000(?P<name>\\w+)(?P<in_list>,?)(?P<compared>=?)\ue000'")
_LONG_NUMBER = re.compile("-?[1-9][0-9]{15,64}")
_COMPARISONS = (
    exp.EQ,
    exp.NEQ,
    exp.NullSafeEQ,
    exp.In,
    exp.Between,
    exp.GT,
    exp.GTE,
    exp.LT,
    exp.LTE,
)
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


def with_comparisons_noted(query: Parsed) -> str:
    """Notes each mark that is one side of a comparison, as opposed to a function's argument."""
    text = query.text
    for node in sorted(query.find(exp.Literal), key=lambda node: -node.meta.get("end", 0)):
        if isinstance(node.parent, _COMPARISONS) and _MARK.fullmatch(f"'{node.name}'"):
            end = node.meta["end"] - 1
            text = f"{text[:end]}={text[end:]}"
    return text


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
            problem = Notice("database.attribute_missing", "and you have none")
        elif len(values) > (MAX_VALUES if takes_list else 1):
            problem = Notice(
                "database.attribute_too_many",
                "and yours has {count:,} values, which is too many",
                count=len(values),
            )
        elif not all(map(_is_usable, values)):
            problem = Notice(
                "database.attribute_unusable", "and yours is not a number or a short text"
            )
        else:
            plain = [_plain(value) for value in values]
            literals[name] = ", ".join(map(dialect.literal, plain))
            if dialect.compares_through_floats and any(map(_is_long, plain)):
                numbers = (str(each) if _is_long(each) else dialect.literal(each) for each in plain)
                literals[f"{name} as numbers"] = ", ".join(numbers)
            continue
        raise ForbiddenError(
            Notice(
                "database.attribute_needed",
                "Your role limits rows by the attribute {name!r}, {problem}. Ask the operator.",
                name=name,
                problem=problem,
            ),
            code="missing_attribute",
        )
    return literals


def filled(text: str, literals: Mapping[str, str]) -> str:
    """A place with no literal is NULL, as when a filter is only checked.

    A long id must pass both as a text and as a number: whichever the column holds is then exact.
    """

    def as_text(mark: re.Match[str]) -> str:
        return literals.get(mark["name"], "NULL")

    def as_number(mark: re.Match[str]) -> str:
        return (mark["compared"] and literals.get(f"{mark['name']} as numbers")) or as_text(mark)

    return " AND ".join(dict.fromkeys(_MARK.sub(fill, text) for fill in (as_text, as_number)))


def _is_long(value: Scalar) -> bool:
    return bool(_LONG_NUMBER.fullmatch(str(value)))


def _plain(value: Scalar) -> Scalar:
    """True and 4.0 are 1 and 4, which a column of whole numbers takes on every server."""
    return int(value) if not isinstance(value, str) and value == int(value) else value


def _is_usable(value: Scalar) -> bool:
    if isinstance(value, str):
        return len(value) <= MAX_VALUE_CHARACTERS and not _UNSENDABLE.search(value)
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
