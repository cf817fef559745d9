"""A model's files on the Hugging Face hub, and in its cache."""

import json
from collections.abc import Callable, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, RepoFile, hf_hub_download, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils import httpx as hub_http  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from chains.errors import ConfigurationError, ModelUnavailableError
from chains.models.embedded.progress import Progress, Report
from chains.notices import Notice, cause_of

HUB_TIMEOUT = 15.0
SAFETENSORS = "model*.safetensors"

_INDEX = "model.safetensors.index.json"
_REQUIRED = ["config.json", "tokenizer.json", "tokenizer_config.json"]
_SETTINGS = [*_REQUIRED, _INDEX, "generation_config.json", "chat_template.jinja"]
_GGUF_BEST_FIRST = ["*q4_k_m.gguf", "*q4_k_s.gguf", "*q4_0.gguf", "*q8_0.gguf"]


class RefusedError(ConfigurationError):
    """The hub answered, and has nothing to give."""


def cached(name: str) -> Path | None:
    """A whole folder of safetensors, or a GGUF file, that was downloaded before."""
    try:
        # Which files make a model is checked here, so the hub's client is asked for none.
        folder = Path(snapshot_download(name, allow_patterns=[], local_files_only=True))
    except LocalEntryNotFoundError:
        return None
    except HFValidationError:
        raise ConfigurationError.of(
            "model.bad_name",
            "{name} is neither a folder, a GGUF file nor a hub name such as Qwen/Qwen3-1.7B.",
            name=name,
        ) from None
    if not missing_from(folder):
        return folder
    file = _best_gguf([file.name for file in folder.glob("*.gguf")])
    return folder / file if file else None


def missing_from(folder: Path) -> list[str]:
    shards = {"model.safetensors"}
    if (folder / _INDEX).exists():
        try:
            shards = set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values())
        except (ValueError, KeyError):
            return [f"a valid {_INDEX}"]
    return [name for name in (*_REQUIRED, *sorted(shards)) if not (folder / name).exists()]


def download(name: str, report: Report, check: Callable[[Path], object] = str) -> Path:
    """The repository's safetensors or, if it has none, its best 4-bit GGUF file.

    `check` sees the folder before the safetensors come, and may refuse the model by raising.
    """
    try:
        hub = HfApi()
        # Of the hub's calls only this one takes a deadline, so it finds out if the hub answers.
        hub.model_info(name, timeout=HUB_TIMEOUT)
        sizes = {f.path: f.size for f in hub.list_repo_tree(name) if isinstance(f, RepoFile)}
        if shards := [file for file in sizes if fnmatch(file, SAFETENSORS)]:
            settings = [file for file in _SETTINGS if file in sizes]
            fetch = _fetcher(name, sum(sizes[file] for file in (*settings, *shards)), report)
            if fetched := list(map(fetch, settings)):
                check(fetched[0].parent)
            return [fetch(shard) for shard in shards][-1].parent
        if file := _best_gguf(list(sizes)):
            return _fetcher(name, sizes[file], report)(file)
    except (OSError, hub_http.HTTPError) as error:
        raise _explained(name, error) from None
    raise RefusedError.of(
        "model.no_weights",
        "{name} has no safetensors weights, and no GGUF file in Q4_K_M, Q4_K_S, Q4_0 or "
        "Q8_0. Download the file that you want, and name it: ASKSERVE_MODEL=local:FILE.gguf.",
        name=name,
    )


def _best_gguf(files: Sequence[str]) -> str | None:
    # An mmproj file is the vision half of a model.
    models = sorted(file for file in files if "mmproj" not in file)
    best = (file for kind in _GGUF_BEST_FIRST for file in models if fnmatch(file.lower(), kind))
    return next(best, None)


def _fetcher(name: str, total: int, report: Report) -> Callable[[str], Path]:
    """Downloads files of `total` bytes in all. Each appears in the cache only once it is whole."""
    report(f"Downloading {name} ({total / 1e6:,.0f} MB), once.")
    progress = Progress("downloading", total, report)

    class Bar(tqdm):
        def __init__(self, *_: Any, initial: int = 0, **__: Any) -> None:
            super().__init__(disable=True)  # type: ignore[no-untyped-call]
            progress.advance(initial)

        def update(self, n: float | None = 1) -> None:
            progress.advance(n or 0)

        def update_transfer(self, n: float | None = 1) -> None:
            """Without this, the client opens a second bar for the same bytes."""

        def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None:
            """The client calls this on a bar that has `update_transfer`."""

    return lambda file: Path(hf_hub_download(name, file, tqdm_class=Bar))


def _explained(name: str, error: Exception) -> Exception:
    cause = error.__cause__ if isinstance(error, LocalEntryNotFoundError) else error
    status = cause.response.status_code if isinstance(cause, HfHubHTTPError) else None
    if status in (401, 403, 404, 451):
        return RefusedError.of(
            "model.hub_refused",
            "The model hub refused {name} with HTTP {status}. Check the name, and set "
            "HF_TOKEN if the model is private or gated.",
            name=name,
            status=status,
        )
    if isinstance(error, OSError) and error.strerror:
        reason = cause_of(error)
    else:
        reason = f"HTTP {status}" if status else Notice("cause.no_connection", "no connection")
    return ModelUnavailableError.of(
        "model.download_failed",
        "Could not download {name} ({reason}). Try again, set HF_ENDPOINT to a mirror, or "
        "use a hosted model: set DASHSCOPE_API_KEY, DEEPSEEK_API_KEY or OPENAI_API_KEY.",
        name=name,
        reason=reason,
    )
