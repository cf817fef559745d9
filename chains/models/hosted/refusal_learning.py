"""Learns from a server's refusals how it wants to be asked."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from yarl import URL

from chains.errors import AskServeError
from chains.models.calls import faults, provider_fields
from chains.models.calls.faults import RefusalError
from chains.models.hosted import adaptations

logger = logging.getLogger("askserve.models")

_EFFORT = "reasoning_effort"
_SENT_BACK = (adaptations.ON_TURN, adaptations.ON_CALL)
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


class Server:
    """`learnt` shapes every request. `accepted` is what requests that succeeded have held."""

    def __init__(self, url: URL, *, has_key: bool) -> None:
        self.url = url
        self.has_key = has_key
        self.learnt = frozenset([adaptations.RESPONSES] if url.name == "responses" else [])
        self.accepted = self.learnt
        self.has_answered = False


class Trial:
    """One call's requests. What it learns is kept only if the call then succeeds."""

    def __init__(self, server: Server, body: dict[str, Any]) -> None:
        self._server = server
        self._body = body
        self._learnt = server.learnt
        self._responses_failure: AskServeError | None = None
        self.request = adaptations.request_for(server.url, body, self._learnt)

    def learn_from(self, refusal: RefusalError) -> bool:
        """True if there is another `request` to try."""
        for remedy in self._remedies(refusal, refusal.complaint[:_MAX_COMPLAINT]):
            if remedy - self._learnt:
                if adaptations.NO_RESPONSES in remedy:
                    self._responses_failure = refusal.error
                self._learnt |= remedy
                self.request = adaptations.request_for(self._server.url, self._body, self._learnt)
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
        if gave_up_reasoning and adaptations.NO_RESPONSES not in server.learnt:
            logger.warning(
                "%s calls tools without reasoning, since its Responses API failed. %s",
                self._body.get("model"),
                self._responses_failure,
            )
        # A field that once went back unharmed is refused for its value, so the next one may pass.
        for_once = {name for name in server.accepted if name.startswith(_SENT_BACK)}
        server.learnt |= self._learnt - for_once - {adaptations.CAP_VALUE}
        on_turns, on_calls = self._sent_back()
        server.accepted |= {*self.request.chat, *on_turns, *on_calls}
        if self.request.is_for_responses:
            server.accepted |= {adaptations.RESPONSES}

    def _sent_back(self) -> tuple[set[str], set[str]]:
        on_turns, on_calls = provider_fields.names_in(self.request.chat["messages"])
        return {adaptations.ON_TURN + n for n in on_turns}, {
            adaptations.ON_CALL + n for n in on_calls
        }

    def _remedies(self, refusal: RefusalError, complaint: str) -> Iterator[set[str]]:
        """What may help, the likeliest first."""
        code, request = refusal.error.code, self.request
        wants_responses = not request.is_for_responses and _USE_RESPONSES.search(complaint)
        if code in _REFUSED and wants_responses:
            yield {adaptations.RESPONSES}
        if code == "model_refused_request":
            yield from self._named_in(complaint)
            if refusal.status in (400, 422, None) and not wants_responses:
                yield from self._guesses(complaint)
        elif code == "context_too_long" and _CAP_BLAMED.search(complaint):
            yield {adaptations.CAP_VALUE}
        elif code == "model_failed" and _EFFORT_BLAMED.search(complaint):
            # A chat template that refuses the value makes its server answer 500.
            yield self._other_effort(complaint)
        elif code == "model_key_rejected" and self._may_be_azure(complaint):
            yield {adaptations.KEY_AS_AZURE}
        if request.is_for_responses and adaptations.RESPONSES not in self._server.accepted:
            if code == "model_not_found" and adaptations.DEPLOYMENT.search(self._server.url.path):
                yield {adaptations.RESPONSES_ABOVE_DEPLOYMENT}
            is_absent = code == "model_failed" and _NOT_SERVED.search(complaint)
            if is_absent or code in _REFUSED or code == "model_key_rejected":
                yield {adaptations.NO_RESPONSES}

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
            yield {adaptations.AFTER_ALL + name for name in left_out}
            if _SIGNATURE_MISSING.search(complaint):
                yield {adaptations.SIGN_CALLS}
        else:
            words = set(re.findall(r"[\w-]+", complaint))
            on_turns, on_calls = (
                {name for name in names if name.partition(": ")[2] in words}
                for names in self._sent_back()
            )
            yield from (on_calls, on_turns) if "tool_calls" in complaint else (on_turns, on_calls)
        names = {name for name in _OPTIONAL if name in complaint}
        if _UNKNOWN.search(complaint):
            caps = (*adaptations.OTHER_TOKEN_CAP, "max_output_tokens")
            names |= {name for name in caps if name in complaint}
            # These are also plain words, so they count only in quotes.
            names |= set(re.findall(r"['\"`](stop|include)\\?['\"`]", complaint))
        yield names & body.keys()
        if _EFFORT_BLAMED.search(complaint):
            yield self._other_effort(complaint)
        if _CAP_BLAMED.search(complaint):
            yield {adaptations.CAP_VALUE}
        if _MAY_MEAN_EFFORT.search(complaint) and _EFFORT not in self._server.accepted:
            yield self._other_effort(complaint)

    def _other_effort(self, complaint: str) -> set[str]:
        """A model that cannot stop reasoning is asked to do as little as it offers."""
        effort = self.request.chat.get(_EFFORT)
        offered = _EFFORTS_OFFERED.search(complaint)
        if effort == "none" and offered:
            return {adaptations.LEAST_EFFORT + offered[1].lower()}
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
