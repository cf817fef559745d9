"""The words of a sentence that tell one measure of a result from another."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlglot import exp

from chains.knowledge.retrieval.vocabulary import SYNONYMS
from chains.sql.answering.claims.reading.cues import AVERAGE, wording
from chains.sql.answering.claims.reading.labels import chinese_words, senses_of
from chains.sql.answering.claims.reading.sentence import Sentence, blanked
from chains.sql.answering.facts.columns import Measure, spaced
from chains.sql.answering.facts.table import ResultTable
from chains.text import chinese
from chains.text.dates import Period, dates_in
from chains.text.words import STOP_WORDS, stem, terms, words

_SPANS = "day|week|month|quarter|year|period"
# What many words say in one way. A name that begins with ~ is of a time.
_CONCEPTS = {
    "~now": wording(
        rf"(?:this|current|curr?)(?= (?:{_SPANS})|$)|cy|ty|benyue|jinnian",
        "[本今当][年月周季期天日]",
    ),
    "~before": wording(
        rf"last(?= (?:{_SPANS}))|prev|previous|prior|ly|py|shangyue|qunian",
        "上个?[年月周季期]|去年|同期|昨[天日]",
    ),
    "avg": AVERAGE,
    "rate": wording("rates?|percentages?", "(?<=[^\\x00-\\x7f])率"),
    "max": wording("max|maximum|highest|largest|longest|heaviest|most expensive", "最[高大长贵重]"),
    "min": wording("min|minimum|lowest|smallest|shortest|lightest|cheapest", "最[低小短轻]|最便宜"),
}
# Any column may be called by these.
_VAGUE = frozenset(terms(f"number num count cnt value n total sum pct percent star {_SPANS}"))
_VAGUE |= {"averag", "数量", "总数", "合计", "金额"}
_PRESENT = {"spent": "spend", "won": "wins"}
_MOST_WHOLE_NAMES = 30
_PER = re.compile(r"\bper (?!hour|day|week|month|quarter|year)[a-z]+")


class MeasureWord(NamedTuple):
    start: int
    end: int
    measures: frozenset[Measure]
    # Of a time, as in `sales_2024` or `last_year`.
    is_time: bool = False
    # Otherwise it only keeps a measure from being ruled out, as a synonym does.
    is_sure: bool = True


def most_named(found: Iterable[MeasureWord], among: Iterable[Measure]) -> list[Measure]:
    """Empty unless the words surely name one."""
    among, scores = list(among), Counter[Measure]()
    found = [word for word in found if not word.measures.isdisjoint(among)]
    for word in found:
        scores.update(dict.fromkeys(word.measures, 1 + word.is_sure))
    best = max((scores[each] for each in among), default=0)
    return [each for each in among if scores[each] == best] * any(w.is_sure for w in found)


class MeasureWords:
    def __init__(self, table: ResultTable) -> None:
        self._count = len(table.measures)
        self._sure: dict[str | Period, set[Measure]] = defaultdict(set)
        self._near: dict[str | Period, set[Measure]] = defaultdict(set)
        self._noted: dict[str | Period, set[Measure]] = defaultdict(set)
        longest_first = sorted(table.measures, key=lambda each: -len(each.title))
        self._whole_names = [
            (each, re.compile(rf"(?<![a-z]){re.escape(each.title)}(?![a-z])"))
            for each in longest_first[: _MOST_WHOLE_NAMES * (self._count > 1)]
            if (keys := list(_keys_of(each.title))) and not any(map(_is_a_time, keys))
        ]
        source = table.sql.tree.find(exp.From)
        counted = source.this.name if source and isinstance(source.this, exp.Table) else ""
        titles = {stem(each.title) for each in table.measures}
        for each in table.measures if self._count > 1 else ():
            own = set(_keys_of(each.title)) | ({each.aggregate} & _CONCEPTS.keys())
            made_of = f"{each.made_of} {spaced(counted) if each.aggregate == 'count' else ''}"
            # An expression with no alias is known by what it is made of.
            own |= set(_keys_of(made_of)) - {"id"} if "(" in each.name else set()
            own |= {"rate"} if each.percent_factors else set()
            near = {other for key in own for other in SYNONYMS.get(str(key), ())} - titles
            for key in own:
                self._sure[key].add(each)
            for key in near:
                self._near[key].add(each)
            for key in terms(f"{made_of} {each.notes}"):
                self._noted[key].add(each)
            for start, end in chinese_words(each.title):
                for sense in senses_of(each.title[start:end]) - _VAGUE:
                    self._noted[sense].add(each)

    def in_text(self, text: str, sentence: Sentence | None = None) -> list[MeasureWord]:
        """`text` has its labels blanked out."""
        found = []
        # In "revenue per order", the order is not what is measured.
        text = _PER.sub(lambda found: " " * len(found[0]), text)
        for start, end, keys in _words_of(text, sentence) if self._sure else ():
            sure = {each for key in keys for each in self._sure.get(key, ())}
            near = {each for key in keys for each in self._near.get(key, ())}
            if sure and len(keys) > 1:
                near = set()  # Of a translation's senses, the one that fits is meant.
            elif not sure and len(keys) == 1:
                near |= {each for key in keys for each in self._noted.get(key, ())}
            is_time = any(map(_is_a_time, keys))
            if 0 < len(measures := frozenset(sure | near if not is_time else sure)) < self._count:
                found.append(MeasureWord(start, end, measures, is_time, bool(sure)))
        # "Stock" is the whole name of one column, and only a part of that of `safety_stock`.
        for measure, whole in self._whole_names:
            for each in list(whole.finditer(text)):
                found.append(MeasureWord(*each.span(), frozenset([measure])))
                text = blanked(text, [each.span()])
        return sorted(found, key=lambda word: word.start)


def _is_a_time(key: str | Period) -> bool:
    return isinstance(key, Period) or key.startswith("~")


def _keys_of(title: str) -> Iterator[str | Period]:
    for name, concept in _CONCEPTS.items():
        yield from [name] * bool(concept.search(title))
    dates = dates_in(title)
    yield from (date.readings[0] for date in dates)
    yield from (Period(int(year)) for year in re.findall(r"(?:19|20)\d\d", title) if not dates)
    for concept in (each for name, each in _CONCEPTS.items() if name != "rate"):
        title = concept.sub(" ", title)
    yield from (
        term
        for term in (
            stem(_PRESENT.get(each, each)) for each in words(title) if each not in STOP_WORDS
        )
        if term not in _VAGUE | {"rate"} and not term.isdigit()
    )


def _words_of(text: str, sentence: Sentence | None) -> Iterator[tuple[int, int, set[str | Period]]]:
    """Each with what it may be known by."""
    for name, concept in _CONCEPTS.items():
        for found in list(concept.finditer(text)):
            yield *found.span(), {name}
            if name != "rate":
                text = text[: found.start()] + " " * len(found[0]) + text[found.end() :]
    for date in sentence.dates if sentence else dates_in(text):
        yield date.start, date.end, set(date.readings)
    for year in re.finditer(r"(?<!\d)(?:19|20)\d\d(?!\d|年)", text):
        yield *year.span(), {Period(int(year[0]))}
    for word in re.finditer("[a-z]{2,}", text):
        if word[0] not in STOP_WORDS and stem(word[0]) != "rate":
            yield *word.span(), {stem(_PRESENT.get(word[0], word[0]))}
    for run in chinese.HAN_RUN.finditer(text):
        for place, pair in enumerate(words(run[0]), run.start()):
            yield place, place + len(pair), {pair}
    for start, end in chinese_words(text):
        if end - start > 1:
            spelt = {stem("".join(each)) for each in chinese.readings(text[start:end])}
            yield start, end, {*spelt, *senses_of(text[start:end]) - _VAGUE - {"rate"}}
