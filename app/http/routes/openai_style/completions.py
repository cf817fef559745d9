"""`GET /v1/models` and `POST /v1/chat/completions`."""

import secrets
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from fastapi import APIRouter, Request, Response

from app.http.errors import OpenAiErrorReply
from app.http.routes.common import json_reply
from app.http.routes.openai_style.chat import CompletionRequest, read_chat
from app.http.routes.openai_style.client_tasks import reply_to_quotation, task_reply
from app.http.routes.openai_style.models import Reply, Tokens, find_model, model_names, reply_to
from app.http.routes.openai_style.streaming import EventStream
from app.wiring import Services
from chains.runtime.lanes import compute


def openai_routes(services: Services) -> APIRouter:
    failures: dict[int | str, Any] = {
        status: {"model": OpenAiErrorReply} for status in (422, "4XX", "5XX")
    }
    router = APIRouter(tags=["openai"], prefix="/v1", responses=failures)
    about = {"object": "model", "created": int(time.time()), "owned_by": "askserve"}

    @router.get("/models")
    async def list_models() -> dict[str, Any]:
        """Those that the caller may use."""
        return {"object": "list", "data": [{"id": name, **about} for name in model_names(services)]}

    @router.get("/models/{name}")
    async def read_model(name: str) -> dict[str, Any]:
        find_model(name, services)
        return {"id": name, **about}

    @router.post("/chat/completions")
    async def complete(request: CompletionRequest, http: Request) -> Response:
        chat = read_chat(request)
        # A chat client shows an error's message as it is, so it follows the question's language.
        http.scope["asked_in_chinese"] = chat.last.is_chinese
        model = find_model(request.model, services)
        wants_json = str((request.response_format or {}).get("type")).startswith("json")
        fixed = await compute(
            lambda: (
                task_reply(chat, wants_json=wants_json)
                or reply_to_quotation(chat, model, services.sql_options, wants_json=wants_json)
            ),
            characters=len(chat.last.text),
        )
        reply = _fixed(fixed) if fixed else reply_to(chat, model, services)
        head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": request.model,
        }
        if not request.stream:
            return await json_reply(await _whole(reply, head))
        separate_usage = bool(request.stream_options and request.stream_options.include_usage)
        return EventStream(_chunks(reply, head, separate_usage=separate_usage))

    return router


async def _fixed(text: str) -> Reply:
    yield text
    yield Tokens()


async def _whole(reply: Reply, head: dict[str, Any]) -> dict[str, Any]:
    pieces = [piece async for piece in reply]
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    usage = next(_usage(piece) for piece in pieces if isinstance(piece, Tokens))
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}


async def _chunks(
    reply: Reply, head: dict[str, Any], *, separate_usage: bool
) -> AsyncGenerator[dict[str, Any], None]:
    """Unless it is asked for in a chunk with no choice, the usage comes with the last choice."""
    head, role = {**head, "object": "chat.completion.chunk"}, {"role": "assistant"}

    def chunk(delta: dict[str, str], finish_reason: str | None = None) -> dict[str, Any]:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    async with aclosing(reply):
        async for piece in reply:
            if isinstance(piece, Tokens):
                if separate_usage:
                    yield chunk(role, "stop")
                last = {**head, "choices": []} if separate_usage else chunk(role, "stop")
                yield {**last, "usage": _usage(piece)}
            elif piece:
                yield chunk({**role, "content": piece})
                role = {}


def _usage(tokens: Tokens) -> dict[str, int]:
    return {**tokens._asdict(), "total_tokens": sum(tokens)}
