"""Readers that write the events of either of OpenAI's APIs into a partial reply."""

from typing import Any

from chains.models.calls import faults, provider_fields
from chains.models.calls.partial_reply import PartialReply, split_content

MAX_ITEMS = 1024


class ChatReader:
    """Reads the chat completions API."""

    def __init__(self, request: dict[str, Any], partial: PartialReply) -> None:
        self._request = request
        self._partial = partial

    def take_event(self, event: dict[str, Any]) -> bool:
        """True if the event ends the stream."""
        partial = self._partial
        if usage := event.get("usage"):
            read, written = usage.get("prompt_tokens"), usage.get("completion_tokens")
            if read and (total := usage.get("total_tokens")):
                # Gemini bills its thoughts as output, but shows them only in the total.
                written = max(written or 0, total - read)
            partial.count(read, written, usage.get("prompt_tokens_details"))
        if choices := event.get("choices"):
            partial.add(choices[0].get("delta") or choices[0].get("message") or {})
            partial.finish_reason = partial.finish_reason or choices[0].get("finish_reason") or ""
        return False

    def take_whole(self, reply: dict[str, Any]) -> None:
        if not reply.get("choices"):
            raise faults.not_the_protocol()
        self.take_event(reply)
        self._settle()

    def end(self) -> None:
        """A stream that held nothing at all stays without a reason, and counts as broken."""
        if self._partial.size:
            self._settle()

    def _settle(self) -> None:
        if self._partial.finish_reason:
            return
        request = self._request
        functions = [tool["function"] for tool in request.get("tools", ()) if "function" in tool]
        self._partial.end_without_reason(
            request.get("max_tokens") or request.get("max_completion_tokens"),
            {each["name"] for each in functions if not _has_parameters(each)},
        )


def _has_parameters(function: dict[str, Any]) -> bool:
    return bool((function.get("parameters") or {}).get("properties"))


class ResponsesReader:
    """Reads the Responses API. Calls and reasoning are taken only from finished items."""

    def __init__(self, partial: PartialReply) -> None:
        self._partial = partial
        self._items: dict[int, dict[str, Any]] = {}
        self._open_calls = 0
        self._has_text = False
        self._writing: int | None = None

    def take_event(self, event: dict[str, Any]) -> bool:
        match event.get("type"):
            case "response.output_text.delta":
                self._write(event.get("output_index"), event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._partial.think(event["delta"])
            case "response.function_call_arguments.delta":
                self._partial.note_progress()
            case "response.refusal.delta" | "response.refusal.done":
                raise faults.filtered()
            case "response.output_item.added":
                self._partial.expect_no_raw_thoughts()
                self._open_calls += event["item"]["type"] == "function_call"
            case "response.output_item.done":
                self._open_calls -= event["item"]["type"] == "function_call"
                self._items[event.get("output_index", len(self._items))] = event["item"]
                if len(self._items) > MAX_ITEMS:
                    raise faults.not_the_protocol()
            case "response.completed" | "response.incomplete" | "response.failed" as kind:
                self._finish({"status": kind.removeprefix("response."), **event["response"]})
                return True
            case "error":
                raise faults.ReportedError(event)
        return False

    def take_whole(self, reply: dict[str, Any]) -> None:
        if "output" not in reply:
            raise faults.not_the_protocol()
        self._finish(reply)

    def end(self) -> None:
        """Gateways may close with the chat protocol's mark in place of the last event."""
        if self._open_calls <= 0 and (self._items or self._has_text):
            self._finish({})

    def _write(self, place: int | None, text: str) -> None:
        """One reply can hold several messages, such as a remark and then the answer."""
        if place != self._writing and self._has_text:
            text = f"\n\n{text}"
        self._writing, self._has_text = place, True
        self._partial.add({"content": text})

    def _finish(self, response: dict[str, Any]) -> None:
        status = response.get("status") or "completed"
        if status not in ("completed", "incomplete"):
            raise faults.ReportedError(response.get("error") or {"message": f"status {status}"})
        # A stream's last event need not repeat the items.
        finished = [item for _, item in sorted(self._items.items())]
        items = max(finished, response.get("output") or [], key=len)
        calls = [item for item in items if item["type"] == "function_call"]
        self._take_messages(items)
        for index, call in enumerate(calls):
            function = {"name": call["name"], "arguments": call.get("arguments")}
            fragment = {"index": index, "id": call.get("call_id"), "function": function}
            self._partial.add({"tool_calls": [fragment]})
        if any(item["type"] == "reasoning" or item.get("phase") for item in items):
            self._partial.fields[provider_fields.RESPONSE_ITEMS] = items
        if usage := response.get("usage"):
            read, written = usage.get("input_tokens"), usage.get("output_tokens")
            self._partial.count(read, written, usage.get("input_tokens_details"))

        if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
            raise faults.filtered()
        if status == "incomplete" or any(call.get("status") == "incomplete" for call in calls):
            self._partial.finish_reason = "length"
        else:
            self._partial.finish_reason = "tool_calls" if calls else "stop"

    def _take_messages(self, items: list[dict[str, Any]]) -> None:
        was_streamed = self._has_text
        for place, item in enumerate(items):
            parts = item.get("content") or [] if item["type"] == "message" else []
            if any(part.get("type") == "refusal" for part in parts):
                raise faults.filtered()
            if not was_streamed and (text := split_content(parts)[0]):
                self._write(place, text)


Reader = ChatReader | ResponsesReader
