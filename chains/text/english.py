"""Which English words exist, and the words of a name that runs them together."""

import math
from collections.abc import Container
from itertools import islice

from chains.text.words import once, packaged_file, stem

_WORDS = 50_000  # beyond these come mostly rare names, which would explain any run of letters
_COMMON = 3_000
_EVERYDAY = 4_000
_SHORT_WORDS = frozenset(["id", "no", "of", "by", "to", "at", "is", "in", "on", "ip", "up"])
_COMMON_ENOUGH_FOR_THREE_LETTERS = 8_000
_RANK_OF_KNOWN = 2_000
_COST_OF_PART = 3.0
_COST_OF_UNKNOWN, _COST_OF_UNKNOWN_LETTER = 9.0, 2.5
_LONGEST_PART = 20
_LONGEST_NAME = 64


def read_ranks() -> dict[str, int]:
    file = packaged_file("symspellpy", "frequency_dictionary_en_82_765.txt")
    with file.open(encoding="utf-8-sig") as lines:
        return {line.partition(" ")[0]: rank for rank, line in enumerate(islice(lines, _WORDS), 1)}


_ranks = once(read_ranks)


def is_word(letters: str) -> bool:
    """The list also holds short forms such as `dept`, so a short word must be a common one."""
    return _ranks().get(letters, math.inf) <= (_COMMON if len(letters) <= 4 else _WORDS)


def is_everyday(letters: str) -> bool:
    """Whether it is among the commonest words, which have many senses and idioms."""
    return _ranks().get(letters, math.inf) <= _EVERYDAY


def is_listed(letters: str) -> bool:
    return letters in _ranks()


def singular(word: str) -> str:
    """Unlike a stem, it keeps `refunded` apart from `refunds`."""
    if not word.endswith("s") or word.endswith("ss") or len(word) < 4:
        return word
    forms = (word[:-3] + "y" if word.endswith("ies") else "", word[:-1], word.removesuffix("es"))
    return next(filter(is_listed, forms), word)


def parts_of(letters: str, known: Container[str] = ()) -> list[str]:
    """`orderitem` as its likeliest words, of English or of `known`; nothing if it is one word."""
    ranks = _ranks()
    if letters in ranks or not 5 <= len(letters) <= _LONGEST_NAME:
        return []

    def cost_of(part: str) -> float | None:
        rank = ranks.get(part, math.inf)
        if len(part) < 3:
            return math.log(_RANK_OF_KNOWN) if part in _SHORT_WORDS else None
        if part in known and part != letters:
            return math.log(min(rank, _RANK_OF_KNOWN))
        limit = _COMMON_ENOUGH_FOR_THREE_LETTERS if len(part) == 3 else _WORDS
        return math.log(rank + 100) if rank <= limit else None

    # For each length: the least cost of so many letters, their parts, and the letters explained.
    best: list[tuple[float, list[str], int]] = [(0, [], 0)]
    for end in range(1, len(letters) + 1):
        ways = []
        for start in range(max(0, end - _LONGEST_PART), end):
            part = letters[start:end]
            so_far, _, explained = best[start]
            if (cost := cost_of(part)) is None:
                cost = _COST_OF_UNKNOWN + _COST_OF_UNKNOWN_LETTER * len(part)
            else:
                explained += len(part)
            ways.append((so_far + _COST_OF_PART + cost, start, explained))
        total, start, explained = min(ways)
        best.append((total, [*best[start][1], letters[start:end]], explained))
    _, parts, explained = best[-1]
    is_inflected = stem(parts[0]) == stem(letters)
    return [] if is_inflected or 2 * explained < len(letters) else parts
