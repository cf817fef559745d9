"""From a model's name to weights that are ready to load: found, downloaded, quantised."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from chains.errors import ConfigurationError
from chains.models.calls import faults
from chains.models.embedded import cache, hub
from chains.models.embedded.facts import Facts, facts_of
from chains.models.embedded.progress import Progress, Report
from chains.notices import Notice, cause_of

if TYPE_CHECKING:
    from chains.models.embedded.conversion import Conversion

# Change the number with what conversion.py writes, so that older files are not reused.
_CONVERSION = 1


@dataclass(frozen=True)
class Weights:
    """`path` is a GGUF file."""

    name: str
    path: Path
    facts: Facts


def named_weights(name: str, report: Report) -> Weights:
    """`name` is a GGUF file, a folder of safetensors, or a repository on the hub."""
    path = Path(name).expanduser()
    if path.is_dir():
        if missing := hub.missing_from(path):
            raise ConfigurationError.of(
                "model.folder_lacks",
                "The model folder {name} lacks {files}. For a GGUF model, name the file itself.",
                name=name,
                files=", ".join(missing),
            )
        path = path.resolve()
        files = [*path.glob(hub.SAFETENSORS), *path.glob("*.json"), *path.glob("*.jinja")]
        family = f"{path.name}-{cache.digest(path)}"
        return _prepared(path.name, path, _quantised_file(family, cache.stamp(files)), report)
    if path.is_file():
        return _described(path.name.removesuffix(".gguf"), path.absolute())
    if path.is_absolute() or name.startswith(".") or name.lower().endswith(".gguf"):
        raise ConfigurationError.of(
            "model.not_weights",
            "{name} is not a folder of safetensors, nor a GGUF file.",
            name=name,
        )
    return kept_weights(name, report) or downloaded_weights(name, report)


def kept_weights(repository: str, report: Report) -> Weights | None:
    """Without the network. Once it is quantised, the download may be deleted."""
    source, target = hub.cached(repository), _quantised_file(repository)
    if source:
        return _prepared(repository, source, target, report)
    return _if_whole(repository, target)


def downloaded_weights(repository: str, report: Report) -> Weights:
    source = hub.download(repository, report, lambda folder: _conversion(repository, folder))
    return _prepared(repository, source, _quantised_file(repository), report)


def _quantised_file(family: str, version: str = "") -> Path:
    name = re.sub(r"[^\w.-]", "--", family)
    return cache.cache_folder() / f"{name}@{cache.digest(_CONVERSION, version)}.gguf"


def _prepared(name: str, source: Path, target: Path, report: Report) -> Weights:
    if source.is_file():
        return _described(name, source)
    if weights := _if_whole(name, target):
        return weights
    conversion = _conversion(name, source)
    with _loading(name):
        try:
            with cache.alone_with(target, report):
                if weights := _if_whole(name, target):
                    return weights
                for outdated in target.parent.glob(f"{target.name.partition('@')[0]}@*.gguf"):
                    outdated.unlink()
                report(f"Quantising {name}, once, into {target.parent}.")
                with cache.written_whole(target) as partial:
                    conversion.write(partial, Progress("quantising", conversion.size, report))
        except OSError as error:
            raise ConfigurationError.of(
                "model.cannot_write",
                "Cannot write to {folder}: {cause}. Set XDG_CACHE_HOME to a folder that can "
                "be written and has space, or use a GGUF file.",
                folder=target.parent,
                cause=cause_of(error),
            ) from None
    return _described(name, target)


def _conversion(name: str, folder: Path) -> "Conversion":
    from chains.models.embedded.conversion import Conversion

    with _loading(name):
        return Conversion(folder)


def _if_whole(name: str, file: Path) -> Weights | None:
    with suppress(OSError, ValueError):
        return Weights(name, file, facts_of(file))
    return None


def _described(name: str, path: Path) -> Weights:
    with _loading(name):
        return Weights(name, path, facts_of(path))


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        reason = str(error)
        if isinstance(error, KeyError):
            reason = Notice("model.files_lack", "its files lack {name}.", name=error)
        raise cannot_load(name, reason) from None


def cannot_load(name: str, reason: str) -> ConfigurationError:
    said = reason if isinstance(reason, Notice) else faults.quote(reason)
    return ConfigurationError.of(
        "model.cannot_load", "Cannot load the model {name}: {reason}", name=name, reason=said
    )
