"""Scripts that refuse what the newest OpenAI models are reported to refuse."""

from tests.support.scripted_model import Fail

NO_TOOLS_WHILE_REASONING = Fail(
    400,
    "Function tools with reasoning_effort are not supported for prod in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
)
_OFFERED = "Supported values are: 'low', 'medium', 'high', and 'xhigh'."
_IN_BOTH = {"model", "stream", "temperature", "tools", "tool_choice", "parallel_tool_calls"}
_CHAT = _IN_BOTH | {"messages", "stream_options", "max_completion_tokens", "reasoning_effort"}
_RESPONSES = _IN_BOTH | {"input", "store", "include", "max_output_tokens", "reasoning"}


def reasoning_model(*replies, can_stop=False, has_responses=True):
    """Gives the replies in turn to requests that it accepts. The last one repeats."""
    waiting = list(replies)

    def script(body):
        is_chat = "messages" in body
        effort = body.get("reasoning_effort") or body.get("reasoning", {}).get("effort")
        if not is_chat and not has_responses:
            return Fail(404, "Resource not found")
        if unknown := body.keys() - (_CHAT if is_chat else _RESPONSES):
            return Fail(400, f"Unknown parameter: '{min(unknown)}'.")
        if is_chat and "tools" in body and not (can_stop and effort == "none"):
            return NO_TOOLS_WHILE_REASONING
        if effort == "none" and not can_stop:
            return Fail(400, f"Unsupported value: 'none' is not supported here. {_OFFERED}")
        if "temperature" in body and effort != "none":
            return Fail(400, "Unsupported parameter: 'temperature' is not supported.")
        return waiting.pop(0) if len(waiting) > 1 else waiting[0]

    return script
