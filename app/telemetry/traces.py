"""Sends spans where the `OTEL_*` variables say."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from app.settings.standard import TraceSettings, trace_settings
from chains.database import QueryEvent
from chains.runtime import tracing

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

_EXPORTERS = {
    "http/protobuf": ("opentelemetry.exporter.otlp.proto.http.trace_exporter", "OTLPSpanExporter"),
    "grpc": ("opentelemetry.exporter.otlp.proto.grpc.trace_exporter", "OTLPSpanExporter"),
    "console": ("opentelemetry.sdk.trace.export", "ConsoleSpanExporter"),
}
logger = logging.getLogger("askserve")


@asynccontextmanager
async def exporting() -> AsyncIterator[None]:
    """A platform may set the variables for every service, so a fault in them stops nothing."""
    settings, provider = trace_settings(), None
    if settings.exporter in _EXPORTERS:
        try:
            provider = _provider(settings)
        except ImportError:
            logger.warning("No traces are sent until they are installed: pip install '.[traces]'")
    elif settings.exporter:
        logger.warning("No traces are sent: OTEL_* must name one of %s.", ", ".join(_EXPORTERS))
    if provider is None:
        yield
        return
    # Not the global provider: FastAPI would then trace query strings, which can hold questions.
    tracing.use(provider.get_tracer("askserve"), with_content=settings.with_content)
    try:
        yield
    finally:
        tracing.use(None)
        await asyncio.to_thread(provider.shutdown)


def _provider(settings: TraceSettings) -> "TracerProvider":
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    module, name = _EXPORTERS[settings.exporter]
    ours = {"service.name": "askserve", "service.version": version("askserve")}
    provider = TracerProvider(resource=Resource.create({} if settings.is_named else ours))
    provider.add_span_processor(BatchSpanProcessor(getattr(import_module(module), name)()))
    return provider


def trace_query(query: QueryEvent) -> None:
    if tracing.is_on():
        attributes = {
            "db.system.name": query.engine,
            "db.namespace": query.database,
            "db.response.returned_rows": query.rows,
            "askserve.internal": query.internal,
            # Any other query may quote a cell, or a value that the model saw masked.
            **({"db.query.text": query.sql} if tracing.was_written(query.sql) else {}),
        }
        tracing.past_span(f"query {query.database}", query.seconds, query.error_code, **attributes)
