"""The code that a question means, where a column's comment explains its codes."""

import re
from collections.abc import Iterator, Set

from chains.database.catalog import Column
from chains.text.words import terms

# As in "1 unpaid, 2 shipped", "0->待付款；1->待发货" or "（0正常 1停用）".
_CODE = re.compile(
    r"(?<![\d.A-Za-z])(-?\d{1,4})\s*(?:[-=]>|[-=:：.、]|表示)?\s*([^\d,，;；()（）]+)"
)


def codes_meant(column: Column, asked: Set[str]) -> Iterator[str]:
    """`asked` holds the question's terms. 不推荐 wins over the 推荐 that is a part of it."""
    labelled = _CODE.findall(column.comment)
    matches = [
        (len(own), code)
        for code, label in labelled
        for wording in re.findall(r"[A-Za-z][A-Za-z ]*|[^\W\x00-\x7f]+", label)
        if (own := set(terms(wording))) and own <= asked
    ]
    # One number in a comment is likelier to be a quantity.
    if matches and len(labelled) > 1:
        longest = max(matches)[0]
        yield from dict.fromkeys(code for length, code in matches if length == longest)
