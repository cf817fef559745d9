"""Files as base64, a slice at a time: one call on a whole file would hold the GIL for long."""

import binascii
import io
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from chains.errors import InputError
from chains.runtime.lanes import stop_if_abandoned

SLICE = 3 << 18
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_held: ContextVar[Mapping[str, bytes]] = ContextVar("held_files")


def new_handle() -> str:
    return f"held:{secrets.token_hex(16)}"


@contextmanager
def holding(files: Mapping[str, bytes]) -> Iterator[None]:
    """In this block a request may name a file by its handle, so it is never copied or logged."""
    token = _held.set(files)
    try:
        yield
    finally:
        _held.reset(token)


def size_of(file: str) -> int:
    return len(_held.get({}).get(file[:64], file))


def data_of(file: str) -> bytes:
    if (data := _held.get({}).get(file[:64])) is not None:
        return data
    starts = range(0, len(file), SLICE)
    return decoded(file[at : at + SLICE].encode(errors="replace") for at in starts)


def decoded(slices: Iterable[bytes]) -> bytes:
    """Lines may be wrapped, padding left out, and a data URL's head left in."""
    data, rest = io.BytesIO(), b""
    try:
        for text in slices:
            stop_if_abandoned()
            if not data.tell() and text.startswith(b"data:"):
                text = text.partition(b",")[2]
            text = rest + text.translate(_URL_SAFE, b" \t\r\n")
            end = len(text) - len(text) % 4
            data.write(binascii.a2b_base64(text[:end], strict_mode=True))
            rest = text[end:]
        data.write(binascii.a2b_base64(rest + b"=" * (-len(rest) % 4), strict_mode=True))
    except binascii.Error:
        raise not_base64() from None
    return data.getvalue()


def not_base64() -> InputError:
    return InputError.of("translation.not_base64", "file: it is not base64.")


def encoded(data: bytes) -> Iterator[str]:
    """At least one piece. Joined, they are the base64 of `data`."""
    view = memoryview(data)
    for at in range(0, len(data) or 1, 4 * SLICE):
        yield binascii.b2a_base64(view[at : at + 4 * SLICE], newline=False).decode("ascii")
