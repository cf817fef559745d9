"""Synthetic copies of a schema, with its names written by other habits."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from chains.database.catalog.schema import ForeignKey, Table
from chains.text import chinese
from chains.text.chinese import dictionary
from chains.text.words import stem, words

Habit = Callable[[str], str]


def renamed(tables: Sequence[Table], habit: Habit) -> list[Table]:
    """In the same order and with the same declared keys. A number keeps equal names apart."""
    names: dict[str, str] = {}
    for place, table in enumerate(tables):
        name = "__".join(map(habit, table.name.split("__")))
        names[table.name] = f"{name}_{place}" if name in names.values() else name
    return [
        replace(
            table,
            name=names[table.name],
            columns=tuple(replace(column, name=habit(column.name)) for column in table.columns),
            primary_key=tuple(map(habit, table.primary_key)),
            foreign_keys=tuple(
                ForeignKey(
                    tuple(map(habit, key.columns)),
                    names[key.target_table],
                    tuple(map(habit, key.target_columns)),
                )
                for key in table.foreign_keys
            ),
        )
        for table in tables
    ]


def prefixed(name: str) -> str:
    return ("t_", "tbl", "f_", "oms_")[zlib.crc32(name.encode()) % 4] + name.lower()


def run_together(name: str) -> str:
    return "".join(words(name))


def abbreviated(name: str) -> str:
    """Each long word is cut to three or four letters, or loses its vowels, as its hash decides."""

    def short(word: str) -> str:
        bare = word[0] + re.sub("[aeiou]", "", word[1:].removesuffix("s"))
        return (word[:3], word[:4], bare, bare[:4])[zlib.crc32(stem(word).encode()) % 4]

    return "_".join(short(word) if len(word) > 5 else word for word in words(name))


def into_chinese(names: Iterable[str], usage: str) -> Habit:
    """Word for word by the dictionary; of several Chinese words, the commonest in `usage`."""
    wanted = {stem(word) for name in names for word in words(name)} - {"id"}
    candidates = defaultdict(list)
    for _, word in dictionary().spellings():
        if len(word) <= 3 and chinese.HAN_RUN.fullmatch(word):
            for sense in (s for entry in dictionary().entries(word) for s in entry.senses):
                for wording in re.sub(r"\(.*?\)|\bto ", "", sense).split(";"):
                    if " " not in wording.strip() and stem(wording.strip()) in wanted:
                        candidates[stem(wording.strip())].append(word)
    chosen = {
        term: max(found, key=lambda w: (len(w) > 1 and usage.count(w), len(w) == 2))
        for term, found in candidates.items()
    }
    return lambda name: "_".join(chosen.get(stem(word), word) for word in words(name))


def in_pinyin(text: str, letters: int | None = None) -> str:
    """With `letters` = 1, by initials. Chinese words are run together, as in `ddje`."""

    def spell(run: re.Match[str]) -> str:
        said = (chinese.readings(word) for word in chinese.split(run[0].replace("_", "")))
        return "".join(syllable[:letters] for ways in said for way in ways[:1] for syllable in way)

    han = chinese.HAN_RUN.pattern
    return re.sub(f"{han}(?:_{han})*", spell, text)


def without_comments(tables: Sequence[Table], habit: Habit | None = None) -> list[Table]:
    """With `habit`, each name is first replaced by the start of its comment, written that way."""

    def name_of(name: str, comment: str) -> str:
        start = chinese.HAN_RUN.match(comment)
        return habit(start[0].removesuffix("表")[:6]) if habit and start else name

    return [
        replace(
            table,
            name=f"t_{name_of(table.name, table.comment)}_{place}" if habit else table.name,
            comment="",
            primary_key=() if habit else table.primary_key,
            columns=tuple(
                replace(column, name=name_of(column.name, column.comment), comment="")
                for column in table.columns
            ),
        )
        for place, table in enumerate(tables)
    ]
