"""The question being answered, to which queries and model calls are attributed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from chains.models import CallEvent

route: ContextVar[str] = ContextVar("route", default="")
_activity: ContextVar["Activity | None"] = ContextVar("activity", default=None)


@dataclass
class Activity:
    """`outer` is the assistant's question, for one that it asks of a database."""

    question: str
    outer: "Activity | None" = field(default_factory=_activity.get)
    databases: set[str] = field(default_factory=set)
    last_record: dict[str, Any] | None = None
    input_tokens: int = 0
    output_tokens: int = 0

    @contextmanager
    def as_current(self) -> Iterator[None]:
        token = _activity.set(self)
        try:
            yield
        finally:
            _activity.reset(token)

    def note_database(self, name: str) -> None:
        self.databases.add(name)
        if self.outer:
            self.outer.note_database(name)


def current_activity() -> Activity | None:
    return _activity.get()


def count_tokens(call: CallEvent) -> None:
    if activity := current_activity():
        activity.input_tokens += call.input_tokens
        activity.output_tokens += call.output_tokens
