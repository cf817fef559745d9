"""The embedded chat model: what it may be trusted with, and what its engine is sent."""

import json
import re
from typing import Any, Self

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from pydantic import Field, SkipValidation

from chains.errors import TooLargeError
from chains.models.calls import faults, prompted_tools
from chains.models.calls.base_model import LocalModel
from chains.models.calls.gate import CallGate
from chains.models.calls.partial_reply import PartialReply
from chains.models.embedded.defaults import default_weights
from chains.models.embedded.facts import MemoryPlan, plan_memory
from chains.models.embedded.llama_engine import LlamaEngine
from chains.models.embedded.machine import free_memory
from chains.models.embedded.progress import Report
from chains.models.embedded.weights import Weights, named_weights
from chains.models.options import ModelOptions, ModelTraits
from chains.notices import Notice

MAX_TOKENS = 1024
TRUSTED_PARAMETERS = 500_000_000
# Models trained on Chinese have tens of thousands of tokens for it, and others a few hundred.
FLUENT_CHINESE_TOKENS = 2_000
# One call already uses every core, so a second would only make both late.
MAX_CALLS, MAX_WAITING, MAX_WAIT = 1, 512, 600.0
# No tokenizer packs more, so a longer prompt is refused without being tokenized.
MAX_CHARACTERS_PER_TOKEN = 16

_BETTER_MODEL = Notice(
    "model.better_model",
    "For a better model, set DASHSCOPE_API_KEY, DEEPSEEK_API_KEY or OPENAI_API_KEY, or "
    "ASKSERVE_BASE_URL and ASKSERVE_MODEL.",
)


class EmbeddedModel(LocalModel):
    engine: SkipValidation[LlamaEngine] = Field(exclude=True, repr=False)
    control_tokens: re.Pattern[str] = Field(exclude=True, repr=False)

    @classmethod
    def create(cls, options: ModelOptions, report: Report, **shared: Any) -> Self:
        name = options.model.strip()
        weights = named_weights(name, report) if name else default_weights(free_memory(), report)
        facts, plan = weights.facts, _plan(weights, options, report)
        warnings, chinese_warnings = _warnings(weights)
        traits = ModelTraits(
            name=weights.name,
            tool_calling=options.tool_calling and prompted_tools.CALL_TAG in facts.chat_template,
            needs_examples=True,
            parameters=facts.parameters,
            thinking=options.thinking,
            warnings=warnings,
            chinese_warnings=chinese_warnings,
            context_tokens=plan.context_tokens,
            max_tokens=options.max_tokens or MAX_TOKENS,
            max_concurrency=MAX_CALLS,
        )
        return cls(
            options=options,
            traits=traits,
            own_gate=CallGate(MAX_CALLS, MAX_WAITING, max_wait=MAX_WAIT),
            engine=LlamaEngine(weights, plan),
            control_tokens=re.compile("|".join(map(re.escape, facts.control_tokens)) or "(?!)"),
            **shared,
        )

    def close(self) -> None:
        self.engine.close()
        super().close()

    async def _attempt(
        self, messages: list[BaseMessage], arguments: dict[str, Any], partial: PartialReply
    ) -> None:
        body = self._body(messages, arguments, partial)
        try:
            await self.engine.complete(body, partial)
        except TooLargeError:
            raise self._too_long() from None

    def _body(
        self, messages: list[BaseMessage], arguments: dict[str, Any], partial: PartialReply
    ) -> dict[str, Any]:
        """A bound `grammar`, in Lark, holds the reply to it."""
        functions, must_call = prompted_tools.offered(arguments)
        fields: dict[str, Any] = {}
        grammar = arguments.get("grammar")
        if self.traits.tool_calling and not must_call:
            if functions:
                fields["tools"] = arguments["tools"]
        else:
            # A tiny model that may call again after a result does so for ever.
            is_tiny = (self.traits.parameters or 0) < TRUSTED_PARAMETERS
            if is_tiny and isinstance(messages[-1], ToolMessage) and not must_call:
                functions = []
            messages = prompted_tools.rewrite(messages, functions)
            if functions:
                partial.calls_in_text = True
                grammar = prompted_tools.grammar(functions, must_call=must_call)
        if grammar:
            fields["grammar"] = f"%llguidance {{}}\n{grammar}"
        turns = [self._turn(message) for message in messages]
        context = self.traits.context_tokens
        if context and sum(len(t["content"]) for t in turns) > context * MAX_CHARACTERS_PER_TOKEN:
            raise self._too_long()
        return fields | {
            "messages": turns,
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": 0.0,
            "max_tokens": self._token_cap(arguments.get("max_tokens")),
            "stop": arguments.get("stop") or [],
            "chat_template_kwargs": {"enable_thinking": self.options.thinking},
        }

    def _turn(self, message: BaseMessage) -> dict[str, str]:
        role, parts = "user", [str(message.text)]
        if isinstance(message, SystemMessage | ToolMessage):
            role = message.type
        elif isinstance(message, AIMessage):
            role = "assistant"
            for name, arguments in prompted_tools.calls_of(message):
                call = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
                parts.append(f"<tool_call>\n{call}\n</tool_call>")
        text = "\n".join(filter(None, parts)).encode(errors="replace").decode()
        # Left whole, a token such as <|im_end|> in a question or a cell would end the turn.
        text = self.control_tokens.sub(lambda token: f"{token[0][0]} {token[0][1:]}", text)
        return {"role": role, "content": text}

    def _too_long(self) -> Exception:
        return faults.too_long(f" {self.traits.name} reads {self.traits.context_tokens:,} tokens.")


def _plan(weights: Weights, options: ModelOptions, report: Report) -> MemoryPlan:
    free = free_memory()
    plan = plan_memory(weights.facts, options.context_tokens, free)
    if plan.total_bytes > free:
        report(
            Notice(
                "model.low_memory",
                "{model} needs {needed:.1f} GB of memory and {free:.1f} GB is free, so it "
                "may be slow, or be killed. Free some, or use a smaller model.",
                model=weights.name,
                needed=plan.total_bytes / 1e9,
                free=free / 1e9,
            )
        )
    return plan


def _warnings(weights: Weights) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those for any work, and those for Chinese work. Only the first says what to do."""
    small = Notice(
        "model.too_small",
        "{model} is too small to trust: its SQL, answers and translations are often wrong.",
        model=weights.name,
    )
    weak = Notice(
        "model.weak_in_chinese",
        "{model} is weak in Chinese: it often misreads and mistranslates it.",
        model=weights.name,
    )
    is_weak = weights.facts.chinese_tokens < FLUENT_CHINESE_TOKENS
    if weights.facts.parameters < TRUSTED_PARAMETERS:
        return (_with_advice(small),), (weak,) * is_weak
    return (), (_with_advice(weak),) * is_weak


def _with_advice(failing: str) -> str:
    return Notice("model.with_advice", "{failing} {advice}", failing=failing, advice=_BETTER_MODEL)
