"""Finds a result's labels in a sentence: whole, in part, by their meaning or in translation."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

from chains.sql.answering.claims.reading.sentence import Sentence
from chains.sql.answering.facts.columns import Label
from chains.sql.answering.facts.table import ResultTable, Rows
from chains.text import chinese
from chains.text.dates import Period
from chains.text.numerals import HAN_NUMBER, levelled
from chains.text.words import STOP_WORDS, stem, terms

LONGEST_LABEL = 120
_MOST_TRANSLATED = 200
_LIKELY_SENSE = 0.4
_PLURAL = re.compile("e?s(?![a-z])")
_AS_A_SUBJECT = re.compile(r"'s| (?:is|was|has|had|led|leads|and)\b|[,:( ]*[^a-z ]")
_OPENERS = frozenset(["total", "average", "overall", "sales", "revenue", "other", "most", "first"])
_SEX = re.compile("sex|gender|性别")
_SEXES = dict.fromkeys(["f", "female", "女"], "female women woman 女")
_SEXES |= dict.fromkeys(["m", "male", "男"], "male men man 男")


class Mention(NamedTuple):
    start: int
    end: int
    # Two mentions of one dimension are alternatives, and those of two narrow each other.
    dimension: Hashable
    rows: Rows
    # None for what tells one result from another, such as the region that its query asked for.
    column: int | None = None
    period: Period | None = None


class _Named(NamedTuple):
    column: int
    rows: Rows
    # For a word that is a name only with its capital, as "Will" or "US" is.
    spelling: str = ""


def squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def is_nameable(cell: object, text: str) -> bool:
    """A code, or a label in another script, may be put in words that are not known here.

    `text` is a sentence with its labels blanked out.
    """
    if not isinstance(cell, str) or len(cell) > LONGEST_LABEL:
        return False
    is_in_chinese = chinese.HAN_RUN.search(text) is not None
    if chinese.HAN_RUN.search(cell):
        return is_in_chinese
    is_a_code = len(cell) < 3 or (cell.isupper() and len(cell) < 5)
    return not (is_a_code or is_in_chinese)


def senses_of(word: str) -> set[str]:
    """The stems of a Chinese word's English."""
    senses = chinese.in_english(word) if len(word) > 1 and chinese.HAN_RUN.fullmatch(word) else {}
    likely = [sense for sense, confidence in senses.items() if confidence >= _LIKELY_SENSE]
    # 西部 is "western", and a label is "West".
    return {stem(each) for sense in likely for each in (sense, re.sub("(?<=[ht])ern$", "", sense))}


def is_a_proper_name(word: str) -> bool:
    entries = chinese.dictionary().entries(word)
    return bool(entries) and all(entry.is_name for entry in entries)


def chinese_words(text: str) -> Iterator[tuple[int, int]]:
    for run in chinese.HAN_RUN.finditer(text):
        start = run.start()
        for word in chinese.split(run[0]):
            yield start, start + len(word)
            start += len(word)


class Labels:
    """`known` has the question and the columns' names, whose words are no part of a label."""

    def __init__(self, table: ResultTable, known: str) -> None:
        self._table, self._known, self._known_terms = table, known, set(terms(known))
        self._of_columns = {term for each in table.columns for term in terms(each.title)}
        self._names: dict[str, _Named] = {}
        others: dict[str, set[_Named]] = defaultdict(set)
        self._whole: list[tuple[str, _Named]] = []
        for column in table.labels:
            groups = table.groups(column.index, range(len(table.rows)))
            for label, rows in groups.items():
                named = _Named(column.index, rows)
                if len(groups) <= _MOST_TRANSLATED and (meaning := self._meaning(label, column)):
                    others[squeezed(meaning)].add(named)
                    self._whole.append((meaning, named))
                for name in (
                    _SEXES.get(str(label)[:6].lower(), "").split()
                    if len(groups) < 4 and _SEX.search(column.title)
                    else ()
                ):
                    others[name].add(named)
                if isinstance(label, str) and not column.numbers and len(label) <= LONGEST_LABEL:
                    self._add(label, named)
                    for part, spelling in self._parts(label):
                        others[part].add(named._replace(spelling=spelling))
        alone = {name: min(named) for name, named in others.items() if len(named) == 1}
        self._names = alone | self._names
        self._lengths = sorted({len(name) for name in self._names if name}, reverse=True)

    def in_sentence(self, sentence: Sentence) -> Iterator[Mention]:
        """Spacing and punctuation within a label do not matter."""
        text = sentence.text
        places = [place for place, character in enumerate(text) if character.isalnum()]
        letters = "".join(text[place] for place in places)
        translated, done = self._translated(sentence), 0
        for at, start in enumerate(places):
            if start < done or _is_within_a_word(text, start):
                continue
            found = translated.get(start)
            for size in (each for each in self._lengths if at + each <= len(letters)):
                named = self._names.get(letters[at : at + size])
                if named and (end := _end_of(named, sentence, start, places[at + size - 1] + 1)):
                    found = Mention(start, end, named.column, named.rows, named.column)
                    break
            if found:
                done = found.end
                yield found

    def _add(self, label: str, named: _Named) -> None:
        text = levelled(label)
        self._whole.append((text, named))
        is_a_word = len(text) < 3 or text in STOP_WORDS or stem(text) in self._of_columns
        spelling = label if is_a_word and label.isascii() and not label.islower() else ""
        ranges = (re.sub(r"(?<=\d) ?[-~] ?(?=\d)", joint, text) for joint in ("to", "至", "到"))
        for name in map(squeezed, {text, re.sub(r"(?<=[a-z]{3})s$", "", text), *ranges}):
            earlier = self._names.get(name, named)
            self._names[name] = _Named(earlier.column, earlier.rows | named.rows, spelling)

    def _meaning(self, code: object, column: Label) -> str:
        """As the notes explain it: `2 = shipped`, or `S 运输中`."""
        if code is None or not re.fullmatch(r"[A-Z\d_]{1,6}", str(code)):
            return ""
        explained = re.compile(
            rf"(?<![\w.]){re.escape(str(code).lower())}"
            r"(?: ?(?:=|:|-+>|-|表示|为) ?| |(?=[^\0-\x7f]))"
            r"([^\W\d][^,;、。.()=:]{0,30})",
        )
        # Two columns may have the same codes, so those of one that is named are not another's.
        has_own = any(explained.search(each.notes) for each in self._table.labels)
        found = explained.search(column.notes if has_own else self._table.notes)
        return found[1].strip() if found else ""

    def _parts(self, label: str) -> Iterator[tuple[str, str]]:
        """A surname, or the 北京 of 北京市, with its spelling if that matters."""
        for word in re.findall(r"\b[A-ZÀ-Þ][^\W\d]{2,}", label) if " " in label else ():
            plain = levelled(word)
            if plain not in STOP_WORDS and stem(plain) not in self._known_terms:
                yield plain, word
        yield from ((levelled(code), "") for code in re.findall(r"(?<=-)[A-Z]\d+$", label))
        if run := chinese.HAN_RUN.match(levelled(label)):
            # The 十二 of 十二楼 is a number.
            for size in range(2, min(len(run[0]), 7)) if not re.match(HAN_NUMBER, run[0]) else ():
                start = run[0][:size]
                if (
                    start not in self._known
                    or label[size:] in "市省区县部店"
                    or is_a_proper_name(start)
                ):
                    yield start, ""

    def _translated(self, sentence: Sentence) -> dict[int, Mention]:
        """东部 for East, and Beijing for 北京."""
        text, found = sentence.text, {}
        in_english, in_chinese = self._by_script
        words = [(span, _in_english_or_pinyin(text[slice(*span)])) for span in chinese_words(text)]
        tried = [(span, senses, in_english) for span, senses in words if in_english]
        for word in re.finditer(r"\b[A-Z][a-z]+", sentence.written) if in_chinese else ():
            tried.append((word.span(), {stem(word[0].lower())}, in_chinese))
        for (start, end), senses, labels in tried:
            is_known = text[start:end] in self._known
            meant = {named for ways, named in labels if any(way <= senses for way in ways)}
            if len(meant) == 1 and not is_known:
                column, rows, _ = meant.pop()
                found[start] = Mention(start, end, column, rows, column)
        return found

    @cached_property
    def _by_script(self) -> tuple[list[tuple[list[set[str]], _Named]], ...]:
        """The English labels and the Chinese ones, each with the sets of stems that give it."""
        labels = self._whole if len(self._whole) <= _MOST_TRANSLATED else []
        english = [(set(terms(text)), named) for text, named in labels if text.isascii()]
        others = [
            (senses_of(text) | _in_english_or_pinyin(text[:2]), named)
            for text, named in labels
            if not text.isascii()
        ]
        return (
            [([stems], named) for stems, named in english if stems],
            [([{each} for each in stems], named) for stems, named in others if stems],
        )


def _in_english_or_pinyin(word: str) -> set[str]:
    spelt = chinese.readings(word) if len(word) > 1 else ()
    return senses_of(word) | {stem("".join(each)) for each in spelt}


def _is_within_a_word(text: str, place: int) -> bool:
    pair = text[max(place - 1, 0) : place + 1]
    return place > 0 and len(pair) == 2 and pair.isascii() and pair.isalnum()


def _end_of(named: _Named, sentence: Sentence, start: int, end: int) -> int:
    """Past a plural's ending, or 0 if these letters are not the label after all."""
    text, written = sentence.text, sentence.written[start:end]
    if re.search("[,;。|]", text[start:end]) and end - start < 6:
        return 0
    if not text[start].isascii() and end - start == 1:
        # The 中 of 其中 and the 高 of 最高 are no labels.
        is_a_cue = any(cue.start <= start < cue.end for cue in sentence.cues)
        return end if not is_a_cue and any(start == a for a, _ in chinese_words(text)) else 0
    if named.spelling:
        opens = not text[:start].strip(" -#>|") and text[start:end] in STOP_WORDS | _OPENERS
        if written != named.spelling[: len(written)] or (
            opens and not _AS_A_SUBJECT.match(text, end)
        ):
            return 0
    if text[end - 1].isalpha() and (plural := _PLURAL.match(text, end)):
        end = plural.end()
    return 0 if _is_within_a_word(text, end) else end
