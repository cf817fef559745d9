"""A provider's own fields on a turn, such as signed thoughts, which it expects to see again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage

KEY = "provider_fields"
# Not a field of the chat protocol: the items of a turn that came through the Responses API.
RESPONSE_ITEMS = "response_items"

# What the protocol defines, and what only describes a reply. Anything else is the provider's.
_MESSAGE = frozenset({"role", "content", "name", "tool_calls", "function_call", "audio", "refusal"})
IN_DELTA = _MESSAGE | {
    *("reasoning", "reasoning_content", "annotations"),
    *("index", "logprobs", "finish_reason", "token_id", "token_ids"),
}
_CALL = frozenset({"id", "type", "function", "index"})
_FUNCTION = frozenset({"name", "arguments"})

_PROSE = frozenset({"text", "summary", "thinking"})
_LABELS = frozenset({"type", "id", "format", "channel"})
_ITEMS_LOOKED_BACK = 16

Fields = dict[str, Any]


@dataclass
class CallFields:
    id: str
    is_valid: bool
    fields: Fields


class KeptFields(str):
    """Written out, it is only this label, so event streams and traces never hold the fields."""

    origin: str
    fields: Fields
    calls: list[CallFields]

    @classmethod
    def of(cls, origin: str, fields: Fields, calls: list[CallFields]) -> "KeptFields":
        kept = cls("kept in memory")
        kept.origin, kept.fields, kept.calls = origin, fields, calls
        return kept

    def restore(self, turn: Fields) -> None:
        """Put the fields, and the provider's order of calls, back on a turn of a request."""
        turn |= self.fields
        sent = turn.get("tool_calls", [])
        if len(sent) == len(self.calls):
            # By place, since ids may repeat or be replaced. LangChain lists invalid calls last.
            places = sorted(range(len(sent)), key=lambda place: not self.calls[place].is_valid)
            sent[:] = [sent[places.index(place)] for place in range(len(sent))]
            kept = [call.fields for call in self.calls]
        else:
            by_id = {call.id: call.fields for call in self.calls}
            kept = [by_id.get(call["id"], {}) for call in sent]
        for call, fields in zip(sent, kept, strict=True):
            call |= fields | {"function": fields.get("function", {}) | call["function"]}


def kept_in(message: BaseMessage) -> KeptFields | None:
    """It travels in a list, which LangChain can merge with any other message's."""
    match message.additional_kwargs.get(KEY):
        case [KeptFields() as kept]:
            return kept
    return None


def own_fields(fragment: Mapping[str, Any], known: frozenset[str]) -> Fields:
    return {name: value for name, value in fragment.items() if name not in known and _holds(value)}


def own_call_fields(fragment: Mapping[str, Any]) -> Fields:
    inner = own_fields(fragment.get("function") or {}, _FUNCTION)
    return own_fields(fragment, _CALL) | ({"function": inner} if inner else {})


def _holds(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds, value.values()))
    return value not in (None, "", [])


def gather(held: Fields, more: Mapping[str, Any]) -> int:
    """Join a stream's fragment to the earlier ones. Returns about how many characters are new."""
    grown = 0
    for name, value in more.items():
        before = held.get(name)
        if isinstance(value, dict) and isinstance(before, dict):
            grown += gather(before, value)
        elif isinstance(value, list) and isinstance(before, list):
            grown += _gather_items(before, value)
        elif isinstance(value, str) and isinstance(before, str) and name not in _LABELS:
            if value != before or name in _PROSE:
                held[name] += value
                grown += len(value)
        elif name not in held or (value != before and _holds(value)):
            held[name] = value
            grown += len(str(value))
    return grown


def _gather_items(held: list[Any], more: list[Any]) -> int:
    grown = 0
    recent = held[: -_ITEMS_LOOKED_BACK - 1 : -1]
    for item in more:
        if (begun := _continued_by(item, recent)) is not None:
            grown += gather(begun, item)
        elif item not in recent:
            held.append(item)
            grown += len(str(item))
    return grown


def _continued_by(item: Any, recent: list[Any]) -> Fields | None:
    """A thought comes in pieces under one index, and its signature ends it."""
    if not isinstance(item, dict):
        return None
    index = item.get("index")
    begun = next((old for old in recent if isinstance(old, dict) and old.get("index") == index), {})
    if not begun or (begun.get("signature") and any(map(item.get, _PROSE))):
        return None
    differs = any(begun.get(n) and item.get(n) and begun[n] != item[n] for n in (*_LABELS, "data"))
    return None if differs or (index is None and _PROSE.isdisjoint(begun)) else begun


def names_in(messages: list[Fields]) -> tuple[set[str], set[str]]:
    """The providers' own fields in a request: those on turns, and those on calls."""
    on_turns: set[str] = set()
    on_calls: set[str] = set()
    for turn in messages:
        if turn.get("role") == "assistant":
            on_turns |= turn.keys() - _MESSAGE
            for call in turn.get("tool_calls") or ():
                on_calls |= (call.keys() - _CALL) | (call["function"].keys() - _FUNCTION)
    return on_turns, on_calls


def without(turn: Fields, on_turn: set[str], on_calls: set[str]) -> Fields:
    turn = _less(turn, on_turn)
    if calls := turn.get("tool_calls"):
        turn["tool_calls"] = [
            _less(call, on_calls) | {"function": _less(call["function"], on_calls)}
            for call in calls
        ]
    return turn


def _less(fields: Fields, names: set[str]) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}
