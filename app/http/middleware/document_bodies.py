"""The body of a request to translate a file, which may be far larger than any other.

Parsing such a body as JSON would hold the event loop several times over. So each long `file` is
cut out and decoded in a lane, and the rest of the service sees a small body with a handle in it.
"""

import json
import re
from collections.abc import Iterator

from app.http.shares import Shares
from app.settings import Settings
from chains.errors import TooLargeError
from chains.notices import Notice
from chains.runtime.lanes import LONG_TEXT, RETRY_AFTER, compute, stop_if_abandoned
from chains.translation import transfer

# No other string that a key named "file" can have, as in a glossary, is nearly this long.
_LONG_FILE = re.compile(rb'"file"\s{0,99}:\s{0,99}"(?=[^"]{20000})')
_LONGEST_ESCAPE = 6
# Beside its file, a request may hold a text and the translations that it already has.
_REST_FACTOR = 4
# Base64 adds a third, and line ends and escapes a little more.
_BASE64_FACTOR = 1.45
# All callers together may hold this many times what one may.
_SHARES = 2
_BUSY = Notice(
    "translation.too_many_files", "Too many large files are being translated. Try again shortly."
)


class DocumentBodies:
    def __init__(self, settings: Settings) -> None:
        self._max_file = settings.max_document_bytes
        self._max_rest = settings.max_body_bytes * _REST_FACTOR
        self.max_bytes = most = int(self._max_file * _BASE64_FACTOR) + self._max_rest
        self.shares = Shares(_BUSY, each=most, total=most * _SHARES, retry_after=RETRY_AFTER)

    async def without_files(self, body: bytearray) -> tuple[bytes, dict[str, bytes]]:
        if len(body) > LONG_TEXT:
            return await compute(lambda: self._cut(body), characters=len(body))
        return self._cut(body)

    def _cut(self, body: bytearray) -> tuple[bytes, dict[str, bytes]]:
        rest, files, at = bytearray(), {}, 0
        while found := _LONG_FILE.search(body, at, at + self._max_rest - len(rest)):
            stop_if_abandoned()
            if (end := body.find(b'"', found.end())) < 0:
                break
            handle = transfer.new_handle()
            files[handle] = transfer.decoded(_slices(body, found.end(), end))
            if len(files[handle]) > self._max_file:
                raise self.too_large()
            rest += body[at : found.end()] + handle.encode()
            at = end
        if len(rest) + len(body) - at > self._max_rest:
            raise TooLargeError.of(
                "translation.rest_too_large",
                "Apart from its file, the body is larger than the limit of {limit:,} bytes.",
                limit=self._max_rest,
            )
        return bytes(rest + body[at:]), files

    def too_large(self) -> TooLargeError:
        return TooLargeError.of(
            "translation.file_too_large",
            "The file is larger than the limit of {limit:,} bytes. Split it, or compress its "
            "pictures.",
            limit=self._max_file,
        )


def _slices(body: bytearray, start: int, end: int) -> Iterator[bytes]:
    """Some JSON writers escape `/` or `+`, and wrapped base64 has line ends."""
    while start < end:
        stop = min(start + transfer.SLICE, end)
        if stop < end and (escape := body.rfind(b"\\", stop - _LONGEST_ESCAPE, stop)) >= 0:
            stop = escape
        text = bytes(body[start:stop])
        try:
            yield json.loads(b'"%b"' % text).encode() if b"\\" in text else text
        except ValueError:
            raise transfer.not_base64() from None
        start = stop
