"""Learns which of a request's optional fields a server will not take."""

import re
from collections.abc import Set
from typing import Any

from chains.errors import AskServeError

_OPTIONAL = (
    "temperature",
    "reasoning_effort",
    "chat_template_kwargs",
    "enable_thinking",
    "parallel_tool_calls",
    "stream_options",
)
_OTHER_TOKEN_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_UNKNOWN = re.compile(r"unsupported|not supported|unrecognized|unknown|not permitted", re.I)
_CAP_BLAMED = re.compile(r"max_(completion_)?tokens|in the completion|output tokens")

# Not a field: the cap's value was too high for this one request, so the server's own applies.
CAP_VALUE = "cap value"


def without(refused: Set[str], body: dict[str, Any]) -> dict[str, Any]:
    """A refused token cap goes under its other name."""
    kept = {name: value for name, value in body.items() if name not in refused}
    for name in body.keys() & _OTHER_TOKEN_CAP.keys():
        if CAP_VALUE in refused:
            kept.pop(name, None)
        elif name in refused:
            kept[_OTHER_TOKEN_CAP[name]] = body[name]
    return kept


def blamed(error: AskServeError, complaint: str, body: dict[str, Any]) -> set[str]:
    """What in `body` the server's complaint names, of the things a request can do without."""
    names: set[str] = set()
    if error.code == "model_refused_request":
        candidates = [*_OPTIONAL, *(_OTHER_TOKEN_CAP if _UNKNOWN.search(complaint) else ())]
        names = {name for name in candidates if name in body and name in complaint}
    elif error.code != "context_too_long":
        return names
    return names or ({CAP_VALUE} if _CAP_BLAMED.search(complaint) else set())
