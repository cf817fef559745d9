"""`askserve eval`: how often the model's query returns the right rows."""

import asyncio
import json
import random
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from app.cli.common import (
    ConfigOption,
    DatabaseOption,
    ReadingOption,
    allow_only_one,
    note,
    open_services,
    progress_bars,
)
from chains.errors import InputError, UnavailableError
from chains.notices import Notice, cause_of

if TYPE_CHECKING:
    from app.wiring import Services
    from chains.database import Databases
    from chains.models.calls.base_model import ManagedModel
    from chains.sql.evaluation.cases import Case
    from chains.sql.evaluation.outcomes import Journal, Outcome
    from chains.sql.evaluation.running import Evaluation


def evaluate(
    file: Annotated[
        Path, typer.Argument(help="JSON Lines: question, sql, and optionally db and evidence.")
    ],
    databases: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Holds DB/DB.sqlite or DB.sqlite for each db."),
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Ask only N questions, drawn at random.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes which questions --sample draws.")] = 0,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Questions at a time.")] = 4,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep what an earlier run with this model finished.")
    ] = False,
    output: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where the results and failures are written.")
    ] = Path(),
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    database: DatabaseOption = None,
    reading: ReadingOption = None,
    config: ConfigOption = None,
) -> None:
    """Measure a model on questions whose SQL is known: accuracy, calls, tokens and latency."""
    from chains.sql.evaluation.cases import read_cases
    from chains.sql.evaluation.outcomes import Journal, summarize
    from chains.sql.evaluation.running import Evaluation

    allow_only_one({"--database": database, "--databases": databases})
    allow_only_one({"--reading": reading, "--databases": databases})
    cases = read_cases(file)
    if sample:
        cases = random.Random(seed).sample(cases, min(sample, len(cases)))
    if database:
        cases = [case.model_copy(update={"db": ""}) for case in cases]
    results, failures = (output / f"{file.stem}.{kind}.jsonl" for kind in ("results", "failures"))
    try:
        journal = Journal(results)
    except OSError as error:
        raise InputError.of(
            "terminal.cannot_write_results",
            "Cannot write {file}: {cause}. Set --output.",
            file=results,
            cause=cause_of(error),
        ) from None

    with (
        open_services(config, database, reading) as services,
        _opened(databases, cases, services) as opened,
    ):
        model = cast("ManagedModel", services.model)
        evaluation = Evaluation(model, opened, services.sql_options, services.knowledge)
        outcomes = _run(evaluation, cases, journal, concurrency=concurrency, resume=resume)
        summary = {"model": model.traits.name, **summarize(outcomes)}

    faulty = [outcome for outcome in outcomes if outcome.status != "correct"]
    lines = (outcome.model_dump_json(exclude={"settings"}) + "\n" for outcome in faulty)
    failures.write_text("".join(lines), encoding="utf-8")
    print(json.dumps(summary, indent=2) if as_json else _report(summary))
    note(f"Every outcome is in {results}; those not correct are in {failures}.")
    if unfinished := [outcome for outcome in faulty if outcome.status == "unfinished"]:
        raise UnavailableError.of(
            "terminal.unfinished",
            "{count} question(s) are unfinished; run again with --resume. {reason}",
            count=len(unfinished),
            reason=unfinished[0].reason,
        )
    if not summary["scored"]:
        raise InputError.of(
            "terminal.none_scored", "No question could be scored. {reason}", reason=faulty[0].reason
        )


@contextmanager
def _opened(
    folder: Path | None, cases: Sequence["Case"], services: "Services"
) -> Iterator["Databases"]:
    from chains.database import Database, Databases, QueryLimits
    from chains.sql.evaluation.cases import sqlite_files

    if folder is None:
        for name in {case.db for case in cases}:
            services.databases.get(name)  # A wrong name should not wait for a model to load.
        yield services.databases
        return
    limits = QueryLimits(timeout=services.settings.query_timeout)
    opened = Databases(
        Database(f"sqlite:///{file.resolve()}", name=name, limits=limits)
        for name, file in sqlite_files(folder, (case.db for case in cases)).items()
    )
    with closing(opened):
        yield opened


def _run(
    evaluation: "Evaluation",
    cases: Sequence["Case"],
    journal: "Journal",
    *,
    concurrency: int,
    resume: bool,
) -> list["Outcome"]:

    finished = journal.finished() if resume else []
    reused = evaluation.reusable(cases, finished)
    if len(reused) < len(finished):
        note(
            Notice(
                "terminal.outcomes_not_reused",
                "{count:,} earlier outcome(s) stay in the file and are not counted: they are of "
                "other questions, runs or settings, or of a release that did not record those.",
                count=len(finished) - len(reused),
            )
        )
    with progress_bars() as progress:
        correct = sum(outcome.status == "correct" for outcome in reused.values())
        bar = progress.add_task(f"{correct} correct", total=len(cases), completed=len(reused))

        def record(outcome: "Outcome") -> None:
            nonlocal correct
            correct += outcome.status == "correct"
            progress.update(bar, advance=1, description=f"{correct} correct")
            journal.add(outcome)

        return asyncio.run(
            evaluation.run(cases, concurrency=concurrency, reused=reused, on_outcome=record)
        )


def _report(summary: dict[str, Any]) -> str:
    lines = {"Model": summary["model"]}
    if scored := summary["scored"]:
        read, written = summary["input_tokens"] / scored, summary["output_tokens"] / scored
        lines |= {
            "Execution accuracy": f"{summary['accuracy']:.1%} ({summary['correct']} of {scored})",
            "Wrong rows": summary["wrong"],
            "No query ran": summary["failed"],
            "Model calls": f"{summary['model_calls'] / scored:.2f} a question",
            "Tokens": f"{read:,.0f} in and {written:,.0f} out a question",
            "Latency": f"median {summary['median_seconds']:.2f} s, "
            f"95th percentile {summary['p95_seconds']:.2f} s",
        }
    lines |= {name.title(): summary[name] for name in ("skipped", "unfinished") if summary[name]}
    return "\n".join(f"{name:<20}{value}" for name, value in lines.items())
