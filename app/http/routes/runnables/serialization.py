"""JSON in and out."""

import codecs
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Self

import orjson
import pydantic_core
from langserve.serialization import WellKnownLCSerializer
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from app.http.notices import with_notices
from chains.errors import InputError
from chains.runtime.large_json import Sealed, encode

# RemoteRunnable's parser takes these characters for line ends.
_LINE_BREAKS = {mark.encode(): f"\\u{ord(mark):04x}".encode() for mark in "\u0085\u2028\u2029"}


class ExactSerializer(WellKnownLCSerializer):
    def dumps(self, obj: Any) -> Any:
        return Unwritten(with_notices(obj))

    def dumpd(self, obj: Any) -> Any:
        return pydantic_core.from_json(to_json(with_notices(obj)))


@dataclass
class Unwritten:
    """An event's data. LangServe cannot wait for `dumps`, so the stream writes it later."""

    value: Any

    def decode(self, _: str) -> Self:
        return self


def to_json(value: Any) -> bytes:
    """Also writes decimals, bytes, durations, NaN and huge integers, for a user's own Runnable."""
    text = pydantic_core.to_json(
        value, by_alias=False, bytes_mode="base64", inf_nan_mode="strings", fallback=_stand_in
    )
    if not text.isascii():
        for character, escape in _LINE_BREAKS.items():
            text = text.replace(character, escape)
    return text


def _stand_in(value: object) -> Any:
    """Never str(value): an event may carry an exception whose text holds a secret."""
    return value.value if isinstance(value, Sealed) else f"<{type(value).__name__}>"


def parse_body(body: bytes) -> dict[str, Any]:
    try:
        document = orjson.loads(body.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise InputError.of(
            "http.not_json", "The body is not valid UTF-8 JSON: {cause}", cause=error
        ) from None
    if not isinstance(document, dict):
        raise InputError.of(
            "http.not_an_object", 'The body must be a JSON object, such as {{"input": {{...}}}}.'
        )
    return document


def with_body(request: Request, body: dict[str, Any]) -> Request:
    """LangServe's schema admits a null `config`, but its handler fails on one."""
    if body.get("config") is None:
        body = {**body, "config": {}}

    async def receive() -> Message:
        return {"type": "http.request", "body": orjson.dumps(body)}

    return Request(request.scope, receive)


class LargeOutput(Exception):  # noqa: N818
    """Carries an output past LangServe, which would copy it four times on the event loop."""

    def __init__(self, output: Any, run_id: object) -> None:
        super().__init__()
        self.output = with_notices(output)
        self.metadata = {"run_id": str(run_id), "feedback_tokens": []}


async def reply_to(handling: Awaitable[Response]) -> Response:
    try:
        return await handling
    except LargeOutput as large:
        body = await encode({"output": large.output, "metadata": large.metadata}, to_json)
    return Response(body, media_type="application/json")
