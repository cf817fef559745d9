"""A sentence read against one result: which rows and which measure each of its parts is about."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from chains.sql.answering.claims.cues import RANGE, Cue, wording
from chains.sql.answering.claims.mentions import Mention, Mentions
from chains.sql.answering.claims.sentence import Sentence, blanked, clause_around, covers
from chains.sql.answering.facts.table import ResultTable, Rows
from chains.text.numerals import Number

# In the text that these patterns read, a mention is a run of \1 and a number one of \2.
_HAN = r"[^\x00-\x7f、。]"
_AND = r"(?:,? *(?:and|or|&|as well as)|[、和与及或/]|以及)"
_LIST_GAP = re.compile(
    rf" *(?:[a-z]+ |{_HAN}{{1,2}}?)?(?:{_AND}|(?P<comma>,)) *(?:the |in )?[\"']?"
)
_RANGE_GAP = re.compile(r" *(?:to|through|thru|until|[-~到至]) *")
_UNIT = rf"(?: *%| +(?!(?:and|but|while|to|from|in|for|than|vs|versus|against)\b)[a-z]+){{0,3}} *{_HAN}{{0,3}}? *"
_RUN_GAP = re.compile(
    rf"{_UNIT}(?:{_AND}|,|(?P<pair>to|vs\.?|versus|against|[-~到至]|{_HAN}{{2}}[到至]))? *"
)
_ATTACHING = re.compile(
    rf"{_UNIT}(?:(?:in|for|at|by|on|during|(?:came |coming )?from|(?:went|paid) to) +(?:the +)?[\x01 ]*(?:[a-z]+ +)?"
    r"|(?P<bracket>\()[\x01 ,、]*|(?P<possessive>的|来自) *)[\"']?"
)
_BASE = re.compile(
    r"(?:\b(?:than|ahead of|behind|vs\.?|versus|compared (?:with|to)|against|over|above|below|since"
    r"|beat\w*|out[a-z]+|exceed\w*|surpass\w*|trail\w*|lag\w*|relative to|(?:that|those) of|times|twice|double"
    r"|as \w+ as|of(?= +\x01+'s)|leads|led)(?: (?:in|that|the|those|of))* *|(?:(?<![占配])[比较]|[高低多少大小]于|超过了?|领先于?|落后于?|不[及如]|[是为](?=[\x01 ]+[^;,]{0,6}的[ 约]*\x02)) *)\Z",
    re.ASCII,
)
_ORIGIN = re.compile(
    r"(?:\b(?:from|since|after)(?: (?:a|an|the|its)(?: \w+){0,2})?|[从由自]) *\Z", re.ASCII
)
_SCOPE_BEFORE = re.compile(
    r"(?:\b(?:in|for|among|within|during|on|at|across)(?: the)?|在) *\Z", re.ASCII
)
_SCOPE_AFTER = re.compile(rf"'s| *{_HAN}{{0,3}}?[中里内的]")
_JUST_AFTER = re.compile(
    rf"(?:'s(?: [a-z]+){{0,3}}| *{_HAN}{{0,6}}的|(?: [a-z]+)?,? (?:at|(?:which|who) \w+)| *{_HAN}{{0,2}} *\(|:| *)[ (]*"
)
_LEVEL = re.compile(
    r"(?:\b(?:to|at|from|reach\w*|hit\w*|(?:high|low|peak) of)(?: (?:a|an|just|only))?|(?<!达)[至到]|[从由]) *\Z",
    re.ASCII,
)
_PRONOUN = wording(
    r"it|its|they|their|he|his|she|her|(?:this|that|the same) [a-z]+",
    "该|其(?![中次余他])|[它他她]|当[月天日年]",
)
_DIRECTED = ("trend", "loss", "compare")


@dataclass(eq=False)
class Group:
    """Mentions of one dimension that are listed together, or the two ends of a range."""

    members: list[Mention]
    is_range: bool = False
    # What something is compared with, or where a change began.
    is_base: bool = False
    is_origin: bool = False
    is_scope: bool = False

    @property
    def start(self) -> int:
        return self.members[0].start

    @property
    def end(self) -> int:
        return self.members[-1].end

    @property
    def dimension(self) -> Hashable:
        return self.members[0].dimension


@dataclass
class Topic:
    """What a number or a cue is about. Its `own` dimensions are surely meant for it."""

    groups: dict[Hashable, Group] = field(default_factory=dict)
    own: set[Hashable] = field(default_factory=set)


class Reading:
    """`carried` is what the sentences before were about."""

    def __init__(
        self,
        sentence: Sentence,
        table: ResultTable,
        index: Mentions,
        mentions: Sequence[Mention],
        carried: Sequence[Mention],
    ) -> None:
        self.sentence, self.table, self.index, self.mentions = sentence, table, index, mentions
        self.numbers = [n for n in sentence.numbers if not any(covers(m, n) for m in mentions)]
        self.cues = [cue for cue in sentence.cues if not any(covers(m, cue) for m in mentions)]
        spans = [*(each[:2] for each in (*mentions, *sentence.dates)), *sentence.codes]
        text = blanked(blanked(sentence.text, spans, "\1"), (n.outer for n in self.numbers), "\2")
        self.text = text
        # One that is of every row tells none apart.
        telling = [each for each in mentions if each.is_telling or not each.rows >= table.body]
        self.groups = sorted(self._grouped(telling), key=lambda group: group.start)
        self._joined = blanked(text, ((each.start, each.end) for each in self.groups), "\1")
        self.runs = list(self._runs())
        self._joined = blanked(
            self._joined, ((r[0].end, r[-1].start) for r in self.runs if r[1:]), "\2"
        )
        dimensions = {each.dimension for each in self.groups}
        self.carried = [each for each in carried if each.dimension not in dimensions]
        self.topics: dict[Number, Topic] = defaultdict(Topic)
        for dimension in dimensions:
            self._bind([each for each in self.groups if each.dimension == dimension])
        if self.goes_on:
            for each in self.numbers:
                self.topics[each].groups |= self._carried_groups

    @cached_property
    def goes_on(self) -> bool:
        """Whether it opens with a pronoun for what was named before."""
        found = _PRONOUN.search(self.text) if self.carried and not self.groups else None
        return found is not None and not self.text[: found.start()].strip(" -")

    def clause(self, position: int) -> tuple[int, int]:
        return clause_around(self._joined, position)

    def says(self, words: re.Pattern[str], position: int) -> bool:
        """In the clause at that place, or in the heading of its column."""
        heading = self.sentence.heading_at(position)
        return bool(words.search(self.text, *self.clause(position)) or words.search(heading))

    def within(self, position: int, parts: Iterable["Spanning"]) -> list["Spanning"]:
        start, end = self.clause(position)
        return [each for each in parts if start <= each.start < end]

    def is_origin(self, start: int) -> bool:
        """As the 100 of "from 100 to 150" is, and that of 从1月的100."""
        before = re.sub("\1+ *(?:'s|的)? *\\Z", "", self.text[:start])
        return _ORIGIN.search(before) is not None

    def is_level(self, number: Number) -> bool:
        """As in "fell to 133", where the number is not how far."""
        before = re.sub("\1+ *(?:'s|的)? *\\Z", "", self.text[: number.outer[0]])
        run = self.run_of(number)
        return bool(
            _LEVEL.search(before) or (run[1:] and _LEVEL.search(self.text[: run[0].outer[0]]))
        )

    def rows_of(self, group: Group) -> Rows:
        ends = [each.period for each in group.members if each.period]
        if not group.is_range or len(ends) < 2:
            return frozenset[int]().union(*(each.rows for each in group.members))
        periods = self.table.by_period(self.table.body)
        places = [p for p, rows in enumerate(periods) for m in group.members if rows & m.rows]
        between = periods[min(places) : max(places) + 1] if places else []
        return frozenset[int]().union(*between, *(each.rows for each in group.members))

    def scope(self, topic: Topic, but: Hashable = None) -> Rows:
        """A dimension that is only left over from earlier words gives way, if no row has both."""
        rows = self.table.body | self.table.totals
        groups = [group for each, group in topic.groups.items() if each != but]
        for group in sorted(
            groups, key=lambda each: (each.dimension not in topic.own, -each.start)
        ):
            if (both := rows & self.rows_of(group)) or group.dimension in topic.own:
                rows = both
        return rows - self.table.totals or rows

    def topic_at(self, cue: Cue) -> Topic:
        """Who a cue is said of: those named in its clause, or else last before it."""
        topic = Topic(dict(self._carried_groups) if self.goes_on else {})
        start, end = self.clause(cue.start)
        subjects = [each for each in self.groups if not each.is_base]
        topic.groups |= {each.dimension: each for each in subjects if each.end <= start}
        near = [each for each in subjects if start <= each.start < end]
        for group in sorted(
            near, key=lambda each: (each.end <= cue.start, -abs(each.start - cue.start))
        ):
            topic.groups[group.dimension] = group
            topic.own.add(group.dimension)
        return topic

    def direction(self, number: Number) -> tuple[Cue | None, bool]:
        """The word that gives a number its direction, and whether it is said of this very number."""
        run = self.run_of(number)
        cues = [each for each in self.cues if each.kind in _DIRECTED]
        start, end = self.clause(number.start)
        for cue in cues:
            gap = self.text[run[-1].outer[1] : cue.start]
            is_after = run[-1].end <= cue.start < end and re.fullmatch(
                rf"{_UNIT}|[-a-z ]{{0,16}}", gap
            )
            if is_after and not any(
                cue.end <= n.start < min(end, cue.end + 12)
                and self.text[cue.end : n.outer[0]].strip() in ("", "by", "to", "了", "至", "到")
                for n in self.numbers
            ):
                return cue, True
        earlier = [each for each in cues if each.start <= number.start]
        if not earlier:
            return None, False
        cue = earlier[-1]
        is_first = "\2" not in self.text[cue.end : run[0].outer[0]]
        # In "East grew 5% and West 3%", the verb is understood.
        is_understood = not self.text[start : run[0].outer[0]].replace("by", "").strip("\1 (")
        before = [each for each in self.numbers if cue.end <= each.start < number.start]
        is_alike = all(each.kind == number.kind for each in before) and bool(before)
        return cue, (cue.start >= start and is_first) or (is_understood and is_alike)

    def run_of(self, number: Number) -> list[Number]:
        return next(run for run in self.runs if number in run)

    @cached_property
    def _carried_groups(self) -> dict[Hashable, Group]:
        return {each.dimension: Group([each]) for each in reversed(self.carried)}

    def _grouped(self, mentions: Sequence[Mention]) -> Iterator[Group]:
        groups: list[Group] = []
        for mention in mentions:
            last = groups[-1] if groups and groups[-1].dimension == mention.dimension else None
            gap = self.text[last.end : mention.start].strip("\"'") if last else ""
            is_between = (
                last and gap.strip() == "and" and self.text[: last.start].endswith("between ")
            )
            if last and mention.period and (is_between or _RANGE_GAP.fullmatch(gap)):
                last.members.append(mention)
                last.is_range = True
            elif last and (not gap.strip() and last.members[-1].rows == mention.rows):
                last.members[-1] = last.members[-1]._replace(end=mention.end)
            elif last and self._is_listed(gap, mention, mentions):
                last.members.append(mention)
            else:
                groups.append(Group([mention]))
        for group in groups:
            before = self.text[max(group.start - 30, 0) : group.start]
            is_time = group.members[0].period is not None and not group.is_range
            group.is_origin = is_time and bool(
                _ORIGIN.search(before)
                or re.match("份?(?:以来|[之以]?后|起)", self.text[group.end :])
            )
            ahead = re.sub(r"\\Z$", "", _BASE.pattern)
            group.is_base = (
                group.is_origin
                or any(
                    found.end() == group.start for found in re.finditer(ahead, self.text, re.ASCII)
                )
                or bool(re.match(" *相比", self.text[group.end :]))
            )
            group.is_scope = bool(
                _SCOPE_BEFORE.search(before) or _SCOPE_AFTER.match(self.text, group.end)
            )
            yield group

    def _is_listed(self, gap: str, mention: Mention, mentions: Sequence[Mention]) -> bool:
        """A comma alone joins two only if the list goes on."""
        if not (found := _LIST_GAP.fullmatch(gap)):
            return False
        later = next((each for each in mentions if each.start >= mention.end), None)
        goes_on = later and _LIST_GAP.fullmatch(self.text[mention.end : later.start].strip("\"'"))
        return bool(not found["comma"] or goes_on or not self.text[mention.end :].strip(" .。"))

    def _runs(self) -> Iterator[list[Number]]:
        """Numbers of one kind that are listed together, as in "100, 120 and 90" or "100 to 150"."""
        run = self.numbers[:1]
        for last, number in pairwise(self.numbers):
            gap = self.text[last.outer[1] : number.outer[0]]
            found = _RUN_GAP.fullmatch(gap)
            is_joined = found and re.search("[-,、~和与及或到至&]|and|or|to|vs|versus|against", gap)
            units = [re.match(" +([a-z]+)", self.text[each.outer[1] :]) for each in (last, number)]
            words = {unit[1] for unit in units if unit} - {"and", "to", "respectively", "for", "in"}
            if (
                is_joined
                and last.kind == number.kind
                and len(words) < 2
                and (
                    last.currency == number.currency
                    or not (last.currency or number.currency)
                    or not words
                )
            ):
                run.append(number)
            else:
                yield run
                run = [number]
        if run:
            yield run

    def _bind(self, groups: list[Group]) -> None:
        """Gives each number its group of one dimension."""
        used: set[Group] = set()

        def give(number: Number, group: Group, is_own: bool = True) -> None:
            self.topics[number].groups[group.dimension] = group
            self.topics[number].own |= {group.dimension} if is_own else set()
            used.add(group)

        for run in self.runs:
            first, last = run[0], run[-1]
            earlier = [each for each in groups if each.end <= first.start]
            later = next((each for each in groups if each.start >= last.end), None)
            attached = later if later and self._is_attached(last, later, earlier, used) else None
            free = [attached] if attached else [each for each in earlier if each not in used]
            members = [member for group in free for member in group.members][-len(run) :]
            is_pairwise = (
                len(run) > 1
                and len(members) == len(run)
                and not RANGE.search(self.text[: first.start].replace("between \1", ""))
            )
            if is_pairwise:
                used.update(free)
                for number, member in zip(run, members, strict=True):
                    give(number, Group([member]))
                continue
            if attached and not (
                attached.is_origin
                and self.direction(last)[1]
                and not self.is_origin(first.outer[0])
            ):
                give(last, attached)
                run = run[:-1]
            for number in run:
                group, is_own = self._nearest(number, earlier, later, used)
                if group:
                    give(number, group, is_own)

    def _is_attached(
        self, number: Number, group: Group, earlier: list[Group], used: set[Group]
    ) -> bool:
        """As in "133,000 in West", "133,000 (West)" and "120 paid orders"."""
        gap = self.text[number.outer[1] : group.start]
        after = self.text[group.end :]
        if found := _ATTACHING.fullmatch(gap):
            return bool(
                re.match(r"[\x01 ,、]*[^\x02]{0,8}\)", after)
                if found["bracket"]
                else not re.match(r"'s *\x02| *的 *\x02", after)
            )
        is_taken = not self.within(number.start, [each for each in earlier if each not in used])
        return (
            is_taken
            and re.fullmatch(rf" *(?:(?:are|were|is|was) )?{_HAN}?[为是]?", gap) is not None
            and not re.match(r" *[:(]? *\x02", after)
        )

    def _nearest(
        self, number: Number, earlier: list[Group], later: Group | None, used: set[Group]
    ) -> tuple[Group | None, bool]:
        start, end = self.clause(number.start)
        group = earlier[-1] if earlier else None
        if group and group.is_base:
            gap = self.text[group.end : number.outer[0]].replace("\1", "")
            if not _JUST_AFTER.fullmatch(gap) or group in used:
                group = next((each for each in reversed(earlier) if not each.is_base), None)
        is_free = (
            later is not None
            and not later.is_base
            and "\2" not in self.text[number.outer[1] : later.start]
        )
        if is_free and later and later.start < end and (group is None or group in used):
            return later, True
        if group is None:
            return (later if is_free else None), False
        return group, group not in used and (
            group.end > start or not self.text[start : number.outer[0]].strip()
        )


Spanning = Group | Number | Cue | Mention
