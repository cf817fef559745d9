"""A model that runs in this process, on mistralrs."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import mistralrs
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from chains.errors import ConfigurationError, ModelError
from chains.models import faults, prompted_tools
from chains.models.draft import Draft
from chains.models.gate import CallGate
from chains.models.managed import ManagedModel
from chains.models.options import ModelOptions, ModelTraits
from chains.models.weights import find_weights

CALL_TAG = "<tool_call>"
MAX_TOKENS = 1024
# About half a billion parameters.
TRUSTED_WEIGHT_BYTES = 1_000_000_000
# One call already uses every core, so a second would only make both late.
MAX_CALLS, MAX_WAITING, MAX_WAIT = 1, 512, 600.0
# No tokenizer packs more, so a longer prompt is refused without being tokenized.
MAX_CHARACTERS_PER_TOKEN = 16


class EmbeddedModel(ManagedModel):
    runner: Any = Field(exclude=True, repr=False)
    reader: ThreadPoolExecutor = Field(exclude=True, repr=False)
    control_tokens: re.Pattern[str] = Field(exclude=True, repr=False)
    model_name: str

    @classmethod
    def create(cls, options: ModelOptions, report: Callable[[str], None], **shared: Any) -> Self:
        weights = find_weights(options.model.strip(), report)
        try:
            template, control_tokens = _read_tokenizer(weights.folder)
            which = mistralrs.Which.Plain(model_id=str(weights.folder))
            runner = mistralrs.Runner(which, token_source="none", prefix_cache_n=4)  # type: ignore[arg-type]
        except BaseException as error:
            # The engine panics on some broken files, and that exception cannot be imported.
            if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
                raise
            reason = faults.quote(str(error))
            raise ConfigurationError(f"Cannot load the model {weights.name}: {reason}") from None
        too_small = weights.size < TRUSTED_WEIGHT_BYTES
        warning = (
            f"{weights.name} is too small to trust: its SQL, answers and translations are often "
            "wrong. For a real model, set DASHSCOPE_API_KEY, DEEPSEEK_API_KEY or OPENAI_API_KEY, "
            "or ASKSERVE_BASE_URL and ASKSERVE_MODEL."
        )
        contexts = (options.context_tokens, runner.max_sequence_length())
        traits = ModelTraits(
            name=weights.name,
            tool_calling=options.tool_calling and CALL_TAG in template,
            needs_examples=True,
            too_small=too_small,
            warnings=(warning,) if too_small else (),
            context_tokens=min(filter(None, contexts), default=None),
            max_tokens=options.max_tokens or MAX_TOKENS,
            max_concurrency=MAX_CALLS,
        )
        return cls(
            options=options,
            traits=traits,
            own_gate=CallGate(MAX_CALLS, MAX_WAITING, max_wait=MAX_WAIT),
            runner=runner,
            reader=ThreadPoolExecutor(MAX_CALLS, "askserve-model"),
            control_tokens=control_tokens,
            model_name=weights.name,
            **shared,
        )

    @property
    def _llm_type(self) -> str:
        return "askserve-embedded"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name}

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        schemas = [convert_to_openai_tool(tool) for tool in tools]
        return self.bind(tools=schemas, tool_choice=tool_choice, **kwargs)

    async def _attempt(
        self, messages: list[BaseMessage], arguments: dict[str, Any], draft: Draft
    ) -> None:
        request = self._request(messages, arguments, draft)
        markup = _CallMarkup(expected=self.traits.tool_calling and bool(arguments.get("tools")))
        in_reader = asyncio.get_running_loop().run_in_executor
        chunks: Iterator[Any] | None = None
        try:
            chunks = await in_reader(self.reader, self.runner.send_chat_completion_request, request)
            while chunk := await in_reader(self.reader, next, chunks, None):
                _take(chunk, markup, draft)
        except ValueError as error:
            if "sequence length is greater" in str(error):
                raise self._too_long() from None
            reason = faults.quote(str(error))
            raise ModelError(f"The embedded model failed: {reason}", code="model_crashed") from None
        finally:
            # The engine stops when nothing holds its stream, and a traceback holds this frame.
            del chunks

    def _request(
        self, messages: list[BaseMessage], arguments: dict[str, Any], draft: Draft
    ) -> mistralrs.ChatCompletionRequest:
        functions, must_call = prompted_tools.offered(arguments)
        fields: dict[str, Any] = {}
        if self.traits.tool_calling and not must_call:
            if functions:
                fields["tool_schemas"] = [json.dumps(tool) for tool in arguments["tools"]]
                fields["tool_choice"] = mistralrs.ToolChoice.Auto
        else:
            # A tiny model that may call again after a result does so for ever.
            if self.traits.too_small and isinstance(messages[-1], ToolMessage) and not must_call:
                functions = []
            messages = prompted_tools.rewrite(messages, functions)
            if functions:
                draft.calls_in_text = True
                fields["grammar"] = prompted_tools.grammar(functions, must_call=must_call)
                fields["grammar_type"] = "lark"
        turns = [self._turn(message) for message in messages]
        context = self.traits.context_tokens
        if context and sum(len(t["content"]) for t in turns) > context * MAX_CHARACTERS_PER_TOKEN:
            raise self._too_long()
        return mistralrs.ChatCompletionRequest(
            model="default",
            messages=turns,
            stream=True,
            temperature=0.0,
            max_tokens=self._token_cap(arguments.get("max_tokens")),
            stop_seqs=arguments.get("stop") or None,
            enable_thinking=self.options.thinking,
            **fields,
        )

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
        return faults.too_long(f" {self.model_name} reads {self.traits.context_tokens:,} tokens.")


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


def _take(chunk: Any, markup: _CallMarkup, draft: Draft) -> None:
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
    draft.add({"content": text, "reasoning_content": reasoning, "tool_calls": calls})
    draft.finish_reason = choice.finish_reason or ""
    if usage := chunk.usage:
        read, written = usage.prompt_tokens, usage.completion_tokens
        draft.count({"prompt_tokens": read, "completion_tokens": written})
    draft.flush()


def _read_tokenizer(folder: Path) -> tuple[str, re.Pattern[str]]:
    """The chat template, and a pattern for the tokens that mark turns."""
    config = json.loads((folder / "tokenizer_config.json").read_text("utf-8"))
    own_file = folder / "chat_template.jinja"
    template = own_file.read_text("utf-8") if own_file.exists() else config.get("chat_template")
    if not template:
        raise ValueError("it has no chat template. Use its instruction-tuned version.")
    added = json.loads((folder / "tokenizer.json").read_bytes()).get("added_tokens", ())
    special = [re.escape(token["content"]) for token in added if token["special"]]
    return str(template), re.compile("|".join(special) or "(?!)")
