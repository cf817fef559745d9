"""What can be learnt about a server, and the request that follows from it.

An adaptation is one of the names here, or the name of a field that the server will not take.
"""

import re
from collections.abc import Set
from dataclasses import dataclass
from typing import Any

from yarl import URL

from chains.models.calls import provider_fields
from chains.models.hosted import responses_request

# The cap's value was too high for this one request, so the server's own applies.
CAP_VALUE = "cap value"
KEY_AS_AZURE = "key in the api-key header"
RESPONSES = "use the Responses API"
RESPONSES_ABOVE_DEPLOYMENT = "the Responses API is outside the deployment's path"
NO_RESPONSES = "the Responses API is not served"
SIGN_CALLS = "calls need a signature"
# Each of these is followed by a name.
LEAST_EFFORT, ON_TURN, ON_CALL = "least effort: ", "on a turn: ", "on a call: "
# Followed by an adaptation, which it undoes: the server misses a field that was left out.
AFTER_ALL = "wanted after all, "

OTHER_TOKEN_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
DEPLOYMENT = re.compile(r"(?<=/openai)/deployments/([^/]+)")
# What Google asks for on a call that its model did not write.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


@dataclass(frozen=True, slots=True)
class Request:
    """`chat` is the request in the chat protocol, and `body` is what is sent."""

    url: URL
    chat: dict[str, Any]
    body: dict[str, Any]
    is_for_responses: bool
    key_as_azure: bool


def request_for(url: URL, body: dict[str, Any], learnt: Set[str]) -> Request:
    learnt = learnt - _named(learnt, AFTER_ALL)
    is_for_responses = RESPONSES in learnt and NO_RESPONSES not in learnt
    chat = _without(learnt, _with_effort(learnt, body))
    chat["messages"] = _turns(learnt, chat["messages"], is_for_responses)
    body = chat
    if is_for_responses:
        body = _without(learnt, responses_request.translate(chat))
        path = re.sub("/chat/completions$", "/responses", url.path)
        if RESPONSES_ABOVE_DEPLOYMENT in learnt and (deployment := DEPLOYMENT.search(path)):
            path, body["model"] = DEPLOYMENT.sub("", path), deployment[1]
        url = url.with_path(path, keep_query=True)
    return Request(url, chat, body, is_for_responses, KEY_AS_AZURE in learnt)


def _named(learnt: Set[str], kind: str) -> set[str]:
    return {name.removeprefix(kind) for name in learnt if name.startswith(kind)}


def _with_effort(learnt: Set[str], body: dict[str, Any]) -> dict[str, Any]:
    if NO_RESPONSES in learnt and body.get("tools"):
        body = body | {"reasoning_effort": "none"}
    if body.get("reasoning_effort") == "none" and (least := _named(learnt, LEAST_EFFORT)):
        body = body | {"reasoning_effort": min(least)}
    return body


def _without(learnt: Set[str], body: dict[str, Any]) -> dict[str, Any]:
    """A refused token cap goes under its other name."""
    kept = {name: value for name, value in body.items() if name not in learnt}
    for name in body.keys() & OTHER_TOKEN_CAP.keys():
        if CAP_VALUE in learnt:
            kept.pop(name, None)
        elif name in learnt:
            kept[OTHER_TOKEN_CAP[name]] = body[name]
    return kept


def _turns(
    learnt: Set[str], turns: list[provider_fields.Fields], keep_items: bool
) -> list[provider_fields.Fields]:
    on_turn, on_calls = _named(learnt, ON_TURN), _named(learnt, ON_CALL)
    if not keep_items and any(provider_fields.RESPONSE_ITEMS in turn for turn in turns):
        on_turn.add(provider_fields.RESPONSE_ITEMS)
    if on_turn or on_calls:
        turns = [provider_fields.without(turn, on_turn, on_calls) for turn in turns]
    return [_signed(turn) for turn in turns] if SIGN_CALLS in learnt else turns


def _signed(turn: provider_fields.Fields) -> provider_fields.Fields:
    """Only a turn's first call carries a signature."""
    if not (calls := turn.get("tool_calls")):
        return turn
    return turn | {"tool_calls": [_UNSIGNED | calls[0], *calls[1:]]}
