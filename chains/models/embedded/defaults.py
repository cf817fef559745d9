"""Which model serves when none is named: the best that can be had, if it fits."""

from dataclasses import replace
from itertools import pairwise

from chains.errors import AskServeError, ModelUnavailableError
from chains.models.calls.faults import NoModelError
from chains.models.embedded.hub import RefusedError
from chains.models.embedded.progress import Report
from chains.models.embedded.weights import Weights, downloaded_weights, kept_weights
from chains.notices import Notice

# Each model's repositories, the one that is quickest to start first.
BEST_FIRST = {
    "Qwen/Qwen3-1.7B": ("ggml-org/Qwen3-1.7B-GGUF", "Qwen/Qwen3-1.7B"),
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": ("HuggingFaceTB/SmolLM2-1.7B-Instruct",),
}
# Their smallest memory plan, which must be known before any download. A model that needs much
# less writes queries that run and are wrong, which is worse than having no model.
LEAST_BYTES = 2_200_000_000


def default_weights(free: int, report: Report) -> Weights:
    if free < LEAST_BYTES:
        raise NoModelError.of(
            "model.too_little_memory",
            "The embedded model needs {needed:.1f} GB of memory, and {free:.2f} GB was free. "
            "Free some and start again.",
            needed=LEAST_BYTES / 1e9,
            free=free // 10**7 / 100,
        )
    faults: list[AskServeError] = []
    for name, following in pairwise([*BEST_FIRST, ""]):
        if weights := _obtain(name, faults, report):
            return replace(weights, name=name)
        if following:
            why = Notice("model.not_downloaded", "{model} could not be downloaded", model=name)
            if isinstance(faults[-1], RefusedError):
                why = Notice("model.refused_by_hub", "The model hub refused {model}", model=name)
            report(
                Notice("model.stand_in", "{why}, so {other} stands in.", why=why, other=following)
            )
    if isinstance(faults[-1], ModelUnavailableError):
        raise faults[-1]
    raise NoModelError.of(
        "model.defaults_refused",
        "The model hub refused {models}. Set HF_ENDPOINT to a mirror and start again.",
        models=list(BEST_FIRST),
    )


def _obtain(name: str, faults: list[AskServeError], report: Report) -> Weights | None:
    for repository in BEST_FIRST[name]:
        if weights := kept_weights(repository, report):
            return weights
    for repository in BEST_FIRST[name]:
        # A hub that is down has refused nothing, so no lesser model is fetched in its stead.
        if not any(isinstance(fault, ModelUnavailableError) for fault in faults):
            try:
                return downloaded_weights(repository, report)
            except (RefusedError, ModelUnavailableError) as fault:
                faults.append(fault)
    return None
