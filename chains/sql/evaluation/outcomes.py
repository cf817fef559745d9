"""What became of each question: the file that keeps it, and the sum of a run."""

import statistics
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, SkipValidation, ValidationError

# wrong: other rows. failed: no query ran. skipped: the known good query is of no use.
# unfinished: the model or the database could not be reached, so a resumed run asks again.
Status = Literal["correct", "wrong", "failed", "skipped", "unfinished"]


class Outcome(BaseModel):
    """It holds its case's keys, so a file of outcomes can be evaluated again."""

    question: str
    sql: str
    db: str
    evidence: str
    status: Status
    predicted_sql: str = ""
    # Validation would make a notice a plain string.
    reason: SkipValidation[str] = ""
    model_calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0
    # What `settings.py` recorded. It is empty in the files of older releases.
    settings: dict[str, Any] = {}


class Journal:
    """Outcomes are appended as they come, so a run may be stopped at any moment."""

    def __init__(self, file: Path) -> None:
        self._file = file
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        self._lines = file.read_bytes().split(b"\n")
        if self._lines[-1]:
            self._append("")  # A killed run may have left half a line.

    def finished(self) -> list[Outcome]:
        outcomes = []
        for line in self._lines:
            with suppress(ValidationError):
                outcome = Outcome.model_validate_json(line)
                if outcome.status not in ("unfinished", "skipped"):
                    outcomes.append(outcome)
        return outcomes

    def add(self, outcome: Outcome) -> None:
        self._append(outcome.model_dump_json())

    def _append(self, line: str) -> None:
        with self._file.open("a", encoding="utf-8") as stream:
            stream.write(f"{line}\n")


def summarize(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Accuracy, cost and latency are over the scored questions: correct, wrong and failed."""
    counts = Counter(outcome.status for outcome in outcomes)
    scored = [each for each in outcomes if each.status in ("correct", "wrong", "failed")]
    seconds = sorted(outcome.seconds for outcome in scored)
    return {
        "questions": len(outcomes),
        "scored": len(scored),
        "accuracy": counts["correct"] / len(scored) if scored else None,
        "correct": counts["correct"],
        "wrong": counts["wrong"],
        "failed": counts["failed"],
        "skipped": counts["skipped"],
        "unfinished": counts["unfinished"],
        "model_calls": sum(outcome.model_calls for outcome in scored),
        "input_tokens": sum(outcome.input_tokens for outcome in scored),
        "cached_tokens": sum(outcome.cached_tokens for outcome in scored),
        "output_tokens": sum(outcome.output_tokens for outcome in scored),
        "median_seconds": statistics.median(seconds) if scored else None,
        "p95_seconds": seconds[int(0.95 * len(seconds))] if scored else None,
    }
