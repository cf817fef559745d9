"""`-- unfiltered: orders.status` sets aside what a filter says of a column, or with no column all.

A comment needs no tool calling, and stays with the query in follow-ups, links and edits.
"""

import re
from collections.abc import Iterable

_WORD = r"""(?:"[^"\n]+"|`[^`\n]+`|(?:[\w$]|\*(?!/))++)"""
_NAME = re.compile(rf"{_WORD}(?:\.{_WORD})*+")
# A later name that words follow is the start of a remark.
_COMMENT = re.compile(
    rf"(?:--|#|/\*)\s*unfiltered\s*[:：][ \t]*"
    rf"({_NAME.pattern}(?:[ \t]*[,，、][ \t]*{_NAME.pattern}(?![ \t]+\w))*)",
    re.IGNORECASE,
)


def names_in(texts: Iterable[str]) -> list[str]:
    lists = (found for text in texts for found in _COMMENT.findall(text))
    return list(dict.fromkeys(name for each in lists for name in _NAME.findall(each)))


def comment_for(*names: str) -> str:
    return f"-- unfiltered: {', '.join(names)}"


def with_comment(sql: str, names: Iterable[str]) -> str:
    """For names that were written beside the query, and not in it."""
    own = names_in([sql])
    lacking = [name for name in names if name not in own]
    return f"{comment_for(*lacking)}\n{sql}" if lacking else sql
