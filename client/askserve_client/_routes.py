"""One typed Runnable for each route."""

from collections.abc import Callable, Mapping
from typing import Any

from askserve_client._history import write_question
from askserve_client._runnable import Route
from askserve_client._shapes import (
    AssistantInput,
    AssistantOutput,
    SqlAgentInput,
    SqlAgentOutput,
    SqlInput,
    SqlOutput,
    TranslateInput,
)
from askserve_client._values import RowReader


class RemoteTranslator(Route[TranslateInput, str]):
    """`/translate`: the translation, as a string."""


class RemoteSqlAgent(Route[SqlAgentInput | str, SqlAgentOutput]):
    """`/sql-agent`: a question becomes SQL, rows and an answer."""

    def _write(self, input: SqlAgentInput | str) -> Any:
        return write_question(input)

    def _reader(self) -> Callable[[Any], Any]:
        return RowReader()


class RemoteSql(Route[SqlInput | str, SqlOutput]):
    """`/sql`: one read-only query, with no model."""

    def _write(self, input: SqlInput | str) -> Any:
        return {"sql": input} if isinstance(input, str) else input

    def _reader(self) -> Callable[[Any], Any]:
        return RowReader()


class RemoteAssistant(Route[AssistantInput | str, AssistantOutput]):
    """`/assistant`: a question, answered with the service's tools."""

    def _write(self, input: AssistantInput | str) -> Any:
        return write_question(input)


class RemoteTool(Route[Mapping[str, Any], Any]):
    """`/tools/NAME`: the tool's arguments in, its result out."""

    def _write(self, input: Mapping[str, Any]) -> Any:
        return dict(input) if isinstance(input, Mapping) else input

    def _reader(self) -> Callable[[Any], Any]:
        # An operator's own tool may mean anything by `columns` and `rows`.
        returns_rows = self._path in ("/tools/sql_execute", "/tools/ask_database")
        return RowReader() if returns_rows else super()._reader()
