"""Keeps a large database's profile in the user's cache folder, for the next process."""

import logging
import tempfile
import time
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import TypeAdapter, ValidationError

from chains.knowledge.profile.facts import Profiles, TableProfile

KEPT_SECONDS = 7 * 86_400
# A smaller database is read again in moments, so its cells need not be on disk.
_MANY_TABLES, _MANY_ROWS = 30, 100_000
_FORMAT = TypeAdapter(dict[str, TableProfile])
_logger = logging.getLogger(__name__)


def is_large(profiles: Profiles) -> bool:
    rows = (profile.rows or 0 for profile in profiles.values())
    return len(profiles) >= _MANY_TABLES or sum(rows) >= _MANY_ROWS


class ProfileStore:
    """It is only a cache: a file that cannot be read or written is done without."""

    def __init__(self, key: str | None) -> None:
        """With no key, nothing is kept."""
        self._is_used = key is not None
        self._file = user_cache_path("askserve") / "profiles" / f"{key}-1.json"

    def load(self) -> dict[str, TableProfile]:
        try:
            profiles = _FORMAT.validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return {}
        oldest = time.time() - KEPT_SECONDS
        return {name: each for name, each in profiles.items() if each.read_at > oldest}

    def save(self, profiles: Profiles) -> None:
        if not (self._is_used and is_large(profiles)):
            return
        folder = self._file.parent
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Only its owner may read a temporary file, and other workers never see half of one.
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                draft.write(_FORMAT.dump_json(dict(profiles), exclude_defaults=True))
            Path(draft.name).replace(self._file)
            for file in folder.iterdir():
                if file.stat().st_mtime < time.time() - KEPT_SECONDS:
                    file.unlink()
        except OSError as error:
            _logger.info("The profile is not kept in %s: %s", folder, error.strerror)
