"""Checks the model and its fallback, and advises in the names of their settings."""

from collections.abc import AsyncIterator
from typing import cast

from app.cli.checkup.findings import Finding, failed, ok, warning
from app.wiring import Services
from chains.errors import AskServeError
from chains.models import probes
from chains.models.calls.base_model import ManagedModel
from chains.notices import Notice

# After one of these, a second probe would only say the same.
_FATAL_CODES = {
    *("model_key_rejected", "model_balance_empty", "model_not_found"),
    *("model_unavailable", "model_untrusted"),
}


async def check_models(services: Services) -> AsyncIterator[Finding]:
    # Without its fallback, which would answer for a model that is broken.
    first = cast(ManagedModel, services.model.model_copy(update={"fallback": None}))
    if not first.traits.available:
        yield failed(first.traits.warnings[0])
        return
    async for finding in _check_model(first, is_fallback=False):
        yield finding
    if fallback := getattr(services.model, "fallback", None):
        async for finding in _check_model(fallback, is_fallback=True):
            yield finding


async def _check_model(model: ManagedModel, *, is_fallback: bool) -> AsyncIterator[Finding]:
    name, brief = model.traits.name, model.options.provider == "local"
    advice = Advice(model, is_fallback=is_fallback)

    def failure(step: str, error: AskServeError, otherwise: str) -> str:
        return Notice(
            "doctor.failure",
            "{model}, {step}: {problem}\n{advice}",
            model=name,
            step=step,
            problem=error,
            advice=advice.for_code(error.code) or otherwise,
        )

    try:
        reply = await probes.stream(model, brief=brief)
    except AskServeError as error:
        yield failed(failure(Notice("doctor.streaming", "streaming"), error, advice.in_general))
        if error.code in _FATAL_CODES:
            return
    else:
        yield ok(Notice("doctor.streams", "{model} streams an answer.", model=name))
        if "reasoning_content" in reply.message.additional_kwargs and not model.options.thinking:
            remedy = Notice(
                "doctor.allow_thinking",
                "Set ASKSERVE_THINKING=true, which leaves room for its thoughts.",
            )
            yield warning(
                Notice(
                    "doctor.thinks",
                    "{model} thinks although it is asked not to.\n{advice}",
                    model=name,
                    advice=remedy,
                )
            )

    step, is_native = Notice("doctor.calling_tool", "calling a tool"), model.traits.tool_calling
    try:
        turns = await probes.call_tool(model, brief=brief)
        step = Notice("doctor.reading_result", "reading a tool's result")
        await probes.return_result(model, turns, brief=brief)
    except AskServeError as error:
        text = failure(step, error, advice.on_tools)
        if is_native or error.code not in ("no_call", "bad_call"):
            yield failed(text)
        else:
            yield warning(
                Notice(
                    "doctor.tools_optional",
                    "{problem} Only the assistant needs tools.",
                    problem=text,
                )
            )
    else:
        how = "" if is_native else Notice("doctor.through_prompt", " through the prompt")
        yield ok(
            Notice(
                "doctor.calls_tools",
                "{model} calls a tool{how} and reads its result.",
                model=name,
                how=how,
            )
        )
    for text in (*model.traits.warnings, *model.traits.chinese_warnings):
        yield warning(text)


class Advice:
    def __init__(self, model: ManagedModel, *, is_fallback: bool) -> None:
        from chains.models.hosted.providers import PROVIDERS

        prefix = "ASKSERVE_FALLBACK_" if is_fallback else "ASKSERVE_"
        self._model = model
        self._name, self._address, self._key = (
            f"{prefix}{setting}" for setting in ("MODEL", "BASE_URL", "MODEL_KEY")
        )
        provider = PROVIDERS.get(model.options.provider)
        if provider and provider.key_variable:
            self._key = Notice(
                "doctor.either", "{one} or {other}", one=provider.key_variable, other=self._key
            )

    @property
    def in_general(self) -> str:
        return Notice(
            "doctor.check_all",
            "Check {model}, {address}, ASKSERVE_THINKING and any [extra_body].",
            model=self._name,
            address=self._address,
        )

    @property
    def on_tools(self) -> str:
        if self._model.traits.tool_calling:
            return Notice(
                "doctor.tools_off",
                "Set ASKSERVE_TOOL_CALLING=false, or choose another model in {model}.",
                model=self._name,
            )
        return Notice("doctor.other_model", "Choose another model in {model}.", model=self._name)

    def for_code(self, code: str) -> str | None:
        model, address, key = self._name, self._address, self._key
        match code:
            case "model_key_rejected":
                return Notice(
                    "doctor.check_key", "Check {key}, and {address}.", key=key, address=address
                )
            case "model_balance_empty":
                return Notice("doctor.other_key", "Or use another account's key in {key}.", key=key)
            case "rate_limited":
                return Notice(
                    "doctor.check_limits",
                    "If it lasts, check the limits of the key in {key}.",
                    key=key,
                )
            case "model_not_found":
                return Notice(
                    "doctor.check_model",
                    "Check {model} and {address}.",
                    model=model,
                    address=address,
                )
            case "model_unavailable" | "model_untrusted" | "model_bad_reply":
                return Notice("doctor.check_address", "Check {address}.", address=address)
            case "model_stream_broken":
                return Notice(
                    "doctor.check_proxy",
                    "Check {address}: a proxy on the way may cut replies short.",
                    address=address,
                )
            case "model_timeout":
                return Notice(
                    "doctor.raise_timeout",
                    "Raise ASKSERVE_MODEL_TIMEOUT or ASKSERVE_MODEL_STALL_TIMEOUT.",
                )
            case "model_lacks_tools":
                return Notice(
                    "doctor.or_other_model", "Or choose another model in {model}.", model=model
                )
            case "context_too_long":
                return Notice(
                    "doctor.lower_tokens",
                    "Lower ASKSERVE_MAX_TOKENS, or give the model a longer context.",
                )
            case "cut_off" if self._model.options.thinking:
                return Notice(
                    "doctor.raise_tokens_or_stop_thinking",
                    "Raise ASKSERVE_MAX_TOKENS, or set ASKSERVE_THINKING=false.",
                )
            case "cut_off":
                return Notice("doctor.raise_tokens", "Raise ASKSERVE_MAX_TOKENS.")
        return None
