"""What `askserve doctor` advises when a model fails, in the names of that model's settings."""

from typing import TYPE_CHECKING

from chains.notices import Notice

if TYPE_CHECKING:
    from chains.models.calls.base_model import ManagedModel


class Advice:
    def __init__(self, model: "ManagedModel", *, is_fallback: bool) -> None:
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
