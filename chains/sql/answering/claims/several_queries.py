"""Tells the results of several queries apart by what each was asked for."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from sqlglot import exp

from chains.sql.answering.claims.given import Givens
from chains.sql.answering.claims.reading.labels import Mention
from chains.sql.answering.claims.reading.sentence import Sentence, as_year
from chains.sql.answering.facts.table import ResultTable
from chains.text.numerals import levelled


class Filters(NamedTuple):
    """The texts that a query's rows were chosen by, as `region = 'East'`, and its dates."""

    texts: frozenset[str]
    dates: Givens

    @classmethod
    def of(cls, table: ResultTable, today: date) -> "Filters":
        tests = (each for each in table.sql.tree.find_all(exp.EQ) if each.find_ancestor(exp.Where))
        texts = (levelled(each.right.name) for each in tests if each.right.is_string)
        dates = Givens(today)
        dates.add_text(table.run["question"], "question")
        dates.add_query(table.sql.tree)
        return cls(frozenset(t for t in texts if len(t) > 1 and not t[0].isdigit()), dates)


def mentions_of_filters(
    sentence: Sentence, table: ResultTable, own: Filters, others: Sequence[Filters]
) -> Iterator[Mention]:
    """Its own filter names all of a result's rows, and another query's names none of them."""
    for text in {text for each in (own, *others) for text in each.texts} if own.texts else ():
        if not all(text in each.texts for each in (own, *others)):
            rows = table.body if text in own.texts else frozenset()
            for found in re.finditer(rf"(?<![a-z\d]){re.escape(text)}(?![a-z\d])", sentence.text):
                yield Mention(*found.span(), "asked about", rows)
    dates = (*sentence.dates, *filter(None, map(as_year, sentence.numbers)))
    for written in dates if others and own.dates.has_dates else ():
        have = [each.dates.of_date(written.readings) is not None for each in (own, *others)]
        if any(have) and not all(have):
            rows = table.body if have[0] else frozenset()
            yield Mention(written.start, written.end, "asked when", rows)
