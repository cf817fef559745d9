"""Knowledge that follows its files as they are edited."""

import asyncio
import logging
import threading
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from chains.errors import ConfigurationError
from chains.knowledge.file.format import Knowledge, load_knowledge
from chains.notices import Notice

# A caller is not told the fault, which may name a path or something that it may not see.
_BROKEN = Notice(
    "sql.knowledge_broken",
    "The knowledge file has a fault, so its last good version is in use. The log has the cause.",
)
_logger = logging.getLogger("askserve")


class KnowledgeFiles(dict[str, Knowledge]):
    """Each database's knowledge, from a file for each. A fault at the start is an error."""

    def __init__(self, files: Mapping[str, str | PathLike[str]]) -> None:
        self._files = {name: Path(file) for name, file in files.items()}
        self._versions = {name: _version(file) for name, file in self._files.items()}
        self._broken: set[str] = set()
        self._reloading = threading.Lock()
        super().__init__({name: load_knowledge(file) for name, file in self._files.items()})

    async def refresh(self, name: str) -> tuple[str, ...]:
        """Reads a database's file again if it has changed. Returns a warning while it is broken."""
        if name in self._files:
            await asyncio.to_thread(self._reload, name)
        return (_BROKEN,) if name in self._broken else ()

    def _reload(self, name: str) -> None:
        # Otherwise a slow read of one edit could land after that of the next.
        with self._reloading:
            self._read_if_changed(name)

    def _read_if_changed(self, name: str) -> None:
        if (version := _version(self._files[name])) == self._versions[name]:
            return
        try:
            knowledge = load_knowledge(self._files[name])
        except ConfigurationError as error:
            _logger.warning("%s Its last good version stays in use.", error)
            self._broken.add(name)
        else:
            self[name] = self[name] if knowledge == self[name] else knowledge
            self._broken.discard(name)
        self._versions[name] = version


def _version(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
