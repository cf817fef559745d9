"""A paragraph of runs becomes passages, and their translations become runs again.

A passage sees each piece of XML as a code: the number of a `_Mark` in its paragraph.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

from chains.text.characters import has_letters, weight
from chains.translation.document.atoms import Atom, Kind, atoms_of, merged, text_atom
from chains.translation.document.passage import Part, Passage, Syntax, Where
from chains.translation.document.placeholders import protected_spans
from chains.translation.document.splitting import parts_of
from chains.translation.formats import refusals
from chains.translation.formats.office.items import Item, Runs, Style, coalesced

MAX_PASSAGES = 100_000
MAX_CHARACTERS = 10_000_000

# XML cannot hold this character, so no document's text does.
_CODE = "\x01"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PUNCTUATION = " \xa0.,;:!?'\"‘’“”()，。、；：！？（）"
_STOPS = tuple(".!?:;。！？：；…")
_EMPHASIS = re.compile(r"""<?(?:w:)?([biu])\b(?!.*=["']?(?:0|false|none))""")


class _Mark(NamedTuple):
    """XML to write, and the style that then begins or, if `ends`, the end of the last one."""

    xml: str
    begins: Style | None = None
    ends: bool = False


class _RunText(Syntax):
    def escaper(self, passage: Passage) -> Callable[[str], str]:
        return partial(_NOT_XML.sub, "")


_RUN_TEXT = _RunText()


class Paragraph(NamedTuple):
    """`head` and `tail` go around new runs. `xml` is the whole, as the file has it."""

    xml: str
    head: str
    tail: str
    runs: Runs
    marks: Sequence[_Mark]
    first: int
    untranslated: list[str]
    style: Style = Style()

    def write(self, pieces: Sequence[str]) -> str:
        own = pieces[self.first : self.first + len(self.untranslated)]
        if list(own) == self.untranslated:
            return self.xml
        written = []
        styles = [self.style]
        for index, piece in enumerate("".join(own).split(_CODE)):
            if index % 2:
                xml, begins, ends = self.marks[int(piece)]
                written.append(xml)
                if ends:
                    styles.pop()
                elif begins:
                    styles.append(begins)
            elif piece:
                written.append(self.runs.run(styles[-1], piece))
        return self.runs.paragraph(self.head, "".join(written), self.tail)


Template = list[str | Paragraph]


def fill(template: Template, pieces: Sequence[str]) -> str:
    return "".join([each if isinstance(each, str) else each.write(pieces) for each in template])


def is_changed(template: Template, pieces: Sequence[str]) -> bool:
    return any(not isinstance(each, str) and each.write(pieces) != each.xml for each in template)


def changed_parts(templates: Mapping[str, Template], pieces: Sequence[str]) -> dict[str, str]:
    """The new XML of each part of the package in which something was translated."""
    return {name: fill(xml, pieces) for name, xml in templates.items() if is_changed(xml, pieces)}


class Reader:
    """Gathers the parts of one file."""

    def __init__(self, budget: int) -> None:
        self.parts: list[Part] = []
        self._passages = self._characters = 0
        self._budget = budget

    def read(
        self, items: Iterable[Item], runs: Runs, where: Where, xml: str, head: str, tail: str
    ) -> Paragraph | str:
        """A paragraph with nothing to translate stays the `xml` that it is."""
        joined = list(items)
        if len(joined) > 1:
            joined = coalesced(joined)
        first = len(self.parts)
        if len(joined) == 1 and self._is_plain(item := joined[0]):
            self._count(len(item.text))
            if not has_letters(item.text):
                return xml
            self._add(
                Passage([text_atom(item.text)], _RUN_TEXT, follows_without_space=False), where
            )
            return Paragraph(xml, head, tail, runs, (), first, [item.text], item.style)
        self._count(sum([len(item.text) for item in joined if item.kind is Kind.TEXT]))
        row, before = _Atoms(runs, joined), self._passages
        untranslated = []
        for part in filter(None, parts_of(row.atoms, _RUN_TEXT, self._budget)):
            if isinstance(part, Passage):
                self._add(part, where)
                untranslated.append(part.untranslated)
            else:
                self.parts.append(part)
                untranslated.append(part)
        if self._passages == before:
            del self.parts[first:]
            return xml
        return Paragraph(xml, head, tail, runs, row.marks, first, untranslated)

    def _is_plain(self, item: Item) -> bool:
        """Most headings and cells are a passage as they stand, which is much quicker to read."""
        text = item.text
        fits = item.kind is Kind.TEXT and weight(text) <= self._budget
        return fits and text == text.strip() and not protected_spans(text)

    def _add(self, passage: Passage, where: Where) -> None:
        passage.where = where
        self.parts.append(passage)
        self._passages += 1
        if self._passages > MAX_PASSAGES:
            raise refusals.too_much_text(MAX_CHARACTERS, MAX_PASSAGES)

    def _count(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise refusals.too_much_text(MAX_CHARACTERS, MAX_PASSAGES)


class _Atoms:
    """The atoms of one paragraph, and the marks that their codes stand for."""

    def __init__(self, runs: Runs, items: list[Item]) -> None:
        self.atoms: list[Atom] = []
        self.marks: list[_Mark] = []
        self._runs = runs
        # Most paragraphs have nothing but text.
        if all(item.kind is Kind.TEXT for item in items):
            base = _plainest(items, Style())
            self._add(Kind.FIXED, _Mark("", base))
            for item in items:
                self._add_text(item, base)
            return
        for fixed, group in groupby(
            _with_passage_ends(items), key=lambda item: item.kind is Kind.FIXED
        ):
            if fixed:
                self._add(Kind.FIXED, _Mark("".join(item.xml for item in group)))
            else:
                self._add_stretch(list(group))

    def _add(self, kind: Kind, mark: _Mark, name: str = "", shown: str = "") -> None:
        """People are shown a mark as a tag, such as <b> or <field>, unless it is `shown`."""
        shown = shown or (f"</{name}>" if kind is Kind.CLOSE else f"<{name}>")
        self.atoms.append(Atom(kind, f"{_CODE}{len(self.marks)}{_CODE}", shown, name))
        self.marks.append(mark)

    def _add_stretch(self, items: list[Item]) -> None:
        seen = [at for at, item in enumerate(items) if _is_visible(item)] or [len(items)]
        bases = _base_styles(items)
        styles = [bases[-1]]
        self._add(Kind.FIXED, _Mark("", styles[0]))
        for at, item in enumerate(items):
            if item.kind is Kind.TEXT:
                self._add_text(item, styles[-1])
            elif item.kind is Kind.OPEN:
                styles.append(bases[at])
                self._add(Kind.OPEN, _Mark(item.xml, styles[-1]), item.text)
            elif item.kind is Kind.CLOSE:
                styles.pop()
                self._add(Kind.CLOSE, _Mark(item.xml, ends=True), item.text)
            elif not seen[0] <= at <= seen[-1]:
                self._add(Kind.FIXED, _Mark(item.xml))
            elif items[at - 1].kind is self.atoms[-1].kind is item.kind is Kind.ORDERED:
                # The fewer markers, the fewer that a model can lose.
                self.marks[-1] = _Mark(self.marks[-1].xml + item.xml)
            else:
                self._add(item.kind, _Mark(item.xml), item.text)

    def _add_text(self, item: Item, base: Style) -> None:
        text, style = item.text, item.style
        shows = style.shows_on_space or base.shows_on_space
        if style.looks == base.looks or not (shows or text.strip(_PUNCTUATION)):
            self.atoms += _text_atoms(text)
        elif not any(map(str.isalnum, text)):
            self._add(Kind.KEPT, _Mark(self._runs.run(style, text)), shown=text)
        else:
            core = text if shows else text.strip()
            before, _, after = text.partition(core)
            self.atoms += _text_atoms(before)
            name = _name_of(style.looks - base.looks)
            self._add(Kind.OPEN, _Mark("", style), name)
            self.atoms += _text_atoms(core)
            self._add(Kind.CLOSE, _Mark("", ends=True), name)
            self.atoms += _text_atoms(after)


@lru_cache(maxsize=256)
def _name_of(looks: frozenset[str]) -> str:
    if any("hlinkClick" in each for each in looks):
        return "link"
    return min((found[1] for found in map(_EMPHASIS.match, looks) if found), default="style")


def _text_atoms(text: str) -> Iterable[Atom]:
    if not text:
        return ()
    spans = protected_spans(text)
    return atoms_of(text, merged(spans)) if spans else (text_atom(text),)


def _is_visible(item: Item) -> bool:
    return item.kind is not Kind.ORDERED and not item.text.isspace()


def _with_passage_ends(items: list[Item]) -> list[Item]:
    """Marks as FIXED most line breaks, and any pair that spans one or is not closed."""
    opened: list[int] = []
    for at, item in enumerate(items):
        kind = item.kind
        if kind is Kind.WRAP:
            kind = Kind.ORDERED if _runs_on(items, at) else Kind.FIXED
        elif kind is Kind.OPEN:
            opened.append(at)
        elif kind is Kind.CLOSE and opened and items[opened[-1]].text == item.text:
            opened.pop()
        elif kind is Kind.CLOSE:
            kind = Kind.FIXED
        if kind is not item.kind:
            items[at] = item._replace(kind=kind)
        while opened and (kind is Kind.FIXED or at == len(items) - 1):
            lone = opened.pop()
            items[lone] = items[lone]._replace(kind=Kind.FIXED)
    return items


def _runs_on(items: list[Item], at: int) -> bool:
    """Whether the line break at this place is in the middle of a sentence."""
    if not 0 < at < len(items) - 1 or not items[at - 1].kind is items[at + 1].kind is Kind.TEXT:
        return False
    first = items[at + 1].text.lstrip()[:1]
    ended = items[at - 1].text.rstrip().endswith(_STOPS)
    return not ended and first.isalpha() and not first.isupper()


def _base_styles(items: list[Item]) -> dict[int, Style]:
    """The plainest style of the words inside each OPEN, by its index, and at -1 of the others."""
    texts: dict[int, list[Item]] = {-1: []}
    opened = [-1]
    for at, item in enumerate(items):
        if item.kind is Kind.TEXT:
            texts[opened[-1]].append(item)
        elif item.kind is Kind.OPEN:
            opened.append(at)
            texts[at] = []
        elif item.kind is Kind.CLOSE:
            opened.pop()
    outer = _plainest(texts[-1] or [item for item in items if item.kind is Kind.TEXT], Style())
    return {at: _plainest(inside, outer) for at, inside in texts.items()}


def _plainest(texts: list[Item], otherwise: Style) -> Style:
    def rank(item: Item) -> tuple[bool, int, int]:
        return not has_letters(item.text), len(item.style.looks), -len(item.text)

    if len(texts) < 2:
        return texts[0].style if texts else otherwise
    return min(texts, key=rank).style
