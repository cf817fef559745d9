"""Asks for a file's encoding, where the likely ones spell its cells differently."""

import re
from itertools import islice

from chains.notices import Notice
from chains.spreadsheets.reading import EXAMPLES, Cell, Choice, Doubt
from chains.spreadsheets.sheet import Sheet, SheetDoubt
from chains.text.characters import shorten
from chains.text.decoding import rank_encodings

# What spreadsheets save CSV in, besides Unicode.
_CODE_PAGES = {
    "gb18030": Notice("files.simplified_chinese", "Simplified Chinese"),
    "cp950": Notice("files.traditional_chinese", "Traditional Chinese"),
    "cp932": Notice("files.japanese", "Japanese"),
    "cp949": Notice("files.korean", "Korean"),
    "cp1252": Notice("files.western", "Western European"),
    "cp1250": Notice("files.central_european", "Central European"),
    "cp1251": Notice("files.cyrillic", "Cyrillic"),
}
# A rival has this share of the best score. Scores below the second figure tell nothing.
_RIVAL_SHARE, _NO_SCORE = 0.55, 0.001
# Where this stands apart from any word, a rival's letter in its place makes no sense.
_CURRENCY_SIGN = re.compile(r"(?<![^\s\d(-])£(?![^\s\d)])")


def likely_encodings(data: bytes) -> list[str]:
    """The best first. Only files that are not Unicode have more than one."""
    scores = rank_encodings(data, _CODE_PAGES)
    best = next(iter(scores), "utf-8")
    if best not in _CODE_PAGES:
        return [best]
    # Central European scores well on Western files, which are far more common. So it must win
    # by more, and is no rival if it loses to Western.
    least = _RIVAL_SHARE * scores[best] / (2 if best == "cp1250" else 1) - _NO_SCORE
    unlikely = "cp1250" if best == "cp1252" else ""
    rivals = [each for each in _CODE_PAGES if scores.get(each, 0) >= least and each != unlikely]
    first = "cp1252" if best == "cp1250" and "cp1252" in scores.keys() & rivals else best
    return list(dict.fromkeys([first, *rivals]))


def ask_for_spelling(sheet: Sheet, encodings: list[str]) -> list[SheetDoubt]:
    """`sheet` was read in the first of `encodings`."""
    written = {
        (at, place): cell
        for at, row in enumerate(sheet.rows)
        if not "".join(row).isascii()
        for place, cell in enumerate(row)
        if not cell.isascii()
    }
    distinct = list(dict.fromkeys(written.values()))
    if any(map(_CURRENCY_SIGN.search, distinct)):
        return []
    readings: dict[tuple[str, ...], str] = {}
    for encoding in encodings:
        try:
            spelled = tuple(cell.encode(encodings[0]).decode(encoding) for cell in distinct)
        except UnicodeError:
            continue
        readings.setdefault(spelled, encoding)
    spellings = dict(zip(distinct, zip(*readings, strict=True), strict=False))
    odd = {place: cell for place, cell in written.items() if len(set(spellings[cell])) > 1}
    if not odd:
        return []
    places: dict[int, list[int]] = {}
    for at, place in odd:
        places.setdefault(at, []).append(place)
    cells = [
        Cell(cell, f"{sheet.letter_of(place)}{sheet.number_of(at)}")
        for (at, place), cell in islice(odd.items(), EXAMPLES)
    ]
    choices = []
    for number, encoding in enumerate(readings.values()):
        words = [shorten(spellings[cell.text][number], 40) for cell in cells]
        label = Notice("files.spelling", "{name}: {cells}", name=_CODE_PAGES[encoding], cells=words)
        choices.append(Choice(label, {"encoding": encoding}))
    question = Notice(
        "files.which_encoding", "The file does not say how its text is encoded. Which is right?"
    )
    return [SheetDoubt(Doubt(question, [], cells, choices), places)]
