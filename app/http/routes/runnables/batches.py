"""/batch as a bounded number of invokes, so that each item has its own outcome."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import pydantic_core
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from app import registry
from app.http.errors import Failure, failure_of
from app.http.notices import with_notices
from app.http.routes.runnables.serialization import LargeOutput, to_json, with_body
from app.identity.limits import RateLimits
from chains.errors import InputError, TooLargeError
from chains.notices import Notice
from chains.runtime.large_json import encode
from chains.runtime.schemas import validate

LARGE_OUTPUT_BYTES = 2 << 20
PLAIN_SQL_CONCURRENCY = 4

Invoke = Callable[[Request], Awaitable[Response]]


class _ItemReply(NamedTuple):
    output: bytes
    metadata: dict[str, Any]


class _ItemFailedError(Exception):
    def __init__(self, index: int, failure: Failure) -> None:
        self.index = index
        self.failure = failure


@dataclass(frozen=True)
class Batches:
    max_items: int
    max_bytes: int
    concurrency: int
    rate_limits: RateLimits

    async def run(
        self,
        request: Request,
        body: dict[str, Any],
        invoke: Invoke,
        schema: type[BaseModel],
        path: str,
    ) -> Response:
        items = self._items_of(body)
        await self.rate_limits.spend(max(len(items), 1))
        batch = _Batch(request, items, invoke, self.max_bytes)
        refusal: Response | None = None
        try:
            waiting = iter(batch.admitted(schema))
            concurrency = self.concurrency
            if any(
                path in e.all_routes for e in registry.CHAINS if e.gives_rows and not e.needs_model
            ):
                # These results come all at once, so the first goes alone and shows their size.
                await batch.work_through(islice(waiting, 1))
                concurrency = min(concurrency, PLAIN_SQL_CONCURRENCY)
            async with asyncio.TaskGroup() as workers:
                workers.create_task(batch.work_through(waiting))
                for _ in range(min(concurrency, len(items)) - 1):
                    workers.create_task(batch.work_through(batch.while_small(waiting)))
        except* _ItemFailedError as failed:
            refusal = _refusal(request, failed.exceptions[0])
            # The error's traceback holds the batch until the collector runs.
            batch.replies.clear()
        return refusal or _joined([batch.replies.pop(index) for index in range(len(items))])

    def _items_of(self, body: dict[str, Any]) -> list[dict[str, Any]]:
        inputs, config = body.get("inputs"), body.get("config") or {}
        if not isinstance(inputs, list):
            raise InputError.of(
                "http.batch_needs_list",
                'inputs: a list is required, as in {{"inputs": [{{...}}, {{...}}]}}',
            )
        if len(inputs) > self.max_items:
            raise TooLargeError.of(
                "http.batch_too_long",
                "The batch has {count:,} items and the limit is {limit:,}. Send it in parts.",
                count=len(inputs),
                limit=self.max_items,
            )
        configs = config if isinstance(config, list) else [config] * len(inputs)
        if len(configs) != len(inputs):
            raise InputError.of(
                "http.batch_configs",
                "config: {configs} were given for {inputs} inputs",
                configs=len(configs),
                inputs=len(inputs),
            )
        return [{"input": each, "config": own} for each, own in zip(inputs, configs, strict=True)]


class _Batch:
    def __init__(
        self, request: Request, items: list[dict[str, Any]], invoke: Invoke, max_bytes: int
    ) -> None:
        self.replies: dict[int, _ItemReply] = {}
        self._request = request
        self._items = items
        self._invoke = invoke
        self._max_bytes = max_bytes
        self._keeps_going = request.headers.get("x-return-exceptions", "").lower() == "true"
        self._bytes = self._largest = 0

    def admitted(self, schema: type[BaseModel]) -> list[int]:
        """All inputs are checked first, so that a typo in the last costs no model call."""
        for index, item in enumerate(self._items):
            try:
                validate(schema, item["input"])
            except InputError as error:
                self._fail(index, error)
        return [index for index in range(len(self._items)) if index not in self.replies]

    def while_small(self, waiting: Iterator[int]) -> Iterator[int]:
        """An output takes several times its size while it is made, so large ones take turns."""
        while self._largest < LARGE_OUTPUT_BYTES and (index := next(waiting, None)) is not None:
            yield index

    async def work_through(self, waiting: Iterator[int]) -> None:
        for index in waiting:
            try:
                self.replies[index] = await self._answer(self._items[index])
            except Exception as error:
                self._fail(index, error)

    async def _answer(self, item: dict[str, Any]) -> _ItemReply:
        self._check_size()
        reply = await _reply_of(self._invoke(with_body(self._request, item)))
        self._bytes += len(reply.output)
        self._largest = max(self._largest, len(reply.output))
        self._check_size()
        return reply

    def _check_size(self) -> None:
        """One item alone is no larger than its /invoke would be."""
        if self._bytes > self._max_bytes and len(self._items) > 1:
            raise TooLargeError.of(
                "http.batch_too_large",
                "The batch's results are larger than the limit of {limit:,} bytes. Send it "
                "in parts.",
                limit=self._max_bytes,
            )

    def _fail(self, index: int, error: Exception) -> None:
        failure = failure_of(error)
        if not self._keeps_going:
            raise _ItemFailedError(index, failure)
        slot = to_json({"error": failure.as_json("detail")})
        self.replies[index] = _ItemReply(slot, {"run_id": None})


def _refusal(request: Request, error: Any) -> Response:
    failure = error.failure
    request.scope["error_code"] = failure.code
    detail = Notice(
        "http.batch_item", "Item {index}: {problem}", index=error.index, problem=failure.detail
    )
    body = {"detail": detail, "code": failure.code, "index": error.index, **failure.extras}
    return JSONResponse(with_notices(body), failure.status_code, failure.headers)


async def _reply_of(handling: Awaitable[Response]) -> _ItemReply:
    try:
        reply = pydantic_core.from_json(bytes((await handling).body))
    except LargeOutput as large:
        reply = {"output": large.output, "metadata": large.metadata}
    return _ItemReply(await encode(reply["output"], to_json), reply["metadata"])


def _joined(replies: list[_ItemReply]) -> Response:
    details = [reply.metadata for reply in replies]
    metadata = {"run_ids": [each["run_id"] for each in details], "responses": details}
    outputs = [piece for reply in replies for piece in (b",", reply.output)][1:]
    body = b"".join([b'{"output":[', *outputs, b'],"metadata":', to_json(metadata), b"}"])
    return Response(body, media_type="application/json")
