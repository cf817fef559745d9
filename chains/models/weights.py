"""Finds the embedded model's files: in a folder, in the cache, or on the Hugging Face hub."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, RepoFile, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError

from chains.errors import ConfigurationError, ModelUnavailableError

DEFAULT_MODEL = "Qwen/Qwen3-1.7B"
STAND_IN = "HuggingFaceTB/SmolLM2-135M-Instruct"
HUB_TIMEOUT = 15.0

_WEIGHTS = "model*.safetensors"
_INDEX = "model.safetensors.index.json"
_REQUIRED = ["config.json", "tokenizer.json", "tokenizer_config.json"]
_WANTED = [*_REQUIRED, _WEIGHTS, _INDEX, "generation_config.json", "chat_template.jinja"]


class _RefusedError(ConfigurationError):
    """The hub answered, and said no."""


@dataclass(frozen=True)
class Weights:
    name: str
    folder: Path

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.glob(_WEIGHTS))


def find_weights(name: str, report: Callable[[str], None]) -> Weights:
    """An empty name means the default, which alone may be replaced."""
    if name:
        return _in_folder(name) or _cached(name) or _download(name, report)
    try:
        return _cached(DEFAULT_MODEL) or _download(DEFAULT_MODEL, report)
    except _RefusedError:
        report(f"The model hub refused {DEFAULT_MODEL}, so {STAND_IN} stands in.")
        return _cached(STAND_IN) or _download(STAND_IN, report)
    except ModelUnavailableError:
        if not (stand_in := _cached(STAND_IN)):
            raise
        report(f"{DEFAULT_MODEL} could not be downloaded, so {STAND_IN} stands in.")
        return stand_in


def _in_folder(name: str) -> Weights | None:
    folder = Path(name).expanduser()
    if folder.is_dir():
        if missing := _missing_from(folder):
            raise ConfigurationError(f"The model folder {name} lacks {', '.join(missing)}.")
        return Weights(folder.resolve().name, folder.resolve())
    if folder.is_absolute() or folder.is_file() or name.startswith("."):
        raise ConfigurationError(f"{name} is not a folder. Name one that holds safetensors files.")
    return None


def _cached(name: str) -> Weights | None:
    try:
        folder = Path(snapshot_download(name, allow_patterns=_WANTED, local_files_only=True))
    except LocalEntryNotFoundError:
        return None
    except HFValidationError:
        raise ConfigurationError(
            f"{name} is neither a folder nor a hub name such as {DEFAULT_MODEL}."
        ) from None
    return None if _missing_from(folder) else Weights(name, folder)


def _missing_from(folder: Path) -> list[str]:
    shards = {"model.safetensors"}
    if (folder / _INDEX).exists():
        try:
            shards = set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values())
        except (ValueError, KeyError):
            return [f"a valid {_INDEX}"]
    return [name for name in (*_REQUIRED, *sorted(shards)) if not (folder / name).exists()]


def _download(name: str, report: Callable[[str], None]) -> Weights:
    try:
        hub = HfApi()
        # Of the hub's calls only this one takes a deadline, so it finds out if the hub answers.
        hub.model_info(name, timeout=HUB_TIMEOUT)
        files = [entry for entry in hub.list_repo_tree(name) if isinstance(entry, RepoFile)]
        if not any(fnmatch(file.path, _WEIGHTS) for file in files):
            raise ConfigurationError(
                f"{name} has no safetensors weights. Serve other formats with Ollama or "
                "llama.cpp, and set ASKSERVE_BASE_URL."
            )
        size = sum(f.size for f in files if any(fnmatch(f.path, wanted) for wanted in _WANTED))
        report(f"Downloading {name} ({size / 1e6:,.0f} MB), once.")
        return Weights(name, Path(snapshot_download(name, allow_patterns=_WANTED)))
    except (OSError, httpx2.HTTPError) as error:
        cause = error.__cause__ if isinstance(error, LocalEntryNotFoundError) else error
        status = cause.response.status_code if isinstance(cause, HfHubHTTPError) else None
        if status in (401, 403, 404, 451):
            raise _RefusedError(
                f"The model hub refused {name} with HTTP {status}. Check the name, and set "
                "HF_TOKEN if the model is private or gated."
            ) from None
        reason = (
            getattr(error, "strerror", None) or (status and f"HTTP {status}") or "no connection"
        )
        raise ModelUnavailableError(
            f"Could not download {name} ({reason}). Try again, set HF_ENDPOINT to a mirror, or "
            "use a hosted model: set DASHSCOPE_API_KEY, DEEPSEEK_API_KEY or OPENAI_API_KEY."
        ) from None
