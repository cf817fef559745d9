"""Learns from a server's refusals how it wants to be asked, and adapts requests to that.

An adaptation is one of the names here, or the name of a field that the server will not take.
"""

import logging
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Any

from yarl import URL

from chains.errors import AskServeError
from chains.models.calls import faults, provider_fields
from chains.models.calls.faults import RefusalError
from chains.models.hosted import responses_request

logger = logging.getLogger("askserve.models")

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

_EFFORT = "reasoning_effort"
_SENT_BACK = (ON_TURN, ON_CALL)
_OPTIONAL = (
    "temperature",
    "chat_template_kwargs",
    "enable_thinking",
    "parallel_tool_calls",
    "stream_options",
)
_UNKNOWN = re.compile(r"unsupported|not supported|unrecognized|unknown|not permitted", re.I)
_CAP_BLAMED = re.compile(r"max_(completion_|output_)?tokens|in the completion|output tokens")
_EFFORT_BLAMED = re.compile(r"reasoning.?effort", re.I)
_MAY_MEAN_EFFORT = re.compile(r"\b(reasoning|think(ing)?|effort|budget)\b|\bnone\\?['\"`]", re.I)
_EFFORTS_OFFERED = re.compile(r"\bsupported values\b.{0,80}?\b(minimal|low|medium|high)\b", re.I)
_SIGNATURE_MISSING = re.compile(r"missing.{0,20}thought.?signature", re.I)
_FIELD_WANTED = re.compile(r"\bmissing\b|must be passed", re.I)
_AZURE_KEY = re.compile(r"subscription key|api-key|cognitiveservices", re.I)
_AZURE_URL = re.compile(r"\.azure(-api)?\.(com|net|us|cn)/|/openai/deployments/|[?&]api-version=")
_TOOLS, _REASONS = r"(\btools\b|(function|tool).(call(s|ing)?|use)\b)", r"\breasoning(_effort)?\b"
_USE_RESPONSES = re.compile(
    r"/responses\b|\bresponses?\W{1,3}(api|endpoint)|unsupported_api_for_model|not a chat model"
    r"|OperationNotSupported|operation (does not work|is unsupported)"
    r"|not (supported|available|accessible) (\w+ ){1,2}\S*chat.?completions"
    rf"|{_TOOLS} [\w '`]{{0,60}}{_REASONS}|{_REASONS} [\w '`]{{0,60}}{_TOOLS}",
    re.I,
)
_NOT_SERVED = re.compile(r"not.implemented|not supported|unsupported", re.I)
_REFUSED = {"model_refused_request", "model_lacks_tools", "model_not_found"}
# Enough for any explanation, and a bound on the time that the patterns take.
_MAX_COMPLAINT = 20_000


@dataclass(frozen=True, slots=True)
class Request:
    """`chat` is the request in the chat protocol, and `body` is what is sent."""

    url: URL
    chat: dict[str, Any]
    body: dict[str, Any]
    is_for_responses: bool
    key_as_azure: bool


def _request_for(url: URL, body: dict[str, Any], learnt: Set[str]) -> Request:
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


class Server:
    """`learnt` shapes every request. `accepted` is what requests that succeeded have held."""

    def __init__(self, url: URL, *, has_key: bool) -> None:
        self.url = url
        self.has_key = has_key
        self.learnt = frozenset([RESPONSES] if url.name == "responses" else [])
        self.accepted = self.learnt
        self.has_answered = False


class Trial:
    """One call's requests. What it learns is kept only if the call then succeeds."""

    def __init__(self, server: Server, body: dict[str, Any]) -> None:
        self._server = server
        self._body = body
        self._learnt = server.learnt
        self._responses_failure: AskServeError | None = None
        self.request = _request_for(server.url, body, self._learnt)

    def learn_from(self, refusal: RefusalError) -> bool:
        """True if there is another `request` to try."""
        for remedy in self._remedies(refusal, refusal.complaint[:_MAX_COMPLAINT]):
            if remedy - self._learnt:
                if NO_RESPONSES in remedy:
                    self._responses_failure = refusal.error
                self._learnt |= remedy
                self.request = _request_for(self._server.url, self._body, self._learnt)
                return True
        return False

    def explain(self, refusal: RefusalError) -> AskServeError:
        if self._responses_failure and refusal.error.code in _REFUSED:
            for_tools = bool(self._body.get("tools"))
            return faults.needs_responses_api(self._responses_failure, for_tools=for_tools)
        return refusal.error

    def remember(self) -> None:
        server = self._server
        server.has_answered = True
        gave_up_reasoning = self._responses_failure and self.request.chat.get(_EFFORT) == "none"
        if gave_up_reasoning and NO_RESPONSES not in server.learnt:
            logger.warning(
                "%s calls tools without reasoning, since its Responses API failed. %s",
                self._body.get("model"),
                self._responses_failure,
            )
        # A field that once went back unharmed is refused for its value, so the next one may pass.
        for_once = {name for name in server.accepted if name.startswith(_SENT_BACK)}
        server.learnt |= self._learnt - for_once - {CAP_VALUE}
        on_turns, on_calls = self._sent_back()
        server.accepted |= {*self.request.chat, *on_turns, *on_calls}
        if self.request.is_for_responses:
            server.accepted |= {RESPONSES}

    def _sent_back(self) -> tuple[set[str], set[str]]:
        on_turns, on_calls = provider_fields.names_in(self.request.chat["messages"])
        return {ON_TURN + n for n in on_turns}, {ON_CALL + n for n in on_calls}

    def _remedies(self, refusal: RefusalError, complaint: str) -> Iterator[set[str]]:
        """What may help, the likeliest first."""
        code, request = refusal.error.code, self.request
        wants_responses = not request.is_for_responses and _USE_RESPONSES.search(complaint)
        if code in _REFUSED and wants_responses:
            yield {RESPONSES}
        if code == "model_refused_request":
            yield from self._named_in(complaint)
            if refusal.status in (400, 422, None) and not wants_responses:
                yield from self._guesses(complaint)
        elif code == "context_too_long" and _CAP_BLAMED.search(complaint):
            yield {CAP_VALUE}
        elif code == "model_failed" and _EFFORT_BLAMED.search(complaint):
            # A chat template that refuses the value makes its server answer 500.
            yield self._other_effort(complaint)
        elif code == "model_key_rejected" and self._may_be_azure(complaint):
            yield {KEY_AS_AZURE}
        if request.is_for_responses and RESPONSES not in self._server.accepted:
            if code == "model_not_found" and DEPLOYMENT.search(self._server.url.path):
                yield {RESPONSES_ABOVE_DEPLOYMENT}
            is_absent = code == "model_failed" and _NOT_SERVED.search(complaint)
            if is_absent or code in _REFUSED or code == "model_key_rejected":
                yield {NO_RESPONSES}

    def _may_be_azure(self, complaint: str) -> bool:
        server = self._server
        is_unproven = server.has_key and not server.has_answered
        return is_unproven and bool(
            _AZURE_KEY.search(complaint) or _AZURE_URL.search(str(server.url))
        )

    def _named_in(self, complaint: str) -> Iterator[set[str]]:
        body = self.request.body
        if _FIELD_WANTED.search(complaint):
            left_out = {name for name in self._learnt if name.startswith(_SENT_BACK)}
            yield {AFTER_ALL + name for name in left_out}
            if _SIGNATURE_MISSING.search(complaint):
                yield {SIGN_CALLS}
        else:
            words = set(re.findall(r"[\w-]+", complaint))
            on_turns, on_calls = (
                {name for name in names if name.partition(": ")[2] in words}
                for names in self._sent_back()
            )
            yield from (on_calls, on_turns) if "tool_calls" in complaint else (on_turns, on_calls)
        names = {name for name in _OPTIONAL if name in complaint}
        if _UNKNOWN.search(complaint):
            caps = (*OTHER_TOKEN_CAP, "max_output_tokens")
            names |= {name for name in caps if name in complaint}
            # These are also plain words, so they count only in quotes.
            names |= set(re.findall(r"['\"`](stop|include)\\?['\"`]", complaint))
        yield names & body.keys()
        if _EFFORT_BLAMED.search(complaint):
            yield self._other_effort(complaint)
        if _CAP_BLAMED.search(complaint):
            yield {CAP_VALUE}
        if _MAY_MEAN_EFFORT.search(complaint) and _EFFORT not in self._server.accepted:
            yield self._other_effort(complaint)

    def _other_effort(self, complaint: str) -> set[str]:
        """A model that cannot stop reasoning is asked to do as little as it offers."""
        effort = self.request.chat.get(_EFFORT)
        offered = _EFFORTS_OFFERED.search(complaint)
        if effort == "none" and offered:
            return {LEAST_EFFORT + offered[1].lower()}
        return {_EFFORT} if effort else set()

    def _guesses(self, complaint: str) -> Iterator[set[str]]:
        """A refusal that names nothing may be of what the caller never asked for."""
        if any(name in complaint for name in _OPTIONAL):
            return
        if not _FIELD_WANTED.search(complaint):
            yield from self._sent_back()
        if self.request.chat.get(_EFFORT) == "none":
            yield {_EFFORT} - self._server.accepted
        yield ({"chat_template_kwargs"} & self.request.body.keys()) - self._server.accepted
