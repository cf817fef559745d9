"""Takes in an upload's body, which is too large for memory, and passes on a request without it."""

import asyncio
from collections import Counter

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.scopes import route_path
from app.records.uploads.lifecycle import Uploads
from chains.caller import current_caller
from chains.errors import InputError, OverloadedError
from chains.notices import Notice
from chains.runtime.lanes import RETRY_AFTER
from chains.spreadsheets.limits import check_size

MAX_FILES = 20
# The key of the scope that holds the form.
FORM = "askserve.form"
# Each holds its files on disk until it is answered.
_AT_ONCE, _AT_ONCE_FOR_ONE = 16, 4
# For the form's own boundaries and names.
_SPARE_BYTES = 2**16
# A body has its time again for each of these, so that a large file can come over a slow line.
_STRIDE_BYTES = 2**20
THE_UPLOAD = Notice("files.the_upload", "The upload")


class UploadIntake:
    def __init__(self, app: ASGIApp, uploads: Uploads, timeout: float) -> None:
        self.app = app
        self.uploads = uploads
        self.timeout = timeout
        self._under_way: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or route_path(scope) != "/uploads":
            await self.app(scope, receive, send)
            return
        self.uploads.require_allowed()
        self._check_size(int(Request(scope).headers.get("content-length", 0)))
        caller = current_caller().id
        if self._under_way[caller] >= _AT_ONCE_FOR_ONE or self._under_way.total() >= _AT_ONCE:
            raise OverloadedError(
                Notice("files.uploads_busy", "Too many uploads are under way. Try again shortly."),
                retry_after=RETRY_AFTER,
            )
        self._under_way[caller] += 1
        try:
            await self._take_in(scope, receive, send)
        except ClientDisconnect:
            pass
        finally:
            self._under_way -= Counter([caller])

    async def _take_in(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, self._bounded(receive))
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise no_files()
        try:
            form = await request.form(max_files=MAX_FILES, max_fields=MAX_FILES)
        except HTTPException as error:
            raise (no_files() if error.status_code == 400 else error) from None
        unread: list[Message] = [{"type": "http.request", "body": b""}]

        async def without_body() -> Message:
            return unread.pop() if unread else await receive()

        scope["headers"] = [each for each in scope["headers"] if each[0] != b"content-length"]
        scope[FORM] = form
        try:
            await self.app(scope, without_body, send)
        finally:
            await form.close()

    def _bounded(self, receive: Receive) -> Receive:
        clock = asyncio.get_running_loop().time
        size, deadline = 0, clock() + self.timeout

        async def bounded() -> Message:
            nonlocal size, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                late = Notice(
                    "files.upload_stalled",
                    "Less than 1 MB of the upload arrived in {seconds:g} s.",
                    seconds=self.timeout,
                )
                raise HTTPException(408, late) from None
            strides, size = size // _STRIDE_BYTES, size + len(message.get("body", b""))
            self._check_size(size)
            if size // _STRIDE_BYTES > strides:
                deadline = clock() + self.timeout
            return message

        return bounded

    def _check_size(self, size: int) -> None:
        check_size(THE_UPLOAD, size - _SPARE_BYTES, self.uploads.limits.max_bytes)


def no_files() -> InputError:
    return InputError(
        Notice(
            "files.no_files",
            "Send 1 to {limit} files as multipart/form-data, as curl -F file=@sales.xlsx does.",
            limit=MAX_FILES,
        )
    )
