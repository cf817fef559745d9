"""Keeps a figure that a model makes up out of what it says that it assumes."""

from collections.abc import Sequence

from chains.notices import Notice
from chains.sql.answering.claims.given import DURATION
from chains.sql.answering.claims.reading.sentence import Sentence, as_year
from chains.text.numerals import Number, levelled, numbers_in


def without_invented_figures(assumptions: Sequence[str], *sources: str) -> list[str]:
    """An assumption is written before the rows exist, so any figure in it must have a source."""
    known = {each.value for source in sources for each in numbers_in(levelled(source))}

    def is_invented(number: Number, text: str) -> bool:
        is_known = not known.isdisjoint((number.value, number.value / 100))
        return not (is_known or as_year(number) or DURATION.match(text, number.end))

    read = ((each, Sentence(each)) for each in assumptions)
    return [
        assumption
        for assumption, sentence in read
        if isinstance(assumption, Notice)
        or not any(is_invented(each, sentence.text) for each in sentence.numbers)
    ]
