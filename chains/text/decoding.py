"""A text file's bytes as text."""

import re

from chains.errors import InputError

# With more candidates, a short file is more often taken for another encoding.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs"),
    *("cp932", "cp949", "cp1250", "cp1251", "cp1252", "iso8859-1", "iso8859-2", "iso8859-15"),
)
_AS_WINDOWS_SAVES = {"big5hkscs": "cp950"}
# The library judges by a file's first pages, so it is not shown a long run that tells nothing.
_PLAIN_RUN = re.compile(rb"\A([\t-~]{1024})[\t-~]++")


def decode(data: bytes, name: str) -> str:
    """Without its byte order mark. `name` is what an error calls the file."""
    import chardet

    sample = _PLAIN_RUN.sub(rb"\1", data)
    found = chardet.detect(
        sample, include_encodings=_ENCODINGS, prefer_superset=True, compat_names=False
    )
    encoding = found["encoding"] or "utf-8"
    try:
        return data.decode(_AS_WINDOWS_SAVES.get(encoding, encoding)).removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise InputError.of(
            "input.not_text",
            "{name} is not text in UTF-8, UTF-16, GBK, Big5, Shift-JIS or Windows-1252. Save "
            "it as UTF-8.",
            name=name,
        ) from None
