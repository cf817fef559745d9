"""What the engines share that read a local file, in a child process which can be killed."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import Any

from sqlalchemy import URL

from chains.database.engines.base import RAN_TOO_LONG, ConnectionLostError, Session
from chains.database.limits import QueryLimits
from chains.errors import QueryTimeoutError
from chains.notices import Notice, cause_of
from chains.runtime.child_process import (
    ChildEndedError,
    ChildError,
    ChildProcess,
    ChildTimeoutError,
)


class FileSession(Session):
    _child: ChildProcess

    def __init__(self, url: URL, limits: QueryLimits, zone: tzinfo | None) -> None:
        self._path = Path(str(url.database)).expanduser().absolute()
        self._limits = limits
        self._zone = zone

    def interrupt(self) -> None:
        self._child.kill()

    def sever(self) -> None:
        self._child.kill()

    def close(self) -> None:
        self._child.close()

    @abstractmethod
    def _error(self, kind: str, message: str) -> Exception:
        """Ours for one that the child raised."""

    def _call(self, timeout: float, *arguments: object) -> Any:
        self.check_wanted()
        try:
            # The pool's deadline comes first.
            return self._child.call(*arguments, seconds=timeout + 0.5)
        except ChildTimeoutError:
            raise QueryTimeoutError(RAN_TOO_LONG) from None
        except ChildEndedError:
            raise ConnectionLostError(
                Notice("database.reader_ended", "the process that reads it has ended")
            ) from None
        except ChildError as error:
            raise self._error(error.kind, error.message) from None
        except OSError as error:
            raise ConnectionLostError(
                Notice(
                    "database.reader_failed",
                    "the process that reads it: {cause}",
                    cause=cause_of(error),
                )
            ) from None

    @contextmanager
    def _file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ConnectionLostError(
                Notice(
                    "cause.of_file", "{name}: {cause}", name=self._path.name, cause=cause_of(error)
                )
            ) from None
