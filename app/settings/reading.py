"""Reads the environment, .env and askserve.toml."""

import io
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dotenv.parser import parse_stream

from chains.errors import ConfigurationError
from chains.notices import cause_of

# A filtered table or an attribute may well be called "knowledge" or "url".
_WITHOUT_PATHS = ("roles", "keys", "proxy")
_TOOL_FILE = re.compile(r"[^\s,，][^,，]*\.py(?=:)")


def read_environment() -> dict[str, str]:
    pairs = [*_read_dotenv(Path(".env")), *os.environ.items()]
    return {name.upper(): value.strip() for name, value in pairs if value.strip()}


def _read_dotenv(path: Path) -> Iterator[tuple[str, str]]:
    """A line that cannot be read is an error: skipping it might drop the keys."""
    if not path.is_file():
        return
    for line in parse_stream(io.StringIO(_read_text(path))):
        if line.error or (line.key and line.value is None):
            text = line.original.string
            number = line.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
            raise ConfigurationError.of(
                "settings.bad_line", "{path}, line {line}: write NAME=value", path=path, line=number
            )
        if line.key and line.value:
            yield line.key, line.value


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ConfigurationError.of(
            "settings.unreadable",
            "{path} cannot be read: {cause}",
            path=path,
            cause=cause_of(error),
        ) from None
    except UnicodeError:
        raise ConfigurationError.of(
            "settings.not_utf8", "{path} is not UTF-8 text. Save it as UTF-8.", path=path
        ) from None


def read_file(path: Path, environment: Mapping[str, str]) -> dict[str, Any]:
    try:
        document = tomllib.loads(_read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigurationError.of(
            "settings.not_toml", "{path} is not valid TOML: {cause}", path=path, cause=error
        ) from None

    def variable(reference: re.Match[str]) -> str:
        if (value := environment.get(reference[1].upper())) is None:
            raise ConfigurationError.of(
                "settings.variable_unset",
                "{path} uses {variable}, which is not set",
                path=path,
                variable=reference[0],
            )
        return value

    def resolve(name: str, value: Any, *, has_paths: bool) -> Any:
        if isinstance(value, dict):
            return {key: resolve(key, item, has_paths=has_paths) for key, item in value.items()}
        if isinstance(value, list):
            return [resolve(name, item, has_paths=has_paths) for item in value]
        if not isinstance(value, str):
            return value
        value = re.sub(r"\$\{(\w+)\}", variable, value)
        if not has_paths:
            return value
        scheme, slashes, file = value.partition(":///")
        if name == "url" and slashes and _names_a_file(scheme):
            placed = quote(path.parent.as_posix()) / Path(file).expanduser()
            return f"{scheme}:///{placed.as_posix()}"
        if name == "tools":
            return _TOOL_FILE.sub(lambda file: str(path.parent / Path(file[0]).expanduser()), value)
        is_path = name in ("knowledge", "files_root") and value
        return path.parent / Path(value).expanduser() if is_path else value

    values = {
        name: resolve(name, value, has_paths=name not in _WITHOUT_PATHS)
        for name, value in document.items()
    }
    for entry in tables.values() if isinstance(tables := values.get("databases"), dict) else ():
        url = entry.get("url") if isinstance(entry, dict) else None
        if isinstance(url, str) and url.strip() and "://" not in url:
            entry["url"] = str(path.parent / Path(url.strip()).expanduser())
    return values


def _names_a_file(scheme: str) -> bool:
    from chains.database.engines import read_url

    try:
        return read_url(f"{scheme}:///name")[1].database_is_a_path
    except ConfigurationError:
        return False  # It is reported when the database is opened.
