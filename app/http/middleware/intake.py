"""Takes a request in: reads its body within the limits, and stops its work if the caller leaves."""

import asyncio
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import accumulate

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.middleware.document_bodies import DocumentBodies
from app.http.scopes import route_path
from app.http.shares import Shares
from app.records.uploads.changes import MAX_FILES, THE_UPLOAD
from app.records.uploads.lifecycle import Uploads
from app.registry import TRANSLATE_FILE
from app.settings import Settings
from chains.errors import InputError, TooLargeError
from chains.notices import Notice
from chains.runtime.lanes import RETRY_AFTER
from chains.spreadsheets.limits import check_size
from chains.translation import transfer

MAX_PATH_CHARACTERS = 2048
MAX_JSON_DEPTH = 32
MAX_JSON_VALUES = 100_000
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_TAKES_FILES = re.compile(r"/uploads(/[^/]+/files)?")
# The key of the scope that holds an upload's form.
FORM = "askserve.form"
_UPLOADS_BUSY = Notice("files.uploads_busy", "Too many uploads are under way. Try again shortly.")
# For the form's own boundaries and names.
_FORM_BYTES = 2**16
# A body has its time again for each of these, so that a large file can come over a slow line.
_STRIDE_BYTES, _UPLOAD_STRIDE_BYTES = 2 << 20, 1 << 20

SizeCheck = Callable[[int], None]


class Intake:
    def __init__(self, app: ASGIApp, settings: Settings, uploads: Uploads) -> None:
        self.app = app
        self._max_bytes, self._timeout = settings.max_body_bytes, settings.client_timeout
        self._late = Notice(
            "http.body_late", "The body did not arrive in {seconds:g} s.", seconds=self._timeout
        )
        self._documents = DocumentBodies(settings)
        self._uploads = uploads
        # Each holds its files on disk until it is answered.
        self._uploading = Shares(_UPLOADS_BUSY, each=4, total=16, retry_after=RETRY_AFTER)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        # LangServe decompresses the HASH in /c/HASH/, to a size that grows with its square.
        if len(scope["path"]) > MAX_PATH_CHARACTERS:
            raise TooLargeError.of(
                "http.path_too_long",
                "The path is longer than {limit:,} characters.",
                limit=MAX_PATH_CHARACTERS,
            )
        posted_to = route_path(scope) if scope["method"] == "POST" else ""
        with suppress(ClientDisconnect):
            if _TAKES_FILES.fullmatch(posted_to):
                await self._take_upload(scope, receive, send)
            elif posted_to.startswith(f"{TRANSLATE_FILE.route}/"):
                await self._take_document(scope, receive, send)
            else:
                body = bytes(await self._read(scope, receive, self._check_size))
                await self._run_while_connected(scope, body, receive, send)

    async def _take_upload(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Its files go to disk, and the route gets the form in place of a body."""

        def check(size: int) -> None:
            check_size(THE_UPLOAD, size - _FORM_BYTES, self._uploads.limits.max_bytes)

        self._uploads.require_allowed()
        late = Notice(
            "files.upload_stalled",
            "Less than 1 MB of the upload arrived in {seconds:g} s.",
            seconds=self._timeout,
        )
        request = self._bounded(scope, receive, check, _UPLOAD_STRIDE_BYTES, late)
        with self._uploading.holding():
            if (
                not request.headers.get("content-type", "")
                .lower()
                .startswith("multipart/form-data")
            ):
                raise no_files()
            try:
                form = scope[FORM] = await request.form(max_files=MAX_FILES, max_fields=MAX_FILES)
            except HTTPException as error:
                raise (no_files() if error.status_code == 400 else error) from None
            try:
                await self._run_while_connected(scope, b"", receive, send)
            finally:
                await form.close()

    async def _take_document(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A large body is counted until its reply ends, since its document is held as long."""
        documents, is_counted = self._documents, False
        expected = int(Headers(scope=scope).get("content-length", documents.max_bytes))

        def check(size: int) -> None:
            nonlocal is_counted
            if size > documents.max_bytes:
                raise documents.too_large()
            if size > self._max_bytes and not is_counted:
                held.enter_context(documents.shares.holding(expected))
                is_counted = True

        with ExitStack() as held:
            rest, files = await documents.without_files(await self._read(scope, receive, check))
            with transfer.holding(files):
                await self._run_while_connected(scope, rest, receive, send)

    async def _read(self, scope: Scope, receive: Receive, check: SizeCheck) -> bytearray:
        body = bytearray()
        async for piece in self._bounded(scope, receive, check, _STRIDE_BYTES, self._late).stream():
            body += piece
        return body

    def _bounded(
        self, scope: Scope, receive: Receive, check: SizeCheck, stride: int, late: str
    ) -> Request:
        """A request whose body is refused once it is too large, or too slow."""
        check(int(Headers(scope=scope).get("content-length", 0)))
        clock = asyncio.get_running_loop().time
        size, deadline = 0, clock() + self._timeout

        async def bounded() -> Message:
            nonlocal size, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, late) from None
            strides, size = size // stride, size + len(message.get("body", b""))
            check(size)
            if size // stride > strides:
                deadline = clock() + self._timeout
            return message

        return Request(scope, bounded)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise TooLargeError.of(
                "http.body_too_large",
                "The body is larger than the limit of {limit:,} bytes. Send it in parts.",
                limit=self._max_bytes,
            )

    async def _run_while_connected(
        self, scope: Scope, body: bytes, receive: Receive, send: Send
    ) -> None:
        check_json_size(body)
        unread: list[Message] = [{"type": "http.request", "body": body}]
        answered = False

        async def watch() -> Message:
            message = await receive()
            if not answered:
                until_caller_leaves.reschedule(0)
            return message

        async def replay() -> Message:
            return unread.pop() if unread else await asyncio.shield(watcher)

        async def note_end(message: Message) -> None:
            nonlocal answered
            answered = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        try:
            async with asyncio.timeout(None) as until_caller_leaves:
                watcher = asyncio.create_task(watch())
                try:
                    await self.app(scope, replay, note_end)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not until_caller_leaves.expired():
                raise


def check_json_size(body: bytes) -> None:
    """Counts punctuation outside strings, which costs far less than parsing and validating."""
    if body.count(b"[") + body.count(b"{") <= MAX_JSON_DEPTH and len(body) <= MAX_JSON_VALUES:
        return
    outside = b"".join(body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    brackets = outside.translate(None, _NOT_BRACKETS)
    if outside.count(b",") + len(brackets) // 2 > MAX_JSON_VALUES:
        raise TooLargeError.of(
            "http.too_many_values",
            "The body holds more than {limit:,} JSON values.",
            limit=MAX_JSON_VALUES,
        )
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)
    if max(depths, default=0) > MAX_JSON_DEPTH:
        raise InputError.of(
            "http.body_too_deep",
            "The body is nested more than {limit} levels deep.",
            limit=MAX_JSON_DEPTH,
        )


def no_files() -> InputError:
    return InputError.of(
        "files.no_files",
        "Send 1 to {limit} files as multipart/form-data, as curl -F file=@sales.xlsx does.",
        limit=MAX_FILES,
    )
