"""One typed Runnable for each route.

Where a bare string is accepted too, `InputType` leaves it out: `as_tool` refuses a union.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

from pydantic_core import to_jsonable_python

from askserve_client._history import write_question
from askserve_client._runnable import Route
from askserve_client._shapes import (
    ASSISTANT,
    SQL_AGENT,
    AssistantInput,
    AssistantOutput,
    MeasureInput,
    MeasureOutput,
    SqlAgentInput,
    SqlAgentOutput,
    SqlInput,
    SqlOutput,
    TranslateFileInput,
    TranslateFileOutput,
    TranslateInput,
)
from askserve_client._values import TOOLS_WITH_ROWS, RowReader, read_steps, with_lists


class RemoteTranslator(Route[TranslateInput, str]):
    """`/translate`: the translation, as a string."""


class RemoteFileTranslator(Route[TranslateFileInput, TranslateFileOutput]):
    """`/translate-file`: `file` is bytes, both ways."""

    def _write(self, input: TranslateFileInput) -> Any:
        file = input.get("file") if isinstance(input, Mapping) else None
        is_data = isinstance(file, bytes | bytearray)
        return (
            {**input, "file": b64encode(file).decode()} if file is not None and is_data else input
        )

    def _reader(self) -> Callable[[Any], Any]:
        return lambda output: (
            {**output, "file": b64decode(output["file"])} if "file" in output else output
        )


class RemoteSqlAgent(Route[SqlAgentInput | str, SqlAgentOutput]):
    """The SQL agent: a question becomes SQL, rows and an answer."""

    InputType = SqlAgentInput
    _write = staticmethod(write_question)

    def _reader(self) -> Callable[[Any], Any]:
        read_rows = RowReader()
        return lambda output: with_lists(read_rows(output), SQL_AGENT)


class RemoteSql(Route[SqlInput | str, SqlOutput]):
    """`/sql`: one read-only query, with no model."""

    InputType = SqlInput
    _reader = RowReader

    def _write(self, input: SqlInput | str) -> Any:
        return {"sql": input} if isinstance(input, str) else input


class RemoteMeasure(Route[MeasureInput, MeasureOutput]):
    """`/measure`: defined metrics, with no model. Dates are dates, both ways."""

    def _write(self, input: MeasureInput) -> Any:
        return to_jsonable_python(input)

    def _reader(self) -> Callable[[Any], Any]:
        read_rows = RowReader()

        def read(output: Any) -> Any:
            for days in filter(None, map(output.get, ("period", "compared"))):
                days |= {edge: date.fromisoformat(days[edge]) for edge in ("from", "to")}
            return read_rows(output)

        return read


class RemoteAssistant(Route[AssistantInput | str, AssistantOutput]):
    """`/assistant`: a question, answered with the service's tools."""

    InputType = AssistantInput
    _write = staticmethod(write_question)

    def _reader(self) -> Callable[[Any], Any]:
        return lambda output: with_lists(read_steps(output), ASSISTANT)


class RemoteTool(Route[Mapping[str, Any], Any]):
    """`/tools/NAME`: the tool's arguments in, its result out."""

    def _write(self, input: Mapping[str, Any]) -> Any:
        return dict(input) if isinstance(input, Mapping) else input

    def _reader(self) -> Callable[[Any], Any]:
        has_rows = self._path.removeprefix("/tools/") in TOOLS_WITH_ROWS
        return RowReader() if has_rows else super()._reader()
