"""mistral.rs, for safetensors of a kind that conversion.py does not know."""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from chains.models.calls import faults
from chains.models.calls.partial_reply import PartialReply
from chains.models.calls.prompted_tools import CALL_TAG
from chains.models.embedded.weights import Weights, cannot_load

# The engine reads this on import, and otherwise prints a dozen lines about its loading.
os.environ.setdefault("RUST_LOG", "error")

import mistralrs


class MistralEngine:
    def __init__(self, weights: Weights, *, quantise: bool) -> None:
        try:
            self._runner = mistralrs.Runner(
                mistralrs.Which.Plain(model_id=str(weights.path)),  # type: ignore[arg-type]
                token_source="none",
                in_situ_quant="Q4K" if quantise else None,
                # On a CPU this cache is never emptied.
                prefix_cache_n=0,
            )
        except BaseException as error:
            # The engine panics on some broken files, and that exception cannot be imported.
            if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
                raise
            raise cannot_load(weights.name, str(error)) from None
        self._reader = ThreadPoolExecutor(1, "askserve-model")
        self.context_tokens = self._runner.max_sequence_length()

    async def complete(self, body: dict[str, Any], partial: PartialReply) -> None:
        markup = _CallMarkup(expected="tools" in body)
        in_reader = asyncio.get_running_loop().run_in_executor
        send = self._runner.send_chat_completion_request
        chunks: Any = None
        try:
            chunks = await in_reader(self._reader, send, _request(body))
            while chunk := await in_reader(self._reader, next, chunks, None):
                _take(chunk, markup, partial)
        except ValueError as error:
            if "sequence length is greater" in str(error):
                raise faults.too_long() from None
            raise faults.engine_failed(faults.quote(str(error))) from None
        finally:
            # The engine stops when nothing holds its stream, and a traceback holds this frame.
            del chunks

    def close(self) -> None:
        """Its memory goes with the object."""


def _request(body: dict[str, Any]) -> mistralrs.ChatCompletionRequest:
    fields: dict[str, Any] = {}
    if "tools" in body:
        fields["tool_schemas"] = [json.dumps(tool) for tool in body["tools"]]
        fields["tool_choice"] = mistralrs.ToolChoice.Auto
    if "grammar" in body:
        fields |= {"grammar": body["grammar"], "grammar_type": "lark"}
    return mistralrs.ChatCompletionRequest(
        model="default",
        messages=body["messages"],
        stream=True,
        temperature=body["temperature"],
        max_tokens=body["max_tokens"],
        stop_seqs=body["stop"] or None,
        enable_thinking=body["chat_template_kwargs"]["enable_thinking"],
        **fields,
    )


class _CallMarkup:
    """The engine reports a call, but may also pass the start of its markup on as text."""

    def __init__(self, *, expected: bool) -> None:
        self._expected = expected
        self._held = ""

    def text_before(self, text: str, *, last: bool) -> str:
        if not self._expected:
            return text
        before, tag, _ = (self._held + text).partition(CALL_TAG)
        start = before.rfind("<")
        if not tag and not last and start >= 0 and CALL_TAG.startswith(before[start:]):
            before, tag = before[:start], before[start:]
        self._held = tag
        return before


def _take(chunk: Any, markup: _CallMarkup, partial: PartialReply) -> None:
    choice = chunk.choices[0]
    calls = [
        {
            "id": call.id,
            "function": {"name": call.function.name, "arguments": call.function.arguments},
        }
        for call in choice.delta.tool_calls or ()
    ]
    text = markup.text_before(choice.delta.content or "", last=bool(choice.finish_reason))
    reasoning = choice.delta.reasoning_content
    partial.add({"content": text, "reasoning_content": reasoning, "tool_calls": calls})
    partial.finish_reason = choice.finish_reason or ""
    if usage := chunk.usage:
        partial.count(usage.prompt_tokens, usage.completion_tokens)
    partial.flush()
