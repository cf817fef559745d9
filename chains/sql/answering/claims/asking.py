"""Tells a question that offers choices from one that states a figure on its way."""

import re
from collections.abc import Sequence

from chains.sql.answering.claims.reading.sentence import Sentence, as_year
from chains.text.numerals import Number, levelled, numbers_in

_ASKS = re.compile(
    r"\b(?:do|does|did|would|should|shall|can|could|which|what|is it|is that|are you|mean)\b"
    r"|请问|[您你哪]|是[否指]|[需想]要|要不要"
)
_DIGITS_OF_A_CONSTANT, _DAYS = 2, 365


def is_a_constant(number: Number) -> bool:
    """A number such as 12, 100 or 0.15 may be the model's own. A longer one is a figure."""
    digits = number.value.normalize().as_tuple().digits
    return len(digits) <= _DIGITS_OF_A_CONSTANT or number.value == _DAYS or bool(as_year(number))


def without_invented_options(options: Sequence[str], read: str) -> list[str]:
    """A choice may name a stored value that the model has `read`, and may state no figure."""
    known = {each.value for each in numbers_in(levelled(read))}
    return [
        option
        for option in options
        if all(is_a_constant(each) or each.value in known for each in Sentence(option).numbers)
    ]


def states_nothing(line: str, options: Sequence[str] = ()) -> bool:
    """As "Do you mean the top 10?" or one of the `options`, but not "There are 50, so which?"."""
    plain = line.replace("*", "").rstrip()
    for option in (each for each in options if each in plain and len(plain) < len(each) + 12):
        if not Sentence(plain.replace(option, " ")).numbers:
            return True
    if not plain.endswith(("?", "？")):
        return False
    sentence = Sentence(plain)
    # The clause in which the asking begins.
    asks = _ASKS.search(sentence.text)
    commas = re.finditer(r"[,;:](?!\d)|[;—]", sentence.text[: asks.start()] if asks else "")
    start = max((each.end() for each in commas), default=0)
    return all(each.start >= start and is_a_constant(each) for each in sentence.numbers)
