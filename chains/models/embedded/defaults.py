"""Which model serves when none is named: the best that fits and can be had."""

from dataclasses import dataclass, replace

from chains.errors import AskServeError, ModelUnavailableError
from chains.models.embedded.hub import RefusedError
from chains.models.embedded.progress import Report
from chains.models.embedded.weights import Weights, downloaded_weights, kept_weights
from chains.notices import Notice


@dataclass(frozen=True)
class Default:
    """`least_bytes` is its smallest memory plan, which must be known before any download."""

    name: str
    least_bytes: int
    gguf_repository: str = ""

    @property
    def repositories(self) -> list[str]:
        return list(filter(None, (self.gguf_repository, self.name)))


BEST_FIRST = (
    Default("Qwen/Qwen3-1.7B", 2_200_000_000, "ggml-org/Qwen3-1.7B-GGUF"),
    Default("HuggingFaceTB/SmolLM2-1.7B-Instruct", 2_200_000_000),
    Default("HuggingFaceTB/SmolLM2-135M-Instruct", 700_000_000),
)


def default_weights(free: int, report: Report) -> Weights:
    fitting = [model for model in BEST_FIRST if model.least_bytes <= free] or [BEST_FIRST[-1]]
    if fitting[0] != (best := BEST_FIRST[0]):
        report(
            Notice(
                "model.stand_in_for_memory",
                "{model} needs {needed:.1f} GB of memory and {free:.1f} GB is free, so {other} "
                "stands in.",
                model=best.name,
                needed=best.least_bytes / 1000000000.0,
                free=free / 1000000000.0,
                other=fitting[0].name,
            )
        )
    faults: list[AskServeError] = []
    for model, following in zip(fitting, [*fitting[1:], None], strict=True):
        if weights := _obtain(model, faults, report):
            return replace(weights, name=model.name)
        if following:
            if isinstance(faults[-1], RefusedError):
                why = Notice(
                    "model.refused_by_hub", "The model hub refused {model}", model=model.name
                )
            else:
                why = Notice(
                    "model.not_downloaded", "{model} could not be downloaded", model=model.name
                )
            report(
                Notice(
                    "model.stand_in", "{why}, so {other} stands in.", why=why, other=following.name
                )
            )
    raise faults[-1]


def _obtain(model: Default, faults: list[AskServeError], report: Report) -> Weights | None:
    for repository in model.repositories:
        if weights := kept_weights(repository, report):
            return weights
    for repository in model.repositories:
        # A hub that is down has refused nothing, so no lesser model is fetched in its stead.
        if not any(isinstance(fault, ModelUnavailableError) for fault in faults):
            try:
                return downloaded_weights(repository, report)
            except (RefusedError, ModelUnavailableError) as fault:
                faults.append(fault)
    return None
