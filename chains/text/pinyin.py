"""Tells whether Latin letters may spell Chinese, without the dictionary."""

import re

# Initials, then the finals that follow them. It allows a few syllables that nobody says.
_TABLE = {
    "b p m": "a o ai ei ao ou an en ang eng i ie iao iu ian in ing u e",
    "f": "a o ei ou an en ang eng u",
    "d t": "a e ai ei ao ou an ang eng ong i ie iao iu ian ing u uo ui uan un",
    "n l": "a e ai ei ao ou an en ang eng ong i ia ie iao iu ian in iang ing u uo uan un v ve ue",
    "g k h zh ch sh": "a e ai ei ao ou an en ang eng ong u ua uo uai ui uan un uang",
    "z c s r": "a e ai ao ou an en ang eng ong i u uo ui uan un",
    "zh ch sh": "i",
    "j q x": "i ia ie iao iu ian in iang ing iong u ue uan un",
    "y": "a e ao ou an ang ong i in ing u ue uan un",
    "w": "a o ai ei an en ang eng u",
}
_SYLLABLES = frozenset(
    [
        *("a", "e", "ai", "ao", "ou", "an", "en", "er", "ang"),
        *(
            initial + final
            for initials, finals in _TABLE.items()
            for initial in initials.split()
            for final in finals.split()
        ),
    ]
)
_LONGEST_SYLLABLE = 6
_TELLING_LETTERS = frozenset("jqxyz")
# No syllable begins with i, u or v, and few with the other vowels.
_INITIALS = re.compile(r"(?!.*[aeo].*[aeo].*[aeo])[^\Wiuv\d_]{2,16}", re.ASCII)


def is_syllable(letters: str) -> bool:
    return letters in _SYLLABLES


def syllable_pairs(letters: str) -> list[str]:
    """Each two syllables in a row, by any way of reading all of `letters` as pinyin."""
    ends: dict[int, list[int]] = {len(letters): []}
    for start in reversed(range(len(letters))):
        following = range(start + 1, start + _LONGEST_SYLLABLE + 1)
        if found := [end for end in following if end in ends and letters[start:end] in _SYLLABLES]:
            ends[start] = found
    pairs, reached = [], {0}
    for start in sorted(ends):
        if start in reached:
            reached.update(ends[start])
            pairs += [letters[start:end] for middle in ends[start] for end in ends[middle]]
    return pairs


def look_like_initials(letters: str) -> bool:
    """Many syllables begin with one of these letters, and few English abbreviations hold one."""
    return may_be_initials(letters) and not _TELLING_LETTERS.isdisjoint(letters)


def may_be_initials(letters: str) -> bool:
    return _INITIALS.fullmatch(letters) is not None
