"""The code that a question means, among those of a column."""

import re
from collections.abc import Iterator, Set

from chains.knowledge.profile.codes import Codes
from chains.text.words import terms


def codes_meant(codes: Codes, asked: Set[str]) -> Iterator[str]:
    """`asked` holds the question's terms. 不推荐 wins over the 推荐 that is a part of it."""
    matches = [
        (len(own), code)
        for code, label in codes.items()
        for wording in re.findall(r"[A-Za-z][A-Za-z ]*|[^\W\x00-\x7f]+", label)
        if (own := set(terms(wording))) and own <= asked
    ]
    if matches:
        longest = max(matches)[0]
        yield from dict.fromkeys(code for length, code in matches if length == longest)
