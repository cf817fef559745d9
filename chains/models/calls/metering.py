"""Charges each request to a model to the caller's budget, however it ends."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from langchain_core.messages import BaseMessage

from chains.caller import Meter
from chains.errors import AskServeError
from chains.models.calls.partial_reply import PartialReply

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4


@asynccontextmanager
async def metered(
    meter: Meter, messages: Sequence[BaseMessage], tools: Any, partial: PartialReply
) -> AsyncIterator[None]:
    parts = [[message.content, getattr(message, "tool_calls", None) or ""] for message in messages]
    text = json.dumps([parts, tools or ""], ensure_ascii=False, default=str)
    prompt = _estimate(len(text), len(text.encode(errors="replace")) - len(text))
    prompt += TOKENS_PER_MESSAGE * len(messages)
    settle = await meter.reserve(prompt)
    partial.extra_bytes, was_read = 0, True
    try:
        yield
    except AskServeError as error:
        # A provider bills nothing for a request that it refuses or never gets.
        was_read = error.code == "model_stream_broken" or partial.size > 0
        raise
    finally:
        estimate = prompt + _estimate(partial.size, partial.extra_bytes or 0) if was_read else 0
        reported = partial.usage["total_tokens"] if partial.usage else 0
        await settle(reported if reported and partial.finish_reason else max(reported, estimate))


def _estimate(characters: int, extra_bytes: int) -> int:
    """A Chinese character takes two more bytes than a letter, and is about one token."""
    wide = min(extra_bytes // 2, characters)
    return wide + -((wide - characters) // CHARACTERS_PER_TOKEN)
