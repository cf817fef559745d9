"""ChatOpenAI with a provider's profile and a cheaper transport.

This is the only file that leans on ChatOpenAI's internals: `_get_request_payload` writes the
request, and clients that are given are not built. tests/models/hosted/test_upstream.py pins both.
"""

from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable
from langchain_openai import ChatOpenAI
from pydantic import Field, InstanceOf

from chains.errors import ConfigurationError
from chains.models.calls import prompted_tools
from chains.models.calls.base_model import ManagedModel
from chains.models.calls.partial_reply import PartialReply
from chains.models.calls.provider_fields import kept_in
from chains.models.hosted.endpoint import Endpoint
from chains.models.hosted.providers import Provider, completions_url, provider_for
from chains.models.options import ModelOptions, ModelTraits

MAX_TOKENS = 4096
MAX_TOKENS_THINKING = 16_384
_OTHER_THINKING_SWITCHES = frozenset({"reasoning", "thinking", "enable_thinking"})


class HostedModel(ManagedModel, ChatOpenAI):
    provider: InstanceOf[Provider] = Field(exclude=True, repr=False)
    endpoint: Endpoint = Field(exclude=True, repr=False)

    @classmethod
    def create(cls, options: ModelOptions, **shared: Any) -> Self:
        provider = provider_for(options)
        name, key = options.model.strip() or provider.default_model, options.api_key.strip()
        if not name:
            raise ConfigurationError.of(
                "model.unnamed", "Name the model that the base URL serves in ASKSERVE_MODEL."
            )
        if not key and not options.base_url:
            raise ConfigurationError.of(
                "model.needs_key",
                "{name} needs an API key. Set {variable}.",
                name=name,
                variable=provider.key_variable,
            )
        url = completions_url(options.base_url or provider.base_url)
        default_cap = MAX_TOKENS_THINKING if options.thinking else MAX_TOKENS
        traits = ModelTraits(
            name=name,
            tool_calling=options.tool_calling,
            context_tokens=options.context_tokens,
            max_tokens=options.max_tokens or default_cap,
            thinking=options.thinking,
        )
        endpoint = Endpoint(url, key, quota_is_throttling=provider.quota_is_throttling)
        return cls(
            model=name,
            api_key=None,
            client=endpoint,
            async_client=endpoint,
            use_responses_api=False,
            output_version="v0",
            options=options,
            traits=traits,
            provider=provider,
            endpoint=endpoint,
            **shared,
        )

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False

    def with_structured_output(self, schema: Any = None, **kwargs: Any) -> Runnable[Any, Any]:
        """Through a tool: ChatOpenAI's default sends a JSON schema, which few providers take."""
        return BaseChatModel.with_structured_output(self, schema, **kwargs)

    async def _attempt(
        self, messages: list[BaseMessage], arguments: dict[str, Any], partial: PartialReply
    ) -> None:
        partial.origin = f"{self.endpoint.place} {self.model_name}"
        turns = [message for message in messages if isinstance(message, AIMessage)]
        if not self.traits.tool_calling:
            functions, _ = prompted_tools.offered(arguments)
            messages = prompted_tools.rewrite(messages, functions)
            arguments = {**arguments, "tools": []}
            partial.calls_in_text = bool(functions)
        body = self._body(messages, arguments, partial.streaming)
        self._give_back(turns, body, partial.origin)
        await self.endpoint.complete(body, partial)

    def _give_back(self, turns: list[AIMessage], body: dict[str, Any], origin: str) -> None:
        """Each turn's thoughts and signatures go only to the model that wrote them."""
        sent_turns = [sent for sent in body["messages"] if sent["role"] == "assistant"]
        # Describing tools in the prompt joins turns that follow each other.
        if len(turns) != len(sent_turns):
            turns = [AIMessage("")] * len(sent_turns)
        for turn, sent in zip(turns, sent_turns, strict=True):
            kept = kept_in(turn)
            author = turn.response_metadata.get("model_name", self.model_name)
            is_own = kept.origin == origin if kept else author == self.model_name
            if self.options.thinking and self.provider.wants_reasoning_back:
                thoughts = turn.additional_kwargs.get("reasoning_content", "")
                sent["reasoning_content"] = thoughts if is_own else ""
            if kept and is_own:
                kept.restore(sent)

    def _body(
        self, messages: list[BaseMessage], arguments: dict[str, Any], streaming: bool
    ) -> dict[str, Any]:
        body: dict[str, Any] = {"temperature": self.options.temperature}
        body |= self._get_request_payload(messages, **arguments)
        body = self._with_profile(body, streaming)
        for message, sent in zip(messages, body["messages"], strict=True):
            # Providers refuse a history that holds broken arguments.
            if isinstance(message, AIMessage) and message.invalid_tool_calls:
                for call in sent["tool_calls"][len(message.tool_calls) :]:
                    call["function"]["arguments"] = "{}"
        return body

    def _with_profile(self, body: dict[str, Any], streaming: bool) -> dict[str, Any]:
        options, provider = self.options, self.provider
        body[provider.token_cap] = self._token_cap(body.pop("max_completion_tokens", None))
        body["stream"] = streaming or (options.thinking and provider.thinks_only_in_streams)
        body["stream_options"] = {"include_usage": True} if body["stream"] else None
        if not body.get("tools"):
            body |= dict.fromkeys(("tools", "tool_choice", "parallel_tool_calls"))
        elif (
            options.thinking and provider.wants_reasoning_back and body.get("tool_choice") != "none"
        ):
            body["tool_choice"] = None
        switches = provider.switches(self.model_name, options.thinking, bool(body["tools"]))
        extra = {**options.extra_body, **(body.pop("extra_body", None) or {})}
        if any(map(extra.get, _OTHER_THINKING_SWITCHES)):
            switches.pop("reasoning_effort", None)
        return {
            name: value for name, value in (body | switches | extra).items() if value is not None
        }
