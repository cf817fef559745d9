"""Names for tables and columns."""

import re
from collections.abc import Iterable, Iterator

_LONGEST_NAME = 120


def unique_names(names: Iterable[str]) -> Iterator[str]:
    """A name that is taken gets a number, and never one that a later name has of its own."""
    every = list(names)
    reserved, taken = {name.lower() for name in every}, set[str]()
    for name in every:
        free, number = name, 1
        while free.lower() in taken or (number > 1 and free.lower() in reserved):
            number += 1
            free = f"{name}_{number}"
        taken.add(free.lower())
        yield free


def as_name(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f\u200b\ufeff]", " ", text).split())[:_LONGEST_NAME]
