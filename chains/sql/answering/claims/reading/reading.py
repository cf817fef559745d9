"""A sentence read against one result: which rows and measures each of its parts is about."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from chains.sql.answering.claims.reading.binding import LabelBinder, Tie, Topic, measures_by_number
from chains.sql.answering.claims.reading.cues import DIRECTIONS, REST, Cue, wording
from chains.sql.answering.claims.reading.groups import (
    UNIT,
    Group,
    asides_in,
    follows_from,
    groups_in,
    runs_in,
)
from chains.sql.answering.claims.reading.labels import Mention
from chains.sql.answering.claims.reading.measure_words import MeasureWords, most_named
from chains.sql.answering.claims.reading.mentions import Mentions
from chains.sql.answering.claims.reading.sentence import Sentence, Spanned, blanked, covers
from chains.sql.answering.facts.columns import Measure
from chains.sql.answering.facts.table import ResultTable, Rows, united
from chains.text.numerals import Number, levelled

SpannedT = TypeVar("SpannedT", bound=Spanned)
_CLAUSE_END = re.compile(
    r"[,;|—。]|\b(?:and|but|yet|while|whereas|followed by|although|though|despite|which|then"
    r"|before)\b|而|但|且|其次|其中",
    re.ASCII,
)
_PRONOUN = wording(
    r"it|its|they|their|he|his|she|her|this|that|the same",
    "该|其(?![中次余他])|[它他她]|这(?=[也是])|当[月天日年]",
)
_LEVEL = re.compile(
    r"(?:\b(?:to|at|reach\w*|hit\w*|(?:high|low|peak) of)(?: (?:a|an|just|only))?|(?<!达)[至到])"
    r"(?:[\x01 ]+(?:'s|的)?|[^\x00-\x7f]{1,4}的)? *\Z",
    re.ASCII,
)
# After a number, only a noun or a comparative gives it a direction: "3 regions grew" is a count.
_TRAILING_CUE = wording(
    r"increase|decrease|growth|drop|rise|decline|gain|loss|dip|jump|up|down|lift|improvement|\w+er"
    r"|more|less|ahead|behind|above|below|over|under|short\w*( of)?|deficit|surplus",
    "增[长幅]|[降涨跌]幅|下[降滑]|亏损|缺口",
)
_FILLER = re.compile(r"[\x01 (]*(?:by|or|即|约)?[ (]*")


@dataclass(eq=False)
class Subject:
    """A result, how sentences name its parts, and what the answer has said of it so far."""

    table: ResultTable
    questions: str
    # How many of its rows the model saw.
    shown: int
    # What a sentence that names no row may still be about.
    carried: list[Mention] = field(default_factory=list)
    # Of the last sentence that named any rows, and of all.
    earlier: list[Mention] = field(default_factory=list)
    named: list[Mention] = field(default_factory=list)
    last_rank: Cue | None = None

    @cached_property
    def known(self) -> str:
        return levelled(" ; ".join([self.questions, *(each.title for each in self.table.columns)]))

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.table, self.known)

    @cached_property
    def measure_words(self) -> MeasureWords:
        return MeasureWords(self.table)

    @cached_property
    def asked(self) -> Sentence:
        return Sentence(self.questions)

    def hear(self, reading: "Reading") -> None:
        """Once a sentence has passed."""
        subjects = (group for group in reading.groups if not group.is_base)
        if named := [each for group in subjects for each in group.members if each.rows]:
            self.carried = [*named, *(each for each in reading.carried if len(each.rows) > 1)]
            self.earlier = named
        self.named += reading.mentions
        ranks = [cue for cue in reading.cues if cue.kind in ("extreme", "merit")]
        self.last_rank = ranks[-1] if ranks else self.last_rank


class Reading:
    """In its `text`, a mention is a run of \\1 and a number one of \\2."""

    def __init__(self, sentence: Sentence, subject: Subject, mentions: Sequence[Mention]) -> None:
        self.sentence, self.subject, self.mentions = sentence, subject, mentions
        self.table = table = subject.table
        self.numbers = [n for n in sentence.numbers if not any(covers(m, n) for m in mentions)]
        names: list[Spanned] = [*mentions, *sentence.dates, *sentence.clocks, *sentence.codes]
        text = blanked(sentence.text, ((each.start, each.end) for each in names), "\1")
        self.text = text = blanked(text, (each.outer for each in self.numbers), "\2")
        self.measure_words = subject.measure_words.in_text(text, sentence)
        self.cues = [cue for cue in sentence.cues if not self._is_part_of_a_name(cue)]
        # One that is of every row tells none apart.
        telling = [each for each in mentions if each.column is None or not each.rows >= table.body]
        self.times = {each.index for each in (*table.times, table.timeline) if each}
        self.groups = groups_in(text, telling, self.times)
        self._asides = asides_in(text, self.numbers)
        self.runs = list(runs_in(text, [n for n in self.numbers if n not in self._asides]))
        lists = [(each.start, each.end) for each in self.groups]
        self._whole = blanked(text, [*lists, *((r[0].start, r[-1].end) for r in self.runs)], "\3")
        subjects = {each.dimension for each in self.groups if not each.is_base}
        self.carried = [each for each in subject.carried if each.dimension not in subjects]

    def clause(self, position: int) -> tuple[int, int]:
        start = 0
        for found in _CLAUSE_END.finditer(self._whole):
            if found.start() > position:
                return start, found.start()
            start = found.end() if found.end() <= position else found.start()
        return start, len(self._whole)

    def within(self, position: int, parts: Iterable[SpannedT]) -> list[SpannedT]:
        """Those in the clause at that place."""
        start, end = self.clause(position)
        return [each for each in parts if start <= each.start < end]

    def says(self, words: re.Pattern[str], position: int) -> bool:
        """In the clause at that place, or in the heading of its column."""
        heading = self.sentence.heading_at(position)
        return bool(words.search(self.text, *self.clause(position)) or words.search(heading))

    def run_of(self, number: Number) -> list[Number]:
        return next((run for run in self.runs if number in run), [number])

    def is_origin(self, number: Number) -> bool:
        return follows_from(self.text, number.outer[0])

    def is_level(self, number: Number) -> bool:
        """As in "fell to 133", where the number is not how far."""
        starts = {number.outer[0], self.run_of(number)[0].outer[0]}
        # In 超出600万的预算, the number is what is exceeded.
        is_a_base = self.text.startswith("的", number.outer[1]) and re.search(
            "[出于]$", self.text[: number.outer[0]]
        )
        is_level = any(
            _LEVEL.search(self.text[:at]) or follows_from(self.text, at) for at in starts
        )
        return is_level or bool(is_a_base)

    def direction(self, number: Number) -> tuple[Cue | None, bool]:
        """The word that gives a number its direction, and whether it is said of this very one."""
        text, run = self.text, self.run_of(number)
        cues = [each for each in self.cues if each.kind in DIRECTIONS]
        for cue in self.within(number.start, (each for each in cues if each.start >= run[-1].end)):
            is_beside = re.fullmatch(f"{UNIT}的?", text[run[-1].outer[1] : cue.start])
            leads_on = re.match(r" *(?:by|to|of|[了至到为达])? *\x02", text[cue.end :])
            if is_beside and not leads_on and _TRAILING_CUE.fullmatch(text, cue.start, cue.end):
                return cue, True
        if not (earlier := [each for each in cues if each.start <= number.start]):
            return None, False
        cue, (start, _) = earlier[-1], self.clause(number.start)
        before = [each for each in self.numbers if cue.end <= each.start < run[0].start]
        if not before:
            return cue, cue.start >= start
        # The verb is understood in "East grew 5% and West 3%", and in "up 50 (5%)".
        gap = text[max(start, before[-1].outer[1]) : run[0].outer[0]]
        is_understood = _FILLER.fullmatch(re.sub(f"^{UNIT}(?=\\()", "", gap))
        is_alike = before[-1].kind == number.kind or number.kind == "percent"
        return cue, bool(is_understood) and is_alike and not self.is_level(before[-1])

    @cached_property
    def topics(self) -> dict[Number, Topic]:
        topics: dict[Number, Topic] = defaultdict(self._carried_topic)
        for dimension in {each.dimension for each in self.groups}:
            groups = [each for each in self.groups if each.dimension == dimension]
            binder = LabelBinder(self.text, self.clause, groups)
            for run in self.runs:
                binder.bind(run, topics)
        for aside, number in self._asides.items():
            topics[aside] = topics[number].keeping(lambda _: True)
        for number in self.numbers if self.sentence.headings else ():
            heading = Sentence(self.sentence.heading_at(number.start))
            for mention in self.subject.mentions.in_sentence(heading):
                topics[number].give(Group([mention]), Tie.OWN)
        return topics

    def topic_at(self, cue: Cue) -> Topic:
        """Who a cue is said of: those named in its clause, or else last before it."""
        topic, (start, _) = self._carried_topic(), self.clause(cue.start)
        subjects = [each for each in self.groups if not (each.is_base or each.is_exception)]
        for group in (each for each in subjects if each.end <= start):
            topic.give(group, Tie.APART)
        if REST.search(self.text, start, cue.start):
            return self._the_rest(start)
        near = self.within(cue.start, subjects)
        # The last to be given wins: the nearest before it, or else after it.
        near.sort(key=lambda each: (each.end <= cue.start, -abs(each.start - cue.start)))
        for group in near:
            topic.give(group, Tie.OWN)
        return topic

    def measures_of(self, number: Number) -> list[Measure]:
        """Empty if its words name none."""
        if heading := self.sentence.heading_at(number.start):
            return most_named(self.subject.measure_words.in_text(heading), self.table.measures)
        return self._measures[number]

    def rows_of(self, group: Group) -> Rows:
        rows = united(each.rows for each in group.members)
        if not group.is_range:
            return rows
        is_time = group.members[0].column in self.times
        steps = self.table.by_period(self.table.body) if is_time else []
        steps = steps or [frozenset([row]) for row in sorted(self.table.body)]
        places = [place for place, each in enumerate(steps) if each & rows]
        return rows | united(steps[min(places) : max(places) + 1] if places else [])

    def scope(self, topic: Topic, but: Hashable = None) -> Rows:
        """A label that is only left over gives way, if no row has it with the others."""
        rows = self.table.body | self.table.totals
        groups = [group for each, group in topic.groups.items() if each != but]
        for group in sorted(groups, key=lambda each: (-topic.ties[each.dimension], -each.start)):
            both = rows & self.rows_of(group)
            rows = both if both or topic.ties[group.dimension] == Tie.OWN else rows
        return rows - self.table.totals or rows

    @cached_property
    def _measures(self) -> dict[Number, list[Measure]]:
        words, measures = self.measure_words, self.table.measures
        runs = sorted(
            [*self.runs, *([each] for each in self._asides)], key=lambda run: run[0].start
        )
        return measures_by_number(self.text, self.clause, runs, words, measures)

    @property
    def topics_carried(self) -> list[Group]:
        return list(self._carried_topic().groups.values())

    def _the_rest(self, start: int) -> Topic:
        """Those that have not been named before this place."""
        topic, named = Topic(), [m for g in self.groups for m in g.members if m.end <= start]
        if (named := named or self.subject.earlier) and (
            rest := self.table.body - united(m.rows for m in named)
        ):
            topic.give(Group([Mention(start, start, "the rest", rest)]), Tie.OWN)
        return topic

    def _carried_topic(self) -> Topic:
        """What was named before, if the sentence opens with a pronoun or only has a base."""
        topic, pronoun = Topic(), _PRONOUN.search(self.text)
        opens = pronoun and not self.text[: pronoun.start()].strip(" -")
        if opens or (
            self.groups and all(each.is_base and not each.is_origin for each in self.groups)
        ):
            for each in reversed(self.carried):
                topic.give(Group([each]), Tie.LEFT_OVER)
        return topic

    def _is_part_of_a_name(self, cue: Cue) -> bool:
        """Of a label, or of a measure such as 最大回撤."""
        if any(covers(each, cue) for each in self.mentions):
            return True
        word, titles = self.text[cue.start : cue.end], [each.title for each in self.table.measures]
        if cue.kind == "extreme" and not word.isascii():
            return any(self.text[cue.start : cue.end + 1] in title for title in titles)
        word = {"minimum": "min", "maximum": "max"}.get(word, word)
        return cue.kind != "trend" and any(word in re.split("[ (]", title) for title in titles)
