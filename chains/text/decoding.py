"""A text file's bytes as text."""

from chains.errors import InputError
from chains.notices import Notice

# With more candidates, a short GBK file is often taken for Korean.
_ENCODINGS = ["utf_16", "utf_16_le", "gb18030", "cp950", "cp932", "cp1252"]


def decode(data: bytes, name: str, *, declares: bool = False) -> str:
    """Without its byte order mark. `name` is what an error calls the file.

    `declares` is for a format that names its encoding, as HTML, XML and PO do.
    """
    # What is valid UTF-8 is never a guess. UTF-16 can be valid UTF-8 too, but for its NULs.
    if b"\0" not in data[:2]:
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            pass
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import any_specified_encoding

    # What a file declares is tried first, and taken if the text then reads well.
    declared = any_specified_encoding(data) if declares else None
    encodings = [*_ENCODINGS, declared] if declared else _ENCODINGS
    best = from_bytes(data, cp_isolation=encodings, preemptive_behaviour=declares).best()
    if best is None:
        raise InputError(
            Notice(
                "input.not_text",
                "{name} is not text in UTF-8, UTF-16, GBK, Big5, Shift-JIS or Windows-1252. Save "
                "it as UTF-8.",
                name=name,
            )
        )
    return str(best).removeprefix("\ufeff")
