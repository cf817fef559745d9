"""Standard variables that are not ours: OpenTelemetry's, LangSmith's and the locale's."""

import locale
import os
import sys
from collections.abc import Mapping
from typing import NamedTuple

_THEIRS = ("OTEL_", "LANGSMITH_", "LANGCHAIN_")


class TraceSettings(NamedTuple):
    # "console", or an OTLP protocol. Empty if traces are off.
    exporter: str
    with_content: bool
    is_named: bool


def pass_to_libraries(environment: Mapping[str, str]) -> None:
    """OpenTelemetry and LangSmith read their own variables, and know nothing of .env."""
    os.environ.update(
        {name: text for name, text in environment.items() if name.startswith(_THEIRS)}
    )


def trace_settings() -> TraceSettings:
    def read(*names: str) -> str:
        return next(filter(None, (os.getenv(f"OTEL_{name}") for name in names)), "").lower()

    endpoint = read("EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_ENDPOINT")
    exporter = read("TRACES_EXPORTER") or ("otlp" if endpoint else "none")
    if exporter == "otlp":
        protocol = read("EXPORTER_OTLP_TRACES_PROTOCOL", "EXPORTER_OTLP_PROTOCOL")
        exporter = protocol or "http/protobuf"
    content = read("INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
    return TraceSettings(
        "" if exporter == "none" or read("SDK_DISABLED") == "true" else exporter,
        with_content=content in ("true", "span_only", "span_and_event"),
        is_named=bool(read("SERVICE_NAME")) or "service.name=" in read("RESOURCE_ATTRIBUTES"),
    )


def reads_chinese() -> bool:
    """By the variables that gettext reads, in its order. Windows sets none of them."""
    variables = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
    name = next(filter(None, map(os.environ.get, variables)), None)
    if name is None and sys.platform == "win32":
        name = locale.getlocale()[0]
    return (name or "").lower().startswith(("zh", "chinese"))
