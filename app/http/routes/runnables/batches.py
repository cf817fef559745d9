"""/batch as a bounded number of invokes, so that each item has its own outcome."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import pydantic_core
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from app.http.errors import Failure, failure_of
from app.http.middleware.rate_limits import RateLimits
from app.http.routes.runnables.serialization import with_body
from chains.errors import InputError, TooLargeError
from chains.schemas import validate

Invoke = Callable[[Request], Awaitable[Response]]


class _ItemFailedError(Exception):
    def __init__(self, index: int, failure: Failure) -> None:
        self.index = index
        self.failure = failure


@dataclass(frozen=True)
class Batches:
    max_items: int
    concurrency: int
    rate_limits: RateLimits

    async def run(
        self, request: Request, body: dict[str, Any], invoke: Invoke, schema: type[BaseModel]
    ) -> Response:
        items = self._items_of(body)
        await self.rate_limits.spend(max(len(items), 1))
        keep_going = request.headers.get("x-return-exceptions", "").lower() == "true"
        replies: dict[int, dict[str, Any]] = {}

        def fail(index: int, error: Exception) -> None:
            failure = failure_of(error)
            if not keep_going:
                raise _ItemFailedError(index, failure)
            slot = failure.as_json("detail")
            replies[index] = {"output": {"error": slot}, "metadata": {"run_id": None}}

        async def work() -> None:
            for index in waiting:
                try:
                    response = await invoke(with_body(request, items[index]))
                except Exception as error:
                    fail(index, error)
                else:
                    replies[index] = pydantic_core.from_json(bytes(response.body))

        refusal: Response | None = None
        try:
            # All inputs are checked first, so that a typo in the last costs no model call.
            for index, item in enumerate(items):
                try:
                    validate(schema, item["input"])
                except InputError as error:
                    fail(index, error)
            waiting = iter([index for index in range(len(items)) if index not in replies])
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(self.concurrency, len(items))):
                    workers.create_task(work())
        except* _ItemFailedError as failed:
            refusal = _refusal(request, failed.exceptions[0])
        return refusal or _joined([replies[index] for index in range(len(items))])

    def _items_of(self, body: dict[str, Any]) -> list[dict[str, Any]]:
        inputs, config = body.get("inputs"), body.get("config") or {}
        if not isinstance(inputs, list):
            raise InputError('inputs: a list is required, as in {"inputs": [{...}, {...}]}')
        if len(inputs) > self.max_items:
            raise TooLargeError(
                f"The batch has {len(inputs):,} items and the limit is {self.max_items:,}. "
                "Send it in parts."
            )
        configs = config if isinstance(config, list) else [config] * len(inputs)
        if len(configs) != len(inputs):
            raise InputError(f"config: {len(configs)} were given for {len(inputs)} inputs")
        return [{"input": each, "config": own} for each, own in zip(inputs, configs, strict=True)]


def _refusal(request: Request, error: Any) -> Response:
    failure = error.failure
    request.scope["error_code"] = failure.code
    detail = f"Item {error.index}: {failure.detail}"
    body = {"detail": detail, "code": failure.code, "index": error.index}
    return JSONResponse(body, failure.status_code, failure.headers)


def _joined(replies: list[dict[str, Any]]) -> Response:
    details = [reply["metadata"] for reply in replies]
    metadata = {"run_ids": [each["run_id"] for each in details], "responses": details}
    return JSONResponse({"output": [reply["output"] for reply in replies], "metadata": metadata})
