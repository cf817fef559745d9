"""Spans for OpenTelemetry. Until `use` is given a tracer, they do nothing and import nothing."""

import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from chains.errors import AskServeError

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

_tracer: "Tracer | None" = None
_with_content = False
_OFF = nullcontext()


@dataclass
class _Content:
    """Of one outermost span, and kept only if content is wanted."""

    written: list[str] = field(default_factory=list)
    # By name and call id, with the time at which each tool returned.
    open_tools: dict[tuple[str, str], tuple["Span", int]] = field(default_factory=dict)


_content: ContextVar[_Content | None] = ContextVar("content", default=None)


def use(tracer: "Tracer | None", *, with_content: bool = False) -> None:
    global _tracer, _with_content
    _tracer, _with_content = tracer, with_content


def is_on() -> bool:
    return _tracer is not None


def wants_content() -> bool:
    """Whether spans may hold what a model was sent or wrote. They never hold other content."""
    return _with_content


def note_written(texts: Iterable[str]) -> None:
    if content := _content.get():
        content.written.extend(texts)


def was_written(text: str) -> bool:
    """Whether a model of this trace wrote the very text, so that a span may repeat it."""
    content = _content.get()
    return content is not None and any(text in each for each in content.written)


def note_shown(tool: str, call_id: str, arguments: str, result: str) -> None:
    """A model is being sent this call of a tool, so the tool's span may repeat it."""
    if (content := _content.get()) and (waiting := content.open_tools.pop((tool, call_id), None)):
        current, returned = waiting
        current.set_attribute("gen_ai.tool.call.arguments", arguments)
        current.set_attribute("gen_ai.tool.call.result", result)
        current.end(returned)


def code_of(error: BaseException) -> str:
    if isinstance(error, AskServeError):
        return error.code
    return AskServeError.code if isinstance(error, Exception) else "cancelled"


def span(
    name: str, kind: str = "INTERNAL", **options: Any
) -> AbstractContextManager["Span | None"]:
    """Hold it across no `yield`: a stream's next chunk may come in another task."""
    return _OFF if _tracer is None else _recorded(_tracer, name, kind, options)


@contextmanager
def tool_span(name: str, call_id: str) -> Iterator[None]:
    """Where content is wanted, it stays open for `note_shown`."""
    about = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    current, content = None, None
    try:
        with span(f"execute_tool {name}", attributes=about, end_on_exit=False) as current:
            yield
        content = _content.get() if call_id else None
    finally:
        if current and content and (name, call_id) not in content.open_tools:
            content.open_tools[name, call_id] = current, time.time_ns()
        elif current:
            current.end()


def past_span(name: str, seconds: float, error_code: str | None, **attributes: Any) -> None:
    """For a call to another system that has just ended."""
    began = time.time_ns() - int(seconds * 1e9)
    with span(name, "CLIENT", start_time=began, attributes=attributes) as past:
        if past and error_code:
            mark_failed(past, error_code)


def mark_failed(span: "Span", code: str) -> None:
    """An error's text may quote a cell, so only its code is told."""
    from opentelemetry.trace import StatusCode

    span.set_attribute("error.type", code)
    span.set_status(StatusCode.ERROR)


@contextmanager
def _recorded(tracer: "Tracer", name: str, kind: str, options: dict[str, Any]) -> Iterator["Span"]:
    from opentelemetry.trace import SpanKind

    with tracer.start_as_current_span(
        name, kind=SpanKind[kind], record_exception=False, set_status_on_exception=False, **options
    ) as current:
        content = _Content()
        outermost = _content.set(content) if _with_content and not _content.get() else None
        try:
            yield current
        except BaseException as error:
            mark_failed(current, code_of(error))
            raise
        finally:
            if outermost:
                _content.reset(outermost)
            for never_shown, returned in content.open_tools.values():
                never_shown.end(returned)
