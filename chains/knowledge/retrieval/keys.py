"""What the index is keyed by: stems and pairs of Chinese characters, and these marked kinds."""

from collections.abc import Iterator
from functools import lru_cache

from chains.text import chinese
from chains.text.words import stem

MEANT = "="  # the stem of an English word for something written in Chinese or pinyin
SPELLED = "~"  # one or two syllables of pinyin
INITIALS = "^"  # the first letters of syllables
PART = "+"  # the stem of a word in a name that runs words together
PAIR = "&"  # two stems in a row

Keys = dict[str, float]  # each with a weight from 0 to 1

_LEAST_SURENESS = 0.5
_MOST_MEANINGS = 6


def is_plain(key: str) -> bool:
    return not key.startswith((MEANT, SPELLED, INITIALS, PART, PAIR))


def spellings(word: str) -> Iterator[str]:
    """The keys of the names that spell a Chinese word in pinyin or by its initials."""
    for reading in chinese.readings(word):
        yield SPELLED + "".join(reading[:2])
        if len(reading) > 1:
            yield INITIALS + "".join(syllable[0] for syllable in reading)


@lru_cache(maxsize=8_192)
def meanings(word: str) -> tuple[tuple[str, float], ...]:
    """The keys of a Chinese word's likeliest translations."""
    likeliest = sorted(chinese.in_english(word).items(), key=lambda pair: -pair[1])
    return tuple(
        (MEANT + stem(english), sureness)
        for english, sureness in likeliest[:_MOST_MEANINGS]
        if sureness >= _LEAST_SURENESS
    )


def translated(text: str) -> Iterator[tuple[str, float]]:
    for run in chinese.HAN_RUN.findall(text):
        for word in chinese.split(chinese.simplified(run)):
            yield from meanings(word)
