"""A filter's `:name` places, and the values that fill them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from chains.caller import Attribute, Scalar
from chains.database.engines.dialect import Dialect
from chains.errors import ForbiddenError
from chains.notices import Notice

MAX_VALUES = 10_000
MAX_VALUE_CHARACTERS = 1_000

# What a place takes. "any" is for one that nothing gives a type, such as a function's argument.
Kind = Literal["any", "text", "number", "whole", "boolean", "date", "time", "uuid"]
Values = Mapping[str, tuple[Scalar, ...]]

_PLACE = re.compile(
    r"(?P<list>\bin\s*\(\s*)?(?<![:\w]):(?P<name>[^\W\d]\w*)(?=(?P<end>\s*\))?)", re.I
)
# A place is written as a string while its filter is parsed and rewritten.
_MARK = re.compile("'\ue000(?P<name>\\w+)(?P<in_list>,?)(?: (?P<kind>\\w+)(?P<exact>=?))?\ue000'")
_LONG_NUMBER = re.compile("-?[1-9][0-9]{15,64}")
_UNSENDABLE = re.compile("[\x00\ud800-\udfff]")
_TRUTHS = {"true": 1, "1": 1, "false": 0, "0": 0}
_SHAPES: dict[Kind, tuple[str, str]] = {
    "number": (r"-?\d{1,65}(\.\d{1,30})?", Notice("database.kind_number", "a number")),
    "whole": (r"-?\d{1,65}", Notice("database.kind_whole", "a whole number")),
    "boolean": ("|".join(_TRUTHS), Notice("database.kind_boolean", "true or false")),
    "date": (
        r"\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?",
        Notice("database.kind_date", "a date such as 2026-01-31"),
    ),
    "time": (r"\d\d:[0-5]\d(:[0-5]\d)?", Notice("database.kind_time", "a time such as 09:30")),
    "uuid": (r"[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}", Notice("database.kind_uuid", "a UUID")),
}


class Place(NamedTuple):
    """`may_miss` if NULL there only makes one comparison match nothing.

    `as_null` is a value that the filter itself turns into NULL.
    """

    name: str
    kind: Kind
    may_miss: bool = False
    as_null: str = ""

    def mark(self, *, is_exact: bool = False) -> str:
        return f"'\ue000{self.name} {self.kind}{'_' * bool(self.as_null)}{'=' * is_exact}\ue000'"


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


def marked_name(string: str) -> str:
    """The attribute that a string of a marked filter stands for, or nothing."""
    mark = _MARK.fullmatch(f"'{string}'")
    return mark["name"] if mark else ""


def places_in(conditions: Iterable[str], dialect: Dialect) -> dict[str, bool]:
    """Each attribute's name, and whether every place of it takes a list."""
    places: dict[str, bool] = {}
    for condition in conditions:
        for mark in _MARK.finditer(with_marks(condition, dialect)):
            places[mark["name"]] = places.get(mark["name"], True) and bool(mark["in_list"])
    return places


def values_for(places: Mapping[str, bool], attributes: Mapping[str, Attribute]) -> Values:
    found = {}
    for name, takes_list in places.items():
        given = attributes.get(name, "")
        values = given if isinstance(given, (tuple, list)) else (given,)
        if not values or "" in values:
            raise _refusal(name, Notice("database.attribute_missing", "and you have none"))
        if len(values) > (MAX_VALUES if takes_list else 1):
            problem = Notice(
                "database.attribute_too_many",
                "and yours has {count:,} values, which is too many",
                count=len(values),
            )
            raise _refusal(name, problem)
        if not all(map(_is_usable, values)):
            problem = Notice(
                "database.attribute_unusable", "and yours is not a number or a short text"
            )
            raise _refusal(name, problem)
        found[name] = tuple(map(_plain, values))
    return found


def for_digest(values: Values, dialect: Dialect) -> dict[str, str]:
    """Stored results hold a digest of this, so its form is fixed."""
    written = {}
    for name, own in values.items():
        written[name] = ", ".join(map(dialect.literal, own))
        long = {each for each in own if _LONG_NUMBER.fullmatch(str(each))}
        if dialect.compares_through_floats and long:
            numbers = (str(each) if each in long else dialect.literal(each) for each in own)
            written[f"{name} as numbers"] = ", ".join(numbers)
    return written


def bound(
    filters: Iterable[Sequence[Place]], values: Values, dialect: Dialect, collation: str
) -> dict[str, str]:
    """The SQL for each mark. Raises for a value that a server would have to guess the meaning of.

    One that fits another place of its filter may miss, as in `:shop = 'all' OR shop = :shop`.
    """
    literals = {}
    for places in filters:
        for name in {place.name for place in places}:
            own = [place for place in places if place.name == name]
            written = {p: [_literal(each, p, dialect) for each in values[name]] for p in own}
            fits_one = all(any(each) for each in zip(*written.values(), strict=True))
            for place, texts in written.items():
                if not all(texts) and not (place.may_miss and fits_one):
                    kind = _SHAPES[place.kind][1]
                    problem = Notice(
                        "database.attribute_unfit", "and yours is not {kind}", kind=kind
                    )
                    raise _refusal(name, problem)
                literals[place.mark()] = ", ".join(text or "NULL" for text in texts)
                if collation:
                    exact = (f"{text} COLLATE {collation}" for text in texts)
                    literals[place.mark(is_exact=True)] = ", ".join(exact)
    return literals


def filled(text: str, literals: Mapping[str, str]) -> str:
    """A place with no literal is NULL, as when a filter is only checked."""
    return _MARK.sub(lambda mark: literals.get(mark[0], "NULL"), text)


def _literal(value: Scalar, place: Place, dialect: Dialect) -> str:
    """Empty if the value is not of the place's kind."""
    if (kind := place.kind) == "any" or value == place.as_null:
        return dialect.literal(value)
    text = format(Decimal(repr(value)), "f") if isinstance(value, float) else str(value)
    if kind == "text":
        return dialect.literal(text)
    if not re.fullmatch(_SHAPES[kind][0], text, re.ASCII | re.IGNORECASE):
        return ""
    if kind == "date":
        try:
            datetime.fromisoformat(text)
        except ValueError:
            return ""
    if kind in ("number", "whole"):
        # Not as a text: MySQL compares that with a number through floats, where long ids are alike.
        return f"({text})"
    return dialect.literal(_TRUTHS[text.lower()] if kind == "boolean" else text)


def _refusal(name: str, problem: str) -> ForbiddenError:
    return ForbiddenError(
        Notice(
            "database.attribute_needed",
            "Your role limits rows by the attribute {name!r}, {problem}. Ask the operator.",
            name=name,
            problem=problem,
        ),
        code="missing_attribute",
    )


def _plain(value: Scalar) -> Scalar:
    """True and 4.0 are 1 and 4, which a column of whole numbers takes on every server."""
    return int(value) if not isinstance(value, str) and value == int(value) else value


def _is_usable(value: Scalar) -> bool:
    if isinstance(value, str):
        return len(value) <= MAX_VALUE_CHARACTERS and not _UNSENDABLE.search(value)
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
