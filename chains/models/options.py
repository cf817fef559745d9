"""What can be chosen about a model, and what a chain may know about one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from chains.errors import ConfigurationError
from chains.text.questions import has_chinese, is_mostly_chinese

DEFAULT_TIMEOUT = 120.0


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """An empty `model` or `base_url`, and `max_tokens=None`, mean the provider's default.

    `provider` is `local` or a name in `hosted.providers.PROVIDERS`.
    `timeout` bounds a whole call, retries included. `stall_timeout` bounds a silence in a
    stream that has begun. `extra_body` is added to every request to a hosted model.
    """

    provider: str = "local"
    model: str = ""
    base_url: str = field(default="", repr=False)
    api_key: str = field(default="", repr=False)
    temperature: float | None = 0.1
    max_tokens: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    stall_timeout: float = 60.0
    tool_calling: bool = True
    thinking: bool = False
    retries: int = 2
    context_tokens: int | None = None
    extra_body: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        for name in ("max_tokens", "timeout", "stall_timeout", "context_tokens"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise ConfigurationError.of(
                    "model.option_not_positive",
                    "The model's {name} must be above 0, not {value}.",
                    name=name,
                    value=value,
                )
        if self.retries < 0:
            raise ConfigurationError.of(
                "model.negative_retries",
                "The model's retries must be 0 or more, not {value}.",
                value=self.retries,
            )


@dataclass(frozen=True, kw_only=True)
class ModelTraits:
    """`tool_calling` is whether the model was trained to call tools. None means unknown.

    `parameters` is known for an embedded model alone. If `available` is false there is no model,
    and `warnings` says what to do. `chinese_warnings` hold only for Chinese work.
    """

    name: str
    available: bool = True
    tool_calling: bool = True
    needs_examples: bool = False
    warnings: tuple[str, ...] = ()
    chinese_warnings: tuple[str, ...] = ()
    context_tokens: int | None = None
    max_tokens: int | None = None
    max_concurrency: int | None = None
    parameters: int | None = None
    thinking: bool = False

    def warnings_on(self, *texts: str, data: Iterable[object] = ()) -> tuple[str, ...]:
        """The model must understand `texts`. A few Chinese names in `data` it only copies."""
        if self.chinese_warnings and (any(map(has_chinese, texts)) or is_mostly_chinese(data)):
            return self.warnings + self.chinese_warnings
        return self.warnings


@dataclass(frozen=True, kw_only=True)
class CallEvent:
    """One finished call to one model, with its retries. A dropped call's code is `cancelled`."""

    model: str
    seconds: float
    first_token_seconds: float | None
    input_tokens: int
    output_tokens: int
    error_code: str | None
