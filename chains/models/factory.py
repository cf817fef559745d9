"""From options to a model. Each kind's libraries load only when it is asked for."""

import logging
import os
from collections.abc import Callable
from typing import Any

from langchain_core.language_models import BaseChatModel

from chains.errors import ConfigurationError
from chains.models.gate import CallGate
from chains.models.managed import ManagedModel
from chains.models.options import CallEvent, ModelOptions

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

    `report` is told of downloads, and `on_call` of every finished call.
    """
    second = fallback and _create(fallback, report, on_call=on_call)
    return _create(options, report, fallback=second, gate=gate, on_call=on_call)


def _create(options: ModelOptions, report: Callable[[str], None], **shared: Any) -> ManagedModel:
    if options.provider != "local":
        from chains.models.hosted import HostedModel

        return HostedModel.create(options, **shared)
    # The engine reads this on import, and otherwise prints a dozen lines about its loading.
    os.environ.setdefault("RUST_LOG", "error")
    try:
        from chains.models.embedded import EmbeddedModel
    except ImportError as error:
        raise ConfigurationError(
            f'The embedded model needs {error.name}: pip install "askserve[local]". Or use a '
            "hosted model: set DASHSCOPE_API_KEY, DEEPSEEK_API_KEY or OPENAI_API_KEY."
        ) from None
    return EmbeddedModel.create(options, report, **shared)


async def close_connections() -> None:
    """Close this event loop's connections to providers. A later call opens new ones."""
    from chains.models.connections import close_pool

    await close_pool()
