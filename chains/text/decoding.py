"""A text file's bytes as text."""

import re
from collections.abc import Iterable

from chains.errors import InputError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# With more candidates, a short file is more often taken for another encoding.
_OTHERS = (
    *("gb18030", "big5hkscs", "cp932", "cp949", "cp1250", "cp1251", "cp1252"),
    *("iso8859-1", "iso8859-2", "iso8859-15"),
)
_AS_WINDOWS_SAVES = {"big5hkscs": "cp950", "ascii": "utf-8"}
# Lines that read the same in every encoding would outweigh the few that tell.
_PLAIN_LINES = re.compile(rb"([\r\n])(?:(?![ -~]*charset)[\t -~]*+[\r\n])++")


def rank_encodings(data: bytes, others: Iterable[str] = _OTHERS) -> dict[str, float]:
    """The library's score for Unicode and `others`, the best first."""
    import chardet

    found = chardet.detect_all(
        _PLAIN_LINES.sub(rb"\1", data),
        ignore_threshold=True,
        include_encodings=(*_UNICODE, *others),
        prefer_superset=True,
        compat_names=False,
    )
    scores = {each["encoding"] or "utf-8": each["confidence"] for each in found}
    return {_AS_WINDOWS_SAVES.get(name, name): score for name, score in scores.items()}


def decode(data: bytes, name: str, encoding: str = "") -> str:
    """Without its byte order mark. `name` is what an error calls the file."""
    try:
        return data.decode(encoding or next(iter(rank_encodings(data)))).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise InputError.of(
            "input.not_text",
            "{name} is not text in UTF-8, UTF-16, GBK, Big5, Shift-JIS or Windows-1252. Save "
            "it as UTF-8.",
            name=name,
        ) from None
