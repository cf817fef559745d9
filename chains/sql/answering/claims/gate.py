"""Lets a model's text out a sentence at a time, less each sentence that fails its check."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from langchain_core.runnables.utils import AddableDict

from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned, tabular
from chains.sql.answering.claims.checker import Checker
from chains.sql.answering.claims.reading.sentence import Sentence
from chains.sql.answering.claims.sentence_check import UnsupportedError
from chains.sql.schemas import Claim
from chains.text.inert_markdown import InertMarkdown
from chains.text.numerals import levelled
from chains.text.sentences import Sentences

_ITEM = re.compile(r"[-+*|] |\d")
_NUMBERED = re.compile(r"[-+>#* ]*(\d{1,2})[.)、](?!\d)")
_TITLE = re.compile("#{1,6} ")
_RULE = re.compile(r"[\s|:-]*")

logger = logging.getLogger(__name__)


class Passage(NamedTuple):
    """The places of its claims are within `text`."""

    text: str
    claims: Sequence[Claim] = ()


class Gate:
    def __init__(self, checker: Checker, is_free: Callable[[str], bool] = lambda _: False) -> None:
        """`is_free` sees each sentence in turn, and says if it needs no check."""
        self._is_free = is_free
        # One for each sentence that was withheld.
        self.faults: list[Exception] = []
        self.has_spoken = False
        self._checker = checker
        self._sentences = Sentences()
        self._has_claims = False
        self._gap = ""
        self._item_numbers = {0}
        self._headings: list[str] = []
        # Lines such as "The top three are:", which wait for something to introduce.
        self._lead_ins: list[Passage] = []

    @property
    def has_answer(self) -> bool:
        """Once a sentence is withheld, pleasantries alone are no answer."""
        says_something = self._has_claims or self._checker.names_a_row
        return self.has_spoken and (says_something or not self.faults)

    @property
    def warnings(self) -> list[str]:
        """It does not quote them, or they would be shown after all."""
        withheld = Notice(
            "sql.sentences_withheld",
            "Sentences that could not be traced to the data were left out of the answer: {count}.",
            count=len(self.faults),
        )
        return [withheld] if self.faults else []

    async def write(self, text: str) -> list[Passage]:
        return await self._admit(self._sentences.feed(text))

    async def finish(self, *, is_cut_off: bool = False) -> list[Passage]:
        """Half a sentence may say something else than the whole would."""
        rest = self._sentences.flush()
        passed = await self._admit([] if is_cut_off else rest)
        waiting, self._lead_ins = self._lead_ins, []
        if waiting and not (self.faults or is_cut_off):
            self.has_spoken = True
            return [*passed, *waiting]
        return passed

    async def _admit(self, sentences: list[str]) -> list[Passage]:
        if not sentences:
            return []
        return await tabular.run(lambda: [each for one in sentences for each in self.admit(one)])

    def admit(self, sentence: str) -> Iterator[Passage]:
        stop_if_abandoned()
        words = sentence.lstrip()
        # A sentence takes the place of one that was withheld, at the start of a paragraph too.
        gap = max(sentence.removesuffix(words), self._gap, key=lambda each: each.count("\n"))
        gap = (gap or self._gap) if self.has_spoken or self._lead_ins else ""
        is_heading = words.startswith("|") and not self._headings
        if is_heading or not words.startswith("|"):
            self._headings = levelled(words).strip("|").split("|") if is_heading else []
        try:
            is_free = self._is_free(sentence) or _RULE.fullmatch(words)
            claims = [] if is_free else self._claims_in(words, is_heading=is_heading)
        except Exception as error:
            if not isinstance(error, UnsupportedError):
                # The rows are owed an answer, and the error's text could quote them.
                logger.warning("A sentence could not be checked: %s", type(error).__name__)
            self.faults.append(error)
            self._gap = gap
            return
        if self._gap and self._lead_ins and sentence.count("\n") > 1 and not _ITEM.match(words):
            # All that they introduced was withheld.
            self._lead_ins = []
            gap = gap if self.has_spoken else ""
        self._gap = ""
        self._lead_ins.append(after(gap, Passage(words, claims)))
        leads_in = words.rstrip("* ").endswith((":", "：")) or _TITLE.match(words)
        if not (leads_in or is_heading or (self._headings and is_free)):
            self.has_spoken = True
            self._has_claims |= any(each.claims for each in self._lead_ins)
            yield from self._lead_ins
            self._lead_ins = []

    def _claims_in(self, words: str, *, is_heading: bool) -> list[Claim]:
        if found := _NUMBERED.match(words):
            number = int(found[1])
            if number - 1 in self._item_numbers:
                self._item_numbers.add(number)
            else:
                # In "42. That is all of them.", it is the answer and numbers no item.
                words = f"{words[: found.end() - 1]} {words[found.end() :]}"
        # "Top regions" ranks nothing, and "West is top" does.
        if _TITLE.match(words):
            title = Sentence(words)
            found_in = (each.mentions.in_sentence(title) for each in self._checker.subjects)
            is_heading = not any(each.rows and not each.period for one in found_in for each in one)
        return self._checker.claims(words, self._headings, is_heading=is_heading)


class AnswerStream:
    """Turns passages into the chunks of an answer: inert, and with their claims in place."""

    def __init__(self, addresses: Iterable[str] = ()) -> None:
        self.markdown = InertMarkdown(addresses)
        self.length = 0

    def chunk(self, passage: Passage, *, disarm: bool = True) -> AddableDict:
        text = self.markdown.write(passage.text, disarm=disarm) + self.markdown.flush()
        places = _places_in(text, passage.text) if passage.claims else []
        claims = []
        for claim in passage.claims:
            start, end = places[claim["start"]], places[claim["end"] - 1] + 1
            moved = {
                "text": text[start:end],
                "start": self.length + start,
                "end": self.length + end,
            }
            claims.append({**claim, **moved})
        self.length += len(text)
        return AddableDict(answer=text, claims=claims)

    def part(self, text: str, *, disarm: bool) -> AddableDict:
        """Of a text with no claims, which may break off anywhere. A `chunk` ends it."""
        text = self.markdown.write(text, disarm=disarm)
        self.length += len(text)
        return AddableDict(answer=text)

    def opening(self, passage: Passage) -> Passage:
        """As a new paragraph, if anything was said before."""
        return after("\n\n", passage) if self.length else passage


def after(text: str, passage: Passage) -> Passage:
    by = len(text)
    moved: list[Claim] = [
        {**c, "start": c["start"] + by, "end": c["end"] + by} for c in passage.claims
    ]
    return Passage(text + passage.text, moved)


def _places_in(inert: str, text: str) -> list[int]:
    """Where each character has gone. Making a text inert only inserts."""
    places = [-1]
    for character in text:
        places.append(inert.index(character, places[-1] + 1))
    return places[1:]
