"""From options to a model. Each kind's libraries load only when it is asked for."""

import logging
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, Self

from langchain_core.language_models import BaseChatModel

from chains.errors import ConfigurationError
from chains.models.calls.base_model import LocalModel, ManagedModel
from chains.models.calls.faults import NoModelError
from chains.models.calls.gate import CallGate
from chains.models.options import CallEvent, ModelOptions, ModelTraits
from chains.notices import Notice

logger = logging.getLogger("askserve.models")


def create_model(
    options: ModelOptions,
    *,
    fallback: ModelOptions | None = None,
    gate: CallGate | None = None,
    report: Callable[[str], None] = logger.warning,
    on_call: Callable[[CallEvent], None] | None = None,
) -> BaseChatModel:
    """A hosted model connects at its first call. An embedded one downloads and loads now.

    If none is named and no default can be had, every call of the result raises `no_model`.
    `report` is told of downloads, and `on_call` of every finished call.
    """
    models, reason = [], ""
    for each in filter(None, (fallback, options)):
        try:
            models.append(_create(each, report, on_call=on_call))
        except NoModelError as error:
            reason = str(error)
    if not models:
        return _NoModel.because(reason, options)
    if reason:
        report(reason)
    model = models.pop()
    model.gate, model.fallback = gate, next(iter(models), None)
    return model


class _NoModel(LocalModel):
    """Fails every call, so that chains are still built and do what needs no model."""

    @classmethod
    def because(cls, reason: str, options: ModelOptions) -> Self:
        warning = Notice(
            "model.none",
            "No model is running. {reason} Or use a hosted model: set DASHSCOPE_API_KEY, "
            "DEEPSEEK_API_KEY or OPENAI_API_KEY, or ASKSERVE_BASE_URL and ASKSERVE_MODEL.",
            reason=reason,
        )
        traits = ModelTraits(name="none", available=False, warnings=(warning,))
        return cls(options=options, traits=traits)

    async def _attempt(self, *_: Any) -> None:
        raise NoModelError(self.traits.warnings[0])


def _create(options: ModelOptions, report: Callable[[str], None], **shared: Any) -> ManagedModel:
    if options.provider != "local":
        from chains.models.hosted.model import HostedModel

        return HostedModel.create(options, **shared)
    try:
        # Looked for first, so that nothing is downloaded for an engine that is not there.
        if not find_spec("xllamacpp"):
            raise ModuleNotFoundError(name="xllamacpp")
        from chains.models.embedded.model import EmbeddedModel

        return EmbeddedModel.create(options, report, **shared)
    except ModuleNotFoundError as error:
        advice = Notice(
            "model.needs_package",
            'The embedded model needs {name}: pip install "askserve[local]".',
            name=error.name,
        )
    except ImportError as error:
        advice = Notice(
            "model.engine_not_loaded",
            "The embedded model's engine does not load here. Install what it lacks: {cause}.",
            cause=error,
        )
    raise ConfigurationError.of(
        "model.or_hosted",
        "{advice} Or use a hosted model: set DASHSCOPE_API_KEY, DEEPSEEK_API_KEY or "
        "OPENAI_API_KEY.",
        advice=advice,
    )


async def close_connections() -> None:
    """Close this event loop's connections to providers. A later call opens new ones."""
    from chains.models.hosted.endpoint import close_pool

    await close_pool()
